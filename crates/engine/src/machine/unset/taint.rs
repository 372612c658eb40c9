//! Which bits of which registers were never set. While none are, the machine pays one test for each step.

use super::taint_rules::{ignores_values, only_moves_bits, unset_bits};
use crate::findings::Key;
use crate::machine::Machine;
use crate::memory::{self, Unset};
use crate::plan::{Compute, Node, ObjectId, Reg, Site, tag};
use cranelift_entity::EntityRef;
use kernlens_evidence::{Fault, Kind, Origin, Usage};
use kernlens_lanes::{Mask, Operation, Shape};

#[derive(Clone, Default)]
struct Taint {
    is_present: bool,
    lanes: Mask,
    /// What all the lanes have, as with a variable that is declared and not yet set. Otherwise `each` has it.
    same: Option<Unset>,
    each: Vec<Unset>,
}

impl Taint {
    #[inline(always)]
    fn at(&self, lane: usize) -> &Unset {
        self.same.as_ref().unwrap_or_else(|| &self.each[lane])
    }
}

pub struct Taints {
    registers: Vec<Taint>,
    present: usize,
    lanes: usize,
}

impl Taints {
    pub fn new(registers: usize) -> Self {
        Self { registers: vec![Taint::default(); registers], present: 0, lanes: 0 }
    }

    pub fn restart(&mut self, lanes: usize) {
        if self.any() {
            self.registers.iter_mut().for_each(|taint| taint.is_present = false);
        }
        (self.present, self.lanes) = (0, lanes);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.present != 0
    }

    #[inline(always)]
    pub fn lanes(&self, register: Reg) -> Option<&Mask> {
        self.any().then(|| &self.registers[register.index()]).filter(|taint| taint.is_present).map(|taint| &taint.lanes)
    }

    #[inline(always)]
    pub fn at(&self, register: Reg, lane: usize) -> Option<&Unset> {
        self.lanes(register).filter(|lanes| lanes.contains(lane)).map(|_| self.registers[register.index()].at(lane))
    }

    /// Those of `among` that have unset bits, if there are any.
    #[inline(always)]
    pub fn tainted(&self, register: Reg, among: &Mask) -> Option<Mask> {
        let mut lanes = self.lanes(register).filter(|lanes| lanes.meets(among))?.clone();
        lanes.keep(among);
        Some(lanes)
    }

    pub fn remove_tainted(&self, register: Reg, from: &mut Mask) {
        self.lanes(register).into_iter().for_each(|lanes| from.remove(lanes));
    }

    #[inline(always)]
    pub fn clear(&mut self, register: Reg) {
        self.present -= usize::from(std::mem::take(&mut self.registers[register.index()].is_present));
    }

    #[inline]
    pub fn set(&mut self, register: Reg, lane: usize, unset: Unset) {
        let taint = self.open(register);
        taint.lanes.set(lane, true);
        taint.each[lane] = unset;
    }

    fn set_all(&mut self, register: Reg, lanes: &Mask, unset: Unset) {
        let taint = &mut self.registers[register.index()];
        if !taint.is_present {
            (taint.is_present, taint.lanes, taint.same) = (true, lanes.clone(), Some(unset));
            self.present += 1;
        } else if taint.same == Some(unset) {
            taint.lanes.add(lanes);
        } else {
            lanes.iter().for_each(|lane| self.set(register, lane, unset));
        }
    }

    /// Whether a test holds for all of these lanes, which must have unset bits.
    pub fn all(&self, register: Reg, lanes: &Mask, test: impl Fn(&Unset) -> bool) -> bool {
        let taint = &self.registers[register.index()];
        taint.same.as_ref().map_or_else(|| lanes.iter().all(|lane| test(&taint.each[lane])), &test)
    }

    /// Makes its lanes fit to be set one by one.
    #[inline]
    fn open(&mut self, register: Reg) -> &mut Taint {
        let taint = &mut self.registers[register.index()];
        if !std::mem::replace(&mut taint.is_present, true) {
            self.present += 1;
            (taint.lanes, taint.same) = (Mask::none(self.lanes), None);
            taint.each.resize(self.lanes, Unset::default());
        } else if let Some(same) = taint.same.take() {
            taint.each.clear();
            taint.each.resize(self.lanes, same);
        }
        taint
    }

    /// Gives `to` what `change` makes of each of these lanes of `from`, and returns the lanes for which that is something.
    #[inline(always)]
    fn carry(&mut self, to: Reg, from: Reg, lanes: &Mask, change: impl Fn(&Unset) -> Option<Unset>) -> Mask {
        if let Some(same) = &self.registers[from.index()].same {
            let Some(changed) = change(same) else { return Mask::none(self.lanes) };
            self.set_all(to, lanes, changed);
            return lanes.clone();
        }
        let (mut unset, mut carried) = (std::mem::take(&mut self.open(to).each), lanes.clone());
        for lane in lanes.iter() {
            match change(&self.registers[from.index()].each[lane]) {
                Some(changed) => unset[lane] = changed,
                None => carried.set(lane, false),
            }
        }
        let taint = &mut self.registers[to.index()];
        taint.each = unset;
        taint.lanes.add(&carried);
        if taint.lanes.is_empty() {
            self.clear(to);
        }
        carried
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        self.clear(to);
        if let Some(lanes) = self.lanes(from).cloned() {
            self.merge(to, from, &lanes);
        }
    }

    pub fn merge(&mut self, to: Reg, from: Reg, lanes: &Mask) {
        self.registers[to.index()].lanes.remove(lanes);
        if self.registers[to.index()].lanes.is_empty() {
            self.clear(to);
        }
        if let Some(lanes) = self.tainted(from, lanes) {
            self.carry(to, from, &lanes, |unset| Some(*unset));
        }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::machine) fn tracks_unset(&self) -> bool {
        self.stage.checks.has(Kind::Uninitialized)
    }

    pub(in crate::machine) fn unset(&mut self, node: &Node, bits: u64) {
        self.registers.set(node.outputs[0], Shape::uniform(0));
        if self.tracks_unset() {
            self.taints.set_all(node.outputs[0], &self.active.mask, Unset::fresh(bits));
        }
    }

    pub(in crate::machine) fn read_variable(&mut self, node: &Node, object: ObjectId, offset: u32) {
        let (input, output) = (node.inputs[0], node.outputs[0]);
        self.registers.copy(output, input, false);
        let Some(lanes) = self.taints.tainted(input, &self.active.mask) else { return };
        let origin = memory::Origin { site: node.site, context: self.context(), object, offset: offset.into() };
        self.taints
            .carry(output, input, &lanes, |unset| Some(Unset { origin: unset.origin.or(Some(origin)), ..*unset }));
    }

    /// Works out the unset bits of an operation's result, before it runs.
    #[inline]
    pub(in crate::machine) fn propagate(&mut self, step: &Compute) {
        self.taints.clear(step.output);
        if step.inputs.iter().any(|&input| self.taints.lanes(input).is_some()) {
            self.propagate_present(step);
        }
    }

    #[inline(never)]
    fn propagate_present(&mut self, step: &Compute) {
        let tainted = step.inputs.iter().filter_map(|&input| self.taints.tainted(input, &self.active.mask));
        let Some(mut lanes) = tainted.reduce(|mut all, lanes| {
            all.add(&lanes);
            all
        }) else {
            return;
        };
        if matches!(step.operation, Operation::Int(op, _) if op.is_division()) {
            self.report_unset(step.inputs[1], step.site, |_, _| Usage::Divisor);
        }
        if ignores_values(step.operation) {
            self.spread_whole(step, &mut lanes);
        }
        for lane in lanes.iter() {
            let values = step.inputs.map(|input| self.value(input, lane));
            let unset = step.inputs.map(|input| self.taints.at(input, lane).copied().unwrap_or_default());
            let (bits, cause) = unset_bits(step.operation, values, unset.map(|unset| unset.bits));
            if bits != 0 {
                let source = cause.map_or_else(|| unset[0].join(unset[1]).join(unset[2]), |operand| unset[operand]);
                let is_padding = source.is_padding && only_moves_bits(step.operation);
                self.taints.set(step.output, lane, Unset { bits, is_padding, origin: source.origin });
            }
        }
    }

    /// Settles the lanes whose first unset operand is wholly so, which is the usual case, and takes them out.
    fn spread_whole(&mut self, step: &Compute, lanes: &mut Mask) {
        let first = step.inputs.iter().find_map(|&input| Some((input, self.taints.tainted(input, lanes)?)));
        let Some((input, tainted)) = first else { return };
        let whole = self.registers.width(input).ones();
        let (bits, _) = unset_bits(step.operation, [0; 3], [whole, 0, 0]);
        let spread = |unset: &Unset| (unset.bits == whole && !unset.is_padding).then_some(Unset { bits, ..*unset });
        lanes.remove(&self.taints.carry(step.output, input, &tainted, spread));
    }

    /// Reports the active lanes in which a register has unset bits.
    #[inline]
    pub(in crate::machine) fn report_unset(
        &mut self,
        register: Reg,
        site: Site,
        usage: impl Fn(&Self, usize) -> Usage,
    ) {
        if let Some(lanes) = self.taints.tainted(register, &self.active.mask) {
            self.report_unset_lanes(register, &lanes, site, &usage);
        }
    }

    /// Neighbours whose bits have one origin are counted together, unless each occurrence is listed.
    pub(in crate::machine) fn report_unset_lanes(
        &mut self,
        register: Reg,
        lanes: &Mask,
        site: Site,
        usage: &dyn Fn(&Self, usize) -> Usage,
    ) {
        let spot = |unset: &Unset| unset.origin.map(|origin| (origin.site, origin.context));
        if let (Some(same), Some(first), 0) =
            (self.taints.registers[register.index()].same, lanes.first(), self.stage.occurrences)
        {
            return self.record_unset(same, site, (first, lanes.count() as u64), usage);
        }
        let mut lanes = lanes.iter().peekable();
        while let Some(first) = lanes.next() {
            let all = &self.taints.registers[register.index()];
            let is_alike = |&lane: &usize| self.stage.occurrences == 0 && spot(all.at(lane)) == spot(all.at(first));
            let count = 1 + std::iter::from_fn(|| lanes.next_if(is_alike)).count();
            self.record_unset(*all.at(first), site, (first, count as u64), usage);
        }
    }

    pub(in crate::machine) fn report_unset_value(
        &mut self,
        unset: Unset,
        site: Site,
        lane: usize,
        usage: &dyn Fn(&Self, usize) -> Usage,
    ) {
        self.record_unset(unset, site, (lane, 1), usage);
    }

    fn record_unset(
        &mut self,
        unset: Unset,
        site: Site,
        (lane, count): (usize, u64),
        usage: &dyn Fn(&Self, usize) -> Usage,
    ) {
        let key = Key {
            other: unset.origin.map(|origin| (origin.site, origin.context)),
            ..Key::at(Kind::Uninitialized, (site, self.context()))
        };
        self.record(key, lane, count, |machine| Fault::Uninitialized {
            usage: usage(machine, lane),
            origin: unset.origin.map(|origin| Origin {
                element: (origin.object != tag::NONE)
                    .then(|| machine.stage.element(origin.object, origin.offset as i64, 1)),
                read: machine.stage.place(origin.site, origin.context),
            }),
        });
    }
}
