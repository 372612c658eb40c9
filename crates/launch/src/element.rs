//! The types in which a `.sim` file writes values.

use kernlens_ir::{Number, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub number: Number,
    pub size: u64,
}

/// In base 16 with `is_hex` or after `0x`.
pub fn parse_integer(word: &str, is_hex: bool) -> Option<i128> {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    let prefixed = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    let digits = Some(prefixed.unwrap_or(digits)).filter(|digits| !digits.starts_with('+'))?;
    let magnitude = i128::from(u64::from_str_radix(digits, if is_hex || prefixed.is_some() { 16 } else { 10 }).ok()?);
    Some(if word.starts_with('-') { -magnitude } else { magnitude })
}

impl Element {
    pub const BYTE: Self = Self { number: Number::Unsigned, size: 1 };

    pub fn named(name: &str) -> Option<Self> {
        Number::named(name).map(|(number, size)| Self { number, size })
    }

    pub fn name(self) -> &'static str {
        let names = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
        names.into_iter().find(|name| Self::named(name) == Some(self)).unwrap_or("value")
    }

    pub fn check_divides(self, size: u64) -> Result<(), String> {
        let cause = || {
            format!(
                "Initialiser type must exactly divide argument size: {} has {} bytes, and size counts bytes",
                self.name(),
                self.size
            )
        };
        size.is_multiple_of(self.size).then_some(()).ok_or_else(cause)
    }

    fn integer_type(self) -> Scalar {
        Scalar::integer(self.size as u32 * 8).unwrap_or(Scalar::I64)
    }

    /// An unsigned type also takes the negative numbers of its signed twin.
    pub fn holds(self, value: i128) -> bool {
        let ones = i128::from(self.integer_type().ones());
        (-(ones >> 1) - 1..=if self.number == Number::Signed { ones >> 1 } else { ones }).contains(&value)
    }

    /// The bits of a value. A float that is too large for its type is refused, not taken as infinite.
    pub fn parse(self, word: &str, is_hex: bool) -> Option<u64> {
        if self.number != Number::Float {
            return parse_integer(word, is_hex)
                .filter(|&value| self.holds(value))
                .map(|value| value as u64 & self.integer_type().ones());
        }
        let bits =
            if self.size == 4 { word.parse::<f32>().ok()?.to_bits().into() } else { self.round(word.parse().ok()?) };
        Some(bits).filter(|&bits| !self.float(bits).is_infinite() || !word.contains(|c: char| c.is_ascii_digit()))
    }

    /// The bits of the nearest float of this type.
    pub fn round(self, value: f64) -> u64 {
        match self.size {
            2 => half::f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.size {
            2 => half::f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn signed(self, bits: u64) -> i64 {
        self.integer_type().signed(bits)
    }

    /// Fills bytes with the bits that `next` gives for each element in turn.
    #[inline(always)]
    pub fn fill(self, bytes: &mut [u8], next: impl FnMut() -> u64) {
        #[inline(always)]
        fn fill<const SIZE: usize>(bytes: &mut [u8], mut next: impl FnMut() -> u64) {
            bytes
                .as_chunks_mut::<SIZE>()
                .0
                .iter_mut()
                .for_each(|element| element.copy_from_slice(&next().to_le_bytes()[..SIZE]));
        }
        match self.size {
            1 => fill::<1>(bytes, next),
            2 => fill::<2>(bytes, next),
            4 => fill::<4>(bytes, next),
            _ => fill::<8>(bytes, next),
        }
    }
}
