//! The model's instructions as text.

use crate::machine::{Instruction, Operand, Program, Unit};
use kernlens_ir::EntityRef;
use std::fmt::{Display, Formatter, Result};

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Register(register) => write!(f, "v{register}"),
            Self::Uniform(value) => write!(f, "u{}", value.index()),
            Self::Constant(bits) => write!(f, "{bits:#x}"),
        }
    }
}

fn list(operands: impl Iterator<Item = Operand>) -> String {
    operands.map(|operand| operand.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let unit = match self.opcode.unit() {
            Unit::Fma | Unit::Cvt | Unit::Sfu if self.words > 0.0 => "A",
            Unit::Fma => "FMA",
            Unit::Cvt => "CVT",
            Unit::Sfu => "SFU",
            Unit::LoadStore => "LS",
            Unit::Varying => "V",
            Unit::Texture => "T",
            Unit::None => "-",
        };
        let lanes = if self.lanes > 1 { format!("x{}", self.lanes) } else { String::new() };
        let size = if self.bits > 0 { format!(".{}{lanes}", self.bits) } else { String::new() };
        let results = list(self.results.iter().copied().map(Operand::Register));
        let equals = if results.is_empty() { "" } else { " = " };
        let text = format!("{unit:<4}{results}{equals}{}{size} {}", self.opcode, list(self.operands.iter().copied()));
        f.pad(text.trim_end())
    }
}

pub fn lines(program: &Program) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, block) in program.blocks.iter().enumerate() {
        let registers = |registers: &[usize]| list(registers.iter().copied().map(Operand::Register));
        lines.push(format!("block{index}({}):", registers(&block.params)));
        lines.extend(block.instructions.iter().map(|instruction| {
            let line = Some(instruction.position.line).filter(|&line| line > 0).map(|line| format!("line {line}"));
            let notes: Vec<_> = line.into_iter().chain(instruction.part_of.map(str::to_owned)).collect();
            if notes.is_empty() {
                format!("  {instruction}")
            } else {
                format!("  {instruction:<56} ; {}", notes.join(", "))
            }
        }));
        lines
            .extend(block.edges.iter().map(|edge| format!("      -> block{}({})", edge.target, registers(&edge.args))));
    }
    lines
}
