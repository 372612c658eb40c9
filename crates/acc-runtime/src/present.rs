//! The present table: which host memory has a copy on a device.

use crate::abi::Site;
use crate::piece::Piece;
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Entry {
    /// What made it, and where.
    pub piece: Piece,
    pub site: Site,
    pub device: u64,
    pub structured: u64,
    pub dynamic: u64,
    /// Whether the device memory is the program's, from `acc_map_data`.
    pub is_mapped: bool,
    /// The pointers in it that hold device addresses, by their place on the host.
    pub attachments: BTreeMap<u64, Attachment>,
    /// On the checking device, the host's bytes when they were last seen.
    pub seen: Vec<u8>,
}

pub struct Attachment {
    pub count: u64,
    /// The device address that it was given, and the start of the entry that it leads to.
    pub value: u64,
    pub target: u64,
}

impl Entry {
    pub fn on_device(&self, host: u64) -> u64 {
        host.wrapping_sub(self.piece.start).wrapping_add(self.device)
    }

    /// A range without the attached pointers, which no transfer may overwrite.
    pub fn plain_runs(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let (mut runs, mut start) = (Vec::new(), range.start);
        for (&holder, _) in self.attachments.range(range.clone()) {
            runs.push(start..holder);
            start = holder + 8;
        }
        runs.push(start..range.end);
        runs.retain(|run| !run.is_empty());
        runs
    }
}

/// By host address.
#[derive(Default)]
pub struct Table(pub BTreeMap<u64, Entry>);

impl Table {
    /// An entry that has any of these bytes. No bytes count as one.
    pub fn overlapping(&mut self, start: u64, size: u64) -> Option<&mut Entry> {
        let (_, entry) = self.0.range_mut(..start.saturating_add(size.max(1))).next_back()?;
        (entry.piece.end() > start).then_some(entry)
    }

    pub fn containing(&mut self, start: u64, size: u64) -> Option<&mut Entry> {
        let entry = self.overlapping(start, size)?;
        (entry.piece.start <= start && start.saturating_add(size) <= entry.piece.end()).then_some(entry)
    }

    /// What a pointer leads to. After `copy(p[1:n])` it lies outside its entry, and maybe within another.
    pub fn pointed_to(&mut self, pointer: u64) -> Option<&mut Entry> {
        let around = self.containing(pointer, 0).map(|entry| (entry.piece.start, entry.piece.base));
        let start = match around {
            Some((start, base)) if base == pointer => start,
            _ => {
                let based = self.0.values().find(|entry| entry.piece.base == pointer).map(|entry| entry.piece.start);
                based.or(around.map(|(start, _)| start))?
            }
        };
        self.0.get_mut(&start)
    }

    pub fn on_host(&self, device: u64) -> Option<u64> {
        let entry = self.0.values().find(|entry| device.wrapping_sub(entry.device) < entry.piece.size)?;
        Some(device - entry.device + entry.piece.start)
    }
}
