//! Joins stored reports. Those of all a run's shards give the report that a single run would have written.

use crate::shard::{Progress, ShardRecord};
use crate::{Finding, LaunchRecord, Report, SCHEMA};
use kernlens_system::read;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// More missing shards than this are not listed.
const MOST_NAMED: usize = 20;

#[derive(Deserialize)]
struct Stored {
    #[serde(skip)]
    path: PathBuf,
    findings: Vec<Finding>,
    launches: Vec<LaunchRecord>,
    errors: Vec<String>,
    suppressed: Vec<Finding>,
    unused_suppressions: Vec<String>,
    shard: Option<ShardRecord>,
}

impl Stored {
    fn read(path: &Path) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            schema: u32,
        }
        let json = read::text(path, read::MAX_REPORT_SIZE)
            .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
        let invalid = |error| format!("`{}` is not a JSON report of kernlens: {error}", path.display());
        if serde_json::from_str::<Version>(&json).map_err(invalid)?.schema > SCHEMA {
            return Err(format!("`{}` needs a newer kernlens", path.display()));
        }
        Ok(Self { path: path.to_owned(), ..serde_json::from_str(&json).map_err(invalid)? })
    }

    /// Adds what came between two points. Fails if the report does not reach them.
    fn add_to(&self, report: &mut Report, from: Progress, to: Progress) -> Option<()> {
        report.launches.extend_from_slice(self.launches.get(from.launches..to.launches)?);
        report.errors.extend_from_slice(self.errors.get(from.errors..to.errors)?);
        let (findings, suppressed) = (from.findings..to.findings, from.suppressed..to.suppressed);
        report.add_judged(self.findings.get(findings)?, self.suppressed.get(suppressed)?);
        let rules = self.shard.as_ref().map_or(&[][..], |shard| &shard.suppressions);
        rules.get(from.suppressions..to.suppressions)?.iter().for_each(|(origin, used)| report.add_rule(origin, *used));
        Some(())
    }
}

/// Also returns the exit status that the errors of shards called for.
pub fn join(paths: &[PathBuf]) -> Result<(Report, u8), String> {
    let stored = paths.iter().map(|path| Stored::read(path)).collect::<Result<Vec<_>, _>>()?;
    let mut shards: Vec<_> = stored.iter().filter_map(|one| Some((one, one.shard.as_ref()?))).collect();
    shards.sort_by_key(|(_, record)| record.shard.number);
    check_complete(&shards)?;

    let mut report = Report::default();
    let mut inputs = Vec::new();
    for (one, record) in shards {
        let starts = [Progress::default()].into_iter().chain(record.finished.iter().copied());
        inputs.extend(starts.zip(&record.finished).map(|(from, &to)| (one, from, to)));
    }
    inputs.sort_by_key(|(_, _, to)| to.input);
    for &(one, from, to) in &inputs {
        one.add_to(&mut report, from, to).ok_or_else(|| format!("`{}` is damaged", one.path.display()))?;
    }
    let whole: Vec<_> = stored.iter().filter(|one| one.shard.is_none()).collect();
    for one in &whole {
        let (findings, suppressed) = (one.findings.len(), one.suppressed.len());
        let (launches, errors) = (one.launches.len(), one.errors.len());
        let end = Progress { findings, suppressed, launches, errors, ..Progress::default() };
        one.add_to(&mut report, Progress::default(), end);
        for origin in &one.unused_suppressions {
            report.add_rule(origin, whole.iter().any(|other| !other.unused_suppressions.contains(origin)));
        }
    }
    Ok((report, inputs.iter().map(|(_, _, to)| to.status).max().unwrap_or(0)))
}

/// They must be in order.
fn check_complete(shards: &[(&Stored, &ShardRecord)]) -> Result<(), String> {
    for pair in shards.windows(2) {
        let [(a, first), (b, second)] = [pair[0], pair[1]].map(|(one, record)| (one.path.display(), record));
        if (&first.digest, first.shard.count) != (&second.digest, second.shard.count) {
            return Err(format!("`{a}` and `{b}` are shards of different runs: their inputs, checks or N differ"));
        } else if first.shard.number == second.shard.number {
            return Err(format!("`{a}` and `{b}` are both shard {}/{}", first.shard.number, first.shard.count));
        }
    }
    if let Some((one, record)) = shards.iter().find(|(_, record)| record.finished.len() != record.assigned) {
        let (path, finished, assigned) = (one.path.display(), record.finished.len(), record.assigned);
        return Err(format!("`{path}` was interrupted after {finished} of its {assigned} inputs"));
    }
    let count = shards.first().map_or(0, |(_, record)| record.shard.count);
    let is_missing = |number: &usize| shards.binary_search_by_key(number, |(_, record)| record.shard.number).is_err();
    let missing: Vec<_> = (1..=count).filter(is_missing).take(MOST_NAMED).map(|at| format!("{at}/{count}")).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("missing shards: {}", missing.join(", "))) }
}
