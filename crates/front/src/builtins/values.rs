//! Built-ins that compute a value from values.

use super::Call;
use kernlens_ir::builtin::{Builtin, Class, Geometric, Integer, Math, Query, Selection};
use kernlens_ir::{Binary, Builder, Conversion, Op, Predicate, Scalar, Type, Value};

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let name = call.name();
    if let Some(query) = name.strip_prefix("get_").and_then(|name| name.parse::<Query>().ok()) {
        return apply(b, Builtin::Query(query), call.args, call.ty);
    }
    if let Some(suffixes) = name.strip_prefix("convert_") {
        return convert(b, call, suffixes);
    }
    let first = b.type_of(*call.args.first()?);
    if let Ok(function) = name.parse::<Selection>() {
        return apply(b, Builtin::Selection(function), call.args, call.ty);
    }
    if first.scalar.is_integer() && call.ty.scalar.is_integer() {
        let function = name.parse::<Integer>().ok()?;
        let args = widened(b, call);
        return apply(b, Builtin::Integer { function, signed: call.param(0).signed }, &args, call.ty);
    }
    if let Ok(function) = name.parse::<Geometric>() {
        return apply(b, Builtin::Geometric(function), call.args, call.ty);
    }
    if let Some(truth) = relation(b, call, first) {
        // True is 1 for a scalar, and all ones in a vector.
        return Some(b.cast(truth, call.ty.scalar, call.ty.is_vector()));
    }
    let result = math(b, call)?;
    b.function.insts[result].is_approximate = name.starts_with("native_") || name.starts_with("half_");
    Some(result)
}

fn apply(b: &mut Builder, builtin: Builtin, args: &[Value], ty: Type) -> Option<Value> {
    (args.len() == builtin.arity()).then(|| b.builtin(builtin, args, ty))
}

/// The arguments, with scalars repeated to the width of the result.
fn widened(b: &mut Builder, call: &Call) -> Vec<Value> {
    call.args.iter().map(|&arg| b.splat(arg, call.ty.components)).collect()
}

fn convert(b: &mut Builder, call: &Call, suffixes: &str) -> Option<Value> {
    let mut words = suffixes.split('_');
    let target = words.next()?.trim_end_matches(|c: char| c.is_ascii_digit());
    let to_signed = kernlens_ir::Number::named(target)?.0 == kernlens_ir::Number::Signed;
    let mut conversion = Conversion { from_signed: call.param(0).signed, to_signed, saturate: false, rounding: None };
    for word in words {
        match word {
            "sat" => conversion.saturate = true,
            mode => conversion.rounding = Some(mode.parse().ok()?),
        }
    }
    Some(b.push(Op::Convert(conversion), call.args, call.ty))
}

fn relation(b: &mut Builder, call: &Call, operand: Type) -> Option<Value> {
    if let Ok(class) = call.name().parse::<Class>() {
        return apply(b, Builtin::Class(class), call.args, operand.with_scalar(Scalar::Bool));
    }
    let &[x, y] = call.args else { return None };
    Some(match call.name() {
        "isequal" => b.compare(Predicate::FloatEqual, x, y),
        "isnotequal" => b.compare(Predicate::FloatNotEqual, x, y),
        "isless" => b.compare(Predicate::FloatLess, x, y),
        "islessequal" => b.compare(Predicate::FloatLessOrEqual, x, y),
        "isgreater" => b.compare(Predicate::FloatLess, y, x),
        "isgreaterequal" => b.compare(Predicate::FloatLessOrEqual, y, x),
        "islessgreater" => b.compare(Predicate::FloatLessOrGreater, x, y),
        "isunordered" => b.compare(Predicate::FloatUnordered, x, y),
        "isordered" => {
            let unordered = b.compare(Predicate::FloatUnordered, x, y);
            b.not(unordered)
        }
        _ => return None,
    })
}

fn math(b: &mut Builder, call: &Call) -> Option<Value> {
    // The `native_` and `half_` forms may be less exact than the full ones, but need not be.
    let name = call.name().trim_start_matches("native_").trim_start_matches("half_");
    let (first, second) = match (name, call.args) {
        ("divide", &[x, y]) => return Some(b.binary(Binary::FloatDiv, x, y)),
        ("recip", &[x]) => {
            let one = b.constant(call.ty.with_scalar(Scalar::I32), 1);
            let one = b.cast(one, call.ty.scalar, true);
            return Some(b.binary(Binary::FloatDiv, one, x));
        }
        ("fract", _) => (Math::Fract, Math::Floor),
        ("modf", _) => (Math::Modf, Math::Trunc),
        ("frexp", _) => (Math::Frexp, Math::FrexpExponent),
        ("sincos", _) => (Math::Sin, Math::Cos),
        ("lgamma_r", _) => (Math::Lgamma, Math::LgammaSign),
        ("remquo", _) => (Math::Remainder, Math::RemquoQuotient),
        _ => {
            let function = name.parse().ok()?;
            let args = widened(b, call);
            return apply(b, Builtin::Math(function), &args, call.ty);
        }
    };
    let (&pointer, args) = call.args.split_last()?;
    let stored_type = if second.gives_integer() { call.ty.with_scalar(Scalar::I32) } else { call.ty };
    let stored = apply(b, Builtin::Math(second), args, stored_type)?;
    b.store(pointer, stored, call.param(args.len()).space, stored_type.stride());
    apply(b, Builtin::Math(first), args, call.ty)
}
