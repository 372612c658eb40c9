//! The bytes that one step touched, and what can be proved of them without looking at each lane.

use super::Mark;
use crate::batch::{Active, Geometry, Offsets};
use crate::plan::Site;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Affine {
        base: i64,
        strides: [i32; 3],
    },
    /// The lanes' addresses were copied to the log, from index `start` on.
    Listed {
        start: usize,
        bias: u64,
    },
}

#[derive(Clone)]
pub struct Footprint {
    pub site: Site,
    pub mark: Mark,
    pub size: u64,
    pub pattern: Pattern,
    /// A loop that moves an affine access by `step` each round needs only one footprint.
    pub repeats: u64,
    pub step: i64,
    /// Holds every byte that is touched.
    pub bounds: Range<u64>,
    pub lanes: Active,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Usual,
    /// It counts as one access by no lane in particular: an asynchronous copy, or a store whose lanes collide but
    /// agree on the value.
    Joint,
    /// An atomic that is one only within its work-group. To other groups it is a write.
    WithinGroup,
}

impl Footprint {
    pub fn is_joint(&self) -> bool {
        self.sharing == Sharing::Joint
    }

    /// For when it has been tested against its own batch.
    pub fn face_other_groups(&mut self) {
        if self.sharing == Sharing::WithinGroup {
            self.mark = Mark::Write;
        }
    }

    /// Takes in a later access from the same site, if it goes on where this one stopped.
    #[inline]
    pub fn extend(
        &mut self,
        (mark, sharing): (Mark, Sharing),
        size: u64,
        pattern: Pattern,
        bounds: &Range<u64>,
        lanes: &Active,
    ) -> bool {
        let (Pattern::Affine { base, strides }, Pattern::Affine { base: next, strides: next_strides }) =
            (self.pattern, pattern)
        else {
            return false;
        };
        let step = next - (base + self.step * (self.repeats - 1) as i64);
        let fits = (self.mark, self.size, strides, self.sharing) == (mark, size, next_strides, sharing)
            && sharing != Sharing::Joint
            && (step == 0 || self.repeats == 1 || step == self.step)
            && self.lanes == *lanes;
        if fits && step != 0 {
            (self.repeats, self.step) = (self.repeats + 1, step);
            self.bounds = self.bounds.start.min(bounds.start)..self.bounds.end.max(bounds.end);
        }
        fits
    }

    /// The offsets and size of each round, with rounds that follow each other in memory made one.
    #[inline(always)]
    pub fn rounds<'a>(&self, addresses: &'a [u64]) -> impl Iterator<Item = (Offsets<'a>, u64)> {
        let (pattern, step) = (self.pattern, self.step);
        let (rounds, size, shift) = match step.unsigned_abs() <= self.size {
            true => (1, self.size + step.unsigned_abs() * (self.repeats - 1), step.min(0) * (self.repeats - 1) as i64),
            false => (self.repeats as i64, self.size, 0),
        };
        (0..rounds).map(move |round| match pattern {
            Pattern::Affine { base, strides } => (Offsets::Affine { base: base + shift + round * step, strides }, size),
            Pattern::Listed { start, bias } => (Offsets::Listed { addresses: &addresses[start..], bias }, size),
        })
    }

    #[inline(always)]
    pub fn for_each_run(&self, addresses: &[u64], geometry: &Geometry, mut visit: impl FnMut(Range<u64>)) {
        for (offsets, size) in self.rounds(addresses) {
            offsets.for_each_run(size, &self.lanes, geometry, &mut visit);
        }
    }

    /// Whether no byte is touched twice.
    pub fn is_injective(&self) -> bool {
        match self.pattern {
            Pattern::Affine { strides, .. } => {
                is_injective(self.size, strides, self.lanes.span, (self.step, self.repeats))
            }
            Pattern::Listed { .. } => false,
        }
    }

    /// Whether the two have no byte in common.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        if self.bounds.end <= other.bounds.start || other.bounds.end <= self.bounds.start {
            return true;
        }
        // Fields of an array of structs interleave, but differ modulo its stride.
        let (Some((a, period_a)), Some((b, period_b))) = (self.phase(), other.phase()) else { return false };
        let period = gcd(period_a, period_b);
        let gap = (b - a).checked_rem_euclid(period as i64).unwrap_or(0) as u64;
        gap >= self.size && gap + other.size <= period
    }

    /// One offset, and a number that divides its distance from every other.
    fn phase(&self) -> Option<(i64, u64)> {
        let Pattern::Affine { base, strides } = self.pattern else { return None };
        let moving = (0..3).filter(|&axis| self.lanes.span[axis] > 0).map(|axis| strides[axis].unsigned_abs().into());
        Some((base + crate::batch::dot(strides, self.lanes.corner), moving.fold(self.step.unsigned_abs(), gcd)))
    }

    /// Whether each byte that both touch is touched by the same lane in both.
    pub fn has_same_owners(&self, other: &Self) -> bool {
        if self.is_joint() || other.is_joint() {
            return false;
        }
        let (a, b) = (&self.lanes, &other.lanes);
        if a.count == 1 && b.count == 1 && a.first == b.first {
            return true;
        }
        let Pattern::Affine { strides, .. } = self.pattern else { return false };
        let longer = if self.repeats >= other.repeats { self } else { other };
        let steps_agree = self.step == other.step || self.repeats.min(other.repeats) == 1;
        let span = [0, 1, 2].map(|axis| {
            (a.corner[axis] + a.span[axis]).max(b.corner[axis] + b.span[axis]) - a.corner[axis].min(b.corner[axis])
        });
        self.pattern == other.pattern
            && steps_agree
            && is_injective(self.size.max(other.size), strides, span, (longer.step, longer.repeats))
    }

    /// Whether this one's marks include all of the other's.
    pub fn covers(&self, other: &Self) -> bool {
        self.mark as u8 | other.mark as u8 == self.mark as u8
            && self.pattern == other.pattern
            && self.size >= other.size
            && (other.repeats == 1 || (self.step == other.step && self.repeats >= other.repeats))
            && other.lanes.mask.is_within(&self.lanes.mask)
    }
}

/// Holds if each axis steps over all that the finer ones reach.
#[inline]
pub fn is_injective(size: u64, strides: [i32; 3], span: [i32; 3], (step, repeats): (i64, u64)) -> bool {
    let axis = |index: usize| (u64::from(strides[index].unsigned_abs()), span[index] as u64);
    let axes = [axis(0), axis(1), axis(2), (step.unsigned_abs(), repeats - 1)];
    let mut holds = true;
    for (index, &(stride, steps)) in axes.iter().enumerate() {
        if steps > 0 {
            let mut reach = size;
            for (other, &(other_stride, other_steps)) in axes.iter().enumerate() {
                reach += if other != index && other_stride <= stride { other_stride * other_steps } else { 0 };
            }
            holds &= stride >= reach;
        }
    }
    holds
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
