//! What the loader sees: three exported functions, the dispatch table, and the memory that handles point to.
#![allow(unsafe_code)]

use crate::api::*;
use crate::handles::Handle;
use crate::pointers::Ptr;
use kernlens_device::Device;
use opencl_sys::cl_icd::_cl_icd_dispatch as Dispatch;
use std::mem::offset_of;
use std::sync::LazyLock;

/// The address of each function, at the place of its field in [`Dispatch`].
type Table = [usize; size_of::<Dispatch>() / size_of::<usize>()];

macro_rules! functions {
    ($($name:ident)*; $($alias:ident = $target:ident,)*) => {
        fn table() -> Table {
            let mut table = [0; _];
            $(table[offset_of!(Dispatch, $name) / size_of::<usize>()] = $name as *const () as usize;)*
            $(table[offset_of!(Dispatch, $alias) / size_of::<usize>()] = $target as *const () as usize;)*
            table
        }
    };
}

functions! {
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateSubDevices clRetainDevice clReleaseDevice
    clGetDeviceAndHostTimer clGetHostTimer clUnloadCompiler clUnloadPlatformCompiler clGetExtensionFunctionAddress
    clGetExtensionFunctionAddressForPlatform

    clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
    clSetContextDestructorCallback

    clCreateCommandQueue clCreateCommandQueueWithProperties clRetainCommandQueue clReleaseCommandQueue
    clGetCommandQueueInfo clSetCommandQueueProperty clSetDefaultDeviceCommandQueue clFlush clFinish

    clCreateUserEvent clSetUserEventStatus clRetainEvent clReleaseEvent clWaitForEvents clGetEventInfo
    clGetEventProfilingInfo clSetEventCallback clEnqueueMarker clEnqueueMarkerWithWaitList clEnqueueBarrier
    clEnqueueBarrierWithWaitList clEnqueueWaitForEvents

    clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clCreatePipe clGetPipeInfo clRetainMemObject
    clReleaseMemObject clGetMemObjectInfo clSetMemObjectDestructorCallback

    clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer clEnqueueReadBufferRect
    clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueMapBuffer clEnqueueUnmapMemObject
    clEnqueueMigrateMemObjects

    clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clGetSupportedImageFormats clGetImageInfo
    clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueFillImage clEnqueueCopyImageToBuffer
    clEnqueueCopyBufferToImage clEnqueueMapImage

    clCreateSampler clCreateSamplerWithProperties clRetainSampler clReleaseSampler clGetSamplerInfo

    clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
    clEnqueueSVMMigrateMem

    clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL clCreateProgramWithBuiltInKernels
    clRetainProgram clReleaseProgram clBuildProgram clCompileProgram clLinkProgram clGetProgramInfo
    clGetProgramBuildInfo clSetProgramReleaseCallback clSetProgramSpecializationConstant

    clCreateKernel clCreateKernelsInProgram clCloneKernel clRetainKernel clReleaseKernel clGetKernelInfo
    clGetKernelArgInfo clGetKernelWorkGroupInfo clGetKernelSubGroupInfo clSetKernelArg clSetKernelArgSVMPointer
    clSetKernelExecInfo clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel

    clCreateFromGLBuffer clCreateFromGLTexture clCreateEventFromGLsyncKHR clGetGLObjectInfo;

    clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    clRetainDeviceEXT = clRetainDevice,
    clReleaseDeviceEXT = clReleaseDevice,
    clCreateSubDevicesEXT = clCreateSubDevices,
    clCreateFromGLRenderbuffer = clCreateFromGLBuffer,
    clCreateFromGLTexture2D = clCreateFromGLTexture,
    clCreateFromGLTexture3D = clCreateFromGLTexture,
    clGetGLTextureInfo = clGetGLObjectInfo,
    clGetGLContextInfoKHR = clGetGLObjectInfo,
    clEnqueueAcquireGLObjects = clGetGLObjectInfo,
    clEnqueueReleaseGLObjects = clGetGLObjectInfo,
}

pub fn extension_function(name: &str) -> usize {
    let function = match name {
        "clIcdGetPlatformIDsKHR" => clGetPlatformIDs as *const (),
        "clGetPlatformInfo" => clGetPlatformInfo as *const (),
        "clCreateProgramWithILKHR" => clCreateProgramWithIL as *const (),
        "clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithProperties as *const (),
        "clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfo as *const (),
        "clUseForOpenAccKERNLENS" => clUseForOpenAccKERNLENS as *const (),
        "clDescribeSectionKERNLENS" => clDescribeSectionKERNLENS as *const (),
        "clMarkStaleKERNLENS" => clMarkStaleKERNLENS as *const (),
        "clReportDirectiveKERNLENS" => clReportDirectiveKERNLENS as *const (),
        _ => std::ptr::null(),
    };
    function as usize
}

pub fn new_handle() -> Handle {
    static TABLE: LazyLock<Table> = LazyLock::new(table);
    std::ptr::from_mut::<&Table>(Box::leak(Box::new(&TABLE))).expose_provenance()
}

// The table holds none of these, since the loader has functions of the same names, which would take their place.

#[unsafe(export_name = "clIcdGetPlatformIDsKHR")]
unsafe extern "C" fn exported_platforms(room: u32, platforms: *mut usize, count: *mut u32) -> i32 {
    // SAFETY: the loader keeps to the same contract as a program.
    unsafe { clGetPlatformIDs(room, platforms, count) }
}

#[unsafe(export_name = "clGetPlatformInfo")]
unsafe extern "C" fn exported_info(platform: Handle, name: u32, room: u64, value: *mut u8, size: *mut u64) -> i32 {
    // SAFETY: likewise.
    unsafe { clGetPlatformInfo(platform, name, room, value, size) }
}

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
unsafe extern "C" fn exported_lookup(name: <Ptr as crate::call::Parameter>::Raw) -> usize {
    // SAFETY: likewise.
    unsafe { clGetExtensionFunctionAddress(name) }
}

/// Runs after the program's own `atexit` handlers and static destructors, which an `atexit` handler would not.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    let _ = std::panic::catch_unwind(|| {
        if let Some(device) = Device::if_found() {
            crate::notifier::catch_up();
            crate::leaks::report(device);
            device.close();
        }
    });
}
