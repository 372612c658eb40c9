//! Vouches for the accesses that are made under a lock, which spares a correct kernel the tracker's replay.
//!
//! Any atomic that a loop waits on may be a lock. A work-item that has acquired from one may access memory under it, if
//! the last to do so has released to it since, and did that before the acquire. All accesses under one lock are then in
//! order, so the filter may take them as commuting, as long as no word is accessed under two locks or by an atomic.
//! Each method returns `None` where that cannot be shown, and the launch is then run again without locks.

use super::Step;
use super::order::{acquires, releases};
use crate::stage::Home;
use kernlens_ir::{fence, order, scope};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Beyond this the table would cost more memory than the tracker's slices do.
const MOST_WORDS: usize = 1 << 20;

/// Four bytes of a buffer or local variable: whether it is local, its index, and the word's number within it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Word(u64);

impl Word {
    /// A buffer has fewer words than this, and a launch fewer objects than the rest of the bits can number.
    const INDEX_SHIFT: u32 = 42;

    #[inline(always)]
    fn all(home: Home, bytes: Range<u64>) -> impl Iterator<Item = Self> {
        let object = match home {
            Home::Local(index) => 1 << 63 | (index as u64) << Self::INDEX_SHIFT,
            Home::Shared(index) => (index as u64) << Self::INDEX_SHIFT,
            Home::Private(_) | Home::Nowhere => unreachable!("no other work-item can reach it"),
        };
        (bytes.start / 4..bytes.end.div_ceil(4)).map(move |word| Self(object | word))
    }

    fn is_local(self) -> bool {
        self.0 >> 63 != 0
    }
}

/// What an acquire or a release orders: the flags of the memory, and whether for other groups too.
#[derive(Clone, Copy)]
struct Strength {
    flags: u64,
    is_wide: bool,
}

#[derive(Clone, Copy, Default)]
struct Lock {
    /// The batch and lane that last accessed memory under it.
    owner: Option<(u64, u32)>,
    /// Of the owner's release, once that has been made.
    release: Option<Strength>,
    /// Counts those releases.
    turn: u64,
    /// The flags of the memory that has been accessed under it.
    guards: u64,
}

enum Use {
    Atomic(Lock),
    /// With the lock's batch, if it is local.
    Under(Word, u64),
}

/// The words of global memory, or of one batch's local memory.
#[derive(Default)]
pub struct Words {
    indices: FxHashMap<Word, usize>,
    uses: Vec<Use>,
}

impl Words {
    /// Makes it known as `new` unless it is known already.
    #[inline(always)]
    fn entry(&mut self, word: Word, new: impl FnOnce() -> Use) -> Option<&mut Use> {
        let next = self.uses.len();
        let index = self.indices.get(&word).copied().unwrap_or(next);
        if index == next && next < MOST_WORDS {
            self.indices.insert(word, next);
            self.uses.push(new());
        }
        self.uses.get_mut(index)
    }

    #[inline(always)]
    fn lock(&mut self, word: Word) -> Option<&mut Lock> {
        match self.entry(word, || Use::Atomic(Lock::default()))? {
            Use::Atomic(lock) => Some(lock),
            Use::Under(..) => None,
        }
    }
}

/// A read of a lock.
#[derive(Clone, Copy)]
struct Claim {
    lock: Word,
    turn: u64,
    by_update: bool,
    read: Step,
    /// `None` until the read or a fence has acquired.
    strength: Option<Strength>,
}

#[derive(Clone, Copy, Default)]
struct Item {
    claim: Option<Claim>,
    /// Whether it has accessed memory under its claim.
    is_inside: bool,
    /// Of the releasing fences since its last such access.
    fenced: Option<Strength>,
}

/// What an atomic did to its word.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Load,
    Store,
    Update,
}

/// Of one batch.
#[derive(Default)]
pub struct Locks {
    items: Vec<Item>,
    local: Words,
    allows_handover: bool,
}

impl Strength {
    /// `None` for a scope below the work-group.
    fn new(flags: u64, scope: u64) -> Option<Self> {
        let is_wide = matches!(scope, scope::DEVICE | scope::ALL_DEVICES);
        (is_wide || scope == scope::WORK_GROUP).then_some(Self { flags, is_wide })
    }

    fn of_atomic(atomic: Step) -> Option<Self> {
        Self::new(fence::LOCAL | fence::GLOBAL | fence::IMAGE, atomic.scope)
    }

    /// Of a fence that works through an atomic.
    fn through(self, atomic: Step, allows_handover: bool) -> Option<Self> {
        let is_wide = self.is_wide || (allows_handover && atomic.order == order::LEGACY);
        Some(Self { is_wide: Self::of_atomic(atomic)?.is_wide && is_wide, ..self })
    }

    fn joined(self, other: Option<Self>) -> Self {
        other.map_or(self, |other| Self { flags: self.flags | other.flags, is_wide: self.is_wide && other.is_wide })
    }

    fn covers(self, flags: u64) -> bool {
        self.flags & flags == flags
    }
}

#[inline(always)]
fn table<'w>(word: Word, local: &'w mut Words, global: &'w mut Words) -> &'w mut Words {
    if word.is_local() { local } else { global }
}

impl Locks {
    pub fn restart(&mut self, lanes: usize, allows_handover: bool) {
        self.items.clear();
        self.items.resize(lanes, Item::default());
        self.local.indices.clear();
        self.local.uses.clear();
        self.allows_handover = allows_handover;
    }

    #[inline]
    pub fn is_held_by(&self, lane: usize) -> bool {
        self.items[lane].claim.is_some_and(|claim| claim.strength.is_some())
    }

    /// For an atomic that left the value as it was, or that no loop waits for.
    #[inline(always)]
    pub fn idle_atomic(&mut self, global: &mut Words, (home, bytes): (Home, Range<u64>)) -> Option<()> {
        Word::all(home, bytes).try_for_each(|word| table(word, &mut self.local, global).lock(word).map(drop))
    }

    #[inline]
    pub fn atomic(
        &mut self,
        global: &mut Words,
        (home, bytes): (Home, Range<u64>),
        step: Step,
        effect: Effect,
    ) -> Option<()> {
        let mut words = Word::all(home, bytes);
        let word = words.next()?;
        let table = table(word, &mut self.local, global);
        words.try_for_each(|other| table.lock(other).map(drop))?;
        let (lock, item) = (table.lock(word)?, &mut self.items[step.lane as usize]);
        let gives_back = item.claim.is_some_and(|claim| claim.lock == word && claim.by_update);
        if effect != Effect::Load && lock.owner == Some((step.batch, step.lane)) && lock.release.is_none() {
            let release = match releases(step.order) {
                true => Strength::of_atomic(step),
                false => item.fenced.and_then(|fence| fence.through(step, self.allows_handover)),
            };
            (lock.release, lock.turn) = (release.filter(|release| release.covers(lock.guards)), lock.turn + 1);
            *item = Item::default();
        } else if effect == Effect::Store {
            // It ends the sequence of the owner's release.
            lock.release = None;
            item.claim.take_if(|claim| claim.lock == word);
        } else if gives_back && effect == Effect::Update {
            *item = Item::default();
        } else if !item.is_inside {
            let strength = Strength::of_atomic(step).filter(|_| acquires(step.order));
            let by_update = effect == Effect::Update;
            item.claim = Some(Claim { lock: word, turn: lock.turn, by_update, read: step, strength });
        }
        Some(())
    }

    #[inline]
    pub fn fence(&mut self, lane: usize, flags: u64, order: u64, scope: u64) {
        let (Some(fence), item) = (Strength::new(flags, scope), &mut self.items[lane]) else { return };
        if let Some(claim) = item.claim.as_mut().filter(|_| acquires(order) && !item.is_inside) {
            let acquired = fence.through(claim.read, self.allows_handover);
            claim.strength = acquired.map(|acquired| acquired.joined(claim.strength)).or(claim.strength);
        }
        if releases(order) {
            item.fenced = Some(fence.joined(item.fenced));
        }
    }

    /// For a lane that holds a lock. `flag` is that of the fences which order the memory.
    #[inline]
    pub fn access(
        &mut self,
        global: &mut Words,
        (home, bytes): (Home, Range<u64>),
        flag: u64,
        lane: usize,
    ) -> Option<()> {
        let item = &mut self.items[lane];
        let claim = item.claim?;
        let (acquire, own) = (claim.strength?, (claim.read.batch, claim.read.lane));
        let lock = table(claim.lock, &mut self.local, global).lock(claim.lock)?;
        if let Some((batch, _)) = lock.owner.filter(|&owner| owner != own) {
            let is_handed_over = |release: Strength| batch == own.0 || (release.is_wide && acquire.is_wide);
            (lock.turn == claim.turn && acquire.covers(lock.guards) && is_handed_over(lock.release?)).then_some(())?;
        }
        (lock.owner, lock.release, lock.guards) = (Some(own), None, lock.guards | flag);
        (item.is_inside, item.fenced) = (true, None);
        let batch = if claim.lock.is_local() { own.0 } else { 0 };
        Word::all(home, bytes).try_for_each(|word| {
            match *table(word, &mut self.local, global).entry(word, || Use::Under(claim.lock, batch))? {
                Use::Under(lock, of) => ((lock, of) == (claim.lock, batch)).then_some(()),
                Use::Atomic(_) => None,
            }
        })
    }
}
