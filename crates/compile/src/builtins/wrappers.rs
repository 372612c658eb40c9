//! For each built-in that a program calls, a function with its exact symbol that calls our library.

use super::LIBRARY;
use crate::llvm_text::{Function, instruction};
use crate::target::Target;
use kernlens_front::{Mangled, Param};
use kernlens_ir::Scalar;

/// The last part of names such as `work_group_reduce_add`.
const OPERATIONS: [&str; 10] =
    ["logical_and", "logical_or", "logical_xor", "add", "mul", "min", "max", "and", "or", "xor"];

/// How the library marks its definition of `name` for this target, if it has one.
fn mark(name: &str, target: &Target) -> Option<&'static str> {
    let (mut applies, spellings) = (true, [format!(" {name}("), format!(" *{name}(")]);
    LIBRARY.lines().find_map(|line| {
        if let Some((_, family)) = line.split_once("if defined(") {
            applies = family.starts_with(target.family());
        }
        applies |= line == "#endif";
        let (mark, head) = (line.split(' ').next()?, line.split_inclusive('(').next()?);
        let is_it = matches!(mark, "BUILTIN" | "GENERIC" | "SCALAR") && spellings.iter().any(|it| head.ends_with(it));
        (applies && is_it).then_some(mark)
    })
}

fn element(param: &Param) -> String {
    let sign = if param.signed { "" } else { "u" };
    let scalar = match param.ty.scalar {
        Scalar::I8 => format!("{sign}char"),
        Scalar::I16 => format!("{sign}short"),
        Scalar::I32 => format!("{sign}int"),
        Scalar::I64 => format!("{sign}long"),
        Scalar::F16 => "half".into(),
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        _ if param.type_name == "ocl_event" => "event_t".into(),
        _ if param.type_name.starts_with("memory_") => "int".into(),
        _ => "void".into(),
    };
    if param.ty.is_vector() { format!("{scalar}{}", param.ty.components) } else { scalar }
}

/// The address space of a pointer, by LLVM's type for it. NVIDIA and AMD number them alike.
fn space(ty: &str) -> Option<&'static str> {
    match ty {
        "ptr" => Some("__generic"),
        "ptr addrspace(1)" => Some("__global"),
        "ptr addrspace(3)" => Some("__local"),
        "ptr addrspace(4)" => Some("__constant"),
        "ptr addrspace(5)" => Some("__private"),
        _ => None,
    }
}

pub fn write(function: &Function, target: &Target) -> Option<String> {
    let symbol = &function.name;
    if let Some(name) = symbol.strip_prefix("__").filter(|name| mark(name, target).is_some()) {
        let (result, param) = match name.strip_prefix("to_") {
            Some(space) => (format!("__{space} void *"), "void *"),
            None => ("__global char *".into(), "uint "),
        };
        return Some(format!("extern \"C\" {result}{symbol}({param}a) {{ return ({result})supplied::{name}(a); }}\n"));
    }
    let Mangled { name, params } = Mangled::parse(symbol)?;
    let (mut declared, mut arguments) = (Vec::new(), Vec::new());
    for (index, text) in function.params.iter().enumerate() {
        let ty = element(params.get(index)?);
        let is_handle = ty == "event_t" && name != "wait_group_events";
        match space(&instruction::type_of(text)).filter(|_| !is_handle) {
            Some(space) => {
                let ty = if ty == "event_t" { "void" } else { &ty };
                declared.push(format!("{space} {ty} *a{index}"));
                arguments.push(if space == "__constant" { format!("a{index}") } else { format!("({ty} *)a{index}") });
            }
            None => {
                declared.push(format!("{ty} a{index}"));
                arguments.push(format!("a{index}"));
            }
        }
    }
    if name == "async_work_group_strided_copy" {
        arguments.push(declared.first()?.starts_with("__local").to_string());
    }
    let body =
        supplied(name, &params, &arguments, target).or_else(|| through_float(name, &params, &arguments, target))?;
    Some(format!("extern \"C\" auto {symbol}({}) {{ {body} }}\n", declared.join(", ")))
}

fn supplied(name: &str, params: &[Param], arguments: &[String], target: &Target) -> Option<String> {
    let name = name.trim_end_matches("_explicit").replacen("atom_", "atomic_", 1);
    let (list, first) = (arguments.join(", "), params.first().map(|param| param.ty));
    let name = match name.as_str() {
        "dot" if !first?.scalar.is_float() => "integer_dot".into(),
        "mad_sat" if first?.scalar == Scalar::I64 && params[0].signed => "long_mad_sat".into(),
        "ldexp" if first?.scalar == Scalar::F64 && !matches!(target, Target::Amd(_)) => "exact_ldexp".into(),
        _ if name.starts_with("convert_") && first?.scalar.is_float() => return saturating(&name),
        _ => name,
    };
    match mark(&name, target) {
        Some("BUILTIN" | "GENERIC") => Some(format!("return supplied::{name}({list});")),
        Some(_) if first?.scalar != Scalar::F32 => None,
        Some(_) if first?.is_vector() => {
            let (count, each) = (first?.components, arguments.join("[i], "));
            Some(format!("for (int i = 0; i < {count}; i++) a0[i] = supplied::{name}({each}[i]); return a0;"))
        }
        Some(_) => Some(format!("return supplied::{name}({list});")),
        None => OPERATIONS.iter().find_map(|operation| {
            let family = name.strip_suffix(operation)?.strip_suffix('_')?;
            mark(family, target).map(|_| format!("return supplied::{family}(supplied::op_{operation}(), {list});"))
        }),
    }
}

/// For a name such as `convert_uchar4_sat_rte`.
fn saturating(name: &str) -> Option<String> {
    let (ty, rounding) = name.strip_prefix("convert_")?.split_once("_sat")?;
    let round = match rounding {
        "_rte" => "rint",
        "_rtp" => "ceil",
        "_rtn" => "floor",
        _ => "",
    };
    Some(format!("return supplied::saturated<{}>({round}(halves::widen(a0)));", ty.trim_end_matches(char::is_numeric)))
}

/// Functions of `half`, where libclc has none.
fn through_float(name: &str, params: &[Param], arguments: &[String], target: &Target) -> Option<String> {
    if matches!(target, Target::Amd(_)) {
        return None;
    }
    let each = |step: &str| arguments.iter().map(|it| format!("halves::{step}({it})")).collect::<Vec<_>>().join(", ");
    if let Some(rest) = name.strip_prefix("convert_half") {
        let (width, rounding) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
        // `double` holds every value that is not far outside the range of `half`.
        let store = format!("vstore_half{width}{rounding}(convert_double{width}({}), 0, (half *)&r);", each("widen"));
        return Some(format!("half{width} r = 0; {store} return r;"));
    }
    if name == "nan" && params.first()?.ty.scalar == Scalar::I16 {
        return Some("return halves::from_bits(supplied::viewed<short>(a0 | (ushort)0x7e00));".into());
    }
    if !params.iter().any(|param| param.ty.scalar == Scalar::F16) || name.contains("_half") {
        return None;
    }
    let (moves, last) = (name.starts_with("vload") || name.starts_with("vstore"), arguments.len().checked_sub(1)?);
    let bits = each("to_bits").replace("(half *)", "(short *)");
    Some(match name {
        _ if name.starts_with("vstore") => format!("{name}({bits});"),
        _ if moves => format!(
            "return halves::from_bits({name}({}));",
            bits.replace("to_bits(a1)", "to_bits((constant short *)a1)")
        ),
        "select" | "bitselect" | "shuffle" | "shuffle2" => format!("return halves::from_bits({name}({bits}));"),
        "fract" | "modf" | "sincos" => {
            let (call, to) = (format!("{name}(halves::widen(a0), &other)"), &arguments[last]);
            let call = if name == "fract" { format!("{call}; r = r > 0x1.ffcp-1f ? 0x1.ffcp-1f : r") } else { call };
            format!(
                "auto other = halves::widen(a0); auto r = {call}; *{to} = halves::narrow(other); return halves::narrow(r);"
            )
        }
        "isnormal" => {
            "return halves::narrow_mask(isfinite(halves::widen(a0)) & (fabs(halves::widen(a0)) >= 0x1p-14f));".into()
        }
        _ if name.starts_with("is") || name == "signbit" => {
            format!("return halves::narrow_mask({name}({}));", each("widen"))
        }
        _ if name.starts_with("convert_") => format!("return {name}({});", each("widen")),
        "nextafter" => "return halves::next(a0, a1);".into(),
        _ if name.contains("image") || name.contains("group") => return None,
        _ => format!("return halves::narrow({name}({}));", each("widen")),
    })
}
