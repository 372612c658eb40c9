//! Reads SPIR-V, with no LLVM. Only `lower` knows of OpenCL kernels; the rest suits any module.

mod annotations;
mod binary;
mod constants;
mod debug_info;
mod error;
mod folding;
mod lower;
mod shaders;
mod source_types;
mod tables;
mod types;

use crate::BuildError;
use binary::Binary;
use kernlens_ir::Module;
pub(crate) use lower::shader::{COLORS, LAST_COLOR, LAST_DEPTH, PIXEL_LOCAL, PIXEL_LOCAL_OUT};
pub use shaders::{EntryKind, ShaderRequest, entry_points, parse_constants, read_shader};
use std::collections::BTreeMap;
use tables::Tables;

/// The bits of specialisation constants, by their `SpecId`. Those that are left out keep their defaults.
pub type Specialisation = BTreeMap<u32, u64>;

/// The module is verified. What it imports is declared but not defined.
pub fn read(bytes: &[u8], specialisation: &Specialisation) -> Result<Module, BuildError> {
    let binary = Binary::new(bytes)?;
    let tables = Tables::read(&binary, specialisation)?;
    let module = lower::lower(&tables, None)?;
    crate::check(&module, |reason| lower::blame(&tables, &module, reason).into())?;
    Ok(module)
}

/// The size in bytes of each specialisation constant, by its `SpecId`. A Boolean has one byte.
pub fn spec_constants(bytes: &[u8]) -> Result<BTreeMap<u32, usize>, BuildError> {
    Ok(Tables::read(&Binary::new(bytes)?, &Specialisation::new())?.constants.specialisable)
}
