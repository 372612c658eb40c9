//! Lowers the prepared IR to the scalar graph, block for block.

mod arithmetic;
mod geometry;
mod integers;
mod maths;
mod memory;
mod pointers;
mod probes;
mod promises;
mod selection;
mod subnormals;

use super::emitter::{Emitter, width_of};
use super::graph::{self, Action, FloatCheck, FloatSource, Graph, Jump, Preset, Reg};
use super::{Object, ObjectId, Provider, Usage, Variant, tag};
use crate::Error;
use cranelift_entity::SecondaryMap;
use kernlens_ir::builtin::Builtin;
use kernlens_ir::{
    Block, Cfg, Function, FunctionId, GlobalId, Inst, Kernel, Layout, Loop, Module, Op, ParameterKind, Scalar, Slot,
    Terminator, Type, Value, Variable,
};
use kernlens_lanes::Width;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The scalars that hold one value of the IR.
type Parts = SmallVec<[Reg; 4]>;

struct Lowering<'a> {
    module: &'a Module,
    function: &'a Function,
    e: Emitter,
    parts: SecondaryMap<Value, Parts>,
    function_indices: FxHashMap<FunctionId, usize>,
    globals: FxHashMap<GlobalId, ObjectId>,
    slots: FxHashMap<Slot, ObjectId>,
    /// Whether 64-bit integers carry an object as pointers do, which only a kernel that casts both ways needs.
    tags_integers: bool,
    promises: promises::Promises,
    variant: Variant,
    /// How many slots the functions that are still to be lowered have.
    later_slots: usize,
}

pub fn lower(
    module: &Module,
    kernel: &Kernel,
    functions: &[(FunctionId, Function)],
    variant: Variant,
) -> Result<Graph, Error> {
    let uses = |op: Op| functions.iter().any(|(_, function)| function.placed().any(|inst| inst.op == op));
    let mut lowering = Lowering {
        module,
        function: &functions[0].1,
        e: Emitter::new(),
        parts: SecondaryMap::new(),
        function_indices: functions.iter().enumerate().map(|(index, (id, _))| (*id, index)).collect(),
        globals: FxHashMap::default(),
        slots: FxHashMap::default(),
        tags_integers: uses(Op::PointerToInteger) && uses(Op::IntegerToPointer),
        promises: promises::Promises::default(),
        variant,
        later_slots: functions.iter().map(|(_, function)| function.slots.len()).sum(),
    };
    for _ in 0..tag::FIRST_OBJECT {
        lowering.add_object(Variable::temporary(None), Provider::Nothing);
    }
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        lowering.add_object(parameter.variable.clone(), Provider::Parameter(index));
    }
    for (id, function) in functions {
        lowering.function = function;
        lowering.later_slots -= function.slots.len();
        lowering.body((*id == kernel.function).then_some(kernel))?;
    }
    if lowering.e.graph.objects.len() >= 1 << (tag::OBJECT_BITS - 1) {
        return Err(Error::Invalid(format!(
            "the kernel has more than {} variables in memory",
            (1 << (tag::OBJECT_BITS - 1)) - 1
        )));
    }
    Ok(lowering.e.graph)
}

impl Lowering<'_> {
    fn add_object(&mut self, variable: Variable, provider: Provider) -> ObjectId {
        let function =
            matches!(provider, Provider::Slot(_) | Provider::Promoted).then_some(self.e.graph.functions.len() as u32);
        self.e.graph.objects.push(Object { variable, function, provider, usage: Usage::default(), number: 0 });
        self.e.graph.objects.len() as ObjectId - 1
    }

    fn has_tag(&self, ty: Type) -> bool {
        ty == Type::PTR || (ty == Type::I64 && self.tags_integers)
    }

    fn widths(&self, ty: Type) -> SmallVec<[Width; 4]> {
        match ty {
            Type::VOID => SmallVec::new(),
            _ if self.has_tag(ty) => smallvec![Width::Wide, Width::Narrow, Width::Wide, Width::Wide],
            _ => smallvec![width_of(ty.scalar); ty.components.into()],
        }
    }

    fn new_values(&mut self, ty: Type) -> Parts {
        self.widths(ty).into_iter().map(|width| self.e.new_value(width)).collect()
    }

    /// Gives an empty tag to a value that needs one and has none.
    fn define(&mut self, value: Value, mut parts: Parts) {
        let widths = self.widths(self.function.type_of(value));
        parts.extend(widths.into_iter().skip(parts.len()).map(|width| self.e.constant(0, width)));
        self.parts[value] = parts;
    }

    /// The components of a number, or the address of a pointer.
    fn components(&self, value: Value) -> Parts {
        self.parts[value][..self.function.type_of(value).components.into()].into()
    }

    fn scalar(&self, value: Value) -> Reg {
        self.parts[value][0]
    }

    fn flatten(&self, values: &[Value]) -> Vec<Reg> {
        values.iter().flat_map(|&value| self.parts[value].iter().copied()).collect()
    }

    fn body(&mut self, kernel: Option<&Kernel>) -> Result<(), Error> {
        let function = self.function;
        let cfg = Cfg::new(function);
        let layout = Layout::new(&cfg);
        self.e.start_function(cfg);
        self.parts.clear();
        self.slots.clear();
        self.find_promises(&layout.blocks);
        let (first, first_loop) = (self.e.graph.blocks.len(), self.e.graph.loops.len());
        let exit = first + layout.blocks.len();
        self.e.graph.loops.extend(layout.loops.iter().map(|found| Loop {
            first: first + found.first,
            last: first + found.last,
            parent: found.parent.map(|parent| first_loop + parent),
        }));
        let mut indices = SecondaryMap::new();
        layout.blocks.iter().enumerate().for_each(|(index, &block)| indices[block] = first + index);

        for (&block, innermost) in layout.blocks.iter().zip(&layout.innermost) {
            let data = &function.blocks[block];
            let mut params = Vec::new();
            for (index, &param) in data.params.iter().enumerate() {
                let parts = match kernel.filter(|_| block == Block::ENTRY) {
                    Some(kernel) => self.argument(kernel, index),
                    None => self.new_values(function.type_of(param)),
                };
                params.extend(parts.iter().filter(|&&part| self.e.graph.values[part].preset.is_none()));
                self.define(param, parts);
            }
            self.e.block = block;
            self.enter_block(block);
            let innermost_loop = innermost.map(|index| first_loop + index);
            self.e.graph.blocks.push(graph::Block { params, innermost_loop, ..Default::default() });
            for &value in &data.insts {
                let inst = &function.insts[value];
                self.e.move_to(inst.position);
                let parts = self.inst_with_flushing(inst)?;
                self.define(value, parts);
                self.probe_inst(value);
            }
            self.e.move_to(data.position);
            self.probe_block(block, kernel.is_some());
            self.terminator(&data.terminator, &indices, exit);
        }
        let params = self.new_values(function.result).to_vec();
        self.e.graph.blocks.push(graph::Block { params, ..Default::default() });
        self.e.graph.functions.push(first..exit + 1);
        Ok(())
    }

    fn argument(&mut self, kernel: &Kernel, parameter: usize) -> Parts {
        let (ParameterKind::Value(_) | ParameterKind::Sampler | ParameterKind::Queue) =
            kernel.parameters[parameter].kind
        else {
            return self.pointer_to(tag::FIRST_OBJECT + parameter as ObjectId);
        };
        let ty = self.function.type_of(self.function.params()[parameter]);
        let size = ty.scalar.bytes();
        let component = |index| Preset::Argument { parameter, offset: u32::from(index) * size, size };
        (0..ty.components).map(|index| self.e.preset(component(index), width_of(ty.scalar))).collect()
    }

    fn terminator(&mut self, terminator: &Terminator, indices: &SecondaryMap<Block, usize>, exit: usize) {
        let jump = |edge: &kernlens_ir::Edge| Jump { target: indices[edge.target], args: self.flatten(&edge.args) };
        let mut jumps: Vec<_> = terminator.edges().iter().map(jump).collect();
        let (mut selector, mut cases) = (None, None);
        match terminator {
            Terminator::Jump(_) => {}
            Terminator::Branch(condition, _) => selector = Some(self.scalar(*condition)),
            Terminator::Switch(value, values, _) => {
                (selector, cases) = (Some(self.scalar(*value)), Some(values.clone()))
            }
            Terminator::Return(result) => jumps.push(Jump { target: exit, args: self.flatten(result.as_slice()) }),
            Terminator::Unreachable => {
                self.e.act(Action::Unreachable, &[], &[]);
                let args =
                    self.widths(self.function.result).into_iter().map(|width| self.e.constant(0, width)).collect();
                jumps.push(Jump { target: exit, args });
            }
        }
        let site = self.e.site();
        let block = self.e.graph.blocks.last_mut().expect("a block is open");
        (block.selector, block.cases, block.jumps, block.site) = (selector, cases, jumps, site);
    }

    fn inst(&mut self, inst: &Inst) -> Result<Parts, Error> {
        let (args, ty) = (&inst.args[..], inst.ty);
        let count = usize::from(ty.components);
        Ok(match inst.op {
            Op::Param => unreachable!("the verifier keeps parameters out of a block's instructions"),
            Op::Const(bits) => smallvec![self.e.constant(bits, width_of(ty.scalar)); count],
            Op::Unset => smallvec![self.e.act(Action::Unset(ty.scalar.ones()), &[], &[width_of(ty.scalar)])[0]; count],
            Op::Read { slot, offset } => {
                let read = Action::Read { object: self.slot_object(slot, Provider::Promoted), offset };
                let mut parts = self.parts[args[0]].clone();
                parts[0] = self.e.act(read, &parts[..1], &[width_of(ty.scalar)])[0];
                parts
            }
            Op::Binary(op) if self.has_tag(ty) => self.tagged_binary(op, inst),
            Op::Binary(op) => self.each(args, |e, scalar, x| arithmetic::binary(e, op, scalar, x[0], x[1])),
            Op::Compare(predicate) => {
                self.each(args, |e, scalar, x| arithmetic::compare(e, predicate, scalar, x[0], x[1]))
            }
            Op::Convert(how) => self.each(args, |e, from, x| arithmetic::convert(e, how, x[0], from, ty.scalar)),
            Op::Bitcast => {
                let parts = self.components(args[0]);
                arithmetic::bitcast(&mut self.e, &parts, self.function.type_of(args[0]).scalar, ty.scalar)
            }
            Op::Select => {
                let conditions = self.components(args[0]).into_iter().cycle();
                let choices = self.parts[args[1]].clone().into_iter().zip(self.parts[args[2]].clone());
                conditions.zip(choices).map(|(condition, (a, b))| self.e.select(condition, a, b)).collect()
            }
            Op::Build if count == 1 => self.parts[args[0]].clone(),
            Op::Build => args.iter().map(|&arg| self.scalar(arg)).collect(),
            Op::Extract(component) => smallvec![self.parts[args[0]][usize::from(component)]],
            Op::ExtractAt | Op::InsertAt => self.indexed_component(inst),
            Op::Builtin(builtin) => self.builtin(builtin, inst),
            Op::Promise(_) | Op::PromiseEnd(_) => {
                self.pass_promise(&inst.op);
                Parts::new()
            }
            Op::Line(line) => self.e.act(Action::Line(line), &[], &[]),
            Op::Keep => Parts::new(),
            Op::Promised(_) => self.parts[args[0]].clone(),
            Op::Collective { group, collective, by_all } => {
                let (operand, scalar) = (args.get(1).map(|&operand| self.scalar(operand)), ty.scalar);
                let (action, values) =
                    (Action::Collective { group, collective, by_all, scalar }, self.components(args[0]));
                let inputs = values.into_iter().map(|value| [value].into_iter().chain(operand).collect::<Parts>());
                inputs.map(|inputs| self.e.act(action.clone(), &inputs, &[width_of(scalar)])[0]).collect()
            }
            Op::Call(callee) => {
                let (inputs, outputs) = (self.flatten(args), self.widths(ty));
                self.e.act(Action::Call(self.function_indices[&callee]), &inputs, &outputs)
            }
            Op::Shader(_) => return Err(Error::Unsupported("running graphics shaders".into())),
            Op::Unsupported(ref feature) => {
                let file = self.module.files.get(inst.position.file).filter(|_| inst.position.is_known());
                let place = file.map(|file| format!(", used at {}:{}", file.path, inst.position.line));
                return Err(Error::Unsupported(format!("{feature}{}", place.unwrap_or_default())));
            }
            _ => return self.memory_inst(inst),
        })
    }

    fn check_floats(&mut self, inst: &Inst, results: &[Reg]) {
        let source = match inst.op {
            Op::Binary(op) => FloatSource::Binary(op),
            Op::Convert(how) => FloatSource::Convert(how),
            Op::Builtin(Builtin::Math(function)) if maths::can_raise(function) => FloatSource::Math(function),
            Op::Builtin(Builtin::Geometric(function)) => FloatSource::Geometric(function),
            _ => return,
        };
        let check = FloatCheck { source, operand: self.function.type_of(inst.args[0]).scalar, result: inst.ty.scalar };
        let operands: Vec<_> = inst.args.iter().map(|&arg| self.components(arg)).collect();
        for (index, &result) in
            results.iter().enumerate().filter(|_| check.operand.is_float() || check.result.is_float())
        {
            let used = operands.iter().flat_map(|parts| {
                if let FloatSource::Geometric(_) = source { &parts[..] } else { &parts[index..=index] }
            });
            self.e.act(Action::CheckFloat(check), &[result].into_iter().chain(used.copied()).collect::<Vec<_>>(), &[]);
        }
    }

    /// Applies `expand` to each component of the arguments. It is also given the first argument's scalar type.
    fn each(&mut self, args: &[Value], mut expand: impl FnMut(&mut Emitter, Scalar, &[Reg]) -> Reg) -> Parts {
        let ty = self.function.type_of(args[0]);
        let component = |index: usize| {
            let operands: Parts = args.iter().map(|&arg| self.parts[arg][index]).collect();
            expand(&mut self.e, ty.scalar, &operands)
        };
        (0..ty.components.into()).map(component).collect()
    }

    fn builtin(&mut self, builtin: Builtin, inst: &Inst) -> Parts {
        let args = &inst.args[..];
        match builtin {
            Builtin::Math(function) if self.variant.rounds_once && maths::has_steps(function, inst.ty.scalar) => {
                self.each(args, |e, _, x| maths::expand_in_double(e, function, x))
            }
            Builtin::Math(function) => {
                self.each(args, |e, scalar, x| maths::expand(e, function, scalar, inst.ty.scalar, x))
            }
            Builtin::Class(class) => self.each(args, |e, scalar, x| maths::classify(e, class, scalar, x[0])),
            Builtin::Integer { function, signed } => {
                self.each(args, |e, scalar, x| integers::expand(e, function, scalar, signed, x))
            }
            Builtin::Geometric(function) => {
                let vectors: Vec<_> = args.iter().map(|&arg| self.components(arg)).collect();
                geometry::expand(&mut self.e, function, inst.ty.scalar, &vectors, self.variant.rounds_once)
            }
            Builtin::Selection(function) => self.selection(function, inst),
            Builtin::Query(query) => smallvec![self.query(query, inst)],
        }
    }
}
