//! Supplies the built-in functions: ours where we have one, and otherwise libclc's.

mod printf;
mod wrappers;

use crate::flags::Flags;
use crate::llvm_text::{Function, Module, instruction};
use crate::target::Target;
use crate::target::x86::narrow;
use crate::tools::{self, Tools};
use kernlens_front::{BuildError, BuildOptions, Mangled, Source, clang};
use std::path::PathBuf;

const LIBRARY: &str = concat!(
    include_str!("machines.clcpp"),
    include_str!("atomics.clcpp"),
    include_str!("groups.clcpp"),
    include_str!("integers.clcpp"),
    include_str!("halves.clcpp"),
    include_str!("corrections.clcpp"),
);

const SCRATCH: &str = "__kernlens_scratch";

/// The most work-items in a group, which the scratch memory has room for.
fn most_items(target: &Target) -> u32 {
    if target.is_cpu() { 4096 } else { 1024 }
}

pub fn link(tools: &Tools, target: &Target, mut module: Module, flags: &Flags) -> Result<Module, BuildError> {
    printf::prepare(tools, &mut module, target)?;
    let declared = module.functions.iter().filter(|function| !function.is_defined());
    let wrappers: String = declared.filter_map(|function| wrappers::write(function, target)).collect();
    let mut libraries = Vec::new();
    if !wrappers.is_empty() {
        libraries.push(tools.save("supplied.bc", compile(tools, target, &wrappers, flags)?)?);
    }
    if target.is_narrow_cpu() {
        module = link_needed(tools, &module, std::mem::take(&mut libraries))?;
        narrow::widen_offsets(&mut module);
    }
    let library = if matches!(target, Target::Amd(_)) { "amdgcn-amd-amdhsa.bc" } else { tools::LIBCLC_FOR_NVIDIA };
    libraries.push(tools.need(tools::LIBCLC)?.join(library));
    let mut linked = link_needed(tools, &module, libraries)?;
    saturate_table_indices(&mut linked);
    if linked.function(SCRATCH).is_some() {
        let words = most_items(target) / target.lanes() + 1;
        linked.append(&format!(
            "@{SCRATCH}.words = internal addrspace(3) global [{words} x i64] undef, align 8
            define internal ptr addrspace(3) @{SCRATCH}() alwaysinline {{
                ret ptr addrspace(3) @{SCRATCH}.words
            }}"
        ));
    }
    Ok(linked)
}

/// libclc makes indices from floats and counts on AMD's conversion, which saturates and makes NaN zero.
fn saturate_table_indices(module: &mut Module) {
    let reads_table = |function: &Function| function.lines().any(|line| line.to_lowercase().contains("_tbl"));
    for function in module.functions.iter_mut().filter(|function| !function.is_written() && reads_table(function)) {
        for line in function.lines_mut().filter(|line| instruction::opcode(line) == "fptosi") {
            if let Some((result, (value, ty))) =
                instruction::result(line).zip(instruction::operands(line)[0].rsplit_once(" to "))
            {
                *line = format!("{result} = call {ty} @llvm.fptosi.sat({value})");
            }
        }
    }
}

fn link_needed(tools: &Tools, module: &Module, libraries: Vec<PathBuf>) -> Result<Module, BuildError> {
    let options = ["-S", "--only-needed", "--disable-verify", "--suppress-warnings", "-"].map(PathBuf::from);
    Ok(Module::parse(&tools.run(tools::LINK, options.into_iter().chain(libraries), module.to_string())?.text()))
}

fn compile(tools: &Tools, target: &Target, wrappers: &str, flags: &Flags) -> Result<Vec<u8>, BuildError> {
    let source = Source::from_text("supplied.clcpp", [LIBRARY, wrappers].concat().into_bytes());
    let mut arguments = target.clang_arguments();
    arguments.extend([format!("-D{}", target.family()), format!("-DLANES={}", target.lanes())]);
    arguments.extend(["-c", "-O2", "-w", "-fno-strict-aliasing"].map(str::to_owned));
    arguments.push(format!("-DFLUSHES={}", flags.is_on("-Mflushz") || flags.is_on("-Mdaz")));
    arguments.push(format!("-DFOR_CUDA={}", flags.is_on("-ta=cudadriver")));
    match clang::run(&arguments, &tools.toolchain, &source, &BuildOptions::default()) {
        Ok(output) => Ok(output.bitcode),
        Err(BuildError::Invalid(log)) => Err(BuildError::Internal(format!("a built-in does not compile\n{log}"))),
        Err(other) => Err(other),
    }
}

/// What a message calls a function that has no body, and whether it is a built-in.
fn describe(module: &Module, symbol: &str) -> (String, bool) {
    let plain = Mangled::parse(symbol).map_or(symbol, |mangled| mangled.name);
    // clang's own declarations are marked as artificial, and those that it calls of its own accord have no place.
    let subprogram = module.function(symbol).and_then(|it| instruction::attachment(&it.lead, "dbg"));
    let is_built_in = subprogram.map_or(symbol.starts_with("__"), |it| module.metadata.text(it).contains("Artificial"));
    let name = match plain.trim_start_matches('_') {
        name if is_built_in && name.starts_with("enqueue_kernel") => "enqueue_kernel",
        name if is_built_in => name.trim_end_matches("_2").trim_end_matches("_4"),
        _ => plain,
    };
    (name.to_owned(), is_built_in)
}

/// Refuses the calls that a kernel can reach and that nothing defines, each at its line. A target that leaves
/// built-ins to the driver has all that LLVM can translate.
pub fn check_complete(module: &Module, target: &Target) -> Result<(), BuildError> {
    let reached = module.depths_below(|function| function.is_kernel());
    let is_provided = |name: &str| ["llvm.", "__kernlens_", "printf", "vprintf"].iter().any(|it| name.starts_with(it));
    let defined: std::collections::BTreeSet<_> =
        module.functions.iter().filter(|it| it.is_defined()).map(|it| it.name.as_str()).collect();
    let (mut lacking, mut undefined, mut has_sampler) = (Vec::new(), Vec::new(), false);
    for line in module.functions.iter().filter(|it| reached.contains_key(&it.name)).flat_map(|it| it.lines()) {
        let Some(callee) = instruction::callee(line).filter(|it| !is_provided(it) && !defined.contains(it)) else {
            continue;
        };
        let place = module.metadata.place_of(line).map(|place| format!("{place}: ")).unwrap_or_default();
        match describe(module, callee) {
            (name, false) => undefined.push(format!("{place}`{name}` is declared, but none of the files defines it")),
            (name, true) if matches!(target, Target::Spirv { .. }) && name != "enqueue_kernel" => {}
            // It comes with a call that reads an image.
            (name, true) if name == "translate_sampler_initializer" => has_sampler = true,
            (name, true) => lacking.push(format!("\n{place}`{name}` is not available")),
        }
    }
    lacking.dedup();
    lacking.extend((has_sampler && lacking.is_empty()).then(|| "\nsamplers are not available".to_owned()));
    match (undefined.is_empty(), lacking.is_empty()) {
        (false, _) => Err(BuildError::Invalid(undefined.join("\n"))),
        (true, false) => Err(BuildError::Unsupported(format!("these built-ins on {target}:{}", lacking.concat()))),
        (true, true) => Ok(()),
    }
}
