//! The options of every command that runs kernels.

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, value_parser};
use kernlens_engine::{Limits, Settings};
use kernlens_evidence::{Checks, Kind};
use kernlens_report::ReportFile;
use kernlens_runner::RunOptions;
use std::time::Duration;

const MOST_THREADS: u64 = 1024;

#[derive(Args)]
pub struct CheckOptions {
    /// OpenCL build options, such as "-DTILE=16 -Iinclude -cl-std=CL2.0"; they follow the input's own
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    build_options: String,

    /// Which checks run: "data-race,uninitialized" for only these, "-signed-overflow" for all but this
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, default_value = "all", value_parser = |list: &str| Checks::default().apply(list))]
    checks: Checks,

    /// Also report unordered writes of the same value as races
    #[arg(long)]
    uniform_writes: bool,

    /// Report these floating-point exceptions: invalid, divide-by-zero, overflow, underflow, inexact, denormal or all
    #[arg(long, value_name = "LIST", value_parser = |list: &str| Checks::NONE.trapping(list).map(|_| list.to_owned()))]
    fp_exceptions: Option<String>,

    /// Write the findings to a .json file too
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(ReportFile::new))]
    pub report: Vec<ReportFile>,

    /// Show at most this many findings; reports hold them all
    #[arg(long, value_name = "N", default_value_t = 1000)]
    pub max_errors: usize,

    /// Stop a launch after this long, and say where its work-items were
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// How many threads run work-groups [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_THREADS))]
    num_threads: Option<u64>,

    /// The most work-items in a work-group
    #[arg(long, value_name = "N", default_value_t = Limits::default().group_size, value_parser = value_parser!(u64).range(1..=Limits::MAX_GROUP_SIZE))]
    max_wgsize: u64,

    /// The number of work-items in a sub-group: 4, 8, 16, 32 or 64
    #[arg(long, value_name = "N", default_value_t = Limits::default().sub_group_size, value_parser = sub_group_size)]
    sub_group_size: u32,

    /// The most local memory of a work-group
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().local_memory)]
    local_mem_size: u64,

    /// The most global memory of a launch
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().global_memory)]
    global_mem_size: u64,

    /// Oclgrind's switch for a check that is on anyway
    #[arg(long, hide = true)]
    data_races: bool,
    #[arg(long, hide = true)]
    uninitialized: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration =
        text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above zero")
}

fn sub_group_size(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|size| [4, 8, 16, 32, 64].contains(size)).ok_or("choose 4, 8, 16, 32 or 64")
}

impl CheckOptions {
    pub fn run_options(&self) -> RunOptions {
        RunOptions { settings: self.settings(), build_options: self.build_options.clone(), timeout: self.timeout }
    }

    fn settings(&self) -> Settings {
        let mut checks =
            self.fp_exceptions.as_ref().and_then(|list| self.checks.trapping(list).ok()).unwrap_or(self.checks);
        checks.uniform_writes = self.uniform_writes;
        for (kind, is_asked_for) in [(Kind::DataRace, self.data_races), (Kind::Uninitialized, self.uninitialized)] {
            checks = checks.with(kind, checks.has(kind) || is_asked_for);
        }
        Settings {
            checks,
            limits: Limits {
                group_size: self.max_wgsize,
                local_memory: self.local_mem_size,
                global_memory: self.global_mem_size,
                sub_group_size: self.sub_group_size,
            },
            threads: self.num_threads.map_or(RunOptions::default().settings.threads, |threads| threads as usize),
            ..RunOptions::default().settings
        }
    }
}
