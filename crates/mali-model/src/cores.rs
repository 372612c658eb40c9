//! The cores, and how each turns counts of instructions into cycles.

use crate::counts::{Counts, Cycles};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
pub enum Family {
    Midgard,
    Bifrost,
    Valhall,
    #[strum(serialize = "Arm 5th Generation")]
    Fifth,
}

/// How the arithmetic units share their issue slots, after the definitions of Arm's performance counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Issue {
    /// Instruction words, each of which holds several operations.
    Words,
    /// The FMA, CVT and SFU units each have a slot.
    Separate,
    /// They share one slot.
    Shared,
    /// They share one slot, and a second FMA unit has another.
    ExtraFma,
    /// They share two slots.
    Dual,
}

/// malioc 7.7 prints half the arithmetic cycles that a Valhall core's rate gives. Version 8.8 prints that rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Scale {
    #[strum(serialize = "7.7")]
    Halved,
    #[default]
    #[strum(serialize = "8.8")]
    Hardware,
}

/// Rates are for one shader core and one clock.
#[derive(Debug)]
pub struct Core {
    pub name: &'static str,
    pub revision: &'static str,
    pub family: Family,
    /// Threads that run in step.
    pub warp: u32,
    issue: Issue,
    /// Threads that one arithmetic slot serves.
    pub lanes: u32,
    pub texels: u32,
    /// 32-bit components that are interpolated. Midgard does that on its load/store unit.
    pub varyings: u32,
    /// The version of Arm's driver that the row describes.
    pub driver: u32,
}

macro_rules! cores {
    ($($name:literal $revision:literal $family:ident $warp:literal $issue:ident
       $lanes:literal $texels:literal $varyings:literal $driver:literal;)*) => {
        /// The newest comes first.
        pub const CORES: &[Core] = &[$(Core {
            name: $name, revision: $revision, family: Family::$family, warp: $warp, issue: Issue::$issue,
            lanes: $lanes, texels: $texels, varyings: $varyings, driver: $driver,
        }),*];
    };
}

cores! {
    // name           revision family warp issue  lanes texels varyings driver
    "Mali-G1"         "r0p1" Fifth   16 Dual      64 8 32 53;
    "Immortalis-G925" "r0p0" Fifth   16 Dual      64 8 32 53;
    "Immortalis-G720" "r0p0" Fifth   16 ExtraFma  64 8 32 53;
    "Immortalis-G715" "r0p0" Valhall 16 ExtraFma  64 8 32 53;
    "Mali-G725"       "r0p0" Fifth   16 Dual      64 8 32 53;
    "Mali-G720"       "r0p0" Fifth   16 ExtraFma  64 8 32 53;
    "Mali-G715"       "r0p0" Valhall 16 ExtraFma  64 8 32 53;
    "Mali-G710"       "r0p0" Valhall 16 Shared    64 8 16 53;
    "Mali-G625"       "r0p0" Fifth   16 Dual      64 8 32 53;
    "Mali-G620"       "r0p0" Fifth   16 ExtraFma  64 8 32 53;
    "Mali-G615"       "r0p0" Valhall 16 ExtraFma  64 8 32 53;
    "Mali-G610"       "r0p0" Valhall 16 Shared    64 8 16 53;
    "Mali-G510"       "r0p0" Valhall 16 Shared    48 8 16 53;
    "Mali-G310"       "r0p0" Valhall 16 Shared    32 4  8 53;
    "Mali-G78AE"      "r1p0" Valhall 16 Separate  32 4  8 51;
    "Mali-G78"        "r1p1" Valhall 16 Separate  32 4  8 51;
    "Mali-G77"        "r0p2" Valhall 16 Separate  32 4  8 51;
    "Mali-G68"        "r1p1" Valhall 16 Separate  32 4  8 51;
    "Mali-G57"        "r0p1" Valhall 16 Separate  32 4  8 51;
    "Mali-G76"        "r0p0" Bifrost  8 Words     24 2  8 51;
    "Mali-G72"        "r0p3" Bifrost  4 Words     12 1  4 51;
    "Mali-G71"        "r0p1" Bifrost  4 Words     12 1  4 51;
    "Mali-G52"        "r1p0" Bifrost  8 Words     24 2  8 51;
    "Mali-G51"        "r1p1" Bifrost  4 Words     12 2  8 51;
    "Mali-G31"        "r0p0" Bifrost  4 Words      8 2  8 51;
    "Mali-T880"       "r2p0" Midgard  1 Words      3 1  4 23;
    "Mali-T860"       "r2p0" Midgard  1 Words      2 1  4 23;
    "Mali-T830"       "r1p0" Midgard  1 Words      2 1  4 23;
    "Mali-T820"       "r1p0" Midgard  1 Words      1 1  4 23;
    "Mali-T760"       "r1p0" Midgard  1 Words      2 1  4 23;
    "Mali-T720"       "r1p1" Midgard  1 Words      1 1  4 23;
}

/// The special-function unit takes a quarter as many threads each clock as the others.
const SFU_SLOWDOWN: f64 = 4.0;

#[derive(Debug, thiserror::Error)]
#[error("there is no core named `{name}`; the nearest names are {}", nearest.join(", "))]
pub struct UnknownCore {
    name: String,
    nearest: Vec<&'static str>,
}

impl Core {
    /// In any letter case, and with or without its `Mali-`.
    pub fn named(name: &str) -> Result<&'static Self, UnknownCore> {
        // One core is sold under three names, which differ in how many of it a GPU has.
        if ["g1-pro", "g1-premium", "g1-ultra"].iter().any(|sold| name.to_ascii_lowercase().ends_with(sold)) {
            return Self::named("Mali-G1");
        }
        let model = |name: &str| name.rsplit(['-', ' ', '_']).next().unwrap_or_default().to_ascii_uppercase();
        let is_short_for = |core: &&Self| core.name.strip_prefix("Mali-").is_some_and(|m| m.eq_ignore_ascii_case(name));
        let exact = CORES.iter().find(|core| core.name.eq_ignore_ascii_case(name));
        exact.or_else(|| CORES.iter().find(is_short_for)).ok_or_else(|| {
            let mut names: Vec<_> = CORES.iter().map(|core| core.name).collect();
            names.sort_by_cached_key(|other| {
                (strsim::levenshtein(&model(other), &model(name)), strsim::levenshtein(other, name))
            });
            UnknownCore { name: name.to_owned(), nearest: names[..4].to_vec() }
        })
    }

    /// Whether its reciprocals, exponentials and logarithms need a table and a polynomial, as the first Bifrost's do.
    pub(crate) fn has_slow_functions(&self) -> bool {
        self.name == "Mali-G71"
    }

    /// Whether shifts and bitwise operations have left the special-function unit. A published listing for Mali-G615
    /// has two on a path that costs less than they would there.
    pub(crate) fn has_quick_bits(&self) -> bool {
        matches!(self.issue, Issue::ExtraFma | Issue::Dual)
    }

    /// Whether it has instructions for dot products of bytes.
    pub fn has_dot_product(&self) -> bool {
        self.warp >= 8
    }

    pub fn cycles(&self, counts: &Counts, scale: Scale) -> Cycles {
        let is_halved = scale == Scale::Halved && self.family >= Family::Valhall;
        let lanes = f64::from(self.lanes) * if is_halved { 2.0 } else { 1.0 };
        let Counts { fma, cvt, sfu, .. } = *counts;
        let slots = match self.issue {
            Issue::Words => counts.words,
            Issue::Separate => fma.max(cvt),
            Issue::Shared => fma + cvt + sfu,
            Issue::ExtraFma => cvt + sfu + (fma - fma.min(cvt + sfu)) / 2.0,
            Issue::Dual => (fma + cvt + sfu) / 2.0,
        };
        let special = if self.issue == Issue::Words { 0.0 } else { SFU_SLOWDOWN * sfu };
        let fma_units = if matches!(self.issue, Issue::ExtraFma | Issue::Dual) { 2.0 } else { 1.0 };
        let cvt_units = if self.issue == Issue::Dual { 2.0 } else { 1.0 };
        Cycles {
            arithmetic: slots.max(special) / lanes,
            fma: fma / lanes / fma_units,
            cvt: cvt / lanes / cvt_units,
            sfu: special / lanes,
            load_store: counts.load_store,
            narrow_accesses: counts.narrow_accesses,
            varying: counts.varying / f64::from(self.varyings),
            texture: counts.texture / f64::from(self.texels),
        }
    }
}

impl Family {
    /// The numbers of work registers up to which all, half and a quarter of a core's threads fit.
    pub fn register_tiers(self) -> &'static [u32] {
        if self == Self::Midgard { &[4, 8, 16] } else { &[32, 64] }
    }

    /// 32-bit words in a register.
    pub(crate) fn register_words(self) -> u32 {
        if self == Self::Midgard { 4 } else { 1 }
    }

    pub(crate) fn uniform_words(self) -> u32 {
        if self == Self::Midgard { 64 } else { 128 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nine_multiply_adds_cost_what_each_issue_rule_says() {
        let counts = Counts { fma: 9.0, words: 9.0, ..Counts::default() };
        let cost = |name, scale| Core::named(name).unwrap().cycles(&counts, scale).arithmetic;
        assert_eq!(cost("Mali-G76", Scale::Halved), 9.0 / 24.0);
        assert_eq!(cost("Mali-G78", Scale::Halved), 9.0 / 64.0);
        assert_eq!(cost("mali-g78", Scale::Hardware), 9.0 / 32.0);
        assert_eq!(cost("G710", Scale::Halved), 9.0 / 128.0);
        assert_eq!(cost("G715", Scale::Halved), 4.5 / 128.0);
        assert_eq!(cost("Mali G1-Ultra", Scale::Hardware), 4.5 / 64.0);
    }

    #[test]
    fn an_unknown_core_gets_the_nearest_names() {
        assert_eq!(Core::named("Mali-G925").unwrap_err().nearest[0], "Immortalis-G925");
        assert!(Core::named("Mali-G79").unwrap_err().nearest.contains(&"Mali-G78"));
    }
}
