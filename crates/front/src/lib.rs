//! From source text, SPIR-V, LLVM bitcode or a precompiled program to a verified [`Module`].
//!
//! clang runs as a child process. Its bitcode is lowered in a second one, the worker, because libLLVM's symbols clash
//! with those of other programs. Results are cached, so most runs start neither.

mod builtins;
mod cache;
pub mod clang;
mod dump;
mod embedded;
pub mod extensions;
mod format;
pub mod glsl;
mod llvm;
mod options;
pub mod precompiled;
mod renumbering;
pub mod spirv;
pub mod tool;
mod toolchain;
pub mod worker;

pub use builtins::{BODY_PREFIX, Mangled, Param};
pub use cache::Cache;
pub use dump::dump_spir;
pub use format::Format;
use kernlens_ir::Module;
use kernlens_ir::passes::Unrunnable;
pub use options::BuildOptions;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
pub use toolchain::{LLVM_VARIABLE, MissingToolchain, Toolchain};

/// The largest source or binary that is read, in bytes.
pub const MAX_SOURCE_SIZE: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("Unable to open {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: std::io::Error },
    #[error("{0}")]
    Options(String),
    /// The text is the compiler's log, or another reason that the input is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Toolchain(#[from] MissingToolchain),
    #[error("kernlens does not support {0}")]
    Unsupported(String),
    /// A compiler has passed a limit, or the machine lacks memory or space.
    #[error("{0}")]
    Exhausted(String),
    /// A signal from outside has ended a compiler.
    #[error("{0}")]
    Killed(String),
    #[error("internal error: {0}")]
    Internal(String),
}

impl BuildError {
    pub fn of_scratch(error: std::io::Error) -> Self {
        Self::Exhausted(kernlens_system::Scratch::complaint(error))
    }

    /// Otherwise the user can mend it.
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::Unsupported(_) | Self::Killed(_) | Self::Internal(_))
    }
}

pub struct Source {
    path: PathBuf,
    bytes: Vec<u8>,
    /// Otherwise `path` is only the name that messages use.
    is_file: bool,
}

impl Source {
    pub fn from_text(name: &str, bytes: Vec<u8>) -> Self {
        Self { path: name.into(), bytes, is_file: false }
    }

    pub fn read(path: &Path) -> Result<Self, BuildError> {
        let bytes = kernlens_system::read::bytes(path, MAX_SOURCE_SIZE)
            .map_err(|source| BuildError::Unreadable { path: path.to_owned(), source })?;
        // clang could not read a pipe again, and has descriptors of its own.
        let is_descriptor = ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|own| path.starts_with(own));
        Ok(Self { path: path.to_owned(), bytes, is_file: path.is_file() && !is_descriptor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn format(&self) -> Format {
        Format::of_file(&self.path, &self.bytes)
    }

    /// Gives each file that a binary names its text, if it lies beside the binary or where the binary says.
    fn attach_texts(&self, module: &mut Module) {
        let folder = self.path.parent().filter(|_| self.is_file).unwrap_or(Path::new(""));
        for file in module.files.values_mut().filter(|file| file.text.is_empty()) {
            let named = Path::new(&file.path);
            let places = [folder.join(named), named.to_owned(), folder.join(named.file_name().unwrap_or_default())];
            if let Some(found) = places.iter().filter(|place| place.is_file()).find_map(|place| Self::read(place).ok())
            {
                file.text = found.bytes;
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub module: Module,
    /// The compiler's warnings.
    pub log: String,
}

pub struct Compiler {
    /// An executable that calls [`worker::serve`] when its first argument is [`worker::COMMAND`].
    pub worker: PathBuf,
    pub cache: Option<Cache>,
}

impl Compiler {
    /// For an executable that is its own worker.
    pub fn in_this_executable() -> Result<Self, BuildError> {
        let worker = std::env::current_exe()
            .map_err(|error| BuildError::Internal(format!("cannot find kernlens itself: {error}")))?;
        Ok(Self { worker, cache: Cache::from_environment() })
    }

    /// Takes any [`Format`]. The options apply to text alone.
    pub fn build(&self, source: &Source, options: &BuildOptions) -> Result<Build, BuildError> {
        let mut module = match source.format() {
            Format::Text => return self.compile(source, options),
            Format::Precompiled => precompiled::read(&source.bytes)?,
            Format::Spirv => spirv::read(&source.bytes, &spirv::Specialisation::new())?,
            Format::Bitcode => self.lower_bitcode(&source.bytes)?,
        };
        source.attach_texts(&mut module);
        Ok(Build { module, log: String::new() })
    }

    fn lower_bitcode(&self, bitcode: &[u8]) -> Result<Module, BuildError> {
        let module = worker::Worker::start(&self.worker, &Toolchain::find()?, llvm::Origin::Foreign)?.lower(bitcode)?;
        check(&module, |reason| BuildError::Invalid(format!("the LLVM bitcode is invalid: {reason}")))?;
        Ok(module)
    }

    fn compile(&self, source: &Source, options: &BuildOptions) -> Result<Build, BuildError> {
        let toolchain = Toolchain::find();
        let key = cache::Key::new(&self.worker, source, options);
        if let Some(build) = self.cache.as_ref().and_then(|cache| cache.load(&key, toolchain.as_ref().ok())) {
            return Ok(build);
        }
        let toolchain = toolchain?;
        // The worker loads libLLVM while clang is at work.
        let start_worker = || worker::Worker::start(&self.worker, &toolchain, llvm::Origin::AsWritten);
        let mut waiting = Some(start_worker()?);
        let (mut module, output) = clang::compile("-c", &toolchain, source, options, |output| {
            Ok((waiting.take().map_or_else(start_worker, Ok)?.lower(&output.bitcode)?, output))
        })?;
        for file in module.files.values_mut() {
            let read = [source].into_iter().chain(&output.headers).find(|read| is_same_path(&read.path, &file.path));
            if let Some(read) = read {
                file.path = read.path.to_string_lossy().trim_start_matches("./").to_owned();
                file.text.clone_from(&read.bytes);
            }
        }
        for read in [source].into_iter().chain(&output.headers) {
            renumbering::apply(&mut module, &read.path.to_string_lossy(), &read.bytes);
        }
        check(&module, BuildError::Internal)?;
        let build = Build { module, log: output.log };
        if let Some(cache) = &self.cache {
            cache.store(&key, &toolchain, source, &output.headers, options, &build);
        }
        Ok(build)
    }
}

/// Refuses recursion, and with `blame` a module that is not well formed.
fn check(module: &Module, blame: impl FnOnce(String) -> BuildError) -> Result<(), BuildError> {
    kernlens_ir::verify(module).map_err(|error| blame(error.to_string()))?;
    match module.call_order(module.functions.keys()) {
        Ok(_) => Ok(()),
        Err(chain) => Err(BuildError::Invalid(Unrunnable::recursion(module, &chain).to_string())),
    }
}

fn is_same_path(read: &Path, named: &str) -> bool {
    let parts = |path: &Path| -> PathBuf { path.components().filter(|part| part.as_os_str() != ".").collect() };
    parts(read).to_string_lossy() == parts(Path::new(named)).to_string_lossy()
}
