//! The global and work-group sizes that a kernel may have been written for.

use crate::trial::Subject;
use kernlens_engine::NdRange;
use kernlens_ir::{Parameter, ParameterKind, Space};

/// The sides of a work-group with one, two or three axes, for a kernel that gives no hint. The first is the usual.
const USUAL_SIDES: [&[u64]; 3] = [&[64, 256, 32, 16], &[8, 16, 4], &[4, 8]];
const MOST_HINTS: usize = 6;
/// Of a kernel that uses no id, and tells its work-items apart with atomics.
const TICKET_HOLDERS: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub range: NdRange,
    /// One bit for each axis along which the number of groups may be changed.
    pub free_axes: u8,
}

impl Shape {
    pub fn with_groups(mut self, groups: impl Fn(usize) -> u64) -> Self {
        axes(self.free_axes).for_each(|axis| self.range.global[axis] = self.range.local[axis] * groups(axis));
        self
    }
}

pub fn axes(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..3).filter(move |axis| mask >> axis & 1 != 0)
}

fn padded(sizes: &[u64]) -> Option<[u64; 3]> {
    (!sizes.is_empty()).then(|| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

fn spread(mask: u8, sides: &[u64]) -> [u64; 3] {
    let mut local = [1; 3];
    axes(mask).zip(sides.iter().cycle()).for_each(|(axis, &side)| local[axis] = side.max(1));
    local
}

impl Subject<'_> {
    fn known_group(&self) -> Option<[u64; 3]> {
        padded(&self.pins.local).or(self.kernel.required_group)
    }

    /// The least size that the pins leave for an axis.
    fn pinned_extent(&self, axis: usize) -> Option<u64> {
        let guards = self.usage.parameters.iter().enumerate().filter(|(_, used)| used.guards_range);
        let bounds = guards.flat_map(|(index, used)| {
            used.bounded_axes.iter().filter(|it| it.1 == 1 << axis).map(move |it| (index, it.0))
        });
        bounds.filter_map(|bound| u64::try_from(self.pinned_number(bound)?).ok()).max().filter(|&it| it > 0)
    }

    pub fn has_pinned_range(&self) -> bool {
        !self.pins.global.is_empty() || (0..3).any(|axis| self.pinned_extent(axis).is_some())
    }

    pub fn has_local_memory(&self) -> bool {
        let is_local = |it: &Parameter| it.kind == ParameterKind::Pointer(Space::Local);
        !self.usage.tiles.is_empty() || self.kernel.parameters.iter().any(is_local)
    }

    /// A kernel that shares memory, and asks for its local id along some axes, has one work-item along the others.
    fn group_axes(&self) -> u8 {
        let live = self.usage.live.local_ids;
        Some(self.usage.local_axes & live).filter(|&mask| mask != 0).unwrap_or(live)
    }

    fn shape(&self, local: [u64; 3]) -> Shape {
        let live = self.usage.live;
        let mut range = NdRange { dimensions: 1, global: local, local, offset: [0; 3] };
        let mut free_axes = 0;
        if live.ids() == 0 && self.usage.has_atomics {
            range.global[0] = local[0].saturating_mul(TICKET_HOLDERS);
        }
        for axis in axes(live.group_ids) {
            let extent = self.pinned_extent(axis).and_then(|extent| extent.checked_next_multiple_of(local[axis]));
            range.global[axis] = extent.unwrap_or(local[axis].saturating_mul(2));
            free_axes |= u8::from(extent.is_none()) << axis;
        }
        if let Some(global) = padded(&self.pins.global) {
            (range.global, free_axes) = (global, 0);
        }
        let is_used = |&axis: &usize| range.global[axis] > 1 || local[axis] > 1 || live.ids() >> axis & 1 != 0;
        range.dimensions = (0..3).rfind(is_used).map_or(1, |axis| axis + 1).max(self.pins.global.len()) as u32;
        Shape { range, free_axes }
    }

    fn runnable(&self, locals: impl IntoIterator<Item = [u64; 3]>) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for shape in locals.into_iter().map(|local| self.shape(local)) {
            if shape.range.check(self.kernel, &self.limits).is_ok() && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        shapes
    }

    fn usual_groups(&self) -> Vec<[u64; 3]> {
        let mask = if self.has_local_memory() { self.group_axes() } else { self.usage.live.local_ids };
        USUAL_SIDES[mask.count_ones().max(1) as usize - 1].iter().map(|&side| spread(mask, &[side])).collect()
    }

    /// From the strides of groups and rows, and the shapes of local arrays, with and without a halo or padding.
    fn hinted_groups(&self) -> Vec<[u64; 3]> {
        let mask = self.group_axes();
        let count = mask.count_ones() as usize;
        let mut hints: Vec<_> = self.usage.group_strides.iter().map(|&stride| vec![stride]).collect();
        for lengths in self.usage.tiles.iter().filter(|_| count > 0) {
            let total = lengths.iter().copied().fold(1, u64::saturating_mul);
            if lengths.len() >= count {
                hints.extend([lengths[..count].to_vec(), lengths.iter().rev().take(count).copied().collect()]);
            }
            hints.push(vec![((total as f64).powf(1.0 / count as f64) + 1e-9) as u64]);
        }
        hints.extend(self.usage.rows.iter().map(|&length| vec![length]));
        let exact = hints.iter().map(|sides| spread(mask, sides)).filter(|&local| local != [1; 3]);
        exact.flat_map(|local| [local.map(|side| 1 << side.ilog2()), local]).collect()
    }

    /// The likely shapes, of which there is at least one; and those that are only believed if they show no fault.
    pub fn shapes(&self) -> (Vec<Shape>, Vec<Shape>) {
        let (mut likely, mut others) = (self.runnable(self.hinted_groups()), Vec::new());
        likely.truncate(MOST_HINTS);
        if let Some(local) = self.known_group() {
            likely = vec![self.shape(local)];
        } else {
            // A work-item may fill several elements of a tile, along all axes or along one.
            let tiles = || likely.iter().take(2).map(|it| it.range.local);
            let even = tiles().flat_map(|local| [2, 4].map(|by| local.map(|side| side.div_ceil(by))));
            let uneven = tiles().take(1).filter(|local| local[1] > 1).flat_map(|[x, y, z]| {
                [2, 4, 8].into_iter().flat_map(move |by| [[x, y.div_ceil(by), z], [x.div_ceil(by), y, z]])
            });
            let shares = uneven.chain(even);
            let shares = shares.filter(|local| local.iter().product::<u64>() >= 4);
            others = self.runnable(shares.chain(self.usual_groups()));
            if likely.is_empty() {
                let mut any = self.shape([1; 3]).range;
                any.choose_local(&self.limits);
                likely.push(others.first().copied().unwrap_or(self.shape(any.local)));
            }
            others.retain(|shape| !likely.contains(shape));
        }
        for &width in self.usage.widths.iter().take(MOST_HINTS).filter(|_| likely[0].free_axes & 1 != 0) {
            let mut shape = Shape { free_axes: likely[0].free_axes & !1, ..likely[0] };
            shape.range.global[0] = width;
            if self.known_group().is_none() {
                shape.range.local[0] = shape.range.local[0].min(width);
            }
            others
                .extend(Some(shape).filter(|_| width <= 4096 && shape.range.check(self.kernel, &self.limits).is_ok()));
        }
        (likely, others)
    }

    /// Shapes in which a fault that hangs on the sizes of `base` is likely to vanish.
    pub fn unlike(&self, base: Shape) -> Vec<Shape> {
        // A kernel that never asks for its group may be meant to have only one.
        let mut shapes = vec![base.with_groups(|axis| 1 + u64::from(self.usage.group_axes >> axis & 1))];
        if self.usage.live.ids() == 0 && self.pins.global.is_empty() {
            shapes.push(Shape { range: NdRange { global: base.range.local, ..base.range }, ..base });
        }
        if self.known_group().is_none() {
            let mask = self.usage.live.local_ids;
            // Two work-items are too few for most faults in local memory to show, and it is not meant for so few.
            let shares = self.has_local_memory();
            let small = base.range.local.map(|side| (side / 2).clamp(side.min(2), if shares { 4 } else { 2 }));
            let sides = (4..=10).map(|power| spread(mask, &[1 << power]));
            // One axis may be meant to have a single work-item in each group.
            let flat =
                axes(mask).filter(|_| mask.count_ones() > 1).map(|axis| spread(1 << axis, &[base.range.local[axis]]));
            let all = self.runnable([small].into_iter().chain(flat).chain(sides));
            shapes.extend(all.iter().map(|it| it.with_groups(|axis| 1 + u64::from(self.usage.group_axes >> axis & 1))));
        }
        shapes
    }
}
