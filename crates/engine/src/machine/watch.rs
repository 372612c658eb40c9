//! Shows accesses to the race filter, or in a replay to the tracker.

use super::Machine;
use super::locate::Target;
use super::registers::Spare;
use crate::batch::Batch;
use crate::findings::Key;
use crate::plan::{Motion, Reg};
use crate::races::{Filter, Mark, Recorded, Surroundings, Witness};
use kernlens_evidence::{Access, Fault, Race, RaceCause};
use kernlens_lanes::Mask;
use std::ops::Range;

impl<'a> Machine<'a> {
    pub(super) fn filter(&mut self) -> (Option<&mut Filter<'a>>, Surroundings<'_>) {
        (self.filter.as_mut(), self.pass.surroundings(&self.geometry, self.batch.index))
    }

    #[inline(always)]
    pub(super) fn is_filtered(&self, target: &Target) -> bool {
        target.object.watch.is_some() && self.filter.is_some()
    }

    /// Must be called for each access, with the part of it that is touched.
    #[inline(never)]
    pub(super) fn watch(&mut self, target: &Target, part: Range<u64>, mark: Mark, is_joint: bool) {
        self.raced.clear();
        let (Some(watch), Some(filter)) = (target.object.watch, &mut self.filter) else { return };
        let offsets = target.offsets(&self.registers, part.start);
        let access = Recorded {
            site: target.site,
            mark,
            size: part.end - part.start,
            offsets,
            bounds: target.bounds(part),
            is_joint,
        };
        filter.record(watch, access, &self.active, self.pass.surroundings(&self.geometry, self.batch.index));
    }

    /// For a store that has just been made: its mark, and whether its lanes collide but agree. Both spare a replay
    /// for the equal writes that correct kernels make.
    #[inline]
    pub(super) fn classify_store(&mut self, target: &Target, motion: &Motion) -> (Mark, bool) {
        let Some(watch) = target.object.watch.filter(|_| !self.stage.checks.uniform_writes) else {
            return (Mark::Write, false);
        };
        let watched = &self.stage.watched[watch];
        if let (&[(_, value)], false) = (&motion.parts[..], watched.is_local || watched.has_atomics)
            && target.is_aligned
            && motion.request.align >= motion.size
            && self.uniform(value).is_some_and(|value| self.pass.marks[watch].is_flag(motion.size, value))
        {
            return (Mark::Commuting, false);
        }
        let collides = target.is_affine && Filter::may_collide(target.access.size, target.strides, &self.active);
        (Mark::Write, collides && self.reads_back(target, motion))
    }

    /// Whether each lane's value is the one that memory was left with.
    fn reads_back(&mut self, target: &Target, motion: &Motion) -> bool {
        motion.parts.iter().all(|&(shift, value)| {
            if target.single().is_some() && self.uniform(value).is_some() {
                return true;
            }
            let stored = self.registers.spare(Spare::Loaded, self.registers.width(value));
            self.gather(target, shift, motion.size, stored);
            self.active.mask.iter().all(|lane| self.value(stored, lane) == self.value(value, lane))
        })
    }

    /// Follows one scalar of each active lane's access. `value` is what a store writes.
    #[inline(never)]
    pub(super) fn track(&mut self, target: &Target, shift: u64, size: u32, value: Option<Reg>) {
        let (Some(watch), Some(tracker)) = (target.object.watch, &self.tracker) else { return };
        if tracker.may_follow(watch, self.batch.index, &target.bounds(shift..shift + u64::from(size))) {
            let mut witness = self.witness(target, target.access);
            for lane in self.active.mask.clone().iter() {
                witness.lane = lane as u32;
                let value = value.map_or(0, |value| self.value(value, lane));
                self.track_one(target, (self.offset(target, lane) + shift, size, value), witness);
            }
        }
    }

    pub(super) fn witness(&self, target: &Target, access: Access) -> Witness {
        Witness {
            spot: (target.site, self.context()),
            access,
            batch: self.batch.index,
            lane: 0,
            interval: self.meetings.interval(target.object.home),
            barriers: self.meetings.barriers,
            bytes: 0,
            value: 0,
        }
    }

    pub(super) fn track_one(&mut self, target: &Target, bytes: (u64, u32, u64), new: Witness) {
        let Some(watch) = target.object.watch else { return };
        let Some(mut tracker) = self.tracker.take() else { return };
        tracker.access(watch, bytes, new, |offset, old| self.report_race(target, offset, &new, old));
        self.tracker = Some(tracker);
    }

    fn report_race(&mut self, target: &Target, offset: u64, new: &Witness, old: &Witness) {
        let partition = &self.stage.partition;
        let lane_of = |witness: &Witness| if witness.access.by_group { 0 } else { witness.lane as usize };
        let item = |batch: &Batch, witness: &Witness| partition.work_item(batch, lane_of(witness));
        let is_in_flight = old.access.by_group && old.batch == new.batch;
        // A group of one has done all its work before it starts a copy.
        if new.access.by_group && !is_in_flight && old.batch == new.batch && self.everyone.count == 1 {
            return;
        }
        let kind = if is_in_flight { RaceCause::CopyInFlight } else { RaceCause::NoBarrier }.kind();
        let key = Key { kind, spot: new.spot, other: Some(old.spot) };
        let known = self.raced.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.raced.push((key, Mask::none(self.geometry.lanes)));
            self.raced.len() - 1
        });
        if self.raced[known].1.contains(lane_of(new)) {
            return;
        }
        self.raced[known].1.set(lane_of(new), true);
        self.record(key, lane_of(new), 1, |machine| {
            let other_item = item(&partition.batch(old.batch), old);
            let cause = match () {
                () if is_in_flight => RaceCause::CopyInFlight,
                () if other_item.group != item(&machine.batch, new).group => RaceCause::DifferentGroups,
                () if old.barriers != new.barriers => RaceCause::WrongFence,
                () => RaceCause::NoBarrier,
            };
            Fault::Race(Box::new(Race {
                access: new.access,
                element: machine.stage.element(target.id, offset.wrapping_sub(target.object.start) as i64, 1),
                other_access: old.access,
                other_place: machine.stage.place(old.spot.0, old.spot.1),
                other_item,
                cause,
            }))
        });
    }
}
