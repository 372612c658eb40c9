//! Where lanes lie, and which of them are active.

use crate::{Block, CHUNK, Mask, Width, dispatch, lanes_of_mut};
use std::hint::select_unpredictable;
use std::ops::Range;

/// Lanes as points of a box with up to three axes, the first of which varies fastest. Ids are affine in these
/// coordinates, and so are most addresses.
#[derive(Default)]
pub struct Geometry {
    pub lanes: usize,
    pub extents: [i32; 3],
    /// For each axis, each lane's coordinate.
    pub(crate) coordinates: [Vec<Block>; 3],
    pub points: Vec<[i32; 3]>,
    /// The point of each chunk's first lane.
    chunk_points: Vec<[i32; 3]>,
}

impl Geometry {
    pub fn new(extents: [i32; 3]) -> Self {
        let [width, height, depth] = extents;
        let points: Vec<_> =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))).collect();
        let coordinates = [0, 1, 2].map(|axis| {
            let mut blocks = vec![Block::ZERO; Width::Narrow.blocks(points.len())];
            lanes_of_mut(&mut blocks)
                .iter_mut()
                .zip(&points)
                .for_each(|(lane, point): (&mut i32, _)| *lane = point[axis]);
            blocks
        });
        let chunk_points = points.iter().copied().step_by(CHUNK).collect();
        Self { lanes: points.len(), extents, coordinates, points, chunk_points }
    }

    #[inline(always)]
    pub fn displacement(&self, strides: [i32; 3], lane: usize) -> i64 {
        dot(strides, self.points[lane])
    }

    #[inline(always)]
    pub fn chunk_points(&self, chunks: Range<usize>) -> &[[i32; 3]] {
        &self.chunk_points[chunks]
    }

    /// Whether something with these strides grows by the first from each lane to the next.
    #[inline(always)]
    pub fn is_linear(&self, strides: [i32; 3]) -> bool {
        let [width, height, depth] = self.extents;
        let (row, plane) = (i64::from(strides[0]) * i64::from(width), i64::from(height));
        (height == 1 || i64::from(strides[1]) == row) && (depth == 1 || i64::from(strides[2]) == row * plane)
    }

    /// Whether it does so within each chunk of lanes.
    #[inline(always)]
    pub fn is_linear_in_chunks(&self, strides: [i32; 3]) -> bool {
        (self.extents[0] as usize).is_multiple_of(CHUNK) || self.is_linear(strides)
    }
}

#[inline(always)]
pub fn dot(strides: [i32; 3], point: [i32; 3]) -> i64 {
    let term = |axis: usize| i64::from(strides[axis]) * i64::from(point[axis]);
    term(0) + term(1) + term(2)
}

/// A bit for each of the four chunks of a word that has a lane.
#[inline(always)]
fn occupied_chunks(word: u64) -> u64 {
    const LOW: u64 = 0x7fff_7fff_7fff_7fff;
    let tops = (((word & LOW) + LOW) | word) & !LOW;
    tops.wrapping_mul(1 | 1 << 15 | 1 << 30 | 1 << 45) >> 60
}

/// A set of lanes that is not empty, with a box around their coordinates.
#[derive(Clone, Default)]
pub struct Active {
    pub count: usize,
    pub first: usize,
    pub last: usize,
    pub corner: [i32; 3],
    /// The box's extents, less one.
    pub span: [i32; 3],
    pub mask: Mask,
    /// If most of [`Self::chunks`] are empty, a bit for each of the others. Otherwise zero.
    pub(crate) sparse_chunks: u64,
}

impl PartialEq for Active {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.count, self.first, self.last) == (other.count, other.first, other.last)
            && (self.is_unbroken() || self.mask == other.mask)
    }
}

impl Active {
    #[inline]
    pub fn new(mask: Mask, geometry: &Geometry) -> Self {
        let mut active = Self { mask, ..Self::default() };
        active.measure(geometry);
        active
    }

    /// Must follow each change of the mask.
    pub fn measure(&mut self, geometry: &Geometry) {
        dispatch(
            #[inline(always)]
            || self.find_box(geometry),
        )
    }

    #[inline(always)]
    fn find_box(&mut self, geometry: &Geometry) {
        let (mut count, mut first, mut last, mut columns, mut occupied) = (0, usize::MAX, 0, 0, 0);
        for (index, &word) in self.mask.words().iter().enumerate() {
            crate::next_chunk();
            // Which words are empty cannot be predicted in divergent code.
            let (lowest, highest) = (word.trailing_zeros() as usize, 63 - (word | 1).leading_zeros() as usize);
            first = first.min(select_unpredictable(word != 0, index * 64 + lowest, usize::MAX));
            last = select_unpredictable(word != 0, index * 64 + highest, last);
            (count, columns) = (count + word.count_ones() as usize, columns | word);
            occupied |= occupied_chunks(word).unbounded_shl(4 * index as u32);
        }
        (self.count, self.first, self.last) = (count, first.min(last), last);
        let chunks = self.chunks();
        self.sparse_chunks = if count < chunks.len() && chunks.end <= 64 { occupied >> chunks.start } else { 0 };
        let ([x, y, z], [end_x, end_y, end_z]) = (geometry.points[self.first], geometry.points[last]);
        let [width, height, _] = geometry.extents;
        let (top, bottom) = if end_z > z { (0, height - 1) } else { (y, end_y) };
        let (left, right) = if (y, z) == (end_y, end_z) {
            (x, end_x)
        } else if width <= 64 && (width as u32).is_power_of_two() {
            // Each word holds whole rows, so turning it by rows lays them over each other.
            for turn in [32, 16, 8, 4, 2] {
                columns |= if turn >= width as u32 { columns.rotate_left(turn) } else { 0 };
            }
            (columns.trailing_zeros() as i32, width - 1 - columns.leading_zeros() as i32)
        } else if width % 64 == 0 {
            let (mut left, mut right) = (width, 0);
            for (&word, point) in self.mask.words().iter().zip(geometry.chunk_points.iter().step_by(64 / CHUNK)) {
                if word != 0 {
                    left = left.min(point[0] + word.trailing_zeros() as i32);
                    right = right.max(point[0] + word.ilog2() as i32);
                }
            }
            (left, right)
        } else {
            (0, width - 1)
        };
        (self.corner, self.span) = ([left, top, z], [right - left, bottom - top, end_z - z]);
    }

    #[inline(always)]
    pub fn chunks(&self) -> Range<usize> {
        self.first / CHUNK..self.last / CHUNK + 1
    }

    #[inline(always)]
    pub fn is_unbroken(&self) -> bool {
        self.count == self.last - self.first + 1
    }

    /// How far below and above its value at the corner something with these strides gets within the box.
    #[inline(always)]
    pub fn reach(&self, strides: [i32; 3]) -> (i64, i64) {
        let step = |axis: usize| i64::from(strides[axis]) * i64::from(self.span[axis]);
        let (x, y, z) = (step(0), step(1), step(2));
        (x.min(0) + y.min(0) + z.min(0), x.max(0) + y.max(0) + z.max(0))
    }
}
