//! Functions, blocks and values.

use crate::{Frame, FrameData, FunctionId, Op, Position, Type, Variable};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

id!(
    /// An instruction, and the value that it gives.
    Value,
    "v"
);
id!(Block, "block");
id!(
    /// A private variable in memory.
    Slot,
    "slot"
);

impl Block {
    /// No edge leads to it.
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inst {
    pub op: Op,
    pub args: SmallVec<[Value; 4]>,
    pub ty: Type,
    pub position: Position,
    /// Whether a rough result will do, as with `native_sin`. It changes the cost, but not what is checked.
    #[serde(default)]
    pub is_approximate: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub target: Block,
    /// One for each parameter of the target.
    pub args: Vec<Value>,
}

impl Edge {
    pub fn to(target: Block) -> Self {
        Self { target, args: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    /// The first edge is taken if the condition holds.
    Branch(Value, [Edge; 2]),
    /// There is one edge for each case, and a last one for every other value.
    Switch(Value, Vec<u64>, Vec<Edge>),
    Return(Option<Value>),
    /// Reaching it is a fault.
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The condition, or the value returned.
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Branch(value, _) | Self::Switch(value, ..) => Some(value),
            Self::Return(value) => value,
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    /// The edge that is taken when the condition has these bits.
    pub fn edge_for(&self, condition: u64) -> Option<&Edge> {
        match self {
            Self::Branch(_, edges) => Some(&edges[usize::from(condition == 0)]),
            Self::Switch(_, cases, edges) => {
                edges.get(cases.iter().position(|&case| case == condition).unwrap_or(cases.len()))
            }
            _ => None,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(value, _) | Self::Switch(value, ..) | Self::Return(Some(value)) = self {
            *value = map(*value);
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = map(*value);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub position: Position,
}

impl Default for BlockData {
    fn default() -> Self {
        Self { params: Vec::new(), insts: Vec::new(), terminator: Terminator::Unreachable, position: Position::UNKNOWN }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlotData {
    pub size: u64,
    pub variable: Variable,
    /// Whether it is a pointer that is declared `restrict`.
    pub is_restrict: bool,
}

impl SlotData {
    pub fn new(size: u64, variable: Variable) -> Self {
        Self { size, variable, is_restrict: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The name that the linker knows.
    pub symbol: String,
    pub result: Type,
    pub frames: PrimaryMap<Frame, FrameData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub insts: PrimaryMap<Value, Inst>,
    /// Empty for a function that is only declared.
    pub blocks: PrimaryMap<Block, BlockData>,
    #[serde(default)]
    pub unroll_hints: Vec<UnrollHint>,
}

/// What `#pragma unroll` asks of a loop.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UnrollHint {
    /// Of the jump back to the loop's start.
    pub position: Position,
    /// The most rounds to unroll; 1 forbids it.
    pub rounds: u32,
}

impl Function {
    pub fn declare(symbol: &str, name: &str, result: Type) -> Self {
        Self {
            symbol: symbol.to_owned(),
            result,
            frames: [FrameData { function: name.into(), call: None }].into_iter().collect(),
            slots: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            unroll_hints: Vec::new(),
        }
    }

    /// The name in the source.
    pub fn name(&self) -> &str {
        &self.frames[Frame::OWN].function
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[Block::ENTRY].params
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.insts[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Every instruction that stands in a block.
    pub fn placed(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&value| &self.insts[value])
    }

    /// One entry for each call.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.placed().filter_map(|inst| match inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }

    /// Makes an instruction that stands in no block yet.
    pub fn make(&mut self, op: Op, args: &[Value], ty: Type, position: Position) -> Value {
        self.insts.push(Inst { op, args: args.into(), ty, position, is_approximate: false })
    }

    /// Makes an instruction without operands in the entry block, where every other can use it.
    pub fn make_at_entry(&mut self, op: Op, ty: Type) -> Value {
        let value = self.make(op, &[], ty, Position::UNKNOWN);
        self.blocks[Block::ENTRY].insts.push(value);
        value
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.make(Op::Param, &[], ty, Position::UNKNOWN);
        self.blocks[block].params.push(value);
        value
    }

    pub fn replace_uses(&mut self, replacements: &mut Replacements) {
        for block in self.blocks.values_mut() {
            for &value in &block.insts {
                self.insts[value].args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
            }
            block.terminator.map_values(|value| replacements.resolve(value));
        }
    }
}

/// Values that a pass has found to equal others.
#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new);
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while let Some(next) = self.0[end] {
            end = next;
        }
        // Shorten the chain, or long ones would take quadratic time.
        let mut link = value;
        while link != end {
            link = self.0[link].replace(end).unwrap_or(end);
        }
        end
    }
}
