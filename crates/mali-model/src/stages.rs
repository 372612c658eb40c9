//! What the pipeline around a shader sees of it: its properties, and the two halves of a vertex shader.

use kernlens_ir::shader::{Port, Role, Shader, ShaderOp, Stage};
use kernlens_ir::{Function, ImageOp, Op, Space};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Properties {
    pub has_uniform_computation: bool,
    pub has_side_effects: bool,
    pub modifies_coverage: bool,
    pub uses_late_zs_test: bool,
    pub uses_late_zs_update: bool,
    pub reads_color_buffer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Part {
    Main,
    /// Runs for every vertex.
    Position,
    /// Runs for the vertices that survive culling.
    Varying,
}

fn port<'a>(shader: &'a Shader, op: &Op) -> Option<&'a Port> {
    match *op {
        Op::Shader(ShaderOp::Input(port) | ShaderOp::Output(port)) => shader.ports.get(port as usize),
        _ => None,
    }
}

/// Takes out the writes of outputs that the shader never sets.
pub fn drop_unset_outputs(function: &mut Function) {
    let insts = &function.insts;
    let is_unset = |value| {
        let inst: &kernlens_ir::Inst = &insts[value];
        inst.op == Op::Unset || (inst.op == Op::Build && inst.args.iter().all(|&part| insts[part].op == Op::Unset))
    };
    for block in function.blocks.values_mut() {
        block
            .insts
            .retain(|&v| !(matches!(insts[v].op, Op::Shader(ShaderOp::Output(_))) && is_unset(insts[v].args[0])));
    }
}

fn has_side_effects(function: &Function) -> bool {
    function.placed().any(|inst| match inst.op {
        Op::Store(access) => matches!(access.space, Space::Global | Space::Generic),
        Op::Atomic(_) | Op::Image(ImageOp::Write(_)) | Op::Shader(ShaderOp::ImageStore) => true,
        _ => false,
    })
}

pub fn properties(function: &Function, shader: Option<&Shader>) -> Properties {
    let has_side_effects = has_side_effects(function);
    let Some(shader) = shader else { return Properties { has_side_effects, ..Properties::default() } };
    let touches =
        |role: Role| function.placed().any(|inst| port(shader, &inst.op).is_some_and(|port| port.role == role));
    let modifies_coverage =
        touches(Role::SampleMask) || function.placed().any(|inst| inst.op == Op::Shader(ShaderOp::Discard));
    let uses_late_zs_test =
        !shader.early_tests && (touches(Role::Depth) || touches(Role::DepthBuffer) || has_side_effects);
    Properties {
        has_uniform_computation: false,
        has_side_effects,
        modifies_coverage,
        uses_late_zs_test,
        uses_late_zs_update: uses_late_zs_test || (!shader.early_tests && modifies_coverage),
        reads_color_buffer: touches(Role::ColorBuffer),
    }
}

/// The position part and the varying part, each still with the other's dead code. `None` if it stays whole.
pub fn split(function: &Function, shader: &Shader) -> Option<[(Part, Function); 2]> {
    let part_of = |op: &Op| {
        let port = port(shader, op).filter(|_| matches!(op, Op::Shader(ShaderOp::Output(_))))?;
        Some(if port.role == Role::Position { Part::Position } else { Part::Varying })
    };
    let has_varyings = function.placed().any(|inst| part_of(&inst.op) == Some(Part::Varying));
    (shader.stage == Stage::Vertex && has_varyings && !has_side_effects(function)).then(|| {
        [Part::Position, Part::Varying].map(|part| {
            let mut half = function.clone();
            for block in half.blocks.values_mut() {
                block.insts.retain(|&value| part_of(&function.insts[value].op).is_none_or(|other| other == part));
            }
            (part, half)
        })
    })
}

/// The attributes that a vertex shader, or one part of it, reads.
pub fn attributes<'a>(function: &Function, shader: &'a Shader) -> Vec<&'a Port> {
    let inputs = function.placed().filter(|inst| matches!(inst.op, Op::Shader(ShaderOp::Input(_))));
    let mut ports: Vec<_> = inputs.filter_map(|inst| port(shader, &inst.op)).filter(|p| p.role == Role::User).collect();
    ports.sort_by_key(|port| (port.id, port.location));
    ports.dedup_by_key(|port| port.id);
    ports.sort_by_key(|port| (port.location, &port.name));
    ports
}
