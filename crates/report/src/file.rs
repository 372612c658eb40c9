//! Writes a report to a file, in the format that its extension names.

use crate::Report;
use serde::Serialize;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The version of the JSON format. Keys may be added within a version, but none is removed or changed.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
}

#[derive(Serialize)]
struct Versioned<'a> {
    schema: u32,
    #[serde(flatten)]
    report: &'a Report,
}

impl ReportFile {
    /// Fails at once for a path that could not be written after the run.
    pub fn new(path: PathBuf) -> Result<Self, String> {
        let file = Self { path };
        if !file.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Err("the name must end in .json".into());
        }
        if !file.folder().is_dir() {
            return Err(format!("the folder `{}` does not exist", file.folder().display()));
        }
        Ok(file)
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
    }

    /// The file appears whole or not at all.
    pub fn write(&self, report: &Report) -> io::Result<()> {
        let mut file =
            tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(self.folder())?;
        let mut out = BufWriter::new(&mut file);
        serde_json::to_writer_pretty(&mut out, &Versioned { schema: SCHEMA, report })?;
        out.write_all(b"\n")?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}
