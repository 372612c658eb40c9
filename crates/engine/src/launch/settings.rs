//! How launches are run and checked.

use kernlens_evidence::Checks;
use serde::{Deserialize, Serialize};

/// The simulated device's limits, in bytes unless they count work-items.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub group_size: u64,
    pub local_memory: u64,
    pub global_memory: u64,
    /// A power of two, up to 64.
    pub sub_group_size: u32,
}

impl Limits {
    /// What no setting can raise.
    pub const MAX_GROUP_SIZE: u64 = 8192;
    pub const MAX_WORK_ITEMS: u64 = 1 << 36;
    pub const MAX_LOCAL_MEMORY: u64 = 1 << 30;
    /// For one work-item, and for a whole work-group.
    pub const MAX_PRIVATE_MEMORY: (u64, u64) = (64 << 20, 1 << 30);
    pub const MAX_PRINTED: u64 = 256 << 20;
    /// Commands and events that one launch and its descendants may enqueue.
    pub const MAX_DEVICE_EVENTS: u64 = 1 << 20;
    /// How many work-items may wait for groups that have not started. A GPU holds far fewer.
    pub const MAX_WAITING_ITEMS: u64 = 1 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self { group_size: 1024, local_memory: 256 << 10, global_memory: 16 << 30, sub_group_size: 32 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub checks: Checks,
    pub limits: Limits,
    pub threads: usize,
    /// Whether only the first and the last work-group run.
    pub is_quick: bool,
    /// Whether faults have the consequences that they have in Oclgrind: a bad subscript is still used, a read that is
    /// dropped gives unset bits, members have no bounds, and an early access to a copy counts as a race.
    /// Work-items also take turns in its order, in a launch that is small or has one thread.
    pub is_classic: bool,
    /// How many occurrences of each finding are listed.
    pub occurrences: usize,
    pub assumptions: Assumptions,
}

/// What a compiler's flags change in the meaning of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assumptions {
    /// Whether subnormal results, and subnormal operands, are zero.
    pub flushes_results: bool,
    pub flushes_operands: bool,
    /// Whether every pointer parameter is `restrict`.
    pub has_safe_pointers: bool,
}

impl Settings {
    pub fn new(checks: Checks, limits: Limits, threads: usize) -> Self {
        Self {
            checks,
            limits,
            threads,
            is_quick: false,
            is_classic: false,
            occurrences: 0,
            assumptions: Assumptions::default(),
        }
    }

    pub fn unchecked(self) -> Self {
        Self { checks: Checks::NONE, ..self }
    }
}
