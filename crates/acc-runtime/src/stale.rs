//! Finds a forgotten `update device`, on the checking device.
//!
//! Before a launch, bytes that the host has changed since they were last transferred are marked as unset on the device.
//! So only a kernel that uses them before it writes them is reported. A write that changes no byte is missed.

use crate::device::Device;
use crate::host;
use std::collections::BTreeSet;
use std::ops::Range;

/// Most blocks of this size are unchanged, and are passed over quickly.
const BLOCK: usize = 4096;

impl Device {
    /// The two copies of these bytes now agree.
    pub fn see(&mut self, start: u64, size: u64) {
        if let Some(entry) = self.table.containing(start, size).filter(|entry| !entry.seen.is_empty()) {
            entry.seen[(start - entry.piece.start) as usize..][..size as usize]
                .copy_from_slice(host::bytes(start, size));
        }
    }

    /// For the entries that start at these addresses, and those that are attached to them.
    pub fn mark_stale(&mut self, mut starts: Vec<u64>) {
        let (Some(checker), mut done) = (self.backend.checker(), BTreeSet::new()) else { return };
        while let Some(start) = starts.pop() {
            let Some(entry) = self.table.0.get_mut(&start).filter(|_| done.insert(start)) else { continue };
            starts.extend(entry.attachments.values().map(|attachment| attachment.target));
            for changed in take_changes(&mut entry.seen, host::bytes(start, entry.piece.size)) {
                for run in entry.plain_runs(start + changed.start as u64..start + changed.end as u64) {
                    checker.mark_stale(entry.on_device(run.start), run.end - run.start);
                }
            }
        }
    }
}

fn take_changes(seen: &mut [u8], now: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for (block, (seen, now)) in seen.chunks_mut(BLOCK).zip(now.chunks(BLOCK)).enumerate() {
        if seen == now {
            continue;
        }
        for at in (0..now.len()).filter(|&at| seen[at] != now[at]).map(|at| block * BLOCK + at) {
            match runs.last_mut().filter(|run| run.end == at) {
                Some(run) => run.end += 1,
                None => runs.push(at..at + 1),
            }
        }
        seen.copy_from_slice(now);
    }
    runs
}
