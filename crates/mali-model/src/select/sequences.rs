//! Operations that take several instructions.
//!
//! The rough forms follow the special-function unit's tables: reduce the argument, look it up, and correct the result.
//! The exact forms are the lengths of the usual algorithms that meet OpenCL's error bounds; no published report
//! confirms them.

use super::Selector;
use crate::machine::{Opcode, Sequence};
use crate::{Family, Target};
use kernlens_ir::Value;
use kernlens_ir::builtin::Math;

/// So many multiply-adds, simple operations, and operations of the special-function unit.
#[derive(Clone, Copy, PartialEq)]
pub struct Length(pub u32, pub u32, pub u32);

pub struct Recipe {
    name: &'static str,
    rough: Length,
    exact: Length,
    /// From Bifrost on, only reciprocals and roots have tables for halves. The others work on 32 bits, and narrow that.
    has_half_form: bool,
}

impl Recipe {
    /// For an operation that has one form only.
    pub fn fixed(name: &'static str, length: Length) -> Self {
        Self { name, rough: length, exact: length, has_half_form: true }
    }
}

impl Length {
    fn total(self) -> u32 {
        self.0 + self.1 + self.2
    }

    /// Spread evenly, as the steps of such algorithms are.
    fn opcodes(self) -> Vec<Opcode> {
        let kinds = [(Opcode::Special, self.2), (Opcode::Fma, self.0), (Opcode::Select, self.1)];
        let spread = |(opcode, count)| (0..count).map(move |index| (1000 * (2 * index + 1) / count, opcode));
        let mut steps: Vec<_> = kinds.into_iter().flat_map(spread).collect();
        steps.sort_by_key(|&(place, _)| place);
        steps.into_iter().map(|(_, opcode)| opcode).collect()
    }
}

fn reciprocal(target: Target) -> Length {
    if target.has_slow_functions { Length(2, 2, 1) } else { Length(0, 0, 1) }
}

pub fn division(is_reciprocal: bool, target: Target) -> Recipe {
    let inverse @ Length(products, simple, special) = reciprocal(target);
    let (rough, exact) = match is_reciprocal {
        true => (inverse, inverse),
        // To be exact, both operands are split into mantissa and exponent, so that the reciprocal cannot overflow.
        false => (Length(products + 1, simple, special), Length(products + 1, simple + 3, special)),
    };
    Recipe { name: "division", rough, exact, has_half_form: true }
}

pub fn function(function: Math, target: Target) -> Recipe {
    use Math::*;
    let inverse = reciprocal(target);
    let (exponential, logarithm, sine) = match target.family {
        Family::Midgard => (Length(0, 0, 1), Length(0, 0, 1), Length(1, 0, 1)),
        _ if target.has_slow_functions => (Length(5, 3, 1), Length(7, 4, 2), Length(6, 0, 2)),
        _ => (Length(1, 1, 1), Length(2, 2, 1), Length(6, 0, 2)),
    };
    let power = Length(exponential.0 + logarithm.0, exponential.1 + logarithm.1, exponential.2 + logarithm.2);
    let both = |length| (length, length);
    let (rough, exact) = match function {
        Rsqrt => both(inverse),
        Sqrt if target.family == Family::Midgard => both(inverse),
        Sqrt => (Length(inverse.0 + 1, inverse.1 + 1, 1), Length(inverse.0 + 2, inverse.1 + 2, 1)),
        Exp2 => both(exponential),
        Exp | Exp10 | Expm1 => (exponential, Length(exponential.0 + 3, exponential.1 + 1, exponential.2)),
        Log2 => both(logarithm),
        Log | Log10 | Log1p => (logarithm, Length(logarithm.0 + 2, logarithm.1, logarithm.2)),
        Sin | Cos | Sinpi | Cospi => (sine, Length(14, 10, 2)),
        Tan | Tanpi => (Length(13, 0, 5), Length(18, 12, 3)),
        Pow | Powr | Pown | Rootn | Cbrt => (power, Length(20, 16, 3)),
        Atan | Atanpi => (Length(7, 4, 1), Length(12, 5, 1)),
        Atan2 | Atan2pi => (Length(10, 8, 1), Length(14, 14, 1)),
        Asin | Acos | Asinpi | Acospi => (Length(7, 3, 1), Length(12, 6, 1)),
        Sinh | Cosh | Tanh => (Length(4, 2, 2), Length(12, 6, 2)),
        Asinh | Acosh | Atanh => (Length(6, 3, 2), Length(16, 8, 3)),
        Erf | Erfc => both(Length(24, 8, 2)),
        Lgamma | Tgamma | LgammaSign => both(Length(50, 24, 6)),
        Fmod | Remainder | RemquoQuotient => (Length(2, 1, 1), Length(10, 16, 2)),
        Hypot => (Length(3, 1, 1), Length(6, 6, 1)),
        Sign | Clamp => both(Length(0, 2, 0)),
        Round | Modf | Fdim => both(Length(1, 1, 0)),
        Nextafter | Maxmag | Minmag | Ilogb | Logb => both(Length(0, 4, 0)),
        Ldexp => both(Length(1, 0, 0)),
        _ => both(Length(0, 1, 0)),
    };
    Recipe { name: function.into(), rough, exact, has_half_form: rough.2 == 0 || matches!(function, Sqrt | Rsqrt) }
}

/// No Mali has tables for doubles, so they take longer polynomials and more rounds of Newton's method.
const DOUBLE_FACTOR: u32 = 4;
/// Shorter sequences are not worth a word of advice.
const NOTABLE: u32 = 5;

impl Selector<'_> {
    pub(super) fn sequence(&mut self, value: Value, recipe: Recipe, is_rough: bool, args: &[Value]) {
        let mut length = if is_rough || self.bits(value) == 16 { recipe.rough } else { recipe.exact };
        if self.type_of(value).scalar == kernlens_ir::Scalar::F64 && length.2 > 0 {
            length.0 = (length.0 + 1) * DOUBLE_FACTOR;
        }
        let operands = self.float_operands(args);
        if self.bits(value) == 16 && !recipe.has_half_form && self.target.family != Family::Midgard {
            self.chain(value, &[length.opcodes(), vec![Opcode::Convert]].concat(), &operands);
            for step in self.emitted.iter_mut().rev().skip(1) {
                (step.bits, self.program.bits[step.results[0]]) = (32, 32);
            }
        } else {
            self.chain(value, &length.opcodes(), &operands);
        }
        self.name_steps(recipe.name);
        let rough_instructions = Some(recipe.rough.total()).filter(|&rough| rough < length.total());
        if length.total() >= NOTABLE {
            let (name, position) = (recipe.name, self.position);
            self.program.sequences.push(Sequence { name, position, instructions: length.total(), rough_instructions });
        }
    }
}
