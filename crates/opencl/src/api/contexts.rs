//! Contexts.

use super::platform::{check_device_type, check_platform};
use super::prelude::*;
use crate::callbacks::{self, OnError};

const CL_PRINTF_CALLBACK_ARM: u64 = 0x40b0;
const CL_PRINTF_BUFFERSIZE_ARM: u64 = 0x40b1;

fn create(properties: Ptr<u64>, on_error: Option<OnError>, user_data: UserData) -> Result<Pointer> {
    let (platform, user_sync) = (CL_CONTEXT_PLATFORM as u64, CL_CONTEXT_INTEROP_USER_SYNC as u64);
    let known = [platform, user_sync, CL_PRINTF_CALLBACK_ARM, CL_PRINTF_BUFFERSIZE_ARM];
    let (properties, mut on_printf) = (properties.properties()?, None);
    for [name, value] in super::property_pairs(&properties, &known, Code::InvalidProperty)? {
        if name == platform {
            require!(value != 0, InvalidPlatform, "CL_CONTEXT_PLATFORM is null");
            check_platform(value as Handle)?;
        } else if name == user_sync {
            require!(value <= 1, InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC is neither CL_TRUE nor CL_FALSE");
        } else if name == CL_PRINTF_CALLBACK_ARM {
            on_printf = callbacks::printf_printer(value, user_data);
        }
    }
    let on_error = on_error.map(|function| callbacks::error_printer(function, user_data));
    Ok(Pointer::new(Context::new(properties, on_error, on_printf)))
}

#[entry(errcode)]
fn clCreateContext(
    properties: Ptr<u64>,
    num_devices: u32,
    devices: Ptr<Handle>,
    pfn_notify: Callback<OnError>,
    user_data: UserData,
) -> Result<Pointer> {
    require!(num_devices > 0, InvalidValue, "`num_devices` is 0");
    OurDevice::check_list(num_devices, devices)?;
    create(properties, pfn_notify.optional(user_data)?, user_data)
}

#[entry(errcode)]
fn clCreateContextFromType(
    properties: Ptr<u64>,
    device_type: u64,
    pfn_notify: Callback<OnError>,
    user_data: UserData,
) -> Result<Pointer> {
    check_platform(0)?;
    let on_error = pfn_notify.optional(user_data)?;
    check_device_type(device_type)?;
    create(properties, on_error, user_data)
}

reference_counting!(Context, context, clRetainContext, clReleaseContext);

#[entry]
fn clGetContextInfo(context: Arc<Context>, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    let info = match name {
        CL_CONTEXT_REFERENCE_COUNT => Info::references(&context),
        CL_CONTEXT_NUM_DEVICES => Info::word(1),
        CL_CONTEXT_DEVICES => Info::of(device_handle()),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clSetContextDestructorCallback(context: Handle, pfn_notify: Callback<OnObject>, user_data: UserData) -> Result {
    let (object, notify) = (handles::find::<Context>(context, "context")?, pfn_notify.required()?);
    object.destructors.add(move || notify(context, user_data));
    Ok(())
}
