//! Runs a launch, and then the kernels that it and they enqueue, each once the events that it waits for are complete.
//!
//! Every flag of `enqueue_kernel` allows a child to start only after its parent has ended, so that is when they run.

use crate::plan::Variant;
use crate::stage::Stage;
use crate::{
    Argument, Control, Error, Launch, NdRange, Outcome, Program, Reachable, Settings, Stop, StopCause, schedule,
};
use kernlens_evidence::{Crowd, Evidence, Fault, Kind};
use kernlens_ir::FunctionId;
use std::collections::VecDeque;

pub struct Child {
    pub function: FunctionId,
    pub range: NdRange,
    /// The block, and then its local memory.
    pub arguments: Vec<Argument>,
    pub enqueued_by: Crowd,
}

/// What a kernel asks for. The first three each make the next event.
pub enum Order {
    Enqueue(Box<Child>),
    Marker,
    UserEvent,
    After { event: usize, awaited: usize },
    SetStatus { event: usize, failed: bool },
}

/// The orders of one run of a launch.
#[derive(Default)]
pub struct Orders {
    pub list: Vec<Order>,
    /// Events are numbered through the whole family. Number zero is the launch that the host made.
    pub events: usize,
}

#[derive(Default)]
struct Event {
    child: Option<Box<Child>>,
    /// How many events it waits for before it starts. A user event also waits for its status.
    awaited: usize,
    dependents: Vec<usize>,
    parent: Option<usize>,
    /// Itself, and each of its children that is not complete.
    unfinished: usize,
    is_users: bool,
    has_failed: bool,
}

#[derive(Default)]
struct Family {
    events: Vec<Event>,
    ready: VecDeque<usize>,
}

pub fn run(program: &Program, launch: &Launch, settings: &Settings, control: &Control) -> Result<Outcome, Error> {
    let (mut outcome, orders, reachable) = run_one(program, launch, settings, control, 1)?;
    if orders.is_empty() {
        return Ok(outcome);
    }
    let mut family = Family { events: vec![Event { unfinished: 1, ..Event::default() }], ..Family::default() };
    family.conclude(0, orders);
    while outcome.stop.is_none()
        && let Some(event) = family.ready.pop_front()
    {
        let mut orders = Vec::new();
        if let Some(child) = family.events[event].child.take().filter(|_| !family.events[event].has_failed) {
            let kernel = program.module.kernel_of(child.function).expect("the verifier checks it");
            let launch = Launch { reachable: &reachable, ..Launch::new(kernel, child.range, &child.arguments) };
            let later;
            (later, orders, _) = run_one(program, &launch, settings, control, family.events.len())?;
            outcome.append(later);
        }
        family.conclude(event, orders);
    }
    if let Some(child) = family.events.into_iter().find_map(|event| event.child).filter(|_| outcome.stop.is_none()) {
        let Crowd { place, first: item, .. } = child.enqueued_by.clone();
        let fault = Fault::Deadlock { waiting: vec![child.enqueued_by], groups_not_started: 0 };
        outcome.evidence.extend(settings.checks.has(Kind::Deadlock).then_some(Evidence {
            fault,
            place,
            item,
            count: 1,
            count_is_lower_bound: false,
        }));
        outcome.stop = Some(Stop::new(StopCause::Deadlock));
    }
    Ok(outcome)
}

/// Also returns the launch's orders, and if it has any the memory that its children may reach.
fn run_one(
    program: &Program,
    launch: &Launch,
    settings: &Settings,
    control: &Control,
    events: usize,
) -> Result<(Outcome, Vec<Order>, Vec<Reachable>), Error> {
    let plan = program.plan(launch.kernel, Variant::of(launch, settings, control))?;
    let stage = Stage::new(program, &plan, launch, settings, events)?;
    let (outcome, orders) = schedule::run(&stage, control);
    let reachable = if orders.is_empty() { Vec::new() } else { stage.reachable() };
    Ok((outcome, orders, reachable))
}

impl Family {
    /// Takes in the orders of an event's own work, which has ended.
    fn conclude(&mut self, parent: usize, orders: Vec<Order>) {
        let first = self.events.len();
        let mut released = Vec::new();
        for order in orders {
            match order {
                Order::After { event, awaited } if self.events[awaited].unfinished > 0 => {
                    self.events[event].awaited += 1;
                    self.events[awaited].dependents.push(event);
                }
                Order::After { event, awaited } => self.events[event].has_failed |= self.events[awaited].has_failed,
                Order::SetStatus { event, failed } if std::mem::take(&mut self.events[event].is_users) => {
                    self.events[event].has_failed = failed;
                    released.push(event);
                }
                Order::SetStatus { .. } => {}
                Order::UserEvent => {
                    self.events.push(Event { awaited: 2, unfinished: 1, is_users: true, ..Event::default() })
                }
                Order::Enqueue(_) | Order::Marker => {
                    let child = if let Order::Enqueue(child) = order { Some(child) } else { None };
                    self.events.push(Event {
                        child,
                        awaited: 1,
                        unfinished: 1,
                        parent: Some(parent),
                        ..Event::default()
                    });
                    self.events[parent].unfinished += 1;
                }
            }
        }
        // Each new event has waited for this launch to end.
        (first..self.events.len()).chain(released).for_each(|event| self.release(event));
        let mut finished = Some(parent);
        while let Some(index) = finished.take() {
            let event = &mut self.events[index];
            event.unfinished -= 1;
            if event.unfinished == 0 {
                let (has_failed, dependents) = (event.has_failed, std::mem::take(&mut event.dependents));
                finished = event.parent;
                for dependent in dependents {
                    self.events[dependent].has_failed |= has_failed;
                    self.release(dependent);
                }
            }
        }
    }

    fn release(&mut self, event: usize) {
        self.events[event].awaited -= 1;
        if self.events[event].awaited == 0 {
            self.ready.push_back(event);
        }
    }
}
