//! The values of expressions, and their types.

use kernlens_ir::{Number, SourceType, SourceTypes, TypeId};

/// Types that are nested more deeply are opaque.
const DEEPEST_TYPE: usize = 32;

/// A size is in bytes, of one number.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Number(Number, u64),
    Vector(Number, u64, u64),
    Pointer(Box<Type>),
    Array(Box<Type>, u64),
    Record(TypeId),
    /// Also `void`, with no size.
    Opaque(u64),
}

/// One in memory has no bytes until it is loaded.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub address: Option<u64>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Type {
    pub const INT: Self = Self::Number(Number::Signed, 4);

    pub fn of(types: &SourceTypes, ty: TypeId) -> Self {
        Self::nested(types, ty, DEEPEST_TYPE)
    }

    fn nested(types: &SourceTypes, ty: TypeId, room: usize) -> Self {
        let inner = |ty| Box::new(Self::nested(types, ty, room - 1));
        match types[ty] {
            SourceType::Number { number, size: size @ (1 | 2 | 4 | 8) } => Self::Number(number, size),
            SourceType::Vector { element, count: count @ 1..=16 }
                if room > 0
                    && let Self::Number(number, size) = *inner(element) =>
            {
                Self::Vector(number, size, count)
            }
            SourceType::Pointer { pointee } if room > 0 => {
                Self::Pointer(pointee.map_or(Box::new(Self::Opaque(0)), inner))
            }
            SourceType::Array { element, count, .. } if room > 0 => Self::Array(inner(element), count),
            SourceType::Record { .. } => Self::Record(ty),
            _ => Self::Opaque(types.size(ty)),
        }
    }

    pub fn size(&self, types: &SourceTypes) -> u64 {
        match *self {
            Self::Number(_, size) | Self::Opaque(size) => size,
            Self::Vector(_, size, count) => size * count.next_power_of_two(),
            Self::Pointer(_) => 8,
            Self::Array(ref element, count) => element.size(types).saturating_mul(count),
            Self::Record(record) => types.size(record),
        }
    }

    /// Of a vector or array; any other type is its own.
    pub fn element(&self) -> Self {
        match self {
            &Self::Vector(number, size, _) => Self::Number(number, size),
            Self::Array(element, _) => (**element).clone(),
            other => other.clone(),
        }
    }
}

impl Scalar {
    pub fn is_true(self) -> bool {
        self.float() != 0.0
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

impl Value {
    pub fn at(ty: Type, address: u64) -> Self {
        Self { ty, address: Some(address), bytes: Vec::new() }
    }

    /// Converts to a number or a pointer, as a cast does.
    pub fn of(ty: Type, scalar: Scalar) -> Self {
        let bytes = match ty {
            Type::Number(Number::Float, 2) => half::f16::from_f64(scalar.float()).to_le_bytes().into(),
            Type::Number(Number::Float, 4) => (scalar.float() as f32).to_le_bytes().into(),
            Type::Number(Number::Float, 8) => scalar.float().to_le_bytes().into(),
            Type::Number(_, size) => scalar.integer().to_le_bytes()[..size as usize].into(),
            _ => (scalar.integer() as u64).to_le_bytes().into(),
        };
        Self { ty, address: None, bytes }
    }

    pub fn pointer(pointee: Type, address: u64) -> Self {
        Self::of(Type::Pointer(Box::new(pointee)), Scalar::Integer(address.into()))
    }

    pub fn truth(holds: bool) -> Self {
        Self::of(Type::INT, Scalar::Integer(holds.into()))
    }

    pub fn size(size: u64) -> Self {
        Self::of(Type::Number(Number::Unsigned, 8), Scalar::Integer(size.into()))
    }

    pub fn vector(number: Number, size: u64, mut bytes: Vec<u8>) -> Self {
        let count = bytes.len() as u64 / size;
        bytes.resize((count.next_power_of_two() * size) as usize, 0);
        Self { ty: Type::Vector(number, size, count), address: None, bytes }
    }

    /// Of a loaded value. A number or pointer is the same in every component.
    pub fn component(&self, index: u64) -> Result<Scalar, String> {
        let (number, size, start) = match self.ty {
            Type::Number(number, size) => (number, size, 0),
            Type::Vector(number, size, _) => (number, size, index * size),
            Type::Pointer(_) => (Number::Unsigned, 8, 0),
            _ => return Err("not a number".into()),
        };
        let bits =
            self.bytes[start as usize..][..size as usize].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(match (number, size) {
            (Number::Float, 2) => Scalar::Float(half::f16::from_bits(bits as u16).into()),
            (Number::Float, 4) => Scalar::Float(f32::from_bits(bits as u32).into()),
            (Number::Float, _) => Scalar::Float(f64::from_bits(bits)),
            (Number::Signed, _) => Scalar::Integer(((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)).into()),
            (Number::Unsigned, _) => Scalar::Integer(bits.into()),
        })
    }

    pub fn scalar(&self) -> Result<Scalar, String> {
        if let Type::Vector(..) = self.ty { Err("not a scalar".into()) } else { self.component(0) }
    }

    pub fn integer(&self) -> Option<i128> {
        if let Ok(Scalar::Integer(value)) = self.scalar() { Some(value) } else { None }
    }

    /// What a loaded pointer has at an index.
    pub fn pointee(&self, index: i128, types: &SourceTypes) -> Option<Self> {
        let Type::Pointer(pointee) = &self.ty else { return None };
        let offset = (index as u64).wrapping_mul(pointee.size(types).max(1));
        Some(Self::at((**pointee).clone(), (self.integer()? as u64).wrapping_add(offset)))
    }

    pub fn part(&self, offset: u64, ty: Type, types: &SourceTypes) -> Result<Self, String> {
        let bytes = self.bytes.get(offset as usize..).and_then(|rest| rest.get(..ty.size(types) as usize));
        let address = self.address.map(|address| address.wrapping_add(offset));
        match (bytes, address) {
            (None, None) => Err(super::INVALID_ADDRESS.into()),
            _ => Ok(Self { ty, address, bytes: bytes.unwrap_or_default().to_vec() }),
        }
    }
}

/// The components that a name such as `xy`, `s07` or `hi` picks from a vector of `count`.
pub fn swizzle(name: &str, count: u64) -> Option<Vec<u64>> {
    let whole = count.next_power_of_two();
    let among = |letters: &str, names: &str| {
        letters
            .chars()
            .map(|letter| Some(names.find(letter)? as u64).filter(|&index| index < count))
            .collect::<Option<Vec<_>>>()
    };
    let picked = match name {
        "lo" => (0..whole / 2).collect(),
        "hi" => (whole / 2..whole).collect(),
        "even" => (0..whole).step_by(2).collect(),
        "odd" => (1..whole).step_by(2).collect(),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            among(&digits.to_ascii_lowercase(), "0123456789abcdef")?
        }
        _ => among(name, "xyzw").or_else(|| among(name, "rgba"))?,
    };
    Some(picked).filter(|picked: &Vec<u64>| (1..=16).contains(&picked.len()))
}
