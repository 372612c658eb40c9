//! Ctrl-C stops the work in hand, and leaves time to report.

use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A flag that a signal sets.
pub fn interrupt() -> Arc<AtomicBool> {
    let interrupt = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal ends the process at once. Without a handler the first does, which is no great loss.
        let _ = signal_hook::flag::register_conditional_default(signal, interrupt.clone());
        let _ = signal_hook::flag::register(signal, interrupt.clone());
    }
    interrupt
}
