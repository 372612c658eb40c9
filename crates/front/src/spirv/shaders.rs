//! Reads one graphics shader from a module.

use super::Specialisation;
use super::binary::Binary;
use super::error::invalid;
use super::lower::shader::{Interface, stage_of};
use super::tables::Tables;
use crate::BuildError;
use kernlens_ir::shader::Stage;
use kernlens_ir::{Module, Scalar};
use spirv::{Decoration, ExecutionModel, Op};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Kernel,
    Shader(Stage),
    /// A ray-tracing, mesh or task stage, by the name of its execution model.
    Other(String),
}

pub struct ShaderRequest<'a> {
    /// An index into [`entry_points`].
    pub entry: usize,
    pub specialisation: &'a Specialisation,
    /// Whether colour outputs start as what the framebuffer holds.
    pub fetches_outputs: bool,
}

/// With their names.
pub fn entry_points(bytes: &[u8]) -> Result<Vec<(String, EntryKind)>, BuildError> {
    let kind = |model| match stage_of(model) {
        Some(stage) => EntryKind::Shader(stage),
        None if model == ExecutionModel::Kernel => EntryKind::Kernel,
        None => EntryKind::Other(format!("{model:?}")),
    };
    let binary = Binary::new(bytes)?;
    let entries = Tables::read(&binary, &Specialisation::new())?.annotations.entry_points;
    Ok(entries.into_iter().map(|entry| (entry.name, kind(entry.model))).collect())
}

/// The module is verified, and its one kernel is the shader.
pub fn read_shader(bytes: &[u8], request: &ShaderRequest) -> Result<Module, BuildError> {
    let binary = Binary::new(bytes)?;
    let tables = Tables::read(&binary, request.specialisation)?;
    let found = tables.annotations.entry_points.get(request.entry).and_then(|e| Some((e, stage_of(e.model)?)));
    let (entry, stage) = found.ok_or_else(|| invalid("it has no such shader"))?;
    let interface = Interface { entry, stage, fetches_outputs: request.fetches_outputs, ports: Vec::new() };
    let module = super::lower::lower(&tables, Some(interface))?;
    crate::check(&module, |reason| super::lower::blame(&tables, &module, reason).into())?;
    Ok(module)
}

/// Reads the values of specialisation constants as their types ask.
pub fn parse_constants(bytes: &[u8], texts: &[(u32, String)]) -> Result<Specialisation, BuildError> {
    let binary = Binary::new(bytes)?;
    let tables = Tables::read(&binary, &Specialisation::new())?;
    let mut scalars = std::collections::BTreeMap::new();
    for inst in binary.instructions()? {
        if let (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, &[ty, id, ..]) =
            (inst.op, inst.operands)
        {
            let scalar = tables.types.lower(ty)?.scalar;
            scalars.extend(tables.annotations.number(id, Decoration::SpecId).map(|number| (number, scalar)));
        }
    }
    let parse = |(id, text): &(u32, String)| {
        let known = scalars.keys().collect::<Vec<_>>();
        let missing =
            || BuildError::Options(format!("there is no specialisation constant {id}; the ids are {known:?}"));
        let scalar = *scalars.get(id).ok_or_else(missing)?;
        let bits = match (scalar, text.as_str()) {
            (Scalar::Bool, "true") => Some(1),
            (Scalar::Bool, "false") => Some(0),
            (Scalar::F16, _) => text.parse::<half::f16>().ok().map(|value| value.to_bits().into()),
            (Scalar::F32, _) => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            (Scalar::F64, _) => text.parse::<f64>().ok().map(f64::to_bits),
            _ => {
                let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
                let range = -(1 << (scalar.bits() - 1))..=i128::from(scalar.ones());
                number.ok().filter(|number| range.contains(number)).map(|number| number as u64 & scalar.ones())
            }
        };
        let wrong =
            || BuildError::Options(format!("`{text}` is no value for specialisation constant {id}, of type {scalar}"));
        Ok((*id, bits.ok_or_else(wrong)?))
    };
    texts.iter().map(parse).collect()
}
