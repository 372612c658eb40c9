//! The maths functions of OpenCL that C lacks, or defines otherwise at the edges.

use std::f64::consts::PI;

pub fn sinpi(x: f64) -> f64 {
    // The remainder is exact, so only the last multiplication rounds.
    let turn = x.abs() % 2.0;
    let part = turn % 1.0;
    let magnitude = match part.min(1.0 - part) {
        0.0 => return 0f64.copysign(x),
        near if near <= 0.25 => libm::sin(PI * near),
        near => libm::cos(PI * (0.5 - near)),
    };
    if (turn > 1.0) == (x > 0.0) { -magnitude } else { magnitude }
}

pub fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    match turn.min(2.0 - turn) {
        folded if folded <= 0.25 => libm::cos(PI * folded),
        folded => sinpi(0.5 - folded),
    }
}

pub fn tanpi(x: f64) -> f64 {
    sinpi(x) / cospi(x)
}

pub fn powr(x: f64, y: f64) -> f64 {
    let is_extreme = |value: f64| value == 0.0 || value.is_infinite();
    let undefined = x < 0.0 || x.is_nan() || y.is_nan() || (y == 0.0 && is_extreme(x)) || (x == 1.0 && y.is_infinite());
    if undefined { f64::NAN } else { libm::pow(x.abs(), y) }
}

pub fn rootn(x: f64, n: i32) -> f64 {
    let (degree, is_odd) = (f64::from(n), n % 2 != 0);
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let inverse = 1.0 / degree;
    let mut root = libm::pow(x.abs(), inverse);
    if root.is_normal() {
        // Makes up for the rounding of the exponent, which a large logarithm magnifies.
        root += root * ((-inverse).mul_add(degree, 1.0) / degree * libm::log(x.abs()));
    }
    if is_odd { root.copysign(x) } else { root }
}

pub fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }
}

pub fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

pub fn modf(x: f64) -> f64 {
    (if x.is_infinite() { 0.0 } else { x - x.trunc() }).copysign(x)
}

pub fn maxmag(x: f64, y: f64) -> f64 {
    if x.abs() > y.abs() {
        x
    } else if y.abs() > x.abs() {
        y
    } else {
        x.max(y)
    }
}

pub fn minmag(x: f64, y: f64) -> f64 {
    if x.abs() < y.abs() {
        x
    } else if y.abs() < x.abs() {
        y
    } else {
        x.min(y)
    }
}

/// Zero at the poles, as OpenCL asks.
pub fn lgamma_sign(x: f64) -> i32 {
    if x <= 0.0 && x == x.trunc() { 0 } else { libm::lgamma_r(x).1 }
}

/// The low seven bits of the quotient, with its sign.
pub fn remquo_quotient(x: f64, y: f64) -> i32 {
    let (remainder, quotient) = libm::remquo(x, y);
    if remainder.is_nan() { 0 } else { quotient % 128 }
}
