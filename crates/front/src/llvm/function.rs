//! Lowers one function: its blocks, its values and where they stand in the source.

use super::api::MetadataKind::{LLVMDILocationMetadataKind, LLVMMDTupleMetadataKind};
use super::api::{self, Opcode::*, ValueKind::*};
use super::rounds::{self, WrittenLoop};
use super::{Lack, Lowered, Origin, Unit, globals, types, wide};
use crate::builtins::BODY_PREFIX;
use crate::builtins::Mangled;
use kernlens_ir::{
    Binary, Block, Builder, Edge, Frame, FrameData, Function, Op, Position, Slot, Terminator, Type, UnrollHint, Value,
    passes,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Lowering<'a> {
    pub unit: &'a mut Unit,
    pub b: Builder,
    /// An aggregate is held in several values.
    pub values: FxHashMap<api::Value, Vec<Value>>,
    /// The slot and `Begin` of each `alloca` and by-value parameter.
    pub slots: FxHashMap<api::Value, (Slot, Value)>,
    /// The address of a vector that was just loaded to set a component, which its store must share.
    pub merged_address: Option<(api::Value, Value)>,
    pub origin: Origin,
    blocks: FxHashMap<api::Block, Block>,
    /// What each phi takes from each predecessor.
    incoming: FxHashMap<(api::Block, api::Block), Vec<(api::Value, api::Value)>>,
    frames: FxHashMap<api::Metadata, Frame>,
}

/// A function that cannot be lowered gets a body that names the reason, so the module's other kernels still run.
pub fn lower(unit: &mut Unit, source: api::Value) -> Function {
    let symbol = source.name();
    let name = match source.subprogram() {
        Some(subprogram) => unit.debug.function_name(subprogram),
        None => Mangled::parse(&symbol).map_or(&*symbol, |mangled| mangled.name).replace(BODY_PREFIX, ""),
    };
    let signature = signature(source);
    let (params, result) = signature.as_ref().map_or((&[][..], Type::VOID), |(params, result)| (params, *result));
    let declared = Function::declare(&symbol, &name, result);
    if source.is_declaration().is_set() {
        return declared;
    }
    let mut stub = Builder::new(declared.clone(), params);
    let mut lowering = Lowering {
        origin: if is_unoptimised(source) { Origin::AsWritten } else { unit.origin },
        unit,
        b: Builder::new(declared, params),
        values: FxHashMap::default(),
        slots: FxHashMap::default(),
        merged_address: None,
        blocks: FxHashMap::default(),
        incoming: FxHashMap::default(),
        frames: FxHashMap::default(),
    };
    match signature.and_then(|_| lowering.body(source)) {
        Ok(()) => {
            passes::widen_bypassed_lifetimes(&mut lowering.b.function);
            passes::narrow_vector_accesses(&mut lowering.b.function);
            lowering.b.function
        }
        Err(Lack(feature)) => {
            stub.position = Position { frame: Frame::OWN, ..lowering.b.position };
            stub.push(Op::Unsupported(feature.into()), &[], Type::VOID);
            stub.function
        }
    }
}

/// clang copies each parameter to a variable, and the first pass of any optimiser undoes that.
fn is_unoptimised(function: api::Value) -> bool {
    let is_spill =
        |user: api::Value| user.operation() == Some(LLVMStore) && user.operand(1).operation() == Some(LLVMAlloca);
    let is_spilled = |param: api::Value| param.users().count() == 1 && param.users().all(is_spill);
    let by_value =
        |index: u32| function.param_attribute(index, "byval").or(function.param_attribute(index, "sret")).is_some();
    let mut params = function.params().zip(0..).filter(|&(_, index)| !by_value(index)).peekable();
    params.peek().is_some() && params.all(|(param, _)| is_spilled(param))
}

pub fn signature(function: api::Value) -> Lowered<(Vec<Type>, Type)> {
    let params = function.params().map(|param| types::lower(param.ty())).collect::<Lowered<_>>()?;
    Ok((params, types::lower(function.value_type().result())?))
}

impl Lowering<'_> {
    fn body(&mut self, source: api::Value) -> Lowered<()> {
        if let Some(subprogram) = source.subprogram() {
            self.b.position = self.unit.debug.position(subprogram.scope_file(), subprogram.subprogram_line(), 0);
        }
        for (index, param) in source.params().enumerate() {
            let passed = self.b.function.params()[index];
            self.values.insert(param, vec![passed]);
            if let Some(by_value) = source.param_attribute(index as u32, "byval") {
                self.copy_parameter(param, passed, by_value.ty());
            }
        }
        let order = reverse_postorder(source);
        for &block in &order {
            let lowered = self.b.new_block();
            self.blocks.insert(block, lowered);
            for phi in block.instructions().take_while(|inst| inst.opcode() == LLVMPHI) {
                let leaves = types::leaves(self.unit.layout, phi.ty())?;
                self.values.insert(phi, leaves.iter().map(|&(_, ty)| self.b.function.add_param(lowered, ty)).collect());
                for index in 0..phi.incoming_count() {
                    let taken = self.incoming.entry((phi.incoming_block(index), block)).or_default();
                    // A predecessor with several edges here is listed once for each.
                    if taken.last().is_none_or(|&(last, _)| last != phi) {
                        taken.push((phi, phi.incoming_value(index)));
                    }
                }
            }
        }
        self.b.terminate(Terminator::Jump(Edge::to(self.blocks[&order[0]])));
        let mut loops = Vec::new();
        for &block in &order {
            (self.b.block, self.merged_address) = (self.blocks[&block], None);
            for inst in block.instructions() {
                // An instruction without a line, such as the spill of a parameter, keeps the one before it.
                if let Some(location) = inst.location().filter(|location| location.line() != 0) {
                    self.b.position = self.position(location);
                }
                self.declare_variables(inst, block == order[0]);
                if inst == block.terminator() {
                    let terminator = self.terminator(block, inst)?;
                    self.b.terminate(terminator);
                    let hint =
                        self.unrolled_rounds(inst).map(|rounds| UnrollHint { position: self.b.position, rounds });
                    self.b.function.unroll_hints.extend(hint);
                    loops.extend(self.written_loop(inst));
                } else if inst.opcode() != LLVMPHI && !self.is_lowered_at_its_uses(inst) {
                    let result = self.operation(inst, inst.opcode())?;
                    self.values.insert(inst, result);
                }
            }
        }
        if !loops.is_empty() {
            rounds::keep_apart(&mut self.b, &loops);
        }
        Ok(())
    }

    /// What clang has left on a jump that closes a loop.
    fn loop_properties(&self, jump: api::Value) -> impl Iterator<Item = api::Metadata> + use<> {
        let module = self.unit.source;
        let properties =
            module.annotation(jump, "llvm.loop").into_iter().flat_map(move |node| module.node_operands(node));
        properties.flatten().skip(1).map(api::Value::as_metadata)
    }

    fn written_loop(&mut self, jump: api::Value) -> Option<WrittenLoop> {
        if !self.unit.rounds_matter || self.origin != Origin::AsWritten {
            return None;
        }
        let mut locations = self.loop_properties(jump).filter(|node| node.is(LLVMDILocationMetadataKind));
        let (start, end) = (locations.next()?, locations.next()?);
        Some(WrittenLoop { latch: self.b.block, start: self.position(start), end: self.position(end) })
    }

    /// What `#pragma unroll` asks for.
    fn unrolled_rounds(&self, jump: api::Value) -> Option<u32> {
        let module = self.unit.source;
        let mut tuples = self.loop_properties(jump).filter(|node| node.is(LLVMMDTupleMetadataKind));
        tuples.find_map(|node| {
            let operands = module.node_operands(node);
            match &*(*operands.first()?)?.metadata_text() {
                "llvm.loop.unroll.enable" | "llvm.loop.unroll.full" => Some(u32::MAX),
                "llvm.loop.unroll.disable" => Some(1),
                "llvm.loop.unroll.count" => (*operands.get(1)?)?.as_integer().map(|rounds| rounds as u32),
                _ => None,
            }
        })
    }

    /// How an address is checked depends on its use, and in clang's own output each has few.
    fn is_lowered_at_its_uses(&self, inst: api::Value) -> bool {
        self.origin == Origin::AsWritten && matches!(inst.opcode(), LLVMGetElementPtr | LLVMAddrSpaceCast)
    }

    pub fn position(&mut self, location: api::Metadata) -> Position {
        let position = self.unit.debug.position(location.scope().scope_file(), location.line(), location.column());
        let Some(call) = location.inlined_at() else { return position };
        if !self.frames.contains_key(&call) {
            let function = self.unit.debug.function_name(location.scope()).into();
            let frame = FrameData { function, call: Some(self.position(call)) };
            self.frames.insert(call, self.b.function.frames.push(frame));
        }
        Position { frame: self.frames[&call], ..position }
    }

    fn operation(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Vec<Value>> {
        match opcode {
            _ if wide::is_involved(source, opcode) => self.wide(source, opcode),
            LLVMAlloca => self.alloca(source).map(|pointer| vec![pointer]),
            LLVMLoad => self.load(source),
            LLVMStore => self.store(source).map(|()| Vec::new()),
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => self.atomic(source, opcode),
            LLVMGetElementPtr => self.element_pointer(source).map(|pointer| vec![pointer]),
            LLVMCall => self.call(source),
            LLVMExtractValue | LLVMInsertValue => self.aggregate_part(source, opcode),
            LLVMFreeze | LLVMAddrSpaceCast => self.parts(source.operand(0)),
            _ => self.arithmetic(source, opcode).map(|value| vec![value]),
        }
    }

    pub fn value(&mut self, source: api::Value) -> Lowered<Value> {
        types::lower(source.ty())?;
        Ok(self.parts(source)?[0])
    }

    pub fn parts(&mut self, source: api::Value) -> Lowered<Vec<Value>> {
        // It is all that clang leaves of a constant that is divided by zero, so the division is put back.
        if self.unit.origin == Origin::AsWritten
            && source.kind() == LLVMPoisonValueKind
            && types::lower(source.ty()).is_ok_and(|ty| !ty.is_vector())
        {
            let (one, ty) = (self.b.int(1), types::lower(source.ty())?);
            let quotient = self.b.binary_by(Binary::UnsignedDiv, one, 0);
            return Ok(vec![self.b.coerce(quotient, ty)]);
        }
        self.parts_as_given(source)
    }

    fn parts_as_given(&mut self, source: api::Value) -> Lowered<Vec<Value>> {
        if let Some(known) = self.values.get(&source) {
            return Ok(known.clone());
        }
        if let Some(opcode) = source.operation() {
            return self.operation(source, opcode);
        }
        let elements = |this: &mut Self| {
            let mut parts = Vec::new();
            for index in 0..types::part_count(source.ty()) as u32 {
                parts.extend(
                    this.parts_as_given(source.element(index).ok_or_else(|| Lack("this LLVM constant".into()))?)?,
                );
            }
            Ok(parts)
        };
        if types::is_aggregate(source.ty()) {
            types::leaves(self.unit.layout, source.ty())?;
            return elements(self);
        }
        let ty = types::lower(source.ty())?;
        Ok(vec![match (source.kind(), globals::number_bits(self.unit, source)) {
            (_, Some(bits)) => self.b.constant(ty, bits),
            (LLVMUndefValueValueKind | LLVMPoisonValueKind, _) => self.b.push(Op::Unset, &[], ty),
            (LLVMGlobalVariableValueKind, _) if self.unit.globals.contains_key(&source) => {
                self.b.push(Op::GlobalAddress(self.unit.globals[&source]), &[], ty)
            }
            (LLVMGlobalAliasValueKind, _) => self.value(source.aliasee())?,
            (LLVMFunctionValueKind, _) => self.b.constant(ty, 0),
            _ if source.is_zero().is_set() => self.b.constant(ty, 0),
            _ if types::part_count(source.ty()) > 0 => elements(self).map(|components| self.b.build(&components))?,
            _ => return Err(Lack("this LLVM constant".into())),
        }])
    }

    fn aggregate_part(&mut self, source: api::Value, opcode: api::Opcode) -> Lowered<Vec<Value>> {
        let layout = self.unit.layout;
        let (mut ty, mut start) = (source.operand(0).ty(), 0);
        for index in source.indices() {
            for earlier in 0..index {
                start += types::leaves(layout, types::part(layout, ty, earlier).1)?.len();
            }
            ty = types::part(layout, ty, index).1;
        }
        let range = start..start + types::leaves(layout, ty)?.len();
        let mut parts = self.parts(source.operand(0))?;
        if opcode == LLVMExtractValue {
            return Ok(parts[range].to_vec());
        }
        parts.splice(range, self.parts(source.operand(1))?);
        Ok(parts)
    }

    fn terminator(&mut self, block: api::Block, source: api::Value) -> Lowered<Terminator> {
        let count = source.successor_count();
        let edge = |this: &mut Self, index: u32| {
            let target = source.successor(index);
            let mut args = Vec::new();
            for (_, value) in this.incoming.get(&(block, target)).cloned().unwrap_or_default() {
                args.extend(this.parts(value)?);
            }
            Ok(Edge { target: this.blocks[&target], args })
        };
        Ok(match source.opcode() {
            LLVMRet if source.operand_count() == 0 => Terminator::Return(None),
            LLVMRet => Terminator::Return(Some(self.value(source.operand(0))?)),
            LLVMBr if count == 1 => Terminator::Jump(edge(self, 0)?),
            LLVMBr => Terminator::Branch(self.value(source.condition())?, [edge(self, 0)?, edge(self, 1)?]),
            LLVMSwitch => {
                let value = self.value(source.operand(0))?;
                let cases = (1..count).map(|index| source.case_value(index).integer()).collect();
                let edges = (1..count).chain([0]).map(|index| edge(self, index)).collect::<Lowered<_>>()?;
                Terminator::Switch(value, cases, edges)
            }
            LLVMUnreachable => Terminator::Unreachable,
            _ => return Err(Lack("computed jumps".into())),
        })
    }
}

/// In this order each value is lowered before its uses, and dead blocks are left out.
fn reverse_postorder(function: api::Value) -> Vec<api::Block> {
    let mut path: Vec<_> = function.first_block().map(|entry| (entry, 0)).into_iter().collect();
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    while let Some((block, visited)) = path.pop() {
        if visited == block.terminator().successor_count() {
            order.push(block);
            continue;
        }
        path.push((block, visited + 1));
        let next = block.terminator().successor(visited);
        if seen.insert(next) {
            path.push((next, 0));
        }
    }
    order.reverse();
    order
}
