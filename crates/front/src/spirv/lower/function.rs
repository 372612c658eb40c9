//! Lowers one function: its signature, its blocks and the order of its instructions.
//!
//! A composite is held in one value for each scalar and vector in it. It is passed and returned through memory.

use super::positions::Frames;
use super::spills::Spills;
use super::{KHRONOS_TRANSLATOR, LLVM_BACK_END, Unit};
use crate::builtins::BODY_PREFIX;
use crate::builtins::Mangled;
use crate::spirv::binary::{Id, Instruction, literal};
use crate::spirv::error::{Error, Result, invalid, lack, require};
use crate::spirv::tables::{FunctionText, Tables};
use crate::spirv::types::Types;
use kernlens_ir::{self as ir, Block, Builder, Edge, Frame, Function, Position, Slot, Terminator, Type, Value, passes};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FunctionParameterAttribute as Attribute, Op};
use std::collections::BTreeSet;

/// The result of an instruction.
#[derive(Clone)]
pub struct Defined<'a> {
    pub ty: Id,
    pub parts: Vec<Value>,
    /// `None` for a parameter.
    pub inst: Option<Instruction<'a>>,
}

pub struct Lowering<'a, 'u> {
    pub unit: &'u mut Unit<'a>,
    pub tables: &'a Tables<'a>,
    pub types: &'a Types<'a>,
    pub b: Builder,
    pub values: FxHashMap<Id, Defined<'a>>,
    /// The slot and `Begin` of each variable and by-value parameter.
    pub slots: FxHashMap<Id, (Slot, Value)>,
    /// Whether no optimiser has seen it, so each address computation is one that the source spells out.
    pub is_as_written: bool,
    /// Whether an overflow that a decoration rules out is a fault. An optimiser computes results that it may not use.
    pub checks_overflow: bool,
    /// The pointers that are stored through.
    pub written: FxHashSet<Id>,
    /// The pointers into packed structs.
    pub packed: FxHashSet<Id>,
    /// The vector that was just loaded, and its address, which a store that sets a component must share.
    pub merged_address: Option<(Id, Value)>,
    /// How often the lifetime of each variable starts.
    pub lifetime_starts: FxHashMap<Id, usize>,
    pub frames: Frames,
    text: &'a FunctionText<'a>,
    /// By label: the index of each block, and what it is lowered to once a jump to it has been seen.
    blocks: FxHashMap<Id, (usize, Option<Block>)>,
    /// A block waits here from the first jump to it, so all that dominate it come first and dead ones never do.
    waiting: BTreeSet<usize>,
    /// By predecessor and block, each phi and what it takes.
    incoming: FxHashMap<(Id, Id), Vec<(Id, Id)>>,
    /// How many instructions of the IR have had their types checked.
    checked: usize,
}

pub fn parameter_type(types: &Types, ty: Id) -> Result<Type> {
    if types.is_aggregate(ty) { Ok(Type::PTR) } else { Ok(types.leaves(ty)?[0].1) }
}

/// The last parameter is where a composite result goes.
pub fn signature(types: &Types, text: &FunctionText) -> Result<(Vec<Type>, Type)> {
    let mut params = text.params.iter().map(|&[ty, _]| parameter_type(types, ty)).collect::<Result<Vec<_>>>()?;
    if types.is_aggregate(text.result) {
        params.push(Type::PTR);
        return Ok((params, Type::VOID));
    }
    Ok((params, types.lower(text.result)?))
}

/// A function that uses something we lack gets a body that names it, so the module's other kernels still run.
pub fn lower<'a>(unit: &mut Unit<'a>, text: &'a FunctionText<'a>) -> Result<Function> {
    let tables = unit.tables;
    let mut symbol = tables.symbol(text.id);
    if symbol.is_empty() {
        symbol = format!("%{}", text.id);
    }
    let described = unit.debug.description(text.id).and_then(|node| unit.debug.function_name(node));
    let name = described.unwrap_or_else(|| Mangled::parse(&symbol).map_or(&symbol, |mangled| mangled.name));
    let signature = signature(&tables.types, text);
    let (params, result) = signature.as_ref().map_or((&[][..], Type::VOID), |(params, result)| (params, *result));
    let declared = Function::declare(&symbol, name.trim_start_matches(BODY_PREFIX), result);
    if text.blocks.is_empty() {
        return Ok(declared);
    }
    let mut stub = Builder::new(declared.clone(), params);
    let mut lowering = Lowering::new(unit, text, Builder::new(declared, params));
    match signature.and_then(|_| lowering.body()) {
        Ok(()) => {
            passes::widen_bypassed_lifetimes(&mut lowering.b.function);
            passes::narrow_vector_accesses(&mut lowering.b.function);
            Ok(lowering.b.function)
        }
        Err(Error { is_lack: true, text, .. }) => {
            stub.position = Position { frame: Frame::OWN, ..lowering.b.position };
            stub.push(ir::Op::Unsupported(text.into()), &[], Type::VOID);
            Ok(stub.function)
        }
        Err(error) => Err(error),
    }
}

impl<'a, 'u> Lowering<'a, 'u> {
    fn new(unit: &'u mut Unit<'a>, text: &'a FunctionText<'a>, b: Builder) -> Self {
        let (tables, spills) = (unit.tables, Spills::find(unit.tables, text));
        let is_in_memory =
            |&id: &Id| [Attribute::ByVal, Attribute::Sret].iter().any(|&a| tables.annotations.has_attribute(id, a));
        let mut params = text.params.iter().map(|&[_, id]| id).filter(|id| !is_in_memory(id)).peekable();
        let is_as_written = params.peek().is_some() && params.all(|id| spills.of(id).is_some());
        let stores = text.instructions().filter(|inst| inst.op == Op::Store);
        Self {
            unit,
            tables,
            types: &tables.types,
            b,
            values: FxHashMap::default(),
            slots: FxHashMap::default(),
            is_as_written,
            checks_overflow: is_as_written || ![KHRONOS_TRANSLATOR, LLVM_BACK_END].contains(&tables.generator.0),
            written: stores.filter_map(|store| store.word(0).ok()).collect(),
            packed: FxHashSet::default(),
            merged_address: None,
            lifetime_starts: super::memory::count_lifetime_starts(text),
            frames: Frames::default(),
            text,
            blocks: FxHashMap::default(),
            waiting: BTreeSet::new(),
            incoming: FxHashMap::default(),
            checked: 0,
        }
    }

    fn body(&mut self) -> Result<()> {
        let text = self.text;
        self.b.position = self.unit.debug.function_position(text.id).unwrap_or(Position::UNKNOWN);
        for (index, block) in text.blocks.iter().enumerate() {
            let is_new = self.blocks.insert(block[0].word(0)?, (index, None)).is_none();
            require(is_new, "the id of the result is not free").map_err(|error| error.at(block[0]))?;
        }
        for (index, &[ty, id]) in text.params.iter().enumerate() {
            let passed = self.b.function.params()[index];
            let parts = if self.types.is_aggregate(ty) {
                self.load_parts(passed, ty, ir::Space::Private, 1, false)?
            } else if self.tables.annotations.has_attribute(id, Attribute::ByVal) {
                vec![self.copy_parameter(id, passed, self.types.pointer(ty)?.1)?]
            } else {
                vec![passed]
            };
            self.define(id, Defined { ty, parts, inst: None })?;
        }
        let start = self.edge(0, text.blocks[0][0].word(0)?)?;
        self.b.terminate(Terminator::Jump(start));
        while let Some(index) = self.waiting.pop_first() {
            self.block(&text.blocks[index])?;
        }
        Ok(())
    }

    fn block(&mut self, instructions: &[Instruction<'a>]) -> Result<()> {
        let label = instructions[0].word(0)?;
        (self.b.block, self.merged_address) = (self.blocks[&label].1.expect("a jump has made it"), None);
        for &inst in &instructions[1..] {
            let has_ended = self.step(label, inst).and_then(|has_ended| self.check_types().map(|()| has_ended));
            if has_ended.map_err(|error| error.at(inst))? {
                return Ok(());
            }
        }
        Err(invalid("the block has no instruction that ends it").at(instructions[0]))
    }

    /// The verifier would find the same, but could not tell which instruction of the module is wrong.
    fn check_types(&mut self) -> Result<()> {
        let function = &self.b.function;
        for index in std::mem::replace(&mut self.checked, function.insts.len())..function.insts.len() {
            let inst = &function.insts[Value::from_u32(index as u32)];
            let args: Vec<_> = inst.args.iter().map(|&arg| function.type_of(arg)).collect();
            let is_right = matches!(inst.op, ir::Op::Call(_)) || ir::is_well_typed(&self.unit.module, inst, &args);
            require(is_right, "its operands and result do not have the types that it needs")?;
        }
        Ok(())
    }

    /// Returns whether the instruction ends its block.
    fn step(&mut self, label: Id, inst: Instruction<'a>) -> Result<bool> {
        if let Some(terminator) = self.terminator(label, inst)? {
            self.b.terminate(terminator);
            return Ok(true);
        }
        if self.note_position(inst) || self.shader_effect(inst)? || self.effect(inst)? {
            return Ok(false);
        }
        let first = self.b.function.insts.len();
        let parts = self.operation(inst)?;
        let [ty, id] = inst.words()?;
        self.note_precision(id, first);
        if self.types.get(ty)?.inst.op != Op::TypeVoid {
            let found = parts.iter().map(|&part| self.b.type_of(part));
            let agrees = found.eq(self.types.leaves(ty)?.into_iter().map(|(_, ty)| ty));
            require(agrees, "its result does not have the type that it states")?;
            self.define(id, Defined { ty, parts, inst: Some(inst) })?;
        }
        Ok(false)
    }

    fn define(&mut self, id: Id, defined: Defined<'a>) -> Result<()> {
        require(self.values.insert(id, defined).is_none(), "the id of the result is not free")
    }

    /// Lowers an instruction that has no result. Returns whether it is one.
    fn effect(&mut self, inst: Instruction<'a>) -> Result<bool> {
        match inst.op {
            // Phis are the parameters of their blocks, and the rest are hints.
            Op::Phi | Op::Nop | Op::LoopMerge | Op::SelectionMerge | Op::AssumeTrueKHR => {}
            Op::Store => self.store(inst)?,
            Op::CopyMemory | Op::CopyMemorySized => self.copy(inst)?,
            Op::LifetimeStart | Op::LifetimeStop => self.lifetime(inst)?,
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(inst)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(inst)?,
            Op::ImageWrite => self.write_image(inst)?,
            _ => return self.call_without_result(inst),
        }
        Ok(true)
    }

    fn operation(&mut self, inst: Instruction<'a>) -> Result<Vec<Value>> {
        let families = [Self::shader_operation, Self::composite, Self::memory, Self::call];
        for family in families {
            if let Some(parts) = family(self, inst)? {
                return Ok(parts);
            }
        }
        let families = [Self::arithmetic, Self::atomic, Self::group, Self::image, Self::pipe_or_enqueue];
        for family in families {
            if let Some(value) = family(self, inst)? {
                return Ok(vec![value]);
            }
        }
        let is_misplaced = inst.op.is_type() || inst.op.is_constant() || inst.op.is_annotation() || inst.op.is_debug();
        match is_misplaced || (Op::Extension as u32..=Op::FunctionParameter as u32).contains(&(inst.op as u32)) {
            true => Err(invalid("the instruction cannot stand in a block")),
            false => Err(lack(format!("the SPIR-V instruction Op{:?}", inst.op))),
        }
    }

    fn terminator(&mut self, label: Id, inst: Instruction) -> Result<Option<Terminator>> {
        let result = self.text.result;
        Ok(Some(match inst.op {
            Op::Unreachable => Terminator::Unreachable,
            Op::Kill | Op::TerminateInvocation => self.discard(),
            Op::Return => {
                require(self.types.get(result)?.inst.op == Op::TypeVoid, "the function must return a value")?;
                Terminator::Return(None)
            }
            Op::ReturnValue if self.types.is_aggregate(result) => {
                let target = self.b.function.params()[self.text.params.len()];
                self.store_value(target, inst.word(0)?, ir::Space::Private, 1, false)?;
                Terminator::Return(None)
            }
            Op::ReturnValue => Terminator::Return(Some(self.value_of_type(inst.word(0)?, self.b.function.result)?)),
            Op::Branch => Terminator::Jump(self.edge(label, inst.word(0)?)?),
            Op::BranchConditional => {
                let [condition, if_true, if_false] = inst.words()?;
                let condition = self.value_of_type(condition, Type::BOOL)?;
                Terminator::Branch(condition, [self.edge(label, if_true)?, self.edge(label, if_false)?])
            }
            Op::Switch => {
                let [selector, default] = inst.words()?;
                let selector = self.value(selector)?;
                let scalar = self.b.type_of(selector).scalar;
                let width = if scalar.bits() > 32 { 2 } else { 1 };
                require(inst.rest(2).len().is_multiple_of(width + 1), "a case has no target")?;
                let (mut cases, mut edges) = (Vec::new(), Vec::new());
                for case in inst.rest(2).chunks(width + 1) {
                    cases.push(literal(&case[..width]) & scalar.ones());
                    edges.push(self.edge(label, case[width])?);
                }
                edges.push(self.edge(label, default)?);
                Terminator::Switch(selector, cases, edges)
            }
            _ => return Ok(None),
        }))
    }

    fn edge(&mut self, from: Id, to: Id) -> Result<Edge> {
        let &(index, known) = self.blocks.get(&to).ok_or_else(|| invalid(format!("%{to} is no block")))?;
        let target = known.map_or_else(|| self.discover(to, index), Ok)?;
        let mut args = Vec::new();
        for (_, value) in self.incoming.get(&(from, to)).cloned().unwrap_or_default() {
            args.extend(self.parts(value)?);
        }
        let function = &self.b.function;
        let types = |values: &[Value]| values.iter().map(|&value| function.type_of(value)).collect::<Vec<_>>();
        let agrees = types(&args) == types(&function.blocks[target].params);
        require(agrees, "a phi of the target has no value of its type for this jump")?;
        Ok(Edge { target, args })
    }

    fn discover(&mut self, label: Id, index: usize) -> Result<Block> {
        let block = self.b.new_block();
        self.blocks.insert(label, (index, Some(block)));
        self.waiting.insert(index);
        for &phi in self.text.blocks[index].iter().filter(|inst| inst.op == Op::Phi) {
            let [ty, id] = phi.words()?;
            let leaves = self.types.leaves(ty).map_err(|error| error.at(phi))?;
            let parts = leaves.into_iter().map(|(_, ty)| self.b.function.add_param(block, ty)).collect();
            self.define(id, Defined { ty, parts, inst: Some(phi) }).map_err(|error| error.at(phi))?;
            for &[value, from] in phi.rest(2).as_chunks().0 {
                let taken = self.incoming.entry((from, label)).or_default();
                // LLVM lists a predecessor with several edges here once for each.
                if taken.last().is_none_or(|&(last, _)| last != id) {
                    taken.push((id, value));
                }
            }
        }
        Ok(block)
    }
}
