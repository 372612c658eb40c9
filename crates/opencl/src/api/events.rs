//! Events, markers and barriers.

use super::commands::events;
use super::prelude::*;
use crate::callbacks::OnEvent;
use crate::notifier;
use kernlens_device::Event;

#[entry(errcode)]
fn clCreateUserEvent(context: Arc<Context>) -> Result<Pointer> {
    Ok(Pointer::new(Event::user(context)))
}

#[entry]
fn clSetUserEventStatus(event: Arc<Event>, execution_status: i32) -> Result {
    event.set_user_status(execution_status)
}

reference_counting!(Event, event, clRetainEvent, clReleaseEvent);

#[entry]
fn clWaitForEvents(num_events: u32, event_list: Ptr<Handle>) -> Result {
    let events = events(num_events, event_list)?;
    let is_one_context = events.iter().all(|event| Arc::ptr_eq(&event.context, &events[0].context));
    require!(is_one_context, InvalidContext, "the events of `event_list` are of different contexts");
    let worst = events.iter().map(|event| event.wait()).min();
    notifier::catch_up();
    match worst {
        // The failure itself has been reported, or was the program's wish.
        Some(..0) => Err(refusal!(ExecStatusErrorForEventsInWaitList, "an event of `event_list` has failed").probe()),
        _ => Ok(()),
    }
}

#[entry]
fn clGetEventInfo(event: Arc<Event>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let info = match name {
        CL_EVENT_COMMAND_QUEUE => Info::handle(event.queue.as_ref()),
        CL_EVENT_CONTEXT => Info::handle(&event.context),
        CL_EVENT_COMMAND_TYPE => Info::word(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::of(event.status()),
        CL_EVENT_REFERENCE_COUNT => Info::references(&event),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clGetEventProfilingInfo(event: Arc<Event>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let is_profiled = event.queue.as_ref().is_some_and(|queue| queue.flags() & CL_QUEUE_PROFILING_ENABLE != 0);
    require!(is_profiled, ProfilingInfoNotAvailable, "`event` is not of a queue with CL_QUEUE_PROFILING_ENABLE");
    require!(event.status() == CL_COMPLETE, ProfilingInfoNotAvailable, "`event` is not complete");
    let [queued, submitted, started, ended] = event.times();
    let time = match name {
        CL_PROFILING_COMMAND_QUEUED => queued,
        CL_PROFILING_COMMAND_SUBMIT => submitted,
        CL_PROFILING_COMMAND_START => started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ended,
        _ => return Err(info::unknown(name)),
    };
    Info::wide(time).give(room, value, size)
}

#[entry]
fn clSetEventCallback(
    event: Arc<Event>,
    callback_type: i32,
    pfn_notify: Callback<OnEvent>,
    user_data: UserData,
) -> Result {
    let is_status = (CL_COMPLETE..=CL_SUBMITTED).contains(&callback_type);
    require!(is_status, InvalidValue, "the type {callback_type} is none of CL_SUBMITTED, CL_RUNNING and CL_COMPLETE");
    let (notify, weak) = (pfn_notify.required()?, Arc::downgrade(&event));
    event.on_status(callback_type, move |status| {
        let event = weak.upgrade();
        notifier::post(move || notify(event.as_ref().map_or(0, handles::lend), status, user_data));
    });
    Ok(())
}

#[entry]
fn clEnqueueMarkerWithWaitList(
    command_queue: Arc<Queue>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    Enqueue::new(command_queue, CL_COMMAND_MARKER, count, event_wait_list, event)?.submit_empty()
}

#[entry]
fn clEnqueueBarrierWithWaitList(
    command_queue: Arc<Queue>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    Enqueue::new(command_queue, CL_COMMAND_BARRIER, count, event_wait_list, event)?.submit_empty()
}

#[entry]
fn clEnqueueMarker(command_queue: Arc<Queue>, event: Ptr<Handle>) -> Result {
    require!(!event.is_null(), InvalidValue, "`event` is null");
    Enqueue::after(command_queue, CL_COMMAND_MARKER, Vec::new(), event)?.submit_empty()
}

#[entry]
fn clEnqueueBarrier(command_queue: Arc<Queue>) -> Result {
    Enqueue::after(command_queue, CL_COMMAND_BARRIER, Vec::new(), Ptr::NULL)?.submit_empty()
}

#[entry]
fn clEnqueueWaitForEvents(command_queue: Arc<Queue>, num_events: u32, event_list: Ptr<Handle>) -> Result {
    Enqueue::after(command_queue, CL_COMMAND_BARRIER, events(num_events, event_list)?, Ptr::NULL)?.submit_empty()
}
