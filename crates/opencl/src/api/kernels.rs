//! Kernel objects, what they say of themselves, and their launches.

use super::prelude::*;
use kernlens_device::{Kernel, Program};
use kernlens_engine::NdRange;
use kernlens_ir::{ParameterKind, Space};

#[entry(errcode)]
fn clCreateKernel(program: Arc<Program>, kernel_name: Ptr) -> Result<Pointer> {
    require!(!kernel_name.is_null(), InvalidValue, "`kernel_name` is null");
    Kernel::new(&program, &kernel_name.text()).map(Pointer::new)
}

#[entry]
fn clCreateKernelsInProgram(
    program: Arc<Program>,
    num_kernels: u32,
    kernels: Ptr<Handle>,
    num_kernels_ret: Ptr<u32>,
) -> Result {
    let code = program.state().executable()?;
    let definitions = || code.program.module.public_kernels();
    let count = definitions().count() as u32;
    if !kernels.is_null() {
        require!(num_kernels >= count, InvalidValue, "`num_kernels` is {num_kernels}, but the program has {count}");
        let objects: Vec<_> = definitions().map(|kernel| Kernel::new(&program, &kernel.name)).collect::<Result<_>>()?;
        kernels.write_all(&objects.into_iter().map(|kernel| handles::give(kernel.into())).collect::<Vec<_>>());
    }
    num_kernels_ret.write(count);
    Ok(())
}

#[entry(errcode)]
fn clCloneKernel(source_kernel: Arc<Kernel>) -> Result<Pointer> {
    Ok(Pointer::new(source_kernel.duplicate()))
}

reference_counting!(Kernel, kernel, clRetainKernel, clReleaseKernel);

#[entry]
fn clGetKernelInfo(kernel: Arc<Kernel>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let definition = kernel.definition();
    let info = match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&definition.name),
        CL_KERNEL_NUM_ARGS => Info::word(definition.parameters.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => Info::references(&kernel),
        CL_KERNEL_CONTEXT => Info::handle(&kernel.program.context),
        CL_KERNEL_PROGRAM => Info::handle(&kernel.program),
        CL_KERNEL_ATTRIBUTES => Info::text(&definition.attributes),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clGetKernelArgInfo(kernel: Arc<Kernel>, arg_index: u32, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let parameter = kernel.parameter(arg_index)?;
    require!(
        !parameter.type_name.is_empty(),
        KernelArgInfoNotAvailable,
        "the program does not say how `kernel` was declared"
    );
    let has = |word: &str| parameter.qualifiers.split(' ').any(|qualifier| qualifier == word);
    let info = match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::word(match parameter.kind {
            ParameterKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Pointer(_) | ParameterKind::Image(_) | ParameterKind::Pipe => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => {
            let index = ["read_only", "write_only", "read_write"].into_iter().position(has);
            Info::word(index.map_or(CL_KERNEL_ARG_ACCESS_NONE, |index| CL_KERNEL_ARG_ACCESS_READ_ONLY + index as u32))
        }
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let words = ["const", "restrict", "volatile", "pipe"].into_iter().enumerate();
            Info::wide(words.map(|(bit, word)| u64::from(has(word)) << bit).sum())
        }
        CL_KERNEL_ARG_TYPE_NAME => Info::text(&parameter.type_name),
        CL_KERNEL_ARG_NAME => Info::text(&*parameter.variable.name),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

/// Null stands for the only device.
fn check_device(device: Handle) -> Result {
    if device == 0 { Ok(()) } else { OurDevice::check(device, "device").map(drop) }
}

fn largest_group(kernel: &Kernel) -> u64 {
    let most = Device::profile().limits.group_size;
    kernel.definition().required_group.map_or(most, |sizes| sizes.into_iter().fold(1, u64::saturating_mul).min(most))
}

#[entry]
fn clGetKernelWorkGroupInfo(
    kernel: Arc<Kernel>,
    device: Handle,
    name: u32,
    room: u64,
    value: Ptr,
    size: Ptr<u64>,
) -> Result {
    check_device(device)?;
    let info = match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::wide(largest_group(&kernel)),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::of(kernel.definition().required_group.unwrap_or_default()),
        CL_KERNEL_LOCAL_MEM_SIZE => Info::wide(kernel.local_memory()),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::wide(kernel.sub_group_size().min(largest_group(&kernel))),
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::wide(0),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clGetKernelSubGroupInfo(
    kernel: Arc<Kernel>,
    device: Handle,
    name: u32,
    input_value_size: u64,
    input_value: Ptr<u64>,
    room: u64,
    value: Ptr,
    size: Ptr<u64>,
) -> Result {
    check_device(device)?;
    if !Device::profile().has_feature("subgroups") {
        return Err(refusal!(InvalidOperation, "the device has no sub-groups").probe());
    }
    let (width, most) = (kernel.sub_group_size(), largest_group(&kernel));
    let input = |longest: u64| {
        let is_sizes = input_value_size.is_multiple_of(8) && (1..=longest).contains(&(input_value_size / 8));
        require!(is_sizes, InvalidValue, "`input_value_size` is {input_value_size}, not that of 1 to {longest} sizes");
        Ok(input_value.read_all(input_value_size / 8)?.into_iter().fold(1, u64::saturating_mul))
    };
    let info = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => Info::wide(input(3).map(|_| width)?),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Info::wide(input(3)?.div_ceil(width)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let items = input(1)?.saturating_mul(width);
            let sizes = if items == 0 || items > most { [0; 3] } else { [items, 1, 1] };
            Info::list(&sizes[..if value.is_null() { 3 } else { (room as usize / 8).clamp(1, 3) }])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::wide(most.div_ceil(width)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::wide(0),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clEnqueueNDRangeKernel(
    command_queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    work_dim: u32,
    global_work_offset: Ptr<u64>,
    global_work_size: Ptr<u64>,
    local_work_size: Ptr<u64>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_NDRANGE_KERNEL, count, event_wait_list, event)?;
    enqueue.owns(&kernel.program.context, "kernel")?;
    require!((1..=3).contains(&work_dim), InvalidWorkDimension, "`work_dim` is {work_dim}, not 1, 2 or 3");
    let sizes = |list: Ptr<u64>, rest: u64| {
        let given = (!list.is_null()).then(|| list.read_all(work_dim).ok()).flatten()?;
        Some([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest)))
    };
    // Since OpenCL 2.1, no size means an empty launch.
    let (global, local) = (sizes(global_work_size, 1).unwrap_or([0, 1, 1]), sizes(local_work_size, 1));
    let offset = sizes(global_work_offset, 0).unwrap_or_default();
    let ends_fit = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    require!(ends_fit, InvalidGlobalOffset, "`global_work_offset` plus `global_work_size` overflows");
    let range = NdRange { dimensions: work_dim, global, local: local.unwrap_or([1; 3]), offset };
    enqueue.submit(|command| command.launch(&kernel, range, local.is_some()))
}

#[entry]
fn clEnqueueTask(
    command_queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    count: u32,
    event_wait_list: Ptr<Handle>,
    event: Ptr<Handle>,
) -> Result {
    let enqueue = Enqueue::new(command_queue, CL_COMMAND_TASK, count, event_wait_list, event)?;
    enqueue.owns(&kernel.program.context, "kernel")?;
    let alone = NdRange { dimensions: 1, global: [1; 3], local: [1; 3], offset: [0; 3] };
    enqueue.submit(|command| command.launch(&kernel, alone, true))
}

#[entry]
fn clEnqueueNativeKernel(_command_queue: Arc<Queue>) -> Result {
    Err(refusal!(InvalidOperation, "the device does not have CL_EXEC_NATIVE_KERNEL"))
}
