//! Works out operations on scalar constants.

use half::f16;
use kernlens_ir::builtin::{Builtin, Integer, Math};
use kernlens_ir::{Binary, Conversion, Op, Predicate, Scalar};

pub fn float_value(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn float_bits(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// `operand` is the type of the first argument. `None` if the result is undefined, or not worth knowing.
pub fn evaluate(op: &Op, result: Scalar, operand: Scalar, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (&Op::Binary(op), &[a, b]) => binary(op, result, a, b)?,
        (&Op::Compare(predicate), &[a, b]) => compare(predicate, operand, a, b).into(),
        (&Op::Convert(how), &[value]) => convert(how, operand, result, value)?,
        (Op::Bitcast, &[value]) => value,
        (Op::Select, &[condition, a, b]) => [b, a][usize::from(condition != 0)],
        (&Op::Builtin(Builtin::Math(function)), _) if operand.is_float() && !function.takes_integer() => {
            let args: Vec<_> = args.iter().map(|&bits| float_value(operand, bits)).collect();
            float_bits(result, maths(function, &args)?)
        }
        (&Op::Builtin(Builtin::Integer { function, signed }), _) => integer(function, signed, operand, args)?,
        _ => return None,
    };
    Some(bits & result.ones())
}

fn binary(op: Binary, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    let float = |apply: fn(f64, f64) -> f64| float_bits(scalar, apply(float_value(scalar, a), float_value(scalar, b)));
    let count = b % u64::from(scalar.bits());
    Some(match op {
        Binary::Add | Binary::SignedAdd => a.wrapping_add(b),
        Binary::Sub | Binary::SignedSub => a.wrapping_sub(b),
        Binary::Mul | Binary::SignedMul => a.wrapping_mul(b),
        Binary::SignedDiv => scalar.signed(a).checked_div(scalar.signed(b))? as u64,
        Binary::SignedRem => scalar.signed(a).checked_rem(scalar.signed(b))? as u64,
        Binary::UnsignedDiv => a.checked_div(b)?,
        Binary::UnsignedRem => a.checked_rem(b)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::UnsignedShiftRight => a >> count,
        Binary::SignedShiftRight => (scalar.signed(a) >> count) as u64,
        Binary::FloatAdd => float(|a, b| a + b),
        Binary::FloatSub => float(|a, b| a - b),
        Binary::FloatMul => float(|a, b| a * b),
        Binary::FloatDiv => float(|a, b| a / b),
    })
}

fn compare(predicate: Predicate, scalar: Scalar, a: u64, b: u64) -> bool {
    let (x, y) = (float_value(scalar, a), float_value(scalar, b));
    match predicate {
        Predicate::Equal => a == b,
        Predicate::NotEqual => a != b,
        Predicate::SignedLess => scalar.signed(a) < scalar.signed(b),
        Predicate::SignedLessOrEqual => scalar.signed(a) <= scalar.signed(b),
        Predicate::UnsignedLess => a < b,
        Predicate::UnsignedLessOrEqual => a <= b,
        Predicate::FloatEqual => x == y,
        Predicate::FloatNotEqual => x != y,
        Predicate::FloatLess => x < y,
        Predicate::FloatLessOrEqual => x <= y,
        Predicate::FloatLessOrGreater => x.partial_cmp(&y).is_some_and(|order| order.is_ne()),
        Predicate::FloatUnordered => x.is_nan() || y.is_nan(),
    }
}

fn number(scalar: Scalar, signed: bool, bits: u64) -> i128 {
    if signed { scalar.signed(bits).into() } else { bits.into() }
}

fn convert(how: Conversion, from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    if how.saturate || how.rounding.is_some() {
        return None;
    }
    Some(match (from.is_float(), to.is_float()) {
        (true, true) => float_bits(to, float_value(from, bits)),
        (false, true) => float_bits(to, number(from, how.from_signed, bits) as f64),
        (false, false) => number(from, how.from_signed, bits) as u64,
        (true, false) => {
            let whole = float_value(from, bits) as i128;
            (number(to, how.to_signed, whole as u64 & to.ones()) == whole).then_some(whole as u64)?
        }
    })
}

fn maths(function: Math, args: &[f64]) -> Option<f64> {
    Some(match (function, args) {
        (Math::Negate, &[x]) => -x,
        (Math::Fabs, &[x]) => x.abs(),
        (Math::Floor, &[x]) => x.floor(),
        (Math::Ceil, &[x]) => x.ceil(),
        (Math::Trunc, &[x]) => x.trunc(),
        (Math::Rint, &[x]) => x.round_ties_even(),
        (Math::Round, &[x]) => x.round(),
        (Math::Sign, &[x]) => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        (Math::Sqrt, &[x]) => x.sqrt(),
        (Math::Rsqrt, &[x]) => x.sqrt().recip(),
        (Math::Exp, &[x]) => x.exp(),
        (Math::Exp2, &[x]) => x.exp2(),
        (Math::Log, &[x]) => x.ln(),
        (Math::Log2, &[x]) => x.log2(),
        (Math::Sin, &[x]) => x.sin(),
        (Math::Cos, &[x]) => x.cos(),
        (Math::Tan, &[x]) => x.tan(),
        (Math::Acos, &[x]) => x.acos(),
        (Math::Atan, &[x]) => x.atan(),
        (Math::Pow | Math::Powr, &[x, y]) => x.powf(y),
        (Math::Fmin, &[x, y]) => x.min(y),
        (Math::Fmax, &[x, y]) => x.max(y),
        (Math::Clamp, &[x, low, high]) => x.max(low).min(high),
        (Math::Fma, &[x, y, z]) => x.mul_add(y, z),
        _ => return None,
    })
}

fn integer(function: Integer, signed: bool, scalar: Scalar, args: &[u64]) -> Option<u64> {
    let numbers: Vec<_> = args.iter().map(|&bits| number(scalar, signed, bits)).collect();
    Some(match (function, &numbers[..]) {
        (Integer::Abs, &[x]) => x.unsigned_abs() as u64,
        (Integer::Min, &[x, y]) => x.min(y) as u64,
        (Integer::Max, &[x, y]) => x.max(y) as u64,
        (Integer::Popcount, _) => args[0].count_ones().into(),
        (Integer::Rotate, _) => {
            let count = (args[1] % u64::from(scalar.bits())) as u32;
            args[0] << count | args[0].unbounded_shr(scalar.bits() - count)
        }
        _ => return None,
    })
}
