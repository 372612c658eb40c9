//! `-Msafeptr` for pointer variables: what is reached through one is not reached through another.

use crate::flags::Flags;
use crate::llvm_text::{Module, instruction};
use instruction::{address, opcode, operands, value_of};
use std::collections::{BTreeMap, BTreeSet};

pub fn apply(module: &mut Module, flags: &Flags) {
    let is_promised = |line: &&String| {
        flags.is_on(if line.contains(" = internal ") { "-Msafeptr=static" } else { "-Msafeptr=global" })
    };
    let variables = module.lines.iter().filter(|line| line.starts_with('@')).filter(is_promised);
    let lasting: BTreeSet<_> = variables.filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
    let has_locals = flags.is_on("-Msafeptr=local");
    if lasting.is_empty() && !has_locals {
        return;
    }
    let (functions, metadata) = module.written();
    for function in functions {
        let definitions = function.definitions();
        // clang keeps a parameter `p` in the variable `p.addr`.
        let is_local =
            |name: &str| !name.ends_with(".addr") && definitions.get(name).is_some_and(|made| opcode(made) == "alloca");
        let promised = |line: &str| {
            let name = variable_behind(line, &definitions)?;
            (lasting.contains(name) || has_locals && is_local(name)).then(|| name.to_owned())
        };
        let names: BTreeSet<_> = function.lines().filter_map(|line| promised(line)).collect();
        let domain = metadata.add_unique("");
        let scopes: Vec<_> =
            names.iter().map(|_| format!("!{}", metadata.add_unique(&format!(", !{domain}")))).collect();
        let mut marks = BTreeMap::new();
        for (index, name) in names.into_iter().enumerate() {
            let others = [&scopes[..index], &scopes[index + 1..]].concat().join(", ");
            let [own, others] = [&scopes[index], &others].map(|list| metadata.add(format!("!{{{list}}}")));
            marks.insert(name, format!(", !alias.scope !{own}, !noalias !{others}"));
        }
        for line in function.lines_mut() {
            line.extend(promised(line).map(|name| marks[&name].as_str()));
        }
    }
}

/// For a load or a store, the variable that its pointer was read from.
fn variable_behind<'a>(line: &str, definitions: &'a BTreeMap<String, String>) -> Option<&'a str> {
    let pointer = address(line).filter(|_| opcode(line) != "getelementptr")?;
    let made = definitions.get(instruction::base(value_of(pointer), definitions))?;
    (opcode(made) == "load").then(|| value_of(operands(made)[1]))
}
