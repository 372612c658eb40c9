//! What every command that checks kernels does with the results: it shows them and gathers them.

use crate::options::CheckOptions;
use crate::profile::Profiling;
use crate::status::{Failure, Status};
use crate::{console, verdict};
use kernlens_report::{Finding, LaunchRecord, LaunchReport, Report, Shard, Suppression};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

pub struct Session<'a> {
    options: &'a CheckOptions,
    report: Report,
    /// Otherwise findings go to stderr.
    log: Option<File>,
    /// The worst of the failures.
    status: Status,
    profiling: Option<Profiling>,
}

impl<'a> Session<'a> {
    /// Under Oclgrind's names it shows no findings, since the runner does.
    pub fn new(options: &'a CheckOptions, profiling: Option<Profiling>) -> Result<Self, Failure> {
        if let Some(file) = options.report_files().find(|file| file.needs_profile() && profiling.is_none()) {
            let path = file.path.display();
            return Err(Failure::bad_input(format_args!(
                "`{path}` needs `kernlens profile` or `kernlens run --profile`"
            )));
        }
        options.pgi_flags.notes().iter().for_each(console::note);
        let mut report = Report::default();
        if let Some(path) = &options.run_options().suppressions {
            Suppression::read_all(path)
                .map_err(Failure::bad_input)?
                .iter()
                .for_each(|rule| report.add_suppression(rule));
        }
        let log = options.log.as_ref().filter(|_| !options.is_classic()).map(|path| {
            File::create(path)
                .map_err(|error| Failure::bad_input(format_args!("cannot write `{}`: {error}", path.display())))
        });
        Ok(Self { options, report, log: log.transpose()?, status: Status::Clean, profiling })
    }

    /// Once the log has failed, the rest goes to stderr.
    fn show(&mut self, text: String) {
        let to_log = |file| writeln!(anstream::StripStream::new(Box::new(file) as Box<dyn Write>), "{text}\n");
        let written = self.log.as_ref().map(|log| log.try_clone().and_then(to_log));
        if let (Some(Err(error)), Some(path)) = (written, &self.options.log) {
            self.log = None;
            console::warn(format_args!("cannot write `{}`: {error}", path.display()));
        }
        if self.log.is_none() && !self.options.is_classic() {
            console::say(text + "\n");
        }
    }

    pub fn take_launch(&mut self, launch: LaunchReport) {
        self.take_launches(vec![launch.record], launch.findings, &launch.comments);
        launch.stopped.iter().for_each(|stopped| self.show(kernlens_report::render_stop(stopped)));
    }

    /// `comments` are the rules in the launches' program.
    pub fn take_launches(&mut self, records: Vec<LaunchRecord>, findings: Vec<Finding>, comments: &[Suppression]) {
        self.report.launches.extend(records);
        comments.iter().for_each(|rule| self.report.add_suppression(rule));
        findings.into_iter().for_each(|finding| _ = self.take_finding(finding, comments));
    }

    pub fn take_costs(&mut self, costs: kernlens_profile::Profile) {
        if let Some(profiling) = &mut self.profiling {
            profiling.profile.append(costs);
        }
    }

    /// Shows it, unless it is suppressed or repeats an earlier one, and returns whether it did.
    pub fn take_finding(&mut self, finding: Finding, comments: &[Suppression]) -> bool {
        let is_shown = self.report.findings().len() < self.options.most_shown();
        let text = self.report.add(finding, comments).filter(|_| is_shown).map(kernlens_report::render);
        text.map(|text| self.show(text)).is_some()
    }

    /// For one that has been shown, and leaves the status as it is.
    pub fn note_failure(&mut self, message: String) {
        self.report.errors.push(message);
    }

    pub fn take_failure(&mut self, failure: Failure) {
        self.status = self.status.max(failure.tell(self.options.is_classic()));
        self.note_failure(failure.message);
    }

    /// Gives each input to `check`, or only those of a shard. It stops when that returns false.
    pub fn each_input(
        &mut self,
        inputs: &[PathBuf],
        shard: Option<Shard>,
        mut check: impl FnMut(&mut Self, &Path) -> bool,
    ) {
        let checks = || {
            let settings = self.options.run_options().settings;
            format!("{:?} {}", settings.checks, settings.is_quick)
        };
        let (places, record) = shard.map(|shard| shard.deal(inputs, &checks())).unzip();
        self.report.shard = record;
        for place in places.unwrap_or_else(|| (0..inputs.len()).collect()) {
            if !check(self, &inputs[place]) {
                return;
            }
            self.report.end_input(place, self.status as u8);
        }
    }

    /// Under Oclgrind's names there is no summary, and only a failure changes the status.
    pub fn conclude(mut self) -> Status {
        let failures = self.profiling.take().map(|profiling| profiling.conclude(&mut self.report));
        failures.into_iter().flatten().for_each(|failure| self.take_failure(failure));
        let is_classic = self.options.is_classic();
        let found = if is_classic { Status::Clean } else { verdict::sum_up(&self.report, self.options.most_shown()) };
        verdict::write(&self.report, self.options.report_files(), is_classic).max(found).max(self.status)
    }
}
