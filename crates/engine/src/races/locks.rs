//! Vouches for the accesses that are made under a lock, which spares a correct kernel the tracker's replay.
//!
//! Any atomic that a loop waits on may be a lock. A work-item that has acquired from one may access memory under it, if
//! the last to do so has released to it since, and did that before the acquire. All accesses under one lock are then in
//! order, so the filter may take those to a word as commuting, as long as they have a lock in common and none is atomic.

use super::Step;
use super::order::{acquires, releases};
use super::words::{Guards, Word, Words};
use crate::stage::Home;
use kernlens_ir::{fence, order, scope};
use std::ops::Range;

/// What an acquire or a release orders: the flags of the memory, and whether for other groups too.
#[derive(Clone, Copy)]
struct Strength {
    flags: u64,
    is_wide: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Lock {
    /// The batch and lane that last accessed memory under it.
    owner: Option<(u64, u32)>,
    /// Of the owner's release, once that has been made.
    release: Option<Strength>,
    /// Counts those releases.
    turn: u64,
    /// The flags of the memory that has been accessed under it.
    guards: u64,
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
    /// Whether memory has been accessed under it.
    is_inside: bool,
}

#[derive(Clone, Copy, Default)]
struct Item {
    claims: [Option<Claim>; 2],
    /// Of the releasing fences since its last access under a lock.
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
        self.local.clear();
        self.allows_handover = allows_handover;
    }

    #[inline]
    pub fn is_held_by(&self, lane: usize) -> bool {
        self.items[lane].claims.iter().flatten().any(|claim| claim.strength.is_some())
    }

    /// For an atomic that left the value as it was, or that no loop waits for. It fails as [`Self::atomic`] does.
    #[inline(always)]
    pub fn idle_atomic(&mut self, global: &mut Words, (home, bytes): (Home, Range<u64>)) -> Option<()> {
        Word::all(home, bytes).try_for_each(|word| table(word, &mut self.local, global).lock(word).map(drop))
    }

    /// `None` if the word has been data under a lock, so that the filter could miss a race with it.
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
        let known = item.claims.iter().position(|claim| claim.is_some_and(|claim| claim.lock == word));
        let earlier = known.and_then(|slot| item.claims[slot].take());
        let gives_back = effect == Effect::Update && earlier.is_some_and(|claim| claim.by_update);
        if effect != Effect::Load && lock.owner == Some((step.batch, step.lane)) && lock.release.is_none() {
            let release = match releases(step.order) {
                true => Strength::of_atomic(step),
                false => item.fenced.and_then(|fence| fence.through(step, self.allows_handover)),
            };
            (lock.release, lock.turn) = (release.filter(|release| release.covers(lock.guards)), lock.turn + 1);
        } else if effect == Effect::Store {
            // It ends the sequence of the owner's release.
            lock.release = None;
        } else if !gives_back {
            let (strength, by_update) =
                (Strength::of_atomic(step).filter(|_| acquires(step.order)), effect == Effect::Update);
            let new = Claim { lock: word, turn: lock.turn, by_update, read: step, strength, is_inside: false };
            let worth = |claim: &&mut Option<Claim>| claim.map(|claim| (claim.is_inside, claim.strength.is_some()));
            *item.claims.iter_mut().min_by_key(worth)? = earlier.filter(|claim| claim.is_inside).or(Some(new));
        }
        Some(())
    }

    #[inline]
    pub fn fence(&mut self, lane: usize, flags: u64, order: u64, scope: u64) {
        let (Some(fence), item) = (Strength::new(flags, scope), &mut self.items[lane]) else { return };
        for claim in item.claims.iter_mut().flatten().filter(|claim| acquires(order) && !claim.is_inside) {
            let acquired = fence.through(claim.read, self.allows_handover);
            claim.strength = acquired.map(|acquired| acquired.joined(claim.strength)).or(claim.strength);
        }
        if releases(order) {
            item.fenced = Some(fence.joined(item.fenced));
        }
    }

    /// Whether the access may count as commuting. `flag` is that of the fences which order the memory.
    #[inline]
    pub fn vouch(&mut self, global: &mut Words, (home, bytes): (Home, Range<u64>), flag: u64, lane: usize) -> bool {
        let (item, mut held) = (&mut self.items[lane], Guards::default());
        for (slot, guard) in item.claims.iter_mut().zip(&mut held) {
            let Some(claim) = slot.as_mut().filter(|claim| claim.strength.is_some()) else { continue };
            let lock = table(claim.lock, &mut self.local, global).lock(claim.lock);
            let Some(lock) = lock.filter(|lock| lock.is_open_to(claim)) else {
                *slot = None;
                continue;
            };
            (lock.owner, lock.release) = (Some((claim.read.batch, claim.read.lane)), None);
            (lock.guards, claim.is_inside, item.fenced) = (lock.guards | flag, true, None);
            *guard = Some((claim.lock, if claim.lock.is_local() { claim.read.batch } else { 0 }));
        }
        Word::all(home, bytes).all(|word| table(word, &mut self.local, global).narrow(word, held).is_some())
    }
}

impl Lock {
    /// Whether every access that has been made under it comes before what the claim's work-item does now.
    #[inline(always)]
    fn is_open_to(&self, claim: &Claim) -> bool {
        let Step { batch, lane, .. } = claim.read;
        match (self.owner.filter(|&owner| owner != (batch, lane)), self.release.zip(claim.strength)) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(owner), Some((release, acquire))) => {
                self.turn == claim.turn
                    && acquire.covers(self.guards)
                    && (owner.0 == batch || (release.is_wide && acquire.is_wide))
            }
        }
    }
}
