//! The built-ins of floats, for one component. Those that only move bits work on the bits, at every width.

use super::Parts;
use super::arithmetic::{compare, round_float};
use super::selection::bitselect;
use crate::plan::emitter::{Emitter, width_of};
use crate::plan::graph::Reg;
use kernlens_ir::builtin::{Class, Math};
use kernlens_ir::{Predicate, Scalar};
use kernlens_lanes::{FloatOp, IntOp, Operation};

fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.bits() - 1)
}

/// The bits of the smallest normal number.
fn least_normal(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16 => 1 << 10,
        Scalar::F32 => 1 << 23,
        _ => 1 << 52,
    }
}

fn infinity(scalar: Scalar) -> u64 {
    sign_bit(scalar) - least_normal(scalar)
}

pub fn magnitude(e: &mut Emitter, scalar: Scalar, x: Reg) -> Reg {
    e.int_by(IntOp::And, x, sign_bit(scalar) - 1)
}

pub fn copy_sign(e: &mut Emitter, scalar: Scalar, to: Reg, from: Reg) -> Reg {
    let sign = e.constant(sign_bit(scalar), width_of(scalar));
    bitselect(e, to, from, sign)
}

/// A subnormal number becomes a zero of the same sign.
pub fn flush(e: &mut Emitter, scalar: Scalar, x: Reg) -> Reg {
    let magnitude = magnitude(e, scalar, x);
    let (is_tiny, sign) =
        (e.int_by(IntOp::UnsignedLess, magnitude, least_normal(scalar)), e.int_by(IntOp::And, x, sign_bit(scalar)));
    e.select(is_tiny, sign, x)
}

pub fn classify(e: &mut Emitter, class: Class, scalar: Scalar, x: Reg) -> Reg {
    let (magnitude, infinity) = (magnitude(e, scalar, x), e.constant(infinity(scalar), width_of(scalar)));
    match class {
        Class::Isfinite => e.int(IntOp::UnsignedLess, magnitude, infinity),
        Class::Isinf => e.int(IntOp::Equal, magnitude, infinity),
        Class::Isnan => e.int(IntOp::UnsignedLess, infinity, magnitude),
        Class::Signbit => e.int(IntOp::NotEqual, magnitude, x),
        Class::Isnormal => {
            let [above, range] = [magnitude, infinity].map(|bits| e.int_by(IntOp::Sub, bits, least_normal(scalar)));
            e.int(IntOp::UnsignedLess, above, range)
        }
    }
}

pub fn expand(e: &mut Emitter, function: Math, scalar: Scalar, result: Scalar, args: &[Reg]) -> Reg {
    let x = args[0];
    match function {
        Math::Negate => return e.int_by(IntOp::Xor, x, sign_bit(scalar)),
        Math::Fabs => return magnitude(e, scalar, x),
        Math::Copysign => return copy_sign(e, scalar, x, args[1]),
        Math::Nextafter => return next_after(e, scalar, x, args[1]),
        Math::Nan => {
            let code = e.resize(x, width_of(result), false);
            let payload = e.int_by(IntOp::And, code, least_normal(result) - 1);
            return e.int_by(IntOp::Or, payload, infinity(result) | least_normal(result) >> 1);
        }
        _ => {}
    }
    let is_integer = |index: usize| index == 1 && function.takes_integer();
    let mut args: Parts = args
        .iter()
        .enumerate()
        .map(|(index, &arg)| if is_integer(index) { arg } else { e.unpack_half(arg, scalar) })
        .collect();
    if function == Math::Fma && scalar == Scalar::F16 {
        // In a `float` the sum would be rounded twice.
        args.iter_mut().for_each(|arg| *arg = round_float(e, *arg, Scalar::F64, None));
    }
    let value =
        if Operation::has_math(function) { e.math(function, &args) } else { compose(e, function, scalar, &args) };
    if function.gives_integer() { value } else { round_float(e, value, scalar, None) }
}

/// Whether it is a function of `float`s that rounds on the way to its result.
pub fn has_steps(function: Math, scalar: Scalar) -> bool {
    scalar == Scalar::F32 && matches!(function, Math::Mix | Math::Smoothstep | Math::Degrees | Math::Radians)
}

pub fn expand_in_double(e: &mut Emitter, function: Math, args: &[Reg]) -> Reg {
    let args: Parts = args.iter().map(|&arg| round_float(e, arg, Scalar::F64, None)).collect();
    let value = compose(e, function, Scalar::F64, &args);
    round_float(e, value, Scalar::F32, None)
}

fn compose(e: &mut Emitter, function: Math, scalar: Scalar, args: &[Reg]) -> Reg {
    let (x, width) = (args[0], e.width(args[0]));
    let computed_as = if scalar == Scalar::F16 { Scalar::F32 } else { scalar };
    let (zero, one) = (e.number(0.0, width), e.number(1.0, width));
    match function {
        Math::Degrees => e.float_by(FloatOp::Mul, x, 1f64.to_degrees()),
        Math::Radians => e.float_by(FloatOp::Mul, x, 1f64.to_radians()),
        Math::Clamp => {
            let raised = e.math(Math::Fmax, &[x, args[1]]);
            e.math(Math::Fmin, &[raised, args[2]])
        }
        Math::Mix => {
            let span = e.float(FloatOp::Sub, args[1], x);
            e.math(Math::Fma, &[span, args[2], x])
        }
        Math::Step => {
            let is_below = e.float(FloatOp::Less, args[1], x);
            e.select(is_below, zero, one)
        }
        Math::Smoothstep => {
            let (way, span) = (e.float(FloatOp::Sub, args[2], x), e.float(FloatOp::Sub, args[1], x));
            let part = e.float(FloatOp::Div, way, span);
            let t = compose(e, Math::Clamp, scalar, &[part, zero, one]);
            let slope = [t, e.number(-2.0, width), e.number(3.0, width)];
            let (square, slope) = (e.float(FloatOp::Mul, t, t), e.math(Math::Fma, &slope));
            e.float(FloatOp::Mul, square, slope)
        }
        Math::Sign => {
            let (has_sign, is_nan) = (e.float(FloatOp::LessOrGreater, x, zero), e.float(FloatOp::Unordered, x, x));
            let (unit, other) = (copy_sign(e, computed_as, one, x), e.select(is_nan, zero, x));
            e.select(has_sign, unit, other)
        }
        Math::Fract => {
            let floor = e.math(Math::Floor, &[x]);
            let below_one = e.number(1.0 - 0.5 / least_normal(scalar) as f64, width);
            let fraction = e.float(FloatOp::Sub, x, floor);
            let rounds_to_one = e.float(FloatOp::Less, below_one, fraction);
            let fraction = e.select(rounds_to_one, below_one, fraction);
            let (is_infinite, is_zero) = (classify(e, Class::Isinf, computed_as, x), e.float(FloatOp::Equal, x, zero));
            let (keeps_sign, signed_zero) =
                (e.int(IntOp::Or, is_infinite, is_zero), copy_sign(e, computed_as, zero, x));
            e.select(keeps_sign, signed_zero, fraction)
        }
        _ => unreachable!("{function:?} is a primitive"),
    }
}

fn next_after(e: &mut Emitter, scalar: Scalar, x: Reg, toward: Reg) -> Reg {
    let width = width_of(scalar);
    let (zero, one) = (e.constant(0, width), e.constant(1, width));
    let mut holds = |predicate, a, b| compare(e, predicate, scalar, a, b);
    let (rises, is_negative) = (holds(Predicate::FloatLess, x, toward), holds(Predicate::FloatLess, x, zero));
    let (is_zero, arrived) = (holds(Predicate::FloatEqual, x, zero), holds(Predicate::FloatEqual, x, toward));
    let has_nan = holds(Predicate::FloatUnordered, x, toward);
    let (grows, larger, smaller) =
        (e.int(IntOp::Xor, rises, is_negative), e.int(IntOp::Add, x, one), e.int(IntOp::Sub, x, one));
    let cases = [
        (is_zero, copy_sign(e, scalar, one, toward)),
        (arrived, toward),
        (has_nan, e.constant(sign_bit(scalar) - 1, width)),
    ];
    let stepped = e.select(grows, larger, smaller);
    cases.into_iter().fold(stepped, |otherwise, (condition, value)| e.select(condition, value, otherwise))
}

/// False for the functions that only move bits or pick an operand.
pub fn can_raise(function: Math) -> bool {
    use Math::*;
    let only_picks = matches!(
        function,
        Negate | Fabs | Copysign | Nan | Nextafter | Fmin | Fmax | Clamp | Step | Sign | Maxmag | Minmag
    );
    !only_picks && !function.gives_integer()
}
