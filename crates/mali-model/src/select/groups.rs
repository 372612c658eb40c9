//! Operations among the threads of a warp or a work-group.

use super::Selector;
use crate::machine::Opcode::{self, *};
use kernlens_ir::{Collective, Combine, Group, Inst, Value};

impl Selector<'_> {
    /// A warp combines its values in a tree of moves between lanes. In a work-group, each warp then leaves its result
    /// in shared memory, and after a barrier those are combined in the same way.
    pub(super) fn collective(&mut self, value: Value, group: Group, collective: Collective, inst: &Inst) {
        let combining = |combine| match combine {
            Combine::Min { .. } | Combine::Max { .. } => MinMax,
            Combine::Mul if inst.ty.scalar.is_float() => Fmul,
            _ if inst.ty.scalar.is_float() => Fadd,
            Combine::Add | Combine::Sub => Iadd,
            Combine::Mul => Imul,
            Combine::And | Combine::Or | Combine::Xor => Bits,
        };
        let levels = self.target.warp.ilog2().max(1) as usize;
        let in_warp: Vec<Opcode> = match collective {
            Collective::Reduce(combine) => [Lane, combining(combine)].repeat(levels),
            Collective::InclusiveScan(combine) => [Lane, combining(combine)].repeat(levels),
            Collective::ExclusiveScan(combine) => [&[Lane][..], &[Lane, combining(combine)].repeat(levels)].concat(),
            Collective::Shuffle | Collective::Broadcast | Collective::Ballot => vec![Lane],
            Collective::First => vec![Lane, Convert, Lane],
        };
        let exchange = [Compare, Branch, Iadd, Store, Barrier, Load];
        let opcodes = match (group, in_warp.len()) {
            (Group::SubGroup, _) => in_warp,
            (Group::WorkGroup, 1) => exchange.to_vec(),
            (Group::WorkGroup, _) => [&in_warp[..], &exchange, &in_warp].concat(),
        };
        let operands = self.operands(&inst.args);
        self.chain(value, &opcodes, &operands);
        self.name_steps(if group == Group::SubGroup { "sub-group function" } else { "work-group function" });
    }
}
