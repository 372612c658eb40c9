//! Follows the run of an optimised kernel, and counts what its warps do.

use crate::Device;
use crate::counts::Counts;
use crate::data::Pattern;
use crate::device::{Cost, WIDEST_ACCESS};
use crate::warps::{Warps, bits_from, each_bit};
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Atomic, Binary, Block, Function, ImageOp, Inst, Op, Position, SourceType, Space, Terminator};
use rustc_hash::FxHashMap;

/// How many regular accesses are remembered for each instruction.
const MOST_REMEMBERED: usize = 32;

struct BlockTally {
    /// What one lane of one warp adds at each position.
    shares: Vec<(Position, Counts)>,
    end: Position,
    lanes: u64,
    warps: u64,
    divergent: u64,
}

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

#[derive(Default)]
pub struct Meter {
    device: Device,
    warps: Warps,
    /// By the address of the block; and by that of the instruction, its operand and whether the memory is local.
    blocks: FxHashMap<usize, BlockTally>,
    tallies: FxHashMap<(usize, usize, bool), usize>,
    addresses: Vec<u64>,
    /// In the order in which they first ran.
    pub accesses: Vec<AccessTally>,
    /// Of all but the accesses.
    pub work: Vec<(Position, Counts)>,
}

fn share_of(inst: &Inst) -> Counts {
    let float_operations = match inst.op {
        Op::Builtin(Builtin::Math(Math::Fma)) => 2,
        Op::Builtin(Builtin::Math(_)) => 1,
        Op::Binary(Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul | Binary::FloatDiv) => 1,
        _ => 0,
    };
    Counts {
        operations: 1,
        float_operations,
        image_accesses: matches!(inst.op, Op::Image(ImageOp::Read(_) | ImageOp::Write(_))).into(),
        barriers: matches!(inst.op, Op::Barrier(_) | Op::WaitEvents).into(),
        ..Counts::default()
    }
}

impl BlockTally {
    fn new(function: &Function, block: Block) -> Self {
        let data = &function.blocks[block];
        let work = data.insts.iter().map(|&value| &function.insts[value]).filter(|inst| kernlens_opt::is_work(inst));
        let mut shares: Vec<_> = work.map(|inst| (inst.position, share_of(inst))).collect();
        if data.terminator.edges().len() > 1 {
            shares.push((data.position, Counts { operations: 1, branches: 1, ..Counts::default() }));
        }
        Self { shares, end: data.position, lanes: 0, warps: 0, divergent: 0 }
    }
}

impl Motion {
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
    /// One request of one warp. `address` takes a lane of the warp.
    fn request(&self, device: Device, motion: Motion, lanes: u64, address: impl Fn(usize) -> u64) -> (Counts, Cost) {
        let (mut sorted, count) = ([0; 64], lanes.count_ones() as usize);
        let sorted = &mut sorted[..count];
        if !self.is_local || motion.is_atomic {
            sorted.iter_mut().zip(each_bit(lanes)).for_each(|(slot, lane)| *slot = address(lane));
        }
        let (bytes, none) = (count as u64 * motion.piece, Counts::default());
        let (mut counts, cost) = if self.is_local {
            let cost = device.passes(each_bit(lanes).map(|lane| (lane, address(lane))), motion.piece);
            (Counts { local_bytes: bytes, local_requests: 1, bank_conflicts: cost.wasted, ..none }, cost)
        } else {
            let cost = device.sectors(sorted, motion.piece);
            let sectors = Counts { global_sectors: cost.taken, wasted_sectors: cost.wasted, ..none };
            (Counts { global_bytes: bytes, global_requests: 1, ..sectors }, cost)
        };
        if motion.is_atomic {
            sorted.sort_unstable();
            counts.atomics = count as u64;
            counts.atomic_collisions = sorted.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64;
        }
        (counts, cost)
    }

    /// Also keeps the request if it is the worst so far. `first` is the warp's first lane.
    fn measure(
        &mut self,
        device: Device,
        scene: &Scene,
        motion: Motion,
        (first, lanes): (usize, u64),
        address: impl Fn(usize) -> u64,
    ) -> Counts {
        let (counts, Cost { taken, wasted }) = self.request(device, motion, lanes, &address);
        if self.worst.offsets.is_empty() || wasted > self.worst.wasted {
            let lowest = each_bit(lanes).map(&address).min().unwrap_or(0);
            let holds = |extent: &kernlens_engine::Extent| lowest.wrapping_sub(extent.address) < extent.size;
            let extent = scene.extents(first + lanes.trailing_zeros() as usize).find(holds);
            let (start, types) = (extent.map_or(lowest & !0xfff, |it| it.address), &scene.program().module.types);
            let (mut ty, mut depth, mut row) = (extent.and_then(|it| it.variable.ty), 0, None);
            while let Some(&SourceType::Array { element, count, .. }) = ty.map(|ty| &types[ty]) {
                (ty, depth, row) = (Some(element), depth + 1, Some((count, types.size(element))));
            }
            let offset = |lane: usize| (lanes >> lane & 1 != 0).then(|| address(lane).wrapping_sub(start));
            self.worst = Pattern {
                variable: extent.map(|it| it.variable.name.to_string()).unwrap_or_default(),
                offsets: (0..device.warp()).map(offset).collect(),
                size: motion.piece,
                row: row.filter(|_| depth > 1),
                taken,
                wasted,
            };
        }
        counts
    }
}

impl Meter {
    pub fn new(device: Device) -> Self {
        Self { device, ..Self::default() }
    }

    fn block(&mut self, scene: &Scene, function: &Function, block: Block, taken: &[u64]) {
        let data = &function.blocks[block];
        let tally =
            self.blocks.entry(std::ptr::from_ref(data).addr()).or_insert_with(|| BlockTally::new(function, block));
        tally.lanes += scene.active_count() as u64;
        tally.warps += self.warps.count_active(scene);
        if taken.iter().filter(|&&lanes| lanes > 0).count() < 2 {
            return;
        }
        let splits = |&(first, lanes): &(usize, u64)| match data.terminator {
            Terminator::Branch(..) => ![0, lanes].contains(&(bits_from(scene.taking_words(), first) & lanes)),
            _ => {
                let target = |lane| data.terminator.edge_for(scene.selector(first + lane)).map(|edge| edge.target);
                each_bit(lanes).any(|lane| target(lane) != target(lanes.trailing_zeros() as usize))
            }
        };
        tally.divergent += self.warps.among(scene.active_words()).filter(splits).count() as u64;
    }

    fn tally(&mut self, inst: &Inst, motion: Motion, is_local: bool) -> usize {
        *self.tallies.entry((std::ptr::from_ref(inst).addr(), motion.operand, is_local)).or_insert_with(|| {
            let ((counts, worst, remembered), writes) = (Default::default(), motion.writes);
            self.accesses.push(AccessTally { position: inst.position, is_local, writes, counts, worst, remembered });
            self.accesses.len() - 1
        })
    }

    fn instruction(&mut self, scene: &Scene, function: &Function, inst: &Inst) {
        let operand = |index| scene.active().next().map_or(0, |lane| scene.operand((function, inst), index, 0, lane));
        // A wrong length is reported by the checked run, and must not keep this one busy.
        let length = || operand(2).min(kernlens_engine::Limits::MAX_PRIVATE_MEMORY.0);
        match inst.op {
            Op::Load(access) => self.access(scene, inst, Motion::of_access(access, inst.ty, false)),
            Op::Store(access) => {
                self.access(scene, inst, Motion::of_access(access, function.type_of(inst.args[1]), true))
            }
            Op::Atomic(atomic) => {
                let (size, writes) = (inst.ty.scalar.bytes().max(4), atomic != Atomic::Load);
                self.access(scene, inst, Motion { is_atomic: writes, writes, ..Motion::of_bytes(0, size, size.into()) })
            }
            Op::Fill { align } => self.access(scene, inst, Motion::of_bytes(0, align, length())),
            Op::Copy { target_align, source_align } => {
                self.access(scene, inst, Motion::of_bytes(0, target_align, length()));
                self.access(scene, inst, Motion::of_bytes(1, source_align, length()));
            }
            Op::AsyncCopy { element } => {
                for side in 0..2 {
                    let step = operand(3 + side).wrapping_mul(element.into());
                    self.group_copy(
                        scene,
                        inst,
                        Motion::of_bytes(side, element, element.into()),
                        [operand(side), step, length()],
                    );
                }
            }
            _ => {}
        }
    }

    /// A driver deals the elements out to the group's lanes in turn.
    fn group_copy(&mut self, scene: &Scene, inst: &Inst, motion: Motion, [start, step, count]: [u64; 3]) {
        let index = self.tally(inst, motion, scene.space_of(start) == Some(Space::Local));
        let (tally, width, first_lane) =
            (&mut self.accesses[index], self.device.warp(), scene.active().next().unwrap_or(0));
        for (first, offset) in (0..count).step_by(width).flat_map(|first| motion.offsets().map(move |it| (first, it))) {
            let lanes = u64::MAX >> (64 - (count - first).min(width as u64));
            let address =
                |lane: usize| start.wrapping_add((first + lane as u64).wrapping_mul(step)).wrapping_add(offset);
            let counts = tally.measure(self.device, scene, motion, (first_lane, lanes), address);
            tally.counts.add(&counts);
        }
    }

    fn access(&mut self, scene: &Scene, inst: &Inst, motion: Motion) {
        let shape = scene.pointer_shape(motion.operand);
        let space = match (motion.space, shape) {
            (Space::Generic, Some((base, [0, 0, 0]))) => scene.space_of(base),
            (Space::Generic, _) => return self.generic_access(scene, inst, motion),
            (space, _) => Some(space),
        };
        let Some(space @ (Space::Global | Space::Local)) = space else { return };
        let (index, lanes) = (self.tally(inst, motion, space == Space::Local), scene.active_words());
        let is_fixed = !matches!(inst.op, Op::Copy { .. } | Op::Fill { .. });
        let key = shape.filter(|_| is_fixed).map(|(base, strides)| {
            (if strides == [0; 3] && motion.pieces == 1 { 0 } else { base & (self.device.sector_bytes() - 1) }, strides)
        });
        let tally = &mut self.accesses[index];
        if let Some((.., counts)) = tally.remembered.iter().find(|known| Some(known.0) == key && known.1 == lanes) {
            return tally.counts.add(counts);
        }
        scene.pointers(motion.operand, &mut self.addresses);
        let counts = self.measure(scene, index, motion, lanes);
        let remembered = &mut self.accesses[index].remembered;
        remembered.extend(key.filter(|_| remembered.len() < MOST_REMEMBERED).map(|key| (key, lanes.to_vec(), counts)));
    }

    /// Each lane may point into another kind of memory.
    fn generic_access(&mut self, scene: &Scene, inst: &Inst, motion: Motion) {
        scene.pointers(motion.operand, &mut self.addresses);
        let mut lanes = [(); 2].map(|()| vec![0; scene.active_words().len()]);
        for lane in scene.active() {
            if let Some(space @ (Space::Global | Space::Local)) = scene.space_of(self.addresses[lane]) {
                lanes[usize::from(space == Space::Local)][lane / 64] |= 1 << (lane % 64);
            }
        }
        for (lanes, is_local) in lanes.iter().zip([false, true]).filter(|(lanes, _)| lanes.iter().any(|&it| it != 0)) {
            let index = self.tally(inst, motion, is_local);
            self.measure(scene, index, motion, lanes);
        }
    }

    fn measure(&mut self, scene: &Scene, index: usize, motion: Motion, lanes: &[u64]) -> Counts {
        let (tally, mut counts) = (&mut self.accesses[index], Counts::default());
        for warp in self.warps.among(lanes) {
            let addresses = &self.addresses[warp.0..];
            for offset in motion.offsets() {
                counts
                    .add(&tally.measure(self.device, scene, motion, warp, |lane| addresses[lane].wrapping_add(offset)));
            }
        }
        tally.counts.add(&counts);
        counts
    }
}

impl Observer for Meter {
    fn interests(&self) -> Interests {
        Interests { blocks: true, accesses: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {}

    fn notice(&mut self, event: Event, scene: &Scene) {
        match event {
            Event::Block { .. } | Event::Instruction { .. } => {
                // A batch that had to wait comes back with no word of it.
                if self.warps.follow(scene, self.device.warp()) {
                    self.accesses.iter_mut().for_each(|tally| tally.remembered.clear());
                }
            }
            _ => return,
        }
        match event {
            Event::Block { function, block, taken } => self.block(scene, function, block, taken),
            Event::Instruction { function, inst } => self.instruction(scene, function, inst),
            _ => {}
        }
    }

    fn end(&mut self, _: &Program, _: &Launch) {
        self.tallies.clear();
        for (_, BlockTally { shares, end, lanes, warps, divergent }) in self.blocks.drain() {
            self.work.push((end, Counts { divergent_branches: divergent, ..Counts::default() }));
            self.work.extend(shares.into_iter().map(|(position, one)| {
                let counts = Counts {
                    operations: lanes,
                    float_operations: one.float_operations * lanes,
                    image_accesses: one.image_accesses * lanes,
                    warp_operations: warps,
                    branches: one.branches * warps,
                    barriers: one.barriers * warps,
                    ..Counts::default()
                };
                (position, counts)
            }));
        }
    }
}
