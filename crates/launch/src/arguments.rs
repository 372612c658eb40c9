//! Reads one header and its values for each of a kernel's parameters.

use crate::contents::Data;
use crate::element::Element;
use crate::header::Header;
use crate::images;
use crate::scanner::shorten;
use crate::{Arguments, Output, SimError, SimFile};
use kernlens_engine::image::{Format, Image, Sampler};
use kernlens_engine::{Argument, Buffer, BufferView, Contents, Error, Limits, Pipe};
use kernlens_ir::{ImageShape, Kernel, Module, Parameter, ParameterKind, Space};
use std::ops::Range;
use std::sync::Arc;

pub struct Reader<'a> {
    pub file: &'a mut SimFile,
    pub module: &'a Module,
    limits: &'a Limits,
    global_bytes: u64,
    warnings: Vec<SimError>,
}

/// An argument that has been checked, but has no memory yet.
enum Described {
    Ready(Argument),
    Same(String),
    Memory(Data, Layout),
}

enum Layout {
    Buffer,
    Image(ImageShape, Format, [u64; 3]),
    Pipe { capacity: u64, packet: u64 },
}

pub fn read(file: &mut SimFile, module: &Module, kernel: &Kernel, limits: &Limits) -> Result<Arguments, SimError> {
    let mut reader = Reader { file, module, limits, global_bytes: 0, warnings: Vec::new() };
    let mut described = Vec::new();
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let subject = format!("argument {index}: {}", parameter.variable.name);
        let argument =
            reader.header(&subject).and_then(|header| Ok((reader.argument(parameter, &header, &subject)?, header)));
        let line = reader.file.scanner.line();
        let argument = argument.map_err(|cause| {
            SimError::at(line, if cause.contains(&subject) { cause } else { format!("{cause} ({subject})") })
        })?;
        described.push((argument, line));
        reader.skip_surplus(&subject);
    }
    if let Some(word) = reader.file.scanner.word().map(shorten) {
        let count = kernel.parameters.len();
        return Err(SimError::at(
            reader.file.scanner.line(),
            format!("Unexpected token '{word}' (expected EOF): kernel `{}` has {count} parameters", kernel.name),
        ));
    }

    let mut arguments = Arguments { values: Vec::new(), outputs: Vec::new(), warnings: reader.warnings };
    for (((argument, header), line), parameter) in described.into_iter().zip(&kernel.parameters) {
        let mut value = match argument {
            Described::Ready(value) => value,
            Described::Same(name) => {
                earlier(&arguments.values, kernel, &name).map_err(|cause| SimError::at(line, cause))?
            }
            Described::Memory(Data { element, shape, size, contents }, layout) => {
                let value = allocate(size, contents, header.unset.as_deref(), layout);
                let value = value.map_err(|error| SimError::at(line, error.to_string()))?;
                arguments.outputs.extend(header.is_kept().then(|| Output {
                    name: parameter.variable.name.to_string(),
                    argument: value.clone(),
                    element,
                    shape,
                    is_hex: header.is_hex,
                    is_dumped: header.is_dumped,
                    path: header.out.as_ref().map(|path| file.folder.join(path)),
                }));
                value
            }
        };
        if let Argument::Buffer(view) | Argument::Image(Image { view, .. }) = &mut value {
            (view.readable, view.writable) = (!header.is_write_only, !header.is_read_only);
        }
        arguments.values.push(value);
    }
    Ok(arguments)
}

fn earlier(values: &[Argument], kernel: &Kernel, name: &str) -> Result<Argument, String> {
    let found = values.iter().zip(&kernel.parameters).find(|(_, parameter)| *parameter.variable.name == *name);
    match (found, kernel.parameters[values.len()].kind) {
        (Some((buffer @ Argument::Buffer(_), _)), ParameterKind::Pointer(_)) => Ok(buffer.clone()),
        (Some((image @ Argument::Image(_), parameter)), kind) if parameter.kind == kind => Ok(image.clone()),
        _ => Err(format!("same={} names no earlier argument of this kind", shorten(name))),
    }
}

fn allocate(size: u64, contents: Contents, unset: Option<&[Range<u64>]>, layout: Layout) -> Result<Argument, Error> {
    let mut buffer = Buffer::new(size, contents)?;
    if let Some(unset) = unset {
        if let Some(Range { start, end }) = unset.iter().find(|run| run.start > run.end || run.end > size) {
            return Err(Error::Invalid(format!("unset={start}:{end} is no part of the {size} bytes")));
        }
        let filled = std::mem::replace(&mut buffer, Buffer::new(size, Contents::Unset)?);
        buffer.copy_from(0, &filled, 0..size);
        unset.iter().for_each(|run| buffer.mark_unset(run.clone()));
    }
    Ok(match layout {
        Layout::Buffer => Argument::Buffer(BufferView::whole(Arc::new(buffer))),
        Layout::Image(shape, format, extents) => {
            let (view, (pitches, _)) = (BufferView::whole(Arc::new(buffer)), Image::packed_layout(format, extents));
            Argument::Image(Image { view, shape, format, extents, pitches })
        }
        Layout::Pipe { capacity, packet } => Argument::Pipe(Pipe::new(capacity, packet, &buffer.to_vec())?),
    })
}

impl Reader<'_> {
    fn header(&mut self, subject: &str) -> Result<Header, String> {
        let scanner = &mut self.file.scanner;
        match scanner.peek() {
            None => Err(format!("Unexpected EOF when parsing {subject}")),
            Some(('<', _)) => Header::parse(scanner.header().ok_or("Missing '>' at end of argument header")?),
            Some(_) => Err(format!(
                "Expected argument header <...>, but found '{}'",
                shorten(scanner.word().unwrap_or_default())
            )),
        }
    }

    fn argument(&mut self, parameter: &Parameter, header: &Header, subject: &str) -> Result<Described, String> {
        header.check_fit(parameter.kind)?;
        if let Some(name) = &header.same {
            return Ok(Described::Same(name.clone()));
        }
        let handle = |bits: u64| Ok(Described::Ready(Argument::Value(bits.to_le_bytes().into())));
        let written = self.written_type(parameter);
        match parameter.kind {
            _ if header.is_null => Ok(Described::Ready(Argument::Null)),
            ParameterKind::Pointer(Space::Local) => {
                let size = header.size.ok_or("size required")?;
                header.element.or(written).map_or(Ok(()), |element| element.check_divides(size))?;
                Ok(Described::Ready(Argument::Local(size)))
            }
            ParameterKind::Pointer(_) => {
                Ok(Described::Memory(self.data(parameter, header, written, header.size, subject)?, Layout::Buffer))
            }
            ParameterKind::Value(needed) | ParameterKind::Record(needed) => {
                let data = self.data(parameter, header, written, header.size, subject)?;
                self.value(parameter, data, needed, subject)
            }
            ParameterKind::Image(shape) => self.image(parameter, header, shape, subject),
            ParameterKind::Pipe => self.pipe(parameter, header, subject),
            ParameterKind::Sampler => {
                let words = header
                    .sampler
                    .as_ref()
                    .ok_or("a sampler needs a header such as <sampler=normalized,repeat,linear>")?;
                handle(images::sampler(words).map(Sampler::bits)?)
            }
            ParameterKind::Queue if header.is_queue => handle(kernlens_ir::DEFAULT_QUEUE),
            ParameterKind::Queue => Err("a queue needs the header <queue>".into()),
            ParameterKind::Block => Err("only a kernel can enqueue a block".into()),
        }
    }

    fn image(
        &mut self,
        parameter: &Parameter,
        header: &Header,
        shape: ImageShape,
        subject: &str,
    ) -> Result<Described, String> {
        let example = "an image needs a header such as <image=640x480 format=RGBA:UNORM_INT8 fill=0>";
        let extents = images::extents(header.image.as_ref().ok_or(example)?, shape, &parameter.type_name)?;
        let format = images::format(header.format.as_ref().ok_or(example)?)?;
        let ((_, size), (number, width)) = (Image::packed_layout(format, extents), format.ty.storage());
        if let Some(given) = header.size.filter(|&given| given != size) {
            return Err(format!("size is {given}, but the image has {size} bytes"));
        }
        let mut data = self.data(parameter, header, Some(Element { number, size: width }), Some(size), subject)?;
        let channels = Some(format.texel_size() / data.element.size).filter(|&channels| channels > 1);
        let sides = extents[..shape.dimensions() + usize::from(shape.is_array())].iter().copied().rev();
        let wanted: Vec<_> = sides.chain(channels).collect();
        let given = data.shape.get_or_insert_with(|| wanted.clone());
        if is_transposed(given, &wanted) {
            return Err(format!("the array has the shape {given:?}, but the image has {wanted:?}; transpose one"));
        }
        Ok(Described::Memory(data, Layout::Image(shape, format, extents)))
    }

    fn pipe(&mut self, parameter: &Parameter, header: &Header, subject: &str) -> Result<Described, String> {
        let capacity = header.pipe.filter(|capacity| (1..=Pipe::MAX_PACKETS).contains(capacity));
        let capacity = capacity
            .ok_or_else(|| format!("a pipe needs <pipe=N>, with room for 1 to {} packets", Pipe::MAX_PACKETS))?;
        let declared = parameter.variable.ty.map(|ty| self.module.types.size(ty)).filter(|&packet| packet > 0);
        if let Some((given, size)) = header.packet.zip(declared).filter(|(given, size)| given != size) {
            return Err(format!("packet is {given}, but `{}` has {size} bytes", parameter.type_name));
        }
        let packet = header.packet.or(declared).filter(|&packet| packet > 0);
        let packet = packet.ok_or_else(|| format!("add packet=N, the size in bytes of `{}`", parameter.type_name))?;
        self.reserve(capacity.saturating_mul(packet))?;
        let size = header.size.or(header.initial.is_none().then_some(0));
        let written = self.written_type(parameter).or((size == Some(0) && !header.is_kept()).then_some(Element::BYTE));
        let data = self.data(parameter, header, written, size, subject)?;
        if !data.size.is_multiple_of(packet) || data.size / packet > capacity {
            return Err(format!(
                "{} bytes are not a whole number, up to {capacity}, of packets of {packet} bytes",
                data.size
            ));
        }
        Ok(Described::Memory(data, Layout::Pipe { capacity, packet }))
    }

    pub fn reserve(&mut self, size: u64) -> Result<(), String> {
        self.global_bytes = self.global_bytes.saturating_add(size);
        let (needed, limit) = (self.global_bytes, self.limits.global_memory);
        if needed > limit {
            return Err(format!(
                "the buffers need {needed} bytes, over the limit of {limit} that --global-mem-size sets"
            ));
        }
        Ok(())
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

    fn value(
        &mut self,
        parameter: &Parameter,
        Data { size, contents, .. }: Data,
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

fn is_transposed(given: &[u64], wanted: &[u64]) -> bool {
    let mut shapes = [given, wanted].map(|shape| Vec::from_iter(shape.iter().filter(|&&extent| extent != 1)));
    let differ = shapes[0] != shapes[1];
    shapes.iter_mut().for_each(|shape| shape.sort());
    differ && shapes[0] == shapes[1]
}
