//! What the checks observed, as plain data. The engine produces it and reports put it into words, so neither
//! depends on the other.

mod checks;
mod fault;

pub use checks::{Checks, Exception, Idiom, Kind};
pub use fault::*;
pub use kernlens_ir::{Group, Space};

/// One fault at one set of places, as it first happened.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub fault: Fault,
    pub place: Place,
    pub item: WorkItem,
    pub count: u64,
    /// Whether counting stopped early.
    pub count_is_lower_bound: bool,
}

/// A point in the source, and then each call that led there. Empty without debug information.
pub type Place = Vec<Location>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// In bytes from 1; zero if unknown.
    pub column: u32,
    pub function: String,
    /// The whole line, if the source is at hand.
    pub text: Vec<u8>,
    /// The line after it, to show between two places that are close.
    pub next_text: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkItem {
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub group: [u64; 3],
}

/// Work-items that stand at one place.
#[derive(Clone, Debug)]
pub struct Crowd {
    pub place: Place,
    pub first: WorkItem,
    pub count: u64,
}
