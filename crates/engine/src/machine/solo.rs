//! Runs a hot loop as [machine code](crate::native) while one lane is active, and takes the steps that the code leaves.

use super::Machine;
use crate::native::{Heat, Loop, Window};
use crate::plan::{Action, Reg, Step};
use kernlens_lanes::Shape;

#[derive(Default)]
pub struct Solo<'a> {
    /// By object.
    windows: Vec<Window<'a>>,
    values: Vec<u64>,
}

impl<'a> Machine<'a> {
    /// For when the lane has just jumped back from step `latch` to `self.pc`. Leaves some fuel.
    #[inline(never)]
    pub(super) fn try_solo(&mut self, heat: &Heat, latch: usize) {
        let Some(code) = heat.warm(&self.stage.plan.steps, self.pc..=latch) else { return };
        let lane = self.active.first;
        let has_company = self.flow.waiting().last().is_some_and(|next| next.pc <= code.reach);
        let is_unset = |&register: &Reg| self.taints.at(register, lane).is_some();
        if has_company || (self.taints.any() && code.registers.iter().any(is_unset)) {
            return;
        }
        let mut solo = std::mem::take(&mut self.solo);
        if solo.windows.is_empty() {
            solo.windows.extend(self.plain.iter().map(|plain| plain.as_ref().map_or(Window::SHUT, |it| it.window())));
        }
        solo.values.clear();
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

    fn run_solo(&mut self, code: &Loop, Solo { windows, values }: &mut Solo<'a>) {
        let lane = self.active.first;
        loop {
            self.pc = code.run(self.pc, values, windows, &mut self.fuel);
            let (reads, writes) = code.slots_of(self.pc);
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
}
