//! The built-in variables, which say where a work-item is in its launch.

use super::function::Lowering;
use crate::spirv::binary::Id;
use crate::spirv::error::{Result, lack};
use kernlens_ir::builtin::{Builtin, Query};
use kernlens_ir::{Builder, Space, Type, Value};
use spirv::{BuiltIn, Decoration, Op};

enum Answer {
    Query(Query),
    /// The name of the function that gives it.
    Mask(&'static str),
}

fn answer(variable: u32) -> Result<Answer> {
    let known = BuiltIn::from_u32(variable).ok_or_else(|| lack(format!("the built-in variable {variable}")))?;
    Ok(Answer::Query(match known {
        BuiltIn::GlobalInvocationId => Query::GlobalId,
        BuiltIn::LocalInvocationId => Query::LocalId,
        BuiltIn::WorkgroupId => Query::GroupId,
        BuiltIn::GlobalSize => Query::GlobalSize,
        BuiltIn::WorkgroupSize => Query::LocalSize,
        BuiltIn::EnqueuedWorkgroupSize => Query::EnqueuedLocalSize,
        BuiltIn::NumWorkgroups => Query::NumGroups,
        BuiltIn::GlobalOffset => Query::GlobalOffset,
        BuiltIn::WorkDim => Query::WorkDim,
        BuiltIn::GlobalLinearId => Query::GlobalLinearId,
        BuiltIn::LocalInvocationIndex => Query::LocalLinearId,
        BuiltIn::SubgroupSize => Query::SubGroupSize,
        BuiltIn::SubgroupMaxSize => Query::MaxSubGroupSize,
        BuiltIn::NumSubgroups => Query::NumSubGroups,
        BuiltIn::NumEnqueuedSubgroups => Query::EnqueuedNumSubGroups,
        BuiltIn::SubgroupId => Query::SubGroupId,
        BuiltIn::SubgroupLocalInvocationId => Query::SubGroupLocalId,
        BuiltIn::SubgroupEqMask => return Ok(Answer::Mask("get_sub_group_eq_mask")),
        BuiltIn::SubgroupGeMask => return Ok(Answer::Mask("get_sub_group_ge_mask")),
        BuiltIn::SubgroupGtMask => return Ok(Answer::Mask("get_sub_group_gt_mask")),
        BuiltIn::SubgroupLeMask => return Ok(Answer::Mask("get_sub_group_le_mask")),
        BuiltIn::SubgroupLtMask => return Ok(Answer::Mask("get_sub_group_lt_mask")),
        other => return Err(lack(format!("the built-in variable {other:?}"))),
    }))
}

pub fn query_of(variable: u32) -> Option<Query> {
    if let Ok(Answer::Query(query)) = answer(variable) { Some(query) } else { None }
}

/// The answer for each dimension that `ty` has a component for.
pub fn ask(b: &mut Builder, query: Query, ty: Type) -> Value {
    let component = |dimension: u8| {
        let dimension = [b.int(dimension.into())];
        b.builtin(Builtin::Query(query), &dimension[..query.arity()], ty.element())
    };
    let components: Vec<_> = (0..ty.components).map(component).collect();
    b.build(&components)
}

impl Lowering<'_, '_> {
    fn answer_of(&self, variable: Id) -> Result<Option<Answer>> {
        self.tables
            .annotations
            .number(variable, Decoration::BuiltIn)
            .filter(|_| self.unit.interface.is_none())
            .map(answer)
            .transpose()
    }

    /// What a variable holds, if it is built in.
    pub fn query(&mut self, variable: Id) -> Result<Option<Value>> {
        let Some(answer) = self.answer_of(variable)? else { return Ok(None) };
        let ty = self.types.lower(self.types.pointer(self.type_of(variable)?)?.1)?;
        let query = match answer {
            Answer::Mask(name) => return self.builtin(name, &[], &[], ty).map(Some),
            Answer::Query(query) => query,
        };
        Ok(Some(ask(&mut self.b, query, ty)))
    }

    /// The address of a copy of a variable, if it is built in.
    pub fn query_address(&mut self, variable: Id) -> Result<Option<Value>> {
        let Some(value) = self.query(variable)? else { return Ok(None) };
        let copy = self.temporary(self.b.type_of(value).stride().into());
        self.b.store(copy, value, Space::Private, 1);
        Ok(Some(copy))
    }

    /// A component of a vector, if that was loaded from a built-in variable. `get_local_size(3)` and its kin are valid,
    /// and compilers turn them into an extraction that is out of range.
    pub fn query_at(&mut self, vector: Id, index: Value, ty: Type) -> Result<Option<Value>> {
        let Some(load) = self.definition(vector).filter(|inst| inst.op == Op::Load) else { return Ok(None) };
        let Some(Answer::Query(query)) = self.answer_of(load.word(2)?)? else { return Ok(None) };
        let dimension = self.b.coerce(index, Type::I32);
        Ok(Some(self.b.builtin(Builtin::Query(query), &[dimension], ty)))
    }
}
