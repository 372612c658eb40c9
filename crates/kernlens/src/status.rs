//! Exit statuses, and which one each error gets.

use crate::console;
use kernlens_front::BuildError;
use std::process::ExitCode;

/// With several inputs, the greatest is the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    Findings = 1,
    BadInput = 2,
    OurFault = 3,
    /// What a shell shows for a program that Ctrl-C ended.
    Interrupted = 130,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Why an input could not be checked.
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn bad_input(message: impl ToString) -> Self {
        Self { status: Status::BadInput, message: message.to_string() }
    }

    /// Oclgrind's messages have no heading.
    pub fn tell(&self, is_classic: bool) -> Status {
        if !is_classic {
            return console::fail(self.status, &self.message);
        }
        console::say(&self.message);
        self.status
    }
}

impl From<kernlens_launch::SimError> for Failure {
    fn from(error: kernlens_launch::SimError) -> Self {
        Self::bad_input(error)
    }
}

impl From<kernlens_engine::Error> for Failure {
    fn from(error: kernlens_engine::Error) -> Self {
        let is_ours = matches!(error, kernlens_engine::Error::Unsupported(_));
        Self { status: if is_ours { Status::OurFault } else { Status::BadInput }, message: error.to_string() }
    }
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        match error {
            _ if error.is_ours() => Self { status: Status::OurFault, message: error.to_string() },
            BuildError::Invalid(log) => Self::bad_input(format_args!("Build failure:\n{log}")),
            _ => Self::bad_input(error),
        }
    }
}
