//! Command queues, which decide what each command waits for.

use crate::host::hazards::Actor;
use crate::{Code, Context, Device, Event, Result, refusal};
use opencl_sys::*;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Queue {
    number: u64,
    pub context: Arc<Context>,
    flags: AtomicU64,
    /// As they were given, with the closing zero.
    pub properties: Vec<u64>,
    /// Of a device queue.
    pub size: u32,
    state: Mutex<State>,
}

/// Commands by number.
#[derive(Default)]
struct State {
    unfinished: BTreeMap<u64, Arc<Event>>,
    /// Every later command waits for it. In an in-order queue, each command is one.
    barrier: Option<u64>,
    /// Every command so far is one of these, or comes before one.
    latest: SmallVec<[u64; 2]>,
}

/// A command that is about to be enqueued.
pub struct Command {
    pub queue: Arc<Queue>,
    pub command_type: u32,
    pub wait_list: Vec<Arc<Event>>,
    pub is_blocking: bool,
}

impl Queue {
    pub fn new(context: Arc<Context>, flags: u64, properties: Vec<u64>, size: u32) -> Self {
        let queue = Self {
            number: Device::get().next_number(),
            context,
            flags: flags.into(),
            properties,
            size,
            state: Mutex::default(),
        };
        queue.context.concurrency.fetch_add(queue.concurrency(), Relaxed);
        queue
    }

    pub fn flags(&self) -> u64 {
        self.flags.load(Relaxed)
    }

    /// Waits for its commands first if their order changes, as OpenCL 1.0 has it.
    pub fn set_flags(&self, flags: u64) {
        if (flags ^ self.flags()) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish();
        }
        let _state = self.state.lock();
        self.context.concurrency.fetch_sub(self.concurrency(), Relaxed);
        self.flags.store(flags, Relaxed);
        self.context.concurrency.fetch_add(self.concurrency(), Relaxed);
    }

    pub fn is_on_device(&self) -> bool {
        self.flags() & CL_QUEUE_ON_DEVICE != 0
    }

    fn is_in_order(&self) -> bool {
        self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    fn concurrency(&self) -> usize {
        if self.is_on_device() { 0 } else { 2 - usize::from(self.is_in_order()) }
    }

    pub(crate) fn forget(&self, event: &Event) {
        let finished = self.state.lock().unfinished.remove(&event.number);
        drop(finished);
    }

    pub fn finish(&self) {
        let mut state = self.state.lock();
        let (unfinished, latest): (Vec<_>, _) = (state.unfinished.values().cloned().collect(), state.latest.clone());
        if unfinished.is_empty() {
            state.latest.clear();
        }
        drop(state);
        for event in unfinished {
            event.wait();
        }
        self.context.order.lock().settle(latest);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.concurrency.fetch_sub(self.concurrency(), Relaxed);
    }
}

impl Command {
    /// For a command that only orders others.
    pub fn do_nothing(self) -> Result<Arc<Event>> {
        self.submit(|_| Ok(()))
    }

    pub(crate) fn submit(
        self,
        work: impl FnOnce(&Actor) -> std::result::Result<(), Code> + Send + 'static,
    ) -> Result<Arc<Event>> {
        let Self { queue, command_type, wait_list, is_blocking } = self;
        let mut state = queue.state.lock();
        let number = Device::get().next_number();
        let ordered_queue = queue.is_in_order().then_some(queue.number);
        let actor = Actor { number, ordered_queue, caller: Default::default(), context: queue.context.clone() };
        if !state.unfinished.is_empty() || !wait_list.iter().all(|named| named.has_ended()) {
            actor.caller();
        }
        let event = Arc::new(Event::held(queue.clone(), command_type, Box::new(work), actor));

        let is_barrier = queue.is_in_order() || command_type == CL_COMMAND_BARRIER;
        let waits_for_all = queue.is_in_order()
            || (matches!(command_type, CL_COMMAND_BARRIER | CL_COMMAND_MARKER) && wait_list.is_empty());
        let mut awaited = if waits_for_all { std::mem::take(&mut state.latest) } else { SmallVec::new() };
        awaited.extend(state.barrier.filter(|barrier| !awaited.contains(barrier)));
        awaited.iter().filter_map(|number| state.unfinished.get(number)).for_each(|other| event.follow(other, false));
        wait_list.iter().for_each(|named| event.follow(named, true));
        awaited.extend(wait_list.iter().map(|named| named.number));
        queue.context.order.lock().add(number, awaited);
        state.latest.push(number);
        state.barrier = is_barrier.then_some(number).or(state.barrier);
        state.unfinished.insert(number, event.clone());
        drop(state);

        event.release();
        if is_blocking && event.wait() < 0 {
            return Err(
                refusal!(ExecStatusErrorForEventsInWaitList, "an event of `event_wait_list` has failed").probe()
            );
        }
        Ok(event)
    }
}
