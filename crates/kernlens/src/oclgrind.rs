//! The command lines of Oclgrind. `docs/oclgrind.md` says what is the same and what is not.

use crate::console;
use crate::options::CheckOptions;
use crate::run::Run;
use crate::sim::Sim;
use crate::status::{Failure, Status};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, Args, Parser};
use kernlens_runner::{OCLGRIND_VERSION, RunOptions};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

const AFTER_HELP: &str = "This is kernlens, standing in for Oclgrind. Each of Oclgrind's options can also be set by \
    its OCLGRIND_ variable.";

/// Runs the launch that a .sim file describes
#[derive(Parser)]
#[command(name = "oclgrind-kernel", override_usage = "oclgrind-kernel [OPTIONS] simfile")]
#[command(args_override_self = true, after_help = AFTER_HELP)]
struct KernelCommandLine {
    #[arg(required = true, value_name = "simfile")]
    file: Option<PathBuf>,

    /// Print all of global memory after the launch
    #[arg(short, long)]
    global_mem: bool,

    #[command(flatten)]
    options: CheckOptions,

    #[command(flatten)]
    version: Version,
}

/// Runs an OpenCL program on the checking device
#[derive(Parser)]
#[command(name = "oclgrind", override_usage = "oclgrind [OPTIONS] COMMAND")]
#[command(args_override_self = true, after_help = AFTER_HELP)]
#[command(mut_arg("device", |arg| arg.hide(true)), mut_arg("device_type", |arg| arg.hide(true)))]
struct ProgramCommandLine {
    #[command(flatten)]
    run: Run,

    #[command(flatten)]
    version: Version,
}

#[derive(Args)]
#[command(version = "")]
struct Version {
    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),
}

pub fn defaults() -> Result<RunOptions, Failure> {
    RunOptions::of_oclgrind().map_err(|cause| Failure::bad_input(format_args!("Oclgrind: {cause}")))
}

/// On failure the message has been shown.
fn parse<C: Parser>(arguments: Vec<OsString>) -> Result<(C, RunOptions), Status> {
    let command = C::command().disable_version_flag(true);
    let error = match command.try_get_matches_from(arguments).and_then(|matches| C::from_arg_matches(&matches)) {
        Ok(line) => return Ok((line, defaults().map_err(|failure| failure.tell(true))?)),
        Err(error) => error,
    };
    let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let is_missing = error.get(ContextKind::InvalidValue).is_some_and(|value| value.to_string().is_empty());
    Err(match error.kind() {
        ErrorKind::DisplayHelp => console::answer(error.to_string()),
        ErrorKind::DisplayVersion => console::answer(format!(
            "\nOclgrind {OCLGRIND_VERSION}\n\nThis is kernlens {}, standing in for it.\n\n",
            env!("CARGO_PKG_VERSION")
        )),
        ErrorKind::UnknownArgument if argument.starts_with('-') => refuse(&format!("Unrecognised option '{argument}'")),
        ErrorKind::UnknownArgument => refuse(&format!("Unexpected positional argument '{argument}'")),
        ErrorKind::InvalidValue if is_missing => {
            refuse(&format!("Missing argument to {}", argument.split(' ').next().unwrap_or_default()))
        }
        _ => refuse(error.to_string().trim_end()),
    })
}

fn refuse(message: &str) -> Status {
    console::say(message);
    Status::BadInput
}

/// Oclgrind has one status for every failure.
fn exit_code(status: Status) -> ExitCode {
    if matches!(status, Status::Clean | Status::Interrupted) { status.into() } else { ExitCode::FAILURE }
}

pub fn kernel_main(arguments: Vec<OsString>) -> ExitCode {
    let run = |(KernelCommandLine { file, global_mem, mut options, .. }, defaults)| {
        options.defaults = defaults;
        Sim { files: file.into_iter().collect(), global_mem, shard: None, options }.run()
    };
    exit_code(parse(arguments).map_or_else(|status| status, run))
}

pub fn program_main(arguments: Vec<OsString>) -> ExitCode {
    let run = |(ProgramCommandLine { mut run, .. }, defaults)| {
        run.options.checks.defaults = defaults;
        run.run(exit_code)
    };
    parse(arguments).map_or_else(exit_code, run)
}
