//! How atomics and reductions make one value of two.

use kernlens_ir::{Combine, Scalar};
use kernlens_lanes::{float_bits, float_value};

#[inline(always)]
pub fn combined(combine: Combine, scalar: Scalar, a: u64, b: u64) -> u64 {
    let is_less = |signed: bool| if signed { scalar.signed(b) < scalar.signed(a) } else { b < a };
    let bits = match combine {
        _ if scalar.is_float() => combined_floats(combine, scalar, a, b),
        Combine::Add => a.wrapping_add(b),
        Combine::Sub => a.wrapping_sub(b),
        Combine::Mul => a.wrapping_mul(b),
        Combine::And => a & b,
        Combine::Or => a | b,
        Combine::Xor => a ^ b,
        Combine::Min { signed } => {
            if is_less(signed) {
                b
            } else {
                a
            }
        }
        Combine::Max { signed } => {
            if is_less(signed) {
                a
            } else {
                b
            }
        }
    };
    bits & scalar.ones()
}

/// A `double` has enough bits that rounding through it changes no sum or product of narrower floats.
fn combined_floats(combine: Combine, scalar: Scalar, a: u64, b: u64) -> u64 {
    let (a, b) = (float_value(scalar, a), float_value(scalar, b));
    let value = match combine {
        Combine::Sub => a - b,
        Combine::Mul => a * b,
        Combine::Min { .. } => a.min(b),
        Combine::Max { .. } => a.max(b),
        _ => a + b,
    };
    float_bits(scalar, value)
}

/// What an exclusive scan gives its first work-item.
pub fn identity(combine: Combine, scalar: Scalar) -> u64 {
    match (combine, scalar.is_float()) {
        (Combine::Mul, true) => float_bits(scalar, 1.0),
        (Combine::Min { .. }, true) => float_bits(scalar, f64::INFINITY),
        (Combine::Max { .. }, true) => float_bits(scalar, f64::NEG_INFINITY),
        (Combine::Mul, _) => 1,
        (Combine::And, _) => scalar.ones(),
        (Combine::Min { signed }, _) => scalar.ones() >> u32::from(signed),
        (Combine::Max { signed: true }, _) => 1 << (scalar.bits() - 1),
        _ => 0,
    }
}
