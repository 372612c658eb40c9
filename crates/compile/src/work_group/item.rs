//! The record that tells a work-item who it is and where its group's local variables are.

use crate::llvm_text::{Function, Module, instruction};
use instruction::{closing, split_outside};
use std::collections::{BTreeMap, BTreeSet};

pub const POINTER: &str = "%kernlens.item";
const READ: &str = "__kernlens_item";

/// The first word of each part. `machines.clcpp` has the same numbers.
pub const LOCAL_ID: usize = 0;
pub const GROUP_ID: usize = 3;
pub const LOCAL_SIZE: usize = 6;
pub const GROUPS: usize = 9;
pub const GLOBAL_SIZE: usize = 12;
pub const FULL_SIZE: usize = 15;
pub const OFFSET: usize = 18;
pub const DIMENSIONS: usize = 21;
pub const STACK_TOP: usize = 22;
pub const LOCAL_REGIONS: usize = 23;
const VARIABLES: usize = 24;

#[derive(Clone)]
pub struct Variable {
    /// The word that points at it.
    pub word: usize,
    pub ty: String,
    pub alignment: String,
}

#[derive(Default)]
pub struct Locals(BTreeMap<String, Vec<Variable>>);

impl Locals {
    pub fn used_by(&self, kernel: &str) -> Vec<Variable> {
        self.0.get(kernel).cloned().unwrap_or_default()
    }
}

pub fn words(variables: &[Variable]) -> usize {
    variables.iter().map(|variable| variable.word + 1).max().unwrap_or(VARIABLES)
}

/// Takes the variables in local memory out of the module, and gives the record to every function that needs it.
pub fn thread_through(module: &mut Module, kernels: &[String]) -> Locals {
    let mut variables = BTreeMap::new();
    module.lines.retain(|line| {
        let Some((name, ty, alignment)) = crate::llvm_text::local_variable(line) else { return true };
        let variable =
            Variable { word: VARIABLES + variables.len(), ty: ty.to_owned(), alignment: alignment.to_owned() };
        variables.insert(name.to_owned(), variable);
        false
    });
    let mut uses = BTreeMap::new();
    for function in &mut module.functions {
        let used = fetch_variables(function, &variables);
        uses.extend((!used.is_empty()).then(|| (function.name.clone(), used)));
    }
    let mut locals = Locals::default();
    for kernel in kernels {
        let reached = module.depths_below(|function| function.name == *kernel);
        let used: BTreeSet<_> = reached.keys().filter_map(|name| uses.get(name)).flatten().collect();
        locals.0.insert(kernel.clone(), used.into_iter().map(|name| variables[name].clone()).collect());
    }

    module.append(&format!(
        "define internal i64 @{READ}(i32 %word) alwaysinline {{
            %at = getelementptr i64, ptr {POINTER}, i32 %word
            %value = load i64, ptr %at
            ret i64 %value
        }}"
    ));
    let takers = module.callers_of(|it| it.name == READ || uses.contains_key(&it.name) || kernels.contains(&it.name));
    for function in module.functions.iter_mut().filter(|function| takers.contains(&function.name)) {
        function.params.insert(0, format!("ptr noalias readonly {POINTER}"));
        function.unset(&["memory(", "speculatable", "allocsize"]);
        for line in function.lines_mut() {
            if let Some(call) = instruction::call(line).filter(|call| takers.contains(call.callee)) {
                // The attributes of the call said that it reads no memory.
                let attachments = call.after.find(',').map_or("", |at| &call.after[at..]);
                let arguments = [&format!("ptr {POINTER}"), call.arguments].join(", ");
                *line = format!("{}@{}({}){attachments}", call.before, call.callee, arguments.trim_end_matches(", "));
            }
        }
    }
    locals
}

/// Replaces each mention of a local variable by its address from the record. Returns the variables.
fn fetch_variables(function: &mut Function, variables: &BTreeMap<String, Variable>) -> BTreeSet<String> {
    let (mut used, mut prologue) = (BTreeSet::new(), Vec::new());
    for line in function.lines_mut() {
        loop {
            let Some(name) = instruction::names(line, '@').find(|name| variables.contains_key(*name)) else { break };
            let (word, start) = (variables[name].word, name.as_ptr() as usize - line.as_ptr() as usize);
            if used.insert(name.to_owned()) {
                prologue.push(format!("%local.{word}.at = getelementptr i64, ptr {POINTER}, i32 {word}"));
                prologue.push(format!("%local.{word} = load ptr addrspace(3), ptr %local.{word}.at"));
            }
            line.replace_range(start..start + name.len(), &format!("%local.{word}"));
        }
        if line.contains("%local.") {
            unfold_constants(line, &mut prologue);
        }
    }
    if let Some(entry) = function.blocks.first_mut() {
        entry.lines.splice(..0, prologue);
    }
    used
}

const CONSTANT_OPERATIONS: [&str; 9] =
    ["getelementptr", "addrspacecast", "ptrtoint", "inttoptr", "bitcast", "trunc", "add", "sub", "xor"];

/// A constant expression cannot hold an address that is only known at run time, so those become instructions.
fn unfold_constants(line: &mut String, prologue: &mut Vec<String>) {
    // From the right, so inner expressions come before those that hold them.
    let mut end = line.len();
    while let Some(open) = line[..end].rfind(" (") {
        end = open;
        let close = open + 1 + closing(&line[open + 1..]);
        let mut words = line[..open].rsplit([' ', '(']);
        let operation = words.find(|word| !matches!(*word, "inbounds" | "nuw" | "nusw" | "nsw")).unwrap_or_default();
        let inside = &line[open + 2..close];
        if CONSTANT_OPERATIONS.contains(&operation) && inside.contains("%local.") {
            let start = line[..open].rfind(operation).unwrap_or(open);
            let name = format!("%local.part{}", prologue.len());
            let mut parts: Vec<_> = split_outside(inside, ',').collect();
            if let ("add" | "sub" | "xor", [_, second]) = (operation, &mut parts[..]) {
                *second = instruction::value_of(second);
            }
            prologue.push(format!("{name} = {} {}", &line[start..open], parts.join(", ")));
            line.replace_range(start..=close, &name);
            end = start;
        }
    }
}
