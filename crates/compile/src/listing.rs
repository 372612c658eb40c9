//! LLVM's assembly text, for any target: its instructions, and the source lines that they come from.

use kernlens_front::Source;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub struct Instruction<'a> {
    /// With its comment.
    pub text: &'a str,
    file: u32,
    pub line: u32,
    /// The label of the innermost loop that it is in, if that loop holds no other.
    pub innermost_loop: Option<&'a str>,
}

impl<'a> Instruction<'a> {
    pub fn code(&self) -> &'a str {
        self.text.split(['#', ';']).next().unwrap_or_default().trim_end()
    }

    /// Without a predicate or a prefix.
    pub fn mnemonic(&self) -> &'a str {
        self.code().split_whitespace().find(|word| !word.starts_with('@') && *word != "rep").unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Listing<'a> {
    files: BTreeMap<u32, String>,
    pub functions: BTreeMap<&'a str, Vec<Instruction<'a>>>,
}

/// The file and line of a `.loc` directive.
fn location(line: &str) -> Option<(u32, u32)> {
    let mut words = line.trim_start().strip_prefix(".loc")?.split_whitespace().map(str::parse);
    Some((words.next()?.ok()?, words.next()?.ok()?))
}

/// The number and path of a `.file` directive, which may have a folder before the name.
fn file(line: &str) -> Option<(u32, String)> {
    let (number, rest) = line.trim_start().strip_prefix(".file")?.trim_start().split_once(' ')?;
    let parts = rest.split('"').skip(1).step_by(2).filter(|part| *part != ".");
    let path: std::path::PathBuf = parts.map(unescape).collect();
    Some((number.parse().ok()?, path.to_string_lossy().trim_start_matches("./").to_owned()))
}

/// The assembler writes bytes that are not ASCII in octal.
fn unescape(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let code = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(code.into_iter().chain(part[if code.is_some() { 3 } else { 0 }..].bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

impl<'a> Listing<'a> {
    pub fn read(assembly: &'a str) -> Self {
        let mut listing = Self { files: assembly.lines().filter_map(file).collect(), ..Self::default() };
        let (mut function, mut place, mut label, mut in_loop) = (None, (0, 0), "", None);
        let mut innermost = BTreeSet::new();
        for line in assembly.lines() {
            let text = line.trim();
            if let Some((_, name)) = text.split_once("-- Begin function ") {
                (function, place, in_loop) = (Some(name), (0, 0), None);
            } else if text.ends_with("-- End function") {
                function = None;
            } else if let Some(found) = location(text) {
                place = if found.1 == 0 { place } else { found };
            } else if line.starts_with('\t') && text.starts_with(|it: char| it.is_ascii_lowercase() || it == '@') {
                let instruction = Instruction { text, file: place.0, line: place.1, innermost_loop: in_loop };
                function
                    .into_iter()
                    .zip([instruction])
                    .for_each(|(name, it)| listing.functions.entry(name).or_default().push(it));
            } else {
                if line.starts_with(".LBB") || line.starts_with("# %bb.") {
                    (label, in_loop) = (text.split(':').next().unwrap_or_default().trim_start_matches(".L"), None);
                }
                if text.contains("This Inner Loop Header") {
                    innermost.insert(label);
                    in_loop = Some(label);
                } else if let Some((_, header)) = text.split_once("in Loop: Header=") {
                    in_loop = header.split(' ').next();
                }
            }
        }
        for instruction in listing.functions.values_mut().flatten() {
            instruction.innermost_loop.take_if(|header| !innermost.contains(header));
        }
        listing
    }

    pub fn file(&self, instruction: &Instruction) -> &str {
        self.files.get(&instruction.file).map_or("", String::as_str)
    }

    /// The instructions of a function and of those that it calls.
    pub fn reached_from(&self, symbol: &str) -> Vec<&Instruction<'a>> {
        let (mut reached, mut waiting) = (BTreeSet::from([symbol]), vec![symbol]);
        let mut found = Vec::new();
        while let Some(name) = waiting.pop() {
            for instruction in self.functions.get(name).into_iter().flatten() {
                let may_call = instruction.mnemonic().starts_with("call")
                    || instruction.text.ends_with("TAILCALL")
                    || instruction.text.contains("@rel");
                let words = instruction.code().split(|it: char| !it.is_alphanumeric() && !"_.$".contains(it));
                waiting
                    .extend(words.filter(|word| may_call && self.functions.contains_key(word) && reached.insert(word)));
                found.push(instruction);
            }
        }
        found
    }
}

/// The lines of each source, by its path.
pub struct SourceLines<'a>(BTreeMap<&'a Path, Vec<&'a [u8]>>);

impl<'a> SourceLines<'a> {
    pub fn of(sources: &[&'a Source]) -> Self {
        let split = |source: &&'a Source| {
            let path = source.path();
            (path.strip_prefix(".").unwrap_or(path), source.bytes().split(|&byte| byte == b'\n').collect())
        };
        Self(sources.iter().map(split).collect())
    }

    /// A whole line of assembly, in which `start` starts a comment.
    pub fn comment(&self, start: &str, path: &str, number: u32) -> Option<String> {
        let text = String::from_utf8_lossy(self.0.get(Path::new(path))?.get(number as usize - 1)?);
        // A generated source may be one long line, which would be repeated many times.
        let text: String = text.trim_matches([' ', '\t', '\r', '\u{feff}']).chars().take(200).collect();
        Some(format!("{start} {path}:{number}: {text}").replace(char::is_control, " ") + "\n")
    }
}

/// Puts each source line, as a comment, above the code that comes from it.
pub fn with_source_lines(assembly: &str, comment: &str, sources: &[&Source]) -> String {
    let files: BTreeMap<_, _> = assembly.lines().filter_map(file).collect();
    let texts = SourceLines::of(sources);
    let (mut out, mut shown) = (String::new(), None);
    for line in assembly.lines() {
        match location(line) {
            Some((file, number)) if number > 0 && shown.replace((file, number)) != Some((file, number)) => {
                out.extend(files.get(&file).and_then(|path| texts.comment(comment, path, number)));
            }
            Some(_) => {}
            None if file(line).is_some() => {}
            None => out.extend([line, "\n"]),
        }
    }
    out
}

/// LLVM gives code of its own making, such as a stack probe, a place in a file that it may not have listed.
pub fn with_line_numbers(assembly: &str) -> String {
    let files: BTreeMap<_, _> = assembly.lines().filter_map(file).collect();
    let is_valid = |line: &&str| location(line).is_none_or(|(file, _)| files.contains_key(&file));
    assembly.lines().filter(is_valid).flat_map(|line| [line, "\n"]).collect()
}

pub fn without_line_numbers(assembly: &str) -> String {
    with_source_lines(assembly, "", &[])
}
