//! Merges what the processes of a run record.

use super::options::DeviceOptions;
use crate::console;
use crate::profile::Profiling;
use crate::session::Session;
use crate::status::{Failure, Status};
use kernlens_device::{Record, Setup, Trial};
use kernlens_evidence::Kind;
use kernlens_report::{Finding, Severity, classic};
use kernlens_runner::Log;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead};

pub struct Collector<'a> {
    pub session: Session<'a>,
    setup: &'a Setup,
    /// The start of a line that is still being written.
    line: Vec<u8>,
    launched: BTreeSet<String>,
    /// Refused launches that nothing has excused yet, by kernel.
    trials: BTreeMap<String, Vec<Finding>>,
    /// By process.
    leaks: BTreeMap<u32, Vec<Finding>>,
    /// Under Oclgrind's names. The processes write to it themselves, but cannot tell when their leaks are final.
    log: Option<Log>,
    /// Whether a signal ended the command, perhaps in the middle of a launch.
    pub was_killed: bool,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a DeviceOptions, setup: &'a Setup) -> Result<Self, Failure> {
        let profiling = setup.options.costs.map(|device| Profiling::new(device, &options.gates, false)).transpose()?;
        let (line, launched, trials, leaks) = Default::default();
        let log = options.checks.run_options().classic.as_ref().map(Log::new);
        let session = Session::new(&options.checks, profiling)?;
        Ok(Self { session, setup, line, launched, trials, leaks, log, was_killed: false })
    }

    /// Takes in all that is there, up to a [`Record::End`], and returns whether it met one.
    pub fn read(&mut self, journal: &mut impl BufRead) -> io::Result<bool> {
        while journal.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            match serde_json::from_slice(&std::mem::take(&mut self.line))? {
                Record::Launch(launch) => {
                    let excused = self.trials.remove(&launch.record.kernel).unwrap_or_default();
                    excused.into_iter().for_each(|finding| self.take_excused(finding));
                    self.launched.insert(launch.record.kernel.clone());
                    self.session.take_launch(launch);
                }
                Record::Costs(costs) => self.session.take_costs(costs),
                Record::Finding(finding) => _ = self.session.take_finding(finding, &[]),
                Record::Trial(finding, Trial { kernel, passes_limit: true }) if self.launched.contains(&kernel) => {
                    self.take_excused(finding);
                }
                Record::Trial(finding, trial) => self.trials.entry(trial.kernel).or_default().push(finding),
                Record::Leaks { process, findings } => drop(self.leaks.insert(process, findings)),
                Record::Failure { message, .. } if self.log.is_some() => self.session.note_failure(message),
                Record::Failure { message, is_ours } => {
                    let status = if is_ours { Status::OurFault } else { Status::BadInput };
                    self.session.take_failure(Failure { status, message });
                }
                Record::End => return Ok(true),
            }
        }
        Ok(false)
    }

    fn take_excused(&mut self, finding: Finding) {
        self.session.take_finding(Finding { severity: Severity::Warning, ..finding }, &[]);
    }

    pub fn conclude(mut self) -> Status {
        for finding in self.trials.into_values().flatten().chain(self.leaks.into_values().flatten()) {
            let entry = (finding.kind == Kind::Leak).then(|| classic::other_of_host(&finding));
            if self.session.take_finding(finding, &[]) {
                self.log.iter_mut().zip(entry).for_each(|(log, entry)| log.add(&entry));
            }
        }
        if self.log.is_some() {
            return self.session.conclude();
        }
        if self.was_killed {
            console::note("a launch that had not ended is not reported; `--timeout` stops one and keeps its findings");
        } else if self.launched.is_empty() {
            console::warn("no kernel was launched, so none was checked");
        } else if !self.launched.iter().any(|name| self.setup.checks_kernel(name)) {
            console::warn("no kernel that was launched matches `--kernel`, so none was checked");
        }
        self.session.conclude()
    }
}
