//! Lowers private variables, loads, stores, copies and the casts of pointers.

use super::addresses::{Purpose, is_chain};
use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::constants::Constant;
use crate::spirv::error::{Result, require};
use crate::spirv::tables::FunctionText;
use kernlens_ir::{self as ir, Access, Binary, Scalar, SlotData, Space, Type, Value, Variable};
use rustc_hash::FxHashMap;
use spirv::{FunctionParameterAttribute as Attribute, MemoryAccess, Op, StorageClass};

/// A constant of more parts than this is copied from memory, rather than stored part by part.
const MAX_STORED_PARTS: u64 = 64;

pub fn count_lifetime_starts(text: &FunctionText) -> FxHashMap<Id, usize> {
    let (mut sources, mut counts) = (FxHashMap::default(), FxHashMap::default());
    for inst in text.instructions() {
        let variable = |id| sources.get(&id).copied().unwrap_or(id);
        match (inst.op, inst.operands) {
            (Op::Bitcast, &[_, id, source]) => _ = sources.insert(id, variable(source)),
            (Op::LifetimeStart, &[pointer, ..]) => *counts.entry(variable(pointer)).or_default() += 1,
            _ => {}
        }
    }
    counts
}

/// What the optional operands of an access say.
#[derive(Clone, Copy)]
struct Promises {
    align: Option<u32>,
    volatile: bool,
}

impl Promises {
    /// Also returns the words after them.
    fn read(words: &[u32]) -> Result<(Self, &[u32])> {
        let mask = MemoryAccess::from_bits_retain(words.first().copied().unwrap_or(0));
        let align = words.get(1).copied().filter(|_| mask.contains(MemoryAccess::ALIGNED));
        require(align.is_none_or(u32::is_power_of_two), "an alignment is no power of two")?;
        let without_operand = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let rest = words.get(1 + mask.difference(without_operand).bits().count_ones() as usize..).unwrap_or_default();
        Ok((Self { align, volatile: mask.contains(MemoryAccess::VOLATILE) }, rest))
    }
}

/// How a value lies in memory, where a Boolean takes a byte.
fn access(ty: Type, space: Space, align: u32, offset: u64, volatile: bool) -> (Type, Access) {
    let stored = if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I8) } else { ty };
    let align = 1 << (u64::from(align) | offset).trailing_zeros();
    (stored, Access { space, align, components: ty.all_components(), volatile })
}

impl<'a> Lowering<'a, '_> {
    pub fn memory(&mut self, inst: Instruction<'a>) -> Result<Option<Vec<Value>>> {
        Ok(Some(vec![match inst.op {
            Op::Load => return self.load(inst).map(Some),
            Op::Variable => self.variable(inst)?,
            op if is_chain(op) => self.access_chain(inst)?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                self.packed.extend(self.packed.contains(&inst.word(2)?).then_some(inst.word(1)?));
                self.value(inst.word(2)?)?
            }
            Op::GenericCastToPtrExplicit => {
                let name = match inst.choice(3, StorageClass::from_u32)? {
                    StorageClass::Function => "__to_private",
                    StorageClass::Workgroup => "__to_local",
                    _ => "__to_global",
                };
                self.builtin_of(name, &[inst.word(2)?], false, Type::PTR)?
            }
            Op::GenericPtrMemSemantics => {
                let flags = self.builtin_of("get_fence", &[inst.word(2)?], false, Type::I32)?;
                // SPIR-V has the same two bits, higher up.
                self.b.binary_by(Binary::ShiftLeft, flags, 8)
            }
            Op::PtrDiff => {
                let size = self.types.size(self.pointee(inst.word(2)?)?)?;
                let [a, b] = self.operands(inst)?.map(|pointer| self.b.coerce(pointer, Type::I64));
                let bytes = self.b.binary(Binary::Sub, a, b);
                let count = self.b.binary_by(Binary::SignedDiv, bytes, size.max(1));
                self.b.cast(count, self.result_type(inst)?.scalar, true)
            }
            Op::SizeOf => self.b.constant(self.result_type(inst)?, self.types.size(self.pointee(inst.word(2)?)?)?),
            _ => return Ok(None),
        }]))
    }

    /// Makes a slot whose `Begin` stands in no block, so it lives as long as the function unless a marker places it.
    fn slot(&mut self, size: u64, variable: Variable) -> (ir::Slot, Value) {
        let slot = self.b.function.slots.push(SlotData::new(size, variable));
        (slot, self.b.function.make(ir::Op::Begin(slot), &[], Type::PTR, self.b.position))
    }

    pub fn temporary(&mut self, size: u64) -> Value {
        self.slot(size, Variable::temporary(None)).1
    }

    /// A temporary that holds a value.
    pub fn spill(&mut self, id: Id) -> Result<Value> {
        let copy = self.temporary(self.types.size(self.type_of(id)?)?);
        self.store_value(copy, id, Space::Private, 1, false).map(|()| copy)
    }

    fn named_slot(&mut self, id: Id, ty: Id) -> Result<Value> {
        // clang calls the variable of a parameter `name.addr`, and LLVM adds other suffixes.
        let name = self.tables.annotations.name(id).split('.').next().unwrap_or_default().into();
        let variable = Variable { name, ty: self.unit.debug.layout_type(ty), position: self.b.position };
        let slot = self.slot(self.types.size(ty)?, variable);
        self.slots.insert(id, slot);
        Ok(slot.1)
    }

    fn variable(&mut self, inst: Instruction) -> Result<Value> {
        let [pointer_type, id] = inst.words()?;
        let address = self.named_slot(id, self.types.pointer(pointer_type)?.1)?;
        if let Some(&initialiser) = inst.operands.get(3) {
            self.lifetime_starts.remove(&id);
            self.store_value(address, initialiser, Space::Private, 1, false)?;
        }
        Ok(address)
    }

    pub fn copy_parameter(&mut self, id: Id, passed: Value, ty: Id) -> Result<Value> {
        let (copy, size) = (self.named_slot(id, ty)?, self.b.long(self.types.size(ty)?));
        self.lifetime_starts.remove(&id);
        self.b.push(ir::Op::Copy { target_align: 1, source_align: 1 }, &[copy, passed, size], Type::VOID);
        Ok(copy)
    }

    pub fn lifetime(&mut self, inst: Instruction) -> Result<()> {
        let variable = self.uncast(inst.word(0)?);
        // An optimiser may have moved accesses past the markers.
        let is_marked = self.is_as_written && self.lifetime_starts.get(&variable) == Some(&1);
        let Some(&(slot, begin)) = self.slots.get(&variable).filter(|_| is_marked) else { return Ok(()) };
        if inst.op == Op::LifetimeStop {
            self.b.push(ir::Op::End(slot), &[], Type::VOID);
        } else {
            self.b.function.insts[begin].position = self.b.position;
            self.b.function.blocks[self.b.block].insts.push(begin);
        }
        Ok(())
    }

    /// Without a promise, a pointer must be aligned as its type is.
    fn align(&self, pointer: Id, promises: Promises) -> Result<u32> {
        let natural = if self.packed.contains(&pointer) { 1 } else { self.types.get(self.pointee(pointer)?)?.align };
        Ok(promises.align.unwrap_or(natural as u32))
    }

    fn load(&mut self, inst: Instruction) -> Result<Vec<Value>> {
        let ([ty, _, pointer], (promises, _)) = (inst.words()?, Promises::read(inst.rest(3))?);
        if let Some(answer) = self.query(pointer)? {
            return Ok(vec![answer]);
        }
        let is_merged = self.types.lower(ty).is_ok_and(Type::is_vector) && self.written.contains(&pointer);
        let address = self.address(pointer, if is_merged { Purpose::Write } else { Purpose::Read })?;
        self.merged_address = is_merged.then_some((pointer, address));
        self.load_parts(address, ty, self.space(pointer)?, self.align(pointer, promises)?, promises.volatile)
    }

    pub fn load_parts(&mut self, start: Value, ty: Id, space: Space, align: u32, volatile: bool) -> Result<Vec<Value>> {
        let load = |(offset, ty): (u64, Type)| {
            let ((stored, access), address) =
                (access(ty, space, align, offset, volatile), self.b.offset_by(start, offset));
            let value = self.b.push(ir::Op::Load(access), &[address], stored);
            self.b.cast(value, ty.scalar, false)
        };
        Ok(self.types.leaves(ty)?.into_iter().map(load).collect())
    }

    pub fn store(&mut self, inst: Instruction) -> Result<()> {
        let ([pointer, value], (promises, _)) = (inst.words()?, Promises::read(inst.rest(2))?);
        let address = match self.merged_address.take() {
            Some((loaded_from, address)) if loaded_from == pointer => address,
            _ => self.address(pointer, Purpose::Write)?,
        };
        let is = |attribute| self.tables.annotations.has_attribute(value, attribute);
        if self.is_as_written
            && is(Attribute::NoAlias)
            && !is(Attribute::Sret)
            && let Some(&(slot, _)) = self.slots.get(&self.uncast(pointer))
            && self.b.function.slots[slot].size == 8
        {
            self.b.function.slots[slot].is_restrict = true;
        }
        self.store_value(address, value, self.space(pointer)?, self.align(pointer, promises)?, promises.volatile)
    }

    pub fn store_value(&mut self, start: Value, id: Id, space: Space, align: u32, volatile: bool) -> Result<()> {
        let ty = self.type_of(id)?;
        let data = self.types.get(ty)?;
        if let Some((_, constant)) = self.tables.constants.find(id).filter(|_| data.weight > MAX_STORED_PARTS) {
            let size = self.b.long(data.size);
            let (op, source) = match constant {
                Constant::Zero => (ir::Op::Fill { align }, self.b.constant(Type::of(Scalar::I8), 0)),
                Constant::Undefined => {
                    (ir::Op::Copy { target_align: align, source_align: 1 }, self.temporary(data.size))
                }
                _ => {
                    let holder = ir::Op::GlobalAddress(self.unit.holder(ty, id)?);
                    (ir::Op::Copy { target_align: align, source_align: 1 }, self.b.push(holder, &[], Type::PTR))
                }
            };
            self.b.push(op, &[start, source, size], Type::VOID);
            return Ok(());
        }
        for ((offset, leaf), value) in self.types.leaves(ty)?.into_iter().zip(self.parts(id)?) {
            let (stored, access) = access(leaf, space, align, offset, volatile);
            let args = [self.b.offset_by(start, offset), self.b.cast(value, stored.scalar, false)];
            self.b.push(ir::Op::Store(access), &args, Type::VOID);
        }
        Ok(())
    }

    pub fn copy(&mut self, inst: Instruction) -> Result<()> {
        let ([target, source], is_sized) = (inst.words()?, inst.op == Op::CopyMemorySized);
        let (first, rest) = Promises::read(inst.rest(2 + usize::from(is_sized)))?;
        let (size, target_align, source_align) = if is_sized {
            // Producers from LLVM state the target's alignment alone, where one operand should hold for both.
            let source_align = Promises::read(rest)?.0.align.unwrap_or(1);
            (self.integer(inst.word(2)?, Scalar::I64)?, first.align.unwrap_or(1), source_align)
        } else {
            let second = if rest.is_empty() { first } else { Promises::read(rest)?.0 };
            let size = self.types.size(self.pointee(target)?)?;
            (self.b.long(size), self.align(target, first)?, self.align(source, second)?)
        };
        let args = [self.address(target, Purpose::Write)?, self.address(source, Purpose::Read)?, size];
        self.b.push(ir::Op::Copy { target_align, source_align }, &args, Type::VOID);
        Ok(())
    }
}
