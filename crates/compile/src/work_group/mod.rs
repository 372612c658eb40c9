//! Makes kernels callable on a CPU: loops over the work-items of a group, cut at each barrier.
//!
//! A kernel becomes a *step*, which runs one work-item from its start or from a barrier up to the next barrier. Ids
//! and local memory reach it through one pointer, so that groups can run on any number of threads.

mod barriers;
mod entry;
mod item;

use crate::flags::Flags;
use crate::llvm_text::Module;
use crate::target::Target;
use crate::tools::{self, Tools};
use kernlens_front::BuildError;

const BARRIER: &str = "__kernlens_barrier";
const STACK_POINTER: &str = "__kernlens_stack_pointer";

pub fn group_function(kernel: &str) -> String {
    format!("{kernel}_group")
}

pub fn launch_function(kernel: &str) -> String {
    format!("{kernel}_launch")
}

pub fn wrap_kernels(tools: &Tools, mut module: Module, flags: &Flags, target: &Target) -> Result<Module, BuildError> {
    let kernels: Vec<_> = module.kernels().map(|kernel| kernel.name.clone()).collect();
    let tells_spaces = module.function(STACK_POINTER).is_some();
    if tells_spaces {
        module.append(&format!(
            "declare ptr @llvm.stacksave.p0()
            define internal ptr @{STACK_POINTER}() alwaysinline {{
                %pointer = call ptr @llvm.stacksave.p0()
                ret ptr %pointer
            }}"
        ));
    }
    retarget(&mut module, target);
    let locals = item::thread_through(&mut module, &kernels);
    let waiting = module.callers_of(|function| function.name == BARRIER);
    if !waiting.is_empty() {
        barriers::expose(&mut module, &waiting, &kernels);
        let passes = "-passes=always-inline,function(sroa,reg2mem,instnamer)";
        module = Module::parse(&tools.run(tools::OPT, ["-S", passes], module.to_string())?.text());
    }
    let mut text = String::new();
    for step in module.functions.iter_mut().filter(|function| kernels.contains(&function.name)) {
        let params = step.params[1..].to_vec();
        let frame = waiting.contains(&step.name).then(|| barriers::cut(step));
        let variables = locals.used_by(&step.name);
        text +=
            &entry::write(step, &entry::Shape { params, frame, variables, tells_spaces }, flags, &mut module.metadata);
        step.set_inlined(true);
        step.set_linkage("internal");
    }
    module.append(&text);
    let template = module.function(kernels.first().map_or("", String::as_str)).map(|it| it.attributes.clone());
    let is_inherited = |attribute: &&String| attribute.starts_with('"') || *attribute == "strictfp";
    for function in module.functions.iter_mut().filter(|function| function.lead.starts_with(entry::LEAD)) {
        function.attributes = template.iter().flatten().filter(is_inherited).cloned().collect();
        function.attributes.extend(["noinline", "nounwind", "\"probe-stack\"=\"inline-asm\""].map(str::to_owned));
    }
    Ok(module)
}

fn retarget(module: &mut Module, target: &Target) {
    module.lines.retain(|line| !line.starts_with("target "));
    module.lines.insert(0, format!("target triple = \"{}\"", target.triple()));
    // Work-items take turns, so nothing has to stay in step.
    for group in module.lines.iter_mut().filter(|line| line.starts_with("attributes ")) {
        *group = group.replace(" convergent ", " nounwind ");
    }
    for function in &mut module.functions {
        function.lead = function.lead.replace("ptx_kernel ", "");
        function.unset(&["convergent"]);
    }
}
