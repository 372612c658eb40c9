//! Finds included files, and hands glslang clean copies of them.
//!
//! glslang itself stops at a byte-order mark, takes neither absolute paths nor `<names>`, garbles names beyond ASCII,
//! and never returns from a file that includes itself.

use super::translate::{is_blank, tokens};
use crate::{BuildError, Source};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// A copy is named by this and its number.
const PREFIX: &str = "kernlens-header-";
const MAX_DEPTH: u32 = 32;
/// Once this macro is defined every copy is empty, since glslang goes on after an error.
const TOO_DEEP: &str = "KERNLENS_TOO_DEEP";

pub struct Headers {
    folders: Vec<PathBuf>,
    /// Each file, with the text of its copy. It has a copy for each depth at which it is included.
    copies: Vec<(Source, String)>,
    numbers: FxHashMap<(PathBuf, u32), usize>,
}

/// Without a byte-order mark, and with a line feed after each line.
pub fn plain_text(source: &Source) -> String {
    let text = String::from_utf8_lossy(&source.bytes);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    text.lines().flat_map(|line| [line, "\n"]).collect()
}

impl Headers {
    /// A name is looked for in the working folder, then in `folders`, and then beside the sources.
    pub fn new(folders: &[PathBuf], sources: &[Source]) -> Self {
        let beside = sources.iter().filter_map(|source| source.path.parent()).map(Path::to_owned);
        let folders = [PathBuf::new()].into_iter().chain(folders.iter().cloned()).chain(beside).collect();
        Self { folders, copies: Vec::new(), numbers: FxHashMap::default() }
    }

    /// Makes each `#include` name a copy. One of a missing file stays, since it may never be reached.
    pub fn redirect(&mut self, text: &str) -> Result<String, BuildError> {
        self.redirect_within(text, None, 0)
    }

    fn redirect_within(&mut self, mut text: &str, own: Option<&Path>, depth: u32) -> Result<String, BuildError> {
        let (mut result, mut before) = (String::new(), ["", ""]);
        while let Some(mut token) = tokens(text).next() {
            let mut number = None;
            if before == ["#", "include"] && token.starts_with(['"', '<']) {
                let line = text.lines().next().unwrap_or_default();
                if let Some((name, _)) = line[1..].split_once(if token == "<" { '>' } else { '"' }) {
                    (token, number) = (&text[..name.len() + 2], self.copy(name, own, depth)?);
                }
            }
            result += &number.map_or(token.to_owned(), |number| format!("\"{PREFIX}{number}\""));
            text = &text[token.len()..];
            if !is_blank(token) {
                before = [before[1], token];
            }
        }
        Ok(result)
    }

    /// `own` is the folder of the header that names it, which comes first.
    fn copy(&mut self, name: &str, own: Option<&Path>, depth: u32) -> Result<Option<usize>, BuildError> {
        let mut paths = own.into_iter().chain(self.folders.iter().map(PathBuf::as_path)).map(|it| it.join(name));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(None) };
        let real = path.canonicalize().map_err(|source| BuildError::Unreadable { path: path.clone(), source })?;
        if let Some(&number) = self.numbers.get(&(real.clone(), depth)) {
            return Ok(Some(number));
        }
        let source = Source::read(&path)?;
        let text = match depth {
            MAX_DEPTH => format!("#error includes are nested more than {MAX_DEPTH} deep\n#define {TOO_DEEP}\n"),
            _ => self.redirect_within(&plain_text(&source), path.parent(), depth + 1)?,
        };
        self.numbers.insert((real, depth), self.copies.len());
        self.copies.push((source, format!("#ifndef {TOO_DEEP}\n#line 1\n{text}#endif\n")));
        Ok(Some(self.copies.len() - 1))
    }

    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        let mut numbered = self.copies.iter().enumerate();
        numbered.try_for_each(|(number, (_, text))| std::fs::write(folder.join(format!("{PREFIX}{number}")), text))
    }

    /// The file that glslang means by `name`, if that is a copy.
    pub fn original(&self, name: &str) -> Option<&Source> {
        Some(&self.copies.get(name.rsplit_once(PREFIX)?.1.parse::<usize>().ok()?)?.0)
    }
}
