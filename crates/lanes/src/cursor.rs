//! Walks the chunks of an operand with no test but one at the start. These loops are most of a launch's time.
#![allow(unsafe_code)]

use crate::kernel::Lane;
use crate::{CHUNK, Input, lanes_of};
use std::marker::PhantomData;
use std::ops::Range;

/// A uniform operand is one chunk that the cursor never leaves.
struct Cursor<'a, T> {
    next: *const [T; CHUNK],
    step: usize,
    borrow: PhantomData<&'a T>,
}

impl<'a, T: Lane> Cursor<'a, T> {
    #[inline(always)]
    fn new(input: Input<'a>, chunks: Range<usize>, splat: &'a mut [T; CHUNK]) -> Self {
        let (next, step) = match input {
            Input::Lanes(blocks) if size_of::<T>() > 0 => (lanes_of::<T>(blocks).as_chunks().0[chunks].as_ptr(), 1),
            Input::Same(bits) => {
                *splat = [T::from_raw(bits); CHUNK];
                (&raw const *splat, 0)
            }
            Input::Lanes(_) => (&raw const *splat, 0),
        };
        Self { next, step, borrow: PhantomData }
    }
}

#[repr(align(64))]
struct Aligned<T>([T; CHUNK]);

/// Calls `visit` for each chunk in the range that has active lanes, with those lanes, its operands and its result.
#[inline(always)]
pub(crate) fn walk<A: Lane, B: Lane, C: Lane, R>(
    [a, b, c]: [Input; 3],
    chunks: Range<usize>,
    active: &[u16],
    out: &mut [R],
    mut visit: impl FnMut(u16, [A; CHUNK], [B; CHUNK], [C; CHUNK], &mut [R; CHUNK]),
) {
    let mut splats = (Aligned([A::zeroed(); CHUNK]), Aligned([B::zeroed(); CHUNK]), Aligned([C::zeroed(); CHUNK]));
    let mut a = Cursor::new(a, chunks.clone(), &mut splats.0.0);
    let mut b = Cursor::new(b, chunks.clone(), &mut splats.1.0);
    let mut c = Cursor::new(c, chunks.clone(), &mut splats.2.0);
    for (out, &lanes) in out.as_chunks_mut().0[chunks.clone()].iter_mut().zip(&active[chunks]) {
        crate::next_chunk();
        if lanes != 0 {
            // SAFETY: each cursor was checked to have as many chunks as this loop has rounds, or stands still.
            let (a, b, c) = unsafe { (a.next.read(), b.next.read(), c.next.read()) };
            visit(lanes, a, b, c, out);
        }
        (a.next, b.next, c.next) =
            (a.next.wrapping_add(a.step), b.next.wrapping_add(b.step), c.next.wrapping_add(c.step));
    }
}
