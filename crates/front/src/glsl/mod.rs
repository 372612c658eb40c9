//! From GLSL to a [`Module`], by way of glslang and SPIR-V.

mod glslang;
mod headers;
mod translate;

use crate::spirv::{self, ShaderRequest, Specialisation};
use crate::{Build, BuildError, Source};
pub use glslang::version;
use glslang::{Compiled, Run, Task};
use headers::Headers;
use kernlens_ir::shader::Stage;
use kernlens_ir::{FileId, Module, Position, SourceFile};
use std::path::PathBuf;
use translate::{ALLOW_INCLUDES, RENAMED, Translation, Translator};

/// What glslang calls the text that it is given.
const JOINED: &str = "stdin";
/// Messages that only count the errors, or follow from the one before.
const AFTERMATH: [&str; 3] = ["compilation terminated", "compilation errors.", "'#extension' : extra tokens"];
/// glslang walks an expression by recursion, and crashes on one that is too long.
const MAX_EXPRESSION_TOKENS: usize = 20_000;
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
    headers: Headers,
}

/// The module has one kernel, which is the shader.
pub fn build(sources: &[Source], options: &Options) -> Result<Build, BuildError> {
    let joined = Joined::new(sources, options.include_folders)?;
    joined.check_expressions()?;
    let (Compiled { bytes, log }, translation) = match options.is_vulkan {
        true => (Run::start(&joined, &joined.for_vulkan(), options, Task::Vulkan)?.finish()?, None),
        false => compile_for_opengl(&joined, options).map(|(compiled, translation)| (compiled, Some(translation)))?,
    };
    let fetches_outputs = translation.as_ref().is_some_and(|it| it.fetches_outputs);
    let request = ShaderRequest { entry: 0, specialisation: &(options.specialise)(&bytes)?, fetches_outputs };
    let mut module = spirv::read_shader(&bytes, &request)?;
    joined.restore_places(&mut module);
    // glslang has made up the locations that the text does not give.
    let located = translation.as_ref().map(|it| translate::words_beside_locations(&it.text));
    for port in module.kernels.iter_mut().flat_map(|kernel| &mut kernel.shader).flat_map(|shader| &mut shader.ports) {
        port.location = port.location.filter(|_| located.as_ref().is_none_or(|words| words.contains(&*port.name)));
        port.name = port.name.replace(RENAMED, "");
    }
    Ok(Build { module, log })
}

fn compile_for_opengl(joined: &Joined, options: &Options) -> Result<(Compiled, Translation), BuildError> {
    let version = joined.version(options.newest_version)?;
    let translate =
        |text: &str, task| Translator { version, stage: options.stage, lacking: options.lacking, task }.translate(text);
    // The macros of the options are part of the text, since their values need translating too.
    let macros: String = options.macros().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    let mut text = format!("{macros}#line 1\n{}", joined.text);
    if translate::needs_preprocessing(&text, options.stage) {
        let whole =
            Run::start(joined, &translate(&text, Task::Preprocess).text, options, Task::Preprocess)?.finish()?;
        text = String::from_utf8_lossy(&whole.bytes).into_owned();
    }
    // Only the modern form can hold pixel local storage.
    let can_check = version < 310 && translate::tokens(&text).all(|word| translate::pixel_local_prefix(word).is_none());
    let check =
        can_check.then(|| Run::start(joined, &translate(&text, Task::Check).text, options, Task::Check)).transpose()?;
    let modern = translate(&text, Task::OpenGl);
    let compiled = Run::start(joined, &modern.text, options, Task::OpenGl).and_then(Run::finish);
    check.map(Run::finish).transpose()?;
    Ok((compiled?, modern))
}

impl<'a> Joined<'a> {
    fn new(sources: &'a [Source], include_folders: &[PathBuf]) -> Result<Self, BuildError> {
        let (mut text, mut starts, mut headers) = (String::new(), Vec::new(), Headers::new(include_folders, sources));
        for source in sources {
            if [[0xff, 0xfe], [0xfe, 0xff]].iter().any(|mark| source.bytes.starts_with(mark)) {
                let path = source.path.display();
                return Err(BuildError::Invalid(format!("{path}:1: error: the file is UTF-16; save it as UTF-8")));
            }
            starts.push(text.lines().count() as u32);
            text += &headers::plain_text(source);
        }
        Ok(Self { sources, text: headers.redirect(&text)?, starts, headers })
    }

    fn check_expressions(&self) -> Result<(), BuildError> {
        let (mut line, mut length) = (1, 0);
        for token in translate::tokens(&self.text) {
            line += token.matches('\n').count() as u32;
            let is_boundary = [";", ",", "{", "}", "#"].contains(&token);
            length = if is_boundary { 0 } else { length + usize::from(!translate::is_blank(token)) };
            if length > MAX_EXPRESSION_TOKENS {
                let problem = format!("this expression passes the limit of {MAX_EXPRESSION_TOKENS} tokens");
                return Err(BuildError::Invalid(format!("{}: error: {problem}", self.place(line))));
            }
        }
        Ok(())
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
            let rest = rest.replace("memory exhausted", "this passes glslang's limit on nesting");
            let placed = rest.split_once(": ").and_then(|(place, text)| {
                let (file, line) = place.rsplit_once(':')?;
                let is_joined = file == JOINED || file.parse::<u32>().is_ok();
                let place = match self.headers.original(file) {
                    Some(header) => format!("{}:{line}", header.path.display()),
                    None if is_joined => self.place(line.parse().ok()?),
                    None => place.to_owned(),
                };
                Some((place, text))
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
        let file_of =
            |source: &Source| SourceFile { path: source.path.display().to_string(), text: source.bytes.clone() };
        for file in module.files.values_mut() {
            if let Some(header) = self.headers.original(&file.path) {
                *file = file_of(header);
            }
        }
        let Some(whole) = module.files.iter().find(|(_, file)| file.path == JOINED).map(|(id, _)| id) else { return };
        let files: Vec<FileId> = self.sources.iter().map(|source| module.files.push(file_of(source))).collect();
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
