//! How the driver and the `kernlens` executable talk. Both are of one build, so none of this is a stored format.
//!
//! Under the launcher the driver reads its [`Setup`] from the run's folder, and appends each [`Record`] to a file there
//! as a line of JSON, so that nothing is lost when the program dies. Without the launcher it starts the executable as
//! a listener, which answers with the setup and reads the same lines from a socket. It also names a spare file, for a
//! program that closes the socket.

use crate::DeviceProfile;
use kernlens_report::{Finding, LaunchReport};
use kernlens_runner::RunOptions;
use kernlens_system::Appender;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

/// Names the run's folder.
pub const RUN_VARIABLE: &str = "KERNLENS_RUN";
pub const LISTEN_COMMAND: &str = "listen";
const EXECUTABLE_VARIABLE: &str = "KERNLENS_EXECUTABLE";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub options: RunOptions,
    pub profile: DeviceProfile,
    /// It compiles for the driver.
    pub executable: PathBuf,
    /// Patterns for the kernels to check. None means all.
    pub kernels: Vec<String>,
    pub capture: Option<PathBuf>,
}

impl Setup {
    pub const FILE: &str = "setup.json";

    pub fn checks_kernel(&self, name: &str) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|pattern| wildmatch::WildMatch::new(pattern).matches(name))
    }
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    Launch(LaunchReport),
    /// Of one launch or transfer.
    Costs(kernlens_profile::Profile),
    /// Of the host.
    Finding(Finding),
    Trial(Finding, Trial),
    /// Replaces the process's earlier list, since objects may still be released while it exits.
    Leaks {
        process: u32,
        findings: Vec<Finding>,
    },
    /// Something could not be checked. Unless `is_ours`, the user can mend it.
    Failure {
        message: String,
        is_ours: bool,
    },
    /// The process that started the listener is exiting.
    End,
}

impl Record {
    pub const FILE: &str = "journal";
    /// A process that loses a record removes this file, which it can do on a full disk too.
    pub const SEAL: &str = "nothing-lost";
}

/// A launch whose size was refused. It was a trial if the kernel also runs, and otherwise a mistake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub kernel: String,
    /// Whether another device might have taken the size. If none would, only a later launch excuses it.
    pub passes_limit: bool,
}

pub(crate) struct Journal {
    out: Mutex<Appender>,
    seal: Option<PathBuf>,
    /// With the process that started it.
    listener: Mutex<Option<(Child, u32)>>,
}

impl Journal {
    pub fn open() -> io::Result<(Self, Setup)> {
        match std::env::var_os(RUN_VARIABLE) {
            Some(folder) => Self::join_run(Path::new(&folder)),
            None => Self::start_listener(),
        }
    }

    fn join_run(folder: &Path) -> io::Result<(Self, Setup)> {
        let ended = |error| io::Error::other(format!("the run in `{}` cannot be joined: {error}", folder.display()));
        let setup = serde_json::from_slice(&fs::read(folder.join(Setup::FILE)).map_err(ended)?)?;
        let out = Appender::open(&folder.join(Record::FILE)).map_err(ended)?.into();
        Ok((Self { out, seal: Some(folder.join(Record::SEAL)), listener: Mutex::default() }, setup))
    }

    fn start_listener() -> io::Result<(Self, Setup)> {
        let beside = || Some(crate::process::own_library()?.with_file_name("kernlens")).filter(|path| path.is_file());
        let executable = std::env::var_os(EXECUTABLE_VARIABLE).or_else(|| beside().map(OsString::from));
        let (ours, theirs) = UnixStream::pair()?;
        let started = Command::new(executable.unwrap_or("kernlens".into()))
            .args([LISTEN_COMMAND, "--"])
            .args(crate::process::own_library())
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .spawn();
        let mut child = started.map_err(|error| {
            io::Error::other(format!("cannot start `kernlens`; put it on PATH or in {EXECUTABLE_VARIABLE}: {error}"))
        })?;
        let mut line = String::new();
        BufReader::new(&ours).read_line(&mut line)?;
        let Ok((setup, spare)) = serde_json::from_str(&line) else {
            drop(ours);
            child.wait()?;
            return Err(io::Error::other("`kernlens` refused its options, or is of another release than the driver"));
        };
        let listener = Mutex::new(Some((child, std::process::id())));
        Ok((Self { out: Appender::with_spare(&ours, spare)?.into(), seal: None, listener }, setup))
    }

    pub fn write(&self, record: &Record) {
        let mut line = serde_json::to_vec(record).expect("a record is plain data");
        line.push(b'\n');
        if let Err(error) = self.out.lock().append(&line)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            // Under the launcher only the first loss is told.
            if self.seal.as_ref().is_none_or(|seal| fs::remove_file(seal).is_ok()) {
                let _ = writeln!(io::stderr(), "kernlens: a result was lost: {error}");
            }
        }
    }

    /// Lets a listener finish before the shell's prompt comes back.
    pub fn close(&self) {
        if let Some((mut child, _)) = self.listener.lock().take_if(|(_, parent)| *parent == std::process::id()) {
            self.write(&Record::End);
            let _ = child.wait();
        }
    }
}
