//! Appends to a file from inside a program that may close any descriptor, and give its number to another file.

use crate::linux;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

trait Sink: Write + AsRawFd + Send {}
impl<T: Write + AsRawFd + Send> Sink for T {}

pub struct Appender {
    /// With the identity that it had when it was opened.
    sink: Option<(Box<dyn Sink>, linux::Identity)>,
    /// What is opened once the program has closed the sink.
    path: PathBuf,
}

impl Appender {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut appender = Self { sink: None, path: std::path::absolute(path)? };
        appender.reopen().map(|()| appender)
    }

    /// Writes to the socket for as long as the program leaves that open, and then to the file.
    pub fn with_spare(socket: &UnixStream, path: PathBuf) -> io::Result<Self> {
        let mut appender = Self { sink: None, path };
        appender.adopt(socket.try_clone()?).map(|()| appender)
    }

    fn reopen(&mut self) -> io::Result<()> {
        // A copy is never 0, 1 or 2, to which the program may go on printing after it has closed them.
        self.adopt(File::options().create(true).append(true).open(&self.path)?.try_clone()?)
    }

    fn adopt(&mut self, sink: impl Sink + 'static) -> io::Result<()> {
        self.sink = Some(linux::identity(&sink).map(|identity| (Box::new(sink) as _, identity))?);
        Ok(())
    }

    /// A number that has become the program's must not be written to, nor closed.
    fn abandon_if_closed(&mut self) {
        std::mem::forget(self.sink.take_if(|(sink, known)| !linux::identity(&**sink).is_ok_and(|now| now == *known)));
    }

    /// In one piece, as other processes may append too.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.abandon_if_closed();
        if self.sink.is_none() {
            self.reopen()?;
        }
        self.sink.iter_mut().try_for_each(|(sink, _)| sink.write_all(bytes))
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        self.abandon_if_closed();
    }
}
