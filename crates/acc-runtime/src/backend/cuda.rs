//! NVIDIA's driver. It uses the primary context and, without `async`, the default stream, as CUDA's libraries do.
#![allow(unsafe_code)]

use super::{About, Adapter, Backend, Call, Parameter, Queue};
use crate::Result;
use crate::abi::Unit;
use std::collections::{BTreeSet, HashMap};
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

const NOT_READY: i32 = 600;
const CAPABILITY_MAJOR: i32 = 75;
const CAPABILITY_MINOR: i32 = 76;
const MOST_THREADS: i32 = 0;
const ATTACH_GLOBAL: u32 = 1;
const EVENT_WITHOUT_TIMING: u32 = 2;
const ERROR_LOG_OPTIONS: [i32; 2] = [5, 6];
/// Pinning less costs more than it gains.
const SMALLEST_PINNED: u64 = 1 << 16;

driver!(Driver {
    cuInit(u32) -> i32;
    cuGetErrorString(i32, *mut *const c_char) -> i32;
    cuDriverGetVersion(*mut i32) -> i32;
    cuDeviceGetCount(*mut i32) -> i32;
    cuDeviceGet(*mut i32, i32) -> i32;
    cuDeviceGetName(*mut u8, i32, i32) -> i32;
    cuDeviceGetAttribute(*mut i32, i32, i32) -> i32;
    cuDeviceTotalMem_v2(*mut u64, i32) -> i32;
    cuDevicePrimaryCtxRetain(*mut u64, i32) -> i32;
    cuCtxSetCurrent(u64) -> i32;
    cuMemGetInfo_v2(*mut u64, *mut u64) -> i32;
    cuMemAlloc_v2(*mut u64, u64) -> i32;
    cuMemAllocManaged(*mut u64, u64, u32) -> i32;
    cuMemFree_v2(u64) -> i32;
    cuMemHostRegister_v2(u64, u64, u32) -> i32;
    cuMemHostUnregister(u64) -> i32;
    cuMemcpyHtoDAsync_v2(u64, *const u8, usize, u64) -> i32;
    cuMemcpyDtoHAsync_v2(*mut u8, u64, usize, u64) -> i32;
    cuMemcpyDtoDAsync_v2(u64, u64, u64, u64) -> i32;
    cuModuleLoadDataEx(*mut u64, *const c_char, u32, *const i32, *mut usize) -> i32;
    cuModuleGetFunction(*mut u64, u64, *const c_char) -> i32;
    cuFuncGetAttribute(*mut i32, i32, u64) -> i32;
    cuLaunchKernel(u64, u32, u32, u32, u32, u32, u32, u32, u64, *const *const u8, *mut u8) -> i32;
    cuStreamCreate(*mut u64, u32) -> i32;
    cuStreamSynchronize(u64) -> i32;
    cuStreamQuery(u64) -> i32;
    cuStreamWaitEvent(u64, u64, u32) -> i32;
    cuEventCreate(*mut u64, u32) -> i32;
    cuEventRecord(u64, u64) -> i32;
    cuEventDestroy_v2(u64) -> i32;
});

/// Calls the driver, and turns its status into a result.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: each pointer is to a local or a slice of the size that the call is told; the driver checks the rest.
        $driver.check(stringify!($function), unsafe { ($driver.$function)($($argument),*) })
    };
}

/// For a call whose first parameter takes its result.
macro_rules! get {
    ($driver:expr, $function:ident($($argument:expr),*)) => {{
        let mut value = 0;
        call!($driver, $function(&raw mut value $(, $argument)*)).map(|()| value)
    }};
}

impl Driver {
    fn check(&self, function: &str, status: i32) -> Result {
        let mut text = c"unknown error".as_ptr();
        // SAFETY: the driver gives a static string, or null for an unknown status.
        let reason = (status != 0).then(|| unsafe {
            (self.cuGetErrorString)(status, &raw mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        });
        reason.map_or(Ok(()), |reason| Err(format!("{function} failed: {}", reason.to_string_lossy())))
    }
}

struct Gpu {
    driver: &'static Driver,
    handle: i32,
    about: About,
    pins: bool,
}

struct Context {
    driver: &'static Driver,
    handle: u64,
    capability: i32,
    usable_memory: u64,
    /// `None` unless host memory is to be pinned.
    pinned: Option<BTreeSet<u64>>,
    streams: HashMap<Queue, u64>,
    modules: HashMap<usize, u64>,
    /// Each with the most threads of a block.
    functions: HashMap<(usize, &'static CStr), (u64, u64)>,
}

fn until_nul(bytes: &[u8]) -> CString {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_owned()
}

pub fn adapters(pins: bool) -> Result<Vec<Box<dyn Adapter>>> {
    let driver: &Driver = Box::leak(Box::new(Driver::open("libcuda.so.1")?));
    call!(driver, cuInit(0))?;
    let version = get!(driver, cuDriverGetVersion())?;
    let adapter = |number| {
        let (handle, mut name) = (get!(driver, cuDeviceGet(number))?, [0; 256]);
        call!(driver, cuDeviceGetName(name.as_mut_ptr(), 255, handle))?;
        let about = About {
            name: until_nul(&name),
            vendor: c"NVIDIA".into(),
            driver: until_nul(format!("CUDA {}.{}\0", version / 1000, version % 1000 / 10).as_bytes()),
            memory: get!(driver, cuDeviceTotalMem_v2(handle))?,
        };
        Ok(Box::new(Gpu { driver, handle, about, pins }) as _)
    };
    (0..get!(driver, cuDeviceGetCount())?).map(adapter).collect()
}

impl Adapter for Gpu {
    fn about(&self) -> &About {
        &self.about
    }

    fn open(&self) -> Result<Box<dyn Backend>> {
        let (driver, mut total) = (self.driver, 0);
        let handle = get!(driver, cuDevicePrimaryCtxRetain(self.handle))?;
        call!(driver, cuCtxSetCurrent(handle))?;
        let attribute = |attribute| get!(driver, cuDeviceGetAttribute(attribute, self.handle));
        Ok(Box::new(Context {
            driver,
            handle,
            capability: attribute(CAPABILITY_MAJOR)? * 10 + attribute(CAPABILITY_MINOR)?,
            usable_memory: get!(driver, cuMemGetInfo_v2(&raw mut total))?,
            pinned: self.pins.then(BTreeSet::new),
            streams: HashMap::from([(None, 0)]),
            modules: HashMap::new(),
            functions: HashMap::new(),
        }))
    }
}

fn capability_of(ptx: &CStr) -> Option<i32> {
    let rest = ptx.to_str().ok()?.split_once(".target sm_")?.1;
    rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

impl Context {
    fn stream(&mut self, queue: Queue) -> Result<u64> {
        if !self.streams.contains_key(&queue) {
            self.streams.insert(queue, get!(self.driver, cuStreamCreate(0))?);
        }
        Ok(self.streams[&queue])
    }

    fn load(&self, unit: &Unit) -> Result<u64> {
        let fitting = unit.ptx().filter(|ptx| capability_of(ptx) <= Some(self.capability));
        let ptx = fitting.max_by_key(|ptx| capability_of(ptx)).ok_or_else(|| {
            format!("the file has no code for this GPU; compile it with `-ta=tesla:cc{}`", self.capability)
        })?;
        let mut log = [0u8; 4096];
        let mut values = [log.as_mut_ptr().expose_provenance(), log.len() - 1];
        get!(self.driver, cuModuleLoadDataEx(ptx.as_ptr(), 2, ERROR_LOG_OPTIONS.as_ptr(), values.as_mut_ptr()))
            .map_err(|error| format!("{error}\n{}", until_nul(&log).to_string_lossy()))
    }

    fn function(&mut self, unit: &Unit, name: &'static CStr) -> Result<(u64, u64)> {
        if let Some(&known) = self.functions.get(&(unit.key(), name)) {
            return Ok(known);
        }
        if !self.modules.contains_key(&unit.key()) {
            self.modules.insert(unit.key(), self.load(unit)?);
        }
        let function = get!(self.driver, cuModuleGetFunction(self.modules[&unit.key()], name.as_ptr()))?;
        let threads = get!(self.driver, cuFuncGetAttribute(MOST_THREADS, function))?;
        Ok(*self.functions.entry((unit.key(), name)).or_insert((function, threads as u64)))
    }
}

impl Backend for Context {
    fn activate(&mut self) {
        // The driver shuts down before the last destructors run, and those may still delete data.
        let _ = call!(self.driver, cuCtxSetCurrent(self.handle));
    }

    fn usable_memory(&self) -> u64 {
        self.usable_memory
    }

    fn allocate(&mut self, size: u64) -> Option<u64> {
        get!(self.driver, cuMemAlloc_v2(size)).ok()
    }

    fn allocate_managed(&mut self, size: u64) -> Option<u64> {
        get!(self.driver, cuMemAllocManaged(size, ATTACH_GLOBAL)).ok()
    }

    fn free(&mut self, address: u64) {
        let _ = call!(self.driver, cuMemFree_v2(address));
    }

    fn pin(&mut self, start: u64, size: u64) {
        if let Some(pinned) = self.pinned.as_mut().filter(|_| size >= SMALLEST_PINNED) {
            pinned.extend(call!(self.driver, cuMemHostRegister_v2(start, size, 0)).map(|()| start));
        }
    }

    fn unpin(&mut self, start: u64, queue: Queue) -> Result {
        if self.pinned.as_mut().is_some_and(|pinned| pinned.remove(&start)) {
            self.finish(queue)?;
            call!(self.driver, cuMemHostUnregister(start))?;
        }
        Ok(())
    }

    fn upload(&mut self, address: u64, bytes: &[u8], queue: Queue) -> Result {
        let stream = self.stream(queue)?;
        call!(self.driver, cuMemcpyHtoDAsync_v2(address, bytes.as_ptr(), bytes.len(), stream))
    }

    fn download(&mut self, address: u64, bytes: &mut [u8], queue: Queue) -> Result {
        let stream = self.stream(queue)?;
        call!(self.driver, cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), address, bytes.len(), stream))
    }

    fn copy(&mut self, to: u64, from: u64, size: u64, queue: Queue) -> Result {
        let stream = self.stream(queue)?;
        call!(self.driver, cuMemcpyDtoDAsync_v2(to, from, size, stream))
    }

    fn most_lanes(&mut self, unit: &Unit, name: &'static CStr) -> Result<u64> {
        Ok(self.function(unit, name)?.1)
    }

    fn launch(&mut self, call: &Call, queue: Queue) -> Result {
        let ((function, _), stream) = (self.function(call.unit, call.name)?, self.stream(queue)?);
        let address_of = |parameter: &Parameter| match parameter {
            Parameter::Value(bytes) => bytes.as_ptr(),
            Parameter::Block(address) => std::ptr::from_ref(address).cast(),
        };
        let parameters: Vec<_> = call.parameters.iter().map(address_of).collect();
        let [[x, y, z], [width, height, depth]] =
            [call.geometry.gangs, call.geometry.lanes].map(|it| it.map(|n| n as u32));
        call!(
            self.driver,
            cuLaunchKernel(function, x, y, z, width, height, depth, 0, stream, parameters.as_ptr(), null_mut())
        )
    }

    fn queues(&self) -> Vec<Queue> {
        self.streams.keys().copied().collect()
    }

    fn finish(&mut self, queue: Queue) -> Result {
        let stream = self.stream(queue)?;
        call!(self.driver, cuStreamSynchronize(stream))
            .map_err(|error| format!("{error}\nIf a kernel is at fault, `kernlens run` shows the line"))
    }

    fn is_idle(&mut self, queue: Queue) -> Result<bool> {
        let stream = self.stream(queue)?;
        // SAFETY: it takes no pointers.
        match unsafe { (self.driver.cuStreamQuery)(stream) } {
            NOT_READY => Ok(false),
            status => self.driver.check("cuStreamQuery", status).map(|()| true),
        }
    }

    fn order(&mut self, first: &[Queue], then: Queue) -> Result {
        for &queue in first.iter().filter(|&&queue| queue != then && queue.is_some()) {
            let (first, then) = (self.stream(queue)?, self.stream(then)?);
            let event = get!(self.driver, cuEventCreate(EVENT_WITHOUT_TIMING))?;
            call!(self.driver, cuEventRecord(event, first))?;
            call!(self.driver, cuStreamWaitEvent(then, event, 0))?;
            call!(self.driver, cuEventDestroy_v2(event))?;
        }
        Ok(())
    }

    fn cuda_stream(&mut self, queue: Queue, new: Option<u64>) -> Result<u64> {
        self.streams.extend(new.map(|stream| (queue, stream)));
        self.stream(queue)
    }
}
