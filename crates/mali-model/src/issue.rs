//! Fills instruction words: Bifrost's tuples of two slots, and Midgard's bundles of five and a branch.

use crate::Family;
use crate::machine::{Block, Instruction, Opcode, Operand, Program, Register, Unit};
use rustc_hash::FxHashMap;

/// How far ahead of the oldest waiting instruction a word may take another.
const WINDOW: usize = 32;
/// A Bifrost tuple reads three registers, not counting the last tuple's results.
const READ_PORTS: usize = 3;
/// And one 64-bit pair of uniforms or constants.
const UNIFORM_PORTS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Fma,
    Add,
    VectorMultiply,
    ScalarAdd,
    VectorAdd,
    ScalarMultiply,
    Table,
    Control,
}

impl Slot {
    /// A slot can take the result of one in an earlier stage of the same word.
    fn stage(self) -> u8 {
        match self {
            Self::Fma | Self::VectorMultiply | Self::ScalarAdd => 0,
            Self::Control => 2,
            _ => 1,
        }
    }

    fn takes(self, instruction: &Instruction) -> bool {
        use Opcode::*;
        let (opcode, is_scalar) = (instruction.opcode, instruction.lanes == 1);
        let multiplies = matches!(opcode, Fmul | Imul | Move | MinMax | Select | Logic);
        let adds = !matches!(opcode, Fmul | Imul | Fma | Special | Branch);
        match self {
            Self::Fma => matches!(
                opcode,
                Fadd | Fmul | Fma | Compare | CompareSelect | Select | Move | Imul | Dot | Bits | Logic
            ),
            Self::Add => !matches!(opcode, Fmul | Fma | CompareSelect | Imul | Dot | Bits),
            // Midgard's multiply-add is a multiplication, and an addition later in the word.
            Self::VectorMultiply => multiplies || opcode == Fma,
            Self::ScalarAdd => adds && is_scalar,
            Self::VectorAdd => adds,
            Self::ScalarMultiply => multiplies && is_scalar,
            Self::Table => matches!(opcode, Special | Fmul | Move),
            Self::Control => opcode == Branch,
        }
    }
}

/// Sets each instruction's share of its block's words, and rounds each block's accesses up to whole ones.
pub fn schedule(program: &mut Program, family: Family) {
    use Slot::*;
    let slots: &[Slot] = match family {
        Family::Midgard => &[ScalarAdd, VectorMultiply, Table, ScalarMultiply, VectorAdd, Control],
        Family::Bifrost => &[Fma, Add],
        _ => &[],
    };
    for block in &mut program.blocks {
        if !slots.is_empty() {
            fill_words(block, slots);
        }
        let accesses = block.counts().load_store;
        let is_partial = |it: &&mut Instruction| it.opcode.unit() == Unit::LoadStore && it.amount.fract() != 0.0;
        if let Some(last) = block.instructions.iter_mut().rfind(is_partial) {
            last.amount += accesses.ceil() - accesses;
        }
    }
}

/// List scheduling, which prefers the instructions that fit one slot only, and then those with long chains behind them.
struct Scheduler<'a> {
    instructions: &'a [Instruction],
    slots: &'a [Slot],
    /// For each instruction, those whose results it reads, and how long a chain of others waits for it.
    sources: Vec<Vec<usize>>,
    height: Vec<u32>,
    /// The word and stage of each that has issued. Messages take no slot, and count as word 0.
    issued: Vec<Option<(usize, u8)>>,
    waiting: Vec<usize>,
    word: usize,
}

fn fill_words(block: &mut Block, slots: &[Slot]) {
    let (instructions, count) = (&block.instructions[..], block.instructions.len());
    let mut maker = FxHashMap::<Register, usize>::default();
    let mut sources = Vec::<Vec<usize>>::new();
    for (index, instruction) in instructions.iter().enumerate() {
        sources.push(instruction.reads().filter_map(|read| maker.get(&read).copied()).collect());
        maker.extend(instruction.results.iter().map(|&result| (result, index)));
    }
    let mut height = vec![0; count];
    for index in (0..count).rev() {
        sources[index].iter().for_each(|&source| height[source] = height[source].max(height[index] + 1));
    }
    let issued = vec![None; count];
    let mut scheduler = Scheduler { instructions, slots, sources, height, issued, waiting: Vec::new(), word: 0 };
    let mut later = 0..count;
    let words: Vec<_> = std::iter::from_fn(|| scheduler.next_word(&mut later)).collect();
    for members in words {
        members.iter().for_each(|&member| block.instructions[member].words = 1.0 / members.len() as f64);
    }
}

impl Scheduler<'_> {
    fn is_ready(&self, index: usize, stage: u8) -> bool {
        self.sources[index].iter().all(|&source| self.issued[source].is_some_and(|at| at < (self.word, stage)))
    }

    fn next_word(&mut self, later: &mut std::ops::Range<usize>) -> Option<Vec<usize>> {
        self.word += 1;
        loop {
            self.waiting.extend(later.take(WINDOW - self.waiting.len()));
            let is_sent = |&index: &usize| !self.instructions[index].opcode.is_arithmetic() && self.is_ready(index, 0);
            let Some(at) = self.waiting.iter().position(is_sent) else { break };
            self.issued[self.waiting.remove(at)] = Some((0, 0));
        }
        self.waiting.first()?;
        let mut members = Vec::new();
        for &slot in self.slots {
            let is_picky = |index: usize| self.slots.iter().filter(|s| s.takes(&self.instructions[index])).count() == 1;
            let candidates = self.waiting.iter().copied().filter(|&index| self.fits(index, slot, &members));
            if let Some(best) = candidates.max_by_key(|&index| (is_picky(index), self.height[index], !index)) {
                self.waiting.retain(|&index| index != best);
                self.issued[best] = Some((self.word, slot.stage()));
                members.push(best);
            }
        }
        Some(members)
    }

    fn fits(&self, index: usize, slot: Slot, members: &[usize]) -> bool {
        let instruction = &self.instructions[index];
        let is_in_turn = instruction.opcode != Opcode::Branch || self.waiting[0] == index;
        let has_room = |&other: &usize| match slot {
            Slot::Add => self.shares_ports(other, index),
            Slot::VectorAdd => self.instructions[other].opcode != Opcode::Fma,
            _ => true,
        };
        instruction.opcode.is_arithmetic()
            && slot.takes(instruction)
            && is_in_turn
            && self.is_ready(index, slot.stage())
            && members.iter().all(has_room)
    }

    fn shares_ports(&self, first: usize, second: usize) -> bool {
        let is_recent =
            |&&source: &&usize| self.issued[source].is_some_and(|(word, _)| word > 0 && word + 1 >= self.word);
        let recent = self.sources[first].iter().chain(&self.sources[second]).filter(is_recent);
        let is_fresh = |read: &Register| recent.clone().any(|&source| self.instructions[source].results.contains(read));
        let (a, b) = (&self.instructions[first].operands, &self.instructions[second].operands);
        let operands = || a.iter().chain(b.iter().filter(|operand| !a.contains(operand)));
        let reads = operands().filter_map(|operand| operand.register()).filter(|read| !is_fresh(read)).count();
        let fixed =
            operands().filter(|operand| !matches!(operand, Operand::Register(_) | Operand::Constant(0))).count();
        reads <= READ_PORTS && fixed <= UNIFORM_PORTS
    }
}
