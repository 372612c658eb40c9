//! Sorts the words of a command line into PGI's flags, OpenCL's build options and the command's own options.

use crate::status::Failure;
use kernlens_compile::flags::{self, Flags};
use kernlens_front::BuildOptions;
use std::ffi::OsString;

/// Build options whose value may be the next word.
const WITH_VALUE: [&str; 4] = ["-D", "-U", "-I", "-include"];

/// Build options that are another name for one of PGI's flags.
const SYNONYMS: [(&str, &str); 7] = [
    ("-cl-opt-disable", "-O0"),
    ("-cl-strict-aliasing", "-alias=ansi"),
    ("-fno-strict-aliasing", "-alias=traditional"),
    ("-cl-denorms-are-zero", "-Mflushz -Mdaz"),
    ("-cl-nv-maxrregcount=", "-ta=maxregcount:"),
    ("-cl-nv-opt-level=", "-O"),
    ("-ffast-math", "-ta=fastmath"),
];

#[derive(Default)]
pub struct Words {
    pub flags: Flags,
    pub build_options: Vec<String>,
    /// For clap.
    pub own: Vec<OsString>,
    /// The flags after `-help`.
    pub help_topics: Option<Vec<String>>,
}

/// Whether one of the command's own options is meant, and whether its value is the next word.
fn own_option(command: &clap::Command, word: &str) -> Option<bool> {
    let (name, has_value) = word.split_once('=').map_or((word, false), |(name, _)| (name, true));
    command.get_arguments().find_map(|option| {
        let takes_value = option.get_action().takes_values();
        let short = option.get_short().and_then(|letter| word.strip_prefix(&format!("-{letter}")));
        let is_long = option.get_long_and_visible_aliases().into_iter().flatten().any(|it| name == format!("--{it}"));
        match short {
            Some(rest) if rest.is_empty() || takes_value => Some(takes_value && rest.is_empty()),
            _ => is_long.then_some(takes_value && !has_value),
        }
    })
}

impl Words {
    pub fn sort(words: Vec<OsString>, mut command: clap::Command) -> Result<Self, Failure> {
        command.build();
        let mut sorted = Self::default();
        if words.iter().any(|word| word == "-help") {
            let topics = words.iter().map(|word| word.to_string_lossy().into_owned()).filter(|word| word != "-help");
            return Ok(Self { help_topics: Some(topics.collect()), ..sorted });
        }
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let mut rest = words.by_ref().map(|word| word.to_string_lossy().into_owned());
            if let Some(joined) = text.strip_prefix("--build-options").filter(|it| it.is_empty() || it.starts_with('='))
            {
                let value = joined.strip_prefix('=').map(str::to_owned).or_else(|| rest.next());
                let value = value.ok_or_else(|| Failure::bad_input("`--build-options` needs a value"))?;
                let mut inner = BuildOptions::split(&value)?.into_iter();
                while let Some(word) = inner.next() {
                    sorted.take_flag(&word, &mut inner)?;
                }
            } else if text == "--" {
                sorted.own.extend([word].into_iter().chain(&mut words));
            } else if text.starts_with('-') && !text.starts_with("--") && sorted.try_flag(&text, &mut rest)? {
            } else if let Some(takes_next) = own_option(&command, &text) {
                sorted.own.extend([word].into_iter().chain(words.by_ref().take(takes_next.into())));
            } else if text.starts_with("--") && !sorted.try_flag(&text, &mut rest)? || !text.starts_with('-') {
                sorted.own.push(word);
            } else if !text.starts_with("--") {
                return Err(unknown(&text));
            }
        }
        Ok(sorted)
    }

    fn take_flag(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>) -> Result<(), Failure> {
        if self.try_flag(word, rest)? { Ok(()) } else { Err(unknown(word)) }
    }

    fn try_flag(&mut self, word: &str, rest: &mut dyn Iterator<Item = String>) -> Result<bool, Failure> {
        if let Some(same) = SYNONYMS.iter().find_map(|(it, flag)| Some(format!("{flag}{}", word.strip_prefix(it)?))) {
            return same.split(' ').try_for_each(|flag| self.take_flag(flag, rest)).map(|()| true);
        }
        if self.flags.take(word, rest).map_err(Failure::bad_input)? {
            return Ok(true);
        }
        let mut option = vec![word.to_owned()];
        option.extend(WITH_VALUE.contains(&word).then(|| rest.next()).flatten());
        match BuildOptions::from_words(option.clone()) {
            // The checker ignores every word that starts as a level or a debug option does.
            Ok(_) if word.starts_with("-O") || word.starts_with("-g") => return Ok(false),
            Ok(_) if word == "-cl-std" => {
                return Err(Failure::bad_input("`-cl-std` needs a value, as in `-cl-std=CL2.0`"));
            }
            Ok(_) => self.build_options.extend(option),
            Err(error) if word.contains("std=") || WITH_VALUE.contains(&word) => return Err(error.into()),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }
}

fn unknown(word: &str) -> Failure {
    Failure::bad_input(flags::unknown(word, ["-help", "-include", "-cl-std", "-Werror"]))
}
