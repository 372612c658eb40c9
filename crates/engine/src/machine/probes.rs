//! Tells the observer what happens, and runs the work-item that it has put in focus alone.

use super::scene::Scene;
use super::{Machine, Pause};
use crate::Event;
use crate::findings::Spot;
use crate::plan::{Node, Probe, Site};
use kernlens_ir::{Line, Terminator};
use kernlens_lanes::Mask;

/// Empty in a batch that is not observed.
#[derive(Default)]
pub struct Observed {
    /// The last line of each lane.
    spots: Vec<Option<Spot>>,
    /// It stands for all of them while the lanes stay together.
    common_spot: Option<Spot>,
    pub finished: Mask,
    /// Lanes that will be shown at their line for a second time.
    pub repeating: Mask,
    /// The lanes that take the first edge of a branch, if its condition is not uniform.
    pub taking: Mask,
}

impl Observed {
    pub fn spot(&self, lane: usize) -> Option<Spot> {
        self.common_spot.or(self.spots[lane])
    }
}

impl Machine<'_> {
    #[inline]
    pub(super) fn is_debugged(&self) -> bool {
        self.pass.audience.is_some() && self.stage.plan.is_for_debugging
    }

    pub(super) fn show(&self, event: Event, here: Option<Site>, node: Option<&Node>) {
        if let Some(audience) = &self.pass.audience {
            audience.observer().notice(event, &Scene { machine: self, here, node });
        }
    }

    #[cold]
    pub fn show_start(&mut self) {
        let none = Mask::none(self.geometry.lanes);
        self.observed = Observed {
            spots: vec![None; self.geometry.lanes],
            common_spot: None,
            finished: none.clone(),
            repeating: none,
            taking: Mask::default(),
        };
        self.pass.audience.iter().for_each(|audience| _ = audience.course().unfinished.insert(self.batch.index));
        self.show(Event::BatchBegin, None, None);
    }

    /// For a batch that has left its loop of steps.
    #[cold]
    pub fn show_pause(&mut self, pause: &Pause) {
        let Some(audience) = &self.pass.audience else { return };
        match pause {
            Pause::Finished => {
                self.show_printed();
                self.show(Event::BatchEnd, None, None);
                audience.course().unfinished.remove(&self.batch.index);
            }
            Pause::OutOfFuel => self.show(Event::Tick, None, None),
            // It waits for another batch, which must be allowed to run.
            Pause::Waiting { .. } => audience.course().focus = None,
            Pause::Unfocused => {}
        }
    }

    fn show_printed(&mut self) {
        if self.is_debugged() {
            self.printer.flush(self.batch.index);
            for (_, text) in std::mem::take(&mut self.printer.texts) {
                self.show(Event::Printed(&text), None, None);
            }
        }
    }

    pub(super) fn probe(&mut self, node: &Node, probe: Probe) {
        if self.pass.audience.is_none() {
            return;
        }
        let plan = self.stage.plan;
        let function = &plan.functions[plan.sites[node.site as usize].function as usize];
        match probe {
            Probe::Instruction(value) => {
                self.show(Event::Instruction { function, inst: &function.insts[value] }, Some(node.site), Some(node))
            }
            Probe::Block(block) => {
                let taken = self.count_edges(node, &function.blocks[block].terminator);
                self.show(Event::Block { function, block, taken: &taken }, Some(node.site), Some(node));
            }
            Probe::Finish => {
                self.observed.finished.add(&self.active.mask);
                self.show(Event::Finish, Some(node.site), None);
            }
        }
    }

    fn count_edges(&mut self, node: &Node, terminator: &Terminator) -> smallvec::SmallVec<[u64; 2]> {
        let mut taken = smallvec::smallvec![0; terminator.edges().len()];
        let edge = |value: u64| match terminator {
            Terminator::Switch(_, cases, _) => cases.iter().position(|&case| case == value).unwrap_or(cases.len()),
            _ => usize::from(value == 0),
        };
        match node.inputs.first().map(|&selector| (selector, self.uniform(selector))) {
            Some((_, Some(value))) => taken[edge(value)] = self.active.count as u64,
            Some((selector, None)) if matches!(terminator, Terminator::Branch(..)) => {
                self.observed.taking = self.lanes_with(selector);
                taken[0] = self.observed.taking.count() as u64;
                taken[1] = self.active.count as u64 - taken[0];
            }
            Some((selector, None)) => {
                self.active.mask.iter().for_each(|lane| taken[edge(self.value(selector, lane))] += 1)
            }
            None => taken.fill(self.active.count as u64),
        }
        taken
    }

    fn focus(&self) -> Option<(u64, usize)> {
        self.pass.audience.as_ref().and_then(|audience| audience.course().focus)
    }

    fn is_out_of_focus(&self) -> bool {
        self.focus().is_some_and(|focus| self.active.count > 1 || focus != (self.batch.index, self.active.first))
    }

    /// The only step at which the focus takes over from the active lanes.
    pub(super) fn pass_line(&mut self, node: &Node, line: Line) -> Option<Pause> {
        if self.pass.audience.is_none() {
            self.pc += 1;
            return None;
        }
        let spot = Some((node.site, self.context()));
        if self.active.count == self.everyone.count {
            self.observed.common_spot = spot;
        } else {
            self.observed.common_spot.take().into_iter().for_each(|common| self.observed.spots.fill(Some(common)));
            self.active.mask.iter().for_each(|lane| self.observed.spots[lane] = spot);
        }
        if self.is_out_of_focus() {
            let focus = self.focus();
            self.observed.repeating.add(&self.active.mask.filter(|lane| focus != Some((self.batch.index, lane))));
            return self.step_aside();
        }
        if self.active.count == 1 {
            self.show_printed();
        }
        self.show(Event::Line(line), Some(node.site), None);
        let is_out_of_focus = self.is_out_of_focus();
        if is_out_of_focus && self.active.count > 1 {
            self.observed.repeating.add(&self.active.mask);
        } else {
            self.observed.repeating.remove(&self.active.mask);
            self.pc += 1;
        }
        if is_out_of_focus { self.step_aside() } else { None }
    }

    /// For when no lanes are active. Makes the lane in focus the next to run, or else the lowest that are ready.
    #[cold]
    pub(super) fn follow_focus(&mut self, was_left: bool) -> Option<Pause> {
        if was_left && self.focus().is_some_and(|(batch, _)| batch == self.batch.index) {
            self.show(Event::Resumed, None, None);
        }
        while let Some((batch, lane)) = self.focus() {
            if batch != self.batch.index {
                return Some(Pause::Unfocused);
            }
            if self.waiting.put_first(lane, self.geometry.lanes) {
                return None;
            }
            self.pass.audience.iter().for_each(|audience| audience.course().focus = None);
            self.show_printed();
            self.show(Event::Held(lane), None, None);
        }
        self.waiting.put_in_order();
        None
    }
}
