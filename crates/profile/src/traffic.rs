//! What the warps of an optimised kernel ask of global and local memory.

use crate::Device;
use crate::counts::Counts;
use crate::data::Pattern;
use crate::device::{Cost, WIDEST_ACCESS};
use crate::warps::{Warps, distinct};
use kernlens_engine::{Extent, Limits, Scene};
use kernlens_ir::{Atomic, Function, Inst, Op, Position, SourceType, Space};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// How many regular accesses are remembered for each instruction.
const MOST_REMEMBERED: usize = 32;

/// The accesses of one instruction to one kind of memory.
pub struct AccessTally {
    pub position: Position,
    pub is_local: bool,
    pub writes: bool,
    pub counts: Counts,
    pub worst: Pattern,
    /// An affine address costs the same whenever its place in a sector, its strides and the active lanes are the same.
    remembered: Vec<(Regularity, Vec<u64>, Counts)>,
}

/// An address's place in its sector, and its strides.
type Regularity = (u64, [i32; 3]);

/// What an instruction moves through one of its pointers.
#[derive(Clone, Copy)]
struct Motion {
    operand: usize,
    space: Space,
    writes: bool,
    is_atomic: bool,
    /// It takes a request for each piece. `wanted` has a bit for each of the first 64.
    piece: u64,
    pieces: u64,
    wanted: u64,
}

/// The sum of some requests of one motion.
#[derive(Clone, Copy, Default)]
struct Requests {
    count: u64,
    lanes: u64,
    cost: Cost,
    collisions: u64,
}

#[derive(Default)]
pub struct Traffic {
    device: Device,
    /// By the address of the instruction, its operand and whether the memory is local.
    tallies: FxHashMap<(usize, usize, bool), usize>,
    /// In the order in which they first ran.
    pub accesses: Vec<AccessTally>,
    spare: Vec<u64>,
    /// The object that a generic pointer last led into.
    recent: Range<u64>,
}

fn extent_at<'a>(scene: &Scene<'a>, lane: usize, address: u64) -> Option<Extent<'a>> {
    scene.extents(lane).find(|extent| address.wrapping_sub(extent.address) < extent.size)
}

impl Motion {
    /// `None` unless it is a load or a store.
    fn of_inst(function: &Function, inst: &Inst) -> Option<Self> {
        match inst.op {
            Op::Load(access) => Some(Self::of_access(access, inst.ty, false)),
            Op::Store(access) => Some(Self::of_access(access, function.type_of(inst.args[1]), true)),
            _ => None,
        }
    }

    /// A vector goes in pieces as large as its alignment allows.
    fn of_access(access: kernlens_ir::Access, ty: kernlens_ir::Type, writes: bool) -> Self {
        let (size, components) = (u64::from(ty.scalar.bytes()), u64::from(access.components));
        let is_whole = access.components == ty.all_components();
        let together =
            if is_whole { u64::from(ty.stride().min(access.align)).min(WIDEST_ACCESS).max(size) } else { size };
        let pieces = (u64::from(ty.components) * size).div_ceil(together);
        let wanted = if is_whole { u64::MAX } else { components };
        Self { operand: 0, space: access.space, writes, is_atomic: false, piece: together, pieces, wanted }
    }

    fn of_bytes(operand: usize, align: u32, bytes: u64) -> Self {
        let piece = u64::from(align).clamp(1, WIDEST_ACCESS);
        let (space, writes, pieces) = (Space::Generic, operand == 0, bytes.div_ceil(piece));
        Self { operand, space, writes, is_atomic: false, piece, pieces, wanted: u64::MAX }
    }

    fn offsets(self) -> impl Iterator<Item = u64> {
        (0..self.pieces).filter(move |index| self.wanted >> (index % 64) & 1 != 0).map(move |index| index * self.piece)
    }
}

impl AccessTally {
    fn add(&mut self, motion: Motion, Requests { count, lanes, cost, collisions }: Requests) -> Counts {
        let (bytes, atomics) = (lanes * motion.piece, if motion.is_atomic { lanes } else { 0 });
        let both = Counts { atomics, atomic_collisions: collisions, ..Counts::default() };
        let counts = if self.is_local {
            Counts { local_bytes: bytes, local_requests: count, bank_conflicts: cost.wasted, ..both }
        } else {
            let sectors = Counts { global_sectors: cost.taken, wasted_sectors: cost.wasted, ..both };
            Counts { global_bytes: bytes, global_requests: count, ..sectors }
        };
        self.counts.add(&counts);
        counts
    }

    /// Adds one request of one warp to `sum`. `witness` is a lane of the batch, and `address` takes one of the warp.
    #[inline]
    fn request(
        &mut self,
        (device, scene, motion): (Device, &Scene, Motion),
        (witness, lanes): (usize, u64),
        address: impl Fn(usize) -> u64 + Copy,
        sum: &mut Requests,
    ) {
        let cost = match self.is_local {
            true => device.passes(lanes, address, motion.piece),
            false => device.sectors(lanes, address, motion.piece),
        };
        sum.count += 1;
        sum.lanes += u64::from(lanes.count_ones());
        sum.cost = Cost { taken: sum.cost.taken + cost.taken, wasted: sum.cost.wasted + cost.wasted };
        if motion.is_atomic {
            sum.collisions += u64::from((lanes ^ distinct(lanes, address)).count_ones());
        }
        if self.worst.offsets.is_empty() || cost.wasted > self.worst.wasted {
            let addresses = (0..device.warp()).map(|lane| (lanes >> lane & 1 != 0).then(|| address(lane)));
            self.worst = pattern(scene, witness, addresses.collect(), motion.piece, cost);
        }
    }
}

#[cold]
fn pattern(scene: &Scene, witness: usize, mut offsets: Vec<Option<u64>>, size: u64, cost: Cost) -> Pattern {
    let lowest = offsets.iter().flatten().copied().min().unwrap_or(0);
    let (extent, types) = (extent_at(scene, witness, lowest), &scene.program().module.types);
    let (mut ty, mut depth, mut row) = (extent.and_then(|it| it.variable.ty), 0, None);
    while let Some(&SourceType::Array { element, count, .. }) = ty.map(|ty| &types[ty]) {
        (ty, depth, row) = (Some(element), depth + 1, Some((count, types.size(element))));
    }
    let start = extent.map_or(lowest & !0xfff, |it| it.address);
    offsets.iter_mut().flatten().for_each(|address| *address -= start);
    let variable = extent.map(|it| it.variable.name.to_string()).unwrap_or_default();
    Pattern { variable, offsets, size, row: row.filter(|_| depth > 1), taken: cost.taken, wasted: cost.wasted }
}

impl Traffic {
    pub fn new(device: Device) -> Self {
        Self { device, ..Self::default() }
    }

    /// For when lanes lie otherwise.
    pub fn forget_costs(&mut self) {
        self.accesses.iter_mut().for_each(|tally| tally.remembered.clear());
    }

    /// The next launch may have other instructions and objects at the same addresses.
    pub fn end_launch(&mut self) {
        self.tallies.clear();
        self.recent = 0..0;
    }

    fn tally(&mut self, inst: &Inst, motion: Motion, is_local: bool) -> usize {
        *self.tallies.entry((std::ptr::from_ref(inst).addr(), motion.operand, is_local)).or_insert_with(|| {
            let ((counts, worst, remembered), writes) = (Default::default(), motion.writes);
            self.accesses.push(AccessTally { position: inst.position, is_local, writes, counts, worst, remembered });
            self.accesses.len() - 1
        })
    }

    /// A lane on its own takes one sector, or one pass, for each piece.
    pub fn repeat(&mut self, function: &Function, inst: &Inst, times: u64) {
        let Some(motion) = Motion::of_inst(function, inst) else { return };
        let (index, count) =
            (self.tally(inst, motion, motion.space == Space::Local), times * motion.offsets().count() as u64);
        let cost = Cost { taken: count, wasted: 0 };
        self.accesses[index].add(motion, Requests { count, lanes: count, cost, collisions: 0 });
    }

    pub fn instruction(&mut self, scene: &Scene, warps: &Warps, function: &Function, inst: &Inst) {
        let operand = |index| scene.active().next().map_or(0, |lane| scene.operand((function, inst), index, 0, lane));
        // A wrong length is reported by the checked run, and must not keep this one busy.
        let length = || operand(2).min(Limits::MAX_PRIVATE_MEMORY.0);
        let motions = match inst.op {
            Op::Atomic(atomic) => {
                let (size, writes) = (inst.ty.scalar.bytes().max(4), atomic != Atomic::Load);
                [Some(Motion { is_atomic: writes, writes, ..Motion::of_bytes(0, size, size.into()) }), None]
            }
            Op::Fill { align } => [Some(Motion::of_bytes(0, align, length())), None],
            Op::Copy { target_align, source_align } => {
                [Motion::of_bytes(0, target_align, length()), Motion::of_bytes(1, source_align, length())].map(Some)
            }
            Op::AsyncCopy { element } => {
                for side in 0..2 {
                    let (motion, step) = (Motion::of_bytes(side, element, element.into()), operand(3 + side));
                    self.group_copy(scene, inst, motion, [operand(side), step.wrapping_mul(element.into()), length()]);
                }
                return;
            }
            _ => [Motion::of_inst(function, inst), None],
        };
        for motion in motions.into_iter().flatten() {
            match motion.space {
                Space::Generic if !self.is_in_one_object(scene, motion) => self.access_each(scene, warps, inst, motion),
                Space::Generic => self.access(scene, warps, inst, motion, scene.space_of(operand(motion.operand))),
                space => self.access(scene, warps, inst, motion, Some(space)),
            }
        }
    }

    /// A driver deals the elements out to the group's lanes in turn.
    fn group_copy(&mut self, scene: &Scene, inst: &Inst, motion: Motion, [start, step, count]: [u64; 3]) {
        let index = self.tally(inst, motion, scene.space_of(start) == Some(Space::Local));
        let (tally, mut sum) = (&mut self.accesses[index], Requests::default());
        let (width, witness) = (self.device.warp(), scene.active().next().unwrap_or(0));
        for (first, offset) in (0..count).step_by(width).flat_map(|first| motion.offsets().map(move |it| (first, it))) {
            let lanes = u64::MAX >> (64 - (count - first).min(width as u64));
            let address =
                |lane: usize| start.wrapping_add((first + lane as u64).wrapping_mul(step)).wrapping_add(offset);
            tally.request((self.device, scene, motion), (witness, lanes), address, &mut sum);
        }
        tally.add(motion, sum);
    }

    fn is_in_one_object(&mut self, scene: &Scene, motion: Motion) -> bool {
        let (None, Some(first)) = (scene.pointer_shape(motion.operand), scene.active().next()) else { return true };
        let addresses = scene.pointers(motion.operand, &mut self.spare);
        if !self.recent.contains(&addresses[first]) {
            self.recent = extent_at(scene, first, addresses[first]).map_or(0..0, |it| it.address..it.address + it.size);
        }
        // Idle lanes mostly point there too, and testing all is faster than picking the active ones.
        let is_inside = |address| self.recent.contains(address);
        addresses.iter().all(is_inside) || scene.active().all(|lane| is_inside(&addresses[lane]))
    }

    fn access(&mut self, scene: &Scene, warps: &Warps, inst: &Inst, motion: Motion, space: Option<Space>) {
        let Some(space @ (Space::Global | Space::Local)) = space else { return };
        let (index, lanes) = (self.tally(inst, motion, space == Space::Local), scene.active_words());
        let is_fixed = !matches!(inst.op, Op::Copy { .. } | Op::Fill { .. });
        let key = scene.pointer_shape(motion.operand).filter(|_| is_fixed).map(|(base, strides)| {
            (if strides == [0; 3] && motion.pieces == 1 { 0 } else { base & (self.device.sector_bytes() - 1) }, strides)
        });
        let tally = &mut self.accesses[index];
        if let Some((.., counts)) = tally.remembered.iter().find(|known| Some(known.0) == key && known.1 == lanes) {
            return tally.counts.add(counts);
        }
        let counts = self.measure(scene, warps, index, motion, lanes);
        let remembered = &mut self.accesses[index].remembered;
        remembered.extend(key.filter(|_| remembered.len() < MOST_REMEMBERED).map(|key| (key, lanes.to_vec(), counts)));
    }

    /// Each lane may point into another kind of memory.
    fn access_each(&mut self, scene: &Scene, warps: &Warps, inst: &Inst, motion: Motion) {
        let addresses = scene.pointers(motion.operand, &mut self.spare);
        let mut lanes = [(); 2].map(|()| vec![0; scene.active_words().len()]);
        for lane in scene.active() {
            if let Some(space @ (Space::Global | Space::Local)) = scene.space_of(addresses[lane]) {
                lanes[usize::from(space == Space::Local)][lane / 64] |= 1 << (lane % 64);
            }
        }
        for (lanes, is_local) in lanes.iter().zip([false, true]).filter(|(lanes, _)| lanes.iter().any(|&it| it != 0)) {
            let index = self.tally(inst, motion, is_local);
            self.measure(scene, warps, index, motion, lanes);
        }
    }

    fn measure(&mut self, scene: &Scene, warps: &Warps, index: usize, motion: Motion, lanes: &[u64]) -> Counts {
        let (tally, mut sum) = (&mut self.accesses[index], Requests::default());
        let addresses = scene.pointers(motion.operand, &mut self.spare);
        for (first, lanes) in warps.among(lanes) {
            let (addresses, witness) = (&addresses[first..], first + lanes.trailing_zeros() as usize);
            for offset in motion.offsets() {
                let address = |lane: usize| addresses[lane].wrapping_add(offset);
                tally.request((self.device, scene, motion), (witness, lanes), address, &mut sum);
            }
        }
        tally.add(motion, sum)
    }
}
