//! Compilers that run as child processes: their limits, and why one has failed if its input is not the reason.

use crate::BuildError;
use kernlens_system::{Child, linux};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Output};
use std::time::Instant;

const SECONDS_VARIABLE: &str = "KERNLENS_COMPILE_SECONDS";
const MEMORY_VARIABLE: &str = "KERNLENS_COMPILE_MIB";
const DEFAULT_SECONDS: u64 = 60;
const DEFAULT_MIB: u64 = 8 << 10;

/// As LLVM, the C++ library and Rust say it.
const OUT_OF_MEMORY: [&str; 3] = ["LLVM ERROR: out of memory", "std::bad_alloc", "memory allocation of"];
const OUT_OF_SPACE: [&str; 3] = [": No space left on device", ": Disk quota exceeded", ": File too large"];

/// A compiler that reads the user's source. A few lines of macros can keep one busy for ever.
pub(crate) struct Parser {
    name: &'static str,
    child: Child,
    started: Instant,
}

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).ok().and_then(|text| text.trim().parse().ok()).filter(|&it| it > 0).unwrap_or(default)
}

impl Parser {
    pub fn start(name: &'static str, command: &mut Command) -> io::Result<Self> {
        // Naming the frames of a crash takes seconds, and leaves files behind if memory is short.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let (started, child) = (Instant::now(), Child::start_piped(command)?);
        let bytes = setting(MEMORY_VARIABLE, DEFAULT_MIB).saturating_mul(1 << 20);
        linux::confine(child.id(), setting(SECONDS_VARIABLE, DEFAULT_SECONDS), bytes);
        Ok(Self { name, child, started })
    }

    pub fn finish(self) -> Result<Output, BuildError> {
        let Self { name, child, started } = self;
        let output = child.output().map_err(|error| BuildError::Internal(format!("`{name}` failed: {error}")))?;
        let (seconds, log) = (setting(SECONDS_VARIABLE, DEFAULT_SECONDS), String::from_utf8_lossy(&output.stderr));
        // The kernel counts processor time in ticks, and so may be a little early.
        if output.status.signal() == Some(libc::SIGKILL) && started.elapsed().as_secs_f64() > 0.9 * seconds as f64 {
            return Err(BuildError::Exhausted(format!(
                "{name} passed the limit of {seconds} s for reading a source; {SECONDS_VARIABLE} raises it"
            )));
        } else if lacked_memory(output.status, &log) {
            let limit = setting(MEMORY_VARIABLE, DEFAULT_MIB);
            return Err(BuildError::Exhausted(format!(
                "{name} ran out of memory; its limit is {limit} MiB, which {MEMORY_VARIABLE} raises"
            )));
        }
        check_ending(name, output.status, &log)?;
        Ok(output)
    }
}

fn lacked_memory(status: ExitStatus, log: &str) -> bool {
    !status.success() && says(log, &OUT_OF_MEMORY)
}

/// Lines that quote the source are indented, and do not count.
fn says(log: &str, phrases: &[&str]) -> bool {
    let is_own = |line: &&str| !line.starts_with(' ') || line.starts_with("  what():");
    log.lines().filter(is_own).any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
}

/// Fails if the machine has stopped a program: a signal from outside, or a lack of memory or space.
pub fn check_ending(name: &str, status: ExitStatus, log: &str) -> Result<(), BuildError> {
    let exhausted = |what| Err(BuildError::Exhausted(format!("{name} ran out of {what}")));
    match status.signal() {
        _ if status.success() => Ok(()),
        Some(libc::SIGKILL) => Err(BuildError::Killed(format!("{name} was killed, perhaps for lack of memory"))),
        Some(libc::SIGHUP | libc::SIGINT | libc::SIGTERM) => {
            Err(BuildError::Killed(format!("{name} was killed by {status}")))
        }
        _ if lacked_memory(status, log) => exhausted("memory"),
        signal if signal == Some(libc::SIGXFSZ) || says(log, &OUT_OF_SPACE) => exhausted("disk space"),
        _ => Ok(()),
    }
}

/// clang reports any other crash itself, but cannot once its stack is used up.
pub fn check_nesting(status: ExitStatus, log: &str) -> Result<(), BuildError> {
    match status.signal() == Some(libc::SIGSEGV) && !log.contains("Stack dump") {
        true => Err(BuildError::Exhausted(
            "the source passes clang's limit on nesting; split its longest expression or `else if` chain".into(),
        )),
        false => Ok(()),
    }
}
