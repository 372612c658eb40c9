//! Lets work-items wait for each other, as with a spin lock.
//!
//! In step, the lanes that spin would keep the lane that holds the lock parked for ever. So when a loop is found to be
//! waiting, every lane is set aside with a copy of its values. They then run alone, or with others that stand at the
//! same step, and come back together at the next barrier.

use crate::machine::flow::Call;
use crate::machine::{Machine, Pause};
use crate::plan::{Action, Node, Step};
use kernlens_ir::Group;
use kernlens_lanes::Mask;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// A loop over an atomic that keeps changing gives others a turn after this many rounds.
const PATIENCE: u32 = 1 << 16;
/// A round that changes no memory counts this many times, at first. It halves with each turn that is given.
const QUIET_WEIGHT: u32 = 1 << 10;
/// Lanes that wait try again together while at least one in this many gets through each time, as with many locks.
const CROWD_PER_WINNER: usize = 16;
const SMALLEST_CROWD: usize = 4;

/// Where some lanes stand: the calls that they are in, and then their step.
pub type Standing = SmallVec<[usize; 2]>;

/// What the atomics since the last poll did to memory that steers a loop.
#[derive(Clone, Copy, Default, PartialEq)]
struct Trail {
    changes: u64,
    /// A hash of the values that they found.
    found: u64,
}

#[derive(Clone, Copy)]
struct Round {
    changes: u64,
    /// Votes and ballots can come out differently once a lane has left.
    lanes: usize,
    trail: Trail,
}

#[derive(Default)]
pub struct Waiting {
    /// For each loop that may wait, how its last round ended.
    rounds: Vec<Option<Round>>,
    trail: Trail,
    impatience: u32,
    quiet_weight: u32,
    /// Whether stores must tell if they changed anything, because a loop seems to be waiting.
    pub is_watching: bool,
    /// Whether most lanes just failed a compare-and-swap. In step, each round would let only one of them through.
    pub is_contended: bool,
    /// The loop in which lanes last waited as a crowd. There they give way at once.
    crowded: Option<usize>,
    /// Whether the active lanes are all that will come to the meeting that they stand at.
    is_gathered: bool,
    /// Whether no lanes are active, and which to run next is still to be chosen.
    is_idle: bool,

    ready: Vec<(Standing, Mask)>,
    at_meetings: Vec<(Standing, Mask)>,
    /// Lanes that gave others a turn.
    polite: Vec<(Standing, Mask)>,
    /// Each with the count of changes that it has seen, the oldest first.
    stuck: VecDeque<(Standing, usize, Option<u64>)>,
}

impl Waiting {
    pub fn restart(&mut self, polls: usize) {
        self.rounds.clear();
        self.rounds.resize(polls, None);
        (self.impatience, self.quiet_weight, self.crowded) = (0, QUIET_WEIGHT, None);
        (self.is_watching, self.is_contended, self.is_idle) = (false, false, false);
    }

    #[inline]
    pub fn note_atomic(&mut self, found: u64, changed: bool) {
        self.trail.changes += u64::from(changed);
        self.trail.found = self.trail.found.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ found;
    }

    pub fn is_at_meeting(&self, lane: usize) -> bool {
        self.at_meetings.iter().any(|(_, lanes)| lanes.contains(lane))
    }

    /// Has a lane run next and alone. Returns false unless it is ready.
    pub fn put_first(&mut self, lane: usize, lanes: usize) -> bool {
        let Some((standing, others)) = self.ready.iter_mut().find(|(_, lanes)| lanes.contains(lane)) else {
            return false;
        };
        others.set(lane, false);
        let alone = (standing.clone(), Mask::span(lanes, lane..lane + 1));
        self.ready.retain(|(_, lanes)| !lanes.is_empty());
        self.ready.push(alone);
        true
    }

    /// Has the lowest lanes that are ready run next.
    pub fn put_in_order(&mut self) {
        self.ready.sort_by_key(|(_, lanes)| std::cmp::Reverse(lanes.first()));
    }

    fn has_aside(&self) -> bool {
        !(self.ready.is_empty() && self.at_meetings.is_empty() && self.polite.is_empty() && self.stuck.is_empty())
    }
}

fn join(sets: &mut Vec<(Standing, Mask)>, standing: Standing, lanes: Mask) {
    match sets.iter_mut().find(|(known, _)| *known == standing) {
        Some((_, known)) => known.add(&lanes),
        None => sets.push((standing, lanes)),
    }
}

impl Machine<'_> {
    /// Runs the poll or meeting at `self.pc`, and sets the step to go on from.
    #[inline(never)]
    pub(in crate::machine) fn act_together(&mut self, node: &Node) -> Option<Pause> {
        match node.action {
            Action::Poll { index, is_atomic } => return self.poll(node, index, is_atomic),
            Action::Line(line) => return self.pass_line(node, line),
            _ => {}
        }
        if !std::mem::take(&mut self.waiting.is_gathered)
            && self.waiting.has_aside()
            && (self.gathered(self.pc, &self.active.mask) != self.active.mask || self.has_company(node))
        {
            let (standing, lanes) = self.set_all_aside();
            join(&mut self.waiting.at_meetings, standing, lanes);
            return self.choose_lanes();
        }
        self.meet(node);
        self.pc += 1;
        if self.pass.takes_turns { self.step_aside() } else { None }
    }

    /// Whether lanes that are set aside may belong in a call that takes whichever lanes come.
    fn has_company(&self, node: &Node) -> bool {
        matches!(node.action, Action::Collective { by_all: false, .. }) && !self.waiting.at_meetings.is_empty()
    }

    /// Of the lanes at a meeting, those that need wait for no others.
    fn gathered(&self, pc: usize, lanes: &Mask) -> Mask {
        let group = match &self.stage.plan.steps[pc] {
            Step::Together(node) => match node.action {
                Action::Collective { by_all: false, .. }
                    if self.waiting.ready.is_empty()
                        && self.waiting.stuck.iter().all(|stuck| stuck.2 == Some(self.changes)) =>
                {
                    return lanes.clone();
                }
                Action::Barrier(group) | Action::Collective { group, .. } => group,
                _ => Group::WorkGroup,
            },
            _ => Group::WorkGroup,
        };
        let mut gathered = Mask::none(self.geometry.lanes);
        if group == Group::WorkGroup {
            return if lanes.count() == self.geometry.lanes { lanes.clone() } else { gathered };
        }
        self.parties(group, lanes)
            .iter()
            .filter(|(members, whole)| members.count() == *whole)
            .for_each(|(members, _)| gathered.add(members));
        gathered
    }

    /// Takes lanes from a meeting that can go on while others still wait in a loop.
    fn take_gathered(&mut self) -> Option<(Standing, Mask)> {
        let sets =
            self.waiting.at_meetings.iter().map(|(standing, lanes)| self.gathered(standing[standing.len() - 1], lanes));
        let sets = sets.enumerate().filter(|(_, lanes)| !lanes.is_empty());
        let (index, lanes) = sets.min_by_key(|&(index, _)| &self.waiting.at_meetings[index].0)?;
        let (standing, rest) = &mut self.waiting.at_meetings[index];
        rest.remove(&lanes);
        let standing = standing.clone();
        self.waiting.at_meetings.retain(|(_, lanes)| !lanes.is_empty());
        self.waiting.is_gathered = true;
        Some((standing, lanes))
    }

    fn poll(&mut self, node: &Node, index: usize, is_atomic: bool) -> Option<Pause> {
        let is_unchanged =
            |lane: usize| node.inputs.chunks(2).all(|pair| self.value(pair[0], lane) == self.value(pair[1], lane));
        let stands_still = node.inputs.is_empty() || self.active.mask.iter().all(is_unchanged);
        let waiting = &mut self.waiting;
        let round =
            Round { changes: self.changes, lanes: self.active.count, trail: std::mem::take(&mut waiting.trail) };
        let last = waiting.rounds[index].replace(round);
        let is_quiet = last.is_some_and(|last| last.changes == round.changes);
        let alike = last.filter(|last| stands_still && last.lanes == round.lanes);
        let is_stuck = is_quiet && alike.is_some();
        // Taking from a semaphore and giving back changes memory, but leaves it as it was.
        if alike.is_some_and(|last| last.trail == round.trail && last.changes + round.trail.changes == round.changes)
            && !is_quiet
        {
            waiting.impatience = PATIENCE;
        }
        let is_contended = std::mem::take(&mut waiting.is_contended) && is_atomic;
        waiting.is_watching = stands_still;
        waiting.impatience += if is_quiet { waiting.quiet_weight } else { 1 } * u32::from(is_atomic);
        if is_atomic && stands_still && !is_contended && (is_stuck || waiting.crowded == Some(index)) && self.is_crowd()
        {
            let crowd = self.set_all_aside();
            self.waiting.ready.insert(0, crowd);
            self.waiting.crowded = Some(index);
            return self.choose_lanes();
        }
        let waiting = &mut self.waiting;
        if !is_stuck && !is_contended && waiting.impatience < PATIENCE {
            self.pc += 1;
            return None;
        }
        if self.stage.is_trial {
            self.pass.abandon();
            return Some(Pause::OutOfFuel);
        }
        if waiting.impatience >= PATIENCE {
            (waiting.impatience, waiting.quiet_weight) = (0, waiting.quiet_weight.div_ceil(2));
        }
        let last_step = self.stage.plan.steps.len() - 1;
        if !is_contended && !waiting.has_aside() && self.flow.parked.iter().all(|parked| parked.pc == last_step) {
            waiting.rounds.fill(None);
            return Some(Pause::Waiting { is_stuck });
        }
        let (standing, lanes) = self.set_all_aside();
        if is_stuck {
            self.waiting.stuck.extend(lanes.iter().map(|lane| (standing.clone(), lane, Some(self.changes))));
        } else if is_contended {
            let lanes: Vec<_> = lanes.iter().collect();
            lanes.into_iter().rev().for_each(|lane| self.waiting.stuck.push_front((standing.clone(), lane, None)));
        } else {
            join(&mut self.waiting.polite, standing, lanes);
        }
        self.choose_lanes()
    }

    /// Whether so many lanes have got past the active ones that these are better off trying again together.
    fn is_crowd(&self) -> bool {
        let last_step = self.stage.plan.steps.len() - 1;
        let unfinished = self.flow.parked.iter().filter(|parked| parked.pc != last_step);
        let winners: usize = unfinished.map(|parked| parked.lanes.count()).sum();
        winners > 1
            && (SMALLEST_CROWD..=winners * CROWD_PER_WINNER).contains(&self.active.count)
            && !self.stage.is_trial
    }

    pub(in crate::machine) fn resume(&mut self) -> Option<Pause> {
        if !self.waiting.is_idle {
            return None;
        }
        self.waiting.ready.append(&mut self.waiting.polite);
        self.choose_lanes()
    }

    /// Lets other lanes run, though the active ones could go on.
    pub(in crate::machine) fn step_aside(&mut self) -> Option<Pause> {
        let (standing, lanes) = self.set_all_aside();
        join(&mut self.waiting.ready, standing, lanes);
        self.choose_lanes()
    }

    /// For when the active lanes have finished or been set aside.
    pub(in crate::machine) fn choose_lanes(&mut self) -> Option<Pause> {
        if self.is_debugged()
            && let Some(pause) = self.follow_focus(self.waiting.is_idle)
        {
            self.waiting.is_idle = true;
            return Some(pause);
        }
        let waiting = &mut self.waiting;
        if self.pass.takes_turns
            && let Some(lowest) = waiting.ready.iter().filter_map(|(_, lanes)| lanes.first()).min()
        {
            waiting.put_first(lowest, self.geometry.lanes);
        }
        let (standing, lanes) = if let Some(ready) = waiting.ready.pop() {
            ready
        } else if let Some((standing, lane, _)) = waiting.stuck.pop_front_if(|(.., seen)| *seen != Some(self.changes)) {
            (standing, Mask::span(self.geometry.lanes, lane..lane + 1))
        } else if let Some(gathered) = self.take_gathered() {
            gathered
        } else if !(self.waiting.stuck.is_empty() && self.waiting.polite.is_empty()) {
            self.waiting.is_idle = true;
            return Some(Pause::Waiting { is_stuck: self.waiting.polite.is_empty() });
        } else if let Some(earliest) =
            (0..self.waiting.at_meetings.len()).min_by_key(|&index| &self.waiting.at_meetings[index].0)
        {
            self.waiting.is_gathered = true;
            self.merge_barriers().unwrap_or_else(|| self.waiting.at_meetings.remove(earliest))
        } else {
            self.report_unwaited_copies();
            return Some(Pause::Finished);
        };
        self.bring_back(&standing, lanes);
        None
    }

    /// Oclgrind takes different barriers for the one that the lowest lane is at, and reports each lane at another.
    fn merge_barriers(&mut self) -> Option<(Standing, Mask)> {
        let flags = |machine: &Self, standing: &Standing, lane: usize| {
            let Step::Together(node) = &machine.stage.plan.steps[*standing.last()?] else { return None };
            matches!(node.action, Action::Barrier(Group::WorkGroup)).then(|| machine.value_aside(node.inputs[0], lane))
        };
        let sets = &self.waiting.at_meetings;
        let are_barriers =
            sets.iter().all(|(standing, lanes)| lanes.first().and_then(|lane| flags(self, standing, lane)).is_some());
        if !self.pass.takes_turns || !are_barriers {
            return None;
        }
        let mut sets = std::mem::take(&mut self.waiting.at_meetings);
        sets.sort_by_key(|(_, lanes)| lanes.first());
        let (host, hosts) = sets.remove(0);
        let first = hosts.first()?;
        for (mut standing, lanes) in sets {
            for lane in lanes.iter() {
                let arguments = [flags(self, &host, first)?, flags(self, &standing, lane)?];
                self.report_other_barrier([(&host, first), (&standing, lane)], arguments);
            }
            self.meetings.elsewhere += lanes.count();
            *standing.last_mut()? += 1;
            join(&mut self.waiting.ready, standing, lanes);
        }
        Some((host, hosts))
    }

    /// Where the active lanes stand, and then where each set of parked lanes does.
    fn standings(&self) -> SmallVec<[(Standing, Mask); 2]> {
        let calls = &self.flow.calls;
        let standing = |depth: usize, pc: usize| {
            let mut standing: Standing = calls[..depth].iter().map(|call| call.pc).collect();
            standing.push(pc);
            standing
        };
        let mut sets = SmallVec::new();
        sets.push((standing(calls.len(), self.pc), self.active.mask.clone()));
        for (index, parked) in self.flow.parked.iter().enumerate() {
            let depth = if index >= self.flow.floor {
                calls.len()
            } else {
                calls.partition_point(|call| call.floor <= index) - 1
            };
            if (depth, parked.pc) != (0, self.stage.plan.steps.len() - 1) {
                sets.push((standing(depth, parked.pc), parked.lanes.clone()));
            }
        }
        sets
    }

    /// Where every lane that has not finished stands. Those that wait in a loop come first.
    pub(in crate::machine) fn everyones_standing(&self) -> Vec<(Standing, Mask)> {
        let waiting = &self.waiting;
        let mut all = Vec::new();
        let stuck = waiting
            .stuck
            .iter()
            .map(|(standing, lane, _)| (standing.clone(), Mask::span(self.geometry.lanes, *lane..lane + 1)));
        let aside = [&waiting.polite, &waiting.ready, &waiting.at_meetings].into_iter().flatten().cloned();
        let running = if waiting.is_idle { SmallVec::new() } else { self.standings() };
        running.into_iter().chain(stuck).chain(aside).for_each(|(standing, lanes)| join(&mut all, standing, lanes));
        all
    }

    /// Parked lanes become ready. Returns the active ones, for the caller to file.
    fn set_all_aside(&mut self) -> (Standing, Mask) {
        let mut sets = self.standings();
        sets.iter().for_each(|(standing, lanes)| self.keep_values(standing, lanes));
        self.flow.parked.clear();
        sets.drain(1..).for_each(|(standing, lanes)| join(&mut self.waiting.ready, standing, lanes));
        sets.pop().expect("some lanes are active")
    }

    fn bring_back(&mut self, standing: &[usize], lanes: Mask) {
        let (&pc, calls) = standing.split_last().expect("a standing ends with a step");
        (self.pc, self.active.mask, self.flow.floor) = (pc, lanes, 0);
        self.active.measure(&self.geometry);
        self.flow.calls = calls.iter().map(|&pc| Call { pc, floor: 0 }).collect();
        self.restore_values(standing);
        self.waiting.rounds.fill(None);
        self.waiting.is_idle = false;
    }
}
