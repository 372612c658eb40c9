//! Lowers a module of OpenCL kernels to our IR.

mod addresses;
mod arithmetic;
mod calls;
mod composites;
mod enqueue;
mod function;
mod globals;
mod groups;
mod images;
mod kernels;
mod memory;
mod positions;
mod queries;
pub mod shader;
mod spills;
mod synchronisation;
mod values;

use super::binary::Id;
use super::debug_info::DebugInfo;
use super::error::{Error, Result, invalid};
use super::tables::Tables;
use kernlens_ir::{FunctionId, GlobalId, Item, Module, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, ExecutionModel, LinkageType};
use std::collections::BTreeSet;

/// The numbers of the two generators whose input an optimiser may have seen.
const KHRONOS_TRANSLATOR: u32 = 6;
const LLVM_BACK_END: u32 = 43;

/// What is shared while the functions of one module are lowered.
struct Unit<'a> {
    tables: &'a Tables<'a>,
    debug: DebugInfo<'a>,
    module: Module,
    /// For the module's variables, and the large constants that are copied from memory.
    globals: FxHashMap<Id, GlobalId>,
    /// How many more parts of constants may be written to variables.
    initialiser_budget: u64,
    /// The functions that are enqueued as blocks.
    blocks: BTreeSet<Id>,
    /// Of the one shader that is wanted. Otherwise the module holds kernels.
    interface: Option<shader::Interface<'a>>,
}

pub fn lower<'a>(tables: &'a Tables<'a>, interface: Option<shader::Interface<'a>>) -> Result<Module> {
    if interface.is_none() {
        require_kernels(tables)?;
    }
    let mut unit = Unit {
        tables,
        debug: DebugInfo::new(tables),
        module: Module::default(),
        globals: FxHashMap::default(),
        initialiser_budget: globals::MAX_INITIAL_BYTES,
        blocks: BTreeSet::new(),
        interface,
    };
    for &(line, variable) in &tables.variables {
        unit.declare_global(line, variable).map_err(|error| error.at(variable))?;
    }
    for text in &tables.functions {
        let function = function::lower(&mut unit, text).map_err(|error| error.at(text.inst))?;
        unit.module.functions.push(function);
    }
    if unit.interface.is_some() { unit.wrap_entry_point() } else { unit.find_kernels() }?;
    unit.module.symbols = unit.symbols();
    Ok(Module { files: unit.debug.files, types: unit.debug.types, ..unit.module })
}

fn require_kernels(tables: &Tables) -> Result<()> {
    if let Some(entry) = tables.annotations.entry_points.iter().find(|entry| entry.model != ExecutionModel::Kernel) {
        return Err(
            invalid(format!("`{}` is a {:?} shader, not an OpenCL kernel", entry.name, entry.model)).at(entry.inst)
        );
    }
    let Some(inst) = tables.annotations.memory_model else { return Ok(()) };
    match inst.choice(0, AddressingModel::from_u32)? {
        AddressingModel::Physical64 => Ok(()),
        model => Err(invalid(format!(
            "its addressing model is {model:?}, but the device has 64-bit addresses; compile it for `spirv64` or `spir64`"
        ))
        .at(inst)),
    }
}

/// Places what the verifier has found at the function that it names.
pub fn blame(tables: &Tables, module: &Module, reason: String) -> Error {
    let mut functions = module.functions.values().zip(&tables.functions);
    match functions.find(|(function, _)| reason.contains(&format!("`{}`", function.symbol))) {
        Some((_, text)) => invalid(reason).at(text.inst),
        None => invalid(reason).at_word(0),
    }
}

impl Unit<'_> {
    /// A kernel counts as exported, so that two of one name cannot be linked.
    fn symbols(&self) -> Vec<Symbol> {
        let functions = self.tables.functions.iter().zip(self.module.functions.keys());
        let variables = self.tables.variables.iter().map(|(_, variable)| variable.operands[1]);
        let globals = variables.filter_map(|id| Some((id, Item::Global(*self.globals.get(&id)?))));
        let symbol = |(id, item)| {
            let (name, kind) = self.tables.annotations.linkage(id)?;
            Some(Symbol { is_weak: kind == LinkageType::LinkOnceODR || name == "__dso_handle", name, item })
        };
        let items = functions.map(|(text, function)| (text.id, Item::Function(function))).chain(globals);
        let linked: Vec<_> = items.filter_map(symbol).collect();
        let taken: FxHashSet<_> = linked.iter().map(|symbol| symbol.name.clone()).collect();
        let kernels = self.module.public_kernels().filter(|kernel| !taken.contains(&kernel.name));
        let kernels = kernels.map(|kernel| Symbol {
            name: kernel.name.clone(),
            item: Item::Function(kernel.function),
            is_weak: false,
        });
        linked.into_iter().chain(kernels).collect()
    }

    fn function_id(&self, id: Id) -> Result<FunctionId> {
        self.tables.function(id).map(|_| FunctionId::from_u32(self.tables.function_indices[&id] as u32))
    }
}
