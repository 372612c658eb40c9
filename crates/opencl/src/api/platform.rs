//! The one platform and its one device.

use super::prelude::*;
use crate::call::Parameter;
use crate::icd;
use std::sync::LazyLock;

static PLATFORM: LazyLock<Handle> = LazyLock::new(icd::new_handle);
static DEVICE: LazyLock<Handle> = LazyLock::new(icd::new_handle);

pub fn platform_handle() -> Handle {
    *PLATFORM
}

pub fn device_handle() -> Handle {
    *DEVICE
}

/// A parameter that is the device.
pub struct OurDevice;

impl OurDevice {
    pub fn check(handle: Handle, name: &str) -> Result<Self> {
        require!(handle == *DEVICE, InvalidDevice, "`{name}` is not a device that clGetDeviceIDs gave");
        Ok(Self)
    }

    /// For a list that may be left out.
    pub fn check_list(count: u32, list: Ptr<Handle>) -> Result {
        if count > 0 || !list.is_null() {
            require!(count > 0, InvalidValue, "`{}` is given, but `num_devices` is 0", list.name);
            list.read_all(count)?.into_iter().try_for_each(|device| Self::check(device, list.name).map(drop))?;
        }
        Ok(())
    }
}

#[allow(unsafe_code, reason = "the trait's method is unsafe for the sake of pointers")]
impl Parameter for OurDevice {
    type Raw = Handle;

    unsafe fn receive(raw: Handle, name: &'static str) -> Result<Self> {
        Self::check(raw, name.trim_start_matches('_'))
    }
}

/// Null stands for the only platform.
pub fn check_platform(platform: Handle) -> Result {
    let is_ours = (platform == 0 || platform == *PLATFORM) && Device::find().is_some();
    require!(is_ours, InvalidPlatform, "the platform is not one that clGetPlatformIDs gave");
    Ok(())
}

pub fn check_device_type(device_type: u64) -> Result {
    let kinds = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    let is_valid =
        device_type == CL_DEVICE_TYPE_ALL || (device_type != 0 && device_type & !(kinds | CL_DEVICE_TYPE_DEFAULT) == 0);
    require!(
        is_valid,
        InvalidDeviceType,
        "`device_type` is {device_type:#x}, which is no set of CL_DEVICE_TYPE_ flags"
    );
    if device_type & (Device::profile().types | CL_DEVICE_TYPE_DEFAULT) == 0 {
        let error = refusal!(DeviceNotFound, "no device has the `device_type` {device_type:#x}");
        return Err(error.with_help("if the program needs such a device, give kernlens `--device-type`"));
    }
    Ok(())
}

fn give_one(handle: Handle, room: u32, list: Ptr<Handle>, count: Ptr<u32>) -> Result {
    require!(room > 0 || list.is_null(), InvalidValue, "`{}` is given, but `num_entries` is 0", list.name);
    require!(!list.is_null() || !count.is_null(), InvalidValue, "`{}` and `{}` are both null", list.name, count.name);
    list.write(handle);
    count.write(1);
    Ok(())
}

#[entry]
fn clGetPlatformIDs(num_entries: u32, platforms: Ptr<Handle>, num_platforms: Ptr<u32>) -> Result {
    num_platforms.write(0);
    check_platform(0)?;
    give_one(*PLATFORM, num_entries, platforms, num_platforms)
}

#[entry]
fn clGetPlatformInfo(platform: Handle, name: u32, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
    check_platform(platform)?;
    let (profile, extensions) = (Device::profile(), ["cl_khr_icd", "cl_khr_extended_versioning"]);
    let info = match name {
        CL_PLATFORM_PROFILE => Info::text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => Info::text(format!("OpenCL 3.0 {}", profile.release)),
        CL_PLATFORM_NUMERIC_VERSION => Info::word(info::version(3, 0)),
        CL_PLATFORM_NAME => Info::text(&profile.platform),
        CL_PLATFORM_VENDOR => Info::text(&profile.vendor),
        CL_PLATFORM_EXTENSIONS => Info::text(extensions.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::versions(extensions.map(|name| (name, info::version(1, 0)))),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::wide(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text(&profile.icd_suffix),
        _ => return Err(info::unknown(name)),
    };
    info.give(room, value, size)
}

#[entry]
fn clGetDeviceIDs(
    platform: Handle,
    device_type: u64,
    num_entries: u32,
    devices: Ptr<Handle>,
    num_devices: Ptr<u32>,
) -> Result {
    check_platform(platform)?;
    check_device_type(device_type).inspect_err(|_| num_devices.write(0))?;
    give_one(*DEVICE, num_entries, devices, num_devices)
}

#[entry]
fn clCreateSubDevices(_in_device: OurDevice) -> Result {
    Err(refusal!(InvalidValue, "the device cannot be partitioned").probe())
}

#[entry]
fn clRetainDevice(_device: OurDevice) -> Result {
    Ok(())
}

#[entry]
fn clReleaseDevice(_device: OurDevice) -> Result {
    Ok(())
}

fn give_time(places: &[Ptr<u64>]) -> Result {
    let now = Device::get().time();
    for place in places {
        require!(!place.is_null(), InvalidValue, "`{}` is null", place.name);
        place.write(now);
    }
    Ok(())
}

#[entry]
fn clGetDeviceAndHostTimer(_device: OurDevice, device_timestamp: Ptr<u64>, host_timestamp: Ptr<u64>) -> Result {
    give_time(&[device_timestamp, host_timestamp])
}

#[entry]
fn clGetHostTimer(_device: OurDevice, host_timestamp: Ptr<u64>) -> Result {
    give_time(&[host_timestamp])
}

#[entry]
fn clUnloadCompiler() -> Result {
    Ok(())
}

#[entry]
fn clUnloadPlatformCompiler(platform: Handle) -> Result {
    check_platform(platform)
}

#[entry]
fn clGetExtensionFunctionAddress(func_name: Ptr) -> Result<Pointer> {
    Ok(Pointer(icd::extension_function(&func_name.text()), None))
}

#[entry]
fn clGetExtensionFunctionAddressForPlatform(platform: Handle, func_name: Ptr) -> Result<Pointer> {
    check_platform(platform)?;
    Ok(Pointer(icd::extension_function(&func_name.text()), None))
}

// The loader exports the calls of OpenGL sharing whether or not a driver has it.

fn no_sharing<T>() -> Result<T> {
    Err(refusal!(InvalidOperation, "the device does not have cl_khr_gl_sharing"))
}

#[entry(errcode)]
fn clCreateFromGLBuffer(_context: Handle, _flags: u64, _buffer: u32) -> Result<Pointer> {
    no_sharing()
}

#[entry(errcode)]
fn clCreateFromGLTexture(_context: Handle, _flags: u64, _target: u32, _level: i32, _texture: u32) -> Result<Pointer> {
    no_sharing()
}

#[entry(errcode)]
fn clCreateEventFromGLsyncKHR(_context: Handle, _sync: usize) -> Result<Pointer> {
    no_sharing()
}

#[entry]
fn clGetGLObjectInfo() -> Result {
    no_sharing()
}
