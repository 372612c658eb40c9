//! What signals do to kernlens. None leaves a compiler running or a temporary file behind.
//!
//! A thread tidies up after a signal. It starts with the first child or temporary file, so a run from the cache has none.

use kernlens_system::{leftovers, linux};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, register};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

const INTERRUPTS: [i32; 2] = [SIGINT, SIGTERM];
/// `timeout` sends its signal to the process and again to the group, and means it once.
const ECHO_MILLISECONDS: u64 = 100;

/// Only a command that reports when it is interrupted has this flag.
static INTERRUPT: OnceLock<Arc<AtomicBool>> = OnceLock::new();
/// The signal that is to end the process, or 0.
static FATAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_OUTLIVING: AtomicBool = AtomicBool::new(false);
static IS_WATCHED: AtomicBool = AtomicBool::new(false);

pub fn end_tidily() {
    leftovers::track(watch);
}

/// For a command that catches signals itself, and ends only when the program that it serves does.
pub fn outlive() {
    IS_OUTLIVING.store(true, SeqCst);
}

/// A flag that Ctrl-C sets, which leaves time to report. A second one ends the process.
/// It must be asked for before any child or temporary file is made.
#[allow(unsafe_code)]
pub fn interrupt() -> Arc<AtomicBool> {
    static FIRST: AtomicU64 = AtomicU64::new(u64::MAX);
    let (interrupt, started) = (INTERRUPT.get_or_init(Arc::default), Instant::now());
    for signal in INTERRUPTS {
        let fatal = FATAL.clone();
        let handle = move || {
            interrupt.store(true, SeqCst);
            let now = started.elapsed().as_millis() as u64;
            if now.saturating_sub(FIRST.fetch_min(now, SeqCst)) > ECHO_MILLISECONDS {
                fatal.store(signal as usize, SeqCst);
                if !IS_WATCHED.load(SeqCst) {
                    let _ = emulate_default_handler(signal);
                }
            }
        };
        // SAFETY: the handler only uses atomics, reads the clock and raises a signal, all of which handlers may do.
        // Without it a signal just ends the process, which is no great loss.
        let _ = unsafe { register(signal, handle) };
    }
    interrupt.clone()
}

/// Ctrl-C reaches a compiler too, so a command may have failed before the watching thread has woken.
pub fn end_if_signalled() {
    if let signal @ 1.. = FATAL.load(SeqCst) {
        leftovers::clear_and_end(|| _ = emulate_default_handler(signal as i32));
    }
}

fn watch() {
    // A write past `ulimit -f` then fails as on a full disk.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    if IS_OUTLIVING.load(SeqCst) {
        return;
    }
    let heeded = Vec::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&it| !linux::is_ignored(it)));
    for &signal in heeded.iter().filter(|signal| INTERRUPT.get().is_none() || !INTERRUPTS.contains(signal)) {
        let _ = signal_hook::flag::register_usize(signal, FATAL.clone(), signal as usize);
    }
    // It looks once before it waits, since a signal may have come already.
    let respond = |mut signals: Signals| loop {
        end_if_signalled();
        if INTERRUPT.get().is_some_and(|interrupt| interrupt.load(SeqCst)) {
            leftovers::stop_children();
        }
        signals.wait().for_each(drop);
    };
    let started = Signals::new(heeded).and_then(|it| std::thread::Builder::new().spawn::<_, ()>(move || respond(it)));
    IS_WATCHED.store(started.is_ok(), SeqCst);
}
