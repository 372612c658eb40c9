//! Lowers the instructions that build, take apart or pass on values of any type.

use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::constants::Constant;
use crate::spirv::error::{Result, require};
use kernlens_ir::builtin::{Builtin, Integer};
use kernlens_ir::{self as ir, Binary, Predicate, Type, Value};
use spirv::Op;
use std::ops::Range;

/// In `OpVectorShuffle`.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl<'a> Lowering<'a, '_> {
    pub fn composite(&mut self, inst: Instruction<'a>) -> Result<Option<Vec<Value>>> {
        Ok(Some(match inst.op {
            Op::Undef => self.constant(inst.word(0)?, &Constant::Undefined)?,
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.parts(inst.word(2)?)?,
            Op::SampledImage => self.operands::<2>(inst)?.into(),
            Op::Image => self.parts(inst.word(2)?)?.into_iter().take(1).collect(),
            Op::CompositeConstruct => self.construct(inst)?,
            Op::CompositeExtract if let Some(answer) = self.extracted_query(inst)? => vec![answer],
            Op::CompositeExtract => {
                let (range, component) = self.locate(inst.word(2)?, inst.rest(3))?;
                let parts = self.parts(inst.word(2)?)?[range].to_vec();
                component.map_or(parts.clone(), |component| vec![self.b.extract(parts[0], component)])
            }
            Op::CompositeInsert => {
                let [_, _, new, whole] = inst.words()?;
                let ((range, component), mut parts) = (self.locate(whole, inst.rest(4))?, self.parts(whole)?);
                let new = match component {
                    Some(component) => {
                        let (new, mut components) = (self.value(new)?, self.b.components(parts[range.start]));
                        components[usize::from(component)] = new;
                        vec![self.b.build(&components)]
                    }
                    None => self.parts(new)?,
                };
                parts.splice(range, new);
                parts
            }
            Op::Select => {
                let [_, _, condition, if_true, if_false] = inst.words()?;
                let (condition, if_true, if_false) =
                    (self.value(condition)?, self.parts(if_true)?, self.parts(if_false)?);
                if_true.into_iter().zip(if_false).map(|(a, b)| self.b.select(condition, a, b)).collect()
            }
            Op::VectorShuffle => vec![self.shuffle(inst)?],
            Op::VectorExtractDynamic => {
                let ([vector, index], ty) = (self.operands(inst)?, self.result_type(inst)?);
                vec![match (self.query_at(inst.word(2)?, index, ty)?, self.known_component(vector, index)) {
                    (Some(answer), _) => answer,
                    (_, Some(component)) => self.b.extract(vector, component),
                    _ => self.b.push(ir::Op::ExtractAt, &[vector, index], ty),
                }]
            }
            Op::VectorInsertDynamic => {
                let args: [Value; 3] = self.operands(inst)?;
                vec![self.b.push(ir::Op::InsertAt, &args, self.b.type_of(args[0]))]
            }
            Op::IAddCarry | Op::ISubBorrow => {
                let [a, b] = self.operands(inst)?;
                let adds = inst.op == Op::IAddCarry;
                let result = self.b.binary(if adds { Binary::Add } else { Binary::Sub }, a, b);
                let wraps = self.b.compare(Predicate::UnsignedLess, if adds { result } else { a }, b);
                vec![result, self.b.cast(wraps, self.b.type_of(a).scalar, false)]
            }
            Op::UMulExtended | Op::SMulExtended => {
                let [a, b] = self.operands(inst)?;
                let high = Builtin::Integer { function: Integer::MulHi, signed: inst.op == Op::SMulExtended };
                vec![self.b.binary(Binary::Mul, a, b), self.b.builtin(high, &[a, b], self.b.type_of(a))]
            }
            Op::BuildNDRange => self.build_range(inst)?,
            _ => return Ok(None),
        }))
    }

    fn extracted_query(&mut self, inst: Instruction) -> Result<Option<Value>> {
        let &[ty, _, vector, dimension @ (3..)] = inst.operands else { return Ok(None) };
        let (Ok(ty), dimension) = (self.types.lower(ty), self.b.int(dimension.into())) else { return Ok(None) };
        self.query_at(vector, dimension, ty)
    }

    fn known_component(&self, vector: Value, index: Value) -> Option<u8> {
        let index = u8::try_from(self.b.function.constant(index)?).ok()?;
        (index < self.b.type_of(vector).components).then_some(index)
    }

    fn construct(&mut self, inst: Instruction) -> Result<Vec<Value>> {
        let (ty, mut parts) = (inst.word(0)?, Vec::new());
        let count = self.types.leaves(ty)?.len().max(Type::MAX_COMPONENTS.into());
        for &id in inst.rest(2) {
            parts.extend(self.parts(id)?);
            require(parts.len() <= count, "a composite has the wrong number of parts")?;
        }
        if self.types.is_aggregate(ty) {
            return Ok(parts);
        }
        let components: Vec<_> = parts.into_iter().flat_map(|part| self.b.components(part)).collect();
        self.vector(inst, &components).map(|vector| vec![vector])
    }

    fn vector(&mut self, inst: Instruction, components: &[Value]) -> Result<Value> {
        let count = self.result_type(inst)?.components.into();
        require(components.len() == count, "a vector has the wrong number of components")?;
        Ok(self.b.build(components))
    }

    fn shuffle(&mut self, inst: Instruction) -> Result<Value> {
        let [first, second] = self.operands(inst)?;
        let lengths = [first, second].map(|vector| u32::from(self.b.type_of(vector).components));
        let mut components = Vec::new();
        for &index in inst.rest(4) {
            require(index == UNDEFINED_COMPONENT || index < lengths[0] + lengths[1], "a component is out of range")?;
            components.push(match index {
                UNDEFINED_COMPONENT => self.b.push(ir::Op::Unset, &[], self.b.type_of(first).element()),
                _ if index < lengths[0] => self.b.extract(first, index as u8),
                _ => self.b.extract(second, (index - lengths[0]) as u8),
            });
        }
        self.vector(inst, &components)
    }

    /// Which of a composite's values the indices lead to, and which component if they end within a vector.
    fn locate(&self, whole: Id, indices: &[u32]) -> Result<(Range<usize>, Option<u8>)> {
        let (mut ty, mut start, mut component) = (self.type_of(whole)?, 0, None);
        let leaf_count = |ty| self.types.get(ty).map(|data| data.leaf_count as usize);
        self.types.leaves(ty)?;
        for &index in indices {
            require(u64::from(index) < self.types.part_count(ty)?, "an index is out of range")?;
            if self.types.is_aggregate(ty) {
                for earlier in 0..index {
                    start += leaf_count(self.types.part(ty, earlier.into())?.1)?;
                }
            } else {
                component = Some(index as u8);
            }
            ty = self.types.part(ty, index.into())?.1;
        }
        Ok((start..start + leaf_count(ty)?, component))
    }
}
