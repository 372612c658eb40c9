//! OpenCL's scalar types: what their bits mean, and which of their values are worth trying.

use fastrand::Rng;
use std::f64::consts::FRAC_PI_2;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

use Scalar::{Float, Signed, Unsigned};

pub const INT: Scalar = Signed(32);
pub const FLOATS: [Scalar; 3] = [Float(16), Float(32), Float(64)];
pub const INTEGERS: [Scalar; 8] =
    [Signed(8), Unsigned(8), Signed(16), Unsigned(16), Signed(32), Unsigned(32), Signed(64), Unsigned(64)];

impl std::fmt::Display for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let size = self.bytes().ilog2() as usize;
        match self {
            Signed(_) => out.write_str(["char", "short", "int", "long"][size]),
            Unsigned(bits) => write!(out, "u{}", Signed(*bits)),
            Float(_) => out.write_str(["half", "float", "double"][size - 1]),
        }
    }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Float(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float(_))
    }

    pub fn show(self, bits: u64) -> String {
        if self.is_float() {
            format!("{self} {:e}", self.float(bits))
        } else {
            format!("{self} {}", self.integer(bits))
        }
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    pub fn saturate(self, value: i128) -> i128 {
        let least = if let Signed(bits) = self { -1 << (bits - 1) } else { 0 };
        value.clamp(least, least + (1 << self.bits()) - 1)
    }

    pub fn integer(self, bits: u64) -> i128 {
        let value = i128::from(bits);
        if self.saturate(value) == value { value } else { value - (1 << self.bits()) }
    }

    /// A float's significant bits, and the exponent of the power of two that is too large for it.
    pub fn format(self) -> (i32, i32) {
        [(11, 16), (24, 128), (53, 1024)][self.bytes().ilog2() as usize - 1]
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.bits() {
            16 => half::f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of a float that is about this large.
    pub fn near(self, value: f64) -> u64 {
        match self.bits() {
            16 => half::f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn edges(self) -> Vec<u64> {
        let top = 1 << (self.bits() - 1);
        if !self.is_float() {
            return [0, 1, 2, 3, -1, -2, -3, top - 1, top, top + 1].map(|value| self.wrap(value)).into();
        }
        let [zero, half, one, more, two, three, infinity, nan] =
            [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, f64::INFINITY, f64::NAN].map(|value| self.near(value));
        let least_normal = 1 << (self.format().0 - 1);
        let positive = [zero, 1, least_normal, half, one - 1, one, more, two, three, infinity - 1, infinity];
        positive.into_iter().flat_map(|bits| [bits, bits | top as u64]).chain([nan]).collect()
    }

    pub fn random(self, random: &mut Rng) -> u64 {
        let (step, sign) = (random.i128(-2..=2), if random.bool() { 1 } else { -1 });
        if !self.is_float() {
            let power = |random: &mut Rng| 1 << random.u32(..self.bits());
            return self.wrap(match random.u8(..4) {
                0 => random.i128(..),
                1 => sign * (power(random) + step),
                // Among these are the ties of conversions to floats.
                2 => sign * (power(random) + power(random) * random.i128(1..4) + step / 2),
                _ => sign * (random.i128(0..) % (2 * power(random))),
            });
        }
        let magnitude = match random.u8(..8) {
            0 | 1 => return self.wrap(random.i128(..)),
            2 => random.f64(),
            3 => random.f64() * 2f64.powi(random.i32(-30..70)),
            4 => f64::from(random.u32(1..400)) / 2.0,
            5 => [FRAC_PI_2 * f64::from(random.u32(1..1 << 20) >> random.u32(..20)), 2f64.powi(random.i32(-9..66))]
                [random.usize(..2)],
            _ => random.f64() * 2f64.powi(random.i32(1..11)),
        };
        let bits = self.wrap(i128::from(self.near(magnitude * sign as f64)) + step);
        if self.float(bits).is_nan() { self.near(1.0) } else { bits }
    }
}

/// Each pair of edges for the first two operands, and then random ones.
pub fn cases(types: [Scalar; 3], count: usize) -> Vec<[u64; 3]> {
    let (mut random, [xs, ys, zs]) = (Rng::with_seed(3), types.map(Scalar::edges));
    let pairs = xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y)));
    let mut cases: Vec<_> = pairs.map(|(x, y)| [x, y, zs[random.usize(..zs.len())]]).collect();
    cases.extend((0..count).map(|_| types.map(|ty| ty.random(&mut random))));
    cases
}
