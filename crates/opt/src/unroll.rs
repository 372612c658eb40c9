//! Unrolls loops with a constant number of rounds completely.

use crate::effects::is_work;
use crate::loops::Loops;
use kernlens_ir::{
    Access, Block, BlockData, Edge, Function, Inst, Op, Position, SecondaryMap, SlotData, Space, Type, UnrollHint,
    Value, Variable, passes,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Unrolling a loop that indexes a private array also moves the array into registers, which is worth more code.
const PRIVATE_ARRAY_FACTOR: usize = 8;
/// No unrolling, asked for or not, makes a function larger than this.
const MAX_SIZE: usize = 60_000;

/// Unrolls the innermost loops that qualify, and returns whether there were any.
pub fn unroll(function: &mut Function, hints: &[UnrollHint], budget: usize) -> bool {
    passes::unify_latches(function);
    let loops = Loops::new(function);
    let mut room = MAX_SIZE.saturating_sub(function.placed().count());
    let mut chosen = Vec::new();
    let mut owner = SecondaryMap::<Block, Option<usize>>::new();
    for number in (0..loops.layout.loops.len()).rev() {
        let blocks = loops.blocks(number);
        if blocks.iter().any(|&block| owner[block].is_some()) {
            continue;
        }
        let Some(repeats) = loops.trips(function, number).map(|trips| trips.repeats as usize) else { continue };
        let insts = || blocks.iter().flat_map(|&block| &function.blocks[block].insts).map(|&v| &function.insts[v]);
        let on_line = |hint: &&UnrollHint| {
            let is_hinted = |at: Position| (at.file, at.line) == (hint.position.file, hint.position.line);
            let mut ends = loops.exits(function, number).chain([loops.latch(number)]);
            ends.any(|block| loops.innermost(block) == Some(number) && is_hinted(function.blocks[block].position))
        };
        let factor = if insts().any(|inst| indexes_private_array(function, inst)) { PRIVATE_ARRAY_FACTOR } else { 1 };
        let is_wanted = match hints.iter().find(on_line) {
            Some(hint) => repeats <= hint.rounds as usize,
            None => lasting_work(function, blocks).saturating_mul(repeats) <= budget * factor,
        };
        if let Some(left) = room.checked_sub((insts().count() + blocks.len()).saturating_mul(repeats))
            && is_wanted
        {
            room = left;
            blocks.iter().for_each(|&block| owner[block] = Some(number));
            chosen.push((number, repeats));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    pass_results_through_memory(function, &loops, &owner);
    chosen
        .into_iter()
        .for_each(|(number, repeats)| repeat(function, loops.blocks(number), loops.latch(number), repeats));
    passes::simplify(function);
    passes::promote_slots(function);
    true
}

/// The operations of one round, without those on the loop's counters, which become constants.
fn lasting_work(function: &Function, blocks: &[Block]) -> usize {
    let params = function.blocks[blocks[0]].params.iter().copied();
    let mut folded: FxHashSet<_> = params.filter(|&param| function.type_of(param).scalar.is_integer()).collect();
    let lasts = |&&value: &&Value| {
        let inst = &function.insts[value];
        let is_known = |arg: &Value| folded.contains(arg) || function.constant(*arg).is_some();
        match inst.op {
            Op::Offset { .. } if is_known(&inst.args[1]) => false,
            Op::Binary(_) | Op::Compare(_) | Op::Convert(_) if inst.args.iter().all(is_known) => !folded.insert(value),
            _ => is_work(inst),
        }
    };
    blocks.iter().flat_map(|&block| &function.blocks[block].insts).filter(lasts).count().max(1)
}

fn indexes_private_array(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Offset { .. })
        && matches!(function.insts[inst.args[0]].op, Op::Begin(_))
        && function.constant(inst.args[1]).is_none()
}

/// Each value that is used after its loop is about to get many definitions. It goes through a new variable, and
/// promotion then rebuilds SSA form.
fn pass_results_through_memory(function: &mut Function, loops: &Loops, owner: &SecondaryMap<Block, Option<usize>>) {
    let mut made_in = SecondaryMap::<Value, Option<usize>>::new();
    for &block in &loops.layout.blocks {
        let data = &function.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| made_in[value] = owner[block]);
    }
    let access =
        |ty: Type| Access { space: Space::Private, align: 1, components: ty.all_components(), volatile: false };
    let mut variables = FxHashMap::<Value, Value>::default();
    let mut begins = Vec::new();
    for &block in &loops.layout.blocks {
        let mut data = std::mem::take(&mut function.blocks[block]);
        let mut reload = |function: &mut Function, insts: &mut Vec<Value>, value: Value| {
            if made_in[value].is_none() || made_in[value] == owner[block] {
                return value;
            }
            let ty = function.type_of(value);
            let pointer = *variables.entry(value).or_insert_with(|| {
                let slot = function.slots.push(SlotData::new(ty.stride().into(), Variable::temporary(None)));
                begins.push(function.make(Op::Begin(slot), &[], Type::PTR, Position::UNKNOWN));
                begins[begins.len() - 1]
            });
            insts.push(function.make(Op::Load(access(ty)), &[pointer], ty, Position::UNKNOWN));
            insts[insts.len() - 1]
        };
        for value in std::mem::take(&mut data.insts) {
            let args = function.insts[value].args.clone();
            function.insts[value].args = args.into_iter().map(|arg| reload(function, &mut data.insts, arg)).collect();
            data.insts.push(value);
        }
        data.terminator.map_values(|value| reload(function, &mut data.insts, value));
        function.blocks[block] = data;
    }
    function.blocks[Block::ENTRY].insts.splice(..0, begins);
    for &block in loops.layout.blocks.iter().filter(|&&block| owner[block].is_some()) {
        let data = &function.blocks[block];
        for value in data.params.iter().chain(&data.insts).copied().collect::<Vec<_>>() {
            if let Some(&pointer) = variables.get(&value) {
                let op = Op::Store(access(function.type_of(value)));
                let store = function.make(op, &[pointer, value], Type::VOID, Position::UNKNOWN);
                function.blocks[block].insts.push(store);
            }
        }
    }
}

/// Chains copies of a loop. The last copy's test ends it, so its edge back leads nowhere.
fn repeat(function: &mut Function, blocks: &[Block], latch: Block, repeats: usize) {
    let originals: Vec<_> = blocks.iter().map(|&block| function.blocks[block].clone()).collect();
    let mut last_latch = latch;
    let mut lead_on = |function: &mut Function, to: Edge, next_latch: Block, keeps_args: bool| {
        let edge = &mut function.blocks[std::mem::replace(&mut last_latch, next_latch)].terminator.edges_mut()[0];
        *edge = Edge { args: if keeps_args { std::mem::take(&mut edge.args) } else { Vec::new() }, ..to };
    };
    for _ in 0..repeats {
        let copies: FxHashMap<_, _> =
            blocks.iter().map(|&block| (block, function.blocks.push(BlockData::default()))).collect();
        let mut values = FxHashMap::<Value, Value>::default();
        for (block, original) in blocks.iter().zip(&originals) {
            let mut copy = original.clone();
            for value in copy.params.iter_mut().chain(&mut copy.insts) {
                let mut inst = function.insts[*value].clone();
                inst.args.iter_mut().for_each(|arg| *arg = *values.get(arg).unwrap_or(arg));
                let new = function.insts.push(inst);
                values.insert(std::mem::replace(value, new), new);
            }
            copy.terminator.map_values(|value| *values.get(&value).unwrap_or(&value));
            for edge in copy.terminator.edges_mut() {
                edge.target = *copies.get(&edge.target).unwrap_or(&edge.target);
            }
            function.blocks[copies[block]] = copy;
        }
        lead_on(function, Edge::to(copies[&blocks[0]]), copies[&latch], true);
    }
    let nowhere = function.blocks.push(BlockData::default());
    lead_on(function, Edge::to(nowhere), latch, false);
}
