//! What the library needs of a driver.

/// Declares a struct of a driver's functions, each of which takes and returns plain numbers and pointers.
macro_rules! driver {
    ($name:ident { $($function:ident($($parameter:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case)]
        struct $name {
            $($function: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl $name {
            fn open(file: &str) -> crate::Result<Self> {
                // SAFETY: it is the system's driver, it stays loaded, and the signatures are those of its header.
                unsafe {
                    let library = libloading::Library::new(file).map_err(|_| format!("{file} is not installed"))?;
                    let library = Box::leak(Box::new(library));
                    let lacks = |function| format!("{file} lacks {function}");
                    Ok(Self { $($function: *library.get(stringify!($function)).map_err(|_| lacks(stringify!($function)))?,)* })
                }
            }
        }
    };
}

pub mod checker;
pub mod cuda;
pub mod opencl;

use crate::Result;
use crate::abi::Unit;
use crate::geometry::Geometry;
use std::ffi::{CStr, CString};

/// `None` is the queue of work without `async`.
pub type Queue = Option<i64>;

pub struct About {
    pub name: CString,
    pub vendor: CString,
    pub driver: CString,
    pub memory: u64,
}

/// A device that is not open yet.
pub trait Adapter: Send + Sync {
    fn about(&self) -> &About;
    fn open(&self) -> Result<Box<dyn Backend>>;
}

pub enum Parameter {
    Value(Vec<u8>),
    /// The address of device memory, or 0.
    Block(u64),
}

pub struct Call<'a> {
    pub unit: &'a Unit,
    pub name: &'static CStr,
    pub geometry: Geometry,
    pub parameters: &'a [Parameter],
    pub follows_pointers: bool,
}

/// When a transfer returns, host memory that is not pinned is no longer in use.
pub trait Backend: Send {
    /// Makes it the calling thread's device.
    fn activate(&mut self) {}

    /// What was free when it was opened.
    fn usable_memory(&self) -> u64;
    fn allocate(&mut self, size: u64) -> Option<u64>;
    fn allocate_managed(&mut self, size: u64) -> Option<u64>;
    fn free(&mut self, address: u64);
    fn pin(&mut self, _start: u64, _size: u64) {}

    fn unpin(&mut self, _start: u64, _queue: Queue) -> Result {
        Ok(())
    }

    fn upload(&mut self, address: u64, bytes: &[u8], queue: Queue) -> Result;
    fn download(&mut self, address: u64, bytes: &mut [u8], queue: Queue) -> Result;
    fn copy(&mut self, to: u64, from: u64, size: u64, queue: Queue) -> Result;
    fn most_lanes(&mut self, unit: &Unit, name: &'static CStr) -> Result<u64>;
    fn launch(&mut self, call: &Call, queue: Queue) -> Result;

    /// Those that have been used.
    fn queues(&self) -> Vec<Queue>;
    fn finish(&mut self, queue: Queue) -> Result;
    fn is_idle(&mut self, queue: Queue) -> Result<bool>;
    /// Makes later work on `then` wait for what is on `first` now.
    fn order(&mut self, first: &[Queue], then: Queue) -> Result;

    fn finish_all(&mut self) -> Result {
        self.queues().into_iter().try_for_each(|queue| self.finish(queue))
    }

    /// Gives a queue's stream, after replacing it if there is a new one.
    fn cuda_stream(&mut self, _queue: Queue, _new: Option<u64>) -> Result<u64> {
        Ok(0)
    }

    fn checker(&self) -> Option<checker::Checker> {
        None
    }
}
