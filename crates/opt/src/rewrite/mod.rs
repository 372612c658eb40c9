//! Builds a function anew, one instruction at a time, through a builder that splits vectors, folds what it can and
//! never makes the same value twice.

mod accesses;
mod expand;
mod floats;
mod formulas;
mod integers;
mod logic;

use crate::Settings;
use crate::constant::{evaluate, float_bits, float_value};
use crate::effects::{is_pure, is_speculatable, written_space};
use accesses::Versions;
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{
    Binary, Block, BlockData, Cfg, Conversion, EntityRef, Function, Inst, Module, Op, Position, Predicate, Scalar,
    SecondaryMap, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Args = SmallVec<[Value; 4]>;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: Args,
    ty: Type,
    is_approximate: bool,
    /// For a load, the state of its memory.
    version: u32,
}

struct Rewriter<'a> {
    module: &'a Module,
    function: &'a mut Function,
    cfg: &'a Cfg,
    relaxed_maths: bool,
    group_size: Option<[u64; 3]>,
    block: Block,
    /// These two are those of the instruction that is being rewritten.
    position: Position,
    is_approximate: bool,
    known: FxHashMap<Key, (Value, Block)>,
    /// The values that follow from constants and uniforms alone. They stand in the entry block, so that all paths
    /// share them.
    is_invariant: SecondaryMap<Value, bool>,
    versions: Versions,
}

pub fn rewrite(module: &Module, function: &mut Function, settings: &Settings) {
    let cfg = Cfg::new(function);
    let versions = Versions::new(function);
    let old_insts = std::mem::take(&mut function.insts);
    let mut old_blocks = std::mem::take(&mut function.blocks);
    function.blocks = old_blocks.values().map(|_| BlockData::default()).collect();
    let mut r = Rewriter {
        module,
        function,
        cfg: &cfg,
        relaxed_maths: settings.relaxed_maths,
        group_size: settings.group_size,
        block: Block::ENTRY,
        position: Position::UNKNOWN,
        is_approximate: false,
        known: FxHashMap::default(),
        is_invariant: SecondaryMap::new(),
        versions,
    };
    let mut new = SecondaryMap::with_default(Value::new(0));
    for &block in &cfg.dominance_order {
        let old = std::mem::take(&mut old_blocks[block]);
        (r.block, r.position, r.is_approximate) = (block, Position::UNKNOWN, false);
        r.versions.enter(block, &cfg);
        if block == Block::ENTRY {
            old.params.iter().for_each(|&param| new[param] = r.function.add_param(block, old_insts[param].ty));
        } else {
            for &param in &old.params {
                let ty = old_insts[param].ty;
                let parts: Args = (0..ty.components).map(|_| r.function.add_param(block, ty.element())).collect();
                new[param] = r.build(&parts);
            }
        }
        for &value in &old.insts {
            let inst = &old_insts[value];
            (r.position, r.is_approximate) = (inst.position, inst.is_approximate);
            let args: Args = inst.args.iter().map(|&arg| new[arg]).collect();
            if !matches!(inst.op, Op::End(_) | Op::Promise(_) | Op::PromiseEnd(_)) {
                new[value] = r.emit(inst.op.clone(), &args, inst.ty);
            }
        }
        (r.position, r.is_approximate) = (old.position, false);
        let mut terminator = old.terminator;
        terminator.map_values(|value| new[value]);
        r.terminate(terminator);
        r.versions.leave(block);
    }
}

impl Rewriter<'_> {
    fn terminate(&mut self, mut terminator: Terminator) {
        for edge in terminator.edges_mut() {
            edge.args = std::mem::take(&mut edge.args).into_iter().flat_map(|arg| self.components(arg)).collect();
        }
        if let Terminator::Branch(condition, edges) = &mut terminator
            && let Some(opposite) = self.negated(*condition)
        {
            *condition = opposite;
            edges.swap(0, 1);
        }
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.position) = (terminator, self.position);
    }

    /// The one way in: gives a value that equals the operation.
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if let Some(value) = self.expand(&op, args, ty).or_else(|| self.access(&op, args, ty)) {
            return value;
        }
        if ty.is_vector() || args.is_empty() || self.type_of(args[0]).is_vector() {
            return self.intern(op, args, ty);
        }
        let constants: Option<SmallVec<[u64; 4]>> = args.iter().map(|&arg| self.function.constant(arg)).collect();
        if let Some(bits) = constants.and_then(|bits| evaluate(&op, ty.scalar, self.type_of(args[0]).scalar, &bits)) {
            return self.constant(ty, bits);
        }
        let mut args = Args::from_slice(args);
        let rank = |value: Value| (self.function.constant(value).is_some(), value);
        if commutes(&op) && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        let simpler = self.simplify_logic(&op, &args, ty);
        let simpler = simpler.or_else(|| self.simplify_integer(&op, &args, ty));
        simpler.or_else(|| self.simplify_float(&op, &args, ty)).unwrap_or_else(|| self.intern(op, &args, ty))
    }

    /// Makes the instruction, unless an equal one is at hand.
    fn intern(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let is_fixed = matches!(op, Op::Const(_) | Op::Unset | Op::Begin(_) | Op::GlobalAddress(_));
        let is_approximate = self.is_approximate && ty.scalar.is_float() && !is_fixed && op != Op::Build;
        let position = if is_fixed { Position::UNKNOWN } else { self.position };
        let inst = Inst { op, args: args.into(), ty, position, is_approximate };
        let version = match inst.op {
            _ if is_pure(&inst) => Some(0),
            Op::Load(access) if !access.volatile => Some(self.versions.of(access.space)),
            Op::Shader(ShaderOp::Texture(_) | ShaderOp::Derivative) => Some(0),
            _ => None,
        };
        let key = version.map(|version| Key { op: inst.op.clone(), args: args.into(), ty, is_approximate, version });
        if let Some(&(value, home)) = key.as_ref().and_then(|key| self.known.get(key))
            && self.cfg.dominates(home, self.block)
        {
            return value;
        }
        if let Some(space) = written_space(&inst) {
            self.versions.write(space);
        }
        let is_query = matches!(inst.op, Op::Builtin(Builtin::Query(_)));
        let follows = !args.is_empty() && !is_query && args.iter().all(|&arg| self.is_invariant[arg]);
        let is_invariant = is_fixed || (follows && is_speculatable(self.function, &inst));
        let block = if is_invariant { Block::ENTRY } else { self.block };
        let value = self.function.insts.push(inst);
        self.is_invariant[value] = is_invariant;
        self.function.blocks[block].insts.push(value);
        self.known.extend(key.map(|key| (key, (value, block))));
        value
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// The operands of `value`, if this operation made it.
    fn operands<const N: usize>(&self, value: Value, op: &Op) -> Option<[Value; N]> {
        let inst = &self.function.insts[value];
        (inst.op == *op).then(|| inst.args[..].try_into().ok())?
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.scalar.ones()), &[], ty)
    }

    fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, float_bits(ty.scalar, value))
    }

    fn float_constant(&self, value: Value) -> Option<f64> {
        Some(float_value(self.type_of(value).scalar, self.function.constant(value)?))
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], self.type_of(a))
    }

    fn binary_by(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.type_of(a), bits);
        self.binary(op, a, b)
    }

    fn maths(&mut self, function: Math, args: &[Value]) -> Value {
        self.emit(Op::Builtin(Builtin::Math(function)), args, self.type_of(args[0]))
    }

    fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(predicate), &[a, b], Type::BOOL)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, &[condition, a, b], self.type_of(a))
    }

    fn cast(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        self.emit(Op::Convert(Conversion::cast(signed)), &[value], Type::of(to))
    }
}

fn commutes(op: &Op) -> bool {
    use Binary::*;
    matches!(
        op,
        Op::Binary(Add | SignedAdd | Mul | SignedMul | And | Or | Xor | FloatAdd | FloatMul)
            | Op::Compare(Predicate::Equal | Predicate::NotEqual | Predicate::FloatEqual | Predicate::FloatNotEqual)
            | Op::Builtin(Builtin::Math(Math::Fmin | Math::Fmax | Math::Fma))
    )
}
