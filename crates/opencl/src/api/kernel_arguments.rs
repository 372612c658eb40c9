//! Setting the arguments of a kernel.

use super::Sampler;
use super::prelude::*;
use super::svm::{allocation, check_svm};
use kernlens_device::{Error, Kernel, Memory, MemoryKind, Value};
use kernlens_ir::{Parameter, ParameterKind, Space};

/// Says which argument a refusal is about.
fn set(kernel: &Kernel, index: u32, make: impl FnOnce(&Parameter) -> Result<Value>) -> Result {
    let parameter = kernel.parameter(index)?;
    let value = make(parameter).map_err(|error| {
        let (Parameter { type_name, variable, .. }, name) = (parameter, &kernel.definition().name);
        let declaration = format!("{type_name} {}", variable.name);
        Error {
            reason: format!("for argument {index} (`{}`) of `{name}`, {}", declaration.trim(), error.reason),
            ..error
        }
    })?;
    kernel.arguments.lock()[index as usize] = Some(value);
    Ok(())
}

fn check_size(size: u64, needed: u64, what: &str) -> Result {
    require!(size == needed, InvalidArgSize, "`arg_size` is {size}, but {what} has {needed} bytes");
    Ok(())
}

fn memory_value(kernel: &Kernel, parameter: &Parameter, handle: Handle) -> Result<Value> {
    let memory = handles::find::<Memory>(handle, "*arg_value")?;
    require!(
        Arc::ptr_eq(&memory.context, &kernel.program.context),
        InvalidMemObject,
        "`*arg_value` is of another context"
    );
    match (&memory.kind, parameter.kind) {
        (MemoryKind::Buffer, ParameterKind::Pointer(_)) | (MemoryKind::Pipe(_), ParameterKind::Pipe) => {}
        (MemoryKind::Image(image), ParameterKind::Image(shape)) => {
            require!(image.shape == shape, InvalidArgValue, "`*arg_value` is another type of image");
            for (flag, name, qualifier) in
                [(CL_MEM_WRITE_ONLY, "WRITE", "read_only"), (CL_MEM_READ_ONLY, "READ", "write_only")]
            {
                let clashes = memory.flags & flag != 0 && parameter.qualifiers.contains(qualifier);
                require!(!clashes, InvalidArgValue, "which is {qualifier}, the image is CL_MEM_{name}_ONLY");
            }
        }
        _ => return Err(refusal!(InvalidMemObject, "`*arg_value` is {}", handles::with_article(memory.noun()))),
    }
    Ok(Value::memory(&memory))
}

#[entry]
fn clSetKernelArg(kernel: Arc<Kernel>, arg_index: u32, arg_size: u64, arg_value: Ptr) -> Result {
    let not_null = |error: Error| error.coded(Code::InvalidArgValue);
    let handle = |what| {
        check_size(arg_size, size_of::<Handle>() as u64, what).and_then(|()| arg_value.cast().read().map_err(not_null))
    };
    let word = |bits: u64| Ok(Value::Bytes(bits.to_le_bytes().into()));
    set(&kernel, arg_index, |parameter| match parameter.kind {
        ParameterKind::Pointer(Space::Local) => {
            require!(arg_value.is_null(), InvalidArgValue, "which is local, `arg_value` must be null");
            require!(arg_size > 0, InvalidArgSize, "which is local, `arg_size` must not be 0");
            Ok(Value::Local(arg_size))
        }
        ParameterKind::Pointer(_) if arg_value.is_null() => {
            check_size(arg_size, size_of::<Handle>() as u64, "a cl_mem").map(|()| Value::Null)
        }
        ParameterKind::Pointer(_) if handle("a cl_mem")? == 0 => Ok(Value::Null),
        ParameterKind::Pointer(_) | ParameterKind::Image(_) | ParameterKind::Pipe => {
            memory_value(&kernel, parameter, handle("a cl_mem")?)
        }
        ParameterKind::Sampler if arg_value.is_null() => Err(refusal!(InvalidSampler, "`arg_value` is null")),
        ParameterKind::Sampler => word(handles::find::<Sampler>(handle("a cl_sampler")?, "*arg_value")?.value.bits()),
        ParameterKind::Queue => {
            let queue = handles::find::<Queue>(handle("a queue")?, "*arg_value")
                .map_err(|error| error.coded(Code::InvalidDeviceQueue))?;
            require!(queue.is_on_device(), InvalidDeviceQueue, "`*arg_value` is not a device queue");
            word(kernlens_ir::DEFAULT_QUEUE)
        }
        ParameterKind::Value(size) | ParameterKind::Record(size) => {
            require!(!arg_value.is_null(), InvalidArgValue, "`arg_value` is null");
            check_size(arg_size, size, "its type")?;
            arg_value.read_all(size).map(Value::Bytes)
        }
        ParameterKind::Block => Err(refusal!(InvalidArgValue, "only a kernel can pass a block")),
    })
}

#[entry]
fn clSetKernelArgSVMPointer(kernel: Arc<Kernel>, arg_index: u32, arg_value: Ptr) -> Result {
    check_svm()?;
    set(&kernel, arg_index, |parameter| {
        let takes_memory = matches!(parameter.kind, ParameterKind::Pointer(Space::Global | Space::Constant));
        require!(takes_memory, InvalidArgValue, "only a global or constant pointer can take shared memory");
        if arg_value.is_null() {
            return Ok(Value::Null);
        }
        let allocation =
            allocation(&kernel.program.context, arg_value).map_err(|error| error.coded(Code::InvalidArgValue))?;
        Ok(Value::svm(&allocation, arg_value.address()))
    })
}

#[entry]
fn clSetKernelExecInfo(kernel: Arc<Kernel>, param_name: u32, param_value_size: u64, param_value: Ptr<usize>) -> Result {
    check_svm()?;
    match param_name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            let count = u32::try_from(param_value_size / 8).ok().filter(|_| param_value_size.is_multiple_of(8));
            let count =
                count.ok_or_else(|| refusal!(InvalidValue, "`param_value_size` is not that of a list of pointers"))?;
            let pointers = if count == 0 { Vec::new() } else { param_value.pointers(count)? };
            let allocations = pointers.into_iter().filter(|pointer| !pointer.is_null());
            let allocations =
                allocations.map(|pointer| Ok(Arc::downgrade(&allocation(&kernel.program.context, pointer)?)));
            *kernel.indirect.lock() = allocations.collect::<Result<_>>()?;
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            require!(param_value_size == 4, InvalidValue, "`param_value_size` is not that of a cl_bool");
            require!(
                param_value.cast::<u32>().read()? == 0,
                InvalidOperation,
                "the device has no fine-grained system SVM"
            );
        }
        _ => return Err(info::unknown(param_name)),
    }
    Ok(())
}
