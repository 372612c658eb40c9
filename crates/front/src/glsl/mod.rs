//! From GLSL to a [`Module`], by way of glslang and SPIR-V.

mod translate;

use crate::spirv::{self, ShaderRequest, Specialisation};
use crate::{Build, BuildError, Source};
use kernlens_ir::shader::Stage;
use kernlens_ir::{FileId, Module, Position, SourceFile};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use translate::{RENAMED, Translator};

pub const PROGRAM: &str = "glslangValidator";
pub const ADVICE: &str = "\
Install glslang in one of these ways:
  sudo apt-get install glslang-tools
  micromamba install -c conda-forge glslang";

/// What glslang calls the text that it is given.
const JOINED: &str = "stdin";
const ES_VERSIONS: [u32; 4] = [100, 300, 310, 320];

pub struct Options<'a> {
    pub stage: Stage,
    /// Otherwise it is for OpenGL ES.
    pub is_vulkan: bool,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    pub include_folders: &'a [PathBuf],
    /// Is given the SPIR-V.
    pub specialise: &'a dyn Fn(&[u8]) -> Result<Specialisation, BuildError>,
    /// The newest version of OpenGL ES's language that the device has, and the extensions that it lacks.
    pub newest_version: u32,
    pub lacking: &'a [&'a str],
}

/// Several files as one text.
struct Joined<'a> {
    sources: &'a [Source],
    text: String,
    /// How many lines come before each file.
    starts: Vec<u32>,
}

/// The module has one kernel, which is the shader.
pub fn build(sources: &[Source], options: &Options) -> Result<Build, BuildError> {
    let joined = Joined::new(sources);
    let mut fetches_outputs = false;
    let (bytes, log) = if options.is_vulkan {
        Run::start(&joined, &joined.text, options, &["-V", "--target-env", "vulkan1.2"])?.finish()?
    } else {
        let version = joined.version(options.newest_version)?;
        let translate = |modernises| {
            Translator { version, stage: options.stage, lacking: options.lacking, modernises }.translate(&joined.text)
        };
        let check = (version < 310).then(|| Run::start(&joined, &translate(false).text, options, &[])).transpose()?;
        let translation = translate(true);
        fetches_outputs = translation.fetches_outputs;
        let flags = ["-G", "--auto-map-locations", "--auto-map-bindings"];
        let compiled = Run::start(&joined, &translation.text, options, &flags).and_then(Run::finish);
        check.map(Run::finish).transpose()?;
        compiled?
    };
    let request = ShaderRequest { entry: 0, specialisation: &(options.specialise)(&bytes)?, fetches_outputs };
    let mut module = spirv::read_shader(&bytes, &request)?;
    joined.restore_places(&mut module);
    // glslang has made up the locations that the text does not give.
    let has_locations = options.is_vulkan || translate::tokens(&joined.text).any(|word| word == "location");
    for port in module.kernels.iter_mut().flat_map(|kernel| &mut kernel.shader).flat_map(|shader| &mut shader.ports) {
        (port.name, port.location) = (port.name.replace(RENAMED, ""), port.location.filter(|_| has_locations));
    }
    Ok(Build { module, log })
}

impl<'a> Joined<'a> {
    fn new(sources: &'a [Source]) -> Self {
        let mut joined = Self { sources, text: String::new(), starts: Vec::new() };
        let mut lines = 0;
        for source in sources {
            joined.starts.push(lines);
            for line in String::from_utf8_lossy(&source.bytes).trim_start_matches('\u{feff}').lines() {
                joined.text.extend([line, "\n"]);
                lines += 1;
            }
        }
        joined
    }

    /// The file that a line of the text is from, and its line there.
    fn origin(&self, line: u32) -> (usize, u32) {
        let file = self.starts.iter().rposition(|&start| start < line).unwrap_or(0);
        (file, line - self.starts[file])
    }

    fn place(&self, line: u32) -> String {
        let (file, line) = self.origin(line);
        format!("{}:{line}", self.sources[file].path.display())
    }

    fn version(&self, newest: u32) -> Result<u32, BuildError> {
        let before = translate::tokens(&self.text).take_while(|token| translate::is_blank(token));
        let line = 1 + before.flat_map(|token| token.matches('\n')).count() as u32;
        let mut words = translate::tokens(&self.text).filter(|token| !translate::is_blank(token));
        if (words.next(), words.next()) != (Some("#"), Some("version")) {
            return Ok(100);
        }
        let stated = words.next().unwrap_or_default();
        let is_es = stated == "100" || words.next() == Some("es");
        let problem = match stated.parse() {
            Ok(version) if is_es && ES_VERSIONS.contains(&version) && version <= newest => return Ok(version),
            Ok(version) if is_es && ES_VERSIONS.contains(&version) => format!("this core has versions up to {newest}"),
            _ => "OpenGL ES has the versions 100, 300 es, 310 es and 320 es; for Vulkan's GLSL, add --vulkan".into(),
        };
        Err(BuildError::Invalid(format!(
            "{}: error: `#version {stated}` is not supported: {problem}",
            self.place(line)
        )))
    }

    /// glslang writes `ERROR: stdin:LINE: message`, among lines that only count the errors.
    fn messages(&self, log: &str) -> Vec<String> {
        let message = |line: &str| {
            let (severity, rest) = line.split_once(": ").filter(|(word, _)| ["ERROR", "WARNING"].contains(word))?;
            if rest.ends_with("compilation terminated ") || rest.contains("compilation errors.") {
                return None;
            }
            let (severity, rest) = (severity.to_lowercase(), rest.replace(RENAMED, ""));
            let placed = rest.split_once(": ").and_then(|(place, text)| {
                let (file, line) = place.rsplit_once(':')?;
                let is_joined = file == JOINED || file.parse::<u32>().is_ok();
                Some((if is_joined { self.place(line.parse().ok()?) } else { place.to_owned() }, text))
            });
            let (place, text) = placed.unwrap_or((self.sources[0].path.display().to_string(), &rest));
            Some(format!("{place}: {severity}: {}", text.trim_start_matches("'' :").trim()))
        };
        let mut messages: Vec<_> = log.lines().filter_map(message).collect();
        // Linking complains of a missing `main` after any error.
        if messages.iter().filter(|message| message.contains(": error: ")).count() > 1 {
            messages.retain(|message| !message.contains("Missing entry point"));
        }
        messages
    }

    fn restore_places(&self, module: &mut Module) {
        let Some(whole) = module.files.iter().find(|(_, file)| file.path == JOINED).map(|(id, _)| id) else { return };
        let add = |source: &Source| {
            module.files.push(SourceFile { path: source.path.display().to_string(), text: source.bytes.clone() })
        };
        let files: Vec<FileId> = self.sources.iter().map(add).collect();
        let restore = |position: &mut Position| {
            if position.file == whole && position.is_known() {
                let (file, line) = self.origin(position.line);
                (position.file, position.line) = (files[file], line);
            }
        };
        for function in module.functions.values_mut() {
            function.insts.values_mut().for_each(|inst| restore(&mut inst.position));
            function.blocks.values_mut().for_each(|block| restore(&mut block.position));
            function.slots.values_mut().for_each(|slot| restore(&mut slot.variable.position));
        }
    }
}

/// glslang at work.
struct Run<'a> {
    joined: &'a Joined<'a>,
    child: Child,
    output: tempfile::NamedTempFile,
}

impl<'a> Run<'a> {
    /// With no `flags` it only checks the text.
    fn start(joined: &'a Joined, text: &str, options: &Options, flags: &[&str]) -> Result<Self, BuildError> {
        let stage = match options.stage {
            Stage::Vertex => "vert",
            Stage::TessellationControl => "tesc",
            Stage::TessellationEvaluation => "tese",
            Stage::Geometry => "geom",
            Stage::Fragment => "frag",
            Stage::Compute => "comp",
        };
        let start = || {
            let (mut input, output) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
            input.write_all(text.as_bytes()).and_then(|()| input.rewind())?;
            let mut command = Command::new(PROGRAM);
            command.args(["--stdin", "-S", stage]).args(flags);
            if !flags.is_empty() {
                command.args(["-g", "-o"]).arg(output.path());
            }
            let valued = |define: &String| format!("-D{define}{}", if define.contains('=') { "" } else { "=1" });
            let beside =
                joined.sources.iter().filter_map(|source| source.path.parent()).map(|p| Path::new(".").join(p));
            let folders = options.include_folders.iter().cloned().chain(beside);
            command
                .args(options.defines.iter().map(valued))
                .args(folders.map(|folder| format!("-I{}", folder.display())));
            let child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            Ok(Self { joined, child, output })
        };
        start()
            .map_err(|error: std::io::Error| BuildError::Options(format!("cannot run `{PROGRAM}`: {error}\n{ADVICE}")))
    }

    /// Gives the SPIR-V and the warnings.
    fn finish(self) -> Result<(Vec<u8>, String), BuildError> {
        let internal = |error: std::io::Error| BuildError::Internal(format!("`{PROGRAM}` failed: {error}"));
        let output = self.child.wait_with_output().map_err(internal)?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let messages = self.joined.messages(&log).join("\n");
        match output.status.code() {
            Some(0) => Ok((std::fs::read(self.output.path()).map_err(internal)?, messages)),
            Some(_) if !messages.is_empty() => Err(BuildError::Invalid(messages)),
            _ => Err(BuildError::Internal(format!("`{PROGRAM}` stopped with {}\n{log}", output.status))),
        }
    }
}
