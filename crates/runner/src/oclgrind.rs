//! Oclgrind's defaults, and the environment variables that change them.

use crate::options::SUPPRESSIONS_VARIABLE;
use crate::{MOST_THREADS, RunOptions, split_plugins};
use kernlens_engine::Limits;
use kernlens_evidence::{Checks, Kind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// The release whose behaviour is followed.
pub const OCLGRIND_VERSION: &str = "26.03.1";
const CHECKS_VARIABLE: &str = "KERNLENS_CHECKS";

/// The runner itself writes each occurrence of a finding, in Oclgrind's layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classic {
    /// Otherwise stderr.
    pub log: Option<PathBuf>,
    /// Whether an earlier process of this run has emptied the log.
    pub is_log_open: bool,
    pub max_errors: usize,
    /// The kinds that a list of checks has asked for. Only they have the rules about a host that Oclgrind lacks.
    pub named: Checks,
    /// Those that have been read.
    variables: BTreeMap<String, OsString>,
}

impl RunOptions {
    pub fn of_oclgrind() -> Result<Self, String> {
        use Kind::*;
        let mut options = Self { compute_units: Some(1), constant_memory: Some(64 << 10), ..Self::default() };
        let memory = [OutOfBounds, NullPointer, Misaligned, AccessViolation, DanglingPointer];
        let always = memory.into_iter().chain([BarrierDivergence, AsyncCopy, Unreachable]);
        let settings = &mut options.settings;
        settings.checks = always.fold(Checks::NONE, |all, kind| all.with(kind, true));
        settings.limits =
            Limits { group_size: 1024, local_memory: 32 << 10, global_memory: 128 << 20, ..settings.limits };
        let variables = BTreeMap::new();
        options.classic =
            Some(Classic { log: None, is_log_open: false, max_errors: 1000, named: Checks::NONE, variables });
        options.read_variables().map(|()| options)
    }

    /// Takes in those that have changed, since a script or a program may set them after the launcher has started.
    pub fn read_variables(&mut self) -> Result<(), String> {
        let Some(mut classic) = self.classic.take() else { return Ok(()) };
        let is_ours = |name: &String| name.starts_with("OCLGRIND_") || name.starts_with("KERNLENS_");
        let now =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok().filter(is_ours)?, value)));
        let before = std::mem::replace(&mut classic.variables, now.collect());
        // Backwards, so that a list of checks comes after Oclgrind's switches.
        for (name, value) in classic.variables.clone().into_iter().rev() {
            if before.get(&name) != Some(&value) {
                self.set(&mut classic, &name, &value).map_err(|cause| format!("Invalid value for {name}: {cause}"))?;
            }
        }
        self.classic = Some(classic);
        Ok(())
    }

    fn set(&mut self, classic: &mut Classic, name: &str, value: &OsStr) -> Result<(), String> {
        let (settings, text) = (&mut self.settings, value.to_string_lossy());
        let (checks, limits, is_on) = (&mut settings.checks, &mut settings.limits, text == "1");
        let number = |least: u64, most: u64| {
            let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| format!("`{text}` is no whole number from {least} to {most}"))
        };
        match name {
            "OCLGRIND_BUILD_OPTIONS" => self.build_options = text.into(),
            "OCLGRIND_CHECK_API" => *checks = checks.with(Kind::ApiError, is_on),
            "OCLGRIND_COMPUTE_UNITS" => self.compute_units = Some(number(1, u32::MAX.into())? as u32),
            "OCLGRIND_CONSTANT_MEM_SIZE" => self.constant_memory = Some(number(0, u64::MAX)?),
            "OCLGRIND_DATA_RACES" => *checks = checks.with(Kind::DataRace, is_on),
            "OCLGRIND_DUMP_SPIR" => self.dumps_spir = is_on,
            "OCLGRIND_GLOBAL_MEM_SIZE" => limits.global_memory = number(0, u64::MAX)?,
            "OCLGRIND_INST_COUNTS" => self.counts_instructions = is_on,
            "OCLGRIND_INTERACTIVE" => self.is_interactive = is_on,
            "OCLGRIND_LOCAL_MEM_SIZE" => limits.local_memory = number(0, u64::MAX)?,
            "OCLGRIND_LOG" => (classic.log, classic.is_log_open) = (Some(value.into()), false),
            "OCLGRIND_MAX_ERRORS" => classic.max_errors = number(0, u64::MAX)? as usize,
            "OCLGRIND_MAX_WGSIZE" => limits.group_size = number(1, Limits::MAX_GROUP_SIZE)?,
            "OCLGRIND_NUM_THREADS" => settings.threads = number(1, MOST_THREADS)? as usize,
            "OCLGRIND_PLUGINS" => self.plugins = split_plugins(value),
            "OCLGRIND_QUICK" => settings.is_quick = is_on,
            "OCLGRIND_UNIFORM_WRITES" => checks.uniform_writes = is_on,
            "OCLGRIND_UNINITIALIZED" => *checks = checks.with(Kind::Uninitialized, is_on),
            CHECKS_VARIABLE => (*checks, classic.named) = (checks.apply(&text)?, classic.named.apply(&text)?),
            SUPPRESSIONS_VARIABLE => self.suppressions = (!value.is_empty()).then(|| value.into()),
            _ => {}
        }
        Ok(())
    }
}
