//! Integers and conversions. From Bifrost on, a 64-bit operation is made of 32-bit ones.

use super::Selector;
use super::sequences::{Length, Recipe};
use crate::Family;
use crate::machine::Opcode::{self, *};
use kernlens_ir::builtin::{Builtin, Integer, Query};
use kernlens_ir::{Binary, Inst, Op, Scalar, Value};

impl<'a> Selector<'a> {
    /// The operand that already holds this instruction's result, since its reader can select, widen or invert it.
    pub(super) fn same_bits(&self, inst: &Inst) -> Option<Value> {
        let source = *inst.args.first()?;
        let is_resize = matches!(inst.op, Op::Convert(how) if !how.saturate)
            && [inst.ty, self.type_of(source)].iter().all(|ty| ty.scalar.is_integer())
            && self.type_of(source).scalar != Scalar::Bool;
        (is_resize || self.is_negation(inst)).then_some(source)
    }

    pub(super) fn long_addition(&self) -> &'static [Opcode] {
        match self.target.family {
            Family::Midgard => &[Iadd],
            Family::Bifrost => &[Iadd, Compare, Iadd],
            _ => &[Iadd, Iadd],
        }
    }

    pub(super) fn integer(&mut self, value: Value, inst: &'a Inst) {
        use Binary::*;
        let is_long = self.words_of(value) > 1;
        let divisor = || self.function.constant(inst.args[1]);
        let opcodes: &[Opcode] = match inst.op {
            Op::Binary(Add | SignedAdd) if self.dot_product(value, inst).is_some() => return,
            Op::Binary(Add | SignedAdd | Sub | SignedSub) if is_long => self.long_addition(),
            Op::Binary(Add | SignedAdd | Sub | SignedSub) => &[Iadd],
            Op::Binary(Mul | SignedMul) if is_long => &[Imul, Imul, Imul, Iadd, Imul, Iadd],
            Op::Binary(Mul | SignedMul) => &[Imul],
            Op::Binary(ShiftLeft | UnsignedShiftRight | SignedShiftRight) if is_long => &[Bits, Bits, Bits],
            Op::Binary(ShiftLeft | UnsignedShiftRight | SignedShiftRight) => {
                let operands = self.operands(&self.shifted(inst));
                return self.chain(value, &[Bits], &operands);
            }
            Op::Binary(And | Or | Xor) if is_long => &[Bits, Bits],
            Op::Binary(And | Or | Xor) => return self.shift_and_logic(value, inst),
            Op::Binary(SignedDiv | SignedRem | UnsignedDiv | UnsignedRem) if is_long => {
                let recipe = Recipe::fixed("64-bit integer division", Length(8, 44, 24));
                return self.sequence(value, recipe, false, &inst.args);
            }
            // A constant divisor becomes a multiplication by its inverse.
            Op::Binary(SignedDiv) if divisor().is_some_and(u64::is_power_of_two) => &[Iadd, CompareSelect, Bits],
            Op::Binary(SignedRem) if divisor().is_some_and(u64::is_power_of_two) => &[Iadd, CompareSelect, Bits, Iadd],
            Op::Binary(UnsignedDiv) if divisor().is_some() => &[Imul, Bits],
            Op::Binary(UnsignedRem) if divisor().is_some() => &[Imul, Bits, Imul, Iadd],
            Op::Binary(SignedDiv) if divisor().is_some() => &[Imul, Bits, Bits, Iadd],
            Op::Binary(SignedRem) if divisor().is_some() => &[Imul, Bits, Bits, Iadd, Imul, Iadd],
            Op::Binary(op @ (SignedDiv | SignedRem | UnsignedDiv | UnsignedRem)) => {
                let signs = if matches!(op, SignedDiv | SignedRem) { 5 } else { 0 };
                let recipe = Recipe::fixed("integer division", Length(1, 10 + signs, 5));
                return self.sequence(value, recipe, false, &inst.args);
            }
            Op::Convert(how) => {
                let (from, to) = (self.type_of(inst.args[0]).scalar, inst.ty.scalar);
                let is_split = self.words_of(inst.args[0]) > 1 || is_long;
                let clamps = how.saturate && to.is_integer() && (from.is_integer() || to.bits() < 32);
                let opcodes: &[Opcode] = match () {
                    _ if is_split && from.is_float() != to.is_float() => &[Convert, Fma, Convert, Select],
                    _ if clamps && from.is_float() => &[Convert, MinMax],
                    _ if clamps => &[MinMax, MinMax],
                    _ => &[Convert],
                };
                let operand = self.float_operand(inst.args[0]);
                return self.chain(value, opcodes, &[operand]);
            }
            Op::Builtin(Builtin::Integer { function, .. }) => {
                let operands = self.operands(&inst.args);
                return self.chain(value, &integer_function(function).repeat(self.words_of(value)), &operands);
            }
            _ => &[Bits],
        };
        let operands = self.operands(&inst.args);
        self.chain(value, opcodes, &operands);
    }

    /// A shift's operands. It reads only the low bits of its distance, so OpenCL's mask on that is free.
    fn shifted(&self, shift: &Inst) -> [Value; 2] {
        let (distance, mask) = (self.inst(shift.args[1]), u64::from(shift.ty.scalar.bits() - 1));
        let is_masked =
            distance.op == Op::Binary(Binary::And) && self.function.constant(distance.args[1]) == Some(mask);
        [shift.args[0], if is_masked { distance.args[0] } else { shift.args[1] }]
    }

    /// From Bifrost on, a bitwise operation shifts one operand and inverts the other at no cost.
    fn shift_and_logic(&mut self, value: Value, inst: &Inst) {
        use Binary::{ShiftLeft, SignedShiftRight, UnsignedShiftRight, Xor};
        let mut may_shift = self.target.family != Family::Midgard;
        let mut args = Vec::new();
        for &arg in &inst.args {
            match self.foldable(arg).map(|source| (&source.op, &source.args[..])) {
                Some((Op::Binary(ShiftLeft | UnsignedShiftRight | SignedShiftRight), _)) if may_shift => {
                    may_shift = false;
                    args.extend(self.shifted(self.inst(arg)));
                }
                Some((Op::Binary(Xor), &[inverted, ones]))
                    if self.function.constant(ones) == Some(inst.ty.scalar.ones()) =>
                {
                    args.push(inverted)
                }
                _ => args.push(arg),
            }
        }
        let operands = self.operands(&args);
        self.define(value, Bits, &operands);
    }

    /// Lowers a sum of four products of bytes, with or without a fifth term, to one instruction.
    fn dot_product(&mut self, value: Value, inst: &'a Inst) -> Option<()> {
        let is_sum = |inst: &&Inst| matches!(inst.op, Op::Binary(Binary::Add | Binary::SignedAdd));
        let byte = |factor: Value| self.same_bits(self.inst(factor)).filter(|&source| self.bits(source) == 8);
        let bytes = |term: Value| {
            let product =
                self.foldable(term).filter(|it| matches!(it.op, Op::Binary(Binary::Mul | Binary::SignedMul)))?;
            Some([byte(product.args[0])?, byte(product.args[1])?])
        };
        let (mut open, mut factors, mut others) = (inst.args.to_vec(), Vec::new(), Vec::new());
        while let Some(term) = open.pop().filter(|_| self.target.has_dot_product && open.len() < 8) {
            match (bytes(term), self.foldable(term).filter(is_sum)) {
                (Some(pair), _) if factors.len() < 8 => factors.extend(pair),
                (None, Some(sum)) if factors.len() < 8 && others.is_empty() => open.extend(&sum.args),
                _ => others.push(term),
            }
        }
        (factors.len() == 8 && others.len() <= 1 && open.is_empty()).then(|| {
            let operands = self.operands(&[factors, others].concat());
            self.define(value, Dot, &operands);
        })
    }

    /// A thread starts with its ids in registers.
    pub(super) fn query(&mut self, value: Value, query: Query) {
        let opcodes: &[Opcode] = match query {
            Query::GlobalLinearId | Query::LocalLinearId => &[Preload, Imul, Iadd, Imul, Iadd],
            Query::SubGroupId => &[Preload, Imul, Iadd, Imul, Iadd, Bits],
            Query::LocalId => &[Preload, Convert],
            _ => &[Preload],
        };
        self.chain(value, opcodes, &[]);
    }
}

fn integer_function(function: Integer) -> &'static [Opcode] {
    match function {
        Integer::Min | Integer::Max => &[CompareSelect],
        Integer::Abs | Integer::AddSat | Integer::SubSat | Integer::Hadd | Integer::Rhadd => &[Iadd],
        Integer::Clz | Integer::Upsample => &[Convert],
        Integer::AbsDiff => &[Iadd, Iadd, CompareSelect],
        Integer::MulHi => &[Imul],
        Integer::MadSat => &[Imul, Imul, Iadd, CompareSelect],
        Integer::Ctz => &[Bits, Convert],
        Integer::Rotate | Integer::BitfieldExtractSigned | Integer::BitfieldExtractUnsigned => &[Bits, Bits],
        Integer::BitfieldInsert => &[Bits, Bits, Bits],
        _ => &[Bits],
    }
}
