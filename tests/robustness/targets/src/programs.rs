//! Targets whose input is a compiled program.

use crate::fixtures;
use crate::launching::run_made_up;
use kernlens_engine::Program;
use kernlens_front::spirv::{self, EntryKind, Specialisation};
use kernlens_front::{Source, precompiled};
use kernlens_ir::Module;
use kernlens_mali::output::{Extras, classic, json, table};
use kernlens_mali::{CORES, Core, Job, Report};
use kernlens_mali_model::{Estimator, Maths, Request};
use std::path::Path;

/// The input's length picks one, so that all are reached and each input is quick.
fn core_for(input: &[u8]) -> &'static Core {
    &CORES[input.len() / 4 % CORES.len()]
}

pub fn show_estimates(reports: &[Report]) {
    let extras = Extras { units: true, lines: true };
    if !reports.is_empty() {
        let _ = (classic::text(reports, extras), table::text(reports, extras), json::performance(reports));
    }
}

pub fn spirv(input: &[u8]) {
    let Ok(entries) = spirv::entry_points(input) else { return };
    if entries.iter().any(|(_, kind)| *kind != EntryKind::Kernel) {
        let _ = spirv::parse_constants(input, &[(0, "3".into()), (1, "1".into())]);
        let (sources, cores) = (vec![Source::from_text("input.spv", input.into())], vec![core_for(input)]);
        let outcome = Job { sources, cores, listing: true, ..Job::default() }.run();
        outcome.iter().for_each(|outcome| show_estimates(&outcome.reports));
    } else if let Ok(module) = spirv::read(input, &Specialisation::new()) {
        use_module(module, core_for(input));
    }
}

/// An input that starts as a CBOR map is the payload of a `.klp` file. Any other is a module in a compact form, where
/// nearly each changed byte gives another module; in CBOR it would misspell a field's name.
pub fn binary(input: &[u8]) {
    let file = match input {
        [0x89, ..] => input.to_vec(),
        [0xa0..=0xbf, ..] => precompiled::frame(1, input),
        _ => match postcard::from_bytes::<Module>(input) {
            Ok(module) if kernlens_ir::verify(&module).is_ok() => precompiled::write(&module),
            _ => return,
        },
    };
    let Ok(module) = precompiled::read(&file) else { return };
    if let Ok(linked) = kernlens_ir::link([&module]) {
        linked.unresolved();
        kernlens_ir::verify(&linked).unwrap();
    }
    use_module(module, core_for(input));
}

/// Only Rust can write the compact form.
pub fn write_compact_seeds() {
    for (name, mut module) in fixtures::modules() {
        module.files.values_mut().for_each(|file| file.text.clear());
        std::fs::write(Path::new("corpus").join(name), postcard::to_stdvec(&module).unwrap()).unwrap();
    }
}

fn use_module(module: Module, core: &'static Core) {
    let program = Program::new(module);
    let Some(kernel) = program.module.public_kernels().next() else { return };
    run_made_up(&program, kernel, None);
    let request = Request { scale: Default::default(), rounds: &|_| None, listing: true };
    let _ = Estimator::new(&program.module, kernel, Maths::Exact).estimate(core, &request);
}
