//! The kernlens IR: typed SSA in arenas that keeps every access, fault, position and variable of the source.
//!
//! Front ends produce a [`Module`]; [`passes::prepare`] turns one of its kernels into a form fit to run.

/// Declares a typed 32-bit index that prints with the given prefix.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(#[serde(deserialize_with = "crate::read_id")] u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}

mod builder;
pub mod builtin;
mod cfg;
mod function;
mod link;
mod loops;
mod module;
mod op;
pub mod passes;
pub mod pipe;
mod print;
pub mod shader;
mod source;
mod source_type;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use function::{
    Block, BlockData, Edge, Function, Inst, Replacements, Slot, SlotData, Terminator, UnrollHint, Value,
};
pub use link::{Item, LinkError, Symbol, link};
pub use loops::{Layout, Loop};
pub use module::{FunctionId, Global, GlobalId, ImageShape, Kernel, Module, Parameter, ParameterKind, Relocation};
pub use op::*;
pub use source::{FileId, Frame, FrameData, Position, SourceFile, Variable};
pub use source_type::{Member, Number, SourceType, SourceTypes, TypeId};
pub use types::{Scalar, Space, Type};
pub use verify::{InvalidIr, is_well_typed, verify};

/// The greatest number is kept for "none", and the tables refuse it with a panic.
fn read_id<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    match serde::Deserialize::deserialize(from)? {
        u32::MAX => Err(serde::de::Error::custom("an id is out of range")),
        id => Ok(id),
    }
}
