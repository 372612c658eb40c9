//! The objects of the checking OpenCL device, and the checks on the program that uses them. It knows nothing of C.
//!
//! A command runs on the thread that makes it ready, usually within the call that enqueues it. So the device needs no
//! threads between calls, a small launch costs no hand-over, and a program may fork. Whether the program *could* have
//! seen another order is worked out apart from that, in `host::order`.

mod binary;
mod context;
mod device;
mod error;
mod event;
mod host;
mod journal;
mod kernel;
mod launch;
mod memory;
pub mod openacc;
mod process;
mod profile;
mod program;
mod queue;

pub use binary::BinaryType;
pub use context::{Context, Destructors, Printer};
pub use device::Device;
pub use error::{Code, Error, Result};
pub use event::Event;
pub use host::caller::Caller;
pub use journal::{LISTEN_COMMAND, RUN_VARIABLE, Record, Setup, Trial};
pub use kernel::{Kernel, Value};
pub use memory::{Allocation, Area, ImageLayout, Layout, Mapping, Mappings, Memory, MemoryKind, Storage};
pub use profile::DeviceProfile;
pub use program::{Program, ProgramText};
pub use queue::{Command, Queue};
