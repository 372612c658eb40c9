//! Moves one scalar for each lane between a register and memory that has been located, with its unset bits.

use super::locate::Target;
use crate::Buffer;
use crate::batch::Offsets;
use crate::findings::Key;
use crate::machine::Machine;
use crate::memory::{Definedness, Local, Origin, Snapshot, Unset, ones};
use crate::plan::Reg;
use crate::stage::{Home, Stage};
use kernlens_evidence::{Kind, Usage};
use kernlens_lanes::{Input, IntOp, Mask, Shape, Spare, Width, lanes_of, lanes_of_mut};

/// Global and local memory are flat; private memory is not.
#[inline(always)]
pub fn flat<'m>(stage: &'m Stage, locals: &'m [Local], home: Home) -> &'m Buffer {
    match home {
        Home::Shared(index) => &stage.shared[index].buffer,
        Home::Local(index) => &locals[index].buffer,
        Home::Private(_) | Home::Nowhere => unreachable!("this memory is not flat"),
    }
}

fn join_halves(out: &mut [u64], low: Input, high: Input) {
    out.fill(0);
    for (half, shift) in [(low, 0), (high, 32)] {
        match half {
            Input::Same(bits) => out.iter_mut().for_each(|out| *out |= bits << shift),
            Input::Lanes(row) => {
                out.iter_mut().zip(lanes_of::<u32>(row)).for_each(|(out, &bits)| *out |= u64::from(bits) << shift)
            }
        }
    }
}

impl Machine<'_> {
    /// Offsets in the form that gathering and scattering need: `None` stands for the expanded address register.
    #[inline(always)]
    fn regular_offsets(&mut self, target: &Target, shift: u64) -> Option<Offsets<'static>> {
        if target.is_affine && self.geometry.is_linear_in_chunks(target.strides) {
            return Some(Offsets::Affine { base: target.base + shift as i64, strides: target.strides });
        }
        self.registers.expand(target.address, &self.geometry);
        None
    }

    /// Reads the bytes that lie `shift` into the access. The register must have no unset bits yet.
    #[inline(always)]
    pub(in crate::machine) fn read(&mut self, target: &Target, shift: u64, size: u32, out: Reg) {
        if let Home::Private(index) = target.object.home {
            return self.read_private(index, target, shift, size, out);
        }
        let buffer = flat(self.stage, &self.locals, target.object.home);
        let may_be_unset = buffer.partly_set().is_some();
        match target.single() {
            Some(offset) => self.registers.set(out, Shape::uniform(buffer.region.read(offset + shift, size))),
            None => self.gather(target, shift, size, out),
        }
        if may_be_unset && !self.is_set(target, shift, size) {
            self.taint_loaded(target, shift, size, out);
        }
        if self.tracker.is_some() {
            self.track(target, shift, size, None);
        }
    }

    #[inline(never)]
    pub(in crate::machine) fn gather(&mut self, target: &Target, shift: u64, size: u32, out: Reg) {
        let regular = self.regular_offsets(target, shift);
        let mut lanes = self.registers.take(out);
        let offsets = regular
            .unwrap_or_else(|| Offsets::listed(self.registers.lanes(target.address), target.bias.wrapping_sub(shift)));
        flat(self.stage, &self.locals, target.object.home).region.gather(
            size,
            offsets,
            &self.active,
            &self.geometry,
            &mut lanes,
        );
        self.registers.put(out, lanes);
    }

    /// Whether every byte of flat memory that the active lanes access has been written, or that is not checked.
    #[inline(never)]
    pub(in crate::machine) fn is_set(&self, target: &Target, shift: u64, size: u32) -> bool {
        let Some(defined) =
            flat(self.stage, &self.locals, target.object.home).partly_set().filter(|_| self.tracks_unset())
        else {
            return true;
        };
        let bounds = target.bounds(shift..shift + u64::from(size));
        if bounds.end - bounds.start <= 64 * self.active.count as u64 && defined.is_set(bounds) {
            return true;
        }
        if self.are_lanes_set(defined, target, shift, size) {
            return true;
        }
        let mut is_set = true;
        target
            .offsets(&self.registers, shift)
            .for_each_run(size.into(), &self.active, &self.geometry, |run| is_set &= defined.is_set(run));
        is_set
    }

    /// A quick test for lanes that lie apart. It may say no though they are set.
    #[inline(always)]
    fn are_lanes_set(&self, defined: &Definedness, target: &Target, shift: u64, size: u32) -> bool {
        let lanes = self.active.first..self.active.last + 1;
        match target.offsets(&self.registers, shift) {
            Offsets::Affine { strides, .. } if strides[0].unsigned_abs() <= size => false,
            offsets if !self.active.is_unbroken() => {
                defined.are_set(self.active.mask.iter().map(|lane| offsets.at(lane, &self.geometry)), size)
            }
            Offsets::Affine { base, strides } if self.geometry.is_linear(strides) => {
                defined.are_set(lanes.map(|lane| (base + lane as i64 * i64::from(strides[0])) as u64), size)
            }
            Offsets::Listed { addresses, bias } => {
                defined.are_set(addresses[lanes].iter().map(|address| address.wrapping_sub(bias)), size)
            }
            offsets => defined.are_set(lanes.map(|lane| offsets.at(lane, &self.geometry)), size),
        }
    }

    #[inline(never)]
    fn read_private(&mut self, index: usize, target: &Target, shift: u64, size: u32, out: Reg) {
        let private = &self.privates[index];
        if let Some(offset) =
            target.single().map(|offset| offset + shift).filter(|offset| offset.is_multiple_of(size.min(4).into()))
        {
            let (bit, needed) = (offset % 4 * 8, if self.tracks_unset() { ones(size.min(4)) } else { 0 });
            let row =
                |offset| private.set_row(offset, (needed << bit) as u32, &self.active.mask).map(|row| row.input());
            let high = if size == 8 { row(offset + 4) } else { Some(Input::Same(0)) };
            match (row(offset), high) {
                (Some(Input::Same(low)), Some(Input::Same(high))) => {
                    return self.registers.set(out, Shape::uniform((high << 32 | low) >> bit & ones(size)));
                }
                (Some(Input::Lanes(row)), Some(_)) if size <= 4 => {
                    let mut lanes = self.registers.take(out);
                    let values = lanes_of_mut::<u32>(&mut lanes).iter_mut().zip(lanes_of::<u32>(row));
                    kernlens_lanes::dispatch(
                        #[inline(always)]
                        || values.for_each(|(out, row)| *out = row >> bit & ones(size) as u32),
                    );
                    return self.registers.put(out, lanes);
                }
                (Some(low), Some(high)) if self.active.count > 1 => {
                    let mut lanes = self.registers.take(out);
                    join_halves(lanes_of_mut(&mut lanes), low, high);
                    return self.registers.put(out, lanes);
                }
                _ => {}
            }
        }
        let mut unset = 0;
        if self.are_private_words(target, shift, size) {
            let (private, mut lanes) = (&self.privates[index], self.registers.take(out));
            let offsets = Offsets::listed(self.registers.lanes(target.address), target.bias.wrapping_sub(shift));
            let offset = |lane| offsets.at(lane, &self.geometry);
            unset = private.read_words(&self.active.mask, offset, lanes_of_mut(&mut lanes)).into();
            self.registers.put(out, lanes);
        } else {
            self.registers.fill(out, &self.active, |registers, lane| {
                let offset = target.offsets(registers, shift).at(lane, &self.geometry);
                let (value, bits) = self.privates[index].peek(offset, size, lane);
                unset |= bits;
                value
            });
        }
        if unset != 0 && self.tracks_unset() {
            self.taint_loaded(target, shift, size, out);
        }
    }

    /// Whether several lanes each access a whole cell of private memory, at an address that is in lanes.
    fn are_private_words(&self, target: &Target, shift: u64, size: u32) -> bool {
        size == 4 && self.active.count > 1 && !target.is_affine && (target.bits | target.bias | shift).is_multiple_of(4)
    }

    #[inline(never)]
    fn taint_loaded(&mut self, target: &Target, shift: u64, size: u32, out: Reg) {
        let (context, mut last) = (self.context(), None);
        let bounds = target.bounds(shift..shift + u64::from(size));
        let is_blank = self.is_dense_buffer(target)
            && bounds.end - bounds.start <= 64 * self.active.count as u64
            && flat(self.stage, &self.locals, target.object.home).partly_set().is_some_and(|set| set.is_unset(bounds));
        for lane in self.active.mask.iter() {
            let offset = self.offset(target, lane) + shift;
            if is_blank {
                let origin =
                    Origin { site: target.site, context, object: target.id, offset: offset - target.object.start };
                self.taints.set(out, lane, Unset { origin: Some(origin), ..Unset::fresh(ones(size)) });
                continue;
            }
            let Some(found) = self.unset_in(target.object.home, offset, size, lane) else { continue };
            // Neighbouring lanes often find the same, and telling padding is slow.
            let unset = match last {
                Some((same, unset)) if same == (offset, found) => unset,
                _ => self.with_origin(found, target, offset, context),
            };
            last = Some(((offset, found), unset));
            self.taints.set(out, lane, unset);
        }
    }

    fn is_dense_buffer(&self, target: &Target) -> bool {
        matches!(target.object.home, Home::Shared(_)) && self.stage.is_dense(target.id)
    }

    /// The unset bits of a value in memory, if it has any and they are checked.
    pub(in crate::machine) fn unset_in(&self, home: Home, offset: u64, size: u32, lane: usize) -> Option<Unset> {
        let unset = if let Home::Private(index) = home {
            let (_, bits) = self.privates[index].peek(offset, size, lane);
            (bits != 0).then(|| self.privates[index].source(offset, bits, lane))?
        } else {
            let defined = flat(self.stage, &self.locals, home)
                .partly_set()
                .filter(|defined| !defined.is_set(offset..offset + u64::from(size)))?;
            if self.stage.is_trial && self.tracks_unset() && matches!(home, Home::Local(_)) {
                // Telling padding from data would need the offset within one group's copy.
                self.pass.abandon();
                return None;
            }
            let bytes = (offset..offset + u64::from(size)).filter(|&byte| !defined.is_set(byte..byte + 1));
            bytes.fold(Unset::default(), |all, byte| {
                let unset = if let Home::Local(index) = home {
                    self.locals[index].unset_byte(byte)
                } else {
                    Unset::fresh(0xff)
                };
                all.join(Unset { bits: unset.bits << (8 * (byte - offset)), ..unset })
            })
        };
        Some(unset).filter(|unset| unset.bits != 0 && self.tracks_unset())
    }

    fn first_data_byte(&self, target: &Target, offset: u64, bits: u64) -> Option<u64> {
        // Objects are also copied byte by byte.
        let is_copy = self.is_copying || target.access.by_group || target.access.size == 1;
        self.stage.first_data_byte(target.id, offset, bits, is_copy)
    }

    /// Makes this read the origin of unset bits that have none.
    pub(in crate::machine) fn with_origin(&self, unset: Unset, target: &Target, offset: u64, context: u32) -> Unset {
        let offset = offset - target.object.start;
        let data = self.first_data_byte(target, offset, unset.bits);
        let first = data.unwrap_or(offset + u64::from(unset.bits.trailing_zeros() / 8));
        let origin = unset.origin.unwrap_or(Origin { site: target.site, context, object: target.id, offset: first });
        Unset { bits: unset.bits, origin: Some(origin), is_padding: unset.is_padding || data.is_none() }
    }

    /// Writes the bytes that lie `shift` into the access.
    #[inline(always)]
    pub(in crate::machine) fn write(&mut self, target: &Target, shift: u64, size: u32, value: Reg) {
        self.prepare_to_write(target, shift, size);
        self.write_prepared(target, shift, size, value);
    }

    #[inline(always)]
    pub(in crate::machine) fn write_prepared(&mut self, target: &Target, shift: u64, size: u32, value: Reg) {
        if target.object.polled {
            self.note_change(target, shift, size, value);
        }
        if let Home::Private(index) = target.object.home {
            self.write_private(index, target, shift, size, value);
        } else {
            match target.single() {
                Some(offset) => flat(self.stage, &self.locals, target.object.home).region.write(
                    offset + shift,
                    size,
                    self.value(value, self.active.last),
                ),
                None => self.scatter(target, shift, size, value),
            }
            if self.tracker.is_some() {
                self.track(target, shift, size, Some(value));
            }
        }
        if let Some(lanes) = self.taints.tainted(value, &self.active.mask) {
            self.write_taints(target, shift, size, value, &lanes);
        }
    }

    #[inline(never)]
    fn scatter(&mut self, target: &Target, shift: u64, size: u32, value: Reg) {
        let regular = self.regular_offsets(target, shift);
        self.registers.expand(value, &self.geometry);
        let offsets = regular
            .unwrap_or_else(|| Offsets::listed(self.registers.lanes(target.address), target.bias.wrapping_sub(shift)));
        flat(self.stage, &self.locals, target.object.home).region.scatter(
            size,
            offsets,
            &self.active,
            &self.geometry,
            self.registers.lanes(value),
        );
    }

    /// Keeps the old bytes of flat memory if the launch may be replayed, and counts the bytes as set.
    #[inline(always)]
    pub(in crate::machine) fn prepare_to_write(&mut self, target: &Target, shift: u64, size: u32) {
        if let Home::Private(_) = target.object.home {
            return;
        }
        let buffer = flat(self.stage, &self.locals, target.object.home);
        let snapshot = if let Home::Shared(index) = target.object.home {
            self.stage.shared[index].snapshot.as_ref()
        } else {
            None
        };
        if snapshot.is_some() || buffer.partly_set().is_some() {
            self.update_shadows(buffer, snapshot, target, shift, size);
        }
    }

    #[inline(never)]
    fn update_shadows(&self, buffer: &Buffer, snapshot: Option<&Snapshot>, target: &Target, shift: u64, size: u32) {
        let (offsets, bounds) = (target.offsets(&self.registers, shift), target.bounds(shift..shift + u64::from(size)));
        match snapshot {
            Some(snapshot) if Snapshot::is_small(&bounds) => snapshot.keep(buffer, bounds),
            Some(snapshot) => {
                offsets.for_each_run(size.into(), &self.active, &self.geometry, |run| snapshot.keep(buffer, run))
            }
            None => {}
        }
        // Local memory is mostly written many times over.
        let is_rewritten = |defined: &Definedness| {
            matches!(target.object.home, Home::Local(_)) && self.are_lanes_set(defined, target, shift, size)
        };
        if let Some(defined) = buffer.partly_set().filter(|defined| !is_rewritten(defined)) {
            let (is_shared, mut newly_set) = (self.is_contested(target.object.home), 0);
            offsets.for_each_run(size.into(), &self.active, &self.geometry, |run| {
                newly_set += defined.set(run, is_shared)
            });
            match target.object.home {
                Home::Shared(index) if is_shared => self.newly_set[index].update(|count| count + newly_set),
                _ => defined.count_as_set(newly_set),
            }
        }
    }

    /// Must be called before the machine is dropped.
    pub fn count_newly_set(&self) {
        for (shared, count) in self.stage.shared.iter().zip(&self.newly_set).filter(|(_, count)| count.get() != 0) {
            shared.buffer.partly_set().into_iter().for_each(|defined| defined.count_as_set(count.take()));
        }
    }

    /// Whether other threads may be using this memory.
    #[inline(always)]
    pub(in crate::machine) fn is_contested(&self, home: Home) -> bool {
        matches!(home, Home::Shared(_)) && self.pass.is_parallel()
    }

    #[inline(never)]
    fn write_private(&mut self, index: usize, target: &Target, shift: u64, size: u32, value: Reg) {
        if target.single().is_none() && self.are_private_words(target, shift, size) {
            self.registers.expand(value, &self.geometry);
            let offsets = Offsets::listed(self.registers.lanes(target.address), target.bias.wrapping_sub(shift));
            let offset = |lane| offsets.at(lane, &self.geometry);
            return self.privates[index].write_words(&self.active.mask, offset, lanes_of(self.registers.lanes(value)));
        }
        if let Some(offset) = target.single().map(|offset| offset + shift)
            && size < 4
            && offset.is_multiple_of(size.into())
            && self.active.count > 1
        {
            self.registers.expand(value, &self.geometry);
            let values = lanes_of(self.registers.lanes(value));
            return self.privates[index].write_field(offset, size, values, &self.active.mask);
        }
        let whole_rows =
            target.single().map(|offset| offset + shift).filter(|offset| offset.is_multiple_of(4) && size >= 4);
        let Some(offset) = whole_rows.filter(|_| self.active.count > 1) else {
            let offsets = target.offsets(&self.registers, shift);
            for lane in self.active.mask.iter() {
                let value = self.registers.value(value, lane, &self.geometry);
                self.privates[index].poke(offsets.at(lane, &self.geometry), size, lane, value, None);
            }
            return;
        };
        for half in 0..u64::from(size / 4) {
            let mut word = value;
            if size == 8 {
                let shifted = self.registers.spare(Spare::Tested, Width::Wide);
                word = self.registers.spare(Spare::Tested, Width::Narrow);
                self.apply_by(IntOp::UnsignedShiftRight, shifted, value, 32 * half);
                self.apply(kernlens_lanes::Operation::Cast(kernlens_lanes::Cast::Truncate), word, [shifted, shifted]);
                [shifted, word].into_iter().for_each(|spare| self.taints.clear(spare));
            }
            self.registers.prepare(word, &self.geometry);
            self.privates[index].write_row(offset + 4 * half, self.registers.input(word), &self.active.mask);
        }
    }

    #[inline(never)]
    fn write_taints(&mut self, target: &Target, shift: u64, size: u32, value: Reg, lanes: &Mask) {
        let is_data = |unset: &Unset| !unset.is_padding && unset.bits & 0xff != 0;
        if self.is_dense_buffer(target) && !self.stage.is_classic && self.taints.all(value, lanes, is_data) {
            return self.report_unset_lanes(value, lanes, target.site, &|machine, lane| {
                let byte = machine.offset(target, lane) + shift - target.object.start;
                Usage::Stored(machine.stage.element(target.id, byte as i64, 1))
            });
        }
        for lane in lanes.iter() {
            let unset = self.taints.at(value, lane).copied().unwrap_or_default();
            self.store_unset(target, self.offset(target, lane) + shift, size, lane, unset);
        }
    }

    /// Follows the write of a value that has unset bits. In global memory that is a fault, and they count as set.
    pub(in crate::machine) fn store_unset(
        &mut self,
        target: &Target,
        offset: u64,
        size: u32,
        lane: usize,
        unset: Unset,
    ) {
        let unset = Unset { bits: unset.bits & ones(size), ..unset };
        match target.object.home {
            Home::Private(index) => {
                let (value, _) = self.privates[index].peek(offset, size, lane);
                self.privates[index].poke(offset, size, lane, value, Some(&unset));
            }
            Home::Local(index) => self.locals[index].store_unset(offset, size, unset),
            _ if unset.is_padding => {}
            _ => {
                let Some(mut byte) = self.first_data_byte(target, offset - target.object.start, unset.bits) else {
                    return;
                };
                if self.stage.is_classic && !target.access.by_group {
                    if !self.is_first_in_step(Key::at(Kind::Uninitialized, (target.site, 0)), lane) {
                        return;
                    }
                    byte = self.offset(target, lane) - target.object.start;
                }
                self.report_unset_value(unset, target.site, lane, &|machine, _| {
                    Usage::Stored(machine.stage.element(target.id, byte as i64, 1))
                });
            }
        }
    }

    pub(in crate::machine) fn peek(&self, home: Home, offset: u64, size: u32, lane: usize) -> u64 {
        match home {
            Home::Private(index) => self.privates[index].peek(offset, size, lane).0,
            _ => flat(self.stage, &self.locals, home).region.read(offset, size),
        }
    }

    /// Comparing costs as much as the store, so it is done only when a loop seems to be waiting.
    fn note_change(&mut self, target: &Target, shift: u64, size: u32, value: Reg) {
        let differs = |lane| {
            self.peek(target.object.home, self.offset(target, lane) + shift, size, lane)
                != self.value(value, lane) & ones(size)
        };
        self.changes += u64::from(!self.waiting.is_watching || self.active.mask.iter().any(differs));
    }
}
