//! Buffers, sub-buffers, images and pipes.

pub mod addresses;
mod area;
mod mapping;
mod storage;
pub mod svm;

use crate::{Context, Destructors, Result, refusal, require};
pub use area::{Area, Layout};
use kernlens_engine::image::Format;
use kernlens_engine::{BufferView, Pipe};
use kernlens_ir::ImageShape;
pub use mapping::{Mapping, Mappings};
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use std::sync::Arc;
pub use storage::Storage;
pub use svm::Allocation;

pub struct Memory {
    /// First, so that they run while all that it stands on is alive.
    pub destructors: Destructors,
    pub context: Arc<Context>,
    pub kind: MemoryKind,
    pub flags: u64,
    /// As they were given, with the closing zero.
    pub properties: Vec<u64>,
    /// The object that it was made from.
    pub parent: Option<Arc<Memory>>,
    pub storage: Arc<Storage>,
    /// Where it lies in the storage.
    pub start: u64,
    pub size: u64,
    pub mappings: Mappings,
}

pub enum MemoryKind {
    Buffer,
    Image(ImageLayout),
    Pipe(Pipe),
}

#[derive(Clone, Copy)]
pub struct ImageLayout {
    pub shape: ImageShape,
    pub format: Format,
    /// As in [`kernlens_engine::image::Image`], so an array of lines has its layers where a plane has its rows.
    pub extents: [u64; 3],
    pub pitches: [u64; 2],
}

impl ImageLayout {
    /// The bytes of some texels, which must lie within it.
    pub fn part(&self, origin: [u64; 3], region: [u64; 3]) -> Layout {
        let texel = self.format.texel_size();
        let offset = origin[0] * texel + origin[1] * self.pitches[0] + origin[2] * self.pitches[1];
        Layout { offset, pitches: self.pitches, extent: [region[0] * texel, region[1], region[2]] }
    }

    pub fn whole(&self) -> Layout {
        self.part([0; 3], self.extents)
    }
}

impl Memory {
    /// `place` is a storage and an offset in it.
    pub fn new(context: Arc<Context>, kind: MemoryKind, flags: u64, place: (Arc<Storage>, u64), size: u64) -> Self {
        let ((storage, start), (destructors, properties, parent, mappings)) = (place, Default::default());
        Self { destructors, context, kind, flags, properties, parent, storage, start, size, mappings }
    }

    pub fn pipe(context: Arc<Context>, flags: u64, packets: u32, packet_size: u32) -> Result<Self> {
        let pipe = Pipe::new(packets.into(), packet_size.into(), &[]);
        let pipe = pipe.map_err(|error| refusal!(MemObjectAllocationFailure, "{error}"))?;
        let (storage, size) = (Storage::of_pipe(pipe.buffer.clone()), pipe.capacity * pipe.packet);
        Ok(Self::new(context, MemoryKind::Pipe(pipe), flags, (storage.into(), 0), size))
    }

    pub fn noun(&self) -> &'static str {
        match self.kind {
            MemoryKind::Buffer if self.parent.is_some() => "sub-buffer",
            MemoryKind::Buffer => "buffer",
            MemoryKind::Image(_) => "image",
            MemoryKind::Pipe(_) => "pipe",
        }
    }

    /// `name` is the argument that it was passed as.
    pub fn area(self: &Arc<Self>, layout: Layout, name: &str) -> Result<Area> {
        let (first, end, size) = (layout.offset, layout.end(), self.size);
        require!(end <= size, InvalidValue, "bytes {first}..{end} reach past the {size} bytes of `{name}`");
        Ok(Area::new(self.storage.clone(), Layout { offset: self.start + first, ..layout }, Some(self.clone())))
    }

    /// The mapping does not keep the object alive, since the object keeps the mapping.
    pub fn map(self: &Arc<Self>, layout: Layout, flags: u64, name: &str) -> Result<Arc<Mapping>> {
        Ok(self.mappings.add(Area::new(self.storage.clone(), self.area(layout, name)?.layout, None), flags))
    }

    pub(crate) fn view(&self) -> BufferView {
        BufferView {
            start: self.start,
            size: self.size,
            readable: self.flags & CL_MEM_WRITE_ONLY == 0,
            writable: self.flags & CL_MEM_READ_ONLY == 0,
            address: self.storage.device_address().map(|address| address + self.start),
            ..BufferView::whole(self.storage.buffer.clone())
        }
    }
}
