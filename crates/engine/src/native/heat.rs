//! Puts off making code until it is likely to pay.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How often a place has been visited, and the code for it. All threads and launches of a plan share it.
pub struct Heat<T> {
    visits: AtomicU32,
    code: OnceLock<Option<T>>,
}

impl<T> Default for Heat<T> {
    fn default() -> Self {
        Self { visits: AtomicU32::new(0), code: OnceLock::new() }
    }
}

impl<T> Heat<T> {
    /// Counts a visit, and gives the code once there have been `hot` of them.
    #[inline]
    pub(super) fn after(&self, hot: u32, make: impl FnOnce() -> Option<T>) -> Option<&T> {
        let visits = self.visits.load(Relaxed);
        if visits < hot {
            self.visits.store(visits + 1, Relaxed);
            return None;
        }
        self.code.get_or_init(make).as_ref()
    }
}
