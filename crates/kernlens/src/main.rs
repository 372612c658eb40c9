//! The command line.

mod cc;
mod check;
mod compile;
mod console;
mod doctor;
mod help;
mod install;
mod links;
mod malioc;
mod manual;
mod merge;
mod oclgrind;
mod options;
mod pgi_flags;
mod profile;
mod progress;
mod run;
mod session;
mod signals;
mod sim;
mod status;
mod verdict;

use clap::{Parser, Subcommand};
use status::Status;
use std::process::ExitCode;

/// Tells whether a GPU kernel is right, with no GPU at hand.
#[derive(Parser)]
#[command(name = "kernlens", version, propagate_version = true, after_help = help::top())]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Check kernels with no launch file and no host program
    #[command(after_help = help::check(), args_override_self = true)]
    Check(Box<check::Check>),
    /// Run the launches that .sim files describe, under every check
    #[command(after_help = help::sim(), args_override_self = true)]
    Sim(Box<sim::Sim>),
    /// Run any OpenCL program on the checking device
    #[command(after_help = help::run(), args_override_self = true)]
    Run(Box<run::Run>),
    /// Count what a launch would cost on a GPU, line by line
    #[command(after_help = help::profile(), args_override_self = true)]
    Profile(Box<profile::Command>),
    /// Compile kernels for NVIDIA, AMD, x86 or SPIR-V, or estimate their cost on Mali
    Compile(compile::Compile),
    /// Compile and link C, C++ and Fortran, with OpenACC and PGI's flags
    Cc(cc::Cc),
    /// Debug kernels from an editor, over the Debug Adapter Protocol on stdin and stdout
    #[command(after_help = help::DAP)]
    Dap,
    /// Join the reports of several runs, or of the shards of one
    #[command(after_help = help::MERGE)]
    Merge(merge::Merge),
    /// Write out the OpenCL driver, for use without `run`
    #[command(after_help = help::DRIVER)]
    Driver(run::WriteDriver),
    #[command(name = kernlens_device::LISTEN_COMMAND, hide = true)]
    Listen(run::Listen),
    /// Make links by which kernlens stands in for the tools that it replaces
    #[command(after_help = help::LINKS)]
    Links(links::Links),
    /// Put kernlens into a folder, with its libraries, headers, man pages and completions
    #[command(after_help = help::INSTALL)]
    Install(install::Install),
    /// Print a script that makes a shell complete commands and options
    #[command(after_help = help::COMPLETIONS)]
    Completions(manual::Completions),
    /// Say what is installed, what is missing and how to get it
    #[command(after_help = help::DOCTOR)]
    Doctor,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == kernlens_front::worker::COMMAND) {
        return kernlens_front::worker::serve(&arguments[2..])
            .map_or_else(|error| console::fail(Status::OurFault, error), |()| Status::Clean)
            .into();
    }
    std::panic::set_hook(Box::new(|panic| {
        console::fail(
            Status::OurFault,
            format_args!("internal error: {panic}\nThis is a bug in kernlens, not in your kernel."),
        );
    }));
    let run = || match arguments.first().and_then(|name| links::find(name.as_ref())) {
        Some(tool) => tool(arguments),
        None => CommandLine::parse_from(arguments).command.run(),
    };
    signals::end_tidily();
    let code = std::panic::catch_unwind(run).unwrap_or(Status::OurFault.into());
    signals::end_if_signalled();
    code
}

impl Command {
    fn run(self) -> ExitCode {
        let status = match self {
            Self::Run(run) => return run.run(ExitCode::from),
            Self::Driver(driver) => driver.run(),
            Self::Listen(listen) => listen.run(),
            Self::Sim(sim) => sim.run(),
            Self::Check(check) => check.run(),
            Self::Profile(profile) => profile.run(),
            Self::Compile(compile) => compile.run(),
            Self::Cc(cc) => cc.run(),
            Self::Dap => std::env::current_exe()
                .and_then(kernlens_debug::dap::serve)
                .map_or_else(|error| console::fail(Status::BadInput, error), |()| Status::Clean),
            Self::Merge(merge) => merge.run(),
            Self::Links(links) => links.run(),
            Self::Install(install) => install.run(),
            Self::Completions(completions) => completions.run(),
            Self::Doctor => doctor::run(),
        };
        status.into()
    }
}
