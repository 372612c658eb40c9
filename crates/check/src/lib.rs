//! Checks a kernel that comes with no launch.
//!
//! [`flow`] and [`usage`] read from the code what its launches are likely to be. [`search`] looks for the launch that
//! suits the kernel best, and then varies it. [`judge`] decides which faults hang on something that was made up, and
//! [`extents`] what each buffer must hold. Every finding is a fault that a real launch has shown.

mod bench;
mod contents;
mod extents;
mod flow;
mod judge;
mod pins;
mod search;
mod shapes;
mod trial;
mod usage;

use bench::Bench;
use kernlens_coverage::Line;
use kernlens_engine::{Argument, Error, NdRange, Program, Settings};
use kernlens_ir::{Kernel, passes};
use kernlens_report::{Finding, LaunchRecord};
pub use pins::{Pin, Pins};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

const DEFAULT_STEPS: u64 = 10_000_000;

pub struct Request {
    pub settings: Settings,
    pub pins: Pins,
    /// For each launch. A step is one instruction for up to 16 work-items. The default is for each batch of groups
    /// instead, if pins say how many there are.
    pub steps: Option<u64>,
    pub timeout: Option<Duration>,
    pub interrupt: Arc<AtomicBool>,
    /// Whether the verdict holds examples.
    pub wants_examples: bool,
}

impl Request {
    pub fn steps(&self) -> u64 {
        self.steps.unwrap_or(DEFAULT_STEPS)
    }
}

/// A launch that has not run yet, with buffers no larger than it needs.
pub struct Example {
    pub range: NdRange,
    pub arguments: Vec<Argument>,
}

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<(Finding, Option<Example>)>,
    /// Those that ended. If there are none, the kernel has not been checked.
    pub launches: Vec<LaunchRecord>,
    /// What was assumed in each launch that was stopped.
    pub stopped: Vec<String>,
    /// What was assumed in the launch that suits the kernel best.
    pub assumed: String,
    /// `None` if a buffer was too short even for that launch.
    pub start: Option<Example>,
    /// Such as "reads `x[0..n)`".
    pub needs: Vec<String>,
    pub unreached: Vec<Line>,
}

pub fn check(program: &Program, kernel: &Kernel, request: &Request) -> Result<Verdict, Error> {
    program.prepare(kernel)?;
    let module = &program.module;
    let functions = passes::prepare(module, kernel.function).map_err(|error| Error::Invalid(error.to_string()))?;
    let usage = usage::Usage::of(module, kernel, &flow::Flow::of(module, kernel, &functions));
    let mut bench = Bench::new(program, kernel, &usage, request)?;
    let base = search::explore(&mut bench)?;
    let ended = || bench.runs.iter().filter(|run| run.has_ended);
    let stopped = bench.runs.iter().filter(|run| !run.has_ended && run.purpose != trial::Purpose::Alibi);
    let example =
        |run: usize, is_plain| request.wants_examples.then(|| bench.example(&bench.runs[run], is_plain)).transpose();
    let findings = judge::findings(&bench, base).into_iter().map(|(finding, run)| Ok((finding, example(run, false)?)));
    Ok(Verdict {
        findings: findings.collect::<Result<_, Error>>()?,
        launches: ended().map(|run| run.record.clone()).collect(),
        stopped: stopped.map(|run| bench.subject.describe(&run.trial)).collect(),
        assumed: bench.subject.describe(&bench.runs[base].trial),
        start: example(base, true)?.filter(|_| bench.subject.parameters().all(|it| !bench.is_cut_short(base, it))),
        needs: extents::needs(&bench, base),
        unreached: bench.unreached().collect(),
    })
}
