//! A child process that does not outlive its owner.

use crate::leftovers;
use std::io;
use std::ops::{Deref, DerefMut};
use std::process::{self, Command, Output, Stdio};

pub struct Child {
    /// Only [`Self::output`] takes it.
    process: Option<process::Child>,
    id: u32,
}

impl Child {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let process = leftovers::with(|list| match list.refuses_children {
            true => Err(io::ErrorKind::Interrupted.into()),
            false => command.spawn().inspect(|process| list.children.push(process.id())),
        })?;
        Ok(Self { id: process.id(), process: Some(process) })
    }

    /// With stdout and stderr kept for [`Self::output`].
    pub fn start_piped(command: &mut Command) -> io::Result<Self> {
        Self::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    pub fn output(mut self) -> io::Result<Output> {
        self.process.take().expect("it is taken once").wait_with_output()
    }
}

impl Deref for Child {
    type Target = process::Child;

    fn deref(&self) -> &Self::Target {
        self.process.as_ref().expect("it is there until the end")
    }
}

impl DerefMut for Child {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.process.as_mut().expect("it is there until the end")
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            // Both do nothing once it has been waited for.
            let _ = process.kill();
            let _ = process.wait();
        }
        leftovers::with(|list| list.children.retain(|&child| child != self.id));
    }
}
