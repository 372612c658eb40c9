//! The exact test: for each suspected byte, enough of its history to name every pair of sites that race on it.

use super::order::{Order, Relation, level};
use super::suspects::Signature;
use super::{Suspects, WORD_CELLS};
use crate::findings::Spot;
use crate::plan::Site;
use crate::stage::{Stage, Watched};
use kernlens_evidence::{Access, Idiom, RaceCause};
use kernlens_ir::fence;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many words of each group of suspects are followed in the first replay, and at most in a later one.
const FIRST_SLICE: usize = 2048;
const LARGEST_SLICE: usize = 1 << 15;
/// After this many accesses with nothing new, only the sites that have shown no race yet are followed.
const COUNTING_BUDGET: u64 = 1 << 17;

/// A word that races keeps no more witnesses than this, or the pairs of sites would be too many to read.
const MOST_ON_RACY_WORD: usize = 48;

/// With atomics that order, no few witnesses stand for all. This many are kept of each site, the first and the latest.
const MOST_ALIKE: usize = 64;

/// One access to up to four aligned bytes.
#[derive(Clone, Copy)]
pub struct Witness {
    pub spot: Spot,
    pub access: Access,
    pub batch: u64,
    /// An asynchronous copy has a number past the last lane.
    pub lane: u32,
    /// The batch's time now, and just after its last barrier that fenced this memory.
    pub time: u64,
    pub interval: u64,
    /// Of an atomic.
    pub scope: u8,
    /// 0xff for each byte that is accessed.
    pub bytes: u32,
    pub value: u32,
}

impl Witness {
    fn is_before(&self, later: &Self) -> bool {
        self.batch == later.batch && (self.lane == later.lane || self.interval < later.interval)
    }

    /// Whether both are atomic, each with a scope that includes the other.
    fn is_atomic_with(&self, other: &Self, sub_group_size: u32) -> bool {
        let shared = [
            (self.batch, self.lane / sub_group_size) == (other.batch, other.lane / sub_group_size),
            self.batch == other.batch,
            true,
        ];
        [self, other].iter().all(|one| one.access.atomic && level(one.scope.into()).is_some_and(|level| shared[level]))
    }

    fn is_plain_write(&self) -> bool {
        self.access.writes && !self.access.atomic && !self.access.by_group
    }

    fn is_alike(&self, other: &Self) -> bool {
        (self.spot, self.bytes, self.access) == (other.spot, other.bytes, other.access)
    }
}

/// A race of a new access with an old one.
pub struct Clash<'a> {
    pub offset: u64,
    pub old: &'a Witness,
    /// Where atomics explain it.
    pub cause: Option<RaceCause>,
    pub culprits: [Option<Spot>; 2],
}

pub struct Tracker {
    /// For each kind of memory that is watched: the real order if the kernel can make any, and others at need.
    pub orders: Vec<Order>,
    sub_group_size: u32,
    allows_handover: bool,
    /// Whether two plain accesses have raced.
    has_plain_races: bool,
    watched: Vec<Watched>,
    excuses_equal_writes: bool,
    suspects: Suspects,
    slice: usize,
    /// For each watched object, the units to follow and the groups that they belong to.
    focus: Vec<FxHashMap<u64, SmallVec<[Signature; 1]>>>,
    confirmed: FxHashSet<(usize, Signature)>,
    /// By watched object, batch if it is local, and offset.
    history: FxHashMap<(usize, u64, u64), SmallVec<[Witness; 1]>>,
    pub accesses: u64,
    /// The sites that have been followed, and whether each has raced.
    sites: FxHashMap<Site, bool>,
    /// The count of accesses when that last changed.
    last_news: u64,
    /// Set when the launch is stopped in the middle of a batch.
    pub has_given_up: bool,
    /// Whether some suspects were passed over, so that counts are lower bounds.
    pub skipped_some: bool,
}

impl Tracker {
    pub fn new(stage: &Stage, suspects: Suspects) -> Self {
        let mut tracker = Self {
            orders: Vec::new(),
            sub_group_size: stage.limits.sub_group_size,
            allows_handover: stage.checks.allows(Idiom::FenceHandover),
            has_plain_races: false,
            watched: stage.watched.clone(),
            excuses_equal_writes: !stage.checks.uniform_writes,
            suspects,
            slice: FIRST_SLICE,
            focus: Vec::new(),
            confirmed: FxHashSet::default(),
            history: FxHashMap::default(),
            accesses: 0,
            sites: FxHashMap::default(),
            last_news: 0,
            has_given_up: false,
            skipped_some: false,
        };
        if stage.plan.has_orders {
            tracker.follow(stage, Relation::Real);
        }
        if stage.plan.has_atomics && tracker.allows_handover {
            tracker.follow(stage, Relation::Handover);
        }
        tracker
    }

    /// Returns whether that is new.
    fn follow(&mut self, stage: &Stage, relation: Relation) -> bool {
        let is_new = self.orders.iter().all(|order| order.relation != relation);
        let fences = [fence::LOCAL, fence::GLOBAL, fence::IMAGE]
            .into_iter()
            .filter(|&flag| is_new && self.watched.iter().any(|watched| watched.fence == flag));
        self.orders
            .extend(fences.map(|flag| Order::new(relation, flag, self.sub_group_size, stage.plan.has_narrow_scopes)));
        is_new
    }

    /// Returns whether the last slice must be replayed, to learn if atomics were meant to order its races. The orders
    /// that tell this are costly, so correct kernels are spared them.
    pub fn start_diagnosis(&mut self, stage: &Stage) -> bool {
        let relations = [Relation::Handover, Relation::WideScopes, Relation::AllOrdered];
        self.has_plain_races
            && stage.plan.has_atomics
            && relations.into_iter().filter(|&relation| self.follow(stage, relation)).count() > 0
    }

    /// Picks the suspects for the next replay. Returns false if none is needed.
    pub fn next_slice(&mut self) -> bool {
        self.forget_history();
        self.focus = vec![FxHashMap::default(); self.watched.len()];
        for (&(watch, signature), units) in self.suspects.groups.iter_mut().filter(|(_, units)| !units.is_empty()) {
            if self.confirmed.contains(&(watch, signature)) {
                self.skipped_some = true;
                continue;
            }
            let most = if self.watched[watch].is_local { usize::MAX } else { self.slice };
            units.take(most).into_iter().for_each(|unit| self.focus[watch].entry(unit).or_default().push(signature));
        }
        self.slice = LARGEST_SLICE;
        self.focus.iter().any(|units| !units.is_empty())
    }

    /// For replaying the same slice again.
    pub fn forget_history(&mut self) {
        self.history.clear();
        self.sites.clear();
        self.has_given_up = false;
        self.orders.iter_mut().for_each(Order::clear);
    }

    pub fn has_unconfirmed(&self) -> bool {
        self.suspects.groups.keys().any(|group| !self.confirmed.contains(group))
    }

    /// Decides which local variables are followed in a batch.
    pub fn start_batch(&mut self, batch: u64) {
        for (watch, units) in self.focus.iter_mut().enumerate().filter(|&(watch, _)| self.watched[watch].is_local) {
            let is_known =
                |groups: &SmallVec<_>| groups.iter().all(|&signature| self.confirmed.contains(&(watch, signature)));
            if self.accesses > COUNTING_BUDGET && units.get(&batch).is_some_and(is_known) {
                units.remove(&batch);
                self.skipped_some = true;
            }
        }
    }

    pub fn end_batch(&mut self, batch: u64) {
        self.orders.iter_mut().for_each(|order| order.end_batch(batch));
        for (watch, watched) in self.watched.iter().enumerate() {
            if watched.is_local && self.focus[watch].contains_key(&batch) {
                (0..watched.size.div_ceil(4)).for_each(|word| _ = self.history.remove(&(watch, batch, word * 4)));
            }
        }
    }

    fn unit(&self, watch: usize, batch: u64, offset: u64) -> u64 {
        if self.watched[watch].is_local { batch } else { (offset >> self.watched[watch].grain) / WORD_CELLS }
    }

    /// Whether more accesses of this site would most likely only add to the count of a known race.
    pub fn has_seen_enough(&mut self, site: Site) -> bool {
        let has_raced = *self.sites.entry(site).or_insert_with(|| {
            self.last_news = self.accesses;
            false
        });
        let is_enough = self.has_given_up || (has_raced && self.accesses - self.last_news > COUNTING_BUDGET);
        self.skipped_some |= is_enough;
        is_enough
    }

    /// False only if no byte of the range is followed.
    pub fn may_follow(&self, watch: usize, batch: u64, bytes: &std::ops::Range<u64>) -> bool {
        let (units, focus) =
            (self.unit(watch, batch, bytes.start)..=self.unit(watch, batch, bytes.end - 1), &self.focus[watch]);
        !focus.is_empty()
            && (units.end() - units.start() > 64 || units.into_iter().any(|unit| focus.contains_key(&unit)))
    }

    /// Notes an access of `size` bytes, and calls `race` for each that it races with.
    pub fn access(
        &mut self,
        watch: usize,
        (offset, size, value): (u64, u32, u64),
        mut new: Witness,
        mut race: impl FnMut(Clash),
    ) {
        for start in (offset & !3..offset + u64::from(size)).step_by(4) {
            let Some(groups) = self.focus[watch].get(&self.unit(watch, new.batch, start)) else { continue };
            let place = |bits: u64| {
                (if start < offset { bits << (8 * (offset - start)) } else { bits >> (8 * (start - offset)) }) as u32
            };
            new.bytes = place(crate::memory::ones(size));
            let is_excusable = self.excuses_equal_writes && new.is_plain_write();
            new.value = if is_excusable { place(value) & new.bytes } else { 0 };
            self.accesses += 1;
            let history = self
                .history
                .entry((watch, if self.watched[watch].is_local { new.batch } else { 0 }, start))
                .or_default();
            let orders = || self.orders.iter().filter(|order| order.fence == self.watched[watch].fence);
            let path = |relation, old: &Witness| orders().find(|order| order.relation == relation)?.path(old, &new);
            let handover = |old: &Witness| path(Relation::Handover, old).filter(|_| old.batch != new.batch);
            let is_before = |old: &Witness| {
                old.is_before(&new)
                    || path(Relation::Real, old).is_some()
                    || (self.allows_handover && handover(old).is_some())
            };
            let mut has_raced = false;
            for old in history.iter().filter(|old| {
                (old.access.writes || new.access.writes) && !old.is_atomic_with(&new, self.sub_group_size)
            }) {
                let differing = if is_excusable && old.is_plain_write() { old.value ^ new.value } else { u32::MAX };
                let clash = old.bytes & new.bytes & differing;
                if clash == 0 || is_before(old) {
                    continue;
                }
                self.confirmed.extend(groups.iter().map(|&signature| (watch, signature)));
                has_raced = true;
                for site in [old.spot.0, new.spot.0] {
                    if self.sites.insert(site, true) != Some(true) {
                        self.last_news = self.accesses;
                    }
                }
                self.has_plain_races |= !old.access.atomic && !new.access.atomic;
                let explained = match (old.access.atomic, new.access.atomic) {
                    (true, true) => Some((RaceCause::NarrowScope, [None; 2])),
                    (false, false) => (handover(old).map(|_| (RaceCause::Idiom(Idiom::FenceHandover), [None; 2])))
                        .or_else(|| Some((RaceCause::NarrowScope, path(Relation::WideScopes, old)?)))
                        .or_else(|| Some((RaceCause::RelaxedOrder, path(Relation::AllOrdered, old)?))),
                    _ => None,
                };
                let (cause, culprits) =
                    explained.map_or((None, [None; 2]), |(cause, culprits)| (Some(cause), culprits));
                race(Clash { offset: start + u64::from(clash.trailing_zeros() / 8), old, cause, culprits });
            }
            if has_raced && history.len() >= MOST_ON_RACY_WORD && history.iter().all(|old| !old.is_alike(&new)) {
                self.skipped_some = true;
                continue;
            }
            match orders().any(|order| order.relation == Relation::Real || self.allows_handover) {
                true => remember_among_orders(history, new, is_before),
                false => remember(history, new),
            }
        }
    }
}

/// A witness that comes before the new one races with no more than that does, unless its value differs.
fn remember_among_orders(history: &mut SmallVec<[Witness; 1]>, new: Witness, is_before: impl Fn(&Witness) -> bool) {
    let mut has_other_value = false;
    history.retain(|old| {
        !old.is_alike(&new)
            || !is_before(old)
            || (old.value != new.value && !std::mem::replace(&mut has_other_value, true))
    });
    let mut alike = (0..history.len()).filter(|&index| history[index].is_alike(&new));
    if let (Some(middle), Some(_)) = (alike.nth(MOST_ALIKE / 2), alike.nth(MOST_ALIKE / 2 - 2)) {
        history.remove(middle);
    }
    history.push(new);
}

/// Adds a witness unless those that are like it already race with everything that it could, which bounds the history.
fn remember(history: &mut SmallVec<[Witness; 1]>, new: Witness) {
    let each_byte = || (0..4).map(|byte| 0xff << (8 * byte)).filter(|byte| new.bytes & byte != 0);
    let is_exposed = |old: &&Witness| old.is_alike(&new) && (old.batch != new.batch || old.interval == new.interval);
    // A later access is ordered after the witnesses of at most one party: its own work-item's, or its own batch's.
    let party = |old: &Witness| (old.batch, (old.batch == new.batch).then_some(old.lane));
    let escapes = |spared: Option<(u64, Option<u32>)>| {
        each_byte().any(|byte| {
            let mut values =
                history.iter().filter(is_exposed).filter(|old| Some(party(old)) != spared).map(|old| old.value & byte);
            // It also escapes those whose value it writes.
            values.next().is_none_or(|first| first != new.value & byte && values.all(|value| value == first))
        })
    };
    let mut parties = history.iter().filter(is_exposed).map(party).filter(|&other| other != party(&new));
    if !escapes(None) && !parties.any(|other| escapes(Some(other))) {
        return;
    }
    // Those from before a barrier matter only to other batches, and only if they show another value.
    let mut varied = 0;
    history.retain(|old| {
        if !old.is_alike(&new) || old.batch != new.batch || old.interval == new.interval {
            return true;
        }
        let differing = each_byte().filter(|byte| (old.value ^ new.value) & byte != 0).fold(0, |all, byte| all | byte);
        let is_news = differing & !varied != 0;
        varied |= differing;
        is_news
    });
    history.push(new);
}
