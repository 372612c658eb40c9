//! Writes a launch as a .sim file, with its data in files beside it.

use crate::element::Element;
use crate::{VERSION, VERSION_DIRECTIVE};
use kernlens_engine::image::{Addressing, Image, Sampler};
use kernlens_engine::{Argument, BufferView, Launch};
use kernlens_ir::{Number, Parameter, ParameterKind, Space};
use kernlens_system::write_whole;
use std::fmt::Write;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// `program` lies beside `sim`, or has an absolute path. Each view must be the whole of its buffer.
pub fn write_sim(sim: &Path, program: &Path, build_options: &str, launch: &Launch) -> io::Result<()> {
    let joined = |numbers: [u64; 3], between: &str| numbers.map(|number| number.to_string()).join(between);
    let (range, mut text) = (launch.range, format!("# {VERSION_DIRECTIVE}: {VERSION}\n"));
    if !build_options.trim().is_empty() {
        let _ = writeln!(text, "# options: {}", build_options.trim().replace(['\n', '\r'], " "));
    }
    let _ = match program.file_name().filter(|_| program.parent() == sim.parent()) {
        Some(name) => writeln!(text, "{}\n{}", name.display(), launch.kernel.name),
        None => writeln!(text, "\"{}\"\n{}", program.display(), launch.kernel.name),
    };
    let _ = writeln!(text, "{}\n{}", joined(range.global, " "), joined(range.local, " "));
    let _ = writeln!(text, "dimensions={} offset={}\n", range.dimensions, joined(range.offset, ","));
    for (index, parameter) in launch.kernel.parameters.iter().enumerate() {
        if let Some(number) = plain_number(parameter, &launch.arguments[index]) {
            let _ = writeln!(text, "{number}  # {}", parameter.variable.name.escape_debug());
            continue;
        }
        let file = format!("argument{index}.bin");
        let (words, data) = describe(launch, index, parameter);
        let source = data.as_ref().map(|_| format!("file={file}"));
        let words: Vec<_> = source.into_iter().chain(words).collect();
        let _ = writeln!(text, "<{}>  # {}", words.join(" "), parameter.variable.name.escape_debug());
        data.map_or(Ok(()), |data| write_whole(&sim.with_file_name(file), data))?;
    }
    write_whole(sim, text)
}

/// Of a scalar or a vector, or of a pointer to one.
fn element_of(parameter: &Parameter) -> Option<Element> {
    Element::named(parameter.type_name.trim_end_matches('*').trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// As text that can be edited, if that keeps its bits.
fn spell(element: Element, bytes: &[u8]) -> Option<String> {
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let text = match element.number {
        Number::Float => format!("{:?}", element.float(bits)),
        Number::Signed => element.signed(bits).to_string(),
        Number::Unsigned => bits.to_string(),
    };
    (bytes.len() as u64 == element.size && element.parse(&text, false) == Some(bits)).then_some(text)
}

fn plain_number(parameter: &Parameter, argument: &Argument) -> Option<String> {
    let (Argument::Value(bytes), Some(element)) = (argument, element_of(parameter)) else { return None };
    let texts: Option<Vec<_>> = bytes.chunks(element.size as usize).map(|part| spell(element, part)).collect();
    Some(format!("<size={} {}> {}", bytes.len(), element.name(), texts?.join(" ")))
}

/// The type word of a buffer, with its size and value if all its elements are the same, and otherwise its bytes.
fn contents(parameter: &Parameter, bytes: Vec<u8>) -> (String, Option<Vec<u8>>) {
    let Some(element) = element_of(parameter).filter(|it| it.check_divides(bytes.len() as u64).is_ok()) else {
        return ("uchar".into(), Some(bytes));
    };
    let mut parts = bytes.chunks(element.size as usize);
    match parts.next().filter(|&first| parts.all(|other| other == first)).and_then(|same| spell(element, same)) {
        Some(value) => (format!("size={} {} fill={value}", bytes.len(), element.name()), None),
        None => (element.name().into(), Some(bytes)),
    }
}

fn view_of(argument: &Argument) -> Option<&BufferView> {
    match argument {
        Argument::Buffer(view) | Argument::Image(Image { view, .. }) => Some(view),
        _ => None,
    }
}

/// The words of an argument's header, and its bytes if it has any.
fn describe(launch: &Launch, index: usize, parameter: &Parameter) -> (Vec<String>, Option<Vec<u8>>) {
    let argument = &launch.arguments[index];
    let word = |word: String| (vec![word], None);
    if let Some(view) = view_of(argument) {
        let is_same = |other| view_of(other).is_some_and(|other| Arc::ptr_eq(&other.buffer, &view.buffer));
        if let Some(first) = launch.arguments[..index].iter().position(is_same) {
            return word(format!("same={}", launch.kernel.parameters[first].variable.name));
        }
    }
    match argument {
        Argument::Null => word("null".into()),
        Argument::Local(size) => word(format!("size={size}")),
        Argument::Value(_) if parameter.kind == ParameterKind::Queue => word("queue".into()),
        Argument::Value(bytes) if parameter.kind == ParameterKind::Sampler => word(sampler(bytes[0].into())),
        Argument::Value(bytes) => (vec!["uchar".into()], Some(bytes.clone())),
        Argument::Pipe(pipe) => {
            (vec![format!("uchar pipe={} packet={}", pipe.capacity, pipe.packet)], Some(pipe.packets()))
        }
        Argument::Buffer(view) => {
            let mut words =
                Vec::from_iter(access(view).filter(|_| parameter.kind == ParameterKind::Pointer(Space::Global)));
            let (contents, data) = contents(parameter, view.buffer.to_vec());
            words.extend([contents].into_iter().chain(unset(view)));
            (words, data)
        }
        Argument::Image(image) => {
            let (order, ty): (&str, &str) = (image.format.order.into(), image.format.ty.into());
            let sides: Vec<_> = image.extents[..image.coordinates()].iter().map(u64::to_string).collect();
            let mut words = vec![format!("image={} format={order}:{ty}", sides.join("x"))];
            let (data, [row, slice]) = (packed(image), Image::packed_layout(image.format, image.extents).0);
            let is_packed = data.len() as u64 == image.view.size || image.pitches == [row, slice];
            words.extend(access(&image.view).into_iter().chain(unset(&image.view).filter(|_| is_packed)));
            (words, Some(data))
        }
    }
}

fn access(view: &BufferView) -> Option<String> {
    (!view.writable).then(|| "ro".into()).or((!view.readable).then(|| "wo".into()))
}

fn unset(view: &BufferView) -> Option<String> {
    let runs = view.buffer.unset_runs(0..view.size);
    let runs: Vec<_> = runs.iter().map(|run| format!("{}:{}", run.start, run.end)).collect();
    (!runs.is_empty()).then(|| format!("unset={}", runs.join(",")))
}

/// Without the gaps between rows.
fn packed(image: &Image) -> Vec<u8> {
    let ([row_size, _], size) = Image::packed_layout(image.format, image.extents);
    let mut bytes = vec![0; size as usize];
    for (row, index) in bytes.chunks_mut(row_size as usize).zip(0..) {
        let [y, z] = [index % image.extents[1], index / image.extents[1]];
        image.view.buffer.read(y * image.pitches[0] + z * image.pitches[1], row);
    }
    bytes
}

fn sampler(bits: u64) -> String {
    let Sampler { is_normalized, addressing, is_linear } = Sampler::from_bits(bits);
    let addressing = match addressing {
        Addressing::None => "none",
        Addressing::ClampToEdge => "clamp_to_edge",
        Addressing::Clamp => "clamp",
        Addressing::Repeat => "repeat",
        Addressing::MirroredRepeat => "mirrored_repeat",
    };
    let coordinates = if is_normalized { "normalized" } else { "unnormalized" };
    format!("sampler={coordinates},{addressing},{}", if is_linear { "linear" } else { "nearest" })
}
