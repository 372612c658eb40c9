//! Contexts, and the callbacks that tell a program that an object has gone.

use crate::host::order::Order;
use crate::memory::svm::Allocations;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::Weak;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Takes text for the program: a reason for an error, or what a kernel printed.
pub type Printer = Box<dyn Fn(&[u8]) + Send + Sync>;

#[derive(Default)]
pub struct Context {
    /// As they were given, with the closing zero.
    pub properties: Vec<u64>,
    pub on_error: Option<Printer>,
    pub on_printf: Option<Printer>,
    pub default_device_queue: Mutex<Weak<crate::Queue>>,
    pub svm: Allocations,
    /// Whether it belongs to the run-time library of `kernlens cc`.
    pub is_for_openacc: AtomicBool,
    pub(crate) order: Mutex<Order>,
    /// How many commands can be under way: one for each in-order queue, and two for each other.
    pub(crate) concurrency: AtomicUsize,
    /// The bytes of its buffers, images and shared memory.
    pub(crate) allocated: Arc<AtomicU64>,
    pub destructors: Destructors,
}

impl Context {
    pub fn new(properties: Vec<u64>, on_error: Option<Printer>, on_printf: Option<Printer>) -> Self {
        Self { properties, on_error, on_printf, ..Self::default() }
    }

    /// Whether two of its commands can be unordered.
    pub(crate) fn is_concurrent(&self) -> bool {
        self.concurrency.load(Relaxed) > 1
    }
}

/// Callbacks that run when their owner is dropped, the latest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback());
    }
}
