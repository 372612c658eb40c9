//! The command lines of Oclgrind.

use crate::sim::Sim;
use clap::Parser;
use std::ffi::OsString;
use std::process::ExitCode;

/// Runs the launch that a .sim file describes
#[derive(Parser)]
#[command(name = "kernlens", version, args_override_self = true)]
struct KernelCommandLine {
    #[command(flatten)]
    sim: Sim,
}

pub fn kernel_main(arguments: Vec<OsString>) -> ExitCode {
    KernelCommandLine::parse_from(arguments).sim.run().into()
}
