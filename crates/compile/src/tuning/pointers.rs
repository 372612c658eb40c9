//! `-Mipa=ptr` and `-Mipa=align`: what every caller passes is written on the function's parameters.

use crate::flags::Flags;
use crate::llvm_text::{Function, Module, instruction};
use crate::tools::{self, Tools};
use instruction::{split_outside, type_of, value_of};
use kernlens_front::BuildError;
use std::collections::BTreeMap;

/// LLVM's attributor works on a copy, since it would also rewrite the program in ways that nobody asked for.
pub fn infer(tools: &Tools, module: &mut Module, flags: &Flags) -> Result<(), BuildError> {
    let (wants_overlap, wants_alignment) = (flags.is_on("-Mipa=ptr"), flags.is_on("-Mipa=align"));
    if flags.level() == 0 || !wants_overlap && !wants_alignment {
        return Ok(());
    }
    let passes = "-passes=function(sroa),attributor,cgscc(function-attrs)";
    let studied = Module::parse(&tools.run(tools::OPT, ["-S", passes], module.to_string())?.text());
    let calls = Calls::of(&studied);
    for function in module.written().0.filter(|function| !function.is_kernel()) {
        let Some(twin) = studied.function(&function.name) else { continue };
        for param in function.params.iter_mut().filter(|param| param.starts_with("ptr ") && !param.contains("byval(")) {
            let Some(index) = twin.params.iter().position(|it| value_of(it) == value_of(param)) else { continue };
            let at = type_of(param).len();
            if wants_overlap && !param.contains(" noalias ") && calls.keep_apart(twin, index) {
                param.insert_str(at, " noalias");
            }
            let alignment = split_outside(&twin.params[index], ' ').skip_while(|word| *word != "align").nth(1);
            if let Some(bytes) = alignment.filter(|_| wants_alignment && !param.contains(" align ")) {
                param.insert_str(at, &format!(" align {bytes}"));
            }
        }
    }
    Ok(())
}

/// For each call of each function, where its arguments point.
struct Calls(BTreeMap<String, Vec<Vec<Origin>>>);

#[derive(PartialEq)]
enum Origin {
    NoPointer,
    /// A variable or a `restrict` parameter, which overlaps no other.
    Object(String),
    Unknown,
}

impl Calls {
    fn of(module: &Module) -> Self {
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for caller in module.functions.iter().filter(|function| function.is_written()) {
            let definitions = caller.definitions();
            let origin = |argument: &str| {
                let base = instruction::base(value_of(argument), &definitions);
                let is_variable = definitions.get(base).is_some_and(|made| instruction::opcode(made) == "alloca");
                let is_restrict = caller.params.iter().any(|it| value_of(it) == base && it.contains(" noalias "));
                match argument.starts_with("ptr ") {
                    false => Origin::NoPointer,
                    true if is_variable || is_restrict || base.starts_with('@') => Origin::Object(base.to_owned()),
                    true => Origin::Unknown,
                }
            };
            for call in caller.lines().filter_map(|line| instruction::call(line)) {
                let origins = split_outside(call.arguments, ',').map(origin).collect();
                calls.entry(call.callee.to_owned()).or_default().push(origins);
            }
        }
        Self(calls)
    }

    /// Whether the function can reach what a parameter points at in no other way.
    fn keep_apart(&self, function: &Function, index: usize) -> bool {
        let uses_only_arguments = function.attributes.iter().any(|it| it.starts_with("memory(argmem:"));
        let is_apart = |origins: &Vec<Origin>| {
            !origins.contains(&Origin::Unknown) && origins.iter().filter(|it| **it == origins[index]).count() == 1
        };
        uses_only_arguments && self.0.get(&function.name).is_some_and(|calls| calls.iter().all(is_apart))
    }
}
