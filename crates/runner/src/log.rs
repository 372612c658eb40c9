//! Oclgrind's log. Scripts fail a run whose log is not empty, so it holds nothing but findings.

use crate::Classic;
use kernlens_system::Appender;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub struct Log {
    /// Otherwise stderr.
    file: Option<Appender>,
    entries: usize,
    most: usize,
}

/// Several processes may share the file, so each entry is appended in one piece. The first empties it, or says that
/// it cannot.
fn open_log(path: &Path, empties: bool) -> Option<Appender> {
    let emptied = if empties { File::create(path).map(drop) } else { Ok(()) };
    let file = emptied.and_then(|()| Appender::open(path));
    if file.is_err() && empties {
        say(&format!("Oclgrind: Unable to open log file '{}'\n", path.display()));
    }
    file.ok()
}

/// If stderr is closed, there is nobody to tell.
pub fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

impl Log {
    pub fn new(classic: &Classic) -> Self {
        let file = classic.log.as_ref().and_then(|path| open_log(path, !classic.is_log_open));
        Self { file, entries: 0, most: classic.max_errors }
    }

    /// How many more entries would be written, counting the one that says that there are too many.
    pub fn room(&self) -> usize {
        self.most.saturating_add(1).saturating_sub(self.entries)
    }

    pub fn add(&mut self, entry: &str) {
        match self.room() {
            0 => return,
            1 => self.write(&format!("\nOclgrind: {} errors generated - suppressing further errors\n\n", self.most)),
            _ => self.write(entry),
        }
        self.entries += 1;
    }

    /// For what does not count towards the limit.
    pub fn write(&mut self, text: &str) {
        if self.file.as_mut().is_none_or(|file| file.append(text.as_bytes()).is_err()) {
            say(text);
        }
    }
}
