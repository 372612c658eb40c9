//! Runs a hot loop as [machine code](crate::native) while one lane or a few are active.

use super::Machine;
use crate::native::{Heat, Loop, Window, Windows};
use crate::plan::{Action, ObjectId, Reg, Step, tag};
use crate::stage::Home;
use kernlens_ir::Space;
use kernlens_lanes::Shape;

/// With more lanes than this, a step for all costs less than machine code for each.
pub const FEW_LANES: usize = 8;
/// Each is opened again whenever the machine has taken a step.
const MOST_WINDOWS: usize = 12;
/// The rounds that a few lanes first try to run apart, and the steps after which they let the scheduler look around.
const FIRST_ROUNDS: u32 = 16;
const MOST_STEPS_APART: usize = 1 << 20;

#[derive(Default)]
pub struct Solo {
    windows: Windows,
    /// The objects that the loop with this latch has reached, and whether it has written them.
    reached: Vec<(ObjectId, bool)>,
    latch: usize,
    values: Vec<u64>,
}

impl Machine<'_> {
    /// For when the lane has just jumped back from step `latch` to `self.pc`. The machine takes the steps that the
    /// code leaves. Some fuel is left.
    #[inline(never)]
    pub(super) fn try_solo(&mut self, heat: &Heat<Loop>, latch: usize) {
        let Some(code) = heat.warm(&self.stage.plan.steps, self.pc..=latch).filter(|code| self.may_enter(code)) else {
            return;
        };
        let (lane, mut solo) = (self.active.first, self.take_solo(latch));
        solo.values.extend(code.registers.iter().map(|&register| self.value(register, lane)));
        solo.values.extend(code.probes.iter().map(|&site| u64::from(self.observed.only_counts(site))));
        code.written().iter().for_each(|&register| self.taints.clear(register));
        self.run_solo(code, &mut solo);
        for (&register, &value) in code.written().iter().zip(&solo.values) {
            self.registers.set(register, Shape::uniform(value));
        }
        for (&site, &counter) in code.probes.iter().zip(&solo.values[code.registers.len()..]) {
            self.observed.count_alone(site, counter.saturating_sub(1));
        }
        self.solo = solo;
    }

    /// For a few lanes that stand at a latch. Each in turn runs the same number of rounds, which count only if the code
    /// needed no help with any. It writes no memory here, so the lanes end up as if they had run in step.
    #[inline(never)]
    pub(super) fn try_apart(&mut self, heat: &Heat<Loop>, header: usize, latch: usize) {
        let code = heat.code(&self.stage.plan.steps, header..=latch);
        let Some(code) = code.filter(|code| code.is_innermost && code.probes.is_empty() && self.may_enter(code)) else {
            return;
        };
        let (mut solo, mut rounds) = (self.take_solo(latch), FIRST_ROUNDS);
        let of_lane = |lane| code.registers.iter().map(|&register| self.value(register, lane)).collect();
        let mut lanes: Vec<(usize, Vec<u64>)> = self.active.mask.iter().map(|lane| (lane, of_lane(lane))).collect();
        while rounds as usize * (latch + 1 - header) <= MOST_STEPS_APART {
            let advance = |(lane, values): &(usize, Vec<u64>)| {
                solo.values.clone_from(values);
                let stop = self.run_code(code, &mut solo, *lane, latch, &mut (rounds + 1));
                (stop == latch).then(|| (*lane, solo.values.clone()))
            };
            let Some(advanced) = lanes.iter().map(advance).collect() else { break };
            (lanes, rounds) = (advanced, rounds * 2);
        }
        for (slot, &register) in code.written().iter().enumerate().filter(|_| rounds > FIRST_ROUNDS) {
            self.taints.clear(register);
            self.registers.fill_from(register, &self.active, lanes.iter().map(|(_, values)| values[slot]));
        }
        self.solo = solo;
    }

    fn may_enter(&self, code: &Loop) -> bool {
        let has_company = self.flow.waiting().last().is_some_and(|next| next.pc <= code.reach);
        let is_unset =
            |&register: &Reg| self.taints.lanes(register).is_some_and(|lanes| lanes.meets(&self.active.mask));
        !(has_company || (self.taints.any() && code.registers.iter().any(is_unset)))
    }

    fn take_solo(&mut self, latch: usize) -> Solo {
        let mut solo = std::mem::take(&mut self.solo);
        // Nested loops are entered in turn, and mostly reach the same few objects.
        let keeps = std::mem::replace(&mut solo.latch, latch) == latch || solo.reached.len() <= MOST_WINDOWS / 2;
        // The first write to memory that steers a loop must be counted as a change.
        solo.reached.retain(|&(id, writes)| keeps && !(writes && self.stage.objects[id as usize].polled));
        solo.values.clear();
        solo
    }

    fn run_solo(&mut self, code: &Loop, solo: &mut Solo) {
        let lane = self.active.first;
        loop {
            let mut fuel = self.fuel;
            self.pc = self.run_code(code, solo, lane, self.pc, &mut fuel);
            self.fuel = fuel;
            let ((reads, writes), values) = (code.slots_of(self.pc), &mut solo.values);
            for &slot in reads {
                self.registers.set(code.registers[slot], Shape::uniform(values[slot]));
            }
            match &self.stage.plan.steps[self.pc] {
                Step::Compute(compute) => self.compute(compute),
                Step::Load(motion) => self.load(motion),
                Step::Store(motion) => self.store(motion),
                Step::Act(node) => {
                    self.act(node);
                    if let Action::Probe(_) = node.action
                        && self.observed.only_counts(node.site)
                        && let Some(index) = code.probes.iter().position(|&site| site == node.site)
                    {
                        values[code.registers.len() + index] = 1;
                    }
                }
                _ => return,
            }
            self.pc += 1;
            writes.iter().for_each(|&slot| values[slot] = self.value(code.registers[slot], lane));
            if self.taints.any() && writes.iter().any(|&slot| self.taints.at(code.registers[slot], lane).is_some()) {
                return;
            }
        }
    }

    /// Returns the first step that the code cannot take, though it has been given each window that it asked for.
    fn run_code(&mut self, code: &Loop, solo: &mut Solo, lane: usize, mut pc: usize, fuel: &mut u32) -> usize {
        loop {
            let window = |&(id, writes): &(ObjectId, bool)| Some((id as usize, self.window(id, writes, lane)?));
            let open = solo.reached.iter().filter_map(window);
            pc = solo.windows.with_open(open, |windows| code.run(pc, &mut solo.values, windows, fuel));
            let (Step::Load(motion) | Step::Store(motion)) = &self.stage.plan.steps[pc] else { return pc };
            let (id, writes) = (tag::object(solo.values[code.tag_slot(pc)] as u32), motion.request.access.writes);
            let known = solo.reached.iter().position(|reached| reached.0 == id);
            let is_news = known.map_or(solo.reached.len() < MOST_WINDOWS, |index| writes && !solo.reached[index].1);
            if !is_news || (writes && !self.may_write(id)) || self.window(id, writes, lane).is_none() {
                return pc;
            }
            self.changes += u64::from(writes && self.stage.objects[id as usize].polled);
            solo.reached.retain(|reached| reached.0 != id);
            solo.reached.push((id, writes));
        }
    }

    #[inline]
    fn window(&self, id: ObjectId, writes: bool, lane: usize) -> Option<Window<'_>> {
        let object = &self.stage.objects[id as usize];
        let bytes = object.start..object.start + object.size;
        let window = match object.home {
            _ if !object.has_plain_reads() => None,
            Home::Private(index) => {
                let tag = id | self.privates[index].generation(lane)? << tag::OBJECT_BITS;
                Window::private(&self.privates[index], object.base(tag), tag)
            }
            Home::Local(index) if self.group_axis.is_none() => {
                Window::flat(&self.locals[index].buffer, bytes, object.address, true)
            }
            Home::Shared(index) if object.space != Space::Private => {
                Window::flat(&self.stage.shared[index].buffer, bytes, object.address, false)
            }
            _ => None,
        };
        Some(window?.writable_if(writes && self.may_write(id)))
    }

    #[inline]
    fn may_write(&self, id: ObjectId) -> bool {
        let object = &self.stage.objects[id as usize];
        let needs_machine = match object.home {
            Home::Shared(index) => {
                let shared = &self.stage.shared[index];
                shared.snapshot.is_some() || (self.pass.is_parallel() && shared.buffer.partly_set().is_some())
            }
            _ => false,
        };
        object.writable && self.active.count == 1 && !needs_machine && !(object.polled && self.waiting.is_watching)
    }
}
