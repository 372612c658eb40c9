//! Finds the comments in a kernel's source that set findings aside.

const TOOL: &str = "kernlens:";
const VERB: &str = "ignore";

pub struct Directive {
    pub line: u32,
    /// Its own line if that has code, and otherwise the next that has.
    pub covered: u32,
    /// The kinds that it names, as they are written.
    pub words: Vec<String>,
}

/// However they end, and without a byte-order mark.
pub fn lines(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n");
    text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::to_owned).collect()
}

pub fn directives(text: &[u8]) -> Vec<Directive> {
    // Nearly every source has none.
    let ends_name = |colon: usize| text[..=colon].rchunks(TOOL.len()).take(1).any(is_tool);
    if !memchr::memchr_iter(b':', text).any(ends_name) {
        return Vec::new();
    }
    let (mut found, mut placed, mut is_in_block) = (Vec::new(), 0, false);
    for (text, line) in lines(text).iter().zip(1..) {
        let (has_code, comments) = split(text, &mut is_in_block);
        found.extend(comments.into_iter().filter_map(words).map(|words| Directive { line, covered: line, words }));
        if has_code {
            found[placed..].iter_mut().for_each(|directive| directive.covered = line);
            placed = found.len();
        }
    }
    found
}

fn is_tool(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(TOOL.as_bytes())
}

/// Whether a line has code, and the text of its comments.
fn split<'a>(mut rest: &'a str, is_in_block: &mut bool) -> (bool, Vec<&'a str>) {
    let (mut has_code, mut comments) = (false, Vec::new());
    while let Some(first) = rest.chars().next() {
        if *is_in_block {
            let (comment, after) = rest.split_once("*/").unwrap_or((rest, ""));
            comments.push(comment);
            (*is_in_block, rest) = (comment.len() == rest.len(), after);
        } else if let Some(after) = rest.strip_prefix("/*") {
            (*is_in_block, rest) = (true, after);
        } else if rest.starts_with("//") {
            comments.push(std::mem::take(&mut rest));
        } else {
            has_code |= !first.is_whitespace();
            rest = &rest[quoted_length(rest).unwrap_or(first.len_utf8())..];
        }
    }
    (has_code, comments)
}

/// In bytes, of the string or character literal that the text starts with.
fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().zip(1..);
    let (quote, _) = bytes.next().filter(|(first, _)| b"\"'".contains(first))?;
    loop {
        match bytes.next()? {
            (b'\\', _) => _ = bytes.next(),
            (byte, length) if byte == quote => return Some(length),
            _ => {}
        }
    }
}

fn words(comment: &str) -> Option<Vec<String>> {
    let comment = comment.to_ascii_lowercase();
    let after = comment.split_once(TOOL)?.1.trim_start().strip_prefix(VERB)?;
    // A reason may follow a colon.
    let list = after.split([':', '*']).next().filter(|list| !list.starts_with(char::is_alphabetic))?;
    Some(list.split([',', ' ', '\t']).filter(|word| !word.is_empty()).map(str::to_owned).collect())
}
