//! Whatever picks among bits, components or dimensions.

use super::{Lowering, Parts};
use crate::plan::emitter::{Emitter, width_of};
use crate::plan::graph::{Action, Preset, Reg};
use kernlens_ir::builtin::{Query, Selection};
use kernlens_ir::{Inst, Op, Scalar};
use kernlens_lanes::{IntOp, Width};
use smallvec::smallvec;

/// The bits of `b` where `mask` is set, and of `a` elsewhere. Written so that the other's unset bits drop out.
pub fn bitselect(e: &mut Emitter, a: Reg, b: Reg, mask: Reg) -> Reg {
    let inverse = e.int_by(IntOp::Xor, mask, u64::MAX);
    let (from_a, from_b) = (e.int(IntOp::And, a, inverse), e.int(IntOp::And, b, mask));
    e.int(IntOp::Or, from_a, from_b)
}

/// `choices[index]`, or `otherwise` for an index out of range.
fn pick(e: &mut Emitter, index: Reg, choices: &[Reg], otherwise: Reg) -> Reg {
    choices.iter().zip(0..).fold(otherwise, |rest, (&choice, position)| {
        let is_chosen = e.int_by(IntOp::Equal, index, position);
        e.select(is_chosen, choice, rest)
    })
}

fn top_bit(e: &mut Emitter, value: Reg, scalar: Scalar) -> Reg {
    let bit = e.int_by(IntOp::UnsignedShiftRight, value, (scalar.bits() - 1).into());
    e.resize(bit, Width::Narrow, false)
}

impl Lowering<'_> {
    pub(super) fn indexed_component(&mut self, inst: &Inst) -> Parts {
        let (vector, index) = (self.components(inst.args[0]), self.scalar(inst.args[inst.args.len() - 1]));
        self.e.act(Action::CheckComponent { length: vector.len() as u64 }, &[index], &[]);
        if inst.op == Op::ExtractAt {
            let zero = self.e.constant(0, width_of(inst.ty.scalar));
            return smallvec![pick(&mut self.e, index, &vector, zero)];
        }
        let new = self.scalar(inst.args[1]);
        let replace = |(&old, position): (&Reg, u64)| {
            let is_chosen = self.e.int_by(IntOp::Equal, index, position);
            self.e.select(is_chosen, new, old)
        };
        vector.iter().zip(0..).map(replace).collect()
    }

    pub(super) fn selection(&mut self, function: Selection, inst: &Inst) -> Parts {
        let (&last, sources) = inst.args.split_last().expect("each of these takes an argument");
        let (selector, selectors) = (self.function.type_of(last), self.components(last));
        match function {
            Selection::All | Selection::Any => {
                let join = if function == Selection::All { IntOp::And } else { IntOp::Or };
                let joined = selectors[1..].iter().fold(selectors[0], |rest, &next| self.e.int(join, rest, next));
                smallvec![top_bit(&mut self.e, joined, selector.scalar)]
            }
            Selection::Bitselect => self.each(&inst.args, |e, _, x| bitselect(e, x[0], x[1], x[2])),
            Selection::Select => self.each(&inst.args, |e, _, x| {
                let condition = if selector.is_vector() {
                    top_bit(e, x[2], selector.scalar)
                } else {
                    e.int_by(IntOp::NotEqual, x[2], 0)
                };
                e.select(condition, x[1], x[0])
            }),
            Selection::Shuffle | Selection::Shuffle2 => {
                let choices: Vec<_> = sources.iter().flat_map(|&source| self.components(source)).collect();
                let shuffle = |&index: &Reg| {
                    let index = self.e.int_by(IntOp::And, index, choices.len().next_power_of_two() as u64 - 1);
                    pick(&mut self.e, index, &choices, choices[0])
                };
                selectors.iter().map(shuffle).collect()
            }
        }
    }

    pub(super) fn query(&mut self, query: Query, inst: &Inst) -> Reg {
        let value = match inst.args.first().map(|&dimension| self.scalar(dimension)) {
            Some(dimension) => {
                let is_size =
                    matches!(query, Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::NumGroups);
                let (dimensions, beyond) = (dimensions(&mut self.e, query), self.e.wide(is_size.into()));
                pick(&mut self.e, dimension, &dimensions, beyond)
            }
            None => derive(&mut self.e, query),
        };
        self.e.resize(value, width_of(inst.ty.scalar), false)
    }
}

fn dimensions(e: &mut Emitter, query: Query) -> [Reg; 3] {
    [0, 1, 2].map(|dimension| e.preset(Preset::Query(query, dimension), Width::Wide))
}

/// A query without a dimension, from the few that a machine presets.
fn derive(e: &mut Emitter, query: Query) -> Reg {
    let volume = |e: &mut Emitter, sizes: Query| {
        dimensions(e, sizes).into_iter().fold(e.wide(1), |volume, size| e.int(IntOp::Mul, volume, size))
    };
    let [own, size] = [Query::LocalLinearId, Query::MaxSubGroupSize].map(|query| dimensions(e, query)[0]);
    match query {
        Query::GlobalLinearId => {
            let [ids, offsets, sizes] =
                [Query::GlobalId, Query::GlobalOffset, Query::GlobalSize].map(|query| dimensions(e, query));
            (0..3).rev().fold(e.wide(0), |outer, axis| {
                let (rows, within) =
                    (e.int(IntOp::Mul, outer, sizes[axis]), e.int(IntOp::Sub, ids[axis], offsets[axis]));
                e.int(IntOp::Add, rows, within)
            })
        }
        Query::SubGroupId => e.int(IntOp::UnsignedDiv, own, size),
        Query::SubGroupLocalId => {
            let mask = e.int_by(IntOp::Sub, size, 1);
            e.int(IntOp::And, own, mask)
        }
        Query::SubGroupSize => {
            let (items, within) = (volume(e, Query::LocalSize), derive(e, Query::SubGroupLocalId));
            let first = e.int(IntOp::Sub, own, within);
            let rest = e.int(IntOp::Sub, items, first);
            e.int(IntOp::UnsignedMin, rest, size)
        }
        Query::NumSubGroups | Query::EnqueuedNumSubGroups => {
            let items =
                volume(e, if query == Query::NumSubGroups { Query::LocalSize } else { Query::EnqueuedLocalSize });
            let last = e.int_by(IntOp::Sub, items, 1);
            let full = e.int(IntOp::UnsignedDiv, last, size);
            e.int_by(IntOp::Add, full, 1)
        }
        _ => dimensions(e, query)[0],
    }
}
