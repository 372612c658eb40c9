//! Turns a shader's variables at program scope into variables of its one function.

use kernlens_ir::{Function, Module, Op, SlotData, Space};
use rustc_hash::FxHashMap;

pub fn localise_globals(module: &Module, function: &mut Function) {
    let mut slots = FxHashMap::default();
    for inst in function.insts.values_mut() {
        if let Op::GlobalAddress(id) = inst.op
            && let global = &module.globals[id]
            && global.space == Space::Private
        {
            let new = || function.slots.push(SlotData::new(global.size, global.variable.clone()));
            inst.op = Op::Begin(*slots.entry(id).or_insert_with(new));
        }
    }
}
