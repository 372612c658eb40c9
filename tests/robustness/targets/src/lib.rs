//! What the fuzzer does with an input. Each target parses it, and goes on into what uses the result.
//!
//! `fuzz.py` makes a `cargo fuzz` project around this crate, and starts it in a scratch folder that has the fixtures.
//! The project is not kept here, since `cargo install --git` refuses a repository with two packages of executables.

mod debugging;
mod fixtures;
mod launching;
mod mutators;
mod process;
mod programs;
mod stored;
mod texts;

use mutators::Mutator;
use std::sync::LazyLock;

struct Target {
    run: fn(&[u8]),
    mutator: Mutator,
}

/// One executable serves all targets, since each would link most of kernlens.
static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let (run, mutator): (fn(&[u8]), Mutator) = match std::env::var("TARGET").unwrap_or_default().as_str() {
        "adapter" => (debugging::adapter, mutators::text),
        "binary" => {
            programs::write_compact_seeds();
            (programs::binary, mutators::compact)
        }
        "debugger" => (debugging::debugger, mutators::text),
        "glsl" => (texts::glsl, mutators::text),
        "openacc" => (texts::openacc, mutators::text),
        "options" => (texts::options, mutators::text),
        "printf" => (launching::printf, mutators::text),
        "profile" => (stored::profile, mutators::text),
        "report" => (stored::report, mutators::text),
        "sim" => (launching::sim, mutators::text),
        "spirv" => (programs::spirv, mutators::words),
        "suppressions" => (stored::suppressions, mutators::text),
        other => panic!("`{other}` in TARGET is not a target"),
    };
    Target { run, mutator }
});

/// To be called before libFuzzer reads the seeds.
pub fn start() {
    LazyLock::force(&TARGET);
}

pub fn survive(input: &[u8]) {
    process::survive(TARGET.run, input);
}

/// Edits the first `size` bytes, and returns their new size. Half of the time it leaves them to libFuzzer.
pub fn mutate(room: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let (mut random, mut input) = (fastrand::Rng::with_seed(seed.into()), room.get(..size)?.to_vec());
    let (place, bytes) = (TARGET.mutator)(&input, &mut random).filter(|_| random.bool())?;
    input.splice(place, bytes);
    room.get_mut(..input.len())?.copy_from_slice(&input);
    Some(input.len())
}
