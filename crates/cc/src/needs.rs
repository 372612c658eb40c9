//! What object files ask of the link. Makefiles often link without the flags that they compiled with.

use crate::host;
use crate::offload::Offload;
use kernlens_acc::DeviceCode;
use kernlens_compile::flags::Flags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Each marker is followed by the version, a colon, JSON and a zero byte.
pub const NEEDS: &str = "kernlens-needs-";
pub const DEVICE_CODE: &str = "kernlens-device-code-";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    pub offload: Option<Offload>,
    pub openmp: bool,
    pub whole_program: bool,
    pub profiles: bool,
    pub start: Start,
}

/// What is set before `main`. Only the file that has `main` decides it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub traps: Vec<String>,
    pub flushes_results: bool,
    pub flushes_operands: bool,
    pub binds: bool,
    /// The count of `-Msmartalloc=huge`; 0 is as many as are needed.
    pub huge_pages: Option<u32>,
    pub keeps_memory: bool,
}

/// Device code that calls, or may be called by, that of other files.
#[derive(Serialize, Deserialize)]
pub struct Linkable {
    pub code: DeviceCode,
    /// How to build its unit, if that was left to the link.
    pub pending: Option<Offload>,
}

/// The version and the rest of each note with this marker.
fn notes<'a>(bytes: &'a [u8], marker: &'a str) -> impl Iterator<Item = (u32, &'a [u8])> {
    memchr::memmem::find_iter(bytes, marker).filter_map(|at| {
        let rest = &bytes[at + marker.len()..];
        let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        Some((str::from_utf8(digits).ok()?.parse().ok()?, rest.strip_prefix(b":")?))
    })
}

pub fn is_from_later_release(bytes: &[u8]) -> bool {
    notes(bytes, NEEDS).chain(notes(bytes, DEVICE_CODE)).any(|(version, _)| version > VERSION)
}

pub fn find<T: DeserializeOwned>(bytes: &[u8], marker: &str) -> Vec<T> {
    let read = |(_, json)| serde_json::Deserializer::from_slice(json).into_iter().next()?.ok();
    notes(bytes, marker).filter_map(read).collect()
}

pub fn note(marker: &str, value: &impl Serialize) -> String {
    format!("{marker}{VERSION}:{}", serde_json::to_string(value).expect("it is plain data"))
}

impl Needs {
    pub fn of(flags: &Flags, offload: Option<&Offload>) -> Self {
        let start = Start {
            traps: host::traps(flags),
            flushes_results: flags.is_on("-Mflushz"),
            flushes_operands: flags.is_on("-Mdaz"),
            binds: flags.is_on("-Mconcur=bind"),
            huge_pages: flags.number("-Msmartalloc=huge"),
            keeps_memory: flags.is_on("-Msmartalloc"),
        };
        let openmp = flags.is_on("-mp") || flags.is_on("-Mconcur");
        Self {
            offload: offload.cloned(),
            openmp,
            whole_program: flags.is_on("-Mipa"),
            profiles: flags.is_on("-Mpfi"),
            start,
        }
    }

    /// Adds those of an object file or an archive.
    pub fn add(&mut self, bytes: &[u8]) {
        let has_main = memchr::memmem::find(bytes, b"main\0").is_some() && !bytes.starts_with(b"!<arch>");
        for other in find::<Self>(bytes, NEEDS) {
            let is_managed = other.offload.as_ref().is_some_and(|it| it.is_managed);
            self.offload = self
                .offload
                .take()
                .or(other.offload)
                .map(|it| Offload { is_managed: it.is_managed || is_managed, ..it });
            self.openmp |= other.openmp;
            self.whole_program |= other.whole_program;
            self.profiles |= other.profiles;
            if has_main && other.start != Start::default() {
                self.start = other.start;
            }
        }
    }
}
