//! Keeps a fuzzer going after a panic, and ends it when an input hangs.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Mutex;

/// libFuzzer's own limit is on the wall clock, which says nothing on a busy machine.
const CPU_SECONDS: libc::time_t = 5;
const SIGNAL_STACK: usize = 1 << 20;

/// The place and message of an input's first panic.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);

thread_local!(static TIMER: OnceCell<libc::timer_t> = const { OnceCell::new() });

/// The shortest input for each place that panics is kept in `faults`, beside the message.
pub fn survive(target: fn(&[u8]), input: &[u8]) {
    restart(TIMER.with(|timer| *timer.get_or_init(set_up)));
    let _ = std::panic::catch_unwind(|| target(input));
    let Some((place, message)) = PANIC.lock().unwrap().take() else { return };
    let path = Path::new("faults").join(place.rsplit("/crates/").next().unwrap().replace(['/', '.', ':'], "-"));
    if !path.metadata().is_ok_and(|known| known.len() <= input.len() as u64) {
        fs::write(&path, input).unwrap();
        fs::write(path.with_extension("txt"), message).unwrap();
    }
}

fn set_up() -> libc::timer_t {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        PANIC.lock().unwrap().get_or_insert((place, panic.to_string()));
    }));
    // Without a stack of its own, libFuzzer's handler could not save an input that overflows ours.
    let stack = vec![0u8; SIGNAL_STACK].leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: the stack is never freed, zeros are a valid `sigevent`, and the pointers are to our own variables.
    unsafe {
        assert_eq!(libc::sigaltstack(&stack, null_mut()), 0);
        let (mut event, mut timer): (libc::sigevent, libc::timer_t) = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGABRT);
        assert_eq!(libc::timer_create(libc::CLOCK_PROCESS_CPUTIME_ID, &mut event, &mut timer), 0);
        timer
    }
}

fn restart(timer: libc::timer_t) {
    let [it_value, it_interval] = [CPU_SECONDS, 0].map(|tv_sec| libc::timespec { tv_sec, tv_nsec: 0 });
    // SAFETY: the timer is never deleted, and the setting outlives the call.
    assert_eq!(unsafe { libc::timer_settime(timer, 0, &libc::itimerspec { it_value, it_interval }, null_mut()) }, 0);
}

pub fn feed_stdin(bytes: &[u8]) {
    // What the last reader has left is still in the buffer.
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
    fs::write("stdin", bytes).unwrap();
    // SAFETY: it takes no pointers, and descriptor 0 stays open.
    assert_eq!(unsafe { libc::dup2(File::open("stdin").unwrap().as_raw_fd(), 0) }, 0);
}
