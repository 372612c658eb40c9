//! The command that runs a kernel.

mod capture;
mod hints;
mod size;

use crate::host::hazards::{Actor, Use};
use crate::program::Compiled;
use crate::{Caller, Code, Command, Device, Event, Kernel, Memory, MemoryKind, Record, Result, Storage};
use crate::{Value, process, refusal, require};
use kernlens_engine::image::Image;
use kernlens_engine::{Argument, BufferView, Form, Launch, NdRange, Reachable};
use kernlens_ir::{Parameter, ParameterKind, Space, Variable};
use std::sync::Arc;

/// What a launch takes from its kernel object when it is enqueued.
struct Job {
    code: Arc<Compiled>,
    index: usize,
    range: NdRange,
    arguments: Vec<Argument>,
    reachable: Vec<Reachable>,
    /// Each with the kernel's name for it.
    storages: Vec<(Arc<Storage>, Arc<str>)>,
    objects: Vec<Arc<Memory>>,
}

impl Command {
    /// Without `has_local`, the device chooses the work-group size.
    pub fn launch(self, kernel: &Kernel, mut range: NdRange, has_local: bool) -> Result<Arc<Event>> {
        let definition = kernel.definition();
        match definition.required_group {
            _ if has_local => {}
            Some(required) => range.local = required,
            None => range.choose_local(&Device::profile().limits),
        }
        let job = Job::new(kernel, range)?;
        size::check(kernel, &range)?;
        let constants = Device::get().runner.check_constants(&Launch::new(definition, range, &job.arguments));
        constants.map_err(|error| refusal!(OutOfResources, "{error}"))?;
        if range.global.contains(&0) {
            return self.do_nothing();
        }
        self.submit(|actor| job.run(actor))
    }
}

impl Job {
    fn new(kernel: &Kernel, range: NdRange) -> Result<Self> {
        let (arguments, reachable, storages, objects) = Default::default();
        let mut job =
            Self { code: kernel.code.clone(), index: kernel.index(), range, arguments, reachable, storages, objects };
        let (definition, values) = (kernel.definition(), kernel.arguments.lock().clone());
        for (index, (parameter, value)) in definition.parameters.iter().zip(values).enumerate() {
            let subject = || format!("argument {index} (`{}`) of `{}`", parameter.variable.name, definition.name);
            let value = value.ok_or_else(|| refusal!(InvalidKernelArgs, "{} has not been set", subject()))?;
            let argument = job.bind(parameter, value).map_err(|origin| {
                let made = origin.map(|origin| format!("\nit was made by {}", origin.describe())).unwrap_or_default();
                refusal!(InvalidKernelArgs, "the memory of {} has been released{made}", subject())
                    .with_help("a kernel does not keep its arguments alive; release them after the launch is enqueued")
            })?;
            if let (Argument::Buffer(view), ParameterKind::Pointer(Space::Constant)) = (&argument, parameter.kind) {
                let (size, limit) = (view.size, Device::profile().constant_memory);
                require!(
                    size <= limit,
                    OutOfResources,
                    "{} has {size} bytes of constant memory, over {limit}",
                    subject()
                );
            }
            job.arguments.push(argument);
        }
        for allocation in kernel.indirect.lock().iter().filter_map(std::sync::Weak::upgrade) {
            let (address, section) = (allocation.address, allocation.storage.section.lock().clone());
            let name: Arc<str> = section.map_or(format!("(svm {address:#x})"), |it| it.variable().to_owned()).into();
            let variable = Variable { name: name.clone(), ..Variable::temporary(None) };
            let view = allocation.view(address);
            job.reachable.push(Reachable {
                view,
                address,
                space: Space::Global,
                variable,
                is_buffer: true,
                form: Form::Plain,
            });
            job.storages.push((allocation.storage.clone(), name));
        }
        Ok(job)
    }

    /// Fails, with the call that made it, for memory that has gone.
    fn bind(&mut self, parameter: &Parameter, value: Value) -> std::result::Result<Argument, Option<Caller>> {
        let name = parameter.variable.name.clone();
        Ok(match value {
            Value::Bytes(bytes) => Argument::Value(bytes),
            Value::Local(size) => Argument::Local(size),
            Value::Null => Argument::Null,
            Value::Svm(allocation, address, origin) => {
                let allocation = allocation.upgrade().ok_or(origin)?;
                self.storages.push((allocation.storage.clone(), name));
                Argument::Buffer(allocation.view(address))
            }
            Value::Memory(memory, origin) => {
                let memory = memory.upgrade().ok_or(origin)?;
                self.storages.push((memory.storage.clone(), name));
                self.objects.push(memory.clone());
                match &memory.kind {
                    MemoryKind::Buffer => Argument::Buffer(memory.view()),
                    MemoryKind::Pipe(pipe) => Argument::Pipe(pipe.clone()),
                    &MemoryKind::Image(crate::ImageLayout { shape, format, extents, pitches }) => {
                        Argument::Image(Image { view: memory.view(), shape, format, extents, pitches })
                    }
                }
            }
        })
    }

    fn views(&mut self) -> impl Iterator<Item = &mut BufferView> {
        let own = self.arguments.iter_mut().filter_map(|argument| match argument {
            Argument::Buffer(view) | Argument::Image(Image { view, .. }) => Some(view),
            _ => None,
        });
        own.chain(self.reachable.iter_mut().map(|reachable| &mut reachable.view))
    }

    fn run(mut self, actor: &Actor) -> std::result::Result<(), Code> {
        let (device, code, storages) = (Device::get(), self.code.clone(), std::mem::take(&mut self.storages));
        let kernel = &code.program.module.kernels[self.index];
        let held = (
            code.variables.as_ref().map(|lock| lock.lock()),
            Storage::take_all(storages.iter().map(|(storage, _)| storage)),
        );
        // The memory that is only named to it is often all that the program has, so it need not use that.
        storages[..storages.len() - self.reachable.len()].iter().for_each(|(storage, _)| actor.borrow(storage));
        let storage_of = |buffer: &_| storages.iter().find(|(storage, _)| Arc::ptr_eq(&storage.buffer, buffer));
        let is_checked = device.setup.checks_kernel(&kernel.name);
        for view in self.views() {
            let must_trace = |(storage, _): &(Arc<Storage>, _)| storage.is_fine_grained || actor.is_watched(storage);
            view.is_traced = storage_of(&view.buffer).is_some_and(must_trace);
        }
        let launch = Launch { reachable: &self.reachable, ..Launch::new(kernel, self.range, &self.arguments) };
        let before = device.setup.capture.as_ref().filter(|_| is_checked).map(|_| capture::freeze(&self.arguments));

        if device.setup.options.is_debugged() {
            // What the program has printed comes before the debugger's first line.
            process::print(b"");
        }
        let (runner, floats) = (&device.runner, process::PlainFloats::new());
        let launched = match is_checked {
            true => runner.run(&code.program, &code.comments, &launch, &runner.control(Arc::default())),
            false => runner.run_unchecked(&code.program, &code.comments, &launch),
        };
        drop(floats);
        let mut launched = launched.map_err(|error| {
            let is_ours = matches!(error, kernlens_engine::Error::Unsupported(_));
            device
                .record(Record::Failure { message: format!("kernel `{}` cannot run: {error}", kernel.name), is_ours });
            Code::OutOfResources
        })?;
        for (finding, evidence) in launched.report.findings.iter_mut().zip(&launched.evidence) {
            hints::explain_offsets(finding, &evidence.fault, &launch);
            hints::explain_strays(finding, &evidence.fault, &actor.context);
            match actor.context.is_for_openacc.load(std::sync::atomic::Ordering::Relaxed) {
                true => crate::openacc::reword(finding, &storages),
                false => hints::explain_unmapped(finding, &evidence.fault, &storages),
            }
        }
        if let Some(before) = before.filter(|_| !launched.report.findings.is_empty()) {
            capture::save(&code, &Launch { arguments: &before, ..launch }, &mut launched.report.findings);
        }
        let is_finished = launched.report.record.finished;
        device.record(Record::Launch(launched.report));
        launched.costs.into_iter().for_each(|costs| device.record(Record::Costs(costs)));
        for touched in launched.touched.into_iter().filter(|_| is_checked) {
            if let Some((storage, name)) = storage_of(&touched.buffer) {
                let by_kernel = Some((kernel.name.clone(), name.to_string()));
                actor.touch(storage, Use { touch: touched.touch, runs: touched.runs, by_kernel });
            }
        }
        drop(held);
        match &actor.context.on_printf {
            _ if launched.printed.is_empty() => {}
            Some(print) => print(&launched.printed),
            None => process::print(&launched.printed),
        }
        if is_finished { Ok(()) } else { Err(Code::OutOfResources) }
    }
}
