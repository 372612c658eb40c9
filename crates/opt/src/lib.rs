//! The pipeline for costs. It optimises as a driver would, and so keeps none of the faults that checking needs.
//!
//! The result is one function whose arithmetic is scalar. Vectors remain only where memory, textures and other
//! work-items take or give them.

mod branches;
mod constant;
mod dead;
mod effects;
mod globals;
mod loops;
mod motion;
mod precision;
mod rewrite;
#[cfg(test)]
mod tests;
mod uniform;
mod unroll;

pub use constant::{float_bits, float_value};
pub use effects::{base_and_offset, count_uses, is_work, written_space};
use kernlens_ir::passes::{self, Unrunnable};
use kernlens_ir::{Function, FunctionId, Module};
pub use loops::{Loops, Trips};
use rustc_hash::FxHashMap;
pub use uniform::uniform_values;

/// The most instructions that a kernel may have once every call is inlined.
pub const MAX_INSTRUCTIONS: usize = 1_000_000;
/// Each round of a pass can expose work for another, but real code settles in a few.
const MAX_ROUNDS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    /// Whether floats may be treated as real numbers, as in shaders and with `-cl-fast-relaxed-math`.
    pub relaxed_maths: bool,
    /// Whether approximate arithmetic may be done in 16 bits, as in shaders.
    pub medium_precision: bool,
    /// A loop with a constant number of rounds is unrolled if it then has at most this many operations.
    pub unroll_budget: usize,
    /// A branch becomes selects if it guards at most this many operations.
    pub flatten_budget: usize,
    /// The size of every work-group, if it is known.
    pub group_size: Option<[u64; 3]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { relaxed_maths: false, medium_precision: false, unroll_budget: 300, flatten_budget: 6, group_size: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unrunnable(#[from] Unrunnable),
    #[error("`{0}` passes the limit of {MAX_INSTRUCTIONS} instructions once its calls are inlined")]
    TooLarge(String),
}

/// Control flow stays reducible, and each loop has one edge back to its header.
pub fn optimise(module: &Module, entry: FunctionId, settings: &Settings) -> Result<Function, Error> {
    let mut function = inline_everything(module, entry)?;
    globals::localise_globals(module, &mut function);
    let hints: Vec<_> = module.functions.values().flat_map(|function| &function.unroll_hints).copied().collect();
    for _ in 0..MAX_ROUNDS {
        settle(module, &mut function, settings);
        let mut changed = false;
        for _ in 0..MAX_ROUNDS {
            if !branches::flatten(&mut function, settings.flatten_budget) {
                break;
            }
            changed = true;
            settle(module, &mut function, settings);
        }
        if !unroll::unroll(&mut function, &hints, settings.unroll_budget) && !changed {
            break;
        }
    }
    if settings.medium_precision && precision::narrow(&mut function) {
        settle(module, &mut function, settings);
    }
    finish(&mut function);
    Ok(function)
}

/// Tidies an optimised function again after some of its effects were taken out.
pub fn prune(module: &Module, function: &mut Function, settings: &Settings) {
    for _ in 0..MAX_ROUNDS {
        settle(module, function, settings);
        if !branches::flatten(function, settings.flatten_budget) {
            break;
        }
    }
    finish(function);
}

fn finish(function: &mut Function) {
    passes::unify_latches(function);
    motion::place(function);
}

/// Folds, promotes and sweeps until the function stops shrinking.
fn settle(module: &Module, function: &mut Function, settings: &Settings) {
    let size = |function: &Function| {
        let blocks = function.blocks.values();
        blocks.map(|block| block.insts.len() + block.params.len() + block.terminator.edges().len()).sum::<usize>()
    };
    for _ in 0..MAX_ROUNDS {
        let before = size(function);
        rewrite::rewrite(module, function, settings);
        passes::simplify(function);
        dead::sweep(function);
        let promoted = passes::promote_slots(function);
        if !promoted && size(function) == before {
            break;
        }
    }
}

fn inline_everything(module: &Module, entry: FunctionId) -> Result<Function, Error> {
    let mut done = FxHashMap::<FunctionId, (Function, usize)>::default();
    for (id, mut function) in passes::prepare(module, entry)? {
        let size = function.placed().count() + function.callees().map(|callee| done[&callee].1).sum::<usize>();
        if size > MAX_INSTRUCTIONS {
            return Err(Error::TooLarge(function.name().to_owned()));
        }
        passes::inline_calls(&mut function, |callee| Some(&done[&callee].0));
        done.insert(id, (function, size));
    }
    Ok(done.remove(&entry).expect("`prepare` ends with the entry").0)
}
