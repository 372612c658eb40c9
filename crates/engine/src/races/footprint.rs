//! The bytes that one step touched, and what can be proved of them without looking at each lane.

use super::Mark;
use crate::batch::Offsets;
use crate::plan::Site;
use kernlens_lanes::{Active, Geometry};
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
            #[allow(clippy::redundant_closure, reason = "a call through a reference is not inlined")]
            offsets.for_each_run(
                size,
                &self.lanes,
                geometry,
                #[inline(always)]
                |run| visit(run),
            );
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
        if self.is_beside(other, 1) || self.is_beside(other, 2) {
            return true;
        }
        // Fields of an array of structs interleave, but differ modulo its stride.
        let (Some((a, period_a)), Some((b, period_b))) = (self.phase(), other.phase()) else { return false };
        let period = gcd(period_a, period_b);
        let gap = match period.is_power_of_two() {
            true => (b - a) as u64 & (period - 1),
            false => (b - a).checked_rem_euclid(period as i64).unwrap_or(0) as u64,
        };
        gap >= self.size && gap + other.size <= period
    }

    /// Whether both move by one stride along an axis, and lie side by side within it, as columns of a table do.
    #[inline]
    fn is_beside(&self, other: &Self, axis: usize) -> bool {
        let Some((stride, a)) = self.row(axis) else { return false };
        let Some((other_stride, b)) = other.row(axis) else { return false };
        stride == other_stride
            && (a.end <= b.start || b.end <= a.start)
            && a.end.max(b.end) - a.start.min(b.start) <= stride.abs()
    }

    /// The stride along an axis, and the bytes that would be touched where that coordinate is zero.
    #[inline]
    fn row(&self, axis: usize) -> Option<(i64, Range<i64>)> {
        let Pattern::Affine { base, mut strides } = self.pattern else { return None };
        let stride = Some(std::mem::take(&mut strides[axis])).filter(|&stride| stride != 0)?;
        let (corner, (below, above)) =
            (base + kernlens_lanes::dot(strides, self.lanes.corner), self.lanes.reach(strides));
        let moved = self.step * (self.repeats - 1) as i64;
        Some((stride.into(), corner + below + moved.min(0)..corner + above + moved.max(0) + self.size as i64))
    }

    /// One offset, and a number that divides its distance from every other.
    fn phase(&self) -> Option<(i64, u64)> {
        let Pattern::Affine { base, strides } = self.pattern else { return None };
        let moving = (0..3).filter(|&axis| self.lanes.span[axis] > 0).map(|axis| strides[axis].unsigned_abs().into());
        Some((base + kernlens_lanes::dot(strides, self.lanes.corner), moving.fold(self.step.unsigned_abs(), gcd)))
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
        let span = |axis: usize| {
            (a.corner[axis] + a.span[axis]).max(b.corner[axis] + b.span[axis]) - a.corner[axis].min(b.corner[axis])
        };
        self.pattern == other.pattern
            && steps_agree
            && is_injective(
                self.size.max(other.size),
                strides,
                [span(0), span(1), span(2)],
                (longer.step, longer.repeats),
            )
    }

    /// Whether each lane of the other touches only what the same lane of this one does, which must not repeat.
    pub fn contains_by_lane(&self, other: &Self, addresses: &[u64], geometry: &Geometry) -> bool {
        let start =
            |one: &Self| one.rounds(addresses).next().map(|(offsets, _)| offsets.at(other.lanes.first, geometry));
        (other.repeats, other.sharing) == (1, Sharing::Usual)
            && other.size <= self.size
            && other.lanes.mask.is_within(&self.lanes.mask)
            && (self.pattern == other.pattern || (other.lanes.count == 1 && start(self) == start(other)))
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

/// Strides are mostly equal, or powers of two apart, which this method settles without dividing.
fn gcd(a: u64, b: u64) -> u64 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let (twos, mut a, mut b) = ((a | b).trailing_zeros(), a >> a.trailing_zeros(), b >> b.trailing_zeros());
    while a != b && a.min(b) != 1 {
        let gap = a.abs_diff(b);
        (a, b) = (a.min(b), gap >> gap.trailing_zeros());
    }
    a.min(b) << twos
}

#[cfg(test)]
mod tests {
    use super::*;
    use kernlens_lanes::Mask;
    use std::collections::BTreeSet;

    #[test]
    fn footprints_that_are_proved_apart_share_no_byte() {
        let (mut random, geometry) = (fastrand::Rng::with_seed(3), Geometry::new([4, 3, 2]));
        let mut proved = 0;
        for _ in 0..20_000 {
            let outer = [random.i32(-40..40), random.i32(-120..120)];
            let [a, b] = [(); 2].map(|()| {
                let (first, width) = (random.usize(..geometry.lanes), random.i32(1..5));
                let lanes = Mask::span(geometry.lanes, first..geometry.lanes)
                    .filter(|lane| lane == first || geometry.points[lane][0] < width);
                let strides = [random.i32(-2..3) * 2, outer[0], outer[1]];
                Footprint {
                    site: 0,
                    mark: Mark::Write,
                    size: random.u64(1..3),
                    pattern: Pattern::Affine { base: random.i64(1000..1030), strides },
                    repeats: random.u64(1..3),
                    step: random.i64(-2..3) * 2,
                    bounds: 0..2000,
                    lanes: Active::new(lanes, &geometry),
                    sharing: Sharing::Usual,
                }
            });
            let bytes = |one: &Footprint| {
                let mut bytes = BTreeSet::new();
                one.for_each_run(&[], &geometry, |run| bytes.extend(run));
                bytes
            };
            if a.is_apart_from(&b) {
                proved += 1;
                assert!(bytes(&a).is_disjoint(&bytes(&b)));
            }
        }
        assert!(proved > 3000, "only {proved} were proved apart");
    }
}
