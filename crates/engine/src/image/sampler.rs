//! Addressing and filtering, as in section 8.2 of the OpenCL C specification.

/// The values are those of the `CLK_ADDRESS_` constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[repr(u64)]
pub enum Addressing {
    #[default]
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

/// The default is what a read without a sampler uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub is_normalized: bool,
    pub addressing: Addressing,
    pub is_linear: bool,
}

const LINEAR: u64 = 0x20;
const NEAREST: u64 = 0x10;

/// The two texels along one coordinate that a sample blends. An index that is out of range means the border colour.
#[derive(Clone, Copy, Default)]
pub struct Taps {
    pub indices: [i32; 2],
    /// Of the second.
    pub weight: f32,
    /// Whether the coordinate is outside the image, and the sampler does not say what that gives.
    pub is_outside: bool,
}

impl Sampler {
    /// From the value that a kernel has for it.
    pub fn from_bits(bits: u64) -> Self {
        Self {
            is_normalized: bits & 1 != 0,
            addressing: Addressing::from_repr(bits & 0xe).unwrap_or_default(),
            is_linear: bits & LINEAR != 0,
        }
    }

    pub fn bits(self) -> u64 {
        u64::from(self.is_normalized) | self.addressing as u64 | if self.is_linear { LINEAR } else { NEAREST }
    }

    pub fn repeats(self) -> bool {
        matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }

    #[inline(always)]
    pub(crate) fn taps_at(self, index: i32, extent: i32) -> Taps {
        let kept = if self.addressing == Addressing::Clamp { index } else { index.clamp(0, extent - 1) };
        Taps { indices: [kept; 2], weight: 0.0, is_outside: self.addressing == Addressing::None && kept != index }
    }

    #[inline(always)]
    pub(crate) fn taps(self, coordinate: f32, extent: i32) -> Taps {
        let size = extent as f32;
        let u = match self.addressing {
            Addressing::Repeat => (coordinate - coordinate.floor()) * size,
            Addressing::MirroredRepeat => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs() * size,
            _ if self.is_normalized => coordinate * size,
            _ => coordinate,
        };
        let start = if self.is_linear { u - 0.5 } else { u };
        let first = start.floor() as i32;
        let indices = [first, first.saturating_add(1)].map(|index| match self.addressing {
            Addressing::Repeat => {
                index.clamp(-1, extent)
                    + if index < 0 {
                        extent
                    } else if index >= extent {
                        -extent
                    } else {
                        0
                    }
            }
            Addressing::Clamp => index,
            _ => index.clamp(0, extent - 1),
        });
        // A filter at the very edge reaches past it, which programs rely on and no device minds.
        let is_inside = u >= 0.0 && (u < size || (self.is_linear && u == size));
        Taps { indices, weight: start - start.floor(), is_outside: self.addressing == Addressing::None && !is_inside }
    }
}
