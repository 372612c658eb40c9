//! Which functions are inlined, and how much the optimiser may assume about the rest.

use crate::flags::Flags;
use crate::llvm_text::{Function, Module, instruction};
use crate::outline;
use std::collections::BTreeMap;

pub fn apply(module: &mut Module, flags: &Flags, libraries: &[String]) {
    let depths = module.depths_below(Function::is_kernel_body);
    let heights = heights(module);
    let names = flags.values("-Minline=name");
    let exceptions = [flags.values("-Minline=except"), flags.values("-Mipa=except")].concat();
    let (levels, size) = (flags.number("-Minline=levels"), flags.number("-Minline=size"));
    let mut units = BTreeMap::new();
    for function in module.functions.iter_mut().filter(|function| function.is_defined() && !function.is_kernel()) {
        let Some(written) = outline::Function::of(function, &module.metadata).filter(|_| !function.is_kernel_body())
        else {
            // Work-item functions and the like are always inlined; only maths can stay behind a call.
            let is_maths =
                function.has("memory(none)") && !function.has("convergent") && !function.name.contains("get_");
            if function.is_kernel_body() || flags.is_off("-Mipa=libinline") {
                function.set_inlined(function.is_kernel_body() || !is_maths);
            }
            function.set_linkage("internal");
            continue;
        };
        let name = written.name.as_str();
        let is_too_deep = |most| depths.get(&function.name).is_some_and(|&depth| depth > most);
        let choice = if exceptions.contains(&name) || flags.is_off("-Minline") && !flags.is_on("-Mautoinline") {
            Some(false)
        } else if names.contains(&name) || libraries.contains(&written.place.file) {
            Some(true)
        } else if function.has("inlinehint") && flags.last(&["-Mautoinline"]).is_some() && !flags.is_on("-Minline") {
            Some(flags.is_on("-Mautoinline"))
        } else if flags.is_off("-Minline") {
            Some(false)
        } else if flags.is_on("-Minline") && (size.is_some() || names.is_empty()) {
            let is_refused = size.is_some_and(|most| written.statements > most) || levels.is_some_and(is_too_deep);
            (is_refused || size.is_some() || !is_too_deep(levels.unwrap_or(1))).then_some(!is_refused)
        } else if flags.is_on("-Minline") {
            Some(false)
        } else {
            flags.number("-Mipa=inline").map(|most| heights.get(&function.name).is_some_and(|&height| height < most))
        };
        // An attribute in the source outranks any flag that does not name the function.
        let is_named = names.contains(&name) || exceptions.contains(&name);
        if let Some(is_inlined) = choice.or((flags.level() < 2).then_some(false))
            && (is_named || !function.has("noinline") && !function.has("alwaysinline"))
        {
            function.set_inlined(is_inlined);
        }
        // Each file that calls an `inline` function or a template has its body, though the linker keeps only one.
        let is_in_every_file = function.lead.contains("_odr ");
        if flags.is_off("-Mipa=vestigial") && !depths.contains_key(&function.name) {
            function.set_linkage("hidden");
        } else if !function.is_internal() {
            // With this linkage a function can be inlined or dropped, but not changed to suit its callers.
            function.set_linkage(if flags.is_on("-Mipa") { "internal" } else { "linkonce_odr" });
        }
        if !function.has("alwaysinline") && !is_in_every_file {
            units.insert(function.name.clone(), function.subprogram().and_then(|it| module.metadata.link(it, "unit")));
        }
    }
    if !flags.is_on("-Mipa") {
        keep_calls_between_files(module, &units);
    }
}

fn keep_calls_between_files(module: &mut Module, units: &BTreeMap<String, Option<u32>>) {
    let (functions, metadata) = module.written();
    for function in functions {
        let own = function.subprogram().and_then(|subprogram| metadata.link(subprogram, "unit"));
        for line in function.lines_mut() {
            if let Some(call) =
                instruction::call(line).filter(|call| units.get(call.callee).is_some_and(|it| *it != own))
            {
                line.insert_str(line.len() - call.after.len(), " noinline");
            }
        }
    }
}

/// For each of the user's functions, the longest chain of the user's calls below it.
fn heights(module: &Module) -> BTreeMap<String, u32> {
    let written = || module.functions.iter().filter(|function| function.is_written());
    let calls: Vec<_> = written().map(|function| (&function.name, function.callees().collect::<Vec<_>>())).collect();
    let mut heights: BTreeMap<_, _> = written().map(|function| (function.name.clone(), 0)).collect();
    // Recursion is refused elsewhere, and no flag asks for more levels than this.
    for _ in 0..32 {
        for (name, callees) in &calls {
            let height = callees.iter().filter_map(|callee| heights.get(*callee)).max().map_or(0, |below| below + 1);
            heights.insert((*name).clone(), height);
        }
    }
    heights
}
