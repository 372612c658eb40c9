//! Checks pointers against the array that they came from, and follows them through memory and integers.

use super::locate::Target;
use crate::family::CapturedPointer;
use crate::machine::Machine;
use crate::memory::{Holder, Provenance, StoredPointers};
use crate::plan::{Node, ObjectId, Reg, tag};
use crate::stage::Home;
use kernlens_evidence::{Access, Bound, Fault, Kind};
use kernlens_ir::Space;
use kernlens_lanes::{IntOp, Mask, Operation, Shape, Spare, Width};
use std::sync::atomic::Ordering::Relaxed;

impl Machine<'_> {
    /// The object of a pointer in one lane, and its offset there.
    pub(in crate::machine) fn pointee(&self, pointer: &[Reg], lane: usize) -> Option<(ObjectId, i64)> {
        let tag = self.value(pointer[0], lane) as u32;
        let object = &self.stage.objects[tag::object(tag) as usize];
        (object.home != Home::Nowhere)
            .then(|| (tag::object(tag), self.value(pointer[1], lane).wrapping_sub(object.base(tag)) as i64))
    }

    /// Reports the lanes of a check that have an object, and marks their pointers so that the access is dropped.
    fn fail_check(&mut self, node: &Node, lanes: &Mask, describe: impl Fn(&Self, usize, ObjectId, i64) -> Fault) {
        let lanes =
            lanes.filter(|lane| self.stage.checks.has(Kind::OutOfBounds) && self.pointee(&node.inputs, lane).is_some());
        self.report(Kind::OutOfBounds, node.site, &lanes, |machine, lane| {
            let (object, offset) = machine.pointee(&node.inputs, lane).expect("the other lanes were left out");
            describe(machine, lane, object, offset)
        });
        if self.stage.is_classic {
            return;
        }
        let reported = self.registers.spare(Spare::Limit, Width::Narrow);
        self.registers.set(reported, Shape::uniform(tag::REPORTED.into()));
        self.registers.merge(node.outputs[0], reported, &lanes, &self.geometry);
    }

    #[inline]
    pub(in crate::machine) fn check_subscript(&mut self, node: &Node, scale: u64, length: u64, writes: bool) {
        self.registers.copy(node.outputs[0], node.inputs[0], false);
        let Some(lanes) = self.lanes_reaching(node.inputs[2], length) else { return };
        self.fail_check(node, &lanes, |machine, lane, object, array| {
            let index = machine.registers.width(node.inputs[2]).signed(machine.value(node.inputs[2], lane));
            let path = machine.stage.path(object, array, scale.saturating_mul(length));
            let mut element =
                machine.stage.element(object, array.wrapping_add(index.wrapping_mul(scale as i64)), scale);
            element.path = format!("{path}[{index}]");
            Fault::OutOfBounds {
                access: Access { writes, ..Access::read(scale) },
                element,
                bound: Bound::Dimension { path, index, length },
            }
        });
    }

    pub(in crate::machine) fn check_component(&mut self, node: &Node, length: u64) {
        let Some(lanes) = self.lanes_reaching(node.inputs[0], length) else { return };
        self.report(Kind::OutOfBounds, node.site, &lanes, |machine, lane| Fault::ComponentOutOfRange {
            index: machine.registers.width(node.inputs[0]).signed(machine.value(node.inputs[0], lane)),
            length,
        });
    }

    pub(in crate::machine) fn check_member(&mut self, node: &Node, writes: bool) {
        let &[tag, address, bytes, start, size] = &node.inputs[..] else {
            unreachable!("a member check has five inputs")
        };
        self.registers.copy(node.outputs[0], tag, false);
        let lanes = match (self.uniform(size), self.uniform(bytes)) {
            _ if self.stage.is_classic => None,
            (Some(0), _) | (_, Some(0)) => None,
            (Some(size), Some(bytes)) => {
                let within = self.registers.spare(Spare::Tested, Width::Wide);
                self.apply(Operation::Int(IntOp::Sub, Width::Wide), within, [address, start]);
                let lanes = self.lanes_reaching(within, (size + 1).saturating_sub(bytes));
                self.taints.clear(within);
                lanes
            }
            _ => Some(self.active.mask.filter(|lane| {
                let [address_bits, bytes, start, size] =
                    [address, bytes, start, size].map(|register| self.value(register, lane));
                size != 0
                    && bytes != 0
                    && address_bits.wrapping_sub(start).saturating_add(bytes) > size
                    && self.taints.at(address, lane).is_none()
            })),
        };
        let Some(lanes) = lanes.filter(|lanes| !lanes.is_empty()) else { return };
        self.fail_check(node, &lanes, |machine, lane, object, offset| {
            let [address, bytes, start, size] =
                [address, bytes, start, size].map(|register| machine.value(register, lane));
            let path = machine.stage.path(object, offset.wrapping_sub(address.wrapping_sub(start) as i64), size);
            Fault::OutOfBounds {
                access: Access { writes, ..Access::read(bytes) },
                element: machine.stage.element(object, offset, bytes),
                bound: Bound::Member { path, size },
            }
        });
    }

    pub(in crate::machine) fn test_space(&mut self, node: &Node, space: Space) {
        let is_in = |tag: u64| {
            let object = &self.stage.objects[tag::object(tag as u32) as usize];
            let is_anothers = tag == tag::FOREIGN.into() && space == Space::Private;
            u64::from(is_anothers || (object.home != Home::Nowhere && object.space == space))
        };
        match self.uniform(node.inputs[0]) {
            Some(tag) => self.registers.set(node.outputs[0], Shape::uniform(is_in(tag))),
            None => self.registers.fill(node.outputs[0], &self.active, |registers, lane| {
                is_in(registers.value(node.inputs[0], lane, &self.geometry))
            }),
        }
    }

    pub(in crate::machine) fn resolve(&mut self, node: &Node) {
        let (tag, address) = (node.inputs[0], node.inputs[1]);
        let resolve =
            |tag: u64, address| if tag > tag::UNKNOWN.into() { tag } else { self.stage.tag_at(address).into() };
        match (self.uniform(tag), self.uniform(address)) {
            (Some(known), address) if known > tag::UNKNOWN.into() || address.is_some() => {
                self.registers.set(node.outputs[0], Shape::uniform(resolve(known, address.unwrap_or(0))));
            }
            _ => {
                let tags: Vec<_> = self
                    .active
                    .mask
                    .iter()
                    .map(|lane| resolve(self.value(tag, lane), self.value(address, lane)))
                    .collect();
                self.registers.fill_from(node.outputs[0], &self.active, tags.iter().copied());
            }
        }
    }

    fn has_stored_pointers(&self) -> bool {
        !self.stored_pointers.is_empty() || self.pass.has_pointers.load(Relaxed)
    }

    fn holder(&self, object: ObjectId, offset: u64, lane: usize) -> Holder {
        Holder {
            object,
            offset,
            lane: if let Home::Private(_) = self.stage.objects[object as usize].home { lane } else { 0 },
        }
    }

    fn with_shadow<R>(&mut self, holder: Holder, work: impl FnOnce(&mut StoredPointers) -> R) -> R {
        let Home::Shared(_) = self.stage.objects[holder.object as usize].home else {
            return work(&mut self.stored_pointers);
        };
        let mut pointers = self.pass.pointers.lock().expect("no thread panicked");
        let result = work(&mut pointers);
        self.pass.has_pointers.store(!pointers.is_empty(), Relaxed);
        result
    }

    /// Notes the pointer that a holder now has. An integer's object is never worked out from its value, so it always
    /// needs an entry.
    fn set_provenance(&mut self, holder: Holder, lane: usize, mut stored: Provenance, is_integer: bool) {
        let home_of = |object: ObjectId| self.stage.objects[object as usize].home;
        let escapes = matches!(home_of(tag::object(stored.tag)), Home::Private(_))
            && !matches!(home_of(holder.object), Home::Private(_));
        stored.owner = stored.owner.or(escapes.then_some((self.batch.index, lane)));
        let implied = if is_integer { tag::NONE } else { self.stage.tag_at(stored.address) };
        if stored.tag != implied || stored.member.1 != 0 || stored.owner.is_some() {
            self.with_shadow(holder, |pointers| pointers.insert(holder, stored));
        } else if self.has_stored_pointers() {
            self.with_shadow(holder, |pointers| pointers.remove(&holder));
        }
    }

    pub(in crate::machine) fn remember(&mut self, node: &Node, is_integer: bool) {
        if let [Some(tag), Some(address), Some(0)] = [2, 3, 5].map(|input| self.uniform(node.inputs[input]))
            && !(is_integer || self.has_stored_pointers())
            && tag == self.stage.tag_at(address).into()
            && !matches!(self.stage.objects[tag::object(tag as u32) as usize].home, Home::Private(_))
        {
            return;
        }
        for lane in self.active.mask.clone().iter() {
            if let Some((object, offset)) = self.pointee(&node.inputs, lane) {
                let [tag, address, start, size] = [2, 3, 4, 5].map(|input| self.value(node.inputs[input], lane));
                let stored = Provenance { address, tag: tag as u32, member: (start, size), owner: None };
                self.set_provenance(self.holder(object, offset as u64, lane), lane, stored, is_integer);
            }
        }
    }

    pub(in crate::machine) fn recall(&mut self, node: &Node, is_integer: bool) {
        let implied =
            |machine: &Self, address| [if is_integer { tag::NONE } else { machine.stage.tag_at(address) }.into(), 0, 0];
        let has_entries = self.has_stored_pointers();
        if let (Some(address), false) = (self.uniform(node.inputs[2]).or(is_integer.then_some(0)), has_entries) {
            return node
                .outputs
                .iter()
                .zip(implied(self, address))
                .for_each(|(&out, value)| self.registers.set(out, Shape::uniform(value)));
        }
        let lanes = self.active.mask.clone();
        let recall = |lane: usize| {
            let address = self.value(node.inputs[2], lane);
            let holder = has_entries
                .then(|| self.pointee(&node.inputs, lane))
                .flatten()
                .map(|(object, offset)| self.holder(object, offset as u64, lane));
            match holder.and_then(|holder| self.with_shadow(holder, |pointers| pointers.get(&holder).copied())) {
                Some(stored) if stored.address != address => implied(self, address),
                Some(stored) if stored.owner.is_some_and(|owner| owner != (self.batch.index, lane)) => {
                    [tag::FOREIGN.into(), 0, 0]
                }
                Some(stored) => [stored.tag.into(), stored.member.0, stored.member.1],
                None => implied(self, address),
            }
        };
        let recalled: Vec<[u64; 3]> = lanes.iter().map(recall).collect();
        for (part, &out) in node.outputs.iter().enumerate() {
            self.registers.fill_from(out, &self.active, recalled.iter().map(|parts| parts[part]));
        }
    }

    /// What a child must be told of a word that its block captures, if that is a pointer whose address says too little.
    pub(in crate::machine) fn captured_pointer(&mut self, block: &Target, offset: u64) -> Option<CapturedPointer> {
        let (lane, start) = (self.active.first, block.low + offset);
        let address = self.peek(block.object.home, start, 8, lane);
        let holder = self.holder(block.id, start - block.object.start, lane);
        let stored = self.with_shadow(holder, |pointers| pointers.get(&holder).copied());
        let stored = stored.filter(|stored| stored.address == address);
        let id = tag::object(stored.map_or_else(|| self.stage.tag_at(address), |stored| stored.tag));
        let object = &self.stage.objects[id as usize];
        let base = match object.home {
            Home::Shared(_) if object.space != Space::Private => stored.map(|_| Some(object.address))?,
            Home::Nowhere if id != tag::FOREIGN => return None,
            _ => None,
        };
        Some(CapturedPointer { offset, address, base, member: stored.map_or((0, 0), |stored| stored.member) })
    }

    /// Follows a copy of `bytes`.
    pub(in crate::machine) fn copy_provenance(&mut self, target: &Target, source: &Target, bytes: u64) {
        if !self.has_stored_pointers() {
            return;
        }
        for lane in self.active.mask.clone().iter() {
            let [to, from] = [target, source].map(|side| self.offset(side, lane) - side.object.start);
            for shift in (from.wrapping_neg() % 8..bytes.saturating_sub(7)).step_by(8) {
                let (to, from) = (self.holder(target.id, to + shift, lane), self.holder(source.id, from + shift, lane));
                match self.with_shadow(from, |pointers| pointers.get(&from).copied()) {
                    Some(stored) => self.set_provenance(to, lane, stored, true),
                    None => drop(self.with_shadow(to, |pointers| pointers.remove(&to))),
                }
            }
        }
    }
}
