//! Runs glslang.

use super::{Joined, Options, translate};
use crate::BuildError;
use crate::tool::Parser;
use kernlens_ir::shader::Stage;
use kernlens_system::{Scratch, linux};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Command;

const PROGRAM: &str = "glslangValidator";
const ADVICE: &str = "\
Install glslang in one of these ways:
  sudo apt-get install glslang-tools
  micromamba install -c conda-forge glslang";
/// glslang's own limits would refuse shaders that a Mali runs.
const WIDER_LIMITS: &str = "MaxAtomicCounterBindings 8\nMaxComputeWorkGroupSizeZ 1024\n";

fn cannot_run(error: io::Error) -> BuildError {
    BuildError::Options(format!("cannot run `{PROGRAM}`: {error}\n{ADVICE}"))
}

pub fn version() -> Result<String, BuildError> {
    let output = Command::new(PROGRAM).arg("--version").output().map_err(cannot_run)?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().next().and_then(|line| line.rsplit([' ', ':']).next()).unwrap_or_default().to_owned())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Check,
    Preprocess,
    OpenGl,
    Vulkan,
}

pub struct Compiled {
    /// SPIR-V, or the preprocessed text.
    pub bytes: Vec<u8>,
    /// The warnings.
    pub log: String,
}

pub struct Run<'a> {
    joined: &'a Joined<'a>,
    task: Task,
    parser: Parser,
    file: File,
    /// It holds the headers.
    _folder: Scratch,
}

impl<'a> Run<'a> {
    pub fn start(joined: &'a Joined, text: &str, options: &Options, task: Task) -> Result<Self, BuildError> {
        let stage = match options.stage {
            Stage::Vertex => "vert",
            Stage::TessellationControl => "tesc",
            Stage::TessellationEvaluation => "tese",
            Stage::Geometry => "geom",
            Stage::Fragment => "frag",
            Stage::Compute => "comp",
        };
        let flags: &[&str] = match task {
            Task::Check => &[],
            Task::Preprocess => &["-E"],
            Task::OpenGl => &["-G", "--target-env", "spirv1.3", "--auto-map-locations", "--auto-map-bindings"],
            Task::Vulkan => &["-V", "--target-env", "vulkan1.2"],
        };
        let folder = Scratch::new().map_err(BuildError::of_scratch)?;
        let mut command = Command::new(PROGRAM);
        command.args(["--stdin", "-S", stage]).args(flags);
        if matches!(task, Task::OpenGl | Task::Vulkan) {
            // glslang does not notice a full disk, so it writes over its input, which is in memory.
            command.args(["-g", "-o", "/proc/self/fd/0"]);
        }
        if translate::tokens(text).any(|word| word == "atomic_uint" || word == "local_size_z") {
            let defaults = Command::new(PROGRAM).arg("-c").output().map_err(cannot_run)?.stdout;
            let limits = folder.path().join("limits.conf");
            std::fs::write(&limits, [&defaults, WIDER_LIMITS.as_bytes()].concat()).map_err(BuildError::of_scratch)?;
            command.arg(limits);
        }
        if task == Task::Vulkan {
            command.args(options.macros().map(|(name, value)| format!("-D{name}={value}")));
        }
        command.arg(format!("-I{}", folder.path().display()));
        joined.headers.write(folder.path()).map_err(BuildError::of_scratch)?;
        let file = linux::memory_file(text.as_bytes()).map_err(BuildError::of_scratch)?;
        let parser = file.try_clone().and_then(|it| Parser::start(PROGRAM, command.stdin(it))).map_err(cannot_run)?;
        Ok(Self { joined, task, parser, file, _folder: folder })
    }

    pub fn finish(mut self) -> Result<Compiled, BuildError> {
        let output = self.parser.finish()?;
        let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        let log = self.joined.messages(&said).join("\n");
        let bytes = match (output.status.code(), self.task) {
            (Some(0), Task::Check | Task::Preprocess) => output.stdout,
            (Some(0), _) => {
                let mut bytes = Vec::new();
                self.file.rewind().and_then(|()| self.file.read_to_end(&mut bytes)).map_err(BuildError::of_scratch)?;
                bytes
            }
            (Some(_), _) if !log.is_empty() => return Err(BuildError::Invalid(log)),
            _ => return Err(BuildError::Internal(format!("`{PROGRAM}` stopped with {}\n{said}", output.status))),
        };
        Ok(Compiled { bytes, log })
    }
}
