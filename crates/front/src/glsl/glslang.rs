//! Runs glslang.

use super::{Joined, Options, translate};
use crate::BuildError;
use kernlens_ir::shader::Stage;
use std::io::{self, Seek, Write};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const PROGRAM: &str = "glslangValidator";
const ADVICE: &str = "\
Install glslang in one of these ways:
  sudo apt-get install glslang-tools
  micromamba install -c conda-forge glslang";
/// glslang's own limits would refuse shaders that a Mali runs.
const WIDER_LIMITS: &str = "MaxAtomicCounterBindings 8\nMaxComputeWorkGroupSizeZ 1024\n";
const OUTPUT: &str = "shader.spv";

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
    child: Child,
    folder: TempDir,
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
        let start = || {
            let (mut input, folder) = (tempfile::tempfile()?, tempfile::tempdir()?);
            input.write_all(text.as_bytes()).and_then(|()| input.rewind())?;
            let mut command = Command::new(PROGRAM);
            command.args(["--stdin", "-S", stage]).args(flags);
            if matches!(task, Task::OpenGl | Task::Vulkan) {
                command.args(["-g", "-o"]).arg(folder.path().join(OUTPUT));
            }
            if translate::tokens(text).any(|word| word == "atomic_uint" || word == "local_size_z") {
                let (defaults, limits) = (Command::new(PROGRAM).arg("-c").output()?, folder.path().join("limits.conf"));
                std::fs::write(&limits, [&defaults.stdout[..], WIDER_LIMITS.as_bytes()].concat())?;
                command.arg(limits);
            }
            if task == Task::Vulkan {
                command.args(options.macros().map(|(name, value)| format!("-D{name}={value}")));
            }
            joined.headers.write(folder.path())?;
            command.arg(format!("-I{}", folder.path().display()));
            let child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            Ok(Self { joined, task, child, folder })
        };
        start().map_err(cannot_run)
    }

    pub fn finish(self) -> Result<Compiled, BuildError> {
        let internal = |error: io::Error| BuildError::Internal(format!("`{PROGRAM}` failed: {error}"));
        let output = self.child.wait_with_output().map_err(internal)?;
        let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        let log = self.joined.messages(&said).join("\n");
        let bytes = match (output.status.code(), self.task) {
            (Some(0), Task::Check | Task::Preprocess) => output.stdout,
            (Some(0), _) => std::fs::read(self.folder.path().join(OUTPUT)).map_err(internal)?,
            (Some(_), _) if !log.is_empty() => return Err(BuildError::Invalid(log)),
            _ => return Err(BuildError::Internal(format!("`{PROGRAM}` stopped with {}\n{said}", output.status))),
        };
        Ok(Compiled { bytes, log })
    }
}
