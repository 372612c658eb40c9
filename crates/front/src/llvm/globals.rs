//! Variables outside private memory, and the bytes that they start with.

use super::api::{self, Opcode::*, TypeKind, ValueKind::*};
use super::{Lack, Lowered, Unit, types};
use kernlens_ir::{Global, GlobalId, Relocation, Space, Variable};

/// The module's variables, without the lists that LLVM keeps as variables.
pub fn variables(module: api::Module) -> impl Iterator<Item = api::Value> {
    module.globals().filter(|global| !global.name().starts_with("llvm."))
}

pub fn lower(unit: &mut Unit, source: api::Value) -> Lowered<Global> {
    let ty = source.value_type();
    let is_sized = ty.is_sized().is_set();
    let variable = match unit.source.attached(source, "dbg") {
        Some(node) => unit.debug.variable(node.global_variable()),
        None => {
            // clang calls a kernel's variable `kernel.name`, and its own constants `.str` or `__const.kernel.name`.
            let symbol = source.name();
            let name = if symbol.starts_with(['.', '_']) { "" } else { symbol.rsplit('.').next().unwrap_or_default() };
            Variable { name: name.into(), ..Variable::temporary(is_sized.then(|| unit.debug.layout_type(ty))) }
        }
    };
    let space = match types::space(source) {
        Space::Private | Space::Generic => Space::Global,
        space => space,
    };
    let mut global = Global {
        variable,
        space,
        size: if is_sized { unit.layout.size_of(ty) } else { 0 },
        read_only: space == Space::Constant || source.is_constant_global().is_set(),
        // C++ names it when it registers a destructor, which is never run.
        is_defined: !source.is_declaration().is_set() || source.name() == "__dso_handle",
        initial: Vec::new(),
        relocations: Vec::new(),
    };
    if let Some(initializer) = source.initializer() {
        write_constant(unit, &mut global, 0, initializer)?;
    }
    Ok(global)
}

fn write_constant(unit: &Unit, global: &mut Global, offset: u64, constant: api::Value) -> Lowered<()> {
    let ty = constant.ty();
    if constant.is_zero().is_set() || matches!(constant.kind(), LLVMUndefValueValueKind | LLVMPoisonValueKind) {
        return Ok(());
    }
    if types::part_count(ty) > 0 {
        return (0..types::part_count(ty) as u32).try_for_each(|index| {
            let part = constant.element(index).ok_or_else(unknown_initialiser)?;
            write_constant(unit, global, offset + types::part(unit.layout, ty, index).0, part)
        });
    }
    let (target, bits) = evaluate(unit, constant)?;
    global.relocations.extend(target.map(|target| Relocation { offset, target }));
    let (start, size) = (offset as usize, unit.layout.size_of(ty).min(8) as usize);
    global.initial.resize(global.initial.len().max(start + size), 0);
    global.initial[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    Ok(())
}

fn unknown_initialiser() -> Lack {
    Lack("this kind of initialiser for a program-scope variable".into())
}

/// The bits of a scalar number.
pub fn number_bits(unit: &Unit, constant: api::Value) -> Option<u64> {
    if constant.kind() == LLVMConstantFPValueKind && constant.ty().kind() != TypeKind::LLVMVectorTypeKind {
        let bits = unit.layout.size_of(constant.ty()) as u32 * 8;
        return constant.bitcast(unit.source.context().int_type(bits)).as_integer();
    }
    constant.as_integer()
}

/// A scalar constant as a number, to which the address of a global may have to be added.
fn evaluate(unit: &Unit, constant: api::Value) -> Lowered<(Option<GlobalId>, u64)> {
    if let Some(bits) = number_bits(unit, constant) {
        return Ok((None, bits));
    }
    match (constant.kind(), constant.operation()) {
        // Nothing calls through a function's address: clang calls a block directly.
        (LLVMConstantPointerNullValueKind | LLVMFunctionValueKind, _) => Ok((None, 0)),
        (LLVMGlobalVariableValueKind, _) => Ok((unit.globals.get(&constant).copied(), 0)),
        (_, Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMIntToPtr | LLVMPtrToInt))
            if unit.layout.size_of(constant.ty()) == 8 =>
        {
            evaluate(unit, constant.operand(0))
        }
        (_, Some(LLVMGetElementPtr)) => {
            let (target, mut offset) = evaluate(unit, constant.operand(0))?;
            let mut ty = constant.indexed_type();
            for operand in 1..constant.operand_count() {
                let index = constant.operand(operand);
                let index =
                    index.as_integer().map(|_| index.signed_integer() as u64).ok_or_else(unknown_initialiser)?;
                let step;
                (step, ty) = match ty.kind() {
                    _ if operand == 1 => (index.wrapping_mul(unit.layout.size_of(ty)), ty),
                    TypeKind::LLVMStructTypeKind => types::part(unit.layout, ty, index as u32),
                    _ => (index.wrapping_mul(unit.layout.size_of(ty.element())), ty.element()),
                };
                offset = offset.wrapping_add(step);
            }
            Ok((target, offset))
        }
        _ => Err(unknown_initialiser()),
    }
}
