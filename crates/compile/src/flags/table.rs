//! Every flag, once. The parser, `-help` and the reference page are all driven by this table.
//!
//! A spelling gives the syntax: `[no]` for a negated form, `<N>` for a number, any other `<WORD>` for text, and
//! `[:4]` for a number with a default. Rows that start with `=` are the sub-options of the flag above them.

use super::Reach::{Code, Feedback, Host, Nothing, Simulator};
use super::{Machines, Reach, Row};

const ALL: Reach = Code(Machines::ALL);
const NATIVE: Reach = Code(Machines::NATIVE);
const CPU: Reach = Code(Machines::CPU);
const NVIDIA: Reach = Code(Machines::NVIDIA);

const fn row(spelling: &'static str, reach: Reach, help: &'static str) -> Row {
    Row { spelling, reach, help, implies: "" }
}

const fn bundle(spelling: &'static str, reach: Reach, help: &'static str, implies: &'static str) -> Row {
    Row { spelling, reach, help, implies }
}

const FAST: &str =
    "-O2 -Munroll=c:1 -Mnoframe -Mlre -Mautoinline -Mvect=sse -Mscalarsse -Mcache_align -Mflushz -Mdaz -Mpre";

pub const SECTIONS: &[(&str, &[Row])] = &[
    ("Levels and bundles", LEVELS),
    ("Floating point", FLOATING_POINT),
    ("Loops", LOOPS),
    ("Scalar work, aliasing and layout", SCALAR),
    ("Inlining, whole-program work and profiles", WHOLE_PROGRAM),
    ("Targets", TARGETS),
    ("Feedback", FEEDBACK),
    ("Host programs", HOST),
];

const LEVELS: &[Row] = &[
    row("-O0", ALL, "Statement-by-statement code"),
    row("-O1", ALL, "Variables in registers and local clean-up; nothing is inlined or unrolled unless asked for"),
    row("-O", ALL, "As -O2, without SIMD"),
    row("-O2", ALL, "Whole-function scalar and loop work, inlining and SIMD; the default"),
    row("-O3", ALL, "Also moves invariant tests out of loops, and unrolls more"),
    bundle("-O4", ALL, "The same as -O3", "-O3"),
    bundle("-fast", ALL, "The usual choice; arithmetic is not regrouped. On GPUs it leaves unrolling alone", FAST),
    bundle("-fastsse", ALL, "The same as -fast", FAST),
    row("-g", NATIVE, "Keep line numbers in the binary"),
];

const FLOATING_POINT: &[Row] = &[
    row("-M[no]flushz", NATIVE, "Subnormal results become zero, in simulated runs too. NVIDIA also flushes operands"),
    row("-M[no]daz", NATIVE, "Subnormal operands count as zero, in simulated runs too. NVIDIA also flushes results"),
    bundle("-M[no]fprelaxed", NATIVE, "Cheaper arithmetic, a few bits off", "-Mfprelaxed=div,sqrt,rsqrt,order"),
    row("=[no]div", NATIVE, "Divide by a refined reciprocal"),
    row("=[no]sqrt", NATIVE, "Take square roots by a refined estimate"),
    row("=[no]rsqrt", NATIVE, "Divide by a square root with one refined estimate"),
    row("=[no]order", NATIVE, "Sums and products may be regrouped"),
    bundle("-M[no]fpapprox", NATIVE, "The hardware's raw estimates, for `float`", "-Mfpapprox=div,sqrt,rsqrt"),
    row("=[no]div", NATIVE, "For division"),
    row("=[no]sqrt", NATIVE, "For square roots"),
    row("=[no]rsqrt", NATIVE, "For division by a square root"),
    bundle("-Ktrap", CPU, "Floating-point exceptions raise SIGFPE; in simulated runs they are findings", "-Ktrap=fp"),
    row("=inv", CPU, "Invalid operation"),
    row("=denorm", CPU, "Subnormal number"),
    row("=divz", CPU, "Division by zero"),
    row("=ovf", CPU, "Overflow"),
    row("=unf", CPU, "Underflow"),
    row("=inexact", CPU, "Inexact result"),
    bundle("=fp", CPU, "The usual three", "-Ktrap=inv,divz,ovf"),
    row("=none", CPU, "Cancel those to the left"),
    row("-M[no]scalarsse", Nothing, "SSE is the only choice on x86-64"),
];

const LOOPS: &[Row] = &[
    bundle("-M[no]unroll", ALL, "Unroll loops; raises the level to -O2", "-Munroll=c:4,n:4"),
    row("=c:<N>", ALL, "Unroll completely up to N constant trips, and no more; 1 turns this off"),
    row("=n[:4]", ALL, "Unroll innermost loops of one block N times"),
    row("=m[:4]", ALL, "Unroll innermost loops with branches N times"),
    row("-M[no]vect", NATIVE, "SIMD loops on CPUs, wider loads and stores on GPUs; raises the level to -O2"),
    row("=[no]sse", CPU, "Use SIMD instructions in loops"),
    row("=[no]simd[:0]", CPU, "The same, in registers of N bits: 128, 256 or 512"),
    row("=[no]assoc", CPU, "Floating-point reductions may be regrouped, so that they can use SIMD"),
    row("=[no]altcode", CPU, "Make extra versions of a loop, picked at run time"),
    row("=[no]short", CPU, "Use SIMD instructions in straight-line code"),
    row("=[no]idiom", CPU, "Turn loops that fill or copy into block operations"),
    row("=[no]fuse", NATIVE, "Merge neighbouring loops"),
    row("=[no]partial", CPU, "Split off the part of a loop that can use SIMD"),
    row("=[no]gather", CPU, "Use gather and scatter instructions for indexed accesses"),
    row("=[no]sizelimit", CPU, "Leave loops scalar where SIMD seems not to pay"),
    bundle("=prefetch", CPU, "Prefetch too", "-Mprefetch"),
    row("=cachesize:<N>", Nothing, "Loops are not tiled"),
    row("-M[no]idiom", CPU, "The same as -Mvect=idiom"),
    row("-M[no]prefetch", CPU, "Prefetch what innermost loops read; raises the level to -O2"),
    row("=distance:<N>", CPU, "Cache lines ahead; 8 by default"),
    row("=d:<N>", CPU, "The same"),
    row("=n:<N>", CPU, "The most prefetches in a loop; 8 by default"),
    row("=nta", CPU, "Use `prefetchnta`"),
    row("=t0", CPU, "Use `prefetcht0`; the default"),
    row("=plain", CPU, "The same"),
    row("=w", CPU, "Use `prefetchw`, and prefetch what is written too"),
    row("-M[no]lre", ALL, "Reuse values that the previous trip of a loop loaded or stored; on from -O2"),
    bundle("=array", ALL, "The same", "-Mlre"),
    row("=[no]assoc", NATIVE, "Floating-point sums in loops may be regrouped to share more"),
    row("-M[no]depchk", CPU, "`no` promises that no trip of an innermost loop depends on another through memory"),
    row("-M[no]loop32", CPU, "Start innermost loops on 32-byte boundaries"),
];

const SCALAR: &[Row] = &[
    row("-M[no]pre", ALL, "Remove work that is redundant on some paths; on from -O2"),
    row("=all", ALL, "Also hoist work that both arms of a branch do"),
    row("-M[no]dse", ALL, "Remove stores that are overwritten; on from -O2"),
    row("-M[no]propcond", ALL, "Learn about values from the tests that guard them; on from -O1"),
    row("-M[no]smart", CPU, "Schedule again after registers are allocated"),
    bundle("-M[no]safeptr", ALL, "Promise that pointers do not overlap", "-Msafeptr=arg"),
    row("=arg", ALL, "Pointer parameters, as if each were `restrict`"),
    bundle("=dummy", ALL, "The same", "-Msafeptr=arg"),
    row("=local", ALL, "The pointer variables of a function, among each other"),
    bundle("=auto", ALL, "The same", "-Msafeptr=local"),
    row("=static", ALL, "Static pointer variables, among each other"),
    row("=global", ALL, "Other pointer variables at program scope, among each other"),
    bundle("=all", ALL, "Every class", "-Msafeptr=arg,local,static,global"),
    bundle("-alias", ALL, "Choose the alias rules", "-alias=ansi"),
    row("=ansi", ALL, "Pointers to different types do not overlap"),
    row("=traditional", ALL, "They may; the default"),
    row("-M[no]cache_align", CPU, "Start arrays and structs of 16 bytes or more on cache lines"),
    row("-M[no]frame", CPU, "Keep the frame pointer"),
    row("-M[no]dalign", Nothing, "The language fixes alignment"),
    row("-M[no]signextend", Nothing, "The language fixes conversions"),
    row("-M[no]longbranch", Nothing, "Branches are made as long as they need to be"),
];

const IPA_FAST: &str = "-Mipa=align,arg,const,f90ptr,shape,globals,libc,localarg,ptr,pure";

const WHOLE_PROGRAM: &[Row] = &[
    row("-M[no]autoinline", ALL, "Inline functions that are marked `inline`, whatever their size"),
    row("-M[no]inline", ALL, "Inline the functions that entry points call, whatever their size; `no` inlines none"),
    row("=name:<FUNCTION>", ALL, "Only these"),
    row("=except:<FUNCTION>", ALL, "Never these"),
    row("=size:<N>", ALL, "Only those of at most N statements"),
    row("=levels[:2]", ALL, "Down to N calls deep, and no deeper"),
    row("=lib:<FILE>", ALL, "Take bodies from this source file too"),
    row("=reshape", Nothing, "It is for Fortran"),
    row("-M[no]ipa", ALL, "Optimise across functions and files; raises the level to -O2"),
    bundle("=fast", ALL, "The usual choice", IPA_FAST),
    row("=[no]const", ALL, "Push constant arguments into functions"),
    row("=[no]arg", ALL, "Remove parameters that are unused or constant"),
    row("=[no]localarg", ALL, "Pass values in place of pointers to them"),
    row("=[no]ptr", ALL, "Find the pointer parameters that overlap nothing in any call"),
    row("=[no]align", ALL, "Find the alignment that a pointer parameter has in every call"),
    row("=[no]pure", ALL, "Find functions without side effects"),
    row("=[no]globals", ALL, "Turn variables that never change into constants"),
    row("=[no]vestigial", NATIVE, "Delete functions that nothing calls"),
    row("=inline[:2]", ALL, "Inline functions up to N calls above the leaves, whatever their size"),
    row("=except:<FUNCTION>", ALL, "Never inline these"),
    row("=nopfo", ALL, "Ignore the profile"),
    row("=[no]libinline", NATIVE, "Inline built-in maths functions; the default"),
    row("=[no]cg", Feedback, "Print the call graph"),
    row("=libc", Nothing, "The optimiser always sees into the built-in library"),
    row("=[no]libopt", Nothing, "The optimiser always sees into the built-in library"),
    row("=staticfunc", Nothing, "-Mipa inlines static functions across files anyway"),
    row("=[no]f90ptr", Nothing, "It is for Fortran"),
    row("=[no]shape", Nothing, "It is for Fortran"),
    row("=reshape", Nothing, "It is for Fortran"),
    row("=force", Nothing, "Everything is rebuilt each time"),
    row("=jobs:<N>", Nothing, "The program is optimised in one piece"),
    row("-Mpfi", Simulator, "Count branches and loop trips, and add them to `pgfi.out`"),
    row("=file:<FILE>", Simulator, "Use this file"),
    row("=indirect", Host, "Count the targets of indirect calls"),
    row("-M[no]pfo", NATIVE, "Optimise with the counts in `pgfi.out`"),
    row("=file:<FILE>", NATIVE, "Use this file"),
    row("=indirect", Host, "Use the targets of indirect calls"),
];

const TARGETS: &[Row] = &[
    row("-ta", ALL, "Choose targets, as in -ta=tesla:cc80,cc90,radeon:gfx1100"),
    row("=tesla", ALL, "PTX for NVIDIA GPUs; cc80 by default"),
    bundle("=nvidia", ALL, "The same", "-ta=tesla"),
    row("=cc<NN>", ALL, "PTX for this compute capability"),
    row("=cuda<X.Y>", NVIDIA, "Write the PTX version of this toolkit"),
    row("=[no]fastmath", NATIVE, "The same as -cl-fast-relaxed-math"),
    row("=maxregcount:<N>", NVIDIA, "The most registers of a work-item"),
    row("=radeon[:<GPU>]", ALL, "A code object for an AMD GPU, such as tahiti or gfx90a; gfx1100 by default"),
    row("=gfx<NNN>", ALL, "The same"),
    row("=host", ALL, "An object file for the processors that -tp names, or else for this one"),
    bundle("=multicore", ALL, "The same", "-ta=host"),
    row("=spirv", ALL, "SPIR-V"),
    row("=klp", ALL, "A precompiled program for `sim` and `run`"),
    row("=[no]llvm", Nothing, "The back end is always LLVM"),
    row("=beta", Nothing, "There are no hidden features"),
    row("=pin", Host, "Use page-locked buffers"),
    row("-gpu=<OPTIONS>", ALL, "The same as -ta=tesla,OPTIONS"),
    row("-tp <CPUS>", ALL, "An x86 object, by PGI's or LLVM's name; for several, one that picks at run time"),
    row("-m32", Code(Machines::NARROW), "32-bit pointers; the same as a suffix -32 in -tp"),
    row("-m64", ALL, "64-bit pointers; the default"),
];

const FEEDBACK: &[Row] = &[
    bundle("-M[no]info", Feedback, "Say what the optimiser did", "-Minfo=all"),
    bundle("=all", Feedback, "Everything", "-Minfo=accel,inline,ipa,loop,lre,mp,opt,par,vect"),
    row("=[no]accel", Feedback, "The target and its resources"),
    row("=[no]inline", Feedback, "Inlining"),
    row("=[no]ipa", Feedback, "Parameters that were removed or promoted"),
    row("=[no]loop", Feedback, "Unrolling, SIMD, fusion, idioms and prefetches"),
    row("=[no]lre", Feedback, "Loads that were reused"),
    row("=[no]opt", Feedback, "Fused multiply-adds, hoisting and profiles"),
    row("=[no]vect", Feedback, "SIMD"),
    row("=[no]mp", Host, "OpenMP regions"),
    row("=[no]par", Host, "Loops that -Mconcur spread"),
    bundle("-M[no]neginfo", Feedback, "Say what the optimiser did not do, and why", "-Mneginfo=all"),
    bundle("=all", Feedback, "Everything", "-Mneginfo=accel,inline,ipa,loop,lre,mp,opt,par,vect"),
    row("=[no]accel", Feedback, "Spills and private memory"),
    row("=[no]inline", Feedback, "Calls that stay"),
    row("=[no]ipa", Feedback, "Calls that stay because they cross files"),
    row("=[no]loop", Feedback, "Loops that stay scalar, and unrolling that failed"),
    row("=[no]lre", Feedback, "Loads that a store may overwrite"),
    row("=[no]opt", Feedback, "Loads that stay in loops"),
    row("=[no]vect", Feedback, "Loops that stay scalar"),
    row("=[no]mp", Host, "OpenMP regions"),
    row("=[no]par", Host, "Loops that -Mconcur left serial"),
    row("-V", Feedback, "Print the version"),
    row("-V<X.Y>", Nothing, "There is one release to pick from"),
];

const HOST: &[Row] = &[
    row("-[no]acc", Host, "Compile OpenACC directives"),
    row("=[no]autopar", Host, "Spread unmarked loops in `parallel` regions"),
    row("=gpu", Host, "For a GPU"),
    row("=host", Host, "For the host, in series"),
    row("=multicore", Host, "For the host's cores"),
    row("-M[no]concur", Host, "Spread independent C loops without directives"),
    row("=[no]altcode[:0]", Host, "Stay serial below N trips"),
    row("=[no]innermost", Host, "Innermost loops too"),
    row("=levels:<N>", Host, "Loops nested at most N deep"),
    row("=[no]assoc", Host, "Reductions too"),
    row("=[no]cncall", Host, "Take calls as harmless"),
    row("=dist:<ORDER>", Host, "Deal out trips by `block` or `cyclic`"),
    row("=allcores", Host, "Use every core"),
    row("=bind", Host, "Pin threads to cores"),
    row("-Msafe_lastval", Host, "A scalar that is assigned on some trips does not keep a loop serial"),
    row("-M[no]zerotrip", Host, "Test at run time for a loop whose step is zero"),
    row("-M[no]large_arrays", Host, "Index with 64 bits in outlined loops"),
    row("-[no]mp", Host, "Compile OpenMP directives"),
    row("=[no]align", Host, "Align each thread's share of a loop"),
    row("=[no]numa", Host, "Use the NUMA library"),
    row("-c89", Host, "The dialect of C sources"),
    row("-c99", Host, "The dialect of C sources"),
    row("-c11", Host, "The dialect of C sources"),
    row("--[no_]exceptions", Host, "C++ exceptions"),
    row("--[no_]rtti", Host, "C++ run-time types"),
    row("--[no]zc_eh", Host, "C++ exceptions without cost until thrown"),
    row("-L <DIR>", Host, "Search this folder for libraries"),
    row("-l <NAME>", Host, "Link this library"),
    row("-Bstatic", Host, "Link statically"),
    row("-Bdynamic", Host, "Link dynamically"),
    row("-Bstatic_pgi", Host, "Link the compiler's own libraries statically"),
    row("-mcmodel=<MODEL>", Host, "The code model"),
    row("-M[no]smartalloc", Host, "Tune the allocator"),
    row("=[no]huge[:0]", Host, "Use up to N huge pages"),
    row("=hugebss", Host, "Put zeroed data on huge pages"),
    row("-stack=<SIZES>", Nothing, "It is for linking on Windows"),
    row("-force:<WHAT>", Nothing, "It is for linking on Windows"),
    row("-Mlargeaddressaware", Nothing, "It is for linking on Windows"),
    row("=no", Nothing, "It is for linking on Windows"),
    row("-Mx,<SWITCH>", Nothing, "PGI's experimental switches are its own"),
];
