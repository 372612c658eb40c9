//! What the finished batches have done to each cell of a buffer, in two bits.

use super::WORD_CELLS;
use crate::memory::{Region, Sparse};
use crate::stage::Watched;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const PAGE_WORDS: u64 = 128;
const LOW_BITS: u64 = u64::MAX / 3;

/// Accesses by different work-items conflict exactly if their marks together make `Write`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Read = 1,
    /// An atomic, or a store of the one value that all such stores write.
    Commuting = 2,
    Write = 3,
}

impl Mark {
    pub fn conflicts_with(self, other: Self) -> bool {
        self as u8 | other as u8 == Self::Write as u8
    }
}

/// Gathers ranges of cells into words of marks, and passes each word on when the ranges move to another.
pub struct WordWriter<F: FnMut(u64, u64)> {
    word: u64,
    marks: u64,
    pattern: u64,
    sink: F,
}

impl<F: FnMut(u64, u64)> WordWriter<F> {
    #[inline(always)]
    pub fn new(mark: Mark, sink: F) -> Self {
        Self { word: 0, marks: 0, pattern: LOW_BITS * mark as u64, sink }
    }

    #[inline(always)]
    pub fn add(&mut self, cells: Range<u64>) {
        let mut cell = cells.start;
        while cell < cells.end {
            let (word, skipped) = (cell / WORD_CELLS, cell % WORD_CELLS);
            if word != self.word {
                self.flush();
                self.word = word;
            }
            if skipped == 0 && cells.end - cell >= WORD_CELLS {
                (self.marks, cell) = (self.pattern, cell + WORD_CELLS);
                continue;
            }
            let count = (cells.end - cell).min(WORD_CELLS - skipped);
            self.marks |= self.pattern >> (2 * (WORD_CELLS - count)) << (2 * skipped);
            cell += count;
        }
    }

    #[inline(always)]
    pub fn flush(&mut self) {
        if self.marks != 0 {
            (self.sink)(self.word, std::mem::take(&mut self.marks));
        }
    }
}

enum Table {
    /// For a launch that is large enough to pay for clearing it. Threads that allocate pages hold each other up.
    Whole(Region),
    Paged(Sparse<Box<[AtomicU64; PAGE_WORDS as usize]>>),
}

pub struct SharedMarks {
    table: Table,
    /// The size and bits of the first value that a whole batch stored. Such flags are often set from many groups.
    flag: OnceLock<(u32, u64)>,
}

impl SharedMarks {
    pub fn new(watched: &Watched, items: u64) -> Self {
        let words = if watched.is_local { 0 } else { (watched.size >> watched.grain) / WORD_CELLS + 1 };
        let whole = (words >= PAGE_WORDS && words <= items).then(|| Region::new(words * 8).ok()).flatten();
        let table = whole.map_or_else(|| Table::Paged(Sparse::new(words.div_ceil(PAGE_WORDS))), Table::Whole);
        Self { table, flag: OnceLock::new() }
    }

    #[inline]
    pub fn is_flag(&self, size: u32, value: u64) -> bool {
        *self.flag.get_or_init(|| (size, value)) == (size, value)
    }

    /// Adds a batch's marks, and returns whether they conflict with another's. One atomic step does both, so of two
    /// batches that finish at once, one sees the other.
    #[inline(always)]
    pub fn publish(&self, word: u64, marks: u64, is_shared: bool) -> bool {
        let blank = || Box::new([const { AtomicU64::new(0) }; PAGE_WORDS as usize]);
        let slot = match &self.table {
            Table::Whole(region) => &region.words()[word as usize],
            Table::Paged(pages) => &pages.get_or_make(word / PAGE_WORDS, blank)[(word % PAGE_WORDS) as usize],
        };
        let mut old = slot.load(Relaxed);
        if old | marks != old && is_shared {
            old = slot.fetch_or(marks, Relaxed);
        } else if old | marks != old {
            slot.store(old | marks, Relaxed);
        }
        let (touched, both) = (|marks: u64| marks | marks >> 1, old | marks);
        touched(old) & touched(marks) & both & both >> 1 & LOW_BITS != 0
    }
}
