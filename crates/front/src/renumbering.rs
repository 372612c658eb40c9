//! Follows `#line`, so that a line is shown with its own text under the name and number that the source gives it.

use kernlens_ir::Module;
use std::collections::BTreeMap;

/// A greater number is still reported, but without its text.
const LAST_LINE: usize = 1 << 20;

/// The number and file that `#line 7 "a.cl"` or `# 7 "a.cl"` gives the next line.
fn directive(line: &[u8]) -> Option<(usize, Option<String>)> {
    let text = String::from_utf8_lossy(line.trim_ascii().strip_prefix(b"#")?);
    let text = text.trim_start().trim_start_matches("line").trim_start();
    let (number, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((number.parse().ok()?, rest.split('"').nth(1).map(|name| name.replace("\\\\", "\\"))))
}

/// Rewrites the module's texts. `path` and `text` are those of a file that the compiler has read.
pub fn apply(module: &mut Module, path: &str, text: &[u8]) {
    let lines = || text.split(|&byte| byte == b'\n');
    if !lines().any(|line| directive(line).is_some()) {
        return;
    }
    let (mut files, mut name, mut number) = (BTreeMap::<String, BTreeMap<usize, &[u8]>>::new(), path.to_owned(), 1);
    for line in lines() {
        if let Some((next, file)) = directive(line) {
            (number, name) = (next, file.unwrap_or(name));
            continue;
        }
        if (1..=LAST_LINE).contains(&number) {
            let known = files.entry(name.clone()).or_default().entry(number).or_insert(line);
            // Of two lines with one number, the later is more often code: the earlier is a preamble.
            *known = if line.trim_ascii().is_empty() { *known } else { line };
        }
        number = number.saturating_add(1);
    }
    for file in module.files.values_mut() {
        let Some((_, lines)) = files.iter().find(|(name, _)| crate::is_same_path(name.as_ref(), &file.path)) else {
            continue;
        };
        let last = lines.last_key_value().map_or(0, |(&number, _)| number);
        let numbered = (1..=last).map(|number| lines.get(&number).copied().unwrap_or_default());
        file.text = numbered.collect::<Vec<_>>().join(&b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kernlens_ir::SourceFile;

    #[test]
    fn each_named_file_gets_its_lines_at_their_numbers() {
        let files = ["main.cl", "a.cl"].map(|path| SourceFile { path: path.into(), text: Vec::new() });
        let mut module = Module { files: files.into_iter().collect(), ..Module::default() };
        apply(&mut module, "main.cl", b"one\n#line 3\nthree\r\n # line 2 \"a.cl\"\ntwo\n# 99999999999 \"a.cl\" 1\nfar");
        let texts: Vec<_> = module.files.values().map(|file| String::from_utf8_lossy(&file.text)).collect();
        assert_eq!(texts, ["one\n\nthree\r", "\ntwo"]);
    }
}
