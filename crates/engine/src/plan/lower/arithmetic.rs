//! The operators and conversions, for one component.

use super::Parts;
use crate::plan::emitter::{Emitter, width_of};
use crate::plan::graph::Reg;
use kernlens_ir::builtin::Math;
use kernlens_ir::{Binary, Conversion, Predicate, Rounding, Scalar};
use kernlens_lanes::{Cast, FloatOp, IntOp, Operation, Width};

pub fn binary(e: &mut Emitter, op: Binary, scalar: Scalar, a: Reg, mut b: Reg) -> Reg {
    let fills_lane = scalar.bits() >= 32;
    let (op, signed) = match op {
        Binary::FloatAdd => return float(e, FloatOp::Add, scalar, a, b),
        Binary::FloatSub => return float(e, FloatOp::Sub, scalar, a, b),
        Binary::FloatMul => return float(e, FloatOp::Mul, scalar, a, b),
        Binary::FloatDiv => return float(e, FloatOp::Div, scalar, a, b),
        Binary::And => return e.int(IntOp::And, a, b),
        Binary::Or => return e.int(IntOp::Or, a, b),
        Binary::Xor => return e.int(IntOp::Xor, a, b),
        Binary::SignedAdd if fills_lane => (IntOp::SignedAdd, true),
        Binary::SignedSub if fills_lane => (IntOp::SignedSub, true),
        Binary::SignedMul if fills_lane => (IntOp::SignedMul, true),
        Binary::Add | Binary::SignedAdd => (IntOp::Add, false),
        Binary::Sub | Binary::SignedSub => (IntOp::Sub, false),
        Binary::Mul | Binary::SignedMul => (IntOp::Mul, false),
        Binary::SignedDiv => (IntOp::SignedDiv, true),
        Binary::SignedRem => (IntOp::SignedRem, true),
        Binary::UnsignedDiv => (IntOp::UnsignedDiv, false),
        Binary::UnsignedRem => (IntOp::UnsignedRem, false),
        Binary::ShiftLeft => (IntOp::ShiftLeft, false),
        Binary::UnsignedShiftRight => (IntOp::UnsignedShiftRight, false),
        Binary::SignedShiftRight => (IntOp::SignedShiftRight, true),
    };
    if !fills_lane && matches!(op, IntOp::ShiftLeft | IntOp::UnsignedShiftRight | IntOp::SignedShiftRight) {
        b = e.int_by(IntOp::And, b, (scalar.bits() - 1).into());
    }
    let (a, b) = (e.extend(a, scalar, signed), e.extend(b, scalar, signed));
    let result = e.int(op, a, b);
    e.wrap(result, scalar)
}

fn float(e: &mut Emitter, op: FloatOp, scalar: Scalar, a: Reg, b: Reg) -> Reg {
    let (a, b) = (e.unpack_half(a, scalar), e.unpack_half(b, scalar));
    let result = e.float(op, a, b);
    if op.is_comparison() { result } else { e.pack_half(result, scalar) }
}

pub fn compare(e: &mut Emitter, predicate: Predicate, scalar: Scalar, a: Reg, b: Reg) -> Reg {
    let (op, signed) = match predicate {
        Predicate::FloatEqual => return float(e, FloatOp::Equal, scalar, a, b),
        Predicate::FloatNotEqual => return float(e, FloatOp::NotEqual, scalar, a, b),
        Predicate::FloatLess => return float(e, FloatOp::Less, scalar, a, b),
        Predicate::FloatLessOrEqual => return float(e, FloatOp::LessOrEqual, scalar, a, b),
        Predicate::FloatLessOrGreater => return float(e, FloatOp::LessOrGreater, scalar, a, b),
        Predicate::FloatUnordered => return float(e, FloatOp::Unordered, scalar, a, b),
        Predicate::Equal => (IntOp::Equal, false),
        Predicate::NotEqual => (IntOp::NotEqual, false),
        Predicate::SignedLess => (IntOp::SignedLess, true),
        Predicate::SignedLessOrEqual => (IntOp::SignedLessOrEqual, true),
        Predicate::UnsignedLess => (IntOp::UnsignedLess, false),
        Predicate::UnsignedLessOrEqual => (IntOp::UnsignedLessOrEqual, false),
    };
    let (a, b) = (e.extend(a, scalar, signed), e.extend(b, scalar, signed));
    e.int(op, a, b)
}

pub fn convert(e: &mut Emitter, how: Conversion, value: Reg, from: Scalar, to: Scalar) -> Reg {
    match (from.is_float(), to.is_float()) {
        (false, false) => {
            let value = e.extend(value, from, how.from_signed);
            let value = if how.saturate { saturate(e, value, how.from_signed, to, how.to_signed) } else { value };
            let value = e.resize(value, width_of(to), how.from_signed);
            let keeps_high_bits_clear = from.bits() <= to.bits() && !how.from_signed;
            if keeps_high_bits_clear { value } else { e.wrap(value, to) }
        }
        (true, false) => float_to_integer(e, how, value, from, to),
        (false, true) => integer_to_float(e, how, value, from, to),
        (true, true) => {
            let value = e.unpack_half(value, from);
            round_float(e, value, to, how.rounding.filter(|_| from.bits() > to.bits()))
        }
    }
}

/// Clamps an integer that fills its lane to the range of another type.
pub fn saturate(e: &mut Emitter, mut value: Reg, from_signed: bool, to: Scalar, to_signed: bool) -> Reg {
    let bits = e.width(value).bits();
    let greatest = to.ones() >> u32::from(to_signed);
    if from_signed && (!to_signed || to.bits() < bits) {
        value = e.int_by(IntOp::SignedMax, value, if to_signed { !greatest } else { 0 });
    }
    if to.bits() - u32::from(to_signed) < bits - u32::from(from_signed) {
        value = e.int_by(if from_signed { IntOp::SignedMin } else { IntOp::UnsignedMin }, value, greatest);
    }
    value
}

fn float_to_integer(e: &mut Emitter, how: Conversion, value: Reg, from: Scalar, to: Scalar) -> Reg {
    let value = e.unpack_half(value, from);
    let value = match how.rounding {
        Some(Rounding::NearestEven) => e.math(Math::Rint, &[value]),
        Some(Rounding::Up) => e.math(Math::Ceil, &[value]),
        Some(Rounding::Down) => e.math(Math::Floor, &[value]),
        Some(Rounding::TowardZero) | None => value,
    };
    let signed = how.to_signed || to.bits() < 32;
    let integer = e.cast(Cast::FloatToInt { from: e.width(value), signed, to: width_of(to) }, value);
    let integer = if how.saturate { saturate(e, integer, signed, to, how.to_signed) } else { integer };
    e.wrap(integer, to)
}

fn integer_to_float(e: &mut Emitter, how: Conversion, value: Reg, from: Scalar, to: Scalar) -> Reg {
    let (value, signed) = (e.extend(value, from, how.from_signed), how.from_signed);
    match how.rounding.filter(|&rounding| rounding != Rounding::NearestEven) {
        Some(rounding) if to != Scalar::F16 => {
            let inputs = [e.resize(value, Width::Wide, signed), e.narrow(rounding as u32)];
            e.compute(Operation::Cast(Cast::RoundIntToFloat { signed, to: width_of(to) }), &inputs)
        }
        // An integer that a `float` cannot hold is far past the largest `half`.
        rounding => {
            let nearest = e.cast(Cast::IntToFloat { from: width_of(from), signed, to: width_of(to) }, value);
            round_float(e, nearest, to, rounding)
        }
    }
}

/// Converts a `float` or a `double`.
pub fn round_float(e: &mut Emitter, value: Reg, to: Scalar, rounding: Option<Rounding>) -> Reg {
    let rounding = rounding.unwrap_or(Rounding::NearestEven);
    let is_nearest = rounding == Rounding::NearestEven;
    let cast = match (e.width(value), to) {
        (Width::Narrow, Scalar::F32) | (Width::Wide, Scalar::F64) => return value,
        (Width::Narrow, Scalar::F64) => return e.cast(Cast::SingleToDouble, value),
        (Width::Narrow, _) if is_nearest => return e.cast(Cast::SingleToHalf, value),
        (Width::Wide, Scalar::F32) if is_nearest => return e.cast(Cast::DoubleToSingle, value),
        (_, Scalar::F32) => Cast::RoundDoubleToSingle,
        _ => Cast::RoundDoubleToHalf,
    };
    let inputs = [round_float(e, value, Scalar::F64, None), e.narrow(rounding as u32)];
    e.compute(Operation::Cast(cast), &inputs)
}

/// Regroups the bits of `parts` into scalars of another size.
pub fn bitcast(e: &mut Emitter, parts: &[Reg], from: Scalar, to: Scalar) -> Parts {
    let (from_bits, to_bits) = (from.bits() as usize, to.bits() as usize);
    let component = |index: usize| {
        let (start, mut result) = (index * to_bits, None);
        for (source, &part) in
            parts.iter().enumerate().take((start + to_bits).div_ceil(from_bits)).skip(start / from_bits)
        {
            let source_start = source * from_bits;
            let lowered = e.int_by(IntOp::UnsignedShiftRight, part, start.saturating_sub(source_start) as u64);
            let resized = e.resize(lowered, width_of(to), false);
            let placed = e.int_by(IntOp::ShiftLeft, resized, source_start.saturating_sub(start) as u64);
            result = Some(result.map_or(placed, |rest| e.int(IntOp::Or, rest, placed)));
        }
        let result = result.expect("a component has at least one bit");
        if to_bits < from_bits { e.wrap(result, to) } else { result }
    };
    (0..parts.len() * from_bits / to_bits).map(component).collect()
}
