//! Runs made-up launches within a budget of steps, with buffers that grow until they are large enough.

use crate::contents::Data;
use crate::trial::{Purpose, Subject, Trial};
use crate::usage::Usage;
use crate::{Example, Request};
use kernlens_coverage::{Coverage, Line};
use kernlens_engine::{
    Argument, Control, Error, Event, Interests, Launch, Observer, Outcome, Program, Scene, Settings, StopCause, Touch,
};
use kernlens_evidence::{Bound, Evidence, Fault};
use kernlens_ir::{Kernel, ParameterKind, Space};
use kernlens_report::LaunchRecord;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// The first and the greatest sizes, in bytes.
const BUFFER_SIZES: Range<u64> = 64 << 10..16 << 20;
/// For each work-item of a large range, which only a pin gives; and the most that this may come to.
const ITEM_SIZES: Range<u64> = 16..256;
const MOST_PINNED_SIZE: u64 = 1 << 30;
/// No buffer is meant to reach this far: the index has wrapped around.
const WILD_OFFSET: i64 = 1 << 31;
const LOCAL_SIZES: Range<u64> = 4 << 10..32 << 10;
const MOST_TEXELS: u64 = 1 << 18;
/// A larger buffer is not kept for later launches, which it would slow.
const MOST_KEPT_SIZE: u64 = 1 << 20;
/// The search stops at this many launches, or at the steps that this many may take.
const MOST_LAUNCHES: usize = 64;
const MOST_BUDGETS: u64 = 3;

/// Counting steps rather than seconds makes the result the same on every machine.
struct Meter {
    coverage: Coverage,
    steps: u64,
    /// Where it stops, and how far that moves on when a batch ends.
    budget: u64,
    renewal: Option<u64>,
    interrupt: Arc<AtomicBool>,
    stop: Arc<AtomicBool>,
}

impl Observer for Meter {
    fn interests(&self) -> Interests {
        self.coverage.interests()
    }

    fn begin(&mut self, program: &Program, launch: &Launch) {
        self.coverage.begin(program, launch);
    }

    fn notice(&mut self, event: Event, scene: &Scene) {
        self.coverage.notice(event, scene);
        if let (Event::BatchEnd, Some(renewal)) = (event, self.renewal) {
            self.budget = self.steps + renewal;
        }
        if let Event::Sum { function, block, sum } = event {
            self.steps += (function.blocks[block].insts.len() as u64 + 4) * sum.chunks;
            if self.steps > self.budget || self.interrupt.load(Relaxed) {
                self.stop.store(true, Relaxed);
            }
        }
    }

    fn end(&mut self, program: &Program, launch: &Launch) {
        self.coverage.end(program, launch);
    }
}

pub struct Run {
    pub trial: Trial,
    pub purpose: Purpose,
    pub record: LaunchRecord,
    /// A deadlock is an end too.
    pub has_ended: bool,
    pub evidence: Vec<Evidence>,
    pub reached: BTreeSet<Line>,
    /// By parameter: the span of the bytes that were read, and of those that were written.
    pub touched: Vec<[Option<Range<u64>>; 2]>,
    sizes: Vec<u64>,
}

impl Run {
    /// The bytes of a buffer up to the last that was touched.
    pub fn extent(&self, index: usize) -> u64 {
        self.touched[index].iter().flatten().map(|span| span.end).max().unwrap_or(0)
    }
}

pub struct Bench<'a> {
    pub subject: Subject<'a>,
    pub runs: Vec<Run>,
    program: &'a Program,
    request: &'a Request,
    lines: BTreeSet<Line>,
    sizes: Vec<u64>,
    steps: u64,
}

fn spans(outcome: &Outcome, argument: &Argument) -> [Option<Range<u64>>; 2] {
    let Argument::Buffer(view) = argument else { return [None, None] };
    [Touch::Write, Touch::Read].map(|left_out| {
        let own = outcome.touched.iter().filter(|it| Arc::ptr_eq(&it.buffer, &view.buffer) && it.touch != left_out);
        own.flat_map(|it| it.runs.iter().cloned()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    })
}

fn size_for(trial: &Trial, item_size: u64) -> u64 {
    trial.shape.range.global.into_iter().fold(item_size, u64::saturating_mul).min(MOST_PINNED_SIZE)
}

impl<'a> Bench<'a> {
    pub fn new(
        program: &'a Program,
        kernel: &'a Kernel,
        usage: &'a Usage,
        request: &'a Request,
    ) -> Result<Self, Error> {
        let (module, pins, limits) = (&program.module, &request.pins, request.settings.limits);
        let pinned = kernel.parameters.iter().map(|parameter| pins.of(module, parameter)).collect::<Result<_, _>>()?;
        let sizes = kernel.parameters.iter().map(|parameter| match parameter.kind {
            ParameterKind::Pointer(Space::Local) => LOCAL_SIZES.start,
            ParameterKind::Pointer(_) => BUFFER_SIZES.start,
            _ => 1,
        });
        Ok(Self {
            subject: Subject { module, kernel, usage, pins, limits, pinned, patterns: Default::default() },
            runs: Vec::new(),
            program,
            request,
            lines: kernlens_coverage::lines_of(module, kernel),
            sizes: sizes.collect(),
            steps: 0,
        })
    }

    pub fn has_budget(&self) -> bool {
        let has_steps = self.steps < self.request.steps().saturating_mul(MOST_BUDGETS);
        has_steps && self.runs.len() < MOST_LAUNCHES && !self.request.interrupt.load(Relaxed)
    }

    pub fn unreached(&self) -> impl Iterator<Item = Line> {
        let is_reached = |line: &Line| self.runs.iter().any(|run| run.has_ended && run.reached.contains(line));
        self.lines.iter().copied().filter(move |line| !is_reached(line))
    }

    /// Returns the number of the run. A launch is made only once.
    pub fn run(&mut self, trial: Trial, purpose: Purpose) -> Result<usize, Error> {
        if let Some(known) = self.runs.iter().position(|run| run.trial == trial) {
            return Ok(known);
        }
        let first_size = |index: usize| match self.subject.kernel.parameters[index].kind {
            ParameterKind::Pointer(Space::Global) => {
                self.sizes[index].max(size_for(&trial, self.subject.element_size(index).min(ITEM_SIZES.start)))
            }
            _ => self.sizes[index],
        };
        let sizes = self.subject.parameters().map(first_size).collect();
        let mut run = self.launch(trial, purpose, sizes)?;
        while let Some(sizes) = self.grown(&run).filter(|_| run.has_ended) {
            run = self.launch(run.trial, purpose, sizes)?;
        }
        for (index, &size) in run.sizes.iter().enumerate() {
            if matches!(self.subject.kernel.parameters[index].kind, ParameterKind::Pointer(_)) {
                self.sizes[index] = size.min(MOST_KEPT_SIZE);
            }
        }
        self.runs.push(run);
        Ok(self.runs.len() - 1)
    }

    /// The parameter whose buffer a fault lies outside of, and the offset.
    pub fn overrun(&self, evidence: &Evidence) -> Option<(usize, i64)> {
        let Fault::OutOfBounds { element, bound: Bound::Object { .. }, .. } = &evidence.fault else { return None };
        let is_it = |&index: &usize| element.is_buffer && self.subject.name(index) == element.object;
        self.subject.parameters().find(is_it).map(|index| (index, element.offset))
    }

    /// The buffer, if the fault is only that it has not grown far enough.
    pub fn lacks_room(&self, run: &Run, evidence: &Evidence) -> Option<usize> {
        let (buffer, offset) = self.overrun(evidence)?;
        let most = match self.subject.kernel.parameters[buffer].kind {
            ParameterKind::Pointer(Space::Local) => self.subject.limits.local_memory as i64,
            _ => WILD_OFFSET,
        };
        ((0..most).contains(&offset) && self.subject.fixed_size(&run.trial, buffer).is_none()).then_some(buffer)
    }

    pub fn is_cut_short(&self, run: usize, buffer: usize) -> bool {
        let run = &self.runs[run];
        run.evidence.iter().any(|evidence| self.lacks_room(run, evidence) == Some(buffer))
    }

    /// `None` if no fault can be cured by more memory.
    fn grown(&self, run: &Run) -> Option<Vec<u64>> {
        let subject = &self.subject;
        let mut sizes = run.sizes.clone();
        for evidence in &run.evidence {
            let (name, needed) = match &evidence.fault {
                Fault::OutOfBounds { access, element, bound: Bound::Object { .. } } if element.is_buffer => {
                    (&element.object, u64::try_from(element.offset).ok().map(|offset| offset + access.size))
                }
                Fault::OutsideImage { image, at, size, .. } => {
                    let past = at.iter().zip(size).filter(|&(&at, &size)| at >= size as f64);
                    (image, past.map(|(&at, _)| (at as u64).saturating_add(1)).max())
                }
                _ => continue,
            };
            let index = subject.parameters().find(|&index| subject.name(index) == name);
            let Some((index, needed)) = index.zip(needed) else { continue };
            let (factor, most) = match subject.kernel.parameters[index].kind {
                ParameterKind::Pointer(Space::Local) => (4, LOCAL_SIZES.end),
                ParameterKind::Image(shape) => {
                    (2, 1 << (MOST_TEXELS.ilog2() / (shape.dimensions() as u32 + u32::from(shape.is_array()))))
                }
                _ => (8, BUFFER_SIZES.end.max(size_for(&run.trial, ITEM_SIZES.end))),
            };
            if needed <= most && subject.fixed_size(&run.trial, index).is_none() {
                sizes[index] = (run.sizes[index] * factor).max(2 * needed).max(sizes[index]).min(most);
            }
        }
        (sizes != run.sizes).then_some(sizes)
    }

    fn arguments(&self, trial: &Trial, sizes: &[u64]) -> Result<Vec<Argument>, Error> {
        self.subject.parameters().map(|index| self.subject.argument(trial, index, sizes[index])).collect()
    }

    fn launch(&mut self, trial: Trial, purpose: Purpose, sizes: Vec<u64>) -> Result<Run, Error> {
        let (request, Subject { module, kernel, .. }) = (self.request, &self.subject);
        let (arguments, range) = (self.arguments(&trial, &sizes)?, trial.shape.range);
        // No launch may see what an earlier one left in the program's variables.
        let has_state = module.globals.values().any(|global| global.space == Space::Global && !global.read_only);
        let fresh = has_state.then(|| Program::new((*module).clone()));

        let (start, stop) = (Instant::now(), Arc::<AtomicBool>::default());
        let mut control = Control::new(stop.clone(), request.timeout.and_then(|timeout| start.checked_add(timeout)));
        let (coverage, interrupt) = (Coverage::default(), request.interrupt.clone());
        let (budget, renews) = (request.steps(), request.steps.is_none() && self.subject.has_pinned_range());
        let meter = Meter { coverage, steps: 0, budget, renewal: renews.then_some(budget), interrupt, stop };
        let meter = Arc::new(Mutex::new(meter));
        control.observer = Some(meter.clone());
        let (launch, settings) = (Launch::new(kernel, range, &arguments), Settings { threads: 1, ..request.settings });
        let outcome = fresh.as_ref().unwrap_or(self.program).run(&launch, &settings, &control)?;

        let meter = meter.lock().expect("no observer panicked");
        self.steps += meter.steps;
        let has_ended = outcome.stop.as_ref().is_none_or(|stop| stop.cause == StopCause::Deadlock);
        let record = LaunchRecord {
            kernel: kernel.name.clone(),
            global_size: range.global,
            local_size: range.local,
            seconds: start.elapsed().as_secs_f64(),
            finished: has_ended,
        };
        let touched = arguments.iter().map(|argument| spans(&outcome, argument)).collect();
        let reached = meter.coverage.executions.keys().copied().collect();
        Ok(Run { trial, purpose, record, has_ended, evidence: outcome.evidence, reached, touched, sizes })
    }

    /// With `is_plain`, buffers hold ones unless their contents steer the kernel, which makes a file that can be edited.
    pub fn example(&self, run: &Run, is_plain: bool) -> Result<Example, Error> {
        let size = |index: usize| match self.subject.kernel.parameters[index].kind {
            ParameterKind::Pointer(Space::Global | Space::Constant) => run.extent(index),
            _ => run.sizes[index],
        };
        let sizes: Vec<_> = self.subject.parameters().map(size).collect();
        let data = if is_plain && !self.subject.usage.steering.data { Data::Ones } else { run.trial.data };
        let arguments = self.arguments(&Trial { data, ..run.trial.clone() }, &sizes)?;
        Ok(Example { range: run.trial.shape.range, arguments })
    }
}
