//! Rules that set findings aside, from a file or from comments in a kernel. `docs/suppressions.md` has the syntax.

use crate::comments::{self, Directive};
use crate::{Finding, Location, Report, is_unnamed_source, unnamed_source};
use kernlens_evidence::Kind;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::Path;
use wildmatch::WildMatch;

const VERSION: &str = "1";

/// It matches a finding if all that it names does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suppression {
    /// The file and line on which it is written.
    pub origin: String,
    pub is_comment: bool,
    /// The line of the file, which is written back as it is.
    text: String,
    kinds: Option<Vec<Kind>>,
    rule: Option<String>,
    kernel: Option<String>,
    file: Option<String>,
    lines: Option<RangeInclusive<u32>>,
}

impl Suppression {
    pub fn read_all(path: &Path) -> Result<Vec<Self>, String> {
        let unreadable = |cause: String| format!("cannot read the suppressions in `{}`: {cause}", path.display());
        let text = kernlens_system::read::bytes(path, kernlens_system::read::MAX_LIST_SIZE)
            .map_err(|error| unreadable(error.to_string()))?;
        if text.contains(&0) {
            return Err(unreadable("it is UTF-16 or not text; save it as UTF-8".into()));
        }
        let read = |(line, number): (&String, usize)| {
            let origin = format!("{}:{number}", path.display());
            Self::parse(line, &origin).map_err(|cause| format!("{origin}: {cause}")).transpose()
        };
        comments::lines(&text).iter().zip(1..).filter_map(read).collect()
    }

    fn parse(line: &str, origin: &str) -> Result<Option<Self>, String> {
        let mut rule = Self::default();
        for word in shlex::split(line).ok_or("a quote is not closed")? {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            let is_repeated = match &*key.to_ascii_lowercase() {
                "kind" | "rule" | "kernel" | "file" | "line" if value.is_empty() => {
                    return Err(format!("`{key}=` needs a value"));
                }
                "version" if value == VERSION => false,
                "version" => return Err(format!("this kernlens reads version {VERSION}, not `{value}`")),
                "kind" if value.ends_with(',') => return Err("kinds are parted by commas, with no spaces".into()),
                "kind" => rule.kinds.replace(value.split(',').map(kind).collect::<Result<_, _>>()?).is_some(),
                "rule" => rule.rule.replace(value.to_owned()).is_some(),
                "kernel" => rule.kernel.replace(value.to_owned()).is_some(),
                "file" => rule.file.replace(value.trim_start_matches("./").to_owned()).is_some(),
                "line" => rule.lines.replace(lines(value)?).is_some(),
                _ => return Err(format!("`{word}` is none of kind=, rule=, kernel=, file= and line=")),
            };
            if is_repeated {
                return Err(format!("`{key}=` is given twice"));
            }
        }
        Ok((rule != Self::default()).then(|| Self { origin: origin.to_owned(), text: line.trim().to_owned(), ..rule }))
    }

    /// The rules in a source file.
    pub fn in_comments(path: &str, text: &[u8]) -> Vec<Self> {
        let read = |Directive { line, covered, words }| {
            // A list with a misspelt kind matches nothing, and so is named as unused.
            let kinds = (!words.is_empty()).then(|| words.iter().map(|word| kind(word)).collect::<Result<_, _>>());
            Self {
                origin: format!("{path}:{line}"),
                is_comment: true,
                kinds: kinds.map(Result::unwrap_or_default),
                file: Some(path.to_owned()),
                lines: Some(covered..=covered),
                ..Self::default()
            }
        };
        comments::directives(text).into_iter().map(read).collect()
    }

    /// One that matches nothing more.
    pub(crate) fn spent(origin: &str) -> Self {
        Self { origin: origin.to_owned(), kinds: Some(Vec::new()), ..Self::default() }
    }

    pub fn matches(&self, finding: &Finding) -> bool {
        let covers = |at: &Location| {
            self.lines.as_ref().is_none_or(|lines| lines.contains(&at.line))
                && self.file.as_ref().is_none_or(|file| *file == at.file || (!self.is_comment && names(file, &at.file)))
        };
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&finding.kind))
            && self.rule.as_ref().is_none_or(|rule| finding.rule.iter().any(|own| own.eq_ignore_ascii_case(rule)))
            && self.kernel.as_ref().is_none_or(|kernel| WildMatch::new(kernel).matches(&finding.kernel))
            && ((self.file.is_none() && self.lines.is_none()) || finding.locations.iter().any(covers))
    }
}

/// Whether either path is the other, or its last parts, so that a rule holds in any working folder.
fn names(pattern: &str, path: &str) -> bool {
    let mut tails = [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
    tails.any(|tail| WildMatch::new(pattern).matches(tail)) || Path::new(pattern).ends_with(path)
}

fn kind(name: &str) -> Result<Kind, String> {
    name.parse().map_err(|_| format!("`{name}` is no kind of finding; docs/checks.md lists them"))
}

fn lines(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.parse().and_then(|first| Ok(first..=last.parse()?)).ok().filter(|range| !range.is_empty());
    range.ok_or_else(|| format!("`{text}` is neither a line such as 14 nor a range such as 10-20"))
}

/// A file that suppresses every finding of the run.
pub fn baseline(report: &Report) -> String {
    let quote = |text: &str| {
        let one_line = text.replace(char::is_control, "?");
        shlex::try_quote(&one_line).expect("it has no null").into_owned()
    };
    // A hash would change with any edit, and an absolute path with each checkout.
    let here = std::env::current_dir().unwrap_or_default();
    let file = |path: &str| match is_unnamed_source(path) {
        true => quote(&unnamed_source("*")),
        false => quote(&Path::new(path).strip_prefix(&here).unwrap_or(path.as_ref()).to_string_lossy()),
    };
    let rule = |finding: &Finding| {
        // A program without debugging information gives no place, and the kind alone would hide all later findings.
        let rule = finding.rule.as_ref().filter(|_| finding.is_of_host).map(|rule| format!(" rule={}", quote(rule)));
        let kernel =
            Some(&finding.kernel).filter(|name| !name.is_empty()).map(|name| format!(" kernel={}", quote(name)));
        let place = finding.locations.first().map(|at| format!(" file={} line={}", file(&at.file), at.line));
        format!("kind={}{}\n", finding.kind, String::from_iter([rule, kernel, place].into_iter().flatten()))
    };
    let kept = report.needed_suppressions().map(|rule| format!("{}\n", rule.text));
    let rules: std::collections::BTreeSet<_> = report.findings().iter().map(rule).chain(kept).collect();
    format!(
        "# Findings that kernlens does not report, one rule on each line.\nversion={VERSION}\n{}",
        String::from_iter(rules)
    )
}
