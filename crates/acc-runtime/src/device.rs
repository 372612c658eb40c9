//! One open device: its memory, its transfers and its present table.

use crate::abi::Site;
use crate::backend::{Backend, Queue};
use crate::present::Table;
use crate::timing::{self, Work};
use crate::{Result, host};
use std::collections::{BTreeMap, HashMap};

/// The most bytes that are kept for reuse, since drivers allocate slowly and wait for the device to free.
const POOL_BYTES: u64 = 1 << 30;

pub struct Device {
    pub backend: Box<dyn Backend>,
    pub table: Table,
    /// The size of each block that is in use, by address.
    pub blocks: BTreeMap<u64, u64>,
    /// Only the queue that used a block last may have it again, since that work may not be done.
    pool: HashMap<(Queue, u64), Vec<u64>>,
    pooled_bytes: u64,
    /// How many of the program's `declare` directives have been applied.
    pub declarations: usize,
    /// Of the directive or call under way.
    pub site: Site,
    pub queue: Queue,
    is_busy: bool,
}

impl Device {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        let (table, blocks, pool, site) = Default::default();
        Self { backend, table, blocks, pool, pooled_bytes: 0, declarations: 0, site, queue: None, is_busy: false }
    }

    pub fn allocate(&mut self, size: u64, name: &str) -> Result<u64> {
        let reused = self.pool.get_mut(&(self.queue, size)).and_then(Vec::pop);
        self.pooled_bytes -= reused.map_or(0, |_| size);
        let address = reused.or_else(|| self.backend.allocate(size)).or_else(|| {
            self.empty_pool();
            self.backend.allocate(size)
        });
        let address = address.ok_or_else(|| format!("the device has no room for the {size} bytes of `{name}`"))?;
        self.blocks.insert(address, size);
        Ok(address)
    }

    pub fn release(&mut self, address: u64) -> Result {
        let size = self.blocks.remove(&address).ok_or("the address did not come from `acc_malloc`")?;
        // The checking device must see new memory as never written.
        if self.backend.checker().is_some() || self.pooled_bytes + size > POOL_BYTES {
            self.backend.free(address);
        } else {
            self.pooled_bytes += size;
            self.pool.entry((self.queue, size)).or_default().push(address);
        }
        Ok(())
    }

    fn empty_pool(&mut self) {
        self.pool.drain().flat_map(|(_, addresses)| addresses).for_each(|address| self.backend.free(address));
        self.pooled_bytes = 0;
    }

    /// The start of the block that an address lies in or just past.
    pub fn block_at(&self, address: u64) -> Option<u64> {
        self.blocks.range(..=address).next_back().filter(|&(start, size)| address - start <= *size).map(|it| *it.0)
    }

    /// Runs or enqueues some work, and times it if that is asked for.
    pub fn submit(&mut self, work: Work, action: impl FnOnce(&mut dyn Backend, Queue) -> Result) -> Result {
        self.is_busy = true;
        timing::record(self.site, work, |must_finish| {
            action(&mut *self.backend, self.queue)?;
            if must_finish { self.backend.finish(self.queue) } else { Ok(()) }
        })
    }

    pub fn upload(&mut self, name: &str, device: u64, bytes: &[u8]) -> Result {
        self.submit(Work::Upload(name, bytes.len()), |backend, queue| backend.upload(device, bytes, queue))
    }

    pub fn download(&mut self, name: &str, device: u64, bytes: &mut [u8]) -> Result {
        self.submit(Work::Download(name, bytes.len()), |backend, queue| backend.download(device, bytes, queue))
    }

    /// The bytes that the device holds for this host memory, once its queue has come so far.
    pub fn current_bytes(&mut self, name: &str, start: u64, size: u64) -> Result<Vec<u8>> {
        let mut bytes = host::bytes(start, size).to_vec();
        if let Some(device) = self.table.containing(start, size).map(|entry| entry.on_device(start)) {
            self.download(name, device, &mut bytes)?;
            self.backend.finish(self.queue)?;
        }
        Ok(bytes)
    }

    /// At the end of a directive or call: without `async`, its work must be done.
    pub fn settle(&mut self) -> Result {
        if std::mem::take(&mut self.is_busy) && self.queue.is_none() { self.backend.finish(None) } else { Ok(()) }
    }

    pub fn shut_down(mut self) -> Result {
        self.backend.finish_all()?;
        self.empty_pool();
        self.blocks.keys().for_each(|&address| self.backend.free(address));
        Ok(())
    }
}
