//! Loads and stores.

use super::Machine;
use super::locate::{Request, Target};
use super::registers::{Shape, Spare};
use crate::plan::{Node, Transfer};
use crate::races::Mark;
use kernlens_evidence::Access;

#[inline(always)]
fn request(node: &Node, transfer: Transfer, access: fn(u64) -> Access) -> Request {
    let extent = transfer.extent();
    Request {
        skip: extent.start,
        space: transfer.space,
        ..Request::new(node.site, &node.inputs, access(extent.end - extent.start), transfer.align)
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn load(&mut self, node: &Node, transfer: Transfer) {
        let request = request(node, transfer, Access::read);
        let Some(target) = self.locate(&request) else { return self.load_piecemeal(node, transfer, &request) };
        self.watch_transfer(&target, transfer, Mark::Read, false);
        for (offset, &out) in transfer.offsets().zip(&node.outputs) {
            self.read(&target, offset - request.skip, transfer.size, out);
        }
    }

    /// Lanes whose access is dropped get zero.
    #[inline(never)]
    fn load_piecemeal(&mut self, node: &Node, transfer: Transfer, request: &Request) {
        node.outputs.iter().for_each(|&out| self.registers.set(out, Shape::uniform(0)));
        let loaded = self.registers.spare(Spare::Loaded, self.registers.width(node.outputs[0]));
        self.sort_out(request, &mut |machine, target| {
            machine.watch_transfer(target, transfer, Mark::Read, false);
            for (offset, &out) in transfer.offsets().zip(&node.outputs) {
                machine.read(target, offset - request.skip, transfer.size, loaded);
                machine.merge(out, loaded, &machine.active.mask.clone());
                machine.taints.clear(loaded);
            }
        });
    }

    #[inline(never)]
    pub(super) fn store(&mut self, node: &Node, transfer: Transfer) {
        let request = request(node, transfer, Access::write);
        self.for_each_target(
            &request,
            #[inline(always)]
            |machine, target| {
                machine.raced.clear();
                for (offset, &value) in transfer.offsets().zip(&node.inputs[2..]) {
                    machine.write(target, offset - request.skip, transfer.size, value);
                }
                if machine.is_filtered(target) {
                    let (mark, is_joint) = machine.classify_store(target, transfer, &node.inputs[2..]);
                    machine.watch_transfer(target, transfer, mark, is_joint);
                }
            },
        );
    }

    #[inline(always)]
    fn watch_transfer(&mut self, target: &Target, transfer: Transfer, mark: Mark, is_joint: bool) {
        if target.object.watch.is_some() {
            let skip = transfer.extent().start;
            transfer.runs().for_each(|run| self.watch(target, run.start - skip..run.end - skip, mark, is_joint));
        }
    }
}
