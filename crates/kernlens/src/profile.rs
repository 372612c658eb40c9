//! `kernlens profile`, and what it shares with `kernlens run --profile`.

use crate::console;
use crate::options::CheckOptions;
use crate::sim::Sim;
use crate::status::{Failure, Status};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernlens_profile::{Budget, Device, Profile};
use kernlens_report::{ProfileViews, Report};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Command {
    /// Files that each describe one launch; or a .json report, to show its profile; or two, to compare them
    #[arg(required = true, value_name = "FILE.sim")]
    files: Vec<PathBuf>,

    /// Whose warps and memory rules are counted [default: nvidia]
    #[arg(long, value_name = "NAME", ignore_case = true,
        value_parser = PossibleValuesParser::new(Device::NAMES).try_map(|name| name.parse::<Device>()))]
    device: Option<Device>,

    #[command(flatten)]
    gates: Gates,

    #[command(flatten)]
    options: CheckOptions,
}

// What a profile is held to. A doc comment would become the summary of each command that has these options.
#[derive(Clone, Default, clap::Args)]
pub struct Gates {
    /// Show what has changed since the profile in this .json report
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Fail if a counter has grown by more than this since the baseline
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_growth: Option<f64>,

    /// Fail if a counter of a kernel is over a limit, as in bank_conflicts=0 or blur:global_sectors=5000
    #[arg(long, value_name = "LIMIT")]
    budget: Vec<Budget>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%').parse().ok().filter(|&it: &f64| it >= 0.0).ok_or("give a percentage of zero or more")
}

fn read(path: &Path) -> Result<Profile, Failure> {
    let profile = kernlens_system::read::bytes(path, kernlens_system::read::MAX_REPORT_SIZE)
        .map_err(|error| error.to_string())
        .and_then(|json| Profile::from_report(&json));
    profile.map_err(|reason| Failure::bad_input(format_args!("{}: {reason}", path.display())))
}

impl Gates {
    pub fn is_set(&self) -> bool {
        self.baseline.is_some() || self.max_growth.is_some() || !self.budget.is_empty()
    }
}

/// A profile while it is gathered.
pub struct Profiling {
    pub profile: Profile,
    gates: Gates,
    baseline: Option<Profile>,
    /// Under `run`, stdout is the program's.
    owns_stdout: bool,
}

impl Profiling {
    pub fn new(device: Device, gates: &Gates, owns_stdout: bool) -> Result<Self, Failure> {
        let baseline = gates.baseline.as_deref().map(read).transpose()?;
        match &baseline {
            Some(old) if old.device != device => {
                Err(Failure::bad_input(format_args!("the baseline was counted for {}, not for {device}", old.device)))
            }
            None if gates.max_growth.is_some() => Err(Failure::bad_input("`--max-growth` needs `--baseline`")),
            _ => Ok(Self { profile: Profile::new(device), gates: gates.clone(), baseline, owns_stdout }),
        }
    }

    fn comparison(&self) -> String {
        self.baseline.as_ref().map(|old| kernlens_profile::compare(old, &self.profile)).unwrap_or_default()
    }

    fn failures(&self) -> Vec<Failure> {
        let growth = self.baseline.as_ref().zip(self.gates.max_growth);
        let grown = growth.map(|(old, most)| Ok(kernlens_profile::grown(old, &self.profile, most)));
        let verdicts = self.gates.budget.iter().map(|budget| budget.excesses(&self.profile)).chain(grown);
        let failures = verdicts.flat_map(|verdict| match verdict {
            Ok(excesses) => excesses.into_iter().map(|message| Failure { status: Status::Findings, message }).collect(),
            Err(reason) => vec![Failure::bad_input(reason)],
        });
        failures.collect()
    }

    /// Shows the profile, and gives it to the report.
    pub fn conclude(self, report: &mut Report) -> Vec<Failure> {
        let (text, mut failures) = (kernlens_profile::summary(&self.profile) + &self.comparison(), self.failures());
        if self.owns_stdout {
            failures.extend(console::print_text(&text).err());
        } else if !text.is_empty() {
            console::say(text);
        }
        report.profile = Some(ProfileViews {
            json: serde_json::to_value(&self.profile).expect("a profile is plain data"),
            page: kernlens_profile::page(&self.profile, report.findings()),
            coverage: kernlens_profile::lcov(&self.profile),
        });
        failures
    }
}

impl Command {
    pub fn run(self) -> Status {
        let find =
            |end: &str| self.files.iter().find(|it| it.extension().is_some_and(|it| it.eq_ignore_ascii_case(end)));
        let result = match (find("cl"), find("json")) {
            (Some(source), _) => Err(Failure::bad_input(format_args!(
                "{0}: a profile needs a launch; `kernlens check --emit-sim {0}` writes a .sim file to start from",
                source.display()
            ))),
            (None, Some(_)) => self.review(),
            (None, None) => self.measure(),
        };
        result.unwrap_or_else(|failure| failure.tell(false))
    }

    fn measure(self) -> Result<Status, Failure> {
        let Self { files, device, gates, mut options } = self;
        let device = device.unwrap_or_default();
        options.defaults.costs = Some(device);
        options.defaults.settings.limits.sub_group_size = device.warp() as u32;
        let profiling = Profiling::new(device, &gates, true)?;
        Ok(Sim { files, global_mem: false, shard: None, options }.run_with(Some(profiling)))
    }

    /// Of stored profiles.
    fn review(self) -> Result<Status, Failure> {
        let (before, after) = match (&self.files[..], &self.gates.baseline, self.options.report_files().next()) {
            ([after], before, None) => (before.as_ref(), after),
            ([before, after], None, None) => (Some(before), after),
            _ => {
                return Err(Failure::bad_input(
                    "give one .json report or two, counting `--baseline`, and no `--report`",
                ));
            }
        };
        let (profile, gates) = (read(after)?, Gates { baseline: before.cloned(), ..self.gates.clone() });
        if let Some(device) = self.device.filter(|&device| device != profile.device) {
            let (path, counted) = (after.display(), profile.device);
            return Err(Failure::bad_input(format_args!("{path} was counted for {counted}, not for {device}")));
        }
        let empty = Profiling::new(profile.device, &gates, true)?;
        let profiling = Profiling { profile, ..empty };
        let text = before.map_or_else(|| kernlens_profile::summary(&profiling.profile), |_| profiling.comparison());
        let failures = console::print_text(&text).err().into_iter().chain(profiling.failures());
        Ok(failures.map(|failure| failure.tell(false)).fold(Status::Clean, Status::max))
    }
}
