//! Making buffers and pipes, and what all memory objects share.

use super::commands::check_migration_flags;
use super::prelude::*;
use kernlens_device::{Area, Layout, Memory, MemoryKind, Storage};
use kernlens_engine::Pipe;

pub const DEVICE_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const BACKING: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub fn check_flags(flags: u64) -> Result {
    let fault = match () {
        () if flags & !(DEVICE_ACCESS | HOST_ACCESS | BACKING) != 0 => "holds flags that this call does not take",
        () if (flags & DEVICE_ACCESS).count_ones() > 1 => "holds more than one of READ_WRITE, READ_ONLY and WRITE_ONLY",
        () if (flags & HOST_ACCESS).count_ones() > 1 => "holds more than one CL_MEM_HOST_ flag",
        () if flags & CL_MEM_USE_HOST_PTR != 0 && flags & BACKING != CL_MEM_USE_HOST_PTR => {
            "holds CL_MEM_USE_HOST_PTR, which excludes CL_MEM_ALLOC_HOST_PTR and CL_MEM_COPY_HOST_PTR"
        }
        () => return Ok(()),
    };
    Err(refusal!(InvalidValue, "`flags` is {flags:#x}, which {fault}"))
}

pub fn check_host_pointer(flags: u64, host_ptr: Ptr) -> Result {
    let is_needed = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    let names = "CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR";
    require!(!is_needed || !host_ptr.is_null(), InvalidHostPtr, "`host_ptr` is null, but `flags` holds {names}");
    require!(is_needed || host_ptr.is_null(), InvalidHostPtr, "`host_ptr` is given, but `flags` lacks {names}");
    Ok(())
}

/// The flags of an object that is made from another.
pub fn inherit_flags(flags: u64, parent: &Memory) -> Result<u64> {
    check_flags(flags)?;
    require!(
        flags & BACKING == 0,
        InvalidValue,
        "`flags` may not hold a _HOST_PTR flag, which is the parent's to give"
    );
    let inherit = |group: u64| match (flags & group, parent.flags & group) {
        (0, parents) => Ok(parents),
        (own, parents) if own == parents => Ok(own),
        (own, 0 | CL_MEM_READ_WRITE) | (own @ CL_MEM_HOST_NO_ACCESS, _) => Ok(own),
        _ => Err(refusal!(InvalidValue, "`flags` is {flags:#x}, which allows an access that the parent forbids")),
    };
    Ok(inherit(DEVICE_ACCESS)? | inherit(HOST_ACCESS)? | parent.flags & BACKING)
}

/// No properties of memory objects are supported, but an empty list is kept.
pub fn no_properties(properties: Ptr<u64>) -> Result<Vec<u64>> {
    let properties = properties.properties()?;
    super::property_pairs(&properties, &[], Code::InvalidProperty)?;
    Ok(properties)
}

/// The storage of a new object, and its offset there. `host` is how its bytes lie at `host_ptr`, and `own` how they
/// will lie unless the object uses that memory.
pub fn place(context: &Context, flags: u64, host_ptr: Ptr, host: Layout, own: Layout) -> Result<(Arc<Storage>, u64)> {
    if flags & CL_MEM_USE_HOST_PTR != 0 {
        return match context.svm.around(host_ptr.address()) {
            Some(shared) => shared
                .place(host_ptr.address(), host.end(), "host_ptr")
                .map_err(|error| error.coded(Code::InvalidBufferSize)),
            None => Ok((Storage::lent(host_ptr.lend(host.end())?).announce(flags), 0)),
        };
    }
    let storage = Storage::allocate(context, own.end(), true)?.announce(flags);
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        Area::new(storage.clone(), own, None).copy_from(&Area::of_host(host_ptr.lend(host.end())?, host));
    }
    Ok((storage, 0))
}

fn create_buffer(context: Arc<Context>, properties: Vec<u64>, flags: u64, size: u64, host_ptr: Ptr) -> Result<Pointer> {
    check_flags(flags)?;
    let most = Device::profile().largest_allocation;
    require!(size > 0, InvalidBufferSize, "`size` is 0");
    require!(size <= most, InvalidBufferSize, "`size` is {size}, over the device's largest allocation of {most} bytes");
    check_host_pointer(flags, host_ptr)?;
    let place = place(&context, flags, host_ptr, Layout::line(0, size), Layout::line(0, size))?;
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Ok(Pointer::new(Memory { properties, ..Memory::new(context, MemoryKind::Buffer, flags, place, size) }))
}

#[entry(errcode)]
fn clCreateBuffer(context: Arc<Context>, flags: u64, size: u64, host_ptr: Ptr) -> Result<Pointer> {
    create_buffer(context, Vec::new(), flags, size, host_ptr)
}

#[entry(errcode)]
fn clCreateBufferWithProperties(
    context: Arc<Context>,
    properties: Ptr<u64>,
    flags: u64,
    size: u64,
    host_ptr: Ptr,
) -> Result<Pointer> {
    create_buffer(context, no_properties(properties)?, flags, size, host_ptr)
}

#[entry(errcode)]
fn clCreateSubBuffer(
    buffer: Arc<Memory>,
    flags: u64,
    buffer_create_type: u32,
    buffer_create_info: Ptr<[u64; 2]>,
) -> Result<Pointer> {
    require!(buffer.noun() == "buffer", InvalidMemObject, "`buffer` is {}", handles::with_article(buffer.noun()));
    let flags = inherit_flags(flags, &buffer)?;
    let is_region = buffer_create_type == CL_BUFFER_CREATE_TYPE_REGION;
    require!(is_region, InvalidValue, "`buffer_create_type` is not CL_BUFFER_CREATE_TYPE_REGION");
    let ([origin, size], alignment) = (buffer_create_info.read()?, DeviceProfile::ALIGNMENT);
    require!(size > 0, InvalidBufferSize, "the region's size is 0");
    buffer.area(Layout::line(origin, size), "buffer")?;
    let is_aligned = origin.is_multiple_of(alignment);
    require!(is_aligned, MisalignedSubBufferOffset, "the region's origin {origin} is no multiple of {alignment} bytes");
    let place = (buffer.storage.clone(), buffer.start + origin);
    let part = Memory::new(buffer.context.clone(), MemoryKind::Buffer, flags, place, size);
    Ok(Pointer::new(Memory { parent: Some(buffer), ..part }))
}

#[entry(errcode)]
fn clCreatePipe(
    context: Arc<Context>,
    flags: u64,
    packet_size: u32,
    max_packets: u32,
    properties: Ptr<u64>,
) -> Result<Pointer> {
    require!(Device::profile().has_feature("pipes"), InvalidOperation, "the device has no pipes");
    let (allowed, most) = (CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS, DeviceProfile::PIPE_PACKET);
    require!(flags & !allowed == 0, InvalidValue, "`flags` may only hold CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS");
    require!(properties.is_null(), InvalidValue, "`properties` must be null");
    require!(
        (1..=most).contains(&packet_size),
        InvalidPipeSize,
        "`pipe_packet_size` is {packet_size}, not 1 to {most}"
    );
    let most = Pipe::MAX_PACKETS.min(Device::profile().largest_allocation / u64::from(packet_size));
    require!(
        (1..=most).contains(&max_packets.into()),
        InvalidPipeSize,
        "`pipe_max_packets` is {max_packets}, not 1 to {most}"
    );
    Ok(Pointer::new(Memory::pipe(context, if flags == 0 { allowed } else { flags }, max_packets, packet_size)?))
}

#[entry]
fn clGetPipeInfo(pipe: Arc<Memory>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let MemoryKind::Pipe(pipe) = &pipe.kind else {
        return Err(refusal!(InvalidMemObject, "`pipe` is {}", handles::with_article(pipe.noun())));
    };
    let info = match name {
        CL_PIPE_PACKET_SIZE => Info::word(pipe.packet as u32),
        CL_PIPE_MAX_PACKETS => Info::word(pipe.capacity as u32),
        CL_PIPE_PROPERTIES => Info::empty(),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

reference_counting!(Memory, memobj, clRetainMemObject, clReleaseMemObject);

#[entry]
fn clGetMemObjectInfo(memobj: Arc<Memory>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let uses_host = memobj.flags & CL_MEM_USE_HOST_PTR != 0;
    let info = match name {
        CL_MEM_TYPE => Info::word(match &memobj.kind {
            MemoryKind::Buffer => CL_MEM_OBJECT_BUFFER,
            MemoryKind::Image(image) => super::images::object_type(image.shape),
            MemoryKind::Pipe(_) => CL_MEM_OBJECT_PIPE,
        }),
        CL_MEM_FLAGS => Info::wide(memobj.flags),
        CL_MEM_SIZE => Info::wide(match &memobj.kind {
            MemoryKind::Image(image) => image.pitches[1] * image.extents[2],
            _ => memobj.size,
        }),
        CL_MEM_HOST_PTR => Info::wide(if uses_host { memobj.storage.address() + memobj.start } else { 0 }),
        CL_MEM_MAP_COUNT => Info::word(memobj.mappings.count() as u32),
        CL_MEM_REFERENCE_COUNT => Info::references(&memobj),
        CL_MEM_CONTEXT => Info::handle(&memobj.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => Info::handle(memobj.parent.as_ref()),
        CL_MEM_OFFSET => Info::wide(memobj.parent.as_ref().map_or(0, |parent| memobj.start - parent.start)),
        CL_MEM_USES_SVM_POINTER => Info::flag(memobj.storage.is_svm),
        CL_MEM_PROPERTIES => Info::list(&memobj.properties),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clSetMemObjectDestructorCallback(memobj: Handle, pfn_notify: Callback<OnObject>, user_data: UserData) -> Result {
    let (object, notify) = (handles::find::<Memory>(memobj, "memobj")?, pfn_notify.required()?);
    object.destructors.add(move || notify(memobj, user_data));
    Ok(())
}

#[entry]
fn clEnqueueUnmapMemObject(
    command_queue: Arc<Queue>,
    memobj: Arc<Memory>,
    mapped_ptr: Ptr,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, event_wait_list, event)?;
    enqueue.owns(&memobj.context, "memobj")?;
    let mapping = memobj.mappings.take(mapped_ptr.address(), "mapped_ptr")?;
    enqueue.submit(|command| command.unmap(mapping, Some(memobj)))
}

#[entry]
fn clEnqueueMigrateMemObjects(
    command_queue: Arc<Queue>,
    num_mem_objects: u32,
    mem_objects: Ptr<Handle>,
    flags: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, event_wait_list, event)?;
    require!(num_mem_objects > 0, InvalidValue, "`num_mem_objects` is 0");
    for handle in mem_objects.read_all(num_mem_objects)? {
        enqueue.owns(&handles::find::<Memory>(handle, "mem_objects")?.context, "mem_objects")?;
    }
    check_migration_flags(flags)?;
    enqueue.submit_empty()
}
