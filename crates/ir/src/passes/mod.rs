//! The pipeline for checking. It removes no access to memory that could be wrong and no fault, and folds no arithmetic.

mod inline;
mod lifetimes;
mod marks;
mod narrow;
mod promises;
mod promote;
mod simplify;
mod structure;
#[cfg(test)]
mod tests;

use crate::{Function, FunctionId, Module, Op, Type};
pub use inline::inline_calls;
pub use lifetimes::widen_bypassed_lifetimes;
pub use marks::mark_for_debugging;
pub use narrow::narrow_vector_accesses;
pub use promises::restrict_parameters;
pub use promote::promote_slots;
use rustc_hash::FxHashMap;
pub use simplify::simplify;
pub use structure::unify_latches;

/// A function of at most this many instructions is inlined everywhere. A larger one, only into its one caller.
const SMALL_CALLEE: usize = 600;
/// How much inlining may add to a kernel before only single calls are inlined. It keeps growth linear.
const GROWTH_BUDGET: usize = 200_000;
/// Each round reaches one temporary further along a chain of copies.
const SPLITTING_ROUNDS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Unrunnable {
    #[error("OpenCL does not allow recursion: {}", .0.join(" calls "))]
    Recursion(Vec<String>),
    #[error("function `{0}` is called but never defined")]
    Undefined(String),
}

impl Unrunnable {
    pub fn recursion(module: &Module, chain: &[FunctionId]) -> Self {
        let link = |(index, &id): (usize, &FunctionId)| {
            let mut calls = chain[..index].last().into_iter().flat_map(|&caller| module.functions[caller].placed());
            let call = calls.find(|inst| inst.op == Op::Call(id) && inst.position.is_known()).map(|inst| inst.position);
            let place = call.map(|call| format!(" (at {}:{})", module.files[call.file].path, call.line));
            format!("`{}`{}", module.functions[id].name(), place.unwrap_or_default())
        };
        Self::Recursion(chain.iter().enumerate().map(link).collect())
    }
}

/// The functions that `entry` needs, each after those it calls, so `entry` is the last.
///
/// Variables are in registers where no access to them can fault, and most calls are inlined. Control flow is
/// reducible, and each loop has one edge back to its header, from a block that leads nowhere else.
pub fn prepare(module: &Module, entry: FunctionId) -> Result<Vec<(FunctionId, Function)>, Unrunnable> {
    prepare_with(module, entry, Copies::Kept)
}

/// What becomes of the copies of small structs.
#[derive(Clone, Copy, PartialEq)]
pub enum Copies {
    /// For whoever shows or counts the program's instructions.
    Kept,
    Split,
}

pub fn prepare_with(
    module: &Module,
    entry: FunctionId,
    copies: Copies,
) -> Result<Vec<(FunctionId, Function)>, Unrunnable> {
    let order = module.call_order([entry]).map_err(|chain| Unrunnable::recursion(module, &chain))?;
    let mut calls = FxHashMap::<FunctionId, usize>::default();
    for &id in &order {
        let function = &module.functions[id];
        if !function.is_defined() {
            return Err(Unrunnable::Undefined(function.name().to_owned()));
        }
        function.callees().for_each(|callee| *calls.entry(callee).or_default() += 1);
    }

    let mut prepared = FxHashMap::<FunctionId, (Function, usize)>::default();
    let (mut growth, mut has_split) = (0, false);
    for &id in &order {
        let mut function = module.functions[id].clone();
        simplify::drop_unreachable(&mut function);
        structure::make_reducible(&mut function);
        inline::inline_calls(&mut function, |callee| {
            let (body, size) = &prepared[&callee];
            let shared = calls[&callee] > 1;
            let wanted = !shared || (*size <= SMALL_CALLEE && growth + size <= GROWTH_BUDGET);
            growth += if wanted && shared { *size } else { 0 };
            wanted.then_some(body)
        });
        for callee in module.functions[id].callees().filter(|callee| calls[callee] == 1) {
            prepared.remove(&callee);
        }
        // Promoting a pointer can free the variable that it points at.
        let mut rounds = 0..if copies == Copies::Split { SPLITTING_ROUNDS } else { 0 };
        loop {
            if !promote::promote_slots(&mut function) {
                if rounds.next().is_none() || !promote::split_copies(&mut function, &module.types) {
                    break;
                }
                has_split = true;
            }
            simplify::simplify(&mut function);
        }
        simplify::simplify(&mut function);
        let size = function.placed().count();
        prepared.insert(id, (function, size));
    }

    let mut needed = rustc_hash::FxHashSet::from_iter([entry]);
    let mut functions = Vec::new();
    for &id in order.iter().rev() {
        if let Some((mut function, _)) = prepared.remove(&id).filter(|_| needed.contains(&id)) {
            needed.extend(function.callees());
            structure::unify_latches(&mut function);
            functions.push((id, function));
        }
    }
    functions.reverse();
    if has_split && functions.iter().any(|(_, function)| has_pointers_in_memory(function)) {
        return prepare(module, entry);
    }
    Ok(functions)
}

/// Any copy may then be carrying a pointer as numbers, and only a real copy takes its object and bounds along.
fn has_pointers_in_memory(function: &Function) -> bool {
    function.placed().any(|inst| match inst.op {
        Op::Load(_) => inst.ty == Type::PTR,
        Op::Store(_) => function.type_of(inst.args[1]) == Type::PTR,
        _ => inst.op == Op::IntegerToPointer,
    })
}
