//! The system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

pub fn send(process: u32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(process as libc::pid_t, signal) };
}

/// Leaves the child's status to whoever else waits for it.
pub(crate) fn await_end(child: u32) {
    let mut info = MaybeUninit::uninit();
    // SAFETY: there is room for the result.
    unsafe { libc::waitid(libc::P_PID, child, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) };
}

/// As under `nohup`.
pub fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills `action`, which is valid as zeros too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// The child is killed when the thread that starts it ends, even by SIGKILL.
pub fn die_with_parent(command: &mut Command) {
    // SAFETY: the closure makes one system call, which is allowed between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
}

/// Lowers a running child's limits. It is killed after `seconds` on the processor, and gets no more than `bytes`.
pub fn confine(child: u32, seconds: u64, bytes: u64) {
    for (resource, most) in [(libc::RLIMIT_CPU, seconds), (libc::RLIMIT_DATA, bytes)] {
        let mut limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: both calls get a valid `rlimit`. They fail only if the child has ended.
        unsafe {
            libc::getrlimit(resource, &raw mut limit);
            limit = libc::rlimit { rlim_cur: limit.rlim_cur.min(most), rlim_max: limit.rlim_max.min(most) };
            libc::prlimit(child as libc::pid_t, resource, &raw const limit, std::ptr::null_mut());
        }
    }
}

/// A file that needs no disk and has no name, ready to be read.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let mut file = unsafe {
        match libc::memfd_create(c"kernlens".as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(contents).and_then(|()| file.rewind()).map(|()| file)
}

/// A device and an inode.
pub(crate) type Identity = (libc::dev_t, libc::ino_t);

/// Of whatever has the descriptor's number now.
pub(crate) fn identity(file: &dyn AsRawFd) -> io::Result<Identity> {
    let mut found = MaybeUninit::uninit();
    // SAFETY: any number may be asked about, and `found` is read only if the call has filled it.
    unsafe {
        match libc::fstat(file.as_raw_fd(), found.as_mut_ptr()) {
            0 => Ok((found.assume_init().st_dev, found.assume_init().st_ino)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Whether it is on a file system that is mounted with `noexec`.
pub fn forbids_code(path: &Path) -> bool {
    let mut found = MaybeUninit::uninit();
    // SAFETY: the path is a C string, and `found` is read only if the call has filled it.
    CString::new(path.as_os_str().as_bytes()).is_ok_and(|path| unsafe {
        libc::statvfs(path.as_ptr(), found.as_mut_ptr()) == 0 && found.assume_init().f_flag & libc::ST_NOEXEC != 0
    })
}

pub fn user() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { libc::geteuid() }
}
