//! A report as SARIF 2.1.0, for code-scanning services.

use crate::{Finding, Location, Report};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn document(report: &Report) -> Value {
    let kinds: BTreeSet<_> = report.findings().iter().map(|finding| finding.kind).collect();
    let rules: Vec<_> = kinds.iter().map(|kind| json!({"id": kind, "shortDescription": {"text": kind}})).collect();
    let errors = report.problems().map(|problem| ("error", problem));
    let unused = report.unused_suppressions().map(|origin| ("warning", format!("unused suppression at {origin}")));
    let notes: Vec<_> =
        errors.chain(unused).map(|(level, text)| json!({"level": level, "message": message(&text)})).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kernlens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.problems().next().is_none(),
                "toolExecutionNotifications": notes,
            }],
            "results": report.findings().iter().map(result).collect::<Vec<_>>(),
            "properties": {"suppressedFindings": report.suppressed().len()},
        }],
    })
}

/// Viewers take square brackets for links, and braces for placeholders.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

fn result(finding: &Finding) -> Value {
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let lines: Vec<_> = [finding.message.clone()].into_iter().chain(finding.notes.clone()).chain(help).collect();
    let mut locations: Vec<_> = finding.locations.iter().enumerate().map(location).collect();
    let related = locations.split_off(locations.len().min(1));
    json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": message(&lines.join("\n")),
        "locations": locations,
        "relatedLocations": related,
        "occurrenceCount": finding.count.max(1),
        "properties": {"kernel": finding.kernel, "workItem": finding.work_item, "workGroup": finding.work_group},
    })
}

fn location((id, at): (usize, &Location)) -> Value {
    let scheme = if at.file.starts_with('/') { "file://" } else { "" };
    let (start, end) = (at.column.max(1), at.end_column.max(at.column).max(1));
    json!({
        "id": id,
        "physicalLocation": {
            "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&at.file, ESCAPED_IN_PATHS))},
            "region": {"startLine": at.line.max(1), "startColumn": start, "endColumn": end},
        },
        "message": message(&at.label),
    })
}
