//! One bit for each byte of a buffer: whether it has been written.

use super::region::Region;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Definedness {
    bits: Region,
    size: u64,
    /// At zero, reads and writes can skip the bits.
    unset_bytes: AtomicU64,
}

/// Each word that a range of bits touches, and the bits of it that lie in the range.
#[inline(always)]
pub fn words_of(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    let (first, last) = (words.start, words.end.wrapping_sub(1));
    let (head, tail) = (u64::MAX << (range.start % 64), u64::MAX >> (range.end.wrapping_neg() % 64));
    words.map(move |word| {
        (word, if word == first { head } else { u64::MAX } & if word == last { tail } else { u64::MAX })
    })
}

/// The runs of set bits among numbered words, which must come in order.
pub fn runs_of(words: impl Iterator<Item = (u64, u64)>) -> Vec<Range<u64>> {
    let mut runs = Vec::<Range<u64>>::new();
    for (word, mut bits) in words {
        while bits != 0 {
            let skipped = bits.trailing_zeros();
            let end = skipped + (bits >> skipped).trailing_ones();
            bits &= u64::MAX.unbounded_shl(end);
            let run = word * 64 + u64::from(skipped)..word * 64 + u64::from(end);
            match runs.last_mut() {
                Some(last) if last.end == run.start => last.end = run.end,
                _ => runs.push(run),
            }
        }
    }
    runs
}

impl Definedness {
    /// With every byte unset.
    pub fn new(size: u64) -> std::io::Result<Self> {
        Ok(Self { bits: Region::new(size.div_ceil(64) * 8)?, size, unset_bytes: AtomicU64::new(size) })
    }

    pub fn reset(&self) {
        self.bits.clear();
        self.unset_bytes.store(self.size, Relaxed);
    }

    #[inline(always)]
    pub fn is_complete(&self) -> bool {
        self.unset_bytes.load(Relaxed) == 0
    }

    #[inline(always)]
    pub fn is_set(&self, range: Range<u64>) -> bool {
        words_of(range).all(|(word, bits)| self.bits.words()[word as usize].load(Relaxed) & bits == bits)
    }

    /// Like [`Self::is_set`] for a scalar at each of many offsets, but false also if one lies in two words.
    #[inline(always)]
    pub fn are_set(&self, offsets: impl Iterator<Item = u64>, size: u32) -> bool {
        let words = self.bits.words();
        let found =
            offsets.fold(u64::MAX, |all, offset| all & words[offset as usize / 64].load(Relaxed) >> (offset % 64));
        found.trailing_ones() >= size
    }

    #[inline(always)]
    pub fn is_unset(&self, range: Range<u64>) -> bool {
        words_of(range).all(|(word, bits)| self.word(word) & bits == 0)
    }

    /// Returns how many bytes were unset. The caller passes the sum to [`Self::count_as_set`], to touch the shared
    /// count once. Without `is_shared`, no other thread may be setting bytes.
    #[inline(always)]
    #[must_use]
    pub fn set(&self, range: Range<u64>, is_shared: bool) -> u64 {
        let set_word = |(word, bits): (u64, u64)| {
            let word = &self.bits.words()[word as usize];
            let mut old = word.load(Relaxed);
            if old & bits != bits && is_shared {
                old = word.fetch_or(bits, Relaxed);
            } else if old & bits != bits {
                word.store(old | bits, Relaxed);
            }
            // Not every processor can count bits in one step.
            if bits & !old == u64::MAX { 64 } else { u64::from((bits & !old).count_ones()) }
        };
        words_of(range).map(set_word).sum()
    }

    #[inline(always)]
    pub fn count_as_set(&self, bytes: u64) {
        if bytes != 0 {
            self.unset_bytes.fetch_sub(bytes, Relaxed);
        }
    }

    pub fn unset_runs(&self, range: Range<u64>) -> Vec<Range<u64>> {
        runs_of(words_of(range).map(|(word, bits)| (word, bits & !self.word(word))))
    }

    /// No other thread may be using these bits.
    pub fn unset(&self, range: Range<u64>) {
        words_of(range).for_each(|(word, bits)| self.replace_word(word, self.word(word) & !bits));
    }

    /// The bits of a range that starts at a multiple of 8, and the count to lower with them.
    pub fn for_machine_code(&self, range: Range<u64>) -> (*mut u8, *const AtomicU64) {
        (self.bits.start_of(range.start / 8, (range.end - range.start).div_ceil(8)), &self.unset_bytes)
    }

    pub fn word(&self, index: u64) -> u64 {
        self.bits.words()[index as usize].load(Relaxed)
    }

    /// No other thread may be using the word.
    pub fn replace_word(&self, index: u64, bits: u64) {
        let old = self.bits.words()[index as usize].swap(bits, Relaxed);
        self.unset_bytes.fetch_add(u64::from(old.count_ones()).wrapping_sub(bits.count_ones().into()), Relaxed);
    }
}
