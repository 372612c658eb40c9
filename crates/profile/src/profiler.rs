//! Runs the optimised twin of a launch beside the launch itself, and joins what both have shown.

use crate::counts::Counts;
use crate::data::{Access, KernelProfile, LineProfile, Step};
use crate::meter::Meter;
use crate::{Device, Profile};
use kernlens_coverage::Line;
use kernlens_engine::image::Image;
use kernlens_engine::{Argument, Buffer, Contents, Control, Error, Form, Launch, Pipe, Program, Reachable, Settings};
use kernlens_ir::{Kernel, Module};
use rustc_hash::FxHashSet;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};

pub struct Profiler {
    pub device: Device,
    /// The files whose text an earlier profile has had.
    sent: Mutex<FxHashSet<String>>,
    code: Mutex<Vec<Code>>,
}

/// The lines of a kernel, which is known by its twin. Finding them takes longer than a small launch.
type Code = (Weak<Program>, Arc<BTreeSet<Line>>);

fn optimised(module: &Module, kernel: &Kernel) -> Result<Module, Error> {
    let settings = kernlens_opt::Settings { group_size: kernel.required_group, ..Default::default() };
    let function = kernlens_opt::optimise(module, kernel.function, &settings);
    let mut module = module.clone();
    module.functions[kernel.function] = function.map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(module)
}

fn buffer_of(argument: &mut Argument) -> Option<&mut Arc<Buffer>> {
    match argument {
        Argument::Buffer(view) | Argument::Image(Image { view, .. }) => Some(&mut view.buffer),
        Argument::Pipe(Pipe { buffer, .. }) => Some(buffer),
        _ => None,
    }
}

/// A buffer that is only read is shared. Views of one buffer stay views of one buffer.
fn copy_memory(launch: &Launch, may_write: &[bool]) -> Result<(Vec<Argument>, Vec<Reachable>), Error> {
    let (mut arguments, mut reachable) = (launch.arguments.to_vec(), launch.reachable.to_vec());
    let mut own = Vec::new();
    for (argument, &is_written) in arguments.iter_mut().zip(may_write) {
        let is_changed = is_written || !matches!(argument, Argument::Buffer(_));
        own.extend(buffer_of(argument).map(|buffer| (buffer, is_changed)));
    }
    let others = reachable.iter_mut().flat_map(|Reachable { view, form, .. }| {
        let of_image = if let Form::Image(image) = form { Some(&mut image.view.buffer) } else { None };
        [&mut view.buffer].into_iter().chain(of_image)
    });
    let all: Vec<_> = own.into_iter().chain(others.map(|buffer| (buffer, true))).collect();
    let mut copies = BTreeMap::new();
    for (buffer, _) in all.iter().filter(|(_, is_changed)| *is_changed) {
        if let Entry::Vacant(place) = copies.entry(Arc::as_ptr(buffer)) {
            let copy = Buffer::new(buffer.size(), Contents::Zero)?;
            copy.copy_from(0, buffer, 0..buffer.size());
            place.insert(Arc::new(copy));
        }
    }
    for (buffer, _) in all {
        if let Some(copy) = copies.get(&Arc::as_ptr(buffer)) {
            *buffer = copy.clone();
        }
    }
    Ok((arguments, reachable))
}

impl Profiler {
    pub fn new(device: Device) -> Self {
        Self { device, sent: Mutex::default(), code: Mutex::default() }
    }

    /// `run` makes the launch itself, and gives the executions of its lines. A launch that is stopped has no profile.
    pub fn run_beside<R>(
        &self,
        (program, launch): (&Program, &Launch),
        settings: &Settings,
        control: &Control,
        run: impl FnOnce() -> Result<(R, BTreeMap<Line, u64>), Error>,
    ) -> Result<(R, Option<Profile>), Error> {
        let twin = program.twin(launch.kernel, |module| optimised(module, launch.kernel))?;
        let (arguments, reachable) = copy_memory(launch, &program.may_write(launch, settings, control)?)?;
        let copy = Launch { arguments: &arguments, reachable: &reachable, ..*launch };
        let (meter, settings) = (Arc::new(Mutex::new(Meter::new(self.device))), settings.unchecked());
        let mut control = Control::new(control.interrupt.clone(), control.deadline);
        control.observer = Some(meter.clone());
        let (own, costed) = std::thread::scope(|scope| {
            let costed = scope.spawn(|| twin.run(&copy, &settings, &control).map(|outcome| outcome.stop.is_none()));
            let own = run().map(|(result, executions)| (result, executions, self.code(&twin, program, launch.kernel)));
            (own, costed.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (result, executions, code) = own?;
        let meter = std::mem::take(&mut *meter.lock().expect("no observer panicked"));
        Ok((result, costed?.then(|| self.assemble(&program.module, launch, meter, &code, executions))))
    }

    fn code(&self, twin: &Arc<Program>, program: &Program, kernel: &Kernel) -> Arc<BTreeSet<Line>> {
        let mut known = self.code.lock().expect("no thread panicked");
        known.retain(|(twin, _)| twin.strong_count() > 0);
        let place = known.iter().position(|(other, _)| other.as_ptr() == Arc::as_ptr(twin)).unwrap_or_else(|| {
            known.push((Arc::downgrade(twin), Arc::new(kernlens_coverage::lines_of(&program.module, kernel))));
            known.len() - 1
        });
        known[place].1.clone()
    }

    fn assemble(
        &self,
        module: &Module,
        launch: &Launch,
        meter: Meter,
        code: &BTreeSet<Line>,
        executions: BTreeMap<Line, u64>,
    ) -> Profile {
        let (name, range, path) = (launch.kernel.name.clone(), launch.range, |file| module.files[file].path.clone());
        let mut kernel =
            KernelProfile { name, launches: 1, work_items: range.global.iter().product(), ..Default::default() };
        let mut lines: BTreeMap<_, _> = code.iter().map(|&line| (line, Counts::default())).collect();
        for (position, counts) in
            meter.work.into_iter().chain(meter.traffic.accesses.iter().map(|it| (it.position, it.counts)))
        {
            kernel.totals.add(&counts);
            if position.is_known() && counts != Counts::default() {
                lines.entry((position.file, position.line)).or_default().add(&counts);
            }
        }
        let mut profile = Profile::new(self.device);
        let mut sent = self.sent.lock().expect("no thread panicked");
        for (at @ (file, line), counts) in lines {
            kernel.add_line(LineProfile {
                file: path(file),
                line,
                executions: executions.get(&at).copied().unwrap_or(0),
                counts,
            });
            if sent.insert(path(file)) {
                profile.sources.insert(path(file), kernlens_coverage::split_lines(&module.files[file].text));
            }
        }
        for tally in meter.traffic.accesses.into_iter().filter(|tally| tally.position.is_known()) {
            let (at, is_local, writes, counts) = (tally.position, tally.is_local, tally.writes, tally.counts);
            kernel.add_access(Access {
                file: path(at.file),
                line: at.line,
                column: at.column,
                is_local,
                writes,
                counts,
                worst: tally.worst,
            });
        }
        let ends = module.functions[launch.kernel.function].blocks.values().map(|block| block.position);
        kernel.file = ends.filter(|it| it.is_known()).map(|it| path(it.file)).next().unwrap_or_default();
        let (global_size, local_size, global_bytes) = (range.global, range.local, kernel.totals.global_bytes);
        profile.timeline.push(Step::Launch { kernel: kernel.name.clone(), global_size, local_size, global_bytes });
        profile.kernels.push(kernel);
        profile
    }
}
