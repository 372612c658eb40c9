//! Joins modules that were compiled apart.

use crate::{DeviceOp, EntityRef, FileId, FunctionId, GlobalId, Module, Op, Position, SourceType, TypeId, Variable};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A function or variable that other modules can see, whether this one defines it or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub item: Item,
    /// Whether other modules may define it too, as with an `inline` function.
    pub is_weak: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Item {
    Function(FunctionId),
    Global(GlobalId),
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    #[error("`{0}` is a function in one program and a variable in another")]
    Kinds(String),
    #[error("a declaration does not agree with its definition: {0}")]
    Mismatch(crate::InvalidIr),
    #[error(transparent)]
    Recursion(crate::passes::Unrunnable),
}

/// The result is verified, and may still lack definitions; see [`Module::unresolved`].
pub fn link<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Result<Module, LinkError> {
    let mut all = Module::default();
    modules.into_iter().for_each(|module| append(&mut all, module.clone()));

    let strength = |symbol: &Symbol| u8::from(all.defines(symbol.item)) * (2 - u8::from(symbol.is_weak));
    let mut chosen = FxHashMap::<&str, &Symbol>::default();
    for symbol in &all.symbols {
        let best = chosen.entry(&symbol.name).or_insert(symbol);
        if std::mem::discriminant(&best.item) != std::mem::discriminant(&symbol.item) {
            return Err(LinkError::Kinds(symbol.name.clone()));
        } else if best.item != symbol.item && strength(best) == 2 && strength(symbol) == 2 {
            return Err(LinkError::Duplicate(all.source_name(symbol.item).into()));
        } else if strength(symbol) > strength(best) {
            *best = symbol;
        }
    }
    let winners: FxHashMap<_, _> = all.symbols.iter().map(|symbol| (symbol.item, chosen[&*symbol.name].item)).collect();
    let resolve = |item: Item| winners.get(&item).copied().unwrap_or(item);
    all.symbols.retain(|symbol| resolve(symbol.item) == symbol.item);
    all.kernels.retain(|kernel| resolve(Item::Function(kernel.function)) == Item::Function(kernel.function));
    map_items(&mut all, resolve);

    crate::verify(&all).map_err(LinkError::Mismatch)?;
    match all.call_order(all.functions.keys()) {
        Ok(_) => Ok(all),
        Err(chain) => Err(LinkError::Recursion(crate::passes::Unrunnable::recursion(&all, &chain))),
    }
}

impl Module {
    pub fn defines(&self, item: Item) -> bool {
        match item {
            Item::Function(id) => self.functions.get(id).is_some_and(|function| function.is_defined()),
            Item::Global(id) => self.globals.get(id).is_some_and(|global| global.is_defined),
        }
    }

    fn source_name(&self, item: Item) -> &str {
        match item {
            Item::Function(id) => self.functions[id].name(),
            Item::Global(id) => &self.globals[id].variable.name,
        }
    }

    /// Names something that a kernel needs and that has no definition.
    pub fn unresolved(&self) -> Option<String> {
        let functions = self.call_order(self.kernels.iter().map(|kernel| kernel.function)).ok()?;
        let insts = functions.iter().flat_map(|&function| self.functions[function].placed());
        let mut used = insts.filter_map(|inst| match inst.op {
            Op::Call(id) => Some(Item::Function(id)),
            Op::GlobalAddress(id) => Some(Item::Global(id)),
            _ => None,
        });
        let missing = used.find(|&item| !self.defines(item))?;
        Some(format!("`{}` is used but never defined", self.source_name(missing)))
    }
}

/// `map` must give an item of the same kind.
fn map_items(module: &mut Module, map: impl Fn(Item) -> Item) {
    let function = |id: &mut FunctionId| {
        if let Item::Function(new) = map(Item::Function(*id)) {
            *id = new;
        }
    };
    let global = |id: &mut GlobalId| {
        if let Item::Global(new) = map(Item::Global(*id)) {
            *id = new;
        }
    };
    for inst in module.functions.values_mut().flat_map(|function| function.insts.values_mut()) {
        match &mut inst.op {
            Op::Call(id) | Op::Device(DeviceOp::Enqueue(id)) => function(id),
            Op::GlobalAddress(id) => global(id),
            _ => {}
        }
    }
    let relocations = module.globals.values_mut().flat_map(|global| &mut global.relocations);
    relocations.for_each(|relocation| global(&mut relocation.target));
    module.kernels.iter_mut().map(|kernel| &mut kernel.function).chain(&mut module.constructors).for_each(function);
    module.symbols.iter_mut().for_each(|symbol| symbol.item = map(symbol.item));
}

/// Moves each id of `module` past those of `all`.
fn append(all: &mut Module, mut module: Module) {
    map_items(&mut module, |item| match item {
        Item::Function(id) => Item::Function(FunctionId::new(id.index() + all.functions.len())),
        Item::Global(id) => Item::Global(GlobalId::new(id.index() + all.globals.len())),
    });
    let (files, types) = (all.files.len(), all.types.len());
    let ty = |id: &mut TypeId| *id = TypeId::new(id.index() + types);
    let position = |position: &mut Position| {
        if position.is_known() {
            position.file = FileId::new(position.file.index() + files);
        }
    };
    let variable = |variable: &mut Variable| {
        variable.ty.iter_mut().for_each(ty);
        position(&mut variable.position);
    };
    for source_type in module.types.values_mut() {
        match source_type {
            SourceType::Pointer { pointee } => pointee.iter_mut().for_each(ty),
            SourceType::Vector { element, .. } | SourceType::Array { element, .. } => ty(element),
            SourceType::Record { members, .. } => members.iter_mut().for_each(|member| ty(&mut member.ty)),
            SourceType::Number { .. } | SourceType::Opaque { .. } => {}
        }
    }
    for function in module.functions.values_mut() {
        function.frames.values_mut().flat_map(|frame| &mut frame.call).for_each(position);
        function.slots.values_mut().for_each(|slot| variable(&mut slot.variable));
        function.insts.values_mut().for_each(|inst| position(&mut inst.position));
        function.blocks.values_mut().for_each(|block| position(&mut block.position));
        function.unroll_hints.iter_mut().for_each(|hint| position(&mut hint.position));
    }
    module.globals.values_mut().for_each(|global| variable(&mut global.variable));
    let parameters = module.kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
    parameters.for_each(|parameter| variable(&mut parameter.variable));

    module.functions.into_iter().for_each(|(_, function)| _ = all.functions.push(function));
    module.globals.into_iter().for_each(|(_, global)| _ = all.globals.push(global));
    module.files.into_iter().for_each(|(_, file)| _ = all.files.push(file));
    module.types.values().for_each(|source_type| _ = all.types.push(source_type.clone()));
    all.kernels.append(&mut module.kernels);
    all.constructors.append(&mut module.constructors);
    all.symbols.append(&mut module.symbols);
}
