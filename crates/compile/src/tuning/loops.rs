//! What flags say to single loops. A pragma on the loop outranks them.

use crate::flags::Flags;
use crate::llvm_text::{Function, Loop, Module, instruction};
use crate::target::Target;
use crate::tools::{self, Tools};
use instruction::{address, opcode, operands, value_of};
use kernlens_front::BuildError;
use std::collections::{BTreeMap, BTreeSet};

/// More copies than this only exhaust memory.
const MOST_COPIES: u32 = 1024;

/// A count from `-Munroll`. The one in `-fast` is meant for CPUs: on a GPU it would leave private arrays in memory.
pub fn unrolling(flags: &Flags, key: &str, target: &Target) -> Option<u32> {
    let is_meant = flags.last(&[key]).is_some_and(|setting| target.is_cpu() || !setting.is_bundled);
    flags.number(key).filter(|_| is_meant).map(|count| count.clamp(1, MOST_COPIES))
}

/// For `opt`. Unrolling in part would take all the trips of a short loop.
pub fn complete_unrolling(trips: u32) -> String {
    format!("-unroll-full-max-count={trips} -unroll-threshold=10000 -unroll-allow-partial=false")
}

/// LLVM's remarks on the loops that `-Munroll=c` takes. A smaller count on such a loop would outrank that flag, and
/// trips are only known after optimising, so this takes a trial run.
fn try_unrolling(tools: &Tools, module: &Module, flags: &Flags, target: &Target) -> Result<String, BuildError> {
    let count = |key| unrolling(flags, key, target);
    let is_outranked = |trips: &u32| ["-Munroll=n", "-Munroll=m"].into_iter().filter_map(count).any(|it| it < *trips);
    let Some(trips) = count("-Munroll=c").filter(is_outranked) else { return Ok(String::new()) };
    let trial = "-passes=default<O2> -opt-disable=loop-vectorize -pass-remarks=loop-unroll -disable-output";
    let limits = complete_unrolling(trips);
    Ok(tools.run(tools::OPT, trial.split(' ').chain(limits.split(' ')), module.to_string())?.log)
}

pub fn apply(tools: &Tools, module: &mut Module, flags: &Flags, target: &Target) -> Result<(), BuildError> {
    let remarks = try_unrolling(tools, module, flags, target)?;
    let (functions, metadata) = module.written();
    for function in functions {
        let (definitions, successors) = (function.definitions(), function.successors());
        for found in function.loops().iter().filter(|found| found.is_innermost) {
            let mut hints = Vec::new();
            let tests = found.blocks.iter().filter(|&&block| successors[block].len() > 1).count();
            let is_short = metadata
                .loop_span(found.node)
                .is_some_and(|(start, _)| remarks.contains(&format!("{start}: completely unrolled")));
            if let Some(count) = unrolling(flags, if tests > 1 { "-Munroll=m" } else { "-Munroll=n" }, target)
                && !is_short
                && !metadata.loop_mentions(found.node, "llvm.loop.unroll")
            {
                hints.push(format!("!{{!\"llvm.loop.unroll.count\", i32 {count}}}"));
            }
            if target.is_cpu() && flags.is_off("-Mvect=sizelimit") && !metadata.loop_mentions(found.node, "vectorize") {
                hints.push("!{!\"llvm.loop.vectorize.enable\", i1 true}".to_owned());
            }
            if target.is_cpu() && flags.is_off("-Mdepchk") {
                let group = metadata.add("distinct !{}");
                hints.push(format!("!{{!\"llvm.loop.parallel_accesses\", !{group}}}"));
                function.edit_lines_in(found, |line| {
                    if matches!(opcode(line), "load" | "store") && !is_private(line, &definitions) {
                        *line += &format!(", !llvm.access.group !{group}");
                    }
                });
            }
            for hint in hints {
                let hint = metadata.add(hint);
                metadata.extend(found.node, &format!("!{hint}"));
            }
            let sums =
                if flags.is_on("-Mvect=assoc") { reductions(function, found, &definitions) } else { BTreeSet::new() };
            function.edit_lines_in(found, |line| {
                let is_reduction = instruction::result(line).is_some_and(|name| sums.contains(name));
                if is_reduction || flags.is_on("-Mlre=assoc") && opcode(line) == "fadd" {
                    instruction::add_flags(line, "reassoc nsz");
                }
            });
        }
    }
    Ok(())
}

/// Whether an access is to a variable of the function itself, which the promise of independence does not cover.
fn is_private(line: &str, definitions: &BTreeMap<String, String>) -> bool {
    let made = address(line).and_then(|pointer| definitions.get(instruction::base(value_of(pointer), definitions)));
    made.is_some_and(|made| opcode(made) == "alloca")
}

/// The floating-point operations that add to, or multiply, the variable that their result is stored in.
fn reductions(function: &Function, found: &Loop, definitions: &BTreeMap<String, String>) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for store in function.lines_in(found).filter(|line| opcode(line) == "store") {
        let mut waiting = vec![(value_of(operands(store)[0]), Vec::new())];
        while let Some((value, mut chain)) = waiting.pop() {
            let Some(made) = definitions.get(value) else { continue };
            let fused = instruction::call(made).filter(|call| call.callee.starts_with("llvm.fmuladd"));
            let inputs = match (opcode(made), fused) {
                ("load", _) if address(made) == address(store) => {
                    all.extend(chain.drain(..).map(str::to_owned));
                    Vec::new()
                }
                ("fadd" | "fsub" | "fmul", _) => operands(made)[..2].to_vec(),
                (_, Some(call)) => instruction::split_outside(call.arguments, ',').skip(2).collect(),
                _ => Vec::new(),
            };
            chain.push(value);
            waiting.extend(inputs.into_iter().map(|input| (value_of(input), chain.clone())));
        }
    }
    all
}
