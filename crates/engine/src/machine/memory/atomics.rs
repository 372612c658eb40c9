//! Atomic operations. The lanes of a batch take their turns in order.

use super::locate::Target;
use super::transfer::flat;
use crate::machine::Machine;
use crate::machine::combine::combined;
use crate::memory::Unset;
use crate::plan::{Node, Reg, Request};
use crate::races::{Effect, Mark, Sharing, Step};
use crate::stage::Home;
use kernlens_evidence::{Access, Kind, Usage};
use kernlens_ir::{Atomic, Combine, Scalar, scope};
use kernlens_lanes::{Mask, Operation, Shape, Spare, Width};

/// With more failures than this in one step, lanes are better off retrying one at a time.
const CONTENDED_LANES: usize = 16;

/// What an atomic leaves in memory.
#[inline(always)]
fn updated(atomic: Atomic, scalar: Scalar, old: u64, operand: u64, expected: u64) -> u64 {
    match atomic {
        Atomic::Load => old,
        Atomic::CompareExchange if old != expected => old,
        Atomic::Store | Atomic::Exchange | Atomic::CompareExchange => operand,
        Atomic::Combine(combine) => combined(combine, scalar, old, operand),
    }
}

#[derive(Clone, Copy)]
struct Update {
    atomic: Atomic,
    scalar: Scalar,
    operand: Reg,
    expected: Reg,
    order: Reg,
    scope: Reg,
    /// Of a compare-and-swap that fails.
    failure_order: Reg,
}

impl Machine<'_> {
    pub(in crate::machine) fn atomic(&mut self, node: &Node, atomic: Atomic, scalar: Scalar) {
        let access = Access { writes: atomic != Atomic::Load, atomic: true, ..Access::read(scalar.bytes().into()) };
        let request =
            Request { reads: atomic != Atomic::Store, ..Request::new(node.site, &node.inputs, access, scalar.bytes()) };
        // An operand that the atomic lacks is stood in for by its order.
        let [order, scope, operand, expected, failure_order] =
            [2, 3, 4, 5, 6].map(|input| *node.inputs.get(input).unwrap_or(&node.inputs[2]));
        let (update, out) =
            (Update { atomic, scalar, operand, expected, order, scope, failure_order }, node.outputs[0]);
        if self.locate(&request, |machine, target| machine.update(target, update, out)) {
            return;
        }
        self.registers.set(out, Shape::uniform(0));
        let old = self.registers.spare(Spare::Loaded, self.registers.width(out));
        self.sort_out(&request, &mut |machine, target| {
            machine.update(target, update, old);
            machine.merge(out, old, &machine.active.mask.clone());
            machine.taints.clear(old);
        });
    }

    fn update(&mut self, target: &Target, update: Update, out: Reg) {
        let (home, size) = (target.object.home, update.scalar.bytes());
        match self.uniform(update.scope) {
            Some(scope::DEVICE | scope::ALL_DEVICES) => self.watch(target, 0..size.into(), Mark::Commuting),
            Some(scope::WORK_GROUP) if !self.stage.is_trial || matches!(home, Home::Local(_)) => {
                self.watch_as(target, 0..size.into(), Mark::Commuting, Sharing::WithinGroup)
            }
            _ => self.watch(target, 0..size.into(), Mark::Write),
        }
        let is_private = matches!(home, Home::Private(_));
        let has_unset = self.taints.any()
            && [update.operand, update.expected].iter().any(|&input| self.taints.lanes(input).is_some());
        if self.active.count > 1 && (is_private || has_unset || !self.is_set(target, 0, size)) {
            return self.update_lane_by_lane(target, update, out);
        }
        let was_unset = if self.active.count == 1 {
            self.unset_in(home, self.offset(target, self.active.first), size, self.active.first)
        } else {
            None
        };
        let changed = match home {
            Home::Private(index) => {
                let (lane, offset) = (self.active.first, self.offset(target, self.active.first));
                let old = self.peek(home, offset, size, lane);
                let new = updated(
                    update.atomic,
                    update.scalar,
                    old,
                    self.value(update.operand, lane),
                    self.value(update.expected, lane),
                );
                self.privates[index].poke(offset, size, lane, new, None);
                self.registers.set(out, Shape::uniform(old));
                new != old
            }
            _ => {
                if target.access.writes {
                    self.prepare_to_write(target, 0, size);
                }
                match (update.atomic, update.scalar) {
                    (Atomic::Combine(combine), Scalar::I32) if self.active.count > 1 && !self.is_contested(home) => {
                        self.combine_integers(target, combine, update.operand, out, None)
                    }
                    (Atomic::Combine(combine), Scalar::I32)
                        if self.active.count > 1
                            && let Some(tally) = self.open_tally(target, combine) =>
                    {
                        self.combine_integers(target, combine, update.operand, out, Some(tally))
                    }
                    _ => self.update_flat(target, update, out),
                }
            }
        };
        if target.object.polled {
            self.changes += u64::from(changed);
            self.waiting.note_atomic(self.value(out, self.active.first), changed);
        }
        if let Atomic::Combine(combine) = update.atomic
            && update.scalar.is_float()
            && self.stage.checks.has(Kind::FpException)
            && was_unset.is_none()
            && !has_unset
        {
            for lane in self.active.mask.clone().iter() {
                let operands = [out, update.operand].map(|register| self.value(register, lane));
                self.check_combined(target.site, lane, combine, update.scalar, operands);
            }
        }
        if was_unset.is_some() || has_unset {
            self.follow_unset(target, update, out, was_unset);
        }
        if update.atomic == Atomic::CompareExchange && self.active.count > CONTENDED_LANES && target.single().is_some()
        {
            self.waiting.is_contended = self
                .active
                .mask
                .iter()
                .filter(|&lane| self.value(out, lane) != self.value(update.expected, lane))
                .count()
                > CONTENDED_LANES;
        }
        if self.tracker.is_some() {
            self.track_atomic(target, update, out);
        } else if self.pass.words.is_some() && !is_private {
            self.lock_with(target, update, out);
        }
    }

    /// Like [`Self::update_flat`], with a loop for each of the commonest atomics, in memory that no other thread uses.
    #[inline(never)]
    fn combine_integers(
        &mut self,
        target: &Target,
        combine: Combine,
        operand: Reg,
        out: Reg,
        tally: Option<usize>,
    ) -> bool {
        [target.address, operand].into_iter().for_each(|register| self.registers.expand(register, &self.geometry));
        let tally = tally.and_then(|index| self.tallies[index].as_ref());
        let region = tally.map_or(&flat(self.stage, &self.locals, target.object.home).region, |tally| &tally.region);
        let mut old = self.registers.take(out);
        let (addresses, operands) = (self.registers.lanes(target.address), self.registers.lanes(operand));
        macro_rules! each {
            ($combine:expr) => {
                region.combine_each((addresses, target.bias), operands, &self.active, &mut old, |old, operand| {
                    combined($combine, Scalar::I32, old.into(), operand.into()) as u32
                })
            };
        }
        let changed = match combine {
            Combine::Add => each!(Combine::Add),
            Combine::Sub => each!(Combine::Sub),
            Combine::Or => each!(Combine::Or),
            Combine::Min { signed } => each!(Combine::Min { signed }),
            Combine::Max { signed } => each!(Combine::Max { signed }),
            _ => each!(combine),
        };
        self.registers.put(out, old);
        changed
    }

    /// Returns whether memory changed.
    #[inline(never)]
    fn update_flat(&mut self, target: &Target, update: Update, out: Reg) -> bool {
        let Update { atomic, scalar, operand, expected, .. } = update;
        let (region, size) = (&flat(self.stage, &self.locals, target.object.home).region, scalar.bytes());
        let (geometry, same_operand, mut changed) = (&self.geometry, self.uniform(operand), false);
        let mut step = std::convert::identity(
            #[inline(always)]
            |registers: &kernlens_lanes::Registers, lane: usize, old: u64| {
                let expected =
                    if atomic == Atomic::CompareExchange { registers.value(expected, lane, geometry) } else { 0 };
                let new = updated(
                    atomic,
                    scalar,
                    old,
                    same_operand.unwrap_or_else(|| registers.value(operand, lane, geometry)),
                    expected,
                );
                changed |= new != old;
                new
            },
        );
        match (target.single(), self.is_contested(target.object.home)) {
            // All the turns on one value are one step for other threads.
            (Some(offset), true) => region.update(offset, size, |mut value| {
                self.registers.fill(out, &self.active, |registers, lane| {
                    let old = value;
                    value = step(registers, lane, old);
                    old
                });
                value
            }),
            (None, true) => self.registers.fill(out, &self.active, |registers, lane| {
                let mut found = 0;
                region.update(target.offsets(registers, 0).at(lane, geometry), size, |old| {
                    found = old;
                    step(registers, lane, old)
                });
                found
            }),
            (_, false) => {
                let mut old = self.registers.take(out);
                let (registers, offsets) = (&self.registers, target.offsets(&self.registers, 0));
                region.update_each(
                    size,
                    offsets,
                    &self.active.mask,
                    geometry,
                    &mut old,
                    #[inline(always)]
                    |lane, old| step(registers, lane, old),
                );
                self.registers.put(out, old);
            }
        }
        changed
    }

    #[cold]
    fn update_lane_by_lane(&mut self, target: &Target, update: Update, out: Reg) {
        let old = self.registers.spare(Spare::Copied, self.registers.width(out));
        for lane in self.active.mask.clone().iter() {
            let alone = Mask::span(self.geometry.lanes, lane..lane + 1);
            self.with_lanes(alone.clone(), |machine| machine.update(target, update, old));
            self.merge(out, old, &alone);
            self.taints.clear(old);
        }
    }

    /// For one active lane, whose atomic has been carried out as if everything were set.
    fn follow_unset(&mut self, target: &Target, update: Update, out: Reg, was_unset: Option<Unset>) {
        let (lane, size) = (self.active.first, update.scalar.bytes());
        let offset = self.offset(target, lane);
        let old = was_unset.map(|unset| self.with_origin(unset, target, offset, self.context()));
        let [operand, expected] = [update.operand, update.expected].map(|input| self.taints.at(input, lane).copied());
        old.into_iter().for_each(|old| self.taints.set(out, lane, old));
        let stored = match update.atomic {
            Atomic::Load => return,
            Atomic::Store | Atomic::Exchange => operand,
            Atomic::CompareExchange => {
                if let Some(compared) = old.or(expected) {
                    self.report_unset_value(compared, target.site, lane, &|_, _| Usage::Argument("a compare-and-swap"));
                    self.taints.clear(out);
                }
                operand.filter(|_| self.value(out, lane) == self.value(update.expected, lane))
            }
            atomic => old.or(operand).map(|source| {
                let op = match atomic {
                    Atomic::Combine(Combine::And) => kernlens_lanes::IntOp::And,
                    Atomic::Combine(Combine::Or) => kernlens_lanes::IntOp::Or,
                    Atomic::Combine(Combine::Xor) => kernlens_lanes::IntOp::Xor,
                    _ => return Unset { bits: u64::MAX, is_padding: false, ..source },
                };
                let (values, unset) = (
                    [self.value(out, lane), self.value(update.operand, lane), 0],
                    [old, operand, None].map(|unset| unset.map_or(0, |unset| unset.bits)),
                );
                Unset {
                    bits: crate::machine::unset::taint_rules::unset_bits(
                        Operation::Int(op, Width::Wide),
                        values,
                        unset,
                    )
                    .0,
                    ..source
                }
            }),
        };
        stored.into_iter().for_each(|unset| self.store_unset(target, offset, size, lane, unset));
    }

    #[inline(never)]
    fn lock_with(&mut self, target: &Target, update: Update, out: Reg) {
        let Update { atomic, scalar, operand, expected, order, scope, .. } = update;
        let changes = |lane| {
            let old = self.value(out, lane);
            (atomic != Atomic::CompareExchange || old == self.value(expected, lane))
                && updated(atomic, scalar, old, self.value(operand, lane), old) != old
        };
        let (effect, counts) = match atomic {
            Atomic::Store => (Effect::Store, self.active.mask.clone()),
            _ if !target.object.polled => (Effect::Load, Mask::none(self.geometry.lanes)),
            Atomic::Load => (Effect::Load, self.active.mask.clone()),
            _ => (Effect::Update, self.active.mask.filter(changes)),
        };
        self.show_atomic_to_locks(target, ([order, scope], effect), &counts);
    }

    fn track_atomic(&mut self, target: &Target, update: Update, out: Reg) {
        let (mut witness, home) = (self.witness(target, target.access), target.object.home);
        for lane in self.active.mask.clone().iter() {
            let failed =
                update.atomic == Atomic::CompareExchange && self.value(out, lane) != self.value(update.expected, lane);
            let (offset, scope) = (self.offset(target, lane), self.value(update.scope, lane));
            let order = self.value(if failed { update.failure_order } else { update.order }, lane);
            (witness.lane, witness.access.writes, witness.scope) =
                (lane as u32, target.access.writes && !failed, scope as u8);
            let step =
                Step { batch: witness.batch, lane: witness.lane, time: witness.time, spot: witness.spot, order, scope };
            let location = (home, if let Home::Shared(_) = home { 0 } else { witness.batch }, offset);
            let orders = if let Home::Private(_) = home { 0 } else { u64::MAX };
            // What it acquires does not order the atomic itself: nothing kept it from coming sooner.
            self.track_one(target, (offset, update.scalar.bytes(), 0), witness);
            if update.atomic != Atomic::Store {
                self.orders(orders).for_each(|order| order.read(location, step));
            }
            if witness.access.writes {
                self.orders(orders).for_each(|order| order.write(location, step, update.atomic != Atomic::Store));
            }
        }
        self.meetings.time += 1;
    }
}
