//! Which arguments and ids each value may depend on.
//!
//! Calls are not told apart, and all private and local memory counts as one variable, so the answer errs towards more.

use kernlens_ir::builtin::{Builtin, Query};
use kernlens_ir::{
    Block, Cfg, EntityRef, Function, FunctionId, GlobalId, Inst, Kernel, Layout, Module, Op, ParameterKind, Scalar,
    SecondaryMap, Space, Terminator, Value,
};
use std::ops::BitOr;

/// Stands for shared memory that is no argument.
const OTHER_MEMORY: u128 = 1 << 127;

/// Parameters past the last bit share it.
pub fn bit(parameter: usize) -> u128 {
    1 << parameter.min(126)
}

pub fn array_bit(global: GlobalId) -> u128 {
    1 << (global.index() % 128)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sources {
    /// Parameters that are passed by value, and images for their sizes.
    pub scalars: u128,
    /// What a pointer may point into: parameters, and local arrays.
    pub buffers: u128,
    pub arrays: u128,
    /// One bit for each axis. A global id is made of both.
    pub local_ids: u8,
    pub group_ids: u8,
    /// What a buffer holds.
    pub data: bool,
}

impl BitOr for Sources {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            scalars: self.scalars | other.scalars,
            buffers: self.buffers | other.buffers,
            arrays: self.arrays | other.arrays,
            local_ids: self.local_ids | other.local_ids,
            group_ids: self.group_ids | other.group_ids,
            data: self.data | other.data,
        }
    }
}

impl Sources {
    pub fn ids(self) -> u8 {
        self.local_ids | self.group_ids
    }

    fn as_number(self) -> Self {
        Self { buffers: 0, arrays: 0, ..self }
    }

    fn inputs(self) -> Self {
        Self { scalars: self.scalars, data: self.data, ..Self::default() }
    }

    /// Returns whether it has grown.
    fn absorb(&mut self, other: Self) -> bool {
        std::mem::replace(self, *self | other) != *self
    }
}

/// The branches that decide whether a block runs, and which arguments it is given.
struct Decisions {
    block: Block,
    dominator: Block,
    conditions: Vec<Value>,
    /// Whether every path from the dominator comes here.
    is_certain: bool,
    /// Those that end the loop that it heads.
    exits: Vec<Value>,
}

fn decisions(function: &Function) -> Vec<Decisions> {
    let cfg = Cfg::new(function);
    let layout = Layout::new(&cfg);
    let mut places = SecondaryMap::<Block, usize>::new();
    layout.blocks.iter().enumerate().for_each(|(place, &block)| places[block] = place);
    let terminator = |&block: &Block| &function.blocks[block].terminator;
    let condition = |end: &Terminator| end.operand().filter(|_| end.edges().len() > 1);
    let stays = |end: &Terminator, first: usize, last: usize| {
        !end.edges().is_empty() && end.edges().iter().all(|edge| (first..=last).contains(&places[edge.target]))
    };
    let decide = |(place, &block): (usize, &Block)| {
        let dominator = if place == 0 { block } else { cfg.dominator(block) };
        let between = layout.blocks[places[dominator]..place].iter().map(terminator);
        let headed = layout.loops.iter().filter(|found| found.first == place);
        let exits = headed.flat_map(|found| {
            let ends = layout.blocks[found.first..=found.last].iter().map(terminator);
            ends.filter(|end| !stays(end, found.first, found.last)).filter_map(condition)
        });
        Decisions {
            block,
            dominator,
            conditions: between.clone().filter_map(condition).collect(),
            is_certain: between.clone().all(|end| stays(end, places[dominator], place)),
            exits: exits.collect(),
        }
    };
    layout.blocks.iter().enumerate().map(decide).collect()
}

pub struct Body<'a> {
    pub function: &'a Function,
    pub values: SecondaryMap<Value, Sources>,
    /// What decides whether each block runs.
    pub control: SecondaryMap<Block, Sources>,
    id: FunctionId,
    result: Sources,
}

impl Body<'_> {
    pub fn join(&self, values: &[Value]) -> Sources {
        values.iter().fold(Sources::default(), |all, &value| all | self.values[value])
    }

    /// The axes that a query is about.
    pub fn axes(&self, inst: &Inst) -> u8 {
        let axis = inst.args.first().map_or(Some(0), |&axis| self.function.constant(axis));
        axis.map_or(0b111, |axis| if axis < 3 { 1 << axis } else { 0 })
    }
}

pub struct Flow<'a> {
    /// The kernel's is the last.
    pub bodies: Vec<Body<'a>>,
    module: &'a Module,
    own_memory: Sources,
    has_grown: bool,
}

impl<'a> Flow<'a> {
    pub fn of(module: &'a Module, kernel: &Kernel, functions: &'a [(FunctionId, Function)]) -> Self {
        let start = |(id, function): &'a (FunctionId, Function)| {
            let (values, control, result) = Default::default();
            Body { function, values, control, id: *id, result }
        };
        let (bodies, none) = (functions.iter().map(start).collect(), Sources::default());
        let mut flow = Self { bodies, module, own_memory: none, has_grown: true };
        let entry = flow.bodies.last_mut().expect("the kernel is among the functions");
        for (index, (&value, parameter)) in entry.function.params().iter().zip(&kernel.parameters).enumerate() {
            entry.values[value] = match parameter.kind {
                ParameterKind::Pointer(Space::Local) | ParameterKind::Queue => none,
                ParameterKind::Value(_) | ParameterKind::Sampler => Sources { scalars: bit(index), ..none },
                ParameterKind::Image(_) => Sources { scalars: bit(index), buffers: bit(index), ..none },
                _ => Sources { buffers: bit(index), ..none },
            };
        }
        let decisions: Vec<_> = functions.iter().map(|(_, function)| decisions(function)).collect();
        while std::mem::take(&mut flow.has_grown) {
            for (index, blocks) in decisions.iter().enumerate().rev() {
                blocks.iter().for_each(|block| flow.visit(index, block));
            }
        }
        flow
    }

    fn add(&mut self, body: usize, value: Value, sources: Sources) {
        let body = &mut self.bodies[body];
        let can_point = matches!(body.function.type_of(value).scalar, Scalar::Ptr | Scalar::I64);
        self.has_grown |= body.values[value].absorb(if can_point { sources } else { sources.as_number() });
    }

    fn visit(&mut self, index: usize, decisions: &Decisions) {
        let body = &mut self.bodies[index];
        let (function, conditions) = (body.function, body.join(&decisions.conditions).as_number());
        let data = &function.blocks[decisions.block];
        let own = if decisions.is_certain { Sources::default() } else { conditions };
        let (control, choice) = (body.control[decisions.dominator] | own, conditions | body.join(&decisions.exits));
        self.has_grown |= body.control[decisions.block].absorb(control);
        data.params.iter().for_each(|&param| self.add(index, param, choice.inputs()));
        for &value in &data.insts {
            let sources = self.effect(index, &function.insts[value], control);
            self.add(index, value, sources);
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                self.add(index, param, self.bodies[index].values[arg]);
            }
        }
        if let Terminator::Return(Some(value)) = data.terminator {
            let body = &mut self.bodies[index];
            self.has_grown |= body.result.absorb(body.values[value] | control.inputs());
        }
    }

    fn loaded(&self, pointer: Sources) -> Sources {
        match pointer.buffers {
            0 => pointer.as_number() | self.own_memory,
            _ => Sources { data: true, buffers: OTHER_MEMORY, ..pointer.as_number() },
        }
    }

    fn store(&mut self, pointer: Sources, value: Sources, control: Sources) {
        if pointer.buffers == 0 {
            self.has_grown |= self.own_memory.absorb(value | (pointer | control).inputs());
        }
    }

    /// Returns the sources of its value.
    fn effect(&mut self, index: usize, inst: &Inst, control: Sources) -> Sources {
        let body = &self.bodies[index];
        let (all, axes, none) = (body.join(&inst.args), body.axes(inst), Sources::default());
        let [first, second] = [0, 1].map(|arg| inst.args.get(arg).map_or(none, |&arg| body.values[arg]));
        match inst.op {
            Op::Builtin(Builtin::Query(query)) => match query {
                Query::GlobalId | Query::GlobalLinearId => Sources { local_ids: axes, group_ids: axes, ..none },
                Query::GroupId => Sources { group_ids: axes, ..none },
                Query::LocalId | Query::LocalLinearId | Query::SubGroupId | Query::SubGroupLocalId => {
                    Sources { local_ids: axes, ..none }
                }
                _ => none,
            },
            Op::GlobalAddress(id) => match &self.module.globals[id] {
                global if global.space == Space::Local => Sources { arrays: array_bit(id), ..none },
                global if global.space == Space::Constant || global.read_only => none,
                _ => Sources { buffers: OTHER_MEMORY, ..none },
            },
            Op::Offset { .. } | Op::Subscript { .. } => first | second.as_number(),
            Op::Load(_) | Op::Image(kernlens_ir::ImageOp::Read(_)) => self.loaded(all),
            Op::Store(_) | Op::Fill { .. } => {
                self.store(first, second, control);
                none
            }
            Op::Copy { .. } | Op::AsyncCopy { .. } => {
                self.store(first, self.loaded(second), control);
                none
            }
            // What it gives hangs on the order of work-items, which is made up too.
            Op::Atomic(_) => {
                let result = Sources { data: true, ..all.as_number() };
                self.store(first, result, control);
                result
            }
            Op::Call(callee) => {
                let callee = self.bodies.iter().position(|body| body.id == callee).expect("callees are prepared");
                for (&param, &arg) in self.bodies[callee].function.params().iter().zip(&inst.args) {
                    self.add(callee, param, self.bodies[index].values[arg]);
                }
                self.has_grown |= self.bodies[callee].control[Block::ENTRY].absorb(control);
                self.bodies[callee].result
            }
            _ => all,
        }
    }
}
