//! The signals that the debugger takes and sends.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_PRESSED: AtomicBool = AtomicBool::new(false);

/// Takes Ctrl-C while it lives, and then gives it back to whatever program we are in.
pub struct Interrupt {
    previous: libc::sigaction,
}

extern "C" fn note(_: libc::c_int) {
    IS_PRESSED.store(true, Relaxed);
}

impl Interrupt {
    pub fn catch() -> Self {
        // SAFETY: zeros are a valid `sigaction`, and the handler only stores to an atomic.
        unsafe {
            let (mut action, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (note as *const () as usize, libc::SA_RESTART);
            libc::sigaction(libc::SIGINT, &action, &mut previous);
            Self { previous }
        }
    }

    /// Since this was last asked.
    pub fn has_happened(&self) -> bool {
        IS_PRESSED.swap(false, Relaxed)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        // SAFETY: it is what the system gave us.
        unsafe { libc::sigaction(libc::SIGINT, &self.previous, std::ptr::null_mut()) };
    }
}

/// Ends a child that leads a process group of its own, and all that it has started.
pub fn kill_group(child: u32) {
    // SAFETY: it takes no pointers.
    unsafe { libc::killpg(child as libc::pid_t, libc::SIGKILL) };
}
