//! Keeps the values of lanes that are set aside, while others use the registers.

use crate::machine::Machine;
use crate::memory::Unset;
use crate::plan::{Plan, Reg};
use cranelift_entity::EntityRef;
use kernlens_lanes::{Mask, Shape};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Aside {
    /// By register, and then by lane.
    values: Vec<u64>,
    /// For each lane, its registers that have unset bits.
    unset: Vec<Vec<(Reg, Unset)>>,
    /// For each step at which lanes have stood, the registers of its function that they still need.
    needed: FxHashMap<usize, Box<[Reg]>>,
    /// Those that are being moved.
    lanes: Vec<usize>,
}

impl Aside {
    /// Where the lanes of a register start among the values. Presets have none.
    fn start(plan: &Plan, register: Reg, lanes: usize) -> Option<usize> {
        Some(register.index().checked_sub(plan.presets.len())? * lanes)
    }
}

impl Machine<'_> {
    pub(super) fn keep_values(&mut self, standing: &[usize], mask: &Mask) {
        let (plan, count) = (self.stage.plan, self.geometry.lanes);
        let Aside { values, unset, needed, lanes } = &mut self.aside;
        values.resize((plan.widths.len() - plan.presets.len()) * count, 0);
        unset.resize(count, Vec::new());
        lanes.clear();
        lanes.extend(mask.iter());
        lanes.iter().for_each(|&lane| unset[lane].clear());
        for &pc in standing {
            for &register in needed.entry(pc).or_insert_with(|| plan.needed_at(pc)).iter() {
                let kept = &mut values[Aside::start(plan, register, count).expect("no preset is listed")..][..count];
                self.registers.copy_out(register, lanes, &self.geometry, kept);
                for &lane in lanes.iter().filter(|_| self.taints.lanes(register).is_some()) {
                    unset[lane].extend(self.taints.at(register, lane).map(|unset| (register, *unset)));
                }
            }
        }
    }

    /// For the active lanes.
    pub(super) fn restore_values(&mut self, standing: &[usize]) {
        let (plan, count) = (self.stage.plan, self.geometry.lanes);
        let Aside { values, unset, needed, lanes } = &mut self.aside;
        lanes.clear();
        lanes.extend(self.active.mask.iter());
        for &pc in standing {
            for &register in needed.entry(pc).or_insert_with(|| plan.needed_at(pc)).iter() {
                let kept = &values[Aside::start(plan, register, count).expect("no preset is listed")..][..count];
                match lanes.iter().all(|&lane| kept[lane] == kept[lanes[0]]) {
                    true => self.registers.set(register, Shape::uniform(kept[lanes[0]])),
                    false => self.registers.fill_with(register, kept),
                }
            }
        }
        self.taints.restart(count);
        for &lane in lanes.iter() {
            unset[lane].iter().for_each(|&(register, unset)| self.taints.set(register, lane, unset));
        }
    }

    pub(super) fn value_aside(&self, register: Reg, lane: usize) -> u64 {
        Aside::start(self.stage.plan, register, self.geometry.lanes)
            .map_or_else(|| self.value(register, lane), |start| self.aside.values[start + lane])
    }
}
