//! Narrows loads and stores of vectors to the components that the source names.
//!
//! Compilers read a whole vector to get one component, read and write it to set one, and treat a 3-vector as one of
//! four. Taken at their word, neighbours that share a vector would race, and its unset components would be stored.

use crate::{Access, Cfg, Function, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub fn narrow_vector_accesses(function: &mut Function) {
    let order = Cfg::new(function).order;
    for &block in &order {
        // By pointer, the vectors that were loaded with nothing written since.
        let mut loaded = FxHashMap::<Value, Value>::default();
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let inst = &function.insts[value];
            match inst.op {
                Op::Load(_) if inst.ty.is_vector() => drop(loaded.insert(inst.args[0], value)),
                Op::Store(access) => {
                    let original = loaded.remove(&inst.args[0]);
                    narrow_store(function, block, value, access, original);
                    loaded.clear();
                }
                Op::Extract(_) | Op::Build | Op::InsertAt | Op::Unset => {}
                _ => loaded.clear(),
            }
            function.blocks[block].insts.push(value);
        }
    }

    // Uses come after definitions in this order, so one pass backwards finds all that is used.
    let (mut used, mut is_part) = (SecondaryMap::<Value, u16>::new(), SecondaryMap::<Value, bool>::new());
    for &block in order.iter().rev() {
        function.blocks[block].terminator.values().for_each(|value| used[value] = u16::MAX);
    }
    for &block in order.iter().rev() {
        let insts = &mut function.insts;
        let mut kept = std::mem::take(&mut function.blocks[block].insts);
        kept.reverse();
        kept.retain(|&value| {
            let (inst, wanted) = (&mut insts[value], used[value]);
            match &mut inst.op {
                Op::Extract(_) if wanted == 0 && is_part[value] => {
                    (inst.op, inst.args) = (Op::Unset, Default::default())
                }
                Op::Extract(_) | Op::Build | Op::InsertAt if wanted == 0 => return false,
                Op::Extract(component) => used[inst.args[0]] |= 1 << *component,
                Op::Build => {
                    for (index, &arg) in inst.args.iter().enumerate() {
                        used[arg] |= wanted >> index & 1;
                        is_part[arg] = true;
                    }
                }
                Op::Store(access) => {
                    used[inst.args[0]] = u16::MAX;
                    used[inst.args[1]] |= access.components;
                }
                Op::Load(access) if access.components == 0 && wanted == 0 => return false,
                op => {
                    if let Op::Load(access) = op {
                        let wanted = wanted & inst.ty.all_components();
                        // A load whose value is not used at all can still be out of bounds.
                        access.components = if wanted == 0 { access.components } else { wanted };
                    }
                    inst.args.iter().for_each(|&arg| used[arg] = u16::MAX);
                }
            }
            true
        });
        kept.reverse();
        function.blocks[block].insts = kept;
    }
}

/// Leaves out the components that `original` has just read from there, and then needs that load only for its other uses.
fn narrow_store(function: &mut Function, block: crate::Block, store: Value, access: Access, original: Option<Value>) {
    let (pointer, position) = (function.insts[store].args[0], function.insts[store].position);
    let stored = function.insts[function.insts[store].args[1]].clone();
    let mut is_merge = false;
    match stored.op {
        Op::InsertAt if Some(stored.args[0]) == original => {
            let (size, length) = (stored.ty.scalar.bytes(), stored.ty.components.into());
            let subscript = Op::Subscript { scale: size.into(), length, writes: true };
            let element = function.make(subscript, &[pointer, stored.args[2]], Type::PTR, position);
            function.blocks[block].insts.push(element);
            function.insts[store].op = Op::Store(Access { align: access.align.min(size), components: 1, ..access });
            function.insts[store].args = [element, stored.args[1]][..].into();
            is_merge = true;
        }
        Op::Build => {
            let mut components = access.components;
            for (index, &part) in stored.args.iter().enumerate() {
                let part = &function.insts[part];
                let is_kept = part.op == Op::Extract(index as u8) && Some(part.args[0]) == original;
                let is_spare = index == 3 && stored.args.len() == 4 && part.op == Op::Unset;
                components &= !(u16::from(is_kept || is_spare) << index);
                is_merge |= is_kept;
            }
            function.insts[store].op = Op::Store(Access {
                components: if components == 0 { access.components } else { components },
                ..access
            });
        }
        _ => {}
    }
    if let Some(Op::Load(access)) = original.filter(|_| is_merge).map(|load| &mut function.insts[load].op) {
        access.components = 0;
    }
}
