//! Moves private variables into registers (pruned SSA construction after Cytron and others), keeping what is unset.

mod candidates;
mod split;

use crate::function::Replacements;
use crate::{Block, Cfg, Function, Op, Position, Scalar, Slot, Type, Value};
pub(super) use candidates::Candidates;
use candidates::{Address, accessed_components};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
pub(super) use split::split_copies;

/// One scalar of a promoted slot.
struct Piece {
    scalar: Scalar,
    /// Blocks that set it, and whether they leave it unset.
    definitions: Vec<(Block, bool)>,
    /// Blocks that read it before they set it.
    exposed: Vec<Block>,
    /// Whether a read can see it unset.
    may_be_unset: bool,
}

struct Promotion {
    candidates: Candidates,
    pieces: Vec<Piece>,
    index: FxHashMap<(Slot, i64), usize>,
    /// The pieces that each block gets new parameters for.
    merged: SecondaryMap<Block, Vec<usize>>,
}

/// Returns whether any slot was promoted.
pub fn promote_slots(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let candidates = Candidates::find(function, &cfg);
    if !candidates.slots.values().any(|candidate| candidate.is_promotable()) {
        return false;
    }
    let mut promotion =
        Promotion { candidates, pieces: Vec::new(), index: FxHashMap::default(), merged: SecondaryMap::new() };
    promotion.collect_pieces(function, &cfg);
    promotion.place_params(&cfg);
    promotion.rename(function, &cfg);
    true
}

impl Promotion {
    fn pieces_of(&self, slot: Slot) -> Vec<usize> {
        self.candidates.slots[slot].pieces.keys().map(|&offset| self.index[&(slot, offset)]).collect()
    }

    /// For a load or store of a promoted slot: its address, and each component with its piece.
    fn accessed(&self, function: &Function, value: Value) -> Option<(Address, Vec<(u8, usize)>)> {
        let inst = &function.insts[value];
        let (access, ty) = match inst.op {
            Op::Load(access) => (access, inst.ty),
            Op::Store(access) => (access, function.type_of(inst.args[1])),
            _ => return None,
        };
        let address = self.candidates.promoted(inst.args[0])?;
        let piece = |(component, offset)| (component, self.index[&(address.slot, address.offset + offset)]);
        Some((address, accessed_components(access, ty).map(piece).collect()))
    }

    fn collect_pieces(&mut self, function: &Function, cfg: &Cfg) {
        for (slot, candidate) in self.candidates.slots.iter().filter(|(_, candidate)| candidate.is_promotable()) {
            for (&offset, &scalar) in &candidate.pieces {
                self.index.insert((slot, offset), self.pieces.len());
                self.pieces.push(Piece { scalar, definitions: Vec::new(), exposed: Vec::new(), may_be_unset: false });
            }
        }
        for &block in &cfg.order {
            for &value in &function.blocks[block].insts {
                let op = &function.insts[value].op;
                if let (&Op::Begin(slot), Some(_)) = (op, self.candidates.promoted(value)) {
                    self.pieces_of(slot)
                        .into_iter()
                        .for_each(|piece| self.pieces[piece].definitions.push((block, true)));
                }
                for (_, piece) in self.accessed(function, value).into_iter().flat_map(|(_, pieces)| pieces) {
                    let piece = &mut self.pieces[piece];
                    match (op, piece.definitions.last()) {
                        (Op::Store(_), _) => piece.definitions.push((block, false)),
                        (_, Some(&(set_in, unset))) if set_in == block => piece.may_be_unset |= unset,
                        _ => piece.exposed.push(block),
                    }
                }
            }
        }
    }

    fn place_params(&mut self, cfg: &Cfg) {
        let frontiers = dominance_frontiers(cfg);
        // Each holds the number of the last piece for which it was true, so nothing is cleared between pieces.
        let stamps = || SecondaryMap::<Block, usize>::with_default(usize::MAX);
        let (mut defines, mut live, mut merges) = (stamps(), stamps(), stamps());
        let mut leaves_unset = SecondaryMap::<Block, bool>::new();
        for (number, piece) in self.pieces.iter_mut().enumerate().filter(|(_, piece)| !piece.exposed.is_empty()) {
            for &(block, unset) in &piece.definitions {
                (defines[block], leaves_unset[block]) = (number, unset);
            }
            let mut open = std::mem::take(&mut piece.exposed);
            while let Some(block) = open.pop() {
                if std::mem::replace(&mut live[block], number) == number {
                    continue;
                }
                for &from in &cfg.predecessors[block] {
                    if defines[from] == number {
                        piece.may_be_unset |= leaves_unset[from];
                    } else {
                        open.push(from);
                    }
                }
            }
            open.extend(piece.definitions.iter().map(|&(block, _)| block));
            open.dedup();
            while let Some(block) = open.pop() {
                for &join in &frontiers[block] {
                    if live[join] == number && std::mem::replace(&mut merges[join], number) != number {
                        self.merged[join].push(number);
                        open.push(join);
                    }
                }
            }
        }
    }

    fn rename(&self, function: &mut Function, cfg: &Cfg) {
        let mut rewriter = Rewriter { function, insts: Vec::new(), position: Position::UNKNOWN };
        let mut replacements = Replacements::default();
        // For each piece, its values on the way down the dominator tree. `None` is unset.
        let mut stacks = vec![Vec::<(Block, Option<Value>)>::new(); self.pieces.len()];
        let current = |stacks: &mut [Vec<(Block, Option<Value>)>], piece: usize, block: Block| {
            while stacks[piece].pop_if(|(set_in, _)| !cfg.dominates(*set_in, block)).is_some() {}
            stacks[piece].last().and_then(|&(_, value)| value)
        };
        for &block in &cfg.dominance_order {
            for &piece in &self.merged[block] {
                let param = rewriter.function.add_param(block, Type::of(self.pieces[piece].scalar));
                stacks[piece].push((block, Some(param)));
            }
            for value in std::mem::take(&mut rewriter.function.blocks[block].insts) {
                let inst = rewriter.function.insts[value].clone();
                rewriter.position = inst.position;
                match (&inst.op, self.accessed(rewriter.function, value)) {
                    (Op::Store(_), Some((_, pieces))) => {
                        let stored = replacements.resolve(inst.args[1]);
                        for (component, piece) in pieces {
                            let component = rewriter.extract(stored, component);
                            stacks[piece].push((block, Some(rewriter.bitcast(component, self.pieces[piece].scalar))));
                        }
                    }
                    (_, Some((address, pieces))) => {
                        let mut components = vec![None; usize::from(inst.ty.components)];
                        for (component, piece) in pieces {
                            let Piece { scalar, may_be_unset, .. } = self.pieces[piece];
                            let mut read = rewriter.or_unset(current(&mut stacks, piece, block), scalar);
                            if may_be_unset {
                                let offset = address.offset as u32 + u32::from(component) * scalar.bytes();
                                read =
                                    rewriter.push(Op::Read { slot: address.slot, offset }, &[read], Type::of(scalar));
                            }
                            components[usize::from(component)] = Some(rewriter.bitcast(read, inst.ty.scalar));
                        }
                        let mut read = rewriter.build(&components, inst.ty);
                        if inst.ty == Type::PTR && rewriter.function.slots[address.slot].is_restrict {
                            read = rewriter.push(Op::Promised(address.slot), &[read], Type::PTR);
                        }
                        replacements.insert(value, read);
                    }
                    (&Op::Begin(slot), _) if self.candidates.slots[slot].is_promotable() => {
                        self.pieces_of(slot).into_iter().for_each(|piece| stacks[piece].push((block, None)));
                        rewriter.mark_if_restrict(slot, Op::Promise);
                    }
                    (&Op::End(slot), _) if self.candidates.slots[slot].is_promotable() => {
                        rewriter.mark_if_restrict(slot, Op::PromiseEnd)
                    }
                    _ if self.candidates.promoted(value).is_some() => {}
                    _ => rewriter.insts.push(value),
                }
            }
            let mut terminator = std::mem::take(&mut rewriter.function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for &piece in &self.merged[edge.target] {
                    edge.args.push(rewriter.or_unset(current(&mut stacks, piece, block), self.pieces[piece].scalar));
                }
            }
            let data = &mut rewriter.function.blocks[block];
            (data.terminator, data.insts) = (terminator, std::mem::take(&mut rewriter.insts));
        }
        function.replace_uses(&mut replacements);
    }
}

fn dominance_frontiers(cfg: &Cfg) -> SecondaryMap<Block, Vec<Block>> {
    let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
    for &join in &cfg.order {
        for mut block in cfg.predecessors[join].iter().copied() {
            while block != cfg.dominator(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = cfg.dominator(block);
            }
        }
    }
    frontiers
}

/// Collects the new instructions of one block.
struct Rewriter<'a> {
    function: &'a mut Function,
    insts: Vec<Value>,
    position: Position,
}

impl Rewriter<'_> {
    fn push(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.function.make(op, args, ty, self.position);
        self.insts.push(value);
        value
    }

    fn mark_if_restrict(&mut self, slot: Slot, marker: fn(Slot) -> Op) {
        if self.function.slots[slot].is_restrict {
            self.push(marker(slot), &[], Type::VOID);
        }
    }

    fn or_unset(&mut self, value: Option<Value>, scalar: Scalar) -> Value {
        value.unwrap_or_else(|| self.push(Op::Unset, &[], Type::of(scalar)))
    }

    fn bitcast(&mut self, value: Value, to: Scalar) -> Value {
        if self.function.type_of(value).scalar == to { value } else { self.push(Op::Bitcast, &[value], Type::of(to)) }
    }

    fn extract(&mut self, value: Value, component: u8) -> Value {
        let ty = self.function.type_of(value);
        if ty.is_vector() { self.push(Op::Extract(component), &[value], ty.element()) } else { value }
    }

    /// Missing components are zero.
    fn build(&mut self, components: &[Option<Value>], ty: Type) -> Value {
        let or_zero =
            |component: &Option<Value>| component.unwrap_or_else(|| self.push(Op::Const(0), &[], ty.element()));
        let components: Vec<_> = components.iter().map(or_zero).collect();
        if ty.is_vector() { self.push(Op::Build, &components, ty) } else { components[0] }
    }
}
