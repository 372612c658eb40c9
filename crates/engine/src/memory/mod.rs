//! The memory that kernels see, and the shadows that say which of it is set and which of it holds pointers.

mod buffer;
mod definedness;
mod local;
mod pointers;
mod private;
mod region;
mod snapshot;
mod sparse;
mod trace;

use crate::plan::{ObjectId, Site};
pub use buffer::{Buffer, Contents};
pub use definedness::Definedness;
pub use local::Local;
pub use pointers::{Holder, Provenance, StoredPointers};
#[cfg(target_arch = "x86_64")]
pub use private::CELL_LAYOUT;
pub use private::Private;
pub use region::{HostMemory, Region};
pub use snapshot::Snapshot;
pub use sparse::Sparse;
pub use trace::{Touch, Trace};

/// The bits of a value that were never set.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Unset {
    pub bits: u64,
    /// `None` until they are first read.
    pub origin: Option<Origin>,
    /// Whether they are only padding, which may be copied anywhere.
    pub is_padding: bool,
}

/// The read that first brought unset bits out of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub site: Site,
    pub context: u32,
    pub object: ObjectId,
    /// Of the first unset byte that is not padding.
    pub offset: u64,
}

impl Unset {
    pub fn fresh(bits: u64) -> Self {
        Self { bits, ..Self::default() }
    }

    /// Adds the unset bits of another part of the same value.
    pub fn join(self, other: Self) -> Self {
        let speaks = if self.bits == 0 || (self.is_padding && other.bits != 0) { other } else { self };
        Self { bits: self.bits | other.bits, ..speaks }
    }
}

/// The value with the low `size` bytes set.
#[inline(always)]
pub fn ones(size: u32) -> u64 {
    u64::MAX >> (64 - 8 * size)
}
