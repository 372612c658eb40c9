//! Sets of lanes.

use smallvec::SmallVec;

/// Masks that are combined must be for the same number of lanes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Mask(SmallVec<[u64; 8]>);

impl Clone for Mask {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Mask {
    #[inline]
    pub fn none(lanes: usize) -> Self {
        Self(SmallVec::from_elem(0, lanes.div_ceil(64)))
    }

    /// The lanes in `range`, out of `lanes`.
    pub fn span(lanes: usize, range: std::ops::Range<usize>) -> Self {
        let below = |end: usize, word: usize| !u64::MAX.unbounded_shl(end.saturating_sub(word * 64) as u32);
        let mut mask = Self::none(lanes);
        for (index, word) in mask.0.iter_mut().enumerate() {
            *word = below(range.end, index) & !below(range.start, index);
        }
        mask
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// One word for each chunk of lanes.
    #[inline]
    pub fn chunks(&self) -> &[u16] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn chunks_mut(&mut self) -> &mut [u16] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    #[inline]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    #[inline]
    pub fn set(&mut self, lane: usize, present: bool) {
        let word = &mut self.0[lane / 64];
        *word = *word & !(1 << (lane % 64)) | u64::from(present) << (lane % 64);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn first(&self) -> Option<usize> {
        let index = self.0.iter().position(|&word| word != 0)?;
        Some(index * 64 + self.0[index].trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn last(&self) -> Option<usize> {
        let index = self.0.iter().rposition(|&word| word != 0)?;
        Some(index * 64 + self.0[index].ilog2() as usize)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.words()).for_each(|(word, other)| *word |= other);
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.words()).for_each(|(word, other)| *word &= !other);
    }

    #[inline]
    pub fn keep(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.words()).for_each(|(word, other)| *word &= other);
    }

    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(other.words()).all(|(word, other)| word & !other == 0)
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(other.words()).any(|(word, other)| word & other != 0)
    }

    /// The lanes for which `keep` holds.
    #[inline]
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut kept = self.clone();
        self.iter().for_each(|lane| kept.set(lane, keep(lane)));
        kept
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.words();
        let (mut index, mut rest) = (0, words.first().copied().unwrap_or(0));
        std::iter::from_fn(
            #[inline(always)]
            move || {
                while rest == 0 {
                    index += 1;
                    rest = *words.get(index)?;
                }
                let lane = index * 64 + rest.trailing_zeros() as usize;
                rest &= rest - 1;
                Some(lane)
            },
        )
    }
}

#[cfg(target_endian = "big")]
compile_error!("masks and simulated memory assume a little-endian host");
