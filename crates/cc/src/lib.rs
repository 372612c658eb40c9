//! The compiler driver: clang for the host, with OpenACC regions translated on the way and PGI's flags mapped.
//!
//! The tools that it starts write to the standard streams themselves.

mod arguments;
mod feedback;
mod fortran;
mod header;
mod host;
mod link;
mod needs;
mod offload;
mod source;
mod unit;

use arguments::{Arguments, Input, Language, Stage};
pub use header::INSTALLED_HEADER;
pub use kernlens_acc_runtime::OPENACC_HEADER;
use kernlens_compile::flags::Reach;
use kernlens_compile::tools::Tools;
use kernlens_front::{BuildError, tool};
use kernlens_system::Child;
pub use link::RUNTIME_LIBRARY;
use offload::Offload;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// The language that a driver's name stands for, which decides the libraries that are linked.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    C,
    Cpp,
    Fortran,
}

pub enum Error {
    /// The reason has been given already.
    Told {
        is_unsupported: bool,
    },
    Build(BuildError),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::Build(error)
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

fn refusal(message: impl Into<String>) -> Error {
    BuildError::Options(message.into()).into()
}

pub enum Message<'a> {
    Note(&'a str),
    /// Diagnostics and `-Minfo`, as they are to be shown.
    Text(&'a str),
}

struct Driver<'a> {
    dialect: Dialect,
    arguments: Arguments,
    offload: Option<Offload>,
    tools: Tools,
    say: &'a dyn Fn(Message),
}

/// `words` hold neither `-help` nor `--version`.
pub fn run(words: Vec<OsString>, dialect: Dialect, say: &dyn Fn(Message)) -> Result {
    let arguments = Arguments::parse(words, dialect)?;
    for setting in arguments.flags.settings().iter().filter(|setting| setting.row.reach == Reach::Nothing) {
        setting
            .written
            .iter()
            .for_each(|it| say(Message::Note(&format!("`{it}` has no effect. {}", setting.row.help))));
    }
    let offload = Offload::of(&arguments.flags, &|note| say(Message::Note(note)))?;
    if offload.is_some() && arguments.is_narrow() {
        return Err(BuildError::Unsupported("OpenACC in 32-bit programs".into()).into());
    }
    Driver { dialect, arguments, offload, tools: Tools::new()?, say }.run()
}

impl Driver<'_> {
    fn run(&self) -> Result {
        let Arguments { inputs, stage, output, others, .. } = &self.arguments;
        let sources = inputs.iter().filter(|input| matches!(input, Input::Source(..))).count();
        if !inputs.iter().any(|input| !matches!(input, Input::Option(_))) {
            let is_question = |word: &OsString| {
                ["-v", "-dump", "-print", "--print"].iter().any(|it| word.to_string_lossy().starts_with(it))
            };
            return if others.iter().any(is_question) {
                finish(self.clang().args(others))
            } else {
                Err(refusal("no input files"))
            };
        } else if output.is_some() && sources > 1 && *stage != Stage::Link {
            return Err(refusal("`-o` names one file, but there are several sources"));
        }
        let replaced = output.as_ref().and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file());
        let is_replaced = |input: &Input| matches!(input, Input::Source(path, _) if replaced.is_some() && path.canonicalize().ok() == replaced);
        if inputs.iter().any(is_replaced) {
            return Err(refusal("`-o` names one of the sources"));
        }
        let (mut objects, mut failure) = (Vec::new(), None);
        for (index, input) in inputs.iter().enumerate() {
            let Input::Source(path, language) = input else { continue };
            let stem = Path::new(path.file_name().unwrap_or_default());
            let product = match stage {
                Stage::Link => Some(self.tools.path(&format!("{index}.o"))),
                Stage::Compile => Some(output.clone().unwrap_or(stem.with_extension("o"))),
                Stage::Assemble => Some(output.clone().unwrap_or(stem.with_extension("s"))),
                Stage::Preprocess | Stage::Check => output.clone(),
            };
            let built = match language {
                Language::Fortran => self.compile_fortran(path, product.as_deref()),
                _ => self.compile(path, language, product.as_deref()),
            };
            match built {
                Err(told @ Error::Told { .. }) => failure = failure.or(Some(told)),
                other => other?,
            }
            objects.extend(product);
        }
        match failure {
            None if *stage == Stage::Link => self.link(objects),
            _ => failure.map_or(Ok(()), Err),
        }
    }

    fn clang(&self) -> Command {
        let mut command = Command::new(&self.tools.toolchain.clang);
        command.args(["-Qunused-arguments", "-fno-crash-diagnostics"]);
        command
    }
}

fn cannot_run(command: &Command, error: std::io::Error) -> Error {
    BuildError::Internal(format!("cannot run `{}`: {error}", command.get_program().display())).into()
}

fn check_ending(command: &Command, status: ExitStatus, log: &str) -> Result {
    tool::check_ending(&command.get_program().to_string_lossy(), status, log)?;
    Ok(tool::check_nesting(status, log)?)
}

fn finish(command: &mut Command) -> Result {
    let status =
        Child::start(command).and_then(|mut child| child.wait()).map_err(|error| cannot_run(command, error))?;
    check_ending(command, status, "")?;
    if status.success() { Ok(()) } else { Err(Error::Told { is_unsupported: false }) }
}
