//! Addresses and accesses.

use super::Selector;
use super::merge::span;
use crate::Family;
use crate::machine::{ACCESS_BYTES, Opcode, Operand};
use kernlens_ir::{ImageOp, Inst, Op, Space, Type, Value};
use kernlens_opt::base_and_offset;
use rustc_hash::FxHashSet;

impl Selector<'_> {
    pub(super) fn memory(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Load(_) | Op::Store(_) => self.access(value),
            Op::Offset { scale } => self.offset(value, scale, inst),
            Op::IsIn(_) => {
                let pointer = self.operand(inst.args[0]);
                self.define(value, Opcode::Compare, &[pointer]);
            }
            Op::Barrier(_) | Op::Fence | Op::WaitEvents => drop(self.push(Opcode::Barrier, 32, &[], &[])),
            Op::Image(ImageOp::Read(_)) => self.message(value, Opcode::Texture, &inst.args[1..2], 1.0),
            Op::Image(ImageOp::Write(_)) => self.store_texel(value, &inst.args[1..]),
            Op::Atomic(_) => {
                let address = self.address(inst.args[0]);
                self.message(value, Opcode::Atomic, &inst.args[3..inst.args.len().min(5)], 1.0);
                self.emitted.last_mut().into_iter().for_each(|atomic| atomic.operands.extend(address.clone()));
            }
            Op::Copy { .. } | Op::Fill { .. } | Op::AsyncCopy { .. } => {
                let bytes = self.function.constant(inst.args[2]).filter(|_| !matches!(inst.op, Op::AsyncCopy { .. }));
                self.program.open_copies.extend(bytes.is_none().then_some(self.position));
                let accesses = bytes.map_or(1, |bytes| bytes.div_ceil(ACCESS_BYTES.into())) as f64;
                let amount = if matches!(inst.op, Op::Fill { .. }) { accesses } else { 2.0 * accesses };
                self.message(value, Opcode::Store, &inst.args[..2], amount);
            }
            // Each reserves room in a buffer, and writes its arguments there.
            Op::Printf | Op::Device(_) => {
                let bytes: u32 = inst.args.iter().map(|&arg| self.type_of(arg).stride()).sum();
                self.push(Opcode::Atomic, 32, &[], &[]);
                self.message(value, Opcode::Store, &inst.args, bytes.div_ceil(ACCESS_BYTES).into());
            }
            _ => self.message(value, Opcode::Load, &inst.args, 1.0),
        }
    }

    /// An instruction for a unit that takes and gives registers in a row.
    pub(super) fn message(&mut self, value: Value, opcode: Opcode, args: &[Value], amount: f64) {
        let mut operands = Vec::new();
        for &arg in args {
            let scalars = self.scalars(arg);
            operands.extend(self.stage(scalars, self.bits(arg)));
        }
        let results = self.results(value);
        self.push(opcode, self.bits(value), &results, &operands).amount = amount;
    }

    pub(super) fn store_texel(&mut self, value: Value, args: &[Value]) {
        self.push(Opcode::Locate, 32, &[], &[]);
        self.message(value, Opcode::Store, args, 1.0);
    }

    /// Valhall's accesses add a constant to their address, and Midgard's a scaled index as well.
    fn address(&mut self, pointer: Value) -> Vec<Operand> {
        let base = base_and_offset(self.function, pointer).0;
        let inst = self.inst(base);
        match (self.target.family, &inst.op) {
            (Family::Bifrost, _) => vec![self.operand(pointer)],
            (Family::Midgard, Op::Offset { scale }) if scale.is_power_of_two() => self.operands(&inst.args),
            _ => vec![self.operand(base)],
        }
    }

    fn access(&mut self, leader: Value) {
        let Some(run) = self.accesses.take_run(leader) else { return };
        let mut operands = self.address(self.inst(run[0]).args[0]);
        let (mut results, mut bytes) = (Vec::new(), 0);
        for &value in &run {
            let inst = self.inst(value);
            bytes += span(self.function, value).map_or(0, |(_, (start, end, _))| (end - start) as u32);
            results.extend(self.results(value));
            if let Op::Store(access) = inst.op {
                let scalars = self.scalars(inst.args[1]).into_iter().enumerate();
                let stored = scalars.filter(|(index, _)| access.components >> index & 1 != 0).map(|(_, scalar)| scalar);
                operands.extend(self.stage(stored.collect(), self.bits(inst.args[1])));
            }
        }
        let opcode = if self.type_of(leader) == Type::VOID { Opcode::Store } else { Opcode::Load };
        self.push(opcode, 8 * bytes, &results, &operands).amount = bytes.div_ceil(ACCESS_BYTES).into();
    }

    fn offset(&mut self, value: Value, scale: u64, inst: &Inst) {
        let mut base = inst.args[0];
        for _ in 0..4 {
            base = if matches!(self.inst(base).op, Op::Offset { .. }) { self.inst(base).args[0] } else { base };
        }
        // Bifrost reaches the stack and shared memory by 32-bit offsets.
        let is_short = self.target.family == Family::Bifrost
            && match self.inst(base).op {
                Op::GlobalAddress(global) => self.module.globals[global].space != Space::Global,
                ref op => matches!(op, Op::Begin(_)),
            };
        let scaling: &[Opcode] = match scale {
            1 => &[],
            _ if !scale.is_power_of_two() => &[Opcode::Imul],
            _ if self.target.family >= Family::Valhall => &[],
            _ => &[Opcode::Bits],
        };
        let opcodes = [scaling, if is_short { &[Opcode::Iadd] } else { self.long_addition() }].concat();
        let operands = self.operands(&inst.args);
        self.chain(value, &opcodes, &operands);
        if is_short {
            let register = self.register(value, 0);
            self.program.bits[register] = 32;
        }
    }

    pub(super) fn measure_variables(&mut self) {
        let mut seen = FxHashSet::default();
        for inst in self.function.placed().filter(|inst| inst.args.is_empty() && seen.insert(inst.op.clone())) {
            match inst.op {
                Op::Begin(slot) => {
                    let slot = &self.function.slots[slot];
                    self.program.array_bytes = self.program.array_bytes.saturating_add(slot.size);
                    self.program.array.get_or_insert((slot.variable.position, slot.variable.name.to_string()));
                }
                Op::GlobalAddress(global) if self.module.globals[global].space == Space::Local => {
                    self.program.shared_bytes =
                        self.program.shared_bytes.saturating_add(self.module.globals[global].size)
                }
                _ => {}
            }
        }
    }
}
