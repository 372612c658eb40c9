//! Reads C expressions, by precedence climbing.

use super::value::{Scalar, Type, Value};
use kernlens_ir::Number;
use kernlens_ir::builtin::Query;
use std::ops::Range;

/// It bounds the depth of recursion too, which is on the stack of any thread of the user's program.
const MOST_TOKENS: usize = 200;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const UNARY: [&str; 7] = ["-", "+", "!", "~", "*", "&", "sizeof"];
const QUALIFIERS: [&str; 7] = ["const", "volatile", "global", "local", "constant", "private", "generic"];

type Operand = Box<Expr>;

#[derive(Debug)]
pub enum Expr {
    Literal(Value),
    Name(String),
    Unary(&'static str, Operand),
    Binary(&'static str, Operand, Operand),
    Choice(Operand, Operand, Operand),
    Cast(Type, Operand),
    Index(Operand, Operand),
    Member(Operand, String),
    Query(Query, Option<Operand>),
}

impl Expr {
    /// What it demands of the global id along an axis, by a term such as `get_global_id(0) == 5`.
    pub fn pinned_id(&self, axis: usize) -> Option<u64> {
        let number = |expr: &Self| if let Self::Literal(value) = expr { value.integer() } else { None };
        let is_id = |expr: &Self| matches!(expr, Self::Query(Query::GlobalId, Some(along)) if number(along) == Some(axis as i128));
        match self {
            Self::Binary("&&", left, right) => left.pinned_id(axis).or_else(|| right.pinned_id(axis)),
            Self::Binary("==", id, other) | Self::Binary("==", other, id) if is_id(id) => {
                number(other)?.try_into().ok()
            }
            _ => None,
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    next: usize,
    /// Whether a space can part two expressions here, as in `print a *p`.
    is_in_list: bool,
}

pub fn parse(text: &str) -> Result<Expr, String> {
    let mut parser = Parser::new(text, false)?;
    let expr = parser.expression()?;
    if parser.peek().is_empty() { Ok(expr) } else { Err(parser.unexpected()) }
}

/// Each with its own text.
pub fn parse_several(text: &str) -> Result<Vec<(&str, Expr)>, String> {
    let (mut parser, mut all) = (Parser::new(text, true)?, Vec::new());
    while let Some(first) = parser.tokens.get(parser.next).cloned() {
        let expr = parser.expression()?;
        all.push((&text[first.start..parser.tokens[parser.next - 1].end], expr));
        parser.take(",");
    }
    Ok(all)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

/// In bytes, of the token that the text starts with.
fn token_length(text: &str) -> usize {
    if let Some((_, length)) = character(text) {
        return length;
    }
    let pair = LEVELS.iter().copied().flatten().chain(&["->"]).find(|pair| pair.len() == 2 && text.starts_with(**pair));
    let is_part = |&(at, c): &(usize, char)| {
        let is_exponent_sign = "+-".contains(c) && text[..at].ends_with(['e', 'E']) && !text.starts_with("0x");
        is_word(c) || (is_number(text) && (c == '.' || is_exponent_sign))
    };
    let last = text.char_indices().take_while(is_part).last().or(text.char_indices().next());
    pair.map(|_| 2).or(last.map(|(at, c)| at + c.len_utf8())).unwrap_or(0)
}

/// The value and the length in bytes of the character literal that the text starts with.
fn character(text: &str) -> Option<(i8, usize)> {
    let (value, length) = match *text.as_bytes() {
        [b'\'', b'\\', b'x', ..] => {
            let digits = text[3..].split_once('\'')?.0;
            (u8::from_str_radix(digits, 16).ok()?, digits.len() + 4)
        }
        [b'\'', b'\\', b'0'..=b'7', ..] => {
            let digits = text[2..].split_once('\'')?.0;
            (u8::from_str_radix(digits, 8).ok()?, digits.len() + 3)
        }
        [b'\'', b'\\', letter, b'\'', ..] => {
            let control = (7..).zip(b"abtnvfr").find(|(_, known)| **known == letter);
            (control.map_or(letter, |(value, _)| value), 4)
        }
        [b'\'', byte, b'\'', ..] => (byte, 3),
        _ => return None,
    };
    Some((value as i8, length))
}

fn literal(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (radix, number) = match digits.strip_prefix("0x") {
        Some(hex) => (16, hex),
        None => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let Ok(value) = u64::from_str_radix(number, radix) else {
        let suffixed = [('h', 2), ('f', 4)].into_iter().find_map(|(end, size)| Some((text.strip_suffix(end)?, size)));
        let (digits, size) = suffixed.unwrap_or((&text, 8));
        let value = digits.parse().ok().filter(|_| digits.contains(['.', 'e']))?;
        return Some(Value::of(Type::Number(Number::Float, size), Scalar::Float(value)));
    };
    let (is_unsigned, is_long) = (text.contains('u'), text.contains('l'));
    let ty = match value {
        ..=0x7fff_ffff if !is_long && !is_unsigned => Type::INT,
        ..=0xffff_ffff if !is_long && (is_unsigned || radix != 10) => Type::Number(Number::Unsigned, 4),
        _ => Type::Number(if is_unsigned || value >> 63 != 0 { Number::Unsigned } else { Number::Signed }, 8),
    };
    Some(Value::of(ty, Scalar::Integer(value.into())))
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, is_in_list: bool) -> Result<Self, String> {
        let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            if tokens.len() == MOST_TOKENS {
                return Err(format!("longer than the limit of {MOST_TOKENS} tokens"));
            }
            let (start, length) = (text.len() - rest.len(), token_length(rest));
            tokens.push(start..start + length);
            rest = rest[length..].trim_start();
        }
        Ok(Self { text, tokens, next: 0, is_in_list })
    }

    /// Empty at the end.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| &self.text[token.clone()])
    }

    fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn unexpected(&self) -> String {
        if self.peek().is_empty() { "incomplete expression".into() } else { format!("unexpected '{}'", self.peek()) }
    }

    /// Up to and including the closing token.
    fn enclosed(&mut self, closing: &str) -> Result<Operand, String> {
        let was_in_list = std::mem::take(&mut self.is_in_list);
        let expr = self.expression()?;
        self.is_in_list = was_in_list;
        if self.take(closing) { Ok(expr.into()) } else { Err(self.unexpected()) }
    }

    fn expression(&mut self) -> Result<Expr, String> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        Ok(Expr::Choice(condition.into(), self.enclosed(":")?, self.expression()?.into()))
    }

    /// Whether the next token is a sign that leans on what follows, with a space before it.
    fn starts_another(&self) -> bool {
        let token = &self.tokens[self.next];
        self.is_in_list
            && UNARY.contains(&self.peek())
            && self.text[..token.start].ends_with(char::is_whitespace)
            && !self.text[token.end..].starts_with(char::is_whitespace)
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr, String> {
        let mut left = self.unary()?;
        loop {
            let mut levels = LEVELS.iter().enumerate().skip(loosest);
            let found =
                levels.find_map(|(level, all)| Some((level, *all.iter().find(|known| **known == self.peek())?)));
            let Some((level, operator)) = found.filter(|_| !self.starts_another()) else { return Ok(left) };
            self.next += 1;
            left = Expr::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
    }

    fn unary(&mut self) -> Result<Expr, String> {
        if let Some(operator) = UNARY.into_iter().find(|operator| self.take(operator)) {
            return Ok(Expr::Unary(operator, self.unary()?.into()));
        }
        let start = self.next;
        if let Some(ty) = self.cast_type() {
            return match start.checked_sub(1).map(|before| &self.text[self.tokens[before].clone()]) {
                Some("sizeof") => Ok(Expr::Literal(Value::at(ty, 0))),
                _ if &self.text[self.tokens[self.next - 2].clone()] == "bool" => {
                    Ok(Expr::Unary("!", Expr::Unary("!", self.unary()?.into()).into()))
                }
                _ if matches!(ty, Type::Number(..) | Type::Pointer(_)) => Ok(Expr::Cast(ty, self.unary()?.into())),
                _ => Err("only a number or a pointer can be cast to".into()),
            };
        }
        self.next = start;
        let mut expr = self.primary()?;
        loop {
            expr = match self.advance() {
                "[" => Expr::Index(expr.into(), self.enclosed("]")?),
                "." | "->" if !self.peek().starts_with(is_word) => return Err(self.unexpected()),
                "." => Expr::Member(expr.into(), self.advance().into()),
                "->" => Expr::Member(Expr::Unary("*", expr.into()).into(), self.advance().into()),
                _ => {
                    self.next -= 1;
                    return Ok(expr);
                }
            };
        }
    }

    /// A built-in type in parentheses.
    fn cast_type(&mut self) -> Option<Type> {
        self.take("(").then_some(())?;
        while QUALIFIERS.contains(&self.peek().trim_start_matches("__")) {
            self.next += 1;
        }
        let name = match self.advance() {
            "unsigned" if Number::named(self.peek()).is_some() => format!("u{}", self.advance()),
            "unsigned" => "uint".into(),
            "signed" if Number::named(self.peek()).is_some() => self.advance().into(),
            "signed" => "int".into(),
            "size_t" | "uintptr_t" => "ulong".into(),
            "ptrdiff_t" | "intptr_t" => "long".into(),
            "bool" => "uchar".into(),
            name => name.into(),
        };
        let (scalar, count) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let mut ty = match (Number::named(scalar), count.parse()) {
            _ if name == "void" => Type::Opaque(0),
            (Some((number, size)), Ok(count @ (2 | 3 | 4 | 8 | 16))) => Type::Vector(number, size, count),
            (Some((number, size)), _) if count.is_empty() => Type::Number(number, size),
            _ => return None,
        };
        while self.take("*") {
            ty = Type::Pointer(Box::new(ty));
        }
        self.take(")").then_some(ty)
    }

    fn primary(&mut self) -> Result<Expr, String> {
        if self.take("(") {
            return Ok(*self.enclosed(")")?);
        }
        if let Some((value, _)) = character(self.peek()) {
            self.next += 1;
            return Ok(Expr::Literal(Value::of(Type::INT, Scalar::Integer(value.into()))));
        }
        if !is_number(self.peek()) && !self.peek().starts_with(is_word) {
            return Err(self.unexpected());
        }
        let word = self.advance();
        Ok(match word.strip_prefix("get_").and_then(|name| name.parse().ok()) {
            Some(query) if self.take("(") => {
                Expr::Query(query, (!self.take(")")).then(|| self.enclosed(")")).transpose()?)
            }
            _ if is_number(word) => Expr::Literal(literal(word).ok_or_else(|| format!("'{word}' is not a number"))?),
            _ if word == "true" || word == "false" => Expr::Literal(Value::truth(word == "true")),
            _ if word == "NULL" => Expr::Literal(Value::pointer(Type::Opaque(0), 0)),
            _ => Expr::Name(word.to_owned()),
        })
    }
}
