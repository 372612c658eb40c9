//! Whole-register work that is not an operation of the program.

use crate::kernel::{Chunks, Lane};
use crate::{Block, CHUNK, Input, Mask, Width, dispatch, lanes_of, lanes_of_mut};

/// Overwrites the lanes in `mask` and keeps the others.
pub fn blend(out: &mut [Block], input: Input, mask: &Mask, width: Width) {
    #[inline(always)]
    fn run<T: Lane>(out: &mut [Block], input: Input, mask: &Mask) {
        let splat = Chunks::splat(input);
        let input = Chunks::<T>::new(input, &splat);
        let chunks = lanes_of_mut::<T>(out).as_chunks_mut::<CHUNK>().0.iter_mut().zip(mask.chunks());
        for (chunk, (out, &active)) in chunks.enumerate() {
            if active != 0 {
                let (new, old) = (input.get(chunk), *out);
                *out =
                    std::array::from_fn(|lane| if u32::from(active) & 1 << lane != 0 { new[lane] } else { old[lane] });
            }
        }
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
                if *active != 0 {
                    let mut bits = 0u32;
                    for (lane, &value) in values.iter().enumerate() {
                        bits |= if value != 0 { 1 << lane } else { 0 };
                    }
                    *active &= bits as u16;
                }
            }
        },
    );
}

/// Sets each lane to `base` plus its coordinates times `strides`.
pub fn expand_affine(out: &mut [Block], base: u64, strides: [i32; 3], coordinates: &[Vec<Block>; 3], width: Width) {
    #[inline(always)]
    fn run<T: Lane>(out: &mut [Block], base: u64, strides: [i32; 3], coordinates: &[Vec<Block>; 3]) {
        let [x, y, z] = coordinates.each_ref().map(|axis| lanes_of::<i32>(axis).as_chunks::<CHUNK>().0);
        let out = lanes_of_mut::<T>(out).as_chunks_mut::<CHUNK>().0;
        for (((out, x), y), z) in out.iter_mut().zip(x).zip(y).zip(z) {
            let term = |axis: usize, coordinate: i32| i64::from(strides[axis]) * i64::from(coordinate);
            for lane in 0..CHUNK {
                out[lane] =
                    T::from_raw(base.wrapping_add_signed(term(0, x[lane]) + term(1, y[lane]) + term(2, z[lane])));
            }
        }
    }
    match width {
        Width::Narrow => dispatch(
            #[inline(always)]
            || run::<u32>(out, base, strides, coordinates),
        ),
        Width::Wide => dispatch(
            #[inline(always)]
            || run::<u64>(out, base, strides, coordinates),
        ),
    }
}

/// The least and the greatest of the 64-bit lanes in `mask`, and the union of their bits.
pub fn extremes(values: &[Block], mask: &Mask) -> (u64, u64, u64) {
    dispatch(
        #[inline(always)]
        || {
            let (mut least, mut greatest, mut bits) = ([u64::MAX; CHUNK], [0; CHUNK], [0; CHUNK]);
            for (values, &active) in lanes_of::<u64>(values).as_chunks::<CHUNK>().0.iter().zip(mask.chunks()) {
                if active != 0 {
                    for lane in 0..CHUNK {
                        let present = u64::from(active) & 1 << lane != 0;
                        least[lane] = least[lane].min(if present { values[lane] } else { u64::MAX });
                        greatest[lane] = greatest[lane].max(if present { values[lane] } else { 0 });
                        bits[lane] |= if present { values[lane] } else { 0 };
                    }
                }
            }
            let all = |lanes: [u64; CHUNK], join: fn(u64, u64) -> u64| lanes.into_iter().fold(lanes[0], join);
            (all(least, u64::min), all(greatest, u64::max), all(bits, |a, b| a | b))
        },
    )
}
