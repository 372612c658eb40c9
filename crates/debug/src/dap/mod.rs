//! The Debug Adapter Protocol.
//!
//! The adapter talks to the editor, starts the program and keeps the breakpoints. Each launch in that program connects
//! to it as a session, and answers the requests that need a kernel at hand.

mod adapter;
mod session;
mod variables;
mod wire;

use crate::breakpoints::Breakpoint;
pub use adapter::serve;
use serde::{Deserialize, Serialize};
pub(crate) use session::Session;

/// The adapter's own request. It is the first that a session gets, and comes again when something in it changes.
const CONFIGURE: &str = "kernlens/configure";
/// Breakpoints with lower numbers are set by commands in the debug console.
const FIRST_OF_EDITOR: u32 = 1000;
const NOT_STOPPED: &str = "no kernel is stopped";

#[derive(Default, Serialize, Deserialize)]
struct Configuration {
    breakpoints: Vec<Breakpoint>,
    stops_on_entry: bool,
}

/// An editor can pause only a thread that it knows.
fn running_threads() -> serde_json::Value {
    serde_json::json!({"threads": [{"id": 1, "name": "running"}]})
}
