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
    RestrictAlias,
    FpException,
    Unreachable,
    ApiError,
    Leak,
    LoopDependence,
}

/// A true race that is a common habit. Each is reported by name, and can be switched off by itself.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Idiom {
    /// A plain read of the value that a compare-and-swap loop then expects.
    CasRead,
    /// Data handed from one work-group to another with a fence and an atomic of OpenCL C 1.x.
    FenceHandover,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Exception {
    Invalid,
    DivideByZero,
    Overflow,
    Underflow,
    Inexact,
    Denormal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    kinds: u32,
    allowed_idioms: u8,
    exceptions: u8,
    /// Whether unordered writes of the same value race.
    pub uniform_writes: bool,
}

impl Default for Checks {
    fn default() -> Self {
        Self::NONE.with_usual(true)
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|word| !word.is_empty())
}

fn names<T: IntoEnumIterator + ToString>() -> String {
    T::iter().map(|name| name.to_string()).collect::<Vec<_>>().join(", ")
}

impl Checks {
    /// The exceptions that `fp-exception` stands for unless others are chosen: those that give a NaN or an infinity.
    const SERIOUS: u8 = 0b111;
    pub const NONE: Self = Self { kinds: 0, allowed_idioms: 0, exceptions: Self::SERIOUS, uniform_writes: false };

    pub fn with(self, kind: Kind, enabled: bool) -> Self {
        Self { kinds: self.kinds & !(1 << kind as u32) | u32::from(enabled) << kind as u32, ..self }
    }

    /// Correct programs make floating-point exceptions all the time, so that check is only made on request.
    fn with_usual(self, enabled: bool) -> Self {
        Kind::iter()
            .filter(|&kind| kind != Kind::FpException || !enabled)
            .fold(self, |checks, kind| checks.with(kind, enabled))
    }

    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.kinds >> kind as u32 & 1 != 0
    }

    #[inline]
    pub fn allows(self, idiom: Idiom) -> bool {
        self.allowed_idioms >> idiom as u8 & 1 != 0
    }

    #[inline]
    pub fn traps(self, exception: Exception) -> bool {
        self.has(Kind::FpException) && self.exceptions >> exception as u8 & 1 != 0
    }

    /// Whether a finite result can be a finding.
    pub fn traps_finite(self) -> bool {
        self.exceptions & !Self::SERIOUS != 0
    }

    /// Applies a list such as `data-race,uninitialized` (only these) or `-signed-overflow,+data-race` (changes).
    pub fn apply(mut self, list: &str) -> Result<Self, String> {
        if words(list).next().is_some_and(|word| !word.starts_with(['+', '-'])) {
            self.kinds = 0;
        }
        for word in words(list) {
            let (enabled, name) = (!word.starts_with('-'), word.trim_start_matches(['+', '-']));
            self = match (name, name.parse(), name.parse::<Idiom>()) {
                ("all", ..) => self.with_usual(enabled),
                ("none", ..) => self.with_usual(false),
                (_, Ok(kind), _) => self.with(kind, enabled),
                (.., Ok(idiom)) => Self {
                    allowed_idioms: self.allowed_idioms & !(1 << idiom as u8) | u8::from(!enabled) << idiom as u8,
                    ..self
                },
                _ => {
                    return Err(format!(
                        "`{name}` is no check; choose from all, none, {}, {}",
                        names::<Kind>(),
                        names::<Idiom>()
                    ));
                }
            };
        }
        Ok(self)
    }

    /// Switches `fp-exception` on, for a list such as `invalid,denormal`.
    pub fn trapping(self, list: &str) -> Result<Self, String> {
        let bits = |word: &str| match word.parse::<Exception>() {
            Ok(exception) => Ok(1 << exception as u8),
            Err(_) if word == "all" => Ok(u8::MAX),
            Err(_) => Err(format!("`{word}` is no exception; choose from all, {}", names::<Exception>())),
        };
        let exceptions = words(list).try_fold(0, |all, word| bits(word).map(|bits| all | bits))?;
        Ok(Self { exceptions, ..self.with(Kind::FpException, true) })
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
