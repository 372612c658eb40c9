//! What the filter could not clear, grouped by the sites that were involved.

use crate::plan::Site;
use std::collections::BTreeMap;

/// A few bits that stand for a set of sites.
pub type Signature = u64;

pub fn signature(site: Site) -> Signature {
    1 << (site % 64)
}

/// A set of numbers, as 64 bits for each run of them, since racing cells mostly lie side by side.
#[derive(Default)]
pub struct Units(BTreeMap<u64, u64>);

impl Units {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes the lowest, until about `most` are taken.
    pub fn take(&mut self, most: usize) -> Vec<u64> {
        let mut taken = Vec::new();
        while taken.len() < most
            && let Some((run, bits)) = self.0.pop_first()
        {
            taken.extend((0..64).filter(|bit| bits >> bit & 1 != 0).map(|bit| run * 64 + bit));
        }
        taken
    }
}

/// The units of a buffer are its words of marks, and those of a local variable are batches.
///
/// A million racing cells usually have one cause. So the tracker takes a slice of each group, and the rest of a
/// group is followed only if its slice held no race.
#[derive(Default)]
pub struct Suspects {
    /// By watched object and signature.
    pub(super) groups: BTreeMap<(usize, Signature), Units>,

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
            Units::default()
        });
        *units.0.entry(unit / 64).or_default() |= 1 << (unit % 64);
    }

    pub fn absorb(&mut self, other: Self) {
        self.batches.extend(other.batches);
        for (group, units) in other.groups {
            let known = &mut self.groups.entry(group).or_default().0;
            units.0.into_iter().for_each(|(run, bits)| *known.entry(run).or_default() |= bits);
        }
    }
}
