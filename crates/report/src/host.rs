//! Findings about a host program, which the driver words itself.

use crate::{Finding, Location, Severity};
use kernlens_evidence::Kind;
use std::ops::Range;

/// The rules of a command that touches what the host has mapped.
pub const MAPPED_READ: &str = "mapped-read";
pub const MAPPED_WRITE: &str = "mapped-write";

/// What a program that is given as text is called.
pub fn unnamed_source(hash: &str) -> String {
    format!("source-{hash}.cl")
}

pub fn is_unnamed_source(path: &str) -> bool {
    let hash = path.strip_prefix("source-").and_then(|rest| rest.strip_suffix(".cl"));
    hash.is_some_and(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl Finding {
    pub fn of_host(kind: Kind, message: String) -> Self {
        Self {
            kind,
            rule: None,
            severity: if kind == Kind::Leak { Severity::Warning } else { Severity::Error },
            message,
            kernel: String::new(),
            count: 1,
            count_is_lower_bound: false,
            is_of_host: true,
            work_item: [0; 3],
            work_group: [0; 3],
            locations: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }
}

impl Location {
    /// `span` is in bytes of `source`.
    pub fn in_host(file: String, line: u32, source: String, span: Range<usize>, label: &str, function: String) -> Self {
        let [column, end_column] = [span.start, span.end].map(|byte| source[..byte].chars().count() as u32 + 1);
        Self { file, line, column, end_column, label: label.into(), function, source, next_source: String::new() }
    }
}
