//! Lowers the instructions of pipes, events and device-side enqueue, as the calls that clang makes for them.

use super::function::Lowering;
use crate::builtins::Mangled;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, invalid, require};
use kernlens_ir::{Binary, Scalar, Space, Type, Value};
use spirv::Op;

/// For those whose operands are the function's arguments.
fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::ReadPipe => "__read_pipe_2",
        Op::WritePipe => "__write_pipe_2",
        Op::ReservedReadPipe => "__read_pipe_4",
        Op::ReservedWritePipe => "__write_pipe_4",
        Op::ReserveReadPipePackets => "__reserve_read_pipe",
        Op::ReserveWritePipePackets => "__reserve_write_pipe",
        Op::IsValidReserveId => "is_valid_reserve_id",
        Op::GetNumPipePackets => "__get_pipe_num_packets_ro",
        Op::GetMaxPipePackets => "__get_pipe_max_packets_ro",
        Op::EnqueueMarker => "enqueue_marker",
        Op::CreateUserEvent => "create_user_event",
        Op::IsValidEvent => "is_valid_event",
        Op::GetDefaultQueue => "get_default_queue",
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    /// Returns whether the instruction is one of these.
    pub fn call_without_result(&mut self, inst: Instruction) -> Result<bool> {
        let of_group = |name| self.group_prefix(inst.word(0)?).map(|prefix| format!("__{prefix}{name}"));
        let (name, operands) = match inst.op {
            Op::CommitReadPipe => ("__commit_read_pipe".into(), inst.operands),
            Op::CommitWritePipe => ("__commit_write_pipe".into(), inst.operands),
            Op::GroupCommitReadPipe => (of_group("commit_read_pipe")?, inst.rest(1)),
            Op::GroupCommitWritePipe => (of_group("commit_write_pipe")?, inst.rest(1)),
            Op::GroupWaitEvents => ("wait_group_events".into(), inst.rest(1)),
            Op::RetainEvent => ("retain_event".into(), inst.operands),
            Op::ReleaseEvent => ("release_event".into(), inst.operands),
            Op::SetUserEventStatus => ("set_user_event_status".into(), inst.operands),
            Op::CaptureEventProfilingInfo => ("capture_event_profiling_info".into(), inst.operands),
            _ => return Ok(false),
        };
        self.builtin_of(&name, operands, false, Type::VOID).map(|_| true)
    }

    pub fn pipe_or_enqueue(&mut self, inst: Instruction<'a>) -> Result<Option<Value>> {
        let of_group = |name| self.group_prefix(inst.word(2)?).map(|prefix| format!("__{prefix}{name}"));
        let (name, operands) = match inst.op {
            op if let Some(name) = function(op) => (name.into(), inst.rest(2)),
            Op::GroupReserveReadPipePackets => (of_group("reserve_read_pipe")?, inst.rest(3)),
            Op::GroupReserveWritePipePackets => (of_group("reserve_write_pipe")?, inst.rest(3)),
            Op::GetKernelWorkGroupSize => ("__get_kernel_work_group_size_impl".into(), &[][..]),
            Op::GetKernelPreferredWorkGroupSizeMultiple | Op::GetKernelNDrangeMaxSubGroupSize => {
                ("__get_kernel_preferred_work_group_size_multiple_impl".into(), &[][..])
            }
            Op::GetKernelNDrangeSubGroupCount => {
                let (range, ty) = (self.in_memory(inst.word(2)?)?, self.result_type(inst)?);
                return self.builtin("__get_kernel_sub_group_count_for_ndrange_impl", &[], &[range], ty).map(Some);
            }
            Op::GetKernelMaxNumSubgroups | Op::GetKernelLocalSizeForSubgroupCount => {
                return self.sub_groups(inst).map(Some);
            }
            Op::EnqueueKernel => return self.enqueue(inst).map(Some),
            _ => return Ok(None),
        };
        self.builtin_of(&name, operands, false, self.result_type(inst)?).map(Some)
    }

    fn sub_groups(&mut self, inst: Instruction) -> Result<Value> {
        let ty = self.result_type(inst)?;
        let size = self.builtin("get_max_sub_group_size", &[], &[], ty)?;
        Ok(if inst.op == Op::GetKernelMaxNumSubgroups {
            let items = self.builtin("__get_kernel_work_group_size_impl", &[], &[], ty)?;
            self.b.binary(Binary::UnsignedDiv, items, size)
        } else {
            let count = self.integer(inst.word(2)?, ty.scalar)?;
            self.b.binary(Binary::Mul, count, size)
        })
    }

    /// SPIR-V passes ranges and sizes as values, but the Khronos translator passes their addresses.
    fn in_memory(&mut self, id: Id) -> Result<Value> {
        if self.types.is_aggregate(self.type_of(id)?) { self.spill(id) } else { self.value(id) }
    }

    pub fn build_range(&mut self, inst: Instruction) -> Result<Vec<Value>> {
        let [ty, _, global, local, offset] = inst.words()?;
        let sizes = self.pointee(global).or_else(|_| self.type_of(global))?;
        let name = format!("ndrange_{}D", self.types.part_count(sizes)?.max(1));
        let range = self.temporary(self.types.size(ty)?);
        let args = [range, self.in_memory(offset)?, self.in_memory(global)?, self.in_memory(local)?];
        self.builtin(&name, &[], &args, Type::VOID)?;
        self.load_parts(range, ty, Space::Private, 1, false)
    }

    fn enqueue(&mut self, inst: Instruction) -> Result<Value> {
        let [_, _, queue, flags, range, count, awaited, returned, invoke, block, _, _] = inst.words()?;
        require(!self.tables.function(invoke)?.blocks.is_empty(), "the enqueued function has no body")?;
        let mut args = self.all(&[queue, flags])?;
        args.push(self.in_memory(range)?);
        // The function's own address is not needed, so any value stands in for it.
        args.extend(self.all(&[count, awaited, returned, block, block])?);
        for &size in inst.rest(12) {
            let mut address = self.value(size)?;
            if self.b.type_of(address) != Type::PTR {
                let size = self.b.cast(address, Scalar::I64, false);
                address = self.temporary(8);
                self.b.store(address, size, Space::Private, 8);
            }
            args.push(address);
        }
        self.unit.blocks.insert(invoke);
        let mangled = Mangled { name: "__enqueue_kernel_events_varargs", params: Vec::new() };
        let status = self.try_builtin(&mangled, &args, self.result_type(inst)?, Some(self.unit.function_id(invoke)?));
        status.ok_or_else(|| invalid("its operands do not suit `enqueue_kernel`"))
    }
}
