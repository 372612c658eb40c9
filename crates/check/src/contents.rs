//! What made-up buffers hold.

use kernlens_engine::Contents;
use kernlens_ir::{Number, SourceType, SourceTypes, TypeId};
use std::sync::Arc;

/// A pattern repeats after this many elements, or sooner if they are large.
const PERIOD: u64 = 4096;
const MOST_PATTERN_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Data {
    /// No two indices collide, and offsets ascend.
    Ascending,
    Small,
    Zeros,
    Ones,
    /// Only narrow integers take their whole range, since sums of wider ones are rarely meant to.
    Wide,
}

impl Data {
    pub const OTHERS: [Self; 4] = [Self::Small, Self::Zeros, Self::Ones, Self::Wide];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Ascending => "ascending values",
            Self::Small => "small random values",
            Self::Zeros => "zeros",
            Self::Ones => "ones",
            Self::Wide => "random values",
        }
    }
}

/// Takes `integer` or `real`, whichever suits the type.
pub fn encode(number: Number, size: u64, integer: i64, real: f64) -> Vec<u8> {
    let bits = match (number, size) {
        (Number::Float, 2) => half::f16::from_f64(real).to_bits().into(),
        (Number::Float, 4) => (real as f32).to_bits().into(),
        (Number::Float, _) => real.to_bits(),
        _ => integer as u64,
    };
    bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size as usize).collect()
}

pub struct Filler {
    data: Data,
    random: fastrand::Rng,
    count: i64,
}

impl Filler {
    pub fn new(data: Data, seed: usize) -> Self {
        Self { data, random: fastrand::Rng::with_seed(seed as u64), count: 0 }
    }

    fn number(&mut self, number: Number, bytes: &mut [u8]) {
        let (integer, real) = match self.data {
            Data::Ascending => (self.count, (self.count % 256 + 1) as f64 / 256.0),
            Data::Small => (self.random.i64(0..8), self.random.f64()),
            Data::Zeros => (0, 0.0),
            Data::Ones => (1, 1.0),
            Data::Wide => {
                (self.random.i64(0..if bytes.len() < 4 { 1 << 16 } else { 256 }), self.random.f64() * 200.0 - 100.0)
            }
        };
        self.count += 1;
        bytes.copy_from_slice(&encode(number, bytes.len() as u64, integer, real));
    }

    /// Pointers and padding stay zero.
    fn object(&mut self, types: &SourceTypes, ty: TypeId, bytes: &mut [u8]) {
        match &types[ty] {
            &SourceType::Number { number, .. } => self.number(number, bytes),
            &(SourceType::Vector { element, .. } | SourceType::Array { element, .. }) => {
                let parts = bytes.chunks_exact_mut(types.size(element).max(1) as usize);
                parts.for_each(|part| self.object(types, element, part));
            }
            SourceType::Record { members, .. } => {
                for member in members {
                    let end = member.offset.saturating_add(types.size(member.ty));
                    let part = bytes.get_mut(member.offset as usize..end as usize);
                    part.into_iter().for_each(|part| self.object(types, member.ty, part));
                }
            }
            SourceType::Pointer { .. } | SourceType::Opaque { .. } => {}
        }
    }

    /// One period of a buffer of this type.
    pub fn objects(mut self, types: &SourceTypes, ty: TypeId) -> Vec<u8> {
        let size = types.size(ty).max(1);
        let mut bytes = vec![0; (size * (MOST_PATTERN_BYTES / size).clamp(1, PERIOD)) as usize];
        bytes.chunks_exact_mut(size as usize).for_each(|element| self.object(types, ty, element));
        bytes
    }

    /// One period of a buffer of 32-bit numbers.
    pub fn words(mut self, number: Number) -> Vec<u8> {
        let mut bytes = vec![0; 4 * PERIOD as usize];
        bytes.chunks_exact_mut(4).for_each(|word| self.number(number, word));
        bytes
    }
}

pub fn repeating(pattern: Arc<[u8]>) -> Contents {
    Contents::Made(Box::new(move || {
        let pattern = pattern.clone();
        Box::new(move |offset, mut piece| {
            let mut start = offset as usize % pattern.len();
            while !piece.is_empty() {
                let (now, later) = piece.split_at_mut(piece.len().min(pattern.len() - start));
                now.copy_from_slice(&pattern[start..][..now.len()]);
                (piece, start) = (later, 0);
            }
        })
    }))
}
