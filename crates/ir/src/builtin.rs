//! The built-in functions that only compute a value. Each is declared once, here; its OpenCL C name is its
//! variant's in snake case unless given.

use serde::{Deserialize, Serialize};

macro_rules! functions {
    ($($(#[$doc:meta])* $group:ident { $($(#[$attribute:meta])* $name:ident / $arity:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[derive(strum::EnumString, strum::EnumIter, strum::IntoStaticStr)]
        #[strum(serialize_all = "snake_case")]
        pub enum $group { $($(#[$attribute])* $name),* }

        impl $group {
            pub fn arity(self) -> usize {
                match self { $(Self::$name => $arity),* }
            }
        }
    )*};
}

functions! {
    /// Functions of floats, component by component. One with a second result is a pair of functions here.
    Math {
        Acos/1, Acosh/1, Acospi/1, Asin/1, Asinh/1, Asinpi/1, Atan/1, Atan2/2, Atanh/1, Atanpi/1, Atan2pi/2,
        Cbrt/1, Ceil/1, Copysign/2, Cos/1, Cosh/1, Cospi/1, Erf/1, Erfc/1, Exp/1, Exp2/1, Exp10/1, Expm1/1,
        Fabs/1, Fdim/2, Floor/1, Fmod/2, Hypot/2, Ilogb/1, Ldexp/2, Lgamma/1, Log/1, Log2/1, Log10/1, Log1p/1,
        Logb/1, Maxmag/2, Minmag/2, Nan/1, Nextafter/2, Pow/2, Pown/2, Powr/2, Remainder/2, Rint/1, Rootn/2,
        Round/1, Rsqrt/1, Sin/1, Sinh/1, Sinpi/1, Sqrt/1, Tan/1, Tanh/1, Tanpi/1, Tgamma/1, Trunc/1,
        Clamp/3, Degrees/1, Mix/3, Radians/1, Sign/1, Smoothstep/3, Step/2,
        Fract/1, Modf/1, Frexp/1,
        #[strum(serialize = "fma", serialize = "mad")] Fma/3,
        #[strum(serialize = "fmax", serialize = "max")] Fmax/2,
        #[strum(serialize = "fmin", serialize = "min")] Fmin/2,
        #[strum(serialize = "-")] Negate/1,
        #[strum(serialize = "frexp's exponent")] FrexpExponent/1,
        #[strum(serialize = "lgamma_r's sign")] LgammaSign/1,
        #[strum(serialize = "remquo's quotient")] RemquoQuotient/2,
    }

    /// Functions of integers, component by component.
    Integer {
        Abs/1, AbsDiff/2, AddSat/2, Hadd/2, Rhadd/2, Clamp/3, Clz/1, Ctz/1, MadHi/3, MadSat/3, Max/2, Min/2,
        MulHi/2, Rotate/2, SubSat/2, Upsample/2, Popcount/1, Mad24/3, Mul24/2,
        BitReverse/1, BitfieldInsert/4, BitfieldExtractSigned/3, BitfieldExtractUnsigned/3,
    }

    Geometric {
        Cross/2, Dot/2,
        #[strum(serialize = "distance", serialize = "fast_distance")] Distance/2,
        #[strum(serialize = "length", serialize = "fast_length")] Length/1,
        #[strum(serialize = "normalize", serialize = "fast_normalize")] Normalize/1,
    }

    /// Tests of a float, which give `Bool`s.
    Class { Isfinite/1, Isinf/1, Isnan/1, Isnormal/1, Signbit/1 }

    /// Functions that pick bits or components.
    Selection { All/1, Any/1, Bitselect/3, Select/3, Shuffle/2, Shuffle2/3 }

    /// Where a work-item is in its launch. The names lack their `get_`.
    Query {
        GlobalId/1, LocalId/1, GroupId/1, GlobalSize/1, LocalSize/1, EnqueuedLocalSize/1, NumGroups/1,
        GlobalOffset/1, WorkDim/0, GlobalLinearId/0, LocalLinearId/0,
        SubGroupSize/0, MaxSubGroupSize/0, NumSubGroups/0, EnqueuedNumSubGroups/0, SubGroupId/0, SubGroupLocalId/0,
        /// Not of OpenCL C: the most work-items that a group may have.
        MaxWorkGroupSize/0,
    }
}

impl Math {
    pub fn gives_integer(self) -> bool {
        matches!(self, Self::Ilogb | Self::FrexpExponent | Self::LgammaSign | Self::RemquoQuotient)
    }

    /// Whether the second argument is an `int`.
    pub fn takes_integer(self) -> bool {
        matches!(self, Self::Ldexp | Self::Pown | Self::Rootn)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Builtin {
    Math(Math),
    Integer { function: Integer, signed: bool },
    Geometric(Geometric),
    Class(Class),
    Selection(Selection),
    Query(Query),
}

impl Builtin {
    pub fn arity(self) -> usize {
        match self {
            Self::Math(function) => function.arity(),
            Self::Integer { function, .. } => function.arity(),
            Self::Geometric(function) => function.arity(),
            Self::Class(function) => function.arity(),
            Self::Selection(function) => function.arity(),
            Self::Query(function) => function.arity(),
        }
    }
}
