//! The offline compiler: from OpenCL source to PTX, AMD code objects, x86 objects, SPIR-V and precompiled programs.
//!
//! clang, `opt` and `llc` run as child processes, since back ends crash on input that they dislike. Between them the
//! program is LLVM's text, which is edited where no option gives a flag its effect.

mod build;
mod builtins;
pub mod feedback;
pub mod flags;
mod linking;
mod listing;
mod llvm_text;
mod notes;
mod outline;
pub mod resources;
mod target;
pub mod tools;
mod tuning;
mod work_group;

use flags::Flags;
use kernlens_front::{BuildError, BuildOptions, Source};
pub use notes::notes;
use resources::Resources;
pub use target::{Target, select as select_targets};

pub struct Request {
    /// They are linked into one program.
    pub sources: Vec<Source>,
    pub options: BuildOptions,
    pub flags: Flags,
    pub product: Product,
    /// What occupancy is worked out for, in kernels that do not require a size.
    pub group_size: u64,
    /// Whether the resources are wanted. Some take another program to measure.
    pub measures: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Nothing,
    /// With source lines.
    Assembly,
    Binary,
}

#[derive(Default)]
pub struct Compiled {
    pub product: Vec<u8>,
    pub kernels: Vec<Resources>,
    /// clang's warnings.
    pub log: String,
    pub notes: Vec<String>,
    /// For `-Minfo` and its kin.
    pub feedback: String,
}

/// Joins the objects for x86 processors into one, in the place of the first, if they have the same width of pointer.
pub fn unify(builds: &mut Vec<(Target, Compiled)>) -> Result<(), BuildError> {
    for is_narrow in [false, true] {
        let versions = builds.iter().enumerate().filter_map(|(at, (target, compiled))| match target {
            Target::X86(processor) if processor.is_narrow == is_narrow => {
                Some((at, (processor, &compiled.product[..])))
            }
            _ => None,
        });
        let (places, versions): (Vec<_>, Vec<_>) = versions.unzip();
        if let [first, ref others @ ..] = places[..]
            && !others.is_empty()
        {
            let kernels: Vec<_> = builds[first].1.kernels.iter().map(|it| it.kernel.as_str()).collect();
            builds[first].1.product = target::x86::unify(&versions, &kernels)?;
            others.iter().rev().for_each(|&at| _ = builds.remove(at));
        }
    }
    Ok(())
}

impl Request {
    pub fn compile(&self, target: &Target) -> Result<Compiled, BuildError> {
        build::run(self, target)
    }
}
