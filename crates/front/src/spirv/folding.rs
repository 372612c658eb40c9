//! Evaluates `OpSpecConstantOp`, whose results may be the lengths of arrays and the contents of variables.

use super::binary::{Id, Instruction};
use super::constants::{Constant, Constants};
use super::error::{Result, invalid, lack, require};
use super::types::{MAX_WEIGHT, Types};
use half::f16;
use kernlens_ir::{Scalar, Type};
use spirv::Op;

pub fn fold(inst: Instruction, types: &Types, constants: &Constants) -> Result<Constant> {
    let (ty, op) = (inst.word(0)?, inst.choice(2, Op::from_u32)?);
    let operand = |index: usize| constants.get(inst.word(3 + index)?);
    let (first_type, first) = operand(0)?;
    match op {
        Op::PtrCastToGeneric | Op::GenericCastToPtr => Ok(first.clone()),
        Op::ConvertPtrToU | Op::ConvertUToPtr | Op::Bitcast if matches!(first, Constant::Address(..)) => {
            let is_whole = types.lower(ty).is_ok_and(|ty| ty == Type::PTR || ty == Type::I64);
            if is_whole { Ok(first.clone()) } else { Err(lack("a part of an address as a constant")) }
        }
        Op::Bitcast => reinterpret(first, types.lower(first_type)?, types.lower(ty)?),
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            let (mut offset, mut part) = (0u64, types.pointer(first_type)?.1);
            let gives_bytes = types.size(types.pointer(ty)?.1)? == 1;
            for (place, &index) in inst.rest(4).iter().enumerate() {
                let index = types.lower(constants.get(index)?.0)?.scalar.signed(constants.integer(index)?) as u64;
                let step;
                (step, part) = match (place, op) {
                    (0, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) => {
                        (index.wrapping_mul(types.size(part)?), part)
                    }
                    // clang 22 writes an offset in bytes as a second index, with a result that points at bytes.
                    (1, Op::InBoundsPtrAccessChain | Op::PtrAccessChain)
                        if gives_bytes && inst.rest(4).len() == 2 && !is_byte_part(types, part, index) =>
                    {
                        (index, part)
                    }
                    _ => types.part(part, index)?,
                };
                offset = offset.wrapping_add(step);
            }
            Ok(moved(first, offset))
        }
        Op::IAdd | Op::ISub if matches!(first, Constant::Address(..)) => {
            let step = constants.bits(inst.word(4)?).ok_or_else(|| lack("a difference of addresses as a constant"))?;
            Ok(moved(first, if op == Op::IAdd { step } else { step.wrapping_neg() }))
        }
        Op::CompositeExtract => Ok(inst.rest(4).iter().fold(first.clone(), |whole, &index| whole.part(index.into()))),
        Op::CompositeInsert => {
            require(types.get(ty)?.weight <= MAX_WEIGHT, "the composite is larger than the limit of 4096 parts")?;
            insert(types, ty, operand(1)?.1, inst.rest(5), first)
        }
        Op::VectorShuffle => {
            let (length, second) = (types.part_count(first_type)?, operand(1)?.1);
            let pick = |&index: &u32| {
                u64::from(index).checked_sub(length).map_or(first.part(index.into()), |i| second.part(i))
            };
            Ok(Constant::Composite(inst.rest(5).iter().map(pick).collect()))
        }
        Op::Select if !types.lower(first_type)?.is_vector() => {
            Ok(operand(if first.bits() == Some(0) { 2 } else { 1 })?.1.clone())
        }
        _ => {
            let (from, to) = (types.lower(first_type)?, types.lower(ty)?);
            let operands = inst.rest(3).iter().take(3).map(|&id| constants.get(id)).collect::<Result<Vec<_>>>()?;
            let component = |index: u8| {
                let bits = operands.iter().map(|(_, whole)| component(whole, to, index).bits());
                let Some(bits) = bits.collect::<Option<Vec<_>>>() else { return Ok(Constant::Undefined) };
                let result = compute(op, from.scalar, to.scalar, &bits)?;
                Ok(result.map_or(Constant::Undefined, |bits| Constant::Bits(bits & to.scalar.ones())))
            };
            (0..to.components).map(component).collect::<Result<_>>().map(assemble)
        }
    }
}

fn is_byte_part(types: &Types, whole: Id, index: u64) -> bool {
    types.part(whole, index).and_then(|(_, part)| types.size(part)).is_ok_and(|size| size == 1)
}

fn component(whole: &Constant, ty: Type, index: u8) -> Constant {
    if ty.is_vector() { whole.part(index.into()) } else { whole.clone() }
}

fn assemble(components: Vec<Constant>) -> Constant {
    if let [only] = &components[..] { only.clone() } else { Constant::Composite(components.into()) }
}

fn moved(pointer: &Constant, bytes: u64) -> Constant {
    match *pointer {
        Constant::Address(variable, offset) => Constant::Address(variable, offset.wrapping_add(bytes)),
        _ => pointer.bits().map_or(Constant::Undefined, |bits| Constant::Bits(bits.wrapping_add(bytes))),
    }
}

fn insert(types: &Types, ty: Id, whole: &Constant, path: &[u32], new: &Constant) -> Result<Constant> {
    let Some((&chosen, rest)) = path.split_first() else { return Ok(new.clone()) };
    let part = |index| match index == u64::from(chosen) {
        true => insert(types, types.part(ty, index)?.1, &whole.part(index), rest, new),
        false => Ok(whole.part(index)),
    };
    (0..types.part_count(ty)?).map(part).collect::<Result<_>>().map(Constant::Composite)
}

fn reinterpret(value: &Constant, from: Type, to: Type) -> Result<Constant> {
    let bytes_of = |index| component(value, from, index).bits().unwrap_or(0).to_le_bytes();
    let bytes: Vec<_> =
        (0..from.components).flat_map(|index| bytes_of(index).into_iter().take(from.scalar.bytes() as usize)).collect();
    let size = to.scalar.bytes() as usize;
    require(size != 0 && bytes.len() == size * usize::from(to.components), "a bitcast changes the size")?;
    let number = |bytes: &[u8]| Constant::Bits(bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)));
    Ok(assemble(bytes.chunks(size).map(number).collect()))
}

/// `None` if the result is undefined.
fn compute(op: Op, from: Scalar, to: Scalar, operands: &[u64]) -> Result<Option<u64>> {
    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
    let ([sa, sb], [x, y]) = ([a, b].map(|bits| from.signed(bits)), [a, b].map(|bits| to_float(from, bits)));
    // A double holds the result of one operation on narrower floats closely enough to round it right.
    let float = |value: f64| from_float(to, value);
    let shift = (b % u64::from(from.bits().max(1))) as u32;
    Ok(Some(match op {
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if b == 0 => return Ok(None),
        Op::UConvert | Op::ConvertPtrToU | Op::ConvertUToPtr => a,
        Op::SConvert => sa as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a / b,
        Op::UMod => a % b,
        Op::SDiv => sa.wrapping_div(sb) as u64,
        Op::SRem => sa.wrapping_rem(sb) as u64,
        Op::SMod => match sa.wrapping_rem(sb) {
            rest if rest != 0 && (rest < 0) != (sb < 0) => (rest + sb) as u64,
            rest => rest as u64,
        },
        Op::ShiftLeftLogical => a << shift,
        Op::ShiftRightLogical => a >> shift,
        Op::ShiftRightArithmetic => (sa >> shift) as u64,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::Select => {
            if a != 0 {
                b
            } else {
                c
            }
        }
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (sa < sb).into(),
        Op::SGreaterThan => (sa > sb).into(),
        Op::SLessThanEqual => (sa <= sb).into(),
        Op::SGreaterThanEqual => (sa >= sb).into(),
        Op::ConvertFToS => x as i64 as u64,
        Op::ConvertFToU => x as u64,
        Op::ConvertSToF if to == Scalar::F32 => (sa as f32).to_bits().into(),
        Op::ConvertUToF if to == Scalar::F32 => (a as f32).to_bits().into(),
        Op::ConvertSToF => float(sa as f64),
        Op::ConvertUToF => float(a as f64),
        Op::FConvert => float(x),
        Op::QuantizeToF16 => float(f16::from_f64(x).to_f64()),
        Op::FNegate => float(-x),
        Op::FAdd => float(x + y),
        Op::FSub => float(x - y),
        Op::FMul => float(x * y),
        Op::FDiv => float(x / y),
        Op::FRem => float(x % y),
        Op::FMod => float(match x % y {
            rest if rest != 0.0 && (rest < 0.0) != (y < 0.0) => rest + y,
            rest => rest.copysign(y),
        }),
        _ => return Err(invalid(format!("Op{op:?} cannot make a constant"))),
    }))
}

fn to_float(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn from_float(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}
