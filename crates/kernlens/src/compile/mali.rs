//! `--core`: estimates for Mali, beside whatever other targets there are.

use super::Options;
use crate::console;
use crate::malioc::estimates;
use crate::status::{Failure, Status};
use kernlens_compile::flags::Flags;
use kernlens_front::Source;
use kernlens_mali::Report;
use kernlens_mali::baseline::Baseline;
use kernlens_mali::output::{json, table};
use kernlens_pgo::Profile;
use std::path::Path;

#[derive(Default)]
pub struct Estimates {
    reports: Vec<Report>,
    baseline: Option<Baseline>,
    /// Of the cores for which the input does not compile.
    pub failure: Option<Status>,
}

impl Estimates {
    pub fn make(options: &Options, flags: &Flags, build_options: &[String]) -> Result<Self, Failure> {
        let has_other_target =
            options.output.is_some() || options.compile_only || flags.is_on("-ta") || flags.is_on("-tp");
        if let Some(shader) = options.files.iter().find(|path| kernlens_mali::is_shader(path))
            && (options.mali.cores.is_empty() || has_other_target)
        {
            let advice = "which gets estimates for Mali and no code: give --core, and no other target";
            return Err(Failure::bad_input(format_args!("`{}` is a shader, {advice}", shader.display())));
        }
        if options.mali.cores.is_empty() {
            return Ok(Self::default());
        }
        let baseline = options.baseline.as_deref().map(estimates::read_baseline).transpose()?;
        let mut job = options.mali.job(build_options.to_vec())?;
        job.relaxed_maths = ["-ta=fastmath", "-Mfprelaxed", "-Mfpapprox"].iter().any(|flag| flags.is_on(flag));
        if flags.is_on("-Mpfo") && job.trips.profile.is_none() {
            let path = Path::new(flags.value("-Mpfo=file").unwrap_or(kernlens_pgo::DEFAULT_FILE));
            let ignore = |reason: &String| console::note(format_args!("{reason}; the Mali estimates go without it"));
            job.trips.profile = Profile::read(path).inspect_err(ignore).ok();
        }
        job.listing |= options.assembly;
        job.sources = options.files.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?;
        if flags.level() == 0 && !options.files.iter().any(|path| kernlens_mali::is_shader(path)) {
            job.build_options.push("-O0".into());
        }
        let outcome = job.run()?;
        let mut logs: Vec<_> = outcome.reports.iter().map(|it| &it.warnings).filter(|log| !log.is_empty()).collect();
        logs.sort();
        logs.dedup();
        logs.into_iter().for_each(console::say);
        outcome.warnings.iter().for_each(console::warn);
        estimates::say_failures(&outcome);
        let failure = outcome.failures.into_iter().map(|(_, error)| Failure::from(error).status).max();
        Ok(Self { reports: outcome.reports, baseline, failure })
    }

    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    /// The other targets' JSON report, with these estimates in it.
    pub fn add_to_json(&self, report: String) -> String {
        if self.is_empty() { report } else { json::embed(&report, &self.reports) }
    }

    /// The other targets' tables, and then these.
    pub fn add_to_text(&self, options: &Options, tables: Option<String>) -> String {
        let own = (!self.is_empty()).then(|| table::text(&self.reports, options.mali.extras()));
        tables.into_iter().chain(own).collect::<Vec<_>>().join("\n")
    }

    pub fn compare(&self, options: &Options) -> Result<Status, Failure> {
        let compared = match options.baseline.as_deref().zip(self.baseline.as_ref()) {
            Some((path, old)) => estimates::compare(path, old, &self.reports, options.tolerance)?,
            None => Status::Clean,
        };
        Ok(self.failure.map_or(compared, |failure| failure.max(compared)))
    }
}
