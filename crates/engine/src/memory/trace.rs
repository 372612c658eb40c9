//! Exactly which bytes of a buffer a launch touches, for a host that must compare that with its other commands.

use super::Sparse;
use super::definedness::{runs_of, words_of};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const PAGE_WORDS: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    Atomic,
}

impl Touch {
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Atomic];
}

/// One bit for each byte and way of touching it.
pub struct Trace([Sparse<Box<[AtomicU64; PAGE_WORDS as usize]>>; 3]);

impl Trace {
    pub fn new(size: u64) -> Self {
        Self(Touch::ALL.map(|_| Sparse::new(size.div_ceil(64 * PAGE_WORDS))))
    }

    pub fn add(&self, touch: Touch, bytes: Range<u64>) {
        for (word, bits) in words_of(bytes) {
            let make = || Box::new([const { AtomicU64::new(0) }; PAGE_WORDS as usize]);
            let word = &self.0[touch as usize].get_or_make(word / PAGE_WORDS, make)[(word % PAGE_WORDS) as usize];
            if word.load(Relaxed) & bits != bits {
                word.fetch_or(bits, Relaxed);
            }
        }
    }

    /// In order, with gaps between them.
    pub fn runs(&self, touch: Touch) -> Vec<Range<u64>> {
        let pages = self.0[touch as usize].iter();
        runs_of(pages.flat_map(|(page, words)| (page * PAGE_WORDS..).zip(words.iter().map(|word| word.load(Relaxed)))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runs_are_the_union_of_what_was_added() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let (trace, mut plain) = (Trace::new(10_000), vec![false; 10_000]);
            for _ in 0..random.usize(..30) {
                let start = random.usize(..10_000);
                let end = (start + random.usize(..300)).min(10_000);
                trace.add(Touch::Write, start as u64..end as u64);
                plain[start..end].fill(true);
            }
            let runs = trace.runs(Touch::Write);
            assert!(runs.windows(2).all(|pair| pair[0].end < pair[1].start));
            assert!(runs.into_iter().flatten().eq((0..10_000).filter(|&byte| plain[byte as usize])));
            assert!(trace.runs(Touch::Read).is_empty());
        }
    }
}
