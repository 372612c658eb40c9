//! What one warp's access to memory costs on each kind of GPU. Caches are not modelled.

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

    /// For aligned accesses of `size` bytes, which is a power of two. The addresses are left sorted.
    pub(crate) fn sectors(self, addresses: &mut [u64], size: u64) -> Cost {
        addresses.sort_unstable();
        let shift = self.sector_bytes().ilog2();
        let (mut sectors, mut distinct) = (1, 1);
        for pair in addresses.windows(2) {
            sectors += u64::from(pair[0] >> shift != pair[1] >> shift);
            distinct += u64::from(pair[0] != pair[1]);
        }
        Cost { taken: sectors, wasted: sectors.saturating_sub((distinct * size).div_ceil(1 << shift)) }
    }

    /// The banks serve 128 bytes' worth of lanes at a time. Lanes that want the same word share it.
    pub(crate) fn passes(self, lanes: impl Iterator<Item = (usize, u64)>, size: u64) -> Cost {
        let unit = size.max(BANK_BYTES).ilog2();
        let (slots, together) = ((BANKS * BANK_BYTES) >> unit, (BANKS * BANK_BYTES).ilog2() - unit);
        let (mut cost, mut lanes) = (Cost::default(), lanes.peekable());
        while let Some(&(first, _)) = lanes.peek() {
            let (mut words, mut count, mut used) = ([0; BANKS as usize], 0, 0u32);
            while let Some((_, address)) = lanes.next_if(|&(lane, _)| lane >> together == first >> together) {
                words[count] = address >> unit;
                used |= 1 << (words[count] & (slots - 1));
                count += 1;
            }
            let mut depths = [0; BANKS as usize];
            if used.count_ones() as usize != count && self.has_banks() {
                words[..count].sort_unstable();
                words[..count].chunk_by(u64::eq).for_each(|same| depths[(same[0] & (slots - 1)) as usize] += 1);
            }
            let passes = depths.into_iter().fold(1, u64::max);
            cost = Cost { taken: cost.taken + passes, wasted: cost.wasted + passes - 1 };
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
            let (size, reach) = (1 << random.u32(0..5), 1 << random.u32(0..10));
            let lanes = (0..32).map(|lane| (lane, size * random.u64(..reach), lane == 5 || random.bool()));
            let lanes: Vec<(usize, u64)> = lanes.filter(|it| it.2).map(|it| (it.0, it.1)).collect();
            let units = |lanes: &[(usize, u64)], unit: u64| -> BTreeSet<u64> {
                lanes.iter().flat_map(|&(_, at)| at..at + size).map(|byte| byte / unit).collect()
            };
            let mut addresses: Vec<_> = lanes.iter().map(|lane| lane.1).collect();
            assert_eq!(Device::Nvidia.sectors(&mut addresses, size).taken, units(&lanes, 32).len() as u64);
            let width = 128 / size.max(4) as usize;
            let phases = lanes.chunk_by(|a, b| a.0 / width == b.0 / width).map(|phase| units(phase, 4));
            let deepest =
                |words: BTreeSet<u64>| (0..32).map(|bank| words.iter().filter(|&it| it % 32 == bank).count()).max();
            assert_eq!(
                Device::Nvidia.passes(lanes.iter().copied(), size).taken,
                phases.flat_map(deepest).sum::<usize>() as u64
            );
        }
    }
}
