//! Integers of 65 to 128 bits, which optimisers make for the closed forms of sums. Each component is held in two
//! values, low and high, with the spare bits zero.

use super::api::{self, Opcode::*, TypeKind, ValueKind};
use super::function::Lowering;
use super::{Lack, Lowered, types};
use kernlens_ir::builtin::{Builtin, Integer};
use kernlens_ir::{Binary, Builder, Predicate, Scalar, Type, Value};

type Wide = [Value; 2];

fn width(value: api::Value) -> Option<u32> {
    types::odd_width(value.ty()).filter(|bits| (65..=128).contains(bits))
}

pub fn is_involved(inst: api::Value, opcode: api::Opcode) -> bool {
    width(inst).is_some() || (opcode == LLVMTrunc && width(inst.operand(0)).is_some())
}

impl Lowering<'_> {
    pub fn wide(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Vec<Value>> {
        let lack = || Lack(format!("the instruction {opcode:?} on the LLVM type `{}`", source.ty().describe()));
        let index = |operand| source.operand(operand).as_integer().map(|index| index as usize).ok_or_else(lack);
        let mut result = match opcode {
            LLVMCall | LLVMLoad => return Err(lack()),
            LLVMZExt | LLVMSExt if width(source.operand(0)).is_none() => {
                self.widen(source.operand(0), opcode == LLVMSExt)?
            }
            _ => self.halves(source.operand(0))?,
        };
        match opcode {
            LLVMZExt | LLVMFreeze => {}
            LLVMSExt if width(source.operand(0)).is_none() => {}
            LLVMTrunc if width(source).is_some() => {}
            LLVMTrunc => {
                let (ty, lows) = (types::lower(source.ty())?, result.iter().map(|[low, _]| *low).collect::<Vec<_>>());
                let lows = self.b.build(&lows);
                let ones = types::odd_width(source.ty()).map_or(u64::MAX, |bits| (1 << bits) - 1);
                let kept = self.b.binary_by(Binary::And, lows, ones);
                return Ok(vec![self.b.cast(kept, ty.scalar, false)]);
            }
            LLVMExtractElement => result = vec![*result.get(index(1)?).ok_or_else(lack)?],
            LLVMInsertElement => *result.get_mut(index(2)?).ok_or_else(lack)? = self.halves(source.operand(1))?[0],
            LLVMShuffleVector => {
                result.extend(self.halves(source.operand(1))?);
                let picks = (0..source.ty().vector_length()).map(|index| source.mask(index).max(0) as usize);
                result = picks.map(|pick| result[pick]).collect();
            }
            LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMLShr | LLVMShl => {
                for (x, y) in result.iter_mut().zip(self.halves(source.operand(1))?) {
                    *x = binary(&mut self.b, opcode, *x, y).ok_or_else(lack)?;
                }
            }
            _ => return Err(lack()),
        }
        let ones = u64::MAX >> (128 - width(source).ok_or_else(lack)?);
        let trim = |[low, high]: Wide| [low, self.b.binary_by(Binary::And, high, ones)];
        Ok(result.into_iter().flat_map(trim).collect())
    }

    fn widen(&mut self, narrow: api::Value, signed: bool) -> Lowered<Vec<Wide>> {
        let value = if signed { self.signed_value(narrow) } else { self.value(narrow) }?;
        let b = &mut self.b;
        let lows = b.cast(value, Scalar::I64, signed);
        let lows = b.components(lows);
        let widen = |low| [low, if signed { b.binary_by(Binary::SignedShiftRight, low, 63) } else { b.long(0) }];
        Ok(lows.into_iter().map(widen).collect())
    }

    fn halves(&mut self, source: api::Value) -> Lowered<Vec<Wide>> {
        let lack = || Lack(format!("this value of the LLVM type `{}`", source.ty().describe()));
        let bits = width(source).ok_or_else(lack)?;
        if let Some(known) = self.values.get(&source) {
            return Ok(known.as_chunks().0.to_vec());
        }
        if source.ty().kind() == TypeKind::LLVMVectorTypeKind {
            let components =
                (0..source.ty().vector_length()).map(|index| self.halves(source.element(index).ok_or_else(lack)?));
            return Ok(components.collect::<Lowered<Vec<_>>>()?.concat());
        }
        // The C API gives the value of a wide constant only as text.
        let number: i128 = match source.kind() {
            ValueKind::LLVMConstantIntValueKind => {
                source.describe().rsplit(' ').next().and_then(|n| n.parse().ok()).ok_or_else(lack)?
            }
            ValueKind::LLVMUndefValueValueKind | ValueKind::LLVMPoisonValueKind => 0,
            _ => return Err(lack()),
        };
        let number = number as u128 & u128::MAX >> (128 - bits);
        Ok(vec![[self.b.long(number as u64), self.b.long((number >> 64) as u64)]])
    }
}

/// `None` for a shift that is not by a constant below 64.
fn binary(b: &mut Builder, opcode: api::Opcode, x: Wide, y: Wide) -> Option<Wide> {
    Some(match opcode {
        LLVMAnd => [0, 1].map(|half| b.binary(Binary::And, x[half], y[half])),
        LLVMAdd | LLVMSub => {
            let op = if opcode == LLVMAdd { Binary::Add } else { Binary::Sub };
            let [low, high] = [0, 1].map(|half| b.binary(op, x[half], y[half]));
            let wraps = b.compare(Predicate::UnsignedLess, if opcode == LLVMAdd { low } else { x[0] }, y[0]);
            let carry = b.cast(wraps, Scalar::I64, false);
            [low, b.binary(op, high, carry)]
        }
        LLVMMul => {
            let carry =
                b.builtin(Builtin::Integer { function: Integer::MulHi, signed: false }, &[x[0], y[0]], Type::I64);
            let [low, left, right] = [(0, 0), (0, 1), (1, 0)].map(|(i, j)| b.binary(Binary::Mul, x[i], y[j]));
            let crossed = b.binary(Binary::Add, left, right);
            [low, b.binary(Binary::Add, crossed, carry)]
        }
        _ => {
            let count = b.function.constant(y[0]).filter(|&count| count < 64)?;
            let (toward, away, from) = match opcode {
                _ if count == 0 => return Some(x),
                LLVMShl => (Binary::ShiftLeft, Binary::UnsignedShiftRight, 0),
                _ => (Binary::UnsignedShiftRight, Binary::ShiftLeft, 1),
            };
            let (mut shifted, crossing) =
                (x.map(|half| b.binary_by(toward, half, count)), b.binary_by(away, x[from], 64 - count));
            shifted[1 - from] = b.binary(Binary::Or, shifted[1 - from], crossing);
            shifted
        }
    })
}
