//! Shared virtual memory: allocations that kernels see at the host's own addresses.

use crate::host::hazards::{Actor, check_free};
use crate::{Area, Caller, Command, Context, Device, Event, Layout, Mappings, Result, Storage, refusal, require};
use kernlens_engine::BufferView;
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_WRITE_ONLY};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Allocation {
    pub storage: Arc<Storage>,
    pub address: u64,
    pub size: u64,
    flags: u64,
    pub mappings: Mappings,
}

/// By address.
#[derive(Default)]
pub struct Allocations(Mutex<BTreeMap<u64, Arc<Allocation>>>);

impl Context {
    pub fn allocate_svm(&self, flags: u64, size: u64, alignment: u64) -> Result<u64> {
        let is_fine_grained = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        // The spare bytes also keep a pointer just past the end out of the next allocation.
        let mut storage = Storage::allocate(self, size + alignment, !is_fine_grained)?;
        (storage.is_svm, storage.is_fine_grained) = (true, is_fine_grained);
        let address = storage.address().next_multiple_of(alignment);
        let start = address - storage.address();
        [0..start, start + size..size + alignment].into_iter().for_each(|spare| storage.buffer.mark_set(spare));
        let allocation =
            Allocation { storage: storage.announce(flags), address, size, flags, mappings: Mappings::default() };
        self.svm.0.lock().insert(address, allocation.into());
        Ok(address)
    }

    pub fn free_svm(&self, address: u64) -> Result {
        self.free_svm_as(None, address, "svm_pointer")
    }

    fn free_svm_as(&self, actor: Option<&Actor>, address: u64, name: &str) -> Result {
        let missing = || refusal!(InvalidValue, "`{name}` has been freed already, or did not come from clSVMAlloc");
        let freed = self.svm.0.lock().remove(&address).ok_or_else(missing)?;
        check_free(self, &freed.storage, actor);
        Ok(())
    }
}

impl Command {
    pub fn free_svm(self, addresses: Vec<u64>) -> Result<Arc<Event>> {
        self.submit(move |actor| {
            let addresses = addresses.into_iter().filter(|&address| address != 0);
            let freed = addresses.map(|address| actor.context.free_svm_as(Some(actor), address, "svm_pointers"));
            freed.filter_map(Result::err).for_each(|error| Device::get().report_misuse(&error));
            Ok(())
        })
    }

    /// The program's own function frees the memory, and so learns that the commands before this one have ended.
    pub fn free_svm_with(self, free: impl FnOnce() + Send + 'static) -> Result<Arc<Event>> {
        self.submit(|actor| {
            actor.context.order.lock().settle([actor.number]);
            free();
            Ok(())
        })
    }
}

impl Allocations {
    /// The one that an address lies in or just past.
    pub fn around(&self, address: u64) -> Option<Arc<Allocation>> {
        let allocations = self.0.lock();
        let (_, below) = allocations.range(..=address).next_back()?;
        (address - below.address <= below.size).then(|| below.clone())
    }

    /// Where each of those that have not been freed was made.
    pub fn origins(&self) -> Vec<Caller> {
        self.0.lock().values().filter_map(|allocation| allocation.storage.origin).collect()
    }
}

impl Allocation {
    /// The place in its storage of `size` bytes from an address within it, which is the argument `name`.
    pub fn place(&self, address: u64, size: u64, name: &str) -> Result<(Arc<Storage>, u64)> {
        let room = self.address + self.size - address;
        require!(size <= room, InvalidValue, "`size` is {size}, but the allocation ends {room} bytes after `{name}`");
        Ok((self.storage.clone(), address - self.storage.address()))
    }

    pub fn area(&self, address: u64, size: u64, name: &str) -> Result<Area> {
        let (storage, offset) = self.place(address, size, name)?;
        Ok(Area::new(storage, Layout::line(offset, size), None))
    }

    /// For a pointer with this address.
    pub(crate) fn view(&self, address: u64) -> BufferView {
        BufferView {
            start: self.address - self.storage.address(),
            size: self.size,
            readable: self.flags & CL_MEM_WRITE_ONLY == 0,
            writable: self.flags & CL_MEM_READ_ONLY == 0,
            address: Some(self.address),
            entry: address - self.address,
            ..BufferView::whole(self.storage.buffer.clone())
        }
    }
}
