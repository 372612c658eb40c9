//! Neighbouring loads, or stores, become one of up to 128 bits. A load moves up to the first of its run and a store
//! down to the last, so neither may pass an access that could touch the same bytes.

use crate::machine::ACCESS_BYTES;
use kernlens_ir::{Access, Function, Inst, Kernel, Op, SecondaryMap, Space, Type, Value};
use kernlens_opt::{base_and_offset, written_space};
use rustc_hash::FxHashMap;

/// For the first load or the last store of each run of neighbours, the whole run.
#[derive(Default)]
pub struct Merged(FxHashMap<Value, Vec<Value>>);

/// An access, with the bytes that it covers from its base.
type Span = (i64, i64, Value);

fn accessed(function: &Function, inst: &Inst) -> Option<(Access, Type)> {
    match inst.op {
        Op::Load(access) => Some((access, inst.ty)),
        Op::Store(access) => Some((access, function.type_of(inst.args[1]))),
        _ => None,
    }
}

pub fn span(function: &Function, value: Value) -> Option<(Value, Span)> {
    let inst = &function.insts[value];
    let (access, ty) = accessed(function, inst)?;
    let (base, offset) = base_and_offset(function, inst.args[0]);
    let at = |component: u32| offset.saturating_add((component * ty.scalar.bytes()).into());
    Some((base, (at(access.components.trailing_zeros()), at(16 - access.components.leading_zeros()), value)))
}

/// What is known of the memory that an instruction touches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Region {
    space: Space,
    /// The index of the kernel's argument that the address was made from.
    argument: Option<usize>,
}

impl Region {
    fn may_overlap(self, other: Self, kernel: &Kernel) -> bool {
        let is_restrict =
            |index: usize| kernel.parameters.get(index).is_some_and(|it| it.qualifiers.contains("restrict"));
        let arguments = self.argument.zip(other.argument);
        (self.space == other.space || [self.space, other.space].contains(&Space::Generic))
            && !arguments.is_some_and(|(a, b)| a != b && (is_restrict(a) || is_restrict(b)))
    }
}

fn argument_of(function: &Function, mut pointer: Value) -> Option<usize> {
    // Longer chains are rare, and following them all would take quadratic time.
    for _ in 0..8 {
        if let Op::Offset { .. } = function.insts[pointer].op {
            pointer = function.insts[pointer].args[0];
        }
    }
    function.params().iter().position(|&param| param == pointer)
}

/// Loads, or stores, from one base, which can still be joined.
#[derive(Default)]
struct Group {
    /// Each with its place in the block.
    spans: Vec<(usize, Span)>,
    /// The stores to that base since the first load.
    stored: Vec<Span>,
}

fn overlap(a: Span, b: Span) -> bool {
    a.0 < b.1 && b.0 < a.1
}

impl Merged {
    pub fn find(function: &Function, kernel: &Kernel, is_uniform: &SecondaryMap<Value, bool>) -> Self {
        let mut merged = Self::default();
        for block in function.blocks.values() {
            // By region and whether they are stores, and then by base.
            let mut open = FxHashMap::<(Region, bool), FxHashMap<Value, Group>>::default();
            for (index, &value) in block.insts.iter().enumerate().filter(|&(_, &value)| !is_uniform[value]) {
                let inst = &function.insts[value];
                let access = accessed(function, inst).map(|(access, _)| access);
                let Some(space) = access.map(|access| access.space).or(written_space(inst)) else { continue };
                let region = Region { space, argument: access.and_then(|_| argument_of(function, inst.args[0])) };
                let (writes, found) = (written_space(inst).is_some(), span(function, value));
                let mergeable = found.filter(|_| access.is_some_and(|access| !access.volatile));
                for (&(other, are_stores), bases) in &mut open {
                    if !(writes || are_stores) || !region.may_overlap(other, kernel) {
                        continue;
                    }
                    for (base, mut group) in std::mem::take(bases) {
                        match mergeable.filter(|&(own, _)| own == base) {
                            Some((_, new)) if writes || group.spans.iter().all(|&(_, old)| !overlap(old, new)) => {
                                group.stored.extend((!are_stores).then_some(new));
                                bases.insert(base, group);
                            }
                            _ => merged.join(group.spans, are_stores),
                        }
                    }
                }
                let Some((base, span)) = mergeable else {
                    merged.0.extend(found.map(|_| (value, vec![value])));
                    continue;
                };
                let group = open.entry((region, writes)).or_default().entry(base).or_default();
                if group.stored.iter().any(|&stored| overlap(stored, span)) {
                    merged.join(std::mem::take(group).spans, writes);
                }
                group.spans.push((index, span));
            }
            for ((_, are_stores), bases) in open {
                bases.into_values().for_each(|group| merged.join(group.spans, are_stores));
            }
        }
        merged
    }

    pub fn leads(&self, value: Value) -> bool {
        self.0.contains_key(&value)
    }

    pub fn take_run(&mut self, leader: Value) -> Option<Vec<Value>> {
        self.0.remove(&leader)
    }

    fn join(&mut self, mut spans: Vec<(usize, Span)>, are_stores: bool) {
        spans.sort_by_key(|&(_, span)| span);
        let mut rest = &spans[..];
        while let Some(&(_, (start, mut end, _))) = rest.first() {
            let joins = |&&(_, (next, next_end, _)): &&(usize, Span)| {
                std::mem::replace(&mut end, next_end) == next && next_end.saturating_sub(start) <= ACCESS_BYTES.into()
            };
            let (run, later) = rest.split_at(1 + rest[1..].iter().take_while(joins).count());
            let leader = if are_stores { run.iter().max() } else { run.iter().min() };
            self.0.extend(leader.map(|&(_, span)| (span.2, run.iter().map(|&(_, span)| span.2).collect())));
            rest = later;
        }
    }
}
