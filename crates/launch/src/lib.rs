//! Launches that are described in `.sim` files, and the dumps of their results. `docs/sim-format.md` has the format.

mod arguments;
mod contents;
mod data_file;
mod element;
mod header;
mod images;
mod output;
mod range;
mod scanner;
mod writer;

use kernlens_engine::{Argument, Limits, NdRange};
use kernlens_ir::{Kernel, Module};
pub use output::Output;
use scanner::Scanner;
use std::path::{Path, PathBuf};
pub use writer::write_sim;

/// The largest file that is read, in bytes.
pub const MAX_SIM_SIZE: u64 = 512 << 20;

/// The comment that gives a file's version. Oclgrind's files, and most that are written by hand, have none.
const VERSION_DIRECTIVE: &str = "kernlens format";
const VERSION: u32 = 1;
const PROGRAM_EXTENSIONS: [&str; 6] = ["cl", "clcpp", "ocl", "bc", "spv", "klp"];

/// Something wrong or doubtful in a file.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("Line {line}: ")).unwrap_or_default())]
pub struct SimError {
    pub line: Option<usize>,
    pub message: String,
}

impl SimError {
    fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }
}

/// A file that has been read up to its arguments, which can be understood only with the kernel at hand.
pub struct SimFile {
    pub program: PathBuf,
    pub kernel: String,
    pub range: NdRange,
    /// From `# options:` comments.
    pub build_options: String,
    /// The lines that name the kernel and the work-group size.
    pub kernel_line: usize,
    pub range_line: usize,
    folder: PathBuf,
    scanner: Scanner,
}

/// The arguments of a launch, ready to run.
pub struct Arguments {
    pub values: Vec<Argument>,
    pub outputs: Vec<Output>,
    pub warnings: Vec<SimError>,
}

impl SimFile {
    pub fn read(path: &Path) -> Result<Self, SimError> {
        let refuse = |message: String| SimError { line: None, message };
        let bytes = kernlens_system::read::bytes(path, MAX_SIM_SIZE)
            .map_err(|error| refuse(format!("Unable to open simulator file. {error}")))?;
        if bytes.iter().take(64).any(|&byte| byte == 0) {
            return Err(refuse(
                "this is not UTF-8 text; if it was saved as UTF-16 (\"Unicode\"), save it as UTF-8".into(),
            ));
        }
        Self::parse(String::from_utf8_lossy(&bytes).into_owned(), path.parent().unwrap_or(Path::new("")))
    }

    pub fn parse(text: String, folder: &Path) -> Result<Self, SimError> {
        let mut scanner = Scanner::new(text);
        let version = scanner.directives(VERSION_DIRECTIVE).find_map(|number| number.parse::<u32>().ok());
        if let Some(newer) = version.filter(|&version| version > VERSION) {
            let message = format!("the file has format version {newer}, which needs a newer kernlens");
            return Err(SimError { line: None, message });
        }
        let build_options =
            scanner.directives("options").filter(|text| text.starts_with('-')).collect::<Vec<_>>().join(" ");
        let is_program = |line: &str| {
            Path::new(line)
                .extension()
                .is_some_and(|found| PROGRAM_EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
        };
        let program = scanner.path(is_program).ok_or_else(|| {
            SimError::at(scanner.line(), "Unexpected EOF: the file must start with the program's path")
        })?;
        let kernel = scanner.word().map(str::to_owned).ok_or_else(|| {
            SimError::at(scanner.line(), "Unexpected EOF: the kernel's name must follow the program's path")
        })?;
        let kernel_line = scanner.line();
        let (global, local) = (sizes(&mut scanner, "NDRange")?, sizes(&mut scanner, "work-group size")?);
        let range_line = scanner.line();
        let mut range = NdRange { dimensions: 3, global, local, offset: [0; 3] };
        while scanner.peek().is_some_and(|(next, _)| next.is_ascii_alphabetic()) {
            refine(&mut range, scanner.word().unwrap_or_default())
                .map_err(|cause| SimError::at(scanner.line(), cause))?;
        }
        let mut file = Self {
            program: PathBuf::new(),
            kernel,
            range,
            build_options,
            kernel_line,
            range_line,
            folder: folder.to_owned(),
            scanner,
        };
        file.program = file.find(&program);
        Ok(file)
    }

    /// A path is tried from the current folder, and then from the file's own.
    fn find(&self, path: &str) -> PathBuf {
        let beside = self.folder.join(path);
        if !Path::new(path).is_file() && beside.is_file() { beside } else { path.into() }
    }

    pub fn arguments(mut self, module: &Module, kernel: &Kernel, limits: &Limits) -> Result<Arguments, SimError> {
        arguments::read(&mut self, module, kernel, limits)
    }
}

/// Applies one of the words that may follow the sizes.
fn refine(range: &mut NdRange, word: &str) -> Result<(), String> {
    let (key, value) = word.split_once('=').unwrap_or((word, ""));
    let numbers: Option<Vec<u64>> = value.split(',').map(|number| number.parse().ok()).collect();
    match (&*key.to_ascii_lowercase(), numbers.as_deref()) {
        ("offset", Some(offset)) if offset.len() <= 3 => range.offset[..offset.len()].copy_from_slice(offset),
        ("offset", _) => return Err("Expected offset=X,Y,Z, with no spaces".into()),
        ("dimensions", Some(&[dimensions @ 1..=3])) => range.dimensions = dimensions as u32,
        ("dimensions", _) => return Err("Expected dimensions=1, 2 or 3, with no spaces".into()),
        _ => return Err(format!("Expected argument header <...>, but found '{}'", scanner::shorten(word))),
    }
    if (0..3).any(|axis| range.offset[axis].checked_add(range.global[axis]).is_none()) {
        return Err("the offset plus the global size is over the limit of 2^64".into());
    }
    let is_used = |axis: usize| (range.global[axis], range.local[axis], range.offset[axis]) != (1, 1, 0);
    if (range.dimensions as usize..3).any(is_used) {
        return Err(format!("with dimensions={}, the later sizes must be 1 and their offsets 0", range.dimensions));
    }
    Ok(())
}

fn sizes(scanner: &mut Scanner, what: &str) -> Result<[u64; 3], SimError> {
    let mut sizes = [0; 3];
    for size in &mut sizes {
        let word = scanner.word().map(str::to_owned);
        let found =
            || word.as_ref().map_or("the end of the file".into(), |word| format!("'{}'", scanner::shorten(word)));
        let failure = || {
            SimError::at(
                scanner.line(),
                format!("Failed to parse {what}: it is always three whole numbers, but found {}", found()),
            )
        };
        *size = word.as_ref().and_then(|word| word.parse().ok()).ok_or_else(failure)?;
    }
    Ok(sizes)
}
