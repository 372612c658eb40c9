//! Collects evidence, and merges it so that the result does not depend on which thread ran which batch.

use crate::plan::Site;
use kernlens_evidence::{Evidence, Kind};
use rustc_hash::FxHashMap;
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

/// Each finding has the batch that it first happened in, and its number among those of this collection.
#[derive(Default)]
pub struct Findings(FxHashMap<Key, ((u64, usize), Evidence)>);

impl Findings {
    /// Returns false if the finding is new to this batch and all before it, so that it must be inserted.
    #[inline]
    pub fn add_to_count(&mut self, key: Key, batch: u64, count: u64) -> bool {
        self.0
            .get_mut(&key)
            .filter(|((first, _), _)| *first <= batch)
            .map(|(_, evidence)| evidence.count += count)
            .is_some()
    }

    pub fn insert(&mut self, key: Key, batch: u64, mut evidence: Evidence) {
        evidence.count += self.0.get(&key).map_or(0, |(_, later)| later.count);
        self.0.insert(key, ((batch, self.0.len()), evidence));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, found) in other.0 {
            merge(self.0.entry(key), found);
        }
    }

    pub fn keep(&mut self, wanted: impl Fn(&mut Evidence) -> bool) {
        self.0.retain(|_, (_, evidence)| wanted(evidence));
    }

    /// One piece of evidence for each kind and set of places, in the order in which they first happened.
    pub fn into_evidence(self) -> Vec<Evidence> {
        let mut by_places = FxHashMap::default();
        let mut found: Vec<_> = self.0.into_iter().collect();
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
