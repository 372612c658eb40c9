//! Turns copies and fills of small structs into loads and stores of vectors, so that the structs can be promoted.
//!
//! Only a struct that is a row of equal numbers is split. It has no padding and no pointer, which a copy must carry along.

use super::candidates::{Candidate, Candidates};
use crate::{Access, Cfg, Function, Inst, Op, Scalar, SlotData, SourceTypes, Space, Type, Value};
use cranelift_entity::SecondaryMap;

/// Returns whether anything was split.
pub fn split_copies(function: &mut Function, types: &SourceTypes) -> bool {
    if !function.placed().any(|inst| matches!(inst.op, Op::Copy { .. } | Op::Fill { .. })) {
        return false;
    }
    let candidates = Candidates::find(function, &Cfg::new(function));
    let mut rows = SecondaryMap::<Value, Option<Type>>::new();
    for (slot, candidate) in candidates.slots.iter().filter(|(_, candidate)| candidate.is_held_by_copies()) {
        let Some(unit) = unit_of(&function.slots[slot], candidate, types) else { continue };
        let row = |&copy: &Value| Some((copy, row_of(function, &function.insts[copy], unit)?));
        let all: Option<Vec<_>> = candidate.copies.iter().map(row).collect();
        all.into_iter().flatten().for_each(|(copy, ty)| rows[copy] = Some(ty));
    }
    for block in function.blocks.keys() {
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let source = rows[value].map(|ty| split(function, value, ty));
            function.blocks[block].insts.extend(source.into_iter().chain([value]));
        }
    }
    rows.values().any(Option::is_some)
}

/// The integer that the slot is a row of. A temporary has no type, so there its accesses must show it.
fn unit_of(slot: &SlotData, candidate: &Candidate, types: &SourceTypes) -> Option<Scalar> {
    let size = match slot.variable.ty {
        Some(ty) => types.sole_number_size(ty).filter(|_| types.size(ty) == slot.size)?,
        None => slot.size.checked_div(candidate.pieces.len() as u64)?,
    };
    let unit = Scalar::integer(u32::try_from(size.checked_mul(8)?).ok()?)?;
    let is_unit = |(&offset, &scalar): (&i64, &Scalar)| {
        scalar != Scalar::Ptr && scalar.as_integer() == unit && offset % size as i64 == 0
    };
    // A copy moves narrower numbers faster, four bytes at a time.
    let is_row = size >= 4
        && slot.size <= size * u64::from(Type::MAX_COMPONENTS)
        && slot.size.is_multiple_of(size)
        && candidate.pieces.iter().all(is_unit)
        && slot.variable.ty.is_none_or(|ty| (0..slot.size).all(|byte| !types.is_padding(ty, byte, true)));
    is_row.then_some(unit)
}

/// The vector that a copy or fill moves, if it is known.
fn row_of(function: &Function, inst: &Inst, unit: Scalar) -> Option<Type> {
    let (bytes, size) = (function.constant(inst.args[2])?, u64::from(unit.bytes()));
    let has_source = matches!(inst.op, Op::Copy { .. }) || function.constant(inst.args[1]).is_some();
    let fits = bytes.is_multiple_of(size) && (1..=Type::MAX_COMPONENTS.into()).contains(&(bytes / size));
    (has_source && fits).then(|| Type::vector(unit, (bytes / size) as u8))
}

/// Makes the instruction a store, and returns the new one that gives its value.
fn split(function: &mut Function, value: Value, ty: Type) -> Value {
    let Inst { op, args, position, .. } = function.insts[value].clone();
    let access = |align| Access { space: Space::Generic, align, components: ty.all_components(), volatile: false };
    let (source, align) = match (op, function.constant(args[1])) {
        (Op::Copy { target_align, source_align }, _) => {
            (function.make(Op::Load(access(source_align)), &args[1..2], ty, position), target_align)
        }
        (Op::Fill { align }, Some(byte)) => {
            let bits = u64::from_le_bytes([byte as u8; 8]) & ty.scalar.ones();
            (function.make(Op::Const(bits), &[], ty, position), align)
        }
        _ => unreachable!("only these have rows"),
    };
    let store = &mut function.insts[value];
    (store.op, store.args) = (Op::Store(access(align)), [args[0], source][..].into());
    source
}
