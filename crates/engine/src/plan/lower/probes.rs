//! The steps that show an observer what it is interested in.

use super::{Lowering, Parts};
use crate::plan::graph::{Action, Probe};
use kernlens_ir::{Block, Terminator, Value};

impl Lowering<'_> {
    pub(super) fn probe_inst(&mut self, value: Value) {
        let inst = &self.function.insts[value];
        if self.variant.interests.is_some_and(|interests| interests.cover(&inst.op)) {
            let operands = inst.args.iter().chain([&value]).filter(|&&operand| !self.parts[operand].is_empty());
            let inputs: Parts = operands.flat_map(|&operand| self.components(operand)).collect();
            self.e.act(Action::Probe(Probe::Instruction(value)), &inputs, &[]);
        }
    }

    pub(super) fn probe_block(&mut self, block: Block, is_kernel: bool) {
        let Some(interests) = self.variant.interests else { return };
        let terminator = &self.function.blocks[block].terminator;
        let shows_edges = interests.blocks || interests.warps;
        if shows_edges || interests.sums {
            let selector = terminator.operand().filter(|_| shows_edges && terminator.edges().len() > 1);
            self.e.act(Action::Probe(Probe::Block(block)), selector.map(|value| self.scalar(value)).as_slice(), &[]);
        }
        if is_kernel && matches!(terminator, Terminator::Return(_) | Terminator::Unreachable) {
            // A probe's tally is found by its site, so no two may share one.
            self.e.move_to(self.function.blocks[block].position);
            self.e.act(Action::Probe(Probe::Finish), &[], &[]);
        }
    }
}
