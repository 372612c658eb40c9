//! The parts of one instruction.

use std::collections::BTreeMap;

/// Each character's position and how deep in brackets it is, leaving out what is in quotes.
fn nesting(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    let (mut depth, mut is_quoted) = (0, false);
    text.char_indices().filter_map(move |(at, character)| {
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => return None,
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
        Some((at, character, depth))
    })
}

/// The position of the bracket that closes the one that `text` starts with.
pub fn closing(text: &str) -> usize {
    nesting(text).find(|&(.., depth)| depth == 0).map_or(text.len(), |(at, ..)| at)
}

/// Splits at the separators that are outside brackets and quotes. Parts are trimmed, and never empty.
pub fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let cuts = nesting(text).filter(move |&(_, character, depth)| character == separator && depth == 0);
    let mut start = 0;
    let parts =
        cuts.map(|(at, ..)| at).chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    parts.map(str::trim).filter(|part| !part.is_empty())
}

/// With its `%`.
pub fn result(line: &str) -> Option<&str> {
    line.starts_with('%').then(|| line.split_once(" = ")).flatten().map(|(name, _)| name)
}

/// The opcode, and what follows it.
fn operation(line: &str) -> (&str, &str) {
    let text = result(line).map_or(line, |name| &line[name.len() + 3..]);
    let text = ["tail ", "notail ", "musttail "].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text);
    text.split_once(' ').unwrap_or((text, ""))
}

pub fn opcode(line: &str) -> &str {
    operation(line).0
}

/// What stands between the commas after the opcode.
pub fn operands(line: &str) -> Vec<&str> {
    split_outside(operation(line).1, ',').collect()
}

/// The last word of an operand or parameter.
pub fn value_of(operand: &str) -> &str {
    split_outside(operand, ' ').last().unwrap_or_default()
}

/// The type that an argument or parameter starts with.
pub fn type_of(operand: &str) -> String {
    let mut words = split_outside(operand, ' ');
    let (first, second) =
        (words.next().unwrap_or_default(), words.next().filter(|word| word.starts_with("addrspace(")));
    second.map_or_else(|| first.to_owned(), |space| format!("{first} {space}"))
}

/// The pointer of a load, a store or an address computation, with its type.
pub fn address(line: &str) -> Option<&str> {
    matches!(opcode(line), "load" | "store" | "getelementptr").then(|| operands(line).get(1).copied()).flatten()
}

/// The pointer that another is an offset from.
pub fn base<'a>(mut value: &'a str, definitions: &'a BTreeMap<String, String>) -> &'a str {
    while let Some(made) = definitions.get(value) {
        value = value_of(match opcode(made) {
            "getelementptr" => operands(made)[1],
            "addrspacecast" => operands(made)[0].rsplit_once(" to ").unwrap_or_default().0,
            _ => break,
        });
    }
    value
}

pub struct Call<'a> {
    /// Up to the `@`.
    pub before: &'a str,
    pub callee: &'a str,
    /// Without the brackets.
    pub arguments: &'a str,
    pub after: &'a str,
}

pub fn call(line: &str) -> Option<Call<'_>> {
    if opcode(line) != "call" {
        return None;
    }
    let (at, ..) = nesting(line).find(|&(_, character, depth)| character == '@' && depth == 0)?;
    let open = at + line[at..].find('(')?;
    let close = open + closing(&line[open..]);
    Some(Call {
        before: &line[..at],
        callee: &line[at + 1..open],
        arguments: &line[open + 1..close],
        after: line.get(close + 1..)?,
    })
}

pub fn callee(line: &str) -> Option<&str> {
    call(line).map(|call| call.callee)
}

/// The number of the node in `!kind !7`.
pub fn attachment(line: &str, kind: &str) -> Option<u32> {
    let (_, rest) = line.rsplit_once(&format!("!{kind} !"))?;
    rest.split([',', ' ']).next()?.parse().ok()
}

/// Such as `, !dbg !7`, to give a new instruction the same place.
pub fn same_place(line: &str) -> String {
    attachment(line, "dbg").map(|node| format!(", !dbg !{node}")).unwrap_or_default()
}

/// The labels that a terminator can go to, without their `%`.
pub fn successors(line: &str) -> impl Iterator<Item = &str> {
    line.split("label %").skip(1).filter_map(|rest| rest.split([',', ' ']).next())
}

/// Puts fast-math flags after the opcode.
pub fn add_flags(line: &mut String, flags: &str) {
    let at = line.len() - operation(line).1.len();
    line.insert_str(at, &format!("{flags} "));
}

/// The names that start with `sigil`, which they keep.
pub fn names(line: &str, sigil: char) -> impl Iterator<Item = &str> {
    nesting(line).filter(move |&(_, character, _)| character == sigil).map(|(at, ..)| {
        let rest = &line[at + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|end| end + 2),
            None => rest.find(|it: char| !it.is_ascii_alphanumeric() && !"-$._".contains(it)),
        };
        &line[at..=at + length.unwrap_or(rest.len())]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_quotes_hide_separators() {
        let line =
            r#"%r = tail call i32 (ptr, ...) @"f\C3"(ptr addrspace(4) @s, <2 x i32> <i32 1, i32 2>) #6, !dbg !80"#;
        let call = call(line).unwrap();
        assert_eq!((result(line), call.callee, attachment(line, "dbg")), (Some("%r"), r#""f\C3""#, Some(80)));
        let types: Vec<_> = split_outside(call.arguments, ',').map(type_of).collect();
        assert_eq!(types, ["ptr addrspace(4)", "<2 x i32>"]);
        assert_eq!(names(line, '@').collect::<Vec<_>>(), [r#"@"f\C3""#, "@s"]);
    }
}
