//! One thread's share of a pass. On its own, a worker also keeps the batches that wait for later ones.

use super::Pass;
use super::pass::Ending;
use crate::findings::Key;
use crate::machine::{FUEL, Machine, Pause};
use crate::races::Tracker;
use crate::{Limits, Stop, StopCause};
use kernlens_evidence::{Crowd, Evidence, Fault, Kind};
use std::sync::atomic::Ordering::Relaxed;

/// Roughly how many steps are run before other threads are started, which costs about as much. It is a count rather
/// than a time so that a small launch always runs in order.
const STEPS_ALONE: u64 = 20_000;
/// Among threads, shared counts are updated only after this many steps, since their cache lines move slowly.
const STEPS_BETWEEN_COUNTS: u64 = 10_000;
const STEPS_PER_ROUND: u64 = 10;
/// Among threads, a batch that gives others this many turns is taken to wait for one that has not started.
const MOST_TURNS_GIVEN: u32 = 64;
/// Memory allows only so many machines.
const MOST_WAITING_BATCHES: usize = 1 << 14;

/// The pass is over for this worker.
struct Halt;

struct Waiter<'a> {
    machine: Box<Machine<'a>>,
    /// The count of changes that it has seen, if only a change can help it.
    stuck_at: Option<u64>,
}

pub struct Worker<'a, 'h> {
    pass: &'a Pass<'a>,
    call_for_help: Option<&'h mut dyn FnMut()>,
    steps: u64,
    /// The steps when the shared counts were last updated, and the groups that have finished since.
    counted_at: u64,
    uncounted: u64,
    changes: u64,
    idle: Option<Box<Machine<'a>>>,
    waiters: Vec<Waiter<'a>>,
    ending: Ending,
}

pub fn join_crowd(crowds: &mut Vec<Crowd>, crowd: Crowd) {
    match crowds.iter_mut().find(|known| known.place == crowd.place) {
        Some(known) => known.count += crowd.count,
        None => crowds.push(crowd),
    }
}

impl<'a, 'h> Worker<'a, 'h> {
    pub fn new(pass: &'a Pass<'a>, tracker: Option<Box<Tracker>>, call_for_help: Option<&'h mut dyn FnMut()>) -> Self {
        Self {
            pass,
            call_for_help,
            steps: 0,
            counted_at: 0,
            uncounted: 0,
            changes: 0,
            idle: None,
            waiters: Vec::new(),
            ending: Ending { tracker, ..Ending::default() },
        }
    }

    pub fn run(mut self) -> Ending {
        let _ = self.run_batches();
        for mut waiter in std::mem::take(&mut self.waiters) {
            if let Some(stop) = &mut self.ending.stop {
                waiter.machine.crowds().into_iter().for_each(|(_, crowd)| join_crowd(&mut stop.positions, crowd));
            }
            waiter.machine.close();
            self.collect(*waiter.machine);
        }
        self.idle.take().into_iter().for_each(|machine| self.collect(*machine));
        self.ending
    }

    fn update_counts(&mut self, machine: &Machine) {
        self.pass.control.finished.fetch_add(std::mem::take(&mut self.uncounted), Relaxed);
        machine.count_newly_set();
        self.counted_at = self.steps;
    }

    fn collect(&mut self, mut machine: Machine) {
        self.update_counts(&machine);
        machine.hand_in_tallies();
        self.ending.findings.absorb(machine.findings);
        self.ending.texts.extend(machine.printer.texts);
        machine.filter.into_iter().for_each(|filter| self.ending.suspects.absorb(filter.suspects));
    }

    fn run_batches(&mut self) -> Result<(), Halt> {
        let pass = self.pass;
        let claims = std::iter::repeat_with(|| pass.claim()).take_while(|claim| !claim.is_empty());
        let others = claims.flatten().filter(|batch| {
            !pass.urgent.contains(batch)
                && pass.audience.as_ref().is_none_or(|audience| !audience.course().early.contains(batch))
        });
        let most_waiting =
            (Limits::MAX_WAITING_ITEMS as usize / pass.stage.partition.most_lanes()).min(MOST_WAITING_BATCHES);
        for batch in pass.urgent.iter().copied().chain(others) {
            self.look_around(pass.stage.plan.steps.len() as u64)?;
            let machine = self.start(batch);
            self.drive(machine)?;
            self.follow_focus()?;
            // Retrying after every batch would be quadratic when all wait for the last.
            if self.waiters.len().is_power_of_two() {
                self.retry_waiters()?;
            }
            self.wait_until(most_waiting - 1)?;
        }
        self.wait_until(0)
    }

    fn start(&mut self, batch: u64) -> Box<Machine<'a>> {
        let mut machine = self.idle.take().unwrap_or_else(|| Box::new(Machine::new(self.pass)));
        machine.start(batch);
        self.ending.tracker.iter_mut().for_each(|tracker| tracker.start_batch(batch));
        if self.pass.audience.is_some() {
            machine.show_start();
        }
        machine
    }

    /// Runs the batch that the observer wants, whether or not it is its turn.
    fn follow_focus(&mut self) -> Result<(), Halt> {
        let Some(audience) = &self.pass.audience else { return Ok(()) };
        loop {
            let Some((batch, _)) = audience.course().focus else { return Ok(()) };
            let machine = match self.waiters.iter().position(|waiter| waiter.machine.batch.index == batch) {
                Some(index) => self.waiters.remove(index).machine,
                None => {
                    audience.course().early.insert(batch);
                    self.start(batch)
                }
            };
            self.drive(machine)?;
        }
    }

    /// Runs the waiting batches until no more than `most` are left.
    fn wait_until(&mut self, most: usize) -> Result<(), Halt> {
        while self.waiters.len() > most {
            if self.waiters.iter().all(|waiter| waiter.stuck_at == Some(self.changes)) {
                return self.report_deadlock();
            }
            self.retry_waiters()?;
            // A chain of waits may run either way.
            self.waiters.reverse();
        }
        Ok(())
    }

    fn retry_waiters(&mut self) -> Result<(), Halt> {
        let mut waiters = std::mem::take(&mut self.waiters).into_iter();
        let result = waiters.try_for_each(|waiter| match waiter.stuck_at == Some(self.changes) {
            true => {
                self.waiters.push(waiter);
                Ok(())
            }
            false => self.drive(waiter.machine),
        });
        self.waiters.extend(waiters);
        result.and_then(|()| self.follow_focus())
    }

    /// Runs a machine until its batch is over or has to wait.
    fn drive(&mut self, mut machine: Box<Machine<'a>>) -> Result<(), Halt> {
        (machine.tracker, machine.changes) = (self.ending.tracker.take(), self.changes);
        let mut turns_given = 0;
        let (pause, result) = loop {
            let pause = machine.run();
            if self.pass.audience.is_some() {
                machine.show_pause(&pause);
            }
            match pause {
                Pause::Finished if machine.tracker.as_ref().is_some_and(|tracker| tracker.has_given_up) => {
                    break (pause, self.look_around(0));
                }
                Pause::Finished | Pause::Unfocused => break (pause, Ok(())),
                Pause::Waiting { .. } if !self.pass.is_parallel() => {
                    self.call_for_help = None;
                    break (pause, self.look_around(0));
                }
                Pause::Waiting { is_stuck } => {
                    turns_given += 1;
                    if is_stuck || turns_given > MOST_TURNS_GIVEN {
                        self.pass.abandon();
                    }
                }
                Pause::OutOfFuel if self.pass.is_tentative && machine.has_suspects() => self.pass.abandon(),
                Pause::OutOfFuel => {}
            }
            if let Err(halt) = self.look_around(u64::from(FUEL) * STEPS_PER_ROUND) {
                break (pause, Err(halt));
            }
        };
        if let Pause::Finished = pause {
            machine.close();
        }
        (self.ending.tracker, self.changes) = (machine.tracker.take(), machine.changes);
        if let Pause::Finished = pause {
            self.uncounted += machine.batch.group_count;
            if !self.pass.is_parallel() || self.steps - self.counted_at >= STEPS_BETWEEN_COUNTS {
                self.update_counts(&machine);
            }
            if self.pass.ends_at_suspect() && machine.has_suspects() {
                self.pass.abandon();
            }
            self.idle.replace(machine).into_iter().for_each(|spare| self.collect(*spare));
        } else {
            self.waiters.push(Waiter {
                machine,
                stuck_at: matches!(pause, Pause::Waiting { is_stuck: true }).then_some(self.changes),
            });
        }
        result
    }

    fn look_around(&mut self, steps: u64) -> Result<(), Halt> {
        if let Some(cause) = self.pass.reason_to_stop() {
            return self.stop(cause);
        }
        self.steps += steps;
        if self.steps >= STEPS_ALONE
            && let Some(call_for_help) = self.call_for_help.take()
        {
            // With a suspect at hand, the work of other threads would be thrown away.
            if !self.idle.as_ref().is_some_and(|machine| machine.has_suspects()) {
                call_for_help();
            }
        }
        if self.pass.is_abandoned() { Err(Halt) } else { Ok(()) }
    }

    fn stop(&mut self, cause: StopCause) -> Result<(), Halt> {
        self.ending.stop = Some(Stop::new(cause));
        Err(Halt)
    }

    fn report_deadlock(&mut self) -> Result<(), Halt> {
        self.waiters.sort_by_key(|waiter| waiter.machine.batch.index);
        let crowds: Vec<_> = self.waiters.iter().flat_map(|waiter| waiter.machine.crowds()).collect();
        if let Some((spot, first)) = crowds.first().cloned().filter(|_| self.pass.stage.checks.has(Kind::Deadlock)) {
            let mut waiting = Vec::new();
            crowds.into_iter().for_each(|(_, crowd)| join_crowd(&mut waiting, crowd));
            let (finished, groups) = self.pass.control.progress();
            let started = finished + self.waiters.iter().map(|waiter| waiter.machine.batch.group_count).sum::<u64>();
            let (count, fault) = (waiting[0].count, Fault::Deadlock { waiting, groups_not_started: groups - started });
            let evidence =
                Evidence { fault, place: first.place, item: first.first, count, count_is_lower_bound: false };
            self.ending.findings.insert(Key::at(Kind::Deadlock, spot), u64::MAX, evidence);
        }
        self.stop(StopCause::Deadlock)
    }
}
