//! Runs code compiled for the best instruction set that the processor has.
#![allow(unsafe_code)]

use crate::kernel::Runner;
use crate::registers::Register;
use crate::{Active, Reg};
use std::sync::LazyLock;

/// Set to `portable` or `avx2` to use less than the processor has.
pub const ISA_VARIABLE: &str = "KERNLENS_SIMD";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// What the build's target guarantees: SSE2 or NEON.
    Portable,
    Avx2,
    Avx512,
}

static CURRENT: LazyLock<Isa> = LazyLock::new(|| {
    let wanted = match std::env::var(ISA_VARIABLE).as_deref() {
        Ok("portable") => Isa::Portable,
        Ok("avx2") => Isa::Avx2,
        _ => Isa::Avx512,
    };
    detect().min(wanted)
});

impl Isa {
    #[inline]
    pub fn current() -> Self {
        *CURRENT
    }
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Isa {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match (
        has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"),
        has!("avx512f" "avx512dq" "avx512bw" "avx512vl" "avx512cd"),
    ) {
        (true, true) => Isa::Avx512,
        (true, false) => Isa::Avx2,
        _ => Isa::Portable,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Isa {
    Isa::Portable
}

/// Defines `avx2` and `avx512` as copies of a function that are compiled for those sets.
#[cfg(target_arch = "x86_64")]
macro_rules! variants {
    ($($signature:tt)*) => {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2 $($signature)*

        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512dq,avx512bw,avx512vl,avx512cd")]
        fn avx512 $($signature)*
    };
}

/// `work` must be marked `#[inline(always)]`, as must what it calls, or it is compiled only for the portable set.
#[inline(always)]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn portable<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    #[cfg(target_arch = "x86_64")]
    {
        variants!(<R>(work: impl FnOnce() -> R) -> R { work() });
        match Isa::current() {
            // SAFETY: `detect` found every feature that the function enables.
            Isa::Avx512 => return unsafe { avx512(work) },
            // SAFETY: likewise.
            Isa::Avx2 => return unsafe { avx2(work) },
            Isa::Portable => {}
        }
    }
    portable(work)
}

pub(crate) trait Vectorised {
    /// Must be marked `#[inline(always)]`.
    fn run(file: &mut [Register], inputs: &[Reg; 3], output: Reg, active: &Active, is_prepared: bool) -> bool;
}

/// Like [`dispatch`], but chooses once.
pub(crate) fn best<V: Vectorised>() -> Runner {
    #[cfg(target_arch = "x86_64")]
    {
        type NeedsFeatures = unsafe fn(&mut [Register], &[Reg; 3], Reg, &Active, bool) -> bool;
        variants!(<V: Vectorised>(file: &mut [Register], inputs: &[Reg; 3], output: Reg, active: &Active, is_prepared: bool) -> bool {
            V::run(file, inputs, output, active, is_prepared)
        });
        let chosen: NeedsFeatures = match Isa::current() {
            Isa::Avx512 => avx512::<V>,
            Isa::Avx2 => avx2::<V>,
            Isa::Portable => V::run,
        };
        // SAFETY: the function is unsafe to call only without its features, and `detect` found them.
        unsafe { std::mem::transmute::<NeedsFeatures, Runner>(chosen) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    V::run
}

/// Belongs in each loop over chunks. Otherwise the compiler may vectorise that loop instead of the one over a chunk's
/// lanes, with gathers that are ten times slower.
#[inline(always)]
pub fn next_chunk() {
    // SAFETY: it is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) }
}

/// Starts to bring the bytes at any address into the second cache.
#[inline(always)]
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "nothing is read")]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is a hint that cannot fault, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast())
    };
    let _ = address;
}
