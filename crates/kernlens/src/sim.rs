//! `kernlens sim`.

use crate::options::CheckOptions;
use crate::status::{Failure, Status};
use crate::{console, progress};
use kernlens_engine::{Control, Launch, Limits, Program, Settings, Stop, StopCause};
use kernlens_front::{BuildOptions, Compiler, Source};
use kernlens_ir::{Kernel, Module};
use kernlens_launch::{Output, SimError, SimFile};
use kernlens_report::{Finding, LaunchRecord, Report, plural};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Sim {
    /// Files that each describe one launch; see docs/sim-format.md
    #[arg(required = true, value_name = "FILE.sim")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: CheckOptions,
}

struct Session<'a> {
    options: &'a CheckOptions,
    settings: Settings,
    interrupt: Arc<AtomicBool>,
    report: Report,
}

impl Sim {
    pub fn run(self) -> Status {
        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // The first stops the launch and keeps its findings. A second ends the process.
            let _ = signal_hook::flag::register_conditional_default(signal, interrupt.clone());
            let _ = signal_hook::flag::register(signal, interrupt.clone());
        }
        let mut session =
            Session { options: &self.options, settings: self.options.settings(), interrupt, report: Report::default() };
        let mut status = Status::Clean;
        for file in &self.files {
            let result = session.simulate(file);
            if session.interrupt.load(Relaxed) {
                status = Status::Interrupted;
                break;
            }
            if let Err(failure) = result {
                let message = format!("{}: {}", file.display(), failure.message);
                status = status.max(console::fail(failure.status, &message));
                session.report.errors.push(message);
            }
        }
        status.max(session.conclude())
    }
}

fn find_kernel<'a>(module: &'a Module, file: &SimFile) -> Result<&'a Kernel, SimError> {
    module.kernel(&file.kernel).ok_or_else(|| {
        let names: Vec<_> = module.public_kernels().map(|kernel| format!("`{}`", kernel.name)).collect();
        let known = if names.is_empty() { "no kernels".into() } else { names.join(", ") };
        SimError {
            line: Some(file.kernel_line),
            message: format!("Failed to create kernel {}: `{}` has {known}", file.kernel, file.program.display()),
        }
    })
}

impl Session<'_> {
    fn simulate(&mut self, path: &Path) -> Result<(), Failure> {
        let file = SimFile::read(path)?;
        let options = BuildOptions::parse(&format!("{} {}", file.build_options, self.options.build_options))?;
        let build = Compiler::in_this_executable()?.build(&Source::read(&file.program)?, &options)?;
        if !build.log.is_empty() {
            console::say(&build.log);
        }
        let program = Program::new(build.module);
        let (kernel, range) = (find_kernel(&program.module, &file)?, file.range);
        program.prepare(kernel)?;
        range
            .check(kernel, &self.settings.limits)
            .map_err(|error| SimError { line: Some(file.range_line), message: error.to_string() })?;
        let arguments = file.arguments(&program.module, kernel, &self.settings.limits)?;
        arguments.warnings.iter().for_each(|warning| console::warn(format_args!("{}: {warning}", path.display())));

        let (start, launch) = (Instant::now(), Launch::new(kernel, range, &arguments.values));
        let control =
            Control::new(self.interrupt.clone(), self.options.timeout.and_then(|timeout| start.checked_add(timeout)));
        let outcome = progress::show_while(&kernel.name, &control, || program.run(&launch, &self.settings, &control))?;
        self.report.launches.push(LaunchRecord {
            kernel: kernel.name.clone(),
            global_size: range.global,
            local_size: range.local,
            seconds: start.elapsed().as_secs_f64(),
            finished: outcome.stop.is_none(),
        });

        let outputs = if outcome.stop.is_none() { &arguments.outputs[..] } else { &[] };
        let printed = console::print(|out| {
            out.write_all(&outcome.printed)?;
            outputs.iter().try_for_each(|output| output.dump(out))
        });
        for evidence in &outcome.evidence {
            let is_shown = self.report.findings().len() < self.options.max_errors;
            if let Some(new) = self.report.add(Finding::new(evidence, &kernel.name)).filter(|_| is_shown) {
                console::say(kernlens_report::render(new) + "\n");
            }
        }
        outcome.stop.iter().for_each(|stop| self.explain(stop, &kernel.name));
        outputs.iter().try_for_each(Output::save).map_err(Failure::bad_input)?;
        printed.map_err(|error| Failure::bad_input(format_args!("cannot write the results: {error}")))
    }

    fn explain(&self, stop: &Stop, kernel: &str) {
        let cause = match stop.cause {
            // Its finding says it all.
            StopCause::Deadlock if self.settings.checks.has(kernlens_evidence::Kind::Deadlock) => return,
            StopCause::Deadlock => "cannot go on".into(),
            StopCause::Interrupted => "was interrupted".into(),
            StopCause::TimedOut => format!("passed the timeout of {:?}", self.options.timeout.unwrap_or_default()),
            StopCause::PrintedTooMuch => format!("printed more than the limit of {} MiB", Limits::MAX_PRINTED >> 20),
        };
        let headline = format!(
            "kernel `{kernel}` {cause}, with {} of {} finished",
            stop.groups_finished,
            plural(stop.groups, "work-group")
        );
        let notes =
            stop.unconfirmed_races.then(|| "some accesses may race, but there was no time left to find out".to_owned());
        console::say(kernlens_report::render_stop(&headline, &stop.positions, notes.as_slice()) + "\n");
    }

    /// Writes the summary and the reports. A launch that was stopped with nothing found has not passed.
    fn conclude(&self) -> Status {
        let (findings, launches) = (self.report.findings().len(), &self.report.launches);
        let unfinished = launches.iter().filter(|launch| !launch.finished).count();
        if !launches.is_empty() {
            let found = if findings == 0 { "no findings".into() } else { plural(findings as u64, "finding") };
            let hidden = findings
                .checked_sub(self.options.max_errors)
                .filter(|&hidden| hidden > 0)
                .map(|hidden| format!("; {hidden} not shown"));
            let stopped = (unfinished > 0).then(|| format!("; {unfinished} did not finish"));
            let launches = plural(launches.len() as u64, "launch");
            console::say(format_args!(
                "kernlens: {found} in {launches}{}{}",
                stopped.unwrap_or_default(),
                hidden.unwrap_or_default()
            ));
        }
        let write = |file: &kernlens_report::ReportFile| {
            let error = file.write(&self.report).err()?;
            Some(console::fail(Status::BadInput, format_args!("cannot write `{}`: {error}", file.path.display())))
        };
        let verdict = match (self.report.has_errors(), unfinished) {
            (true, _) => Status::Findings,
            (false, 0) => Status::Clean,
            (false, _) => Status::BadInput,
        };
        self.options.report.iter().filter_map(write).fold(verdict, Status::max)
    }
}
