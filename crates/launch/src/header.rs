//! The words between `<` and `>` that describe one argument.

use crate::element::Element;
use crate::scanner::shorten;

pub enum Initial {
    Fill(String),
    Range(String),
    Unset,
}

#[derive(Default)]
pub struct Header {
    pub size: Option<u64>,
    pub element: Option<Element>,
    /// Without one, the values follow the header.
    pub initial: Option<Initial>,
    pub is_null: bool,
    pub is_dumped: bool,
    pub is_hex: bool,
    pub is_read_only: bool,
    pub is_write_only: bool,
}

/// Splits at white space, except within quotes and around `=` and `:`.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut is_quoted, mut has_gap) = (Vec::<String>::new(), false, true);
    for c in text.chars() {
        match (c, words.last_mut()) {
            ('"', _) => is_quoted = !is_quoted,
            _ if c.is_whitespace() && !is_quoted => has_gap = true,
            (_, Some(word)) if !std::mem::take(&mut has_gap) || "=:".contains(c) || word.ends_with(['=', ':']) => {
                word.push(c)
            }
            _ => {
                has_gap = false;
                words.push(c.into());
            }
        }
    }
    words
}

impl Header {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut header = Self::default();
        for word in words(text) {
            let (key, value) = word.split_once('=').map_or((&*word, None), |(key, value)| (key, Some(value)));
            match (&*key.to_ascii_lowercase(), value) {
                ("size", None) => return Err("Expected = after 'size'".into()),
                ("size", Some(_)) if header.size.is_some() => return Err("'size' is given twice".into()),
                ("size", Some(value)) => {
                    header.size = Some(value.parse().map_err(|_| {
                        format!("Invalid value for 'size': '{}' is not a number of bytes", shorten(value))
                    })?);
                }
                ("fill", None) => return Err("Expected =VALUE after 'fill'".into()),
                ("range", None) => return Err("Expected =START:INC:END after 'range'".into()),
                ("fill", Some(value)) => header.set_initial(Initial::Fill(value.into()))?,
                ("range", Some(value)) => header.set_initial(Initial::Range(value.into()))?,
                ("noinit", None) => header.set_initial(Initial::Unset)?,
                ("null", None) => header.is_null = true,
                ("dump", None) => header.is_dumped = true,
                ("hex", None) => header.is_hex = true,
                ("ro", None) => header.is_read_only = true,
                ("wo", None) => header.is_write_only = true,
                (name, _) => {
                    let element = Element::named(name).filter(|_| value.is_none());
                    let element =
                        element.ok_or_else(|| format!("Unknown word '{}' in argument header", shorten(&word)))?;
                    if header.element.replace(element).is_some() {
                        return Err("Argument type defined multiple times".into());
                    }
                }
            }
        }
        if header.is_read_only && header.is_write_only {
            return Err("'ro' and 'wo' are mutually exclusive".into());
        }
        if header.is_null && (header.size.is_some() || header.initial.is_some() || header.is_dumped) {
            return Err("'null' not valid with other argument descriptors".into());
        }
        Ok(header)
    }

    fn set_initial(&mut self, initial: Initial) -> Result<(), String> {
        self.initial.replace(initial).map_or(Ok(()), |_| Err("Multiple initializers present".into()))
    }
}
