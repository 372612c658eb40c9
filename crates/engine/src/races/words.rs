//! What each word of memory is to the [`Locks`](super::Locks): a lock, or data and the locks that it has been under.

use super::locks::Lock;
use crate::stage::Home;
use rustc_hash::FxHashMap;
use std::ops::Range;

const PAGE_WORDS: u64 = 16;
/// Beyond this many pages or uses, the table would cost more memory than the tracker's slices do.
const MOST_ENTRIES: usize = 1 << 19;
const UNUSED: u32 = u32::MAX;

/// Four bytes of a buffer or local variable: whether it is local, its index, and the word's number within it.
#[derive(Clone, Copy, PartialEq)]
pub struct Word(u64);

impl Word {
    /// A buffer has fewer words than this, and a launch fewer objects than the rest of the bits can number.
    const INDEX_SHIFT: u32 = 42;

    #[inline(always)]
    pub fn all(home: Home, bytes: Range<u64>) -> impl Iterator<Item = Self> {
        let object = match home {
            Home::Local(index) => 1 << 63 | (index as u64) << Self::INDEX_SHIFT,
            Home::Shared(index) => (index as u64) << Self::INDEX_SHIFT,
            Home::Private(_) | Home::Nowhere => unreachable!("no other work-item can reach it"),
        };
        (bytes.start / 4..bytes.end.div_ceil(4)).map(move |word| Self(object | word))
    }

    pub fn is_local(self) -> bool {
        self.0 >> 63 != 0
    }
}

/// Locks, each with its batch if it is local.
pub type Guards = [Option<(Word, u64)>; 2];

enum Use {
    Atomic(Lock),
    /// Neighbouring words share one of these.
    Under(Guards),
}

/// The words of global memory, or of one batch's local memory.
#[derive(Default)]
pub struct Words {
    /// For each word, the index of its use.
    pages: FxHashMap<u64, [u32; PAGE_WORDS as usize]>,
    uses: Vec<Use>,
}

impl Words {
    pub fn clear(&mut self) {
        self.pages.clear();
        self.uses.clear();
    }

    #[inline(always)]
    fn index(&self, word: Word) -> usize {
        self.pages.get(&(word.0 / PAGE_WORDS)).map_or(UNUSED, |page| page[(word.0 % PAGE_WORDS) as usize]) as usize
    }

    /// Gives the word the last use.
    fn point(&mut self, word: Word) -> Option<usize> {
        let index = self.uses.len() - 1;
        let has_room = self.pages.len().max(index) < MOST_ENTRIES;
        let page = has_room.then(|| self.pages.entry(word.0 / PAGE_WORDS).or_insert([UNUSED; _]))?;
        page[(word.0 % PAGE_WORDS) as usize] = index as u32;
        Some(index)
    }

    /// `None` if it has been data.
    #[inline(always)]
    pub fn lock(&mut self, word: Word) -> Option<&mut Lock> {
        let mut index = self.index(word);
        if index == UNUSED as usize {
            self.uses.push(Use::Atomic(Lock::default()));
            index = self.point(word)?;
        }
        if let Use::Atomic(lock) = &mut self.uses[index] { Some(lock) } else { None }
    }

    /// Keeps those of the word's locks that are held now. Fails, and keeps all, if that is none.
    #[inline(always)]
    pub fn narrow(&mut self, word: Word, held: Guards) -> Option<()> {
        let left = match self.uses.get(self.index(word)) {
            None => held,
            Some(Use::Atomic(_)) => return None,
            Some(Use::Under(known)) => match known.map(|guard| guard.filter(|_| held.contains(&guard))) {
                left if left == *known => return Some(()),
                left => left,
            },
        };
        (left != [None; 2] && self.uses.len() <= MOST_ENTRIES).then_some(())?;
        if !matches!(self.uses.last(), Some(Use::Under(last)) if *last == left) {
            self.uses.push(Use::Under(left));
        }
        self.point(word).map(drop)
    }
}
