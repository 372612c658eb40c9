//! The bytes that an argument starts with.

use crate::arguments::Reader;
use crate::data_file::DataFile;
use crate::element::Element;
use crate::header::{Header, Initial};
use crate::range::Range;
use crate::scanner::shorten;
use kernlens_engine::Contents;
use kernlens_ir::{Number, Parameter, SourceType};

pub struct Data {
    pub element: Element,
    pub shape: Option<Vec<u64>>,
    pub size: u64,
    pub contents: Contents,
}

fn invalid(word: &str, element: Element, header: &Header) -> String {
    format!("'{}' is not a valid {}{}", shorten(word), if header.is_hex { "hex " } else { "" }, element.name())
}

impl Reader<'_> {
    /// `written` is the type that the parameter suggests.
    pub fn data(
        &mut self,
        parameter: &Parameter,
        header: &Header,
        written: Option<Element>,
        size: Option<u64>,
        subject: &str,
    ) -> Result<Data, String> {
        let typed = header.element.or(written);
        let is_untyped = matches!(header.initial, Some(Initial::Unset | Initial::File(_))) && !header.is_dumped;
        let or_bytes = |element: Option<Element>| {
            let advice = || {
                format!(
                    "Invalid default kernel argument type: add a type word, such as 'uchar', for `{}`",
                    parameter.type_name
                )
            };
            element.or(is_untyped.then_some(Element::BYTE)).ok_or_else(advice)
        };
        if let Some(Initial::File(name)) = &header.initial {
            let unreadable = |error| format!("cannot read `{name}`: {error}");
            let mut file = DataFile::open(&self.file.find(name)).map_err(unreadable)?;
            if let Some(size) = size.filter(|&size| size != file.size) {
                return Err(format!("{size} bytes are needed, but `{name}` holds {}", file.size));
            }
            let is_raw = header.element.is_none() && parameter.type_name.starts_with("void");
            let typed = typed.filter(|_| !is_raw || file.element.is_none());
            // NumPy's default types are 64 bits wide, and kernels' seldom are.
            let kind = |element: Element| (element.number == Number::Float, element.size);
            if let Some((held, wanted)) = file.element.zip(typed).filter(|&(held, wanted)| kind(held) != kind(wanted)) {
                let (held, wanted) = (held.name(), wanted.name());
                let advice = format!("convert it, or add the word '{held}' to use its bytes as they are");
                return Err(format!("`{name}` holds {held}, not {wanted}; {advice}"));
            }
            let types = &self.module.types;
            let pointee = parameter.variable.ty.and_then(|ty| types.pointee(ty)).filter(|_| header.element.is_none());
            if matches!(file.shape.as_deref(), Some([_, .., 3]))
                && pointee.is_some_and(|ty| matches!(types[ty], SourceType::Vector { count: 3, .. }))
            {
                return Err(format!("`{name}` has rows of three values, but a 3-vector takes four; pad them"));
            }
            let (element, shape, size) = (or_bytes(typed.or(file.element))?, file.shape.take(), file.size);
            element.check_divides(size)?;
            self.reserve(size)?;
            return Ok(Data { element, shape, size, contents: file.read().map_err(unreadable)?.into() });
        }
        let size = size.ok_or("size required")?;
        let element = or_bytes(typed)?;
        element.check_divides(size)?;
        self.reserve(size)?;
        let contents = match &header.initial {
            Some(Initial::Unset) => Contents::Unset,
            Some(Initial::Fill(word)) => {
                match element
                    .parse(word, header.is_hex)
                    .ok_or_else(|| format!("Invalid fill value: {}", invalid(word, element, header)))?
                {
                    0 => Contents::Zero,
                    bits => Contents::Made(Box::new(move || Box::new(move |_, bytes| element.fill(bytes, || bits)))),
                }
            }
            Some(Initial::Range(text)) => {
                let range = Range::parse(text, element, header.is_hex, size / element.size)?;
                Contents::Made(Box::new(move || {
                    let mut range = range;
                    Box::new(move |offset, bytes| range.fill(element, offset / element.size, bytes))
                }))
            }
            Some(Initial::File(_)) | None => self.listed(header, element, size / element.size, subject)?.into(),
        };
        Ok(Data { element, shape: None, size, contents })
    }

    /// The values that follow a header.
    fn listed(&mut self, header: &Header, element: Element, count: u64, subject: &str) -> Result<Vec<u8>, String> {
        let (scanner, mut values) = (&mut self.file.scanner, Vec::new());
        for found in 0..count {
            let missing = || format!("{subject}: it needs {count} values, but has {found}");
            let word = match scanner.peek() {
                None => return Err(format!("Unexpected EOF when parsing {}", missing())),
                Some(('<', _)) => return Err(format!("Failed to parse {}", missing())),
                Some(_) => scanner.word().unwrap_or_default(),
            };
            let bits = element
                .parse(word, header.is_hex)
                .ok_or_else(|| format!("Failed to parse {subject}: {}", invalid(word, element, header)))?;
            values.extend(&bits.to_le_bytes()[..element.size as usize]);
        }
        Ok(values)
    }
}
