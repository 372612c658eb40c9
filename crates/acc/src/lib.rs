//! Translates OpenACC into host code that calls the run-time library, and OpenCL C.
//!
//! [`Probe`] takes preprocessed C or C++ and puts plain statements in place of the directives, so that clang gives the
//! types of their variables. From clang's tree of that text come the kernels, and edits that make it the host's code.
//! Nothing here runs a program or touches a file.

mod analysis;
mod device;
mod directive;
mod dump;
mod host;
mod lower;
mod probe;
mod region;
mod schedule;
mod tree;

pub use device::{DeviceCode, Variant};
pub use dump::Dump;
pub use probe::{Place, Probe};
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Default)]
pub struct Options {
    pub is_cpp: bool,
    /// What `device_type` clauses are matched against, such as `nvidia`.
    pub device_type: &'static str,
    /// Such as "Tesla", for messages.
    pub headlines: Vec<&'static str>,
    /// Whether a region that cannot be offloaded runs on the host, rather than being an error.
    pub falls_back: bool,
    /// Whether loops without a directive are analysed in `parallel` regions.
    pub autopar: bool,
    pub has_safe_pointers: bool,
    pub trusts_loops: bool,
    pub has_safe_last_values: bool,
    pub has_large_arrays: bool,
    pub concur: Option<Concur>,
}

/// `-Mconcur`.
#[derive(Clone, Default)]
pub struct Concur {
    pub least_trips: Option<u32>,
    pub innermost: bool,
    pub levels: u32,
    pub reductions: bool,
    pub trusts_calls: bool,
    pub is_cyclic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Malformed,
    Unsupported,
}

/// About the text at an offset of the [`Probe`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub at: usize,
    pub severity: Severity,
    pub message: String,
}

type Result<T = ()> = std::result::Result<T, Diagnostic>;

fn malformed<T>(at: usize, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic { at, severity: Severity::Malformed, message: message.into() })
}

fn unsupported<T>(at: usize, what: impl Into<String>) -> Result<T> {
    Err(Diagnostic { at, severity: Severity::Unsupported, message: format!("kernlens cannot offload {}", what.into()) })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Accelerator,
    Spread,
    NotSpread,
}

/// For `-Minfo`.
#[derive(Clone, Debug)]
pub struct Remark {
    pub topic: Topic,
    pub function: String,
    pub at: usize,
    /// The place of a loop whose schedule it gives, under the message at `at`.
    pub nested: Option<usize>,
    pub text: String,
}

impl Remark {
    /// Whether it says why something is not done.
    pub fn is_negative(&self) -> bool {
        ["dependence", "Loop not", "last value", "restriction"].iter().any(|words| self.text.contains(words))
    }
}

#[derive(Default)]
pub struct Translation {
    /// Preprocessed text. It needs `calls.h` before it, and a definition of the unit that `device` names.
    pub host: Vec<u8>,
    pub device: DeviceCode,
    /// Where the compute constructs stand.
    pub regions: Vec<std::ops::Range<usize>>,
    pub remarks: Vec<Remark>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn translate(probe: &Probe, dump: &Dump, options: &Options) -> Translation {
    let mut translation = host::translate(&lower::program(probe, dump, options));
    translation.diagnostics.sort();
    translation.diagnostics.dedup();
    translation
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A C string literal. `@` is escaped too, since it marks a parameter in device code.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b'\n' => text += "\\n",
            b' '..=b'~' if !b"\"\\?@".contains(&byte) => text.push(byte as char),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}
