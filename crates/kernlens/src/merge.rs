//! `kernlens merge`.

use crate::options::MOST_SHOWN;
use crate::status::Status;
use crate::{console, verdict};
use clap::builder::{PathBufValueParser, TypedValueParser};
use kernlens_report::ReportFile;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Merge {
    /// JSON reports. If any is of a shard, every shard of that run must be among them
    #[arg(required = true, value_name = "REPORT.json")]
    inputs: Vec<PathBuf>,

    /// Write the result to a .json, .sarif or .xml (JUnit) file
    #[arg(long, short = 'o', value_name = "FILE", value_parser = PathBufValueParser::new().try_map(ReportFile::new))]
    report: Vec<ReportFile>,

    /// Show at most this many findings; reports hold them all
    #[arg(long, value_name = "N", default_value_t = MOST_SHOWN)]
    max_errors: usize,
}

impl Merge {
    pub fn run(self) -> Status {
        let (report, worst) = match kernlens_report::join(&self.inputs) {
            Ok(joined) => joined,
            Err(error) => return console::fail(Status::BadInput, error),
        };
        for finding in report.findings().iter().take(self.max_errors) {
            console::say(kernlens_report::render(finding) + "\n");
        }
        let status = if worst == Status::OurFault as u8 { Status::OurFault } else { Status::BadInput };
        let failed = report.errors.iter().map(|error| console::fail(status, error)).max().unwrap_or(Status::Clean);
        failed.max(verdict::sum_up(&report, self.max_errors)).max(verdict::write(&report, &self.report, false))
    }
}
