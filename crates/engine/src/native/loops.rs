//! Machine code for the loops that one lane or a few run for long, where lanes save nothing and dispatch is most of the cost.
//!
//! The code does only what cannot be a finding. Before anything else, such as an overflow, an access that must be
//! watched or a way out of the loop, it stops, and the machine takes that step.

use super::{Heat, Window, assemble};
use crate::plan::{Action, Edge, Reg, Site, Step};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// Making the code costs about as much as this many rounds.
const HOT_ROUNDS: u32 = 500;
/// Beyond these, entering the code may cost more than it saves.
const MOST_STEPS: usize = 2048;
const MOST_CASES: usize = 64;

impl Heat<Loop> {
    /// Counts a round by a single lane, and gives the code once the loop is hot.
    #[inline]
    pub fn warm(&self, steps: &[Step], body: RangeInclusive<usize>) -> Option<&Loop> {
        self.after(HOT_ROUNDS, || Loop::new(steps, body))
    }

    pub fn code(&self, steps: &[Step], body: RangeInclusive<usize>) -> Option<&Loop> {
        self.after(0, || Loop::new(steps, body))
    }
}

pub(super) type Slots = SmallVec<[usize; 4]>;

/// Takes the number of a step within the loop, the values, the windows and the fuel, and returns such a number.
pub(super) type Code = Box<dyn Fn(usize, &mut [u64], &[Window], &mut u32) -> usize + Send + Sync>;

/// It works on a list of values, with a slot for each register and then one for each probe. A probe whose slot is zero
/// stops the code; any other adds one to it.
pub struct Loop {
    first: usize,
    /// Those that the loop writes come first.
    pub registers: Vec<Reg>,
    written: usize,
    pub probes: Vec<Site>,
    /// For each step, the written slots that it reads, and those that it writes.
    slots: Vec<(Slots, Slots)>,
    /// For each step that is a load or store, the slot of its tag.
    tag_slots: Vec<usize>,
    pub is_innermost: bool,
    /// No lanes may be waiting at or before this step, or the loop's moves would have to merge.
    pub reach: usize,
    code: Code,
}

impl Loop {
    pub(super) fn new(steps: &[Step], body: RangeInclusive<usize>) -> Option<Self> {
        let (first, steps) = (*body.start(), &steps[body.clone()]);
        if steps.len() > MOST_STEPS || !steps.iter().all(can_be_in_loop) {
            return None;
        }
        let inner = |step| edges(step).iter().filter(|edge| body.contains(&edge.target));
        let operands: Vec<_> = steps.iter().map(|step| operands(step, inner(step))).collect();
        let (mut registers, mut slot_of) = (Vec::new(), FxHashMap::default());
        let mut slot = |&register: &Reg| {
            *slot_of.entry(register).or_insert_with(|| {
                registers.push(register);
                registers.len() - 1
            })
        };
        let writes: Vec<Slots> = operands.iter().map(|(_, writes)| writes.iter().map(&mut slot).collect()).collect();
        let written = writes.iter().flatten().max().map_or(0, |last| last + 1);
        let reads = operands.iter().map(|(reads, _)| reads.iter().map(&mut slot).filter(|&it| it < written).collect());
        let slots: Vec<_> = reads.zip(writes).collect();
        let tag_slot = |step: &Step| match step {
            Step::Load(motion) | Step::Store(motion) => slot_of[&motion.request.tag],
            _ => 0,
        };
        Some(Self {
            first,
            tag_slots: steps.iter().map(tag_slot).collect(),
            is_innermost: steps.iter().filter(|step| matches!(step, Step::Repeat(..))).count() == 1,
            code: assemble(steps, first, &slot_of, &slots)?,
            reach: steps.iter().flat_map(inner).map(|edge| *edge.merges_with.end()).fold(*body.end(), usize::max),
            registers,
            written,
            probes: steps.iter().filter_map(probe_site).collect(),
            slots,
        })
    }

    pub fn written(&self) -> &[Reg] {
        &self.registers[..self.written]
    }

    #[inline]
    pub fn slots_of(&self, step: usize) -> (&[usize], &[usize]) {
        let (reads, writes) = &self.slots[step - self.first];
        (reads, writes)
    }

    #[inline]
    pub fn tag_slot(&self, step: usize) -> usize {
        self.tag_slots[step - self.first]
    }

    /// Returns the step that it stopped before. Each jump back takes one unit of fuel, but never the last.
    #[inline]
    pub fn run(&self, from: usize, values: &mut [u64], windows: &[Window], fuel: &mut u32) -> usize {
        self.first + (self.code)(from - self.first, values, windows, fuel)
    }
}

fn can_be_in_loop(step: &Step) -> bool {
    match step {
        Step::Together(node) => matches!(node.action, Action::Poll { is_atomic: false, .. }),
        Step::Switch { cases, .. } => cases.len() <= MOST_CASES,
        Step::Call { .. } | Step::Return => false,
        _ => true,
    }
}

fn probe_site(step: &Step) -> Option<Site> {
    matches!(step, Step::Act(node) if matches!(node.action, Action::Probe(_))).then(|| step.site())?
}

fn edges(step: &Step) -> &[Edge] {
    match step {
        Step::Jump(edge) | Step::Repeat(edge, ..) => std::slice::from_ref(edge),
        Step::Branch { edges, .. } => &edges[..],
        Step::Switch { edges, .. } => edges,
        _ => &[],
    }
}

/// The registers that a step reads and writes, with the moves of some of its edges.
fn operands<'a>(step: &Step, edges: impl Iterator<Item = &'a Edge>) -> (Vec<Reg>, Vec<Reg>) {
    let (mut reads, mut writes): (Vec<_>, Vec<_>) =
        edges.flat_map(|edge| &edge.moves).map(|it| (it.from, it.to)).unzip();
    match step {
        Step::Compute(compute) => {
            reads.extend(compute.inputs);
            writes.push(compute.output);
        }
        Step::Load(motion) | Step::Store(motion) => {
            reads.extend([motion.request.tag, motion.request.address]);
            (if motion.request.access.writes { &mut reads } else { &mut writes })
                .extend(motion.parts.iter().map(|it| it.1));
        }
        Step::Act(node) | Step::Together(node) => {
            reads.extend(&node.inputs);
            writes.extend(&node.outputs);
        }
        Step::Branch { condition: selector, .. } | Step::Switch { selector, .. } => reads.push(*selector),
        _ => {}
    }
    (reads, writes)
}
