//! Computes addresses, and carries each pointer's object along with them.

use super::{Lowering, Parts, arithmetic};
use crate::Error;
use crate::plan::graph::{Action, Preset, Reg};
use crate::plan::{ObjectId, Provider, tag};
use kernlens_ir::{Binary, EntityRef, Inst, Op, Slot, Value};
use kernlens_lanes::{IntOp, Operation, Width};
use smallvec::smallvec;

pub const ADDRESS: usize = 0;
pub const TAG: usize = 1;
pub const MEMBER_START: usize = 2;
pub const MEMBER_SIZE: usize = 3;

impl Lowering<'_> {
    pub(super) fn pointer_to(&mut self, object: ObjectId) -> Parts {
        smallvec![self.e.preset(Preset::Address(object), Width::Wide), self.e.narrow(object)]
    }

    pub(super) fn slot_object(&mut self, slot: Slot, provider: Provider) -> ObjectId {
        if !self.slots.contains_key(&slot) {
            let object = self.add_object(self.function.slots[slot].variable.clone(), provider);
            self.e.graph.objects[object as usize].number = self.later_slots + slot.index() + 1;
            self.slots.insert(slot, object);
        }
        self.slots[&slot]
    }

    pub(super) fn pointer_inst(&mut self, inst: &Inst) -> Result<Parts, Error> {
        let mut pointer = inst.args.first().map(|&base| self.parts[base].clone()).unwrap_or_default();
        match inst.op {
            Op::Begin(slot) | Op::End(slot) => {
                let object = self.slot_object(slot, Provider::Slot(self.function.slots[slot].size));
                pointer = match inst.op {
                    Op::Begin(_) => self.e.act(Action::Begin(object), &[], &[Width::Narrow, Width::Wide]),
                    _ => self.e.act(Action::End(object), &[], &[]),
                };
                pointer.reverse();
            }
            Op::GlobalAddress(id) => {
                let object = self.global_object(id)?;
                pointer = self.pointer_to(object);
            }
            Op::Offset { scale } | Op::Subscript { scale, .. } => {
                let index = self.e.extend(self.scalar(inst.args[1]), self.function.type_of(inst.args[1]).scalar, true);
                if let Op::Subscript { length, writes, .. } = inst.op {
                    let inputs = [pointer[TAG], pointer[ADDRESS], self.e.unextended(index)];
                    pointer[TAG] =
                        self.e.act(Action::CheckSubscript { scale, length, writes }, &inputs, &[Width::Narrow])[0];
                }
                let inputs = [pointer[ADDRESS], index, self.e.wide(scale)];
                pointer[ADDRESS] = self.e.compute(Operation::Int(IntOp::SignedIndex, self.e.width(index)), &inputs);
            }
            Op::Narrow { size } => {
                (pointer[MEMBER_START], pointer[MEMBER_SIZE]) = (pointer[ADDRESS], self.e.wide(size))
            }
            Op::Widen { size } => {
                let (is_too_small, none) =
                    (self.e.int_by(IntOp::UnsignedLess, pointer[MEMBER_SIZE], size), self.e.wide(0));
                pointer[MEMBER_SIZE] = self.e.select(is_too_small, none, pointer[MEMBER_SIZE]);
            }
            Op::PointerToInteger if self.tags_integers => {}
            Op::PointerToInteger => pointer.truncate(1),
            _ => {
                pointer.resize(pointer.len().max(2), self.e.narrow(tag::NONE));
                pointer[TAG] = self.e.act(Action::Resolve, &[pointer[TAG], pointer[ADDRESS]], &[Width::Narrow])[0];
            }
        }
        Ok(pointer)
    }

    /// Also lists the globals that this one points at, since the kernel can reach them through it.
    fn global_object(&mut self, wanted: kernlens_ir::GlobalId) -> Result<ObjectId, Error> {
        let mut open = vec![wanted];
        while let Some(id) = open.pop() {
            let global = &self.module.globals[id];
            if !global.is_defined {
                return Err(Error::Invalid(format!("variable `{}` is used but never defined", global.variable.name)));
            }
            if !self.globals.contains_key(&id) {
                let object = self.add_object(global.variable.clone(), Provider::Global(id));
                self.globals.insert(id, object);
                open.extend(global.relocations.iter().map(|relocation| relocation.target));
            }
        }
        Ok(self.globals[&wanted])
    }

    /// The tag and address for an access of `bytes` at `offset`, once it is checked against the pointer's member.
    pub(super) fn accessed(&mut self, pointer: Value, offset: u64, bytes: Reg, writes: bool) -> [Reg; 2] {
        let parts = self.parts[pointer].clone();
        if self.promises.any_alive() {
            let address = self.e.int_by(IntOp::Add, parts[ADDRESS], offset);
            self.note_alias(pointer, address, bytes, writes);
        }
        if self.e.graph.constant(parts[MEMBER_SIZE]) == Some(0) {
            return [parts[TAG], parts[ADDRESS]];
        }
        let inputs = [
            parts[TAG],
            self.e.int_by(IntOp::Add, parts[ADDRESS], offset),
            bytes,
            parts[MEMBER_START],
            parts[MEMBER_SIZE],
        ];
        [self.e.act(Action::CheckMember { writes }, &inputs, &[Width::Narrow])[0], parts[ADDRESS]]
    }

    /// Arithmetic on integers that may be addresses. The result belongs to an object if just one operand does.
    pub(super) fn tagged_binary(&mut self, op: Binary, inst: &Inst) -> Parts {
        let (a, b) = (self.parts[inst.args[0]].clone(), self.parts[inst.args[1]].clone());
        let result = arithmetic::binary(&mut self.e, op, inst.ty.scalar, a[ADDRESS], b[ADDRESS]);
        let unknown = [result, self.e.narrow(tag::UNKNOWN), self.e.wide(0), self.e.wide(0)];
        let mut choose = |by: &[Reg], if_plain: &[Reg]| -> Parts {
            let is_plain = self.e.int_by(IntOp::Equal, by[TAG], tag::NONE.into());
            (0..4).map(|part| self.e.select(is_plain, if_plain[part], unknown[part])).collect()
        };
        let mut parts = match op {
            Binary::Add | Binary::SignedAdd | Binary::Or => {
                let from_b = choose(&a, &b);
                let is_plain = self.e.int_by(IntOp::Equal, b[TAG], tag::NONE.into());
                (0..4).map(|part| self.e.select(is_plain, a[part], from_b[part])).collect()
            }
            Binary::Sub | Binary::SignedSub => choose(&b, &a),
            // Rounding an address down keeps its object; picking its low bits does not.
            Binary::And if self.e.graph.constant(b[ADDRESS]).is_some_and(|mask| mask >> 63 != 0) => a,
            _ => smallvec![result],
        };
        parts[ADDRESS] = result;
        parts
    }
}
