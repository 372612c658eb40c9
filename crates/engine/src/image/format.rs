//! Channel orders and types, and the conversions of section 8.3 of the OpenCL C specification.

use kernlens_ir::{Number, Texel};
use kernlens_lanes::{half_to_single, single_to_half};

/// The values are OpenCL's.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::EnumIter, strum::FromRepr, strum::IntoStaticStr,
)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[repr(u32)]
pub enum ChannelOrder {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Ra = 0x10b3,
    Rgb = 0x10b4,
    Rgba = 0x10b5,
    Bgra = 0x10b6,
    Argb = 0x10b7,
    Intensity = 0x10b8,
    Luminance = 0x10b9,
    Depth = 0x10bd,
    #[strum(serialize = "sRGBA")]
    Srgba = 0x10c1,
    #[strum(serialize = "sBGRA")]
    Sbgra = 0x10c2,
    Abgr = 0x10c3,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::EnumIter, strum::FromRepr, strum::IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[repr(u32)]
pub enum ChannelType {
    SnormInt8 = 0x10d0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    #[strum(serialize = "UNORM_SHORT_565")]
    UnormShort565,
    #[strum(serialize = "UNORM_SHORT_555")]
    UnormShort555,
    #[strum(serialize = "UNORM_INT_101010")]
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
    #[strum(serialize = "UNORM_INT_101010_2")]
    UnormInt1010102 = 0x10e0,
}

impl ChannelType {
    /// The type that one channel is stored in, or for a packed type all of them.
    pub fn storage(self) -> (Number, u64) {
        use ChannelType::*;
        match self {
            SnormInt8 | SignedInt8 => (Number::Signed, 1),
            SnormInt16 | SignedInt16 => (Number::Signed, 2),
            SignedInt32 => (Number::Signed, 4),
            UnormInt8 | UnsignedInt8 => (Number::Unsigned, 1),
            UnormInt16 | UnsignedInt16 | UnormShort565 | UnormShort555 => (Number::Unsigned, 2),
            UnsignedInt32 | UnormInt101010 | UnormInt1010102 => (Number::Unsigned, 4),
            HalfFloat => (Number::Float, 2),
            Float => (Number::Float, 4),
        }
    }

    /// The position and width in bits of each channel of a packed type.
    fn packing(self) -> Option<&'static [(u32, u32)]> {
        match self {
            Self::UnormShort565 => Some(&[(11, 5), (5, 6), (0, 5)]),
            Self::UnormShort555 => Some(&[(10, 5), (5, 5), (0, 5)]),
            Self::UnormInt101010 => Some(&[(20, 10), (10, 10), (0, 10)]),
            Self::UnormInt1010102 => Some(&[(22, 10), (12, 10), (2, 10), (0, 2)]),
            _ => None,
        }
    }

    pub fn texel(self) -> Texel {
        match self {
            Self::SignedInt8 | Self::SignedInt16 | Self::SignedInt32 => Texel::Signed,
            Self::UnsignedInt8 | Self::UnsignedInt16 | Self::UnsignedInt32 => Texel::Unsigned,
            _ => Texel::Float,
        }
    }
}

impl ChannelOrder {
    /// For each channel in memory, the component that is written to it.
    fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgb => &[0, 1, 2],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: ChannelOrder,
    pub ty: ChannelType,
}

/// Where a component of a texel is stored.
#[derive(Clone, Copy)]
pub struct Field {
    /// Which 32-bit word of the texel it lies in, and where in that.
    pub word: usize,
    pub shift: u32,
    bits: u32,
    ty: ChannelType,
    is_srgb: bool,
}

impl Format {
    /// Whether OpenCL allows this order with this type.
    pub fn is_valid(self) -> bool {
        use {ChannelOrder::*, ChannelType::*};
        match self.order {
            _ if self.ty == UnormInt1010102 => self.order == Rgba,
            _ if self.ty.packing().is_some() => self.order == Rgb,
            Rgb => false,
            Intensity | Luminance => self.ty.texel() == Texel::Float,
            Depth => matches!(self.ty, UnormInt16 | Float),
            Srgba | Sbgra => self.ty == UnormInt8,
            Bgra | Argb | Abgr => self.ty.storage().1 == 1,
            R | A | Rg | Ra | Rgba => true,
        }
    }

    pub fn texel_size(self) -> u64 {
        self.ty.storage().1 * if self.ty.packing().is_some() { 1 } else { self.order.components().len() as u64 }
    }

    /// The bytes of a texel that has these components, each the bits of a `float`, `int` or `uint`.
    pub fn encode(self, components: [u32; 4]) -> Vec<u8> {
        let mut words = [0u32; 4];
        for (field, bits) in self.written_fields().into_iter().zip(components) {
            field.into_iter().for_each(|field| words[field.word] |= field.encode(bits));
        }
        bytemuck::bytes_of(&words)[..self.texel_size() as usize].to_vec()
    }

    /// The field that each component is written to, if it is stored.
    pub(crate) fn written_fields(self) -> [Option<Field>; 4] {
        let (bits, mut fields) = (self.ty.storage().1 as u32 * 8, [None; 4]);
        for (&component, channel) in self.order.components().iter().zip(0..) {
            let (position, bits) =
                self.ty.packing().map_or((channel * bits, bits), |packing| packing[channel as usize]);
            let is_srgb = component < 3 && matches!(self.order, ChannelOrder::Srgba | ChannelOrder::Sbgra);
            fields[component] =
                Some(Field { word: position as usize / 32, shift: position % 32, bits, ty: self.ty, is_srgb });
        }
        fields
    }

    /// The field that each component is read from. One without is 0, or for alpha 1.
    pub(crate) fn read_fields(self) -> [Option<Field>; 4] {
        let fields = self.written_fields();
        match self.order {
            ChannelOrder::Intensity => [fields[0]; 4],
            ChannelOrder::Luminance => [fields[0], fields[0], fields[0], None],
            _ => fields,
        }
    }
}

impl Field {
    /// Its bits within its word.
    pub fn mask(self) -> u32 {
        self.ones() << self.shift
    }

    #[inline(always)]
    fn ones(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// Gives the bits of a `float`, `int` or `uint` for each word.
    #[inline(always)]
    pub fn decode(self, words: &[u32], out: &mut [u32]) {
        use ChannelType::*;
        let unsigned = |word: u32| word >> self.shift & self.ones();
        let signed = |word: u32| ((word << (32 - self.bits - self.shift)) as i32) >> (32 - self.bits);
        let unit = |word: u32| unsigned(word) as i32 as f32 / self.ones() as f32;
        macro_rules! each {
            (|$word:ident| $decoded:expr) => {
                for (out, &$word) in out.iter_mut().zip(words) {
                    *out = $decoded;
                }
            };
        }
        match self.ty {
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 | Float => each!(|word| unsigned(word)),
            SignedInt8 | SignedInt16 | SignedInt32 => each!(|word| signed(word) as u32),
            HalfFloat => each!(|word| half_to_single(unsigned(word)).to_bits()),
            SnormInt8 | SnormInt16 => {
                each!(|word| (signed(word) as f32 / (self.ones() >> 1) as f32).max(-1.0).to_bits())
            }
            _ if self.is_srgb => each!(|word| from_srgb(unit(word)).to_bits()),
            _ => each!(|word| unit(word).to_bits()),
        }
    }

    /// The bits to add to its word.
    #[inline(always)]
    pub fn encode(self, bits: u32) -> u32 {
        use ChannelType::*;
        let (value, greatest) = (f32::from_bits(bits), (self.ones() >> 1) as i32);
        let stored = match self.ty {
            Float => bits,
            HalfFloat => single_to_half(value),
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 => bits.min(self.ones()),
            SignedInt8 | SignedInt16 | SignedInt32 => (bits as i32).clamp(!greatest, greatest) as u32,
            SnormInt8 | SnormInt16 => {
                ((value * greatest as f32).round_ties_even() as i32).clamp(!greatest, greatest) as u32
            }
            _ => (((if self.is_srgb { to_srgb(value) } else { value }) * self.ones() as f32).round_ties_even() as u32)
                .min(self.ones()),
        };
        (stored & self.ones()) << self.shift
    }
}

fn from_srgb(value: f32) -> f32 {
    let value = f64::from(value);
    (if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }) as f32
}

fn to_srgb(value: f32) -> f32 {
    if value < 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
