//! Shows accesses to the race filter, or in a replay to the tracker.

use super::locate::Target;
use crate::batch::Batch;
use crate::findings::Key;
use crate::machine::Machine;
use crate::plan::{Motion, Node, Reg, Site};
use crate::races::{Clash, Filter, Mark, Order, Recorded, Sharing, Step, Surroundings, Witness};
use kernlens_evidence::{Access, Fault, Idiom, Race, RaceCause};
use kernlens_ir::scope;
use kernlens_lanes::Spare;
use std::ops::Range;

const ACCESSES_BETWEEN_LOOKS: u64 = 1024;

impl<'a> Machine<'a> {
    pub(in crate::machine) fn filter(&mut self) -> (Option<&mut Filter<'a>>, Surroundings<'_>) {
        (self.filter.as_mut(), self.pass.surroundings(&self.geometry, self.batch.index))
    }

    pub fn has_suspects(&self) -> bool {
        self.filter.as_ref().is_some_and(|filter| !filter.suspects.is_empty())
    }

    #[inline(always)]
    pub(in crate::machine) fn is_filtered(&self, target: &Target) -> bool {
        target.object.watch.is_some() && self.filter.is_some()
    }

    #[inline(always)]
    pub(in crate::machine) fn forget_raced(&mut self) {
        if !self.raced.is_empty() {
            self.raced.clear();
        }
    }

    /// Must be called for each access, with the part of it that is touched.
    #[inline(always)]
    pub(in crate::machine) fn watch(&mut self, target: &Target, part: Range<u64>, mark: Mark) {
        self.watch_as(target, part, mark, Sharing::Usual);
    }

    #[inline(never)]
    pub(in crate::machine) fn watch_as(&mut self, target: &Target, part: Range<u64>, mut mark: Mark, sharing: Sharing) {
        self.forget_raced();
        if let Some(watch) = target.object.watch.filter(|_| self.pass.words.is_some() && !target.access.atomic) {
            mark = self.mark_among_locks(target, &part, watch);
        }
        let (Some(watch), Some(filter)) = (target.object.watch, &mut self.filter) else { return };
        let offsets = target.offsets(&self.registers, part.start);
        let access = Recorded {
            site: target.site,
            mark,
            size: part.end - part.start,
            offsets,
            bounds: target.bounds(part),
            sharing,
        };
        filter.record(watch, access, &self.active, self.pass.surroundings(&self.geometry, self.batch.index));
    }

    /// For a store that has just been made: its mark, and whether its lanes collide but agree. Both spare a replay
    /// for the equal writes that correct kernels make.
    #[inline]
    pub(in crate::machine) fn classify_store(&mut self, target: &Target, motion: &Motion) -> (Mark, Sharing) {
        let Some(watch) = target.object.watch.filter(|_| !self.stage.checks.uniform_writes) else {
            return (Mark::Write, Sharing::Usual);
        };
        let watched = &self.stage.watched[watch];
        if let (&[(_, value)], false) = (&motion.parts[..], watched.is_local || watched.has_atomics)
            && target.is_aligned
            && motion.request.align >= motion.size
            && self.uniform(value).is_some_and(|value| self.pass.marks[watch].is_flag(motion.size, value))
        {
            return (Mark::Commuting, Sharing::Usual);
        }
        let collides = target.is_affine && Filter::may_collide(target.access.size, target.strides, &self.active);
        (Mark::Write, if collides && self.reads_back(target, motion) { Sharing::Joint } else { Sharing::Usual })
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
    pub(in crate::machine) fn track(&mut self, target: &Target, shift: u64, size: u32, value: Option<Reg>) {
        let (Some(watch), Some(tracker)) = (target.object.watch, &mut self.tracker) else { return };
        if !tracker.has_seen_enough(target.site)
            && tracker.may_follow(watch, self.batch.index, &target.bounds(shift..shift + u64::from(size)))
        {
            let mut witness = self.witness(target, Access { atomic: self.counts_as_atomic(target), ..target.access });
            for lane in self.active.mask.clone().iter() {
                witness.lane = lane as u32;
                let value = value.map_or(0, |value| self.value(value, lane));
                self.track_one(target, (self.offset(target, lane) + shift, size, value), witness);
            }
        }
    }

    fn is_swap_read(&self, site: Site) -> bool {
        self.stage.plan.swap_reads.binary_search(&site).is_ok()
    }

    /// Whether it is the read before a compare-and-swap, and that idiom is allowed.
    #[inline(always)]
    pub(in crate::machine) fn counts_as_atomic(&self, target: &Target) -> bool {
        self.stage.checks.allows(Idiom::CasRead) && !target.access.writes && self.is_swap_read(target.site)
    }

    pub(in crate::machine) fn step(&self, node: &Node, lane: usize, order: u64, scope: u64) -> Step {
        Step {
            batch: self.batch.index,
            lane: lane as u32,
            time: self.meetings.time,
            spot: (node.site, self.context()),
            order,
            scope,
        }
    }

    /// In a replay, the orders of the memory that these flags name.
    pub(in crate::machine) fn orders(&mut self, flags: u64) -> impl Iterator<Item = &mut Order> {
        self.tracker.iter_mut().flat_map(|tracker| &mut tracker.orders).filter(move |order| order.fence & flags != 0)
    }

    pub(in crate::machine) fn witness(&self, target: &Target, access: Access) -> Witness {
        Witness {
            spot: (target.site, self.context()),
            access,
            batch: self.batch.index,
            lane: 0,
            time: self.meetings.time,
            interval: target.object.watch.map_or(0, |watch| self.meetings.interval(self.stage.watched[watch].fence)),
            scope: scope::DEVICE as u8,
            bytes: 0,
            value: 0,
        }
    }

    pub(in crate::machine) fn track_one(&mut self, target: &Target, bytes: (u64, u32, u64), new: Witness) {
        let Some(watch) = target.object.watch else { return };
        let Some(mut tracker) = self.tracker.take() else { return };
        tracker.access(watch, bytes, new, |clash| self.report_race(target, &new, clash));
        // Code without loops gives the scheduler no turn, however long its races take to follow.
        if tracker.accesses.is_multiple_of(ACCESSES_BETWEEN_LOOKS) && self.pass.reason_to_stop().is_some() {
            tracker.has_given_up = true;
        }
        self.tracker = Some(tracker);
    }

    fn report_race(&mut self, target: &Target, new: &Witness, clash: Clash) {
        let Clash { offset, old, mut cause, mut culprits } = clash;
        // A barrier between the two was more likely meant to order them than an atomic that happens to lie there.
        if cause == Some(RaceCause::RelaxedOrder) && old.batch == new.batch && old.time < self.meetings.last_barrier {
            (cause, culprits) = (None, [None; 2]);
        }
        let partition = &self.stage.partition;
        let lane_of = |witness: &Witness| if witness.access.by_group { 0 } else { witness.lane as usize };
        let item = |batch: &Batch, witness: &Witness| partition.work_item(batch, lane_of(witness));
        let is_in_flight = old.access.by_group && old.batch == new.batch;
        // A group of one has done all its work before it starts a copy.
        if new.access.by_group && !is_in_flight && old.batch == new.batch && self.everyone.count == 1 {
            return;
        }
        let kind = if is_in_flight { RaceCause::CopyInFlight } else { RaceCause::NoBarrier }.kind();
        let key = Key { other: Some(old.spot), ..Key::at(kind, new.spot) };
        if !self.is_first_in_step(key, lane_of(new)) {
            return;
        }
        // Between two barriers, two work-items are listed once for each pair of places.
        let pair = (key, self.moment(lane_of(new)), (old.batch, old.lane));
        if self.is_listed(key, lane_of(new)) && !self.findings.pairs.insert(pair) {
            self.findings.add_to_count(key, self.batch.index, 1);
            return;
        }
        self.record(key, lane_of(new), 1, |machine| {
            let other_item = item(&partition.batch(old.batch), old);
            let is_swap_loop = [(old, new), (new, old)]
                .iter()
                .any(|(read, swap)| swap.access.atomic && machine.is_swap_read(read.spot.0));
            let size = machine.stage.limits.sub_group_size;
            let cause = match cause {
                _ if is_in_flight => RaceCause::CopyInFlight,
                _ if is_swap_loop => RaceCause::Idiom(Idiom::CasRead),
                Some(cause) => cause,
                None if other_item.group != item(&machine.batch, new).group => RaceCause::DifferentGroups,
                None if old.time < machine.meetings.last_barrier => RaceCause::WrongFence,
                None if old.time < machine.meetings.last_sub_group_barrier && old.lane / size != new.lane / size => {
                    RaceCause::DifferentSubGroups
                }
                None => RaceCause::NoBarrier,
            };
            Fault::Race(Box::new(Race {
                access: new.access,
                element: machine.stage.element(target.id, offset.wrapping_sub(target.object.start) as i64, 1),
                other_access: old.access,
                other_place: machine.stage.place(old.spot.0, old.spot.1),
                other_item,
                cause,
                culprits: culprits
                    .into_iter()
                    .flatten()
                    .map(|(site, context)| machine.stage.place(site, context))
                    .collect(),
            }))
        });
    }
}
