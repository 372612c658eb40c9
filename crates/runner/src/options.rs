//! Everything that the user can say about a launch.

use crate::Classic;
use kernlens_engine::{Limits, Settings};
use kernlens_evidence::Checks;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

pub const MOST_THREADS: u64 = 1024;
pub(crate) const SUPPRESSIONS_VARIABLE: &str = "KERNLENS_SUPPRESSIONS";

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
    /// Whether the trips of innermost loops are promised to be independent.
    pub has_independent_trips: bool,
    /// The file that branch and trip counts are added to.
    pub profile: Option<PathBuf>,
    /// The device that launches are profiled for.
    pub costs: Option<kernlens_profile::Device>,
    pub is_interactive: bool,
    /// Where `kernlens dap` listens.
    pub debug_socket: Option<PathBuf>,
    pub plugins: Vec<PathBuf>,
    pub suppressions: Option<PathBuf>,
    /// Set under Oclgrind's names.
    pub classic: Option<Classic>,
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
            has_independent_trips: false,
            profile: None,
            costs: None,
            is_interactive: false,
            debug_socket: None,
            plugins: Vec::new(),
            suppressions: std::env::var_os(SUPPRESSIONS_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from),
            classic: None,
        }
    }
}

impl RunOptions {
    pub fn is_debugged(&self) -> bool {
        self.is_interactive || self.debug_socket.is_some()
    }
}

pub fn split_plugins(list: &OsStr) -> Vec<PathBuf> {
    std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty()).collect()
}
