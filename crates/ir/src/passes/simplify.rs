//! Removes the blocks, jumps and block parameters that do nothing.

use crate::function::Replacements;
use crate::{Block, BlockData, Cfg, Edge, Function, Terminator, Value};
use cranelift_entity::SecondaryMap;

pub fn simplify(function: &mut Function) {
    fold_constant_branches(function);
    let cfg = drop_unreachable(function);
    drop_trivial_params(function, &cfg);
    thread_edges(function, &cfg);
    let cfg = drop_unreachable(function);
    merge_chains(function, &cfg);
}

/// Empties the blocks that cannot be reached.
pub fn drop_unreachable(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    for (block, data) in &mut function.blocks {
        if !cfg.is_reachable(block) {
            *data = BlockData::default();
        }
    }
    cfg
}

fn fold_constant_branches(function: &mut Function) {
    for block in function.blocks.keys() {
        let terminator = &function.blocks[block].terminator;
        let condition = terminator.operand().and_then(|condition| function.constant(condition));
        if let Some(edge) = condition.and_then(|bits| terminator.edge_for(bits)) {
            function.blocks[block].terminator = Terminator::Jump(edge.clone());
        }
    }
}

/// Drops each parameter that only ever gets one value.
fn drop_trivial_params(function: &mut Function, cfg: &Cfg) {
    let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in cfg.order.iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            incoming[param].push(arg);
        }
    }
    let mut replacements = Replacements::default();
    for &param in cfg.order.iter().flat_map(|&block| &function.blocks[block].params) {
        let mut values = incoming[param].iter().map(|&arg| replacements.resolve(arg)).filter(|&arg| arg != param);
        if let Some(first) = values.next()
            && values.all(|other| other == first)
        {
            replacements.insert(param, first);
        }
    }
    let mut kept = SecondaryMap::<Block, Vec<bool>>::new();
    for &block in &cfg.order {
        let params = &mut function.blocks[block].params;
        kept[block] = params.iter().map(|&param| replacements.resolve(param) == param).collect();
        params.retain(|&param| replacements.resolve(param) == param);
    }
    for edge in function.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
        let mut kept = kept[edge.target].iter();
        edge.args.retain(|_| kept.next() == Some(&true));
    }
    function.replace_uses(&mut replacements);
}

/// Leads edges past empty blocks whose way on is known, such as those that `&&` and `break` leave.
fn thread_edges(function: &mut Function, cfg: &Cfg) {
    let mut uses = SecondaryMap::<Value, usize>::new();
    function.placed().flat_map(|inst| &inst.args).for_each(|&arg| uses[arg] += 1);
    function.blocks.values().flat_map(|block| block.terminator.values()).for_each(|value| uses[value] += 1);
    let mut passable = SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let own_uses = data.terminator.values().filter(|value| data.params.contains(value)).count();
        let all_uses = data.params.iter().map(|&param| uses[param]).sum();
        // Passing a loop header would merge two loops, or give one a second entry.
        passable[block] = data.insts.is_empty() && !cfg.is_loop_header(block) && own_uses == all_uses;
    }
    // Later blocks go first, so that each edge needs few steps.
    for &block in cfg.order.iter().rev() {
        for index in 0..function.blocks[block].terminator.edges().len() {
            loop {
                let edge = &function.blocks[block].terminator.edges()[index];
                let Some(onward) = passable[edge.target].then(|| way_on(function, edge)).flatten() else { break };
                function.blocks[block].terminator.edges_mut()[index] = onward;
            }
        }
    }
}

fn way_on(function: &Function, edge: &Edge) -> Option<Edge> {
    let through = &function.blocks[edge.target];
    let passed = |value: Value| through.params.iter().position(|&p| p == value).map_or(value, |at| edge.args[at]);
    let onward = match &through.terminator {
        Terminator::Jump(onward) => onward,
        other => other.edge_for(function.constant(passed(other.operand()?))?)?,
    };
    Some(Edge { target: onward.target, args: onward.args.iter().map(|&arg| passed(arg)).collect() })
}

/// Joins each block with the one it jumps to, if nothing else leads there.
fn merge_chains(function: &mut Function, cfg: &Cfg) {
    let mut replacements = Replacements::default();
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && cfg.predecessors[edge.target].len() == 1
        {
            let edge = edge.clone();
            let next = std::mem::take(&mut function.blocks[edge.target]);
            next.params.iter().zip(edge.args).for_each(|(&param, arg)| replacements.insert(param, arg));
            let data = &mut function.blocks[block];
            data.insts.extend(next.insts);
            (data.terminator, data.position) = (next.terminator, next.position);
        }
    }
    function.replace_uses(&mut replacements);
}
