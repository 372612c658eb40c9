//! Tells the observer what happens, and runs the work-item that it has put in focus alone.

use super::scene::Scene;
use crate::findings::Spot;
use crate::machine::{Machine, Pause};
use crate::plan::{Node, Probe, Site};
use crate::{Event, Interests, Sum};
use kernlens_ir::{Block, Function, Line, Op, Space, Terminator};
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
    /// By site. `open` lists those that have run since the last pause.
    tallies: Vec<Tally>,
    open: Vec<(Site, Probe)>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// Its lanes and chunks leave out those that ran alone.
    sum: Sum,
    is_open: bool,
    /// Whether a run of one lane is only counted.
    is_quiet: bool,
}

impl Observed {
    pub fn spot(&self, lane: usize) -> Option<Spot> {
        self.common_spot.or(*self.spots.get(lane)?)
    }

    /// Whether a run of one lane needs no more than to be counted, until the next pause.
    pub fn only_counts(&self, site: Site) -> bool {
        self.tallies.get(site as usize).is_none_or(|tally| tally.is_quiet)
    }

    pub fn count_alone(&mut self, site: Site, runs: u64) {
        self.tallies.get_mut(site as usize).into_iter().for_each(|tally| tally.sum.alone += runs);
    }

    fn open(&mut self, site: Site, probe: Probe, is_quiet: bool) -> &mut Sum {
        let tally = &mut self.tallies[site as usize];
        if !tally.is_open {
            (tally.is_open, tally.is_quiet) = (true, is_quiet);
            self.open.push((site, probe));
        }
        &mut tally.sum
    }
}

impl<'a> Machine<'a> {
    #[inline]
    pub(in crate::machine) fn is_debugged(&self) -> bool {
        self.pass.audience.is_some() && self.stage.plan.is_for_debugging
    }

    pub(in crate::machine) fn show(&self, event: Event, here: Option<Site>, node: Option<&Node>) {
        if let Some(audience) = &self.pass.audience {
            audience.observer().notice(event, &Scene { machine: self, here, node });
        }
    }

    #[cold]
    pub fn show_start(&mut self) {
        let none = Mask::none(self.geometry.lanes);
        let mut tallies = std::mem::take(&mut self.observed.tallies);
        tallies.resize(self.stage.plan.sites.len(), Tally::default());
        self.observed = Observed {
            spots: vec![None; if self.is_debugged() { self.geometry.lanes } else { 0 }],
            common_spot: None,
            finished: none.clone(),
            repeating: none,
            taking: Mask::default(),
            tallies,
            open: Vec::new(),
        };
        self.pass.audience.iter().for_each(|audience| _ = audience.course().unfinished.insert(self.batch.index));
        self.show(Event::BatchBegin, None, None);
    }

    /// For a batch that has left its loop of steps.
    #[cold]
    pub fn show_pause(&mut self, pause: &Pause) {
        let Some(audience) = &self.pass.audience else { return };
        self.show_sums();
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

    fn function_at(&self, site: Site) -> &'a Function {
        let plan = self.stage.plan;
        &plan.functions[plan.sites[site as usize].function as usize]
    }

    fn show_sums(&mut self) {
        let Some(audience) = &self.pass.audience else { return };
        let mut observer = audience.observer();
        for (site, probe) in std::mem::take(&mut self.observed.open) {
            let (function, sum) =
                (self.function_at(site), std::mem::take(&mut self.observed.tallies[site as usize]).sum);
            let sum = Sum { lanes: sum.lanes + sum.alone, chunks: sum.chunks + sum.alone, ..sum };
            let event = match probe {
                Probe::Block(block) => Event::Sum { function, block, sum },
                Probe::Instruction(value) => {
                    Event::Repeats { function, inst: &function.insts[value], times: sum.alone }
                }
                Probe::Finish => unreachable!("it has no sum"),
            };
            observer.notice(event, &Scene { machine: self, here: Some(site), node: None });
        }
    }

    #[inline]
    pub(in crate::machine) fn probe(&mut self, node: &Node, probe: Probe) {
        match self.observed.tallies.get_mut(node.site as usize) {
            Some(tally) if tally.is_quiet && self.active.count == 1 => tally.sum.alone += 1,
            Some(_) => self.show_probe(node, probe),
            None => {}
        }
    }

    #[inline(never)]
    fn show_probe(&mut self, node: &Node, probe: Probe) {
        let Some(audience) = &self.pass.audience else { return };
        let (function, interests) = (self.function_at(node.site), audience.interests);
        match probe {
            Probe::Instruction(value) => {
                let inst = &function.insts[value];
                // Through a generic pointer, the next run may reach another kind of memory.
                let is_plain = matches!(inst.op, Op::Load(it) | Op::Store(it) if it.space != Space::Generic);
                if self.active.count == 1 && is_plain && !(interests.accesses || interests.instructions) {
                    self.observed.open(node.site, probe, true);
                }
                self.show(Event::Instruction { function, inst }, Some(node.site), Some(node))
            }
            Probe::Block(block) => self.pass_block(node, function, block, interests),
            Probe::Finish => {
                self.observed.finished.add(&self.active.mask);
                self.show(Event::Finish, Some(node.site), None);
            }
        }
    }

    fn pass_block(&mut self, node: &Node, function: &Function, block: Block, interests: Interests) {
        let (count, terminator) = (self.active.count as u64, &function.blocks[block].terminator);
        let taken = (interests.blocks || interests.warps).then(|| self.count_edges(node, terminator));
        let stays_together = taken.as_ref().is_some_and(|taken| taken.iter().all(|&it| it == 0 || it == count));
        let is_whole = stays_together && self.active.count == self.everyone.count;
        if interests.sums {
            let sum = self.observed.open(node.site, Probe::Block(block), !interests.blocks);
            if count == 1 {
                sum.alone += 1;
            } else {
                sum.lanes += count;
                sum.chunks += count.div_ceil(16);
                sum.whole += u64::from(is_whole);
            }
        }
        if let Some(taken) = taken.filter(|_| interests.blocks || (count > 1 && !is_whole)) {
            self.show(Event::Block { function, block, taken: &taken }, Some(node.site), Some(node));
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
    pub(in crate::machine) fn pass_line(&mut self, node: &Node, line: Line) -> Option<Pause> {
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
    pub(in crate::machine) fn follow_focus(&mut self, was_left: bool) -> Option<Pause> {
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
