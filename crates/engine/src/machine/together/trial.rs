//! Barriers and local memory in a [trial](crate::schedule), where a batch holds several groups.

use crate::machine::Machine;
use crate::machine::memory::locate::Target;
use crate::plan::Node;
use kernlens_ir::fence;
use kernlens_lanes::{IntOp, Operation, Shape, Spare, Width, dot};

impl Machine<'_> {
    /// Each group has a copy of a local variable, one after another. Makes a target within the first one reach them.
    #[inline]
    pub(in crate::machine) fn move_to_own_copies(&mut self, target: &mut Target, axis: usize) {
        let (size, corner) = (target.object.size, self.active.corner);
        let (first, last) = (corner[axis] as u64, (corner[axis] + self.active.span[axis]) as u64);
        (target.low, target.high) = (target.low + first * size, target.high + last * size);
        let spare = if target.access.writes { Spare::WrittenAddress } else { Spare::ReadAddress };
        let moved = self.registers.spare(spare, Width::Wide);
        if target.is_affine {
            let at_corner = target.base + dot(target.strides, corner) + (first * size) as i64;
            target.strides[axis] = target.strides[axis].wrapping_add(size as i32);
            target.base = at_corner - dot(target.strides, corner);
            self.registers.set(moved, Shape::affine(target.bias.wrapping_add_signed(target.base), target.strides));
        } else {
            let (copies, mut strides) = (self.registers.spare(Spare::Limit, Width::Wide), [0; 3]);
            strides[axis] = size as i32;
            self.registers.set_if_new(copies, Shape::affine(0, strides));
            self.apply(Operation::Int(IntOp::Add, Width::Wide), moved, [target.address, copies]);
            self.taints.clear(moved);
        }
        target.address = moved;
    }

    /// The flags of the memory that the barrier orders for the whole batch. It orders no global memory between groups.
    /// The trial fails unless each group is here whole or has finished.
    pub(in crate::machine) fn barrier_in_trial(&mut self, node: &Node) -> Option<u64> {
        let (group, end) = (self.batch.group_size.iter().product::<u64>() as usize, self.stage.plan.steps.len() - 1);
        let are_groups_whole = self.active.count == self.everyone.count
            || (self.flow.parked.iter().all(|parked| parked.pc == end)
                && self.active.mask.runs().all(|run| run.start % group == 0 && run.end % group == 0));
        let is_agreed = |&argument| self.uniform(argument).is_some() && self.taints.lanes(argument).is_none();
        if !are_groups_whole || !node.inputs.iter().all(is_agreed) {
            self.pass.abandon();
            return None;
        }
        Some(self.value(node.inputs[0], self.active.first) & fence::LOCAL)
    }
}
