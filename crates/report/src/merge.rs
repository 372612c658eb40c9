//! All the findings of a run, merged by place, with the suppressed ones set aside.

use crate::shard::{Progress, ShardRecord};
use crate::{Finding, LaunchRecord, Severity, Suppression};
use kernlens_evidence::Kind;
use rustc_hash::FxHashMap;

type Identity = (Kind, String, Vec<(String, u32, u32)>, Option<String>);

#[derive(Default)]
struct Merged {
    findings: Vec<Finding>,
    index: FxHashMap<Identity, usize>,
}

#[derive(Default)]
pub struct Report {
    reported: Merged,
    suppressed: Merged,
    pub launches: Vec<LaunchRecord>,
    /// Why inputs could not be checked.
    pub errors: Vec<String>,
    /// Each with whether it has matched.
    suppressions: Vec<(Suppression, bool)>,
    pub shard: Option<ShardRecord>,
    pub profile: Option<crate::ProfileViews>,
}

impl Merged {
    fn add(&mut self, finding: Finding) -> Option<&Finding> {
        let mut places: Vec<_> =
            finding.locations.iter().map(|place| (place.file.clone(), place.line, place.column)).collect();
        places.sort();
        let message = if places.is_empty() { Some(finding.message.clone()) } else { finding.rule.clone() };
        let index =
            *self.index.entry((finding.kind, finding.kernel.clone(), places, message)).or_insert(self.findings.len());
        if let Some(known) = self.findings.get_mut(index) {
            known.count = known.count.saturating_add(finding.count);
            known.count_is_lower_bound |= finding.count_is_lower_bound;
            return None;
        }
        self.findings.push(finding);
        self.findings.last()
    }
}

impl Report {
    pub fn findings(&self) -> &[Finding] {
        &self.reported.findings
    }

    pub fn suppressed(&self) -> &[Finding] {
        &self.suppressed.findings
    }

    pub fn has_errors(&self) -> bool {
        self.findings().iter().any(|finding| finding.severity == Severity::Error)
    }

    pub fn add_suppression(&mut self, rule: &Suppression) {
        if self.suppressions.iter().all(|(known, _)| known != rule) {
            self.suppressions.push((rule.clone(), false));
        }
    }

    /// Where each rule that has matched nothing is written.
    pub fn unused_suppressions(&self) -> impl Iterator<Item = &str> {
        self.suppressions.iter().filter(|(_, is_used)| !is_used).map(|(rule, _)| &*rule.origin)
    }

    /// Returns the finding if it is new and not suppressed. One of the same kind, kernel and places only adds to the
    /// count. `comments` are the rules in its own program, which say nothing of another with the same file name.
    pub fn add(&mut self, finding: Finding, comments: &[Suppression]) -> Option<&Finding> {
        let rules = self.suppressions.iter_mut().filter(|(rule, _)| !rule.is_comment || comments.contains(rule));
        if rules.filter(|(rule, _)| rule.matches(&finding)).map(|(_, is_used)| *is_used = true).count() == 0 {
            return self.reported.add(finding);
        }
        self.suppressed.add(finding);
        None
    }

    /// For findings that an earlier run has put to its suppressions.
    pub(crate) fn add_judged(&mut self, reported: &[Finding], suppressed: &[Finding]) {
        reported.iter().for_each(|finding| _ = self.reported.add(finding.clone()));
        suppressed.iter().for_each(|finding| _ = self.suppressed.add(finding.clone()));
    }

    /// For a rule of an earlier run, which is known only by where it is written.
    pub(crate) fn add_rule(&mut self, origin: &str, is_used: bool) {
        match self.suppressions.iter_mut().find(|(known, _)| known.origin == origin) {
            Some((_, known)) => *known |= is_used,
            None => self.suppressions.push((Suppression::spent(origin), is_used)),
        }
    }

    /// Notes, for a shard, that the input at this place on the command line is done.
    pub fn end_input(&mut self, input: usize, status: u8) {
        let (findings, suppressed) = (self.findings().len(), self.suppressed().len());
        let (launches, errors, suppressions) = (self.launches.len(), self.errors.len(), self.suppressions.len());
        if let Some(shard) = &mut self.shard {
            shard.finished.push(Progress { input, status, findings, suppressed, launches, errors, suppressions });
        }
    }

    pub(crate) fn shard_record(&self) -> Option<ShardRecord> {
        let rules = self.suppressions.iter().map(|(rule, is_used)| (rule.origin.clone(), *is_used));
        self.shard.clone().map(|record| ShardRecord { suppressions: rules.collect(), ..record })
    }

    /// The file's rules that have matched, or all of them if what went unchecked might have needed them.
    pub(crate) fn needed_suppressions(&self) -> impl Iterator<Item = &Suppression> {
        let is_partial = self.shard.is_some() || self.problems().next().is_some();
        let of_file = self.suppressions.iter().filter(|(rule, _)| !rule.is_comment);
        of_file.filter(move |(_, is_used)| *is_used || is_partial).map(|(rule, _)| rule)
    }

    /// What went unchecked, and why.
    pub(crate) fn problems(&self) -> impl Iterator<Item = String> {
        let unfinished = self.launches.iter().filter(|launch| !launch.finished);
        let unfinished = unfinished.map(|launch| format!("a launch of kernel `{}` did not finish", launch.kernel));
        self.errors.iter().cloned().chain(unfinished)
    }
}
