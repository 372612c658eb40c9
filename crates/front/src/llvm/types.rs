//! LLVM's types as ours.

use super::api::{self, TypeKind::*};
use super::{Lack, Lowered};
use kernlens_ir::{Scalar, Space, Type};

/// The most scalars and vectors that an aggregate in registers may have.
const MAX_LEAVES: u64 = 1024;

/// An integer of an odd width, which only optimisers make, is held zero-extended in the next wider type.
pub fn lower(ty: api::Type) -> Lowered<Type> {
    let lack = || Lack(format!("values of the LLVM type `{}`", ty.describe()));
    Ok(Type::of(match ty.kind() {
        LLVMVoidTypeKind => Scalar::Void,
        LLVMHalfTypeKind => Scalar::F16,
        LLVMFloatTypeKind => Scalar::F32,
        LLVMDoubleTypeKind => Scalar::F64,
        LLVMPointerTypeKind => Scalar::Ptr,
        LLVMTargetExtTypeKind if matches!(&*ty.target_name(), "spirv.Image" | "spirv.Pipe") => Scalar::Ptr,
        LLVMTargetExtTypeKind => Scalar::I64,
        LLVMIntegerTypeKind if ty.bits() == 1 => Scalar::Bool,
        LLVMIntegerTypeKind => Scalar::integer(ty.bits().next_power_of_two().max(8)).ok_or_else(lack)?,
        LLVMVectorTypeKind => {
            let scalar = lower(ty.element())?.scalar;
            if scalar == Scalar::Ptr || ty.vector_length() > Type::MAX_COMPONENTS.into() {
                return Err(lack());
            }
            return Ok(Type::vector(scalar, ty.vector_length() as u8));
        }
        _ => return Err(lack()),
    }))
}

/// The width of an integer type or of a vector's integers, if it is not one of ours.
pub fn odd_width(ty: api::Type) -> Option<u32> {
    let ty = if ty.kind() == LLVMVectorTypeKind { ty.element() } else { ty };
    (ty.kind() == LLVMIntegerTypeKind && Scalar::integer(ty.bits()).is_none()).then(|| ty.bits())
}

pub fn space(pointer: api::Value) -> Space {
    match pointer.ty().address_space() {
        0 => Space::Private,
        2 => Space::Constant,
        3 => Space::Local,
        4 => Space::Generic,
        _ => Space::Global,
    }
}

pub fn is_aggregate(ty: api::Type) -> bool {
    matches!(ty.kind(), LLVMStructTypeKind | LLVMArrayTypeKind)
}

/// The number of fields or elements; zero for a scalar.
pub fn part_count(ty: api::Type) -> u64 {
    match ty.kind() {
        LLVMStructTypeKind => ty.field_count().into(),
        LLVMArrayTypeKind => ty.array_length(),
        LLVMVectorTypeKind => ty.vector_length().into(),
        _ => 0,
    }
}

/// The offset and type of a field or element.
pub fn part(layout: api::DataLayout, ty: api::Type, index: u32) -> (u64, api::Type) {
    match ty.kind() {
        LLVMStructTypeKind => (layout.field_offset(ty, index), ty.field(index)),
        _ => (u64::from(index) * layout.size_of(ty.element()), ty.element()),
    }
}

/// The scalars and vectors that a value of this type is held in, with their offsets.
pub fn leaves(layout: api::DataLayout, ty: api::Type) -> Lowered<Vec<(u64, Type)>> {
    if !is_aggregate(ty) {
        return Ok(vec![(0, lower(ty)?)]);
    }
    let mut found = Vec::new();
    for index in 0..part_count(ty) {
        if found.len() as u64 > MAX_LEAVES || index > MAX_LEAVES {
            return Err(Lack(format!("values of the LLVM type `{}`", ty.describe())));
        }
        let (start, part) = part(layout, ty, index as u32);
        found.extend(leaves(layout, part)?.into_iter().map(|(offset, leaf)| (start + offset, leaf)));
    }
    Ok(found)
}
