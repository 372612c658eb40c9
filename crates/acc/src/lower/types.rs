//! Reads types from clang's spelling of them, which is all that its dump gives.

use super::Lowering;
use crate::dump::Node;
use crate::tree::{INT, Length, Record, Type};

/// A typedef that names itself must not be followed for ever.
const DEEPEST: u32 = 64;

#[derive(Clone, Copy)]
pub enum Named<'a> {
    Alias(&'a str),
    Record(&'a Node),
    Enum(&'a Node),
}

/// With the outermost qualifiers.
#[derive(Clone)]
pub struct Qualified {
    pub ty: Type,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_reference: bool,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, is_const: false, is_restrict: false, is_reference: false }
    }
}

/// The length of the bracket that starts the text.
pub fn bracket_length(text: &str) -> usize {
    let mut depth = 0;
    let closes = |letter| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        depth == 0
    };
    text.find(closes).map_or(text.len(), |at| at + 1)
}

fn specifier_length(text: &str) -> usize {
    let (mut angles, mut at) = (0, 0);
    while let Some(letter) = text[at..].chars().next() {
        match letter {
            '(' if text[at..].starts_with("(unnamed") || text[at..].starts_with("(anonymous") => {
                at += bracket_length(&text[at..]) - 1;
            }
            '<' | '>' => angles += if letter == '<' { 1 } else { -1 },
            '*' | '&' | '[' | '(' if angles == 0 => break,
            _ => {}
        }
        at += letter.len_utf8();
    }
    at
}

fn built_in(words: &[&str]) -> Option<Type> {
    let is_signed = !words.contains(&"unsigned");
    let int = |bytes, is_signed| Some(Type::Int { bytes, is_signed });
    let plain: Vec<_> = words.iter().copied().filter(|word| !["unsigned", "signed", "int"].contains(word)).collect();
    match plain[..] {
        _ if words.is_empty() => None,
        [] => int(4, is_signed),
        ["char"] if words.len() == 1 => int(1, std::ffi::c_char::MIN != 0),
        ["char"] => int(1, is_signed),
        ["short"] => int(2, is_signed),
        ["long"] | ["long", "long"] | ["__ptrdiff_t" | "__signed_size_t"] => int(8, is_signed),
        ["__size_t"] => int(8, false),
        ["float"] => Some(Type::Float { bytes: 4 }),
        ["double"] => Some(Type::Float { bytes: 8 }),
        ["_Bool" | "bool"] => Some(Type::Bool),
        ["void"] => Some(Type::Void),
        _ => None,
    }
}

fn declarator(mut base: Qualified, text: &str, whole: &str) -> Qualified {
    let text = text.trim_start();
    if let Some(rest) = text.strip_prefix('*') {
        return declarator(Type::Pointer(base.ty.into()).into(), rest, whole);
    } else if let Some(rest) = text.strip_prefix('&') {
        return declarator(Qualified { is_reference: true, ..base }, rest, whole);
    } else if let Some(word) =
        text.split(|it: char| !it.is_alphanumeric() && it != '_').next().filter(|it| !it.is_empty())
    {
        base.is_const |= word == "const";
        base.is_restrict |= word.contains("restrict");
        return declarator(base, &text[word.len()..], whole);
    }
    let (bracket, rest) = text.split_at(if text.is_empty() { 0 } else { bracket_length(text) });
    let inside = bracket.get(1..bracket.len().max(1) - 1).unwrap_or_default();
    match bracket.chars().next() {
        None => base,
        Some('[') => {
            let length = inside.parse().map_or_else(|_| Length::Variable(inside.into()), Length::Fixed);
            let element = declarator(base, rest, whole);
            Qualified { ty: Type::Array(element.ty.into(), length), ..element }
        }
        Some('(') if inside.starts_with(['*', '&']) => declarator(declarator(base, rest, whole), inside, whole),
        _ => Type::Other(whole.into()).into(),
    }
}

impl<'a> Lowering<'a> {
    /// As it is meant at this offset.
    pub fn qualified(&mut self, spelling: &str, at: usize) -> Qualified {
        self.read_type(spelling, at, 0)
    }

    pub fn type_of(&mut self, node: &Node) -> Type {
        self.qualified(node.ty.plain(), node.span().end).ty
    }

    fn read_type(&mut self, spelling: &str, at: usize, depth: u32) -> Qualified {
        let (specifier, rest) = spelling.split_at(specifier_length(spelling));
        let is_qualifier = |word: &str| ["const", "volatile"].contains(&word) || word.trim_matches('_') == "restrict";
        let (qualifiers, words): (Vec<_>, Vec<_>) = specifier.split_whitespace().partition(|word| is_qualifier(word));
        let base = built_in(&words).map(Qualified::from).or_else(|| self.named(&words.join(" "), at, depth));
        let base = base.unwrap_or_else(|| Type::Other(words.join(" ").into()).into());
        declarator(base, &format!("{} {rest}", qualifiers.join(" ")), spelling)
    }

    fn named(&mut self, name: &str, at: usize, depth: u32) -> Option<Qualified> {
        let key = match name.strip_suffix(')') {
            // Such as "struct (unnamed at a.c:3:1)".
            Some(rest) => rest.rsplitn(3, ':').take(2).collect::<Vec<_>>().join(":"),
            None if name.contains('<') || depth > DEEPEST => return None,
            None if self.program.options.is_cpp => name.rsplit([':', ' ']).next()?.to_owned(),
            None => name.to_owned(),
        };
        let known = self.types.get(&key)?;
        let &(declared, named) = known.iter().rfind(|(declared, _)| *declared < at).or(known.last())?;
        Some(match named {
            Named::Alias(spelling) => self.read_type(spelling, declared, depth + 1),
            Named::Record(node) => self.record(node).into(),
            Named::Enum(node) => node
                .fixed_underlying_type
                .as_ref()
                .map_or(INT.into(), |it| self.read_type(it.plain(), declared, depth + 1)),
        })
    }

    fn record(&mut self, node: &'a Node) -> Type {
        if let Some(&known) = self.records.get(node.id.as_str()) {
            return Type::Record(known);
        }
        let index = self.program.records.len();
        self.records.insert(&node.id, index);
        self.program.records.push(Record::default());
        let members = || node.inner.iter().filter(|member| member.kind == "FieldDecl");
        let lays_out = |it: &Node| ["PackedAttr", "AlignedAttr", "MaxFieldAlignmentAttr"].contains(&it.kind.as_str());
        let (traits, is_c) = (&node.definition_data, node.kind == "RecordDecl");
        let obstacles = [
            (members().any(|member| member.is_bitfield), "bit-fields"),
            (node.inner.iter().chain(members().flat_map(|it| &it.inner)).any(lays_out), "a layout of its own"),
            (traits.is_polymorphic || node.bases.is_some(), "virtual functions or base classes"),
            (members().next().is_none(), "no members"),
        ];
        let fields = members().map(|member| {
            let Qualified { ty, is_reference, .. } = self.qualified(member.ty.plain(), member.span().end);
            (
                self.field_name(&member.name, &member.id),
                if is_reference { Type::Other(member.ty.plain().into()) } else { ty },
            )
        });
        self.program.records[index] = Record {
            fields: fields.collect(),
            name: if node.name.is_empty() { "unnamed".into() } else { node.name.clone() },
            is_union: node.tag_used == "union",
            obstacle: obstacles.into_iter().find_map(|(applies, what)| applies.then_some(what)),
            is_trivial: is_c || traits.is_trivial,
            is_copyable: is_c || traits.is_trivially_copyable,
        };
        Type::Record(index)
    }

    pub fn field_name(&self, name: &str, id: &str) -> String {
        if name.is_empty() { format!("member{}", self.offsets.get(id).unwrap_or(&0)) } else { name.to_owned() }
    }
}
