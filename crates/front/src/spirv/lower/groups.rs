//! Lowers the instructions of work-groups and sub-groups, as the OpenCL C functions that they stand for.

use super::function::Lowering;
use crate::builtins::Param;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, invalid};
use crate::spirv::types::Kind;
use kernlens_ir::{Group, Scalar, Type, Value};
use spirv::{GroupOperation, Op};

/// What a reduction or scan combines with, and whether its integers are signed.
fn combination(op: Op) -> Option<(&'static str, bool)> {
    let name = match op {
        Op::GroupIAdd | Op::GroupFAdd | Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => "add",
        Op::GroupIMulKHR | Op::GroupFMulKHR | Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => "mul",
        Op::GroupSMin | Op::GroupNonUniformSMin => return Some(("min", true)),
        Op::GroupSMax | Op::GroupNonUniformSMax => return Some(("max", true)),
        Op::GroupUMin | Op::GroupFMin | Op::GroupNonUniformUMin | Op::GroupNonUniformFMin => "min",
        Op::GroupUMax | Op::GroupFMax | Op::GroupNonUniformUMax | Op::GroupNonUniformFMax => "max",
        Op::GroupBitwiseAndKHR
        | Op::GroupLogicalAndKHR
        | Op::GroupNonUniformBitwiseAnd
        | Op::GroupNonUniformLogicalAnd => "and",
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR | Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => {
            "or"
        }
        Op::GroupBitwiseXorKHR
        | Op::GroupLogicalXorKHR
        | Op::GroupNonUniformBitwiseXor
        | Op::GroupNonUniformLogicalXor => "xor",
        _ => return None,
    };
    Some((name, false))
}

/// For those that take a value and then only the numbers of work-items.
fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    /// What the names of the functions of an execution scope start with.
    pub fn group_prefix(&self, scope: Id) -> Result<&'static str> {
        Ok(if self.group_of(scope)? == Group::WorkGroup { "work_group_" } else { "sub_group_" })
    }

    pub fn group(&mut self, inst: Instruction<'a>) -> Result<Option<Value>> {
        let form = || inst.choice(3, GroupOperation::from_u32);
        let (name, signed, operands) = match (inst.op, function(inst.op), combination(inst.op)) {
            (Op::GroupAsyncCopy, ..) => return self.async_copy(inst).map(Some),
            (_, Some(name), _) => (name.to_owned(), false, inst.rest(3)),
            (op, _, Some((operation, signed))) => {
                let is_partial =
                    (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(op as u32));
                let form = match form()? {
                    GroupOperation::Reduce => "reduce",
                    GroupOperation::InclusiveScan => "scan_inclusive",
                    GroupOperation::ExclusiveScan => "scan_exclusive",
                    GroupOperation::ClusteredReduce => "clustered_reduce",
                    other => return Err(invalid(format!("OpenCL has no group operation {other:?}"))),
                };
                (format!("{}{form}_{operation}", if is_partial { "non_uniform_" } else { "" }), signed, inst.rest(4))
            }
            (Op::GroupNonUniformBallotBitCount, ..) => {
                let name = match form()? {
                    GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                    GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                    _ => "ballot_bit_count",
                };
                (name.to_owned(), false, inst.rest(4))
            }
            _ => return Ok(None),
        };
        let mut args = self.all(operands)?;
        for numbers in args.split_off(args.len().min(1)) {
            let numbers =
                if inst.op == Op::GroupBroadcast { numbers } else { self.b.cast(numbers, Scalar::I32, false) };
            args.extend(self.b.components(numbers));
        }
        let name = format!("{}{name}", self.group_prefix(inst.word(2)?)?);
        self.builtin(&name, &[Param { signed, ..Param::UNKNOWN }], &args, self.result_type(inst)?).map(Some)
    }

    fn async_copy(&mut self, inst: Instruction) -> Result<Value> {
        let [_, _, _, target, source, count, stride, event] = inst.words()?;
        let mut args = self.all(&[target, source])?;
        args.extend([self.integer(count, Scalar::I64)?, self.integer(stride, Scalar::I64)?, self.value(event)?]);
        // clang 22 gives both pointers the type of the array that one of them came from.
        let mut element = self.pointee(target)?;
        while let Kind::Array { element: inner, .. } = self.types.get(element)?.kind {
            element = inner;
        }
        let param = Param { ty: self.types.lower(element)?, ..self.param(target, false)? };
        self.builtin("async_work_group_strided_copy", &[param], &args, Type::I64)
    }
}
