//! x86 processors: their names, the block operations that LLVM calls, and cycles from llvm-mca.

pub mod narrow;
mod unified;

use super::Target;
use crate::listing::Listing;
use crate::llvm_text::Module;
use crate::resources::{LoopCost, Resources};
use crate::tools::{self, Tools};
use kernlens_front::BuildError;
use std::collections::{BTreeMap, BTreeSet};
pub use unified::unify;

pub const THIS_PROCESSOR: &str = if cfg!(target_arch = "x86_64") { "native" } else { "x86-64-v3" };

#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    /// LLVM's name for it.
    pub name: String,
    /// Whether pointers have 32 bits.
    pub is_narrow: bool,
}

impl Processor {
    pub fn triple(&self) -> &'static str {
        if self.is_narrow { "i686-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" }
    }
}

/// PGI's names, and LLVM's for the same processors.
pub const PGI_NAMES: [(&str, &str); 23] = [
    ("generic", "x86-64"),
    ("host", THIS_PROCESSOR),
    ("native", THIS_PROCESSOR),
    ("px", "x86-64"),
    ("x64", "x86-64"),
    ("k8", "k8"),
    ("amd64", "k8"),
    ("barcelona", "amdfam10"),
    ("shanghai", "amdfam10"),
    ("istanbul", "amdfam10"),
    ("bulldozer", "bdver1"),
    ("piledriver", "bdver2"),
    ("zen", "znver1"),
    ("zen2", "znver2"),
    ("zen3", "znver3"),
    ("zen4", "znver4"),
    ("p7", "nocona"),
    ("core2", "core2"),
    ("penryn", "penryn"),
    ("nehalem", "nehalem"),
    ("sandybridge", "sandybridge"),
    ("haswell", "haswell"),
    ("skylake", "skylake-avx512"),
];

/// What C defines for it, which names its features. `None` if it has no mode with this width of pointer.
pub fn macros(tools: &Tools, processor: &Processor) -> Result<Option<String>, BuildError> {
    let model = format!("-march={}", processor.name);
    let arguments = ["-target", processor.triple(), &model, "-dM", "-E", "-x", "c", "-"];
    Ok(tools.attempt(tools::CLANG, arguments, "")?.ok().map(|printed| printed.text()))
}

const COPY_FORWARDS: &str = "movq %rdi, %rax; movq %rdx, %rcx; rep movsb; retq";

/// Private versions of the C library's block operations, so that the object needs no library for them.
pub fn with_block_operations(mut assembly: String) -> String {
    let backwards = "movq %rdi, %rax; movq %rdx, %rcx; leaq -1(%rdi,%rdx), %rdi; leaq -1(%rsi,%rdx), %rsi";
    let bodies = [
        ("memset", "movq %rdi, %r8; movl %esi, %eax; movq %rdx, %rcx; rep stosb; movq %r8, %rax; retq".to_owned()),
        ("memcpy", COPY_FORWARDS.to_owned()),
        ("memmove", format!("cmpq %rsi, %rdi; jbe 1f; {backwards}; std; rep movsb; cld; retq\n1: {COPY_FORWARDS}")),
    ];
    for (name, body) in bodies {
        if assembly.contains(&format!("\t{name}@")) {
            assembly += &format!("\t.text\n{name}:\n\t{}\n", body.replace("; ", "\n\t"));
        }
    }
    assembly
}

/// A private version of the conversion that LLVM would take from the C compiler's library. The bits that a `float`
/// lacks are folded into its last one, so that only the second step rounds.
pub fn supply_double_to_half(module: &mut Module) {
    let converts = |line: &String| ["fptrunc", "double", "half"].iter().all(|word| line.contains(word));
    if module.functions.iter().flat_map(|function| function.lines()).any(converts) {
        module.append(
            "define internal half @__truncdfhf2(double %x) {
                %bits = bitcast double %x to i64
                %lost = and i64 %bits, u0x1fffffff
                %carried = add i64 %lost, u0x1fffffff
                %marked = or i64 %bits, %carried
                %kept = and i64 %marked, u0xffffffffe0000000
                %wide = bitcast i64 %kept to double
                %exact = fptrunc double %wide to float
                %fenced = call float @llvm.arithmetic.fence.f32(float %exact)
                %result = fptrunc float %fenced to half
                ret half %result
            }
            declare float @llvm.arithmetic.fence.f32(float)",
        );
    }
}

/// The register that a name such as `%eax` or `%ymm3` is a part of.
fn whole_register(name: &str) -> Option<String> {
    match name {
        "rip" | "rsp" | "esp" => None,
        _ if name.contains("mm") => Some(name[1..].to_owned()),
        _ if name.starts_with('k') => None,
        _ if name.contains(char::is_numeric) => Some(name.trim_end_matches(['d', 'w', 'b']).to_owned()),
        _ => Some(name.trim_start_matches(['r', 'e']).trim_end_matches(['x', 'l', 'h']).to_owned()),
    }
}

/// Returns a note if llvm-mca could not be asked.
pub fn measure(
    tools: &Tools,
    target: &Target,
    listing: &Listing,
    kernels: &mut [Resources],
) -> Result<Option<String>, BuildError> {
    let mut regions = String::new();
    for kernel in kernels.iter_mut() {
        let instructions = listing.reached_from(&kernel.symbol);
        let words = instructions.iter().flat_map(|it| it.code().split('%').skip(1));
        let names = words.filter_map(|word| word.split(|it: char| !it.is_alphanumeric()).next());
        let (vector, scalar): (BTreeSet<_>, _) = names.filter_map(whole_register).partition(|it| it.starts_with("mm"));
        (kernel.registers, kernel.scalar_registers) = (Some(vector.len() as u64), Some(scalar.len() as u64));
        let spills = instructions.iter().filter(|it| it.text.ends_with("Spill"));
        let size = |text: &str| text.rsplit_once("# ")?.1.split_once("-byte")?.0.parse::<u64>().ok();
        kernel.spill_bytes = Some(spills.filter_map(|it| size(it.text)).sum());

        let mut loops = BTreeMap::<_, Vec<_>>::new();
        instructions
            .iter()
            .for_each(|it| it.innermost_loop.into_iter().for_each(|at| loops.entry(at).or_default().push(it)));
        for body in loops.into_values() {
            let lines: String = body.iter().map(|it| format!("{}\n", it.code())).collect();
            regions += &format!("# LLVM-MCA-BEGIN\n{lines}# LLVM-MCA-END\n");
            let place = body.iter().rev().find(|it| it.mnemonic().starts_with('j')).unwrap_or(&body[0]);
            let (file, line) = (listing.file(place).to_owned(), place.line);
            kernel.loops.push(LoopCost { file, line, instructions: body.len() as u64, cycles: None });
        }
    }
    if regions.is_empty() {
        return Ok(None);
    }
    let options = ["-all-views=false", "-summary-view", "-iterations=100", "-skip-unsupported-instructions=any"];
    let arguments = options.map(str::to_owned).into_iter().chain(target.processor_arguments());
    let Ok(printed) = tools.attempt(tools::MCA, arguments.chain([format!("-mtriple={}", target.triple())]), regions)?
    else {
        return Ok(Some(format!("llvm-mca has no model of {target}, so cycles are unknown")));
    };
    let text = printed.text();
    let totals = text.lines().filter_map(|line| line.strip_prefix("Total Cycles:")?.trim().parse::<f64>().ok());
    let costs = kernels.iter_mut().flat_map(|kernel| &mut kernel.loops);
    costs.zip(totals).for_each(|(cost, total)| cost.cycles = Some((total / 10.0).round() / 10.0));
    Ok(None)
}
