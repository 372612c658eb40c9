//! Raw bytes that threads share. Every access is checked against the region's length here, whatever the caller has
//! checked, so no kernel can reach other memory.
//!
//! A kernel with a data race makes threads race on these bytes too. They are only ever copied, and each pattern of
//! them is valid, so the harm is that of the kernel's own race: a value that depends on timing.
#![allow(unsafe_code)]

use crate::batch::Offsets;
use bytemuck::Pod;
use kernlens_lanes::{
    Active, Block, CHUNK, Geometry, Mask, dispatch, dot, lanes_of, lanes_of_mut, next_chunk, prefetch,
};
use memmap2::{Advice, MmapMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

/// From this size on a region is mapped, so that untouched pages cost nothing.
const MAPPED_SIZE: usize = 128 << 10;
/// From half this size on it lies in huge pages, which are far cheaper to fault in.
const HUGE_PAGE: usize = 2 << 20;

pub struct Region {
    start: NonNull<u8>,
    length: u64,
    _heap: Vec<Block>,
    _mapping: Option<MmapMut>,
}

/// Bytes that belong to the program that uses the engine.
#[derive(Clone, Copy)]
pub struct HostMemory {
    address: std::num::NonZeroUsize,
    length: u64,
}

impl HostMemory {
    /// # Safety
    /// The pointer's provenance must be exposed. Each of the bytes must be valid for whatever is done to it through a
    /// buffer, at the time when that is done.
    pub unsafe fn new(address: std::num::NonZeroUsize, length: u64) -> Self {
        Self { address, length }
    }
}

// SAFETY: the region owns its bytes or has been lent them, and the module's comment covers shared access.
unsafe impl Send for Region {}
// SAFETY: likewise.
unsafe impl Sync for Region {}

/// Expands `$body` for the memory type `$M` of a size in bytes, and the type `$L` of the lanes that hold it.
macro_rules! for_size {
    ($size:expr, $M:ident, $L:ident => $body:expr) => {
        match $size {
            4 => for_size!(@ $M = u32, $L = u32, $body),
            8 => for_size!(@ $M = u64, $L = u64, $body),
            1 => for_size!(@ $M = u8, $L = u32, $body),
            _ => for_size!(@ $M = u16, $L = u32, $body),
        }
    };
    (@ $M:ident = $m:ty, $L:ident = $l:ty, $body:expr) => {{
        type $M = $m;
        #[allow(dead_code, reason = "not every body has lanes")]
        type $L = $l;
        $body
    }};
}

#[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "each is needed at one of the sizes")]
impl Region {
    /// The bytes start as zeros.
    pub fn new(length: u64) -> std::io::Result<Self> {
        let size = usize::try_from(length)
            .ok()
            .filter(|&size| size < isize::MAX as usize / 2)
            .ok_or(std::io::ErrorKind::OutOfMemory)?;
        if size < MAPPED_SIZE {
            let mut heap = vec![Block::ZERO; size.div_ceil(size_of::<Block>())];
            return Ok(Self { start: NonNull::from(&mut heap[..]).cast(), length, _heap: heap, _mapping: None });
        }
        let is_huge = size >= HUGE_PAGE / 4;
        let mut mapping = MmapMut::map_anon(if is_huge { size.next_multiple_of(HUGE_PAGE) + HUGE_PAGE } else { size })?;
        let mut skipped = 0;
        if is_huge {
            skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
            // Only a hint, which some kernels refuse.
            let _ = mapping.advise(Advice::HugePage);
        }
        Ok(Self {
            start: NonNull::from(&mut mapping[skipped..]).cast(),
            length,
            _heap: Vec::new(),
            _mapping: Some(mapping),
        })
    }

    pub fn over(HostMemory { address, length }: HostMemory) -> Self {
        Self { start: NonNull::with_exposed_provenance(address), length, _heap: Vec::new(), _mapping: None }
    }

    pub fn address(&self) -> u64 {
        self.start.expose_provenance().get() as u64
    }

    /// The two may overlap.
    pub fn copy_from(&self, offset: u64, source: &Self, source_offset: u64, size: usize) {
        // SAFETY: `pointer` checks both bounds.
        unsafe { self.pointer::<u8>(offset, size).copy_from(source.pointer(source_offset, size), size) }
    }

    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.length
    }

    #[inline(always)]
    fn holds(&self, offset: u64, size: usize) -> bool {
        self.length.checked_sub(size as u64).is_some_and(|last| offset <= last)
    }

    #[inline(always)]
    fn pointer<T>(&self, offset: u64, size: usize) -> *mut T {
        assert!(self.holds(offset, size), "an access lies outside its region");
        self.start.as_ptr().wrapping_add(offset as usize).cast()
    }

    #[inline(always)]
    fn get<T: Pod>(&self, offset: u64) -> T {
        // SAFETY: `pointer` checks the bounds, and any bits are a `T`.
        unsafe { self.pointer::<T>(offset, size_of::<T>()).read_unaligned() }
    }

    #[inline(always)]
    fn put<T: Pod>(&self, offset: u64, value: T) {
        // SAFETY: `pointer` checks the bounds.
        unsafe { self.pointer::<T>(offset, size_of::<T>()).write_unaligned(value) }
    }

    #[inline(always)]
    pub fn read(&self, offset: u64, size: u32) -> u64 {
        for_size!(size, M, L => self.get::<M>(offset).into())
    }

    #[inline(always)]
    pub fn write(&self, offset: u64, size: u32, value: u64) {
        for_size!(size, M, L => self.put(offset, value as M));
    }

    pub fn read_bytes(&self, offset: u64, bytes: &mut [u8]) {
        // SAFETY: `pointer` checks the bounds.
        unsafe { bytes.as_mut_ptr().copy_from(self.pointer(offset, bytes.len()), bytes.len()) }
    }

    pub fn write_bytes(&self, offset: u64, bytes: &[u8]) {
        // SAFETY: `pointer` checks the bounds.
        unsafe { bytes.as_ptr().copy_to(self.pointer(offset, bytes.len()), bytes.len()) }
    }

    pub fn clear(&self) {
        // SAFETY: these are the region's own bytes.
        unsafe { self.start.write_bytes(0, self.length as usize) }
    }

    /// The region as words that threads may update together.
    #[inline(always)]
    pub fn words(&self) -> &[AtomicU64] {
        debug_assert!(self.start.cast::<AtomicU64>().is_aligned());
        // SAFETY: only shadows use this, whose start is aligned to a block, and atomics allow shared change.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.length as usize / 8) }
    }

    /// Replaces a value atomically; `change` may be called again if another thread gets in between.
    #[inline(always)]
    pub fn update(&self, offset: u64, size: u32, mut change: impl FnMut(u64) -> u64) {
        macro_rules! with {
            ($atomic:ty, $plain:ty) => {{
                // SAFETY: `pointer` checks the bounds, and the caller of this macro the alignment.
                let cell = unsafe { <$atomic>::from_ptr(self.pointer(offset, size_of::<$plain>())) };
                let _ = cell
                    .fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as $plain).filter(|&new| new != old));
            }};
        }
        match size {
            _ if !(self.start.addr().get() as u64).wrapping_add(offset).is_multiple_of(size.into()) => {
                self.write(offset, size, change(self.read(offset, size)));
            }
            4 => with!(AtomicU32, u32),
            8 => with!(AtomicU64, u64),
            2 => with!(AtomicU16, u16),
            _ => with!(AtomicU8, u8),
        }
    }

    /// Where the active chunks start, if their lanes lie one after another in the region.
    #[inline(always)]
    fn unbroken<M>(&self, offsets: Offsets, active: &Active, geometry: &Geometry) -> Option<*mut [M; CHUNK]> {
        let Offsets::Affine { strides, .. } = offsets else { return None };
        let (start, bytes) =
            (offsets.at(active.chunks().start * CHUNK, geometry), active.chunks().len() * size_of::<[M; CHUNK]>());
        (strides[0] as usize == size_of::<M>() && geometry.is_linear(strides) && self.holds(start, bytes))
            .then(|| self.pointer(start, bytes))
    }

    /// Replaces each active lane's value in turn, with no regard for other threads, and gives it the old one.
    #[inline(always)]
    pub fn update_each(
        &self,
        size: u32,
        offsets: Offsets,
        mask: &Mask,
        geometry: &Geometry,
        old: &mut [Block],
        mut change: impl FnMut(usize, u64) -> u64,
    ) {
        for_size!(size, M, L => {
            let chunks = lanes_of_mut::<L>(old).as_chunks_mut::<CHUNK>().0.iter_mut().zip(mask.chunks());
            for (chunk, (old, &lanes)) in chunks.enumerate() {
                for lane in set_bits(lanes) {
                    let offset = offsets.at(chunk * CHUNK + lane, geometry);
                    old[lane] = self.get::<M>(offset).into();
                    self.put(offset, change(chunk * CHUNK + lane, old[lane].into()) as M);
                }
            }
        });
    }

    /// Like [`Self::update_each`] for 32-bit values, each at its address less a bias. Returns whether any changed.
    #[inline(always)]
    pub fn combine_each(
        &self,
        (addresses, bias): (&[Block], u64),
        operands: &[Block],
        active: &Active,
        old: &mut [Block],
        combine: impl Fn(u32, u32) -> u32,
    ) -> bool {
        let (addresses, operands) = (lanes_of::<u64>(addresses), lanes_of::<u32>(operands));
        let (old, start, last, mut changed) = (lanes_of_mut::<u32>(old), self.start, self.last::<u32>(), 0);
        for run in active.mask.runs() {
            for ((&address, &operand), old) in
                addresses[run.clone()].iter().zip(&operands[run.clone()]).zip(&mut old[run])
            {
                assert!(address.wrapping_sub(bias) <= last, "an access lies outside its region");
                // SAFETY: the offset has just been checked.
                let cell = unsafe { start.add(address.wrapping_sub(bias) as usize).cast::<u32>() };
                // SAFETY: likewise.
                let found = unsafe { cell.read_unaligned() };
                let new = combine(found, operand);
                // SAFETY: likewise.
                unsafe { cell.write_unaligned(new) };
                (*old, changed) = (found, changed | found ^ new);
            }
        }
        changed != 0
    }

    /// The offset of the last whole value.
    #[inline(always)]
    fn last<M>(&self) -> u64 {
        self.length.checked_sub(size_of::<M>() as u64).expect("the region holds one value")
    }

    /// For machine code, which must keep within these bytes.
    pub fn start_of(&self, offset: u64, size: u64) -> *mut u8 {
        self.pointer(offset, size as usize)
    }

    /// Affine offsets must be linear in chunks. Inactive lanes may get other bytes of the region.
    pub fn gather(&self, size: u32, offsets: Offsets, active: &Active, geometry: &Geometry, out: &mut [Block]) {
        for_size!(size, M, L => dispatch(#[inline(always)] || self.gather_as::<M, L>(offsets, active, geometry, lanes_of_mut(out))));
    }

    #[inline(always)]
    fn gather_as<M: Pod, L: Pod + From<M>>(
        &self,
        offsets: Offsets,
        active: &Active,
        geometry: &Geometry,
        out: &mut [L],
    ) {
        let (size, start, last) = (size_of::<M>(), self.start, self.last::<M>());
        // SAFETY: the offset is clamped to that of the last whole value.
        let clamped =
            |offset: u64| L::from(unsafe { start.add(offset.min(last) as usize).cast::<M>().read_unaligned() });
        let (out, masks) = (out.as_chunks_mut::<CHUNK>().0, active.mask.chunks());
        if let Some(start) = self.unbroken::<M>(offsets, active, geometry) {
            // The next batch mostly reads what follows.
            let ahead = active.chunks().len();
            for (index, out) in out[active.chunks()].iter_mut().enumerate() {
                next_chunk();
                // SAFETY: `unbroken` checked the bounds of all these chunks.
                let values = unsafe { start.add(index).read_unaligned() };
                prefetch(start.wrapping_add(ahead + index));
                for lane in 0..CHUNK {
                    out[lane] = values[lane].into();
                }
            }
            return;
        }
        match offsets {
            Offsets::Affine { base, strides } => {
                let (stride, chunks) = (i64::from(strides[0]), active.chunks());
                let points = geometry.chunk_points(chunks.clone());
                let each = out[chunks.clone()].iter_mut().zip(&masks[chunks]).zip(points);
                let at = |point: &[i32; 3]| base.wrapping_add(dot(strides, *point)) as u64;
                if stride == 0 {
                    for ((out, _), point) in each {
                        next_chunk();
                        *out = [clamped(at(point)); CHUNK];
                    }
                    return;
                }
                let whole_below = (self.length + 1).saturating_sub((size * CHUNK) as u64);
                let whole_below = if stride as usize == size { whole_below } else { 0 };
                for ((out, &lanes), point) in each {
                    next_chunk();
                    if lanes == 0 {
                        continue;
                    }
                    let offset = at(point);
                    if offset < whole_below {
                        prefetch(start.as_ptr().wrapping_add(offset as usize + 4 * size * CHUNK));
                        // SAFETY: a whole chunk fits from this offset on.
                        let values = unsafe { start.add(offset as usize).cast::<[M; CHUNK]>().read_unaligned() };
                        for lane in 0..CHUNK {
                            out[lane] = values[lane].into();
                        }
                    } else {
                        for_each_lane(lanes, |lane| {
                            out[lane] = clamped(offset.wrapping_add_signed(lane as i64 * stride))
                        });
                    }
                }
            }
            Offsets::Listed { addresses, bias } => {
                let (out, end) = (out.as_flattened_mut(), active.last + 1);
                let (out, addresses) = (&mut out[..end], &addresses[..end]);
                for_each_active(active, |lane| out[lane] = clamped(addresses[lane].wrapping_sub(bias)));
            }
        }
    }

    /// Affine offsets must be linear in chunks. Where lanes collide, the last one wins.
    pub fn scatter(&self, size: u32, offsets: Offsets, active: &Active, geometry: &Geometry, values: &[Block]) {
        for_size!(size, M, L => dispatch(#[inline(always)] || self.scatter_as(offsets, active, geometry, lanes_of(values), |value: L| value as M)));
    }

    #[inline(always)]
    fn scatter_as<M: Pod, L: Pod>(
        &self,
        offsets: Offsets,
        active: &Active,
        geometry: &Geometry,
        values: &[L],
        narrow: impl Fn(L) -> M,
    ) {
        let (values, masks) = (values.as_chunks::<CHUNK>().0, active.mask.chunks());
        if let Some(start) =
            self.unbroken::<M>(offsets, active, geometry).filter(|_| active.count == active.chunks().len() * CHUNK)
        {
            for (index, values) in values[active.chunks()].iter().enumerate() {
                next_chunk();
                let mut narrowed = [M::zeroed(); CHUNK];
                for lane in 0..CHUNK {
                    narrowed[lane] = narrow(values[lane]);
                }
                // SAFETY: `unbroken` checked the bounds of all these chunks.
                unsafe { start.add(index).write_unaligned(narrowed) };
            }
            return;
        }
        let (start, last) = (self.start, self.last::<M>());
        let put = |offset: u64, value: L| {
            assert!(offset <= last, "an access lies outside its region");
            // SAFETY: the offset has just been checked.
            unsafe { start.add(offset as usize).cast::<M>().write_unaligned(narrow(value)) }
        };
        match offsets {
            Offsets::Affine { base, strides } => {
                let (stride, chunks) = (i64::from(strides[0]), active.chunks());
                let points = geometry.chunk_points(chunks.clone());
                for ((values, &lanes), &point) in values[chunks.clone()].iter().zip(&masks[chunks]).zip(points) {
                    next_chunk();
                    if lanes == 0 {
                        continue;
                    }
                    let start = base.wrapping_add(dot(strides, point)) as u64;
                    if stride as usize == size_of::<M>() && lanes == u16::MAX {
                        let mut narrowed = [M::zeroed(); CHUNK];
                        for lane in 0..CHUNK {
                            narrowed[lane] = narrow(values[lane]);
                        }
                        self.put(start, narrowed);
                    } else {
                        for_each_lane(lanes, |lane| put(start.wrapping_add_signed(lane as i64 * stride), values[lane]));
                    }
                }
            }
            Offsets::Listed { addresses, bias } => {
                let (values, addresses) = (&values.as_flattened()[..=active.last], &addresses[..=active.last]);
                for_each_active(active, |lane| put(addresses[lane].wrapping_sub(bias), values[lane]));
            }
        }
    }
}

#[inline(always)]
fn for_each_lane(lanes: u16, mut visit: impl FnMut(usize)) {
    if lanes == u16::MAX {
        for lane in 0..CHUNK {
            // Scalar accesses are quicker than the processor's gathers.
            next_chunk();
            visit(lane);
        }
    } else {
        for lane in set_bits(lanes) {
            visit(lane);
        }
    }
}

#[inline(always)]
fn for_each_active(active: &Active, mut visit: impl FnMut(usize)) {
    if active.is_unbroken() {
        for lane in active.first..active.last + 1 {
            next_chunk();
            visit(lane);
        }
    } else {
        for lane in active.mask.iter() {
            visit(lane);
        }
    }
}

#[inline(always)]
fn set_bits(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = bits.trailing_zeros() as usize % CHUNK;
        bits &= bits.checked_sub(1)?;
        Some(lane)
    })
}
