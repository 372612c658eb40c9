//! Instruction selection. It walks the code backwards and lowers only what a later instruction asked for, so an
//! operation that was folded into its user costs nothing.

mod floats;
mod flow;
mod graphics;
mod groups;
mod hoist;
mod integers;
mod memory;
mod merge;
mod sequences;
mod truths;

use crate::machine::{self, Instruction, Opcode, Operand, Program, Register};
use crate::{Error, Maths, Target};
use kernlens_ir::builtin::Builtin;
use kernlens_ir::shader::Shader;
use kernlens_ir::{Function, Inst, Kernel, Module, Op, Position, Scalar, SecondaryMap, Type, Value};
use kernlens_opt::Loops;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Selector<'a> {
    module: &'a Module,
    function: &'a Function,
    shader: Option<&'a Shader>,
    target: Target,
    maths: Maths,
    program: Program,
    uses: SecondaryMap<Value, u32>,
    /// How many of each value's uses are float additions.
    added: SecondaryMap<Value, u32>,
    is_uniform: SecondaryMap<Value, bool>,
    /// The components that later instructions read.
    registers: FxHashMap<(Value, u8), Register>,
    is_needed: SecondaryMap<Value, bool>,
    uniforms: FxHashSet<Value>,
    constants: FxHashSet<(u64, u32)>,
    accesses: merge::Merged,
    has_located_varyings: bool,
    /// Those of the value that is being lowered, in order.
    emitted: Vec<Instruction>,
    position: Position,
}

pub(crate) fn select(
    module: &Module,
    mut function: Function,
    kernel: &Kernel,
    target: Target,
    maths: Maths,
) -> Result<Program, Error> {
    let (is_uniform, has_uniform_computation) = hoist::uniforms(&function, target);
    flow::split_edges(&mut function, &is_uniform);
    let (function, loops) = (&function, Loops::new(&function));
    let mut s = Selector {
        module,
        function,
        shader: kernel.shader.as_ref(),
        target,
        maths,
        program: Program { has_uniform_computation, ..Program::default() },
        uses: kernlens_opt::count_uses(function),
        added: floats::count_additions(function),
        accesses: merge::Merged::find(function, kernel, &is_uniform),
        is_uniform,
        registers: FxHashMap::default(),
        is_needed: SecondaryMap::new(),
        uniforms: FxHashSet::default(),
        constants: FxHashSet::default(),
        emitted: Vec::new(),
        has_located_varyings: false,
        position: Position::UNKNOWN,
    };
    for &block in loops.layout.blocks.iter().rev() {
        let data = &function.blocks[block];
        s.position = data.position;
        let edges = s.terminator(&loops, block);
        let mut instructions: Vec<_> = s.emitted.drain(..).rev().collect();
        for &value in data.insts.iter().rev() {
            let inst = &function.insts[value];
            let has_effect = inst.ty == Type::VOID || kernlens_opt::written_space(inst).is_some();
            if s.is_needed[value] || has_effect || s.accesses.leads(value) {
                // Inputs and outputs have no line, and take that of the code beside them.
                s.position = Some(inst.position).filter(|at| at.is_known()).unwrap_or(s.position);
                s.lower(value, inst)?;
                instructions.extend(s.emitted.drain(..).rev());
            }
        }
        instructions.reverse();
        let own_params = data.params.iter().filter(|&&param| !s.is_uniform[param]).copied().collect::<Vec<_>>();
        let params = own_params.into_iter().map(|param| s.register(param, 0)).collect();
        s.program.blocks.push(machine::Block { params, instructions, edges });
    }
    s.program.blocks.reverse();
    s.find_loops(&loops);
    s.measure_variables();
    let uniform_bits: u32 = s.uniforms.iter().map(|&value| bits_of(function.type_of(value).scalar)).sum();
    s.program.uniform_words = (uniform_bits + s.constants.iter().map(|&(_, bits)| bits).sum::<u32>()).div_ceil(32);
    Ok(s.program)
}

/// A truth value takes a whole register.
fn bits_of(scalar: Scalar) -> u32 {
    if scalar == Scalar::Bool { 32 } else { scalar.bits() }
}

impl<'a> Selector<'a> {
    fn lower(&mut self, value: Value, inst: &'a Inst) -> Result<(), Error> {
        match inst.op {
            Op::Unsupported(ref feature) => return Err(Error::unsupported(self.module, feature, inst.position)),
            Op::Shader(op) => self.graphics(value, op, inst),
            Op::Collective { group, collective, .. } => self.collective(value, group, collective, inst),
            Op::Compare(_) | Op::Select | Op::Builtin(Builtin::Class(_)) => self.truth(value, inst),
            Op::Binary(_) if inst.ty == Type::BOOL => self.truth(value, inst),
            Op::Convert(_) if self.type_of(inst.args[0]) == Type::BOOL => self.truth(value, inst),
            Op::Builtin(Builtin::Query(query)) => self.query(value, query),
            Op::Builtin(Builtin::Math(_)) => self.float(value, inst),
            Op::Binary(_) if inst.ty.scalar.is_float() => self.float(value, inst),
            Op::Binary(_) | Op::Convert(_) | Op::Builtin(_) => self.integer(value, inst),
            _ => self.memory(value, inst),
        }
        Ok(())
    }

    fn inst(&self, value: Value) -> &'a Inst {
        &self.function.insts[value]
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    fn bits(&self, value: Value) -> u32 {
        bits_of(self.type_of(value).scalar)
    }

    /// The instruction that made `value`, if its user may do that work in its place.
    fn foldable(&self, value: Value) -> Option<&'a Inst> {
        (self.uses[value] == 1 && !self.is_uniform[value]).then(|| self.inst(value))
    }

    fn register(&mut self, value: Value, component: u8) -> Register {
        let bits = self.bits(value);
        *self.registers.entry((value, component)).or_insert_with(|| self.program.new_register(bits))
    }

    /// Asks for a scalar.
    fn operand(&mut self, value: Value) -> Operand {
        let inst = self.inst(value);
        match inst.op {
            Op::Const(bits) => {
                if !is_built_in_constant(inst.ty.scalar, bits) {
                    self.constants.insert((bits, self.bits(value)));
                }
                Operand::Constant(bits)
            }
            Op::Unset | Op::Begin(_) => Operand::Constant(0),
            Op::Bitcast | Op::PointerToInteger | Op::IntegerToPointer => self.operand(inst.args[0]),
            _ if self.is_uniform[value] => {
                self.uniforms.insert(value);
                Operand::Uniform(value)
            }
            Op::Extract(component) => self.component(inst.args[0], component),
            _ => match self.same_bits(inst) {
                Some(source) => self.operand(source),
                None => self.component(value, 0),
            },
        }
    }

    fn component(&mut self, vector: Value, component: u8) -> Operand {
        self.is_needed[vector] = true;
        Operand::Register(self.register(vector, component))
    }

    fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// The scalars of a value. Only `Build` and messages give vectors.
    fn scalars(&mut self, value: Value) -> Vec<Operand> {
        let inst = self.inst(value);
        match inst.op {
            Op::Build => self.operands(&inst.args),
            _ if !inst.ty.is_vector() => vec![self.operand(value)],
            _ if self.is_uniform[value] => vec![self.operand(value); inst.ty.components.into()],
            _ => (0..inst.ty.components).map(|component| self.component(value, component)).collect(),
        }
    }

    /// A message takes its data from registers in a row, so anything else is moved there first.
    fn stage(&mut self, operands: Vec<Operand>, bits: u32) -> Vec<Operand> {
        let mut seen = FxHashSet::default();
        let stage = |operand: Operand| match operand {
            Operand::Register(register) if seen.insert(register) => operand,
            _ => self.temporary(Opcode::Move, bits, &[operand]),
        };
        operands.into_iter().map(stage).collect()
    }

    fn push(&mut self, opcode: Opcode, bits: u32, results: &[Register], operands: &[Operand]) -> &mut Instruction {
        let opcode = if opcode == Opcode::Bits && self.target.has_quick_bits { Opcode::QuickBits } else { opcode };
        self.emitted.push_mut(Instruction::new(opcode, bits, results, operands, self.position))
    }

    fn temporary(&mut self, opcode: Opcode, bits: u32, operands: &[Operand]) -> Operand {
        let result = self.program.new_register(bits);
        self.push(opcode, bits, &[result], operands);
        Operand::Register(result)
    }

    fn define(&mut self, value: Value, opcode: Opcode, operands: &[Operand]) -> &mut Instruction {
        let result = self.register(value, 0);
        self.push(opcode, self.bits(value), &[result], operands)
    }

    /// Defines `value` by instructions of which each takes the result of the one before.
    fn chain(&mut self, value: Value, opcodes: &[Opcode], operands: &[Operand]) {
        let Some((&last, earlier)) = opcodes.split_last() else { return };
        let mut inputs = operands.to_vec();
        for &opcode in earlier {
            let partial = self.temporary(opcode, self.bits(value).min(32), &inputs);
            inputs = [partial].into_iter().chain(operands.iter().copied().take(2)).collect();
        }
        self.define(value, last, &inputs);
    }

    /// Says that the instructions of the value that is being lowered stand for a longer operation.
    fn name_steps(&mut self, operation: &'static str) {
        self.emitted.iter_mut().for_each(|step| step.part_of = Some(operation));
    }

    /// The registers of the components of `value` that are read.
    fn results(&self, value: Value) -> Vec<Register> {
        (0..self.type_of(value).components).filter_map(|part| self.registers.get(&(value, part)).copied()).collect()
    }
}

/// Instructions can name a few common constants. The others take uniform registers.
fn is_built_in_constant(scalar: Scalar, bits: u64) -> bool {
    match scalar.is_float() {
        true => [0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0].contains(&kernlens_opt::float_value(scalar, bits).abs()),
        false => (-1..=32).contains(&scalar.signed(bits)),
    }
}
