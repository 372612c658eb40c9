//! What the filter could not clear, grouped by the sites that were involved.

use crate::plan::Site;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// A few bits that stand for a set of sites.
pub type Signature = u64;

pub fn signature(site: Site) -> Signature {
    1 << (site % 64)
}

/// The units of a buffer are its words of marks, and those of a local variable are batches.
///
/// A million racing cells usually have one cause. So the tracker takes a slice of each group, and the rest of a
/// group is followed only if its slice held no race.
#[derive(Default)]
pub struct Suspects {
    /// By watched object and signature.
    pub(super) groups: BTreeMap<(usize, Signature), Vec<u64>>,
    known: FxHashSet<(usize, Signature, u64)>,
    /// The batches that raised the first suspect of each group.
    pub batches: Vec<u64>,
}

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(super) fn add(&mut self, watched: usize, signature: Signature, unit: u64, batch: u64) {
        let units = self.groups.entry((watched, signature)).or_insert_with(|| {
            self.batches.push(batch);
            Vec::new()
        });
        if units.last() != Some(&unit) && self.known.insert((watched, signature, unit)) {
            units.push(unit);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.batches.extend(other.batches);
        for (group, units) in other.groups {
            let is_new = |&unit: &u64| self.known.insert((group.0, group.1, unit));
            self.groups.entry(group).or_default().extend(units.into_iter().filter(is_new));
        }
    }
}
