//! The types of SSA values. Aggregates exist only in memory.

use serde::{Deserialize, Serialize};

/// Integers carry no sign; each operation says how it reads them. Opaque handles such as events are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Ptr,
}

impl Scalar {
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The value with every bit of this type set.
    #[inline]
    pub fn ones(self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.bits())
    }

    /// Reads the low bits of `value` as a signed number of this width.
    #[inline]
    pub fn signed(self, value: u64) -> i64 {
        let spare = 64 - self.bits();
        (value.unbounded_shl(spare) as i64).unbounded_shr(spare)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Bool | Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn integer(bits: u32) -> Option<Self> {
        [Self::Bool, Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|scalar| scalar.bits() == bits)
    }

    /// The integer type of the same width.
    pub fn as_integer(self) -> Self {
        Self::integer(self.bits()).unwrap_or(self)
    }
}

/// A scalar, or a vector of up to [`Type::MAX_COMPONENTS`] of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub components: u8,
}

impl Type {
    pub const MAX_COMPONENTS: u8 = 16;
    pub const VOID: Self = Self::of(Scalar::Void);
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const I32: Self = Self::of(Scalar::I32);
    pub const I64: Self = Self::of(Scalar::I64);
    pub const F32: Self = Self::of(Scalar::F32);
    pub const PTR: Self = Self::of(Scalar::Ptr);

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, components: 1 }
    }

    pub fn vector(scalar: Scalar, components: u8) -> Self {
        Self { scalar, components }
    }

    pub fn is_vector(self) -> bool {
        self.components > 1
    }

    pub fn element(self) -> Self {
        Self::of(self.scalar)
    }

    pub fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    /// The size in memory, where a 3-vector takes four components.
    pub fn stride(self) -> u32 {
        self.scalar.bytes() * u32::from(self.components).next_power_of_two()
    }

    /// One bit for each component.
    pub fn all_components(self) -> u16 {
        ((1u32 << self.components.min(Self::MAX_COMPONENTS)) - 1) as u16
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}
