//! Programs: building, compiling and linking.

use crate::memory::addresses::AddressSlot;
use crate::{BinaryType, Code, Context, Destructors, Device, Error, Record, Result, binary, refusal, require};
use kernlens_front::{Build, BuildError, BuildOptions, Source, spirv};
use kernlens_ir::{Module, Space};
use opencl_sys::{CL_BUILD_ERROR, CL_BUILD_NONE, CL_BUILD_SUCCESS};
use parking_lot::{Mutex, MutexGuard};
use std::sync::{Arc, OnceLock};

pub enum ProgramText {
    Source(Vec<u8>),
    Spirv(Vec<u8>),
    /// It came from a binary, or from linking.
    None,
}

pub struct Program {
    pub destructors: Destructors,
    pub context: Arc<Context>,
    pub text: ProgramText,
    state: Mutex<State>,
}

pub struct State {
    pub status: i32,
    pub options: String,
    pub log: String,
    pub code: Option<Arc<Compiled>>,
    specialisation: spirv::Specialisation,
    /// Each kernel object holds a clone.
    pub(crate) attachment: Arc<()>,
}

/// What a build, a compilation or a link has made.
pub struct Compiled {
    pub ty: BinaryType,
    pub program: kernlens_engine::Program,
    pub(crate) comments: Vec<kernlens_report::Suppression>,
    /// Held during a launch, if the kernels have variables in common.
    pub(crate) variables: Option<Mutex<()>>,
    /// The options that make it again from its one source, if that is all it takes.
    pub(crate) recipe: Option<String>,
    binary: OnceLock<Vec<u8>>,
    /// Of its variables.
    _slots: Vec<AddressSlot>,
}

impl Compiled {
    fn new(ty: BinaryType, module: Module, recipe: Option<String>) -> Arc<Self> {
        let has_variables = module.globals.values().any(|global| global.space == Space::Global && !global.read_only);
        let (variables, mut slots) = (has_variables.then(Mutex::default), Vec::new());
        let program = kernlens_engine::Program::placed(module, || slots.push_mut(AddressSlot::take()).address());
        let comments = kernlens_runner::comments_of(&program.module);
        Arc::new(Self { ty, program, comments, variables, recipe, binary: OnceLock::new(), _slots: slots })
    }

    pub fn binary(&self) -> &[u8] {
        self.binary.get_or_init(|| binary::write(self.ty, &self.program.module))
    }
}

impl Program {
    pub fn new(context: Arc<Context>, text: ProgramText) -> Self {
        let (options, log, code, specialisation, attachment) = Default::default();
        let state = State { status: CL_BUILD_NONE, options, log, code, specialisation, attachment };
        Self { destructors: Destructors::default(), context, text, state: state.into() }
    }

    pub fn from_binary(context: Arc<Context>, bytes: &[u8]) -> Result<Self> {
        let ((ty, module), program) = (binary::read(bytes)?, Self::new(context, ProgramText::None));
        program.state().code = Some(Compiled::new(ty, module, None));
        Ok(program)
    }

    pub fn from_spirv(context: Arc<Context>, bytes: &[u8]) -> Result<Self> {
        spirv::spec_constants(bytes).map_err(|error| refusal!(InvalidValue, "`il` cannot be read: {error}"))?;
        Ok(Self::new(context, ProgramText::Spirv(bytes.into())))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn specialise(&self, id: u32, value: &[u8]) -> Result {
        let ProgramText::Spirv(bytes) = &self.text else {
            return Err(refusal!(InvalidProgram, "`program` was not made from SPIR-V"));
        };
        let size = spirv::spec_constants(bytes).ok().and_then(|sizes| sizes.get(&id).copied());
        let size = size.ok_or_else(|| refusal!(InvalidSpecId, "the module has no constant with `spec_id` {id}"))?;
        require!(
            size == value.len(),
            InvalidValue,
            "`spec_size` is {}, but the constant has {size} bytes",
            value.len()
        );
        self.state().specialisation.insert(id, value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        Ok(())
    }

    pub fn build(&self, options: &str) -> Result {
        self.make(options, Vec::new(), BinaryType::Executable)
    }

    /// `headers` are the names and texts that it may include.
    pub fn compile(&self, options: &str, headers: Vec<(String, Vec<u8>)>) -> Result {
        require!(!matches!(self.text, ProgramText::None), InvalidOperation, "`program` has no source or SPIR-V");
        self.make(options, headers, BinaryType::Object)
    }

    fn make(&self, options: &str, headers: Vec<(String, Vec<u8>)>, ty: BinaryType) -> Result {
        let (device, mut state) = (Device::get(), self.state());
        require!(Arc::strong_count(&state.attachment) == 1, InvalidOperation, "`program` still has kernel objects");
        let all_options = format!("{} {options} {}", device.profile_options, device.setup.options.build_options);
        let made = parse_options(&all_options).and_then(|parsed| match &self.text {
            ProgramText::Source(text) => {
                let name = kernlens_report::unnamed_source(&blake3::hash(text).to_hex()[..6]);
                let source = Source::from_text(&name, text.clone());
                let build = device.compiler.build_with_headers(&source, &parsed, &headers)?;
                if device.setup.options.dumps_spir && headers.is_empty() {
                    kernlens_front::dump_spir(&source, &parsed)?;
                }
                Ok(build)
            }
            ProgramText::Spirv(bytes) => spirv::read(bytes, &state.specialisation).map(unlogged),
            ProgramText::None => {
                let linked = state.code.as_ref().map(|code| unlogged(code.program.module.clone()));
                linked.ok_or_else(|| BuildError::Invalid("the program did not link, so it has no code".into()))
            }
        });
        let is_whole = |build: &Build| build.module.files.values().all(|file| self.is_source(&file.text));
        let recipe = made.as_ref().is_ok_and(is_whole).then_some(all_options);
        if !matches!(self.text, ProgramText::None) {
            state.code = None;
        }
        let (bad_options, failure) = match ty {
            BinaryType::Executable => (Code::InvalidBuildOptions, Code::BuildProgramFailure),
            _ => (Code::InvalidCompilerOptions, Code::CompileProgramFailure),
        };
        state.conclude(options, made, ty, recipe).map_err(|error| explain(error, bad_options, failure))
    }

    fn is_source(&self, text: &[u8]) -> bool {
        matches!(&self.text, ProgramText::Source(source) if source == text)
    }

    /// Makes this program of others.
    pub fn link(&self, inputs: &[Arc<Compiled>], options: &str, ty: BinaryType) -> Result {
        let linked = kernlens_ir::link(inputs.iter().map(|input| &input.program.module));
        let made = linked.map(unlogged).map_err(|error| BuildError::Invalid(format!("error: {error}")));
        let result = self.state().conclude(options, made, ty, None);
        result.map_err(|error| explain(error, Code::InvalidLinkerOptions, Code::LinkProgramFailure))
    }
}

impl State {
    pub fn executable(&self) -> Result<Arc<Compiled>> {
        let code = self.code.clone().filter(|code| code.ty == BinaryType::Executable);
        // Drivers let a program use an executable binary without building it.
        let why = if self.status == CL_BUILD_ERROR { "its build failed" } else { "it has not been built" };
        code.ok_or_else(|| refusal!(InvalidProgramExecutable, "`program` has no executable: {why}"))
    }

    fn conclude(
        &mut self,
        options: &str,
        made: std::result::Result<Build, BuildError>,
        ty: BinaryType,
        recipe: Option<String>,
    ) -> std::result::Result<(), BuildError> {
        (self.options, self.status) = (options.into(), CL_BUILD_ERROR);
        let complete = |build: Build| match build.module.unresolved().filter(|_| ty == BinaryType::Executable) {
            Some(reason) => Err(BuildError::Invalid(format!("{}\nerror: {reason}", build.log).trim_start().into())),
            None => Ok(build),
        };
        let Build { module, log } = made.and_then(complete).inspect_err(|error| self.log = error.to_string())?;
        (self.log, self.status, self.code) = (log, CL_BUILD_SUCCESS, Some(Compiled::new(ty, module, recipe)));
        Ok(())
    }
}

fn unlogged(module: Module) -> Build {
    Build { module, log: String::new() }
}

fn parse_options(text: &str) -> std::result::Result<BuildOptions, BuildError> {
    let options = BuildOptions::parse(text)?;
    match options.version() {
        Some(version @ ("CL2.0" | "CLC++" | "CLC++1.0")) if !Device::profile().has_language_2() => {
            Err(BuildError::Invalid(format!("error: this device does not support -cl-std={version}")))
        }
        _ => Ok(options),
    }
}

/// What is not the program's fault is also recorded, so that the run does not pass.
fn explain(error: BuildError, bad_options: Code, failure: Code) -> Error {
    let (code, is_ours) = match error {
        BuildError::Options(reason) => return Error::new(bad_options, reason),
        BuildError::Invalid(log) => return Error::new(failure, format!("the program has errors\n{log}")),
        BuildError::Toolchain(_) => (Code::CompilerNotAvailable, false),
        _ => (failure, error.is_ours()),
    };
    Device::get().record(Record::Failure { message: error.to_string(), is_ours });
    Error::new(code, "kernlens could not compile the program").probe()
}
