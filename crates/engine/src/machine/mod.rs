//! Runs one batch: all its work-items take each step together, one on each lane.
//!
//! Where they branch apart, the lanes at the earliest step run and the others wait, so they meet again where their
//! paths join. Only a loop that waits for another work-item breaks that order; see [`waiting`].

mod classic;
mod combine;
mod compute;
mod enqueue;
mod exceptions;
mod flow;
mod memory;
mod observing;
mod printf;
mod report;
mod solo;
mod together;
mod unset;

use crate::Argument;
use crate::batch::{Batch, IdSteps};
use crate::findings::Findings;
use crate::memory::{Local, Private, StoredPointers};
use crate::native::Scratch;
use crate::plan::{Action, Node, Preset, Reg, Step, tag};
use crate::races::{Filter, Locks, Tracker};
use crate::schedule::Pass;
use crate::stage::{Home, Stage};
use cranelift_entity::EntityRef;
use kernlens_evidence::{Fault, Idiom, Kind};
use kernlens_ir::builtin::Query;
use kernlens_lanes::{Active, Geometry, Mask, Registers, Shape};
use memory::{access, aliases, image_fences, tallies};
use observing::probes;
pub use observing::scene::{Extent, ItemState, Scene};
use std::cell::Cell;
use together::{aside, async_copies, meetings, waiting};
use unset::taint;

/// How many rounds of loops and calls a machine runs before it lets its scheduler look around.
pub const FUEL: u32 = 1024;

pub enum Pause {
    Finished,
    OutOfFuel,
    /// Its work-items seem to wait for another batch. If they are stuck, they cannot go on until memory changes.
    Waiting {
        is_stuck: bool,
    },
    /// The observer wants another batch to run.
    Unfocused,
}

pub struct Machine<'a> {
    stage: &'a Stage<'a>,
    pass: &'a Pass<'a>,
    pub batch: Batch,
    geometry: Geometry,
    id_steps: IdSteps,
    /// In a trial, the axis along which groups have their own copies of local memory.
    group_axis: Option<usize>,
    /// The lanes that hold a work-item.
    everyone: Active,
    /// The presets that differ from batch to batch.
    queries: Vec<(Reg, Query, usize)>,

    pc: usize,
    active: Active,
    flow: flow::Flow,
    waiting: waiting::Waiting,
    aside: aside::Aside,
    fuel: u32,
    /// Counts the writes that may end a wait. The scheduler carries it from machine to machine.
    pub changes: u64,

    registers: Registers,
    scratch: Scratch,
    taints: taint::Taints,
    /// Whether the bytes being moved are those of a whole object, rather than of a member that the source names.
    is_copying: bool,
    /// By object.
    plain: Vec<Option<access::Plain<'a>>>,
    /// By shared buffer, the bytes that have been set but not yet counted. Threads would fight over the count.
    newly_set: Box<[Cell<u64>]>,
    /// By shared buffer.
    tallies: Vec<Option<tallies::Tally>>,
    solo: solo::Solo,
    locals: Vec<Local>,
    privates: Vec<Private>,
    /// Of the pointers in local and private memory.
    stored_pointers: StoredPointers,
    meetings: meetings::Meetings,
    copies: async_copies::Copies<'a>,
    aliases: aliases::Aliases,
    unfenced: image_fences::Unfenced,
    observed: probes::Observed,

    pub filter: Option<Filter<'a>>,
    locks: Locks,
    /// Lent by the scheduler during a replay.
    pub tracker: Option<Box<Tracker>>,
    /// The races of the current step, so that an access counts once however many bytes it has.
    raced: rustc_hash::FxHashMap<crate::findings::Key, Mask>,
    pub findings: Findings,
    pub printer: printf::Printer,
}

impl<'a> Machine<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        let (stage, lanes) = (pass.stage, pass.stage.partition.most_lanes());
        let mut registers = Registers::new(&stage.plan.widths, lanes);
        let mut queries = Vec::new();
        for (index, &preset) in stage.plan.presets.iter().enumerate() {
            let bits = match preset {
                Preset::Constant(bits) => bits,
                Preset::Address(object) => {
                    stage.objects[object as usize].address + stage.objects[object as usize].entry
                }
                Preset::Argument { parameter, offset, size } => {
                    let Argument::Value(bytes) = &stage.launch.arguments[parameter] else {
                        unreachable!("the stage checks arguments")
                    };
                    bytes[offset as usize..][..size as usize].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
                }
                Preset::Query(query, dimension) => {
                    queries.push((Reg::new(index), query, dimension));
                    continue;
                }
            };
            registers.set(Reg::new(index), Shape::uniform(bits));
        }
        Self {
            stage,
            pass,
            batch: Batch::default(),
            geometry: Geometry::default(),
            id_steps: IdSteps::default(),
            group_axis: None,
            everyone: Active::default(),
            queries,
            pc: 0,
            active: Active::default(),
            flow: flow::Flow::default(),
            waiting: waiting::Waiting::default(),
            aside: aside::Aside::default(),
            fuel: FUEL,
            changes: 0,
            taints: taint::Taints::new(registers.count()),
            registers,
            scratch: Scratch::default(),
            is_copying: false,
            plain: stage.objects.iter().map(|object| access::Plain::new(stage, object)).collect(),
            newly_set: stage.shared.iter().map(|_| Cell::new(0)).collect(),
            tallies: stage.shared.iter().map(|_| None).collect(),
            solo: solo::Solo::default(),
            locals: stage
                .local_sizes
                .iter()
                .map(|&size| Local::new(size * stage.partition.groups_per_batch()))
                .collect(),
            privates: stage.private_sizes.iter().map(|&size| Private::new(size, lanes)).collect(),
            stored_pointers: StoredPointers::default(),
            meetings: meetings::Meetings::default(),
            copies: async_copies::Copies::default(),
            aliases: aliases::Aliases::default(),
            unfenced: image_fences::Unfenced::default(),
            observed: probes::Observed::default(),
            filter: pass.filters.then(|| Filter::new(&stage.watched)),
            locks: Locks::default(),
            tracker: None,
            raced: Default::default(),
            findings: Findings::default(),
            printer: printf::Printer::default(),
        }
    }

    pub fn start(&mut self, index: u64) {
        let batch = self.stage.partition.batch(index);
        if (batch.group_size, batch.group_count) != (self.batch.group_size, self.batch.group_count) {
            (self.geometry, self.id_steps) = self.stage.partition.geometry(batch.group_size);
            self.group_axis = self.id_steps.group_axis().filter(|_| self.stage.is_trial);
            let items = batch.group_size.iter().product::<u64>() * batch.group_count;
            self.everyone = Active::new(Mask::span(self.geometry.lanes, 0..items as usize), &self.geometry);
            self.registers.forget_expansions();
        }
        self.batch = batch;
        for &(register, query, dimension) in &self.queries {
            self.registers.set_if_new(register, self.answer(query, dimension));
        }
        (self.pc, self.active) = (self.stage.plan.entry, self.everyone.clone());
        self.waiting.restart(self.stage.plan.polls);
        (self.meetings, self.copies) = Default::default();
        self.taints.restart(self.geometry.lanes);
        self.locals.iter_mut().for_each(Local::restart);
        self.privates.iter_mut().for_each(|private| private.restart(self.geometry.lanes));
        self.stored_pointers.clear();
        self.unfenced.restart();
        if self.pass.words.is_some() {
            self.locks.restart(self.geometry.lanes, self.stage.checks.allows(Idiom::FenceHandover));
        }
        if self.pass.takes_turns {
            self.step_aside();
        }
    }

    fn answer(&self, query: Query, dimension: usize) -> Shape {
        let (range, steps) = (&self.stage.partition.range, &self.id_steps);
        let group = |dimension: usize| Shape::affine(self.batch.first_group[dimension], steps.group[dimension]);
        let local = |dimension: usize| Shape::affine(0, steps.local[dimension]);
        let within_range = |dimension: usize| group(dimension).scaled_plus(range.local[dimension], local(dimension));
        let linear = |id: &dyn Fn(usize) -> Shape, sizes: [u64; 3]| {
            id(2).scaled_plus(sizes[1], id(1)).scaled_plus(sizes[0], id(0))
        };
        match query {
            Query::GlobalId => within_range(dimension).scaled_plus(1, Shape::uniform(range.offset[dimension])),
            Query::LocalId => local(dimension),
            Query::GroupId => group(dimension),
            Query::LocalLinearId => linear(&local, self.batch.group_size),
            Query::GlobalSize => Shape::uniform(range.global[dimension]),
            Query::LocalSize => Shape::uniform(self.batch.group_size[dimension]),
            Query::EnqueuedLocalSize => Shape::uniform(range.local[dimension]),
            Query::NumGroups => Shape::uniform(self.stage.partition.groups[dimension]),
            Query::GlobalOffset => Shape::uniform(range.offset[dimension]),
            Query::WorkDim => Shape::uniform(range.dimensions.into()),
            Query::MaxSubGroupSize => Shape::uniform(self.stage.limits.sub_group_size.into()),
            Query::MaxWorkGroupSize => Shape::uniform(self.stage.limits.group_size),
            _ => unreachable!("the plan computes the rest from these"),
        }
    }

    pub fn run(&mut self) -> Pause {
        let steps = &self.stage.plan.steps[..];
        if let Some(pause) = self.resume() {
            return pause;
        }
        let mut pc = self.pc;
        loop {
            // The steps that can change which lanes run set `self.pc`.
            let pause = match &steps[pc] {
                Step::Compute(compute) => {
                    pc += self.compute_from(compute, pc);
                    continue;
                }
                Step::Load(motion) => {
                    self.load(motion);
                    pc += 1;
                    continue;
                }
                Step::Store(motion) => {
                    self.store(motion);
                    pc += 1;
                    continue;
                }
                Step::Act(node) => {
                    match node.action {
                        Action::CheckSubscript { scale, length, writes } if !self.taints.any() => {
                            self.check_subscript(node, scale, length, writes)
                        }
                        _ => self.act(node),
                    }
                    pc += 1;
                    continue;
                }
                Step::Together(node) => {
                    self.pc = pc;
                    self.act_together(node)
                }
                Step::Jump(edge) => {
                    pc = self.jump(edge);
                    continue;
                }
                Step::Branch { condition, edges, site } => {
                    pc = self.branch(*condition, edges, *site);
                    continue;
                }
                Step::Switch { selector, cases, edges, site } => {
                    pc = self.switch(*selector, cases, edges, *site);
                    continue;
                }
                Step::Repeat(edge, _, heat) => {
                    if self.fuel == 1 && (2..=solo::FEW_LANES).contains(&self.active.count) {
                        self.try_apart(heat, edge.target, pc);
                    }
                    self.pc = self.repeat(edge);
                    if self.active.count == 1 {
                        self.try_solo(heat, pc);
                    }
                    self.burn_fuel()
                }
                Step::Call { entry, arguments, .. } => {
                    self.pc = self.call(pc, *entry, arguments);
                    self.burn_fuel()
                }
                Step::Return => self.finish_call(),
            };
            if let Some(pause) = pause {
                return pause;
            }
            pc = self.pc;
        }
    }

    #[inline(always)]
    fn burn_fuel(&mut self) -> Option<Pause> {
        self.fuel -= 1;
        (self.fuel == 0).then(|| {
            self.fuel = FUEL;
            Pause::OutOfFuel
        })
    }

    #[inline(never)]
    fn act(&mut self, node: &Node) {
        if self.taints.any() {
            node.outputs.iter().for_each(|&output| self.taints.clear(output));
        }
        match node.action {
            Action::Unset(bits) => self.unset(node, bits),
            Action::Read { object, offset } => self.read_variable(node, object, offset),
            Action::Begin(id) | Action::End(id) => {
                let object = &self.stage.objects[id as usize];
                let Home::Private(index) = object.home else { unreachable!("only private variables have lifetimes") };
                let &[tag_register, address] = &node.outputs[..] else {
                    return self.privates[index].end(&self.active.mask);
                };
                let tag = id | self.privates[index].begin(&self.active.mask, self.active.first) << tag::OBJECT_BITS;
                self.registers.set(tag_register, Shape::uniform(tag.into()));
                self.registers.set(address, Shape::uniform(object.base(tag)));
            }
            Action::CheckSubscript { scale, length, writes } => self.check_subscript(node, scale, length, writes),
            Action::CheckComponent { length } => self.check_component(node, length),
            Action::CheckMember { writes } => self.check_member(node, writes),
            Action::Resolve => self.resolve(node),
            Action::Remember { is_integer } => self.remember(node, is_integer),
            Action::Recall { is_integer } => self.recall(node, is_integer),
            Action::Copy { target_align, source_align } => self.copy(node, target_align, source_align),
            Action::Fill { align } => self.fill(node, align),
            Action::Atomic { atomic, scalar } => self.atomic(node, atomic, scalar),
            Action::Fence => self.fence(node),
            Action::IsIn(space) => self.test_space(node, space),
            Action::ReadImage(how) => self.read_image(node, how),
            Action::WriteImage(how) => self.write_image(node, how),
            Action::QueryImage(query) => self.query_image(node, query),
            Action::Device(op) => self.device(node, op),
            Action::NoteAlias { ref sets, writes } => self.note_alias(node, **sets, writes),
            Action::CheckAliases(promise) => self.check_aliases(promise),
            Action::CheckFloat(check) => self.check_float(node, check),
            Action::Printf(ref types) => self.printf(node, types),
            Action::Probe(probe) => self.probe(node, probe),
            Action::Unreachable => {
                self.report(Kind::Unreachable, node.site, &self.active.mask.clone(), |_, _| Fault::Unreachable)
            }
            _ => unreachable!("the other actions are steps of their own"),
        }
    }

    /// Ends the batch, whether or not it has run to its end.
    pub fn close(&mut self) {
        self.printer.flush(self.batch.index);
        let (filter, around) = self.filter();
        filter.into_iter().for_each(|filter| filter.close_batch(around));
        self.tracker.iter_mut().for_each(|tracker| tracker.end_batch(self.batch.index));
    }
}
