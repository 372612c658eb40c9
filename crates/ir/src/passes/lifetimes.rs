//! Repairs lifetimes that a front end could not place before every use.

use crate::{Block, Cfg, Function, Op, Slot, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;

/// Gives the lifetime of the whole function to each slot whose `Begin` stands in no block or does not
/// dominate the uses of its address, as when a jump bypasses a declaration.
pub fn widen_bypassed_lifetimes(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut begun_in = SecondaryMap::<Value, Option<Block>>::new();
    let mut bypassed = SecondaryMap::<Slot, bool>::new();
    let mut begins = Vec::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let mut check_use = |value: Value, begun_in: &SecondaryMap<Value, Option<Block>>| {
            if let Op::Begin(slot) = function.insts[value].op
                && !begun_in[value].is_some_and(|start| cfg.dominates(start, block))
                && !std::mem::replace(&mut bypassed[slot], true)
            {
                begins.push((value, slot));
            }
        };
        for &value in &data.insts {
            function.insts[value].args.iter().for_each(|&arg| check_use(arg, &begun_in));
            begun_in[value] = Some(block);
        }
        data.terminator.values().for_each(|value| check_use(value, &begun_in));
    }

    for &block in &cfg.order {
        let insts = &function.insts;
        let is_replaced = |value: Value| matches!(insts[value].op, Op::Begin(slot) | Op::End(slot) if bypassed[slot]);
        function.blocks[block].insts.retain(|&value| !is_replaced(value));
        if let Terminator::Return(_) = function.blocks[block].terminator {
            for &(_, slot) in &begins {
                let end = function.make(Op::End(slot), &[], Type::VOID, function.blocks[block].position);
                function.blocks[block].insts.push(end);
            }
        }
    }
    function.blocks[Block::ENTRY].insts.splice(..0, begins.iter().map(|&(begin, _)| begin));
}
