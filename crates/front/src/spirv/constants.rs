//! The constants of a module, with their specialisation.

use super::Specialisation;
use super::annotations::Annotations;
use super::binary::{Id, Instruction, literal};
use super::error::{Result, invalid, require};
use super::folding;
use super::types::Types;
use kernlens_ir::Scalar;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Constant {
    /// These two are of any type.
    Undefined,
    Zero,
    Bits(u64),
    /// A module's variable, and an offset from it.
    Address(Id, u64),
    /// It has as many parts as its type.
    Composite(Rc<[Constant]>),
}

#[derive(Default)]
pub struct Constants {
    /// With the type of each. The address of a module's variable is one too.
    by_id: FxHashMap<Id, (Id, Constant)>,
    /// The size in bytes of each specialisation constant, by its `SpecId`.
    pub specialisable: BTreeMap<u32, usize>,
}

impl Constant {
    pub fn part(&self, index: u64) -> Self {
        match self {
            Self::Composite(parts) => parts.get(index as usize).cloned().unwrap_or(Self::Undefined),
            Self::Zero => Self::Zero,
            _ => Self::Undefined,
        }
    }

    pub fn bits(&self) -> Option<u64> {
        match *self {
            Self::Zero => Some(0),
            Self::Bits(bits) => Some(bits),
            _ => None,
        }
    }
}

impl Constants {
    pub fn declare(
        &mut self,
        inst: Instruction,
        types: &Types,
        annotations: &Annotations,
        specialisation: &Specialisation,
    ) -> Result<()> {
        let [ty, id] = inst.words()?;
        types.get(ty)?;
        let constant = match inst.op {
            Op::Undef => Constant::Undefined,
            Op::ConstantNull => Constant::Zero,
            Op::Variable => Constant::Address(id, 0),
            Op::ConstantSampler => {
                let [_, _, addressing @ ..5, normalized @ ..2, filter @ ..2] = inst.words()? else {
                    return Err(invalid("a sampler has a mode that does not exist"));
                };
                // As OpenCL C numbers them.
                Constant::Bits((normalized | addressing << 1 | 0x10 << filter).into())
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let count = types.part_count(ty)?;
                require(inst.rest(2).len() as u64 == count, "a composite has the wrong number of parts")?;
                let part = |(&part, index): (&Id, u64)| {
                    let (part_type, constant) = self.get(part)?;
                    let (has, needs) = (types.get(part_type)?, types.get(types.part(ty, index)?.1)?);
                    require((has.size, has.weight) == (needs.size, needs.weight), "a part has the wrong type")?;
                    Ok(constant.clone())
                };
                Constant::Composite(inst.rest(2).iter().zip(0..).map(part).collect::<Result<_>>()?)
            }
            Op::SpecConstantOp => folding::fold(inst, types, self)?,
            Op::Constant | Op::SpecConstant => {
                self.number(inst, literal(inst.rest(2)), types, annotations, specialisation)
            }
            Op::ConstantTrue | Op::SpecConstantTrue => self.number(inst, 1, types, annotations, specialisation),
            Op::ConstantFalse | Op::SpecConstantFalse => self.number(inst, 0, types, annotations, specialisation),
            op => return Err(super::error::lack(format!("the instruction Op{op:?}"))),
        };
        require(self.by_id.insert(id, (ty, constant)).is_none(), "the id of the result is not free")
    }

    fn number(
        &mut self,
        inst: Instruction,
        default: u64,
        types: &Types,
        annotations: &Annotations,
        specialisation: &Specialisation,
    ) -> Constant {
        // A type that we lack is refused where it is used.
        let scalar = types.lower(inst.operands[0]).map_or(Scalar::I64, |ty| ty.scalar);
        let number = annotations.number(inst.operands[1], Decoration::SpecId);
        self.specialisable.extend(number.map(|number| (number, scalar.bytes() as usize)));
        let bits = number.and_then(|number| specialisation.get(&number)).copied().unwrap_or(default);
        Constant::Bits(if scalar == Scalar::Bool { (bits != 0).into() } else { bits & scalar.ones() })
    }

    /// The type and the value.
    pub fn get(&self, id: Id) -> Result<(Id, &Constant)> {
        self.find(id).ok_or_else(|| invalid(format!("%{id} is no constant")))
    }

    pub fn find(&self, id: Id) -> Option<(Id, &Constant)> {
        self.by_id.get(&id).map(|(ty, constant)| (*ty, constant))
    }

    pub fn bits(&self, id: Id) -> Option<u64> {
        self.find(id)?.1.bits()
    }

    pub fn integer(&self, id: Id) -> Result<u64> {
        self.bits(id).ok_or_else(|| invalid(format!("%{id} is no constant number")))
    }
}
