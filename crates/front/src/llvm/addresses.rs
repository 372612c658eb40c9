//! Lowers `getelementptr`, keeping which array each pointer may range over.
//!
//! A subscript that is accessed at once is checked against its own dimension. A pointer that is kept may walk the
//! whole array, but not out of the struct member that it was taken from.

use super::api::{self, Opcode::*, TypeKind::*, ValueKind};
use super::function::Lowering;
use super::{Lowered, Origin, types};
use kernlens_ir::{Op, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Write,
    Keep,
}

impl Lowering<'_> {
    pub fn element_pointer(&mut self, source: api::Value) -> Lowered<Value> {
        self.follow(source, Purpose::Keep)
    }

    /// The address for an access.
    pub fn address(&mut self, pointer: api::Value, purpose: Purpose) -> Lowered<Value> {
        match pointer.operation() {
            _ if self.origin == Origin::Foreign => self.value(pointer),
            Some(LLVMAddrSpaceCast) => self.address(pointer.operand(0), purpose),
            Some(LLVMGetElementPtr) => self.follow(pointer, purpose),
            _ => self.value(pointer),
        }
    }

    fn follow(&mut self, source: api::Value, purpose: Purpose) -> Lowered<Value> {
        types::lower(source.ty())?;
        let (layout, base) = (self.unit.layout, source.operand(0));
        let as_written = self.origin == Origin::AsWritten;
        // With one index this is pointer arithmetic, so the expression before it only took an address.
        let selects = source.operand_count() > 2 && source.operand(1).is_zero().is_set();
        let mut pointer = self.address(base, if selects { purpose } else { Purpose::Keep })?;
        let mut ty = source.indexed_type();
        for operand in 1..source.operand_count() {
            let index = source.operand(operand);
            if operand == 1 {
                pointer = self.advance(pointer, index, layout.size_of(ty))?;
            } else if ty.kind() == LLVMStructTypeKind {
                if as_written && variable_type(base).is_none() {
                    pointer = self.b.push(Op::Widen { size: layout.size_of(ty) }, &[pointer], Type::PTR);
                }
                let (field, record) = (index.integer() as u32, ty);
                let offset;
                (offset, ty) = types::part(layout, record, field);
                pointer = self.b.offset_by(pointer, offset);
                if as_written
                    && purpose == Purpose::Keep
                    && ty.kind() == LLVMArrayTypeKind
                    && !is_flexible(record, field)
                {
                    pointer = self.b.push(Op::Narrow { size: layout.size_of(ty) }, &[pointer], Type::PTR);
                }
            } else {
                let (length, scale) = (types::part_count(ty), layout.size_of(ty.element()));
                // The bounds of the variable itself cover a subscript of the whole of it.
                let is_whole = variable_type(base).is_some_and(|whole| layout.size_of(whole) == layout.size_of(ty));
                let in_range = index.as_integer().is_some_and(|index| index < length);
                pointer = if purpose == Purpose::Keep || is_whole || in_range || length == 0 || points_at_flexible(base)
                {
                    self.advance(pointer, index, scale)?
                } else {
                    let index = self.signed_value(index)?;
                    let subscript = Op::Subscript { scale, length, writes: purpose == Purpose::Write };
                    self.b.push(subscript, &[pointer, index], Type::PTR)
                };
                ty = ty.element();
            }
        }
        Ok(pointer)
    }

    fn advance(&mut self, pointer: Value, index: api::Value, scale: u64) -> Lowered<Value> {
        if index.as_integer() == Some(0) {
            return Ok(pointer);
        }
        let index = self.signed_value(index)?;
        Ok(self.b.offset(pointer, index, scale))
    }

    /// The alignment that the language demands. For a cast pointer into an array variable, clang instead states
    /// what it can prove, which would hide the fault.
    pub fn required_align(&self, access: api::Value, mut pointer: api::Value, ty: Type) -> u32 {
        let is_plain = |mut ty: api::Type| {
            while ty.kind() == LLVMArrayTypeKind {
                ty = ty.element();
            }
            ty.kind() != LLVMStructTypeKind
        };
        // A constant address has lost the step to a struct's first member, and the struct may be packed.
        let (casts, mut may_be_loose) = (self.unit.casts, false);
        while pointer.operation() == Some(LLVMAddrSpaceCast)
            || (pointer.operation() == Some(LLVMGetElementPtr) && is_plain(pointer.indexed_type()))
        {
            may_be_loose |= casts.to_record && pointer.kind() == ValueKind::LLVMConstantExprValueKind;
            pointer = pointer.operand(0);
        }
        let in_array = variable_type(pointer).is_some_and(|ty| ty.kind() == LLVMArrayTypeKind && is_plain(ty));
        if in_array && !may_be_loose && !casts.to_realigned && self.origin == Origin::AsWritten {
            access.align().max(ty.stride())
        } else {
            access.align()
        }
    }
}

fn variable_type(pointer: api::Value) -> Option<api::Type> {
    match (pointer.kind(), pointer.operation()) {
        (ValueKind::LLVMGlobalVariableValueKind, _) => Some(pointer.value_type()).filter(|ty| ty.is_sized().is_set()),
        (_, Some(LLVMAlloca)) => Some(pointer.allocated_type()),
        _ => None,
    }
}

/// A last member `[]`, `[0]` or `[1]` is the usual way to say that more elements follow the struct.
fn is_flexible(record: api::Type, field: u32) -> bool {
    let ty = record.field(field);
    // clang adds an array of bytes for padding at the end of some structs.
    let is_padding = |later: api::Type| later.kind() == LLVMArrayTypeKind && later.element().describe() == "i8";
    let is_last = (field + 1..record.field_count()).all(|later| is_padding(record.field(later)));
    ty.kind() == LLVMArrayTypeKind && ty.array_length() <= 1 && is_last
}

fn points_at_flexible(pointer: api::Value) -> bool {
    pointer.operation() == Some(LLVMGetElementPtr)
        && pointer.operand_count() == 3
        && pointer.indexed_type().kind() == LLVMStructTypeKind
        && is_flexible(pointer.indexed_type(), pointer.operand(2).integer() as u32)
}
