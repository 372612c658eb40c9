//! Code for a Mali core: SSA on virtual registers, with the operations that the families have in common.

use crate::counts::Counts;
use kernlens_ir::{Position, Value};
use smallvec::SmallVec;

/// The most that one thread moves in a cycle.
pub const ACCESS_BYTES: u32 = 16;

/// An index into [`Program::bits`].
pub type Register = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    Uniform(Value),
    Constant(u64),
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Opcode {
    Fadd,
    Fmul,
    Fma,
    MinMax,
    Compare,
    /// A comparison and a select in one.
    CompareSelect,
    Select,
    Move,
    Convert,
    Round,
    Iadd,
    Imul,
    Dot,
    /// A shift, a bitwise operation, or both.
    Bits,
    /// The same, on the cores that do it at the full rate.
    #[strum(serialize = "bits")]
    QuickBits,
    /// Logic on truth values.
    Logic,
    /// A reciprocal, a root, or a look-up for a transcendental function.
    Special,
    /// Reads another thread of the warp.
    Lane,
    Branch,
    Discard,
    /// Ends a thread whose paths meet with nothing left to do.
    End,
    Load,
    Store,
    Atomic,
    Attribute,
    /// Finds where an output or a texel is stored.
    Locate,
    Spill,
    Reload,
    Varying,
    Texture,
    /// These cost none of the pipelines that are reported.
    Preload,
    Barrier,
    Tile,
}

/// Valhall's units. The earlier families have the same ones for memory, varyings and textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Fma,
    Cvt,
    Sfu,
    LoadStore,
    Varying,
    Texture,
    None,
}

impl Opcode {
    pub fn unit(self) -> Unit {
        use Opcode::*;
        match self {
            Fadd | Fmul | Fma | Dot => Unit::Fma,
            MinMax | Compare | CompareSelect | Select | Move | Convert | Round | Iadd | QuickBits | Logic => Unit::Cvt,
            Branch | Discard | End => Unit::Cvt,
            Imul | Bits | Special | Lane => Unit::Sfu,
            Load | Store | Atomic | Attribute | Locate | Spill | Reload => Unit::LoadStore,
            Varying => Unit::Varying,
            Texture => Unit::Texture,
            Preload | Barrier | Tile => Unit::None,
        }
    }

    pub fn is_arithmetic(self) -> bool {
        matches!(self.unit(), Unit::Fma | Unit::Cvt | Unit::Sfu)
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// Of each number that it works on.
    pub bits: u32,
    /// How many numbers it works on at once.
    pub lanes: u32,
    pub results: SmallVec<[Register; 2]>,
    pub operands: SmallVec<[Operand; 4]>,
    /// How much it asks of its unit, in the terms of [`Counts`].
    pub amount: f64,
    /// Its share of the instruction words of its block.
    pub words: f64,
    pub position: Position,
    /// The operation that it is one step of. Such steps are right in number and unit only.
    pub part_of: Option<&'static str>,
}

impl Instruction {
    pub fn new(opcode: Opcode, bits: u32, results: &[Register], operands: &[Operand], position: Position) -> Self {
        let (results, operands) = (results.into(), operands.into());
        Self { opcode, bits, lanes: 1, results, operands, amount: 1.0, words: 0.0, position, part_of: None }
    }

    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(|operand| operand.register())
    }

    pub fn counts(&self) -> Counts {
        let on = |unit: Unit| if self.opcode.unit() == unit { self.amount } else { 0.0 };
        let is_narrow = matches!(self.opcode, Opcode::Load | Opcode::Store) && self.bits < 8 * ACCESS_BYTES;
        Counts {
            fma: on(Unit::Fma),
            cvt: on(Unit::Cvt),
            sfu: on(Unit::Sfu),
            words: self.words,
            load_store: on(Unit::LoadStore),
            narrow_accesses: if is_narrow { self.amount.min(1.0) } else { 0.0 },
            varying: on(Unit::Varying),
            texture: on(Unit::Texture),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: usize,
    pub args: Vec<Register>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Register>,
    pub instructions: Vec<Instruction>,
    pub edges: Vec<Edge>,
}

impl Block {
    pub fn counts(&self) -> Counts {
        self.instructions.iter().map(Instruction::counts).sum()
    }
}

/// A range of blocks, of which the first is the header.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub first: usize,
    pub last: usize,
    pub position: Position,
    /// Whether it goes back to its header once for each round, rather than once less.
    pub tests_first: bool,
    pub trips: Option<kernlens_opt::Trips>,
}

/// Edges run forwards, except to the header of a loop.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub blocks: Vec<Block>,
    /// Outer loops come before the loops in them.
    pub loops: Vec<Loop>,
    /// The size of each register.
    pub bits: Vec<u32>,
    pub uniform_words: u32,
    pub has_uniform_computation: bool,
    /// Of the private variables that stay in memory.
    pub array_bytes: u64,
    /// Where the first of those is declared, and its name.
    pub array: Option<(Position, String)>,
    pub shared_bytes: u64,
    /// Long sequences that a faster form of the operation would avoid.
    pub sequences: Vec<Sequence>,
    /// Where a copy of unknown length was counted as one access.
    pub open_copies: Vec<Position>,
}

#[derive(Clone, Debug)]
pub struct Sequence {
    pub name: &'static str,
    pub position: Position,
    pub instructions: u32,
    /// Those of the approximate form, if there is one.
    pub rough_instructions: Option<u32>,
}

impl Program {
    pub fn new_register(&mut self, bits: u32) -> Register {
        self.bits.push(bits);
        self.bits.len() - 1
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}
