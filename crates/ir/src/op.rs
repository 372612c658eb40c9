//! The instructions and their meaning. Unless said otherwise, an operation on vectors works on each component.

use crate::builtin::Builtin;
use crate::{FunctionId, GlobalId, Slot, Space};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A parameter of a block. Those of the entry block are the function's.
    Param,
    /// The same bits in every component. A constant pointer has no object.
    Const(u64),
    /// A value that was never set.
    Unset,
    /// `(value)`: the value, as read from a variable that now lives in registers. Names the origin of unset bits.
    Read {
        slot: Slot,
        offset: u32,
    },

    /// `(a, b)`
    Binary(Binary),
    /// `(a, b)` gives `Bool`s.
    Compare(Predicate),
    /// `(value)`
    Convert(Conversion),
    /// `(value)`: the same bits as another type, which may have another number of components.
    Bitcast,
    /// `(condition, if_true, if_false)`. The condition may be a scalar for vector values.
    Select,
    /// `(components...)` gives a vector.
    Build,
    /// `(vector)`
    Extract(u8),
    /// `(vector, index)`. An index out of range is a fault.
    ExtractAt,
    /// `(vector, component, index)`. An index out of range is a fault.
    InsertAt,
    /// Arguments have the types that OpenCL C gives them, except that scalars beside vectors are widened.
    Builtin(Builtin),

    /// Starts the lifetime of a private variable, with no bit set, and gives its address.
    Begin(Slot),
    End(Slot),
    GlobalAddress(GlobalId),
    /// `(pointer, index)`: the pointer moved by `index * scale` bytes. The index is signed.
    Offset {
        scale: u64,
    },
    /// `(array, index)`: like `Offset`, for an element that is then accessed. An index out of range is a fault.
    Subscript {
        scale: u64,
        length: u64,
        writes: bool,
    },
    /// `(pointer)`: the pointer, now confined to the array member of `size` bytes that it points at.
    Narrow {
        size: u64,
    },
    /// `(pointer)`: the pointer, freed from a confinement that is too small for the struct it is used as.
    Widen {
        size: u64,
    },
    /// `(pointer)`: whether its object lies in this address space.
    IsIn(Space),
    /// The lifetime of a `restrict` pointer variable that lives in registers starts, or ends.
    Promise(Slot),
    PromiseEnd(Slot),
    /// `(pointer)`: the pointer, as read from that variable.
    Promised(Slot),
    /// `(pointer)` gives an `I64`.
    PointerToInteger,
    /// `(I64)` gives a pointer into the object that the integer was derived from.
    IntegerToPointer,

    /// `(pointer)`. Components that are not accessed are zero.
    Load(Access),
    /// `(pointer, value)`
    Store(Access),
    /// `(target, source, bytes)`. The two may overlap.
    Copy {
        target_align: u32,
        source_align: u32,
    },
    /// `(target, byte, bytes)`
    Fill {
        align: u32,
    },
    /// `(pointer, order, scope, operands...)` gives the old value. See [`Atomic`] for the operands.
    Atomic(Atomic),
    /// `(flags, order, scope)`
    Fence,
    /// `(flags, scope)`
    Barrier(Group),
    /// With `by_all`, every work-item of the group must reach it. Otherwise it involves those that do.
    Collective {
        group: Group,
        collective: Collective,
        by_all: bool,
    },
    /// `(target, source, count, target_stride, source_stride, event)` gives an event. Strides count elements.
    AsyncCopy {
        element: u32,
    },
    /// `(count, events)`
    WaitEvents,
    /// `(format, values...)` gives 0, or -1 on failure.
    Printf,

    /// The first operand is a pointer to the image.
    Image(ImageOp),
    Device(DeviceOp),
    Shader(crate::shader::ShaderOp),

    /// Only for a debugger: control has come to the line of this instruction.
    Line(Line),
    /// `(pointer)`. Only for a debugger: the variable stays in memory.
    Keep,

    /// `(arguments...)`
    Call(FunctionId),
    /// Something valid that kernlens cannot run. Only kernels that can reach it are refused.
    Unsupported(Box<str>),
}

impl Op {
    /// The slot that it names.
    pub fn slot_mut(&mut self) -> Option<&mut Slot> {
        match self {
            Self::Begin(slot) | Self::End(slot) | Self::Read { slot, .. } => Some(slot),
            Self::Promise(slot) | Self::PromiseEnd(slot) | Self::Promised(slot) => Some(slot),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Line {
    /// From the function's caller.
    First,
    /// From another line of the function.
    Later,
    /// From a call that the line has made.
    Resumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The `Signed` forms fault on overflow.
    SignedAdd,
    SignedSub,
    SignedMul,
    SignedDiv,
    SignedRem,
    UnsignedDiv,
    UnsignedRem,
    And,
    Or,
    Xor,
    /// Shift counts are taken modulo the width.
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Predicate {
    Equal,
    NotEqual,
    SignedLess,
    SignedLessOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
    /// The `Float` forms are false if an operand is a NaN, except `FloatNotEqual` and `FloatUnordered`.
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessOrEqual,
    FloatLessOrGreater,
    FloatUnordered,
}

impl Predicate {
    pub fn is_float(self) -> bool {
        self as u8 >= Self::FloatEqual as u8
    }
}

/// A conversion between any two number types. A float always saturates to the range of 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversion {
    pub from_signed: bool,
    pub to_signed: bool,
    pub saturate: bool,
    /// By default towards zero for an integer result, and to the nearest even for a float.
    pub rounding: Option<Rounding>,
}

impl Conversion {
    /// What a C cast does, between types of the given signedness.
    pub fn cast(signed: bool) -> Self {
        Self { from_signed: signed, to_signed: signed, saturate: false, rounding: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::EnumString)]
pub enum Rounding {
    #[strum(serialize = "rte")]
    NearestEven,
    #[strum(serialize = "rtz")]
    TowardZero,
    #[strum(serialize = "rtp")]
    Up,
    #[strum(serialize = "rtn")]
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub space: Space,
    /// The alignment that the pointer must have; a power of two.
    pub align: u32,
    /// One bit for each component that is accessed. `p->x` touches no other byte of the vector.
    pub components: u16,
    pub volatile: bool,
}

/// `Load` has no operand, `CompareExchange` has `(value, expected, failure_order)` and the others have `(value)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomic {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Combine(Combine),
}

/// How an atomic or a reduction makes one value of two, whether integers or floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Combine {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Min { signed: bool },
    Max { signed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Group {
    WorkGroup,
    SubGroup,
}

/// Work-items are numbered within their group by their linear local id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Collective {
    /// `(value, cluster)`: over each run of `cluster` work-items, or over all if that is zero.
    Reduce(Combine),
    /// `(value)`
    InclusiveScan(Combine),
    ExclusiveScan(Combine),
    /// `(value, number)`: the value that another work-item has. It is unset if that one takes no part.
    Shuffle,
    /// Like `Shuffle`, but all must name the same work-item.
    Broadcast,
    /// `(value)`: that of the first work-item that takes part.
    First,
    /// `(Bool)` gives an `I64` with a bit for each work-item.
    Ballot,
}

/// What the components of a texel are read or written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Texel {
    Float,
    Signed,
    Unsigned,
}

/// Coordinates are `I32` or `F32`. A texel is four `F32` or `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageOp {
    /// `(image, coordinates)` or `(image, coordinates, sampler)`
    Read(Texel),
    /// `(image, coordinates, texel)`
    Write(Texel),
    /// These give an `I32`.
    Size {
        dimension: u8,
    },
    Layers,
    ChannelOrder,
    ChannelType,
}

/// Device-side enqueue. Operands and results are `I64`, but for the block. The event zero stands for a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceOp {
    /// `(block, dimensions, 3 offsets, 3 global sizes, 3 local sizes, local memory sizes...)` gives an event.
    Enqueue(FunctionId),
    /// These two give an event.
    Marker,
    UserEvent,
    /// `(event, awaited)`
    After,
    /// `(event, status)`
    SetStatus,
    /// `(event)`
    IsValid,
}

/// The values of the `order` operand, as OpenCL C numbers them.
pub mod order {
    pub const RELAXED: u64 = 0;
    /// Not of OpenCL C: marks the atomics of version 1.x, which are relaxed.
    pub const LEGACY: u64 = 1;
    pub const ACQUIRE: u64 = 2;
    pub const RELEASE: u64 = 3;
    pub const ACQUIRE_RELEASE: u64 = 4;
    pub const SEQUENTIAL: u64 = 5;
}

/// The values of the `scope` operand, as OpenCL C numbers them.
pub mod scope {
    pub const WORK_ITEM: u64 = 0;
    pub const WORK_GROUP: u64 = 1;
    pub const DEVICE: u64 = 2;
    pub const ALL_DEVICES: u64 = 3;
    pub const SUB_GROUP: u64 = 4;
}

/// The bits of the `flags` operand, as OpenCL C numbers them.
pub mod fence {
    pub const LOCAL: u64 = 1;
    pub const GLOBAL: u64 = 2;
    pub const IMAGE: u64 = 4;
}

/// The value of the device's one `queue_t`. A null queue is 0.
pub const DEFAULT_QUEUE: u64 = 1;
