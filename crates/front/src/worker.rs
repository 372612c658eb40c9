//! The process that opens libLLVM. It reads bitcode on stdin and writes a module, or the reason for none, on stdout.

use crate::llvm::{self, Origin, Refusal};
use crate::{BuildError, MissingToolchain, Toolchain};
use kernlens_ir::Module;
use kernlens_system::Child;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

/// The first argument that makes the executable a worker.
pub const COMMAND: &str = "lower-bitcode";

const AS_WRITTEN: &str = "as-written";
/// Types and constants are lowered by recursion, as deep as the source nests them.
const STACK_SIZE: usize = 1 << 30;

/// Does a worker's whole job. `arguments` are those after [`COMMAND`].
pub fn serve(arguments: &[OsString]) -> io::Result<()> {
    let [library, origin] = arguments else { return Err(io::Error::other("this command is for kernlens's own use")) };
    let origin = if origin == AS_WRITTEN { Origin::AsWritten } else { Origin::Foreign };
    let library = library.clone();
    let job = move || {
        let opened = llvm::open(Path::new(&library));
        let mut bitcode = Vec::new();
        io::stdin().read_to_end(&mut bitcode)?;
        let reply = opened.and_then(|()| llvm::lower(&bitcode, origin));
        let mut stdout = io::stdout().lock();
        stdout.write_all(&postcard::to_stdvec(&reply).map_err(io::Error::other)?)?;
        stdout.flush()
    };
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(job)?;
    thread.join().unwrap_or_else(|_| Err(io::Error::other("lowering failed")))
}

pub(crate) struct Worker {
    child: Child,
    /// Unlike a pipe, a socket raises no SIGPIPE in the driver's host when the worker has died.
    input: UnixStream,
    origin: Origin,
}

impl Worker {
    pub fn start(executable: &Path, toolchain: &Toolchain, origin: Origin) -> Result<Self, BuildError> {
        let mut command = Command::new(executable);
        command.args([COMMAND.as_ref(), toolchain.library.as_os_str()]);
        command.arg(if origin == Origin::AsWritten { AS_WRITTEN } else { "foreign" });
        let start = |(input, stdin): (UnixStream, UnixStream)| {
            Child::start_piped(command.stdin(OwnedFd::from(stdin))).map(|child| Self { child, input, origin })
        };
        UnixStream::pair()
            .and_then(start)
            .map_err(|error| BuildError::Internal(format!("cannot start `{}`: {error}", executable.display())))
    }

    pub fn lower(mut self, bitcode: &[u8]) -> Result<Module, BuildError> {
        // If the worker has died, its status says more than the broken pipe does.
        let _ = self.input.write_all(bitcode).and_then(|()| self.input.shutdown(Shutdown::Write));
        let output = self.child.output().map_err(|error| BuildError::Internal(error.to_string()))?;
        let log = String::from_utf8_lossy(&output.stderr);
        // Damaged bitcode can make LLVM ask for any amount of memory.
        let excuse = if self.origin == Origin::Foreign { "" } else { &log };
        crate::tool::check_ending("the compile worker", output.status, excuse)?;
        match postcard::from_bytes::<Result<Module, Refusal>>(&output.stdout) {
            Ok(Ok(module)) => Ok(module),
            Ok(Err(Refusal::Library(problem))) => Err(MissingToolchain { problem }.into()),
            Ok(Err(Refusal::Invalid(reason))) if self.origin == Origin::Foreign => Err(BuildError::Invalid(reason)),
            Ok(Err(Refusal::Invalid(reason))) => Err(BuildError::Internal(format!("clang went wrong: {reason}"))),
            Ok(Err(Refusal::Unsupported(feature))) => Err(BuildError::Unsupported(feature)),
            // LLVM trusts its input, and crashes on some that is damaged.
            Err(_) if self.origin == Origin::Foreign => Err(BuildError::Invalid(format!(
                "the LLVM bitcode is invalid: reading it stopped LLVM with {}",
                output.status
            ))),
            Err(_) => Err(BuildError::Internal(format!(
                "the compile worker stopped with {}\n{}",
                output.status,
                log.trim_end()
            ))),
        }
    }
}
