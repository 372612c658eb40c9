//! Finds the private variables that can live in registers, and splits them into scalars.

use crate::{Access, Block, Cfg, Function, Op, Scalar, Slot, Type, Value};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeMap;

/// A pointer at a known offset in a slot.
#[derive(Clone, Copy)]
pub struct Address {
    pub slot: Slot,
    pub offset: i64,
    /// The offsets that it may access.
    bounds: (i64, i64),
}

#[derive(Clone, Default)]
pub struct Candidate {
    /// The scalars that are accessed, by offset.
    pub pieces: BTreeMap<i64, Scalar>,
    /// The copies and fills that it is a side of.
    pub copies: Vec<Value>,
    begun: bool,
    refused: bool,
    /// Blocks that access the slot before they begin it.
    exposed: Vec<Block>,
    /// Blocks that begin or end it, and whether it is alive when they finish.
    markers: Vec<(Block, bool)>,
}

impl Candidate {
    pub fn is_promotable(&self) -> bool {
        self.begun && !self.refused && self.copies.is_empty()
    }

    pub fn is_held_by_copies(&self) -> bool {
        self.begun && !self.refused && !self.copies.is_empty()
    }
}

#[derive(Default)]
pub struct Candidates {
    pub addresses: SecondaryMap<Value, Option<Address>>,
    pub slots: SecondaryMap<Slot, Candidate>,
}

/// The index and the offset of each component that an access touches.
pub fn accessed_components(access: Access, ty: Type) -> impl Iterator<Item = (u8, i64)> {
    let accessed = (0..ty.components).filter(move |component| access.components >> component & 1 != 0);
    accessed.map(move |component| (component, i64::from(component) * i64::from(ty.scalar.bytes())))
}

impl Candidates {
    /// A slot qualifies if its address is used only for accesses that cannot fault.
    pub fn find(function: &Function, cfg: &Cfg) -> Self {
        let mut found = Self::default();
        for &block in &cfg.order {
            let data = &function.blocks[block];
            data.insts.iter().for_each(|&value| found.visit(function, block, value));
            data.terminator.values().for_each(|value| found.escape(value));
        }
        let mut state = SecondaryMap::new();
        for (slot, candidate) in found.slots.iter_mut().filter(|(_, candidate)| candidate.is_promotable()) {
            let ends = candidate.pieces.iter().map(|(offset, scalar)| offset + i64::from(scalar.bytes()));
            let overlaps = ends.zip(candidate.pieces.keys().skip(1)).any(|(end, &next)| end > next);
            candidate.refused = overlaps || may_dangle(slot, candidate, cfg, &mut state);
        }
        found
    }

    /// The address that `value` holds, if it lies in a promotable slot.
    pub fn promoted(&self, value: Value) -> Option<Address> {
        self.addresses[value].filter(|address| self.slots[address.slot].is_promotable())
    }

    fn visit(&mut self, function: &Function, block: Block, value: Value) {
        let inst = &function.insts[value];
        let base = inst.args.first().and_then(|&pointer| self.addresses[pointer]);
        let index = || Some(function.type_of(inst.args[1]).scalar.signed(function.constant(inst.args[1])?));
        let moved = |base: Address, index: i64, scale: u64| {
            Some(Address { offset: base.offset.checked_add(index.checked_mul(scale as i64)?)?, ..base })
        };
        let derived = match (&inst.op, base) {
            (&Op::Begin(slot), _) => {
                self.slots[slot].begun = true;
                self.slots[slot].markers.push((block, true));
                Some(Address { slot, offset: 0, bounds: (0, function.slots[slot].size as i64) })
            }
            (&Op::End(slot), _) => return self.slots[slot].markers.push((block, false)),
            (&Op::Offset { scale }, Some(base)) => index().and_then(|index| moved(base, index, scale)),
            (&Op::Subscript { scale, length, .. }, Some(base)) => {
                index().filter(|&index| (index as u64) < length).and_then(|index| moved(base, index, scale))
            }
            (&Op::Narrow { size }, Some(base)) => {
                let end = base.offset.saturating_add_unsigned(size);
                Some(Address { bounds: (base.bounds.0.max(base.offset), base.bounds.1.min(end)), ..base })
            }
            (Op::Widen { .. }, Some(base)) => Some(base),
            (&Op::Load(access), Some(address)) => return self.access(block, address, access, inst.ty),
            (&Op::Store(access), Some(address)) => {
                self.escape(inst.args[1]);
                return self.access(block, address, access, function.type_of(inst.args[1]));
            }
            (Op::Copy { .. } | Op::Fill { .. }, _) => {
                let sides = inst.args.iter().filter_map(|&arg| self.addresses[arg]);
                return sides.for_each(|side| self.slots[side.slot].copies.push(value));
            }
            _ => None,
        };
        match derived {
            Some(_) => self.addresses[value] = derived,
            None => inst.args.iter().for_each(|&arg| self.escape(arg)),
        }
    }

    fn escape(&mut self, value: Value) {
        if let Some(address) = self.addresses[value] {
            self.slots[address.slot].refused = true;
        }
    }

    fn access(&mut self, block: Block, address: Address, access: Access, ty: Type) {
        let candidate = &mut self.slots[address.slot];
        match candidate.markers.last() {
            Some(&(marked, alive)) if marked == block => candidate.refused |= !alive,
            _ if candidate.exposed.last() != Some(&block) => candidate.exposed.push(block),
            _ => {}
        }
        candidate.refused |= address.offset % i64::from(access.align) != 0;
        for (_, offset) in accessed_components(access, ty) {
            let offset = address.offset.saturating_add(offset);
            let fits =
                offset >= address.bounds.0 && offset <= address.bounds.1.saturating_sub(ty.scalar.bytes().into());
            let piece = *candidate.pieces.entry(offset).or_insert(ty.scalar);
            let is_pointer = |scalar| scalar == Scalar::Ptr;
            candidate.refused |=
                !fits || piece.bits() != ty.scalar.bits() || is_pointer(piece) != is_pointer(ty.scalar);
        }
    }
}

/// Whether some path leads from the slot's end to an access. `state` is scratch space: for each block, the last
/// slot that it was visited for and whether that slot is alive when the block finishes.
fn may_dangle(
    slot: Slot,
    candidate: &Candidate,
    cfg: &Cfg,
    state: &mut SecondaryMap<Block, Option<(Slot, bool)>>,
) -> bool {
    for &(block, alive) in &candidate.markers {
        state[block] = Some((slot, alive));
    }
    let mut open = candidate.exposed.clone();
    while let Some(block) = open.pop() {
        for &from in &cfg.predecessors[block] {
            match state[from] {
                Some((visited, false)) if visited == slot => return true,
                Some((visited, true)) if visited == slot => {}
                _ => {
                    state[from] = Some((slot, true));
                    open.push(from);
                }
            }
        }
    }
    false
}
