//! Operations on `float` and `double`.

use crate::kernel::primitive;
use crate::{Primitive, Width, elementary, special};
use kernlens_ir::builtin::Math;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

/// Comparisons give a narrow 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumIter)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    LessOrGreater,
    Unordered,
}

/// Expands to a match on the width, with `$f` standing for the float type in each arm.
macro_rules! at_width {
    ($width:expr, $f:ident => $primitive:expr) => {
        match $width {
            Width::Narrow => {
                type $f = f32;
                $primitive
            }
            Width::Wide => {
                type $f = f64;
                $primitive
            }
        }
    };
}

impl FloatOp {
    pub fn is_comparison(self) -> bool {
        self as u8 >= Self::Equal as u8
    }

    pub(crate) fn primitive(self, width: Width) -> Primitive {
        at_width!(width, F => match self {
            Self::Add => primitive!(total |a: F, b: F| a + b),
            Self::Sub => primitive!(total |a: F, b: F| a - b),
            Self::Mul => primitive!(total |a: F, b: F| a * b),
            Self::Div => primitive!(total |a: F, b: F| a / b),
            Self::Equal => primitive!(total |a: F, b: F| u32::from(a == b)),
            Self::NotEqual => primitive!(total |a: F, b: F| u32::from(a != b)),
            Self::Less => primitive!(total |a: F, b: F| u32::from(a < b)),
            Self::LessOrEqual => primitive!(total |a: F, b: F| u32::from(a <= b)),
            Self::LessOrGreater => primitive!(total |a: F, b: F| u32::from((a < b) | (a > b))),
            Self::Unordered => primitive!(total |a: F, b: F| u32::from(a.is_nan() | b.is_nan())),
        })
    }
}

pub(crate) fn math(function: Math, width: Width) -> Option<Primitive> {
    let fast = if width == Width::Narrow { vectorised_single(function) } else { None };
    fast.or_else(|| vectorised(function, width)).or_else(|| through_double(function, width))
}

#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "each is needed at one of the widths")]
fn vectorised(function: Math, width: Width) -> Option<Primitive> {
    at_width!(width, F => Some(match function {
        Math::Fma => primitive!(total |a: F, b: F, c: F| a.mul_add(b, c)),
        Math::Sqrt => primitive!(total |a: F| a.sqrt()),
        Math::Rsqrt => primitive!(total |a: F| (1.0 / f64::from(a).sqrt()) as F),
        Math::Floor => primitive!(total |a: F| a.floor()),
        Math::Ceil => primitive!(total |a: F| a.ceil()),
        Math::Trunc => primitive!(total |a: F| a.trunc()),
        Math::Rint => primitive!(total |a: F| a.round_ties_even()),
        Math::Round => primitive!(total |a: F| a.round()),
        Math::Fmax => primitive!(total |a: F, b: F| if (a < b) | a.is_nan() { b } else { a }),
        Math::Fmin => primitive!(total |a: F, b: F| if (b < a) | a.is_nan() { b } else { a }),
        Math::Fdim => primitive!(total |a: F, b: F| if a <= b { 0.0 } else { a - b }),
        _ => return None,
    }))
}

fn vectorised_single(function: Math) -> Option<Primitive> {
    use elementary::{LARGEST_ANGLE, exp2, log2, sin_cos};
    macro_rules! mostly {
        (|$($name:ident: $ty:ty),+| if $usual:expr => $fast:expr, else $slow:expr) => {
            primitive!(split |$($name: $ty),+| ((if $usual { $fast } else { $slow }) as f32, false), (($fast) as f32, std::ops::Not::not($usual)))
        };
    }
    #[inline(always)]
    fn is_usual_power(x: f32, y: f32) -> bool {
        (x > 0.0) & x.is_finite() & y.is_finite()
    }
    Some(match function {
        Math::Exp => primitive!(total |a: f32| exp2(f64::from(a) * LOG2_E) as f32),
        Math::Exp2 => primitive!(total |a: f32| exp2(a.into()) as f32),
        Math::Exp10 => primitive!(total |a: f32| exp2(f64::from(a) * LOG2_10) as f32),
        Math::Log => primitive!(total |a: f32| (log2(a) * LN_2) as f32),
        Math::Log2 => primitive!(total |a: f32| log2(a) as f32),
        Math::Log10 => primitive!(total |a: f32| (log2(a) * LOG10_2) as f32),
        Math::Rsqrt => primitive!(total |a: f32| elementary::rsqrt(a)),
        Math::Tanh => primitive!(total |a: f32| elementary::tanh(a) as f32),
        Math::Sin => mostly!(|a: f32| if a.abs() < LARGEST_ANGLE => sin_cos(a).0, else libm::sin(a.into())),
        Math::Cos => mostly!(|a: f32| if a.abs() < LARGEST_ANGLE => sin_cos(a).1, else libm::cos(a.into())),
        Math::Tan => {
            mostly!(|a: f32| if a.abs() < LARGEST_ANGLE => sin_cos(a).0 / sin_cos(a).1, else libm::tan(a.into()))
        }
        Math::Pow => {
            mostly!(|a: f32, b: f32| if is_usual_power(a, b) => exp2(log2(a) * f64::from(b)), else libm::pow(a.into(), b.into()))
        }
        Math::Powr => {
            mostly!(|a: f32, b: f32| if is_usual_power(a, b) => exp2(log2(a) * f64::from(b)), else special::powr(a.into(), b.into()))
        }
        Math::Hypot => {
            mostly!(|a: f32, b: f32| if a.is_finite() & b.is_finite() => (f64::from(a).powi(2) + f64::from(b).powi(2)).sqrt(), else libm::hypot(a.into(), b.into()))
        }
        _ => return None,
    })
}

/// The rest run one lane at a time in `f64`, which leaves a `float` result within an ulp.
#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "each is needed at one of the widths")]
fn through_double(function: Math, width: Width) -> Option<Primitive> {
    macro_rules! unary {
        ($function:expr) => { at_width!(width, F => primitive!(scalar |a: F| $function(f64::from(a)) as F)) };
    }
    macro_rules! binary {
        ($function:expr) => { at_width!(width, F => primitive!(scalar |a: F, b: F| $function(f64::from(a), f64::from(b)) as F)) };
    }
    macro_rules! with_int {
        ($function:expr) => { at_width!(width, F => primitive!(scalar |a: F, n: i32| $function(f64::from(a), n) as F)) };
    }
    Some(match function {
        Math::Acos => unary!(libm::acos),
        Math::Acosh => unary!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        Math::Acospi => unary!(|x| libm::acos(x) / PI),
        Math::Asin => unary!(libm::asin),
        Math::Asinh => unary!(libm::asinh),
        Math::Asinpi => unary!(|x| libm::asin(x) / PI),
        Math::Atan => unary!(libm::atan),
        Math::Atan2 => binary!(libm::atan2),
        Math::Atan2pi => binary!(|y, x| libm::atan2(y, x) / PI),
        Math::Atanh => unary!(libm::atanh),
        Math::Atanpi => unary!(|x| libm::atan(x) / PI),
        Math::Cbrt => unary!(libm::cbrt),
        Math::Cos => unary!(libm::cos),
        Math::Cosh => unary!(libm::cosh),
        Math::Cospi => unary!(special::cospi),
        Math::Erf => unary!(libm::erf),
        Math::Erfc => unary!(libm::erfc),
        Math::Exp => unary!(libm::exp),
        Math::Exp2 => unary!(libm::exp2),
        Math::Exp10 => unary!(|x| libm::pow(10.0, x)),
        Math::Expm1 => unary!(libm::expm1),
        Math::Fmod => binary!(libm::fmod),
        Math::Frexp => unary!(|x| libm::frexp(x).0),
        Math::Hypot => binary!(libm::hypot),
        Math::Ldexp => with_int!(libm::ldexp),
        Math::Lgamma => unary!(libm::lgamma),
        Math::Log => unary!(libm::log),
        Math::Log2 => unary!(libm::log2),
        Math::Log10 => unary!(libm::log10),
        Math::Log1p => unary!(libm::log1p),
        Math::Logb => unary!(special::logb),
        Math::Maxmag => binary!(special::maxmag),
        Math::Minmag => binary!(special::minmag),
        Math::Modf => unary!(special::modf),
        Math::Pow => binary!(libm::pow),
        Math::Pown => with_int!(|x, n| libm::pow(x, f64::from(n))),
        Math::Powr => binary!(special::powr),
        Math::Remainder => binary!(libm::remainder),
        Math::Rootn => with_int!(special::rootn),
        Math::Sin => unary!(libm::sin),
        Math::Sinh => unary!(libm::sinh),
        Math::Sinpi => unary!(special::sinpi),
        Math::Tan => unary!(libm::tan),
        Math::Tanh => unary!(libm::tanh),
        Math::Tanpi => unary!(special::tanpi),
        Math::Tgamma => unary!(libm::tgamma),
        Math::Ilogb => at_width!(width, F => primitive!(scalar |a: F| special::ilogb(a.into()))),
        Math::FrexpExponent => at_width!(width, F => primitive!(scalar |a: F| libm::frexp(a.into()).1)),
        Math::LgammaSign => at_width!(width, F => primitive!(scalar |a: F| special::lgamma_sign(a.into()))),
        Math::RemquoQuotient => {
            at_width!(width, F => primitive!(scalar |a: F, b: F| special::remquo_quotient(a.into(), b.into())))
        }
        _ => return None,
    })
}
