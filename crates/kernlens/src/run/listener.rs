//! Serves a driver that was loaded without the launcher. Its options are those of `run`, in a variable.

use super::collector::Collector;
use super::driver::OCLGRIND_NAMES;
use super::options::DeviceOptions;
use crate::status::{Failure, Status};
use clap::Parser;
use kernlens_system::linux;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::io::{self, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::parent_id;
use std::path::PathBuf;

const OPTIONS_VARIABLE: &str = "KERNLENS_OPTIONS";

#[derive(Parser)]
#[command(name = OPTIONS_VARIABLE, no_binary_name = true, args_override_self = true, disable_help_flag = true)]
struct Variable {
    #[command(flatten)]
    options: DeviceOptions,
}

#[derive(clap::Args)]
pub struct Listen {
    /// The file that the driver was loaded from.
    library: Option<PathBuf>,
}

impl Listen {
    pub fn run(self) -> Status {
        let is_classic = self.library.is_some_and(|library| library.ends_with(OCLGRIND_NAMES[0]));
        serve(is_classic).unwrap_or_else(|failure| failure.tell(is_classic))
    }
}

fn serve(is_classic: bool) -> Result<Status, Failure> {
    let text = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let unclosed = || Failure::bad_input(format_args!("a quote is not closed in {OPTIONS_VARIABLE}"));
    let Variable { mut options } = Variable::parse_from(shlex::split(&text.to_string_lossy()).ok_or_else(unclosed)?);
    if is_classic {
        options.checks.defaults = crate::oclgrind::defaults()?;
    }
    let setup = options.setup()?;
    let mut collector = Collector::new(&options, &setup)?;
    let mut converse = || {
        // The program's end is what ends the listener, so that the summary is written after a Ctrl-C too.
        crate::signals::outlive();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, std::sync::Arc::default())?;
        }
        let (program, spare) = (parent_id(), linux::memory_file(&[])?);
        let path = format!("/proc/{}/fd/{}", std::process::id(), spare.as_raw_fd());
        writeln!(io::stdout(), "{}", serde_json::to_string(&(&setup, path))?)?;
        let mut has_ended = collector.read(&mut io::stdin().lock())?;
        let mut spare = BufReader::new(spare);
        while !has_ended {
            let has_died = parent_id() != program;
            has_ended = collector.read(&mut spare)? || has_died;
            std::thread::sleep(super::PAUSE);
        }
        io::Result::Ok(())
    };
    converse().map_err(|error| Failure { status: Status::OurFault, message: format!("results were lost: {error}") })?;
    Ok(collector.conclude())
}
