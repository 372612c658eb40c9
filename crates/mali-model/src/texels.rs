//! The texture and load/store units convert texels themselves, so `read_imageh` and `write_imageh` move halves.

use kernlens_ir::{Function, ImageOp, Op, Scalar, SecondaryMap, Value};

/// Returns whether anything changed. The conversions that it makes needless are left for the optimiser.
pub fn narrow(function: &mut Function) -> bool {
    let values: Vec<_> = function.blocks.values().flat_map(|block| &block.insts).copied().collect();
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    values.iter().for_each(|&value| function.insts[value].args.iter().for_each(|&arg| users[arg].push(value)));
    let uses = kernlens_opt::count_uses(function);
    let is_conversion = |value: Value, from: Scalar, to: Scalar| {
        let inst = &function.insts[value];
        matches!(inst.op, Op::Convert(_)) && (function.type_of(inst.args[0]).scalar, inst.ty.scalar) == (from, to)
    };
    let all_uses = |value: Value, holds: &dyn Fn(Value) -> bool| {
        users[value].len() == uses[value] as usize && users[value].iter().all(|&user| holds(user))
    };
    let is_narrowed = |part: Value| {
        matches!(function.insts[part].op, Op::Extract(_))
            && all_uses(part, &|user| is_conversion(user, Scalar::F32, Scalar::F16))
    };
    let is_written = |user: Value| matches!(function.insts[user].op, Op::Image(ImageOp::Write(_)));
    let (mut narrowed, mut built) = (Vec::new(), Vec::new());
    for &value in &values {
        let inst = &function.insts[value];
        let is_widened = || inst.args.iter().all(|&part| is_conversion(part, Scalar::F16, Scalar::F32));
        match inst.op {
            Op::Image(ImageOp::Read(_)) if inst.ty.scalar == Scalar::F32 && all_uses(value, &is_narrowed) => {
                narrowed.extend([value].iter().chain(&users[value]).copied())
            }
            Op::Build if is_widened() && all_uses(value, &is_written) => built.push(value),
            _ => {}
        }
    }
    for &texel in &built {
        let halves = function.insts[texel].args.iter().map(|&part| function.insts[part].args[0]).collect();
        function.insts[texel].args = halves;
    }
    narrowed.iter().chain(&built).for_each(|&value| function.insts[value].ty.scalar = Scalar::F16);
    !narrowed.is_empty() || !built.is_empty()
}
