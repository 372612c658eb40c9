//! Cuts the lanes of a batch into warps. A warp never spans two work-groups.

use kernlens_engine::Scene;

#[derive(Default)]
pub struct Warps {
    /// The first lane of each, and a bit for each lane that it has.
    spans: Vec<(usize, u64)>,
    lanes: usize,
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
        self.lanes = scene.groups().last().map_or(0, |group| group.end);
        true
    }

    /// The first lane of each warp that has some of these lanes, and which they are.
    #[inline]
    pub fn among(&self, lanes: &[u64]) -> impl Iterator<Item = (usize, u64)> {
        self.spans.iter().map(|&(first, own)| (first, bits_from(lanes, first) & own)).filter(|&(_, bits)| bits != 0)
    }

    #[inline]
    pub fn count_active(&self, scene: &Scene) -> u64 {
        match scene.active_count() {
            1 => 1,
            count if count == self.lanes => self.spans.len() as u64,
            _ => self.among(scene.active_words()).count() as u64,
        }
    }
}
