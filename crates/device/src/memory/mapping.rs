//! Lends the host a part of the device's memory. It gets the very bytes, so nothing is copied.
//!
//! What the host writes there cannot be seen. So each word that was never written gets a mark, and one that still has
//! its mark at the end is still unset. A word that the host happens to give that value, one in 2^32, is taken for unset.

use crate::{Area, Caller, Command, Event, Memory, Result, Storage, refusal};
use kernlens_engine::{Buffer, Touch};
use kernlens_runner::HostEvent;
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;

const WORD: u64 = 4;
/// Marks are written and compared this many bytes at a time.
const PIECE: u64 = 16 << 10;

pub struct Mapping {
    pub area: Area,
    pub(crate) writes: bool,
    flags: u64,
    pub(crate) caller: Caller,
    marked: Mutex<Vec<Range<u64>>>,
}

/// The maps of an object that no unmap has been enqueued for.
#[derive(Default)]
pub struct Mappings(Mutex<Vec<Arc<Mapping>>>);

impl Mappings {
    pub fn add(&self, area: Area, flags: u64) -> Arc<Mapping> {
        let writes = flags != CL_MAP_READ;
        let mapping = Arc::new(Mapping { area, writes, flags, caller: Caller::here(), marked: Mutex::default() });
        self.0.lock().push(mapping.clone());
        mapping
    }

    /// `name` is the argument that holds the address.
    pub fn take(&self, address: u64, name: &str) -> Result<Arc<Mapping>> {
        let mut mappings = self.0.lock();
        let index = mappings.iter().position(|mapping| mapping.area.address() == address);
        let index =
            index.ok_or_else(|| refusal!(InvalidValue, "`{name}` is not the start of a part that is mapped"))?;
        Ok(mappings.remove(index))
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }
}

/// It differs from word to word, so that data which holds every value meets few of them.
fn mark(offset: u64) -> [u8; WORD as usize] {
    (((offset + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 | 0x4000_0101).to_le_bytes()
}

fn pieces(run: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
    run.clone().step_by(PIECE as usize).map(|start| start..run.end.min(start + PIECE))
}

impl Mapping {
    fn place_marks(&self, buffer: &Buffer) {
        let mut marked = self.marked.lock();
        for run in self.area.runs() {
            let words = |run: Range<u64>| run.start.next_multiple_of(WORD)..run.end / WORD * WORD;
            marked.extend(buffer.unset_runs(run.clone()).into_iter().map(words).filter(|words| !words.is_empty()));
            buffer.mark_set(run);
        }
        for piece in marked.iter().flat_map(pieces) {
            let marks: Vec<_> = piece.clone().step_by(WORD as usize).map(mark).collect();
            buffer.write(piece.start, marks.as_flattened());
        }
    }

    fn lift_marks(&self, buffer: &Buffer) {
        for piece in std::mem::take(&mut *self.marked.lock()).iter().flat_map(pieces) {
            let mut words = vec![[0; WORD as usize]; ((piece.end - piece.start) / WORD) as usize];
            buffer.read(piece.start, words.as_flattened_mut());
            let mut kept = Vec::<Range<u64>>::new();
            for (offset, _) in piece.step_by(WORD as usize).zip(words).filter(|&(offset, word)| word == mark(offset)) {
                match kept.last_mut() {
                    Some(last) if last.end == offset => last.end += WORD,
                    _ => kept.push(offset..offset + WORD),
                }
            }
            for run in kept {
                buffer.write(run.start, &[0; PIECE as usize][..(run.end - run.start) as usize]);
                buffer.mark_unset(run);
            }
        }
    }
}

impl Command {
    pub fn map(self, mapping: Arc<Mapping>) -> Result<Arc<Event>> {
        self.submit(move |actor| {
            let (Area { storage, layout, .. }, flags) = (&mapping.area, mapping.flags);
            mapping.area.note_transfer(kernlens_profile::Transfer::Map);
            storage.tell(layout.offset, |address| HostEvent::Map {
                address,
                size: layout.end() - layout.offset,
                flags,
            });
            if storage.is_fine_grained {
                return Ok(());
            }
            let _held = Storage::take_all([storage]);
            // What the host then writes is only ordered by the unmapping.
            let discards = flags & CL_MAP_WRITE_INVALIDATE_REGION != 0;
            mapping.area.show(actor, if discards { Touch::Write } else { Touch::Read });
            if mapping.writes {
                mapping.place_marks(&storage.buffer);
            }
            storage.history.lock().mappings.push(Arc::downgrade(&mapping));
            Ok(())
        })
    }

    /// `owner` lives until the command has run.
    pub fn unmap(self, mapping: Arc<Mapping>, owner: Option<Arc<Memory>>) -> Result<Arc<Event>> {
        self.submit(move |actor| {
            let _owner = owner;
            let storage = &mapping.area.storage;
            let _held = Storage::take_all([storage]);
            storage.history.lock().mappings.retain(|other| other.as_ptr() != Arc::as_ptr(&mapping));
            mapping.lift_marks(&storage.buffer);
            storage.tell(mapping.area.layout.offset, |address| HostEvent::Unmap { address });
            if mapping.writes && !storage.is_fine_grained {
                mapping.area.show(actor, Touch::Write);
            }
            Ok(())
        })
    }
}
