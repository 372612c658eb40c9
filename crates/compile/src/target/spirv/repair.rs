//! Avoids what LLVM 22's SPIR-V back end gets wrong.

use super::stand_ins;
use crate::llvm_text::{Function, Metadata, Module, instruction};
use instruction::{split_outside, type_of, value_of};
use std::collections::BTreeMap;

pub fn apply(module: &mut Module) {
    // The constructors stay as a kernel, which the host enqueues.
    module.lines.retain(|line| !line.starts_with("@llvm.global_ctors"));
    let own: BTreeMap<_, _> =
        module.functions.iter().filter_map(|it| Some((it.name.clone(), stand_ins::write(it)?))).collect();
    let mut added: String = own.values().map(String::as_str).collect();
    let substitute = |symbol: &str| {
        if own.contains_key(symbol) { stand_ins::name_for(symbol) } else { without_weak_exchange(symbol) }
    };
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

/// SPIR-V 1.4 dropped the weak form.
fn without_weak_exchange(symbol: &str) -> String {
    symbol
        .replace("_Z28atomic_compare_exchange_weak", "_Z30atomic_compare_exchange_strong")
        .replace("_Z37atomic_compare_exchange_weak", "_Z39atomic_compare_exchange_strong")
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

/// The back end writes an integer zero as `OpConstantNull`, but only an `OpConstant` may index a struct.
pub fn spell_out_zeros(binary: &[u8]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    const TYPE_INT: u32 = 21;
    const CONSTANT: u32 = 43;
    const CONSTANT_NULL: u32 = 46;
    let words: Vec<_> = binary.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let (header, mut rest) = words.split_at(HEADER_WORDS.min(words.len()));
    let (mut out, mut index_type) = (header.to_vec(), None);
    while let Some((instruction, after)) =
        rest.first().and_then(|first| rest.split_at_checked((first >> 16).max(1) as usize))
    {
        match (instruction[0] & 0xffff, &instruction[1..]) {
            (CONSTANT_NULL, &[ty, id, ..]) if Some(ty) == index_type => out.extend([4 << 16 | CONSTANT, ty, id, 0]),
            // Some come with a stray operand.
            (CONSTANT_NULL, &[ty, id, _]) => out.extend([3 << 16 | CONSTANT_NULL, ty, id]),
            (TYPE_INT, &[id, 32, _]) => {
                index_type = Some(id);
                out.extend(instruction);
            }
            _ => out.extend(instruction),
        }
        rest = after;
    }
    out.into_iter().flat_map(u32::to_le_bytes).collect()
}
