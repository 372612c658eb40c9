//! Reads one header and its values for each of a kernel's parameters.

use crate::element::Element;
use crate::header::{Header, Initial};
use crate::range::Range;
use crate::scanner::shorten;
use crate::{Arguments, Dump, SimError, SimFile};
use kernlens_engine::{Argument, Buffer, BufferView, Contents, Limits};
use kernlens_ir::{Kernel, Module, Parameter, ParameterKind, Space};
use std::sync::Arc;

struct Reader<'a> {
    file: &'a mut SimFile,
    module: &'a Module,
    limits: &'a Limits,
    global_bytes: u64,
    warnings: Vec<SimError>,
}

/// An argument that has been checked, but has no memory yet.
enum Described {
    Ready(Argument),
    Buffer { header: Header, element: Element, size: u64, contents: Contents },
}

pub fn read(file: &mut SimFile, module: &Module, kernel: &Kernel, limits: &Limits) -> Result<Arguments, SimError> {
    let mut reader = Reader { file, module, limits, global_bytes: 0, warnings: Vec::new() };
    let mut described = Vec::new();
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let subject = format!("argument {index}: {}", parameter.variable.name);
        let argument = reader.argument(parameter, &subject).map_err(|cause| {
            SimError::at(
                reader.file.scanner.line(),
                if cause.contains(&subject) { cause } else { format!("{cause} ({subject})") },
            )
        })?;
        described.push((argument, reader.file.scanner.line()));
        reader.skip_surplus(&subject);
    }
    if let Some(word) = reader.file.scanner.word().map(shorten) {
        let count = kernel.parameters.len();
        return Err(SimError::at(
            reader.file.scanner.line(),
            format!("Unexpected token '{word}' (expected EOF): kernel `{}` has {count} parameters", kernel.name),
        ));
    }

    let mut arguments = Arguments { values: Vec::new(), dumps: Vec::new(), warnings: reader.warnings };
    for ((argument, line), parameter) in described.into_iter().zip(&kernel.parameters) {
        arguments.values.push(match argument {
            Described::Ready(argument) => argument,
            Described::Buffer { header, element, size, contents } => {
                let buffer =
                    Arc::new(Buffer::new(size, contents).map_err(|error| SimError::at(line, error.to_string()))?);
                if header.is_dumped {
                    arguments.dumps.push(Dump {
                        name: parameter.variable.name.to_string(),
                        buffer: buffer.clone(),
                        element,
                        is_hex: header.is_hex,
                    });
                }
                Argument::Buffer(BufferView {
                    readable: !header.is_write_only,
                    writable: !header.is_read_only,
                    ..BufferView::whole(buffer)
                })
            }
        });
    }
    Ok(arguments)
}

fn check_words(header: &Header, kind: ParameterKind) -> Result<(), String> {
    let is_buffer = matches!(kind, ParameterKind::Pointer(Space::Global | Space::Constant));
    let is_global = kind == ParameterKind::Pointer(Space::Global);
    let misused = [
        (header.is_dumped && !is_buffer, "'dump' only valid for memory objects"),
        (header.is_null && !is_buffer, "'null' only valid for buffer arguments"),
        (matches!(header.initial, Some(Initial::Unset)) && !is_buffer, "'noinit' only valid for buffer arguments"),
        (header.is_read_only && !is_global, "'ro' only valid for global memory buffers"),
        (header.is_write_only && !is_global, "'wo' only valid for global memory buffers"),
    ];
    misused.into_iter().find(|&(is_misused, _)| is_misused).map_or(Ok(()), |(_, message)| Err(message.into()))
}

impl Reader<'_> {
    fn argument(&mut self, parameter: &Parameter, subject: &str) -> Result<Described, String> {
        let scanner = &mut self.file.scanner;
        match scanner.peek() {
            None => return Err(format!("Unexpected EOF when parsing {subject}")),
            Some(('<', _)) => {}
            Some(_) => {
                return Err(format!(
                    "Expected argument header <...>, but found '{}'",
                    shorten(scanner.word().unwrap_or_default())
                ));
            }
        }
        let header = Header::parse(scanner.header().ok_or("Missing '>' at end of argument header")?)?;
        check_words(&header, parameter.kind)?;
        if header.is_null {
            return Ok(Described::Ready(Argument::Null));
        }
        let size = header.size.ok_or("size required")?;
        let is_local = parameter.kind == ParameterKind::Pointer(Space::Local);
        let needs_no_type = is_local || (matches!(header.initial, Some(Initial::Unset)) && !header.is_dumped);
        let element =
            header.element.or_else(|| self.written_type(parameter)).or(needs_no_type.then_some(Element::BYTE));
        let element = element.ok_or_else(|| {
            format!(
                "Invalid default kernel argument type: add a type word, such as 'uchar', for `{}`",
                parameter.type_name
            )
        })?;
        if !size.is_multiple_of(element.size) {
            return Err(format!(
                "Initialiser type must exactly divide argument size: {} has {} bytes, and size counts bytes",
                element.name(),
                element.size
            ));
        }
        if is_local {
            return Ok(Described::Ready(Argument::Local(size)));
        }
        self.global_bytes = self.global_bytes.saturating_add(size);
        if self.global_bytes > self.limits.global_memory {
            let (needed, limit) = (self.global_bytes, self.limits.global_memory);
            return Err(format!(
                "the buffers need {needed} bytes, over the limit of {limit} that --global-mem-size sets"
            ));
        }
        let contents = self.contents(&header, element, size, subject)?;
        match parameter.kind {
            ParameterKind::Value(needed) | ParameterKind::Record(needed) => {
                self.value(parameter, contents, size, needed, subject)
            }
            ParameterKind::Pointer(_) => Ok(Described::Buffer { header, element, size, contents }),
        }
    }

    /// The parameter's type without pointer or vector width.
    fn written_type(&self, parameter: &Parameter) -> Option<Element> {
        let (types, mut ty) = (&self.module.types, parameter.variable.ty);
        if let ParameterKind::Pointer(_) = parameter.kind {
            ty = ty.and_then(|pointer| types.pointee(pointer));
            if ty.is_none() && parameter.type_name.starts_with("void") {
                return Some(Element::BYTE);
            }
        }
        types
            .number(ty?)
            .filter(|(_, size)| matches!(size, 1 | 2 | 4 | 8))
            .map(|(number, size)| Element { number, size })
    }

    fn contents(&mut self, header: &Header, element: Element, size: u64, subject: &str) -> Result<Contents, String> {
        let count = size / element.size;
        let invalid = |word: &str| {
            format!("'{}' is not a valid {}{}", shorten(word), if header.is_hex { "hex " } else { "" }, element.name())
        };
        Ok(match &header.initial {
            Some(Initial::Unset) => Contents::Unset,
            Some(Initial::Fill(word)) => match element
                .parse(word, header.is_hex)
                .ok_or_else(|| format!("Invalid fill value: {}", invalid(word)))?
            {
                0 => Contents::Zero,
                bits => Contents::Made(Box::new(move || Box::new(move |_, bytes| element.fill(bytes, || bits)))),
            },
            Some(Initial::Range(text)) => {
                let range = Range::parse(text, element, header.is_hex, count)?;
                Contents::Made(Box::new(move || {
                    let mut range = range;
                    Box::new(move |offset, bytes| range.fill(element, offset / element.size, bytes))
                }))
            }
            None => {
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
                        .ok_or_else(|| format!("Failed to parse {subject}: {}", invalid(word)))?;
                    values.extend(&bits.to_le_bytes()[..element.size as usize]);
                }
                Contents::from(values)
            }
        })
    }

    fn value(
        &mut self,
        parameter: &Parameter,
        contents: Contents,
        size: u64,
        needed: u64,
        subject: &str,
    ) -> Result<Described, String> {
        let mismatch = format!("size is {size}, but `{}` has {needed} bytes", parameter.type_name);
        if size < needed {
            return Err(mismatch);
        }
        if size > needed {
            self.warnings
                .push(SimError::at(self.file.scanner.line(), format!("{mismatch}; the rest is ignored ({subject})")));
        }
        let mut bytes = vec![0; needed.next_multiple_of(8).min(size) as usize];
        if let Contents::Made(make) = contents {
            make()(0, &mut bytes);
        }
        bytes.truncate(needed as usize);
        Ok(Described::Ready(Argument::Value(bytes)))
    }

    /// Oclgrind drops what follows an argument on its last line, and files that rely on that exist.
    fn skip_surplus(&mut self, subject: &str) {
        let scanner = &mut self.file.scanner;
        let (line, mut surplus) = (scanner.line(), Vec::new());
        while scanner.peek().is_some_and(|(next, next_line)| next != '<' && next_line == line) {
            surplus.extend(scanner.word().map(shorten));
        }
        if let Some(first) = surplus.first() {
            let count = surplus.len();
            self.warnings.push(SimError::at(
                line,
                format!("surplus values are ignored: {count}, starting with '{first}' ({subject})"),
            ));
        }
    }
}
