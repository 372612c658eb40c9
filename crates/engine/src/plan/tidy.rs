//! Drops the parameters, checks and values that splitting into scalars has made needless.

use super::graph::{Action, Graph, Node, Reg};
use cranelift_entity::SecondaryMap;
use kernlens_lanes::{IntOp, Operation};

/// Each round sees through one more level of nested loops; what is left after these is only slower.
const ROUNDS: usize = 8;

pub fn tidy(graph: &mut Graph) {
    let mut incoming = SecondaryMap::<Reg, Vec<Reg>>::new();
    for jump in graph.blocks.iter().flat_map(|block| &block.jumps) {
        graph.blocks[jump.target].params.iter().zip(&jump.args).for_each(|(&param, &arg)| incoming[param].push(arg));
    }
    let same = find_equal_values(graph, &incoming);
    for block in &mut graph.blocks {
        block.nodes.retain(|node| node.outputs.first().is_none_or(|&output| same[output].is_none()));
        let inputs = block.nodes.iter_mut().flat_map(|node| &mut node.inputs[..]);
        let args = block.jumps.iter_mut().flat_map(|jump| &mut jump.args);
        inputs.chain(args).chain(&mut block.selector).for_each(|value| *value = resolve(&same, *value));
    }
    drop_unused(graph);
}

fn resolve(same: &SecondaryMap<Reg, Option<Reg>>, mut value: Reg) -> Reg {
    while let Some(next) = same[value] {
        value = next;
    }
    value
}

fn find_equal_values(graph: &Graph, incoming: &SecondaryMap<Reg, Vec<Reg>>) -> SecondaryMap<Reg, Option<Reg>> {
    let unnamed = find_unnamed_unset(graph);
    let exits: Vec<_> = graph.functions.iter().map(|blocks| blocks.end - 1).collect();
    let mut same = SecondaryMap::new();
    for _ in 0..ROUNDS {
        let mut changed = false;
        for (index, block) in graph.blocks.iter().enumerate() {
            for &param in block.params.iter().filter(|_| exits.binary_search(&index).is_err()) {
                let mut values = incoming[param].iter().map(|&arg| resolve(&same, arg)).filter(|&arg| arg != param);
                let only = values.next().filter(|&first| values.all(|other| other == first));
                changed |= same[param].is_none() && only.is_some();
                same[param] = same[param].or(only);
            }
            for node in &block.nodes {
                if let Some(input) = passed_through(graph, node, &same, &unnamed) {
                    changed |= same[node.outputs[0]].replace(input).is_none();
                }
            }
        }
        if !changed {
            break;
        }
    }
    same
}

/// The input that a node's output always equals.
fn passed_through(
    graph: &Graph,
    node: &Node,
    same: &SecondaryMap<Reg, Option<Reg>>,
    unnamed: &SecondaryMap<Reg, bool>,
) -> Option<Reg> {
    let input = |index: usize| resolve(same, node.inputs[index]);
    match node.action {
        Action::Read { .. } if !unnamed[node.inputs[0]] => Some(input(0)),
        Action::CheckMember { .. } if graph.constant(input(4)) == Some(0) => Some(input(0)),
        Action::Compute(Operation::Int(IntOp::Select, _)) if input(1) == input(2) => Some(input(1)),
        _ => None,
    }
}

/// The values that may be unset and have no origin yet, which only the read of a variable can give them.
fn find_unnamed_unset(graph: &Graph) -> SecondaryMap<Reg, bool> {
    let mut receivers = SecondaryMap::<Reg, Vec<Reg>>::new();
    let mut open: Vec<_> =
        graph.nodes().filter(|node| matches!(node.action, Action::Unset(_))).map(|node| node.outputs[0]).collect();
    if !open.is_empty() {
        graph.passings().for_each(|(to, from)| receivers[from].push(to));
    }
    let mut unnamed = SecondaryMap::new();
    while let Some(value) = open.pop() {
        if !std::mem::replace(&mut unnamed[value], true) {
            open.extend(&receivers[value]);
        }
    }
    unnamed
}

fn drop_unused(graph: &mut Graph) {
    let mut needs = SecondaryMap::<Reg, &[Reg]>::with_default(&[]);
    let mut incoming = SecondaryMap::<Reg, Vec<Reg>>::new();
    graph.passings().for_each(|(to, from)| incoming[to].push(from));
    let mut open = Vec::new();
    for block in &graph.blocks {
        open.extend(block.selector);
        for node in &block.nodes {
            if node.action.is_pure() {
                node.outputs.iter().for_each(|&output| needs[output] = &node.inputs);
            } else {
                open.extend(&node.inputs);
            }
        }
    }
    // A function keeps its signature.
    open.extend(
        graph
            .functions
            .iter()
            .flat_map(|blocks| [blocks.start, blocks.end - 1])
            .flat_map(|block| &graph.blocks[block].params),
    );
    let mut used = SecondaryMap::<Reg, bool>::new();
    while let Some(value) = open.pop() {
        if !std::mem::replace(&mut used[value], true) {
            open.extend(needs[value].iter().chain(&incoming[value]));
        }
    }

    let kept: Vec<Vec<bool>> =
        graph.blocks.iter().map(|block| block.params.iter().map(|&param| used[param]).collect()).collect();
    for block in &mut graph.blocks {
        block.params.retain(|&param| used[param]);
        block.nodes.retain(|node| !node.action.is_pure() || node.outputs.iter().any(|&output| used[output]));
        for jump in &mut block.jumps {
            let mut kept = kept[jump.target].iter();
            jump.args.retain(|_| kept.next() == Some(&true));
        }
    }
}
