//! Lowers access chains, keeping which array each pointer may range over, by the rules of [`crate::llvm`].

use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, require};
use crate::spirv::types::{self, Kind};
use kernlens_ir::{self as ir, Scalar, Space, Type, Value};
use spirv::{Decoration, Op};

/// The most casts and chains that are looked through for one access.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Write,
    Keep,
}

pub fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

fn has_element(chain: Instruction) -> bool {
    matches!(chain.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

impl<'a> Lowering<'a, '_> {
    pub fn space(&self, pointer: Id) -> Result<Space> {
        Ok(types::space(self.types.pointer(self.type_of(pointer)?)?.0))
    }

    pub fn pointee(&self, pointer: Id) -> Result<Id> {
        Ok(self.types.pointer(self.type_of(pointer)?)?.1)
    }

    /// The pointer that this one is a cast of.
    pub fn uncast(&self, pointer: Id) -> Id {
        let source = |&id: &Id| {
            let cast = self.definition(id).filter(|inst| matches!(inst.op, Op::Bitcast | Op::PtrCastToGeneric))?;
            cast.word(2).ok().filter(|&source| self.pointee(source).is_ok())
        };
        std::iter::successors(Some(pointer), source).take(MAX_STEPS).last().unwrap_or(pointer)
    }

    /// The address for an access. How it is checked depends on its use, so the chains that lead to it are lowered again.
    pub fn address(&mut self, pointer: Id, purpose: Purpose) -> Result<Value> {
        self.address_within(pointer, purpose, MAX_STEPS)
    }

    fn address_within(&mut self, pointer: Id, purpose: Purpose, steps: usize) -> Result<Value> {
        let source = self.definition(pointer).filter(|_| self.is_as_written && purpose != Purpose::Keep && steps > 0);
        match source {
            Some(cast) if cast.op == Op::PtrCastToGeneric => self.address_within(cast.word(2)?, purpose, steps - 1),
            Some(chain) if is_chain(chain.op) && self.selects(chain) => self.follow(chain, purpose, steps - 1),
            _ => self.value_of_type(pointer, Type::PTR),
        }
    }

    /// Otherwise it is pointer arithmetic, so the expression before it only took an address.
    fn selects(&self, chain: Instruction) -> bool {
        !has_element(chain)
            || matches!(*chain.rest(3), [element, _, ..] if self.tables.constants.bits(element) == Some(0))
    }

    pub fn access_chain(&mut self, chain: Instruction<'a>) -> Result<Value> {
        self.follow(chain, Purpose::Keep, 0)
    }

    fn follow(&mut self, chain: Instruction<'a>, purpose: Purpose, steps: usize) -> Result<Value> {
        let [_, id, base] = chain.words()?;
        let (types, mut ty) = (self.types, self.pointee(base)?);
        let mut pointer = self.address_within(base, purpose, steps)?;
        let (whole, mut is_packed) = (self.variable_size(base), self.packed.contains(&base));
        let mut is_flexible = self.points_at_flexible(base);
        let mut indices = chain.rest(3);
        if has_element(chain) {
            pointer = self.advance(pointer, chain.word(3)?, types.size(ty)?)?;
            indices = &indices[1..];
        }
        for &index in indices {
            let (outer, size, known) = (ty, types.size(ty)?, self.tables.constants.bits(index));
            if let Kind::Struct(_) = types.get(outer)?.kind {
                if self.is_as_written && whole.is_none() {
                    pointer = self.b.push(ir::Op::Widen { size }, &[pointer], Type::PTR);
                }
                let (member, offset);
                member = self.tables.constants.integer(index)?;
                (offset, ty) = types.part(outer, member)?;
                pointer = self.b.offset_by(pointer, offset);
                is_packed |= self.tables.annotations.has(outer, Decoration::CPacked);
                is_flexible = self.is_flexible(outer, member);
                let is_array = matches!(types.get(ty)?.kind, Kind::Array { .. });
                if self.is_as_written && purpose == Purpose::Keep && is_array && !is_flexible {
                    pointer = self.b.push(ir::Op::Narrow { size: types.size(ty)? }, &[pointer], Type::PTR);
                }
                continue;
            }
            let (length, scale);
            (length, (scale, ty)) = (types.part_count(outer)?, types.part(outer, 1)?);
            // The bounds of the variable itself cover a subscript of the whole of it.
            let is_safe = whole == Some(size) || known.is_some_and(|index| index < length) || length == 0;
            pointer = if purpose == Purpose::Keep || is_safe || std::mem::take(&mut is_flexible) {
                self.advance(pointer, index, scale)?
            } else {
                let (subscript, index) =
                    (ir::Op::Subscript { scale, length, writes: purpose == Purpose::Write }, self.value(index)?);
                self.b.push(subscript, &[pointer, index], Type::PTR)
            };
        }
        self.packed.extend(is_packed.then_some(id));
        Ok(pointer)
    }

    fn advance(&mut self, pointer: Value, index: Id, scale: u64) -> Result<Value> {
        if self.tables.constants.bits(index) == Some(0) {
            return Ok(pointer);
        }
        let index = self.value(index)?;
        require(self.b.type_of(index).scalar != Scalar::Bool, "an index is no integer")?;
        Ok(self.b.offset(pointer, index, scale))
    }

    fn variable_size(&self, pointer: Id) -> Option<u64> {
        let is_variable = self.slots.contains_key(&pointer) || self.unit.globals.contains_key(&pointer);
        self.types.size(self.pointee(pointer).ok().filter(|_| is_variable)?).ok()
    }

    /// A last member `[]`, `[0]` or `[1]` is the usual way to say that more elements follow the struct.
    fn is_flexible(&self, record: Id, member: u64) -> bool {
        let array = |index| match self.types.get(self.types.part(record, index).ok()?.1).ok()?.kind {
            Kind::Array { count, stride, .. } => Some((count, stride)),
            _ => None,
        };
        // clang adds an array of bytes for padding at the end of some structs.
        let is_last = match self.types.part_count(record).unwrap_or(0).saturating_sub(member) {
            2 => array(member + 1).is_some_and(|(_, stride)| stride == 1),
            remaining => remaining == 1,
        };
        is_last && array(member).is_some_and(|(count, _)| count <= 1)
    }

    fn points_at_flexible(&self, pointer: Id) -> bool {
        let Some(chain) = self.definition(pointer).filter(|inst| is_chain(inst.op)) else { return false };
        let (Ok(record), &[member]) =
            (self.pointee(chain.operands[2]), chain.rest(3 + usize::from(has_element(chain))))
        else {
            return false;
        };
        self.types.get(record).is_ok_and(|data| matches!(data.kind, Kind::Struct(_)))
            && self.tables.constants.bits(member).is_some_and(|member| self.is_flexible(record, member))
    }
}
