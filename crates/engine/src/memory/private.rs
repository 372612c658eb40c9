//! One private variable of every lane of a batch.
//!
//! It is stored in rows: a row holds the same four bytes of each lane, so the usual access, at one offset for all,
//! is a copy of one row. A row that is the same in all lanes is one value, which makes a new lifetime cheap.

use super::{Unset, ones};
use crate::plan::tag;
use kernlens_lanes::{Block, Input, Mask, Width, blend, lanes_of, lanes_of_mut, nonzero};

#[derive(Clone)]
#[repr(C)]
pub struct Row {
    /// The value in all lanes, unless the row is spread. Machine code writes it through a shared reference.
    same: std::cell::Cell<u32>,
    is_spread: bool,
    /// Kept when the row becomes the same again, to be used later.
    lanes: Box<[Block]>,
}

impl Row {
    fn new(value: u32) -> Self {
        Self { same: value.into(), is_spread: false, lanes: Box::default() }
    }

    #[inline(always)]
    fn same(&self) -> Option<u32> {
        (!self.is_spread).then(|| self.same.get())
    }

    #[inline(always)]
    fn set_same(&mut self, value: u32) {
        (self.same, self.is_spread) = (value.into(), false);
    }

    #[inline(always)]
    pub fn input(&self) -> Input<'_> {
        self.same().map_or(Input::Lanes(&self.lanes), |value| Input::Same(value.into()))
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> u32 {
        self.same().unwrap_or_else(|| lanes_of(&self.lanes)[lane])
    }

    #[inline(always)]
    fn spread(&mut self, lanes: usize) -> &mut [Block] {
        if !std::mem::replace(&mut self.is_spread, true) {
            if self.lanes.is_empty() {
                self.lanes = vec![Block::ZERO; Width::Narrow.blocks(lanes)].into();
            }
            lanes_of_mut(&mut self.lanes).fill(self.same.get());
        }
        &mut self.lanes
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: u32, lanes: usize) {
        if self.same() != Some(value) {
            lanes_of_mut(self.spread(lanes))[lane] = value;
        }
    }

    /// With `is_all`, the lanes outside the mask do not matter.
    #[inline]
    fn write(&mut self, input: Input, mask: &Mask, is_all: bool, lanes: usize) {
        match input {
            Input::Same(value) if is_all || self.same() == Some(value as u32) => self.set_same(value as u32),
            Input::Lanes(blocks) if is_all && !self.lanes.is_empty() => {
                self.is_spread = true;
                self.lanes.copy_from_slice(blocks);
            }
            _ => blend(self.spread(lanes), input, mask, Width::Narrow),
        }
    }
}

#[derive(Clone)]
struct Cell {
    bits: Row,
    unset: Row,
    /// For each lane, what was last stored with unset bits. Empty until that happens.
    sources: Vec<Unset>,
}

/// The size of a cell, the offsets of its rows, and that of the flag within a row. A row starts with its one value.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct CellLayout {
    pub size: i32,
    pub bits: i32,
    pub unset: i32,
    pub is_spread: i32,
}

#[cfg(target_arch = "x86_64")]
pub const CELL_LAYOUT: CellLayout = CellLayout {
    size: size_of::<Cell>() as i32,
    bits: std::mem::offset_of!(Cell, bits) as i32,
    unset: std::mem::offset_of!(Cell, unset) as i32,
    is_spread: std::mem::offset_of!(Row, is_spread) as i32,
};

pub struct Private {
    cells: Vec<Cell>,
    size: u64,
    lanes: usize,
    alive: Mask,
    /// True only if no more than one lane is alive, so that no row need be spread.
    is_alone: bool,
    /// Counts each lane's lifetimes of the variable, so that a pointer from an earlier one is known.
    generations: Row,
}

impl Private {
    pub fn new(size: u64, lanes: usize) -> Self {
        Self { cells: Vec::new(), size, lanes, alive: Mask::default(), is_alone: false, generations: Row::new(0) }
    }

    pub fn restart(&mut self, lanes: usize) {
        (self.alive, self.is_alone) = (Mask::none(lanes), false);
        self.generations.set_same(0);
    }

    /// Starts a lifetime for some lanes, and returns its number.
    pub fn begin(&mut self, mask: &Mask, first: usize) -> u32 {
        let (is_all, lanes) = (self.alive.is_within(mask), self.lanes);
        let blank = || Cell { bits: Row::new(0), unset: Row::new(u32::MAX), sources: Vec::new() };
        self.cells.resize_with(self.size.div_ceil(4) as usize, blank);
        for cell in &mut self.cells {
            cell.bits.write(Input::Same(0), mask, is_all, lanes);
            cell.unset.write(Input::Same(u32::MAX.into()), mask, is_all, lanes);
            if is_all {
                cell.sources.clear();
            } else if !cell.sources.is_empty() {
                mask.iter().for_each(|lane| cell.sources[lane] = Unset::default());
            }
        }
        let generation = (self.generations.get(first) + 1) % (1 << (32 - tag::OBJECT_BITS));
        self.generations.write(Input::Same(generation.into()), mask, is_all, lanes);
        self.alive.add(mask);
        self.is_alone = is_all && mask.last() == Some(first);
        generation
    }

    pub fn end(&mut self, mask: &Mask) {
        self.alive.remove(mask);
    }

    /// The number of a lane's lifetime, if it is in one.
    pub fn generation(&self, lane: usize) -> Option<u32> {
        self.alive.contains(lane).then(|| self.generations.get(lane))
    }

    pub fn is_alive(&self, lane: usize, generation: u32) -> bool {
        self.alive.contains(lane) && self.generations.get(lane) == generation
    }

    #[inline]
    pub fn are_alive(&self, mask: &Mask, generation: u32) -> bool {
        match self.generations.same() {
            Some(same) => same == generation && mask.is_within(&self.alive),
            None => mask.iter().all(|lane| self.is_alive(lane, generation)),
        }
    }

    /// The cells and the size in bytes, if no more than one lane is alive.
    pub fn for_machine_code(&self) -> Option<(*mut u8, u64)> {
        self.is_alone.then_some((self.cells.as_ptr().cast_mut().cast(), self.size))
    }

    /// The row that holds the byte at `offset`, if the bits in `needed` are set in all the lanes.
    #[inline]
    pub fn set_row(&self, offset: u64, needed: u32, mask: &Mask) -> Option<&Row> {
        let cell = &self.cells[offset as usize / 4];
        let is_set = match cell.unset.same() {
            Some(unset) => unset & needed == 0,
            None if needed == u32::MAX => {
                let mut unset = mask.clone();
                nonzero(&cell.unset.lanes, &mut unset);
                unset.is_empty()
            }
            None => mask.iter().all(|lane| cell.unset.get(lane) & needed == 0),
        };
        is_set.then_some(&cell.bits)
    }

    /// Writes four set bytes at an offset that is a multiple of four.
    #[inline]
    pub fn write_row(&mut self, offset: u64, input: Input, mask: &Mask) {
        let (cell, is_all) = (&mut self.cells[offset as usize / 4], self.alive.is_within(mask));
        cell.bits.write(input, mask, is_all, self.lanes);
        cell.unset.write(Input::Same(0), mask, is_all, self.lanes);
    }

    /// Writes one or two set bytes that lie within a cell.
    #[inline]
    pub fn write_field(&mut self, offset: u64, size: u32, values: &[u32], mask: &Mask) {
        let (cell, shift) = (&mut self.cells[offset as usize / 4], offset % 4 * 8);
        let (field, bits) = ((ones(size) << shift) as u32, lanes_of_mut::<u32>(cell.bits.spread(self.lanes)));
        mask.iter().for_each(|lane| bits[lane] = bits[lane] & !field | values[lane] << shift & field);
        match cell.unset.same() {
            Some(unset) if unset & field == 0 || self.alive.is_within(mask) => cell.unset.set_same(unset & !field),
            _ => {
                let unset = lanes_of_mut::<u32>(cell.unset.spread(self.lanes));
                mask.iter().for_each(|lane| unset[lane] &= !field);
            }
        }
    }

    /// Reads a whole cell for each lane, and returns the union of their unset bits.
    #[inline(always)]
    pub fn read_words(&self, mask: &Mask, offset: impl Fn(usize) -> u64, out: &mut [u32]) -> u32 {
        let mut unset = 0;
        for lane in mask.iter() {
            let cell = &self.cells[offset(lane) as usize / 4];
            out[lane] = cell.bits.get(lane);
            unset |= cell.unset.get(lane);
        }
        unset
    }

    #[inline(always)]
    pub fn write_words(&mut self, mask: &Mask, offset: impl Fn(usize) -> u64, values: &[u32]) {
        for lane in mask.iter() {
            let cell = &mut self.cells[offset(lane) as usize / 4];
            cell.bits.set(lane, values[lane], self.lanes);
            cell.unset.set(lane, 0, self.lanes);
        }
    }

    /// Each cell that `size` bytes at `offset` touch, and how far left the cell's bits lie in the value; may be negative.
    #[inline(always)]
    fn spanned(offset: u64, size: u32) -> impl Iterator<Item = (usize, i32)> {
        (offset / 4..(offset + u64::from(size)).div_ceil(4))
            .map(move |cell| (cell as usize, (cell as i64 * 4 - offset as i64) as i32 * 8))
    }

    /// A value, and its unset bits.
    #[inline(always)]
    pub fn peek(&self, offset: u64, size: u32, lane: usize) -> (u64, u64) {
        let (value, unset) = Self::spanned(offset, size).fold((0, 0), |(value, unset), (cell, shift)| {
            let cell = &self.cells[cell];
            (value | shifted(cell.bits.get(lane).into(), shift), unset | shifted(cell.unset.get(lane).into(), shift))
        });
        (value & ones(size), unset & ones(size))
    }

    /// Where the unset bits that [`Self::peek`] found came from.
    pub fn source(&self, offset: u64, bits: u64, lane: usize) -> Unset {
        let cell = &self.cells[(offset + u64::from(bits.trailing_zeros() / 8)) as usize / 4];
        let stored = cell.sources.get(lane).copied().unwrap_or_default();
        Unset { bits, ..stored }
    }

    #[inline(always)]
    pub fn poke(&mut self, offset: u64, size: u32, lane: usize, value: u64, unset: Option<&Unset>) {
        for (cell, shift) in Self::spanned(offset, size) {
            let (cell, field) = (&mut self.cells[cell], shifted(ones(size), -shift) as u32);
            let merged = |row: &Row, new: u64| row.get(lane) & !field | shifted(new, -shift) as u32 & field;
            let new_unset = unset.map_or(0, |unset| unset.bits);
            for (row, new) in [(&mut cell.bits, value), (&mut cell.unset, new_unset)] {
                if self.is_alone { row.set_same(merged(row, new)) } else { row.set(lane, merged(row, new), self.lanes) }
            }
            if let Some(unset) = unset.filter(|_| shifted(new_unset, -shift) as u32 & field != 0) {
                cell.sources.resize(self.lanes, Unset::default());
                cell.sources[lane] = *unset;
            }
        }
    }
}

#[inline(always)]
fn shifted(bits: u64, left: i32) -> u64 {
    if left >= 0 { bits << left } else { bits >> -left }
}
