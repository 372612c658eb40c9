//! Another order for a block that holds too many values at once.

use crate::machine::{Instruction, Opcode, Register};
use rustc_hash::FxHashMap;

struct Order<'a> {
    instructions: &'a [Instruction],
    maker: FxHashMap<Register, usize>,
    is_placed: Vec<bool>,
    placed: Vec<Instruction>,
}

/// Makes each value just before it is needed. Effects keep their order, and no read passes one.
pub fn by_demand(instructions: &[Instruction]) -> Vec<Instruction> {
    use Opcode::*;
    let made = instructions.iter().enumerate().flat_map(|(at, it)| it.results.iter().map(move |&result| (result, at)));
    let is_placed = vec![false; instructions.len()];
    let mut order = Order { instructions, maker: made.collect(), is_placed, placed: Vec::new() };
    let (mut reads, mut settled) = (Vec::new(), 0);
    for (index, instruction) in instructions.iter().enumerate() {
        match instruction.opcode {
            Load | Texture => reads.push(index),
            Branch | End => {
                (settled..index).rev().chain([index]).for_each(|earlier| order.place(earlier));
                settled = index;
            }
            Store | Atomic | Barrier | Discard | Tile => {
                order.place_sources(index);
                reads.drain(..).chain([index]).for_each(|earlier| order.place(earlier));
            }
            _ if instruction.results.is_empty() => order.place(index),
            _ => {}
        }
    }
    (settled..instructions.len()).rev().for_each(|index| order.place(index));
    order.placed
}

impl Order<'_> {
    /// The latest comes first, since it tends to have the longest chain behind it.
    fn missing_source(&self, index: usize) -> Option<usize> {
        let sources = self.instructions[index].reads().filter_map(|read| self.maker.get(&read).copied());
        sources.filter(|&source| !self.is_placed[source]).max()
    }

    fn place_sources(&mut self, index: usize) {
        while let Some(source) = self.missing_source(index) {
            self.place(source);
        }
    }

    fn place(&mut self, index: usize) {
        let mut open = vec![index];
        while let Some(&last) = open.last() {
            if let Some(source) = self.missing_source(last) {
                open.push(source);
                continue;
            }
            if !std::mem::replace(&mut self.is_placed[last], true) {
                self.placed.push(self.instructions[last].clone());
            }
            open.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Operand;
    use kernlens_ir::Position;

    #[test]
    fn operands_come_first_and_nothing_passes_an_effect_that_it_could_see() {
        use Opcode::*;
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut instruction = |index: usize| {
                let opcode =
                    if index == 29 { Branch } else { random.choice([Fma, Fma, Load, Store, Barrier]).unwrap() };
                let operands: Vec<_> = (0..index.min(2)).map(|_| Operand::Register(random.usize(..index))).collect();
                Instruction::new(opcode, 32, &[index], &operands, Position::UNKNOWN)
            };
            let before: Vec<_> = (0..30).map(&mut instruction).collect();
            let after = by_demand(&before);
            let place = |index: usize| after.iter().position(|it| it.results[0] == index).unwrap();
            assert_eq!((after.len(), place(29)), (30, 29), "seed {seed}");
            for (later, earlier) in (0..30).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
                let is_ordered = match [earlier, later].map(|index| before[index].opcode) {
                    [Fma, _] | [_, Fma] | [Load, Load] => before[later].reads().any(|read| read == earlier),
                    _ => true,
                };
                assert!(!is_ordered || place(earlier) < place(later), "seed {seed}");
            }
        }
    }
}
