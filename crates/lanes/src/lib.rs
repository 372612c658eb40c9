//! Arithmetic on the lanes of a batch, one lane for each work-item.
//!
//! Each [`Operation`] is written once, for one lane. The compiler vectorises it for each instruction set, and
//! [`dispatch`] picks among them at run time. Every instruction set gives the same bits.

pub mod affine;
mod bulk;
mod convert;
mod elementary;
mod float;
mod geometry;
mod integer;
mod isa;
mod kernel;
mod mask;
#[cfg(target_arch = "x86_64")]
mod masked;
mod registers;
mod special;
mod storage;
#[cfg(test)]
mod tests;

pub use bulk::{blend, equal_to, extremes, nonzero};
pub use convert::{Cast, float_bits, float_value, half_to_single, single_to_half};
pub use float::FloatOp;
pub use geometry::{Active, Geometry, dot};
pub use integer::IntOp;
pub use isa::{ISA_VARIABLE, Isa, dispatch, next_chunk, prefetch};
pub use kernel::Primitive;
use kernlens_ir::builtin::Math;
pub use mask::Mask;
pub use registers::{Form, Reg, Registers, Shape, Spare};
pub use storage::{Block, CHUNK, Input, Width, lanes_of, lanes_of_mut};

/// Adding this rounds to an integer, which then stands in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// A value narrower than 32 bits is held zero-extended, and a truth value is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Int(IntOp, Width),
    Float(FloatOp, Width),
    /// Not for the functions that [`Operation::has_math`] leaves to be composed from others.
    Math(Math, Width),
    Cast(Cast),
}

impl Operation {
    pub fn has_math(function: Math) -> bool {
        float::math(function, Width::Wide).is_some()
    }

    pub fn primitive(self) -> Primitive {
        let primitive = match self {
            Self::Int(op, width) => op.primitive(width),
            Self::Float(op, width) => op.primitive(width),
            Self::Math(function, width) => float::math(function, width).expect("the function is a primitive"),
            Self::Cast(cast) => cast.primitive(),
        };
        Primitive { affine: affine::rule(self), ..primitive }
    }

    pub fn output(self) -> Width {
        match self {
            Self::Int(IntOp::SignedIndex | IntOp::UnsignedIndex, _) => Width::Wide,
            Self::Int(op, _) if op.is_comparison() => Width::Narrow,
            Self::Float(op, _) if op.is_comparison() => Width::Narrow,
            Self::Math(function, _) if function.gives_integer() => Width::Narrow,
            Self::Int(_, width) | Self::Float(_, width) | Self::Math(_, width) => width,
            Self::Cast(cast) => cast.output(),
        }
    }

    /// Whether some operands make it fault.
    pub fn can_fault(self) -> bool {
        matches!(self, Self::Int(op, _) if op.can_fault())
    }
}
