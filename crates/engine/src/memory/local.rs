//! One variable in a work-group's local memory. Unlike global memory, it may hold values that are only partly set.

use super::{Buffer, Contents, Unset};
use rustc_hash::FxHashMap;

pub struct Local {
    pub buffer: Buffer,
    /// What was stored in bytes that count as unset. Such a byte with no entry was never written.
    stored_unset: FxHashMap<u64, Unset>,
}

impl Local {
    pub fn new(size: u64) -> Self {
        Self {
            buffer: Buffer::new(size, Contents::Unset).expect("local memory is limited"),
            stored_unset: FxHashMap::default(),
        }
    }

    pub fn restart(&mut self) {
        self.buffer.restart();
        self.stored_unset.clear();
    }

    /// For a byte that counts as unset.
    pub fn unset_byte(&self, offset: u64) -> Unset {
        self.stored_unset.get(&offset).copied().unwrap_or(Unset::fresh(0xff))
    }

    /// Follows the write of a value.
    pub fn store_unset(&mut self, offset: u64, size: u32, unset: Unset) {
        let Some(defined) = &self.buffer.defined else { return };
        for (byte, bits) in (offset..).zip(&unset.bits.to_le_bytes()[..size as usize]) {
            let others = defined.word(byte / 64) & !(1 << (byte % 64));
            defined.replace_word(byte / 64, others | u64::from(*bits == 0) << (byte % 64));
            if *bits != 0 {
                self.stored_unset.insert(byte, Unset { bits: (*bits).into(), ..unset });
            }
        }
    }
}
