//! Arithmetic on floats: signs and widenings fold into operands, clamps into results, and products into sums.

use super::Selector;
use super::sequences;
use crate::Maths;
use crate::machine::{Opcode, Operand};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Binary, Function, Inst, Op, Scalar, SecondaryMap, Value};

const ADD: Op = Op::Binary(Binary::FloatAdd);
const MULTIPLY: Op = Op::Binary(Binary::FloatMul);
const NEGATE: Op = Op::Builtin(Builtin::Math(Math::Negate));
/// The longest sum whose terms are put in a better order.
const MAX_TERMS: usize = 16;

pub fn count_additions(function: &Function) -> SecondaryMap<Value, u32> {
    let mut added = SecondaryMap::new();
    let adding = function.placed().filter(|inst| inst.op == ADD || inst.op == NEGATE);
    adding.flat_map(|inst| &inst.args).for_each(|&arg| added[arg] += 1);
    added
}

impl<'a> Selector<'a> {
    /// Asks for a value whose sign the reader can change, and which it can widen from 16 bits.
    pub(super) fn float_operand(&mut self, mut value: Value) -> Operand {
        loop {
            let inst = self.inst(value);
            match inst.op {
                Op::Builtin(Builtin::Math(Math::Negate | Math::Fabs)) => value = inst.args[0],
                Op::Convert(_) if self.widened_half(value).is_some() => value = inst.args[0],
                _ => return self.operand(value),
            }
        }
    }

    pub(super) fn float_operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.float_operand(value)).collect()
    }

    pub(super) fn widened_half(&self, value: Value) -> Option<Value> {
        let inst = self.inst(value);
        let widens = matches!(inst.op, Op::Convert(_)) && inst.ty.scalar == Scalar::F32;
        inst.args.first().copied().filter(|&half| widens && self.type_of(half).scalar == Scalar::F16)
    }

    fn float_constant(&self, value: Value) -> Option<f64> {
        Some(kernlens_opt::float_value(self.type_of(value).scalar, self.function.constant(value)?))
    }

    /// What is clamped, if the bounds are among those that an instruction can put on its own result.
    fn clamped(&self, inst: &Inst) -> Option<Value> {
        let Op::Builtin(Builtin::Math(function)) = inst.op else { return None };
        let bound = |index: usize| inst.args.get(index).and_then(|&bound| self.float_constant(bound));
        match (function, bound(1)?, bound(2)) {
            (Math::Clamp, 0.0 | -1.0, Some(1.0)) | (Math::Fmax, 0.0, None) => Some(inst.args[0]),
            (Math::Fmin, 1.0, None) => self.foldable(inst.args[0]).and_then(|inner| self.clamped(inner)),
            _ => None,
        }
    }

    pub(super) fn float(&mut self, value: Value, inst: &'a Inst) {
        if let Some(inner) = self.clamped(inst) {
            let is_fma = |op: &Op| [ADD, MULTIPLY, Op::Builtin(Builtin::Math(Math::Fma))].contains(op);
            return match self.foldable(inner).filter(|source| is_fma(&source.op)) {
                Some(source) => self.float(value, source),
                None => self.simple(value, Opcode::Fadd, &[inner]),
            };
        }
        let is_rough = self.maths == Maths::Relaxed || inst.is_approximate;
        let function = match inst.op {
            ADD => return self.sum(value, inst),
            MULTIPLY => return self.simple(value, Opcode::Fmul, &inst.args),
            Op::Builtin(Builtin::Math(function)) => function,
            _ => {
                let is_reciprocal = self.float_constant(inst.args[0]) == Some(1.0);
                let args = &inst.args[usize::from(is_reciprocal)..];
                return self.sequence(value, sequences::division(is_reciprocal, self.target), is_rough, args);
            }
        };
        match function {
            Math::Negate | Math::Fabs => match self.foldable(inst.args[0]) {
                // The sign goes onto the operands instead.
                Some(source) if function == Math::Negate && [ADD, MULTIPLY].contains(&source.op) => {
                    self.float(value, source)
                }
                _ => self.simple(value, Opcode::Fadd, &inst.args),
            },
            Math::Fma => self.simple(value, Opcode::Fma, &inst.args),
            Math::Fmin | Math::Fmax => self.simple(value, Opcode::MinMax, &inst.args),
            Math::Floor | Math::Ceil | Math::Trunc | Math::Rint => self.simple(value, Opcode::Round, &inst.args),
            // The first step of an exponential scales its operand anyway.
            Math::Exp2 if is_rough && self.foldable(inst.args[0]).is_some_and(|source| source.op == MULTIPLY) => {
                self.sequence(value, sequences::function(function, self.target), true, &self.inst(inst.args[0]).args)
            }
            _ => self.sequence(value, sequences::function(function, self.target), is_rough, &inst.args),
        }
    }

    fn simple(&mut self, value: Value, opcode: Opcode, args: &[Value]) {
        let operands = self.float_operands(args);
        self.define(value, opcode, &operands);
    }

    /// The factors of a term, if adding it as a product leaves no need for the multiplication.
    fn factors(&self, term: Value) -> Option<&'a [Value]> {
        let product = if self.inst(term).op == NEGATE { self.inst(term).args[0] } else { term };
        let is_only_added = |value: Value| self.uses[value] == self.added[value] && !self.is_uniform[value];
        (self.maths >= Maths::Fused
            && self.inst(product).op == MULTIPLY
            && is_only_added(term)
            && is_only_added(product))
        .then(|| &self.inst(product).args[..])
    }

    /// With relaxed maths the plain terms of a long sum go first, so that every product has a sum to join.
    fn sum(&mut self, value: Value, inst: &Inst) {
        let mut terms = inst.args.to_vec();
        let has_plain_term = terms.iter().any(|&term| self.factors(term).is_none() && !self.is_dot_product(term));
        while self.maths == Maths::Relaxed
            && has_plain_term
            && terms.len() < MAX_TERMS
            && let Some(at) = terms.iter().position(|&term| self.is_dot_product(term))
        {
            let inner = self.inst(terms[at]);
            terms.splice(at..=at, inner.args.iter().copied());
        }
        terms.sort_by_key(|&term| self.factors(term).is_some());
        let mut so_far = self.float_operand(terms[0]);
        for (index, &term) in terms.iter().enumerate().skip(1) {
            let (opcode, mut operands) = match self.factors(term) {
                Some(factors) => (Opcode::Fma, self.float_operands(factors)),
                None => (Opcode::Fadd, vec![self.float_operand(term)]),
            };
            operands.push(so_far);
            if index + 1 == terms.len() {
                self.define(value, opcode, &operands);
            } else {
                so_far = self.temporary(opcode, self.bits(value), &operands);
            }
        }
    }

    /// Whether a sum holds nothing but products. A running total does not, and gathering its terms would keep them all
    /// alive.
    fn is_dot_product(&self, mut sum: Value) -> bool {
        for _ in 0..MAX_TERMS {
            let Some(inst) = self.foldable(sum).filter(|inst| inst.op == ADD) else { break };
            match (self.factors(inst.args[0]), self.factors(inst.args[1])) {
                (Some(_), Some(_)) => return true,
                (Some(_), None) => sum = inst.args[1],
                (None, Some(_)) => sum = inst.args[0],
                (None, None) => break,
            }
        }
        false
    }
}
