//! Conversions between the types that lanes hold.

use crate::kernel::primitive;
use crate::{Primitive, Width};
use kernlens_ir::{Rounding, Scalar};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Truncate,
    ZeroExtend,
    SignExtend,
    /// To the nearest even.
    IntToFloat {
        from: Width,
        signed: bool,
        to: Width,
    },
    /// `(wide integer, narrow rounding)`
    RoundIntToFloat {
        signed: bool,
        to: Width,
    },
    /// Towards zero, saturating; a NaN gives zero.
    FloatToInt {
        from: Width,
        signed: bool,
        to: Width,
    },
    SingleToDouble,
    DoubleToSingle,
    /// `(double, narrow rounding)`
    RoundDoubleToSingle,
    HalfToSingle,
    SingleToHalf,
    /// `(double, narrow rounding)`
    RoundDoubleToHalf,
}

impl Cast {
    pub(crate) fn output(self) -> Width {
        match self {
            Self::ZeroExtend | Self::SignExtend | Self::SingleToDouble => Width::Wide,
            Self::IntToFloat { to, .. } | Self::RoundIntToFloat { to, .. } | Self::FloatToInt { to, .. } => to,
            _ => Width::Narrow,
        }
    }

    pub(crate) fn primitive(self) -> Primitive {
        use Width::{Narrow, Wide};
        macro_rules! plain {
            ($from:ty => $to:ty) => { primitive!(total |a: $from| a as $to) };
        }
        // Rust's saturating cast does not vectorise.
        macro_rules! to_narrow {
            ($from:ty => $to:ty) => {
                primitive!(split |a: $from| (a as $to as u32, false), (clamp_to_integer(a.into(), <$to>::MIN.into(), <$to>::MAX.into()), false))
            };
        }
        macro_rules! rounded {
            ($from:ty => $to:ty) => {
                primitive!(scalar |a: $from, mode: u32| {
                    let nearest = a as $to;
                    match correction(mode, (nearest as i128).cmp(&a.into()), nearest < 0.0) {
                        Ordering::Less => nearest.next_down(),
                        Ordering::Equal => nearest,
                        Ordering::Greater => nearest.next_up(),
                    }
                })
            };
        }
        match self {
            Self::Truncate => plain!(u64 => u32),
            Self::ZeroExtend => plain!(u32 => u64),
            Self::SignExtend => plain!(i32 => i64),
            Self::IntToFloat { from, signed, to } => match (from, signed, to) {
                (Narrow, true, Narrow) => plain!(i32 => f32),
                (Narrow, false, Narrow) => plain!(u32 => f32),
                (Wide, true, Narrow) => plain!(i64 => f32),
                (Wide, false, Narrow) => plain!(u64 => f32),
                (Narrow, true, Wide) => plain!(i32 => f64),
                (Narrow, false, Wide) => plain!(u32 => f64),
                (Wide, true, Wide) => plain!(i64 => f64),
                (Wide, false, Wide) => plain!(u64 => f64),
            },
            Self::RoundIntToFloat { signed, to } => match (signed, to) {
                (true, Narrow) => rounded!(i64 => f32),
                (false, Narrow) => rounded!(u64 => f32),
                (true, Wide) => rounded!(i64 => f64),
                (false, Wide) => rounded!(u64 => f64),
            },
            Self::FloatToInt { from, signed, to } => match (from, signed, to) {
                (Narrow, true, Narrow) => to_narrow!(f32 => i32),
                (Narrow, false, Narrow) => to_narrow!(f32 => u32),
                (Wide, true, Narrow) => to_narrow!(f64 => i32),
                (Wide, false, Narrow) => to_narrow!(f64 => u32),
                (Narrow, true, Wide) => primitive!(scalar |a: f32| a as i64),
                (Narrow, false, Wide) => primitive!(scalar |a: f32| a as u64),
                (Wide, true, Wide) => primitive!(scalar |a: f64| a as i64),
                (Wide, false, Wide) => primitive!(scalar |a: f64| a as u64),
            },
            Self::SingleToDouble => plain!(f32 => f64),
            Self::DoubleToSingle => plain!(f64 => f32),
            Self::RoundDoubleToSingle => primitive!(scalar |a: f64, mode: u32| round_to_single(a, mode)),
            Self::HalfToSingle => primitive!(total |a: u32| half_to_single(a)),
            Self::SingleToHalf => primitive!(total |a: f32| single_to_half(a)),
            Self::RoundDoubleToHalf => primitive!(scalar |a: f64, mode: u32| round_to_half(a, mode)),
        }
    }
}

#[inline(always)]
fn clamp_to_integer(value: f64, least: f64, greatest: f64) -> u32 {
    let clamped = if value > greatest {
        greatest
    } else if value < least {
        least
    } else {
        value.trunc()
    };
    if value.is_nan() { 0 } else { (clamped + crate::ROUNDER).to_bits() as u32 }
}

/// Which way the nearest value must step for a rounding mode, given how it compares with the exact one.
fn correction(mode: u32, error: Ordering, negative: bool) -> Ordering {
    let rounds_up = mode == Rounding::Up as u32 || (mode == Rounding::TowardZero as u32 && negative);
    let rounds_down = mode == Rounding::Down as u32 || (mode == Rounding::TowardZero as u32 && !negative);
    match error {
        Ordering::Less if rounds_up => Ordering::Greater,
        Ordering::Greater if rounds_down => Ordering::Less,
        _ => Ordering::Equal,
    }
}

fn float_correction(mode: u32, nearest: f32, exact: f64) -> Ordering {
    correction(mode, f64::from(nearest).partial_cmp(&exact).unwrap_or(Ordering::Equal), exact < 0.0)
}

fn round_to_single(value: f64, mode: u32) -> f32 {
    let nearest = value as f32;
    match float_correction(mode, nearest, value) {
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => nearest,
        Ordering::Greater => nearest.next_up(),
    }
}

fn round_to_half(value: f64, mode: u32) -> u32 {
    // Rounding to odd first keeps the second rounding from being a double one.
    let truncated = round_to_single(value, Rounding::TowardZero as u32);
    let nearest = single_to_half(f32::from_bits(truncated.to_bits() | u32::from(f64::from(truncated) != value)));
    let step = float_correction(mode, half_to_single(nearest), value) as i32;
    nearest.wrapping_add_signed(if value < 0.0 { -step } else { step })
}

/// The value of a float of any width.
pub fn float_value(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => half_to_single(bits as u32).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float of any width.
pub fn float_bits(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F16 => round_to_half(value, Rounding::NearestEven as u32).into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

const HALF_BIAS_GAP: u32 = (127 - 15) << 23;

#[inline(always)]
pub fn half_to_single(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let bits = match magnitude {
        0x7c00.. => magnitude << 13 | 0x7f80_0000,
        0x0400.. => (magnitude << 13) + HALF_BIAS_GAP,
        _ => (magnitude as i32 as f32 / (1 << 24) as f32).to_bits(),
    };
    f32::from_bits(bits | (half & 0x8000) << 16)
}

#[inline(always)]
pub fn single_to_half(value: f32) -> u32 {
    let magnitude = value.to_bits() & 0x7fff_ffff;
    // Adding a half aligns a subnormal result with the low bits, and rounds it.
    let subnormal = (f32::from_bits(magnitude) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = magnitude.wrapping_sub(HALF_BIAS_GAP).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13;
    let finite = if magnitude < HALF_BIAS_GAP + (1 << 23) { subnormal } else { normal.min(0x7c00) };
    (if value.is_nan() { 0x7e00 | magnitude >> 13 & 0x1ff } else { finite }) | value.to_bits() >> 16 & 0x8000
}
