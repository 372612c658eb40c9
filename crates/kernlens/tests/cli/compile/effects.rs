//! Each flag that claims an effect changes the code in the way promised. The cases are in `compiled/effects.cl`.

use crate::harness::{Folder, Run};
use kernlens_compile::flags::{self, Flags, Reach};
use regex_lite::RegexBuilder;
use std::collections::BTreeMap;

/// They need a profile, so `simulated.rs` has their cases.
const PROFILE_FLAGS: &str = "-Mpfo=file:x -Mipa=nopfo";

struct Case<'a> {
    without: &'a str,
    flags: &'a str,
    change: &'a str,
    pattern: &'a str,
    feedback: &'a str,
}

fn parse(line: &str) -> Option<Case<'_>> {
    let (without, rest) = line.strip_prefix("// ").filter(|it| it.starts_with('-'))?.split_once(" + ").unwrap();
    let (flags, rest) = rest.split_once(": ").unwrap();
    let (change, rest) = rest.split_once(' ').unwrap();
    let (pattern, feedback) = rest.split_once(" : ").unwrap_or((rest, ""));
    Some(Case { without, flags, change, pattern, feedback })
}

fn programs() -> String {
    std::fs::read_to_string(super::fixture("effects.cl")).unwrap()
}

fn build(folder: &Folder, flags: &str) -> Run {
    let target = if ["-ta", "-tp"].iter().any(|it| flags.contains(it)) { "" } else { "-tp=haswell" };
    let form = if flags.contains("-o -") { "" } else { "-S" };
    let run = folder.compile(&format!("k.cl {target} {form} {flags}"));
    assert!(run.status == 0 && !run.stderr.contains("has no effect"), "{flags}: {}", run.stderr);
    run
}

/// The failures.
fn check(program: &str) -> Vec<String> {
    let folder = Folder::new();
    let source: Vec<_> = program.lines().filter(|line| !line.starts_with("//")).collect();
    folder.write("k.cl", source.join("\n")).write("other.cl", "int elsewhere(int x) { return x * 12345; }");
    let mut baselines = BTreeMap::new();
    let failure = |case: Case| {
        let pattern = RegexBuilder::new(case.pattern).multi_line(true).build().unwrap();
        let count = |run: &Run| {
            let code: Vec<_> = run.stdout.lines().filter(|line| !line.contains(" k.cl:")).collect();
            pattern.find_iter(&code.join("\n")).count()
        };
        let before = count(baselines.entry(case.without.to_owned()).or_insert_with(|| build(&folder, case.without)));
        let explains = if case.feedback.is_empty() { "" } else { "-Minfo -Mneginfo" };
        let run = build(&folder, &format!("{} {} {explains}", case.without, case.flags));
        let holds = match (case.change, count(&run)) {
            ("gains", after) => before == 0 && after > 0,
            ("loses", after) => before > 0 && after == 0,
            ("more", after) => after > before,
            ("fewer", after) => after < before,
            (other, _) => panic!("`{other}` is no change"),
        };
        let Case { without, flags, change, feedback, .. } = case;
        (!holds || !run.stderr.contains(feedback)).then(|| {
            format!("{without} + {flags}: {change} {pattern}, but {before} -> {}\n{}", count(&run), run.stderr)
        })
    };
    program.lines().filter_map(parse).filter_map(failure).collect()
}

#[test]
fn each_flag_changes_the_code_as_promised() {
    let failures: Vec<_> = programs().split("\n\n").flat_map(check).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_flag_that_claims_an_effect_has_a_case() {
    let text = programs();
    let mut tested = Flags::parse(PROFILE_FLAGS).unwrap();
    for word in text.lines().filter_map(parse).flat_map(|case| case.flags.split(' ')) {
        tested.take(word, &mut std::iter::empty()).unwrap();
    }
    let is_tested = |key: &str| tested.settings().iter().any(|it| it.key == key && it.written.is_some());
    let mut missing = Vec::new();
    for (flag, options) in flags::families() {
        let keys = options.iter().map(|option| (option, format!("{}={}", flag.name(), option.name())));
        let keys = keys.chain([(flag, flag.name())]).filter(|(row, _)| matches!(row.reach, Reach::Code(_)));
        missing.extend(keys.map(|(_, key)| key).filter(|key| !is_tested(key)));
    }
    assert!(missing.is_empty(), "{missing:?}");
}
