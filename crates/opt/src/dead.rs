//! Removes the instructions and block parameters that no effect depends on.

use crate::effects::is_removable;
use kernlens_ir::{Block, Function, SecondaryMap, Value};

/// For each parameter of a block, the values that edges pass to it.
pub fn incoming_values(function: &Function) -> SecondaryMap<Value, Vec<Value>> {
    let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        function.blocks[edge.target].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
    }
    incoming
}

pub fn sweep(function: &mut Function) {
    let incoming = incoming_values(function);
    let mut open = function.params().to_vec();
    for block in function.blocks.values() {
        open.extend(block.insts.iter().filter(|&&value| !is_removable(&function.insts[value])));
        open.extend(block.terminator.operand());
    }
    let mut is_live = SecondaryMap::<Value, bool>::new();
    while let Some(value) = open.pop() {
        if !std::mem::replace(&mut is_live[value], true) {
            open.extend(function.insts[value].args.iter().chain(&incoming[value]));
        }
    }

    let mut kept = SecondaryMap::<Block, Vec<bool>>::new();
    for (block, data) in &mut function.blocks {
        kept[block] = data.params.iter().map(|&param| is_live[param]).collect();
        data.params.retain(|&param| is_live[param]);
        data.insts.retain(|&value| is_live[value]);
    }
    for edge in function.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
        let mut kept = kept[edge.target].iter();
        edge.args.retain(|_| kept.next() == Some(&true));
    }
}
