//! Runs a launch, and then the kernels that it and they enqueue, each once the events that it waits for are complete.
//!
//! Every flag of `enqueue_kernel` allows a child to start only after its parent has ended, so that is when they run.

mod heritage;
mod siblings;

use crate::plan::Variant;
use crate::stage::Stage;
use crate::{Argument, Control, Error, Launch, NdRange, Outcome, Program, Settings, Stop, StopCause, schedule};
pub use heritage::{CapturedPointer, Heritage};
use kernlens_evidence::{Crowd, Evidence, Fault, Kind};
use kernlens_ir::FunctionId;
use siblings::{Moment, Siblings, Timeline};
use std::collections::VecDeque;

pub struct Child {
    pub function: FunctionId,
    pub range: NdRange,
    /// The block, and then its local memory.
    pub arguments: Vec<Argument>,
    pub pointers: Vec<CapturedPointer>,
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
    /// The moments that its start follows; once it has started, those that its completion follows; and then that.
    follows: Vec<Moment>,
}

#[derive(Default)]
struct Family {
    events: Vec<Event>,
    ready: VecDeque<usize>,
    timeline: Timeline,
}

pub fn run(program: &Program, launch: &Launch, settings: &Settings, control: &Control) -> Result<Outcome, Error> {
    let mut reachable = Vec::new();
    let first = Heritage { events: 1, ..Heritage::default() };
    let (mut outcome, orders) = run_one(program, launch, settings, control, &first, |stage| {
        if stage.plan.enqueues {
            reachable = stage.reachable();
        }
    })?;
    if orders.is_empty() {
        return Ok(outcome);
    }
    let mut family = Family { events: vec![Event { unfinished: 1, ..Event::default() }], ..Family::default() };
    let (mut siblings, is_compared) = (Siblings::default(), settings.checks.has(Kind::DataRace));
    let moment = family.start(0);
    family.conclude(0, moment, orders);
    while outcome.stop.is_none()
        && let Some(event) = family.ready.pop_front()
    {
        let (moment, mut orders) = (family.start(event), Vec::new());
        if let Some(child) = family.events[event].child.take().filter(|_| !family.events[event].has_failed) {
            let Child { function, range, arguments, pointers, enqueued_by } = *child;
            let kernel = program.module.kernel_of(function).expect("the verifier checks it");
            let launch = Launch { reachable: &reachable, ..Launch::new(kernel, range, &arguments) };
            let heritage = Heritage { events: family.events.len(), pointers, is_compared };
            let later;
            (later, orders) = run_one(program, &launch, settings, control, &heritage, |stage| {
                if is_compared {
                    siblings.add(stage, &family.timeline, moment, enqueued_by);
                }
            })?;
            outcome.append(later);
        }
        family.conclude(event, moment, orders);
    }
    let races = siblings.into_races();
    outcome.occurrences.extend(races.iter().filter(|_| settings.occurrences > 0).cloned());
    outcome.evidence.extend(races);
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

/// Also returns the launch's orders. `look_back` is called once it has run.
fn run_one(
    program: &Program,
    launch: &Launch,
    settings: &Settings,
    control: &Control,
    heritage: &Heritage,
    look_back: impl FnOnce(&Stage),
) -> Result<(Outcome, Vec<Order>), Error> {
    let plan = program.plan(launch.kernel, Variant::of(launch, settings, control))?;
    let (stage, ending) =
        schedule::run(|may_be_trial| Stage::new(program, &plan, launch, settings, heritage, may_be_trial), control)?;
    look_back(&stage);
    Ok(ending)
}

impl Family {
    /// Makes the moment of an event's own work.
    fn start(&mut self, event: usize) -> Moment {
        let follows = &mut self.events[event].follows;
        let moment = self.timeline.add(std::mem::take(follows));
        follows.push(moment);
        moment
    }

    /// Takes in the orders of an event's own work, which has ended.
    fn conclude(&mut self, parent: usize, moment: Moment, orders: Vec<Order>) {
        let first = self.events.len();
        let mut released = Vec::new();
        for order in orders {
            match order {
                Order::After { event, awaited } if self.events[awaited].unfinished > 0 => {
                    self.events[event].awaited += 1;
                    self.events[awaited].dependents.push(event);
                }
                Order::After { event, awaited } => self.follow(event, awaited),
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
        (first..self.events.len()).chain(released).for_each(|event| {
            self.events[event].follows.push(moment);
            self.release(event);
        });
        let mut finished = Some(parent);
        while let Some(index) = finished.take() {
            let event = &mut self.events[index];
            event.unfinished -= 1;
            if event.unfinished == 0 {
                let completion = self.timeline.add(std::mem::take(&mut event.follows));
                event.follows.push(completion);
                let dependents = std::mem::take(&mut event.dependents);
                finished = event.parent;
                finished.into_iter().for_each(|parent| self.events[parent].follows.push(completion));
                for dependent in dependents {
                    self.follow(dependent, index);
                    self.release(dependent);
                }
            }
        }
    }

    /// `awaited` is complete.
    fn follow(&mut self, event: usize, awaited: usize) {
        let (has_failed, completion) = (self.events[awaited].has_failed, self.events[awaited].follows[0]);
        self.events[event].has_failed |= has_failed;
        self.events[event].follows.push(completion);
    }

    fn release(&mut self, event: usize) {
        self.events[event].awaited -= 1;
        if self.events[event].awaited == 0 {
            self.ready.push_back(event);
        }
    }
}
