//! Lowers private variables, loads, stores and LLVM's own atomics.

use super::addresses::Purpose;
use super::api::{self, AtomicOp::*, Opcode::*, Ordering::*, TypeKind};
use super::function::Lowering;
use super::{Lack, Lowered, Origin, types};
use kernlens_ir::{
    Access, Atomic, Binary, Combine, Op, Predicate, Scalar, Slot, SlotData, Space, Type, Value, Variable, fence, order,
    scope,
};

const DECLARE_RECORD: u32 = 1;

fn is_start(user: api::Value) -> bool {
    user.operation() == Some(LLVMCall) && user.callee().name().starts_with("llvm.lifetime.start")
}

fn is_spill(user: api::Value) -> bool {
    user.operation() == Some(LLVMStore) && user.operand(0).kind() == api::ValueKind::LLVMArgumentValueKind
}

/// The entry of a class's table that locates a virtual base. clang reads it as if the table were private.
fn is_base_offset(pointer: api::Value) -> bool {
    pointer.operation() == Some(LLVMGetElementPtr)
        && types::space(pointer) == Space::Private
        && pointer.operand(0).operation() == Some(LLVMLoad)
        && pointer.operand(1).as_integer().is_some_and(|_| pointer.operand(1).signed_integer() <= -24)
        && pointer.indexed_type().describe() == "i8"
}

/// The size of an integer that fills 3, 5, 6 or 7 bytes, as packed bit-fields do.
fn odd_bytes(ty: api::Type) -> Option<u8> {
    let bits = types::odd_width(ty).filter(|_| ty.kind() == TypeKind::LLVMIntegerTypeKind)?;
    (bits < 64 && bits.is_multiple_of(8)).then_some(bits as u8 / 8)
}

impl Lowering<'_> {
    /// Makes a slot whose `Begin` stands in no block until a lifetime marker places it.
    fn new_slot(&mut self, source: api::Value, ty: api::Type, count: u64) -> Value {
        let variable = Variable::temporary(Some(self.unit.debug.layout_type(ty)));
        let size = self.unit.layout.size_of(ty).saturating_mul(count);
        let slot = self.b.function.slots.push(SlotData::new(size, variable));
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
        let slot = self.slots.get(&variable).filter(|_| self.origin == Origin::AsWritten);
        let Some(&(slot, begin)) = slot else { return };

        if !starts {
            self.b.push(Op::End(slot), &[], Type::VOID);
        } else if variable.users().filter(|&user| is_start(user)).count() == 1 {
            self.b.function.insts[begin].position = self.b.position;
            self.b.function.blocks[self.b.block].insts.push(begin);
        }
    }

    /// Applies the variable declarations that stand before an instruction.
    pub fn declare_variables(&mut self, inst: api::Value, is_in_entry: bool) {
        let records = std::iter::successors(inst.first_record(), |record| record.next());
        for record in records.filter(|record| record.kind() == DECLARE_RECORD) {
            if let Some((address, &(slot, begin))) =
                record.value(0).and_then(|address| Some((address, self.slots.get(&address)?)))
            {
                let position = self.position(record.location());
                let variable = self.unit.debug.variable(record.variable());
                let data = &mut self.b.function.slots[slot];
                data.variable = Variable { position, ty: variable.ty.or(data.variable.ty), ..variable };
                // Without markers, nothing says where the promise of an inner block ends.
                let has_scope = self.unit.origin == Origin::AsWritten
                    || address.users().any(|user| is_start(user) || is_spill(user));
                data.is_restrict = has_scope && self.unit.debug.is_restrict(record.variable());
                if !is_in_entry
                    && self.origin == Origin::AsWritten
                    && address.operation() == Some(LLVMAlloca)
                    && !address.users().any(is_start)
                {
                    self.forget(address, slot, begin);
                }
            }
        }
    }

    /// Unsets a variable whose declaration is reached again. clang marks no lifetime for one near a label.
    fn forget(&mut self, variable: api::Value, slot: Slot, address: Value) {
        if let Ok(ty) = types::lower(variable.allocated_type())
            && ty.scalar != Scalar::Bool
        {
            let unset = self.b.push(Op::Unset, &[], ty);
            return self.b.store(address, unset, Space::Private, 1);
        }
        let data = self.b.function.slots[slot].clone();
        let (size, fresh) = (self.b.long(data.size), self.b.function.slots.push(data));
        let source = self.b.push(Op::Begin(fresh), &[], Type::PTR);
        self.b.push(Op::Copy { target_align: 1, source_align: 1 }, &[address, source, size], Type::VOID);
        self.b.push(Op::End(fresh), &[], Type::VOID);
    }

    fn access(&self, source: api::Value, pointer: api::Value, ty: Type, offset: u64) -> Access {
        let align = 1 << (u64::from(self.required_align(source, pointer, ty)) | offset).trailing_zeros();
        Access {
            space: if ty == Type::I64 && is_base_offset(pointer) { Space::Generic } else { types::space(pointer) },
            align,
            components: ty.all_components(),
            volatile: source.is_volatile().is_set(),
        }
    }

    pub fn load(&mut self, source: api::Value) -> Lowered<Vec<Value>> {
        let pointer = source.operand(0);
        if let Some(bytes) = odd_bytes(source.ty()) {
            return self.load_bytes(source, bytes).map(|value| vec![value]);
        }
        let leaves = self.stored_leaves(source.ty())?;
        // The store that sets a component comes at most three instructions after the load of its vector.
        let mut following = std::iter::successors(source.next_instruction(), |inst| inst.next_instruction()).take(3);
        let is_merged = source.ty().kind() == TypeKind::LLVMVectorTypeKind
            && following.any(|inst| inst.opcode() == LLVMStore && inst.operand(1) == pointer);
        let address = self.address(pointer, if is_merged { Purpose::Write } else { Purpose::Read })?;
        self.merged_address = is_merged.then_some((pointer, address));
        if source.ordering() != LLVMAtomicOrderingNotAtomic {
            return Ok(vec![self.push_atomic(Atomic::Load, address, source.ordering(), &[], leaves[0].1)?]);
        }
        let load_leaf = |(offset, ty): (u64, Type)| {
            let stored = if ty.scalar == Scalar::Bool { Type::of(Scalar::I8) } else { ty };
            let access = self.access(source, pointer, stored, offset);
            let address = self.b.offset_by(address, offset);
            let value = self.b.push(Op::Load(access), &[address], stored);
            self.b.cast(value, ty.scalar, false)
        };
        Ok(leaves.into_iter().map(load_leaf).collect())
    }

    fn load_bytes(&mut self, load: api::Value, count: u8) -> Lowered<Value> {
        let (pointer, ty) = (load.operand(0), types::lower(load.ty())?);
        let (address, stored) = (self.address(pointer, Purpose::Read)?, Type::vector(Scalar::I8, count));
        let loaded = self.b.load(address, stored, types::space(pointer), load.align());
        let mut bytes = self.b.components(loaded);
        bytes.resize(ty.stride() as usize, self.b.constant(stored.element(), 0));
        let bytes = self.b.build(&bytes);
        Ok(self.b.bitcast(bytes, ty))
    }

    fn store_bytes(&mut self, store: api::Value, count: u8) -> Lowered<()> {
        let (value, pointer) = (self.value(store.operand(0))?, store.operand(1));
        let bytes = self.b.bitcast(value, Type::vector(Scalar::I8, self.b.type_of(value).stride() as u8));
        let bytes = self.b.components(bytes);
        let (address, kept) = (self.address(pointer, Purpose::Write)?, self.b.build(&bytes[..count.into()]));
        self.b.store(address, kept, types::space(pointer), store.align());
        Ok(())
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
        if let Some(bytes) = odd_bytes(stored.ty()) {
            return self.store_bytes(source, bytes);
        }
        let leaves = self.stored_leaves(stored.ty())?;
        let address = match self.merged_address.take() {
            Some((loaded_from, address)) if loaded_from == pointer => address,
            _ => self.address(pointer, Purpose::Write)?,
        };
        let parts = self.parts(stored)?;
        if source.ordering() != LLVMAtomicOrderingNotAtomic {
            return self.push_atomic(Atomic::Store, address, source.ordering(), &parts, leaves[0].1).map(drop);
        }
        for ((offset, ty), mut value) in leaves.into_iter().zip(parts) {
            if ty.scalar == Scalar::Bool {
                value = self.b.cast(value, Scalar::I8, false);
            }
            let access = self.access(source, pointer, self.b.type_of(value), offset);
            let address = self.b.offset_by(address, offset);
            self.b.push(Op::Store(access), &[address, value], Type::VOID);
        }
        Ok(())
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
        if source.atomic_op() == LLVMAtomicRMWBinOpNand {
            return Ok(vec![self.nand(address, operand, source.ordering())?]);
        }
        let atomic = match source.atomic_op() {
            LLVMAtomicRMWBinOpXchg => Atomic::Exchange,
            LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpFAdd => Atomic::Combine(Combine::Add),
            LLVMAtomicRMWBinOpSub | LLVMAtomicRMWBinOpFSub => Atomic::Combine(Combine::Sub),
            LLVMAtomicRMWBinOpAnd => Atomic::Combine(Combine::And),
            LLVMAtomicRMWBinOpOr => Atomic::Combine(Combine::Or),
            LLVMAtomicRMWBinOpXor => Atomic::Combine(Combine::Xor),
            LLVMAtomicRMWBinOpMax | LLVMAtomicRMWBinOpFMax => Atomic::Combine(Combine::Max { signed: true }),
            LLVMAtomicRMWBinOpMin | LLVMAtomicRMWBinOpFMin => Atomic::Combine(Combine::Min { signed: true }),
            LLVMAtomicRMWBinOpUMax => Atomic::Combine(Combine::Max { signed: false }),
            LLVMAtomicRMWBinOpUMin => Atomic::Combine(Combine::Min { signed: false }),
            other => return Err(Lack(format!("the atomic operation {other:?}"))),
        };
        Ok(vec![self.push_atomic(atomic, address, source.ordering(), &[operand], ty)?])
    }

    fn nand(&mut self, address: Value, operand: Value, ordering: api::Ordering) -> Lowered<Value> {
        let ty = self.b.type_of(operand);
        let first = self.push_atomic(Atomic::Load, address, LLVMAtomicOrderingMonotonic, &[], ty)?;
        let [order, device, relaxed] =
            [memory_order(ordering), scope::DEVICE, order::RELAXED].map(|bits| self.b.int(bits));
        let [old] = self.b.repeat([first], |b, [expected]| {
            let both = b.binary(Binary::And, expected, operand);
            let args = [address, order, device, b.binary_by(Binary::Xor, both, ty.scalar.ones()), expected, relaxed];
            let found = b.push(Op::Atomic(Atomic::CompareExchange), &args, ty);
            (b.compare(Predicate::NotEqual, found, expected), [found])
        });
        Ok(old)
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
