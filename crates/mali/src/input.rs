//! Tells what an input is, and builds it as a core's driver would.

use crate::features::{self, Feature};
use crate::{Api, Error, Job, Kind, device};
use kernlens_front::spirv::{self, EntryKind, ShaderRequest, Specialisation};
use kernlens_front::{Build, BuildOptions, Compiler, Format, Source, glsl};
use kernlens_ir::shader::Stage;
use kernlens_mali_model::Core;
use std::path::{Path, PathBuf};

const RAY_TRACING: [&str; 6] = ["rgen", "rahit", "rchit", "rint", "rmiss", "rcall"];

pub struct Input {
    pub api: Api,
    pub kind: Kind,
    /// For SPIR-V, the index of an entry point.
    entry: Option<usize>,
}

/// All that a build takes from the core.
#[derive(PartialEq)]
pub struct Setup {
    pub lacking_features: Vec<Feature>,
    newest_version: u32,
    options: Vec<String>,
    lacking: Vec<&'static str>,
}

fn refuse<T>(message: impl Into<String>) -> Result<T, Error> {
    Err(Error::Configuration(message.into()))
}

pub fn unknown_name<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known = known.collect::<Vec<_>>().join("`, `");
    Error::Configuration(format!("there is no kernel or entry point named `{name}`; the input has `{known}`"))
}

fn unsupported_stage<T>(stage: &str, path: &Path) -> Result<T, Error> {
    let (file, known) = (path.display(), "vertex, tessellation, geometry, fragment and compute shaders, and kernels");
    refuse(format!("`{file}` holds a {stage} stage; kernlens has no model of ray tracing or meshes, only of {known}"))
}

fn kind_of_file(path: &Path) -> Result<Option<Kind>, Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = name.strip_suffix(".spv").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension);
    Ok(Some(Kind::Shader(match extension {
        "vert" => Stage::Vertex,
        "tesc" => Stage::TessellationControl,
        "tese" => Stage::TessellationEvaluation,
        "geom" => Stage::Geometry,
        "frag" => Stage::Fragment,
        "comp" => Stage::Compute,
        "cl" | "clcpp" | "klp" | "bc" => return Ok(Some(Kind::Kernel)),
        _ if RAY_TRACING.contains(&extension) => return unsupported_stage("ray-tracing", path),
        _ => return Ok(None),
    })))
}

/// By its extension.
pub fn is_shader(path: &Path) -> bool {
    matches!(kind_of_file(path), Ok(Some(Kind::Shader(_))))
}

impl Input {
    /// There are several only for the shaders of one SPIR-V module.
    pub fn find(job: &Job) -> Result<Vec<Self>, Error> {
        let is_binary = |source: &Source| job.is_spirv || source.format() != Format::Text;
        match &job.sources[..] {
            [only] if job.is_spirv || only.format() == Format::Spirv => return Self::in_module(job, only),
            [_, _, ..] if job.sources.iter().any(is_binary) => {
                return refuse("a binary cannot be joined with other files");
            }
            _ => {}
        }
        let kinds: Vec<_> = job.sources.iter().map(|source| kind_of_file(source.path())).collect::<Result<_, _>>()?;
        let mut known = kinds.iter().flatten();
        let flags = "--vertex, --tessellation_control, --tessellation_evaluation, --geometry, --fragment, --compute or --kernel";
        let kind = match (job.kind, known.next()) {
            (Some(kind), _) => kind,
            (None, Some(first)) if known.all(|other| other == first) => *first,
            (None, Some(_)) => {
                return refuse(format!("the files' extensions name different stages; choose with {flags}"));
            }
            (None, None) if job.api == Some(Api::OpenCl) => Kind::Kernel,
            (None, None) => return refuse(format!("no file's extension names a stage; choose with {flags}")),
        };
        Ok(vec![Self::new(job, kind, Api::OpenGlEs, None)?])
    }

    fn new(job: &Job, kind: Kind, shader_api: Api, entry: Option<usize>) -> Result<Self, Error> {
        let api = match (kind, job.api) {
            (Kind::Kernel, None | Some(Api::OpenCl)) => Api::OpenCl,
            (Kind::Kernel, Some(api)) => return refuse(format!("{api} has no kernels, only shaders")),
            (_, Some(Api::OpenCl)) => return refuse("OpenCL has no shaders, only kernels"),
            (_, api) => api.unwrap_or(shader_api),
        };
        if entry.is_none() && api != Api::Vulkan && !job.constants.is_empty() {
            return refuse("only SPIR-V and Vulkan's GLSL have specialisation constants");
        }
        Ok(Self { api, kind, entry })
    }

    fn in_module(job: &Job, source: &Source) -> Result<Vec<Self>, Error> {
        let (entries, file) = (spirv::entry_points(source.bytes()).map_err(|it| in_file(source, it))?, source.path());
        if entries.iter().all(|(_, kind)| *kind == EntryKind::Kernel) {
            return match job.kind {
                Some(Kind::Shader(stage)) => refuse(format!("`{}` holds no {stage} shader", file.display())),
                _ => Ok(vec![Self::new(job, Kind::Kernel, Api::OpenCl, Some(0))?]),
            };
        }
        let names = || entries.iter().map(|(name, _)| name.as_str());
        if let Some(name) = job.names.iter().find(|name| names().all(|known| known != *name)) {
            return Err(unknown_name(name, names()));
        }
        let wanted = match job.kind {
            None if entries.len() > 1 => kind_of_file(file)?,
            kind => kind,
        };
        let mut inputs = Vec::new();
        for (index, (name, kind)) in entries.iter().enumerate() {
            match *kind {
                _ if !job.names.is_empty() && !job.names.contains(name) => {}
                EntryKind::Shader(stage) if wanted.is_none_or(|wanted| wanted == Kind::Shader(stage)) => {
                    inputs.push(Self::new(job, Kind::Shader(stage), Api::Vulkan, Some(index))?)
                }
                EntryKind::Other(ref model) if wanted.is_none() || entries.len() == 1 => {
                    return unsupported_stage(model, file);
                }
                _ => {}
            }
        }
        match inputs.is_empty() {
            true => refuse(format!("`{}` has no entry point for the stage that was asked for", file.display())),
            false => Ok(inputs),
        }
    }

    pub fn setup(&self, job: &Job, core: &Core) -> Setup {
        let mentions =
            |word: &str| job.sources.iter().any(|source| String::from_utf8_lossy(source.bytes()).contains(word));
        let newest = device::newest_version(core, self.api).unwrap_or_default();
        let lacking_features = features::lacking(core, self.api);
        let mut setup = Setup { lacking_features, newest_version: 0, options: Vec::new(), lacking: Vec::new() };
        match self.api {
            Api::OpenCl => (setup.newest_version, setup.options) = (newest, device::opencl_options(core)),
            // Only what the text names can matter, so most shaders are built once for all cores.
            Api::OpenGlEs => {
                setup.newest_version = if mentions("320") { newest } else { 310 };
                setup.lacking = device::extensions(core, self.api, false);
                setup.lacking.retain(|name| mentions(name));
            }
            Api::Vulkan => setup.newest_version = newest,
        }
        setup
    }

    pub fn build(&self, job: &Job, setup: &Setup) -> Result<Build, Error> {
        let first = &job.sources[0];
        let specialise = |bytes: &[u8]| specialisation(job, bytes);
        let module = match (self.kind, self.entry) {
            (Kind::Kernel, None) => return build_kernels(job, setup),
            (Kind::Kernel, Some(_)) if setup.newest_version < 300 => {
                return Err(Error::Source("error: SPIR-V kernels need OpenCL 3.0, which this core lacks".into()));
            }
            (Kind::Kernel, Some(_)) => specialise(first.bytes()).and_then(|values| spirv::read(first.bytes(), &values)),
            (Kind::Shader(_), Some(_)) if self.api == Api::Vulkan && spirv_version(first) > setup.newest_version => {
                let [wanted, newest] = [spirv_version(first), setup.newest_version].map(device::dotted);
                let file = first.path().display();
                return Err(Error::Source(format!(
                    "{file}: error: it is SPIR-V {wanted}; this core has up to {newest}"
                )));
            }
            (Kind::Shader(_), Some(entry)) => specialise(first.bytes()).and_then(|values| {
                spirv::read_shader(
                    first.bytes(),
                    &ShaderRequest { entry, specialisation: &values, fetches_outputs: false },
                )
            }),
            (Kind::Shader(stage), None) => {
                let (defines, include_folders) = shader_options(&job.build_options)?;
                let options = glsl::Options {
                    stage,
                    is_vulkan: self.api == Api::Vulkan,
                    defines: &defines,
                    include_folders: &include_folders,
                    specialise: &specialise,
                    newest_version: setup.newest_version,
                    lacking: &setup.lacking,
                };
                return Ok(glsl::build(&job.sources, &options)?);
            }
        };
        Ok(Build { module: module.map_err(|error| in_file(first, error))?, log: String::new() })
    }
}

/// In hundredths. The module has been read, so it has a header, in one byte order or the other.
fn spirv_version(module: &Source) -> u32 {
    let header = module.bytes();
    let (major, minor) = if header[0] == 3 { (header[6], header[5]) } else { (header[5], header[6]) };
    100 * u32::from(major) + 10 * u32::from(minor)
}

fn in_file(source: &Source, error: kernlens_front::BuildError) -> Error {
    match error.into() {
        Error::Source(reason) => Error::Source(format!("{}: error: {reason}", source.path().display())),
        other => other,
    }
}

fn specialisation(job: &Job, module: &[u8]) -> Result<Specialisation, kernlens_front::BuildError> {
    if job.constants.is_empty() { Ok(Specialisation::new()) } else { spirv::parse_constants(module, &job.constants) }
}

fn shader_options(words: &[String]) -> Result<(Vec<String>, Vec<PathBuf>), Error> {
    let (mut defines, mut folders, mut words) = (Vec::new(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_at_checked(2).unwrap_or_default();
        let value = if joined.is_empty() { words.next().map_or("", String::as_str) } else { joined };
        match flag {
            "-D" if !value.is_empty() => defines.push(value.to_owned()),
            "-I" if !value.is_empty() => folders.push(value.into()),
            _ => return refuse(format!("`{word}` does not apply to a shader, which takes only -D and -I")),
        }
    }
    Ok((defines, folders))
}

fn build_kernels(job: &Job, setup: &Setup) -> Result<Build, Error> {
    let mut words = [&setup.options[..], &job.build_options].concat();
    let joined;
    let source = match &job.sources[..] {
        [only] => only,
        several => {
            let mut text = Vec::new();
            for source in several {
                let unmarked = source.bytes().strip_prefix("\u{feff}".as_bytes()).unwrap_or(source.bytes());
                text.extend([format!("#line 1 {:?}\n", source.path()).as_bytes(), unmarked, b"\n"].concat());
                words.extend(
                    source.path().parent().map(|folder| format!("-I{}", Path::new(".").join(folder).display())),
                );
            }
            joined = Source::from_text(&several[0].path().to_string_lossy(), text);
            &joined
        }
    };
    let options = BuildOptions::from_words(words)?;
    if let Some(version) = options.version().filter(|version| !version.starts_with("CL1."))
        && setup.newest_version < 200
    {
        let file = source.path().display();
        return Err(Error::Source(format!(
            "{file}:1: error: {version} is not supported: this core has OpenCL C up to 1.2"
        )));
    }
    Ok(Compiler::in_this_executable()?.build(source, &options)?)
}
