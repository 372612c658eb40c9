//! How a run ends: its summary, its report files and its exit status.

use crate::console;
use crate::status::{Failure, Status};
use kernlens_report::{Report, ReportFile, plural};

/// A launch that was stopped with nothing found has not passed.
pub fn sum_up(report: &Report, most_shown: usize) -> Status {
    let unfinished = report.launches.iter().filter(|launch| !launch.finished).count();
    let (findings, suppressed) = (report.findings().len(), report.suppressed().len());
    if !report.launches.is_empty() || findings + suppressed > 0 {
        // Another shard may use them.
        for origin in report.unused_suppressions().filter(|_| report.shard.is_none()) {
            console::warn(format_args!("unused suppression at {origin}"));
        }
        let found = if findings == 0 { "no findings".into() } else { plural(findings as u64, "finding") };
        let hidden = findings.saturating_sub(most_shown);
        let remarks = [(unfinished, "did not finish"), (hidden, "not shown"), (suppressed, "suppressed")];
        let remarks: String =
            remarks.iter().filter(|remark| remark.0 > 0).map(|(count, what)| format!("; {count} {what}")).collect();
        let launches = plural(report.launches.len() as u64, "launch");
        console::say(format_args!("kernlens: {found} in {launches}{remarks}"));
    }
    match (report.has_errors(), unfinished) {
        (true, _) => Status::Findings,
        (false, 0) => Status::Clean,
        (false, _) => Status::BadInput,
    }
}

pub fn write<'a>(report: &Report, files: impl IntoIterator<Item = &'a ReportFile>, is_classic: bool) -> Status {
    let write = |file: &ReportFile| {
        let error = file.write(report).err()?;
        Some(Failure::bad_input(format_args!("cannot write `{}`: {error}", file.path.display())).tell(is_classic))
    };
    files.into_iter().filter_map(write).max().unwrap_or(Status::Clean)
}
