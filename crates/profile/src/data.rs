//! A profile as it is stored: the `profile` key of a JSON report.

use crate::Device;
use crate::counts::Counts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Keys may be added within a version.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    version: u32,
    pub device: Device,
    pub(crate) kernels: Vec<KernelProfile>,
    pub(crate) timeline: Vec<Step>,
    /// The lines of each file.
    pub(crate) sources: BTreeMap<String, Vec<String>>,
}

/// All the launches of a kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelProfile {
    pub name: String,
    pub file: String,
    pub launches: u64,
    pub work_items: u64,
    pub totals: Counts,
    /// Sorted. A line with code that never ran is here too.
    pub lines: Vec<LineProfile>,
    pub accesses: Vec<Access>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineProfile {
    pub file: String,
    pub line: u32,
    /// In work-items, on the code as written.
    pub executions: u64,
    #[serde(flatten)]
    pub counts: Counts,
}

/// A load, a store or an atomic of the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub is_local: bool,
    pub writes: bool,
    pub counts: Counts,
    pub worst: Pattern,
}

/// The request that wasted the most.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pattern {
    pub variable: String,
    /// In bytes from the variable's start, for each lane of the warp that is active.
    pub offsets: Vec<Option<u64>>,
    pub size: u64,
    /// For an array of arrays: the elements in a row, and the bytes of one.
    pub row: Option<(u64, u64)>,
    /// Sectors, or passes through the banks.
    pub taken: u64,
    pub wasted: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transfer {
    Write,
    Read,
    Copy,
    Fill,
    Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub enum Step {
    Launch { kernel: String, global_size: [u64; 3], local_size: [u64; 3], global_bytes: u64 },
    Transfer { kind: Transfer, bytes: u64 },
}

impl Transfer {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Write => "write, host to device",
            Self::Read => "read, device to host",
            Self::Copy => "copy on the device",
            Self::Fill => "fill on the device",
            Self::Map => "map",
        }
    }
}

impl Pattern {
    pub fn lanes(&self) -> impl Iterator<Item = (usize, u64)> + Clone {
        self.offsets.iter().enumerate().filter_map(|(lane, offset)| Some((lane, (*offset)?)))
    }
}

impl KernelProfile {
    pub fn add_line(&mut self, new: LineProfile) {
        match self.lines.binary_search_by(|it| (&it.file, it.line).cmp(&(&new.file, new.line))) {
            Ok(at) => {
                self.lines[at].executions += new.executions;
                self.lines[at].counts.add(&new.counts);
            }
            Err(at) => self.lines.insert(at, new),
        }
    }

    pub fn add_access(&mut self, new: Access) {
        fn key(it: &Access) -> (&str, u32, u32, bool, bool) {
            (&it.file, it.line, it.column, it.is_local, it.writes)
        }
        match self.accesses.binary_search_by(|it| key(it).cmp(&key(&new))) {
            Ok(at) => {
                let known = &mut self.accesses[at];
                known.counts.add(&new.counts);
                if new.worst.wasted > known.worst.wasted {
                    known.worst = new.worst;
                }
            }
            Err(at) => self.accesses.insert(at, new),
        }
    }
}

impl Profile {
    pub fn new(device: Device) -> Self {
        Self { version: VERSION, device, kernels: Vec::new(), timeline: Vec::new(), sources: BTreeMap::new() }
    }

    pub fn of_transfer(device: Device, kind: Transfer, bytes: u64) -> Self {
        Self { timeline: vec![Step::Transfer { kind, bytes }], ..Self::new(device) }
    }

    /// From the text of a JSON report.
    pub fn from_report(json: &[u8]) -> Result<Self, String> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let report: serde_json::Value = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        match report["profile"]["version"].as_u64() {
            None => Err("it holds no profile; write one with `kernlens profile --report FILE.json`".into()),
            Some(version) if version != u64::from(VERSION) => {
                Err(format!("its profile has version {version}, not {VERSION}"))
            }
            Some(_) => Self::deserialize(&report["profile"]).map_err(|error| error.to_string()),
        }
    }

    pub fn append(&mut self, later: Self) {
        self.timeline.extend(later.timeline);
        self.sources.extend(later.sources);
        for new in later.kernels {
            let Some(known) = self.kernels.iter_mut().find(|it| (&it.name, &it.file) == (&new.name, &new.file)) else {
                self.kernels.push(new);
                continue;
            };
            known.launches += new.launches;
            known.work_items += new.work_items;
            known.totals.add(&new.totals);
            new.lines.into_iter().for_each(|line| known.add_line(line));
            new.accesses.into_iter().for_each(|access| known.add_access(access));
        }
    }

    /// Empty if the source is not at hand.
    pub(crate) fn source(&self, file: &str, line: u32) -> &str {
        self.sources.get(file).and_then(|lines| lines.get((line as usize).checked_sub(1)?)).map_or("", String::as_str)
    }
}
