//! Loads and stores.

use super::locate::Target;
use crate::machine::Machine;
use crate::memory::Region;
use crate::plan::Motion;
use crate::races::{Mark, Sharing};
use crate::stage::{Home, Object, Stage};
use kernlens_ir::Space;
use kernlens_lanes::{Form, Shape, Spare};

/// A buffer whose accesses need no check but for bounds and alignment.
pub struct Plain<'a> {
    region: &'a Region,
    address: u64,
    size: u64,
    start: u64,
    is_writable: bool,
}

impl<'a> Plain<'a> {
    pub fn new(stage: &'a Stage, object: &Object) -> Option<Self> {
        let Home::Shared(index) = object.home else { return None };
        let (shared, &Object { address, size, start, .. }) = (&stage.shared[index], object);
        let is_plain =
            object.has_plain_reads() && object.space != Space::Private && shared.buffer.partly_set().is_none();
        let is_writable = object.writable && !object.polled && shared.snapshot.is_none();
        is_plain.then_some(Self { region: &shared.buffer.region, address, size, start, is_writable })
    }
}

impl<'a> Machine<'a> {
    /// The buffer and offset of an access that is the same for all lanes, and right.
    #[inline(always)]
    fn plain(&self, motion: &Motion) -> Option<(&Plain<'a>, u64)> {
        let (request, registers) = (&motion.request, &self.registers);
        let is_simple = registers.form(request.tag) == Form::Uniform
            && registers.form(request.address) == Form::Uniform
            && !self.taints.any();
        let plain = self.plain.get(is_simple.then(|| registers.base(request.tag))? as usize)?.as_ref()?;
        let address = registers.base(request.address);
        let offset = address.wrapping_sub(plain.address).wrapping_add(request.skip);
        let is_right =
            offset <= plain.size.checked_sub(request.access.size)? && address & u64::from(request.align - 1) == 0;
        (is_right && !matches!(request.space, Space::Local | Space::Private)).then_some((plain, plain.start + offset))
    }

    #[inline(always)]
    pub(in crate::machine) fn load(&mut self, motion: &Motion) {
        match (&motion.parts[..], self.plain(motion)) {
            (&[(_, out)], Some((plain, offset))) => {
                self.registers.set(out, Shape::uniform(plain.region.read(offset, motion.size)))
            }
            _ => self.load_in_general(motion),
        }
    }

    #[inline(never)]
    fn load_in_general(&mut self, motion: &Motion) {
        if self.taints.any() {
            motion.parts.iter().for_each(|&(_, out)| self.taints.clear(out));
        }
        let is_done = self.locate(
            &motion.request,
            #[inline(always)]
            |machine, target| {
                machine.watch_load(target, motion);
                for &(shift, out) in &motion.parts {
                    machine.read(target, shift, motion.size, out);
                }
            },
        );
        if !is_done {
            self.load_piecemeal(motion);
        }
    }

    /// Lanes whose access is dropped get zero.
    #[inline(never)]
    fn load_piecemeal(&mut self, motion: &Motion) {
        motion.parts.iter().for_each(|&(_, out)| self.registers.set(out, Shape::uniform(0)));
        if self.stage.is_classic && self.tracks_unset() {
            self.unset_failing_loads(motion);
        }
        self.sort_out(&motion.request, &mut |machine, target| {
            machine.watch_load(target, motion);
            for &(shift, out) in &motion.parts {
                let loaded = machine.registers.spare(Spare::Loaded, machine.registers.width(out));
                machine.read(target, shift, motion.size, loaded);
                machine.merge(out, loaded, &machine.active.mask.clone());
                machine.taints.clear(loaded);
            }
        });
    }

    #[inline(always)]
    pub(in crate::machine) fn store(&mut self, motion: &Motion) {
        match (&motion.parts[..], self.plain(motion)) {
            (&[(_, value)], Some((plain, offset))) if plain.is_writable => {
                plain.region.write(offset, motion.size, self.value(value, self.active.last))
            }
            _ => self.store_in_general(motion),
        }
    }

    #[inline(never)]
    fn store_in_general(&mut self, motion: &Motion) {
        self.for_each_target(
            &motion.request,
            #[inline(always)]
            |machine, target| {
                machine.forget_raced();
                for run in &motion.runs {
                    machine.prepare_to_write(target, run.start, (run.end - run.start) as u32);
                }
                for &(shift, value) in &motion.parts {
                    machine.write_prepared(target, shift, motion.size, value);
                }
                if machine.is_filtered(target) {
                    let (mark, sharing) = machine.classify_store(target, motion);
                    machine.watch_motion(target, motion, mark, sharing);
                }
            },
        );
        if self.taints.any() && self.stage.is_classic {
            self.report_dropped_unset(motion);
        }
    }

    #[inline(always)]
    fn watch_load(&mut self, target: &Target, motion: &Motion) {
        if target.object.watch.is_some() {
            self.watch_motion(
                target,
                motion,
                if self.counts_as_atomic(target) { Mark::Commuting } else { Mark::Read },
                Sharing::Usual,
            );
        }
    }

    #[inline(always)]
    fn watch_motion(&mut self, target: &Target, motion: &Motion, mark: Mark, sharing: Sharing) {
        for run in &motion.runs {
            self.watch_as(target, run.clone(), mark, sharing);
        }
    }
}
