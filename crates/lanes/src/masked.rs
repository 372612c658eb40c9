//! x86 code for the work that goes between lanes and the bits of a mask, which the compiler vectorises badly.
#![allow(unsafe_code)]

use crate::{Block, Input, Isa, Mask, Width};
use bytemuck::{cast, cast_slice, cast_slice_mut};
use std::arch::{asm, x86_64::*};

/// Keeps the lanes whose 32-bit value is `wanted`, or with `flip` set to all ones, the others.
#[inline]
pub fn keep_equal(values: &[Block], wanted: u32, flip: u16, mask: &mut Mask) {
    #[target_feature(enable = "avx512f")]
    fn avx512(values: &[Block], wanted: u32, flip: u16, mask: &mut Mask) {
        let wanted = _mm512_set1_epi32(wanted as i32);
        let chunks = cast_slice::<_, __m512i>(values);
        keep_words(chunks, flip, mask, |&chunk| _mm512_cmpeq_epi32_mask(chunk, wanted));
    }
    #[target_feature(enable = "sse2")]
    fn sse2(values: &[Block], wanted: u32, flip: u16, mask: &mut Mask) {
        let equal = |quarter| _mm_cmpeq_epi32(quarter, _mm_set1_epi32(wanted as i32));
        keep_words(cast_slice::<_, [__m128i; 4]>(values), flip, mask, |&[a, b, c, d]| {
            let halves = (_mm_packs_epi32(equal(a), equal(b)), _mm_packs_epi32(equal(c), equal(d)));
            _mm_movemask_epi8(_mm_packs_epi16(halves.0, halves.1)) as u16
        });
    }
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn avx2(values: &[Block], wanted: u32, flip: u16, mask: &mut Mask) {
        let wanted = _mm256_set1_epi32(wanted as i32);
        let equal = |half| _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(half, wanted))) as u16;
        if let Some(octets) = few_octets(mask) {
            let (values, lanes) = (cast_slice::<_, __m256i>(values), cast_slice_mut::<_, u8>(mask.words_mut()));
            for octet in Octets(octets) {
                lanes[octet] &= (equal(values[octet]) ^ flip) as u8;
            }
            return;
        }
        keep_words(cast_slice::<_, [__m256i; 2]>(values), flip, mask, |&[low, high]| equal(low) | equal(high) << 8);
    }
    match Isa::current() {
        // SAFETY: the processor has the feature.
        Isa::Avx512 => unsafe { avx512(values, wanted, flip, mask) },
        // SAFETY: likewise.
        Isa::Avx2 => unsafe { avx2(values, wanted, flip, mask) },
        // SAFETY: every x86-64 processor has SSE2.
        Isa::Portable => unsafe { sse2(values, wanted, flip, mask) },
    }
}

/// A bit for each eight lanes of which one is in the mask, if those are well under all.
#[target_feature(enable = "avx2,bmi1,popcnt")]
#[inline]
fn few_octets(mask: &Mask) -> Option<u64> {
    let empty = |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_setzero_si256())) as u32);
    let [low, high] = cast::<_, [__m256i; 2]>(*mask.as_few_words()?);
    let octets = !(empty(low) | empty(high) << 32);
    if octets.count_ones() as usize <= 5 * mask.words().len() { Some(octets) } else { None }
}

struct Octets(u64);

impl Iterator for Octets {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let octet = self.0.trailing_zeros();
        self.0 &= self.0.checked_sub(1)?;
        Some(octet as usize)
    }
}

/// Stores whole words, since a load of several smaller stores would have to wait for them.
#[inline(always)]
fn keep_words<C>(chunks: &[C], flip: u16, mask: &mut Mask, test: impl Fn(&C) -> u16) {
    let kept = |chunks: &[C]| chunks.iter().rfold(0, |word, chunk| word << 16 | u64::from(test(chunk) ^ flip));
    let (whole, rest) = chunks.as_chunks::<4>();
    let mut words = mask.words_mut().iter_mut();
    for (chunks, word) in whole.iter().zip(&mut words) {
        crate::next_chunk();
        *word &= kept(chunks);
    }
    words.next().into_iter().for_each(|word| *word &= kept(rest));
}

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (Isa::current() >= Isa::Avx2).then_some(Self(()))
    }

    /// See [`crate::blend`].
    #[inline]
    pub fn blend(self, out: &mut [Block], input: Input, mask: &Mask, width: Width) {
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        fn run(out: &mut [Block], input: Input, mask: &Mask, width: Width) {
            match width {
                Width::Narrow => each::<1>(out, input, mask, |bits| _mm256_set1_epi32(bits as i32)),
                Width::Wide => each::<2>(out, input, mask, |bits| _mm256_set1_epi64x(bits as i64)),
            }
        }
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        #[inline]
        fn each<const N: usize>(out: &mut [Block], input: Input, mask: &Mask, spread: impl Fn(u64) -> __m256i) {
            let out = cast_slice_mut::<_, __m256i>(out).as_chunks_mut::<N>().0;
            match input {
                Input::Same(bits) => each_from(out, mask, |_| [spread(bits); N]),
                Input::Lanes(new) => {
                    let new = &cast_slice::<_, __m256i>(new).as_chunks().0[..out.len()];
                    each_from(out, mask, |octet| new[octet]);
                }
            }
        }
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        #[inline]
        fn each_from<const N: usize>(out: &mut [[__m256i; N]], mask: &Mask, new: impl Fn(usize) -> [__m256i; N]) {
            let (lanes, count) = (cast_slice::<_, u8>(mask.words()), out.len());
            let mut choose = |octet: usize| {
                crate::next_chunk();
                for ((out, new), chosen) in out[octet].iter_mut().zip(new(octet)).zip(chosen::<N>(lanes[octet])) {
                    // If the compiler sees old lanes put back, it makes a masked store, which is very slow on AMD.
                    let mut old = *out;
                    // SAFETY: it is only a comment.
                    unsafe { asm!("/* {} */", inout(ymm_reg) old, options(pure, nomem, nostack, preserves_flags)) };
                    *out = cast(_mm256_blendv_ps(cast(old), cast(new), cast(chosen)));
                }
            };
            if let Some(octets) = few_octets(mask) {
                for octet in Octets(octets) {
                    choose(octet);
                }
            } else {
                for octet in 0..count.min(lanes.len()) {
                    choose(octet);
                }
            }
        }
        /// For eight lanes that take `N` vectors: all ones in those that are in the mask.
        #[target_feature(enable = "avx2")]
        #[inline]
        fn chosen<const N: usize>(lanes: u8) -> [__m256i; N] {
            let bits: [[u32; 8]; N] = const {
                let (mut bits, mut word) = ([[0; 8]; N], 0);
                while word < 8 * N {
                    bits[word / 8][word % 8] = 1 << (word / N);
                    word += 1;
                }
                bits
            };
            let (mut chosen, lanes) = ([_mm256_setzero_si256(); N], _mm256_set1_epi8(lanes as i8));
            for (chosen, bits) in chosen.iter_mut().zip(bits) {
                *chosen = _mm256_cmpeq_epi32(_mm256_and_si256(lanes, cast(bits)), cast(bits));
            }
            chosen
        }
        // SAFETY: `self` proves that the processor has the feature.
        unsafe { run(out, input, mask, width) }
    }
}

/// Proof that the processor has AVX-512.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (Isa::current() == Isa::Avx512).then_some(Self(()))
    }

    /// See [`crate::blend`].
    #[inline]
    pub fn blend(self, out: &mut [Block], input: Input, mask: &Mask, width: Width) {
        #[target_feature(enable = "avx512f")]
        fn run(out: &mut [__m512i], input: Input, mask: &Mask, width: Width) {
            match width {
                Width::Narrow => each(
                    out,
                    input,
                    mask.chunks(),
                    |bits| _mm512_set1_epi32(bits as i32),
                    |old, lanes, new| _mm512_mask_mov_epi32(old, lanes, new),
                ),
                Width::Wide => each(
                    out,
                    input,
                    cast_slice(mask.chunks()),
                    |bits| _mm512_set1_epi64(bits as i64),
                    |old, lanes, new| _mm512_mask_mov_epi64(old, lanes, new),
                ),
            }
        }
        #[inline(always)]
        fn each<M: Copy>(
            out: &mut [__m512i],
            input: Input,
            masks: &[M],
            spread: impl Fn(u64) -> __m512i,
            choose: impl Fn(__m512i, M, __m512i) -> __m512i,
        ) {
            let out = out.iter_mut().zip(masks);
            match input {
                Input::Same(bits) => out.for_each(|(out, &lanes)| *out = choose(*out, lanes, spread(bits))),
                Input::Lanes(new) => {
                    out.zip(cast_slice(new)).for_each(|((out, &lanes), &new)| *out = choose(*out, lanes, new))
                }
            }
        }
        // SAFETY: `self` proves that the processor has the feature.
        unsafe { run(cast_slice_mut(out), input, mask, width) }
    }

    /// See [`crate::extremes`].
    #[inline]
    pub fn extremes(self, values: &[Block], mask: &Mask) -> (u64, u64, u64) {
        #[target_feature(enable = "avx512f")]
        fn run(pairs: &[[__m512i; 2]], masks: &[[u8; 2]]) -> (u64, u64, u64) {
            let zero = _mm512_setzero_si512();
            let (mut least, mut greatest, mut bits) = ([_mm512_set1_epi64(-1); 2], [zero; 2], zero);
            for (pair, lanes) in pairs.iter().zip(masks) {
                for half in 0..2 {
                    least[half] = _mm512_mask_min_epu64(least[half], lanes[half], least[half], pair[half]);
                    greatest[half] = _mm512_mask_max_epu64(greatest[half], lanes[half], greatest[half], pair[half]);
                    bits = _mm512_mask_or_epi64(bits, lanes[half], bits, pair[half]);
                }
            }
            (
                _mm512_reduce_min_epu64(_mm512_min_epu64(least[0], least[1])),
                _mm512_reduce_max_epu64(_mm512_max_epu64(greatest[0], greatest[1])),
                _mm512_reduce_or_epi64(bits) as u64,
            )
        }
        // SAFETY: `self` proves that the processor has the feature.
        unsafe { run(cast_slice(values), cast_slice(mask.chunks())) }
    }
}
