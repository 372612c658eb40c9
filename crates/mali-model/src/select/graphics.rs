//! A shader's inputs, outputs and textures.

use super::Selector;
use crate::Family;
use crate::machine::{ACCESS_BYTES, Opcode, Operand};
use kernlens_ir::shader::{Role, ShaderOp, Stage};
use kernlens_ir::{Inst, Op, Value};

impl Selector<'_> {
    pub(super) fn graphics(&mut self, value: Value, op: ShaderOp, inst: &Inst) {
        let role = |port: u32| self.shader.and_then(|shader| shader.ports.get(port as usize)).map(|port| port.role);
        match op {
            ShaderOp::Input(port) => self.input(value, role(port).unwrap_or(Role::System)),
            ShaderOp::Output(port) => self.output(inst.args[0], role(port).unwrap_or(Role::User)),
            ShaderOp::Texture(lookup) => {
                if lookup.is_cube && self.target.family != Family::Midgard {
                    // The face is picked, and the coordinates are projected onto it.
                    for opcode in [Opcode::Special, Opcode::Special, Opcode::Fma, Opcode::Fma] {
                        self.temporary(opcode, 32, &[]);
                    }
                }
                // A volume filters two planes, and gradients take a pass of their own.
                let samples = 1 + u8::from(lookup.is_volume) + u8::from(lookup.has_gradients);
                self.message(value, Opcode::Texture, &inst.args[1..], samples.into());
            }
            ShaderOp::ImageQuery | ShaderOp::ImageLoad => self.message(value, Opcode::Load, &inst.args[1..], 1.0),
            ShaderOp::ImageStore => self.store_texel(value, &inst.args[1..]),
            ShaderOp::Derivative if self.target.family == Family::Midgard => {
                self.message(value, Opcode::Texture, &inst.args, 1.0)
            }
            ShaderOp::Derivative => {
                let operand = self.float_operand(inst.args[0]);
                self.chain(value, &[Opcode::Lane, Opcode::Lane, Opcode::Fadd], &[operand]);
            }
            ShaderOp::Discard => {
                let condition = inst.args[0];
                let operands = match self.is_narrow_comparison(condition) {
                    true => self.float_operands(&self.inst(condition).args),
                    false => vec![self.operand(condition)],
                };
                self.push(Opcode::Discard, 32, &[], &operands);
            }
            ShaderOp::Emit => {
                let count = self.temporary(Opcode::Iadd, 32, &[]);
                self.push(Opcode::Store, 32, &[], &[count]);
            }
        }
    }

    fn is_fragment(&self) -> bool {
        self.shader.is_some_and(|shader| shader.stage == Stage::Fragment)
    }

    fn input(&mut self, value: Value, role: Role) {
        let (results, bits) = (self.results(value), self.bits(value));
        let words = f64::from(results.len() as u32 * bits) / 32.0;
        let (opcode, amount) = match role {
            Role::ColorBuffer | Role::DepthBuffer => (Opcode::Tile, 0.0),
            Role::FragmentCoordinate => return self.fragment_coordinate(value),
            Role::User if !self.is_fragment() => (Opcode::Attribute, 1.0),
            // Small varyings share one access.
            Role::User if self.target.family == Family::Midgard => {
                (Opcode::Load, words * 4.0 / f64::from(ACCESS_BYTES))
            }
            Role::User => (Opcode::Varying, words),
            _ => (Opcode::Preload, 0.0),
        };
        self.push(opcode, bits, &results, &[]).amount = amount;
    }

    /// A thread starts with its pixel's position as integers; only depth and `w` are interpolated.
    fn fragment_coordinate(&mut self, value: Value) {
        for component in 0..4 {
            let Some(&register) = self.registers.get(&(value, component)) else { continue };
            if self.target.family == Family::Midgard {
                self.push(Opcode::Load, 32, &[register], &[]).amount = 0.25;
            } else if component < 2 {
                let whole = self.temporary(Opcode::Convert, 32, &[]);
                self.push(Opcode::Fadd, 32, &[register], &[whole]);
            } else {
                self.push(Opcode::Varying, 32, &[register], &[]);
            }
        }
    }

    /// The blender takes halves as they are.
    fn output_scalars(&mut self, value: Value) -> (Vec<Operand>, u32) {
        let inst = self.inst(value);
        let parts = if inst.op == Op::Build { &inst.args[..] } else { std::slice::from_ref(&value) };
        let parts: Vec<_> = parts.iter().copied().filter(|&part| self.inst(part).op != Op::Unset).collect();
        let is_half = |&part: &Value| self.widened_half(part).is_some();
        if parts.iter().any(is_half) && parts.iter().all(|part| is_half(part) || self.is_uniform[*part]) {
            let halves: Vec<_> = parts.iter().map(|&part| self.widened_half(part).unwrap_or(part)).collect();
            return (self.operands(&halves), 16);
        }
        (parts.into_iter().flat_map(|part| self.scalars(part)).collect(), self.bits(value))
    }

    fn output(&mut self, value: Value, role: Role) {
        let (mut scalars, bits) = self.output_scalars(value);
        if scalars.is_empty() {
            return;
        }
        let (family, share) =
            (self.target.family, f64::from(scalars.len() as u32 * bits) / f64::from(8 * ACCESS_BYTES));
        if role == Role::Position && family == Family::Midgard && scalars.len() == 4 {
            // Midgard's shaders divide by `w` and apply the viewport themselves.
            let inverse = self.temporary(Opcode::Special, 32, &scalars[3..]);
            for opcode in [Opcode::Fmul, Opcode::Fma] {
                (0..3).for_each(|index| scalars[index] = self.temporary(opcode, 32, &[scalars[index], inverse]));
            }
        }
        let operands = self.stage(scalars, bits);
        let (opcode, amount) = match (family, role) {
            _ if self.is_fragment() => (Opcode::Tile, 0.0),
            // malioc's figures count two accesses for Midgard's position, and none for Bifrost's.
            (Family::Midgard, Role::Position) => (Opcode::Store, 2.0),
            (Family::Bifrost, Role::Position) => (Opcode::Store, 0.0),
            (Family::Midgard, _) | (_, Role::Position) => (Opcode::Store, 1.0),
            // Bifrost finds each varying's address; Valhall finds one, and packs them all behind it.
            (Family::Bifrost, _) => {
                self.push(Opcode::Locate, 32, &[], &[]);
                (Opcode::Store, 1.0)
            }
            _ => {
                if !std::mem::replace(&mut self.has_located_varyings, true) {
                    self.push(Opcode::Locate, 32, &[], &[]);
                }
                (Opcode::Store, share)
            }
        };
        self.push(opcode, bits, &[], &operands).amount = amount;
    }
}
