//! What one warp's access to memory costs on each kind of GPU. Caches are not modelled.

use crate::warps::{distinct, each_bit};
use serde::{Deserialize, Serialize};

const BANKS: u64 = 32;
const BANK_BYTES: u64 = 4;
/// The most that one instruction moves for a lane.
pub const WIDEST_ACCESS: u64 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Device {
    #[default]
    Nvidia,
    Amd,
    Mali,
}

/// The nominal peaks of one part, for the roofline.
pub struct Peaks {
    pub name: &'static str,
    pub gigaflops: f64,
    pub gigabytes: f64,
}

/// Sectors, or passes through the banks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub taken: u64,
    pub wasted: u64,
}

impl Device {
    pub const NAMES: [&str; 3] = ["nvidia", "amd", "mali"];

    pub fn warp(self) -> usize {
        match self {
            Self::Nvidia => 32,
            Self::Amd => 64,
            Self::Mali => 16,
        }
    }

    pub fn sector_bytes(self) -> u64 {
        if self == Self::Nvidia { 32 } else { 64 }
    }

    /// Mali's local memory is ordinary cached memory.
    pub(crate) fn has_banks(self) -> bool {
        self != Self::Mali
    }

    pub(crate) fn peaks(self) -> Peaks {
        let (name, gigaflops, gigabytes) = match self {
            Self::Nvidia => ("an H100", 67_000.0, 3350.0),
            Self::Amd => ("an MI210", 22_600.0, 1600.0),
            Self::Mali => ("a phone's Mali", 1000.0, 50.0),
        };
        Peaks { name, gigaflops, gigabytes }
    }

    /// For aligned accesses of `size` bytes, which is a power of two. `lanes` has a bit for each that takes part.
    #[inline]
    pub(crate) fn sectors(self, lanes: u64, address: impl Fn(usize) -> u64, size: u64) -> Cost {
        let shift = self.sector_bytes().ilog2();
        let (mut last, mut sectors, mut elements) = (address(lanes.trailing_zeros() as usize), 1, 1);
        // Most addresses ascend, and then equal ones are neighbours.
        let ascends = each_bit(lanes).skip(1).map(&address).all(|next| {
            sectors += u64::from(next >> shift != last >> shift);
            elements += u64::from(next != last);
            std::mem::replace(&mut last, next) <= next
        });
        if !ascends {
            let leaders = distinct(lanes, |lane| address(lane) >> shift);
            sectors = leaders.count_ones().into();
            elements = if leaders == lanes { lanes } else { distinct(lanes, &address) }.count_ones().into();
        }
        Cost { taken: sectors, wasted: sectors.saturating_sub((elements * size).div_ceil(1 << shift)) }
    }

    /// The banks serve 128 bytes' worth of lanes at a time. Lanes that want the same word share it.
    #[inline]
    pub(crate) fn passes(self, mut lanes: u64, address: impl Fn(usize) -> u64, size: u64) -> Cost {
        let unit = size.max(BANK_BYTES).ilog2();
        let (together, word) = ((BANKS * BANK_BYTES) >> unit, |lane| address(lane) >> unit);
        let bank = |lane| (word(lane) & (together - 1)) as usize % BANKS as usize;
        let mut cost = Cost::default();
        while lanes != 0 {
            let phase = lanes & ((1 << together) - 1) << (u64::from(lanes.trailing_zeros()) & !(together - 1));
            let mut depths = [0u8; BANKS as usize];
            if self.has_banks() {
                // A bit for each row of a bank tells words apart, as long as they lie in the same 64 rows.
                let (first, row_shift) = (word(phase.trailing_zeros() as usize), together.ilog2());
                let (mut rows, mut spread) = ([0u64; BANKS as usize], 0);
                for lane in each_bit(phase) {
                    let (bank, row) = (bank(lane), 1 << ((word(lane) >> row_shift) % 64));
                    depths[bank] += u8::from(rows[bank] & row == 0);
                    rows[bank] |= row;
                    spread |= word(lane) ^ first;
                }
                if spread >> row_shift >= 64 {
                    depths.fill(0);
                    each_bit(distinct(phase, word)).for_each(|lane| depths[bank(lane)] += 1);
                }
            }
            let passes = u64::from(depths.into_iter().fold(1, u8::max));
            cost = Cost { taken: cost.taken + passes, wasted: cost.wasted + passes - 1 };
            lanes &= !phase;
        }
        cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn costs_agree_with_a_count_of_bytes() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let (size, reach) = (1 << random.u32(0..5), 1 << random.u32(0..16));
            let mut addresses: Vec<_> = (0..64).map(|_| size * random.u64(..reach)).collect();
            addresses[..random.usize(..90).min(64)].sort_unstable();
            let (mask, address) = (random.u64(..) | 1 << 5, |lane: usize| addresses[lane]);
            let lanes: Vec<_> = each_bit(mask).map(|lane| (lane, address(lane))).collect();
            let units = |lanes: &[(usize, u64)], unit: u64| -> BTreeSet<u64> {
                lanes.iter().flat_map(|&(_, at)| at..at + size).map(|byte| byte / unit).collect()
            };
            let (taken, least) = (units(&lanes, 32).len() as u64, units(&lanes, 1).len().div_ceil(32) as u64);
            assert_eq!(Device::Nvidia.sectors(mask, address, size), Cost { taken, wasted: taken - least });
            let width = 128 / size.max(4) as usize;
            let phases = lanes.chunk_by(|a, b| a.0 / width == b.0 / width).map(|phase| units(phase, 4));
            let deepest =
                |words: BTreeSet<u64>| (0..32).map(|bank| words.iter().filter(|&it| it % 32 == bank).count()).max();
            assert_eq!(
                Device::Nvidia.passes(mask, address, size).taken,
                phases.flat_map(deepest).sum::<usize>() as u64
            );
        }
    }
}
