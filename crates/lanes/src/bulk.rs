//! Whole-register work that is not an operation of the program.

#[cfg(target_arch = "x86_64")]
use crate::masked::{Avx2, Avx512, keep_equal};
use crate::storage::Lane;
use crate::{Block, CHUNK, Input, Mask, Width, dispatch, lanes_of, lanes_of_mut, next_chunk};

/// Overwrites the lanes in `mask` and keeps the others.
pub fn blend(out: &mut [Block], input: Input, mask: &Mask, width: Width) {
    #[inline(always)]
    fn run<T: Lane>(out: &mut [Block], input: Input, mask: &Mask) {
        let out = lanes_of_mut::<T>(out).as_chunks_mut::<CHUNK>().0.iter_mut().zip(mask.chunks());
        match input {
            Input::Same(bits) => {
                for (out, &active) in out {
                    choose(out, [T::from_raw(bits); CHUNK], active);
                }
            }
            Input::Lanes(blocks) => {
                for ((out, &active), &new) in out.zip(lanes_of::<T>(blocks).as_chunks().0) {
                    choose(out, new, active);
                }
            }
        }
    }
    #[inline(always)]
    fn choose<T: Lane>(out: &mut [T; CHUNK], new: [T; CHUNK], active: u16) {
        next_chunk();
        let old = *out;
        for lane in 0..CHUNK {
            let kept = if u64::from(active) & 1 << lane != 0 { 0 } else { u64::MAX };
            out[lane] = T::from_raw(new[lane].to_raw() & !kept | old[lane].to_raw() & kept);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = Avx512::detect() {
        return avx512.blend(out, input, mask, width);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = Avx2::detect() {
        return avx2.blend(out, input, mask, width);
    }
    match width {
        Width::Narrow => run::<u32>(out, input, mask),
        Width::Wide => run::<u64>(out, input, mask),
    }
}

/// Takes out of `mask` the lanes whose 32-bit value is zero.
#[inline]
pub fn nonzero(values: &[Block], mask: &mut Mask) {
    keep_equal(values, 0, u16::MAX, mask);
}

/// Takes out of `mask` the lanes whose 32-bit value is another.
pub fn equal_to(values: &[Block], wanted: u32, mask: &mut Mask) {
    keep_equal(values, wanted, 0, mask);
}

#[cfg(not(target_arch = "x86_64"))]
fn keep_equal(values: &[Block], wanted: u32, flip: u16, mask: &mut Mask) {
    let masks = bytemuck::cast_slice_mut::<_, u16>(mask.words_mut());
    for (values, active) in lanes_of::<u32>(values).as_chunks::<CHUNK>().0.iter().zip(masks) {
        *active &= values.iter().rfold(0, |bits, &value| bits << 1 | u16::from(value == wanted)) ^ flip;
    }
}

/// Sets each lane to `base` plus its coordinates times `strides`. With `is_linear`, that is the lane's number times
/// the first stride.
pub(crate) fn expand_affine(
    out: &mut [Block],
    base: u64,
    strides: [i32; 3],
    coordinates: &[Vec<Block>; 3],
    is_linear: bool,
    width: Width,
) {
    #[inline(always)]
    fn run<T: Lane>(out: &mut [Block], base: u64, strides: [i32; 3], coordinates: &[Vec<Block>; 3], is_linear: bool) {
        let out = lanes_of_mut::<T>(out).as_chunks_mut::<CHUNK>().0;
        let term = |axis: usize, coordinate: i32| i64::from(strides[axis]) * i64::from(coordinate);
        if is_linear {
            let mut values: [T; CHUNK] =
                std::array::from_fn(|lane| T::from_raw(base.wrapping_add_signed(term(0, lane as i32))));
            for out in out {
                next_chunk();
                *out = values;
                (0..CHUNK).for_each(|lane| {
                    values[lane] = T::from_raw(values[lane].to_raw().wrapping_add_signed(term(0, CHUNK as i32)))
                });
            }
            return;
        }
        let [x, y, z] = coordinates.each_ref().map(|axis| lanes_of::<i32>(axis).as_chunks::<CHUNK>().0);
        for (((out, &x), &y), &z) in out.iter_mut().zip(x).zip(y).zip(z) {
            next_chunk();
            for lane in 0..CHUNK {
                out[lane] =
                    T::from_raw(base.wrapping_add_signed(term(0, x[lane]) + term(1, y[lane]) + term(2, z[lane])));
            }
        }
    }
    match width {
        Width::Narrow => dispatch(
            #[inline(always)]
            || run::<u32>(out, base, strides, coordinates, is_linear),
        ),
        Width::Wide => dispatch(
            #[inline(always)]
            || run::<u64>(out, base, strides, coordinates, is_linear),
        ),
    }
}

/// The least and the greatest of the 64-bit lanes in `mask`, and the union of their bits.
pub fn extremes(values: &[Block], mask: &Mask) -> (u64, u64, u64) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = Avx512::detect() {
        return avx512.extremes(values, mask);
    }
    dispatch(
        #[inline(always)]
        || {
            let (mut least, mut greatest, mut bits) = ([u64::MAX; CHUNK], [0; CHUNK], [0; CHUNK]);
            for (&values, &active) in lanes_of::<u64>(values).as_chunks::<CHUNK>().0.iter().zip(mask.chunks()) {
                next_chunk();
                for lane in 0..CHUNK {
                    let present = if u64::from(active) & 1 << lane != 0 { u64::MAX } else { 0 };
                    least[lane] = least[lane].min(values[lane] | !present);
                    greatest[lane] = greatest[lane].max(values[lane] & present);
                    bits[lane] |= values[lane] & present;
                }
            }
            let (mut all_least, mut all_greatest, mut all_bits) = (u64::MAX, 0, 0);
            for lane in 0..CHUNK {
                (all_least, all_greatest, all_bits) =
                    (all_least.min(least[lane]), all_greatest.max(greatest[lane]), all_bits | bits[lane]);
            }
            (all_least, all_greatest, all_bits)
        },
    )
}
