//! Branches and calls.

use super::{Machine, Pause};
use crate::plan::{Edge, Move, Reg, Site, Step};
use kernlens_evidence::Usage;
use kernlens_lanes::{Mask, Width, equal_to};
use smallvec::SmallVec;

/// With more cases than this, looking up each lane is quicker than testing all lanes for each case.
const MOST_TESTED_CASES: usize = 32;

pub struct Parked {
    pub pc: usize,
    pub lanes: Mask,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub pc: usize,
    /// The caller's `floor`.
    pub floor: usize,
}

#[derive(Default)]
pub struct Flow {
    /// Lanes that wait for their turn. From `floor` on they are in the current call, with the earliest step last.
    pub parked: Vec<Parked>,
    pub floor: usize,
    pub calls: Vec<Call>,
}

impl Flow {
    #[inline(always)]
    pub fn waiting(&self) -> &[Parked] {
        &self.parked[self.floor..]
    }

    #[inline]
    fn park(&mut self, pc: usize, lanes: Mask) {
        let index = self.parked.len() - self.waiting().iter().rev().take_while(|parked| parked.pc <= pc).count();
        match self.parked.get_mut(index).filter(|parked| parked.pc == pc) {
            Some(parked) => parked.lanes.add(&lanes),
            None => self.parked.insert(index, Parked { pc, lanes }),
        }
    }
}

impl Machine<'_> {
    /// Makes the earliest parked lanes the active ones, and returns their step.
    #[inline]
    fn unpark(&mut self) -> usize {
        let Parked { pc, lanes } = self.flow.parked.pop().expect("some lanes are parked");
        self.active.mask = lanes;
        self.active.measure(&self.geometry);
        pc
    }

    #[inline(always)]
    fn copy_all(&mut self, moves: &[Move]) {
        for &Move { to, from, takes } in moves {
            self.registers.copy(to, from, takes);
            if self.taints.any() {
                self.taints.copy(to, from);
            }
        }
    }

    /// Makes an edge's moves for the lanes that take it.
    #[inline]
    fn cross(&mut self, edge: &Edge, lanes: &Mask) {
        if edge.moves.is_empty() || !self.flow.waiting().iter().any(|parked| edge.merges_with.contains(&parked.pc)) {
            return self.copy_all(&edge.moves);
        }
        for &Move { to, from, .. } in &edge.moves {
            self.merge(to, from, lanes);
        }
    }

    pub(super) fn merge(&mut self, to: Reg, from: Reg, lanes: &Mask) {
        self.registers.merge(to, from, lanes, &self.geometry);
        if self.taints.any() {
            self.taints.merge(to, from, lanes);
        }
    }

    #[inline(always)]
    pub(super) fn jump(&mut self, edge: &Edge) -> usize {
        match self.flow.waiting().last() {
            Some(next) if next.pc <= *edge.merges_with.end() => self.jump_among_others(edge),
            _ => self.repeat(edge),
        }
    }

    #[inline(never)]
    fn jump_among_others(&mut self, edge: &Edge) -> usize {
        let lanes = std::mem::take(&mut self.active.mask);
        self.cross(edge, &lanes);
        self.flow.park(edge.target, lanes);
        self.unpark()
    }

    /// A jump that no other lanes are involved in, as one back to a loop's header never is.
    #[inline(always)]
    pub(super) fn repeat(&mut self, edge: &Edge) -> usize {
        self.copy_all(&edge.moves);
        edge.target
    }

    #[inline(always)]
    pub(super) fn branch(&mut self, condition: Reg, edges: &[Edge; 2], site: Site) -> usize {
        if self.taints.any() {
            self.report_unset(condition, site, |_, _| Usage::Branch);
        }
        match self.uniform(condition) {
            // A real branch lets the processor run ahead, where an index would make it wait for the condition.
            Some(0) => self.jump(&edges[1]),
            Some(_) => self.jump(&edges[0]),
            None => self.diverge(condition, edges),
        }
    }

    #[inline(never)]
    fn diverge(&mut self, condition: Reg, edges: &[Edge; 2]) -> usize {
        let taken = self.lanes_with(condition);
        if taken.is_empty() || self.active.mask.is_within(&taken) {
            return self.jump(&edges[usize::from(taken.is_empty())]);
        }
        let mut others = self.active.mask.clone();
        others.remove(&taken);
        self.cross(&edges[1], &others);
        self.flow.park(edges[1].target, others);
        self.cross(&edges[0], &taken);
        self.flow.park(edges[0].target, taken);
        self.unpark()
    }

    #[inline(never)]
    pub(super) fn switch(&mut self, selector: Reg, cases: &[(u64, usize)], edges: &[Edge], site: Site) -> usize {
        self.report_unset(selector, site, |_, _| Usage::Branch);
        let edge_for = |value: u64| {
            cases.binary_search_by_key(&value, |case| case.0).map_or(edges.len() - 1, |index| cases[index].1)
        };
        if let Some(value) = self.uniform(selector) {
            return self.jump(&edges[edge_for(value)]);
        }
        let mut takers = SmallVec::<[_; 8]>::from_elem(None, edges.len());
        if cases.len() <= MOST_TESTED_CASES.min(self.active.count) && self.registers.width(selector) == Width::Narrow {
            self.registers.prepare(selector, &self.geometry);
            let mut rest = self.active.mask.clone();
            for &(value, edge) in cases {
                let mut lanes = rest.clone();
                equal_to(self.registers.lanes(selector), value as u32, &mut lanes);
                rest.remove(&lanes);
                takers[edge] = Some(lanes).filter(|lanes| !lanes.is_empty());
            }
            takers[edges.len() - 1] = Some(rest).filter(|lanes| !lanes.is_empty());
        } else {
            for lane in self.active.mask.iter() {
                takers[edge_for(self.value(selector, lane))]
                    .get_or_insert_with(|| Mask::none(self.geometry.lanes))
                    .set(lane, true);
            }
        }
        for (edge, lanes) in edges.iter().zip(takers).filter_map(|(edge, lanes)| Some((edge, lanes?))) {
            self.cross(edge, &lanes);
            self.flow.park(edge.target, lanes);
        }
        self.unpark()
    }

    pub(super) fn call(&mut self, pc: usize, entry: usize, arguments: &[Move]) -> usize {
        self.copy_all(arguments);
        let floor = std::mem::replace(&mut self.flow.floor, self.flow.parked.len());
        self.flow.calls.push(Call { pc, floor });
        entry
    }

    /// A function's last step comes after all its others, so every lane of the call is here.
    pub(super) fn finish_call(&mut self) -> Option<Pause> {
        let Some(Call { pc, floor }) = self.flow.calls.pop() else { return self.choose_lanes() };
        let Step::Call { results, .. } = &self.stage.plan.steps[pc] else {
            unreachable!("only a call is returned from")
        };
        self.copy_all(results);
        (self.pc, self.flow.floor) = (pc + 1, floor);
        None
    }
}
