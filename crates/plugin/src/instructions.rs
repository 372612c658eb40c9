//! Turns an instruction that a batch has run into events for each of its work-items.

use crate::abi::{self, kind};
use crate::names::{atomic_name, instruction_name, terminator_name};
use crate::{BLANK, Plugins, by_lane, c_text};
use kernlens_engine::Scene;
use kernlens_ir::{Atomic, Function, Group, Inst, Op, Space, Terminator, Type, fence};

/// The most elements of an asynchronous copy that are shown once they have left their buffer.
const MOST_INVALID_ELEMENTS: usize = 1024;

type Call<'a> = (&'a Function, &'a Inst);

/// One work-item's run of an instruction.
struct Run<'a> {
    plugins: &'a Plugins,
    scene: &'a Scene<'a>,
    call: Call<'a>,
    lane: usize,
    event: abi::Event,
}

/// Gives `show` an event that has the scene's source position.
fn at_position(scene: &Scene, show: impl FnOnce(abi::Event)) {
    let Some((position, function)) = scene.position() else { return show(BLANK) };
    let (file, function) = (c_text(&scene.program().module.files[position.file].path), c_text(function));
    let (line, column) = (position.line, position.column);
    show(abi::Event { file: file.as_ptr(), function: function.as_ptr(), line, column, ..BLANK });
}

impl Plugins {
    pub(crate) fn show_instruction(&self, scene: &Scene, call: Call) {
        let name = self.want(kind::INSTRUCTION).then(|| instruction_name(&scene.program().module, call.0, call.1));
        let name = name.flatten().map(|name| c_text(&name));
        at_position(scene, |event| {
            for (rank, lane) in scene.active().enumerate() {
                let run = Run { plugins: self, scene, call, lane, event: by_lane(event, scene, lane) };
                run.show_accesses();
                if let Some(name) = &name {
                    let result = run.bytes(call.1.args.len(), call.1.ty);
                    let (size, data, text) = (result.len() as u64, result.as_ptr().cast(), name.as_ptr());
                    self.send(abi::Event { kind: kind::INSTRUCTION, size, data, text, ..run.event });
                }
                if rank + 1 == scene.active_count() {
                    run.show_for_group();
                }
            }
        });
    }

    pub(crate) fn show_terminator(&self, scene: &Scene, terminator: &Terminator) {
        let name = c_text(terminator_name(terminator));
        at_position(scene, |event| {
            let event = abi::Event { kind: kind::INSTRUCTION, text: name.as_ptr(), ..event };
            scene.active().for_each(|lane| self.send(by_lane(event, scene, lane)));
        });
    }
}

impl Run<'_> {
    fn operand(&self, index: usize) -> u64 {
        self.scene.operand(self.call, index, 0, self.lane)
    }

    fn bytes(&self, index: usize, ty: Type) -> Vec<u8> {
        let components = if ty == Type::VOID { 0 } else { ty.components };
        let values = (0..components).map(|component| self.scene.operand(self.call, index, component, self.lane));
        values.flat_map(|value| value.to_le_bytes().into_iter().take(ty.scalar.bytes() as usize)).collect()
    }

    /// `declared` stands in for the space of an address that lies in no object.
    fn access(&self, event: abi::Event, address: u64, declared: Space, stored: Option<&[u8]>) {
        if self.plugins.want(event.kind) {
            let space = match self.scene.space_of(address).unwrap_or(declared) {
                Space::Private => abi::space::PRIVATE,
                Space::Local => abi::space::LOCAL,
                Space::Constant => abi::space::CONSTANT,
                Space::Global | Space::Generic => abi::space::GLOBAL,
            };
            let data = stored.map_or(std::ptr::null(), |bytes| bytes.as_ptr().cast());
            self.plugins.send(abi::Event { space, address: self.scene.classic_address(address), data, ..event });
        }
    }

    /// For bytes that are in memory by now. Returns whether they are within an object.
    fn copied(&self, event: abi::Event, source: Option<u64>, target: u64) -> bool {
        source
            .into_iter()
            .for_each(|source| self.access(abi::Event { kind: kind::LOAD, ..event }, source, Space::Global, None));
        let stored = self.scene.read(self.lane, target, event.size);
        self.access(abi::Event { kind: kind::STORE, ..event }, target, Space::Global, stored.as_deref());
        stored.is_some()
    }

    fn show_accesses(&self) {
        let (function, inst) = self.call;
        match inst.op {
            Op::Load(access) | Op::Store(access) => {
                let stored =
                    inst.args.get(1).map(|&value| (function.type_of(value), self.bytes(1, function.type_of(value))));
                let width = stored.as_ref().map_or(inst.ty, |stored| stored.0).scalar.bytes() as usize;
                let kind = if stored.is_some() { kind::STORE } else { kind::LOAD };
                // One event for each unbroken run of components.
                let mut rest = u32::from(access.components);
                while rest != 0 {
                    let first = rest.trailing_zeros();
                    let count = (rest >> first).trailing_ones();
                    rest &= u32::MAX << (first + count);
                    let (start, size) = (first as usize * width, count as usize * width);
                    let bytes = stored.as_ref().map(|(_, bytes)| &bytes[start..][..size]);
                    let event = abi::Event { kind, size: size as u64, ..self.event };
                    self.access(event, self.operand(0).wrapping_add(start as u64), access.space, bytes);
                }
            }
            Op::Copy { .. } | Op::Fill { .. } => {
                let source = matches!(inst.op, Op::Copy { .. }).then(|| self.operand(1));
                self.copied(abi::Event { size: self.operand(2), ..self.event }, source, self.operand(0));
            }
            Op::Atomic(atomic) => {
                let has_failed = atomic == Atomic::CompareExchange && self.operand(4) != self.operand(inst.args.len());
                let (name, size) = (c_text(atomic_name(atomic)), inst.ty.scalar.bytes().into());
                let kinds = [
                    (kind::ATOMIC_LOAD, atomic != Atomic::Store),
                    (kind::ATOMIC_STORE, atomic != Atomic::Load && !has_failed),
                ];
                for (kind, _) in kinds.into_iter().filter(|&(_, happens)| happens) {
                    let event = abi::Event { kind, size, text: name.as_ptr(), ..self.event };
                    self.access(event, self.operand(0), Space::Global, None);
                }
            }
            _ => {}
        }
    }

    fn show_for_group(&self) {
        let barrier = |flags| self.plugins.send(abi::Event { kind: kind::BARRIER, flags, ..self.event });
        match self.call.1.op {
            Op::Barrier(Group::WorkGroup) => barrier(self.operand(0)),
            Op::WaitEvents => barrier(fence::LOCAL | fence::GLOBAL),
            Op::AsyncCopy { element } => {
                let event = abi::Event { size: element.into(), flags: abi::BY_GROUP, ..self.event };
                let address = |side: usize, index: u64| {
                    self.operand(side).wrapping_add(index.wrapping_mul(self.operand(3 + side)).wrapping_mul(event.size))
                };
                let invalid = (0..self.operand(2))
                    .filter(|&index| !self.copied(event, Some(address(1, index)), address(0, index)));
                invalid.take(MOST_INVALID_ELEMENTS).for_each(drop);
            }
            _ => {}
        }
    }
}
