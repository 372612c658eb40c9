//! The run-time library of OpenACC programs: a present table, queues and launches, on CUDA's driver or on OpenCL.
//!
//! Both drivers are opened when they are first needed, so a program starts on a machine that has neither. Addresses on
//! the host and on the device are plain numbers here; only [`host`] reads and writes through them.

mod abi;
mod api;
mod backend;
mod calls;
mod data;
mod device;
mod geometry;
mod host;
mod launch;
mod lending;
mod managed;
mod piece;
mod present;
mod selection;
mod stale;
mod timing;

pub use abi::VERSION;

pub const OPENACC_HEADER: &str = include_str!("../include/openacc.h");
pub const CALLS_HEADER: &str = include_str!("../include/calls.h");

/// An error ends the program, with this text.
type Result<T = ()> = std::result::Result<T, String>;
