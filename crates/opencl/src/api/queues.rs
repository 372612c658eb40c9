//! Command queues.

use super::prelude::*;

const HOST_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn check_flags(flags: u64, allowed: u64) -> Result {
    require!(flags & !allowed == 0, InvalidValue, "the queue's properties {flags:#x} hold unknown flags");
    Ok(())
}

#[entry(errcode)]
fn clCreateCommandQueue(context: Arc<Context>, _device: OurDevice, properties: u64) -> Result<Pointer> {
    check_flags(properties, HOST_FLAGS)?;
    Ok(Pointer::new(Queue::new(context, properties, Vec::new(), 0)))
}

#[entry(errcode)]
fn clCreateCommandQueueWithProperties(
    context: Arc<Context>,
    _device: OurDevice,
    properties: Ptr<u64>,
) -> Result<Pointer> {
    let (properties, known) = (properties.properties()?, [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from));
    let pairs = super::property_pairs(&properties, &known, Code::InvalidValue)?;
    let [flags, size] = known.map(|wanted| pairs.iter().find(|[name, _]| *name == wanted).map(|&[_, value]| value));
    let (flags, most) = (flags.unwrap_or(0), u64::from(DeviceProfile::DEVICE_QUEUE_SIZE));
    check_flags(flags, HOST_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)?;
    if flags & CL_QUEUE_ON_DEVICE == 0 {
        let is_plain = flags & CL_QUEUE_ON_DEVICE_DEFAULT == 0 && size.is_none();
        require!(is_plain, InvalidValue, "CL_QUEUE_ON_DEVICE_DEFAULT and CL_QUEUE_SIZE need CL_QUEUE_ON_DEVICE");
        return Ok(Pointer::new(Queue::new(context, flags, properties, 0)));
    }
    let is_out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
    require!(is_out_of_order, InvalidValue, "CL_QUEUE_ON_DEVICE needs CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE");
    require!(
        Device::profile().has_feature("device_enqueue"),
        InvalidQueueProperties,
        "the device has no device queues"
    );
    require!(size.unwrap_or(0) <= most, InvalidValue, "CL_QUEUE_SIZE is over the device's limit of {most}");
    let make = || Arc::new(Queue::new(context.clone(), flags, properties, size.unwrap_or(most) as u32));
    if flags & CL_QUEUE_ON_DEVICE_DEFAULT == 0 {
        return Ok(Pointer::new::<Queue>(make()));
    }
    let mut default = context.default_device_queue.lock();
    let queue = default.upgrade().unwrap_or_else(make);
    *default = Arc::downgrade(&queue);
    Ok(Pointer::new::<Queue>(queue))
}

reference_counting!(Queue, command_queue, clRetainCommandQueue, clReleaseCommandQueue);

#[entry]
fn clGetCommandQueueInfo(command_queue: Arc<Queue>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let info = match name {
        CL_QUEUE_CONTEXT => Info::handle(&command_queue.context),
        CL_QUEUE_DEVICE => Info::of(device_handle()),
        CL_QUEUE_REFERENCE_COUNT => Info::references(&command_queue),
        CL_QUEUE_PROPERTIES => Info::wide(command_queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&command_queue.properties),
        CL_QUEUE_SIZE if command_queue.is_on_device() => Info::word(command_queue.size),
        CL_QUEUE_SIZE => return Err(refusal!(InvalidCommandQueue, "only a device queue has a CL_QUEUE_SIZE").probe()),
        CL_QUEUE_DEVICE_DEFAULT => Info::handle(command_queue.context.default_device_queue.lock().upgrade().as_ref()),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clSetCommandQueueProperty(
    command_queue: Arc<Queue>,
    properties: u64,
    enable: bool,
    old_properties: Ptr<u64>,
) -> Result {
    check_flags(properties, HOST_FLAGS)?;
    require!(!command_queue.is_on_device(), InvalidCommandQueue, "`command_queue` is a device queue");
    let old = command_queue.flags();
    old_properties.write(old);
    command_queue.set_flags(if enable { old | properties } else { old & !properties });
    Ok(())
}

#[entry]
fn clSetDefaultDeviceCommandQueue(context: Arc<Context>, _device: OurDevice, command_queue: Handle) -> Result {
    require!(Device::profile().has_feature("device_enqueue"), InvalidOperation, "the device has no device queues");
    let queue = handles::find::<Queue>(command_queue, "command_queue")?;
    let fits = queue.is_on_device() && Arc::ptr_eq(&queue.context, &context);
    require!(fits, InvalidCommandQueue, "`command_queue` is not a device queue of `context`");
    *context.default_device_queue.lock() = Arc::downgrade(&queue);
    Ok(())
}

/// Commands run as soon as they can, so there is nothing to send on.
#[entry]
fn clFlush(command_queue: Arc<Queue>) -> Result {
    require!(!command_queue.is_on_device(), InvalidCommandQueue, "`command_queue` is a device queue");
    Ok(())
}

#[entry]
fn clFinish(command_queue: Arc<Queue>) -> Result {
    require!(!command_queue.is_on_device(), InvalidCommandQueue, "`command_queue` is a device queue");
    command_queue.finish();
    crate::notifier::catch_up();
    Ok(())
}
