//! Features that some cores lack, and that no front end refuses for us.

use crate::{Api, Error, Subject};
use kernlens_ir::{Group, Inst, Kernel, Module, Op, Scalar};
use kernlens_mali_model::{Core, Family, Place};

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Feature {
    #[strum(serialize = "double precision")]
    Doubles,
    #[strum(serialize = "16-bit float types")]
    Halves,
    #[strum(serialize = "sub-group operations")]
    SubGroups,
}

pub fn lacking(core: &Core, api: Api) -> Vec<Feature> {
    match (core.family, api) {
        (Family::Midgard, Api::OpenCl) => vec![Feature::SubGroups],
        (Family::Midgard, Api::Vulkan) => vec![Feature::Doubles, Feature::Halves, Feature::SubGroups],
        _ => vec![Feature::Doubles],
    }
}

impl Feature {
    fn is_used_by(self, inst: &Inst) -> bool {
        // `printf` is handed widened floats, and packing and medium precision go by way of halves.
        let computes = !matches!(inst.op, Op::Const(_) | Op::Convert(_) | Op::Bitcast);
        match self {
            Self::Doubles => computes && inst.ty.scalar == Scalar::F64,
            Self::Halves => computes && inst.ty.scalar == Scalar::F16,
            Self::SubGroups => matches!(inst.op, Op::Collective { group: Group::SubGroup, .. }),
        }
    }
}

/// Fails at the first line that uses one of them.
pub fn refuse(lacking: &[Feature], module: &Module, kernel: &Kernel, subject: &Subject) -> Result<(), Error> {
    let functions = module.call_order([kernel.function]).unwrap_or_default();
    let insts = functions.iter().flat_map(|&function| module.functions[function].placed());
    let uses = insts.filter_map(|inst| Some((inst.position, lacking.iter().find(|it| it.is_used_by(inst))?)));
    let Some((position, feature)) = uses.min_by_key(|(at, _)| (!at.is_known(), at.line)) else { return Ok(()) };
    let place = Place::of(module, position).map_or(subject.filename.clone(), |place| place.to_string());
    Err(Error::Source(format!("{place}: error: this core has no {feature} under {}", subject.api)))
}
