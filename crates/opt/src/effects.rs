//! What passes may do with an instruction.

use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Binary, Function, ImageOp, Inst, Op, SecondaryMap, Space, Value};

/// Whether its value depends on its operands alone, so that it may be computed anywhere or not at all.
pub fn is_pure(inst: &Inst) -> bool {
    match inst.op {
        Op::Const(_) | Op::Unset | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Bitcast | Op::Select => true,
        Op::Build | Op::Extract(_) | Op::ExtractAt | Op::InsertAt | Op::Builtin(_) | Op::Begin(_) => true,
        Op::GlobalAddress(_) | Op::Offset { .. } | Op::IsIn(_) | Op::PointerToInteger | Op::IntegerToPointer => true,
        Op::Load(access) => access.space == Space::Constant && !access.volatile,
        Op::Image(op) => !matches!(op, ImageOp::Read(_) | ImageOp::Write(_)),
        Op::Shader(op) => matches!(op, ShaderOp::Input(_) | ShaderOp::ImageQuery),
        _ => false,
    }
}

/// Whether it may also run where the source would not have reached it.
pub fn is_speculatable(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Load(_) => {
            is_pure(inst)
                && matches!(function.insts[base_and_offset(function, inst.args[0]).0].op, Op::GlobalAddress(_))
        }
        Op::Binary(Binary::SignedDiv | Binary::SignedRem | Binary::UnsignedDiv | Binary::UnsignedRem) => {
            function.constant(inst.args[1]).is_some_and(|divisor| inst.ty.scalar.signed(divisor) > 0)
        }
        _ => is_pure(inst),
    }
}

/// Whether it may go if nothing uses its value.
pub fn is_removable(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) => !access.volatile,
        Op::Image(ImageOp::Read(_)) | Op::Collective { .. } | Op::Param => true,
        Op::Shader(ShaderOp::Texture(_) | ShaderOp::ImageLoad | ShaderOp::Derivative) => true,
        _ => is_pure(inst),
    }
}

/// The memory that it may change, or let others' changes be seen in. `Generic` stands for all.
pub fn written_space(inst: &Inst) -> Option<Space> {
    match inst.op {
        Op::Store(access) => Some(access.space),
        Op::Shader(ShaderOp::Output(_) | ShaderOp::Discard) => None,
        _ => (!is_removable(inst)).then_some(Space::Generic),
    }
}

/// Whether a machine is likely to spend an instruction on it.
pub fn is_work(inst: &Inst) -> bool {
    match inst.op {
        Op::Const(_) | Op::Unset | Op::Build | Op::Extract(_) | Op::Bitcast | Op::Begin(_) | Op::Param => false,
        Op::GlobalAddress(_) | Op::PointerToInteger | Op::IntegerToPointer | Op::Offset { scale: 1 } => false,
        Op::Builtin(Builtin::Math(Math::Negate | Math::Fabs) | Builtin::Query(_)) => false,
        Op::Load(_) | Op::Shader(ShaderOp::Input(_)) => !is_pure(inst),
        _ => true,
    }
}

/// Splits off the constant part of an address. Rewriting leaves that part outermost, and in bytes.
pub fn base_and_offset(function: &Function, pointer: Value) -> (Value, i64) {
    let inst = &function.insts[pointer];
    match (&inst.op, &inst.args[..]) {
        (Op::Offset { scale: 1 }, &[base, index]) => match function.constant(index) {
            Some(bytes) => (base, function.type_of(index).scalar.signed(bytes)),
            None => (pointer, 0),
        },
        _ => (pointer, 0),
    }
}

pub fn count_uses(function: &Function) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::new();
    function.placed().flat_map(|inst| &inst.args).for_each(|&arg| uses[arg] += 1);
    function.blocks.values().flat_map(|block| block.terminator.values()).for_each(|value| uses[value] += 1);
    uses
}
