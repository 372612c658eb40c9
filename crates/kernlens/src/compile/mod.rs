//! `kernlens compile`.

mod mali;
mod outputs;
mod words;

use crate::console;
use crate::malioc::estimates::EstimateOptions;
use crate::status::{Failure, Status};
use clap::{CommandFactory, Parser, ValueEnum, value_parser};
use kernlens_compile::flags::help;
use kernlens_compile::resources::Report;
use kernlens_compile::{Compiled, Product, Request, Target};
use kernlens_front::{BuildOptions, Source};
use kernlens_system::read;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use words::Words;

/// PGI's flags have one dash, which clap would read as a run of letters, so the words are sorted before it sees them.
#[derive(clap::Args)]
#[command(disable_help_flag = true, disable_version_flag = true, override_help = Options::command().render_help())]
pub struct Compile {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// Compile kernels for NVIDIA, AMD, x86 or SPIR-V, or estimate their cost on Mali
#[derive(Parser)]
#[command(name = "kernlens", bin_name = "kernlens compile", version, args_override_self = true)]
#[command(after_help = crate::help::COMPILE)]
struct Options {
    /// OpenCL C or C++ for OpenCL, and several files are linked; for Mali, also GLSL and SPIR-V
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Write the binary here; with several targets, each gets its name before the extension
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write the binary to a file named after the first input
    #[arg(short = 'c')]
    compile_only: bool,

    /// Give assembly with source lines: on stdout, or to the file of -o
    #[arg(short = 'S')]
    assembly: bool,

    /// OpenCL build options, such as "-DTILE=16 -Iinclude -cl-std=CL2.0"
    #[arg(long, value_name = "OPTIONS")]
    build_options: Vec<String>,

    /// How the resource report is printed
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Table)]
    format: Format,

    /// Write the resource report to a JSON file too
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Show what changed since this report, and exit with 1 if something got worse
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,

    /// How much worse a figure may get
    #[arg(long, value_name = "PERCENT", default_value = "0", requires = "baseline", value_parser = percent)]
    tolerance: f64,

    /// The work-group size for occupancy, where a kernel does not require one
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u64).range(1..=1024))]
    group_size: u64,

    #[command(flatten)]
    mali: EstimateOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Table,
    Json,
    None,
}

/// For its man page and completions.
pub fn options() -> clap::Command {
    Options::command()
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or("give a percentage, such as 5")
}

impl Compile {
    pub fn run(self) -> Status {
        self.attempt().unwrap_or_else(|failure| console::fail(failure.status, failure.message))
    }

    fn attempt(self) -> Result<Status, Failure> {
        let Words { flags, build_options, own, help_topics } = Words::sort(self.words, Options::command())?;
        if let Some(topics) = help_topics {
            let texts: Result<String, _> = topics.iter().map(|topic| help::for_flag(topic)).collect();
            let all = || format!("{}{}", Options::command().render_help(), help::for_all());
            return console::print_text(if topics.is_empty() { all() } else { texts.map_err(Failure::bad_input)? })
                .map(|()| Status::Clean);
        }
        if flags.is_on("-V") {
            console::print_text(Options::command().render_version())?;
            if own.is_empty() {
                return Ok(Status::Clean);
            }
        }
        let options = Options::parse_from([OsString::new()].into_iter().chain(own));
        let estimates = mali::Estimates::make(&options, &flags, &build_options)?;
        if let Some(status) = estimates.failure.filter(|_| estimates.is_empty()) {
            return Ok(status);
        }
        let is_estimate_only = !estimates.is_empty() && options.output.is_none() && !options.compile_only;
        let implied = if is_estimate_only { "none" } else { options.implied_target() };
        let targets = kernlens_compile::select_targets(&flags, implied)?;
        kernlens_compile::notes(&flags, &targets).iter().for_each(console::note);
        let request = Request {
            sources: options.files.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?,
            options: BuildOptions::from_words(build_options)?,
            flags,
            product: options.product(),
            group_size: options.group_size,
            measures: options.prints_report() || options.report.is_some() || options.baseline.is_some(),
        };
        options.build(&request, &targets, &estimates)
    }
}

impl Options {
    fn implied_target(&self) -> &'static str {
        let extension = self.output.as_ref().and_then(|path| path.extension()).map(|it| it.to_ascii_lowercase());
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("ptx") => "tesla",
            Some("hsaco") => "radeon",
            Some("spv" | "spvasm") => "spirv",
            Some("klp") => "klp",
            _ => "host",
        }
    }

    fn product(&self) -> Product {
        match (self.assembly, self.output.is_some() || self.compile_only) {
            (true, _) => Product::Assembly,
            (false, true) => Product::Binary,
            (false, false) => Product::Nothing,
        }
    }

    fn uses_stdout(&self) -> bool {
        self.output.as_ref().map_or(self.assembly && !self.compile_only, |path| path == Path::new(outputs::STDOUT))
    }

    fn prints_report(&self) -> bool {
        self.format != Format::None && !self.uses_stdout() && self.report.as_deref() != Some(outputs::STDOUT.as_ref())
    }

    fn path_for(&self, target: &Target, is_alone: bool) -> PathBuf {
        let extension = target.extension(self.assembly);
        let named = || Path::new(self.files[0].file_name().unwrap_or_default()).with_extension(extension);
        match self.output.clone().unwrap_or_else(named) {
            _ if self.uses_stdout() => outputs::STDOUT.into(),
            path if is_alone || path.starts_with("/dev") => path,
            path => path.with_extension(format!("{target}.{extension}")),
        }
    }

    fn build(&self, request: &Request, targets: &[Target], estimates: &mali::Estimates) -> Result<Status, Failure> {
        let bad_baseline =
            |path: &Path, reason| Failure::bad_input(format!("cannot compare with `{}`: {reason}", path.display()));
        let read =
            |path| Report::from_json(&read::text(path, read::MAX_REPORT_SIZE).map_err(|error| error.to_string())?);
        let compared = self.baseline.as_ref().filter(|_| !targets.is_empty());
        let old = compared.map(|path| read(path).map_err(|it| bad_baseline(path, it))).transpose()?;

        let (mut builds, mut kernels, mut said) = (Vec::new(), Vec::new(), BTreeSet::new());
        for target in targets {
            let compiled = request.compile(target)?;
            let Compiled { log, notes, feedback, .. } = &compiled;
            // Targets have most warnings and notes in common.
            let mut is_new = |text: &&String| !text.is_empty() && said.insert(text.to_string());
            Some(log).filter(&mut is_new).iter().for_each(console::say);
            notes.iter().filter(is_new).for_each(console::note);
            if !feedback.is_empty() {
                (targets.len() > 1).then(|| console::note(format_args!("for {target}")));
                console::say(feedback.trim_end());
            }
            kernels.extend_from_slice(&compiled.kernels);
            builds.extend((request.product != Product::Nothing).then(|| (target.clone(), compiled)));
        }
        if request.product == Product::Binary {
            kernlens_compile::unify(&mut builds)?;
        }
        let is_alone = builds.len() == 1;
        let mut files: Vec<_> =
            builds.into_iter().map(|(target, it)| (self.path_for(&target, is_alone), it.product)).collect();
        let report = Report::new(kernels);
        let compare = |(path, old): (&PathBuf, Report)| {
            report.changes_since(&old, self.tolerance).map_err(|it| bad_baseline(path, it))
        };
        let changes = self.baseline.as_ref().zip(old).map(compare).transpose()?;
        let json = estimates.add_to_json(report.to_json());
        files.extend(self.report.clone().map(|path| (path, json.clone().into_bytes())));
        outputs::write_all(&files, &self.files)?;
        if self.prints_report() || (targets.is_empty() && self.format != Format::None) {
            let tables = (!targets.is_empty()).then(|| report.to_string());
            console::print_text(if self.format == Format::Json { json } else { estimates.add_to_text(self, tables) })?;
        }

        let mut status = Status::Clean;
        for change in changes.iter().flatten() {
            match change.is_regression {
                true => status = console::fail(Status::Findings, &change.text),
                false => console::note(&change.text),
            }
        }
        changes.filter(Vec::is_empty).inspect(|_| console::note("nothing has changed since the baseline"));
        Ok(status.max(estimates.compare(self)?))
    }
}
