//! The happens-before order that atomics, fences and sub-group barriers make, for one kind of memory.
//!
//! A vector clock with an entry for each work-item would be far too large. Instead each release is a step on a chain,
//! and extends a chain whose last step it follows. A lock, a counter or a relay of flags then needs one chain, however
//! many work-items use it. An access is published by the later releases of its work-item, and after a barrier by those
//! of its group; it comes before whoever knows one of them.
//!
//! Sequential consistency is treated as acquire and release. An atomic orders every kind of memory, as it does on real
//! devices; a fence or barrier, only those in its flags.

use super::Witness;
use crate::findings::Spot;
use kernlens_ir::{order, scope};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The real order, or a stronger one that tells why the real one is not enough.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    Real,
    /// A fence and then an atomic of OpenCL C 1.x release to the device, and such an atomic acquires.
    Handover,
    WideScopes,
    /// Every atomic releases and acquires, for the device.
    AllOrdered,
}

/// An atomic, fence or barrier of one work-item.
#[derive(Clone, Copy)]
pub struct Step {
    pub batch: u64,
    pub lane: u32,
    /// Earlier accesses of the batch have a time up to this, and later ones above it.
    pub time: u64,
    pub spot: Spot,
    pub order: u64,
    pub scope: u64,
}

/// The memory, its batch if it is local, and the offset.
pub type Location = (crate::stage::Home, u64, u64);

/// How far each chain is known, by chain.
#[derive(Clone, Default)]
struct Clock(SmallVec<[(u32, u64); 2]>);

impl Clock {
    fn get(&self, chain: u32) -> u64 {
        self.0.binary_search_by_key(&chain, |entry| entry.0).map_or(0, |index| self.0[index].1)
    }

    fn learn(&mut self, chain: u32, step: u64) {
        match self.0.binary_search_by_key(&chain, |entry| entry.0) {
            Ok(index) => self.0[index].1 = self.0[index].1.max(step),
            Err(index) => self.0.insert(index, (chain, step)),
        }
    }

    fn join(&mut self, other: &Self) {
        if other.0.len() <= 2 {
            return other.0.iter().for_each(|&(chain, step)| self.learn(chain, step));
        }
        let (mut ours, mut joined) = (&self.0[..], Vec::with_capacity(self.0.len() + other.0.len()));
        for &(chain, mut step) in &other.0 {
            while let Some(&known) = ours.first().filter(|known| known.0 <= chain) {
                ours = &ours[1..];
                if known.0 == chain { step = step.max(known.1) } else { joined.push(known) }
            }
            joined.push((chain, step));
        }
        joined.extend_from_slice(ours);
        self.0 = SmallVec::from_slice(&joined);
    }
}

const SUB_GROUP: usize = 0;
const WORK_GROUP: usize = 1;
const DEVICE: usize = 2;

/// What a release hands on: the accesses of the work-item, its sub-group and its group before these times.
#[derive(Clone)]
struct Release {
    times: [u64; 3],
    known: Clock,
    level: usize,
    culprit: Option<Spot>,
}

/// Each is a time and a step.
type Publications = SmallVec<[(u64, u64); 1]>;

/// A work-item, a sub-group or a work-group.
#[derive(Default)]
struct Party {
    known: Clock,
    /// What relaxed reads have seen at each level, for a later fence to acquire.
    seen: [Clock; 3],
    /// The last releasing fence or barrier, for a later relaxed write to publish.
    fence: Option<Box<Release>>,
    /// Its accesses before this time came before its last barrier.
    barrier: u64,
    /// By chain, the steps that publish its accesses before a time, in order.
    published: SmallVec<[(u32, Publications); 1]>,
    /// The last release and acquire that this relation made stronger than they are.
    culprits: [Option<Spot>; 2],
}

#[derive(Default)]
struct Parties {
    items: FxHashMap<u32, Party>,
    sub_groups: FxHashMap<u32, Party>,
    group: Party,
}

/// What the releases that a location's value comes from have handed on, by level and party.
#[derive(Default)]
struct Sequence {
    device: Clock,
    narrower: FxHashMap<(u64, Option<u32>), Clock>,
    releaser: Option<(u64, u32)>,
}

pub struct Order {
    pub relation: Relation,
    /// The flag of the memory that it orders.
    pub fence: u64,
    sub_group_size: u32,
    has_narrow_scopes: bool,
    /// The last step of each chain.
    chains: Vec<u64>,
    batches: FxHashMap<u64, Parties>,
    locations: FxHashMap<Location, Sequence>,
}

pub fn acquires(order: u64) -> bool {
    matches!(order, order::ACQUIRE | order::ACQUIRE_RELEASE | order::SEQUENTIAL)
}

pub fn releases(order: u64) -> bool {
    matches!(order, order::RELEASE | order::ACQUIRE_RELEASE | order::SEQUENTIAL)
}

/// `None` for a scope of one work-item.
pub fn level(scope: u64) -> Option<usize> {
    match scope {
        scope::WORK_ITEM => None,
        scope::SUB_GROUP => Some(SUB_GROUP),
        scope::WORK_GROUP => Some(WORK_GROUP),
        _ => Some(DEVICE),
    }
}

impl Parties {
    fn of(&self, lane: u32, sub_group: u32) -> [Option<&Party>; 3] {
        [self.items.get(&lane), self.sub_groups.get(&sub_group), Some(&self.group)]
    }

    fn release(&self, step: Step, sub_group: u32, level: usize, culprit: Option<Spot>) -> Release {
        let parties = self.of(step.lane, sub_group);
        let mut known = Clock::default();
        parties.into_iter().flatten().for_each(|party| known.join(&party.known));
        Release {
            times: [step.time + 1, parties[1].map_or(0, |party| party.barrier), self.group.barrier],
            known,
            level,
            culprit,
        }
    }
}

impl Party {
    fn acquire_seen(&mut self, level: usize, culprit: Option<Spot>) {
        for seen in self.seen[..=level].iter_mut().map(std::mem::take).filter(|seen| !seen.0.is_empty()) {
            self.known.join(&seen);
            self.culprits[1] = culprit.or(self.culprits[1]);
        }
    }

    fn publish(&mut self, time: u64, chain: u32, step: u64, culprit: Option<Spot>) {
        let index = self.published.binary_search_by_key(&chain, |entry| entry.0).unwrap_or_else(|index| {
            self.published.insert(index, (chain, SmallVec::new()));
            index
        });
        let steps = &mut self.published[index].1;
        if steps.last().is_none_or(|last| last.0 < time) {
            steps.push((time, step));
            self.culprits[0] = culprit.or(self.culprits[0]);
        }
    }
}

impl Order {
    pub fn new(relation: Relation, fence: u64, sub_group_size: u32, has_narrow_scopes: bool) -> Self {
        let has_narrow_scopes = has_narrow_scopes && relation == Relation::Real;
        Self {
            relation,
            fence,
            sub_group_size,
            has_narrow_scopes,
            chains: Vec::new(),
            batches: FxHashMap::default(),
            locations: FxHashMap::default(),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.relation, self.fence, self.sub_group_size, self.has_narrow_scopes);
    }

    /// The level that a step works at in this relation, and the step if that or its order is more than it has.
    fn strength(&self, step: Step, has_order: bool) -> (Option<usize>, Option<Spot>) {
        let is_narrow = level(step.scope) != Some(DEVICE);
        match self.relation {
            Relation::Real => (level(step.scope), None),
            Relation::AllOrdered => (Some(DEVICE), (!has_order).then_some(step.spot)),
            Relation::Handover | Relation::WideScopes => (Some(DEVICE), is_narrow.then_some(step.spot)),
        }
    }

    fn party_at(&self, step: Step, level: usize) -> (u64, Option<u32>) {
        (step.batch, (level == SUB_GROUP).then_some(step.lane / self.sub_group_size))
    }

    pub fn read(&mut self, location: Location, step: Step) {
        let (Some(sequence), (Some(level), culprit)) =
            (self.locations.get(&location), self.strength(step, acquires(step.order)))
        else {
            return;
        };
        let clocks = [0, 1].map(|level| sequence.narrower.get(&self.party_at(step, level)));
        let item = self.batches.entry(step.batch).or_default().items.entry(step.lane).or_default();
        let is_acquire = match self.relation {
            Relation::Handover => step.order == order::LEGACY,
            relation => relation == Relation::AllOrdered || acquires(step.order),
        };
        for (seen, clock) in item.seen.iter_mut().zip([clocks[0], clocks[1], Some(&sequence.device)]).take(level + 1) {
            clock.into_iter().for_each(|clock| if is_acquire { item.known.join(clock) } else { seen.join(clock) });
        }
        item.culprits[1] = culprit.or(item.culprits[1]);
    }

    /// A write that is not part of an update ends the sequence of another work-item's release.
    pub fn write(&mut self, location: Location, step: Step, is_update: bool) {
        if !is_update
            && self.locations.get(&location).is_some_and(|sequence| sequence.releaser != Some((step.batch, step.lane)))
        {
            self.locations.remove(&location);
        }
        let (Some(level), culprit) = self.strength(step, releases(step.order)) else { return };
        let (is_release, carries_fences) = match self.relation {
            Relation::Handover => (false, step.order == order::LEGACY),
            relation => (relation == Relation::AllOrdered || releases(step.order), true),
        };
        let (sub_group, parties) = (step.lane / self.sub_group_size, self.batches.entry(step.batch).or_default());
        let fences = parties
            .of(step.lane, sub_group)
            .into_iter()
            .flatten()
            .filter_map(|party| party.fence.as_deref())
            .filter(|_| carries_fences && !is_release);
        let mut made: SmallVec<[Release; 2]> = fences
            .map(|fence| Release { level: fence.level.min(level), culprit: fence.culprit.or(culprit), ..fence.clone() })
            .collect();
        made.extend(is_release.then(|| parties.release(step, sub_group, level, culprit)));
        made.into_iter().for_each(|release| self.hand_on(location, step, release));
    }

    fn hand_on(&mut self, location: Location, step: Step, mut release: Release) {
        let narrower = [0, 1].map(|level| self.party_at(step, level));
        let sequence = self.locations.entry(location).or_default();
        let is_last = |entry: &&(u32, u64)| self.chains[entry.0 as usize] == entry.1;
        let followed = release.known.0.iter().find(is_last).map(|entry| entry.0);
        let at_level = if release.level == DEVICE {
            Some(&sequence.device)
        } else {
            sequence.narrower.get(&narrower[release.level])
        };
        let continued = at_level.and_then(|clock| clock.0.iter().rev().find(is_last)).map(|entry| entry.0);
        let chain = followed.or(continued).unwrap_or(self.chains.len() as u32);
        self.chains.resize(self.chains.len().max(chain as usize + 1), 0);
        self.chains[chain as usize] += 1;
        let number = self.chains[chain as usize];
        release.known.learn(chain, number);
        sequence.releaser = Some((step.batch, step.lane));
        if release.level == DEVICE {
            sequence.device.join(&release.known);
        }
        for party in
            narrower.into_iter().take(release.level + 1).filter(|_| self.has_narrow_scopes || release.level < DEVICE)
        {
            sequence.narrower.entry(party).or_default().join(&release.known);
        }

        let (parties, [own, sub_group, group]) = (self.batches.entry(step.batch).or_default(), release.times);
        let item = parties.items.entry(step.lane).or_default();
        // Through the location alone, the work-item has not learnt the chain's earlier steps.
        if followed.is_some() || continued.is_none() {
            item.known.learn(chain, number);
        }
        item.publish(own, chain, number, release.culprit);
        if sub_group > 0 {
            parties.sub_groups.entry(step.lane / self.sub_group_size).or_default().publish(
                sub_group,
                chain,
                number,
                release.culprit,
            );
        }
        if group > 0 {
            parties.group.publish(group, chain, number, release.culprit);
        }
    }

    pub fn fence(&mut self, step: Step) {
        let (Some(level), culprit) = self.strength(step, true) else { return };
        let parties = self.batches.entry(step.batch).or_default();
        if acquires(step.order) {
            parties.items.entry(step.lane).or_default().acquire_seen(level, culprit);
        }
        if releases(step.order) {
            let release = parties.release(step, step.lane / self.sub_group_size, level, culprit);
            parties.items.entry(step.lane).or_default().fence = Some(Box::new(release));
        }
    }

    /// Of the step's sub-group, or of its whole group. It is also a fence at its scope.
    pub fn barrier(&mut self, step: Step, of_sub_group: bool) {
        let ((level, culprit), size) = (self.strength(step, true), self.sub_group_size);
        let (own, parties) = (step.lane / size, self.batches.entry(step.batch).or_default());
        let mut joined = if of_sub_group {
            parties.sub_groups.remove(&own).unwrap_or_default()
        } else {
            std::mem::take(&mut parties.group)
        };
        let mut absorb = |member: &mut Party| {
            level.into_iter().for_each(|level| member.acquire_seen(level, culprit));
            joined.known.join(&std::mem::take(&mut member.known));
            joined.culprits[1] = member.culprits[1].or(joined.culprits[1]);
        };
        if of_sub_group {
            (own * size..(own + 1) * size)
                .for_each(|lane| parties.items.get_mut(&lane).into_iter().for_each(&mut absorb));
        } else {
            parties.items.values_mut().chain(parties.sub_groups.values_mut()).for_each(absorb);
        }
        joined.barrier = step.time + 1;
        // A fence that reaches no further than the barrier itself adds nothing.
        if let Some(level) = level.filter(|&level| level > if of_sub_group { SUB_GROUP } else { WORK_GROUP }) {
            let mut known = joined.known.clone();
            known.join(&parties.group.known);
            let times = if of_sub_group { [0, joined.barrier, parties.group.barrier] } else { [0, 0, joined.barrier] };
            joined.fence = Some(Box::new(Release { times, known, level, culprit }));
        }
        *(if of_sub_group { parties.sub_groups.entry(own).or_default() } else { &mut parties.group }) = joined;
    }

    /// Keeps only what later batches can ask about.
    pub fn end_batch(&mut self, batch: u64) {
        let Some(parties) = self.batches.get_mut(&batch) else { return };
        parties.items.retain(|_, item| !item.published.is_empty());
        parties.items.shrink_to_fit();
        let is_silent = parties.items.is_empty()
            && parties.group.published.is_empty()
            && parties.sub_groups.values().all(|party| party.published.is_empty());
        if is_silent || self.fence == kernlens_ir::fence::LOCAL {
            self.batches.remove(&batch);
        }
    }

    /// If an access comes before a later one: the steps on the way that this relation has made stronger.
    pub fn path(&self, old: &Witness, new: &Witness) -> Option<[Option<Spot>; 2]> {
        let parties = |witness: &Witness| {
            Some(self.batches.get(&witness.batch)?.of(witness.lane, witness.lane / self.sub_group_size))
        };
        let (publishers, knowers) = (parties(old)?, parties(new)?);
        let is_same_sub_group =
            (old.batch, old.lane / self.sub_group_size) == (new.batch, new.lane / self.sub_group_size);
        if is_same_sub_group && publishers[1].is_some_and(|party| old.time < party.barrier) {
            return Some([None; 2]);
        }
        for publisher in publishers.into_iter().flatten() {
            for (chain, steps) in &publisher.published {
                let Some(&(_, first)) = steps.get(steps.partition_point(|step| step.0 <= old.time)) else { continue };
                if let Some(knower) = knowers.into_iter().flatten().find(|knower| knower.known.get(*chain) >= first) {
                    return Some([publisher.culprits[0], knower.culprits[1]]);
                }
            }
        }
        None
    }
}
