//! Register allocation. In SSA form the registers needed are the most values alive at once, so no colouring is done.

use crate::machine::{Instruction, Opcode, Operand, Program, Register};
use crate::spill::spill;
use crate::{Family, order};
use kernlens_ir::Position;
use rustc_hash::FxHashSet;

pub struct Allocation {
    /// The most 32-bit words that are alive at once, before any is spilled.
    pub peak: u32,
    pub peak_position: Position,
    pub spill_bytes: u32,
    /// The words that are alive at each instruction, before any is spilled.
    pub pressure: Vec<(Position, u32)>,
}

pub fn words(bits: u32) -> u32 {
    bits.div_ceil(32)
}

/// Words beyond the values that are alive: those that hold the thread's state, and those lost because messages want
/// theirs in a row.
pub fn overhead(family: Family) -> u32 {
    if family == Family::Midgard { 1 } else { 4 }
}

pub fn allocate(program: &mut Program, family: Family) -> Allocation {
    let tiers = family.register_tiers();
    let [comfort, limit] = [0, tiers.len() - 1].map(|tier| tiers[tier] * family.register_words() - overhead(family));
    let live_in = find_live_in(program);
    copy_shared_arguments(program, &live_in);
    let mut pressure = Vec::new();
    for index in 0..program.blocks.len() {
        let (live, instructions) = (live_out(program, &live_in, index), &program.blocks[index].instructions);
        let peak = |sizes: &[(Position, u32)]| sizes.iter().map(|&(_, size)| size).max().unwrap_or(0);
        let mut sizes = live_words(program, instructions, live.clone());
        if peak(&sizes) > comfort {
            let reordered = order::by_demand(instructions);
            let other_sizes = live_words(program, &reordered, live);
            if peak(&other_sizes) < peak(&sizes) {
                (program.blocks[index].instructions, sizes) = (reordered, other_sizes);
            }
        }
        pressure.extend(sizes);
    }
    let highest = pressure.iter().max_by_key(|(position, size)| (*size, position.is_known()));
    let (peak_position, peak) = highest.copied().unwrap_or((Position::UNKNOWN, 0));
    let spill_bytes = if peak > limit { spill(program, &live_in, limit) } else { 0 };
    Allocation { peak, peak_position, spill_bytes, pressure }
}

/// At each instruction, the last first. `live` is what is alive after them all.
fn live_words(program: &Program, instructions: &[Instruction], mut live: FxHashSet<Register>) -> Vec<(Position, u32)> {
    let mut size: u32 = live.iter().map(|&register| words(program.bits[register])).sum();
    let step_back = |instruction: &Instruction| {
        let after = size;
        size -= instruction.results.iter().filter(|r| live.remove(r)).map(|&r| words(program.bits[r])).sum::<u32>();
        size += instruction.reads().filter(|&read| live.insert(read)).map(|r| words(program.bits[r])).sum::<u32>();
        (instruction.position, after.max(size))
    };
    instructions.iter().rev().map(step_back).collect()
}

/// For each block, the registers that are alive on entry, not counting its parameters.
fn find_live_in(program: &Program) -> Vec<FxHashSet<Register>> {
    let mut predecessors = vec![Vec::new(); program.blocks.len()];
    let mut made_in = vec![0; program.bits.len()];
    let mut open = Vec::new();
    for (index, block) in program.blocks.iter().enumerate() {
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        block.params.iter().chain(results).for_each(|&register| made_in[register] = index);
        open.extend(block.instructions.iter().flat_map(Instruction::reads).map(|read| (index, read)));
        for edge in &block.edges {
            predecessors[edge.target].push(index);
            open.extend(edge.args.iter().map(|&arg| (index, arg)));
        }
    }
    let mut live_in = vec![FxHashSet::default(); program.blocks.len()];
    while let Some((block, register)) = open.pop() {
        if made_in[register] != block && live_in[block].insert(register) {
            open.extend(predecessors[block].iter().map(|&from| (from, register)));
        }
    }
    live_in
}

pub fn live_out(program: &Program, live_in: &[FxHashSet<Register>], block: usize) -> FxHashSet<Register> {
    program.blocks[block].edges.iter().flat_map(|edge| live_in[edge.target].iter().chain(&edge.args)).copied().collect()
}

/// A parameter shares a register with the value passed to it, unless that value is still wanted for something else.
fn copy_shared_arguments(program: &mut Program, live_in: &[FxHashSet<Register>]) {
    for index in 0..program.blocks.len() {
        let mut block = std::mem::take(&mut program.blocks[index]);
        let position = block.instructions.last().map_or(Position::UNKNOWN, |last| last.position);
        for edge in &mut block.edges {
            let params = if edge.target == index { &block.params } else { &program.blocks[edge.target].params };
            let mut passed = FxHashSet::default();
            for arg in edge.args.iter_mut().take(params.len()) {
                if live_in[edge.target].contains(arg) || !passed.insert(*arg) {
                    let (source, bits) = (Operand::Register(*arg), program.bits[*arg]);
                    *arg = program.new_register(bits);
                    let branches = block.instructions.iter().rev().take_while(|it| it.opcode == Opcode::Branch).count();
                    let copy = Instruction::new(Opcode::Move, bits, &[*arg], &[source], position);
                    block.instructions.insert(block.instructions.len() - branches, copy);
                }
            }
        }
        program.blocks[index] = block;
    }
}
