//! The kinds of finding, and which of them a run looks for.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// The names are part of the command line and of reports, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    NullPointer,
    Misaligned,
    AccessViolation,
    DanglingPointer,
    DataRace,
    BarrierDivergence,
    Deadlock,
    Uninitialized,
    AsyncCopy,
    DivisionByZero,
    SignedOverflow,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    kinds: u32,
    /// Whether unordered writes of the same value race.
    pub uniform_writes: bool,
}

impl Default for Checks {
    fn default() -> Self {
        Kind::iter().fold(Self::NONE, |checks, kind| checks.with(kind, true))
    }
}

impl Checks {
    pub const NONE: Self = Self { kinds: 0, uniform_writes: false };

    pub fn with(self, kind: Kind, enabled: bool) -> Self {
        Self { kinds: self.kinds & !(1 << kind as u32) | u32::from(enabled) << kind as u32, ..self }
    }

    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.kinds >> kind as u32 & 1 != 0
    }

    /// Applies a list such as `data-race,uninitialized` (only these) or `-signed-overflow,+data-race` (changes).
    pub fn apply(mut self, list: &str) -> Result<Self, String> {
        let words: Vec<_> = list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
        if words.first().is_some_and(|word| !word.starts_with(['+', '-'])) {
            self.kinds = 0;
        }
        for word in words {
            let (enabled, name) = (!word.starts_with('-'), word.trim_start_matches(['+', '-']));
            self = match (name, name.parse()) {
                ("all", _) => Kind::iter().fold(self, |checks, kind| checks.with(kind, enabled)),
                ("none", _) => Self { kinds: 0, ..self },
                (_, Ok(kind)) => self.with(kind, enabled),
                _ => {
                    let known: Vec<_> = Kind::iter().map(|kind| kind.to_string()).collect();
                    return Err(format!("`{name}` is no check; choose from all, none, {}", known.join(", ")));
                }
            };
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_list_replaces_and_a_signed_list_changes() {
        let only = Checks::default().apply("data-race, Deadlock").unwrap();
        assert_eq!(only, Checks::NONE.with(Kind::DataRace, true).with(Kind::Deadlock, true));
        assert_eq!(Checks::default().apply("-deadlock").unwrap(), Checks::default().with(Kind::Deadlock, false));
        assert!(Checks::default().apply("races").unwrap_err().contains("data-race"));
    }
}
