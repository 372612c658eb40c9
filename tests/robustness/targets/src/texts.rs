//! Targets for options, directives and shaders.

use kernlens_acc::Probe;
use kernlens_compile::flags::{self, Flags};
use kernlens_front::{BuildOptions, Mangled, Source, glsl};
use kernlens_ir::shader::Stage;

/// The input is tried as each kind of option, and as the symbol of a built-in.
pub fn options(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let _ = (BuildOptions::parse(&text), flags::help::for_flag(&text), Mangled::parse(&text));
    let _ = (text.parse::<kernlens_profile::Budget>(), text.parse::<kernlens_mali::TripCount>());
    let _ = kernlens_mali::select_cores(&[text.to_string()]);
    if let Ok(shard) = text.parse::<kernlens_report::Shard>() {
        shard.deal(&["a".into(), "b".into()], "");
    }
    let Ok(flags) = Flags::parse(&text) else { return };
    let _ = (flags.level(), flags.traps().count());
    for setting in flags.settings() {
        let _ = (flags.is_on(&setting.key), flags.number(&setting.key), flags.values(&setting.key));
    }
    kernlens_compile::notes(
        &flags,
        &[kernlens_compile::Target::Precompiled, kernlens_compile::Target::Spirv { bits: 64 }],
    );
}

/// The input is preprocessed C.
pub fn openacc(input: &[u8]) {
    let probe = Probe::new(input, &kernlens_acc::Options { device_type: "nvidia", ..Default::default() }, true);
    probe.diagnostics.iter().for_each(|diagnostic| _ = probe.place(diagnostic.at));
    probe.openmp_regions().count();
}

/// Our own rewriting of a shader. `fuzz.py` puts `true` in glslang's place, which is not under test.
pub fn glsl(input: &[u8]) {
    // Headers are looked for only in the scratch folder.
    if input.windows(2).any(|pair| matches!(pair, b"\"/" | b"</" | b"..")) {
        return;
    }
    let options = glsl::Options {
        stage: [Stage::Vertex, Stage::Fragment, Stage::Fragment, Stage::Compute][input.len() % 4],
        is_vulkan: input.len().is_multiple_of(5),
        defines: &[],
        include_folders: &[],
        specialise: &|_| Ok(Default::default()),
        newest_version: 320,
        lacking: &[],
    };
    std::fs::write("itself.h", input).unwrap();
    let _ = glsl::build(&[Source::from_text("shader", input.into())], &options);
}
