//! Operations on integers of 32 and 64 bits.

use crate::kernel::primitive;
use crate::{Primitive, ROUNDER, Width};

/// Comparisons give a narrow 0 or 1, and shifts take their count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumIter)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    /// These three fault on overflow, and give the wrapped result.
    SignedAdd,
    SignedSub,
    SignedMul,
    /// These four fault on a zero divisor, and give zero. The signed ones also fault on overflow.
    SignedDiv,
    SignedRem,
    UnsignedDiv,
    UnsignedRem,
    SignedMulHigh,
    UnsignedMulHigh,
    And,
    Or,
    Xor,
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    RotateLeft,
    /// `(value, spare)`: extends the sign over the top `spare` bits.
    ExtendSign,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    ReverseBits,
    Equal,
    NotEqual,
    SignedLess,
    SignedLessOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
    /// `(narrow condition, if_true, if_false)`
    Select,
    /// `(wide base, index, wide scale)`: `base + index * scale`. The width is that of the index.
    SignedIndex,
    UnsignedIndex,
}

/// The quotient, from the divisor's reciprocal. The half keeps it further from an integer than rounding can move it.
#[inline(always)]
fn quotient(dividend: u32, reciprocal: f64) -> u32 {
    ((f64::from(dividend) + 0.5) * reciprocal - 0.5 + ROUNDER).to_bits() as u32
}

/// Long division in two digits. The second is first rounded to the nearest, so it may be one too large.
#[inline(always)]
fn wide_quotient(dividend: u64, divisor: u32, reciprocal: f64) -> u64 {
    let (high, low) = ((dividend >> 32) as u32, dividend as u32);
    let first = quotient(high, reciprocal);
    let carried = high.wrapping_sub(first.wrapping_mul(divisor));
    let estimate = (f64::from(carried) * (1u64 << 32) as f64 + f64::from(low)) * reciprocal + ROUNDER;
    let second = estimate.to_bits().wrapping_sub(ROUNDER.to_bits());
    let left = (u64::from(carried) << 32 | u64::from(low)).wrapping_sub(second.wrapping_mul(divisor.into()));
    (u64::from(first) << 32).wrapping_add(second).wrapping_sub(left >> 63)
}

/// Division in vectors goes through `f64`, and gives up on a divisor that does not fit 32 bits.
macro_rules! division {
    ($ty:ty, $magnitude:expr, $checked:ident, |$a:ident, $b:ident, $quotient:ident| $result:expr) => {{
        #[inline(always)]
        fn divide($a: $ty, $b: $ty, reciprocal: f64) -> ($ty, bool) {
            let (dividend, divisor) = (u64::from($magnitude($a)), u64::from($magnitude($b)));
            let $quotient = match <$ty>::BITS {
                32 => quotient(dividend as u32, reciprocal) as $ty,
                _ => wide_quotient(dividend, divisor as u32, reciprocal) as $ty,
            };
            let overflows = $a == <$ty>::MIN && $a != 0;
            ($result, divisor == 0 || divisor >> 32 != 0 || overflows)
        }
        primitive!(split |a: $ty, b: $ty| a.$checked(b).map_or((0, true), |result| (result, false)),
            divide(a, b, 1.0 / f64::from($magnitude(b) as u32)))
    }};
}

macro_rules! operations {
    ($name:ident, $u:ty, $s:ty, $double_u:ty, $double_s:ty) => {
        #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "each is needed at one of the widths")]
        fn $name(op: IntOp) -> Primitive {
            const BITS: u32 = <$u>::BITS;
            match op {
                IntOp::Add => primitive!(total |a: $u, b: $u| a.wrapping_add(b)),
                IntOp::Sub => primitive!(total |a: $u, b: $u| a.wrapping_sub(b)),
                IntOp::Mul => primitive!(total |a: $u, b: $u| a.wrapping_mul(b)),
                IntOp::SignedAdd => primitive!(checked |a: $s, b: $s| {
                    let sum = a.wrapping_add(b);
                    (sum, (a ^ sum) & (b ^ sum) < 0)
                }),
                IntOp::SignedSub => primitive!(checked |a: $s, b: $s| {
                    let difference = a.wrapping_sub(b);
                    (difference, (a ^ b) & (a ^ difference) < 0)
                }),
                // A product that is clearly small in `f32` cannot have overflowed.
                IntOp::SignedMul => primitive!(split |a: $s, b: $s| a.overflowing_mul(b),
                    (a.wrapping_mul(b), (a as f32 * b as f32).abs() > <$s>::MAX as f32 * 0.9999)),
                IntOp::SignedDiv => division!($s, <$s>::unsigned_abs, checked_div, |a, b, q| if a ^ b < 0 { q.wrapping_neg() } else { q }),
                IntOp::SignedRem => division!($s, <$s>::unsigned_abs, checked_rem, |a, b, q| {
                    a.wrapping_sub(b.wrapping_mul(if a ^ b < 0 { q.wrapping_neg() } else { q }))
                }),
                IntOp::UnsignedDiv => division!($u, <$u>::from, checked_div, |a, b, q| q),
                IntOp::UnsignedRem => division!($u, <$u>::from, checked_rem, |a, b, q| a.wrapping_sub(b.wrapping_mul(q))),
                IntOp::SignedMulHigh => primitive!(total |a: $s, b: $s| ((a as $double_s * b as $double_s) >> BITS) as $s),
                IntOp::UnsignedMulHigh => primitive!(total |a: $u, b: $u| ((a as $double_u * b as $double_u) >> BITS) as $u),
                IntOp::And => primitive!(total |a: $u, b: $u| a & b),
                IntOp::Or => primitive!(total |a: $u, b: $u| a | b),
                IntOp::Xor => primitive!(total |a: $u, b: $u| a ^ b),
                IntOp::ShiftLeft => primitive!(total |a: $u, b: $u| a.wrapping_shl(b as u32)),
                IntOp::UnsignedShiftRight => primitive!(total |a: $u, b: $u| a.wrapping_shr(b as u32)),
                IntOp::SignedShiftRight => primitive!(total |a: $s, b: $u| a.wrapping_shr(b as u32)),
                IntOp::RotateLeft => primitive!(total |a: $u, b: $u| a.rotate_left(b as u32)),
                IntOp::ExtendSign => primitive!(total |a: $s, b: $u| a.wrapping_shl(b as u32).wrapping_shr(b as u32)),
                IntOp::SignedMin => primitive!(total |a: $s, b: $s| a.min(b)),
                IntOp::SignedMax => primitive!(total |a: $s, b: $s| a.max(b)),
                IntOp::UnsignedMin => primitive!(total |a: $u, b: $u| a.min(b)),
                IntOp::UnsignedMax => primitive!(total |a: $u, b: $u| a.max(b)),
                IntOp::LeadingZeros => primitive!(total |a: $u| a.leading_zeros() as $u),
                IntOp::TrailingZeros => primitive!(total |a: $u| a.trailing_zeros() as $u),
                IntOp::CountOnes => primitive!(total |a: $u| a.count_ones() as $u),
                IntOp::ReverseBits => primitive!(total |a: $u| a.reverse_bits()),
                IntOp::Equal => primitive!(total |a: $u, b: $u| u32::from(a == b)),
                IntOp::NotEqual => primitive!(total |a: $u, b: $u| u32::from(a != b)),
                IntOp::SignedLess => primitive!(total |a: $s, b: $s| u32::from(a < b)),
                IntOp::SignedLessOrEqual => primitive!(total |a: $s, b: $s| u32::from(a <= b)),
                IntOp::UnsignedLess => primitive!(total |a: $u, b: $u| u32::from(a < b)),
                IntOp::UnsignedLessOrEqual => primitive!(total |a: $u, b: $u| u32::from(a <= b)),
                IntOp::Select => primitive!(choice |condition: u32, a: $u, b: $u| if condition != 0 { a } else { b }),
                IntOp::SignedIndex => {
                    primitive!(total |base: i64, index: $s, scale: i64| base.wrapping_add((index as i64).wrapping_mul(scale)))
                }
                IntOp::UnsignedIndex => {
                    primitive!(total |base: u64, index: $u, scale: u64| base.wrapping_add((index as u64).wrapping_mul(scale)))
                }
            }
        }
    };
}
operations!(narrow, u32, i32, u64, i64);
operations!(wide, u64, i64, u128, i128);

impl IntOp {
    pub(crate) fn primitive(self, width: Width) -> Primitive {
        match width {
            Width::Narrow => narrow(self),
            Width::Wide => wide(self),
        }
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::SignedDiv | Self::SignedRem | Self::UnsignedDiv | Self::UnsignedRem)
    }

    pub fn is_comparison(self) -> bool {
        (Self::Equal as u8..=Self::UnsignedLessOrEqual as u8).contains(&(self as u8))
    }

    pub(crate) fn can_fault(self) -> bool {
        self.is_division() || matches!(self, Self::SignedAdd | Self::SignedSub | Self::SignedMul)
    }
}
