//! Asynchronous copies.
//!
//! A copy moves its data at once. To the race checks it is an access by the whole group that lasts until it is waited
//! for, which is how touching its bytes too early is found.

use crate::findings::{Key, Spot};
use crate::machine::Machine;
use crate::machine::memory::locate::Target;
use crate::machine::memory::transfer::flat;
use crate::plan::{Node, Reg, Request};
use crate::races::{Footprint, Mark, Pattern, Sharing};
use crate::stage::Home;
use kernlens_evidence::{Access, Fault, Kind, Meeting};
use kernlens_lanes::{IntOp, Shape, Spare, Width};

/// One side of a copy: `count` elements, `step` bytes apart, from the target's offset on.
#[derive(Clone)]
struct Side<'a> {
    target: Target<'a>,
    count: u64,
    step: u64,
}

struct Copy<'a> {
    event: u64,
    /// Tells it from the batch's other copies.
    number: u32,
    spot: Spot,
    sides: Vec<Side<'a>>,
}

#[derive(Default)]
pub struct Copies<'a> {
    in_flight: Vec<Copy<'a>>,
    started: u32,
}

impl<'a> Machine<'a> {
    /// After a barrier, the copies that are under way are accesses of the new interval too.
    pub(in crate::machine) fn reopen_copies(&mut self, flags: u64) {
        let in_flight = std::mem::take(&mut self.copies.in_flight);
        for copy in &in_flight {
            let is_fenced = |side: &&Side| {
                side.target.object.watch.is_some_and(|watch| self.stage.watched[watch].fence & flags != 0)
            };
            copy.sides
                .iter()
                .filter(is_fenced)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|side| self.watch_side(copy, side));
        }
        self.copies.in_flight = in_flight;
    }

    /// With one active lane.
    pub(in crate::machine) fn start_copy(&mut self, node: &Node, element: u32) {
        let [count, target_stride, source_stride, mut event] =
            [4, 5, 6, 7].map(|input| self.value(node.inputs[input], self.active.first));
        if event != 0 && !self.copies.in_flight.iter().any(|copy| copy.event == event) {
            self.report(Kind::AsyncCopy, node.site, &self.first_lane(), |_, _| Fault::InvalidEvent);
        }
        self.copies.started += 1;
        if event == 0 {
            event = self.copies.started.into();
        }
        self.registers.set(node.outputs[0], Shape::uniform(event));
        let source = self.side(node, &node.inputs[2..], Access::read(element.into()), count, source_stride);
        let target = self.side(node, &node.inputs, Access::write(element.into()), count, target_stride);
        if let Some(target) = &target {
            self.move_elements(target, source.as_ref());
        }
        let copy = Copy {
            event,
            number: self.copies.started,
            spot: (node.site, self.context()),
            sides: source.into_iter().chain(target).collect(),
        };
        copy.sides.iter().for_each(|side| self.watch_side(&copy, side));
        self.copies.in_flight.push(copy);
    }

    /// The elements up to the first that faults, which is reported.
    fn side(&mut self, node: &Node, pointer: &[Reg], access: Access, count: u64, stride: u64) -> Option<Side<'a>> {
        let request = Request::new(node.site, pointer, Access { by_group: true, ..access }, access.size as u32);
        let (step, mut found) = (stride.saturating_mul(access.size), None);
        if count != 0 {
            self.for_each_target(&request, |_, target| found = Some(target.clone()));
        }
        let target = found?;
        let room = target.object.start + target.object.size - target.low - access.size;
        let fitting = room.checked_div(step).map_or(count, |steps| count.min(steps + 1));
        if fitting < count {
            self.sort_out(&Request { skip: fitting.saturating_mul(step).min(1 << 62), ..request }, &mut |_, _| {});
        }
        if target.object.is_traced && step != 0 {
            (1..fitting).for_each(|index| self.trace(&target, index * step));
        }
        Some(Side { target, count: fitting, step })
    }

    /// Elements that the source lacks become zeros.
    fn move_elements(&mut self, to: &Side, from: Option<&Side>) {
        let (lane, context) = (self.active.first, self.context());
        let (element, size) = (to.target.access.size, to.target.access.size.min(8) as u32);
        let count =
            if to.step == 0 { from.map_or(1, |from| if from.step == 0 { 1 } else { from.count }) } else { to.count };
        self.changes += u64::from(to.target.object.polled);
        for (index, part) in (0..count).flat_map(|index| (0..element).step_by(8).map(move |part| (index, part))) {
            let source = from
                .filter(|from| index < from.count)
                .map(|from| (&from.target, from.target.low + index * from.step + part));
            let value = source.map_or(0, |(source, offset)| self.peek(source.object.home, offset, size, lane));
            let unset = source.and_then(|(source, offset)| {
                Some(self.with_origin(self.unset_in(source.object.home, offset, size, lane)?, source, offset, context))
            });
            let (shift, home) = (index * to.step + part, to.target.object.home);
            if let Home::Private(index) = home {
                self.privates[index].poke(to.target.low + shift, size, lane, value, None);
            } else {
                self.prepare_to_write(&to.target, shift, size);
                flat(self.stage, &self.locals, home).region.write(to.target.low + shift, size, value);
            }
            unset.into_iter().for_each(|unset| self.store_unset(&to.target, to.target.low + shift, size, lane, unset));
        }
    }

    fn watch_side(&mut self, copy: &Copy, side: &Side) {
        let Side { target, count, step } = side;
        let Some(watch) = target.object.watch else { return };
        let (size, repeats) = (target.access.size, if *step == 0 { 1 } else { *count });
        let step = if repeats == 1 { 0 } else { *step };
        let footprint = Footprint {
            site: target.site,
            mark: if target.access.writes { Mark::Write } else { Mark::Read },
            size,
            pattern: Pattern::Affine { base: target.low as i64, strides: [0; 3] },
            repeats,
            step: step as i64,
            bounds: target.low..target.low + (repeats - 1) * step + size,
            lanes: kernlens_lanes::Active::new(self.first_lane(), &self.geometry),
            sharing: Sharing::Joint,
        };
        if let (Some(filter), around) = self.filter() {
            filter.push(watch, footprint, around);
        }
        if self.tracker.is_none() {
            return;
        }
        let witness = crate::races::Witness {
            spot: copy.spot,
            lane: self.geometry.lanes as u32 + copy.number,
            ..self.witness(target, target.access)
        };
        self.raced.clear();
        for offset in
            (0..repeats).flat_map(|index| (0..size).step_by(8).map(move |part| target.low + index * step + part))
        {
            self.track_one(target, (offset, size.min(8) as u32, 0), witness);
        }
    }

    pub(in crate::machine) fn wait_for_events(&mut self, node: &Node) {
        let count = self.value(node.inputs[2], self.active.first) as i32;
        let (address, event) =
            (self.registers.spare(Spare::Copied, Width::Wide), self.registers.spare(Spare::Loaded, Width::Wide));
        let mut awaited = Vec::new();
        for index in 0..count.max(0) as u64 {
            self.apply_by(IntOp::Add, address, node.inputs[1], index * 8);
            let mut is_readable = false;
            self.for_each_target(
                &Request::new(node.site, &[node.inputs[0], address], Access::read(8), 8),
                |machine, target| {
                    is_readable = true;
                    machine.read(target, 0, 8, event);
                    machine.require_agreement(node, Meeting::WaitEvents, &[event]);
                    machine.taints.clear(event);
                    awaited.push(machine.value(event, machine.active.first));
                },
            );
            self.taints.clear(address);
            if !is_readable {
                break;
            }
        }
        // Zero is what an event holds before it is given a copy, and waiting for it does no harm.
        if awaited.iter().any(|&event| event != 0 && !self.copies.in_flight.iter().any(|copy| copy.event == event)) {
            self.report(Kind::AsyncCopy, node.site, &self.first_lane(), |_, _| Fault::InvalidEvent);
        }
        self.copies.in_flight.retain(|copy| !awaited.contains(&copy.event));
    }

    pub(in crate::machine) fn report_unwaited_copies(&mut self) {
        for copy in std::mem::take(&mut self.copies.in_flight) {
            self.record(Key::at(Kind::AsyncCopy, copy.spot), 0, 1, |_| Fault::CopyNeverWaited);
        }
    }
}
