//! Shared virtual memory.

use super::commands::{check_map_flags, check_migration_flags, fill_pattern};
use super::memory::{DEVICE_ACCESS, check_flags};
use super::prelude::*;
use crate::callbacks::OnSvmFree;
use kernlens_device::{Allocation, Area, Layout};

const LARGEST_ALIGNMENT: u64 = 1 << 16;

pub fn check_svm() -> Result {
    require!(Device::profile().has("svm"), InvalidOperation, "the device has no shared virtual memory");
    Ok(())
}

pub fn allocation(context: &Context, pointer: Ptr) -> Result<Arc<Allocation>> {
    check_svm()?;
    let found = context.svm.around(pointer.address());
    found.ok_or_else(|| {
        refusal!(InvalidValue, "`{}` does not point into memory from clSVMAlloc, or that has been freed", pointer.name)
    })
}

/// Shared memory, or else the program's own.
fn area(context: &Context, pointer: Ptr, size: u64) -> Result<Area> {
    check_svm()?;
    match context.svm.around(pointer.address()) {
        Some(allocation) => allocation.area(pointer.address(), size, pointer.name),
        None => Ok(Area::of_host(pointer.lend(size)?, Layout::line(0, size))),
    }
}

#[entry]
fn clSVMAlloc(context: Arc<Context>, flags: u64, size: u64, alignment: u32) -> Result<Pointer> {
    check_svm().map_err(kernlens_device::Error::probe)?;
    if flags & CL_MEM_SVM_ATOMICS != 0 {
        return Err(refusal!(InvalidValue, "the device does not have CL_MEM_SVM_ATOMICS").probe());
    }
    check_flags(flags & DEVICE_ACCESS)?;
    let is_known = flags & !(DEVICE_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0;
    require!(is_known, InvalidValue, "`flags` is {flags:#x}, which holds flags that this call does not take");
    let (most, alignment) = (Device::profile().largest_allocation, u64::from(alignment));
    require!((1..=most).contains(&size), InvalidBufferSize, "`size` is {size}, not 1 to {most}");
    let is_possible = alignment.count_ones() <= 1 && alignment <= LARGEST_ALIGNMENT;
    require!(is_possible, InvalidValue, "`alignment` is {alignment}, not a power of two up to {LARGEST_ALIGNMENT}");
    context.allocate_svm(flags, size, alignment.max(DeviceProfile::ALIGNMENT)).map(Pointer::to)
}

#[entry]
fn clSVMFree(context: Arc<Context>, svm_pointer: Ptr) -> Result {
    if svm_pointer.is_null() { Ok(()) } else { context.free_svm(svm_pointer.address()) }
}

#[entry]
fn clEnqueueSVMFree(
    command_queue: Arc<Queue>,
    num_svm_pointers: u32,
    svm_pointers: Ptr<u64>,
    pfn_free_func: Callback<OnSvmFree>,
    user_data: UserData,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue.clone(), CL_COMMAND_SVM_FREE, count, event_wait_list, event)?;
    check_svm()?;
    let agree = (num_svm_pointers == 0) == svm_pointers.is_null();
    require!(agree, InvalidValue, "`svm_pointers` must be null exactly if `num_svm_pointers` is 0");
    let mut pointers = if svm_pointers.is_null() { Vec::new() } else { svm_pointers.read_all(num_svm_pointers)? };
    enqueue.submit(|command| match pfn_free_func.function {
        Some(free) => command.free_svm_with(move || {
            free(handles::lend(&command_queue), num_svm_pointers, pointers.as_mut_ptr(), user_data)
        }),
        None => command.free_svm(pointers),
    })
}

#[entry]
fn clEnqueueSVMMemcpy(
    command_queue: Arc<Queue>,
    blocking: bool,
    dst_ptr: Ptr,
    src_ptr: Ptr,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_SVM_MEMCPY, count, event_wait_list, event)?.blocking(blocking);
    let (source, target) = (area(enqueue.context(), src_ptr, size)?, area(enqueue.context(), dst_ptr, size)?);
    enqueue.submit(|command| command.copy(source, target))
}

#[entry]
fn clEnqueueSVMMemFill(
    command_queue: Arc<Queue>,
    svm_ptr: Ptr,
    pattern: Ptr,
    pattern_size: u64,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_SVM_MEMFILL, count, event_wait_list, event)?;
    let target = area(enqueue.context(), svm_ptr, size)?;
    let pattern = fill_pattern(pattern, pattern_size, svm_ptr.address(), size)?;
    enqueue.submit(|command| command.fill(target, pattern))
}

#[entry]
fn clEnqueueSVMMap(
    command_queue: Arc<Queue>,
    blocking: bool,
    map_flags: u64,
    svm_ptr: Ptr,
    size: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_SVM_MAP, count, event_wait_list, event)?.blocking(blocking);
    let allocation = allocation(enqueue.context(), svm_ptr)?;
    require!(size > 0, InvalidValue, "`size` is 0");
    check_map_flags(map_flags)?;
    let mapping = allocation.mappings.add(allocation.area(svm_ptr.address(), size, svm_ptr.name)?, map_flags);
    enqueue.submit(|command| command.map(mapping))
}

#[entry]
fn clEnqueueSVMUnmap(
    command_queue: Arc<Queue>,
    svm_ptr: Ptr,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_SVM_UNMAP, count, event_wait_list, event)?;
    let mapping = allocation(enqueue.context(), svm_ptr)?.mappings.take(svm_ptr.address(), svm_ptr.name)?;
    enqueue.submit(|command| command.unmap(mapping, None))
}

#[entry]
fn clEnqueueSVMMigrateMem(
    command_queue: Arc<Queue>,
    num_svm_pointers: u32,
    svm_pointers: Ptr<usize>,
    sizes: Ptr<u64>,
    flags: u64,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_SVM_MIGRATE_MEM, count, event_wait_list, event)?;
    check_svm()?;
    require!(num_svm_pointers > 0, InvalidValue, "`num_svm_pointers` is 0");
    let (pointers, sizes) =
        (svm_pointers.pointers(num_svm_pointers)?, sizes.read_all(num_svm_pointers).unwrap_or_default());
    for (pointer, size) in pointers.into_iter().zip(sizes.into_iter().chain(std::iter::repeat(0))) {
        allocation(enqueue.context(), pointer)?.place(pointer.address(), size, pointer.name)?;
    }
    check_migration_flags(flags)?;
    enqueue.submit_empty()
}
