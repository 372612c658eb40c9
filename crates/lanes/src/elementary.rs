//! Exponentials, logarithms and sines for `float`, without branches so that they vectorise.
//!
//! They work in `f64` and are good to about 1e-12, so the rounded result is almost always the nearest float.

use crate::ROUNDER;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, SQRT_2};

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    // Odd and even terms apart: two short chains are faster than a long one.
    let (square, mut parts) = (x * x, [0.0; 2]);
    let mut index = N;
    while index > 0 {
        index -= 1;
        parts[index % 2] =
            if index + 2 >= N { coefficients[index] } else { parts[index % 2] * square + coefficients[index] };
    }
    parts[0] + parts[1] * x
}

/// `sign^k / (first + step * k)!` for each `k`.
const fn taylor<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let (mut term, mut reached, mut k) = (1.0, 1, 0);
    while k < N {
        while reached < first + step * k {
            reached += 1;
            term /= reached as f64;
        }
        coefficients[k] = term;
        term *= sign;
        k += 1;
    }
    coefficients
}

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    let x = x.clamp(-300.0, 300.0);
    let rounded = x + ROUNDER;
    let scale = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial((x - (rounded - ROUNDER)) * LN_2, const { taylor::<11>(0, 1, 1.0) }) * scale
}

#[inline(always)]
pub fn log2(value: f32) -> f64 {
    let x = f64::from(value);
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - (SQRT_2 / 2.0).to_bits());
    let exponent = f64::from_bits(ROUNDER.to_bits() + (bits >> 52)) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + (SQRT_2 / 2.0).to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series =
        polynomial(s * s, [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0]);
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f64::NAN
    };
    if x > 0.0 && x < f64::INFINITY { exponent + 2.0 * LOG2_E * s * series } else { special }
}

/// Beyond this the argument of [`sin_cos`] needs a longer reduction.
pub const LARGEST_ANGLE: f32 = 1e6;

#[inline(always)]
pub fn sin_cos(angle: f32) -> (f64, f64) {
    // π/2 in two parts, the first short enough that its multiples are exact.
    const HIGH: f64 = f64::from_bits(FRAC_PI_2.to_bits() & !0xf_ffff);
    const LOW: f64 = (FRAC_PI_2 - HIGH) + 6.123_233_995_736_766e-17;
    let x = f64::from(angle);
    let rounded = x * FRAC_2_PI + ROUNDER;
    let (quadrant, turns) = (rounded.to_bits(), rounded - ROUNDER);
    let r = (x - turns * HIGH) - turns * LOW;
    let sin = r * polynomial(r * r, const { taylor::<7>(1, 2, -1.0) });
    let cos = polynomial(r * r, const { taylor::<7>(0, 2, -1.0) });
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

#[inline(always)]
pub fn tanh(value: f32) -> f64 {
    let x = f64::from(value);
    let growth = exp2(2.0 * LOG2_E * x);
    if x.abs() < 0.01 { x * polynomial(x * x, [1.0, -1.0 / 3.0, 2.0 / 15.0]) } else { (growth - 1.0) / (growth + 1.0) }
}

/// One step from the estimate in `f32` gives the same float as `f64` would, whose root and division are slow.
#[inline(always)]
pub fn rsqrt(value: f32) -> f32 {
    let estimate = 1.0 / value.sqrt();
    let y = f64::from(estimate);
    let error = 1.0 - f64::from(value) * (y * y);
    let refined = (y + y * error * (0.5 + 0.375 * error)) as f32;
    if refined.is_nan() { estimate } else { refined }
}
