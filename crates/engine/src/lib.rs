//! Runs kernels under every check.
//!
//! A [`Program`] plans each kernel once. A launch is cut into batches of whole work-groups; a machine runs a batch
//! in step, one lane for each work-item, and threads take batches in turn. Races are first only suspected, and then
//! confirmed or cleared in an exact replay. `docs/architecture.md` gives the reasons.

mod batch;
mod c_format;
mod family;
mod findings;
pub mod image;
mod launch;
mod machine;
mod memory;
mod native;
mod observer;
mod pipe;
mod plan;
mod program;
mod races;
mod schedule;
mod stage;

pub use c_format::{CNumber, c_format};
pub use kernlens_lanes::{ISA_VARIABLE, Isa};
pub use launch::{
    Argument, Assumptions, BufferView, Control, Form, Launch, Limits, NdRange, Outcome, Reachable, Settings, Stop,
    StopCause, Touched,
};
pub use machine::{Extent, ItemState, Scene};
pub use memory::{Buffer, Contents, HostMemory, Touch};
pub use observer::{Event, Interests, Observer, Sum};
pub use pipe::Pipe;
pub use program::Program;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The kernel or the launch is wrong, or passes a limit.
    #[error("{0}")]
    Invalid(String),
    #[error("kernlens does not support {0}")]
    Unsupported(String),
}
