//! Numbered metadata, and the source positions in it.

use super::instruction::{self, split_outside};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Default)]
pub struct Metadata(BTreeMap<u32, String>);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// The bytes of a string without its quotes, in which LLVM writes `\\` and `\0A`.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text.trim_matches('"'));
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let code = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = escaped.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

impl Metadata {
    /// Takes a line if it defines a numbered node.
    pub(super) fn take(&mut self, line: &str) -> bool {
        let node = line.split_once(" = ").and_then(|(name, text)| Some((number(name)?, text.to_owned())));
        node.map(|(number, text)| self.0.insert(number, text)).is_some()
    }

    pub fn text(&self, node: u32) -> &str {
        self.0.get(&node).map_or("", String::as_str)
    }

    fn next_number(&self) -> u32 {
        self.0.last_key_value().map_or(0, |(last, _)| last + 1)
    }

    pub fn add(&mut self, text: impl Into<String>) -> u32 {
        let number = self.next_number();
        self.0.insert(number, text.into());
        number
    }

    /// A tuple that starts with itself, as loops and alias scopes do. `rest` starts with a comma, or is empty.
    pub fn add_unique(&mut self, rest: &str) -> u32 {
        self.add(format!("distinct !{{!{}{rest}}}", self.next_number()))
    }

    /// The items of a tuple, or the `key: value` pairs of a debug node.
    pub fn items(&self, node: u32) -> impl Iterator<Item = &str> {
        let text = self.text(node);
        split_outside(text.find(['(', '{']).map_or("", |open| &text[open + 1..text.len() - 1]), ',')
    }

    pub fn extend(&mut self, tuple: u32, item: &str) {
        if let Some(text) = self.0.get_mut(&tuple) {
            text.insert_str(text.len() - 1, &format!(", {item}"));
        }
    }

    pub fn field(&self, node: u32, key: &str) -> Option<&str> {
        self.items(node).find_map(|item| item.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn link(&self, node: u32, key: &str) -> Option<u32> {
        number(self.field(node, key)?)
    }

    pub fn string(&self, node: u32, key: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&unescape(self.field(node, key)?)).into_owned())
    }

    /// Of a location or a function.
    pub fn place(&self, node: u32) -> Option<Place> {
        let count = |key| self.field(node, key).and_then(|text| text.parse().ok()).unwrap_or(0);
        let file = self.link(self.link(node, "file").map_or(self.link(node, "scope"), |_| Some(node))?, "file")?;
        let file = self.string(file, "filename")?.trim_start_matches("./").to_owned();
        Some(Place { file, line: count("line"), column: count("column") })
    }

    pub fn place_of(&self, line: &str) -> Option<Place> {
        self.place(instruction::attachment(line, "dbg")?)
    }

    /// Where the statement of a loop starts and ends.
    pub fn loop_span(&self, node: u32) -> Option<(Place, Place)> {
        let place = |index| self.place(number(self.items(node).nth(index)?)?);
        place(1).zip(place(2))
    }

    /// Whether a pragma or an attribute has said something about this to a loop.
    pub fn loop_mentions(&self, node: u32, topic: &str) -> bool {
        self.items(node).skip(1).any(|item| number(item).map_or(item, |it| self.text(it)).contains(topic))
    }

    pub(super) fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(number, text)| writeln!(out, "!{number} = {text}"))
    }
}

fn number(reference: &str) -> Option<u32> {
    reference.strip_prefix('!')?.parse().ok()
}
