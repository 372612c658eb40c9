//! A report as JUnit XML: a test for each finding, each kernel without one, and each thing that went unchecked.

use crate::{Finding, Report, Severity, text};
use std::collections::BTreeMap;
use std::io::{self, Write};

struct Case<'a> {
    kernel: &'a str,
    name: String,
    seconds: f64,
    /// The element that gives the result, and its message.
    verdict: Option<(&'static str, String)>,
    finding: Option<&'a Finding>,
}

impl<'a> Case<'a> {
    fn of(finding: &'a Finding, element: &'static str) -> Self {
        let place = finding.locations.first().map(|at| format!(" at {}:{}:{}", at.file, at.line, at.column));
        Self {
            kernel: &finding.kernel,
            name: format!("{}{}", finding.kind, place.unwrap_or_else(|| format!(": {}", finding.message))),
            seconds: 0.0,
            verdict: Some((element, finding.message.clone())),
            finding: Some(finding),
        }
    }
}

fn cases(report: &Report) -> Vec<Case<'_>> {
    let mut clean = BTreeMap::<&str, f64>::new();
    for launch in report.launches.iter().filter(|launch| launch.finished) {
        *clean.entry(&launch.kernel).or_default() += launch.seconds;
    }
    let mut cases = Vec::new();
    for finding in report.findings() {
        let is_error = finding.severity == Severity::Error;
        if is_error {
            clean.remove(&*finding.kernel);
        }
        cases.push(Case::of(finding, if is_error { "failure" } else { "system-out" }));
    }
    cases.extend(report.suppressed().iter().map(|finding| Case::of(finding, "skipped")));
    let plain = |kernel, name, seconds, verdict| Case { kernel, name, seconds, verdict, finding: None };
    cases.extend(clean.into_iter().map(|(kernel, seconds)| plain(kernel, kernel.to_owned(), seconds, None)));
    let summary = |problem: &str| problem.lines().next().unwrap_or_default().to_owned();
    cases.extend(report.problems().map(|problem| plain("", summary(&problem), 0.0, Some(("error", problem)))));
    cases
}

/// XML 1.0 cannot hold most control characters, even as references.
fn escape(text: &str) -> String {
    let is_forbidden = |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, "\u{fffd}")).into_owned()
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let cases = cases(report);
    let count =
        |name| cases.iter().filter(|case| case.verdict.as_ref().is_some_and(|verdict| verdict.0 == name)).count();
    let seconds = report.launches.iter().fold(0.0, |all, launch| all + launch.seconds);
    let (tests, failures, errors) = (cases.len(), count("failure"), count("error"));
    let totals =
        format!(r#"name="kernlens" tests="{tests}" failures="{failures}" errors="{errors}" time="{seconds:.3}""#);
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>")?;
    writeln!(out, r#"  <testsuite {totals} skipped="{}">"#, count("skipped"))?;
    for Case { kernel, name, seconds, verdict, finding } in &cases {
        let class = if kernel.is_empty() { "kernlens".into() } else { format!("kernlens.{}", escape(kernel)) };
        write!(out, r#"    <testcase classname="{class}" name="{}" time="{seconds:.3}">"#, escape(name))?;
        if let Some((element, message)) = verdict {
            let (message, detail) = (escape(message), escape(&finding.map_or(message.clone(), text::render_plain)));
            let attributes = match (*element, finding) {
                ("system-out", _) => String::new(),
                ("failure", Some(finding)) => format!(r#" type="{}" message="{message}""#, finding.kind),
                _ => format!(r#" message="{message}""#),
            };
            write!(out, "<{element}{attributes}>{detail}</{element}>")?;
        }
        writeln!(out, "</testcase>")?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}
