//! The code for x86-64 processors that have AVX2.
#![allow(unsafe_code)]
#![allow(clippy::useless_conversion, reason = "the assembler's macro makes them")]

macro_rules! emit {
    ($writer:expr; $($code:tt)*) => { dynasm!($writer.out; .arch x64; $($code)*) };
}

mod memory;
mod scalars;
mod vectors;

use dynasmrt::VecAssembler;
use dynasmrt::x64::X64Relocation;
use kernlens_lanes::Isa;
pub use scalars::assemble;
pub use vectors::Vectors;

/// `None` if the system allows no new code, or the user has asked for portable code.
fn executable(code: VecAssembler<X64Relocation>) -> Option<memmap2::Mmap> {
    let bytes = code.finalize().ok().filter(|_| Isa::current() != Isa::Portable)?;
    let mut memory = memmap2::MmapMut::map_anon(bytes.len()).ok()?;
    memory.copy_from_slice(&bytes);
    memory.make_exec().ok()
}
