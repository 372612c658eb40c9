//! The checks on the host program: where it made each call, and whether its commands are ordered.

pub mod caller;
pub mod hazards;
pub mod order;
