//! Sets of lanes.

use std::ops::Range;

/// Up to this many words are held in place, and worked on all at once whatever the number of lanes.
const NEAR_WORDS: usize = 8;

/// Masks that are combined must be for the same number of lanes.
#[derive(Clone, Debug, Default, Eq)]
pub struct Mask {
    near: [u64; NEAR_WORDS],
    near_count: u32,
    /// Holds all the words, if there are more.
    far: Option<Box<[u64]>>,
}

impl PartialEq for Mask {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.fold(other, |a, b| a ^ b) == 0
    }
}

impl Mask {
    #[inline(always)]
    pub fn none(lanes: usize) -> Self {
        match lanes.div_ceil(64) {
            words @ ..=NEAR_WORDS => Self { near_count: words as u32, ..Self::default() },
            words => Self { far: Some(vec![0; words].into()), ..Self::default() },
        }
    }

    /// The lanes in `range`, out of `lanes`.
    pub fn span(lanes: usize, range: Range<usize>) -> Self {
        let below = |end: usize, word: usize| !u64::MAX.unbounded_shl(end.saturating_sub(word * 64) as u32);
        let mut mask = Self::none(lanes);
        for (index, word) in mask.words_mut().iter_mut().enumerate() {
            *word = below(range.end, index) & !below(range.start, index);
        }
        mask
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        self.far.as_deref().unwrap_or(&self.near[..NEAR_WORDS.min(self.near_count as usize)])
    }

    #[inline(always)]
    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        self.far.as_deref_mut().unwrap_or(&mut self.near[..NEAR_WORDS.min(self.near_count as usize)])
    }

    /// The words with zeros after them, unless there are more.
    #[inline(always)]
    pub fn as_few_words(&self) -> Option<&[u64; NEAR_WORDS]> {
        self.far.is_none().then_some(&self.near)
    }

    /// One word for each chunk of lanes.
    #[inline(always)]
    pub fn chunks(&self) -> &[u16] {
        bytemuck::cast_slice(self.words())
    }

    /// The union of what `pair` makes of each two words.
    #[inline(always)]
    fn fold(&self, other: &Self, pair: impl Fn(u64, u64) -> u64) -> u64 {
        let fold = |ours: &[u64], theirs: &[u64]| ours.iter().zip(theirs).fold(0, |all, (&a, &b)| all | pair(a, b));
        match &self.far {
            None => fold(&self.near, &other.near),
            Some(far) => fold(far, other.words()),
        }
    }

    #[inline(always)]
    fn update(&mut self, other: &Self, pair: impl Fn(u64, u64) -> u64) {
        let update =
            |ours: &mut [u64], theirs: &[u64]| ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = pair(*a, b));
        match &mut self.far {
            None => update(&mut self.near, &other.near),
            Some(far) => update(far, other.words()),
        }
    }

    #[inline]
    pub fn contains(&self, lane: usize) -> bool {
        self.words()[lane / 64] >> (lane % 64) & 1 != 0
    }

    #[inline]
    pub fn set(&mut self, lane: usize, present: bool) {
        let word = &mut self.words_mut()[lane / 64];
        *word = *word & !(1 << (lane % 64)) | u64::from(present) << (lane % 64);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fold(self, |word, _| word) == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.words().iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn first(&self) -> Option<usize> {
        let index = self.words().iter().position(|&word| word != 0)?;
        Some(index * 64 + self.words()[index].trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn last(&self) -> Option<usize> {
        let index = self.words().iter().rposition(|&word| word != 0)?;
        Some(index * 64 + self.words()[index].ilog2() as usize)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.update(other, |word, other| word | other);
    }

    #[inline]
    pub fn remove(&mut self, other: &Self) {
        self.update(other, |word, other| word & !other);
    }

    #[inline]
    pub fn keep(&mut self, other: &Self) {
        self.update(other, |word, other| word & other);
    }

    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.fold(other, |word, other| word & !other) == 0
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.fold(other, |word, other| word & other) != 0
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
        Bits::of(self.words(), |word, _| word)
    }

    /// Each range of neighbouring lanes.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let mut edges = Bits::of(self.words(), |word, before| word ^ (word << 1 | before >> 63));
        std::iter::from_fn(
            #[inline(always)]
            move || Some(edges.next()?..edges.next().unwrap_or(self.words().len() * 64)),
        )
    }
}

/// The set bits of what `view` makes of each word and the one before it.
struct Bits<'a, F> {
    words: &'a [u64],
    view: F,
    index: usize,
    rest: u64,
}

impl<'a, F: Fn(u64, u64) -> u64> Bits<'a, F> {
    #[inline(always)]
    fn of(words: &'a [u64], view: F) -> Self {
        Self { words, index: 0, rest: view(words.first().copied().unwrap_or(0), 0), view }
    }
}

impl<F: Fn(u64, u64) -> u64> Iterator for Bits<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.rest == 0 {
            self.index += 1;
            self.rest = (self.view)(*self.words.get(self.index)?, self.words[self.index - 1]);
        }
        let lane = self.index * 64 + self.rest.trailing_zeros() as usize;
        self.rest &= self.rest - 1;
        Some(lane)
    }
}

#[cfg(target_endian = "big")]
compile_error!("masks and simulated memory assume a little-endian host");
