//! Works out which `restrict` pointers are alive at each access, and which of them its pointer is based on.
//!
//! A pointer that has been through memory, an integer or a call may be based on any, and its accesses are not judged.

use super::Lowering;
use super::pointers::TAG;
use crate::plan::Provider;
use crate::plan::graph::{Action, Reg};
use cranelift_entity::SecondaryMap;
use kernlens_ir::{Block, Op, Slot, Type, Value};

/// The promises that a pointer is certainly based on, and those that it may be.
#[derive(Clone, Copy, PartialEq)]
struct Basis {
    certain: u128,
    possible: u128,
}

impl Basis {
    /// Of a value that has not been reached yet.
    const OPEN: Self = Self { certain: u128::MAX, possible: 0 };

    fn either(self, other: Self) -> Self {
        Self { certain: self.certain & other.certain, possible: self.possible | other.possible }
    }
}

pub struct Promises {
    /// Zero for a slot that is not checked, as when a kernel has more than there are bits.
    bits: SecondaryMap<Slot, u128>,
    bases: SecondaryMap<Value, Basis>,
    alive_on_entry: SecondaryMap<Block, u128>,
    alive: u128,
}

impl Default for Promises {
    fn default() -> Self {
        Self {
            bits: SecondaryMap::new(),
            bases: SecondaryMap::with_default(Basis::OPEN),
            alive_on_entry: SecondaryMap::new(),
            alive: 0,
        }
    }
}

impl Lowering<'_> {
    pub(super) fn find_promises(&mut self, blocks: &[Block]) {
        let (function, mut found) = (self.function, Promises::default());
        for inst in function.placed() {
            if let (Op::Promise(slot), ..128) = (&inst.op, self.e.graph.promises.len()) {
                found.bits[*slot] = 1 << self.e.graph.promises.len();
                let object = self.slot_object(*slot, Provider::Promoted);
                self.e.graph.promises.push(object);
            }
        }
        let mut changed = found.bits.values().any(|&bit| bit != 0);
        if changed {
            found.alive_on_entry = SecondaryMap::with_default(u128::MAX);
            found.alive_on_entry[Block::ENTRY] = 0;
            function.params().iter().for_each(|&param| found.bases[param] = Basis { certain: 0, possible: 0 });
        }
        while std::mem::take(&mut changed) {
            for &block in blocks {
                let (data, mut alive) = (&function.blocks[block], found.alive_on_entry[block]);
                for &value in &data.insts {
                    let inst = &function.insts[value];
                    let of = |index: usize| found.bases[inst.args[index]];
                    alive = found.after(alive, &inst.op);
                    found.bases[value] = match inst.op {
                        _ if inst.ty != Type::PTR => continue,
                        Op::Promised(slot) => Basis {
                            certain: of(0).certain | found.bits[slot],
                            possible: of(0).possible | found.bits[slot],
                        },
                        Op::Offset { .. }
                        | Op::Subscript { .. }
                        | Op::Narrow { .. }
                        | Op::Widen { .. }
                        | Op::Read { .. } => of(0),
                        Op::Select => of(1).either(of(2)),
                        Op::Begin(_) | Op::GlobalAddress(_) | Op::Const(_) | Op::Unset => {
                            Basis { certain: 0, possible: 0 }
                        }
                        _ => Basis { certain: 0, possible: u128::MAX },
                    };
                }
                for edge in data.terminator.edges() {
                    found.alive_on_entry[edge.target] &= alive;
                    for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                        let joined = found.bases[param].either(found.bases[arg]);
                        changed |= std::mem::replace(&mut found.bases[param], joined) != joined;
                    }
                }
            }
        }
        self.promises = found;
    }

    pub(super) fn enter_block(&mut self, block: Block) {
        self.promises.alive = self.promises.alive_on_entry[block];
    }

    pub(super) fn pass_promise(&mut self, op: &Op) {
        self.promises.alive = self.promises.after(self.promises.alive, op);
        if let &Op::PromiseEnd(slot) = op
            && let Some(promise) = self.promises.bits[slot].checked_ilog2()
        {
            self.e.act(Action::CheckAliases(promise as usize), &[], &[]);
        }
    }

    pub(super) fn note_alias(&mut self, pointer: Value, address: Reg, bytes: Reg, writes: bool) {
        let (basis, alive) = (self.promises.bases[pointer], self.promises.alive);
        let sets = [basis.certain & alive, !basis.possible & alive];
        if sets != [0, 0] {
            self.e.act(
                Action::NoteAlias { sets: Box::new(sets), writes },
                &[self.parts[pointer][TAG], address, bytes],
                &[],
            );
        }
    }
}

impl Promises {
    fn after(&self, alive: u128, op: &Op) -> u128 {
        match *op {
            Op::Promise(slot) => alive | self.bits[slot],
            Op::PromiseEnd(slot) => alive & !self.bits[slot],
            _ => alive,
        }
    }

    pub fn any_alive(&self) -> bool {
        self.alive != 0
    }
}
