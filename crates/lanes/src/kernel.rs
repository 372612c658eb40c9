//! The loop that applies a function of one lane to all of them. These loops are most of a launch's time.

use crate::registers::Register;
use crate::storage::Lane;
use crate::{Active, CHUNK, Form, Reg, lanes_of, lanes_of_mut, next_chunk};
use cranelift_entity::EntityRef;
use std::ops::Range;

/// Takes the registers, the inputs, the output, and whether affine inputs and the output have been given lanes.
pub(crate) type Runner = fn(&mut [Register], &[Reg; 3], Reg, &Active, bool) -> bool;

#[derive(Clone, Copy)]
pub struct Primitive {
    /// Gives the result for one lane, and whether the lane faulted.
    pub scalar: fn(u64, u64, u64) -> (u64, bool),
    pub(crate) run: Runner,
    pub(crate) affine: Option<crate::affine::Rule>,
}

/// An operand, chunk by chunk.
trait Source<T>: Copy {
    const IS_UNIFORM: bool;

    fn chunk(self, index: usize) -> [T; CHUNK];
}

#[derive(Clone, Copy)]
struct Same<T>(T);

impl<T: Copy> Source<T> for Same<T> {
    const IS_UNIFORM: bool = true;

    #[inline(always)]
    fn chunk(self, _: usize) -> [T; CHUNK] {
        [self.0; CHUNK]
    }
}

impl<T: Copy> Source<T> for &[[T; CHUNK]] {
    const IS_UNIFORM: bool = false;

    #[inline(always)]
    fn chunk(self, index: usize) -> [T; CHUNK] {
        self[index]
    }
}

/// Expands the body once for a uniform operand and once for one in lanes.
macro_rules! with_source {
    ($source:ident: $ty:ty = $register:expr, $end:expr => $body:expr) => {
        if const { size_of::<$ty>() == 0 } {
            let $source = Same(<$ty>::from_raw(0));
            $body
        } else if $register.form == Form::Uniform {
            let $source = Same(<$ty>::from_raw($register.base));
            $body
        } else {
            let $source = &lanes_of::<$ty>(&$register.lanes).as_chunks::<CHUNK>().0[..$end];
            $body
        }
    };
}

/// A [`Runner`]. Both functions also tell whether their result cannot be used. Inactive lanes get garbage.
///
/// Testing for chunks with no active lane costs more than a plain integer operation on them. In floats, though, their
/// garbage may be subnormal, which is slow.
#[inline(always)]
pub(crate) fn run<A: Lane, B: Lane, C: Lane, R: Lane, const IS_COSTLY: bool>(
    (file, &[a, b, c], output, active, is_prepared): (&mut [Register], &[Reg; 3], Reg, &Active, bool),
    scalar: impl Fn(A, B, C) -> (R, bool),
    vector: impl Fn(A, B, C) -> (R, bool),
) -> bool {
    let (b, c) = (if size_of::<B>() == 0 { a } else { b }, if size_of::<C>() == 0 { a } else { c });
    let (a, b, c, output) = (a.index(), b.index(), c.index(), output.index());
    let forms = file[a].form as u8 | file[b].form as u8 | file[c].form as u8;
    if forms == Form::Uniform as u8 {
        let (result, fault) = scalar(A::from_raw(file[a].base), B::from_raw(file[b].base), C::from_raw(file[c].base));
        file[output].set_uniform(result.to_raw());
        return !fault;
    }
    if !is_prepared && (forms != Form::Lanes as u8 || active.count == 1 || file[output].lanes.is_empty()) {
        return false;
    }
    let (chunks, mut blocks) = (active.chunks(), std::mem::ManuallyDrop::new(std::mem::take(&mut file[output].lanes)));
    let (out, end) = (lanes_of_mut::<R>(&mut blocks).as_chunks_mut().0, chunks.end);
    let is_done = with_source!(a: A = file[a], end => with_source!(b: B = file[b], end => with_source!(c: C = file[c], end => {
        rounds((a, b, c), &mut out[..end], chunks, active, IS_COSTLY || A::IS_FLOAT, vector)
    })));
    file[output].put(std::mem::ManuallyDrop::into_inner(blocks));
    is_done
}

#[inline(always)]
fn rounds<A: Lane, B: Lane, C: Lane, R: Lane, X: Source<A>, Y: Source<B>, Z: Source<C>>(
    (a, b, c): (X, Y, Z),
    out: &mut [[R; CHUNK]],
    chunks: Range<usize>,
    active: &Active,
    skips: bool,
    function: impl Fn(A, B, C) -> (R, bool),
) -> bool {
    if const { X::IS_UNIFORM && Y::IS_UNIFORM && Z::IS_UNIFORM } {
        return false;
    }
    let (mut unfinished, masks) = ([0u32; CHUNK], &active.mask.chunks()[..chunks.end]);
    // One run of all the chunks, or else a run for each that has a lane. Two loops would double the code.
    let (mut starts, length) = if active.sparse_chunks == 0 { (1, chunks.len()) } else { (active.sparse_chunks, 1) };
    while starts != 0 {
        let start = chunks.start + starts.trailing_zeros() as usize;
        starts &= starts - 1;
        for index in start..(start + length).min(chunks.end) {
            next_chunk();
            if skips && masks[index] == 0 {
                continue;
            }
            let (a, b, c, present) = (a.chunk(index), b.chunk(index), c.chunk(index), u32::from(masks[index]));
            for lane in 0..CHUNK {
                let (result, gave_up) = function(a[lane], b[lane], c[lane]);
                out[index][lane] = result;
                unfinished[lane] |= if gave_up { present & 1 << lane } else { 0 };
            }
        }
    }
    unfinished.iter().fold(0, |any, lane| any | lane) == 0
}

/// Makes a [`Primitive`] from closures over one to three typed operands.
///
/// - `total`: one expression for the result.
/// - `checked`: one expression for the result and whether it faults.
/// - `scalar`: like `total`, for what is not worth vectorising.
/// - `split`: a `checked` expression for one lane, and one for vectors that may give up.
/// - `choice`: like `total`, for a choice by the first operand. If that is uniform, a copy keeps the shape instead.
macro_rules! primitive {
    (total |$($name:ident: $ty:ty),+| $body:expr) => { primitive!(checked |$($name: $ty),+| ($body, false)) };
    (checked |$($name:ident: $ty:ty),+| $body:expr) => { primitive!(@vector [$($name: $ty),+] false, false, $body, $body) };
    (split |$($name:ident: $ty:ty),+| $scalar:expr, $vector:expr) => {
        primitive!(@vector [$($name: $ty),+] true, false, $scalar, $vector)
    };
    (choice |$($name:ident: $ty:ty),+| $body:expr) => {
        primitive!(@vector [$($name: $ty),+] false, true, ($body, false), ($body, false))
    };
    (scalar |$($name:ident: $ty:ty),+| $body:expr) => {
        $crate::Primitive { scalar: primitive!(@scalar [$($name: $ty),+] ($body, false)), run: |_, _, _, _, _| false, affine: None }
    };
    (@vector $operands:tt $is_costly:expr, $chooses:expr, $scalar:expr, $vector:expr) => {{
        struct Body;
        impl $crate::isa::Vectorised for Body {
            #[inline(always)]
            fn run(
                file: &mut [$crate::registers::Register],
                inputs: &[$crate::Reg; 3],
                output: $crate::Reg,
                active: &$crate::Active,
                is_prepared: bool,
            ) -> bool {
                use $crate::kernel::{padded, run};
                !($chooses && file[cranelift_entity::EntityRef::index(inputs[0])].form == $crate::Form::Uniform && !is_prepared)
                    && run::<_, _, _, _, $is_costly>(
                        (file, inputs, output, active, is_prepared),
                        padded!($operands $scalar),
                        padded!($operands $vector),
                    )
            }
        }
        $crate::Primitive { scalar: primitive!(@scalar $operands $scalar), run: $crate::isa::best::<Body>(), affine: None }
    }};
    (@scalar $operands:tt $body:expr) => {
        |a, b, c| {
            use $crate::storage::Lane;
            let (result, fault) = $crate::kernel::padded!($operands $body)(Lane::from_raw(a), Lane::from_raw(b), Lane::from_raw(c));
            (Lane::to_raw(result), fault)
        }
    };
}

macro_rules! padded {
    ([$a:ident: $ta:ty] $body:expr) => { $crate::kernel::padded!([$a: $ta, _b: (), _c: ()] $body) };
    ([$a:ident: $ta:ty, $b:ident: $tb:ty] $body:expr) => { $crate::kernel::padded!([$a: $ta, $b: $tb, _c: ()] $body) };
    ([$a:ident: $ta:ty, $b:ident: $tb:ty, $c:ident: $tc:ty] $body:expr) => {
        std::convert::identity(#[inline(always)] |$a: $ta, $b: $tb, $c: $tc| $body)
    };
}

pub(crate) use {padded, primitive};
