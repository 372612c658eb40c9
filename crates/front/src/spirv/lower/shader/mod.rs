//! What graphics shaders add to the lowering of kernels. See [`kernlens_ir::shader`] for the form that they take.

mod extended;
mod interface;
mod matrices;
mod textures;

use super::function::Lowering;
use crate::spirv::binary::Instruction;
use crate::spirv::error::Result;
pub use interface::{COLORS, Interface, LAST_COLOR, LAST_DEPTH, PIXEL_LOCAL, PIXEL_LOCAL_OUT, stage_of};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{self as ir, Binary, Collective, Group, Terminator, Type, Value};
use spirv::{Decoration, LoopControl, Op};

impl<'a> Lowering<'a, '_> {
    pub fn shader_operation(&mut self, inst: Instruction<'a>) -> Result<Option<Vec<Value>>> {
        if self.unit.interface.is_none() {
            return Ok(None);
        }
        if inst.op == Op::ExtInst && self.tables.set_of(inst) == Some("GLSL.std.450") {
            return self.extended(inst).map(Some);
        }
        if let Some(parts) = self.matrix_operation(inst)? {
            return Ok(Some(parts));
        }
        let derivative =
            |b: &mut ir::Builder, x: Value| b.push(ir::Op::Shader(ShaderOp::Derivative), &[x], b.type_of(x));
        Ok(Some(vec![match inst.op {
            Op::FMod => {
                let [x, y] = self.operands(inst)?;
                let quotient = self.b.binary(Binary::FloatDiv, x, y);
                let whole = self.maths(Math::Floor, &[quotient]);
                let multiple = self.b.binary(Binary::FloatMul, whole, y);
                self.b.binary(Binary::FloatSub, x, multiple)
            }
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => self.operands(inst).map(|[x]| derivative(&mut self.b, x))?,
            // The IR has no direction for a derivative. Negating one keeps the two apart, at no cost.
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse | Op::Fwidth | Op::FwidthFine | Op::FwidthCoarse => {
                let [x] = self.operands(inst)?;
                let negative = self.maths(Math::Negate, &[x]);
                let down = derivative(&mut self.b, negative);
                if matches!(inst.op, Op::DPdy | Op::DPdyFine | Op::DPdyCoarse) {
                    return Ok(Some(vec![down]));
                }
                let [a, b] = [derivative(&mut self.b, x), down].map(|change| self.maths(Math::Fabs, &[change]));
                self.b.binary(Binary::FloatAdd, a, b)
            }
            Op::QuantizeToF16 => {
                let half = self.operands(inst).map(|[x]| self.b.cast(x, ir::Scalar::F16, true))?;
                self.b.cast(half, ir::Scalar::F32, true)
            }
            Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap => {
                let [_, value, lane] = self.operands(inst)?;
                let op = ir::Op::Collective { group: Group::SubGroup, collective: Collective::Shuffle, by_all: false };
                self.b.push(op, &[value, lane], self.b.type_of(value))
            }
            Op::IsHelperInvocationEXT => {
                let flag = self.read_port("gl_HelperInvocation", ir::shader::Role::System, Type::I32);
                self.b.compare_with(ir::Predicate::NotEqual, flag, 0)
            }
            _ => return Ok(self.texture_operation(inst)?.map(|value| vec![value])),
        }]))
    }

    /// Lowers an instruction that has no result. Returns whether it is one.
    pub fn shader_effect(&mut self, inst: Instruction) -> Result<bool> {
        match inst.op {
            _ if self.unit.interface.is_none() => return Ok(false),
            Op::ImageWrite => {
                let args = self.all(&inst.words::<3>()?)?;
                self.b.push(ir::Op::Shader(ShaderOp::ImageStore), &args, Type::VOID);
            }
            Op::EmitVertex | Op::EndPrimitive => _ = self.b.push(ir::Op::Shader(ShaderOp::Emit), &[], Type::VOID),
            Op::DemoteToHelperInvocation => _ = self.discard(),
            Op::LoopMerge => self.note_unrolling(LoopControl::from_bits_retain(inst.word(2)?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A hint finds its loop by its line, so it needs one.
    fn note_unrolling(&mut self, control: LoopControl) {
        let position = self.b.position;
        if position.is_known() && control.intersects(LoopControl::UNROLL | LoopControl::DONT_UNROLL) {
            let rounds = if control.contains(LoopControl::UNROLL) { u32::MAX } else { 1 };
            self.b.function.unroll_hints.push(ir::UnrollHint { position, rounds });
        }
    }

    /// Gives the terminator for a fragment that also stops there.
    pub fn discard(&mut self) -> Terminator {
        let always = self.b.constant(Type::BOOL, 1);
        self.b.push(ir::Op::Shader(ShaderOp::Discard), &[always], Type::VOID);
        Terminator::Unreachable
    }

    /// Marks the instructions from the `first` on, if they compute a result of medium precision.
    pub fn note_precision(&mut self, result: u32, first: usize) {
        if self.tables.annotations.has(result, Decoration::RelaxedPrecision) {
            for index in first..self.b.function.insts.len() {
                self.b.function.insts[Value::from_u32(index as u32)].is_approximate = true;
            }
        }
    }

    fn maths(&mut self, function: Math, args: &[Value]) -> Value {
        self.b.builtin(Builtin::Math(function), args, self.b.type_of(args[0]))
    }

    fn float(&mut self, ty: Type, value: f32) -> Value {
        let single = self.b.constant(ty.with_scalar(ir::Scalar::F32), value.to_bits().into());
        self.b.cast(single, ty.scalar, true)
    }

    /// A vector times a scalar.
    fn scale(&mut self, vector: Value, factor: Value) -> Value {
        let factor = self.b.splat(factor, self.b.type_of(vector).components);
        self.b.binary(Binary::FloatMul, vector, factor)
    }

    fn dot(&mut self, a: Value, b: Value) -> Value {
        self.b.builtin(Builtin::Geometric(ir::builtin::Geometric::Dot), &[a, b], self.b.type_of(a).element())
    }
}
