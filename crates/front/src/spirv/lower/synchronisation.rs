//! Lowers barriers, fences and atomics.

use super::LLVM_BACK_END;
use super::addresses::Purpose;
use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, invalid, lack};
use kernlens_ir::{
    self as ir, Atomic, Binary, Combine, Group, Predicate, Scalar, Space, Type, Value, fence, order, scope,
};
use spirv::{MemorySemantics as Semantics, Op, Scope, SourceLanguage};

/// By SPIR-V's number for each.
const SCOPES: [u64; 5] = [scope::ALL_DEVICES, scope::DEVICE, scope::WORK_GROUP, scope::SUB_GROUP, scope::WORK_ITEM];
/// The last that is present wins.
const ORDERS: [(Semantics, u64); 4] = [
    (Semantics::ACQUIRE, order::ACQUIRE),
    (Semantics::RELEASE, order::RELEASE),
    (Semantics::ACQUIRE_RELEASE, order::ACQUIRE_RELEASE),
    (Semantics::SEQUENTIALLY_CONSISTENT, order::SEQUENTIAL),
];
const FENCES: [(Semantics, u64); 3] = [
    (Semantics::WORKGROUP_MEMORY, fence::LOCAL),
    (Semantics::CROSS_WORKGROUP_MEMORY, fence::GLOBAL),
    (Semantics::IMAGE_MEMORY, fence::IMAGE),
];

fn operation(op: Op) -> Option<Atomic> {
    Some(Atomic::Combine(match op {
        Op::AtomicLoad => return Some(Atomic::Load),
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => return Some(Atomic::Exchange),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => return Some(Atomic::CompareExchange),
        Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => Combine::Add,
        Op::AtomicISub | Op::AtomicIDecrement => Combine::Sub,
        Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => Combine::Min { signed: op != Op::AtomicUMin },
        Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => Combine::Max { signed: op != Op::AtomicUMax },
        Op::AtomicAnd => Combine::And,
        Op::AtomicOr => Combine::Or,
        Op::AtomicXor => Combine::Xor,
        _ => return None,
    }))
}

impl<'a> Lowering<'a, '_> {
    /// The work-items that an execution scope names.
    pub fn group_of(&self, scope: Id) -> Result<Group> {
        match Scope::from_u32(self.tables.constants.integer(scope)? as u32) {
            Some(Scope::Workgroup) => Ok(Group::WorkGroup),
            Some(Scope::Subgroup) => Ok(Group::SubGroup),
            // It gives a barrier's memory scope in both places.
            Some(Scope::Device | Scope::CrossDevice) if self.is_from_clang_22() => Ok(Group::WorkGroup),
            _ => Err(invalid("OpenCL allows only Workgroup and Subgroup as execution scopes")),
        }
    }

    /// Scopes and semantics need not be constant in kernels, and are not when they pass through a function.
    fn memory_scope(&mut self, id: Id) -> Result<Value> {
        if let Some(known) = self.tables.constants.bits(id) {
            let scope = SCOPES.get(known as usize).ok_or_else(|| invalid(format!("{known} is no scope of OpenCL")))?;
            return Ok(self.b.int(*scope));
        }
        let (given, device) = (self.integer(id, Scalar::I32)?, self.b.int(scope::DEVICE));
        Ok(SCOPES.into_iter().zip(0..).fold(device, |otherwise, (scope, number)| {
            let (is_it, scope) = (self.b.compare_with(Predicate::Equal, given, number), self.b.int(scope));
            self.b.select(is_it, scope, otherwise)
        }))
    }

    /// Takes the meaning of each bit of the semantics that is set: of them all if `joins`, or else of the last.
    fn decode(&mut self, semantics: Id, meanings: &[(Semantics, u64)], joins: bool) -> Result<Value> {
        if let Some(known) = self.tables.constants.bits(semantics) {
            let present = meanings.iter().filter(|(bit, _)| known & u64::from(bit.bits()) != 0);
            return Ok(self.b.int(present.fold(0, |earlier, (_, meaning)| meaning | if joins { earlier } else { 0 })));
        }
        let (given, none) = (self.integer(semantics, Scalar::I32)?, self.b.int(0));
        Ok(meanings.iter().fold(none, |earlier, &(bit, meaning)| {
            let bit = self.b.binary_by(Binary::And, given, bit.bits().into());
            let is_set = self.b.compare_with(Predicate::NotEqual, bit, 0);
            let meaning = if joins { self.b.binary_by(Binary::Or, earlier, meaning) } else { self.b.int(meaning) };
            self.b.select(is_set, meaning, earlier)
        }))
    }

    /// Whether the source is OpenCL C 1.x, which has no orders or scopes.
    fn is_legacy_source(&self) -> bool {
        matches!(self.tables.annotations.source, Some((language, ..200_000)) if language == SourceLanguage::OpenCL_C as u32)
    }

    /// Whether LLVM's own back end wrote the module, in a version that is known to stray from the specification.
    pub fn is_from_clang_22(&self) -> bool {
        matches!(self.tables.generator, (LLVM_BACK_END, ..=22))
    }

    fn is_relaxed(&self, order: Value) -> bool {
        self.b.function.constant(order) == Some(order::RELAXED)
    }

    pub fn barrier(&mut self, inst: Instruction) -> Result<()> {
        let first = usize::from(inst.op == Op::ControlBarrier);
        let (scope, semantics) = (self.memory_scope(inst.word(first)?)?, inst.word(first + 1)?);
        let flags = self.decode(semantics, &FENCES, true)?;
        if inst.op == Op::ControlBarrier {
            self.b.push(ir::Op::Barrier(self.group_of(inst.word(0)?)?), &[flags, scope], Type::VOID);
            return Ok(());
        }
        let mut order = self.decode(semantics, &ORDERS, false)?;
        // Some producers give `mem_fence` no order.
        if self.is_legacy_source() && self.is_relaxed(order) {
            order = self.b.int(order::ACQUIRE_RELEASE);
        }
        self.b.push(ir::Op::Fence, &[flags, order, scope], Type::VOID);
        Ok(())
    }

    pub fn atomic_store(&mut self, inst: Instruction) -> Result<()> {
        let [pointer, scope, semantics] = inst.words()?;
        let value = if inst.op == Op::AtomicStore { self.value(inst.word(3)?)? } else { self.b.int(0) };
        let (address, order) = (self.address(pointer, Purpose::Write)?, self.decode(semantics, &ORDERS, false)?);
        let args = [address, order, self.memory_scope(scope)?, value];
        self.b.push(ir::Op::Atomic(Atomic::Store), &args, self.b.type_of(value));
        Ok(())
    }

    /// Those that the source asked for, where the module says less.
    fn order_and_scope(&mut self, atomic: Atomic, pointer: Id, scope: Id, semantics: Id) -> Result<(Value, Value)> {
        let given = [scope, semantics].map(|id| self.tables.constants.bits(id));
        let default_order = Some(Semantics::SEQUENTIALLY_CONSISTENT.bits().into());
        // It writes the order and the scope of `atomic_load_explicit` in each other's place, with OpenCL C's numbers.
        if self.is_from_clang_22() && atomic == Atomic::Load && given != [Some(Scope::Device as u64), default_order] {
            let order = self.integer(scope, Scalar::I32)?;
            let is_default = given[1] == default_order;
            return Ok((
                order,
                if is_default { self.b.int(scope::DEVICE) } else { self.integer(semantics, Scalar::I32)? },
            ));
        }
        let (order, scope) = (self.decode(semantics, &ORDERS, false)?, self.memory_scope(scope)?);
        let (is_relaxed, device) = (self.is_relaxed(order), self.b.int(scope::DEVICE));
        let is_of_group = given[0] == Some(Scope::Workgroup as u64);
        // Producers write the atomics of OpenCL C 1.x as relaxed ones of work-group scope, though they are atomic for
        // the whole device. In later versions of the language, only their pointer tells: those of C11 are generic.
        let may_be_legacy = self.is_legacy_source() || (is_of_group && self.space(pointer)? != Space::Generic);
        Ok(match atomic {
            Atomic::Load => (order, scope),
            _ if is_relaxed && may_be_legacy => (self.b.int(order::LEGACY), device),
            // Its defaults for these are the weakest, not the strongest, and look the same as what was asked for.
            Atomic::Exchange | Atomic::Combine(_) if self.is_from_clang_22() && is_of_group => {
                (if is_relaxed { self.b.int(order::SEQUENTIAL) } else { order }, device)
            }
            _ => (order, scope),
        })
    }

    pub fn atomic(&mut self, inst: Instruction<'a>) -> Result<Option<Value>> {
        let Some(atomic) = operation(inst.op) else { return Ok(None) };
        let [_, _, pointer, scope, semantics] = inst.words()?;
        let is_flag = inst.op == Op::AtomicFlagTestAndSet;
        let ty = if is_flag { Type::I32 } else { self.result_type(inst)? };
        if ty == Type::PTR {
            return Err(lack("atomic operations on pointers"));
        }
        let address = self.address(pointer, if atomic == Atomic::Load { Purpose::Read } else { Purpose::Write })?;
        let (order, scope) = self.order_and_scope(atomic, pointer, scope, semantics)?;
        let is_legacy = self.b.function.constant(order) == Some(order::LEGACY);
        let operands = match (atomic, inst.op) {
            (Atomic::Load, _) => Vec::new(),
            (_, Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicFlagTestAndSet) => vec![self.b.constant(ty, 1)],
            (Atomic::CompareExchange, _) => {
                let failure_order = if is_legacy { order } else { self.decode(inst.word(5)?, &ORDERS, false)? };
                vec![self.value(inst.word(6)?)?, self.value(inst.word(7)?)?, failure_order]
            }
            _ => vec![self.value(inst.word(5)?)?],
        };
        let old = self.b.push(ir::Op::Atomic(atomic), &[vec![address, order, scope], operands].concat(), ty);
        Ok(Some(if is_flag { self.b.compare_with(Predicate::NotEqual, old, 0) } else { old }))
    }
}
