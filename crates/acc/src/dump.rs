//! Reads clang's syntax tree from its JSON.
//!
//! System headers make up nearly all of it, hundreds of megabytes for C++. clang indents each top-level declaration in
//! the same way, so those that are of no use are passed over line by line without being parsed.

use crate::Probe;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::HashSet;
use std::io::{self, BufRead};
use std::ops::Range;

const SYSTEM_KINDS: [&str; 5] = ["TypedefDecl", "RecordDecl", "CXXRecordDecl", "EnumDecl", "LinkageSpecDecl"];
/// Each level is indented by four more spaces, so the JSON grows with the square of the depth.
const MAX_DEPTH: usize = 4096;

#[derive(Default)]
pub struct Dump {
    pub(crate) declarations: Vec<Node>,
    /// Of all top-level declarations, those that were passed over too.
    pub(crate) names: HashSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Node {
    pub id: String,
    pub kind: String,
    pub name: String,
    pub mangled_name: String,
    pub loc: Point,
    range: Extent,
    #[serde(rename = "type")]
    pub ty: Spelling,
    pub arg_type: Option<Spelling>,
    pub fixed_underlying_type: Option<Spelling>,
    pub inner: Vec<Node>,
    #[serde(rename = "array_filler")]
    pub array_filler: Vec<Node>,
    pub opcode: String,
    pub cast_kind: String,
    pub value: serde_json::Value,
    pub storage_class: String,
    pub tag_used: String,
    pub referenced_decl: Option<Box<Node>>,
    pub decl: Option<Box<Node>>,
    pub field: Option<Box<Node>>,
    pub referenced_member_decl: String,
    pub target_label_decl_id: String,
    pub decl_id: String,
    pub init: Option<IgnoredAny>,
    pub bases: Option<IgnoredAny>,
    pub definition_data: Traits,
    pub complete_definition: bool,
    pub is_postfix: bool,
    pub is_arrow: bool,
    pub is_bitfield: bool,
    pub is_implicit: bool,
    pub has_init: bool,
    pub has_var: bool,
    pub zeroing: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Traits {
    pub is_polymorphic: bool,
    pub is_trivial: bool,
    pub is_trivially_copyable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Point {
    pub offset: usize,
    pub col: usize,
    tok_len: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extent {
    begin: Point,
    end: Point,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spelling {
    pub qual_type: String,
    desugared_qual_type: Option<String>,
}

impl Spelling {
    pub fn plain(&self) -> &str {
        self.desugared_qual_type.as_ref().unwrap_or(&self.qual_type)
    }
}

impl Node {
    pub fn span(&self) -> Range<usize> {
        self.range.begin.offset..self.range.end.offset + self.range.end.tok_len
    }
}

fn value_of(line: &[u8], key: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(line.strip_prefix(key)?).trim_matches([' ', '"', ',', '\n']).to_owned())
}

impl Dump {
    /// Past the limit on nesting, the error is `QuotaExceeded`.
    pub fn read(mut json: impl BufRead, probe: &Probe) -> io::Result<Self> {
        let (mut dump, mut line, mut text) = (Self::default(), Vec::new(), Vec::new());
        let (mut kind, mut is_kept, mut is_placed) = (String::new(), false, false);
        loop {
            line.clear();
            if json.read_until(b'\n', &mut line)? == 0 {
                return Ok(dump);
            }
            match line.get(4..7) {
                Some(b"   ") => {}
                _ if line == b"    {\n" => {
                    text.clear();
                    (is_kept, is_placed) = (true, false);
                }
                _ if line.starts_with(b"    }") && std::mem::take(&mut is_kept) => {
                    text.push(b'}');
                    let mut reader = serde_json::Deserializer::from_slice(&text);
                    reader.disable_recursion_limit();
                    dump.declarations.push(Node::deserialize(&mut reader)?);
                }
                _ => {
                    kind = value_of(&line, b"      \"kind\":").unwrap_or(kind);
                    dump.names.extend(value_of(&line, b"      \"name\":"));
                }
            }
            if !is_kept {
                continue;
            }
            if let Some(offset) = (!is_placed).then(|| value_of(&line, b"        \"offset\":")?.parse().ok()).flatten()
            {
                (is_kept, is_placed) = (!probe.place(offset).is_system || SYSTEM_KINDS.contains(&kind.as_str()), true);
            }
            let content = line.trim_ascii_start();
            if line.len() - content.len() > 4 * MAX_DEPTH {
                let problem = format!("an expression or statement passes the limit of {MAX_DEPTH} nested parts");
                return Err(io::Error::new(io::ErrorKind::QuotaExceeded, problem));
            }
            text.extend_from_slice(content);
        }
    }
}
