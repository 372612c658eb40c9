//! The loop that applies a function of one lane to all of them.

use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The number of lanes that are computed together.
pub const CHUNK: usize = 16;

/// Storage for a chunk of 32-bit lanes, or half a chunk of 64-bit ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block([u32; CHUNK]);

impl Block {
    pub const ZERO: Self = Self([0; CHUNK]);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Width {
    /// 32 bits.
    #[default]
    Narrow,
    /// 64 bits.
    Wide,
}

impl Width {
    pub fn for_bits(bits: u32) -> Self {
        if bits > 32 { Self::Wide } else { Self::Narrow }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        32 << self as u32
    }

    #[inline]
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub fn signed(self, value: u64) -> i64 {
        if self == Self::Wide { value as i64 } else { i64::from(value as i32) }
    }

    /// How many blocks hold this many lanes. The number is even, so that storage can be viewed at either width.
    pub fn blocks(self, lanes: usize) -> usize {
        (lanes.div_ceil(CHUNK) << self as usize).next_multiple_of(2)
    }
}

#[inline(always)]
pub fn lanes_of<T: Pod>(blocks: &[Block]) -> &[T] {
    bytemuck::cast_slice(blocks)
}

#[inline(always)]
pub fn lanes_of_mut<T: Pod>(blocks: &mut [Block]) -> &mut [T] {
    bytemuck::cast_slice_mut(blocks)
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Same(u64),
    Lanes(&'a [Block]),
}

/// Inactive lanes within `chunks` are overwritten with garbage.
pub struct Job<'a> {
    pub out: &'a mut [Block],
    pub inputs: [Input<'a>; 3],
    pub chunks: Range<usize>,
    /// One word for each chunk of the batch.
    pub active: &'a [u16],
}

#[derive(Clone, Copy)]
pub struct Primitive {
    /// Gives the result for one lane, and whether the lane faulted.
    pub scalar: fn(u64, u64, u64) -> (u64, bool),
    /// Returns true if it could not finish, as when a lane faults; `scalar` must then redo the active lanes.
    pub vector: fn(&mut Job) -> bool,
}

/// A type that lanes hold. `()` stands for an operand that an operation does not have.
pub(crate) trait Lane: Pod {
    fn from_raw(bits: u64) -> Self;
    fn to_raw(self) -> u64;
}

macro_rules! lane_types {
    ($($ty:ty as $raw:ty),*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                bytemuck::cast(bits as $raw)
            }

            #[inline(always)]
            fn to_raw(self) -> u64 {
                bytemuck::cast::<_, $raw>(self).into()
            }
        }
    )*};
}
lane_types!(u32 as u32, i32 as u32, f32 as u32, u64 as u64, i64 as u64, f64 as u64);

impl Lane for () {
    fn from_raw(_: u64) {}

    fn to_raw(self) -> u64 {
        0
    }
}

/// `function` also tells whether its result cannot be used.
#[inline(always)]
pub(crate) fn map<A: Lane, B: Lane, C: Lane, R: Lane>(job: &mut Job, function: impl Fn(A, B, C) -> (R, bool)) -> bool {
    let mut unfinished = [0u32; CHUNK];
    crate::cursor::walk(
        job.inputs,
        job.chunks.clone(),
        job.active,
        lanes_of_mut(job.out),
        #[inline(always)]
        |active, a, b, c, out| {
            for lane in 0..CHUNK {
                let (result, gave_up) = function(a[lane], b[lane], c[lane]);
                out[lane] = result;
                unfinished[lane] |= if gave_up { u32::from(active) & 1 << lane } else { 0 };
            }
        },
    );
    unfinished.iter().fold(0, |any, lane| any | lane) != 0
}

/// Makes a [`Primitive`] from closures over one to three typed operands.
///
/// - `total`: one expression for the result.
/// - `checked`: one expression for the result and whether it faults.
/// - `scalar`: like `total`, for what is not worth vectorising.
/// - `split`: a `checked` expression for one lane, and one for vectors that may give up.
macro_rules! primitive {
    (total |$($name:ident: $ty:ty),+| $body:expr) => { primitive!(checked |$($name: $ty),+| ($body, false)) };
    (checked |$($name:ident: $ty:ty),+| $body:expr) => { primitive!(split |$($name: $ty),+| $body, $body) };
    (scalar |$($name:ident: $ty:ty),+| $body:expr) => {
        $crate::Primitive { scalar: primitive!(@scalar [$($name: $ty),+] ($body, false)), vector: |_| true }
    };
    (split |$($name:ident: $ty:ty),+| $scalar:expr, $vector:expr) => {
        $crate::Primitive {
            scalar: primitive!(@scalar [$($name: $ty),+] $scalar),
            vector: $crate::kernel::vectorised!(|job| $crate::kernel::run!(job, |$($name: $ty),+| $vector)),
        }
    };
    (@scalar [$($name:ident: $ty:ty),+] $body:expr) => {
        |a, b, c| {
            use $crate::kernel::Lane;
            let (result, fault) = $crate::kernel::padded!([$($name: $ty),+] $body)(Lane::from_raw(a), Lane::from_raw(b), Lane::from_raw(c));
            (Lane::to_raw(result), fault)
        }
    };
}

/// Runs a job with a closure over one to three typed operands.
macro_rules! run {
    ($job:expr, |$($name:ident: $ty:ty),+| $body:expr) => {
        $crate::kernel::map($job, $crate::kernel::padded!([$($name: $ty),+] $body))
    };
}

/// The body, compiled for the best instruction set.
macro_rules! vectorised {
    (|$job:ident| $body:expr) => {{
        struct Body;
        impl $crate::isa::Vectorised for Body {
            #[inline(always)]
            fn run($job: &mut $crate::Job) -> bool {
                $body
            }
        }
        $crate::isa::best::<Body>()
    }};
}

macro_rules! padded {
    ([$a:ident: $ta:ty] $body:expr) => { $crate::kernel::padded!([$a: $ta, _b: (), _c: ()] $body) };
    ([$a:ident: $ta:ty, $b:ident: $tb:ty] $body:expr) => { $crate::kernel::padded!([$a: $ta, $b: $tb, _c: ()] $body) };
    ([$a:ident: $ta:ty, $b:ident: $tb:ty, $c:ident: $tc:ty] $body:expr) => {
        std::convert::identity(#[inline(always)] |$a: $ta, $b: $tb, $c: $tc| $body)
    };
}

pub(crate) use {padded, primitive, run, vectorised};
