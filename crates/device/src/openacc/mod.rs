//! What the run-time library of `kernlens cc` tells the device about its memory.

mod wording;

use crate::{Context, Result, Storage, refusal};
pub use wording::report_directive;
pub(crate) use wording::reword;

/// What a data clause put in a storage.
#[derive(Clone)]
pub struct Section {
    /// As the clause has it, such as `a[1:n]`.
    pub text: String,
    /// The subscript of its first element.
    pub first: i64,
    pub file: String,
    pub line: u32,
    /// Whether the host has changed bytes that were not sent again.
    pub is_stale: bool,
}

impl Section {
    pub(crate) fn variable(&self) -> &str {
        self.text.split('[').next().unwrap_or_default()
    }
}

impl Context {
    /// Memory that the program maps by itself may hold several sections, and is left unnamed.
    pub fn describe_section(&self, address: u64, section: Section) {
        if let Some(allocation) = self.svm.around(address).filter(|allocation| allocation.address == address) {
            *allocation.storage.section.lock() = Some(section);
        }
    }

    pub fn mark_stale(&self, address: u64, size: u64) -> Result {
        let allocation = self
            .svm
            .around(address)
            .ok_or_else(|| refusal!(InvalidValue, "the address is not the device's").probe())?;
        let (storage, offset) = allocation.place(address, size, "address")?;
        let _held = Storage::take_all([&storage]);
        storage.buffer.mark_unset(offset..offset + size);
        storage.section.lock().iter_mut().for_each(|section| section.is_stale = true);
        Ok(())
    }
}
