//! The one device of a process, and the way out for all that it finds.

use crate::journal::Journal;
use crate::{Caller, DeviceProfile, Error, Record, Setup};
use kernlens_evidence::Kind;
use kernlens_front::{Cache, Compiler};
use kernlens_report::{Finding, Severity, classic};
use kernlens_runner::Runner;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

pub struct Device {
    pub setup: Setup,
    /// The one that set it up.
    pub process: u32,
    pub(crate) compiler: Compiler,
    /// What the profile adds to each build.
    pub(crate) profile_options: String,
    pub(crate) runner: Runner,
    journal: Journal,
    started: Instant,
    numbers: AtomicU64,
}

static DEVICE: OnceLock<Option<Device>> = OnceLock::new();

impl Device {
    /// Sets it up on first use. If that fails, the reason goes to stderr and there is no platform.
    pub fn find() -> Option<&'static Self> {
        let complain = |error: &String| drop(writeln!(std::io::stderr(), "kernlens: {error}"));
        DEVICE.get_or_init(|| Self::new().inspect_err(complain).ok()).as_ref()
    }

    pub fn if_found() -> Option<&'static Self> {
        DEVICE.get()?.as_ref()
    }

    /// For code that only runs once the program has a platform.
    pub fn get() -> &'static Self {
        Self::if_found().expect("the program has been given the platform")
    }

    fn new() -> Result<Self, String> {
        let (journal, mut setup) = Journal::open().map_err(|error| error.to_string())?;
        let runner = Self::start_runner(&mut setup).inspect_err(|_| {
            journal.write(&Record::Failure { message: "the device could not be set up".into(), is_ours: false });
            journal.close();
        })?;
        Ok(Self {
            compiler: Compiler { worker: setup.executable.clone(), cache: Cache::from_environment() },
            profile_options: setup.profile.build_options(),
            process: std::process::id(),
            runner,
            journal,
            started: Instant::now(),
            numbers: AtomicU64::new(1),
            setup,
        })
    }

    fn start_runner(setup: &mut Setup) -> Result<Runner, String> {
        if setup.options.classic.is_some() {
            setup.options.read_variables()?;
            setup.profile = DeviceProfile::of_oclgrind(&setup.options);
            setup.options.settings.limits = setup.profile.limits;
        }
        let runner = Runner::new(setup.options.clone())?;
        runner.name_main_files(kernlens_report::is_unnamed_source);
        Ok(runner)
    }

    pub fn profile() -> &'static DeviceProfile {
        &Self::get().setup.profile
    }

    /// Nanoseconds, for profiling.
    pub fn time(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }

    /// Each is greater than all before it.
    pub(crate) fn next_number(&self) -> u64 {
        self.numbers.fetch_add(1, Relaxed)
    }

    pub fn checks(&self, kind: Kind) -> bool {
        self.setup.options.settings.checks.has(kind)
    }

    /// For a rule that Oclgrind lacks, which under its names must be asked for.
    pub(crate) fn checks_own_rule(&self, kind: Kind) -> bool {
        self.checks(kind) && self.setup.options.classic.as_ref().is_none_or(|classic| classic.named.has(kind))
    }

    pub fn record(&self, record: Record) {
        if let Record::Failure { message, .. } = &record {
            self.runner.log_fatal(message);
        }
        self.journal.write(&record);
    }

    pub fn report(&self, finding: Finding) {
        let known = classic::known_of_host(&finding).filter(|_| self.checks(finding.kind));
        if let Some(entry) =
            known.or_else(|| self.checks_own_rule(finding.kind).then(|| classic::other_of_host(&finding)))
        {
            self.runner.tell_of_host(&finding, &entry);
            self.record(Record::Finding(finding));
        }
    }

    /// Reports the call under way, which is refused.
    pub fn report_refusal(&self, error: &Error) {
        self.report_call("fails with", error);
    }

    /// Reports the call under way, which is wrong but is carried out.
    pub fn report_misuse(&self, error: &Error) {
        if self.checks_own_rule(Kind::ApiError) {
            self.report_call("may fail with", error);
        }
    }

    fn report_call(&self, verb: &str, error: &Error) {
        if !self.checks(Kind::ApiError) {
            return;
        }
        let (caller, (reason, details)) =
            (Caller::here(), error.reason.split_once('\n').unwrap_or((&error.reason, "")));
        let message = format!("{} {verb} {}: {reason}", caller.describe(), error.code);
        let finding = Finding {
            rule: Some(error.code.to_string()),
            severity: if error.is_probe { Severity::Warning } else { Severity::Error },
            locations: Vec::from_iter(caller.location("called here")),
            notes: Vec::from_iter((!details.is_empty()).then(|| details.into())),
            help: error.help.clone(),
            ..Finding::of_host(Kind::ApiError, message)
        };
        self.runner.tell_of_host(&finding, &classic::api_error(caller.call, &error.code.to_string(), reason));
        self.record(match error.trial.clone() {
            Some(trial) => Record::Trial(finding, trial),
            None => Record::Finding(finding),
        });
    }

    /// The process is exiting.
    pub fn close(&self) {
        self.runner.finish();
        self.journal.close();
    }
}
