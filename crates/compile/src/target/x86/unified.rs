//! One object for several processors. Its entry points pick a version by what the processor has.

use super::Processor;
use crate::tools::{self, Tools};
use crate::work_group;
use kernlens_front::BuildError;

/// For each word that `chooser.c` reads, the features that LLVM may use unasked: clang's macro, and the bit.
const FEATURES: [&str; 6] = [
    "SSE3=0 SSSE3=9 FMA=12 SSE4_1=19 SSE4_2=20 MOVBE=22 POPCNT=23 AVX=28 F16C=29",
    "BMI=3 AVX2=5 BMI2=8 AVX512F=16 AVX512DQ=17 AVX512IFMA=21 AVX512CD=28 AVX512BW=30 AVX512VL=31",
    "AVX512VBMI=1 AVX512VBMI2=6 GFNI=8 AVX512VNNI=11 AVX512BITALG=12 AVX512VPOPCNTDQ=14",
    "AVX512FP16=23",
    "AVXVNNI=4 AVX512BF16=5 AVXIFMA=23",
    "LZCNT=5 SSE4A=6 XOP=11 FMA4=16 TBM=21",
];

fn needs(tools: &Tools, processor: &Processor) -> Result<[u32; 6], BuildError> {
    let macros = super::macros(tools, processor)?.unwrap_or_default();
    Ok(FEATURES.map(|word| {
        let features = word.split(' ').filter_map(|pair| pair.split_once('='));
        let present = features.filter(|(name, _)| macros.contains(&format!(" __{name}__ ")));
        present.filter_map(|(_, bit)| bit.parse().ok()).map(|bit: u32| 1 << bit).sum()
    }))
}

/// `versions` are objects of the same kernels, with the same pointer width.
pub fn unify(versions: &[(&Processor, &[u8])], kernels: &[&str]) -> Result<Vec<u8>, BuildError> {
    let tools = Tools::new()?;
    let ranked = versions.iter().map(|&(processor, object)| Ok((needs(&tools, processor)?, object)));
    let mut ranked = ranked.collect::<Result<Vec<_>, BuildError>>()?;
    ranked.sort_by_key(|(needs, _)| std::cmp::Reverse(needs.iter().map(|word| word.count_ones()).sum::<u32>()));
    let entries = kernels.iter().flat_map(|it| [work_group::launch_function(it), work_group::group_function(it)]);
    let entries: Vec<_> = entries.collect();

    let rows: String =
        ranked.iter().map(|(needs, _)| format!("{{{}}},", needs.map(|it| format!("{it}u")).join(","))).collect();
    let mut chooser = format!("#define NEEDS {rows}\n{}", include_str!("chooser.c"));
    for entry in &entries {
        let names = (0..ranked.len()).map(|index| format!("{entry}__{index}")).collect::<Vec<_>>().join(", ");
        chooser += &format!("ENTRY({entry}, {names})\n");
    }
    let arguments =
        ["-target", versions[0].0.triple(), "-O2", "-fPIC", "-ffreestanding", "-c", "-x", "c", "-", "-o", "all.o"];
    tools.run(tools::CLANG, arguments, chooser)?;

    // The versions share the program's variables.
    let mut arguments = ["-r", "--allow-multiple-definition", "-o", "-", "all.o"].map(Into::into).to_vec();
    for (index, (_, object)) in ranked.iter().enumerate() {
        let names: String = entries.iter().map(|entry| format!("{entry} {entry}__{index}\n")).collect();
        tools.save("names", names)?;
        let renamed = tools.run(tools::OBJCOPY, ["--redefine-syms=names", "-", "-"], object)?.output;
        arguments.push(tools.save(&format!("{index}.o"), renamed)?);
    }
    Ok(tools.run(tools::LLD, arguments, "")?.output)
}
