//! Finds the values that ids stand for.

use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::constants::Constant;
use crate::spirv::error::{Result, invalid, require};
use kernlens_ir::{Op, Scalar, Type, Value};

impl<'a> Lowering<'a, '_> {
    /// The id of a value's type.
    pub fn type_of(&self, id: Id) -> Result<Id> {
        let ty = self.values.get(&id).map(|defined| defined.ty).or(self.tables.constants.find(id).map(|(ty, _)| ty));
        ty.ok_or_else(|| invalid(format!("%{id} is no value that is defined before this use")))
    }

    /// The type of an instruction's result, if that is no aggregate.
    pub fn result_type(&self, inst: Instruction) -> Result<Type> {
        self.types.lower(inst.word(0)?)
    }

    /// The instruction of this function that gives a value.
    pub fn definition(&self, id: Id) -> Option<Instruction<'a>> {
        self.values.get(&id)?.inst
    }

    pub fn parts(&mut self, id: Id) -> Result<Vec<Value>> {
        if let Some(defined) = self.values.get(&id) {
            return Ok(defined.parts.clone());
        }
        let ty = self.type_of(id)?;
        self.constant(ty, self.tables.constants.get(id)?.1)
    }

    pub fn value(&mut self, id: Id) -> Result<Value> {
        self.types.lower(self.type_of(id)?)?;
        Ok(self.parts(id)?[0])
    }

    pub fn value_of_type(&mut self, id: Id, ty: Type) -> Result<Value> {
        let value = self.value(id)?;
        require(self.b.type_of(value) == ty, "an operand has the wrong type").map(|()| value)
    }

    /// An integer of any width, as one of this width.
    pub fn integer(&mut self, id: Id, scalar: Scalar) -> Result<Value> {
        self.value(id).map(|value| self.b.cast(value, scalar, false))
    }

    pub fn all(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The first operands after the result.
    pub fn operands<const N: usize>(&mut self, inst: Instruction) -> Result<[Value; N]> {
        let ids: [Id; N] = Instruction { operands: inst.rest(2), ..inst }.words()?;
        Ok(self.all(&ids)?.try_into().expect("there is one for each id"))
    }

    pub fn constant(&mut self, ty: Id, constant: &Constant) -> Result<Vec<Value>> {
        let leaves = self.types.leaves(ty)?;
        let is_aggregate = self.types.is_aggregate(ty);
        Ok(match *constant {
            Constant::Undefined => leaves.into_iter().map(|(_, ty)| self.b.push(Op::Unset, &[], ty)).collect(),
            Constant::Zero => leaves.into_iter().map(|(_, ty)| self.b.constant(ty, 0)).collect(),
            Constant::Composite(_) if self.types.part_count(ty)? > 0 || is_aggregate => {
                let mut parts = Vec::new();
                for index in 0..self.types.part_count(ty)? {
                    parts.extend(self.constant(self.types.part(ty, index)?.1, &constant.part(index))?);
                }
                if is_aggregate { parts } else { vec![self.b.build(&parts)] }
            }
            Constant::Bits(bits) if !is_aggregate => vec![self.b.constant(leaves[0].1, bits)],
            Constant::Address(variable, offset) if !is_aggregate && !leaves[0].1.is_vector() => {
                let start = match self.query_address(variable)? {
                    Some(address) => address,
                    None => self.b.push(Op::GlobalAddress(self.unit.global(variable)?), &[], Type::PTR),
                };
                let address = self.b.offset_by(start, offset);
                vec![self.b.coerce(address, leaves[0].1)]
            }
            _ => return Err(invalid("a constant does not fit its type")),
        })
    }
}
