//! What an observer is shown.

pub mod probes;
pub mod scene;
