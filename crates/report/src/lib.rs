//! Findings as data, and the views of them.

pub mod classic;
mod comments;
mod file;
mod host;
mod join;
mod junit;
mod merge;
mod sarif;
mod shard;
mod span;
mod suppress;
mod text;
mod wording;

pub use file::{ProfileViews, ReportFile, SCHEMA};
pub use host::{MAPPED_READ, MAPPED_WRITE, is_unnamed_source, unnamed_source};
pub use join::join;
use kernlens_evidence::{Crowd, Kind};
pub use merge::Report;
use serde::{Deserialize, Serialize};
pub use shard::Shard;
pub use span::expression_at;
pub use suppress::Suppression;
pub use text::{plural, render, render_plain, render_stop};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// The name that switches off this sort of finding within its kind, if there is one.
    pub rule: Option<String>,
    pub severity: Severity,
    pub message: String,
    /// Empty for a finding about the host program alone.
    pub kernel: String,
    pub count: u64,
    pub count_is_lower_bound: bool,
    /// Whether it is about calls of the host program, and so has no work-item.
    #[serde(default)]
    pub is_of_host: bool,
    /// Where it first happened.
    pub work_item: [u64; 3],
    pub work_group: [u64; 3],
    /// The place of the fault comes first.
    pub locations: Vec<Location>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Just past what is underlined.
    pub end_column: u32,
    pub label: String,
    pub function: String,
    /// The text of the line; empty if the source is not at hand.
    pub source: String,
    /// The line after it, which is shown between two places that are close.
    #[serde(default)]
    next_source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchRecord {
    pub kernel: String,
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    /// With its checks, and without compiling.
    pub seconds: f64,
    /// False if it was stopped, so that part of it is unchecked.
    pub finished: bool,
}

/// Why a launch did not finish, and where its work-items were.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    headline: String,
    locations: Vec<Location>,
    notes: Vec<String>,
}

impl Stopped {
    pub fn new(headline: String, positions: &[Crowd], notes: Vec<String>) -> Self {
        let locations = positions.iter().flat_map(|crowd| wording::crowd_location(crowd, "")).collect();
        Self { headline, locations, notes }
    }
}

/// All that there is to say about one launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchReport {
    pub record: LaunchRecord,
    pub findings: Vec<Finding>,
    /// `None` also if a finding says why it stopped.
    pub stopped: Option<Stopped>,
    /// The rules in the comments of its program.
    pub comments: Vec<Suppression>,
}
