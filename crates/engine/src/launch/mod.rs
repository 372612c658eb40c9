//! A kernel with its arguments.

mod control;
mod outcome;
mod range;
mod settings;

use crate::image::Image;
use crate::{Buffer, Pipe};
pub use control::Control;
use kernlens_ir::{Kernel, Space, Variable};
pub use outcome::{Outcome, Stop, StopCause, Touched};
pub use range::NdRange;
pub use settings::{Assumptions, Limits, Settings};
use std::sync::Arc;

/// The part of a buffer that a kernel is given.
#[derive(Clone)]
pub struct BufferView {
    pub buffer: Arc<Buffer>,
    pub start: u64,
    pub size: u64,
    pub readable: bool,
    pub writable: bool,
    /// Whether [`Outcome::touched`] lists the bytes that are used. A replay then leaves all others alone.
    pub is_traced: bool,
    /// The address of `start`, if the host chooses it.
    pub address: Option<u64>,
    /// How far into the view an argument points.
    pub entry: u64,
}

impl BufferView {
    pub fn whole(buffer: Arc<Buffer>) -> Self {
        let size = buffer.size();
        Self { buffer, start: 0, size, readable: true, writable: true, is_traced: false, address: None, entry: 0 }
    }
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(BufferView),
    /// This many bytes of local memory.
    Local(u64),
    Null,
    Image(Image),
    Pipe(Pipe),
}

/// Memory that is no argument, but that the kernel may reach through a pointer that it loads.
#[derive(Clone)]
pub struct Reachable {
    pub view: BufferView,
    pub address: u64,
    pub space: Space,
    pub variable: Variable,
    /// Whether the variable is a pointer to the memory, rather than the memory itself.
    pub is_buffer: bool,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Plain,
    Image(Image),
    Pipe,
}

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: NdRange,
    pub arguments: &'a [Argument],
    pub reachable: &'a [Reachable],
}

impl<'a> Launch<'a> {
    pub fn new(kernel: &'a Kernel, range: NdRange, arguments: &'a [Argument]) -> Self {
        Self { kernel, range, arguments, reachable: &[] }
    }
}
