//! How a pipe lies in memory: three 64-bit words, and then a ring of packets.

/// How many packets have been read, and how many written. Neither wraps.
pub const READ: u64 = 0;
pub const WRITTEN: u64 = 8;
/// The most packets that it holds.
pub const CAPACITY: u64 = 16;
pub const PACKETS: u64 = 128;
