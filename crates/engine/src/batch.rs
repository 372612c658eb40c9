//! How a launch is cut into batches, and how the work-items of a batch lie on its lanes.

use crate::NdRange;
use kernlens_evidence::WorkItem;
use kernlens_lanes::{Block, CHUNK, Mask, Width, dispatch, lanes_of, lanes_of_mut};
use std::ops::Range;

/// Groups that never meet are packed into batches of this many lanes: enough to pay for each step's dispatch, and few
/// enough for the registers to stay in the first cache. Small launches take fewer, so that threads can share them.
const PACKED_LANES: Range<u64> = 128..512;
const WANTED_BATCHES: u64 = 64;

/// It must not depend on the number of threads, or the findings would.
pub struct Partition {
    pub range: NdRange,
    pub groups: [u64; 3],
    /// How many groups a batch holds, along each dimension. At most one is above 1.
    packed: [u64; 3],
    batches: [u64; 3],
    /// Whether only the first and the last of them run, as numbers 0 and 1.
    is_quick: bool,
}

/// The groups of one batch.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub index: u64,
    pub first_group: [u64; 3],
    pub group_count: u64,
    /// Smaller than the launch's at the far edges of a range that it does not divide.
    pub group_size: [u64; 3],
}

impl Partition {
    /// A batch holds one group, or several if together they have no more than `most_lanes` work-items.
    pub fn new(range: NdRange, most_lanes: u64) -> Self {
        let groups = range.groups();
        let is_regular =
            (0..3).all(|axis| range.global[axis].is_multiple_of(range.local[axis])) && range.local.contains(&1);
        let wanted =
            (range.global.iter().product::<u64>() / WANTED_BATCHES).clamp(PACKED_LANES.start, PACKED_LANES.end);
        let fitting = (wanted.min(most_lanes) / range.local.iter().product::<u64>()).max(1);
        let mut packed = [1; 3];
        if let Some(axis) = (0..3).rev().max_by_key(|&axis| groups[axis].min(fitting)).filter(|_| is_regular) {
            packed[axis] = groups[axis].clamp(1, fitting);
        }
        Self {
            range,
            groups,
            packed,
            batches: [0, 1, 2].map(|axis| groups[axis].div_ceil(packed[axis])),
            is_quick: false,
        }
    }

    /// With only the first and the last group.
    pub fn quick(range: NdRange) -> Self {
        Self { is_quick: true, ..Self::new(range, 1) }
    }

    pub fn group_count(&self) -> u64 {
        if self.is_quick { self.batch_count() } else { self.groups.iter().product() }
    }

    pub fn batch_count(&self) -> u64 {
        self.batches.iter().product::<u64>().min(if self.is_quick { 2 } else { u64::MAX })
    }

    pub fn most_lanes(&self) -> usize {
        self.range.local.iter().chain(&self.packed).product::<u64>() as usize
    }

    pub fn batch(&self, index: u64) -> Batch {
        let [across, down, _] = self.batches;
        let place = match index {
            1 if self.is_quick => self.batches.map(|count| count - 1),
            _ if index < across => [index, 0, 0],
            _ => [index % across, index / across % down, index / across / down],
        };
        let first_group = [0, 1, 2].map(|axis| place[axis] * self.packed[axis]);
        let NdRange { global, local, .. } = self.range;
        Batch {
            index,
            first_group,
            group_count: (0..3).map(|axis| self.packed[axis].min(self.groups[axis] - first_group[axis])).product(),
            group_size: [0, 1, 2].map(|axis| local[axis].min(global[axis] - first_group[axis] * local[axis])),
        }
    }

    pub fn geometry(&self, group_size: [u64; 3]) -> Geometry {
        let mut geometry = Geometry { extents: [1; 3], ..Geometry::default() };
        let local = (0..3).map(|dimension| (false, dimension, group_size[dimension]));
        let packed = (0..3).map(|dimension| (true, dimension, self.packed[dimension]));
        for (axis, (is_group, dimension, extent)) in local.chain(packed).filter(|&(.., extent)| extent > 1).enumerate()
        {
            geometry.extents[axis] = extent as i32;
            (if is_group { &mut geometry.group_steps } else { &mut geometry.local_steps })[dimension][axis] = 1;
        }
        geometry.lay_out();
        geometry
    }

    /// The batch and lane of the work-item with this global id, if it runs.
    pub fn find(&self, global: [u64; 3]) -> Option<(u64, usize)> {
        let NdRange { global: sizes, local, offset, .. } = self.range;
        let within = [0, 1, 2].map(|axis| global[axis].wrapping_sub(offset[axis]));
        if (0..3).any(|axis| within[axis] >= sizes[axis]) {
            return None;
        }
        let group = [0, 1, 2].map(|axis| within[axis] / local[axis]);
        let index = (0..3).rfold(0, |index, axis| index * self.batches[axis] + group[axis] / self.packed[axis]);
        let batch = self.batch(if self.is_quick { index.min(1) } else { index });
        if self.is_quick && batch.first_group != group {
            return None;
        }
        let rank = (0..3).map(|axis| group[axis] - batch.first_group[axis]).sum();
        let lane = (0..3).rfold(rank, |lane: u64, axis| lane * batch.group_size[axis] + within[axis] % local[axis]);
        Some((batch.index, lane as usize))
    }

    pub fn work_item(&self, batch: &Batch, lane: usize) -> WorkItem {
        let mut rest = lane as u64;
        let mut take = |extent: u64| {
            let coordinate = rest % extent;
            rest /= extent;
            coordinate
        };
        let local = batch.group_size.map(&mut take);
        let group = [0, 1, 2].map(|axis| batch.first_group[axis] + take(self.packed[axis]));
        let global = [0, 1, 2].map(|axis| self.range.offset[axis] + group[axis] * self.range.local[axis] + local[axis]);
        WorkItem { global, local, group }
    }
}

/// Lanes as points of a box with up to three axes, the first of which varies fastest. Each axis is a dimension of
/// the local id, or counts the groups of a packed batch. Ids are affine in these coordinates, and so are most addresses.
#[derive(Default)]
pub struct Geometry {
    pub lanes: usize,
    pub extents: [i32; 3],
    /// For each dimension, how the local id and the group id grow along each axis.
    pub local_steps: [[i32; 3]; 3],
    pub group_steps: [[i32; 3]; 3],
    /// For each axis, each lane's coordinate.
    pub coordinates: [Vec<Block>; 3],
    pub points: Vec<[i32; 3]>,
}

impl Geometry {
    fn lay_out(&mut self) {
        let [width, height, depth] = self.extents;
        self.points =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))).collect();
        self.lanes = self.points.len();
        for (axis, blocks) in self.coordinates.iter_mut().enumerate() {
            *blocks = vec![Block::ZERO; Width::Narrow.blocks(self.lanes)];
            lanes_of_mut(blocks)
                .iter_mut()
                .zip(&self.points)
                .for_each(|(lane, point): (&mut i32, _)| *lane = point[axis]);
        }
    }

    #[inline(always)]
    pub fn displacement(&self, strides: [i32; 3], lane: usize) -> i64 {
        dot(strides, self.points[lane])
    }

    /// Whether something with these strides grows by the first from each lane to the next.
    #[inline(always)]
    pub fn is_linear(&self, strides: [i32; 3]) -> bool {
        let [width, height, depth] = self.extents.map(i64::from);
        let [x, y, z] = strides.map(i64::from);
        (height == 1 || y == x * width) && (depth == 1 || z == x * width * height)
    }

    /// Whether it does so within each chunk of lanes.
    #[inline(always)]
    pub fn is_linear_in_chunks(&self, strides: [i32; 3]) -> bool {
        (self.extents[0] as usize).is_multiple_of(CHUNK) || self.is_linear(strides)
    }
}

#[inline(always)]
pub fn dot(strides: [i32; 3], point: [i32; 3]) -> i64 {
    (0..3).map(|axis| i64::from(strides[axis]) * i64::from(point[axis])).sum()
}

/// A set of lanes that is not empty, with a box around their coordinates.
#[derive(Clone, Default, PartialEq)]
pub struct Active {
    pub count: usize,
    pub first: usize,
    pub last: usize,
    pub corner: [i32; 3],
    /// The box's extents, less one.
    pub span: [i32; 3],
    pub mask: Mask,
}

impl Active {
    #[inline]
    pub fn new(mask: Mask, geometry: &Geometry) -> Self {
        let (count, first, last) = dispatch(
            #[inline(always)]
            || (mask.count(), mask.first().unwrap_or(0), mask.last().unwrap_or(0)),
        );
        let (mut corner, end) = (geometry.points[first], geometry.points[last]);
        let mut span = [0; 3];
        let mut wraps = false;
        for axis in (0..3).rev() {
            if wraps {
                (corner[axis], span[axis]) = (0, geometry.extents[axis] - 1);
            } else {
                span[axis] = end[axis] - corner[axis];
                wraps = span[axis] > 0;
            }
        }
        Self { count, first, last, corner, span, mask }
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
        let steps = [0, 1, 2].map(|axis| i64::from(strides[axis]) * i64::from(self.span[axis]));
        (steps.iter().map(|&step| step.min(0)).sum(), steps.iter().map(|&step| step.max(0)).sum())
    }
}

/// The byte offset that each lane accesses.
#[derive(Clone, Copy)]
pub enum Offsets<'a> {
    Affine {
        base: i64,
        strides: [i32; 3],
    },
    /// Each is the lane's address less `bias`.
    Listed {
        addresses: &'a [u64],
        bias: u64,
    },
}

impl<'a> Offsets<'a> {
    pub fn listed(addresses: &'a [Block], bias: u64) -> Self {
        Self::Listed { addresses: lanes_of(addresses), bias }
    }

    #[inline(always)]
    pub fn at(self, lane: usize, geometry: &Geometry) -> u64 {
        match self {
            Self::Affine { base, strides } => base.wrapping_add(geometry.displacement(strides, lane)) as u64,
            Self::Listed { addresses, bias } => addresses[lane].wrapping_sub(bias),
        }
    }

    /// Visits the bytes that the lanes access, in few ranges if they are regular. Ranges may overlap.
    #[inline(always)]
    pub fn for_each_run(self, size: u64, active: &Active, geometry: &Geometry, mut visit: impl FnMut(Range<u64>)) {
        let at = |lane: usize| self.at(lane, geometry);
        match self {
            Self::Affine { strides, .. } if active.is_unbroken() && u64::from(strides[0].unsigned_abs()) <= size => {
                let row = if geometry.is_linear(strides) { geometry.lanes } else { geometry.extents[0] as usize };
                let (mut first, mut row_end) = (active.first, (active.first / row + 1) * row);
                while first <= active.last {
                    let (a, b) = (at(first), at(active.last.min(row_end - 1)));
                    visit(a.min(b)..a.max(b) + size);
                    (first, row_end) = (row_end, row_end + row);
                }
            }
            _ => active.mask.iter().for_each(|lane| visit(at(lane)..at(lane) + size)),
        }
    }
}
