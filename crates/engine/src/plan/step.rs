//! What a machine runs.

use super::Site;
use super::graph::{Node, Reg, Transfer};
use crate::native::{Heat, Loop};
use kernlens_evidence::Access;
use kernlens_ir::Space;
use kernlens_lanes::{IntOp, Operation, Primitive};
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Reg,
    pub from: Reg,
    /// Whether `from` is dead afterwards, so that its storage can be taken instead of copied.
    pub takes: bool,
}

pub struct Edge {
    pub target: usize,
    /// To be made in this order.
    pub moves: Box<[Move]>,
    /// The moves must merge if any lanes wait at these steps.
    pub merges_with: RangeInclusive<usize>,
}

pub struct Compute {
    pub primitive: Primitive,
    pub operation: Operation,
    /// Never one of the inputs.
    pub output: Reg,
    pub inputs: [Reg; 3],
    pub site: Site,
    pub selects: bool,
    /// Whether it and the next few steps can become one run of machine code.
    pub may_fuse: bool,
}

impl Compute {
    pub fn new(operation: Operation, output: Reg, inputs: [Reg; 3], site: Site) -> Self {
        let selects = matches!(operation, Operation::Int(IntOp::Select, _));
        Self { primitive: operation.primitive(), operation, output, inputs, site, selects, may_fuse: false }
    }
}

/// An access to memory, before its object is known.
#[derive(Clone, Copy)]
pub struct Request {
    pub site: Site,
    pub tag: Reg,
    pub address: Reg,
    /// From the address to the first byte that is accessed.
    pub skip: u64,
    pub align: u32,
    pub space: Space,
    pub access: Access,
    /// An atomic may both write and read.
    pub reads: bool,
}

impl Request {
    #[inline(always)]
    pub fn new(site: Site, pointer: &[Reg], access: Access, align: u32) -> Self {
        Self {
            site,
            tag: pointer[0],
            address: pointer[1],
            skip: 0,
            align,
            space: Space::Generic,
            access,
            reads: !access.writes,
        }
    }
}

/// A load or store. Offsets count from the first byte that is accessed.
pub struct Motion {
    pub request: Request,
    /// Of one component, in bytes.
    pub size: u32,
    /// The offset and the register of each component.
    pub parts: Box<[(u64, Reg)]>,
    pub runs: SmallVec<[Range<u64>; 1]>,
}

impl Motion {
    pub fn new(node: &Node, transfer: Transfer, writes: bool) -> Box<Self> {
        let Range { start: skip, end } = transfer.extent();
        let request =
            Request::new(node.site, &node.inputs, Access { writes, ..Access::read(end - skip) }, transfer.align);
        let registers = if writes { &node.inputs[2..] } else { &node.outputs };
        Box::new(Self {
            request: Request { skip, space: transfer.space, ..request },
            size: transfer.size,
            parts: transfer.offsets().map(|offset| offset - skip).zip(registers.iter().copied()).collect(),
            runs: transfer.runs().map(|run| run.start - skip..run.end - skip).collect(),
        })
    }
}

/// A tag of its own is quicker to dispatch on than one that is packed into the fields.
#[repr(u8)]
pub enum Step {
    Compute(Compute),
    Load(Box<Motion>),
    Store(Box<Motion>),
    Act(Box<Node>),
    /// One at which work-items may have to wait.
    Together(Box<Node>),
    Jump(Edge),
    /// Jumps back to a loop's header.
    Repeat(Edge, Site, Box<Heat<Loop>>),
    Branch {
        condition: Reg,
        edges: Box<[Edge; 2]>,
        site: Site,
    },
    /// `cases` is sorted, and gives an index into `edges` for each value. The last edge is the default.
    Switch {
        selector: Reg,
        cases: Box<[(u64, usize)]>,
        edges: Box<[Edge]>,
        site: Site,
    },
    Call {
        entry: usize,
        arguments: Box<[Move]>,
        results: Box<[Move]>,
        site: Site,
    },
    Return,
}

impl Step {
    pub fn site(&self) -> Option<Site> {
        match *self {
            Self::Compute(Compute { site, .. })
            | Self::Repeat(_, site, _)
            | Self::Branch { site, .. }
            | Self::Switch { site, .. }
            | Self::Call { site, .. } => Some(site),
            Self::Load(ref motion) | Self::Store(ref motion) => Some(motion.request.site),
            Self::Act(ref node) | Self::Together(ref node) => Some(node.site),
            Self::Jump(_) | Self::Return => None,
        }
    }
}
