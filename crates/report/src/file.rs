//! Writes a report to a file, in the format that its extension names.

use crate::shard::ShardRecord;
use crate::{Finding, LaunchRecord, Report, junit, sarif, suppress};
use serde::Serialize;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The version of the JSON format. Keys may be added within a version, but none is removed or changed.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    format: Format,
}

#[derive(Clone, Copy, Debug)]
enum Format {
    Json,
    Sarif,
    Junit,
    Suppressions,
    Page,
    Coverage,
}

/// A profile, in each of the formats that can hold it.
pub struct ProfileViews {
    pub json: serde_json::Value,
    pub page: String,
    pub coverage: String,
}

#[derive(Serialize)]
struct Json<'a> {
    schema: u32,
    findings: &'a [Finding],
    launches: &'a [LaunchRecord],
    errors: &'a [String],
    suppressed: &'a [Finding],
    unused_suppressions: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<ShardRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<&'a serde_json::Value>,
}

impl ReportFile {
    /// Fails at once for a path that could not be written after the run.
    pub fn new(path: PathBuf) -> Result<Self, String> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let endings = [
            (".sarif", Format::Sarif),
            (".sarif.json", Format::Sarif),
            (".json", Format::Json),
            (".xml", Format::Junit),
            (".html", Format::Page),
            (".info", Format::Coverage),
            (".lcov", Format::Coverage),
        ];
        let found = endings.into_iter().find(|(ending, _)| name.ends_with(ending));
        Self::with_format(
            path,
            found.ok_or("the name must end in .json, .sarif or .xml, or for a profile .html, .info or .lcov")?.1,
        )
    }

    pub fn needs_profile(&self) -> bool {
        matches!(self.format, Format::Page | Format::Coverage)
    }

    /// For rules that suppress every finding of the run.
    pub fn of_suppressions(path: PathBuf) -> Result<Self, String> {
        Self::with_format(path, Format::Suppressions)
    }

    fn with_format(path: PathBuf, format: Format) -> Result<Self, String> {
        let file = Self { path, format };
        if !file.folder().is_dir() {
            return Err(format!("the folder `{}` does not exist", file.folder().display()));
        }
        if file.path.exists() && !file.path.is_file() {
            return Err("it is not a plain file".into());
        }
        Ok(file)
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
    }

    /// The file appears whole or not at all.
    pub fn write(&self, report: &Report) -> io::Result<()> {
        let mut out = kernlens_system::Staged::new(&self.path)?;
        let views = || report.profile.as_ref().ok_or_else(|| io::Error::other("only a profile has this format"));
        match self.format {
            Format::Page => out.write_all(views()?.page.as_bytes())?,
            Format::Coverage => out.write_all(views()?.coverage.as_bytes())?,
            Format::Json => {
                let json = Json {
                    schema: SCHEMA,
                    findings: report.findings(),
                    launches: &report.launches,
                    errors: &report.errors,
                    suppressed: report.suppressed(),
                    unused_suppressions: report.unused_suppressions().collect(),
                    shard: report.shard_record(),
                    profile: report.profile.as_ref().map(|views| &views.json),
                };
                serde_json::to_writer_pretty(&mut out, &json)?;
                writeln!(out)?;
            }
            Format::Sarif => writeln!(out, "{:#}", sarif::document(report))?,
            Format::Junit => junit::write(report, &mut out)?,
            Format::Suppressions => out.write_all(suppress::baseline(report).as_bytes())?,
        }
        out.finish()
    }
}
