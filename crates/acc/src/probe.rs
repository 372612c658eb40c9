//! Preprocessed text with a plain statement in place of each directive. All offsets in this crate are into it.

use crate::directive::{self, Directive, Kind};
use crate::{Diagnostic, Options, quote};
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Rc<str>,
    pub line: u32,
    pub is_system: bool,
}

#[derive(Default)]
pub struct Probe {
    pub text: Vec<u8>,
    /// Those of directives that could not be read.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) directives: Vec<Directive>,
    /// The offset at which each line starts.
    lines: Vec<(usize, Place)>,
}

/// What follows `#pragma acc`.
fn directive_text(line: &[u8]) -> Option<&[u8]> {
    let rest = line.trim_ascii().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"pragma")?;
    let rest = rest.trim_ascii_start().strip_prefix(b"acc")?;
    rest.first().is_none_or(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').then_some(rest)
}

/// The place that `# 7 "a.c" 3` gives the next line.
fn line_marker(line: &[u8]) -> Option<Place> {
    let (number, rest) = std::str::from_utf8(line.strip_prefix(b"# ")?).ok()?.split_once(" \"")?;
    let (escaped, flags) = rest.rsplit_once('"')?;
    let (mut file, mut rest) = (Vec::new(), escaped.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [a @ b'0'..=b'3', b, c, after @ ..]) => ((a & 7) << 6 | (b & 7) << 3 | c & 7, after),
            (b'\\', [b't', after @ ..]) => (b'\t', after),
            (b'\\', [byte, after @ ..]) | (byte, after) => (*byte, after),
        };
        file.push(byte);
        rest = after;
    }
    Some(Place {
        file: String::from_utf8_lossy(&file).into(),
        line: number.parse().ok()?,
        is_system: flags.contains('3'),
    })
}

fn stand_in(directive: &Directive, number: usize) -> String {
    let probes: String = directive.probes.iter().map(|text| format!("(void)({text}), ")).collect();
    match directive.kind {
        Kind::Routine => String::new(),
        // It may stand outside a function.
        Kind::Declare => format!("enum {{ __kl_probe{number} = sizeof({probes}0) }};"),
        kind if kind.has_body() => format!("while ({probes}0)"),
        _ => format!("while ({probes}0);"),
    }
}

impl Probe {
    pub fn has_directives(preprocessed: &[u8]) -> bool {
        preprocessed.split(|&byte| byte == b'\n').any(|line| directive_text(line).is_some())
    }

    /// Without `takes_directives` they stay as they are.
    pub fn new(preprocessed: &[u8], options: &Options, takes_directives: bool) -> Self {
        let (mut probe, mut place) = (Self::default(), Place::default());
        for line in preprocessed.split_inclusive(|&byte| byte == b'\n') {
            let at = probe.text.len();
            probe.lines.push((at, place.clone()));
            place = line_marker(line).unwrap_or(Place { line: place.line.saturating_add(1), ..place });
            let Some(text) = directive_text(line).filter(|_| takes_directives) else {
                probe.text.extend(line);
                continue;
            };
            match directive::parse(&String::from_utf8_lossy(text), at, options.device_type) {
                Ok(mut directive) => {
                    probe.text.extend(stand_in(&directive, probe.directives.len()).bytes());
                    directive.span.end = probe.text.len();
                    probe.directives.push(directive);
                }
                Err(diagnostic) => probe.diagnostics.push(diagnostic),
            }
            probe.text.push(b'\n');
        }
        probe
    }

    pub fn place(&self, at: usize) -> &Place {
        &self.lines[self.lines.partition_point(|(start, _)| *start <= at).max(1) - 1].1
    }

    pub fn openmp_regions(&self) -> impl Iterator<Item = &Place> {
        self.lines
            .iter()
            .filter(|(at, _)| self.text[*at..].starts_with(b"#pragma omp parallel"))
            .map(|(_, place)| place)
    }

    pub(crate) fn directive_at(&self, at: usize) -> Option<&Directive> {
        self.directives.binary_search_by_key(&at, |directive| directive.span.start).ok().map(|it| &self.directives[it])
    }

    /// On one line.
    pub(crate) fn source(&self, span: Range<usize>) -> String {
        let text = String::from_utf8_lossy(self.text.get(span).unwrap_or_default());
        text.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
    }

    /// Puts generated code on the line of `at`, where clang will not warn of it.
    pub(crate) fn generated(&self, at: usize, code: &str) -> String {
        let Place { file, line, is_system } = self.place(at);
        let marker = format!("\n# {line} {}", quote(&**file));
        format!("{marker} 3\n{code}{marker}{}\n", if *is_system { " 3" } else { "" })
    }
}
