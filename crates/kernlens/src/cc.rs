//! `kernlens cc`, and the names of PGI's and NVIDIA's compilers.

use crate::console;
use crate::status::{Failure, Status};
use kernlens_cc::{Dialect, Error, Message};
use kernlens_compile::flags::help;
use std::ffi::OsString;
use std::process::ExitCode;

/// Syntax trees are walked by recursion, and a long expression is a deep tree.
const STACK: usize = 256 << 20;

#[derive(clap::Args)]
#[command(disable_help_flag = true, disable_version_flag = true, override_help = crate::help::CC)]
pub struct Cc {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

impl Cc {
    pub fn run(self) -> Status {
        run(self.words, Dialect::C)
    }
}

pub fn c_main(words: Vec<OsString>) -> ExitCode {
    stand_in(words, Dialect::C)
}

pub fn cpp_main(words: Vec<OsString>) -> ExitCode {
    stand_in(words, Dialect::Cpp)
}

pub fn fortran_main(words: Vec<OsString>) -> ExitCode {
    stand_in(words, Dialect::Fortran)
}

/// PGI's compilers have one status for every failure.
fn stand_in(mut words: Vec<OsString>, dialect: Dialect) -> ExitCode {
    run(words.split_off(1), dialect).min(Status::BadInput).into()
}

fn run(words: Vec<OsString>, dialect: Dialect) -> Status {
    let is_help = |word: &OsString| ["-help", "--help", "-h"].iter().any(|help| word == help);
    if words.iter().any(is_help) {
        let topics = words.iter().filter(|word| !is_help(word)).map(|topic| help::for_flag(&topic.to_string_lossy()));
        return match topics.collect::<Result<String, _>>() {
            Ok(text) if text.is_empty() => {
                let flags = words.iter().any(|word| word == "-help").then(help::for_all);
                console::answer(format!("{}{}", crate::help::CC, flags.unwrap_or_default()))
            }
            Ok(text) => console::answer(text),
            Err(error) => console::fail(Status::BadInput, error),
        };
    }
    if words.iter().any(|word| word == "-V" || word == "--version") {
        let status = console::answer(concat!("kernlens ", env!("CARGO_PKG_VERSION"), "\n"));
        if words.iter().all(|word| word.as_encoded_bytes().starts_with(b"-"))
            || words.iter().any(|word| word == "--version")
        {
            return status;
        }
    }
    let say = |message: Message| match message {
        Message::Note(text) => console::note(text),
        Message::Text(text) => console::say(text),
    };
    let drive = move || match kernlens_cc::run(words, dialect, &say) {
        Ok(()) => Status::Clean,
        Err(Error::Told { is_unsupported: true }) => Status::OurFault,
        Err(Error::Told { .. }) => Status::BadInput,
        Err(Error::Build(error)) => Failure::from(error).tell(false),
    };
    match std::thread::Builder::new().stack_size(STACK).spawn(drive) {
        Ok(thread) => thread.join().unwrap_or(Status::OurFault),
        Err(error) => console::fail(Status::OurFault, format_args!("cannot start a thread: {error}")),
    }
}
