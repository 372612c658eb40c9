//! Runs a launch with all that the user asked for, and words its outcome. `kernlens sim` and the OpenCL driver both
//! launch through here, so that an option means the same to both.
//!
//! Under Oclgrind's names it also writes the log, since the driver may be loaded with no launcher to write it.

mod dependences;
mod log;
mod loops;
mod observers;
mod oclgrind;
mod options;
mod recorder;
mod stop;

use kernlens_debug::Debugger;
use kernlens_engine::{Argument, Control, Error, Launch, Outcome, Program, Settings};
use kernlens_evidence::{Evidence, Kind};
use kernlens_ir::{Module, ParameterKind, Space};
use kernlens_pgo::Profile;
pub use kernlens_plugin::HostEvent;
use kernlens_plugin::{Counts, Plugins};
use kernlens_profile::Profiler;
use kernlens_report::{Finding, LaunchRecord, LaunchReport, Suppression, classic};
pub use log::Log;
use observers::Observers;
pub use oclgrind::{Classic, OCLGRIND_VERSION};
pub use options::{MOST_THREADS, RunOptions, split_plugins};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

/// Lives as long as the process, and may be shared by its threads.
pub struct Runner {
    pub options: RunOptions,
    sink: Arc<Sink>,
    observers: Option<Arc<Mutex<Observers>>>,
    /// Observers follow one launch at a time.
    turn: Mutex<()>,
    profiler: Option<Profiler>,
}

pub struct Launched {
    pub report: LaunchReport,
    /// What each of the report's findings was worded from.
    pub evidence: Vec<Evidence>,
    /// For stdout.
    pub printed: Vec<u8>,
    pub touched: Vec<kernlens_engine::Touched>,
    pub costs: Option<kernlens_profile::Profile>,
}

type IsMainFile = dyn Fn(&str) -> bool + Send + Sync;

/// Where findings go within this process.
struct Sink {
    suppressions: Vec<Suppression>,
    log: Option<Mutex<Log>>,
    is_main_file: OnceLock<Box<IsMainFile>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sink {
    fn is_suppressed(&self, finding: &Finding, comments: &[Suppression]) -> bool {
        self.suppressions.iter().chain(comments).any(|rule| rule.matches(finding))
    }

    fn room(&self) -> usize {
        self.log.as_ref().map_or(0, |log| lock(log).room())
    }

    /// Returns whether there was a log with room.
    fn log(&self, evidence: &Evidence, finding: &Finding) -> bool {
        let Some(mut log) = self.log.as_ref().map(lock).filter(|log| log.room() > 0) else { return false };
        let entries = classic::entries(evidence, finding, &|path| self.is_main_file.get().is_some_and(|is| is(path)));
        entries.iter().for_each(|entry| log.add(entry));
        true
    }
}

/// The suppressions in the comments of a program's source, which each of its launches is given.
pub fn comments_of(module: &Module) -> Vec<Suppression> {
    module.files.values().flat_map(|file| Suppression::in_comments(&file.path, &file.text)).collect()
}

impl Runner {
    /// Loads the suppressions and plugins. Under Oclgrind's names, the run goes on without a plugin that fails.
    pub fn new(options: RunOptions) -> Result<Self, String> {
        let suppressions = options.suppressions.as_deref().map(Suppression::read_all).transpose()?.unwrap_or_default();
        let log = options.classic.as_ref().map(|classic| Mutex::new(Log::new(classic)));
        let sink = Arc::new(Sink { suppressions, log, is_main_file: OnceLock::new() });
        let mut plugins = Plugins::default();
        for path in &options.plugins {
            match plugins.load(path) {
                Err(error) if options.classic.is_some() => {
                    log::say(&format!("Loading Oclgrind plugin failed {error}\n"))
                }
                result => result.map_err(|error| format!("loading a plugin failed {error}"))?,
            }
        }
        let counts = options.counts_instructions.then(Counts::default);
        let debugger = match &options.debug_socket {
            Some(socket) => Some(Debugger::for_adapter(socket.clone())),
            None if options.classic.is_some() => options.is_interactive.then(|| Debugger::with_prompt("(oclgrind) ")),
            None => options.is_interactive.then(|| Debugger::with_prompt("(kernlens) ")),
        };
        // A profile that cannot be written is refused before anything has run.
        options.profile.iter().try_for_each(|path| Profile::default().add_to(path))?;
        let recorder = options.profile.as_ref().map(|_| Default::default());
        let checks_trips = options.has_independent_trips && options.settings.checks.has(Kind::LoopDependence);
        let dependences = checks_trips.then(Default::default);
        let is_followed = counts.is_some() || debugger.is_some() || recorder.is_some() || dependences.is_some();
        let (coverage, profiler) = options.costs.map(|device| (Default::default(), Profiler::new(device))).unzip();
        let observers = (is_followed || coverage.is_some() || !plugins.is_empty()).then(|| {
            let (sink, comments, shown) = (sink.clone(), Vec::new(), Default::default());
            Arc::new(Mutex::new(Observers {
                counts,
                coverage,
                recorder,
                dependences,
                plugins,
                debugger,
                sink,
                comments,
                shown,
            }))
        });
        Ok(Self { options, sink, observers, turn: Mutex::default(), profiler })
    }

    /// Has the log call some files what Oclgrind calls every program.
    pub fn name_main_files(&self, is_main: impl Fn(&str) -> bool + Send + Sync + 'static) {
        let _ = self.sink.is_main_file.set(Box::new(is_main));
    }

    /// For a launch that starts now.
    pub fn control(&self, interrupt: Arc<AtomicBool>) -> Control {
        let timeout = self.options.timeout.filter(|_| !self.options.is_debugged());
        let mut control = Control::new(interrupt, timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        control.observer = self.observers.clone().map(|observers| observers as _);
        control
    }

    /// Whether the launch is within the limit of constant memory.
    pub fn check_constants(&self, launch: &Launch) -> Result<(), Error> {
        let sizes = launch.kernel.parameters.iter().zip(launch.arguments).map(|pair| match (pair.0.kind, pair.1) {
            (ParameterKind::Pointer(Space::Constant), Argument::Buffer(view)) => view.size,
            _ => 0,
        });
        let needed = sizes.fold(0, u64::saturating_add);
        self.options.constant_memory.filter(|&limit| needed > limit).map_or(Ok(()), |limit| {
            Err(Error::Invalid(format!("total constant memory size ({needed}) exceeds device maximum of {limit}")))
        })
    }

    pub fn run(
        &self,
        program: &Program,
        comments: &[Suppression],
        launch: &Launch,
        control: &Control,
    ) -> Result<Launched, Error> {
        self.run_with(&self.settings(), program, comments.to_vec(), launch, control)
    }

    /// With no checks and no observers.
    pub fn run_unchecked(
        &self,
        program: &Program,
        comments: &[Suppression],
        launch: &Launch,
    ) -> Result<Launched, Error> {
        let mut control = self.control(Arc::default());
        control.observer = None;
        self.run_with(&self.settings().unchecked(), program, comments.to_vec(), launch, &control)
    }

    fn run_with(
        &self,
        settings: &Settings,
        program: &Program,
        comments: Vec<Suppression>,
        launch: &Launch,
        control: &Control,
    ) -> Result<Launched, Error> {
        self.check_constants(launch)?;
        let _turn = self.observers.as_ref().map(|observers| {
            let turn = lock(&self.turn);
            let mut observers = lock(observers);
            (observers.comments, observers.shown) = (comments.clone(), Default::default());
            turn
        });
        let (start, kernel) = (Instant::now(), &launch.kernel.name);
        let (mut outcome, costs) = self.run_with_costs(settings, program, launch, control)?;
        let record = LaunchRecord {
            kernel: kernel.clone(),
            global_size: launch.range.global,
            local_size: launch.range.local,
            seconds: start.elapsed().as_secs_f64(),
            finished: outcome.stop.is_none(),
        };
        self.collect(&mut outcome);
        let mut findings: Vec<_> = outcome.evidence.iter().map(|evidence| Finding::new(evidence, kernel)).collect();
        if settings.assumptions.has_safe_pointers {
            findings.iter_mut().for_each(Finding::blame_safe_pointers);
        }
        let stopped = outcome.stop.as_ref().and_then(|stop| stop::explain(stop, kernel, &self.options));
        let report = LaunchReport { record, findings, stopped, comments };
        self.tell(&mut outcome, &report);
        Ok(Launched { report, evidence: outcome.evidence, printed: outcome.printed, touched: outcome.touched, costs })
    }

    fn run_with_costs(
        &self,
        settings: &Settings,
        program: &Program,
        launch: &Launch,
        control: &Control,
    ) -> Result<(Outcome, Option<kernlens_profile::Profile>), Error> {
        let (Some(profiler), Some(observers), Some(_)) = (&self.profiler, &self.observers, &control.observer) else {
            return Ok((program.run(launch, settings, control)?, None));
        };
        profiler.run_beside((program, launch), settings, control, || {
            let outcome = program.run(launch, settings, control);
            let coverage = lock(observers).coverage.replace(Default::default()).unwrap_or_default();
            Ok((outcome?, coverage.executions))
        })
    }

    fn settings(&self) -> Settings {
        let mut settings = self.options.settings;
        (settings.is_classic, settings.occurrences) = (self.options.classic.is_some(), self.sink.room());
        // A group that waits for one which is left out is not at fault.
        settings.checks =
            settings.checks.with(Kind::Deadlock, settings.checks.has(Kind::Deadlock) && !settings.is_quick);
        settings
    }

    /// Takes the dependences that were found, and saves the counts, since a host program may never exit cleanly.
    fn collect(&self, outcome: &mut Outcome) {
        let Some(mut observers) = self.observers.as_deref().map(lock) else { return };
        for evidence in observers.dependences.iter_mut().flat_map(|dependences| dependences.evidence.drain(..)) {
            outcome.occurrences.push(evidence.clone());
            outcome.evidence.push(evidence);
        }
        if let Some((recorder, path)) = observers.recorder.as_mut().zip(self.options.profile.as_ref())
            && let Err(reason) = std::mem::take(&mut recorder.profile).add_to(path)
        {
            log::say(&format!("kernlens: {reason}\n"));
        }
    }

    /// Tells the log and the observers how a launch has ended.
    fn tell(&self, outcome: &mut Outcome, report: &LaunchReport) {
        let mut observers = self.observers.as_deref().map(lock);
        let is_wanted = |finding: &Finding| !self.sink.is_suppressed(finding, &report.comments);
        classic::reorder(&mut outcome.occurrences);
        let deadlocks = outcome.evidence.iter().filter(|evidence| evidence.fault.kind() == Kind::Deadlock);
        for evidence in outcome.occurrences.iter().chain(deadlocks).take_while(|_| self.sink.room() > 0) {
            let finding = Finding::new(evidence, &report.record.kernel);
            let is_shown =
                observers.as_ref().is_some_and(|all| all.shown.contains(&(finding.kind, evidence.place.clone())));
            if is_wanted(&finding) && !is_shown {
                self.sink.log(evidence, &finding);
            }
        }
        if let Some((log, stopped)) = self.sink.log.as_ref().zip(report.stopped.as_ref()) {
            lock(log).write(&classic::stopped(stopped));
        }
        if let Some(observers) = &mut observers {
            outcome.printed.extend(observers.counts.iter_mut().flat_map(Counts::take_text));
            report.findings.iter().filter(|finding| is_wanted(finding)).for_each(|finding| observers.log(finding));
        }
    }

    /// Tells the log and the plugins of a finding about the host program. `entry` is its text in Oclgrind's layout.
    pub fn tell_of_host(&self, finding: &Finding, entry: &str) {
        if self.sink.is_suppressed(finding, &[]) {
            return;
        }
        // Oclgrind does not count failing calls towards its limit.
        let put = if finding.kind == Kind::ApiError { Log::write } else { Log::add };
        self.sink.log.iter().for_each(|log| put(&mut lock(log), entry));
        let observers = self.observers.iter().filter(|_| self.has_plugins());
        observers.for_each(|all| lock(all).log(finding));
    }

    /// For what cannot be run. It is shown only under Oclgrind's names.
    pub fn log_fatal(&self, reason: &str) {
        self.sink.log.iter().for_each(|log| lock(log).write(&classic::fatal(reason)));
    }

    pub fn has_plugins(&self) -> bool {
        !self.options.plugins.is_empty()
    }

    /// Tells the plugins what the host does with a buffer.
    pub fn show_host_event(&self, event: HostEvent) {
        self.observers.iter().filter(|_| self.has_plugins()).for_each(|all| lock(all).plugins.show_host_event(event));
    }

    /// Releases the plugins, for a runner that is never dropped.
    pub fn finish(&self) {
        self.observers.iter().for_each(|observers| lock(observers).plugins = Plugins::default());
    }
}
