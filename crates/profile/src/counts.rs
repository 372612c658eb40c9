//! The counters. Their names are keys of reports and words of `--budget`, so they never change.

use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Counts { $($(#[$doc])* pub $name: u64),* }

        impl Counts {
            pub fn named(&self) -> Vec<(&'static str, u64)> {
                vec![$((stringify!($name), self.$name)),*]
            }

            #[inline]
            pub fn add(&mut self, other: &Self) {
                $(self.$name = self.$name.saturating_add(other.$name);)*
            }
        }
    };
}

counters! {
    /// These three count for each work-item.
    operations,
    float_operations,
    image_accesses,
    /// These count for each warp.
    warp_operations,
    branches,
    divergent_branches,
    barriers,
    global_bytes,
    global_requests,
    global_sectors,
    /// Those that the same bytes would not need if they lay together.
    wasted_sectors,
    local_bytes,
    local_requests,
    /// The passes through the banks beyond the fewest that a request of its width takes.
    bank_conflicts,
    atomics,
    /// Atomics that wait for another lane of their warp at the same address.
    atomic_collisions,
}

pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Counts {
    pub fn coalescing(&self) -> Option<f64> {
        share(self.global_sectors.saturating_sub(self.wasted_sectors), self.global_sectors)
    }

    pub fn active_lanes(&self, warp: usize) -> Option<f64> {
        share(self.operations, self.warp_operations.saturating_mul(warp as u64))
    }

    /// Ranks lines: each instruction, sector and further pass takes a turn of some unit.
    pub fn turns(&self) -> u64 {
        [self.global_sectors, self.bank_conflicts, self.atomic_collisions]
            .into_iter()
            .fold(self.warp_operations, u64::saturating_add)
    }
}
