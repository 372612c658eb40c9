//! Cuts the lanes of a batch into warps. A warp never spans two work-groups.

use kernlens_engine::Scene;

#[derive(Default)]
pub struct Warps {
    /// The first lane of each, and a bit for each lane that it has.
    spans: Vec<(usize, u64)>,
    /// The size of the batch's groups, and their number.
    layout: ([u64; 3], usize),
}

/// The 64 bits from `first` on.
#[inline]
pub fn bits_from(words: &[u64], first: usize) -> u64 {
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    ((word(first / 64) | word(first / 64 + 1) << 64) >> (first % 64)) as u64
}

#[inline]
pub fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// One of the lanes for each key that they have. Lanes claim a slot by a hash of their key, and those that lose theirs
/// to another key try again, which is several times faster than sorting.
#[inline]
pub fn distinct(mut lanes: u64, key: impl Fn(usize) -> u64) -> u64 {
    const SLOTS: usize = 1024;
    let slot = |key: u64| (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize;
    let (mut owners, mut keys, mut leaders) = ([0u8; SLOTS], [0; 64], 0);
    while lanes != 0 {
        for lane in each_bit(lanes) {
            keys[lane] = key(lane);
            owners[slot(keys[lane])] = lane as u8;
        }
        for lane in each_bit(std::mem::take(&mut lanes)) {
            let owner = usize::from(owners[slot(keys[lane])]) % 64;
            leaders |= 1 << owner;
            lanes |= u64::from(keys[owner] != keys[lane]) << lane;
        }
    }
    leaders
}

impl Warps {
    /// Returns whether lanes lie otherwise than in the batch before.
    pub fn follow(&mut self, scene: &Scene, width: usize) -> bool {
        let layout = (scene.group_size(), scene.groups().len());
        if std::mem::replace(&mut self.layout, layout) == layout {
            return false;
        }
        let cut = |group: std::ops::Range<usize>| {
            group.clone().step_by(width).map(move |first| (first, u64::MAX >> (64 - width.min(group.end - first))))
        };
        self.spans = scene.groups().flat_map(cut).collect();
        true
    }

    /// The first lane of each warp that has some of these lanes, and which they are.
    #[inline]
    pub fn among(&self, lanes: &[u64]) -> impl Iterator<Item = (usize, u64)> {
        self.spans.iter().map(|&(first, own)| (first, bits_from(lanes, first) & own)).filter(|&(_, bits)| bits != 0)
    }

    pub fn count(&self) -> u64 {
        self.spans.len() as u64
    }
}
