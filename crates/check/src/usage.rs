//! What a kernel's code says about its launches: which ids it uses, and what each parameter is for.

use crate::flow::{Body, Flow, Sources, array_bit, bit};
use crate::shapes::axes;
use kernlens_evidence::Place;
use kernlens_ir::builtin::{Builtin, Integer, Query};
use kernlens_ir::{Binary, Block, ImageOp, Inst, Kernel, Module, Op, Predicate, SourceType, Space, Texel, Value};
use rustc_hash::FxHashMap;

/// A smaller constant is more likely the length of a vector than the side of a work-group.
const SHORTEST_ROW: u64 = 8;

/// What an integer parameter is for. Of several uses, the greatest counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Plain,
    /// It is added to an id.
    Offset,
    /// It ends a loop.
    Count,
    /// It multiplies or divides an id.
    Pitch,
    /// It multiplies the id of the third axis.
    SlicePitch,
    /// An id is compared with it.
    Bound,
}

#[derive(Clone, Default)]
pub struct ParameterUse {
    pub role: Role,
    /// For each comparison with an id: which of its components is compared, and the axes of that id.
    pub bounded_axes: Vec<(u8, u8)>,
    /// Whether the global id itself is compared with it.
    pub guards_range: bool,
    /// Those that it is compared with.
    pub constants: Vec<i64>,
    /// For memory: what its addresses depend on, and what decides whether they are used.
    pub addresses: Sources,
    pub control: Sources,
    /// Whether work-items synchronise or count in it, so that it must start as zero.
    pub is_atomic: bool,
    pub texel: Option<Texel>,
}

/// What a fault at one point of the source can hang on.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub operands: Sources,
    pub control: Sources,
}

#[derive(Default)]
pub struct Usage {
    pub parameters: Vec<ParameterUse>,
    /// Of all that has an effect.
    pub live: Sources,
    /// Of the branches, the addresses and the divisors.
    pub steering: Sources,
    /// Of the branches, and of the addresses at which private and local memory is written.
    pub definedness: Sources,
    /// The axes for which the local id, and the group's id or number, are asked for by name.
    pub local_axes: u8,
    pub group_axes: u8,
    /// For the global size or the number of groups.
    pub asks_for_range: bool,
    pub expects_short_groups: bool,
    pub has_atomics: bool,
    /// The lengths of the local arrays that are indexed by id, innermost first.
    pub tiles: Vec<Vec<u64>>,
    /// Constants that multiply a group's id.
    pub group_strides: Vec<u64>,
    /// Those that multiply what the first local id is added to, as in `y * 16 + x`.
    pub rows: Vec<u64>,
    /// Constants that the first global id seems to stay below.
    pub widths: Vec<u64>,
    indexed_arrays: u128,
    /// By position, and by whether it is arithmetic: `a[i] += x` has one position, but `x` does not decide its address.
    sites: FxHashMap<(String, u32, u32, bool), Site>,
}

impl Body<'_> {
    /// The value, or the component of a vector, that this one is a copy of, whatever has been done to its type.
    fn trace(&self, mut value: Value) -> (Value, u8) {
        let mut component = 0;
        loop {
            let Inst { op, args, .. } = &self.function.insts[value];
            (value, component) = match *op {
                Op::Read { .. } | Op::Convert(_) => (args[0], component),
                Op::Extract(wanted) => (args[0], wanted),
                Op::Build if usize::from(component) < args.len() => (args[usize::from(component)], 0),
                _ => return (value, component),
            };
        }
    }

    fn origin(&self, value: Value) -> (Value, &Inst) {
        let (value, _) = self.trace(value);
        (value, &self.function.insts[value])
    }

    fn constant(&self, value: Value) -> Option<i64> {
        let (value, inst) = self.origin(value);
        self.function.constant(value).filter(|_| inst.ty.scalar.is_integer()).map(|bits| inst.ty.scalar.signed(bits))
    }

    fn parameter(&self, value: Value) -> Option<usize> {
        let (value, _) = self.origin(value);
        let sources = self.values[value];
        let is_one = sources.scalars.is_power_of_two() && sources.ids() == 0 && !sources.data;
        (is_one && self.function.params().contains(&value)).then(|| sources.scalars.ilog2() as usize)
    }

    /// The parameters that make an expression larger, as `n` does `n / 2 - border`, each with its component.
    fn leading(&self, value: Value, depth: u32) -> Vec<(usize, u8)> {
        use Binary::*;
        let inst = self.origin(value).1;
        let sides = match inst.op {
            _ if depth == 0 => 0,
            Op::Binary(Add | SignedAdd | Mul | SignedMul) | Op::Builtin(Builtin::Integer { .. }) => inst.args.len(),
            Op::Binary(_) => 1,
            _ => 0,
        };
        let own = self.parameter(value).map(|index| (index, self.trace(value).1));
        inst.args[..sides].iter().flat_map(|&arg| self.leading(arg, depth - 1)).chain(own).collect()
    }

    fn is_query(&self, value: Value, query: Query) -> bool {
        self.origin(value).1.op == Op::Builtin(Builtin::Query(query))
    }

    /// The constant of `product`, if it is added to the first local id.
    fn row_length(&self, product: &[Value], added: Value) -> Option<u64> {
        let is_first_id = self.is_query(added, Query::LocalId) && self.values[added].local_ids == 1;
        let length = product.iter().find_map(|&factor| self.constant(factor)).filter(|_| is_first_id)?;
        u64::try_from(length).ok().filter(|&length| length >= SHORTEST_ROW)
    }

    fn is_global_id(&self, value: Value) -> bool {
        let (inst, sources) = (self.origin(value).1, self.values[value]);
        let is_sum = matches!(inst.op, Op::Binary(Binary::Add | Binary::SignedAdd)) && sources.group_ids != 0;
        self.is_query(value, Query::GlobalId) || is_sum && inst.args.iter().any(|&it| self.is_query(it, Query::LocalId))
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Usage {
    pub fn of(module: &Module, kernel: &Kernel, flow: &Flow) -> Self {
        let mut usage = Self { parameters: vec![ParameterUse::default(); kernel.parameters.len()], ..Self::default() };
        for body in &flow.bodies {
            for (block, data) in body.function.blocks.iter() {
                data.insts.iter().for_each(|&value| usage.read(module, body, block, &body.function.insts[value]));
                let Some(condition) = data.terminator.operand().filter(|_| data.terminator.edges().len() > 1) else {
                    continue;
                };
                for all in [&mut usage.live, &mut usage.steering, &mut usage.definedness] {
                    *all = *all | body.values[condition];
                }
                if let (kernlens_ir::Terminator::Switch(_, cases, _), Some(index)) =
                    (&data.terminator, body.parameter(condition))
                {
                    let signed = |&case: &u64| body.function.type_of(condition).scalar.signed(case);
                    usage.parameters[index].constants.extend(cases.iter().map(signed));
                }
            }
        }
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space == Space::Local) {
            let (mut lengths, mut ty) = (Vec::new(), global.variable.ty);
            while let Some(&SourceType::Array { element, count, .. }) = ty.map(|ty| &module.types[ty]) {
                lengths.insert(0, count);
                ty = Some(element);
            }
            if usage.indexed_arrays & array_bit(id) != 0 && !lengths.is_empty() {
                add_new(&mut usage.tiles, lengths);
            }
        }
        usage.tiles.sort_by_key(|lengths| std::cmp::Reverse(lengths.iter().copied().fold(1, u64::saturating_mul)));
        usage
    }

    /// `None` without debug information.
    pub fn site(&self, place: &Place, is_arithmetic: bool) -> Option<Site> {
        let at = place.first()?;
        self.sites.get(&(at.file.clone(), at.line, at.column, is_arithmetic)).copied()
    }

    fn read(&mut self, module: &Module, body: &Body, block: Block, inst: &Inst) {
        use Binary::*;
        let (args, control) = (&inst.args[..], body.control[block]);
        self.read_roles(body, inst);
        let operands = match inst.op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) => body.values[args[0]],
            Op::Image(ImageOp::Write(_)) => body.join(&args[..2]),
            Op::Binary(SignedDiv | SignedRem | UnsignedDiv | UnsignedRem) => body.values[args[1]],
            Op::Collective { .. } => body.join(&args[1..]),
            Op::Binary(SignedAdd | SignedSub | SignedMul) | Op::Subscript { .. } | Op::ExtractAt | Op::InsertAt => {
                body.join(args)
            }
            Op::Copy { .. } | Op::Fill { .. } | Op::AsyncCopy { .. } | Op::WaitEvents | Op::Barrier(_) => {
                body.join(args)
            }
            Op::Image(_) | Op::Printf | Op::Device(_) => body.join(args),
            _ => return,
        };
        if let Some(file) = module.files.get(inst.position.file) {
            let key = (file.path.clone(), inst.position.line, inst.position.column, matches!(inst.op, Op::Binary(_)));
            let site = self.sites.entry(key).or_default();
            *site = Site { operands: site.operands | operands, control: site.control | control };
        }
        if !matches!(inst.op, Op::Binary(SignedAdd | SignedSub | SignedMul)) {
            self.steering = self.steering | operands;
        }
        if matches!(inst.op, Op::Binary(_) | Op::Subscript { .. } | Op::ExtractAt | Op::InsertAt) {
            return;
        }
        self.live = self.live | body.join(args);
        if operands.local_ids != 0 && !operands.data {
            self.indexed_arrays |= operands.arrays;
        }
        if operands.buffers == 0 && matches!(inst.op, Op::Store(_) | Op::Load(_)) {
            self.definedness = self.definedness | operands;
        }
        self.has_atomics |= matches!(inst.op, Op::Atomic(_));
        let users = self.parameters.iter_mut().enumerate().filter(|(index, _)| operands.buffers & bit(*index) != 0);
        for (_, used) in users {
            (used.addresses, used.control) = (used.addresses | operands, used.control | control);
            match inst.op {
                Op::Atomic(_) => used.is_atomic = true,
                Op::Image(ImageOp::Read(texel) | ImageOp::Write(texel)) => used.texel = Some(texel),
                _ => {}
            }
        }
    }

    fn give(&mut self, parameter: Option<usize>, role: Role) {
        parameter.into_iter().for_each(|index| self.parameters[index].role = self.parameters[index].role.max(role));
    }

    fn read_roles(&mut self, body: &Body, inst: &Inst) {
        use Binary::*;
        let sides = || [(inst.args[0], inst.args[1]), (inst.args[1], inst.args[0])];
        self.asks_for_range |= matches!(inst.op, Op::Builtin(Builtin::Query(Query::GlobalSize | Query::NumGroups)));
        match inst.op {
            Op::Builtin(Builtin::Query(Query::LocalId)) => self.local_axes |= body.axes(inst),
            Op::Builtin(Builtin::Query(Query::GroupId | Query::NumGroups)) => self.group_axes |= body.axes(inst),
            Op::Builtin(Builtin::Query(Query::EnqueuedLocalSize)) => self.expects_short_groups = true,
            Op::Compare(predicate) if !predicate.is_float() => {
                sides().into_iter().for_each(|(own, other)| self.read_comparison(body, predicate, own, other))
            }
            Op::Binary(Mul | SignedMul)
            | Op::Builtin(Builtin::Integer { function: Integer::Mul24 | Integer::Mad24, .. }) => {
                sides().into_iter().for_each(|(own, other)| self.read_product(body, own, other));
                let row = inst.args.get(2).and_then(|&added| body.row_length(&inst.args[..2], added));
                row.into_iter().for_each(|length| add_new(&mut self.rows, length));
            }
            Op::Binary(SignedDiv | SignedRem | UnsignedDiv | UnsignedRem) if body.values[inst.args[0]].ids() != 0 => {
                self.give(body.parameter(inst.args[1]), Role::Pitch)
            }
            // A clamp at the edge: the parameter is a size, but guards nothing.
            Op::Builtin(Builtin::Integer { function: Integer::Min | Integer::Clamp, .. })
                if body.join(&inst.args).ids() != 0 =>
            {
                let limits = inst.args.iter().filter(|&&arg| body.values[arg].ids() == 0);
                limits.flat_map(|&arg| body.leading(arg, 2)).for_each(|(index, _)| self.give(Some(index), Role::Pitch));
            }
            Op::Binary(Add | SignedAdd | Sub | SignedSub) => {
                let moved = sides().into_iter().filter(|&(_, other)| body.values[other].ids() != 0);
                moved.for_each(|(own, _)| self.give(body.parameter(own), Role::Offset));
                for (own, added) in sides() {
                    let product = Some(body.origin(own).1).filter(|it| matches!(it.op, Op::Binary(Mul | SignedMul)));
                    let row = product.and_then(|product| body.row_length(&product.args, added));
                    row.into_iter().for_each(|length| add_new(&mut self.rows, length));
                }
            }
            Op::Offset { .. } => self.give(body.parameter(inst.args[1]), Role::Offset),
            Op::Subscript { length, .. } if body.is_global_id(inst.args[1]) => add_new(&mut self.widths, length),
            _ => {}
        }
    }

    fn read_comparison(&mut self, body: &Body, predicate: Predicate, own: Value, other: Value) {
        let (sources, direct) = (body.values[other], body.parameter(own));
        if let Some(constant) = body.constant(other) {
            direct.into_iter().for_each(|index| add_new(&mut self.parameters[index].constants, constant));
        } else if matches!(predicate, Predicate::Equal | Predicate::NotEqual) || body.values[own].ids() != 0 {
        } else if sources.ids() != 0 && !sources.data {
            for (index, component) in body.leading(own, 3) {
                self.give(Some(index), Role::Bound);
                let bounded = &mut self.parameters[index].bounded_axes;
                if body.function.type_of(own).is_vector() {
                    axes(sources.ids()).for_each(|axis| add_new(bounded, (axis as u8, 1 << axis)));
                } else {
                    add_new(bounded, (component, sources.ids()));
                }
                self.parameters[index].guards_range |= direct.is_some() && body.is_global_id(other);
            }
        } else if !sources.data {
            body.leading(own, 3).into_iter().for_each(|(index, _)| self.give(Some(index), Role::Count));
        }
    }

    fn read_product(&mut self, body: &Body, own: Value, other: Value) {
        let sources = body.values[other];
        if sources.data {
            return;
        }
        match (body.constant(own).and_then(|constant| u64::try_from(constant).ok()), sources.ids()) {
            (Some(stride @ 2..), _) if body.is_query(other, Query::GroupId) => add_new(&mut self.group_strides, stride),
            (Some(width @ 2..), 0b010) => add_new(&mut self.widths, width),
            (None, 0b100) => self.give(body.parameter(own), Role::SlicePitch),
            (None, 1..) => self.give(body.parameter(own), Role::Pitch),
            // A loop's counter, as in `b[k * n + column]`.
            (None, 0) if body.origin(other).1.op == Op::Param && body.parameter(other).is_none() => {
                self.give(body.parameter(own), Role::Pitch)
            }
            _ => {}
        }
    }
}
