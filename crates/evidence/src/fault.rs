//! The faults, each with what a person needs to see why it is one.

use crate::{Crowd, Exception, Group, Idiom, Kind, Place, Space, WorkItem};

#[derive(Clone, Debug)]
pub enum Fault {
    OutOfBounds {
        access: Access,
        element: Element,
        bound: Bound,
    },
    /// An access through a pointer that leads to no object.
    WildPointer {
        access: Access,
        address: u64,
    },
    /// `argument` names the kernel argument that was null, if the pointer came from one.
    NullPointer {
        access: Access,
        address: u64,
        argument: Option<String>,
    },
    ComponentOutOfRange {
        index: i64,
        length: u64,
    },
    Misaligned {
        access: Access,
        element: Element,
        align: u32,
    },
    /// A write to what is read-only, or a read of what is write-only.
    Forbidden {
        access: Access,
        element: Element,
    },
    /// An access through a pointer whose type names another address space than the object's.
    WrongSpace {
        access: Access,
        element: Element,
        pointer: Space,
    },
    Dangling {
        access: Access,
        element: Element,
    },
    /// An access to the private memory of another work-item.
    ForeignPrivate {
        access: Access,
    },
    /// An enqueued kernel follows a pointer that it captured into its parent's private or local memory.
    ParentMemory {
        access: Access,
        space: Space,
    },
    /// `at` and `size` have one entry for each coordinate.
    OutsideImage {
        access: Access,
        image: String,
        at: Vec<f64>,
        size: Vec<u64>,
    },
    ImageMisuse {
        access: Access,
        image: String,
        misuse: Misuse,
    },
    Race(Box<Race>),
    /// An element was accessed both through a `restrict` pointer and otherwise. The evidence's place is the latter.
    Alias {
        access: Access,
        element: Element,
        pointer: Element,
        based_access: Access,
        based_place: Place,
        based_item: WorkItem,
    },
    /// Two trips of a loop that was promised to have independent ones accessed an element, and one wrote it.
    Dependence {
        access: Access,
        element: Element,
        earlier_access: Access,
        earlier_place: Place,
    },
    FloatException {
        exception: Exception,
        operation: &'static str,
        operands: Vec<f64>,
        result: f64,
    },
    /// Only `arrived` of the group's `expected` work-items reached something that they must reach together.
    Divergence {
        meeting: Meeting,
        arrived: u64,
        expected: u64,
        absent: Vec<Crowd>,
    },
    /// Work-items passed different arguments to something that they must call alike.
    Disagreement {
        meeting: Meeting,
        other: WorkItem,
        /// Those of both work-items, as the built-in takes them.
        arguments: [Vec<u64>; 2],
        /// Where the other is, if at another call.
        elsewhere: Option<Place>,
    },
    CopyNeverWaited,
    InvalidEvent,
    Uninitialized {
        usage: Usage,
        origin: Option<Origin>,
    },
    DivisionByZero {
        is_remainder: bool,
    },
    Overflow {
        operator: char,
        operands: [i64; 2],
        bits: u32,
    },
    /// Every work-item that has not finished is waiting.
    Deadlock {
        waiting: Vec<Crowd>,
        groups_not_started: u64,
    },
    Unreachable,
}

impl Fault {
    pub fn kind(&self) -> Kind {
        match self {
            Self::OutOfBounds { .. } | Self::WildPointer { .. } | Self::ComponentOutOfRange { .. } => Kind::OutOfBounds,
            Self::OutsideImage { .. } => Kind::OutOfBounds,
            Self::ImageMisuse { .. } => Kind::AccessViolation,
            Self::Alias { .. } => Kind::RestrictAlias,
            Self::Dependence { .. } => Kind::LoopDependence,
            Self::FloatException { .. } => Kind::FpException,
            Self::NullPointer { .. } => Kind::NullPointer,
            Self::Misaligned { .. } => Kind::Misaligned,
            Self::Forbidden { .. } | Self::WrongSpace { .. } => Kind::AccessViolation,
            Self::Dangling { .. } | Self::ForeignPrivate { .. } | Self::ParentMemory { .. } => Kind::DanglingPointer,
            Self::Race(race) => race.cause.kind(),
            Self::Divergence { meeting, .. } | Self::Disagreement { meeting, .. } => meeting.kind(),
            Self::CopyNeverWaited | Self::InvalidEvent => Kind::AsyncCopy,
            Self::Uninitialized { .. } => Kind::Uninitialized,
            Self::DivisionByZero { .. } => Kind::DivisionByZero,
            Self::Overflow { .. } => Kind::SignedOverflow,
            Self::Deadlock { .. } => Kind::Deadlock,
            Self::Unreachable => Kind::Unreachable,
        }
    }

    /// The name by which this sort of fault can be switched off within its kind.
    pub fn rule(&self) -> Option<&'static str> {
        match self {
            Self::Race(race) if let RaceCause::Idiom(idiom) = race.cause => Some(idiom.into()),
            Self::FloatException { exception, .. } => Some(exception.into()),
            _ => None,
        }
    }

    /// The second place that makes the finding what it is.
    pub fn other_place(&self) -> Option<&Place> {
        match self {
            Self::Race(race) => Some(&race.other_place),
            Self::Alias { based_place, .. } => Some(based_place),
            Self::Disagreement { elsewhere, .. } => elsewhere.as_ref(),
            Self::Uninitialized { origin, .. } => origin.as_ref().map(|origin| &origin.read),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Misuse {
    /// The image's channel type is named as in OpenCL; the others are suffixes of `read_image` and `write_image`.
    Function { channel_type: &'static str, used: &'static str, needed: &'static str },
    /// The sampler has a setting that is undefined with this kind of read.
    Sampler { setting: &'static str, with: &'static str },
    /// The work-item wrote the texel itself, and has passed no image fence since.
    Unfenced { written: Place },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub writes: bool,
    pub atomic: bool,
    /// Made by an asynchronous copy, for the whole work-group.
    pub by_group: bool,
    pub size: u64,
}

impl Access {
    pub fn read(size: u64) -> Self {
        Self { writes: false, atomic: false, by_group: false, size }
    }

    pub fn write(size: u64) -> Self {
        Self { writes: true, ..Self::read(size) }
    }
}

/// A part of a variable or buffer.
#[derive(Clone, Debug)]
pub struct Element {
    /// Empty for a temporary or a literal.
    pub object: String,
    /// Such as `[2].item[4]`.
    pub path: String,
    pub space: Space,
    /// Whether `object` names a pointer to the memory, rather than the memory itself.
    pub is_buffer: bool,
    /// In bytes from the object's start.
    pub offset: i64,
    /// As Oclgrind would give it.
    pub address: u64,
    pub declared: Place,
}

#[derive(Clone, Debug)]
pub enum Bound {
    /// The object has `size` bytes, which are `elements` elements if it is an array or buffer of a known type.
    Object { size: u64, elements: Option<u64> },
    /// A subscript of the array at `path` within the object.
    Dimension { path: String, index: i64, length: u64 },
    /// The pointer was taken from the array member at `path`.
    Member { path: String, size: u64 },
}

/// The evidence's own place and work-item are those of the later access.
#[derive(Clone, Debug)]
pub struct Race {
    pub access: Access,
    pub element: Element,
    pub other_access: Access,
    pub other_place: Place,
    pub other_item: WorkItem,
    pub cause: RaceCause,
    /// The atomics and fences that are too weak, for a cause that has any.
    pub culprits: Vec<Place>,
}

/// Why nothing ordered the two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RaceCause {
    NoBarrier,
    /// A barrier lies between them, but its flags leave out this memory.
    WrongFence,
    DifferentGroups,
    /// The earlier access is an asynchronous copy that had not been waited for.
    CopyInFlight,
    /// A barrier of a sub-group lies between them, and they are in different ones.
    DifferentSubGroups,
    /// Atomics or fences would order them if they released and acquired.
    RelaxedOrder,
    /// Atomics or fences would order them, or they would both be atomic, with a wider scope.
    NarrowScope,
    /// They are made by two enqueued kernels. The places and work-items are those that enqueued them.
    UnorderedKernels,
    Idiom(Idiom),
}

impl RaceCause {
    pub fn kind(self) -> Kind {
        if self == Self::CopyInFlight { Kind::AsyncCopy } else { Kind::DataRace }
    }
}

/// Something that the work-items of a group do together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Barrier(Group),
    Collective(Group),
    AsyncCopy,
    WaitEvents,
}

impl Meeting {
    pub fn kind(self) -> Kind {
        match self {
            Self::Barrier(_) | Self::Collective(_) => Kind::BarrierDivergence,
            Self::AsyncCopy | Self::WaitEvents => Kind::AsyncCopy,
        }
    }
}

/// What an uninitialised value was used for.
#[derive(Clone, Debug)]
pub enum Usage {
    Branch,
    Address,
    /// The address of an access through a pointer.
    Pointer {
        writes: bool,
        space: Space,
        address: u64,
    },
    Divisor,
    Stored(Element),
    /// An argument of the named built-in.
    Argument(&'static str),
}

/// The first read of bytes that were never written.
#[derive(Clone, Debug)]
pub struct Origin {
    /// `None` for the value of a work-item that took no part in a shuffle or broadcast.
    pub element: Option<Element>,
    pub read: Place,
}
