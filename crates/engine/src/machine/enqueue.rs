//! Takes down what a kernel enqueues, for [`crate::family`] to run.

use super::Machine;
use crate::family::{CapturedPointer, Child, Order};
use crate::plan::{Node, Request};
use crate::{Argument, Buffer, BufferView, Contents, Limits, NdRange};
use kernlens_evidence::{Access, Crowd, Usage};
use kernlens_ir::{DeviceOp, FunctionId};
use kernlens_lanes::Mask;
use std::sync::Arc;

impl Machine<'_> {
    pub(super) fn device(&mut self, node: &Node, op: DeviceOp) {
        node.inputs
            .iter()
            .for_each(|&input| self.report_unset(input, node.site, |_, _| Usage::Argument("device-side enqueue")));
        let mut results = Vec::new();
        for lane in self.active.mask.clone().iter() {
            self.with_lanes(Mask::span(self.geometry.lanes, lane..lane + 1), |machine| {
                results.push(machine.order(node, op).unwrap_or(0))
            });
        }
        node.outputs.iter().for_each(|&out| self.registers.fill_from(out, &self.active, results.iter().copied()));
    }

    /// For one active lane.
    fn order(&mut self, node: &Node, op: DeviceOp) -> Option<u64> {
        let values: Vec<_> = node.inputs.iter().map(|&input| self.value(input, self.active.first)).collect();
        let child =
            if let DeviceOp::Enqueue(function) = op { Some(self.child(node, function, &values[2..])?) } else { None };
        let mut orders = self.pass.orders.lock().expect("no thread panicked");
        let event = |index: usize| Some(values[index] as usize).filter(|event| (1..orders.events).contains(event));
        let order = match op {
            DeviceOp::IsValid => return event(0).map(|_| 1),
            DeviceOp::After => Order::After { event: event(0)?, awaited: event(1)? },
            DeviceOp::SetStatus => Order::SetStatus { event: event(0)?, failed: (values[1] as i64) < 0 },
            _ if orders.events as u64 > Limits::MAX_DEVICE_EVENTS => return None,
            DeviceOp::Enqueue(_) => Order::Enqueue(Box::new(child?)),
            DeviceOp::Marker => Order::Marker,
            DeviceOp::UserEvent => Order::UserEvent,
        };
        orders.list.push(order);
        orders.events += node.outputs.len();
        Some(orders.events as u64 - 1)
    }

    /// `None` if it cannot be launched.
    fn child(&mut self, node: &Node, function: FunctionId, values: &[u64]) -> Option<Child> {
        let (kernel, limits) = (self.stage.program.module.kernel_of(function)?, &self.stage.limits);
        let triple = |start: usize| [0, 1, 2].map(|axis| values[start + axis]);
        let mut range =
            NdRange { dimensions: values[0] as u32, offset: triple(1), global: triple(4), local: triple(7) };
        if range.local.contains(&0) {
            range.choose_local(limits);
        }
        let local_sizes = &values[10..];
        let fits = local_sizes.iter().fold(0u64, |total, &size| total.saturating_add(size)) <= limits.local_memory;
        let is_valid = fits
            && !local_sizes.contains(&0)
            && (1..=3).contains(&range.dimensions)
            && local_sizes.len() + 1 == kernel.parameters.len();
        range.check(kernel, limits).ok().filter(|()| is_valid)?;

        let (block, pointers) = self.capture(node)?;
        let arguments = [Argument::Buffer(BufferView::whole(Arc::new(block)))]
            .into_iter()
            .chain(local_sizes.iter().map(|&size| Argument::Local(size)));
        let enqueued_by = Crowd {
            place: self.stage.place(node.site, self.context()),
            first: self.work_item(self.active.first),
            count: 1,
        };
        Some(Child { function, range, arguments: arguments.collect(), pointers, enqueued_by })
    }

    /// Copies the block, with its unset bytes and what is known of its pointers.
    fn capture(&mut self, node: &Node) -> Option<(Buffer, Vec<CapturedPointer>)> {
        let (lane, mut size, mut captured) = (self.active.first, None, None);
        let request = |size| Request::new(node.site, &node.inputs, Access::read(size), 1);
        // It starts with its own size.
        self.for_each_target(&request(4), |machine, block| {
            size = Some(machine.peek(block.object.home, block.low, 4, lane))
        });
        let size = size?;
        self.for_each_target(&request(size), |machine, block| {
            let Ok(copy) = Buffer::new(size, Contents::Unset) else { return };
            let (home, offsets) = (block.object.home, block.low..block.low + size);
            copy.write(0, &offsets.clone().map(|offset| machine.peek(home, offset, 1, lane) as u8).collect::<Vec<_>>());
            let is_unset = |&offset: &u64| {
                machine.unset_in(home, offset, 1, lane).is_some_and(|unset| unset.bits == 0xff && !unset.is_padding)
            };
            offsets.filter(is_unset).for_each(|offset| copy.mark_unset(offset - block.low..offset - block.low + 1));
            captured =
                Some((copy, (0..size / 8).filter_map(|word| machine.captured_pointer(block, 8 * word)).collect()));
        });
        captured
    }
}
