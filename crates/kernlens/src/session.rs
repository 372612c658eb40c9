//! What every command that checks kernels does with the results: it shows them, sums them up and gives the verdict.

use crate::console;
use crate::options::CheckOptions;
use crate::status::{Failure, Status};
use kernlens_report::{Finding, LaunchReport, Report, plural};

pub struct Session<'a> {
    options: &'a CheckOptions,
    report: Report,
    /// The worst of the failures.
    status: Status,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a CheckOptions) -> Self {
        Self { options, report: Report::default(), status: Status::Clean }
    }

    pub fn take_launch(&mut self, launch: LaunchReport) {
        self.report.launches.push(launch.record);
        launch.findings.into_iter().for_each(|finding| self.take_finding(finding));
        launch.stopped.iter().for_each(|stopped| console::say(kernlens_report::render_stop(stopped) + "\n"));
    }

    /// Shows it, unless it repeats an earlier one.
    pub fn take_finding(&mut self, finding: Finding) {
        let is_shown = self.report.findings().len() < self.options.max_errors;
        if let Some(new) = self.report.add(finding).filter(|_| is_shown) {
            console::say(kernlens_report::render(new) + "\n");
        }
    }

    pub fn take_failure(&mut self, failure: Failure) {
        self.status = self.status.max(console::fail(failure.status, &failure.message));
        self.report.errors.push(failure.message);
    }

    /// Writes the summary and the reports. A launch that was stopped with nothing found has not passed.
    pub fn conclude(self) -> Status {
        let (findings, launches) = (self.report.findings().len(), &self.report.launches);
        let unfinished = launches.iter().filter(|launch| !launch.finished).count();
        if !launches.is_empty() {
            let found = if findings == 0 { "no findings".into() } else { plural(findings as u64, "finding") };
            let hidden = findings
                .checked_sub(self.options.max_errors)
                .filter(|&hidden| hidden > 0)
                .map(|hidden| format!("; {hidden} not shown"));
            let stopped = (unfinished > 0).then(|| format!("; {unfinished} did not finish"));
            let launches = plural(launches.len() as u64, "launch");
            console::say(format_args!(
                "kernlens: {found} in {launches}{}{}",
                stopped.unwrap_or_default(),
                hidden.unwrap_or_default()
            ));
        }
        let write = |file: &kernlens_report::ReportFile| {
            let error = file.write(&self.report).err()?;
            Some(console::fail(Status::BadInput, format_args!("cannot write `{}`: {error}", file.path.display())))
        };
        let verdict = match (self.report.has_errors(), unfinished) {
            (true, _) => Status::Findings,
            (false, 0) => Status::Clean,
            (false, _) => Status::BadInput,
        };
        self.options.report.iter().filter_map(write).fold(verdict.max(self.status), Status::max)
    }
}
