//! Brings control flow into the shape that work-items need to run in step.

use crate::{Block, BlockData, Cfg, Edge, Function, Op, Terminator, Type};
use cranelift_entity::SecondaryMap;

/// Gives each cycle a single entry. Where `goto` makes several, a new header dispatches to them.
pub fn make_reducible(function: &mut Function) {
    loop {
        let cfg = Cfg::new(function);
        let mut edges = cfg.order.iter().flat_map(|&to| cfg.predecessors[to].iter().map(move |&from| (from, to)));
        let Some((from, to)) = edges.find(|&(from, to)| cfg.retreats(from, to) && !cfg.dominates(to, from)) else {
            return;
        };
        let above = cfg.common_dominator(from, to);
        let inside = |block: Block| block != above && cfg.dominates(above, block);
        let ahead = reach(to, inside, |block| function.blocks[block].terminator.edges().iter().map(|e| e.target));
        let cycle = reach(to, |block| ahead[block], |block| cfg.predecessors[block].iter().copied());
        let is_entry = |block: &Block| cycle[*block] && cfg.predecessors[*block].iter().any(|&from| !cycle[from]);
        let entries: Vec<_> = cfg.order.iter().copied().filter(is_entry).collect();
        dispatch(function, &cfg, &entries);
    }
}

fn reach<Next: Iterator<Item = Block>>(
    start: Block,
    allowed: impl Fn(Block) -> bool,
    next: impl Fn(Block) -> Next,
) -> SecondaryMap<Block, bool> {
    let mut reached = SecondaryMap::new();
    let mut open = vec![start];
    while let Some(block) = open.pop() {
        if allowed(block) && !std::mem::replace(&mut reached[block], true) {
            open.extend(next(block));
        }
    }
    reached
}

/// Leads every edge to one of `entries` through a new block, which takes the parameters of them all.
fn dispatch(function: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = function.blocks.push(BlockData::default());
    let selector = function.add_param(header, Type::I32);
    let mut fillers = vec![selector];
    let mut onward = Vec::new();
    let mut routes = SecondaryMap::new();
    for (number, &target) in entries.iter().enumerate() {
        routes[target] = Some((function.make_at_entry(Op::Const(number as u64), Type::I32), fillers.len()));
        let types: Vec<_> = function.blocks[target].params.iter().map(|&param| function.type_of(param)).collect();
        fillers.extend(types.iter().map(|&ty| function.make_at_entry(Op::Const(0), ty)));
        onward.push(Edge { target, args: types.iter().map(|&ty| function.add_param(header, ty)).collect() });
    }
    for &block in &cfg.order {
        for edge in function.blocks[block].terminator.edges_mut() {
            if let Some((number, first)) = routes[edge.target] {
                let mut args = fillers.clone();
                args[0] = number;
                args[first..first + edge.args.len()].copy_from_slice(&edge.args);
                *edge = Edge { target: header, args };
            }
        }
    }
    function.blocks[header].terminator = Terminator::Switch(selector, (0..entries.len() as u64 - 1).collect(), onward);
}

/// Gives each loop one block that only jumps back to the header, so that work-items start each round together.
pub fn unify_latches(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &header in &cfg.order {
        let latches: Vec<_> =
            cfg.predecessors[header].iter().copied().filter(|&from| cfg.retreats(from, header)).collect();
        let Some(&last) = latches.last() else { continue };
        if latches.len() == 1 && matches!(function.blocks[last].terminator, Terminator::Jump(_)) {
            continue;
        }
        let latch = function.blocks.push(BlockData { position: function.blocks[last].position, ..Default::default() });
        let params = function.blocks[header].params.clone();
        let args = params.iter().map(|&param| function.add_param(latch, function.type_of(param))).collect();
        function.blocks[latch].terminator = Terminator::Jump(Edge { target: header, args });
        for from in latches {
            let edges = function.blocks[from].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.target == header).for_each(|edge| edge.target = latch);
        }
    }
}
