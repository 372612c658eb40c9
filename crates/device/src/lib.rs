//! The objects of the checking OpenCL device, and the checks on the program that uses them. It knows nothing of C.
//!
//! A command runs on the thread that makes it ready, usually within the call that enqueues it. So the device needs no
//! threads between calls, a small launch costs no hand-over, and a program may fork. Whether the program *could* have
//! seen another order is worked out apart from that, in [`order`].

mod addresses;
mod area;
mod binary;
mod caller;
mod capture;
mod context;
mod device;
mod error;
mod event;
mod hazards;
mod hints;
mod host;
mod journal;
mod kernel;
mod launch;
mod mapping;
mod memory;
pub mod openacc;
mod order;
mod profile;
mod program;
mod queue;
mod storage;
mod svm;

pub use area::{Area, Layout};
pub use binary::BinaryType;
pub use caller::Caller;
pub use context::{Context, Farewells, Printer};
pub use device::Device;
pub use error::{Code, Error, Result};
pub use event::Event;
pub use journal::{LISTEN_COMMAND, RUN_VARIABLE, Record, Setup, Trial};
pub use kernel::{Kernel, Value};
pub use mapping::{Mapping, Mappings};
pub use memory::{ImageLayout, Memory, MemoryKind};
pub use profile::Profile;
pub use program::{Program, ProgramText};
pub use queue::{Command, Queue};
pub use storage::Storage;
pub use svm::Allocation;
