//! Follows the run of an optimised kernel, and counts what its warps do.
//!
//! The engine sums up the blocks that one lane or a whole batch runs, so only the rest are cut into warps here.

use crate::Device;
use crate::counts::Counts;
use crate::traffic::Traffic;
use crate::warps::{Warps, bits_from, each_bit};
use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Binary, Block, Function, ImageOp, Inst, Op, Position, Terminator};
use rustc_hash::FxHashMap;

struct BlockTally {
    /// What one lane of one warp adds at each position.
    shares: Vec<(Position, Counts)>,
    end: Position,
    lanes: u64,
    warps: u64,
    divergent: u64,
}

#[derive(Default)]
pub struct Meter {
    device: Device,
    warps: Warps,
    /// By the address of the block.
    blocks: FxHashMap<usize, BlockTally>,
    pub traffic: Traffic,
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

impl Meter {
    pub fn new(device: Device) -> Self {
        Self { device, traffic: Traffic::new(device), ..Self::default() }
    }

    fn tally(&mut self, function: &Function, block: Block) -> &mut BlockTally {
        let address = std::ptr::from_ref(&function.blocks[block]).addr();
        self.blocks.entry(address).or_insert_with(|| BlockTally::new(function, block))
    }

    fn block(&mut self, scene: &Scene, function: &Function, block: Block, taken: &[u64]) {
        let terminator = &function.blocks[block].terminator;
        let splits = |first: usize, lanes: u64| match terminator {
            Terminator::Branch(..) => ![0, lanes].contains(&(bits_from(scene.taking_words(), first) & lanes)),
            _ => {
                let target = |lane| terminator.edge_for(scene.selector(first + lane)).map(|edge| edge.target);
                each_bit(lanes).any(|lane| target(lane) != target(lanes.trailing_zeros() as usize))
            }
        };
        let (parts, mut warps, mut divergent) = (taken.iter().filter(|&&lanes| lanes > 0).count() > 1, 0, 0);
        for (first, lanes) in self.warps.among(scene.active_words()) {
            warps += 1;
            divergent += u64::from(parts && splits(first, lanes));
        }
        let tally = self.tally(function, block);
        tally.warps += warps;
        tally.divergent += divergent;
    }
}

impl Observer for Meter {
    fn interests(&self) -> Interests {
        Interests { sums: true, warps: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {}

    fn notice(&mut self, event: Event, scene: &Scene) {
        // A batch that had to wait comes back with no word of it.
        if self.warps.follow(scene, self.device.warp()) {
            self.traffic.forget_costs();
        }
        match event {
            Event::Block { function, block, taken } => self.block(scene, function, block, taken),
            Event::Sum { function, block, sum } => {
                let warps = sum.alone + sum.whole * self.warps.count();
                let tally = self.tally(function, block);
                tally.lanes += sum.lanes;
                tally.warps += warps;
            }
            Event::Instruction { function, inst } => self.traffic.instruction(scene, &self.warps, function, inst),
            Event::Repeats { function, inst, times } => self.traffic.repeat(function, inst, times),
            _ => {}
        }
    }

    fn end(&mut self, _: &Program, _: &Launch) {
        self.traffic.end_launch();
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
