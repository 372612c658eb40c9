//! Saves a launch that has findings, so that `kernlens sim` can run it again.

use crate::program::Compiled;
use crate::{Device, Record};
use kernlens_engine::image::Image;
use kernlens_engine::{Argument, Buffer, BufferView, Contents, Launch, Pipe};
use kernlens_report::Finding;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Copies the arguments as they are now. Two that are the same part of one buffer stay so.
pub fn freeze(arguments: &[Argument]) -> Vec<Argument> {
    let mut copies = Vec::<(BufferView, Arc<Buffer>)>::new();
    let mut copy = |view: &mut BufferView| {
        let (start, size) = (view.start + view.entry, view.size - view.entry);
        let is_same = |other: &BufferView| {
            Arc::ptr_eq(&other.buffer, &view.buffer)
                && (other.start, other.size, other.entry) == (view.start, view.size, view.entry)
        };
        let buffer = copies.iter().find(|(other, _)| is_same(other)).map(|(_, buffer)| buffer.clone()).or_else(|| {
            let buffer = Buffer::new(size, Contents::Unset).ok()?;
            buffer.copy_from(0, &view.buffer, start..start + size);
            Some(Arc::new(buffer))
        });
        if let Some(buffer) = buffer {
            copies.push((view.clone(), buffer.clone()));
            *view = BufferView { readable: view.readable, writable: view.writable, ..BufferView::whole(buffer) };
        }
    };
    let mut arguments = arguments.to_vec();
    for argument in &mut arguments {
        match argument {
            Argument::Buffer(view) | Argument::Image(Image { view, .. }) => copy(view),
            Argument::Pipe(pipe) => {
                *pipe = Pipe::new(pipe.capacity, pipe.packet, &pipe.packets()).unwrap_or(pipe.clone())
            }
            _ => {}
        }
    }
    arguments
}

/// One launch is saved for each set of faults, whichever process meets it first. Each finding is told where.
pub fn save(code: &Compiled, launch: &Launch, findings: &mut [Finding]) {
    let device = Device::get();
    let Some(root) = &device.setup.capture else { return };
    let faults: Vec<_> = findings
        .iter()
        .map(|finding| {
            (
                finding.kind,
                finding.locations.iter().map(|place| (&place.file, place.line, place.column)).collect::<Vec<_>>(),
            )
        })
        .collect();
    let name: String = launch.kernel.name.chars().filter(|&c| c.is_alphanumeric() || c == '_').take(100).collect();
    let folder = root.join(format!("{name}-{}", &blake3::hash(format!("{faults:?}").as_bytes()).to_hex()[..6]));
    let sim = folder.join(format!("{name}.sim"));
    let saved = match std::fs::create_dir(&folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made.and_then(|()| write(code, launch, &sim)).inspect_err(|_| drop(std::fs::remove_dir_all(&folder))),
    };
    match saved {
        Ok(()) => findings.iter_mut().for_each(|finding| finding.notes.push(format!("captured in {}", sim.display()))),
        Err(error) => {
            let message = format!("cannot capture the launch in `{}`: {error}", folder.display());
            device.record(Record::Failure { message, is_ours: false });
        }
    }
}

fn write(code: &Compiled, launch: &Launch, sim: &Path) -> io::Result<()> {
    let module = &code.program.module;
    let source = module.files.values().next().filter(|_| code.recipe.is_some());
    let program: PathBuf = source.map_or_else(|| sim.with_extension("klp"), |file| sim.with_file_name(&file.path));
    std::fs::write(&program, source.map_or_else(|| code.binary(), |file| &file.text))?;
    kernlens_launch::write_sim(sim, &program, code.recipe.as_deref().unwrap_or_default(), launch)
}
