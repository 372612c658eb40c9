//! Gives the flags their effects: as edits to the unoptimised program, and as arguments for LLVM.

mod floats;
mod inlining;
mod loops;
mod memory;
mod pipeline;
mod pointers;
pub mod prefetch;
pub mod profile;
mod scopes;

use crate::flags::Flags;
use crate::llvm_text::{Module, instruction};
use crate::target::Target;
use crate::tools::Tools;
use kernlens_front::BuildError;
pub use pipeline::{clang_arguments, llc_arguments, opt_arguments};

/// `libraries` are the files that `-Minline=lib` named.
pub fn apply(
    tools: &Tools,
    module: &mut Module,
    flags: &Flags,
    target: &Target,
    libraries: &[String],
) -> Result<(), BuildError> {
    set_attributes(module, flags, target);
    inlining::apply(module, flags, libraries);
    memory::apply(module, flags, target);
    pointers::infer(tools, module, flags)?;
    scopes::apply(module, flags);
    if flags.level() > 0 {
        loops::apply(tools, module, flags, target)?;
    }
    floats::apply(module, flags, target);
    Ok(())
}

fn set_attributes(module: &mut Module, flags: &Flags, target: &Target) {
    let keeps_frame = flags.last(&["-Mframe"]).map_or(flags.level() == 0, |setting| setting.on);
    for function in &mut module.functions {
        // Each piece was made for a processor of its own, and LLVM would not inline across them.
        function.unset(&["\"target-cpu\"", "\"target-features\"", "\"frame-pointer\""]);
        match target {
            Target::X86(_) if function.is_defined() => {
                function.set("frame-pointer", if keeps_frame { "all" } else { "none" });
                if let Some(bits @ 1..) = flags.number("-Mvect=simd") {
                    function.set("prefer-vector-width", bits);
                    function.set("min-legal-vector-width", 0);
                }
            }
            Target::Nvidia(_) if function.is_kernel() => {
                if let Some(count) = flags.number("-ta=maxregcount") {
                    function.set("nvvm.maxnreg", count.clamp(16, 255));
                }
                if let Some(node) = function.attachment("reqd_work_group_size") {
                    let sizes: Vec<_> = module.metadata.items(node).map(instruction::value_of).collect();
                    function.set("nvvm.reqntid", sizes.join(","));
                }
            }
            _ => {}
        }
    }
}

/// After optimising: nothing but the kernels is visible, whatever the optimiser was allowed to assume.
pub fn hide_helpers(module: &mut Module) {
    for function in module.functions.iter_mut().filter(|function| function.lead.starts_with("linkonce_odr")) {
        function.set_linkage("internal");
    }
}
