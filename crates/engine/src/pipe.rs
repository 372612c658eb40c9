//! A pipe, as its host sees it.

use crate::{Buffer, Contents, Error};
use kernlens_ir::pipe::{CAPACITY, PACKETS, READ, WRITTEN};
use std::sync::Arc;

#[derive(Clone)]
pub struct Pipe {
    pub buffer: Arc<Buffer>,
    /// How many packets it holds, and the size of one.
    pub capacity: u64,
    pub packet: u64,
}

impl Pipe {
    pub const MAX_PACKETS: u64 = 1 << 30;

    /// It starts with the packets in `first`, which must fit.
    pub fn new(capacity: u64, packet: u64, first: &[u8]) -> Result<Self, Error> {
        let buffer = Buffer::new(capacity.saturating_mul(packet).saturating_add(PACKETS), Contents::Zero)?;
        buffer.write(WRITTEN, &(first.len() as u64 / packet).to_le_bytes());
        buffer.write(CAPACITY, &capacity.to_le_bytes());
        buffer.write(PACKETS, first);
        Ok(Self { buffer: Arc::new(buffer), capacity, packet })
    }

    fn word(&self, offset: u64) -> u64 {
        let mut bytes = [0; 8];
        self.buffer.read(offset, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// The size of the packets that are in it.
    pub fn filled(&self) -> u64 {
        self.word(WRITTEN).wrapping_sub(self.word(READ)).min(self.capacity) * self.packet
    }

    /// The packets that are in it, oldest first.
    pub fn packets(&self) -> Vec<u8> {
        let mut ring = self.buffer.to_vec().split_off(PACKETS as usize);
        ring.rotate_left((self.word(READ) % self.capacity * self.packet) as usize);
        ring.truncate(self.filled() as usize);
        ring
    }
}
