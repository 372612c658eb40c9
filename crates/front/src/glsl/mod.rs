//! From GLSL to a [`Module`], by way of glslang and SPIR-V.

mod glslang;
mod translate;

use crate::spirv::{self, ShaderRequest, Specialisation};
use crate::{Build, BuildError, Source};
pub use glslang::version;
use glslang::{Compiled, Run, Task};
use kernlens_ir::shader::Stage;
use kernlens_ir::{FileId, Module, Position, SourceFile};
use std::path::PathBuf;
use translate::{ALLOW_INCLUDES, RENAMED, Translator};

/// What glslang calls the text that it is given.
const JOINED: &str = "stdin";
/// Messages that only count the errors, or follow from the one before.
const AFTERMATH: [&str; 3] = ["compilation terminated", "compilation errors.", "'#extension' : extra tokens"];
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

impl Options<'_> {
    /// Names and values. As in C compilers, a definition ends with its first line.
    fn macros(&self) -> impl Iterator<Item = (&str, &str)> {
        let first_lines = self.defines.iter().filter_map(|define| define.lines().next());
        first_lines.map(|define| define.split_once('=').unwrap_or((define, "1")))
    }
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
    let (Compiled { bytes, log }, fetches_outputs) = match options.is_vulkan {
        true => (Run::start(&joined, &joined.for_vulkan(), options, Task::Vulkan)?.finish()?, false),
        false => compile_for_opengl(&joined, options)?,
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

/// Also gives whether an output is declared `inout`.
fn compile_for_opengl(joined: &Joined, options: &Options) -> Result<(Compiled, bool), BuildError> {
    let version = joined.version(options.newest_version)?;
    let translate = |text: &str, modernises| {
        Translator { version, stage: options.stage, lacking: options.lacking, modernises }.translate(text)
    };
    // The macros of the options are part of the text, since their values need translating too.
    let macros: String = options.macros().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    let (mut text, mut fetches_outputs) = (format!("{macros}#line 1\n{}", joined.text), false);
    // Included files need translating too.
    if translate::has_includes(&text) {
        let outer = translate(&text, false);
        let whole = Run::start(joined, &outer.text, options, Task::Preprocess)?.finish()?;
        (text, fetches_outputs) = (String::from_utf8_lossy(&whole.bytes).into_owned(), outer.fetches_outputs);
    }
    // Only the modern form can hold pixel local storage.
    let can_check = version < 310 && translate::tokens(&text).all(|word| translate::pixel_local_prefix(word).is_none());
    let check =
        can_check.then(|| Run::start(joined, &translate(&text, false).text, options, Task::Check)).transpose()?;
    let modern = translate(&text, true);
    let compiled = Run::start(joined, &modern.text, options, Task::OpenGl).and_then(Run::finish);
    check.map(Run::finish).transpose()?;
    Ok((compiled?, fetches_outputs || modern.fetches_outputs))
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

    /// The first that holds more than comments, which is where `#version` stands.
    fn first_line(&self) -> u32 {
        let before = translate::tokens(&self.text).take_while(|token| translate::is_blank(token));
        1 + before.flat_map(|token| token.matches('\n')).count() as u32
    }

    fn for_vulkan(&self) -> String {
        let (mut lines, first): (Vec<_>, _) = (self.text.lines().collect(), self.first_line() as usize);
        let allowance = format!("{ALLOW_INCLUDES}\n#line {}", first + 1);
        if translate::has_includes(&self.text) {
            lines.insert(first, &allowance);
        }
        lines.join("\n") + "\n"
    }

    fn version(&self, newest: u32) -> Result<u32, BuildError> {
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
            self.place(self.first_line())
        )))
    }

    /// glslang writes `ERROR: stdin:LINE: message`.
    fn messages(&self, log: &str) -> Vec<String> {
        let message = |line: &str| {
            let (severity, rest) = line.split_once(": ").filter(|(word, _)| ["ERROR", "WARNING"].contains(word))?;
            if AFTERMATH.iter().any(|words| rest.contains(words)) {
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
        // glslang stops at an error, and then misses what comes after it.
        if messages.iter().filter(|message| message.contains(": error: ")).count() > 1 {
            messages.retain(|message| !message.contains("Missing entry point") && !message.ends_with("missing #endif"));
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
            function.unroll_hints.iter_mut().for_each(|hint| restore(&mut hint.position));
            function.slots.values_mut().for_each(|slot| restore(&mut slot.variable.position));
        }
    }
}
