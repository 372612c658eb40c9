//! The addresses at which kernels see buffers and variables. Each lasts as long as its memory, and they are the same
//! from run to run. As in Oclgrind, the n-th is n·2^48.

use parking_lot::Mutex;
use std::collections::BTreeSet;

/// Later ones lie closer together, so that millions fit below the engine's own.
const FAR_APART: u64 = 0x2000;

/// How many numbers have been used, and those among them that are free again.
static NUMBERS: Mutex<(u64, BTreeSet<u64>)> = Mutex::new((0, BTreeSet::new()));

pub(crate) struct AddressSlot(u64);

impl AddressSlot {
    pub fn take() -> Self {
        let (used, free) = &mut *NUMBERS.lock();
        Self(free.pop_first().unwrap_or_else(|| {
            *used += 1;
            *used
        }))
    }

    pub fn address(&self) -> u64 {
        (self.0.min(FAR_APART) << 48) + (self.0.saturating_sub(FAR_APART) << 38)
    }
}

impl Drop for AddressSlot {
    fn drop(&mut self) {
        NUMBERS.lock().1.insert(self.0);
    }
}
