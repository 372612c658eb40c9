//! How values lie in lanes.

use bytemuck::{Pod, Zeroable};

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
    #[inline]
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

/// A type that lanes hold. `()` stands for an operand that an operation does not have.
pub(crate) trait Lane: Pod {
    const IS_FLOAT: bool = false;
    fn from_raw(bits: u64) -> Self;
    fn to_raw(self) -> u64;
}

macro_rules! lane_types {
    ($($ty:ty as $raw:ty),*) => {$(
        impl Lane for $ty {
            const IS_FLOAT: bool = 0.5 as $ty != 0 as $ty;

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
