//! Targets for the files that one run stores and a later one reads.

use crate::fixtures;
use crate::programs::show_estimates;
use kernlens_compile::resources;
use kernlens_front::{Source, precompiled};
use kernlens_mali::baseline::Baseline;
use kernlens_mali::{Job, TripCounts};
use kernlens_profile::Profile;
use kernlens_report::{Finding, Report, ReportFile, Suppression};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    fs::write(name, bytes).map(|()| name.into()).unwrap()
}

fn estimates(trips: TripCounts) -> Vec<kernlens_mali::Report> {
    let sources = vec![Source::from_text("fixture.klp", precompiled::write(&fixtures::own_program().module))];
    let cores = kernlens_mali::select_cores(&["Mali-G78".into()]).unwrap();
    Job { sources, cores, trips, names: vec!["count".into()], ..Job::default() }.run().unwrap().reports
}

/// What a run writes for its findings must be read again, and set them all aside.
fn check_baseline(report: &Report) {
    let path = Path::new("baseline.txt");
    ReportFile::of_suppressions(path.into()).unwrap().write(report).unwrap();
    let rules = Suppression::read_all(path).unwrap();
    // Names that no compiler gives may turn into patterns.
    let is_plain = |name: &String| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
    };
    let has_plain_names =
        |it: &&Finding| is_plain(&it.kernel) && it.rule.is_none() && it.locations.iter().all(|at| is_plain(&at.file));
    assert!(report.findings().iter().filter(has_plain_names).all(|it| rules.iter().any(|rule| rule.matches(it))));
}

/// The input is tried as a file of rules, and as a kernel with comments.
pub fn suppressions(input: &[u8]) {
    static FINDINGS: LazyLock<Vec<Finding>> =
        LazyLock::new(|| kernlens_report::join(&[fixtures::path("findings.json")]).unwrap().0.findings().to_vec());
    let comments = Suppression::in_comments("k.cl", input);
    let rules = Suppression::read_all(&saved("rules.txt", input)).unwrap_or_default();
    if rules.is_empty() && comments.is_empty() {
        return;
    }
    let mut report = Report::default();
    rules.iter().chain(&comments).for_each(|rule| report.add_suppression(rule));
    FINDINGS.iter().for_each(|finding| _ = report.add(finding.clone(), &comments));
    check_baseline(&report);
}

/// Null bytes part the reports that are merged. The input is also tried as a baseline of `compile` and of `malioc`.
pub fn report(input: &[u8]) {
    static ESTIMATES: LazyLock<Vec<kernlens_mali::Report>> = LazyLock::new(|| estimates(TripCounts::default()));
    static RESOURCES: LazyLock<resources::Report> =
        LazyLock::new(|| resources::Report::from_json(&fixtures::text("resources.json")).unwrap());
    let text = String::from_utf8_lossy(input);
    if let Ok(old) = resources::Report::from_json(&text) {
        let _ = RESOURCES.changes_since(&old, 1.0);
    }
    if let Ok(old) = Baseline::parse(&text) {
        let _ = old.changes(&ESTIMATES, 1.0);
    }
    let parts = input.split(|&byte| byte == 0).zip(["1.json", "2.json", "3.json"]);
    let paths: Vec<_> = parts.map(|(part, name)| saved(name, part)).collect();
    let Ok((report, _)) = kernlens_report::join(&paths) else { return };
    report.findings().iter().for_each(|finding| _ = kernlens_report::render(finding));
    for name in ["merged.json", "merged.sarif", "merged.xml"] {
        ReportFile::new(name.into()).unwrap().write(&report).unwrap();
    }
    kernlens_report::join(&["merged.json".into(), "merged.json".into()]).unwrap();
}

/// The input is tried as the counts of `-Mpfi`, and as a report of `kernlens profile`.
pub fn profile(input: &[u8]) {
    static COSTS: LazyLock<Profile> =
        LazyLock::new(|| Profile::from_report(fixtures::text("costs.json").as_bytes()).unwrap());
    if let Ok(read) = Profile::from_report(input) {
        for (before, after) in [(&read, &*COSTS), (&*COSTS, &read)] {
            let _ = (kernlens_profile::compare(before, after), kernlens_profile::grown(before, after, 1.0));
        }
        let _ = "bank_conflicts=0".parse::<kernlens_profile::Budget>().unwrap().excesses(&read);
    }
    let path = saved("pgfi.out", input);
    let Ok(counts) = kernlens_pgo::Profile::read(&path) else { return };
    counts.add_to(&path).unwrap();
    let profile = Some(kernlens_pgo::Profile::read(&path).unwrap());
    show_estimates(&estimates(TripCounts { profile, ..TripCounts::default() }));
}
