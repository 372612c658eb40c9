//! OpenCL build options, and what clang is told for them.

use crate::BuildError;
use std::path::PathBuf;

const VERSIONS: [&str; 8] = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

/// Optimisation levels and vendors' tuning options change nothing that is checked.
const IGNORED_PREFIXES: [&str; 15] = [
    "-O",
    "-g",
    "-cl-opt-disable",
    "-cl-nv-",
    "-cl-intel-",
    "-cl-arm-",
    "-cl-amd-",
    "-cl-no-subgroup-ifp",
    "-cl-strict-aliasing",
    "-cl-kernel-arg-info",
    "-nv-",
    "-fno-bin-",
    "-fkernel-",
    "-fno-kernel-",
    // It only allows flushing, and clang warns that it has no use for it.
    "-cl-denorms-are-zero",
];

/// Other options are refused, since some would make clang write files or load plugins.
const PASSED_FLAGS: [&str; 14] = [
    "-w",
    "-pedantic",
    "-pedantic-errors",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fno-builtin",
    "-ffast-math",
    "-fms-extensions",
    "-fblocks",
    "-ffp-contract=on",
    "-ffp-contract=off",
    "-ffp-contract=fast",
    "-fsigned-char",
    "-funsigned-char",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildOptions {
    pub(crate) arguments: Vec<String>,
    pub(crate) include_folders: Vec<PathBuf>,
    version: Option<&'static str>,
}

impl BuildOptions {
    /// Words are split and quoted as in a shell.
    pub fn parse(text: &str) -> Result<Self, BuildError> {
        Self::from_words(Self::split(text)?)
    }

    pub fn split(text: &str) -> Result<Vec<String>, BuildError> {
        shlex::split(text)
            .ok_or_else(|| BuildError::Options(format!("a quote is not closed in the build options `{text}`")))
    }

    pub fn from_words(words: Vec<String>) -> Result<Self, BuildError> {
        let refuse = |message: String| BuildError::Options(message);
        let mut options = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if let Some(flag) = ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.starts_with(flag)) {
                let value = if word == flag { words.next() } else { Some(word[flag.len()..].to_owned()) };
                let value = value.filter(|value| !value.is_empty());
                let value = value.ok_or_else(|| refuse(format!("the build option `{flag}` needs a value")))?;
                if flag == "-I" {
                    options.include_folders.push(value.clone().into());
                }
                options.arguments.push(if flag == "-include" {
                    format!("--include={value}")
                } else {
                    format!("{flag}{value}")
                });
            } else if let Some(version) = word.strip_prefix("-cl-std=").or(word.strip_prefix("-std=")) {
                let spellings = [version.to_owned(), format!("{version}.0")];
                let known =
                    VERSIONS.into_iter().find(|known| spellings.iter().any(|it| it.eq_ignore_ascii_case(known)));
                let choices = VERSIONS.join(", ");
                options.version = Some(known.ok_or_else(|| refuse(format!("`{word}` names none of {choices}")))?);
            } else if word.starts_with("-cl-ext=") {
                options.arguments.extend(["-Xclang".to_owned(), word]);
            } else if IGNORED_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
            } else if word.starts_with("-cl-")
                || (word.starts_with("-W") && !word.contains(','))
                || PASSED_FLAGS.contains(&&*word)
            {
                options.arguments.push(word);
            } else {
                return Err(refuse(format!("`{word}` is not an OpenCL build option")));
            }
        }
        Ok(options)
    }

    pub fn version(&self) -> Option<&'static str> {
        self.version
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_joined_to_their_flags_so_that_they_stay_values() {
        let options = BuildOptions::parse(r#"-D N=4 -I "my headers" -D @list -O3 -cl-std=cl2.0 -w"#).unwrap();
        assert_eq!(options.arguments, ["-DN=4", "-Imy headers", "-D@list", "-w"]);
        assert_eq!(options.version, Some("CL2.0"));
        assert_eq!(BuildOptions::parse("-cl-std=Cl3").unwrap().version, Some("CL3.0"));
    }

    #[test]
    fn options_that_reach_beyond_the_build_are_refused_by_name() {
        for option in ["-o", "-Xclang", "-fplugin=x.so", "@file", "-Wp,-MD,file", "-cl-std=CL9", "-D"] {
            assert!(BuildOptions::parse(option).unwrap_err().to_string().contains(option), "{option}");
        }
    }
}
