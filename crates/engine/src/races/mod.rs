//! Finds data races.
//!
//! Two accesses race if different work-items touch the same byte, at least one writes, they are not both atomic, and
//! neither happens before the other by a barrier or by [`order`]. Two plain writes of the same value are excused.
//!
//! A launch first runs under the [`Filter`], which is cheap and misses no race, but knows cells rather than bytes and
//! keeps no history. If it raises [`Suspects`], the launch is run again on one thread, and the [`Tracker`] follows
//! every access to the suspected cells. Only the tracker reports. A kernel that may have [`Locks`] is first run with those, which
//! the filter then knows of.
//!
//! Blind spot: one schedule is seen, so an access that only another order of atomics would cause is not.

mod filter;
mod footprint;
mod locks;
mod marks;
mod order;
mod owners;
mod suspects;
mod tracker;
mod words;

pub use filter::{Filter, Recorded, Surroundings};
pub use footprint::{Footprint, Pattern, Sharing};
pub use locks::{Effect, Locks};
pub use marks::{Mark, SharedMarks};
pub use order::{Order, Step};
pub use suspects::Suspects;
pub use tracker::{Clash, Tracker, Witness};
pub use words::Words;

/// The number of cells whose marks fit one word.
const WORD_CELLS: u64 = 32;
