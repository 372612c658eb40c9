//! The columns of a table of cycles.

use crate::Subject;
use kernlens_mali_model::{Cycles, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipeline {
    Arithmetic,
    Fma,
    Cvt,
    Sfu,
    LoadStore,
    Varying,
    Texture,
}

/// With `units`, also the parts of arithmetic on the cores that have them.
pub fn of(subject: &Subject, units: bool) -> Vec<Pipeline> {
    use Pipeline::*;
    let family = subject.core.family;
    let is_shown = |pipeline: &Pipeline| match pipeline {
        Fma | Cvt | Sfu => units && family >= Family::Valhall,
        Varying => subject.is_fragment() && family != Family::Midgard,
        _ => true,
    };
    [Arithmetic, Fma, Cvt, Sfu, LoadStore, Varying, Texture].into_iter().filter(is_shown).collect()
}

/// All that are tied for the most cycles.
pub fn bound(pipelines: &[Pipeline], cycles: &Cycles) -> Vec<Pipeline> {
    pipelines.iter().copied().filter(|pipeline| pipeline.cycles(cycles) as f32 == cycles.bound() as f32).collect()
}

pub fn heading(pipelines: &[Pipeline]) -> String {
    let columns: String = pipelines.iter().map(|pipeline| format!("{:>8}", pipeline.letters())).collect();
    format!("{columns} {:>8}", "Bound")
}

/// `None` is a cost that is not known.
pub fn row(pipelines: &[Pipeline], cycles: Option<&Cycles>) -> String {
    let Some(cycles) = cycles else {
        return format!("{} {:>8}", format!("{:>8}", "N/A").repeat(pipelines.len()), "N/A");
    };
    let columns: String = pipelines.iter().map(|pipeline| format!(" {:>7.2}", pipeline.cycles(cycles))).collect();
    let bound: Vec<_> = bound(pipelines, cycles).into_iter().map(Pipeline::letters).collect();
    format!("{columns} {:>8}", bound.join(", "))
}

pub fn legend(pipelines: &[Pipeline]) -> String {
    let entry = |pipeline: &Pipeline| format!("{} = {}", pipeline.letters(), pipeline.display_name());
    pipelines.iter().map(entry).collect::<Vec<_>>().join(", ")
}

impl Pipeline {
    pub fn cycles(self, cycles: &Cycles) -> f64 {
        match self {
            Self::Arithmetic => cycles.arithmetic,
            Self::Fma => cycles.fma,
            Self::Cvt => cycles.cvt,
            Self::Sfu => cycles.sfu,
            Self::LoadStore => cycles.load_store,
            Self::Varying => cycles.varying,
            Self::Texture => cycles.texture,
        }
    }

    fn names(self) -> [&'static str; 4] {
        match self {
            Self::Arithmetic => ["A", "arithmetic", "Arithmetic", "All arithmetic."],
            Self::Fma => ["FMA", "arith_fma", "Arith FMA", "Float additions and multiplications."],
            Self::Cvt => ["CVT", "arith_cvt", "Arith CVT", "Conversions, integer additions, selects and branches."],
            Self::Sfu => ["SFU", "arith_sfu", "Arith SFU", "Special functions and integer multiplications."],
            Self::LoadStore => ["LS", "load_store", "Load/Store", "Accesses to memory other than textures."],
            Self::Varying => ["V", "varying", "Varying", "Interpolation of a fragment's inputs."],
            Self::Texture => ["T", "texture", "Texture", "Sampling and filtering."],
        }
    }

    fn letters(self) -> &'static str {
        self.names()[0]
    }

    pub fn key(self, family: Family) -> &'static str {
        if self == Self::Arithmetic && family >= Family::Valhall { "arith_total" } else { self.names()[1] }
    }

    pub fn display_name(self) -> &'static str {
        self.names()[2]
    }

    pub fn description(self) -> &'static str {
        self.names()[3]
    }
}
