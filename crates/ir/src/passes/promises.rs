//! Promises that the source does not make.

use crate::{Block, Function, Op, Type};

/// Makes each pointer parameter `restrict`, in a function that has not been prepared.
pub fn restrict_parameters(function: &mut Function) {
    let Function { blocks, insts, slots, .. } = function;
    let entry = &blocks[Block::ENTRY];
    for inst in blocks.values().flat_map(|block| &block.insts).map(|&value| &insts[value]) {
        if let (Op::Store(_), &[variable, value]) = (&inst.op, &inst.args[..])
            && let Op::Begin(slot) = insts[variable].op
            && entry.params.contains(&value)
            && !slots[slot].variable.name.is_empty()
        {
            slots[slot].is_restrict |= insts[value].ty == Type::PTR;
        }
    }
}
