//! Counts what a kernel would cost on a GPU, line by line.
//!
//! A launch runs twice: as written, which gives findings and coverage, and optimised on copies of its memory, which
//! gives the costs. [`meter`] and [`traffic`] cut the second run's lanes into warps, and [`device`] has the rules for a
//! warp's access.

mod advice;
mod compare;
mod counts;
mod data;
mod device;
mod lcov;
mod meter;
mod page;
mod profiler;
mod text;
mod traffic;
mod warps;

pub use compare::{Budget, compare, grown};
pub use counts::Counts;
pub use data::{Profile, Transfer};
pub use device::Device;
pub use lcov::lcov;
pub use page::page;
pub use profiler::Profiler;
pub use text::summary;
