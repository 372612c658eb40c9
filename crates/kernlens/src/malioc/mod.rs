//! The command line of Arm's `malioc`.

pub mod estimates;

use crate::console;
use crate::status::{Failure, Status};
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};
use estimates::EstimateOptions;
use kernlens_front::{BuildOptions, Source};
use kernlens_mali::output::{self, catalogue, classic, json};
use kernlens_mali::{CORES, Error, Outcome};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const HELP: &str = "\
OpenCL's build options (-cl-std=CL2.0, -cl-fast-relaxed-math, -w, ...) may stand anywhere.

Exit status:
  0  done
  1  the source does not compile, or a figure is worse than in the baseline
  2  a bad option, or another fault of configuration
  3  a feature that kernlens lacks, or an internal error";

/// The letters that malioc has for the options that are shared with `kernlens compile`.
const LETTERS: [(&str, char); 11] = [
    ("cores", 'c'),
    ("names", 'n'),
    ("vertex", 'v'),
    ("tessellation_control", 't'),
    ("tessellation_evaluation", 'e'),
    ("geometry", 'g'),
    ("fragment", 'f'),
    ("compute", 'C'),
    ("kernel", 'k'),
    ("constants", 'S'),
    ("detailed", 'd'),
];

/// Estimates what a shader or an OpenCL kernel costs on a Mali GPU. This is kernlens, not Arm's compiler
#[derive(Parser)]
#[command(name = "malioc", args_override_self = true, after_help = HELP)]
struct CommandLine {
    /// Texts, which are joined in order, or one SPIR-V module; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["list", "info", "version"])]
    files: Vec<PathBuf>,

    /// List the cores and their APIs
    #[arg(short, long, conflicts_with = "info")]
    list: bool,

    /// Show a core's language versions and extensions
    #[arg(short, long)]
    info: bool,

    /// The input is text [default, unless it starts as SPIR-V does]
    #[arg(short = 's', long, conflicts_with = "spirv")]
    essl: bool,

    /// The input is SPIR-V
    #[arg(short = 'p', long)]
    spirv: bool,

    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,

    /// Search a folder for included files
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<String>,

    /// OpenCL build options, such as "-DTILE=16 -cl-std=CL2.0"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Vec<String>,

    /// How the report is printed
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,

    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show what changed since this JSON report, and exit with 1 if something got worse
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,

    /// How much worse a figure may get
    #[arg(long, value_name = "PERCENT", default_value = "0", requires = "baseline", value_parser = crate::compile::percent)]
    tolerance: f64,

    /// Print the version
    #[arg(long)]
    version: bool,

    #[command(flatten)]
    estimates: EstimateOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let lettered = |command: clap::Command, (id, letter)| command.mut_arg(id, |option| option.short(letter));
    let command = LETTERS.into_iter().fold(CommandLine::command(), lettered).mut_arg("names", |it| it.short_alias('y'));
    let matches = command.get_matches_from(gather_build_options(arguments));
    let command_line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    command_line.run().unwrap_or_else(|failure| console::fail(failure.status, failure.message)).into()
}

/// A bare `-cl-std=CL2.0` would read as `-c l-std=CL2.0`, so each build option is handed to `--build-options`.
fn gather_build_options(arguments: Vec<OsString>) -> Vec<OsString> {
    let (mut gathered, mut words) = (Vec::new(), arguments.into_iter());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let is_prefixed = ["-cl-", "-W", "-O", "-U", "-std=", "-pedantic"].iter().any(|start| text.starts_with(start));
        let is_whole = text == "-w" || (text.starts_with("-f") && BuildOptions::parse(&text).is_ok());
        match text.as_str() {
            "--" | "--ignore_rest" => gathered.extend(["--".into()].into_iter().chain(&mut words)),
            "--build-options" => gathered.extend([word].into_iter().chain(words.next())),
            "-include" | "-U" => {
                let value = words.next().unwrap_or_default().to_string_lossy().replace('\'', r"'\''");
                gathered.push(format!("--build-options={text} '{value}'").into());
            }
            _ if is_prefixed || is_whole => gathered.push(format!("--build-options={text}").into()),
            _ => gathered.push(word),
        }
    }
    gathered
}

fn read_source(path: &Path) -> Result<Source, Failure> {
    if path != Path::new("-") {
        return Ok(Source::read(path)?);
    }
    let bytes = kernlens_system::read::stream(std::io::stdin(), kernlens_front::MAX_SOURCE_SIZE)
        .map_err(|error| Failure::bad_input(format_args!("cannot read standard input: {error}")))?;
    Ok(Source::from_text("<stdin>", bytes))
}

impl CommandLine {
    fn run(&self) -> Result<Status, Failure> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let mut options: Vec<_> = defines.chain(self.include_folders.iter().map(|it| format!("-I{it}"))).collect();
        for text in &self.build_options {
            options.extend(BuildOptions::split(text)?);
        }
        let mut job = self.estimates.job(options)?;
        job.cores.extend(job.cores.is_empty().then_some(&CORES[0]));
        let is_json = self.format == Format::Json;
        let answer = match job.cores[..] {
            _ if self.version => Some(output::banner()),
            _ if self.list => Some(if is_json { catalogue::list_json() } else { catalogue::list_text() }),
            [core] if self.info => Some(if is_json { catalogue::info_json(core) } else { catalogue::info_text(core) }),
            _ if self.info => return Err(Failure::bad_input("--info describes one core")),
            _ => None,
        };
        if let Some(text) = answer {
            return self.write(&text).map(|()| Status::Clean);
        }
        let baseline = self.baseline.as_deref().map(estimates::read_baseline).transpose()?;
        job.sources = self.files.iter().map(|path| read_source(path)).collect::<Result<_, _>>()?;
        job.is_spirv = self.spirv;
        let outcome = job.run()?;
        let status = self.report(&outcome)?;
        match self.baseline.as_deref().zip(baseline).filter(|_| !outcome.reports.is_empty()) {
            Some((path, old)) => Ok(status.max(estimates::compare(path, &old, &outcome.reports, self.tolerance)?)),
            None => Ok(status),
        }
    }

    fn report(&self, outcome: &Outcome) -> Result<Status, Failure> {
        outcome.warnings.iter().for_each(console::warn);
        match (self.format, &outcome.reports[..]) {
            (Format::Json, []) => self.write(&json::errors(&outcome.failures))?,
            (Format::Json, reports) => self.write(&json::performance(reports))?,
            (Format::Text, []) => {}
            (Format::Text, reports) => self.write(&classic::text(reports, self.estimates.extras()))?,
        }
        // Errors in a document on stdout are in plain sight. Those in a file are not.
        if self.format == Format::Text || self.output.is_some() || !outcome.reports.is_empty() {
            estimates::say_failures(outcome);
        }
        // malioc's status for a source that does not compile is the one that we otherwise give to findings.
        let status = |error: &Error| if matches!(error, Error::Ours(_)) { Status::OurFault } else { Status::Findings };
        Ok(outcome.failures.iter().map(|(_, error)| status(error)).max().unwrap_or(Status::Clean))
    }

    fn write(&self, text: &str) -> Result<(), Failure> {
        let Some(path) = &self.output else {
            let written = console::print(|out| out.write_all(text.as_bytes()));
            return written.map_err(|error| Failure::bad_input(format_args!("cannot write the report: {error}")));
        };
        let is_input =
            |input: &PathBuf| input.canonicalize().is_ok_and(|it| path.canonicalize().is_ok_and(|out| it == out));
        if self.files.iter().any(is_input) {
            return Err(Failure::bad_input(format_args!("the report would overwrite the input `{}`", path.display())));
        }
        kernlens_system::write_whole(path, text)
            .map_err(|it| Failure::bad_input(format_args!("cannot write `{}`: {it}", path.display())))
    }
}
