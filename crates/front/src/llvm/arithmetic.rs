//! Lowers the instructions that only compute a value.

use super::api::{self, IntPredicate::*, Opcode::*, RealPredicate::*};
use super::function::Lowering;
use super::{Lack, Lowered, Origin, types};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Binary, Conversion, Op, Predicate, Type, Value};

impl Lowering<'_> {
    pub fn arithmetic(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Value> {
        let ty = types::lower(source.ty())?;
        let value = match opcode {
            LLVMFNeg | LLVMFRem => {
                let args = (0..source.operand_count()).map(|index| self.value(source.operand(index)));
                let args = args.collect::<Lowered<Vec<_>>>()?;
                self.b.builtin(Builtin::Math(if opcode == LLVMFNeg { Math::Negate } else { Math::Fmod }), &args, ty)
            }
            LLVMICmp | LLVMFCmp => self.compare(source, opcode, ty)?,
            LLVMSelect => {
                let [condition, if_true, if_false] = [0, 1, 2].map(|index| self.value(source.operand(index)));
                self.b.select(condition?, if_true?, if_false?)
            }
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => self.rearrange(source, opcode, ty)?,
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc
            | LLVMFPExt => {
                let signed = matches!(opcode, LLVMSExt | LLVMFPToSI | LLVMSIToFP);
                let value = if signed { self.signed_value(source.operand(0)) } else { self.value(source.operand(0)) }?;
                self.b.push(Op::Convert(Conversion::cast(signed)), &[value], ty)
            }
            LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr => {
                self.value(source.operand(0)).map(|value| self.b.coerce(value, ty))?
            }
            LLVMBitCast if types::odd_width(source.ty()).or(types::odd_width(source.operand(0).ty())).is_none() => {
                self.value(source.operand(0)).map(|value| self.b.bitcast(value, ty))?
            }
            _ => self.binary(source, opcode)?,
        };
        Ok(match types::odd_width(source.ty()) {
            Some(bits) => {
                let mask = self.b.constant(ty, (1 << bits) - 1);
                self.b.binary(Binary::And, value, mask)
            }
            None => value,
        })
    }

    /// The value with the sign of an odd-width integer extended through the type that holds it.
    pub fn signed_value(&mut self, source: api::Value) -> Lowered<Value> {
        let value = self.value(source)?;
        let Some(bits) = types::odd_width(source.ty()) else { return Ok(value) };
        let ty = self.b.type_of(value);
        let spare = self.b.constant(ty, (ty.scalar.bits() - bits).into());
        let raised = self.b.binary(Binary::ShiftLeft, value, spare);
        Ok(self.b.binary(Binary::SignedShiftRight, raised, spare))
    }

    fn operands(&mut self, source: api::Value, signed: bool) -> Lowered<(Value, Value)> {
        let mut operand =
            |index| if signed { self.signed_value(source.operand(index)) } else { self.value(source.operand(index)) };
        Ok((operand(0)?, operand(1)?))
    }

    fn binary(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Value> {
        // An optimiser computes results that it may not use, so there an overflow is no fault.
        let checked = || {
            self.origin == Origin::AsWritten
                && source.kind() == api::ValueKind::LLVMInstructionValueKind
                && source.no_signed_wrap().is_set()
        };
        let op = match opcode {
            LLVMAdd if checked() => Binary::SignedAdd,
            LLVMSub if checked() => Binary::SignedSub,
            LLVMMul if checked() => Binary::SignedMul,
            LLVMAdd => Binary::Add,
            LLVMSub => Binary::Sub,
            LLVMMul => Binary::Mul,
            LLVMSDiv => Binary::SignedDiv,
            LLVMSRem => Binary::SignedRem,
            LLVMUDiv => Binary::UnsignedDiv,
            LLVMURem => Binary::UnsignedRem,
            LLVMAnd => Binary::And,
            LLVMOr => Binary::Or,
            LLVMXor => Binary::Xor,
            LLVMShl => Binary::ShiftLeft,
            LLVMLShr => Binary::UnsignedShiftRight,
            LLVMAShr => Binary::SignedShiftRight,
            LLVMFAdd => Binary::FloatAdd,
            LLVMFSub => Binary::FloatSub,
            LLVMFMul => Binary::FloatMul,
            LLVMFDiv => Binary::FloatDiv,
            _ => return Err(Lack(format!("the instruction {opcode:?}"))),
        };
        let (a, b) = self.operands(source, matches!(opcode, LLVMSDiv | LLVMSRem | LLVMAShr))?;
        Ok(self.b.binary(op, a, b))
    }

    fn compare(&mut self, source: api::Value, opcode: api::Opcode, ty: Type) -> Lowered<Value> {
        use Predicate::*;
        let (predicate, swapped, negated) = if opcode == LLVMICmp {
            match source.int_predicate() {
                LLVMIntEQ => (Equal, false, false),
                LLVMIntNE => (NotEqual, false, false),
                found @ (LLVMIntULT | LLVMIntUGT) => (UnsignedLess, found == LLVMIntUGT, false),
                found @ (LLVMIntULE | LLVMIntUGE) => (UnsignedLessOrEqual, found == LLVMIntUGE, false),
                found @ (LLVMIntSLT | LLVMIntSGT) => (SignedLess, found == LLVMIntSGT, false),
                found @ (LLVMIntSLE | LLVMIntSGE) => (SignedLessOrEqual, found == LLVMIntSGE, false),
            }
        } else {
            match source.real_predicate() {
                LLVMRealPredicateFalse => return Ok(self.b.constant(ty, 0)),
                LLVMRealPredicateTrue => return Ok(self.b.constant(ty, 1)),
                LLVMRealOEQ => (FloatEqual, false, false),
                LLVMRealUNE => (FloatNotEqual, false, false),
                found @ (LLVMRealOLT | LLVMRealOGT) => (FloatLess, found == LLVMRealOGT, false),
                found @ (LLVMRealOLE | LLVMRealOGE) => (FloatLessOrEqual, found == LLVMRealOGE, false),
                found @ (LLVMRealUGE | LLVMRealULE) => (FloatLess, found == LLVMRealULE, true),
                found @ (LLVMRealUGT | LLVMRealULT) => (FloatLessOrEqual, found == LLVMRealULT, true),
                found @ (LLVMRealONE | LLVMRealUEQ) => (FloatLessOrGreater, false, found == LLVMRealUEQ),
                found @ (LLVMRealUNO | LLVMRealORD) => (FloatUnordered, false, found == LLVMRealORD),
            }
        };
        let (a, b) = self.operands(source, matches!(predicate, SignedLess | SignedLessOrEqual))?;
        let result = if swapped { self.b.compare(predicate, b, a) } else { self.b.compare(predicate, a, b) };
        Ok(if negated { self.b.not(result) } else { result })
    }

    fn rearrange(&mut self, source: api::Value, opcode: api::Opcode, ty: Type) -> Lowered<Value> {
        let vector = self.value(source.operand(0))?;
        let length = self.b.type_of(vector).components;
        let second = self.value(source.operand(1))?;
        let known_index = |operand| source.operand(operand).as_integer().filter(|&index| index < length.into());
        Ok(match opcode {
            LLVMExtractElement => match known_index(1) {
                Some(index) => self.b.extract(vector, index as u8),
                None => self.b.push(Op::ExtractAt, &[vector, second], ty),
            },
            LLVMInsertElement => match known_index(2) {
                Some(index) => {
                    let mut components = self.b.components(vector);
                    components[index as usize] = second;
                    self.b.build(&components)
                }
                None => self
                    .value(source.operand(2))
                    .map(|index| self.b.push(Op::InsertAt, &[vector, second, index], ty))?,
            },
            _ => {
                let pick = |index| match u8::try_from(source.mask(index)) {
                    Ok(from) if from < length => self.b.extract(vector, from),
                    Ok(from) => self.b.extract(second, from - length),
                    Err(_) => self.b.push(Op::Unset, &[], ty.element()),
                };
                let components: Vec<_> = (0..ty.components.into()).map(pick).collect();
                self.b.build(&components)
            }
        })
    }
}
