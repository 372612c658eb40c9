//! Promises about pointers, and the alignment of arrays.

use crate::flags::Flags;
use crate::llvm_text::{Function, Module, instruction};
use crate::target::Target;

const CACHE_LINE: u32 = 64;
const SMALLEST_ALIGNED: u64 = 16;

/// Whether other work-items' writes become visible in it.
fn synchronises(function: &Function) -> bool {
    ["barrier", "fence", "wait_group_events", "atomic_", "atom_"].iter().any(|part| function.name.contains(part))
        && !function.is_written()
}

pub fn apply(module: &mut Module, flags: &Flags, target: &Target) {
    let synchronising = module.callers_of(synchronises);
    let (functions, metadata) = module.written();
    for function in functions {
        let qualifiers: Vec<_> =
            function.attachment("kernel_arg_type_qual").into_iter().flat_map(|it| metadata.items(it)).collect();
        for (index, param) in function.params.iter_mut().enumerate().filter(|(_, param)| param.starts_with("ptr ")) {
            let is_promised = param.contains(" noalias ") || flags.is_on("-Msafeptr=arg");
            // To LLVM, `noalias` also means that a barrier cannot change the memory.
            let is_steady = !synchronising.contains(&function.name)
                || qualifiers.get(index).is_some_and(|it| it.contains("const")) && !param.contains("addrspace(3)");
            *param = param.replace(" noalias ", " ");
            if is_promised && is_steady {
                param.insert_str(instruction::type_of(param).len(), " noalias");
            }
        }
    }
    if target.is_cpu() && flags.is_on("-Mcache_align") {
        align_aggregates(module);
    }
}

fn align_aggregates(module: &mut Module) {
    let types = Module {
        lines: module.lines.iter().filter(|line| line.starts_with('%')).cloned().collect(),
        ..Module::default()
    };
    let variables = module.lines.iter_mut().filter(|line| line.starts_with('@'));
    let slots =
        module.functions.iter_mut().flat_map(Function::lines_mut).filter(|it| instruction::opcode(it) == "alloca");
    for line in variables.chain(slots) {
        let is_aggregate = |word: &&str| ["[", "{", "<{", "%"].iter().any(|start| word.starts_with(start));
        let aggregate = instruction::split_outside(line, ' ').skip(1).find(is_aggregate);
        if let Some((before, rest)) = line.rsplit_once(", align ")
            && aggregate.is_some_and(|ty| types.layout(ty.trim_end_matches(',')).0 >= SMALLEST_ALIGNED)
        {
            let (alignment, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
            *line = format!("{before}, align {}{after}", alignment.parse().unwrap_or(0).max(CACHE_LINE));
        }
    }
}
