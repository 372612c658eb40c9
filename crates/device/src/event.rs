//! Events, and the running of the commands that they stand for.

use crate::host::hazards::Actor;
use crate::{Caller, Code, Context, Device, Queue, Record, Result, process, require};
use kernlens_evidence::Kind;
use kernlens_report::Finding;
use opencl_sys::{CL_COMMAND_USER, CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

/// After this, a wait looks whether it can ever end.
const LONG_WAIT: Duration = Duration::from_millis(250);

pub(crate) type Work = Box<dyn FnOnce(&Actor) -> std::result::Result<(), Code> + Send>;
type Callback = Box<dyn FnOnce(i32) + Send>;

pub struct Event {
    pub(crate) number: u64,
    pub context: Arc<Context>,
    /// A user event has none.
    pub queue: Option<Arc<Queue>>,
    pub command_type: u32,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// Counts down to `CL_COMPLETE`; a failure is negative.
    status: i32,
    /// When it reached each status, by status.
    times: [u64; 4],
    work: Option<(Work, Actor)>,
    awaited: usize,
    is_doomed: bool,
    /// Each with whether it named this event, and so shares a failure.
    dependents: Vec<(Arc<Event>, bool)>,
    callbacks: Vec<(i32, Callback)>,
}

impl Event {
    pub fn user(context: Arc<Context>) -> Self {
        let (number, state) = (Device::get().next_number(), State { status: CL_SUBMITTED, ..State::default() });
        Self { number, context, queue: None, command_type: CL_COMMAND_USER, state: state.into(), ended: Condvar::new() }
    }

    /// It does not run before [`Self::release`].
    pub(crate) fn held(queue: Arc<Queue>, command_type: u32, work: Work, actor: Actor) -> Self {
        let (number, context, times) = (actor.number, queue.context.clone(), [Device::get().time(); 4]);
        let state = State { status: CL_QUEUED, times, work: Some((work, actor)), awaited: 1, ..State::default() };
        Self { number, context, queue: Some(queue), command_type, state: state.into(), ended: Condvar::new() }
    }

    pub(crate) fn follow(self: &Arc<Self>, earlier: &Self, is_named: bool) {
        let mut theirs = earlier.state.lock();
        let mut ours = self.state.lock();
        ours.is_doomed |= is_named && theirs.status < 0;
        if theirs.status > CL_COMPLETE {
            ours.awaited += 1;
            theirs.dependents.push((self.clone(), is_named));
        }
    }

    pub(crate) fn release(self: &Arc<Self>) {
        Self::run_released([(self.clone(), false)].into());
    }

    /// Takes one awaited event off each, runs those that then have none, and goes on with their dependents.
    fn run_released(mut released: VecDeque<(Arc<Self>, bool)>) {
        while let Some((event, is_doomed)) = released.pop_front() {
            let mut state = event.state.lock();
            state.awaited -= 1;
            state.is_doomed |= is_doomed;
            let (is_ready, is_doomed) = (state.awaited == 0, state.is_doomed);
            let Some((work, actor)) = state.work.take_if(|_| is_ready) else { continue };
            drop(state);
            let result = if is_doomed {
                drop(work);
                Err(Code::ExecStatusErrorForEventsInWaitList)
            } else {
                event.advance(CL_RUNNING);
                catch_unwind(AssertUnwindSafe(|| work(&actor))).unwrap_or_else(|_| {
                    let message = format!("internal error in a command of {}", actor.caller().call);
                    Device::get().record(Record::Failure { message, is_ours: true });
                    Err(Code::OutOfResources)
                })
            };
            released.extend(event.advance(result.map_or_else(|code| code as i32, |()| CL_COMPLETE)));
        }
    }

    /// Returns the dependents, each with whether it is doomed, if this is the end.
    fn advance(&self, status: i32) -> Vec<(Arc<Self>, bool)> {
        let (mut state, now) = (self.state.lock(), Device::get().time());
        let passed = status.max(0) as usize..state.status.max(0) as usize;
        state.times[passed].fill(now);
        state.status = status;
        let mut due: Vec<_> = state.callbacks.extract_if(.., |(trigger, _)| *trigger >= status).collect();
        let dependents = if status <= CL_COMPLETE { std::mem::take(&mut state.dependents) } else { Vec::new() };
        drop(state);
        if status <= CL_COMPLETE {
            self.queue.iter().for_each(|queue| queue.forget(self));
            self.ended.notify_all();
        }
        due.sort_by_key(|&(trigger, _)| -trigger);
        due.into_iter().for_each(|(trigger, callback)| self.call(callback, trigger, status));
        dependents.into_iter().map(|(event, is_named)| (event, is_named && status < 0)).collect()
    }

    fn call(&self, callback: Callback, trigger: i32, status: i32) {
        if trigger == CL_COMPLETE {
            self.settle();
        }
        callback(if status < 0 { status } else { trigger });
    }

    pub fn on_status(&self, trigger: i32, callback: impl FnOnce(i32) + Send + 'static) {
        let mut state = self.state.lock();
        let status = state.status;
        if status > trigger {
            return state.callbacks.push((trigger, Box::new(callback)));
        }
        drop(state);
        self.call(Box::new(callback), trigger, status);
    }

    pub fn set_user_status(&self, status: i32) -> Result {
        require!(self.queue.is_none(), InvalidEvent, "`event` is not a user event");
        require!(status <= CL_COMPLETE, InvalidValue, "`execution_status` is {status}, not CL_COMPLETE or negative");
        let was_set = std::mem::replace(&mut self.state.lock().is_doomed, true);
        require!(!was_set, InvalidOperation, "the status of `event` has been set already");
        Self::run_released(self.advance(status).into());
        Ok(())
    }

    /// The host learns that it has ended.
    fn settle(&self) {
        self.context.order.lock().settle([self.number]);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.state.lock().status <= CL_COMPLETE
    }

    /// For the host, which then knows it.
    pub fn status(&self) -> i32 {
        let status = self.state.lock().status;
        if status <= CL_COMPLETE {
            self.settle();
        }
        status
    }

    /// When it was queued, submitted, started and ended.
    pub fn times(&self) -> [u64; 4] {
        let times = self.state.lock().times;
        [CL_QUEUED, CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].map(|status| times[status as usize])
    }

    /// Returns the status that it ends with.
    pub fn wait(&self) -> i32 {
        let is_pending = |state: &mut State| state.status > CL_COMPLETE;
        while self.ended.wait_while_for(&mut self.state.lock(), is_pending, LONG_WAIT).timed_out() {
            // In this order, since a thread may end the event and then itself.
            if process::has_one_thread() && !self.has_ended() && Device::get().checks_own_rule(Kind::Deadlock) {
                end_deadlocked();
            }
        }
        self.status()
    }
}

/// Only a user event holds a command back, and no thread is left to set it.
fn end_deadlocked() -> ! {
    let (device, caller) = (Device::get(), Caller::here());
    let message = format!("{} waits for a user event that no other thread is there to set", caller.describe());
    device.report(Finding {
        rule: Some("user-event".into()),
        locations: Vec::from_iter(caller.location("waits here")),
        notes: vec!["the process was ended, since it could never go on".into()],
        help: Some("call clSetUserEventStatus before this call".into()),
        ..Finding::of_host(Kind::Deadlock, message)
    });
    device.close();
    process::exit_at_once(1)
}
