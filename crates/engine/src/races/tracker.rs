//! The exact test: for each suspected byte, enough of its history to name every pair of sites that race on it.

use super::suspects::Signature;
use super::{Suspects, WORD_CELLS};
use crate::findings::Spot;
use crate::stage::Watched;
use kernlens_evidence::Access;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many words of each group of suspects are followed in the first replay, and at most in a later one.
const FIRST_SLICE: usize = 2048;
const LARGEST_SLICE: usize = 1 << 15;
/// After this many accesses, local memory is followed only where the suspected sites have shown no race yet.
const COUNTING_BUDGET: u64 = 1 << 17;

/// One access to up to four aligned bytes.
#[derive(Clone, Copy)]
pub struct Witness {
    pub spot: Spot,
    pub access: Access,
    pub batch: u64,
    /// An asynchronous copy has a number past the last lane.
    pub lane: u32,
    /// How many barriers the batch has passed that fence this memory, and how many in all.
    pub interval: u32,
    pub barriers: u32,
    /// 0xff for each byte that is accessed.
    pub bytes: u32,
    pub value: u32,
}

impl Witness {
    fn is_before(&self, later: &Self) -> bool {
        self.batch == later.batch && (self.lane == later.lane || self.interval < later.interval)
    }

    fn is_plain_write(&self) -> bool {
        self.access.writes && !self.access.atomic && !self.access.by_group
    }

    fn is_alike(&self, other: &Self) -> bool {
        (self.spot, self.bytes, self.access) == (other.spot, other.bytes, other.access)
    }
}

pub struct Tracker {
    watched: Vec<Watched>,
    excuses_equal_writes: bool,
    suspects: Suspects,
    slice: usize,
    /// For each watched object, the units to follow and the groups that they belong to.
    focus: Vec<FxHashMap<u64, SmallVec<[Signature; 1]>>>,
    confirmed: FxHashSet<(usize, Signature)>,
    /// By watched object, batch if it is local, and offset.
    history: FxHashMap<(usize, u64, u64), SmallVec<[Witness; 1]>>,
    accesses: u64,
    /// Whether some suspects were passed over, so that counts are lower bounds.
    pub skipped_some: bool,
}

impl Tracker {
    pub fn new(watched: &[Watched], suspects: Suspects, excuses_equal_writes: bool) -> Self {
        Self {
            watched: watched.to_vec(),
            excuses_equal_writes,
            suspects,
            slice: FIRST_SLICE,
            focus: Vec::new(),
            confirmed: FxHashSet::default(),
            history: FxHashMap::default(),
            accesses: 0,
            skipped_some: false,
        }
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
            let taken = if self.watched[watch].is_local { units.len() } else { units.len().min(self.slice) };
            units.drain(..taken).for_each(|unit| self.focus[watch].entry(unit).or_default().push(signature));
        }
        self.slice = LARGEST_SLICE;
        self.focus.iter().any(|units| !units.is_empty())
    }

    /// For replaying the same slice again.
    pub fn forget_history(&mut self) {
        self.history.clear();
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
        for (watch, watched) in self.watched.iter().enumerate() {
            if watched.is_local && self.focus[watch].contains_key(&batch) {
                (0..watched.size.div_ceil(4)).for_each(|word| _ = self.history.remove(&(watch, batch, word * 4)));
            }
        }
    }

    fn unit(&self, watch: usize, batch: u64, offset: u64) -> u64 {
        if self.watched[watch].is_local { batch } else { (offset >> self.watched[watch].grain) / WORD_CELLS }
    }

    /// False only if no byte of the range is followed.
    pub fn may_follow(&self, watch: usize, batch: u64, bytes: &std::ops::Range<u64>) -> bool {
        let (units, focus) =
            (self.unit(watch, batch, bytes.start)..=self.unit(watch, batch, bytes.end - 1), &self.focus[watch]);
        !focus.is_empty()
            && (units.end() - units.start() > 64 || units.into_iter().any(|unit| focus.contains_key(&unit)))
    }

    /// Notes an access of `size` bytes, and calls `race` with the offset and the witness of each that it races with.
    pub fn access(
        &mut self,
        watch: usize,
        (offset, size, value): (u64, u32, u64),
        mut new: Witness,
        mut race: impl FnMut(u64, &Witness),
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
            for old in history.iter() {
                let conflicts = (old.access.writes || new.access.writes) && !(old.access.atomic && new.access.atomic);
                let differing = if is_excusable && old.is_plain_write() { old.value ^ new.value } else { u32::MAX };
                let clash = old.bytes & new.bytes & differing;
                if conflicts && clash != 0 && !old.is_before(&new) {
                    self.confirmed.extend(groups.iter().map(|&signature| (watch, signature)));
                    race(start + u64::from(clash.trailing_zeros() / 8), old);
                }
            }
            remember(history, new);
        }
    }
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
