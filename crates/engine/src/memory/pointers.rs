//! The shadow for pointers that are stored in memory.
//!
//! An address usually tells its object, so only the other pointers get an entry: those that have strayed from their
//! object or are confined to a member, and those into private memory that other work-items could load.

use crate::plan::ObjectId;
use rustc_hash::FxHashMap;

/// Where a pointer is stored. `lane` is zero unless that is in private memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Holder {
    pub object: ObjectId,
    pub offset: u64,
    pub lane: usize,
}

#[derive(Clone, Copy)]
pub struct Provenance {
    /// If the memory holds another address by now, the entry is out of date.
    pub address: u64,
    pub tag: u32,
    pub member: (u64, u64),
    /// The batch and lane whose private memory it points into.
    pub owner: Option<(u64, usize)>,
}

pub type StoredPointers = FxHashMap<Holder, Provenance>;
