//! What is shared with a launch while it runs.

use crate::{Interests, Observer};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Lets another thread watch a launch and stop it.
#[derive(Default)]
pub struct Control {
    /// May be set by a signal handler.
    pub interrupt: Arc<AtomicBool>,
    pub deadline: Option<Instant>,
    pub observer: Option<Arc<Mutex<dyn Observer>>>,
    pub(crate) finished: AtomicU64,
    pub(crate) total: AtomicU64,
}

impl Control {
    pub fn new(interrupt: Arc<AtomicBool>, deadline: Option<Instant>) -> Self {
        Self { interrupt, deadline, ..Self::default() }
    }

    pub(crate) fn interests(&self) -> Option<Interests> {
        self.observer.as_ref().map(|observer| observer.lock().expect("no observer panicked").interests())
    }

    /// How many work-groups have finished, and how many there are. A replay starts the count again.
    pub fn progress(&self) -> (u64, u64) {
        (self.finished.load(Relaxed), self.total.load(Relaxed))
    }
}
