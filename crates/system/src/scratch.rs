//! A temporary folder that goes away also when a signal ends the process.

use crate::leftovers;
use std::io;
use std::path::{Path, PathBuf};

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        leftovers::with(|list| {
            let folder = tempfile::Builder::new().prefix("kernlens-").tempdir()?.keep();
            list.paths.push(folder.clone());
            Ok(Self(folder))
        })
    }

    /// It is absolute.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Words an error in making or filling one.
    pub fn complaint(error: io::Error) -> String {
        let folder = std::env::temp_dir();
        format!("cannot write to the temporary folder `{}`: {}; TMPDIR names another", folder.display(), error.kind())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
        leftovers::forget(&self.0);
    }
}
