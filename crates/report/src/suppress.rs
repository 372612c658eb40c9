//! Rules that set findings aside, from a file or from comments in a kernel. `docs/suppressions.md` has the syntax.

use crate::{Finding, Location, is_unnamed_source, unnamed_source};
use kernlens_evidence::Kind;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::Path;
use wildmatch::WildMatch;

const VERSION: &str = "1";
const COMMENT: &str = "kernlens: ignore";

/// It matches a finding if all that it names does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suppression {
    /// The file and line on which it is written.
    pub origin: String,
    pub is_comment: bool,
    kinds: Option<Vec<Kind>>,
    kernel: Option<String>,
    file: Option<String>,
    lines: Option<RangeInclusive<u32>>,
}

impl Suppression {
    pub fn read_all(path: &Path) -> Result<Vec<Self>, String> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| format!("cannot read the suppressions in `{}`: {error}", path.display()))?;
        let read = |(line, number): (&str, usize)| {
            let origin = format!("{}:{number}", path.display());
            Self::parse(line, &origin).map_err(|cause| format!("{origin}: {cause}")).transpose()
        };
        text.trim_start_matches('\u{feff}').lines().zip(1..).filter_map(read).collect()
    }

    fn parse(line: &str, origin: &str) -> Result<Option<Self>, String> {
        let mut rule = Self::default();
        for word in shlex::split(line).ok_or("a quote is not closed")? {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            let is_repeated = match &*key.to_ascii_lowercase() {
                "kind" | "kernel" | "file" | "line" if value.is_empty() => {
                    return Err(format!("`{key}=` needs a value"));
                }
                "version" if value == VERSION => false,
                "version" => return Err(format!("this kernlens reads version {VERSION}, not `{value}`")),
                "kind" => rule.kinds.replace(value.split(',').map(kind).collect::<Result<_, _>>()?).is_some(),
                "kernel" => rule.kernel.replace(value.to_owned()).is_some(),
                "file" => rule.file.replace(value.trim_start_matches("./").to_owned()).is_some(),
                "line" => rule.lines.replace(lines(value)?).is_some(),
                _ => return Err(format!("`{word}` is none of kind=, kernel=, file= and line=")),
            };
            if is_repeated {
                return Err(format!("`{key}=` is given twice"));
            }
        }
        Ok((rule != Self::default()).then(|| Self { origin: origin.to_owned(), ..rule }))
    }

    /// The rules in a source file. A comment covers its own line, or the next if it has a line to itself.
    pub fn in_comments(path: &str, text: &[u8]) -> Vec<Self> {
        if memchr::memmem::find(text, COMMENT.as_bytes()).is_none() {
            return Vec::new();
        }
        let read = |(line, number): (&str, u32)| {
            let (before, after) =
                line.split_once(COMMENT).filter(|(_, after)| !after.starts_with(char::is_alphabetic))?;
            let (code, _) = before.split_once("//").or(before.split_once("/*"))?;
            // A reason may follow. A list with a misspelt kind matches nothing, and so is named as unused.
            let list = after.split([':', '*']).next().unwrap_or_default();
            let words: Vec<_> = list.split([',', ' ', '\t']).filter(|word| !word.is_empty()).collect();
            let kinds = (!words.is_empty()).then(|| words.into_iter().map(kind).collect::<Result<_, _>>());
            let covered = number + u32::from(code.trim().is_empty());
            Some(Self {
                origin: format!("{path}:{number}"),
                is_comment: true,
                kinds: kinds.map(Result::unwrap_or_default),
                kernel: None,
                file: Some(path.to_owned()),
                lines: Some(covered..=covered),
            })
        };
        let text = String::from_utf8_lossy(text);
        text.trim_start_matches('\u{feff}').lines().zip(1..).filter_map(read).collect()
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

/// A file that suppresses these findings.
pub fn baseline<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let quote = |text: &str| {
        let one_line = text.replace(char::is_control, "?");
        shlex::try_quote(&one_line).expect("it has no null").into_owned()
    };
    // A hash would change with any edit.
    let file = |path: &str| quote(&if is_unnamed_source(path) { unnamed_source("*") } else { path.to_owned() });
    let rule = |finding: &Finding| {
        let kernel =
            Some(&finding.kernel).filter(|name| !name.is_empty()).map(|name| format!(" kernel={}", quote(name)));
        let place = finding.locations.first().map(|at| format!(" file={} line={}", file(&at.file), at.line));
        format!("kind={}{}{}\n", finding.kind, kernel.unwrap_or_default(), place.unwrap_or_default())
    };
    let rules: std::collections::BTreeSet<_> = findings.map(rule).collect();
    format!(
        "# Findings that kernlens does not report, one rule on each line.\nversion={VERSION}\n{}",
        String::from_iter(rules)
    )
}
