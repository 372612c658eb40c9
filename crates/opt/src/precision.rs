//! Does medium-precision arithmetic in 16 bits, wherever that saves more than the conversions around it cost.

use crate::dead::incoming_values;
use crate::effects::is_work;
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Conversion, Function, Op, Scalar, SecondaryMap, Value};
use rustc_hash::FxHashSet;

/// Returns whether anything changed. The conversions that it adds are not yet numbered.
pub fn narrow(function: &mut Function) -> bool {
    let chosen = choose(function);
    let mut changed = false;
    for (value, inst) in &mut function.insts {
        if chosen[value] && inst.ty.scalar == Scalar::F32 {
            inst.ty.scalar = Scalar::F16;
            changed = true;
        }
    }
    for block in function.blocks.keys() {
        let mut data = function.blocks[block].clone();
        let fit = |function: &mut Function, insts: &mut Vec<Value>, value: Value, is_narrow: bool| {
            let ty = function.type_of(value);
            let scalar = match (ty.scalar, chosen[value], is_narrow) {
                (Scalar::F32, _, true) => Scalar::F16,
                (Scalar::F16, true, false) => Scalar::F32,
                _ => return value,
            };
            let position = function.insts[value].position;
            insts.push(function.make(Op::Convert(Conversion::cast(false)), &[value], ty.with_scalar(scalar), position));
            insts[insts.len() - 1]
        };
        for value in std::mem::take(&mut data.insts) {
            let inst = function.insts[value].clone();
            // A texture's precision is that of its texels, not of its coordinates.
            let is_narrow = chosen[value] && !matches!(inst.op, Op::Shader(ShaderOp::Texture(_)));
            let args = inst.args.into_iter().map(|arg| fit(function, &mut data.insts, arg, is_narrow)).collect();
            function.insts[value].args = args;
            data.insts.push(value);
        }
        for edge in data.terminator.edges_mut() {
            for (arg, param) in edge.args.iter_mut().zip(function.blocks[edge.target].params.clone()) {
                *arg = fit(function, &mut data.insts, *arg, chosen[param]);
            }
        }
        function.blocks[block] = data;
    }
    changed
}

/// Whether a value is there in 16 bits at no cost: a constant, or a uniform of medium precision.
fn is_free(function: &Function, value: Value) -> bool {
    let inst = &function.insts[value];
    match inst.op {
        Op::Const(_) | Op::Unset => true,
        Op::Load(_) => inst.is_approximate,
        Op::Extract(_) => is_free(function, inst.args[0]),
        _ => false,
    }
}

fn choose(function: &Function) -> SecondaryMap<Value, bool> {
    let incoming = incoming_values(function);
    let values: Vec<_> = function.blocks.values().flat_map(|b| b.params.iter().chain(&b.insts)).copied().collect();
    let sources = |value: Value| {
        let inst = &function.insts[value];
        let args = if matches!(inst.op, Op::Shader(ShaderOp::Texture(_))) { &[] } else { &inst.args[..] };
        args.iter().chain(&incoming[value]).copied().filter(|&arg| function.type_of(arg).scalar == Scalar::F32)
    };
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    values.iter().for_each(|&value| sources(value).for_each(|source| users[source].push(value)));

    // These have no precision of their own, and are narrow if all their sources are.
    let follows = |value: Value| {
        let inst = &function.insts[value];
        matches!(inst.op, Op::Param | Op::Select | Op::Compare(_)) && !inst.is_approximate
    };
    let mut is_candidate = SecondaryMap::<Value, bool>::new();
    for &value in &values {
        let inst = &function.insts[value];
        let can_be_narrow = match inst.op {
            Op::Convert(_) => function.type_of(inst.args[0]).scalar.is_integer(),
            Op::Binary(_) | Op::Builtin(_) | Op::Select => true,
            Op::Shader(op) => op != ShaderOp::ImageLoad,
            Op::Extract(_) => is_candidate_vector(function, inst.args[0]),
            _ => false,
        };
        let is_own = inst.is_approximate && inst.ty.scalar == Scalar::F32 && can_be_narrow;
        is_candidate[value] = is_own || (follows(value) && sources(value).next().is_some());
    }
    let mut open = values.clone();
    while let Some(value) = open.pop() {
        let is_wide = |source: Value| !is_candidate[source] && !is_free(function, source);
        if is_candidate[value] && follows(value) && sources(value).any(is_wide) {
            is_candidate[value] = false;
            open.extend(&users[value]);
        }
    }

    let mut chosen = SecondaryMap::new();
    for &first in &values {
        let (mut group, mut open, mut converted) = (Vec::new(), vec![first], FxHashSet::default());
        while let Some(value) = open.pop() {
            if std::mem::replace(&mut is_candidate[value], false) {
                group.push(value);
                chosen[value] = true;
                open.extend(sources(value).chain(users[value].iter().copied()));
            }
        }
        let outside = group.iter().flat_map(|&value| sources(value));
        converted.extend(outside.filter(|&source| !chosen[source] && !is_free(function, source)));
        let gains = |value: &&Value| {
            let inst = &function.insts[**value];
            !follows(**value) && (is_work(inst) || matches!(inst.op, Op::Extract(_) | Op::Shader(_)))
        };
        if group.iter().filter(gains).count() <= converted.len() {
            group.iter().for_each(|&value| chosen[value] = false);
        }
    }
    chosen
}

fn is_candidate_vector(function: &Function, vector: Value) -> bool {
    let inst = &function.insts[vector];
    inst.is_approximate && matches!(inst.op, Op::Shader(ShaderOp::Input(_) | ShaderOp::Texture(_)))
}
