//! How a launch is cut into batches, and how the work-items of a batch lie on its lanes.

use crate::NdRange;
use kernlens_evidence::WorkItem;
use kernlens_lanes::{Active, Block, Geometry, lanes_of};
use std::ops::Range;

/// Groups that never meet are packed into batches of this many lanes: enough to pay for each step's dispatch, and few
/// enough for the registers to stay in the first cache. Small launches take fewer, so that threads can share them.
const PACKED_LANES: Range<u64> = 128..512;
const WANTED_BATCHES: u64 = 64;
const BATCHES_PER_HELPER: u64 = 8;

/// One that gives findings must not depend on the number of threads, or they would.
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
        Self::into_about(WANTED_BATCHES, range, most_lanes)
    }

    /// With batches as large as keep the threads busy.
    pub fn for_threads(threads: usize, range: NdRange, most_lanes: u64) -> Self {
        Self::into_about((1 + (threads as u64 - 1) * BATCHES_PER_HELPER).min(WANTED_BATCHES), range, most_lanes)
    }

    fn into_about(batches: u64, range: NdRange, most_lanes: u64) -> Self {
        let groups = range.groups();
        let is_regular =
            (0..3).all(|axis| range.global[axis].is_multiple_of(range.local[axis])) && range.local.contains(&1);
        let wanted = (range.global.iter().product::<u64>() / batches).clamp(PACKED_LANES.start, PACKED_LANES.end);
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

    pub fn groups_per_batch(&self) -> u64 {
        self.packed.iter().product()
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

    pub fn geometry(&self, group_size: [u64; 3]) -> (Geometry, IdSteps) {
        let (mut extents, mut steps) = ([1; 3], IdSteps::default());
        let local = (0..3).map(|dimension| (false, dimension, group_size[dimension]));
        let packed = (0..3).map(|dimension| (true, dimension, self.packed[dimension]));
        for (axis, (is_group, dimension, extent)) in local.chain(packed).filter(|&(.., extent)| extent > 1).enumerate()
        {
            extents[axis] = extent as i32;
            (if is_group { &mut steps.group } else { &mut steps.local })[dimension][axis] = 1;
        }
        (Geometry::new(extents), steps)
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

/// For each dimension, how the local id and the group id grow along each axis of a batch's [`Geometry`]. Each axis is
/// a dimension of the local id, or counts the groups of a packed batch.
#[derive(Default)]
pub struct IdSteps {
    pub local: [[i32; 3]; 3],
    pub group: [[i32; 3]; 3],
}

impl IdSteps {
    /// The axis that counts groups, if the batch has several.
    #[inline]
    pub fn group_axis(&self) -> Option<usize> {
        (0..3).find(|&axis| self.group.iter().any(|steps| steps[axis] != 0))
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
            Self::Affine { strides, .. } if u64::from(strides[0].unsigned_abs()) <= size => {
                let is_linear = geometry.is_linear(strides);
                let row_end = |lane: usize| lane + (geometry.extents[0] - geometry.points[lane][0]) as usize;
                let (mut lanes, mut runs) = match active.is_unbroken() {
                    true => (active.first..active.last + 1, None),
                    false => (0..0, Some(active.mask.runs())),
                };
                loop {
                    if lanes.is_empty() {
                        let Some(next) = runs.as_mut().and_then(Iterator::next) else { return };
                        lanes = next;
                    }
                    let end = if is_linear { lanes.end } else { lanes.end.min(row_end(lanes.start)) };
                    let start = at(lanes.start);
                    let last = start.wrapping_add_signed(i64::from(strides[0]) * (end - 1 - lanes.start) as i64);
                    visit(start.min(last)..start.max(last) + size);
                    lanes.start = end;
                }
            }
            _ => {
                for lane in active.mask.iter() {
                    visit(at(lane)..at(lane) + size);
                }
            }
        }
    }
}
