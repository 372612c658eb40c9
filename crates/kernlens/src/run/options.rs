//! The options that set up the driver.

use crate::options::CheckOptions;
use crate::profile::Gates;
use crate::status::Failure;
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use kernlens_device::{DeviceProfile, Setup};
use std::path::PathBuf;

#[derive(Args)]
pub struct DeviceOptions {
    /// Whose limits and extensions the device has; the options for single limits override it
    #[arg(long, value_name = "NAME", default_value = "default", ignore_case = true, value_parser = PossibleValuesParser::new(DeviceProfile::NAMES))]
    device: String,

    /// What the device claims to be, for a program that asks for one type
    #[arg(long, value_name = "TYPE", default_value = "gpu", ignore_case = true)]
    device_type: DeviceType,

    /// Check only the kernels whose names match; `*` and `?` are wildcards. The rest run unchecked
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    kernel: Vec<String>,

    /// Save each launch that has new findings as a .sim file, with its source and data
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,

    /// Count what each kernel would cost on a GPU, line by line: on the one that --device names, or else on NVIDIA's
    #[arg(long)]
    profile: bool,

    #[command(flatten)]
    pub gates: Gates,

    #[command(flatten)]
    pub checks: CheckOptions,
}

/// The values are OpenCL's.
#[derive(Clone, Copy, ValueEnum)]
enum DeviceType {
    Cpu = 2,
    Gpu = 4,
    Accelerator = 8,
    All = 14,
}

impl DeviceOptions {
    pub fn setup(&self) -> Result<Setup, Failure> {
        let mut profile = DeviceProfile::named(&self.device.to_lowercase()).expect("the parser knows the names");
        let mut options = self.checks.run_options();
        kernlens_front::BuildOptions::parse(&options.build_options)?;
        options.costs = self.profile.then(|| self.device.parse().unwrap_or_default());
        if self.gates.is_set() && !self.profile {
            return Err(Failure::bad_input("`--baseline`, `--max-growth` and `--budget` need `--profile`"));
        }
        profile.limits = self.checks.limits(profile.limits);
        profile.largest_allocation = profile.limits.global_memory / 4;
        profile.types = self.device_type as u64;
        match &mut options.classic {
            // The collector empties it.
            Some(classic) => classic.is_log_open = true,
            None => options.settings.limits = profile.limits,
        }
        profile.compute_units = options.compute_units.unwrap_or(profile.compute_units);
        profile.constant_memory = options.constant_memory.unwrap_or(profile.constant_memory);
        // The program may change its working folder. A plugin that is no file here is left to the system's search.
        let log = options.classic.iter_mut().flat_map(|classic| &mut classic.log);
        let plugins = options.plugins.iter_mut().filter(|path| path.is_file());
        for path in log.chain(plugins).chain(&mut options.suppressions) {
            *path = std::path::absolute(&path).unwrap_or(path.clone());
        }
        let prepare = |folder: &PathBuf| {
            let made = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
            made.map_err(|error| Failure::bad_input(format_args!("cannot make `{}`: {error}", folder.display())))
        };
        let executable = kernlens_front::Compiler::in_this_executable()?.worker;
        Ok(Setup {
            options,
            profile,
            executable,
            kernels: self.kernel.clone(),
            capture: self.capture.as_ref().map(prepare).transpose()?,
        })
    }
}
