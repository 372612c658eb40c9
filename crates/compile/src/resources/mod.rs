//! What each kernel needs on each target: as data, as a table, and against a baseline.

mod baseline;
pub(crate) mod mix;
mod table;

pub use baseline::Change;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Keys may be added without raising it.
const SCHEMA: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    schema: u32,
    pub kernels: Vec<Resources>,
}

/// `None` is for what is unknown, or has no meaning on the target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    pub kernel: String,
    pub target: String,
    #[serde(skip)]
    pub(crate) symbol: String,
    /// For a work-item; on x86, the vector registers that the code names.
    pub registers: Option<u64>,
    pub scalar_registers: Option<u64>,
    pub spill_bytes: Option<u64>,
    pub private_bytes: Option<u64>,
    /// Without what is passed as arguments.
    pub local_bytes: u64,
    /// The size that occupancy is worked out for.
    pub group_size: u64,
    pub occupancy: Option<Occupancy>,
    pub instructions: u64,
    pub mix: BTreeMap<String, u64>,
    pub loops: Vec<LoopCost>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occupancy {
    pub percent: u64,
    pub limit: String,
}

/// An innermost loop of the final code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoopCost {
    pub file: String,
    pub line: u32,
    pub instructions: u64,
    /// For one trip, with everything in the cache.
    pub cycles: Option<f64>,
}

impl Resources {
    /// Takes the kind of each instruction.
    pub(crate) fn count(&mut self, kinds: impl IntoIterator<Item = &'static str>) {
        kinds.into_iter().for_each(|kind| *self.mix.entry(kind.to_owned()).or_default() += 1);
        self.instructions = self.mix.values().sum();
    }
}

impl Occupancy {
    pub(crate) fn new(waves: u64, most: u64, limit: &str) -> Self {
        Self { percent: (100 * waves / most).min(100), limit: if waves >= most { "none" } else { limit }.to_owned() }
    }
}

impl Report {
    pub fn new(kernels: Vec<Resources>) -> Self {
        Self { schema: SCHEMA, kernels }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    pub fn from_json(text: &str) -> Result<Self, String> {
        let report: Self =
            serde_json::from_str(text).map_err(|error| format!("it is not a report of `kernlens compile`: {error}"))?;
        if report.schema > SCHEMA {
            return Err(format!("it has schema {}, which needs a newer kernlens", report.schema));
        }
        Ok(report)
    }
}
