//! Decides how often a launch is run, and in which way.
//!
//! The first pass uses all threads. A launch without races gives the same findings whichever thread runs which batch.
//! That no longer holds after a suspected race, a wait for another group, or a finding in a kernel with atomics. Then
//! the buffers are put back and one thread runs the batches in order. Further passes follow any suspects exactly.
//!
//! Before all that may come a **trial**, with batches larger than findings allow: they suit the number of threads, and
//! hold several groups even if those have barriers. A trial counts only if it finds and suspects nothing. It is made only
//! for kernels that see no order of their atomics, so every other schedule would then have done the same.
//!
//! Oclgrind's order of work-items costs a further pass, in the launches in which the order can show.

mod pass;
mod worker;

use crate::family::Order;
use crate::findings::Findings;
use crate::observer::Audience;
use crate::races::{Suspects, Tracker};
use crate::stage::Stage;
use crate::{Control, Error, Outcome, Stop, StopCause};
use kernlens_evidence::{Evidence, Fault, Kind};
pub use pass::Pass;
use pass::{Ending, Limit};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long suspected races are still followed after a launch has been stopped.
const GRACE: Duration = Duration::from_secs(1);
/// How long a debugger waits to learn where races are. Later ones are reported when the launch has ended.
const SCOUTING: Duration = Duration::from_secs(2);

/// `make_stage` is told whether the stage may be for a trial.
pub fn run<'a>(
    make_stage: impl Fn(bool) -> Result<Stage<'a>, Error>,
    control: &Control,
) -> Result<(Stage<'a>, (Outcome, Vec<Order>)), Error> {
    let mut stage = make_stage(true)?;
    control.total.store(stage.partition.group_count(), Relaxed);
    let mut ending = match &control.observer {
        Some(observer) => run_observed(&stage, control, Audience::new(observer)),
        None => {
            let mut pass = Pass::new(&stage, control, true);
            pass.is_tentative |= may_have_locks(&stage);
            pass.run(stage.threads, None)
        }
    };
    if stage.is_trial && ending.is_unrepeatable {
        stage.plan.suits_trials.store(false, Relaxed);
        stage.rewind();
        stage = make_stage(false)?;
        ending = run_after_trial(&stage, control, &ending);
    }
    let result = conclude(&stage, control, ending);
    Ok((stage, result))
}

fn run_after_trial(stage: &Stage, control: &Control, trial: &Ending) -> Ending {
    let mut pass = Pass::new(stage, control, true);
    let Some(trial_stop) = &trial.stop else { return pass.run(stage.threads, None) };
    pass.limit = Limit::Grace(Instant::now() + GRACE);
    let mut ending = pass.run(1, None);
    if ending.was_cut_short() {
        ending.stop.iter_mut().for_each(|stop| stop.cause = trial_stop.cause);
    }
    ending
}

fn conclude(stage: &Stage, control: &Control, mut ending: Ending) -> (Outcome, Vec<Order>) {
    let shows_order = !stage.plan.atomics_commute || !ending.suspects.is_empty() || ending.findings.any(is_divergence);
    let takes_turns = stage.keeps_order && shows_order && ending.stop.is_none();
    if takes_turns {
        ending = run_in_turns(stage, control, ending);
    } else if ending.is_unrepeatable && ending.stop.is_none() {
        stage.rewind();
        let earlier = std::mem::replace(&mut ending, run_in_order(stage, control));
        if ending.was_cut_short() {
            ending.suspects.absorb(earlier.suspects);
        }
    }
    if !ending.suspects.is_empty() && (stage.checks.has(Kind::DataRace) || !stage.is_classic) {
        let suspects = std::mem::take(&mut ending.suspects);
        let races = confirm(stage, control, suspects, takes_turns, &mut ending);
        ending.findings.absorb(races);
    }
    stage.shared.iter().filter(|shared| shared.usage.is_written()).for_each(|shared| shared.buffer.note_change());
    ending.texts.sort_by_key(|&(batch, _)| batch);
    let printed = ending.texts.into_iter().flat_map(|(_, text)| text).collect();
    let occurrences = ending.findings.take_occurrences();
    let (evidence, touched) = (ending.findings.into_evidence(), stage.touched());
    (Outcome { evidence, occurrences, printed, stop: ending.stop, touched }, ending.orders)
}

fn may_have_locks(stage: &Stage) -> bool {
    let plan = stage.plan;
    plan.has_orders && plan.has_atomics && plan.polls > 0 && !stage.watched.is_empty() && !stage.keeps_order
}

/// A pass with locks counts only if it suspects nothing, and then finds what the usual one would.
fn run_in_order(stage: &Stage, control: &Control) -> Ending {
    if may_have_locks(stage) {
        let mut pass = Pass::new(stage, control, true);
        (pass.is_tentative, pass.words) = (true, Some(Default::default()));
        let ending = pass.run(1, None);
        if !ending.is_unrepeatable {
            return ending;
        }
        stage.rewind();
    }
    Pass::new(stage, control, true).run(1, None)
}

fn is_divergence(evidence: &Evidence) -> bool {
    matches!(evidence.fault, Fault::Divergence { .. } | Fault::Disagreement { .. })
}

fn run_in_turns(stage: &Stage, control: &Control, mut in_step: Ending) -> Ending {
    stage.rewind();
    let mut pass = Pass::new(stage, control, stage.checks.has(Kind::DataRace));
    pass.takes_turns = true;
    let mut ending = pass.run(1, None);
    // Only in step does it show that work-items reach one barrier in different rounds of a loop.
    if !ending.findings.any(is_divergence) {
        in_step.findings.keep(|evidence| is_divergence(evidence));
        ending.findings.absorb(in_step.findings);
    }
    ending
}

/// A debugger is shown races as they happen, for which a pass before must have found their suspects.
fn run_observed(stage: &Stage, control: &Control, audience: Audience) -> Ending {
    let mut tracker = None;
    if stage.plan.is_for_debugging && !stage.watched.is_empty() {
        let mut scout = Pass::new(stage, control, true);
        scout.limit = Limit::Grace(Instant::now() + SCOUTING);
        let mut follower = Box::new(Tracker::new(stage, scout.run(1, None).suspects));
        tracker = follower.next_slice().then_some(follower);
        stage.rewind();
    }
    audience.observer().begin(stage.program, stage.launch);
    let mut pass = Pass::new(stage, control, true);
    pass.audience = Some(audience);
    let mut ending = pass.run(1, tracker);
    pass.audience.iter().for_each(|audience| audience.observer().end(stage.program, stage.launch));
    // They are counted in the usual replay.
    ending.findings.keep(|evidence| !matches!(evidence.fault, Fault::Race(_)));
    ending
}

/// Replays the launch until every suspect is cleared or shown to race.
fn confirm(stage: &Stage, control: &Control, suspects: Suspects, takes_turns: bool, first: &mut Ending) -> Findings {
    // Groups may run in any order, so when time is short those near a suspect go first.
    let near = suspects.batches.iter().flat_map(|&batch| batch.saturating_sub(1)..=batch);
    let urgent: Vec<_> = near.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    let mut tracker = Box::new(Tracker::new(stage, suspects));
    let mut races = Findings::default();
    let mut has_focus = tracker.next_slice();
    while has_focus {
        stage.rewind();
        let mut pass = Pass::new(stage, control, false);
        pass.takes_turns = takes_turns;
        let is_grace = first.was_cut_short();
        if is_grace {
            (pass.limit, pass.urgent) = (Limit::Grace(Instant::now() + GRACE), &urgent);
        }
        let mut replay = pass.run(1, Some(tracker));
        tracker = replay.tracker.take().expect("the tracker is given back");
        replay.findings.keep(|evidence| matches!(evidence.fault, Fault::Race(_)));
        if replay.was_cut_short() && !is_grace {
            first.stop = replay.stop;
            tracker.forget_history();
        } else if !is_grace && tracker.start_diagnosis(stage) {
            tracker.forget_history();
        } else {
            has_focus = !is_grace && tracker.next_slice();
            races.absorb(replay.findings);
        }
    }
    let is_cut_short = first.was_cut_short();
    if let Some(Stop { unconfirmed_races, .. }) = first.stop.as_mut().filter(|_| is_cut_short) {
        *unconfirmed_races = tracker.has_unconfirmed();
    }
    races.keep(|evidence| {
        evidence.count_is_lower_bound = tracker.skipped_some || is_cut_short;
        true
    });
    races
}

impl Ending {
    /// Whether the clock or the user stopped the pass, so that another would not stop at the same point.
    fn was_cut_short(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| matches!(stop.cause, StopCause::Interrupted | StopCause::TimedOut))
    }
}
