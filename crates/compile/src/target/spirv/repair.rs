//! Avoids what LLVM 22's SPIR-V back end gets wrong.

use crate::text::{Function, Metadata, Module, instruction};
use instruction::{split_outside, type_of, value_of};
use kernlens_front::Mangled;
use std::collections::BTreeMap;

pub fn apply(module: &mut Module) {
    // The constructors stay as a kernel, which the host enqueues.
    module.lines.retain(|line| !line.starts_with("@llvm.global_ctors"));
    let mut added: String = module.functions.iter().filter_map(any_or_all).collect();
    let strings: BTreeMap<_, _> = module.lines.iter().filter_map(|line| string_type(line)).collect();
    for function in &mut module.functions {
        function.name = substitute(&function.name);
        let mut count = 0;
        for line in function.lines_mut() {
            if let Some(as_integers) = compare_addresses(line) {
                *line = as_integers;
            }
            let Some(call) = instruction::call(line) else { continue };
            let mut before = String::new();
            let mut arguments: Vec<_> = split_outside(call.arguments, ',').map(str::to_owned).collect();
            for argument in arguments.iter_mut().filter(|_| call.callee == "printf") {
                // It would be passed as a pointer to the whole array.
                if let Some(array) = strings.get(value_of(argument)) {
                    count += 1;
                    let (ty, name) = (type_of(argument), value_of(argument));
                    before += &format!("%string.{count} = getelementptr inbounds {array}, {ty} {name}, i32 0, i32 0\n");
                    *argument = format!("{ty} %string.{count}");
                }
            }
            *line =
                format!("{before}{}@{}({}){}", call.before, substitute(call.callee), arguments.join(", "), call.after);
        }
        if function.is_kernel() {
            added += &keep_parameter_types(function, &module.metadata);
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    module.functions.retain(|function| seen.insert(function.name.clone()));
    module.append(&added);
}

/// The back end would compare pointers that it has given different types.
fn compare_addresses(line: &str) -> Option<String> {
    let (result, parts) =
        (instruction::result(line).filter(|_| instruction::opcode(line) == "icmp")?, instruction::operands(line));
    let (test, left) = parts[0].split_once(' ').filter(|(_, left)| left.starts_with("ptr ") && parts[1] != "null")?;
    // A name that is a number cannot be made longer.
    let name = format!("%address.{}", &result[1..]);
    Some(format!(
        "{name}.left = ptrtoint {left} to i64
        {name}.right = ptrtoint {} {} to i64
        {result} = icmp {test} i64 {name}.left, {name}.right",
        type_of(left),
        parts[1]
    ))
}

fn string_type(line: &str) -> Option<(&str, &str)> {
    let array = split_outside(line, ' ').find(|word| word.starts_with('[') && word.ends_with(" x i8]"))?;
    Some((line.split(' ').next()?, array))
}

fn substitute(symbol: &str) -> String {
    match Mangled::parse(symbol).map(|mangled| mangled.name) {
        Some("any" | "all") if !symbol.ends_with('v') => format!("kernlens.{symbol}"),
        // SPIR-V 1.4 dropped the weak form.
        _ => symbol
            .replace("_Z28atomic_compare_exchange_weak", "_Z30atomic_compare_exchange_strong")
            .replace("_Z37atomic_compare_exchange_weak", "_Z39atomic_compare_exchange_strong"),
    }
}

/// The back end passes integers to instructions that want truth values.
fn any_or_all(function: &Function) -> Option<String> {
    let name = substitute(&function.name);
    let Mangled { name: plain, params } =
        Mangled::parse(name.strip_prefix("kernlens.").filter(|_| !function.is_defined())?)?;
    let (ty, shape) = (type_of(function.params.first()?), params.first()?.ty);
    let (part, join) = (format!("i{}", shape.scalar.bits()), if plain == "all" { "and" } else { "or" });
    let mut body = match shape.is_vector() {
        true => format!("%joined0 = extractelement {ty} %x, i32 0\n"),
        false => format!("%joined0 = or {ty} %x, 0\n"),
    };
    for at in 1..shape.components {
        body += &format!("%part{at} = extractelement {ty} %x, i32 {at}\n");
        body += &format!("%joined{at} = {join} {part} %joined{}, %part{at}\n", at - 1);
    }
    Some(format!(
        "define internal spir_func i32 @{name}({ty} %x) {{
            {body}%holds = icmp slt {part} %joined{}, 0
            %result = zext i1 %holds to i32
            ret i32 %result
        }}\n",
        shape.components - 1
    ))
}

/// The back end guesses what a parameter points at from its uses, which the optimiser turns into byte offsets.
/// Returns the declarations that this needs.
fn keep_parameter_types(kernel: &mut Function, metadata: &Metadata) -> String {
    let written = kernel.attachment("kernel_arg_base_type").into_iter().flat_map(|node| metadata.items(node));
    let mut declarations = String::new();
    for (param, written) in kernel.params.iter().zip(written) {
        let ty = type_of(param);
        let space = ty.strip_prefix("ptr addrspace(").map(|rest| rest.trim_end_matches(')'));
        if let Some((space, pointee)) = space.zip(pointee(written)) {
            let (name, value) = (format!("@llvm.spv.assign.ptr.type.p{space}"), value_of(param));
            declarations += &format!("declare void {name}({ty}, metadata, i32)\n");
            kernel.blocks[0]
                .lines
                .insert(0, format!("call void {name}({ty} {value}, metadata {pointee} poison, i32 {space})"));
        }
    }
    declarations
}

/// From clang's words, such as `!"float __attribute__((ext_vector_type(4)))*"`.
fn pointee(written: &str) -> Option<String> {
    let text = written.trim_matches(['!', '"']).strip_suffix('*').filter(|text| !text.contains('*'))?;
    let (scalar, count) = text.split_once(" __attribute__((ext_vector_type(").unwrap_or((text, ""));
    let scalar = match scalar.trim_start_matches('u') {
        "char" => "i8",
        "short" => "i16",
        "int" => "i32",
        "long" => "i64",
        name @ ("half" | "float" | "double") => name,
        _ => return None,
    };
    Some(if count.is_empty() { scalar.into() } else { format!("<{} x {scalar}>", count.trim_end_matches(')')) })
}
