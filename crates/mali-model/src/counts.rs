//! Amounts of work for each pipeline.

use std::ops::{Add, Mul};

/// What one thread asks of each unit, whatever the core's rates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub fma: f64,
    pub cvt: f64,
    pub sfu: f64,
    /// Midgard's bundles, or Bifrost's tuples.
    pub words: f64,
    pub load_store: f64,
    /// The loads and stores that move less than a cycle could.
    pub narrow_accesses: f64,
    /// 32-bit components that are interpolated.
    pub varying: f64,
    /// Bilinear samples.
    pub texture: f64,
}

impl Counts {
    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            fma: combine(self.fma, other.fma),
            cvt: combine(self.cvt, other.cvt),
            sfu: combine(self.sfu, other.sfu),
            words: combine(self.words, other.words),
            load_store: combine(self.load_store, other.load_store),
            narrow_accesses: combine(self.narrow_accesses, other.narrow_accesses),
            varying: combine(self.varying, other.varying),
            texture: combine(self.texture, other.texture),
        }
    }

    /// Takes off the error of adding up shares of an instruction word, so that equal costs compare as equal.
    pub(crate) fn tidied(self) -> Self {
        self.zip(self, |count, _| (count * 1024.0).round() / 1024.0)
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Mul<f64> for Counts {
    type Output = Self;

    /// Deep nests of long loops stop at the largest number that a report can hold.
    fn mul(self, factor: f64) -> Self {
        self.zip(self, |count, _| (count * factor).min(f32::MAX.into()))
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Add::add)
    }
}

/// A shader core's cycles for one thread, at best-case throughput.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cycles {
    pub arithmetic: f64,
    /// These three are the parts of `arithmetic` from Valhall on.
    pub fma: f64,
    pub cvt: f64,
    pub sfu: f64,
    pub load_store: f64,
    /// The part of `load_store` that moves less than it could.
    pub narrow_accesses: f64,
    pub varying: f64,
    pub texture: f64,
}

impl Cycles {
    /// Those of the busiest pipeline.
    pub fn bound(&self) -> f64 {
        self.arithmetic.max(self.load_store).max(self.varying).max(self.texture)
    }
}
