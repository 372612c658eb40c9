//! Comparisons, the logic on their results, and selects.

use super::Selector;
use crate::Family;
use crate::machine::{Opcode, Operand};
use kernlens_ir::{Binary, Inst, Op, Type, Value};

/// How deep a tree of `and`s or `or`s is searched for comparisons.
const LOGIC_DEPTH: u32 = 6;

impl Selector<'_> {
    pub(super) fn is_narrow_comparison(&self, value: Value) -> bool {
        let inst = self.inst(value);
        matches!(inst.op, Op::Compare(_)) && !self.is_uniform[value] && self.bits(inst.args[0]) <= 32
    }

    pub(super) fn truth(&mut self, value: Value, inst: &Inst) {
        let is_midgard = self.target.family == Family::Midgard;
        match (&inst.op, &inst.args[..]) {
            (Op::Select, &[condition, a, b]) => {
                let arms = self.operands(&[a, b]);
                let fuses = self.is_narrow_comparison(condition) && !is_midgard;
                let (opcode, test) = match fuses {
                    true => (Opcode::CompareSelect, self.float_operands(&self.inst(condition).args)),
                    false => (Opcode::Select, vec![self.operand(condition)]),
                };
                self.chain(value, &vec![opcode; self.words_of(value)], &[test, arms].concat());
            }
            // A comparison can give 1, -1 or 1.0 for true.
            (Op::Convert(_), &[truth]) if self.is_narrow_comparison(truth) => {
                let operands = self.float_operands(&self.inst(truth).args);
                self.define(value, Opcode::Compare, &operands);
            }
            (Op::Convert(_), &[truth]) => {
                let truth = self.operand(truth);
                self.define(value, Opcode::Select, &[truth]);
            }
            (&Op::Binary(op @ (Binary::And | Binary::Or)), _) if self.target.family >= Family::Valhall => {
                self.chain_comparisons(value, op, inst)
            }
            (Op::Binary(_), args) => {
                let operands = self.operands(args);
                self.define(value, Opcode::Logic, &operands);
            }
            (_, args) => {
                let (operands, bits) = (self.float_operands(args), self.bits(args[0]));
                self.chain(value, &vec![Opcode::Compare; self.words_of(args[0])], &operands);
                self.emitted.iter_mut().for_each(|instruction| instruction.bits = bits);
            }
        }
    }

    /// How many instructions it takes to touch all of a value.
    pub(super) fn words_of(&self, value: Value) -> usize {
        if self.target.family == Family::Midgard { 1 } else { self.bits(value).div_ceil(32) as usize }
    }

    /// Valhall's comparisons combine their result with an earlier one at no cost.
    fn chain_comparisons(&mut self, value: Value, op: Binary, inst: &Inst) {
        let mut leaves = Vec::new();
        inst.args.iter().for_each(|&arg| self.collect_leaves(arg, op, LOGIC_DEPTH, &mut leaves));
        leaves.sort_by_key(|&leaf| self.uses[leaf] == 1 && self.is_narrow_comparison(leaf));
        let mut so_far = self.operand(leaves[0]);
        for (index, &leaf) in leaves.iter().enumerate().skip(1) {
            let (opcode, mut operands) = match self.uses[leaf] == 1 && self.is_narrow_comparison(leaf) {
                true => (Opcode::Compare, self.float_operands(&self.inst(leaf).args)),
                false => (Opcode::Logic, vec![self.operand(leaf)]),
            };
            operands.push(so_far);
            let result =
                if index + 1 == leaves.len() { self.register(value, 0) } else { self.program.new_register(32) };
            self.push(opcode, 32, &[result], &operands);
            so_far = Operand::Register(result);
        }
    }

    fn collect_leaves(&self, value: Value, op: Binary, depth: u32, leaves: &mut Vec<Value>) {
        match self.foldable(value).filter(|_| depth > 0) {
            Some(inst) if inst.op == Op::Binary(op) => {
                inst.args.iter().for_each(|&arg| self.collect_leaves(arg, op, depth - 1, leaves))
            }
            Some(inst) if self.is_negation(inst) => leaves.push(inst.args[0]),
            _ => leaves.push(value),
        }
    }

    /// Whatever reads a truth value can as well read its opposite.
    pub(super) fn is_negation(&self, inst: &Inst) -> bool {
        inst.op == Op::Binary(Binary::Xor) && inst.ty == Type::BOOL && self.function.constant(inst.args[1]).is_some()
    }
}
