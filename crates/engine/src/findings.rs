//! Collects evidence, and merges it so that the result does not depend on which thread ran which batch.

use crate::plan::Site;
use kernlens_evidence::{Evidence, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

/// A site and the calls that led to it.
pub type Spot = (Site, u32);

/// Tells occurrences of one finding from those of another, without building either.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Kind,
    pub spot: Spot,
    /// The other access of a race, or the origin of an unset value.
    pub other: Option<Spot>,
    /// Tells apart the rules of one kind.
    pub rule: u8,
}

impl Key {
    pub fn at(kind: Kind, spot: Spot) -> Self {
        Self { kind, spot, other: None, rule: 0 }
    }
}

/// The batch, the time of its last barrier, and the lane.
pub type Moment = (u64, u64, usize);

#[derive(Default)]
pub struct Findings {
    /// Each has the batch that it first happened in, and its number among those of this collection.
    merged: FxHashMap<Key, ((u64, usize), Evidence)>,
    /// The first occurrences of each. There is a limit for each finding, since some may be suppressed later.
    listed: FxHashMap<Key, BTreeMap<(Moment, u64), Evidence>>,
    ever_listed: u64,
    /// The races that are listed, each with the batch and lane of its other side.
    pub pairs: FxHashSet<(Key, Moment, (u64, u32))>,
}

impl Findings {
    /// Returns false if the finding is new to this batch and all before it, so that it must be inserted.
    #[inline]
    pub fn add_to_count(&mut self, key: Key, batch: u64, count: u64) -> bool {
        self.merged
            .get_mut(&key)
            .filter(|((first, _), _)| *first <= batch)
            .map(|(_, evidence)| evidence.count += count)
            .is_some()
    }

    pub fn insert(&mut self, key: Key, batch: u64, mut evidence: Evidence) {
        evidence.count += self.merged.get(&key).map_or(0, |(_, later)| later.count);
        self.merged.insert(key, ((batch, self.merged.len()), evidence));
    }

    pub fn has_room(&self, key: Key, moment: Moment, most: usize) -> bool {
        let full = self.listed.get(&key).filter(|list| list.len() >= most);
        full.and_then(BTreeMap::last_key_value).is_none_or(|(last, _)| moment < last.0)
    }

    pub fn list(&mut self, key: Key, moment: Moment, most: usize, evidence: Evidence) {
        self.ever_listed += 1;
        let list = self.listed.entry(key).or_default();
        list.insert((moment, self.ever_listed), evidence);
        if list.len() > most {
            list.pop_last();
        }
    }

    pub fn take_occurrences(&mut self) -> Vec<Evidence> {
        let mut listed: Vec<_> = self.listed.drain().flat_map(|(_, list)| list).collect();
        listed.sort_by(|a, b| (a.0, &a.1.place).cmp(&(b.0, &b.1.place)));
        listed.into_iter().map(|(_, evidence)| evidence).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.merged.is_empty()
    }

    pub fn any(&self, test: impl Fn(&Evidence) -> bool) -> bool {
        self.merged.values().any(|(_, evidence)| test(evidence))
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, found) in other.merged {
            merge(self.merged.entry(key), found);
        }
        for (key, list) in other.listed {
            self.listed.entry(key).or_default().extend(list);
        }
    }

    pub fn keep(&mut self, wanted: impl Fn(&mut Evidence) -> bool) {
        self.merged.retain(|_, (_, evidence)| wanted(evidence));
        self.listed.values_mut().for_each(|list| list.retain(|_, evidence| wanted(evidence)));
    }

    /// One piece of evidence for each kind and set of places, in the order in which they first happened.
    pub fn into_evidence(self) -> Vec<Evidence> {
        let mut by_places = FxHashMap::default();
        let mut found: Vec<_> = self.merged.into_iter().collect();
        found.sort_by_key(|(key, (order, _))| (*order, key.spot.0));
        for (key, found) in found {
            let mut places = [found.1.place.clone(), found.1.fault.other_place().cloned().unwrap_or_default()];
            places.sort();
            // Without debug information, only the site tells places apart.
            let site = found.1.place.is_empty().then_some(key.spot.0);
            merge(by_places.entry((key.kind, key.rule, places, site)), found);
        }
        let mut found: Vec<_> = by_places.into_values().collect();
        found.sort_by(|a, b| (a.0, &a.1.place).cmp(&(b.0, &b.1.place)));
        found.into_iter().map(|(_, evidence)| evidence).collect()
    }
}

fn merge<K>(entry: Entry<K, ((u64, usize), Evidence)>, mut found: ((u64, usize), Evidence)) {
    match entry {
        Entry::Vacant(entry) => drop(entry.insert(found)),
        Entry::Occupied(entry) => {
            let known = entry.into_mut();
            if found.0 < known.0 {
                std::mem::swap(known, &mut found);
            }
            known.1.count += found.1.count;
            known.1.count_is_lower_bound |= found.1.count_is_lower_bound;
        }
    }
}
