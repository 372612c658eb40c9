//! Cost reports for Mali GPUs: builds the input as each core's driver would, estimates it, and words the result.

mod advice;
pub mod baseline;
mod device;
mod features;
mod input;
pub mod output;
mod trips;

pub use device::Api;
pub use input::is_shader;
use input::{Input, Setup};
use kernlens_front::{BuildError, Format, Source};
pub use kernlens_ir::shader::Stage;
use kernlens_ir::{Kernel, Module};
pub use kernlens_mali_model::{CORES, Core, Scale};
use kernlens_mali_model::{Estimate, Estimator, Maths, Place, Request};
pub use trips::{TripCount, TripCounts};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The options are wrong, or do not suit the input or the core.
    #[error("{0}")]
    Configuration(String),
    /// The input does not compile.
    #[error("{0}")]
    Source(String),
    #[error("{0}")]
    Ours(String),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Invalid(log) => {
                match log.lines().next().and_then(|it| it.split_once("error: unknown argument")) {
                    Some((_, which)) => Self::Configuration(format!("unknown build option{which}")),
                    None => Self::Source(log),
                }
            }
            _ if error.is_ours() => Self::Ours(error.to_string()),
            _ => Self::Configuration(error.to_string()),
        }
    }
}

impl From<kernlens_mali_model::Error> for Error {
    fn from(error: kernlens_mali_model::Error) -> Self {
        match error {
            kernlens_mali_model::Error::Invalid(_) => Self::Source(format!("error: {error}")),
            kernlens_mali_model::Error::Unsupported(_) => Self::Ours(error.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Shader(Stage),
}

#[derive(Default)]
pub struct Job {
    /// Texts are joined in order.
    pub sources: Vec<Source>,
    pub cores: Vec<&'static Core>,
    /// These two are told from the input unless they are given.
    pub kind: Option<Kind>,
    pub api: Option<Api>,
    /// Whether the input must be SPIR-V.
    pub is_spirv: bool,
    /// Kernels or entry points. With none, all of them.
    pub names: Vec<String>,
    /// As for `clBuildProgram`. Shaders take `-D` and `-I` from them.
    pub build_options: Vec<String>,
    /// As `-cl-fast-relaxed-math` asks.
    pub relaxed_maths: bool,
    /// The texts of the values, by `SpecId`.
    pub constants: Vec<(u32, String)>,
    pub scale: Scale,
    pub trips: TripCounts,
    pub listing: bool,
    /// Whether the report is to show source lines.
    pub wants_lines: bool,
}

/// What was compiled, and for which core.
#[derive(Clone)]
pub struct Subject {
    pub filename: String,
    pub core: &'static Core,
    pub api: Api,
    pub kind: Kind,
}

pub struct Report {
    pub subject: Subject,
    /// Of the kernel or entry point.
    pub name: String,
    pub scale: Scale,
    pub warnings: String,
    pub estimate: Estimate,
}

#[derive(Default)]
pub struct Outcome {
    /// By kernel, and then in the order of the job's cores.
    pub reports: Vec<Report>,
    pub failures: Vec<(Subject, Error)>,
    /// What the user should hear about the job itself.
    pub warnings: Vec<String>,
}

/// Takes names, lists of them with commas, and `all`.
pub fn select_cores(names: &[String]) -> Result<Vec<&'static Core>, Error> {
    let mut cores = Vec::<&Core>::new();
    for name in names.iter().flat_map(|list| list.split(',')).map(str::trim) {
        let named = match name.eq_ignore_ascii_case("all") {
            true => CORES.iter().collect(),
            false => vec![Core::named(name).map_err(|error| Error::Configuration(error.to_string()))?],
        };
        for core in named {
            cores.extend(cores.iter().all(|other| other.name != core.name).then_some(core));
        }
    }
    Ok(cores)
}

impl Job {
    /// Fails as a whole only if the job makes no sense. What a core cannot compile is among the outcome's failures.
    pub fn run(&self) -> Result<Outcome, Error> {
        let (mut outcome, mut reports) = (Outcome::default(), Vec::new());
        let inputs = match Input::find(self) {
            Err(error @ Error::Source(_)) => {
                let (api, kind) = (self.api.unwrap_or(Api::Vulkan), self.kind.unwrap_or(Kind::Shader(Stage::Compute)));
                outcome.failures.push((self.subject(self.cores[0], api, kind), error));
                return Ok(outcome);
            }
            found => found?,
        };
        for (number, input) in inputs.iter().enumerate() {
            for (setup, cores) in self.group_cores(input)? {
                let subjects: Vec<_> = cores.iter().map(|core| self.subject(core, input.api, input.kind)).collect();
                match self.estimate(input, &setup, &subjects) {
                    Ok(found) => reports.extend(found.into_iter().map(|(kernel, report)| ((number, kernel), report))),
                    Err(error @ Error::Configuration(_)) => return Err(error),
                    Err(error) => outcome.failures.extend(subjects.into_iter().map(|subject| (subject, error.clone()))),
                }
            }
        }
        let rank = |report: &Report| self.cores.iter().position(|core| core.name == report.subject.core.name);
        reports.sort_by_key(|(kernel, report)| (*kernel, rank(report)));
        outcome.reports = reports.into_iter().map(|(_, report)| report).collect();
        outcome.warnings = self.trips.warnings(&outcome.reports);
        let mut variants = outcome.reports.iter().flat_map(|report| &report.estimate.variants).peekable();
        let is_spirv = self.sources[0].format() == Format::Spirv;
        if self.wants_lines && is_spirv && variants.peek().is_some() && variants.all(|it| it.lines.is_empty()) {
            outcome.warnings.push("the module names no source lines; compile it with -g to see their cycles".into());
        }
        if self.has_option(&["-cl-opt-disable", "-O0"]) {
            outcome.warnings.push("the estimates for Mali are of optimised code, whatever the options say".into());
        }
        Ok(outcome)
    }

    fn subject(&self, core: &'static Core, api: Api, kind: Kind) -> Subject {
        Subject { filename: self.sources[0].path().display().to_string(), core, api, kind }
    }

    /// Cores whose drivers would see the same program share one build. `all` passes over those that lack the API.
    fn group_cores(&self, input: &Input) -> Result<Vec<(Setup, Vec<&'static Core>)>, Error> {
        let mut groups = Vec::<(Setup, Vec<_>)>::new();
        for &core in &self.cores {
            if !device::apis(core).contains(&input.api) {
                if self.cores.len() == CORES.len() {
                    continue;
                }
                return Err(Error::Configuration(format!("{} does not support {}", core.name, input.api)));
            }
            let setup = input.setup(self, core);
            match groups.iter_mut().find(|(other, _)| *other == setup) {
                Some((_, cores)) => cores.push(core),
                None => groups.push((setup, vec![core])),
            }
        }
        Ok(groups)
    }

    /// Each report comes with the index of its kernel.
    fn estimate(&self, input: &Input, setup: &Setup, subjects: &[Subject]) -> Result<Vec<(usize, Report)>, Error> {
        let build = input.build(self, setup)?;
        let rounds = |place: Option<&Place>| self.trips.at(&build.module, place);
        let request = Request { scale: self.scale, rounds: &rounds, listing: self.listing };
        let mut reports = Vec::new();
        for (index, kernel) in self.kernels(&build.module)?.into_iter().enumerate() {
            features::refuse(&setup.lacking_features, &build.module, kernel, &subjects[0])?;
            let mut estimator = Estimator::new(&build.module, kernel, self.maths());
            for subject in subjects {
                let (estimate, name) = (estimator.estimate(subject.core, &request)?, kernel.name.clone());
                let warnings = build.log.clone();
                reports.push((index, Report { subject: subject.clone(), name, scale: self.scale, warnings, estimate }));
            }
        }
        Ok(reports)
    }

    fn has_option(&self, spellings: &[&str]) -> bool {
        self.build_options.iter().any(|option| spellings.contains(&option.as_str()))
    }

    fn maths(&self) -> Maths {
        if self.has_option(&["-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-ffast-math"])
            || self.relaxed_maths
        {
            Maths::Relaxed
        } else if self.has_option(&["-cl-mad-enable", "-ffp-contract=fast"]) {
            Maths::Fused
        } else {
            Maths::Exact
        }
    }

    fn kernels<'a>(&self, module: &'a Module) -> Result<Vec<&'a Kernel>, Error> {
        let all: Vec<_> = module.public_kernels().collect();
        if all.is_empty() {
            return Err(Error::Source(format!("{}: error: there is no kernel", self.sources[0].path().display())));
        }
        if self.names.is_empty() || all[0].shader.is_some() {
            return Ok(all);
        }
        let known = || all.iter().map(|kernel| kernel.name.as_str());
        self.names.iter().map(|name| module.kernel(name).ok_or_else(|| input::unknown_name(name, known()))).collect()
    }
}
