//! Whether two subscripts can be equal in different trips of a loop.

use super::polynomial::Polynomial;
use super::{Algebra, Counted};
use crate::tree::Loop;

/// A subscript, with the loops around it that are inside the one in question.
pub struct Subscript<'s> {
    pub value: Polynomial,
    pub loops: &'s [&'s Loop<'s>],
}

/// How far one step of an index moves a subscript, and how far all its steps do.
#[derive(Clone, PartialEq)]
struct Digit {
    stride: Polynomial,
    span: Option<Polynomial>,
    range: Option<[Polynomial; 2]>,
    coefficient: Polynomial,
}

pub struct Test<'t> {
    pub algebra: &'t Algebra<'t>,
    pub tested: &'t Loop<'t>,
    pub counted: Counted<'t>,
}

impl Test<'_> {
    pub fn are_apart(&self, a: &Subscript, b: &Subscript) -> bool {
        self.by_digits(a, b).unwrap_or(false) || self.by_ranges(a, b).unwrap_or(false)
    }

    fn is_fixed(&self, value: &Polynomial) -> bool {
        self.algebra.is_invariant(value) && !value.variables().any(|variable| variable == self.counted.index)
    }

    /// All values of one lie below all values of the other.
    fn by_ranges(&self, a: &Subscript, b: &Subscript) -> Option<bool> {
        let bound = |it: &Subscript, is_greatest| {
            let loops = [&[self.tested], it.loops].concat();
            self.algebra.extreme(&it.value, &loops, is_greatest, false).filter(|value| self.is_fixed(value))
        };
        let is_below = |low, high| Some(bound(high, false)?.minus(&bound(low, true)?).as_constant()? >= 1);
        Some(is_below(a, b) == Some(true) || is_below(b, a)?)
    }

    fn digit(&self, counted: &Counted, coefficient: Polynomial) -> Option<Digit> {
        let size = Some(&coefficient).filter(|it| self.is_fixed(it))?.magnitude()?;
        let widen = |value: Polynomial, is_greatest| {
            self.algebra.extreme(&value, &[self.tested], is_greatest, false).filter(|value| self.is_fixed(value))
        };
        let own = self.algebra.range(counted);
        // Trips of an inner loop are evenly spaced across outer trips only if they start at the same place.
        let is_aligned = self.algebra.read(counted.first).is_some_and(|first| self.is_fixed(&first));
        let step = counted.step.filter(|_| is_aligned).and_then(|step| self.algebra.read(step)?.magnitude());
        let range = own.and_then(|[least, greatest]| Some([widen(least, false)?, widen(greatest, true)?]));
        let span = range.as_ref().map(|[least, greatest]| size.times(&greatest.minus(least)));
        Some(Digit { stride: step.map_or(size.clone(), |step| size.times(&step)), span, range, coefficient })
    }

    /// The digit of the tested index, those of the inner indices, and the rest.
    fn digits(&self, subscript: &Subscript) -> Option<(Digit, Vec<Digit>, Polynomial)> {
        let (mut rest, mut inner) = (subscript.value.clone(), Vec::new());
        for counted in subscript.loops.iter().rev().filter_map(|it| Counted::of(it)) {
            let (coefficient, others) = rest.split(counted.index)?;
            if coefficient != Polynomial::default() {
                inner.push(self.digit(&counted, coefficient)?);
            }
            rest = others;
        }
        let (coefficient, rest) = rest.split(self.counted.index)?;
        self.is_fixed(&rest).then_some((self.digit(&self.counted, coefficient)?, inner, rest))
    }

    /// A subscript such as `(i * m + j) * n + k` is a number with those digits, if each stride passes the span of all
    /// smaller ones. Then two are only equal if every digit is.
    fn by_digits(&self, a: &Subscript, b: &Subscript) -> Option<bool> {
        let ((own, mut others, first), (same, twins, second)) = (self.digits(a)?, self.digits(b)?);
        let distance = first.minus(&second);
        if own != same || own.stride == Polynomial::default() {
            return Some(false);
        }
        if let (Some(distance), Some(stride), [], []) =
            (distance.as_constant(), own.stride.as_constant(), &others[..], &twins[..])
        {
            return Some(distance == 0 || distance % stride != 0);
        }
        if others != twins {
            return Some(false);
        }
        let distance = distance.magnitude()?;
        let passes = |digit: &Digit, smaller: &mut dyn Iterator<Item = &Digit>| {
            let spans: Option<Vec<_>> = smaller.map(|it| it.span.as_ref()).collect();
            spans.is_some_and(|spans| {
                let room = spans.iter().fold(digit.stride.minus(&distance), |room, span| room.minus(span));
                room.is_at_least_one(&digit.stride)
            })
        };
        while !passes(&own, &mut others.iter()) {
            let rest = |skipped: usize| {
                others.iter().enumerate().filter(move |it| it.0 != skipped).map(|it| it.1).chain([&own])
            };
            let greatest = (0..others.len()).find(|&index| passes(&others[index], &mut rest(index)))?;
            others.remove(greatest);
        }
        Some(true)
    }
}
