//! Global and constant memory.

use super::definedness::Definedness;
use super::region::{HostMemory, Region};
use crate::Error;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The size of the pieces that a recipe is asked for, which fits the first cache.
const PIECE: u64 = 16 << 10;

/// Fills the bytes at an offset. It is called for one piece after another, from offset 0.
pub type Recipe = Box<dyn FnMut(u64, &mut [u8])>;

/// What a buffer starts with.
pub enum Contents {
    Zero,
    /// Reads as zero, and counts as never written.
    Unset,
    /// Makes a recipe. It is called again if a launch must be replayed, which spares a copy of the buffer.
    Made(Box<dyn Fn() -> Recipe + Send + Sync>),
}

pub struct Buffer {
    pub(crate) region: Region,
    pub(crate) defined: Option<Definedness>,
    contents: Contents,
    /// Whether the bytes are the host program's own.
    pub(crate) is_lent: bool,
    /// Whether nothing but the launch under way has changed it.
    pristine: AtomicBool,
}

impl Buffer {
    pub fn new(size: u64, contents: Contents) -> Result<Self, Error> {
        let refused = |error| Error::Invalid(format!("cannot allocate a buffer of {size} bytes: {error}"));
        let defined =
            matches!(contents, Contents::Unset).then(|| Definedness::new(size)).transpose().map_err(refused)?;
        let buffer = Self {
            region: Region::new(size).map_err(refused)?,
            defined,
            contents,
            is_lent: false,
            pristine: AtomicBool::new(true),
        };
        buffer.follow_recipe();
        Ok(buffer)
    }

    /// Kernels work on the host's own bytes, which all count as set.
    pub fn over(memory: HostMemory) -> Self {
        Self {
            region: Region::over(memory),
            defined: None,
            contents: Contents::Zero,
            is_lent: true,
            pristine: AtomicBool::new(false),
        }
    }

    /// Where the host finds the bytes. From now on it may change them unseen.
    pub fn expose(&self) -> u64 {
        self.note_change();
        self.region.address()
    }

    pub fn size(&self) -> u64 {
        self.region.len()
    }

    /// Panics if the range is not within the buffer.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        self.region.read_bytes(offset, bytes);
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size() as usize];
        self.read(0, &mut bytes);
        bytes
    }

    /// Panics if the range is not within the buffer.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.region.write_bytes(offset, bytes);
        self.mark_set(offset..offset + bytes.len() as u64);
    }

    /// Bytes that were never written stay so, if this buffer started unset. Panics if a range is not within its buffer.
    pub fn copy_from(&self, offset: u64, source: &Self, range: Range<u64>) {
        let size = range.end - range.start;
        let unset = if self.defined.is_some() { source.unset_runs(range.clone()) } else { Vec::new() };
        self.region.copy_from(offset, &source.region, range.start, size as usize);
        self.mark_set(offset..offset + size);
        let moved = |byte: u64| byte - range.start + offset;
        unset.into_iter().for_each(|run| self.mark_unset(moved(run.start)..moved(run.end)));
    }

    /// The bytes of a range that were never written.
    pub fn unset_runs(&self, range: Range<u64>) -> Vec<Range<u64>> {
        self.partly_set().map(|defined| defined.unset_runs(range)).unwrap_or_default()
    }

    pub fn mark_set(&self, range: Range<u64>) {
        if let Some(defined) = self.partly_set() {
            defined.count_as_set(defined.set(range, true));
        }
        self.note_change();
    }

    /// Has no effect unless the buffer started unset. No launch may be using it.
    pub fn mark_unset(&self, range: Range<u64>) {
        self.defined.iter().for_each(|defined| defined.unset(range.clone()));
    }

    /// The bits that say which bytes are set, unless all are.
    #[inline(always)]
    pub(crate) fn partly_set(&self) -> Option<&Definedness> {
        self.defined.as_ref().filter(|defined| !defined.is_complete())
    }

    pub(crate) fn is_pristine(&self) -> bool {
        self.pristine.load(Relaxed)
    }

    pub(crate) fn note_change(&self) {
        self.pristine.store(false, Relaxed);
    }

    /// Gives it the contents that it started with.
    pub(crate) fn restart(&self) {
        if !matches!(self.contents, Contents::Made(_)) {
            self.region.clear();
        }
        self.defined.iter().for_each(Definedness::reset);
        self.follow_recipe();
    }

    fn follow_recipe(&self) {
        let Contents::Made(make) = &self.contents else { return };
        let (mut recipe, mut piece) = (make(), vec![0u64; PIECE.min(self.size()).div_ceil(8) as usize]);
        for offset in (0..self.size()).step_by(PIECE as usize) {
            let piece = &mut bytemuck::cast_slice_mut(&mut piece)[..PIECE.min(self.size() - offset) as usize];
            recipe(offset, piece);
            self.region.write_bytes(offset, piece);
        }
    }
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Self {
        let bytes = std::sync::Arc::new(bytes);
        Self::Made(Box::new(move || {
            let bytes = bytes.clone();
            Box::new(move |offset, piece| piece.copy_from_slice(&bytes[offset as usize..][..piece.len()]))
        }))
    }
}
