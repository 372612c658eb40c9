//! Decides what the driver works out before a draw or launch, and hands to every thread in uniform registers.

use crate::{Family, Target};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Binary, Cfg, Function, Inst, Op, SecondaryMap, Value};

/// Uniform work runs as a program of its own, which the older families start only to save this many operations.
fn least_saving(family: Family) -> u32 {
    match family {
        Family::Midgard => 10,
        Family::Bifrost => 5,
        Family::Valhall | Family::Fifth => 1,
    }
}

/// The share of the uniform registers that is kept for constants and the driver's own values.
const RESERVED_SHARE: u32 = 8;

/// The values that are in uniform registers, and whether any of them had to be computed.
pub fn uniforms(function: &Function, target: Target) -> (SecondaryMap<Value, bool>, bool) {
    let cfg = Cfg::new(function);
    let mut is_uniform = kernlens_opt::uniform_values(function, &cfg);
    let values = || cfg.order.iter().flat_map(|&block| &function.blocks[block].insts).copied();
    let saving =
        |value: Value| if is_uniform[value] { operations(function, &function.insts[value], target) } else { 0 };
    let hoists = values().map(saving).sum::<u32>() >= least_saving(target.family);

    let limit = 32 * target.family.uniform_words();
    let mut room = limit - limit / RESERVED_SHARE;
    for value in values() {
        let inst = &function.insts[value];
        let mut stays = is_uniform[value] && inst.args.iter().all(|&arg| is_uniform[arg]);
        stays &= hoists || operations(function, inst, target) == 0;
        if stays && matches!(inst.op, Op::Load(_)) {
            let bits = if inst.is_approximate { 16 } else { inst.ty.scalar.bits() };
            let left = room.checked_sub(bits * u32::from(inst.ty.components));
            (stays, room) = (left.is_some(), left.unwrap_or(0));
        }
        is_uniform[value] = stays;
    }
    (is_uniform, hoists)
}

/// Roughly how many instructions a thread would spend on it.
fn operations(function: &Function, inst: &Inst, target: Target) -> u32 {
    match inst.op {
        Op::Binary(Binary::FloatDiv) if target.has_slow_functions => 4,
        Op::Offset { .. } => function.constant(inst.args[1]).is_none().into(),
        // The driver stores a uniform in the precision that the shader wants.
        Op::Convert(_) if function.insts[inst.args[0]].is_approximate && inst.ty.scalar.bits() == 16 => 0,
        Op::Convert(_) if inst.ty.scalar.is_integer() && function.type_of(inst.args[0]).scalar.is_integer() => 0,
        Op::Builtin(Builtin::Query(_) | Builtin::Math(Math::Negate | Math::Fabs)) => 0,
        Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Select | Op::Builtin(_) => 1,
        _ => 0,
    }
}
