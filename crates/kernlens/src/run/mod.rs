//! `kernlens run`: starts a program with the checking device as its only OpenCL platform.

mod child;
mod collector;
mod driver;
mod listener;
mod options;

use crate::status::{Failure, Status};
use clap::Args;
use collector::Collector;
pub use driver::{DRIVER, DRIVER_NAME, WriteDriver};
use kernlens_device::{RUN_VARIABLE, Record, Setup};
use kernlens_system::{Scratch, linux};
pub use listener::Listen;
use options::DeviceOptions;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::BufReader;
use std::process::{Command, ExitCode};
use std::time::Duration;

/// How often the journal is read.
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub options: DeviceOptions,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    /// The command's status if it fails, and otherwise ours, as `exit_code` gives it.
    pub fn run(self, exit_code: fn(Status) -> ExitCode) -> ExitCode {
        let ended = self.options.setup().and_then(|setup| {
            let mut collector = Collector::new(&self.options, &setup)?;
            let own_status = match launch(&self.command, &setup, &mut collector) {
                Ok(0) => 0,
                // The reports must not pass for those of a whole run.
                Ok(status) => {
                    collector.was_killed = [SIGHUP, SIGINT, SIGKILL, SIGTERM].contains(&(i32::from(status) - 128));
                    collector
                        .session
                        .note_failure(format!("`{}` ended with status {status}", self.command[0].display()));
                    status
                }
                Err(failure) => {
                    collector.session.take_failure(failure);
                    return Ok((0, collector.session.conclude()));
                }
            };
            Ok((own_status, collector.conclude()))
        });
        match ended {
            Ok((0, verdict)) => exit_code(verdict),
            Ok((own_status, _)) => own_status.into(),
            Err(failure) => exit_code(failure.tell(self.options.checks.is_classic())),
        }
    }
}

/// Returns the command's status, as a shell would show it.
fn launch(words: &[OsString], setup: &Setup, collector: &mut Collector) -> Result<u8, Failure> {
    let heading = if setup.options.classic.is_some() { "[Oclgrind] Failed to launch target application\n" } else { "" };
    let cannot_run = |error| Failure::bad_input(format_args!("{heading}cannot run `{}`: {error}", words[0].display()));
    let relay = child::Relay::new().map_err(cannot_run)?;
    let unwritable = |error| Failure::bad_input(Scratch::complaint(error));
    let folder = Scratch::new().map_err(unwritable)?;
    let path = folder.path();
    if linux::forbids_code(path) {
        return Err(Failure::bad_input("the temporary folder is mounted with `noexec`; TMPDIR names another"));
    }
    let json = serde_json::to_vec(setup)
        .map_err(|error| Failure::bad_input(format_args!("an option is not UTF-8: {error}")))?;
    driver::write(path, driver::OWN_NAMES)
        .and_then(|()| fs::write(path.join(Setup::FILE), json))
        .and_then(|()| fs::write(path.join(Record::SEAL), ""))
        .map_err(unwritable)?;
    let mut journal = BufReader::new(File::create_new(path.join(Record::FILE)).map_err(unwritable)?);

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env(RUN_VARIABLE, path).env("OCL_ICD_VENDORS", path);
    // These would add other platforms, or pick one that is not there.
    for name in ["OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM", "PYOPENCL_TEST"] {
        command.env_remove(name);
    }
    // PyOpenCL would ask which device to use, and its cache would bypass `--build-options`.
    command.env("PYOPENCL_CTX", "0").env("PYOPENCL_NO_CACHE", "1");
    let child = relay.start(command).map_err(cannot_run)?;
    let mut lost = None;
    let status = loop {
        let status = child.wait(PAUSE);
        lost = collector.read(&mut journal).err().or(lost);
        if let Some(status) = status {
            break status;
        }
    };
    if !path.join(Record::SEAL).exists() {
        let advice = "the temporary folder was full, or was removed; TMPDIR names another";
        collector.session.take_failure(Failure::bad_input(format_args!("results were lost: {advice}")));
    } else if let Some(error) = lost {
        let message = format!("results were lost: {error}");
        collector.session.take_failure(Failure { status: Status::OurFault, message });
    }
    Ok(status)
}
