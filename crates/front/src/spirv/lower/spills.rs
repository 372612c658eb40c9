//! The variables that a function's first block copies its parameters to. clang makes one for each, and the first pass
//! of any optimiser undoes that.

use super::LLVM_BACK_END;
use crate::spirv::binary::Id;
use crate::spirv::tables::{FunctionText, Tables};
use rustc_hash::FxHashMap;
use spirv::Op;

/// By parameter.
pub struct Spills(FxHashMap<Id, (Id, Id)>);

impl Spills {
    pub fn find(tables: &Tables, text: &FunctionText) -> Self {
        let (mut variables, mut spills) = (FxHashMap::default(), FxHashMap::default());
        for inst in text.blocks.first().into_iter().flatten() {
            match (inst.op, inst.operands) {
                (Op::Variable, &[ty, id, ..]) => {
                    variables.extend(tables.types.pointer(ty).map(|(_, held)| (id, (id, held))))
                }
                (Op::Bitcast, &[_, id, from]) => {
                    variables.extend(variables.get(&from).copied().map(|found| (id, found)))
                }
                (Op::Store, &[pointer, value, ..]) => {
                    spills.extend(variables.get(&pointer).map(|&found| (value, found)))
                }
                _ => {}
            }
        }
        // LLVM's back end may declare a pointer to bytes, and cast its variable where it is used.
        let mut held_types = FxHashMap::default();
        for cast in text.instructions().filter(|inst| inst.op == Op::Bitcast && tables.generator.0 == LLVM_BACK_END) {
            let Ok([ty, _, variable]) = cast.words() else { continue };
            let pointee = |ty| tables.types.pointer(ty).map(|(_, pointee)| pointee);
            if pointee(ty).and_then(pointee).and_then(|ty| tables.types.size(ty)).is_ok_and(|size| size > 1) {
                held_types.entry(variable).or_insert(pointee(ty).unwrap_or(ty));
            }
        }
        for (variable, held) in spills.values_mut() {
            if tables.types.pointer(*held).and_then(|(_, ty)| tables.types.size(ty)).is_ok_and(|size| size == 1) {
                *held = held_types.get(variable).copied().unwrap_or(*held);
            }
        }
        Self(spills)
    }

    /// The variable, and the type that it holds.
    pub fn of(&self, parameter: Id) -> Option<(Id, Id)> {
        self.0.get(&parameter).copied()
    }
}
