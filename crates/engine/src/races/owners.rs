//! Finds conflicts within a batch lane by lane, when nothing can be proved of its footprints.

use super::{Footprint, Mark, WORD_CELLS};
use kernlens_lanes::Geometry;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A cell holds the lane that touched it above two bits of marks, or zero.
type Cell = u16;
const SEVERAL: Cell = !3;
/// So many cells lie in a plain table: those around the first that is touched.
const DIRECT_CELLS: u64 = 1 << 16;

#[derive(Default)]
pub struct Owners {
    direct: Vec<Cell>,
    /// The cell that `direct` starts with.
    origin: u64,
    /// The part of `direct` that is not zero.
    used: Option<Range<usize>>,
    paged: FxHashMap<u64, [Cell; WORD_CELLS as usize]>,
}

impl Owners {
    pub fn clear(&mut self) {
        if let Some(used) = self.used.take() {
            self.direct[used].fill(0);
        }
        self.paged.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_none() && self.paged.is_empty()
    }

    /// Calls `conflict` with the word of each cell that another lane has touched in a conflicting way.
    pub fn add(
        &mut self,
        footprint: &Footprint,
        addresses: &[u64],
        geometry: &Geometry,
        (size, grain): (u64, u32),
        conflict: impl FnMut(u64),
    ) {
        let cells = (size >> grain) + 1;
        let touched = footprint.bounds.start >> grain..((footprint.bounds.end - 1) >> grain) + 1;
        let length = cells.min(DIRECT_CELLS);
        if self.is_empty() {
            self.direct.resize(length as usize, 0);
            self.origin = touched.start.saturating_sub(length / 4).min(cells - length);
        }
        let [start, end] =
            [touched.start, touched.end].map(|cell| cell.saturating_sub(self.origin).min(length) as usize);
        if start < end {
            self.used = Some(self.used.take().map_or(start..end, |used| used.start.min(start)..used.end.max(end)));
        }
        let (direct, origin, paged) = (&mut self.direct[..], self.origin, &mut self.paged);
        let update = std::convert::identity(
            #[inline(always)]
            |cell: u64, change: &dyn Fn(Cell) -> Cell| {
                let slot = match direct.get_mut(cell.wrapping_sub(origin) as usize) {
                    Some(slot) => slot,
                    None => &mut paged.entry(cell / WORD_CELLS).or_insert([0; _])[(cell % WORD_CELLS) as usize],
                };
                std::mem::replace(slot, change(*slot))
            },
        );
        visit(footprint, addresses, geometry, grain, update, conflict);
    }
}

/// `update` changes a cell and returns what it held.
#[inline(always)]
fn visit(
    footprint: &Footprint,
    addresses: &[u64],
    geometry: &Geometry,
    grain: u32,
    mut update: impl FnMut(u64, &dyn Fn(Cell) -> Cell) -> Cell,
    mut conflict: impl FnMut(u64),
) {
    let mark = footprint.mark as Cell;
    let cells = |bytes: Range<u64>| bytes.start >> grain..((bytes.end - 1) >> grain) + 1;
    let mut check = |cell: u64, old: Cell, owner: Cell| {
        if old != 0 && (old | mark) & 3 == Mark::Write as Cell && (old & SEVERAL != owner || owner == SEVERAL) {
            conflict(cell / WORD_CELLS);
        }
    };
    if footprint.is_joint() {
        // Its own overlaps are no conflict, so it is tested whole before it is entered.
        footprint.for_each_run(addresses, geometry, |run| {
            cells(run).for_each(|cell| check(cell, update(cell, &|old| old), SEVERAL))
        });
        footprint.for_each_run(addresses, geometry, |run| {
            cells(run).for_each(|cell| _ = update(cell, &|old| old | SEVERAL | mark))
        });
        return;
    }
    for (offsets, size) in footprint.rounds(addresses) {
        for lane in footprint.lanes.mask.iter() {
            let (owner, offset) = ((lane as Cell) << 2, offsets.at(lane, geometry));
            for cell in cells(offset..offset + size) {
                let old = update(cell, &|old| {
                    if old == 0 || old & SEVERAL == owner { old | owner | mark } else { old | SEVERAL | mark }
                });
                check(cell, old, owner);
            }
        }
    }
}
