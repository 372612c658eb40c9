//! Integer arithmetic on affine shapes, which takes one step for all lanes.
//!
//! Sums and products stay affine even when they wrap. Everything else needs the range of its operands over the active
//! lanes, and gives up unless that settles it.

use crate::{Active, Cast, Form, IntOp, Operation, Reg, Registers, Shape, Width, dot};

/// Takes the inputs and the output, and returns whether it has set that.
pub(crate) type Rule = fn(&mut Registers, &[Reg; 3], Reg, &Active) -> bool;

/// [`apply`], compiled for one operation.
pub(crate) fn rule(operation: Operation) -> Option<Rule> {
    macro_rules! rule {
        ($operation:expr) => {
            Some(|registers, &[a, b, c], output, active| {
                let shape = apply($operation, [&registers.shape(a), &registers.shape(b), &registers.shape(c)], active);
                shape.map(|shape| registers.set(output, shape)).is_some()
            })
        };
    }
    macro_rules! rules {
        ($($cast:ident)*; $($op:ident)*) => {
            match operation {
                $(Operation::Cast(Cast::$cast) => rule!(Operation::Cast(Cast::$cast)),)*
                $(
                    Operation::Int(IntOp::$op, Width::Narrow) => rule!(Operation::Int(IntOp::$op, Width::Narrow)),
                    Operation::Int(IntOp::$op, Width::Wide) => rule!(Operation::Int(IntOp::$op, Width::Wide)),
                )*
                _ => None,
            }
        };
    }
    rules!(
        Truncate SignExtend ZeroExtend;
        Add Sub Mul ShiftLeft SignedIndex UnsignedIndex SignedAdd SignedSub SignedMul SignedDiv UnsignedDiv SignedRem
        UnsignedRem SignedShiftRight UnsignedShiftRight And SignedLess UnsignedLess SignedLessOrEqual UnsignedLessOrEqual
        Equal NotEqual SignedMin SignedMax UnsignedMin UnsignedMax
    )
}

/// A shape read as exact numbers, which do not wrap within the box around the active lanes.
#[derive(Clone, Copy)]
pub struct Exact {
    pub low: i64,
    pub high: i64,
    /// The value at coordinates zero.
    pub base: i64,
}

/// Unsigned 64-bit values from 2^63 on are left to the lanes.
#[inline(always)]
pub fn exact(shape: &Shape, width: Width, signed: bool, active: &Active) -> Option<Exact> {
    if shape.form == Form::Uniform {
        let base = if signed { width.signed(shape.base) } else { shape.base as i64 };
        return (signed || base >= 0).then_some(Exact { low: base, high: base, base });
    }
    let to_corner = dot(shape.strides, active.corner);
    let bits = shape.base.wrapping_add_signed(to_corner) & width.ones();
    let corner = if signed { width.signed(bits) } else { bits as i64 };
    let (below, above) = active.reach(shape.strides);
    let (low, high) = (corner.checked_add(below)?, corner.checked_add(above)?);
    let fits = match (width, signed) {
        (Width::Narrow, true) => low >= i32::MIN.into() && high <= i32::MAX.into(),
        (Width::Narrow, false) => low >= 0 && high <= u32::MAX.into(),
        (Width::Wide, _) => signed || low >= 0,
    };
    fits.then_some(Exact { low, high, base: corner.wrapping_sub(to_corner) })
}

/// `a * factor + b`, if its strides can be held.
#[inline(always)]
fn combine(a: &Shape, factor: i64, b: &Shape, width: Width) -> Option<Shape> {
    let mut strides = [0; 3];
    for (axis, stride) in strides.iter_mut().enumerate() {
        let wide = i64::from(a.strides[axis]).wrapping_mul(factor).wrapping_add(b.strides[axis].into());
        *stride = if width == Width::Narrow { wide as i32 } else { wide.try_into().ok()? };
    }
    Some(Shape::affine(a.base.wrapping_mul(factor as u64).wrapping_add(b.base) & width.ones(), strides))
}

#[inline(always)]
fn product(a: &Shape, b: &Shape, width: Width) -> Option<Shape> {
    let (varying, factor) = if a.form == Form::Uniform { (b, a) } else { (a, b) };
    (factor.form == Form::Uniform).then(|| combine(varying, factor.base as i64, &Shape::uniform(0), width))?
}

/// The quotient and remainder, if all lanes have the same quotient or the same remainder.
#[inline]
fn divide(a: &Shape, divisor: u64, width: Width, signed: bool, active: &Active) -> Option<(Shape, Shape)> {
    let range = exact(a, width, signed, active).filter(|range| range.low >= 0)?;
    let divisor = Some(if signed { width.signed(divisor) } else { divisor as i64 }).filter(|&divisor| divisor > 0)?;
    let (quotient, remainder) = (range.low / divisor, range.low % divisor);
    let with_base = |base: i64, strides| Shape::affine(base as u64 & width.ones(), strides);
    if range.high - range.low < divisor - remainder {
        return Some((Shape::uniform(quotient as u64), with_base(range.base - quotient * divisor, a.strides)));
    }
    let steps_evenly = a.strides.iter().all(|&stride| i64::from(stride) % divisor == 0);
    let strides = || a.strides.map(|stride| (i64::from(stride) / divisor) as i32);
    steps_evenly.then(|| (with_base(range.base.div_euclid(divisor), strides()), Shape::uniform(remainder as u64)))
}

/// No input may be in lanes. A result means that no active lane faults.
#[inline(always)]
fn apply(operation: Operation, [a, b, c]: [&Shape; 3], active: &Active) -> Option<Shape> {
    use IntOp::*;
    let widen = |shape: &Shape, signed| {
        Some(Shape::affine(exact(shape, Width::Narrow, signed, active)?.base as u64, shape.strides))
    };
    let (op, width) = match operation {
        Operation::Int(op, width) => (op, width),
        Operation::Cast(Cast::Truncate) => return Some(Shape::affine(a.base & Width::Narrow.ones(), a.strides)),
        Operation::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)) => return widen(a, cast == Cast::SignExtend),
        _ => return None,
    };
    let ranges = std::convert::identity(
        #[inline(always)]
        |signed| Some((exact(a, width, signed, active)?, exact(b, width, signed, active)?)),
    );
    let fits = |value: Option<i64>| value.is_some_and(|value| width.signed(value as u64) == value);
    let by = || (b.form == Form::Uniform).then_some(b.base);
    let power = || Some(1u64 << (by()? % u64::from(width.bits())));
    let verdict = |always: bool, never: bool| (always || never).then(|| Shape::uniform(always.into()));
    match op {
        Add => combine(a, 1, b, width),
        Sub => combine(b, -1, a, width),
        Mul => product(a, b, width),
        ShiftLeft => product(a, &Shape::uniform(power()?), width),
        SignedIndex | UnsignedIndex if c.form == Form::Uniform => {
            let index = if width == Width::Narrow { widen(b, op == SignedIndex)? } else { *b };
            combine(&index, c.base as i64, a, Width::Wide)
        }
        SignedAdd => ranges(true)
            .filter(|(x, y)| fits(x.low.checked_add(y.low)) && fits(x.high.checked_add(y.high)))
            .and(combine(a, 1, b, width)),
        SignedSub => ranges(true)
            .filter(|(x, y)| fits(x.low.checked_sub(y.high)) && fits(x.high.checked_sub(y.low)))
            .and(combine(b, -1, a, width)),
        // One of the ranges is a single number.
        SignedMul => ranges(true)
            .filter(|(x, y)| fits(x.low.checked_mul(y.low)) && fits(x.high.checked_mul(y.high)))
            .and(product(a, b, width)),
        SignedDiv | UnsignedDiv => Some(divide(a, by()?, width, op == SignedDiv, active)?.0),
        SignedRem | UnsignedRem => Some(divide(a, by()?, width, op == SignedRem, active)?.1),
        SignedShiftRight | UnsignedShiftRight => Some(divide(a, power()?, width, op == SignedShiftRight, active)?.0),
        And => Some(divide(a, by()?.checked_add(1).filter(|next| next.is_power_of_two())?, width, false, active)?.1),
        SignedLess | UnsignedLess => {
            ranges(op == SignedLess).and_then(|(x, y)| verdict(x.high < y.low, x.low >= y.high))
        }
        SignedLessOrEqual | UnsignedLessOrEqual => {
            ranges(op == SignedLessOrEqual).and_then(|(x, y)| verdict(x.high <= y.low, x.low > y.high))
        }
        Equal | NotEqual => {
            let gap = exact(&combine(b, -1, a, width)?, width, true, active)?;
            let (always, never) = (gap.low == 0 && gap.high == 0, gap.low > 0 || gap.high < 0);
            if op == Equal { verdict(always, never) } else { verdict(never, always) }
        }
        SignedMin | SignedMax | UnsignedMin | UnsignedMax => {
            let (x, y) = ranges(matches!(op, SignedMin | SignedMax))?;
            let a_is_less = verdict(x.high <= y.low, x.low >= y.high)?.base != 0;
            let chosen = if a_is_less == matches!(op, SignedMin | UnsignedMin) { a } else { b };
            Some(Shape::affine(chosen.base, chosen.strides))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Geometry, Mask};
    use strum::IntoEnumIterator;

    #[test]
    fn a_shape_holds_what_each_lane_would_compute() {
        let mut random = fastrand::Rng::with_seed(7);
        let geometry = Geometry::new([4, 3, 2]);
        let mut settled = 0;
        for _ in 0..4000 {
            let width = if random.bool() { Width::Wide } else { Width::Narrow };
            let mut shape = |width: Width, is_uniform: bool| {
                let near = [0, 0, 0, 1 << 31, 1 << 32, 1 << 63, 1 << 16][random.usize(..7)];
                let strides =
                    [(); 3].map(|()| if is_uniform { 0 } else { [0, 1, -1, 4, 16, 1 << 30][random.usize(..6)] });
                Shape::affine(u64::wrapping_add_signed(near, random.i64(-20..70)) & width.ones(), strides)
            };
            let (a, wide_a, b, uniform_b, c) = (
                shape(width, false),
                shape(Width::Wide, false),
                shape(width, false),
                shape(width, true),
                shape(Width::Wide, true),
            );
            let first = random.usize(..geometry.lanes);
            let lanes = Mask::span(geometry.lanes, first..random.usize(first..geometry.lanes) + 1);
            let active = Active::new(lanes.filter(|lane| lane == first || random.u8(..4) > 0), &geometry);
            for (op, b) in IntOp::iter().flat_map(|op| [(op, b), (op, uniform_b)]) {
                let operation = Operation::Int(op, width);
                let (a, a_width) = if matches!(op, IntOp::SignedIndex | IntOp::UnsignedIndex) {
                    (wide_a, Width::Wide)
                } else {
                    (a, width)
                };
                let Some(result) = apply(operation, [&a, &b, &c], &active) else { continue };
                settled += 1;
                for lane in active.mask.iter() {
                    let at = |shape: Shape, width: Width| {
                        shape.base.wrapping_add_signed(geometry.displacement(shape.strides, lane)) & width.ones()
                    };
                    let wanted = (operation.primitive().scalar)(at(a, a_width), at(b, width), c.base);
                    assert_eq!((at(result, operation.output()), false), wanted, "{operation:?} in lane {lane}");
                }
            }
        }
        assert!(settled > 50_000, "only {settled} cases had a shape");
    }
}
