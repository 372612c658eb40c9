//! LLVM's names for our instructions, which Oclgrind's users know.

use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Atomic, Binary, Combine, Function, ImageOp, Inst, Module, Op, Terminator};

pub fn atomic_name(atomic: Atomic) -> &'static str {
    match atomic {
        Atomic::Load => "load",
        Atomic::Store => "store",
        Atomic::Exchange => "xchg",
        Atomic::CompareExchange => "cmpxchg",
        Atomic::Combine(Combine::Add) => "add",
        Atomic::Combine(Combine::Sub) => "sub",
        Atomic::Combine(Combine::Mul) => "mul",
        Atomic::Combine(Combine::And) => "and",
        Atomic::Combine(Combine::Or) => "or",
        Atomic::Combine(Combine::Xor) => "xor",
        Atomic::Combine(Combine::Min { .. }) => "min",
        Atomic::Combine(Combine::Max { .. }) => "max",
    }
}

fn binary_name(op: Binary) -> &'static str {
    match op {
        Binary::Add | Binary::SignedAdd => "add",
        Binary::Sub | Binary::SignedSub => "sub",
        Binary::Mul | Binary::SignedMul => "mul",
        Binary::SignedDiv => "sdiv",
        Binary::SignedRem => "srem",
        Binary::UnsignedDiv => "udiv",
        Binary::UnsignedRem => "urem",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Xor => "xor",
        Binary::ShiftLeft => "shl",
        Binary::UnsignedShiftRight => "lshr",
        Binary::SignedShiftRight => "ashr",
        Binary::FloatAdd => "fadd",
        Binary::FloatSub => "fsub",
        Binary::FloatMul => "fmul",
        Binary::FloatDiv => "fdiv",
    }
}

fn builtin_name(builtin: Builtin) -> String {
    let name: &str = match builtin {
        Builtin::Math(function) => function.into(),
        Builtin::Integer { function, .. } => function.into(),
        Builtin::Geometric(function) => function.into(),
        Builtin::Class(function) => function.into(),
        Builtin::Selection(function) => function.into(),
        Builtin::Query(query) => return format!("get_{}", <&str>::from(query)),
    };
    name.to_owned()
}

/// `None` for one that is only the checker's bookkeeping.
pub fn instruction_name(module: &Module, function: &Function, inst: &Inst) -> Option<String> {
    let call = |name: &str| Some(format!("call {name}()"));
    let name = match inst.op {
        Op::Binary(op) => binary_name(op),
        Op::Compare(predicate) if predicate.is_float() => "fcmp",
        Op::Compare(_) => "icmp",
        Op::Convert(how) => {
            let (from, to) = (function.type_of(inst.args[0]).scalar, inst.ty.scalar);
            match (from.is_float(), to.is_float(), to.bits() > from.bits()) {
                (true, true, true) => "fpext",
                (true, true, false) => "fptrunc",
                (true, false, _) => ["fptoui", "fptosi"][usize::from(how.to_signed)],
                (false, true, _) => ["uitofp", "sitofp"][usize::from(how.from_signed)],
                (false, false, true) => ["zext", "sext"][usize::from(how.from_signed)],
                (false, false, false) => "trunc",
            }
        }
        Op::Bitcast => "bitcast",
        Op::Select => "select",
        Op::ExtractAt => "extractelement",
        Op::InsertAt => "insertelement",
        Op::Offset { .. } | Op::Subscript { .. } => "getelementptr",
        Op::PointerToInteger => "ptrtoint",
        Op::IntegerToPointer => "inttoptr",
        Op::Load(access) => return Some(format!("load {}", access.space)),
        Op::Store(access) => return Some(format!("store {}", access.space)),
        Op::Builtin(Builtin::Math(Math::Negate)) => "fneg",
        Op::Builtin(builtin) => return call(&builtin_name(builtin)),
        Op::Atomic(atomic) => return call(&format!("atomic_{}", atomic_name(atomic))),
        Op::Call(callee) => return call(module.functions[callee].name()),
        Op::Copy { .. } => return call("llvm.memcpy"),
        Op::Fill { .. } => return call("llvm.memset"),
        Op::Fence => return call("mem_fence"),
        Op::Barrier(_) => return call("barrier"),
        Op::Collective { .. } => return call("group_function"),
        Op::AsyncCopy { .. } => return call("async_work_group_copy"),
        Op::WaitEvents => return call("wait_group_events"),
        Op::Printf => return call("printf"),
        Op::Image(ImageOp::Read(_)) => return call("read_image"),
        Op::Image(ImageOp::Write(_)) => return call("write_image"),
        Op::Image(_) => return call("get_image_info"),
        Op::Device(_) => return call("enqueue"),
        _ => return None,
    };
    Some(name.to_owned())
}

pub fn terminator_name(terminator: &Terminator) -> &'static str {
    match terminator {
        Terminator::Jump(_) | Terminator::Branch(..) => "br",
        Terminator::Switch(..) => "switch",
        Terminator::Return(_) => "ret",
        Terminator::Unreachable => "unreachable",
    }
}
