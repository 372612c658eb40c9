//! Shows atomics, fences and accesses to the [`Locks`](crate::races::Locks) of a pass that has them.

use super::locate::Target;
use crate::machine::Machine;
use crate::plan::{Node, Reg};
use crate::races::{Effect, Mark, Step};
use kernlens_lanes::Mask;
use std::ops::Range;

impl Machine<'_> {
    /// The mark that the filter gets for a plain access. Only what is under a lock may commute here.
    #[inline(never)]
    pub(super) fn mark_among_locks(&mut self, target: &Target, part: &Range<u64>, watch: usize) -> Mark {
        let own = if target.access.writes { Mark::Write } else { Mark::Read };
        let (Some(words), true) = (&self.pass.words, self.active.mask.iter().all(|lane| self.locks.is_held_by(lane)))
        else {
            return own;
        };
        let (words, offsets) = (&mut *words.lock().expect("no thread panicked"), target.offsets(&self.registers, 0));
        let is_vouched = self.active.mask.iter().all(|lane| {
            let offset = offsets.at(lane, &self.geometry);
            let bytes = (target.object.home, offset + part.start..offset + part.end);
            self.locks.vouch(words, bytes, self.stage.watched[watch].fence, lane)
        });
        if is_vouched { Mark::Commuting } else { own }
    }

    /// `counts` holds for the lanes whose atomic may take or give back a lock.
    #[inline(always)]
    pub(super) fn show_atomic_to_locks(
        &mut self,
        target: &Target,
        ([order, scope], effect): ([Reg; 2], Effect),
        counts: &Mask,
    ) {
        let Some(words) = &self.pass.words else { return };
        let (words, offsets) = (&mut *words.lock().expect("no thread panicked"), target.offsets(&self.registers, 0));
        let bytes = |lane| {
            let offset = offsets.at(lane, &self.geometry);
            (target.object.home, offset..offset + target.access.size)
        };
        let (mut idle, mut is_vouched) = (self.active.mask.clone(), true);
        idle.remove(counts);
        for lane in idle.iter().filter(|_| target.object.watch.is_some()) {
            is_vouched &= self.locks.idle_atomic(words, bytes(lane)).is_some();
        }
        for lane in counts.iter() {
            let [order, scope] = [order, scope].map(|register| self.registers.value(register, lane, &self.geometry));
            let step =
                Step { batch: self.batch.index, lane: lane as u32, time: 0, spot: (target.site, 0), order, scope };
            is_vouched &= self.locks.atomic(words, bytes(lane), step, effect).is_some();
        }
        if !is_vouched {
            self.pass.abandon();
        }
    }

    pub(in crate::machine) fn show_fence_to_locks(&mut self, node: &Node) {
        for lane in self.active.mask.iter() {
            let [flags, order, scope] = [0, 1, 2].map(|input| self.value(node.inputs[input], lane));
            self.locks.fence(lane, flags, order, scope);
        }
    }
}
