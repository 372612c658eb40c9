//! Joins like operations on the parts of one register: pairs of halves and fours of bytes, or Midgard's vectors.

use crate::Family;
use crate::machine::{Instruction, Opcode, Operand, Program, Register};
use kernlens_ir::Position;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Operations can be joined if all of this agrees.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    opcode: Opcode,
    bits: u32,
    position: Position,
    /// The registers that the operands lie in. `None` is for one that can be anywhere.
    sources: SmallVec<[Option<Register>; 4]>,
}

struct Packer {
    width: u32,
    /// The register that each one has become a part of.
    home: Vec<Register>,
    bits: Vec<u32>,
}

pub fn pack(program: &mut Program, family: Family) {
    let bits = std::mem::take(&mut program.bits);
    let mut packer = Packer { width: 32 * family.register_words(), home: (0..bits.len()).collect(), bits };
    let mut made_at = vec![None; packer.bits.len()];
    for (number, block) in program.blocks.iter_mut().enumerate() {
        packer.put_in_a_row(&block.params);
        let mut open = FxHashMap::<Shape, usize>::default();
        let mut packed = Vec::<Instruction>::new();
        for instruction in std::mem::take(&mut block.instructions) {
            let shape = packer.shape(&instruction);
            let partner = shape.as_ref().and_then(|shape| open.get(shape).copied()).filter(|&at| {
                let is_ready = |read: Register| made_at[packer.home[read]].is_none_or(|made| made < (number, at));
                (packed[at].lanes + 1) * instruction.bits <= packer.width && instruction.reads().all(is_ready)
            });
            if let Some(at) = partner {
                packer.join(packed[at].results[0], instruction.results[0]);
                packed[at].lanes += 1;
                packed[at].operands.extend(instruction.operands);
                continue;
            }
            packer.put_in_a_row(&instruction.results);
            instruction.results.iter().for_each(|&result| made_at[result] = Some((number, packed.len())));
            open.extend(shape.map(|shape| (shape, packed.len())));
            packed.push(instruction);
        }
        block.instructions = packed.into_iter().flat_map(one_lane_at_a_time).collect();
    }
    packer.rename(program);
    program.bits = packer.bits;
}

/// The special-function unit takes one number at once, but writes it to any part of a register.
fn one_lane_at_a_time(mut instruction: Instruction) -> impl Iterator<Item = Instruction> {
    let turns = if instruction.opcode == Opcode::Special { std::mem::replace(&mut instruction.lanes, 1) } else { 1 };
    let earlier = (turns > 1).then(|| Instruction { results: SmallVec::new(), ..instruction.clone() });
    earlier.into_iter().cycle().take(turns as usize - 1).chain([instruction])
}

impl Packer {
    fn shape(&self, instruction: &Instruction) -> Option<Shape> {
        let Instruction { opcode, bits, position, .. } = *instruction;
        let is_scalar = matches!(opcode, Opcode::Branch | Opcode::Discard | Opcode::Dot)
            // Midgard's published figures are those of look-ups that stay apart.
            || (opcode == Opcode::Special && self.width > 32);
        if !opcode.is_arithmetic() || is_scalar || bits >= self.width || instruction.results.len() != 1 {
            return None;
        }
        // A conversion to halves takes two whole registers.
        let source = |operand: &Operand| operand.register().filter(|_| opcode != Opcode::Convert).map(|r| self.home[r]);
        Some(Shape { opcode, bits, position, sources: instruction.operands.iter().map(source).collect() })
    }

    fn join(&mut self, first: Register, part: Register) {
        self.home[part] = first;
        self.bits[first] = self.width.min(self.bits[first] + self.bits[part]);
    }

    fn put_in_a_row(&mut self, registers: &[Register]) {
        let mut first: Option<Register> = None;
        for &register in registers {
            match first.filter(|&first| self.bits[first] + self.bits[register] <= self.width) {
                Some(first) => self.join(first, register),
                None => first = Some(register),
            }
        }
    }

    fn rename(&self, program: &mut Program) {
        let is_whole = |register: Register| self.home[register] == register;
        let kept: Vec<Vec<_>> =
            program.blocks.iter().map(|b| b.params.iter().map(|&p| is_whole(p)).collect()).collect();
        for block in &mut program.blocks {
            block.params.retain(|&param| is_whole(param));
            for instruction in &mut block.instructions {
                instruction.results.retain(|result| is_whole(*result));
                let mut operands = SmallVec::new();
                for &operand in &instruction.operands {
                    let operand = operand.register().map_or(operand, |read| Operand::Register(self.home[read]));
                    if !operands.contains(&operand) {
                        operands.push(operand);
                    }
                }
                instruction.operands = operands;
            }
            for edge in &mut block.edges {
                // The values for whole parameters stay first. The others follow, since they must stay alive too.
                let mut args: Vec<_> = edge.args.iter().zip(&kept[edge.target]).collect();
                args.sort_by_key(|&(_, is_kept)| !is_kept);
                edge.args = args.into_iter().map(|(&arg, _)| self.home[arg]).collect();
            }
        }
    }
}
