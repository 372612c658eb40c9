//! The steps at which work-items meet or wait for each other.

pub mod aside;
pub mod async_copies;
pub mod collectives;
pub mod meetings;
pub mod trial;
pub mod waiting;
