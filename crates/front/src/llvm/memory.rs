//! Lowers private variables, loads, stores and LLVM's own atomics.
//!
//! clang reads a whole vector to get one component, and reads and writes it to set one. Both are narrowed to the
//! components that the source names, or neighbours that share a vector would seem to race.

use super::addresses::Purpose;
use super::api::{self, AtomicOp::*, Opcode::*, Ordering::*, TypeKind, ValueKind::*};
use super::function::Lowering;
use super::{Lack, Lowered, Origin, types};
use kernlens_ir::{Access, Atomic, Op, Predicate, Scalar, SlotData, Type, Value, Variable, fence, order, scope};

const DECLARE_RECORD: u32 = 1;

impl Lowering<'_> {
    /// Makes a slot whose `Begin` stands in no block until a lifetime marker places it.
    fn new_slot(&mut self, source: api::Value, ty: api::Type, count: u64) -> Value {
        let variable = Variable::temporary(Some(self.unit.debug.layout_type(ty)));
        let size = self.unit.layout.size_of(ty).saturating_mul(count);
        let slot = self.b.function.slots.push(SlotData { size, variable });
        let begin = self.b.function.make(Op::Begin(slot), &[], Type::PTR, self.b.position);
        self.slots.insert(source, (slot, begin));
        begin
    }

    pub fn alloca(&mut self, source: api::Value) -> Lowered<Value> {
        let count = source.operand(0).as_integer().ok_or_else(|| Lack("private arrays of variable length".into()))?;
        Ok(self.new_slot(source, source.allocated_type(), count))
    }

    pub fn copy_parameter(&mut self, param: api::Value, passed: Value, ty: api::Type) {
        let copy = self.new_slot(param, ty, 1);
        let size = self.b.long(self.unit.layout.size_of(ty));
        self.b.push(Op::Copy { target_align: 1, source_align: 1 }, &[copy, passed, size], Type::VOID);
        self.values.insert(param, vec![copy]);
    }

    /// Handles `llvm.lifetime.start` and `llvm.lifetime.end`.
    pub fn lifetime(&mut self, call: api::Value, starts: bool) {
        let variable = call.operand(call.argument_count() - 1);
        // An optimiser may have moved accesses past the markers.
        let slot = self.slots.get(&variable).filter(|_| self.unit.origin == Origin::AsWritten);
        let Some(&(slot, begin)) = slot else { return };
        let is_start = |user: &api::Value| {
            user.operation() == Some(LLVMCall) && user.callee().name().starts_with("llvm.lifetime.start")
        };
        if !starts {
            self.b.push(Op::End(slot), &[], Type::VOID);
        } else if variable.users().filter(is_start).count() == 1 {
            self.b.function.insts[begin].position = self.b.position;
            self.b.function.blocks[self.b.block].insts.push(begin);
        }
    }

    /// Applies the variable declarations that stand before an instruction.
    pub fn name_variables(&mut self, inst: api::Value) {
        let records = std::iter::successors(inst.first_record(), |record| record.next());
        for record in records.filter(|record| record.kind() == DECLARE_RECORD) {
            if let Some(&(slot, _)) = record.value(0).and_then(|address| self.slots.get(&address)) {
                let position = self.position(record.location());
                let variable = self.unit.debug.variable(record.variable());
                let data = &mut self.b.function.slots[slot];
                data.variable = Variable { position, ty: variable.ty.or(data.variable.ty), ..variable };
            }
        }
    }

    fn access(&self, source: api::Value, pointer: api::Value, ty: Type, components: u16) -> Access {
        let align = self.required_align(source, pointer, ty);
        Access { space: types::space(pointer), align, components, volatile: source.is_volatile().is_set() }
    }

    pub fn load(&mut self, source: api::Value) -> Lowered<Vec<Value>> {
        let pointer = source.operand(0);
        let leaves = self.stored_leaves(source.ty())?;
        if let [(_, ty)] = leaves[..]
            && is_merged_back(source)
        {
            self.partial_loads.insert(source);
            return Ok(vec![self.b.constant(ty, 0)]);
        }
        let address = self.address(pointer, Purpose::Read)?;
        if source.ordering() != LLVMAtomicOrderingNotAtomic {
            return Ok(vec![self.push_atomic(Atomic::Load, address, source.ordering(), &[], leaves[0].1)?]);
        }
        let load_leaf = |(offset, ty): (u64, Type)| {
            let stored = if ty.scalar == Scalar::Bool { Type::of(Scalar::I8) } else { ty };
            let mut access =
                self.access(source, pointer, stored, components_used(source).unwrap_or(ty.all_components()));
            access.align = 1 << (u64::from(access.align) | offset).trailing_zeros();
            let address = self.b.offset_by(address, offset);
            let value = self.b.push(Op::Load(access), &[address], stored);
            self.b.cast(value, ty.scalar, false)
        };
        Ok(leaves.into_iter().map(load_leaf).collect())
    }

    fn stored_leaves(&self, ty: api::Type) -> Lowered<Vec<(u64, Type)>> {
        let leaves = types::leaves(self.unit.layout, ty)?;
        if types::odd_width(ty).is_some() || leaves.iter().any(|(_, ty)| ty.is_vector() && ty.scalar == Scalar::Bool) {
            return Err(Lack(format!("values of the LLVM type `{}` in memory", ty.describe())));
        }
        Ok(leaves)
    }

    pub fn store(&mut self, source: api::Value) -> Lowered<()> {
        let (stored, pointer) = (source.operand(0), source.operand(1));
        let leaves = self.stored_leaves(stored.ty())?;
        let address = self.address(pointer, Purpose::Write)?;
        let merges = matches!(stored.operation(), Some(LLVMInsertElement | LLVMShuffleVector))
            && self.partial_loads.contains(&stored.operand(0));
        if merges && stored.opcode() == LLVMInsertElement && stored.operand(2).as_integer().is_none() {
            let (ty, index) = (leaves[0].1, self.value(stored.operand(2))?);
            let subscript =
                Op::Subscript { scale: ty.scalar.bytes().into(), length: ty.components.into(), writes: true };
            let (address, value) =
                (self.b.push(subscript, &[address, index], Type::PTR), self.value(stored.operand(1))?);
            self.b.store(address, value, types::space(pointer), ty.scalar.bytes().min(source.align()));
            return Ok(());
        }
        let parts = self.parts(stored)?;
        if source.ordering() != LLVMAtomicOrderingNotAtomic {
            return self.push_atomic(Atomic::Store, address, source.ordering(), &parts, leaves[0].1).map(drop);
        }
        for ((offset, ty), mut value) in leaves.into_iter().zip(parts) {
            if ty.scalar == Scalar::Bool {
                value = self.b.cast(value, Scalar::I8, false);
            }
            let components = components_set(stored, merges).unwrap_or(u16::MAX) & ty.all_components();
            let mut access = self.access(source, pointer, self.b.type_of(value), components);
            access.align = 1 << (u64::from(access.align) | offset).trailing_zeros();
            let address = self.b.offset_by(address, offset);
            if components != 0 {
                self.b.push(Op::Store(access), &[address, value], Type::VOID);
            }
        }
        Ok(())
    }

    /// Whether an `insertelement` only serves a store that [`Self::store`] turns into one of a single component.
    pub fn is_component_store(&self, insert: api::Value) -> bool {
        self.partial_loads.contains(&insert.operand(0)) && insert.operand(2).as_integer().is_none()
    }

    pub fn atomic(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Vec<Value>> {
        if opcode == LLVMFence {
            let args = [fence::LOCAL | fence::GLOBAL, memory_order(source.ordering()), scope::DEVICE]
                .map(|bits| self.b.int(bits));
            self.b.push(Op::Fence, &args, Type::VOID);
            return Ok(Vec::new());
        }
        let (address, operand) = (self.address(source.operand(0), Purpose::Write)?, self.value(source.operand(1))?);
        let ty = self.b.type_of(operand);
        if opcode == LLVMAtomicCmpXchg {
            let operands =
                [self.value(source.operand(2))?, operand, self.b.int(memory_order(source.failure_ordering()))];
            let old = self.push_atomic(Atomic::CompareExchange, address, source.success_ordering(), &operands, ty)?;
            return Ok(vec![old, self.b.compare(Predicate::Equal, old, operand)]);
        }
        let atomic = match source.atomic_op() {
            LLVMAtomicRMWBinOpXchg => Atomic::Exchange,
            LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpFAdd => Atomic::Add,
            LLVMAtomicRMWBinOpSub | LLVMAtomicRMWBinOpFSub => Atomic::Sub,
            LLVMAtomicRMWBinOpAnd => Atomic::And,
            LLVMAtomicRMWBinOpOr => Atomic::Or,
            LLVMAtomicRMWBinOpXor => Atomic::Xor,
            LLVMAtomicRMWBinOpMax | LLVMAtomicRMWBinOpFMax => Atomic::Max { signed: true },
            LLVMAtomicRMWBinOpMin | LLVMAtomicRMWBinOpFMin => Atomic::Min { signed: true },
            LLVMAtomicRMWBinOpUMax => Atomic::Max { signed: false },
            LLVMAtomicRMWBinOpUMin => Atomic::Min { signed: false },
            other => return Err(Lack(format!("the atomic operation {other:?}"))),
        };
        Ok(vec![self.push_atomic(atomic, address, source.ordering(), &[operand], ty)?])
    }

    fn push_atomic(
        &mut self,
        atomic: Atomic,
        address: Value,
        ordering: api::Ordering,
        operands: &[Value],
        ty: Type,
    ) -> Lowered<Value> {
        if ty.scalar == Scalar::Ptr || ty.is_vector() {
            return Err(Lack("atomic operations on pointers and vectors".into()));
        }
        let args = [&[address, self.b.int(memory_order(ordering)), self.b.int(scope::DEVICE)], operands].concat();
        Ok(self.b.push(Op::Atomic(atomic), &args, ty))
    }
}

fn memory_order(ordering: api::Ordering) -> u64 {
    match ordering {
        LLVMAtomicOrderingAcquire => order::ACQUIRE,
        LLVMAtomicOrderingRelease => order::RELEASE,
        LLVMAtomicOrderingAcquireRelease => order::ACQUIRE_RELEASE,
        LLVMAtomicOrderingSequentiallyConsistent => order::SEQUENTIAL,
        _ => order::RELAXED,
    }
}

fn only_user(value: api::Value) -> Option<api::Value> {
    let mut users = value.users();
    users.next().filter(|_| users.next().is_none())
}

fn shuffle_mask(shuffle: api::Value) -> impl Iterator<Item = (u32, Option<u32>)> {
    (0..shuffle.ty().vector_length()).map(move |index| (index, u32::try_from(shuffle.mask(index)).ok()))
}

/// Whether a load only fetches the components that the store right after it writes back unchanged.
fn is_merged_back(load: api::Value) -> bool {
    let Some(merge) = only_user(load).filter(|_| load.ty().kind() == TypeKind::LLVMVectorTypeKind) else {
        return false;
    };
    let keeps_places = || {
        let length = load.ty().vector_length();
        merge.ty() == load.ty()
            && shuffle_mask(merge).all(|(index, from)| from.is_some_and(|from| from == index || from >= length))
    };
    let merges = merge.opcode() == LLVMInsertElement || (merge.opcode() == LLVMShuffleVector && keeps_places());
    let mut following = std::iter::successors(load.next_instruction(), |inst| inst.next_instruction());
    let next = following.find(|inst| !matches!(inst.opcode(), LLVMInsertElement | LLVMShuffleVector));
    merges
        && merge.operand(0) == load
        && only_user(merge).is_some_and(|store| {
            Some(store) == next && store.opcode() == LLVMStore && store.operand(1) == load.operand(0)
        })
}

/// The components of a loaded vector that are picked out, if it has no other use.
fn components_used(load: api::Value) -> Option<u16> {
    let length = (load.ty().kind() == TypeKind::LLVMVectorTypeKind).then(|| load.ty().vector_length())?;
    let mut used = 0;
    for user in load.users() {
        match user.opcode() {
            LLVMExtractElement => used |= 1 << user.operand(1).as_integer().filter(|&index| index < length.into())?,
            LLVMShuffleVector if user.operand(1) != load => {
                let picked = shuffle_mask(user).filter_map(|(_, from)| from.filter(|&from| from < length));
                // clang reads a 3-vector as four components and drops one before it picks any.
                let narrowed = (length == 4 && shuffle_mask(user).map(|(_, from)| from).eq([0, 1, 2].map(Some)))
                    .then(|| components_used(user))
                    .flatten();
                used |= narrowed.unwrap_or_else(|| picked.fold(0, |bits, from| bits | 1 << from));
            }
            _ => return None,
        }
    }
    (used != 0).then_some(used)
}

/// The components of a stored vector that the source sets, if not all.
fn components_set(stored: api::Value, merges: bool) -> Option<u16> {
    if stored.kind() == LLVMConstantVectorValueKind && stored.ty().vector_length() == 4 {
        // clang widens a 3-vector with an undefined fourth component to store it.
        return matches!(stored.element(3)?.kind(), LLVMUndefValueValueKind | LLVMPoisonValueKind).then_some(0b111);
    }
    match stored.operation()? {
        LLVMInsertElement if merges => Some(1u16.unbounded_shl(stored.operand(2).as_integer()?.min(16) as u32)),
        LLVMShuffleVector => {
            let length = stored.operand(0).ty().vector_length();
            let pads = matches!(stored.operand(1).kind(), LLVMUndefValueValueKind | LLVMPoisonValueKind);
            let is_spare =
                |index, from: Option<u32>| pads && length == 3 && index == 3 && from.is_none_or(|from| from == 3);
            let set = shuffle_mask(stored)
                .filter(|&(index, from)| if merges { from != Some(index) } else { !is_spare(index, from) });
            Some(set.fold(0, |bits, (index, _)| bits | 1 << index))
        }
        _ => None,
    }
}
