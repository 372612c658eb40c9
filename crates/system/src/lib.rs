//! Files and child processes, made so that a full disk, an endless input or Ctrl-C leaves nothing behind.

mod appender;
mod child;
pub mod leftovers;
pub mod linux;
pub mod read;
mod scratch;
mod staged;

pub use appender::Appender;
pub use child::Child;
pub use scratch::Scratch;
pub use staged::{Staged, write_whole};
