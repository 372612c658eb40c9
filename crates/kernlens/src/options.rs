//! The options of every command that runs kernels.

use crate::pgi_flags::PgiFlags;
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, Args, value_parser};
use kernlens_engine::Limits;
use kernlens_evidence::{Checks, Kind};
use kernlens_report::ReportFile;
use kernlens_runner::{MOST_THREADS, RunOptions, split_plugins};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub const MOST_SHOWN: usize = 1000;

pub const CHECKS: &str = "Checks";
const RESULTS: &str = "Results";
const DEBUGGING: &str = "Debugging";
const DEVICE: &str = "The device";
const OCLGRIND: &str = "From Oclgrind";

#[derive(Args)]
// So that the error for `--max-errors -1` names the option.
#[command(mut_args = |arg: Arg| match arg.get_action().takes_values() && !arg.is_positional() {
    true => arg.allow_negative_numbers(true),
    false => arg,
})]
pub struct CheckOptions {
    /// OpenCL build options, such as "-DTILE=16 -Iinclude -cl-std=CL2.0"; they follow the input's own
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,

    /// Stop a launch after this long, and say where its work-items were
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// How many threads run work-groups [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MOST_THREADS))]
    num_threads: Option<u64>,

    /// Which checks run: "data-race,uninitialized" for only these, "-signed-overflow" for all but this
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_parser = check_list, help_heading = CHECKS)]
    checks: Option<String>,

    /// Also report unordered writes of the same value as races
    #[arg(long, help_heading = CHECKS)]
    uniform_writes: bool,

    /// Report these floating-point exceptions: invalid, divide-by-zero, overflow, underflow, inexact, denormal or all
    #[arg(long, value_name = "LIST", value_parser = exception_list, help_heading = CHECKS)]
    fp_exceptions: Option<String>,

    #[command(flatten)]
    pub pgi_flags: PgiFlags,

    /// Run only the first and the last work-group
    #[arg(short, long, help_heading = CHECKS)]
    quick: bool,

    /// Write the findings to a .json, .sarif or .xml (JUnit) file too; a profile also goes to .html or .info (lcov)
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(ReportFile::new))]
    #[arg(help_heading = RESULTS)]
    report: Vec<ReportFile>,

    /// Set aside the findings that this file's rules match [default: $KERNLENS_SUPPRESSIONS]
    #[arg(long, value_name = "FILE", help_heading = RESULTS)]
    suppressions: Option<PathBuf>,

    /// Write rules that suppress the findings of this run
    #[arg(long, value_name = "FILE", help_heading = RESULTS)]
    #[arg(value_parser = PathBufValueParser::new().try_map(not_a_source).try_map(ReportFile::of_suppressions))]
    write_suppressions: Option<ReportFile>,

    /// Write findings to this file, and not to stderr; it is empty if there are none
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(not_a_source))]
    #[arg(help_heading = RESULTS)]
    pub log: Option<PathBuf>,

    /// Show at most this many findings; reports hold them all [default: 1000]
    #[arg(long, value_name = "N", help_heading = RESULTS)]
    max_errors: Option<usize>,

    /// Stop in the debugger at the start of each launch; `help` lists its commands
    #[arg(short, long, help_heading = DEBUGGING)]
    interactive: bool,

    /// Print how many instructions of each kind a launch has run
    #[arg(long, help_heading = DEBUGGING)]
    inst_counts: bool,

    /// Load these shared libraries, which are parted by colons
    #[arg(long, value_name = "LIST", help_heading = DEBUGGING)]
    plugins: Option<OsString>,

    /// Write each program's source and LLVM IR to the temporary folder
    #[arg(long, help_heading = DEBUGGING)]
    dump_spir: bool,

    /// The most work-items in a work-group [default: 1024]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=Limits::MAX_GROUP_SIZE))]
    #[arg(help_heading = DEVICE)]
    max_wgsize: Option<u64>,

    /// The number of work-items in a sub-group: 4, 8, 16, 32 or 64 [default: 32]
    #[arg(long, value_name = "N", value_parser = sub_group_size, help_heading = DEVICE)]
    sub_group_size: Option<u32>,

    /// The most local memory of a work-group
    #[arg(long, value_name = "BYTES", help_heading = DEVICE)]
    local_mem_size: Option<u64>,

    /// The most global memory of a launch
    #[arg(long, value_name = "BYTES", help_heading = DEVICE)]
    global_mem_size: Option<u64>,

    /// The most memory in the constant arguments of a launch
    #[arg(long, value_name = "BYTES", help_heading = DEVICE)]
    constant_mem_size: Option<u64>,

    /// How many compute units the device reports
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = DEVICE)]
    compute_units: Option<u32>,

    /// Look for data races, if that is not on anyway
    #[arg(long, help_heading = OCLGRIND)]
    data_races: bool,

    /// Look for uses of uninitialised values, if that is not on anyway
    #[arg(long, help_heading = OCLGRIND)]
    uninitialized: bool,

    /// Report calls of the OpenCL API that fail, if that is not on anyway
    #[arg(long, help_heading = OCLGRIND)]
    check_api: bool,

    /// Accepted and ignored, as there are no precompiled headers
    #[arg(long, help_heading = OCLGRIND)]
    disable_pch: bool,

    /// Accepted and ignored too
    #[arg(long, value_name = "DIR", help_heading = OCLGRIND)]
    pch_dir: Option<OsString>,

    /// Set by `kernlens dap`
    #[arg(long, hide = true)]
    debug_socket: Option<PathBuf>,

    /// What holds where the command line is silent.
    #[arg(skip)]
    pub defaults: RunOptions,
}

/// With the output's name forgotten, `--log *.cl` would take the first input for it.
fn not_a_source(path: PathBuf) -> Result<PathBuf, &'static str> {
    let has = |ending: &&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    match ["cl", "ocl", "clcpp", "h", "sim", "spv", "bc", "klp", "py"].iter().any(has) && path.is_file() {
        true => Err("it looks like an input, and would be overwritten"),
        false => Ok(path),
    }
}

fn check_list(list: &str) -> Result<String, String> {
    Checks::NONE.apply(list).map(|_| list.to_owned())
}

fn exception_list(list: &str) -> Result<String, String> {
    Checks::NONE.trapping(list).map(|_| list.to_owned())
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
    /// Whether we were called by one of Oclgrind's names.
    pub fn is_classic(&self) -> bool {
        self.defaults.classic.is_some()
    }

    pub fn most_shown(&self) -> usize {
        self.max_errors.unwrap_or(MOST_SHOWN)
    }

    pub fn report_files(&self) -> impl Iterator<Item = &ReportFile> {
        self.report.iter().chain(&self.write_suppressions)
    }

    /// A shard that fails early must not leave an older report to be merged in its place.
    pub fn remove_reports(&self) {
        self.report.iter().for_each(|file| _ = std::fs::remove_file(&file.path));
    }

    pub fn run_options(&self) -> RunOptions {
        let mut options = self.defaults.clone();
        self.pgi_flags.apply(&mut options);
        let settings = &mut options.settings;
        (settings.checks, settings.limits) = (self.checks(settings.checks), self.limits(settings.limits));
        settings.threads = self.num_threads.map_or(settings.threads, |threads| threads as usize);
        settings.is_quick |= self.quick;
        if let Some(classic) = &mut options.classic {
            classic.log = self.log.clone().or(classic.log.take());
            classic.max_errors = self.max_errors.unwrap_or(classic.max_errors);
            classic.named = self.listed(classic.named);
        }
        RunOptions {
            build_options: self.build_options.clone().unwrap_or(options.build_options),
            timeout: self.timeout,
            compute_units: self.compute_units.or(options.compute_units),
            constant_memory: self.constant_mem_size.or(options.constant_memory),
            dumps_spir: self.dump_spir || options.dumps_spir,
            counts_instructions: self.inst_counts || options.counts_instructions,
            is_interactive: self.interactive || options.is_interactive,
            debug_socket: self.debug_socket.clone(),
            plugins: self.plugins.as_deref().map_or(options.plugins, split_plugins),
            suppressions: self.suppressions.clone().or(options.suppressions),
            ..options
        }
    }

    /// A device's limits, with those that were given in their place.
    pub fn limits(&self, device: Limits) -> Limits {
        Limits {
            group_size: self.max_wgsize.unwrap_or(device.group_size),
            local_memory: self.local_mem_size.unwrap_or(device.local_memory),
            global_memory: self.global_mem_size.unwrap_or(device.global_memory),
            sub_group_size: self.sub_group_size.unwrap_or(device.sub_group_size),
        }
    }

    fn listed(&self, checks: Checks) -> Checks {
        self.checks.as_ref().and_then(|list| checks.apply(list).ok()).unwrap_or(checks)
    }

    fn checks(&self, mut checks: Checks) -> Checks {
        checks = self.listed(checks);
        checks = self.fp_exceptions.as_ref().and_then(|list| checks.trapping(list).ok()).unwrap_or(checks);
        checks.uniform_writes |= self.uniform_writes;
        let switches = [
            (Kind::DataRace, self.data_races),
            (Kind::Uninitialized, self.uninitialized),
            (Kind::ApiError, self.check_api),
        ];
        switches.into_iter().fold(checks, |checks, (kind, is_on)| checks.with(kind, checks.has(kind) || is_on))
    }
}
