//! Checks that a module is well formed, so that later stages can index and match without checking again.
//!
//! Checked: every id is in range, every value is defined before each use, operands and edges have the right number
//! and types, and source types and frames have no cycles. Not checked: what a built-in's result type should be
//! beyond its number of components.

use crate::builtin::{Builtin, Geometric, Integer, Math, Selection};
use crate::shader::ShaderOp;
use crate::{
    Atomic, Binary, Block, Cfg, Collective, DeviceOp, Function, ImageOp, Inst, Module, Op, ParameterKind, Position,
    Scalar, SourceType, Terminator, Texel, Type, Value, Variable,
};
use cranelift_entity::SecondaryMap;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidIr(String);

fn require(holds: bool, what: impl FnOnce() -> String) -> Result<(), InvalidIr> {
    if holds { Ok(()) } else { Err(InvalidIr(what())) }
}

pub fn verify(module: &Module) -> Result<(), InvalidIr> {
    for (id, ty) in module.types.iter() {
        let valid = match ty {
            SourceType::Pointer { pointee } => pointee.is_none_or(|pointee| module.types.is_valid(pointee)),
            &SourceType::Vector { element, count } => {
                element < id && count <= 1 << 16 && matches!(module.types[element], SourceType::Number { .. })
            }
            &SourceType::Array { element, .. } => element < id,
            SourceType::Record { members, .. } => members.iter().all(|member| member.ty < id),
            SourceType::Number { .. } | SourceType::Opaque { .. } => true,
        };
        require(valid, || format!("{id} is malformed"))?;
    }
    for (id, global) in &module.globals {
        let relocations_fit = global.relocations.iter().all(|relocation| {
            module.globals.is_valid(relocation.target) && relocation.offset.saturating_add(8) <= global.size
        });
        let valid = relocations_fit && global.initial.len() as u64 <= global.size && is_typed(module, &global.variable);
        require(valid, || format!("{id} is malformed"))?;
    }
    for function in module.functions.values() {
        verify_ids(module, function).map_err(|error| in_function(function, error))?;
    }
    for function in module.functions.values().filter(|function| function.is_defined()) {
        verify_body(module, function).map_err(|error| in_function(function, error))?;
    }
    for kernel in &module.kernels {
        let function = module.functions.get(kernel.function).filter(|function| function.is_defined());
        let valid = function.is_some_and(|function| {
            let agrees = |(parameter, &value): (&crate::Parameter, &Value)| {
                let ty = function.type_of(value);
                is_typed(module, &parameter.variable)
                    && match parameter.kind {
                        ParameterKind::Value(size) => ty.scalar != Scalar::Ptr && size == u64::from(ty.stride()),
                        ParameterKind::Sampler | ParameterKind::Queue => ty == Type::PTR || ty == Type::I64,
                        _ => ty == Type::PTR,
                    }
            };
            kernel.parameters.len() == function.params().len()
                && kernel.parameters.iter().zip(function.params()).all(agrees)
        });
        require(valid, || format!("kernel `{}` does not match its function", kernel.name))?;
    }
    let constructs =
        |&function: &crate::FunctionId| module.kernel_of(function).is_some_and(|kernel| kernel.parameters.is_empty());
    require(module.constructors.iter().all(constructs), || "a constructor is no kernel".into())
}

fn in_function(function: &Function, error: InvalidIr) -> InvalidIr {
    InvalidIr(format!("in `{}`: {error}", function.symbol))
}

fn is_typed(module: &Module, variable: &Variable) -> bool {
    variable.ty.is_none_or(|ty| module.types.is_valid(ty))
}

fn verify_ids(module: &Module, function: &Function) -> Result<(), InvalidIr> {
    let placed = |position: Position| {
        function.frames.is_valid(position.frame) && (!position.is_known() || module.files.is_valid(position.file))
    };
    let frames_nest = function.frames.iter().all(|(id, frame)| frame.call.is_none_or(|call| call.frame < id));
    require(!function.frames.is_empty() && frames_nest, || "the frames do not nest".into())?;
    for (id, slot) in &function.slots {
        require(is_typed(module, &slot.variable) && placed(slot.variable.position), || format!("{id} is malformed"))?;
    }
    for (id, inst) in &function.insts {
        let names_exist = match inst.op {
            Op::GlobalAddress(global) => module.globals.is_valid(global),
            Op::Call(callee) => module.functions.is_valid(callee),
            Op::Device(DeviceOp::Enqueue(function)) => module.kernel_of(function).is_some(),
            _ => inst.op.clone().slot_mut().is_none_or(|slot| function.slots.is_valid(*slot)),
        };
        let scalar_only = matches!(inst.ty.scalar, Scalar::Ptr | Scalar::Void);
        let sized = (1..=if scalar_only { 1 } else { Type::MAX_COMPONENTS }).contains(&inst.ty.components);
        let args_exist = inst.args.iter().all(|&arg| function.insts.is_valid(arg));
        require(names_exist && sized && args_exist && placed(inst.position), || format!("{id} is malformed"))?;
    }
    for (id, block) in &function.blocks {
        let mut values = block.params.iter().chain(&block.insts).copied().chain(block.terminator.values());
        let targets = block.terminator.edges().iter().map(|edge| edge.target);
        let targets_exist =
            targets.into_iter().all(|target| target != Block::ENTRY && function.blocks.is_valid(target));
        let valid = values.all(|value| function.insts.is_valid(value)) && targets_exist && placed(block.position);
        require(valid, || format!("{id} is malformed"))?;
    }
    Ok(())
}

fn verify_body(module: &Module, function: &Function) -> Result<(), InvalidIr> {
    let cfg = Cfg::new(function);
    let types = |values: &[Value]| values.iter().map(|&value| function.type_of(value)).collect::<Vec<_>>();
    let mut defined_in = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let available = |defined_in: &SecondaryMap<Value, Option<Block>>, value: Value| {
            function.type_of(value) != Type::VOID && defined_in[value].is_some_and(|home| cfg.dominates(home, block))
        };
        for (index, &value) in data.params.iter().chain(&data.insts).enumerate() {
            let inst = &function.insts[value];
            let valid = inst.args.iter().all(|&arg| available(&defined_in, arg))
                && defined_in[value].replace(block).is_none()
                && (inst.op == Op::Param) == (index < data.params.len())
                && is_well_typed(module, inst, &types(&inst.args));
            require(valid, || format!("`{}` has wrong operands", function.show(value)))?;
        }
        let operand = data.terminator.operand().map(|value| function.type_of(value));
        let valid = data.terminator.values().all(|value| available(&defined_in, value))
            && data
                .terminator
                .edges()
                .iter()
                .all(|edge| types(&edge.args) == types(&function.blocks[edge.target].params))
            && match &data.terminator {
                Terminator::Branch(..) => operand == Some(Type::BOOL),
                Terminator::Switch(_, cases, edges) => operand.is_some_and(is_index) && edges.len() == cases.len() + 1,
                Terminator::Return(_) => operand.unwrap_or(Type::VOID) == function.result,
                Terminator::Jump(_) | Terminator::Unreachable => true,
            };
        require(valid, || format!("`{}` has wrong operands", data.terminator))?;
    }
    Ok(())
}

fn is_index(ty: Type) -> bool {
    ty.scalar.is_integer() && !ty.is_vector()
}

fn is_number(ty: Type) -> bool {
    ty.scalar.is_integer() || ty.scalar.is_float()
}

/// Whether an instruction may have operands of these types. `module` is needed for calls alone.
pub fn is_well_typed(module: &Module, inst: &Inst, args: &[Type]) -> bool {
    const PTR: Type = Type::PTR;
    const I32: Type = Type::I32;
    const I64: Type = Type::I64;
    let ty = inst.ty;
    let bits = |ty: Type| ty.scalar.bits() * u32::from(ty.components);
    let is_stored = |ty: Type, access: crate::Access| {
        let picks = access.components != 0 && access.components & !ty.all_components() == 0;
        ty.scalar.bits() >= 8 && picks && access.align.is_power_of_two()
    };
    match (&inst.op, args) {
        (Op::Param | Op::Unset, []) => ty != Type::VOID,
        (&Op::Const(bits), []) => ty != Type::VOID && bits <= ty.scalar.ones(),
        (Op::Read { .. }, &[value]) => value == ty,
        (Op::Binary(op), &[a, b]) => {
            let float = matches!(op, Binary::FloatAdd | Binary::FloatSub | Binary::FloatMul | Binary::FloatDiv);
            a == ty && b == ty && is_number(ty) && ty.scalar.is_float() == float
        }
        (Op::Compare(predicate), &[a, b]) => {
            a == b && ty == a.with_scalar(Scalar::Bool) && a.scalar.is_float() == predicate.is_float()
        }
        (Op::Convert(_), &[from]) => is_number(from) && is_number(ty) && from.components == ty.components,
        (Op::Bitcast, &[from]) => is_number(from) && is_number(ty) && bits(from) == bits(ty),
        (Op::Select, &[condition, a, b]) => {
            a == ty && b == ty && (condition == Type::BOOL || condition == ty.with_scalar(Scalar::Bool))
        }
        (Op::Build, _) => args.len() == usize::from(ty.components) && args.iter().all(|&arg| arg == ty.element()),
        (&Op::Extract(component), &[vector]) => component < vector.components && ty == vector.element(),
        (Op::ExtractAt, &[vector, index]) => vector.is_vector() && is_index(index) && ty == vector.element(),
        (Op::InsertAt, &[vector, new, index]) => {
            ty.is_vector() && vector == ty && new == ty.element() && is_index(index)
        }
        (&Op::Builtin(builtin), _) => args.len() == builtin.arity() && is_number(ty) && takes(builtin, args, ty),
        (Op::Begin(_) | Op::GlobalAddress(_), []) => ty == PTR,
        (Op::Offset { .. } | Op::Subscript { .. }, &[PTR, index]) => is_index(index) && ty == PTR,
        (Op::Narrow { .. } | Op::Widen { .. } | Op::Promised(_), [PTR]) | (Op::IntegerToPointer, [I64]) => ty == PTR,
        (Op::PointerToInteger, [PTR]) | (Op::AsyncCopy { element: 1.. }, [PTR, PTR, I64, I64, I64, I64]) => ty == I64,
        (&Op::Load(access), [PTR]) => is_stored(ty, access),
        (&Op::Store(access), &[PTR, value]) => is_stored(value, access) && ty == Type::VOID,
        (Op::Copy { target_align, source_align }, [PTR, PTR, I64]) => {
            target_align.is_power_of_two() && source_align.is_power_of_two() && ty == Type::VOID
        }
        (Op::Fill { align }, &[PTR, byte, I64]) => {
            align.is_power_of_two() && byte == Type::of(Scalar::I8) && ty == Type::VOID
        }
        (Op::Atomic(atomic), [PTR, I32, I32, operands @ ..]) => {
            let expected = match atomic {
                Atomic::Load => &[][..],
                Atomic::CompareExchange => &[ty, ty, I32],
                _ => &[ty],
            };
            is_number(ty) && !ty.is_vector() && ty.scalar != Scalar::Bool && operands == expected
        }
        (Op::End(_) | Op::Promise(_) | Op::PromiseEnd(_), [])
        | (Op::Fence, [I32, I32, I32])
        | (Op::Barrier(_), [I32, I32])
        | (Op::WaitEvents, [I32, PTR]) => ty == Type::VOID,
        (Op::Printf, [PTR, ..]) => ty == I32,
        (Op::IsIn(_), [PTR]) => ty == Type::BOOL,
        (Op::Collective { collective, .. }, &[value, ref rest @ ..]) => match collective {
            Collective::Reduce(_) | Collective::Shuffle | Collective::Broadcast => {
                is_number(ty) && value == ty && rest == [I32]
            }
            Collective::Ballot => value == Type::BOOL && ty == I64 && rest.is_empty(),
            _ => is_number(ty) && value == ty && rest.is_empty(),
        },
        (&Op::Image(op), &[PTR, ref rest @ ..]) => {
            let texel = |texel| Type::vector(if texel == Texel::Float { Scalar::F32 } else { Scalar::I32 }, 4);
            match (op, rest) {
                (ImageOp::Read(read), [at] | [at, I64]) => {
                    matches!(at.scalar, Scalar::I32 | Scalar::F32) && ty == texel(read)
                }
                (ImageOp::Write(written), &[at, value]) => {
                    at.scalar == Scalar::I32 && value == texel(written) && ty == Type::VOID
                }
                (
                    ImageOp::Size { dimension: ..3 } | ImageOp::Layers | ImageOp::ChannelOrder | ImageOp::ChannelType,
                    [],
                ) => ty == I32,
                _ => false,
            }
        }
        (&Op::Device(op), _) => match (op, args) {
            (DeviceOp::Enqueue(_), [PTR, sizes @ ..]) => {
                sizes.len() >= 10 && sizes.iter().all(|&size| size == I64) && ty == I64
            }
            (DeviceOp::Marker | DeviceOp::UserEvent, []) | (DeviceOp::IsValid, [I64]) => ty == I64,
            (DeviceOp::After | DeviceOp::SetStatus, [I64, I64]) => ty == Type::VOID,
            _ => false,
        },
        (&Op::Call(callee), _) => {
            let callee = &module.functions[callee];
            let params = || callee.params().iter().map(|&param| callee.type_of(param));
            callee.result == ty && (!callee.is_defined() || params().eq(args.iter().copied()))
        }
        (&Op::Shader(op), _) => match (op, args) {
            (ShaderOp::Input(_), [])
            | (ShaderOp::Texture(_) | ShaderOp::ImageQuery | ShaderOp::ImageLoad, [PTR, ..]) => is_number(ty),
            (ShaderOp::Derivative, &[value]) => value == ty && ty.scalar.is_float(),
            (ShaderOp::Output(_), [_])
            | (ShaderOp::ImageStore, [PTR, _, ..])
            | (ShaderOp::Discard, [Type::BOOL])
            | (ShaderOp::Emit, []) => ty == Type::VOID,
            _ => false,
        },
        (Op::Unsupported(_), _) => true,
        _ => false,
    }
}

fn takes(builtin: Builtin, args: &[Type], ty: Type) -> bool {
    let same = |types: &[Type]| types.iter().all(|&other| other == types[0]);
    let alike = args.iter().all(|arg| is_number(*arg) && arg.components == ty.components);
    let is_word = |ty: Type| ty.scalar.is_integer() && ty.scalar != Scalar::Bool;
    match builtin {
        Builtin::Math(Math::Nan) => alike && ty.scalar.is_float(),
        Builtin::Math(function) => {
            let operands = if function.takes_integer() { args[1].scalar == Scalar::I32 } else { same(args) };
            let result = if function.gives_integer() { ty.scalar == Scalar::I32 } else { ty == args[0] };
            alike && args[0].scalar.is_float() && operands && result
        }
        Builtin::Integer { function, .. } => {
            let operands = match function {
                Integer::Upsample => same(args) && ty.scalar.bits() == 2 * args[0].scalar.bits(),
                Integer::BitfieldInsert => args[..2] == [ty, ty],
                Integer::BitfieldExtractSigned | Integer::BitfieldExtractUnsigned => args[0] == ty,
                _ => same(args) && args[0] == ty,
            };
            alike && is_word(ty) && args.iter().all(|&arg| is_word(arg)) && operands
        }
        Builtin::Geometric(function) => {
            let result = match function {
                Geometric::Cross => ty == args[0] && matches!(ty.components, 3 | 4),
                Geometric::Normalize => ty == args[0],
                _ => ty == args[0].element(),
            };
            same(args) && ty.scalar.is_float() && result
        }
        Builtin::Class(_) => alike && args[0].scalar.is_float() && ty.scalar == Scalar::Bool,
        Builtin::Selection(Selection::All | Selection::Any) => args[0].scalar.is_integer() && ty == Type::I32,
        Builtin::Selection(Selection::Bitselect) => same(args) && args[0] == ty,
        Builtin::Selection(Selection::Select) => alike && args[..2] == [ty, ty] && args[2].scalar.is_integer(),
        Builtin::Selection(Selection::Shuffle | Selection::Shuffle2) => {
            args.split_last().is_some_and(|(mask, sources)| {
                same(sources) && sources[0].scalar == ty.scalar && is_word(*mask) && mask.components == ty.components
            })
        }
        Builtin::Query(_) => is_index(ty) && args.iter().all(|&arg| arg == Type::I32),
    }
}
