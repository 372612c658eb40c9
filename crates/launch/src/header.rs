//! The words between `<` and `>` that describe one argument.

use crate::element::Element;
use crate::scanner::shorten;
use kernlens_ir::{ParameterKind, Space};

pub enum Initial {
    Fill(String),
    Range(String),
    Unset,
    File(String),
}

#[derive(Default)]
pub struct Header {
    pub size: Option<u64>,
    pub element: Option<Element>,
    /// Without one, the values follow the header.
    pub initial: Option<Initial>,
    /// The bytes that count as never written, whatever they hold.
    pub unset: Option<Vec<std::ops::Range<u64>>>,
    pub is_null: bool,
    pub is_dumped: bool,
    pub is_hex: bool,
    pub is_read_only: bool,
    pub is_write_only: bool,
    /// The file that takes the result.
    pub out: Option<String>,
    /// The earlier parameter whose buffer this one shares.
    pub same: Option<String>,
    pub image: Option<String>,
    pub format: Option<String>,
    pub sampler: Option<String>,
    /// How many packets a pipe holds, and their size.
    pub pipe: Option<u64>,
    pub packet: Option<u64>,
    pub is_queue: bool,
}

const JOINING: [char; 4] = ['=', ':', ',', '|'];

fn once<T>(place: &mut Option<T>, key: &str, value: T) -> Result<(), String> {
    place.replace(value).map_or(Ok(()), |_| Err(format!("'{key}' is given twice")))
}

fn number(key: &str, value: &str, unit: &str) -> Result<u64, String> {
    value.parse().map_err(|_| format!("Invalid value for '{key}': '{}' is not a number of {unit}", shorten(value)))
}

fn byte_ranges(list: &str) -> Result<Vec<std::ops::Range<u64>>, String> {
    let range = |text: &str| {
        let (start, end) = text.split_once(':').ok_or("Expected START:END after 'unset=', in bytes")?;
        Ok(number("unset", start, "bytes")?..number("unset", end, "bytes")?)
    };
    list.split(',').map(range).collect()
}

/// Splits at white space, except within quotes and around punctuation.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut is_quoted, mut has_gap) = (Vec::<String>::new(), false, true);
    for c in text.chars() {
        match (c, words.last_mut()) {
            ('"', _) => is_quoted = !is_quoted,
            _ if c.is_whitespace() && !is_quoted => has_gap = true,
            (_, Some(word)) if !std::mem::take(&mut has_gap) || JOINING.contains(&c) || word.ends_with(JOINING) => {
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
                (
                    key @ ("size" | "unset" | "file" | "out" | "same" | "image" | "format" | "sampler" | "pipe"
                    | "packet"),
                    None,
                ) => {
                    return Err(format!("Expected = after '{key}'"));
                }
                (key @ "size", Some(value)) => once(&mut header.size, key, number(key, value, "bytes")?)?,
                (key @ "packet", Some(value)) => once(&mut header.packet, key, number(key, value, "bytes")?)?,
                (key @ "pipe", Some(value)) => once(&mut header.pipe, key, number(key, value, "packets")?)?,
                (key @ "unset", Some(value)) => once(&mut header.unset, key, byte_ranges(value)?)?,
                (key @ "out", Some(value)) => once(&mut header.out, key, value.into())?,
                (key @ "same", Some(value)) => once(&mut header.same, key, value.into())?,
                (key @ "image", Some(value)) => once(&mut header.image, key, value.into())?,
                (key @ "format", Some(value)) => once(&mut header.format, key, value.into())?,
                (key @ "sampler", Some(value)) => once(&mut header.sampler, key, value.into())?,
                ("file", Some(value)) => header.set_initial(Initial::File(value.into()))?,
                ("queue", None) => header.is_queue = true,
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
        let has_memory =
            header.size.is_some() || header.initial.is_some() || header.unset.is_some() || header.is_kept();
        if header.same.is_some() && has_memory {
            return Err("'same' takes its size and contents from the other argument, which also has the dump".into());
        }
        if header.is_null && (has_memory || header.same.is_some()) {
            return Err("'null' not valid with other argument descriptors".into());
        }
        Ok(header)
    }

    /// Whether its contents are wanted after the launch.
    pub fn is_kept(&self) -> bool {
        self.is_dumped || self.out.is_some()
    }

    /// Refuses words that mean nothing for the parameter.
    pub fn check_fit(&self, kind: ParameterKind) -> Result<(), String> {
        let is_buffer = matches!(kind, ParameterKind::Pointer(Space::Global | Space::Constant));
        let is_global = kind == ParameterKind::Pointer(Space::Global);
        let (is_image, is_pipe) = (matches!(kind, ParameterKind::Image(_)), kind == ParameterKind::Pipe);
        let is_memory = is_buffer || is_image || is_pipe;
        let misused = [
            (self.is_dumped && !is_memory, "'dump' only valid for memory objects"),
            (self.out.is_some() && !is_memory, "'out' only valid for memory objects"),
            (self.is_null && !is_buffer, "'null' only valid for buffer arguments"),
            (
                matches!(self.initial, Some(Initial::Unset)) && !is_buffer && !is_image,
                "'noinit' only valid for buffer arguments",
            ),
            (self.unset.is_some() && !is_buffer && !is_image, "'unset' only valid for buffers and images"),
            (self.same.is_some() && !is_buffer && !is_image, "'same' only valid for buffers and images"),
            (self.is_read_only && !is_global && !is_image, "'ro' only valid for global memory buffers"),
            (self.is_write_only && !is_global && !is_image, "'wo' only valid for global memory buffers"),
            (
                (self.image.is_some() || self.format.is_some()) && !is_image,
                "'image' and 'format' only valid for images",
            ),
            ((self.pipe.is_some() || self.packet.is_some()) && !is_pipe, "'pipe' and 'packet' only valid for pipes"),
            (self.sampler.is_some() && kind != ParameterKind::Sampler, "'sampler' only valid for samplers"),
            (self.is_queue && kind != ParameterKind::Queue, "'queue' only valid for queues"),
        ];
        misused.into_iter().find(|&(is_misused, _)| is_misused).map_or(Ok(()), |(_, message)| Err(message.into()))
    }

    fn set_initial(&mut self, initial: Initial) -> Result<(), String> {
        self.initial.replace(initial).map_or(Ok(()), |_| Err("Multiple initializers present".into()))
    }
}
