//! Targets that end in a launch.

use crate::fixtures;
use kernlens_engine::image::{ChannelOrder, ChannelType, Format, Image, Sampler};
use kernlens_engine::{
    Argument, Buffer, BufferView, Control, Launch, Limits, NdRange, Observer, Pipe, Program, Settings,
};
use kernlens_evidence::Checks;
use kernlens_ir::{Kernel, ParameterKind, Space};
use kernlens_launch::SimFile;
use kernlens_report::{Finding, classic};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(20);
const BUFFER_SIZE: u64 = 256;
const TWO_GROUPS: NdRange = NdRange { dimensions: 1, global: [8, 1, 1], local: [4, 1, 1], offset: [0; 3] };

fn limits() -> Limits {
    Limits { global_memory: 64 << 10, ..Limits::default() }
}

pub fn sim(input: &[u8]) {
    // Data files are looked for only among the fixtures.
    if input.contains(&b'/') {
        return;
    }
    let Ok(file) = SimFile::parse(String::from_utf8_lossy(input).into(), &fixtures::path("")) else { return };
    let Some(program) = fixtures::program(&file.program) else { return };
    let range = file.range;
    let kernel = program.module.kernel(&file.kernel).filter(|kernel| range.check(kernel, &limits()).is_ok());
    let Some(kernel) = kernel else { return };
    let Ok(arguments) = file.arguments(&program.module, kernel, &limits()) else { return };
    // A launch costs far more than parsing does.
    if input.len().is_multiple_of(32) {
        run(program, &Launch::new(kernel, range, &arguments.values), None);
    }
    arguments.outputs.iter().for_each(|output| output.dump(&mut Vec::new()).unwrap());
}

/// The kernel passes the same format with arguments of many types.
pub fn printf(input: &[u8]) {
    let program = fixtures::own_program();
    let format = Argument::Buffer(view([input, b"\0"].concat()));
    let range = NdRange { global: [1; 3], local: [1; 3], ..TWO_GROUPS };
    run(program, &Launch::new(program.module.kernel("print").unwrap(), range, &[format]), None);
}

fn view(bytes: Vec<u8>) -> BufferView {
    BufferView::whole(Arc::new(Buffer::new(bytes.len() as u64, bytes.into()).unwrap()))
}

/// Its words count up from one.
fn counting(size: u64) -> Vec<u8> {
    (1u32..).flat_map(u32::to_le_bytes).take(size.min(BUFFER_SIZE) as usize).collect()
}

fn made_up(kind: ParameterKind) -> Argument {
    match kind {
        ParameterKind::Pointer(Space::Local) => Argument::Local(BUFFER_SIZE),
        ParameterKind::Pointer(_) | ParameterKind::Block => Argument::Buffer(view(counting(BUFFER_SIZE))),
        ParameterKind::Value(size) | ParameterKind::Record(size) => Argument::Value(counting(size)),
        ParameterKind::Image(shape) => {
            let (format, extents) = (Format { order: ChannelOrder::Rgba, ty: ChannelType::Float }, [4, 1, 1]);
            let (pitches, size) = Image::packed_layout(format, extents);
            Argument::Image(Image { view: view(counting(size)), shape, format, extents, pitches })
        }
        ParameterKind::Pipe => Argument::Pipe(Pipe::new(16, 4, &counting(16)).unwrap()),
        ParameterKind::Sampler => Argument::Value(Sampler::default().bits().to_le_bytes().into()),
        ParameterKind::Queue => Argument::Value(kernlens_ir::DEFAULT_QUEUE.to_le_bytes().into()),
    }
}

pub fn run_made_up(program: &Program, kernel: &Kernel, observer: Option<Arc<Mutex<dyn Observer>>>) {
    let arguments: Vec<_> = kernel.parameters.iter().map(|parameter| made_up(parameter.kind)).collect();
    let range = kernel.required_group.map_or(TWO_GROUPS, |local| NdRange { global: local, local, ..TWO_GROUPS });
    run(program, &Launch::new(kernel, range, &arguments), observer);
}

/// Also words the findings.
fn run(program: &Program, launch: &Launch, observer: Option<Arc<Mutex<dyn Observer>>>) {
    if program.prepare(launch.kernel).is_err() {
        return;
    }
    let mut control = Control::new(Arc::default(), Some(Instant::now() + PATIENCE));
    control.observer = observer;
    let Ok(outcome) = program.run(launch, &Settings::new(Checks::default(), limits(), 1), &control) else { return };
    for evidence in outcome.evidence.iter().take(4) {
        let finding = Finding::new(evidence, &launch.kernel.name);
        kernlens_report::render(&finding);
        classic::entries(evidence, &finding, &|path| Path::new(path).is_relative());
    }
}
