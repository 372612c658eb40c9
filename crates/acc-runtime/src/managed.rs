//! The heap of `-gpu=managed`, which the host and the device both reach.
//!
//! Every `free` of the process asks [`holds`], ours too, so that takes no lock and allocates nothing.

use crate::abi::Site;
use crate::{host, selection};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

const MOST_CHUNKS: usize = 1 << 14;
const CHUNK: u64 = 16 << 20;
/// A larger block is a chunk by itself, and goes back to the driver.
const LARGEST_SHARED: u64 = CHUNK / 8;
/// Before each allocation are the start and the size of its block.
const HEADER: u64 = 16;

/// The start and the end of each. A free place has no start.
static CHUNKS: [[AtomicU64; 2]; MOST_CHUNKS] = [const { [const { AtomicU64::new(0) }; 2] }; MOST_CHUNKS];
static CHUNK_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Free blocks by size.
static FREE: Mutex<BTreeMap<u64, Vec<u64>>> = Mutex::new(BTreeMap::new());

fn chunk_at(address: u64) -> Option<&'static [AtomicU64; 2]> {
    let contains = |[start, end]: &&[AtomicU64; 2]| {
        let first = start.load(SeqCst);
        first != 0 && (first..end.load(SeqCst)).contains(&address) && start.load(SeqCst) == first
    };
    CHUNKS[..CHUNK_COUNT.load(SeqCst)].iter().find(contains)
}

pub fn holds(address: u64) -> bool {
    chunk_at(address).is_some()
}

fn on_device<T>(action: impl FnOnce(&mut crate::device::Device) -> T) -> Option<T> {
    selection::with_device(Site { function: "malloc", ..Site::default() }, selection::SYNC, |device| Ok(action(device)))
}

/// The caller holds [`FREE`].
fn new_chunk(size: u64) -> Option<u64> {
    let index = CHUNKS.iter().position(|[start, _]| start.load(SeqCst) == 0)?;
    let start = on_device(|device| device.backend.allocate_managed(size))??;
    CHUNKS[index][1].store(start + size, SeqCst);
    CHUNKS[index][0].store(start, SeqCst);
    CHUNK_COUNT.fetch_max(index + 1, SeqCst);
    Some(start)
}

/// `None` if the device has no such memory, or the host is the device.
pub fn allocate(size: u64, alignment: u64) -> Option<u64> {
    let alignment = alignment.max(if size >= 4096 { 256 } else { HEADER });
    let needed = size.max(1).checked_add(alignment)?;
    let mut free = FREE.lock().ok()?;
    let (block, size) = if needed > LARGEST_SHARED {
        (new_chunk(needed)?, needed)
    } else {
        let size = needed.next_power_of_two();
        let blocks = free.entry(size).or_default();
        if blocks.is_empty() {
            let length = CHUNK.min(size << 12);
            let chunk = new_chunk(length)?;
            blocks.extend((0..length / size).rev().map(|index| chunk + index * size));
        }
        (blocks.pop()?, size)
    };
    let address = (block + HEADER).next_multiple_of(alignment);
    host::bytes_mut(address - HEADER, HEADER).copy_from_slice([block, size].map(u64::to_ne_bytes).as_flattened());
    Some(address)
}

/// How many bytes may be used from an address that [`allocate`] gave, or 0 for any other.
pub fn usable_size(address: u64) -> u64 {
    if holds(address) { host::word(address - HEADER) + host::word(address - 8) - address } else { 0 }
}

/// Returns whether the address was ours.
pub fn free(address: u64) -> bool {
    let Some([start, _]) = chunk_at(address) else { return false };
    let (block, size) = (host::word(address - HEADER), host::word(address - 8));
    let mut free = FREE.lock().unwrap_or_else(|error| error.into_inner());
    if size > LARGEST_SHARED {
        start.store(0, SeqCst);
        on_device(|device| device.backend.free(block));
    } else {
        free.entry(size).or_default().push(block);
    }
    true
}
