//! What every command that checks kernels does with the results: it shows them, sums them up and gives the verdict.

use crate::console;
use crate::options::CheckOptions;
use crate::status::{Failure, Status};
use kernlens_report::{Finding, LaunchReport, Report, ReportFile, Suppression, plural};
use std::fs::File;
use std::io::Write;

pub struct Session<'a> {
    options: &'a CheckOptions,
    report: Report,
    /// Otherwise findings go to stderr.
    log: Option<File>,
    /// The worst of the failures.
    status: Status,
}

impl<'a> Session<'a> {
    /// Under Oclgrind's names it shows no findings, since the runner does.
    pub fn new(options: &'a CheckOptions) -> Result<Self, Failure> {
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
        Ok(Self { options, report, log: log.transpose()?, status: Status::Clean })
    }

    fn show(&self, text: String) {
        let to_log = |file| writeln!(anstream::StripStream::new(Box::new(file) as Box<dyn Write>), "{text}\n");
        let is_logged = self.log.as_ref().is_some_and(|log| log.try_clone().and_then(to_log).is_ok());
        if !is_logged && !self.options.is_classic() {
            console::say(text + "\n");
        }
    }

    pub fn take_launch(&mut self, launch: LaunchReport) {
        self.report.launches.push(launch.record);
        launch.comments.iter().for_each(|rule| self.report.add_suppression(rule));
        launch.findings.into_iter().for_each(|finding| _ = self.take_finding(finding, &launch.comments));
        launch.stopped.iter().for_each(|stopped| self.show(kernlens_report::render_stop(stopped)));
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

    fn sum_up(&self, unfinished: usize) {
        let (findings, suppressed) = (self.report.findings().len(), self.report.suppressed().len());
        self.report
            .unused_suppressions()
            .for_each(|origin| console::warn(format_args!("unused suppression at {origin}")));
        let found = if findings == 0 { "no findings".into() } else { plural(findings as u64, "finding") };
        let hidden = findings.saturating_sub(self.options.most_shown());
        let remarks = [(unfinished, "did not finish"), (hidden, "not shown"), (suppressed, "suppressed")];
        let remarks: String =
            remarks.iter().filter(|remark| remark.0 > 0).map(|(count, what)| format!("; {count} {what}")).collect();
        let launches = plural(self.report.launches.len() as u64, "launch");
        console::say(format_args!("kernlens: {found} in {launches}{remarks}"));
    }

    /// Writes the summary and the reports. A launch that was stopped with nothing found has not passed.
    /// Under Oclgrind's names there is no summary, and only a failure changes the status.
    pub fn conclude(self) -> Status {
        let unfinished = self.report.launches.iter().filter(|launch| !launch.finished).count();
        let is_classic = self.options.is_classic();
        let has_results = !self.report.launches.is_empty() || !self.report.findings().is_empty();
        if has_results && !is_classic {
            self.sum_up(unfinished);
        }
        let write = |file: &ReportFile| {
            let error = file.write(&self.report).err()?;
            Some(Failure::bad_input(format_args!("cannot write `{}`: {error}", file.path.display())).tell(is_classic))
        };
        let verdict = match (self.report.has_errors(), unfinished) {
            _ if is_classic => Status::Clean,
            (true, _) => Status::Findings,
            (false, 0) => Status::Clean,
            (false, _) => Status::BadInput,
        };
        self.options.report_files().filter_map(write).fold(verdict.max(self.status), Status::max)
    }
}
