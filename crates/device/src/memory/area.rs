//! Boxes of bytes, and the commands that copy and fill them. Buffers, images, shared memory and the program's own
//! memory are all reached this way.

use crate::host::hazards::{Actor, Use, overlap};
use crate::{Command, Device, Event, Memory, Record, Result, Storage, require};
use kernlens_engine::{HostMemory, Touch};
use kernlens_profile::{Profile, Transfer};
use kernlens_runner::HostEvent;
use std::ops::Range;
use std::sync::Arc;

/// A fill writes this many bytes at a time.
const FILL_PIECE: usize = 16 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Of the first byte.
    pub offset: u64,
    /// From row to row, and from slice to slice.
    pub pitches: [u64; 2],
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [u64; 3],
}

impl Layout {
    pub fn line(offset: u64, size: u64) -> Self {
        Self { offset, pitches: [size; 2], extent: [size, 1, 1] }
    }

    /// Just past its last byte. It saturates, so that it fails any test of bounds if the sizes overflow.
    pub fn end(&self) -> u64 {
        let steps = |axis: usize| self.extent[axis + 1].saturating_sub(1).saturating_mul(self.pitches[axis]);
        self.offset.saturating_add(self.extent[0]).saturating_add(steps(0)).saturating_add(steps(1))
    }

    fn runs(self) -> impl Iterator<Item = Range<u64>> {
        let [width, rows, slices] = self.extent;
        let rows = (0..slices).flat_map(move |slice| (0..rows).map(move |row| (row, slice)));
        rows.map(move |(row, slice)| {
            let start = self.offset + row * self.pitches[0] + slice * self.pitches[1];
            start..start + width
        })
    }
}

#[derive(Clone)]
pub struct Area {
    pub(crate) storage: Arc<Storage>,
    /// Within the storage.
    pub layout: Layout,
    /// Keeps the object from being destroyed before the command has run.
    _owner: Option<Arc<Memory>>,
}

impl Area {
    /// The layout must lie within the storage.
    pub fn new(storage: Arc<Storage>, layout: Layout, owner: Option<Arc<Memory>>) -> Self {
        Self { storage, layout, _owner: owner }
    }

    /// The memory must reach to the layout's end.
    pub fn of_host(memory: HostMemory, layout: Layout) -> Self {
        Self::new(Storage::of_host(memory).into(), layout, None)
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        self.layout.runs()
    }

    pub fn address(&self) -> u64 {
        self.storage.address() + self.layout.offset
    }

    fn host_runs(&self) -> impl Iterator<Item = Range<u64>> {
        Layout { offset: self.address(), ..self.layout }.runs()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        overlap(self.host_runs(), other.host_runs()).is_some()
    }

    pub(crate) fn show(&self, actor: &Actor, touch: Touch) {
        if actor.is_watched(&self.storage) {
            actor.touch(&self.storage, Use { touch, runs: self.runs().collect(), by_kernel: None });
        }
    }

    pub(crate) fn note_transfer(&self, kind: Transfer) {
        if let Some(device) = Device::get().setup.options.costs {
            Device::get().record(Record::Costs(Profile::of_transfer(
                device,
                kind,
                self.layout.extent.iter().product(),
            )));
        }
    }

    /// The two must have the same extent.
    pub fn copy_from(&self, source: &Self) {
        self.note_transfer(match (source.storage.device_address(), self.storage.device_address()) {
            (None, Some(_)) => Transfer::Write,
            (Some(_), None) => Transfer::Read,
            _ => Transfer::Copy,
        });
        let _held = Storage::take_all([&self.storage, &source.storage]);
        for (to, from) in self.runs().zip(source.runs()) {
            source.storage.tell(from.start, |address| HostEvent::Load { address, size: from.end - from.start });
            self.storage.buffer.copy_from(to.start, &source.storage.buffer, from);
            self.tell_stored(to);
        }
    }

    fn fill(&self, pattern: &[u8]) {
        self.note_transfer(Transfer::Fill);
        let _held = Storage::take_all([&self.storage]);
        let piece = pattern.repeat(FILL_PIECE.min(self.layout.extent[0] as usize).div_ceil(pattern.len()).max(1));
        for run in self.runs() {
            for start in run.clone().step_by(piece.len()) {
                self.storage.buffer.write(start, &piece[..piece.len().min((run.end - start) as usize)]);
            }
            self.tell_stored(run);
        }
    }

    fn tell_stored(&self, run: Range<u64>) {
        if self.storage.followed_at().is_some() {
            let mut bytes = vec![0; (run.end - run.start) as usize];
            self.storage.buffer.read(run.start, &mut bytes);
            self.storage.tell(run.start, |address| HostEvent::Store { address, bytes: &bytes });
        }
    }
}

impl Command {
    /// Between the device and the program's own memory, which may be the same bytes.
    pub fn transfer(self, source: Area, target: Area) -> Result<Arc<Event>> {
        self.submit(move |actor| {
            actor.borrow(&source.storage);
            actor.borrow(&target.storage);
            source.show(actor, Touch::Read);
            target.show(actor, Touch::Write);
            target.copy_from(&source);
            Ok(())
        })
    }

    pub fn copy(self, source: Area, target: Area) -> Result<Arc<Event>> {
        require!(!source.overlaps(&target), MemCopyOverlap, "the source and the destination overlap");
        self.transfer(source, target)
    }

    pub fn fill(self, target: Area, pattern: Vec<u8>) -> Result<Arc<Event>> {
        self.submit(move |actor| {
            actor.borrow(&target.storage);
            target.show(actor, Touch::Write);
            target.fill(&pattern);
            Ok(())
        })
    }
}
