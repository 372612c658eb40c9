//! The steps that touch memory, with the checks on each access.

pub mod access;
pub mod aliases;
pub mod atomics;
pub mod copies;
pub mod image_fences;
pub mod images;
pub mod locate;
pub mod locking;
pub mod provenance;
pub mod tallies;
pub mod transfer;
pub mod watch;
