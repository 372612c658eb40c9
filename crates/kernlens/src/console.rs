//! Results go to stdout, and everything else to stderr.

use crate::status::{Failure, Status};
use std::fmt::Display;
use std::io::{self, Write};

/// Colours are dropped unless stderr is a terminal. If it is closed, there is nobody to tell.
pub fn say(text: impl Display) {
    let _ = anstream::stderr().lock().write_all(format!("{text}\n").as_bytes());
}

pub fn warn(text: impl Display) {
    say(format_args!("\x1b[1;33mwarning\x1b[0m: {text}"));
}

pub fn note(text: impl Display) {
    say(format_args!("\x1b[1mnote\x1b[0m: {text}"));
}

pub fn fail(status: Status, text: impl Display) -> Status {
    say(format_args!("\x1b[1;31merror\x1b[0m: {text}"));
    status
}

/// For a command whose whole work is to print this.
pub fn answer(text: impl AsRef<[u8]>) -> Status {
    print_text(text).map_or_else(|failure| failure.tell(false), |()| Status::Clean)
}

pub fn print_text(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    print(|out| out.write_all(text.as_ref())).map_err(unwritten)
}

/// For when [`print`] has failed.
pub fn unwritten(error: std::io::Error) -> Failure {
    Failure::bad_input(format_args!("cannot write the results: {error}"))
}

/// A reader that has gone away, as `head` does, is no error: the checks still count.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
