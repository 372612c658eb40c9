//! The bytes that a buffer, its sub-buffers and its images share.

use crate::host::hazards::History;
use crate::memory::addresses::AddressSlot;
use crate::{Caller, Context, Device, Result, refusal, require};
use kernlens_engine::{Buffer, Contents, HostMemory};
use kernlens_runner::HostEvent;
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Storage {
    pub(crate) buffer: Arc<Buffer>,
    /// The call that made it. The program's own memory, which a command reads or writes, has none and is not checked.
    pub(crate) origin: Option<Caller>,
    slot: Option<AddressSlot>,
    /// Whether kernels see the host's addresses for it.
    pub is_svm: bool,
    /// Whether the host may use it at any time.
    pub(crate) is_fine_grained: bool,
    pub(crate) history: Mutex<History>,
    pub(crate) section: Mutex<Option<crate::openacc::Section>>,
    /// Held while a command uses it, since a launch that is replayed puts back whole pages.
    in_use: Mutex<()>,
    charged_to: Option<Arc<AtomicU64>>,
}

impl Storage {
    fn new(buffer: Arc<Buffer>, origin: Option<Caller>, charged_to: Option<Arc<AtomicU64>>) -> Self {
        let ((history, section, in_use), slot) = (Default::default(), origin.map(|_| AddressSlot::take()));
        Self { buffer, origin, slot, is_svm: false, is_fine_grained: false, history, section, in_use, charged_to }
    }

    /// Its bytes count as never written, if `starts_unset`.
    pub fn allocate(context: &Context, size: u64, starts_unset: bool) -> Result<Self> {
        let (held, limit) = (context.allocated.load(Relaxed), Device::profile().limits.global_memory);
        require!(
            held.saturating_add(size) <= limit,
            MemObjectAllocationFailure,
            "{size} more bytes do not fit: the context holds {held}, and the device has {limit}"
        );
        let buffer = Buffer::new(size, if starts_unset { Contents::Unset } else { Contents::Zero });
        let buffer = buffer.map_err(|error| refusal!(MemObjectAllocationFailure, "{error}"))?;
        // Undoing a launch on a buffer that counts as untouched would cost its whole size.
        buffer.expose();
        context.allocated.fetch_add(size, Relaxed);
        Ok(Self::new(buffer.into(), Some(Caller::here()), Some(context.allocated.clone())))
    }

    /// For `CL_MEM_USE_HOST_PTR`.
    pub fn lent(memory: HostMemory) -> Self {
        Self::new(Buffer::over(memory).into(), Some(Caller::here()), None)
    }

    pub(crate) fn of_host(memory: HostMemory) -> Self {
        Self::new(Buffer::over(memory).into(), None, None)
    }

    pub(crate) fn of_pipe(buffer: Arc<Buffer>) -> Self {
        Self::new(buffer, None, None)
    }

    pub fn address(&self) -> u64 {
        self.buffer.expose()
    }

    /// Where kernels see it.
    pub(crate) fn device_address(&self) -> Option<u64> {
        self.slot.as_ref().map(|slot| if self.is_svm { self.address() } else { slot.address() })
    }

    /// Its address, if plugins are to hear what the host does with it.
    pub(crate) fn followed_at(&self) -> Option<u64> {
        self.device_address().filter(|_| Device::get().runner.has_plugins())
    }

    /// `event` is given the address of `offset`.
    pub(crate) fn tell<'a>(&self, offset: u64, event: impl FnOnce(u64) -> HostEvent<'a>) {
        if let Some(address) = self.followed_at() {
            Device::get().runner.show_host_event(event(address + offset));
        }
    }

    /// Tells the plugins that it has been made, with these `cl_mem_flags`.
    pub fn announce(self, flags: u64) -> Arc<Self> {
        self.tell(0, |address| HostEvent::Allocated { address, size: self.buffer.size(), flags });
        self.into()
    }

    /// Always in one order, so that two threads cannot hold each other up.
    pub(crate) fn take_all<'a>(storages: impl IntoIterator<Item = &'a Arc<Self>>) -> Vec<MutexGuard<'a, ()>> {
        let mut storages: Vec<_> = storages.into_iter().collect();
        storages.sort_by_key(|storage| Arc::as_ptr(storage));
        storages.dedup_by_key(|storage| Arc::as_ptr(storage));
        storages.into_iter().map(|storage| storage.in_use.lock()).collect()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.tell(0, |address| HostEvent::Deallocated { address });
        if let Some(allocated) = &self.charged_to {
            allocated.fetch_sub(self.buffer.size(), Relaxed);
        }
    }
}
