//! Whole-register work that is not an operation of the program.

use crate::cursor::walk;
use crate::kernel::Lane;
use crate::{Block, CHUNK, Input, Mask, Width, dispatch, lanes_of, lanes_of_mut, next_chunk};

/// Overwrites the lanes in `mask` and keeps the others.
pub fn blend(out: &mut [Block], input: Input, mask: &Mask, width: Width) {
    #[inline(always)]
    fn run<T: Lane>(out: &mut [Block], input: Input, mask: &Mask) {
        let out = lanes_of_mut::<T>(out);
        let chunks = 0..mask.chunks().len().min(out.len() / CHUNK);
        walk::<T, (), (), T>(
            [input; 3],
            chunks,
            mask.chunks(),
            out,
            #[inline(always)]
            |active, new, _, _, out| {
                let old = *out;
                for lane in 0..CHUNK {
                    let kept = if u64::from(active) & 1 << lane != 0 { 0 } else { u64::MAX };
                    out[lane] = T::from_raw(new[lane].to_raw() & !kept | old[lane].to_raw() & kept);
                }
            },
        );
    }
    match width {
        Width::Narrow => dispatch(
            #[inline(always)]
            || run::<u32>(out, input, mask),
        ),
        Width::Wide => dispatch(
            #[inline(always)]
            || run::<u64>(out, input, mask),
        ),
    }
}

/// Takes out of `mask` the lanes whose 32-bit value is zero.
pub fn nonzero(values: &[Block], mask: &mut Mask) {
    dispatch(
        #[inline(always)]
        || {
            for (values, active) in lanes_of::<u32>(values).as_chunks::<CHUNK>().0.iter().zip(mask.chunks_mut()) {
                next_chunk();
                let mut bits = 0u16;
                for (lane, &value) in values.iter().enumerate() {
                    bits |= u16::from(value != 0) << lane;
                }
                *active &= bits;
            }
        },
    );
}

/// Sets each lane to `base` plus its coordinates times `strides`. With `is_linear`, that is the lane's number times
/// the first stride.
pub fn expand_affine(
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
