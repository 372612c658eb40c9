//! The arguments of clang, `opt` and `llc`.

use crate::flags::Flags;
use crate::target::Target;

/// The sub-options of `-Mipa` that switch a pass off.
const IPA_PASSES: [(&str, &str); 5] = [
    ("-Mipa=const", "ipsccp"),
    ("-Mipa=arg", "deadargelim"),
    ("-Mipa=localarg", "argpromotion"),
    ("-Mipa=pure", "function-attrs"),
    ("-Mipa=globals", "globalopt"),
];

/// Passes that the standard pipelines have from -O2, and that a flag adds below that.
const SCALAR_PASSES: [(&str, &str); 4] =
    [("-Mpropcond", "correlated-propagation"), ("-Mpre", "gvn"), ("-Mlre", "gvn,loop-load-elim"), ("-Mdse", "dse")];

#[derive(Default)]
struct List(Vec<String>);

impl List {
    fn when(&mut self, is_wanted: bool, words: &str) -> &mut Self {
        self.0.extend(words.split(' ').filter(|_| is_wanted).map(str::to_owned));
        self
    }
}

pub fn clang_arguments(flags: &Flags, target: &Target) -> Vec<String> {
    let has_type_rules = flags.last(&["-alias=ansi", "-alias=traditional"]).is_some_and(|it| it.key == "-alias=ansi");
    let mut list = List::default();
    list.when(true, "-S -O2 -Xclang -disable-llvm-passes -gline-directives-only -fno-discard-value-names")
        .when(!has_type_rules, "-fno-strict-aliasing")
        // Otherwise an operation could be moved in front of the test that guards it.
        .when(
            target.is_cpu() && flags.traps().next().is_some(),
            "-Xclang -fexperimental-strict-floating-point -Xclang -ffp-exception-behavior=strict",
        )
        .when(flags.is_on("-ta=fastmath"), "-cl-fast-relaxed-math");
    list.0
}

fn passes(flags: &Flags) -> String {
    let level = flags.level();
    let mut list = List::default();
    list.when(flags.is_on("-Mipa") && level == 2, "always-inline,function(sroa),cgscc(argpromotion)")
        .when(true, &format!("default<O{level}>"));
    for (key, passes) in SCALAR_PASSES {
        list.when(level == 1 && flags.is_on(key), &format!("function({passes},instcombine,simplifycfg)"));
    }
    list.when(true, "globaldce");
    list.0.join(",")
}

pub fn opt_arguments(flags: &Flags, target: &Target) -> Vec<String> {
    let is_bare_o = flags.last(&["-O", "-O2", "-O3"]).is_some_and(|it| it.key == "-O") && !flags.is_on("-Mvect");
    let is_scalar = is_bare_o || flags.is_off("-Mvect") || matches!(target, Target::Spirv { .. });
    let simd_is_off = flags.last(&["-Mvect=sse", "-Mvect=simd"]).is_some_and(|setting| !setting.on);
    let idiom_is_off = flags.last(&["-Midiom", "-Mvect=idiom"]).is_some_and(|setting| !setting.on);
    let mut disabled = List::default();
    disabled
        .when(is_scalar || simd_is_off || !target.is_cpu(), "loop-vectorize")
        .when(is_scalar || simd_is_off || flags.is_off("-Mvect=short"), "slp-vectorizer")
        .when(idiom_is_off || !target.is_cpu(), "loop-idiom")
        .when(flags.is_off("-Mlre"), "loop-load-elim")
        .when(flags.is_off("-Mdse"), "dse")
        .when(flags.is_off("-Mpropcond"), "correlated-propagation constraint-elimination")
        .when(flags.is_off("-Mpropcond") && !flags.is_on("-Mipa"), "ipsccp");
    for (key, pass) in IPA_PASSES {
        disabled.when(flags.is_off(key), pass);
    }

    let mut list = List(target.processor_arguments());
    list.when(true, &format!("-S -passes={}", passes(flags)))
        .when(!disabled.0.is_empty(), &format!("-opt-disable={}", disabled.0.join(",")))
        // Otherwise asking for SIMD in one loop would also permit regrouping its sums.
        .when(flags.is_off("-Mvect=sizelimit") || flags.is_off("-Mdepchk"), "-hints-allow-reordering=false")
        // A loop's sum as a formula takes integers of 33 or 65 bits.
        .when(matches!(target, Target::Spirv { .. }), "-replexitval=never")
        .when(flags.is_off("-Mpre"), "-enable-pre=false")
        .when(flags.is_off("-Mpre") && !flags.is_on("-Mlre"), "-enable-load-pre=false")
        // A dependence that has moved into a register can no longer be split off.
        .when(flags.is_off("-Mlre") || flags.is_on("-Mvect=partial"), "-enable-load-in-loop-pre=false")
        .when(flags.is_on("-Mpre=all"), "-enable-gvn-hoist")
        .when(flags.is_on("-Mvect=fuse"), "-enable-loopfusion")
        .when(flags.is_on("-Mvect=partial"), "-enable-loop-distribute")
        .when(
            flags.is_off("-Mvect=altcode"),
            "-vectorize-memory-check-threshold=0 -enable-epilogue-vectorization=false",
        )
        .when(flags.is_off("-Munroll") || flags.level() == 1, "-disable-loop-unrolling")
        .when(flags.is_off("-Munroll"), "-force-vector-interleave=1");
    match super::loops::unrolling(flags, "-Munroll=c", target) {
        Some(trips) => list.when(true, &super::loops::complete_unrolling(trips)),
        // Private arrays only reach registers when their loops are gone, and calls are dear.
        None => list.when(matches!(target, Target::Nvidia(_)), "-unroll-threshold=6000"),
    };
    list.when(matches!(target, Target::Nvidia(_) | Target::Amd(_)) && flags.level() > 1, "-inline-threshold=1000");
    list.0.extend(features(flags, target));
    list.0
}

fn features(flags: &Flags, target: &Target) -> Vec<String> {
    let mut list = List::default();
    list.when(flags.is_off("-Mvect=gather"), "-mattr=+prefer-no-gather,+prefer-no-scatter")
        .when(flags.is_on("-Mvect=gather"), "-mattr=+fast-gather")
        .when(flags.is_on("-Mprefetch=w"), "-mattr=+prfchw")
        .when(
            flags.is_on("-Mfprelaxed=sqrt") || flags.is_on("-Mfpapprox=sqrt"),
            "-mattr=-fast-scalar-fsqrt,-fast-vector-fsqrt",
        );
    if target.is_cpu() { list.0 } else { Vec::new() }
}

pub fn llc_arguments(flags: &Flags, target: &Target) -> Vec<String> {
    let mut list = List(target.processor_arguments());
    list.when(true, &format!("-O{}", flags.level()));
    match target {
        Target::X86(_) => list
            .when(true, "-relocation-model=pic")
            .when(flags.is_on("-Mloop32"), "-x86-experimental-pref-innermost-loop-alignment=5")
            .when(flags.is_on("-Msmart"), "-post-RA-scheduler")
            .when(flags.is_off("-Msmart"), "-post-RA-scheduler=false"),
        Target::Nvidia(_) => list.when(flags.is_off("-Mvect"), "-disable-nvptx-load-store-vectorizer"),
        _ => list.when(flags.is_off("-Mvect"), "-amdgpu-load-store-vectorizer=false -mattr=-load-store-opt"),
    };
    list.0.extend(features(flags, target));
    list.0
}
