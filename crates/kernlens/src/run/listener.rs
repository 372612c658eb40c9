//! Serves a driver that was loaded without the launcher. Its options are those of `run`, in a variable.

use super::collector::Collector;
use super::options::DeviceOptions;
use crate::console;
use crate::status::{Failure, Status};
use clap::Parser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::io::{self, Write};

const OPTIONS_VARIABLE: &str = "KERNLENS_OPTIONS";

#[derive(Parser)]
#[command(name = OPTIONS_VARIABLE, no_binary_name = true, args_override_self = true, disable_help_flag = true)]
struct Variable {
    #[command(flatten)]
    options: DeviceOptions,
}

pub fn listen() -> Status {
    serve().unwrap_or_else(|failure| console::fail(failure.status, failure.message))
}

fn serve() -> Result<Status, Failure> {
    let text = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let unclosed = || Failure::bad_input(format_args!("a quote is not closed in {OPTIONS_VARIABLE}"));
    let Variable { options } = Variable::parse_from(shlex::split(&text.to_string_lossy()).ok_or_else(unclosed)?);
    let setup = options.setup()?;
    let mut collector = Collector::new(&options.checks, &setup)?;
    let mut converse = || {
        // The program's end is what ends the listener, so that the summary is written after a Ctrl-C too.
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, std::sync::Arc::default())?;
        }
        writeln!(io::stdout(), "{}", serde_json::to_string(&setup)?)?;
        collector.read(&mut io::stdin().lock())
    };
    converse().map_err(|error| Failure { status: Status::OurFault, message: format!("results were lost: {error}") })?;
    Ok(collector.conclude())
}
