//! Our own bodies for the built-ins that LLVM 22's SPIR-V back end translates wrongly.

use crate::llvm_text::{Function, instruction};
use kernlens_front::{Mangled, Param};

/// The instructions that make `%result`, from the parameters `%a0` and `%a1`, and any declaration that they need.
struct Body(String, String);

pub fn name_for(symbol: &str) -> String {
    format!("kernlens.{symbol}")
}

/// The definition that is called instead of a declared function.
pub fn write(function: &Function) -> Option<String> {
    let Mangled { name, params } = Mangled::parse(&function.name).filter(|_| !function.is_defined())?;
    let types: Vec<_> = function.params.iter().map(|param| instruction::type_of(param)).collect();
    let (first, result) = (params.first()?, instruction::value_of(&function.lead));
    let Body(body, declaration) = match name {
        "any" | "all" => any_or_all(name, first, &types[0]),
        "ldexp" if first.ty.is_vector() && types.get(1)? == "i32" => spread_exponent(function, first, result),
        _ => conversion(name.strip_prefix("convert_")?, first, &types[0], result)?,
    };
    let list: Vec<_> = types.iter().enumerate().map(|(at, ty)| format!("{ty} %a{at}")).collect();
    let (symbol, list) = (name_for(&function.name), list.join(", "));
    Some(format!(
        "{declaration}\ndefine internal spir_func {result} @{symbol}({list}) {{\n{body}\nret {result} %result\n}}\n"
    ))
}

/// The back end passes integers to instructions that want truth values.
fn any_or_all(name: &str, param: &Param, ty: &str) -> Body {
    let (part, join) = (format!("i{}", param.ty.scalar.bits()), if name == "all" { "and" } else { "or" });
    let mut body = match param.ty.is_vector() {
        true => format!("%joined0 = extractelement {ty} %a0, i32 0\n"),
        false => format!("%joined0 = or {ty} %a0, 0\n"),
    };
    for at in 1..param.ty.components {
        body += &format!("%part{at} = extractelement {ty} %a0, i32 {at}\n");
        body += &format!("%joined{at} = {join} {part} %joined{}, %part{at}\n", at - 1);
    }
    body += &format!("%holds = icmp slt {part} %joined{}, 0\n%result = zext i1 %holds to i32", param.ty.components - 1);
    Body(body, String::new())
}

/// SPIR-V wants an exponent for each component.
fn spread_exponent(function: &Function, param: &Param, ty: &str) -> Body {
    let count = param.ty.components;
    let (exponents, whole) =
        (format!("<{count} x i32>"), format!("{}Dv{count}_i", function.name.trim_end_matches('i')));
    let body = format!(
        "%one = insertelement {exponents} poison, i32 %a1, i32 0
        %all = shufflevector {exponents} %one, {exponents} poison, {exponents} zeroinitializer
        %result = call spir_func {ty} @{whole}({ty} %a0, {exponents} %all)"
    );
    Body(body, format!("declare spir_func {ty} @{whole}({ty}, {exponents})"))
}

/// Between integers the back end mistakes signs, and it converts a type to itself, which SPIR-V forbids.
/// `written` is what follows `convert_`.
fn conversion(written: &str, from: &Param, ty: &str, result: &str) -> Option<Body> {
    if from.ty.scalar.is_float() {
        return (ty == result).then(|| Body(format!("%result = bitcast {ty} %a0 to {ty}"), String::new()));
    }
    let sizes = [("char", 8), ("short", 16), ("int", 32), ("long", 64)];
    let (_, bits) = sizes.into_iter().find(|(name, _)| written.trim_start_matches('u').starts_with(name))?;
    let range = |bits: u32, is_signed| {
        if is_signed { (-1i128 << (bits - 1), !(-1i128 << (bits - 1))) } else { (0, !(-1 << bits)) }
    };
    let own_bits = from.ty.scalar.bits();
    let (wanted, possible) = (range(bits, !written.starts_with('u')), range(own_bits, from.signed));
    let (mut body, mut value, sign) = (String::new(), "%a0".to_owned(), if from.signed { 's' } else { 'u' });
    for (test, bound, can_pass) in [("lt", wanted.0, possible.0 < wanted.0), ("gt", wanted.1, possible.1 > wanted.1)] {
        if can_pass && written.contains("_sat") {
            let (bound, truth) = match from.ty.is_vector() {
                true => (format!("splat (i{own_bits} {bound})"), format!("<{} x i1>", from.ty.components)),
                false => (bound.to_string(), "i1".to_owned()),
            };
            body += &format!("%is_{test} = icmp {sign}{test} {ty} {value}, {bound}\n");
            body += &format!("%not_{test} = select {truth} %is_{test}, {ty} {bound}, {ty} {value}\n");
            value = format!("%not_{test}");
        }
    }
    let cast = match bits.cmp(&own_bits) {
        std::cmp::Ordering::Less => "trunc",
        std::cmp::Ordering::Equal => "bitcast",
        _ if from.signed => "sext",
        _ => "zext",
    };
    Some(Body(format!("{body}%result = {cast} {ty} {value} to {result}"), String::new()))
}
