//! Everything that the user can say about a launch, and Oclgrind's defaults and variables for it.

use kernlens_engine::{Limits, Settings};
use kernlens_evidence::{Checks, Kind};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

pub const MOST_THREADS: u64 = 1024;
/// The release whose behaviour is followed.
pub const OCLGRIND_VERSION: &str = "26.03.1";
const CHECKS_VARIABLE: &str = "KERNLENS_CHECKS";
const SUPPRESSIONS_VARIABLE: &str = "KERNLENS_SUPPRESSIONS";

/// It is sent to the driver, but never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOptions {
    pub settings: Settings,
    /// They follow the program's own.
    pub build_options: String,
    pub timeout: Option<Duration>,
    /// What the device reports, if not its default.
    pub compute_units: Option<u32>,
    /// The most bytes of `constant` arguments, if there is a limit.
    pub constant_memory: Option<u64>,
    pub dumps_spir: bool,
    pub counts_instructions: bool,
    pub is_interactive: bool,
    /// Where `kernlens dap` listens.
    pub debug_socket: Option<PathBuf>,
    pub plugins: Vec<PathBuf>,
    pub suppressions: Option<PathBuf>,
    /// Set under Oclgrind's names.
    pub classic: Option<Classic>,
}

/// The runner itself writes each occurrence of a finding, in Oclgrind's layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classic {
    /// Otherwise stderr.
    pub log: Option<PathBuf>,
    /// Whether an earlier process of this run has emptied the log.
    pub is_log_open: bool,
    pub max_errors: usize,
    pub checks_api: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            settings: Settings::new(Checks::default(), Limits::default(), threads),
            build_options: String::new(),
            timeout: None,
            compute_units: None,
            constant_memory: None,
            dumps_spir: false,
            counts_instructions: false,
            is_interactive: false,
            debug_socket: None,
            plugins: Vec::new(),
            suppressions: std::env::var_os(SUPPRESSIONS_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from),
            classic: None,
        }
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(format!("OCLGRIND_{name}"))
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1")
}

fn number(name: &str, default: u64, range: RangeInclusive<u64>) -> Result<u64, String> {
    let Some(text) = variable(name) else { return Ok(default) };
    text.to_str().and_then(|text| text.trim().parse().ok()).filter(|value| range.contains(value)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        format!("Invalid value for OCLGRIND_{name}: `{}` is no whole number from {least} to {most}", text.display())
    })
}

impl RunOptions {
    /// Oclgrind's defaults, as its environment variables change them.
    pub fn of_oclgrind() -> Result<Self, String> {
        use Kind::*;
        let always = [OutOfBounds, NullPointer, Misaligned, AccessViolation, DanglingPointer, BarrierDivergence];
        let checks =
            always.into_iter().chain([AsyncCopy, Unreachable]).fold(Checks::NONE, |all, kind| all.with(kind, true));
        let checks = checks.with(DataRace, is_on("DATA_RACES")).with(Uninitialized, is_on("UNINITIALIZED"));
        let checks = checks.with(ApiError, is_on("CHECK_API"));
        let list = std::env::var(CHECKS_VARIABLE).unwrap_or_default();
        let mut checks =
            checks.apply(&list).map_err(|cause| format!("Invalid value for {CHECKS_VARIABLE}: {cause}"))?;
        checks.uniform_writes = is_on("UNIFORM_WRITES");

        let (own, any) = (Self::default(), 1..=u64::MAX);
        let limits = Limits {
            group_size: number("MAX_WGSIZE", 1024, 1..=Limits::MAX_GROUP_SIZE)?,
            local_memory: number("LOCAL_MEM_SIZE", 32 << 10, any.clone())?,
            global_memory: number("GLOBAL_MEM_SIZE", 128 << 20, any.clone())?,
            ..own.settings.limits
        };
        let threads = number("NUM_THREADS", own.settings.threads as u64, 1..=MOST_THREADS)? as usize;
        let plugins = variable("PLUGINS").unwrap_or_default();
        Ok(Self {
            settings: Settings { is_quick: is_on("QUICK"), ..Settings::new(checks, limits, threads) },
            build_options: variable("BUILD_OPTIONS").unwrap_or_default().to_string_lossy().into_owned(),
            compute_units: Some(number("COMPUTE_UNITS", 1, 1..=u32::MAX.into())? as u32),
            constant_memory: Some(number("CONSTANT_MEM_SIZE", 64 << 10, any)?),
            dumps_spir: is_on("DUMP_SPIR"),
            counts_instructions: is_on("INST_COUNTS"),
            is_interactive: is_on("INTERACTIVE"),
            plugins: split_plugins(&plugins),
            classic: Some(Classic {
                log: variable("LOG").map(PathBuf::from),
                is_log_open: false,
                max_errors: number("MAX_ERRORS", 1000, 0..=u64::MAX)? as usize,
                checks_api: is_on("CHECK_API"),
            }),
            ..own
        })
    }

    pub fn is_debugged(&self) -> bool {
        self.is_interactive || self.debug_socket.is_some()
    }
}

pub fn split_plugins(list: &OsString) -> Vec<PathBuf> {
    std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty()).collect()
}
