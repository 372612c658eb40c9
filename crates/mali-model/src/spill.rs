//! Where registers run out, the values whose next use is furthest away go to the stack.

use crate::machine::{Instruction, Opcode, Operand, Program, Register};
use crate::registers::{live_out, words};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// A spill or a reload moves this many words at once.
const WORDS_PER_ACCESS: f64 = 4.0;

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
pub fn spill(program: &mut Program, live_in: &[FxHashSet<Register>], limit: u32) -> u32 {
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
