//! What a launch is told by the launches before it in its family.

use crate::memory::{Holder, Provenance, StoredPointers};
use crate::plan::{ObjectId, Provider, tag};
use crate::stage::Stage;

#[derive(Default)]
pub struct Heritage {
    /// How many events exist before the launch.
    pub events: usize,
    pub pointers: Vec<CapturedPointer>,
    /// Whether its accesses are traced, to be compared with those of other enqueued kernels.
    pub is_compared: bool,
}

/// A pointer in a block.
pub struct CapturedPointer {
    pub offset: u64,
    pub address: u64,
    /// The address of its object, unless that is the private or local memory of an ancestor.
    pub base: Option<u64>,
    pub member: (u64, u64),
}

impl Heritage {
    pub fn has_foreign_pointers(&self) -> bool {
        self.pointers.iter().any(|pointer| pointer.base.is_none())
    }

    pub fn stored_pointers(&self, stage: &Stage) -> StoredPointers {
        let entry = |&CapturedPointer { offset, address, base, member }| {
            let block = stage.plan.objects.iter().position(|object| object.provider == Provider::Parameter(0))?;
            let tag = base.map_or(tag::FOREIGN, |base| stage.tag_at(base));
            Some((
                Holder { object: block as ObjectId, offset, lane: 0 },
                Provenance { address, tag, member, owner: None },
            ))
        };
        self.pointers.iter().filter_map(entry).collect()
    }
}
