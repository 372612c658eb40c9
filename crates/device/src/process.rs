//! What the device needs of the C library, since it lives in someone else's process.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Larger than `fenv_t` on every supported platform.
type Environment = [u64; 8];
/// `FE_DFL_ENV`.
const DEFAULT_ENVIRONMENT: *const Environment = std::ptr::without_provenance(usize::MAX);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// While it lives, the thread rounds to nearest, keeps denormals and traps nothing, whatever the program has chosen.
pub struct PlainFloats(Environment);

impl PlainFloats {
    pub fn new() -> Self {
        let mut saved = Environment::default();
        // SAFETY: there is room for the environment, and Rust assumes the default one.
        unsafe {
            fegetenv(&raw mut saved);
            fesetenv(DEFAULT_ENVIRONMENT);
        }
        Self(saved)
    }
}

impl Drop for PlainFloats {
    fn drop(&mut self) {
        // SAFETY: `fegetenv` filled it.
        unsafe { fesetenv(&raw const self.0) };
    }
}

/// Writes to stdout, after what the program has printed so far.
pub fn print(text: &[u8]) {
    // SAFETY: the C library's own stream is valid for as long as the process lives.
    unsafe { libc::fflush(stdout) };
    let mut out = std::io::stdout().lock();
    // A closed stdout is the program's business.
    let _ = out.write_all(text).and_then(|()| out.flush());
}

/// The file that this code was loaded from.
pub fn own_library() -> Option<PathBuf> {
    let mut info = std::mem::MaybeUninit::uninit();
    // SAFETY: on success `dladdr` fills `info`, whose name lives as long as the library.
    let name = unsafe {
        (libc::dladdr((own_library as *const ()).cast(), info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

pub fn has_one_thread() -> bool {
    std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1)
}

/// Keeps what the program has printed, but runs none of its exit handlers, which may call the driver.
pub fn exit_at_once(status: c_int) -> ! {
    print(b"");
    // SAFETY: it takes no pointers.
    unsafe { libc::_exit(status) }
}
