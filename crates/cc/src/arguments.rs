//! Sorts a command line into PGI's flags, inputs, and the options that every C compiler has.

use crate::{Dialect, Result, refusal};
use kernlens_compile::flags::{self, Flags};
use kernlens_system::read;
use std::ffi::OsString;
use std::path::PathBuf;

/// Their value may be the next word.
const WITH_VALUE: [&str; 15] = [
    "-I",
    "-D",
    "-U",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-Xclang",
    "-Xpreprocessor",
    "-mllvm",
    "-target",
    "--param",
];
/// clang checks what follows these.
const PREFIXES: [&str; 14] =
    ["-I", "-D", "-U", "-i", "-f", "-W", "-m", "-g", "-std", "-no", "-d", "-print", "--print", "--sysroot"];
const WORDS: [&str; 16] = [
    "-w",
    "-v",
    "-P",
    "-C",
    "-H",
    "-Os",
    "-Oz",
    "-Og",
    "-Ofast",
    "-ansi",
    "-pedantic",
    "-pedantic-errors",
    "-pipe",
    "-pthread",
    "-pg",
    "--coverage",
];
const LINKING: [&str; 9] =
    ["-shared", "-static", "-rdynamic", "-pie", "-s", "-r", "-static-libgcc", "-static-libstdc++", "-static-pie"];
/// Response files may name others.
const DEEPEST: u32 = 8;

/// The earliest that is asked for wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Preprocess,
    Check,
    Assemble,
    Compile,
    Link,
}

impl Stage {
    /// For one source.
    pub fn option(self) -> &'static str {
        match self {
            Self::Preprocess => "-E",
            Self::Check => "-fsyntax-only",
            Self::Assemble => "-S",
            Self::Compile | Self::Link => "-c",
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Language {
    C,
    Cpp,
    Fortran,
    /// By clang's name for it.
    Other(String),
}

/// In the order that the linker needs.
pub enum Input {
    Source(PathBuf, Language),
    File(PathBuf),
    Option(OsString),
}

pub struct Arguments {
    pub flags: Flags,
    pub stage: Stage,
    pub output: Option<PathBuf>,
    pub inputs: Vec<Input>,
    /// `-MD` and its kin.
    pub dependencies: Vec<OsString>,
    /// For every run of clang.
    pub others: Vec<OsString>,
}

fn expand(words: Vec<OsString>, depth: u32) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@')) else {
            expanded.push(word);
            continue;
        };
        let text = read::text(path.as_ref(), read::MAX_LIST_SIZE)
            .map_err(|error| refusal(format!("cannot read `{path}`: {error}")))?;
        let inner = shlex::split(&text.replace('\r', "")).filter(|_| depth < DEEPEST);
        let inner = inner.ok_or_else(|| {
            refusal(format!(
                "`{path}` has an open quotation, or names itself, or passes the limit of {DEEPEST} nested files"
            ))
        })?;
        expanded.extend(expand(inner.into_iter().map(Into::into).collect(), depth + 1)?);
    }
    Ok(expanded)
}

fn language_of(path: &std::path::Path, dialect: Dialect) -> Option<Language> {
    let extension = path.extension()?.to_str()?;
    Some(match extension.to_lowercase().as_str() {
        "c" | "i" if extension != "C" && dialect != Dialect::Cpp => Language::C,
        "c" | "i" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "ii" => Language::Cpp,
        "f" | "for" | "ftn" | "fpp" | "f90" | "f95" | "f03" | "f08" => Language::Fortran,
        "s" => Language::Other(if extension == "S" { "assembler-with-cpp" } else { "assembler" }.into()),
        "h" => Language::Other("c-header".into()),
        _ => return None,
    })
}

impl Arguments {
    pub fn parse(words: Vec<OsString>, dialect: Dialect) -> Result<Self> {
        let (flags, output, inputs, dependencies, others) = Default::default();
        let mut all = Self { flags, stage: Stage::Link, output, inputs, dependencies, others };
        let (mut words, mut language) = (expand(words, 0)?.into_iter(), None);
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            // Joined to the option, or else the next word.
            let mut value = |option: &str| match &word.as_encoded_bytes()[option.len()..] {
                [] => words.next().ok_or_else(|| refusal(format!("`{option}` needs a value"))),
                joined => Ok(<OsString as std::os::unix::ffi::OsStringExt>::from_vec(joined.to_vec())),
            };
            let start = |length: usize| text.get(..length).unwrap_or_default();
            match (text.as_str(), start(2), start(3)) {
                ("-c", ..) => all.stage = all.stage.min(Stage::Compile),
                ("-S", ..) => all.stage = all.stage.min(Stage::Assemble),
                ("-fsyntax-only", ..) => all.stage = all.stage.min(Stage::Check),
                ("-E", ..) => all.stage = Stage::Preprocess,
                ("-M" | "-MM" | "-MD" | "-MMD" | "-MP" | "-MG", ..) => {
                    all.stage = if ["-M", "-MM"].contains(&&*text) { Stage::Preprocess } else { all.stage };
                    all.dependencies.push(word);
                }
                (_, _, option @ ("-MF" | "-MT" | "-MQ")) => all.dependencies.extend([option.into(), value(option)?]),
                (_, "-o", _) => all.output = Some(value("-o")?.into()),
                (_, "-x", _) => {
                    language = match value("-x")?.to_string_lossy().as_ref() {
                        "none" => None,
                        "c" => Some(Language::C),
                        "c++" => Some(Language::Cpp),
                        other => Some(Language::Other(other.into())),
                    }
                }
                (_, option @ ("-l" | "-L"), _) => {
                    all.inputs.push(Input::Option([option.into(), value(option)?].into_iter().collect()))
                }
                (option @ ("-Xlinker" | "-u" | "-z" | "-T"), ..) => {
                    all.inputs.extend([word.clone(), value(option)?].map(Input::Option))
                }
                (_, "-R", _) => {
                    all.inputs.push(Input::Option(["-Wl,-rpath,".into(), value("-R")?].into_iter().collect()))
                }
                ("-Bstatic" | "-Bdynamic", ..) => all.inputs.push(Input::Option(format!("-Wl,{text}").into())),
                _ if text.starts_with("-Wl,") || LINKING.contains(&&*text) => all.inputs.push(Input::Option(word)),
                (option, ..) if WITH_VALUE.contains(&option) => all.others.extend([word.clone(), value(option)?]),
                _ if text == "-" || !text.starts_with('-') => {
                    all.inputs.push(input(word.into(), language.clone(), dialect)?)
                }
                _ => all.take_flag(word, &mut words)?,
            }
        }
        Ok(all)
    }

    fn take_flag(&mut self, word: OsString, rest: &mut dyn Iterator<Item = OsString>) -> Result {
        let (text, mut rest) = (word.to_string_lossy(), rest.map(|word| word.to_string_lossy().into_owned()));
        if self.flags.take(&text, &mut rest).map_err(|error| refusal(error.0))? {
            Ok(())
        } else if WORDS.contains(&&*text) || PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            self.others.push(word);
            Ok(())
        } else {
            Err(refusal(flags::unknown(&text, WORDS.into_iter().chain(LINKING)).0))
        }
    }

    pub fn is_narrow(&self) -> bool {
        self.flags.last(&["-m32", "-m64"]).is_some_and(|setting| setting.key == "-m32")
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::Option(word) if word == option))
    }
}

fn input(path: PathBuf, language: Option<Language>, dialect: Dialect) -> Result<Input> {
    if path.as_os_str() == "-" {
        return Ok(Input::Source(path, language.unwrap_or(Language::C)));
    }
    path.metadata().map_err(|error| refusal(format!("cannot open `{}`: {error}", path.display())))?;
    Ok(match language.or_else(|| language_of(&path, dialect)) {
        Some(language) => Input::Source(path, language),
        None => Input::File(path),
    })
}
