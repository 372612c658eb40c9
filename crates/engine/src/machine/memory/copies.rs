//! Copies and fills of many bytes, such as the assignment of a struct.

use super::locate::Target;
use crate::machine::Machine;
use crate::plan::{Node, Reg, Request, Site};
use crate::races::Mark;
use kernlens_evidence::{Access, Usage};
use kernlens_lanes::{IntOp, Shape, Spare, Width};

/// The offset and size of each piece that is moved at once.
fn pieces(bytes: u64) -> impl DoubleEndedIterator<Item = (u64, u32)> {
    (0..bytes / 4).map(|word| (word * 4, 4)).chain((bytes / 4 * 4..bytes).map(|offset| (offset, 1)))
}

impl Machine<'_> {
    fn for_each_size(&mut self, bytes: Reg, site: Site, mut visit: impl FnMut(&mut Self, u64)) {
        self.report_unset(bytes, site, |_, _| Usage::Address);
        match self.uniform(bytes) {
            Some(0) => {}
            Some(bytes) => visit(self, bytes),
            None => self.for_each_value(bytes, self.active.mask.clone(), &mut |machine, bytes| {
                if bytes != 0 {
                    visit(machine, bytes)
                }
            }),
        }
    }

    pub(in crate::machine) fn copy(&mut self, node: &Node, target_align: u32, source_align: u32) {
        self.for_each_size(node.inputs[4], node.site, |machine, bytes| {
            let reading = Request::new(node.site, &node.inputs[2..], Access::read(bytes), source_align);
            let writing = Request::new(node.site, &node.inputs, Access::write(bytes), target_align);
            let mut unserved = machine.active.mask.clone();
            machine.for_each_target(&reading, |machine, source| {
                unserved.remove(&machine.active.mask);
                machine.watch(source, 0..bytes, Mark::Read);
                machine.for_each_target(&writing, |machine, target| {
                    machine.watch(target, 0..bytes, Mark::Write);
                    machine.copy_between(target, source, bytes);
                });
            });
            // As with a load, a read that is dropped gives zeros.
            let zero = machine.registers.spare(Spare::Copied, Width::Narrow);
            machine.registers.set(zero, Shape::uniform(0));
            machine.with_lanes(unserved, |machine| machine.fill_with(&writing, zero));
        });
    }

    fn copy_between(&mut self, target: &Target, source: &Target, bytes: u64) {
        let mut forwards = self.active.mask.clone();
        if target.object.home == source.object.home {
            let backwards = forwards
                .filter(|lane| (1..bytes).contains(&self.offset(target, lane).wrapping_sub(self.offset(source, lane))));
            forwards.remove(&backwards);
            self.with_lanes(backwards, |machine| {
                pieces(bytes).rev().for_each(|piece| machine.copy_piece(target, source, piece))
            });
        }
        self.with_lanes(forwards, |machine| pieces(bytes).for_each(|piece| machine.copy_piece(target, source, piece)));
        self.copy_provenance(target, source, bytes);
    }

    fn copy_piece(&mut self, target: &Target, source: &Target, (offset, size): (u64, u32)) {
        let copied = self.registers.spare(Spare::Copied, Width::Narrow);
        self.is_copying = true;
        self.read(source, offset, size, copied);
        self.write(target, offset, size, copied);
        self.is_copying = false;
        self.taints.clear(copied);
    }

    pub(in crate::machine) fn fill(&mut self, node: &Node, align: u32) {
        let word = self.registers.spare(Spare::Copied, Width::Narrow);
        self.apply_by(IntOp::Mul, word, node.inputs[2], 0x0101_0101);
        self.for_each_size(node.inputs[3], node.site, |machine, bytes| {
            machine.fill_with(&Request::new(node.site, &node.inputs, Access::write(bytes), align), word);
        });
        self.taints.clear(word);
    }

    fn fill_with(&mut self, request: &Request, word: Reg) {
        self.for_each_target(request, |machine, target| {
            machine.watch(target, 0..request.access.size, Mark::Write);
            pieces(request.access.size).for_each(|(offset, size)| machine.write(target, offset, size, word));
        });
    }
}
