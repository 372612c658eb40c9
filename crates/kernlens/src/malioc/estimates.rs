//! The options for Mali estimates that `malioc` and `kernlens compile` share.

use crate::console;
use crate::status::{Failure, Status};
use kernlens_mali::baseline::Baseline;
use kernlens_mali::output::Extras;
use kernlens_mali::{Api, Error, Job, Kind, Outcome, Report, Scale, Stage, TripCount, TripCounts};
use kernlens_pgo::Profile;
use kernlens_system::read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Mali estimates")]
pub struct EstimateOptions {
    /// Mali cores, with commas between them, or `all`
    #[arg(long = "core", value_name = "NAME")]
    pub cores: Vec<String>,

    /// A kernel, or an entry point of a SPIR-V module [default: all]
    #[arg(long = "name", alias = "spirv_entrypoint_name", value_name = "NAME")]
    names: Vec<String>,

    /// The input is a vertex shader [default: by its extension]
    #[arg(long, group = "stage")]
    vertex: bool,
    /// The input is a tessellation control shader
    #[arg(long = "tessellation_control", group = "stage")]
    tessellation_control: bool,
    /// The input is a tessellation evaluation shader
    #[arg(long = "tessellation_evaluation", group = "stage")]
    tessellation_evaluation: bool,
    /// The input is a geometry shader
    #[arg(long, group = "stage")]
    geometry: bool,
    /// The input is a fragment shader
    #[arg(long, group = "stage")]
    fragment: bool,
    /// The input is a compute shader
    #[arg(long, group = "stage")]
    compute: bool,
    /// The input is OpenCL C
    #[arg(long, group = "stage")]
    kernel: bool,

    /// The shader is for OpenGL ES [default for text]
    #[arg(long, group = "api")]
    opengles: bool,
    /// The shader is for Vulkan [default for SPIR-V]
    #[arg(long, group = "api")]
    vulkan: bool,
    /// The kernel is in this version of OpenCL C [default: 1.2]
    #[arg(long, group = "api", value_name = "VERSION", value_parser = ["1.0", "1.1", "1.2", "2.0", "3.0"])]
    opencl: Option<String>,

    /// Set a specialisation constant
    #[arg(long = "sconst", value_name = "ID=VALUE", value_parser = constant)]
    constants: Vec<(u32, String)>,

    /// Split arithmetic into its FMA, CVT and SFU units
    #[arg(long)]
    detailed: bool,

    /// Show the cycles and the live registers of each source line
    #[arg(long)]
    lines: bool,

    /// Show the operations that were counted
    #[arg(long)]
    listing: bool,

    /// How many rounds the loop at a line makes; without a line, every loop of unknown length
    #[arg(long = "trip-count", value_name = "[[FILE:]LINE=]ROUNDS")]
    trip_counts: Vec<TripCount>,

    /// Take trip counts from a profile that -Mpfi has recorded
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,

    /// The version of malioc whose scale Valhall's arithmetic cycles have: 8.8, the hardware's, or 7.7, half of it
    #[arg(long, value_name = "VERSION", default_value_t, env = "KERNLENS_CYCLE_SCALE", value_parser = scale)]
    cycle_scale: Scale,
}

fn constant(text: &str) -> Result<(u32, String), &'static str> {
    let parsed = text.split_once('=').and_then(|(id, value)| Some((id.parse().ok()?, value.to_owned())));
    parsed.ok_or("give a number and a value, such as 0=16")
}

fn scale(text: &str) -> Result<Scale, &'static str> {
    text.parse().map_err(|_| "give 7.7 or 8.8")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = if matches!(error, Error::Ours(_)) { Status::OurFault } else { Status::BadInput };
        Self { status, message: error.to_string() }
    }
}

impl EstimateOptions {
    /// All but the sources.
    pub fn job(&self, build_options: Vec<String>) -> Result<Job, Failure> {
        let kinds = [
            (self.vertex, Kind::Shader(Stage::Vertex)),
            (self.tessellation_control, Kind::Shader(Stage::TessellationControl)),
            (self.tessellation_evaluation, Kind::Shader(Stage::TessellationEvaluation)),
            (self.geometry, Kind::Shader(Stage::Geometry)),
            (self.fragment, Kind::Shader(Stage::Fragment)),
            (self.compute, Kind::Shader(Stage::Compute)),
            (self.kernel, Kind::Kernel),
        ];
        let apis = [(self.opengles, Api::OpenGlEs), (self.vulkan, Api::Vulkan), (self.opencl.is_some(), Api::OpenCl)];
        let version = self.opencl.iter().map(|version| format!("-cl-std=CL{version}"));
        let profile = self.profile.as_deref().map(Profile::read).transpose().map_err(Failure::bad_input)?;
        Ok(Job {
            cores: kernlens_mali::select_cores(&self.cores)?,
            kind: kinds.into_iter().find_map(|(is_given, kind)| is_given.then_some(kind)),
            api: apis.into_iter().find_map(|(is_given, api)| is_given.then_some(api)),
            names: self.names.clone(),
            build_options: version.chain(build_options).collect(),
            constants: self.constants.clone(),
            scale: self.cycle_scale,
            trips: TripCounts { given: self.trip_counts.clone(), profile },
            listing: self.listing,
            wants_lines: self.lines,
            ..Job::default()
        })
    }

    pub fn extras(&self) -> Extras {
        Extras { units: self.detailed, lines: self.lines }
    }
}

/// Says each failure once, with the cores that it is for if there are others.
pub fn say_failures(outcome: &Outcome) {
    let mut said = Vec::new();
    for text in outcome.failures.iter().map(|(_, error)| error.to_string()) {
        if !said.contains(&text) {
            let same = outcome.failures.iter().filter(|(_, error)| error.to_string() == text);
            let cores: Vec<_> = same.map(|(subject, _)| subject.core.name).collect();
            if !outcome.reports.is_empty() || cores.len() < outcome.failures.len() {
                console::say(format_args!("For {}:", cores.join(", ")));
            }
            console::say(&text);
            said.push(text);
        }
    }
}

fn bad_baseline(path: &Path, reason: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format_args!("cannot compare with `{}`: {reason}", path.display()))
}

pub fn read_baseline(path: &Path) -> Result<Baseline, Failure> {
    let text = read::text(path, read::MAX_REPORT_SIZE).map_err(|error| bad_baseline(path, error))?;
    Baseline::parse(&text).map_err(|reason| bad_baseline(path, reason))
}

/// Says what has changed. A regression is a finding.
pub fn compare(path: &Path, baseline: &Baseline, reports: &[Report], tolerance: f64) -> Result<Status, Failure> {
    let changes = baseline.changes(reports, tolerance).map_err(|reason| bad_baseline(path, reason))?;
    let mut status = Status::Clean;
    for change in &changes {
        match change.is_regression {
            true => status = console::fail(Status::Findings, &change.text),
            false => console::note(&change.text),
        }
    }
    if changes.is_empty() {
        console::note("no Mali estimate has changed since the baseline");
    }
    Ok(status)
}
