//! The scalar form of a kernel while it is planned: SSA over 32- and 64-bit values, with blocks in running order.
//!
//! A pointer is four values: its address, its tag (see [`super::tag`]), and the start and size of the array
//! member that it is confined to, where size zero means none.

use super::{Object, ObjectId, Site, SourcePoint, Usage};
use cranelift_entity::PrimaryMap;
use kernlens_ir::builtin::{Geometric, Math, Query};
use kernlens_ir::{Atomic, Binary, Collective, Conversion, DeviceOp, Group, ImageOp, Loop, Scalar, Space, Texel, Type};
pub use kernlens_lanes::Reg;
use kernlens_lanes::{Operation, Width};
use smallvec::SmallVec;
use std::ops::Range;

/// A value that is known before a batch starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    Address(ObjectId),
    /// Bytes of an argument that is passed by value.
    Argument {
        parameter: usize,
        offset: u32,
        size: u32,
    },
    Query(Query, usize),
}

#[derive(Clone, Copy)]
pub struct Transfer {
    /// Of one component, in bytes.
    pub size: u32,
    pub align: u32,
    /// The node has one value for each component that is set here.
    pub components: u16,
    pub space: Space,
    pub volatile: bool,
}

impl Transfer {
    /// The offset of each component that is accessed.
    #[inline]
    pub fn offsets(self) -> impl Iterator<Item = u64> {
        let mut rest = self.components;
        std::iter::from_fn(move || {
            let component = rest.trailing_zeros();
            rest &= rest.checked_sub(1)?;
            Some(u64::from(component * self.size))
        })
    }

    /// From the first byte that is accessed to just past the last.
    #[inline]
    pub fn extent(self) -> Range<u64> {
        u64::from(self.components.trailing_zeros() * self.size)
            ..u64::from((16 - self.components.leading_zeros()) * self.size)
    }

    /// Each unbroken range of bytes that is accessed.
    #[inline]
    pub fn runs(self) -> impl Iterator<Item = Range<u64>> {
        let mut rest = u32::from(self.components);
        std::iter::from_fn(move || {
            let start = (rest != 0).then(|| rest.trailing_zeros())?;
            let end = start + (rest >> start).trailing_ones();
            rest &= u32::MAX << end;
            Some(u64::from(start * self.size)..u64::from(end * self.size))
        })
    }
}

#[derive(Clone, Copy)]
pub struct ImageAccess {
    pub texel: Texel,
    pub coordinates: usize,
    pub has_float_coordinates: bool,
}

#[derive(Clone, Copy)]
pub enum FloatSource {
    Binary(Binary),
    Math(Math),
    Geometric(Geometric),
    Convert(Conversion),
}

#[derive(Clone, Copy)]
pub struct FloatCheck {
    pub source: FloatSource,
    pub operand: Scalar,
    pub result: Scalar,
}

#[derive(Clone, Copy)]
pub enum Probe {
    /// `the components of its arguments and of its result`
    Instruction(kernlens_ir::Value),
    /// `selector if any`
    Block(kernlens_ir::Block),
    Finish,
}

/// The comments give the inputs, and after an arrow the outputs. "Pointer" there is a tag and then an address.
#[derive(Clone)]
pub enum Action {
    Compute(Operation),
    /// `-> value` with these bits unset.
    Unset(u64),
    /// `value -> value`, read from a variable in registers.
    Read {
        object: ObjectId,
        offset: u32,
    },
    /// `-> pointer`
    Begin(ObjectId),
    End(ObjectId),

    /// `pointer, index -> tag`
    CheckSubscript {
        scale: u64,
        length: u64,
        writes: bool,
    },
    /// `index`, of a vector's component.
    CheckComponent {
        length: u64,
    },
    /// `pointer, bytes, member start, member size -> tag`
    CheckMember {
        writes: bool,
    },
    /// `tag, integer -> tag`: finds the object by its address, unless the tag names one.
    Resolve,
    /// `holder pointer, stored pointer, member start, member size`
    Remember {
        is_integer: bool,
    },
    /// `holder pointer, loaded address -> tag, member start, member size`
    Recall {
        is_integer: bool,
    },

    /// `pointer -> components`
    Load(Transfer),
    /// `pointer, components`
    Store(Transfer),
    /// `target pointer, source pointer, bytes`
    Copy {
        target_align: u32,
        source_align: u32,
    },
    /// `pointer, byte, bytes`
    Fill {
        align: u32,
    },
    /// `pointer, order, scope, operands -> old value`
    Atomic {
        atomic: Atomic,
        scalar: Scalar,
    },
    /// `flags, order, scope`
    Fence,
    /// `flags, scope`
    Barrier(Group),
    /// `value, operand if any -> value`
    Collective {
        group: Group,
        collective: Collective,
        by_all: bool,
        scalar: Scalar,
    },
    /// `tag -> truth`
    IsIn(Space),
    /// `pointer, coordinates, sampler if any -> four components`
    ReadImage(ImageAccess),
    /// `pointer, coordinates, four components`
    WriteImage(ImageAccess),
    /// `tag -> value`
    QueryImage(ImageOp),
    /// `pointer to the block if any, operands -> event if any`
    Device(DeviceOp),
    /// `pointer, bytes`: an access while `restrict` pointers are alive. Each set has a bit for each of
    /// [`Graph::promises`]: those that the pointer is based on, and those that it is not.
    NoteAlias {
        sets: Box<[u128; 2]>,
        writes: bool,
    },
    /// The lifetime of this one of them ends.
    CheckAliases(usize),
    /// `result, operands`
    CheckFloat(FloatCheck),
    /// `target pointer, source pointer, count, target stride, source stride, event -> event`
    AsyncCopy {
        element: u32,
    },
    /// `pointer, count`
    WaitEvents,
    /// The format and the values, a pointer or the components of each `-> status`
    Printf(Box<[Type]>),
    /// Ends a round of a loop that may be waiting: pairs of a value that steers it and that value's next.
    Poll {
        index: usize,
        is_atomic: bool,
    },
    /// `arguments -> results`. Holds the index of the function.
    Call(usize),
    /// Only the plan of an observed launch has these two.
    Probe(Probe),
    Line(kernlens_ir::Line),
    Unreachable,
}

impl Action {
    /// Whether it can be dropped if its outputs are not used.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Compute(operation) => !operation.can_fault(),
            _ => matches!(
                self,
                Self::Unset(_)
                    | Self::Read { .. }
                    | Self::Resolve
                    | Self::Recall { .. }
                    | Self::IsIn(_)
                    | Self::QueryImage(_)
            ),
        }
    }

    /// Whether it works in a batch of several groups that have local memory, and shows nothing of their order.
    pub fn suits_trials(&self) -> bool {
        matches!(self, Self::Barrier(Group::WorkGroup))
            || !(self.is_meeting()
                || matches!(self, Self::Remember { .. } | Self::Recall { .. } | Self::Device(_) | Self::Printf(_)))
    }

    /// Whether work-items may have to wait at it.
    #[inline(always)]
    pub fn may_pause(&self) -> bool {
        self.is_meeting() || matches!(self, Self::Poll { .. } | Self::Line(_))
    }

    #[inline(always)]
    pub fn is_meeting(&self) -> bool {
        matches!(self, Self::Barrier(_) | Self::Collective { .. } | Self::AsyncCopy { .. } | Self::WaitEvents)
    }
}

#[derive(Clone)]
pub struct Node {
    pub action: Action,
    pub inputs: SmallVec<[Reg; 4]>,
    pub outputs: SmallVec<[Reg; 4]>,
    pub site: Site,
}

pub struct Jump {
    pub target: usize,
    pub args: Vec<Reg>,
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<Reg>,
    pub nodes: Vec<Node>,
    /// Without cases, the first jump is taken if it is not zero. Otherwise the last jump is the default.
    pub selector: Option<Reg>,
    pub cases: Option<Vec<u64>>,
    /// None for a function's last block, whose parameters are its results.
    pub jumps: Vec<Jump>,
    pub site: Site,
    pub innermost_loop: Option<usize>,
}

pub struct Value {
    pub width: Width,
    pub preset: Option<Preset>,
}

#[derive(Default)]
pub struct Graph {
    pub values: PrimaryMap<Reg, Value>,
    pub blocks: Vec<Block>,
    /// The blocks of each function, the kernel last.
    pub functions: Vec<Range<usize>>,
    pub loops: Vec<Loop>,
    pub objects: Vec<Object>,
    pub sites: Vec<SourcePoint>,
    /// For each `restrict` pointer, the object that names it.
    pub promises: Vec<ObjectId>,
    pub stray_usage: Usage,
}

impl Graph {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.blocks.iter().flat_map(|block| &block.nodes)
    }

    pub fn constant(&self, value: Reg) -> Option<u64> {
        match self.values[value].preset {
            Some(Preset::Constant(bits)) => Some(bits),
            _ => None,
        }
    }

    /// Each parameter with one value that is passed to it, by a jump, a call or a return.
    pub fn passings(&self) -> impl Iterator<Item = (Reg, Reg)> {
        let by_jumps = self
            .blocks
            .iter()
            .flat_map(|block| &block.jumps)
            .map(|jump| (&self.blocks[jump.target].params[..], &jump.args[..]));
        let by_calls = self.nodes().filter_map(|node| {
            let Action::Call(callee) = node.action else { return None };
            let (entry, exit) = (self.functions[callee].start, self.functions[callee].end - 1);
            Some([
                (&self.blocks[entry].params[..], &node.inputs[..]),
                (&node.outputs[..], &self.blocks[exit].params[..]),
            ])
        });
        by_jumps.chain(by_calls.flatten()).flat_map(|(to, from)| to.iter().copied().zip(from.iter().copied()))
    }

    /// The loops around a block, innermost first.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].innermost_loop, |&index| self.loops[index].parent)
    }
}
