//! Lowers LLVM bitcode to our IR. Only the worker process runs this.

mod addresses;
mod api;
mod arithmetic;
mod calls;
mod debug_info;
mod function;
mod globals;
mod kernels;
mod memory;
mod rounds;
mod types;
mod wide;

use debug_info::DebugInfo;
use kernlens_ir::{FunctionId, GlobalId, Item, Module, Symbol};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Straight from clang, so each address computation is one that the source spells out.
    AsWritten,
    /// Perhaps optimised.
    Foreign,
}

#[derive(Serialize, Deserialize)]
pub enum Refusal {
    Library(String),
    Invalid(String),
    Unsupported(String),
}

/// Names a feature that cannot be lowered.
struct Lack(String);

type Lowered<T> = Result<T, Lack>;

/// What is shared while the functions of one module are lowered.
struct Unit {
    source: api::Module,
    layout: api::DataLayout,
    origin: Origin,
    debug: DebugInfo,
    casts: debug_info::Casts,
    rounds_matter: bool,
    functions: FxHashMap<api::Value, FunctionId>,
    globals: FxHashMap<api::Value, GlobalId>,
}

pub fn open(library: &Path) -> Result<(), Refusal> {
    api::open(library).map_err(|error| Refusal::Library(format!("`{}` cannot be loaded: {error}", library.display())))
}

pub fn lower(bitcode: &[u8], origin: Origin) -> Result<Module, Refusal> {
    let source = api::Module::parse(bitcode, origin == Origin::Foreign)
        .map_err(|reason| Refusal::Invalid(format!("the LLVM bitcode is invalid: {}", reason.trim_end())))?;
    let target = source.target();
    if origin == Origin::Foreign && (!target.starts_with("spir") || source.layout().pointer_size() != 8) {
        return Err(Refusal::Invalid(format!("the LLVM bitcode is for `{target}`; compile it with `-target spir64`")));
    }
    let mut unit = Unit {
        source,
        layout: source.layout(),
        origin,
        casts: DebugInfo::new(source).casts(),
        rounds_matter: rounds::matter_in(source),
        debug: DebugInfo::new(source),
        functions: source.functions().zip(0..).map(|(function, id)| (function, FunctionId::from_u32(id))).collect(),
        globals: globals::variables(source).zip(0..).map(|(global, id)| (global, GlobalId::from_u32(id))).collect(),
    };
    let mut module = Module::default();
    for global in globals::variables(source) {
        module.globals.push(globals::lower(&mut unit, global).map_err(|Lack(feature)| Refusal::Unsupported(feature))?);
    }
    for function in source.functions() {
        module.functions.push(function::lower(&mut unit, function));
    }
    module.constructors = kernels::constructors(&unit);
    module.kernels = kernels::find(&mut unit, &module);
    module.symbols = symbols(&unit);
    (module.files, module.types) = (unit.debug.files, unit.debug.types);
    Ok(module)
}

fn symbols(unit: &Unit) -> Vec<Symbol> {
    use api::Linkage::{LLVMExternalLinkage, LLVMInternalLinkage, LLVMPrivateLinkage};
    let functions = unit.source.functions().map(|function| (function, Item::Function(unit.functions[&function])));
    let globals = globals::variables(unit.source).map(|global| (global, Item::Global(unit.globals[&global])));
    let symbol = |(value, item): (api::Value, Item)| {
        // Each program that includes an `inline` function is given a body for it.
        let is_inline = matches!(item, Item::Function(_)) && value.has_function_flag("inlinehint");
        let is_weak = is_inline || value.linkage() != LLVMExternalLinkage || value.name() == "__dso_handle";
        let is_hidden = matches!(value.linkage(), LLVMInternalLinkage | LLVMPrivateLinkage);
        (!is_hidden).then(|| Symbol { name: value.name(), item, is_weak })
    };
    functions.chain(globals).filter_map(symbol).collect()
}
