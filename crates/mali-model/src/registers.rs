//! Register allocation. In SSA form the registers needed are the most values alive at once, so no colouring is done.
//! Beyond the limit, the values whose next use is furthest away go to the stack.

use crate::machine::{Instruction, Opcode, Operand, Program, Register};
use crate::{Family, order};
use kernlens_ir::Position;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A spill or a reload moves this many words at once.
const WORDS_PER_ACCESS: f64 = 4.0;

pub struct Allocation {
    /// The most 32-bit words that are alive at once, before any is spilled.
    pub peak: u32,
    pub peak_position: Position,
    pub spill_bytes: u32,
    /// The words that are alive at each instruction, before any is spilled.
    pub pressure: Vec<(Position, u32)>,
}

fn words(bits: u32) -> u32 {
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

fn live_out(program: &Program, live_in: &[FxHashSet<Register>], block: usize) -> FxHashSet<Register> {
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

/// The values that live on the stack. A block's parameter and the values that are passed to it are one variable, with
/// one place there, so passing it moves nothing.
struct Spilled {
    /// For each register, the one that stands for its variable.
    variable: Vec<Register>,
    variables: FxHashSet<Register>,
}

impl Spilled {
    fn new(program: &Program) -> Self {
        let mut parent: Vec<_> = (0..program.bits.len()).collect();
        let root = |parent: &mut [Register], mut register: Register| {
            while parent[register] != register {
                parent[register] = parent[parent[register]];
                register = parent[register];
            }
            register
        };
        for edge in program.blocks.iter().flat_map(|block| &block.edges) {
            let params = &program.blocks[edge.target].params;
            // Parameters that hand their values to each other are alive together.
            for (&arg, &param) in edge.args.iter().zip(params).filter(|(arg, _)| !params.contains(arg)) {
                let (from, to) = (root(&mut parent, arg), root(&mut parent, param));
                parent[from] = to;
            }
        }
        let variable = (0..parent.len()).map(|register| root(&mut parent, register)).collect();
        Self { variable, variables: FxHashSet::default() }
    }

    fn has(&self, register: Register) -> bool {
        self.variables.contains(&self.variable[register])
    }
}

/// Returns the bytes of stack that are needed.
fn spill(program: &mut Program, live_in: &[FxHashSet<Register>], limit: u32) -> u32 {
    let mut spilled = Spilled::new(program);
    // A value that is evicted late in a loop is also missing early in its next round, which takes a second look. Loops
    // choose first, so that the code around them does not send more to the stack than they need.
    let depth = |block: usize| program.loops.iter().filter(|it| (it.first..=it.last).contains(&block)).count();
    let mut order: Vec<_> = (0..program.blocks.len()).collect();
    order.sort_by_cached_key(|&block| std::cmp::Reverse((depth(block), block)));
    for index in order {
        evict(program, live_in, index, limit, &mut spilled);
    }
    let reloaded: Vec<_> = (0..program.blocks.len()).map(|i| evict(program, live_in, i, limit, &mut spilled)).collect();
    let (mut on_stack, mut size, mut most) = (FxHashMap::default(), 0, 0);
    let mut last_reload = FxHashMap::default();
    for (block, instructions) in reloaded.iter().enumerate() {
        let reloads = instructions.iter().enumerate().filter(|(_, it)| it.opcode == Opcode::Reload);
        last_reload.extend(reloads.map(|(at, reload)| (spilled.variable[reload.results[0]], (block, at))));
    }
    for (index, instructions) in reloaded.into_iter().enumerate() {
        let in_loop = program.loops.iter().any(|around| (around.first..=around.last).contains(&index));
        let block = &mut program.blocks[index];
        block.instructions.clear();
        for (at, instruction) in instructions.into_iter().enumerate() {
            let (results, position) = (instruction.results.clone(), instruction.position);
            let is_reload = instruction.opcode == Opcode::Reload;
            block.instructions.push(instruction);
            for result in results.into_iter().filter(|&result| spilled.has(result)) {
                let (variable, own) = (spilled.variable[result], words(program.bits[result]));
                size = size + own - on_stack.insert(variable, own).unwrap_or(0);
                most = most.max(size);
                if !is_reload {
                    let store = Instruction::new(Opcode::Spill, 32, &[], &[Operand::Register(result)], position);
                    block.instructions.push_mut(store).amount = f64::from(own) / WORDS_PER_ACCESS;
                } else if !in_loop && last_reload[&variable] == (index, at) {
                    size -= on_stack.remove(&variable).unwrap_or(0);
                }
            }
        }
    }
    4 * most
}

/// One block's instructions with the reloads that they need. What it has to evict is added to `spilled`.
fn evict(
    program: &Program,
    live_in: &[FxHashSet<Register>],
    index: usize,
    limit: u32,
    spilled: &mut Spilled,
) -> Vec<Instruction> {
    let block = &program.blocks[index];
    let end = block.instructions.len();
    // Each register's uses, the last first.
    let mut uses: FxHashMap<_, _> = live_out(program, live_in, index).into_iter().map(|r| (r, vec![end])).collect();
    for (at, instruction) in block.instructions.iter().enumerate().rev() {
        instruction.reads().for_each(|read| uses.entry(read).or_default().push(at));
    }
    let next_use = |uses: &FxHashMap<Register, Vec<usize>>, register| Some((*uses.get(&register)?.last()?, register));
    let entering = live_in[index].iter().chain(&block.params).filter(|&&register| !spilled.has(register));
    let mut resident: BTreeSet<_> = entering.filter_map(|&register| next_use(&uses, register)).collect();
    let mut size: u32 = resident.iter().map(|&(_, register)| words(program.bits[register])).sum();
    let mut instructions = Vec::new();
    for (at, instruction) in block.instructions.iter().enumerate() {
        for read in instruction.reads() {
            if resident.remove(&(at, read)) {
                size -= words(program.bits[read]);
            } else {
                let reload =
                    instructions.push_mut(Instruction::new(Opcode::Reload, 32, &[read], &[], instruction.position));
                reload.amount = f64::from(words(program.bits[read])) / WORDS_PER_ACCESS;
            }
            uses.get_mut(&read).map(Vec::pop);
        }
        for register in instruction.reads().chain(instruction.results.iter().copied()) {
            // Later blocks take a spilled value from the stack.
            let wanted = next_use(&uses, register).filter(|&(next, _)| next < end || !spilled.has(register));
            if wanted.is_some_and(|entry| resident.insert(entry)) {
                size += words(program.bits[register]);
            }
        }
        while size > limit
            && let Some((_, furthest)) = resident.pop_last()
        {
            size -= words(program.bits[furthest]);
            spilled.variables.insert(spilled.variable[furthest]);
        }
        instructions.push(instruction.clone());
    }
    instructions
}
