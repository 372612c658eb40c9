//! Identities of integers, and the narrowing of 64-bit arithmetic whose upper half is not needed.

use super::Rewriter;
use kernlens_ir::Binary::{self, *};
use kernlens_ir::{Op, Predicate, Scalar, Type, Value};

/// How far into an expression a truncation is pushed.
const NARROWING_DEPTH: u32 = 4;
/// How far into an expression its lowest bits are looked for.
const LOW_BITS_DEPTH: u32 = 4;

impl Rewriter<'_> {
    pub(super) fn simplify_integer(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let operand = self.type_of(args[0]);
        match (op, args) {
            (Op::Bitcast, &[x]) if operand == ty => Some(x),
            (Op::Bitcast, &[x]) => self.operands::<1>(x, op).map(|source| self.emit(Op::Bitcast, &source, ty)),
            (Op::IntegerToPointer, &[x]) => self.operands(x, &Op::PointerToInteger).map(|[pointer]| pointer),
            _ if !operand.scalar.is_integer() || !ty.scalar.is_integer() => None,
            (&Op::Binary(op), &[a, b]) => match self.function.constant(b) {
                Some(bits) => self.with_constant(op, a, bits, ty),
                None if a == b && matches!(op, And | Or) => Some(a),
                None if a == b && matches!(op, Xor | Sub | SignedSub) => Some(self.constant(ty, 0)),
                None => None,
            },
            (&Op::Convert(how), &[x]) if !how.saturate => self.resize(x, ty.scalar, how.from_signed),
            (&Op::Compare(predicate), &[a, b]) if operand == Type::I64 => self.narrow_comparison(predicate, a, b),
            _ => None,
        }
    }

    fn with_constant(&mut self, op: Binary, a: Value, bits: u64, ty: Type) -> Option<Value> {
        let (ones, log) = (ty.scalar.ones(), u64::from(bits.trailing_zeros()));
        Some(match (op, bits) {
            (Add | SignedAdd | Sub | SignedSub | Or | Xor | ShiftLeft | UnsignedShiftRight | SignedShiftRight, 0) => a,
            (Mul | SignedMul | SignedDiv | UnsignedDiv, 1) => a,
            (Mul | SignedMul | And, 0) | (SignedRem, 1) => self.constant(ty, 0),
            (And, _) if bits == ones => a,
            (Or, _) if bits == ones => self.constant(ty, ones),
            (Sub, _) => self.binary_by(Add, a, bits.wrapping_neg()),
            (SignedSub, _) => self.binary_by(SignedAdd, a, bits.wrapping_neg()),
            (Mul | SignedMul, _) if bits.is_power_of_two() => self.binary_by(ShiftLeft, a, log),
            (UnsignedDiv, _) if bits.is_power_of_two() => self.binary_by(UnsignedShiftRight, a, log),
            (UnsignedRem, _) if bits.is_power_of_two() => self.binary_by(And, a, bits - 1),
            (Add | SignedAdd | Mul | SignedMul | And | Or | Xor, _) => {
                let [x, inner] = self.operands(a, &Op::Binary(op))?;
                self.function.constant(inner)?;
                let both = self.binary_by(op, inner, bits);
                self.binary(op, x, both)
            }
            _ => return None,
        })
    }

    /// The narrower integer that `value` was made of, and whether with its sign.
    pub(super) fn extended(&self, value: Value) -> Option<(Value, bool)> {
        let inst = &self.function.insts[value];
        let Op::Convert(how) = inst.op else { return None };
        let from = self.type_of(inst.args[0]).scalar;
        let widens = from.is_integer() && inst.ty.scalar.is_integer() && from.bits() < inst.ty.scalar.bits();
        (widens && !how.saturate).then_some((inst.args[0], how.from_signed))
    }

    /// The terms of a sum such as `4 * i + 1`, whose constant only fills bits that are zero, and so cannot wrap.
    pub(super) fn split_low_bits(&self, value: Value) -> Option<(Value, u64)> {
        let [rest, last] = self.operands(value, &Op::Binary(Add)).or(self.operands(value, &Op::Binary(Or)))?;
        let zeros = self.low_zeros(rest, LOW_BITS_DEPTH).min(63);
        self.function.constant(last).filter(|bits| bits >> zeros == 0).map(|bits| (rest, bits))
    }

    /// How many of its lowest bits are known to be zero.
    fn low_zeros(&self, value: Value, depth: u32) -> u32 {
        let inst = &self.function.insts[value];
        let of = |index: usize| self.low_zeros(inst.args[index], depth - 1);
        match inst.op {
            Op::Const(bits) => bits.trailing_zeros(),
            _ if depth == 0 => 0,
            Op::Binary(Add | SignedAdd | Sub | SignedSub | Or) => of(0).min(of(1)),
            Op::Binary(Mul | SignedMul) => of(0) + of(1),
            Op::Binary(And) => of(0).max(of(1)),
            Op::Binary(ShiftLeft) => {
                of(0) + self.function.constant(inst.args[1]).map_or(0, |by| by as u32 % inst.ty.scalar.bits())
            }
            _ => 0,
        }
    }

    fn resize(&mut self, x: Value, to: Scalar, signed: bool) -> Option<Value> {
        let from = self.type_of(x).scalar;
        if from == to {
            return Some(x);
        }
        let narrows = to.bits() < from.bits();
        if let Some((source, source_signed)) = self.extended(x) {
            return (narrows || signed || !source_signed).then(|| self.cast(source, to, source_signed));
        }
        if from != Scalar::I64 || to != Scalar::I32 || !self.can_narrow(x, NARROWING_DEPTH) {
            return None;
        }
        let inst = &self.function.insts[x];
        let (&Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
        let (a, b) = (self.cast(a, to, false), self.cast(b, to, false));
        Some(self.binary(low_half_of(op)?, a, b))
    }

    fn can_narrow(&self, value: Value, depth: u32) -> bool {
        let inst = &self.function.insts[value];
        match inst.op {
            Op::Binary(op) if depth > 0 && low_half_of(op).is_some() => {
                let shifts_far = op == ShiftLeft && self.function.constant(inst.args[1]).is_none_or(|by| by >= 32);
                !shifts_far && inst.args.iter().all(|&arg| self.can_narrow(arg, depth - 1))
            }
            Op::Const(_) => true,
            _ => self.extended(value).is_some(),
        }
    }

    fn narrow_comparison(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        let signed = self.extended(a).or(self.extended(b))?.1;
        let fits = |value: Value| match self.function.constant(value) {
            Some(bits) => bits <= i32::MAX as u64,
            None => self.extended(value).is_some_and(|(_, with_sign)| with_sign == signed),
        };
        if !fits(a) || !fits(b) {
            return None;
        }
        let predicate = match predicate {
            Predicate::SignedLess if !signed => Predicate::UnsignedLess,
            Predicate::SignedLessOrEqual if !signed => Predicate::UnsignedLessOrEqual,
            other => other,
        };
        let (a, b) = (self.cast(a, Scalar::I32, false), self.cast(b, Scalar::I32, false));
        Some(self.compare(predicate, a, b))
    }
}

/// The operation that gives the low half of this one's result from the low halves of its operands.
fn low_half_of(op: Binary) -> Option<Binary> {
    match op {
        Add | SignedAdd => Some(Add),
        Sub | SignedSub => Some(Sub),
        Mul | SignedMul => Some(Mul),
        And | Or | Xor | ShiftLeft => Some(op),
        _ => None,
    }
}
