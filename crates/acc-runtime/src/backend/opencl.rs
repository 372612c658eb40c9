//! Any OpenCL device. All queues are one in-order queue, and transfers block.
//!
//! With shared virtual memory, device addresses are real. Without it they are made up and stand for buffers, so kernels
//! cannot follow pointers that are kept in memory.
#![allow(unsafe_code)]

use super::checker::Checker;
use super::{About, Adapter, Backend, Call, Parameter, Queue};
use crate::abi::{Site, Unit};
use crate::{Result, selection};
use opencl_sys::*;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString, c_char};
use std::sync::{LazyLock, OnceLock};

const LOADER: &str = "libOpenCL.so.1";
/// No host pointer looks like the addresses that are made up.
const FIRST_MADE_UP: u64 = 1 << 60;

// Handles are numbers here. Most calls end with a wait list and an event, which are all 0.
driver!(Driver {
    clGetPlatformIDs(u32, *mut u64, *mut u32) -> i32;
    clGetDeviceIDs(u64, u64, u32, *mut u64, *mut u32) -> i32;
    clGetDeviceInfo(u64, u32, usize, *mut u8, u64) -> i32;
    clGetExtensionFunctionAddressForPlatform(u64, *const c_char) -> usize;
    clCreateContext(u64, u32, *const u64, u64, u64, *mut i32) -> u64;
    clCreateCommandQueue(u64, u64, u64, *mut i32) -> u64;
    clCreateBuffer(u64, u64, u64, u64, *mut i32) -> u64;
    clReleaseMemObject(u64) -> i32;
    clEnqueueWriteBuffer(u64, u64, u32, u64, usize, *const u8, u32, u64, u64) -> i32;
    clEnqueueReadBuffer(u64, u64, u32, u64, usize, *mut u8, u32, u64, u64) -> i32;
    clEnqueueCopyBuffer(u64, u64, u64, u64, u64, u64, u32, u64, u64) -> i32;
    clSVMAlloc(u64, u64, u64, u32) -> u64;
    clSVMFree(u64, u64) -> ();
    clEnqueueSVMMemcpy(u64, u32, u64, u64, u64, u32, u64, u64) -> i32;
    clCreateProgramWithSource(u64, u32, *const *const c_char, u64, *mut i32) -> u64;
    clBuildProgram(u64, u32, *const u64, *const c_char, u64, u64) -> i32;
    clGetProgramBuildInfo(u64, u64, u32, usize, *mut u8, u64) -> i32;
    clCreateKernel(u64, *const c_char, *mut i32) -> u64;
    clGetKernelWorkGroupInfo(u64, u64, u32, usize, *mut u64, u64) -> i32;
    clSetKernelArg(u64, u32, usize, *const u8) -> i32;
    clSetKernelArgSVMPointer(u64, u32, u64) -> i32;
    clSetKernelExecInfo(u64, u32, usize, *const u64) -> i32;
    clEnqueueNDRangeKernel(u64, u64, u32, u64, *const u64, *const u64, u32, u64, u64) -> i32;
    clFlush(u64) -> i32;
    clFinish(u64) -> i32;
});

static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| Driver::open(LOADER));
static CHECKER: OnceLock<Checker> = OnceLock::new();

fn driver() -> &'static Driver {
    DRIVER.as_ref().expect("a device has been found")
}

macro_rules! raw {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: each pointer is to a local or a slice of the size that the call is told, and handles are the driver's.
        unsafe { (driver().$function)($($argument),*) }
    };
}

macro_rules! call {
    ($function:ident($($argument:expr),*)) => { check(stringify!($function), raw!($function($($argument),*))) };
}

/// For a call whose last parameter takes its status.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let handle = raw!($function($($argument,)* &raw mut status));
        check(stringify!($function), status).map(|()| handle)
    }};
}

fn check(function: &str, status: i32) -> Result {
    if status == 0 { Ok(()) } else { Err(format!("{function} failed with OpenCL error {status}")) }
}

/// Returns whether the checking device has taken it as a finding.
pub fn report(site: Site, message: &str) -> bool {
    CHECKER.get().map(|checker| checker.report(site, message)).is_some()
}

struct Found {
    platform: u64,
    handle: u64,
    about: About,
}

struct Context {
    device: u64,
    handle: u64,
    queue: u64,
    memory: u64,
    svm: u64,
    /// By address. Shared virtual memory has no buffer.
    blocks: BTreeMap<u64, Option<u64>>,
    next_made_up: u64,
    programs: HashMap<usize, u64>,
    /// Each with the most work-items of a group.
    kernels: HashMap<(usize, &'static CStr), (u64, u64)>,
    checker: Option<Checker>,
}

fn text(device: u64, property: u32) -> CString {
    let mut bytes = [0u8; 1024];
    raw!(clGetDeviceInfo(device, property, bytes.len() - 1, bytes.as_mut_ptr(), 0));
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_owned()
}

/// 0 if the device does not know the property.
fn number(device: u64, property: u32) -> u64 {
    let mut bytes = [0; 8];
    raw!(clGetDeviceInfo(device, property, 8, bytes.as_mut_ptr(), 0));
    u64::from_ne_bytes(bytes)
}

fn handles(list: impl Fn(u32, *mut u64, *mut u32) -> i32) -> Vec<u64> {
    let (mut handles, mut count) = (vec![0; 64], 0);
    list(64, handles.as_mut_ptr(), &raw mut count);
    handles.truncate(count as usize);
    handles
}

/// The devices of the preferred sort, or else all.
pub fn adapters(prefers_cpu: bool) -> Result<Vec<Box<dyn Adapter>>> {
    DRIVER.as_ref()?;
    let mut all = Vec::new();
    for platform in handles(|room, list, count| raw!(clGetPlatformIDs(room, list, count))) {
        let devices =
            handles(|room, list, count| raw!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, list, count)));
        all.extend(devices.into_iter().map(|device| (platform, device)));
    }
    let sort = if prefers_cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU };
    let is_preferred = |&(_, device): &(u64, u64)| number(device, CL_DEVICE_TYPE) & sort != 0;
    if all.iter().any(is_preferred) {
        all.retain(is_preferred);
    }
    let adapter = |(platform, handle)| {
        let [name, vendor, driver] = [CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION].map(|it| text(handle, it));
        let about = About { name, vendor, driver, memory: number(handle, CL_DEVICE_GLOBAL_MEM_SIZE) };
        Box::new(Found { platform, handle, about }) as _
    };
    match all.is_empty() {
        true => Err("OpenCL has no devices; for the host's cores, install PoCL".into()),
        false => Ok(all.into_iter().map(adapter).collect()),
    }
}

impl Adapter for Found {
    fn about(&self) -> &About {
        &self.about
    }

    fn open(&self) -> Result<Box<dyn Backend>> {
        let handle = create!(clCreateContext(0, 1, &raw const self.handle, 0, 0))?;
        let checker =
            Checker::adopt(handle, |name| raw!(clGetExtensionFunctionAddressForPlatform(self.platform, name.as_ptr())));
        checker.inspect(|&checker| _ = CHECKER.set(checker));
        let is_old = text(self.handle, CL_DEVICE_VERSION).to_bytes().starts_with(b"OpenCL 1");
        Ok(Box::new(Context {
            device: self.handle,
            handle,
            queue: create!(clCreateCommandQueue(handle, self.handle, 0))?,
            memory: self.about.memory,
            svm: if is_old { 0 } else { number(self.handle, CL_DEVICE_SVM_CAPABILITIES) },
            blocks: BTreeMap::new(),
            next_made_up: FIRST_MADE_UP,
            programs: HashMap::new(),
            kernels: HashMap::new(),
            checker,
        }))
    }
}

impl Context {
    /// The buffer that a made-up address lies in, and how far.
    fn buffer(&self, address: u64) -> Option<(u64, u64)> {
        let (start, buffer) = self.blocks.range(..=address).next_back()?;
        Some(((*buffer)?, address - start))
    }

    fn allocate_shared(&mut self, flags: u64, size: u64) -> Option<u64> {
        let address = Some(raw!(clSVMAlloc(self.handle, CL_MEM_READ_WRITE | flags, size, 0))).filter(|&it| it != 0)?;
        self.blocks.insert(address, None);
        Some(address)
    }

    fn build(&self, unit: &Unit) -> Result<u64> {
        let source = if self.checker.is_some() { unit.checked } else { unit.opencl };
        let options =
            format!("{} -D__kl_device_type={}", unit.options.text(), selection::resolve(selection::kind::CURRENT));
        let (source, options) = (source.get().unwrap_or_default().as_ptr(), CString::new(options).unwrap_or_default());
        let program = create!(clCreateProgramWithSource(self.handle, 1, &raw const source, 0))?;
        call!(clBuildProgram(program, 1, &raw const self.device, options.as_ptr(), 0, 0)).map_err(|error| {
            let mut log = vec![0; 1 << 20];
            raw!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG, log.len() - 1, log.as_mut_ptr(), 0));
            format!("{error}\n{}", CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())
        })?;
        Ok(program)
    }

    fn kernel(&mut self, unit: &Unit, name: &'static CStr) -> Result<(u64, u64)> {
        if let Some(&known) = self.kernels.get(&(unit.key(), name)) {
            return Ok(known);
        }
        if !self.programs.contains_key(&unit.key()) {
            self.programs.insert(unit.key(), self.build(unit)?);
        }
        let (kernel, mut items) = (create!(clCreateKernel(self.programs[&unit.key()], name.as_ptr()))?, 0);
        call!(clGetKernelWorkGroupInfo(kernel, self.device, CL_KERNEL_WORK_GROUP_SIZE, 8, &raw mut items, 0))?;
        Ok(*self.kernels.entry((unit.key(), name)).or_insert((kernel, items)))
    }

    fn copy_shared(&self, to: u64, from: u64, size: usize) -> Result {
        call!(clEnqueueSVMMemcpy(self.queue, CL_TRUE, to, from, size as u64, 0, 0, 0))
    }
}

impl Backend for Context {
    fn usable_memory(&self) -> u64 {
        self.memory
    }

    fn allocate(&mut self, size: u64) -> Option<u64> {
        if self.svm != 0 {
            return self.allocate_shared(0, size);
        }
        let (buffer, address) =
            (create!(clCreateBuffer(self.handle, CL_MEM_READ_WRITE, size, 0)).ok()?, self.next_made_up);
        self.next_made_up += (size + 1).next_multiple_of(256);
        self.blocks.insert(address, Some(buffer));
        Some(address)
    }

    fn allocate_managed(&mut self, size: u64) -> Option<u64> {
        (self.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0)
            .then(|| self.allocate_shared(CL_MEM_SVM_FINE_GRAIN_BUFFER, size))?
    }

    fn free(&mut self, address: u64) {
        raw!(clFinish(self.queue));
        match self.blocks.remove(&address) {
            Some(Some(buffer)) => _ = raw!(clReleaseMemObject(buffer)),
            Some(None) => raw!(clSVMFree(self.handle, address)),
            None => {}
        }
    }

    fn upload(&mut self, address: u64, bytes: &[u8], _: Queue) -> Result {
        match self.buffer(address) {
            Some((buffer, at)) => {
                call!(clEnqueueWriteBuffer(self.queue, buffer, CL_TRUE, at, bytes.len(), bytes.as_ptr(), 0, 0, 0))
            }
            None => self.copy_shared(address, bytes.as_ptr() as u64, bytes.len()),
        }
    }

    fn download(&mut self, address: u64, bytes: &mut [u8], _: Queue) -> Result {
        let (size, start) = (bytes.len(), bytes.as_mut_ptr());
        match self.buffer(address) {
            Some((buffer, at)) => call!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, at, size, start, 0, 0, 0)),
            None => self.copy_shared(start as u64, address, size),
        }
    }

    fn copy(&mut self, to: u64, from: u64, size: u64, _: Queue) -> Result {
        match self.buffer(to).zip(self.buffer(from)) {
            Some(((target, to), (source, from))) => {
                call!(clEnqueueCopyBuffer(self.queue, source, target, from, to, size, 0, 0, 0))
            }
            None => self.copy_shared(to, from, size as usize),
        }
    }

    fn most_lanes(&mut self, unit: &Unit, name: &'static CStr) -> Result<u64> {
        Ok(self.kernel(unit, name)?.1)
    }

    fn launch(&mut self, call: &Call, queue: Queue) -> Result {
        let (kernel, _) = self.kernel(call.unit, call.name)?;
        for (index, parameter) in (0..).zip(call.parameters) {
            match parameter {
                Parameter::Value(bytes) => call!(clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr()))?,
                &Parameter::Block(address) if self.svm != 0 && address != 0 => {
                    call!(clSetKernelArgSVMPointer(kernel, index, address))?
                }
                &Parameter::Block(address) => {
                    let buffer = self.buffer(address).map_or(0, |(buffer, _)| buffer).to_ne_bytes();
                    call!(clSetKernelArg(kernel, index, 8, buffer.as_ptr()))?;
                }
            }
        }
        if call.follows_pointers && self.svm == 0 {
            return Err("the region follows pointers in its data, but the device has no shared virtual memory".into());
        }
        if call.follows_pointers && !self.blocks.is_empty() {
            let all: Vec<_> = self.blocks.keys().copied().collect();
            call!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8 * all.len(), all.as_ptr()))?;
        }
        let lanes = call.geometry.lanes;
        let items = [0, 1, 2].map(|axis| call.geometry.gangs[axis] * lanes[axis]);
        call!(clEnqueueNDRangeKernel(self.queue, kernel, 3, 0, items.as_ptr(), lanes.as_ptr(), 0, 0, 0))?;
        if queue.is_some() { call!(clFlush(self.queue)) } else { Ok(()) }
    }

    fn queues(&self) -> Vec<Queue> {
        vec![None]
    }

    fn finish(&mut self, _: Queue) -> Result {
        call!(clFinish(self.queue))
    }

    fn is_idle(&mut self, queue: Queue) -> Result<bool> {
        self.finish(queue).map(|()| true)
    }

    fn order(&mut self, _: &[Queue], _: Queue) -> Result {
        Ok(())
    }

    fn checker(&self) -> Option<Checker> {
        self.checker
    }
}
