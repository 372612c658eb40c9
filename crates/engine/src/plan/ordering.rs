//! Finds what a kernel uses of the memory model, so that the race checks pay only for that.

use super::Site;
use super::graph::{Action, Graph, Node, Reg};
use cranelift_entity::SecondaryMap;
use kernlens_ir::{Atomic, Combine, Group, order, scope};

pub struct Ordering {
    pub has_atomics: bool,
    pub atomics_commute: bool,
    pub has_orders: bool,
    pub has_narrow_scopes: bool,
    pub swap_reads: Vec<Site>,
}

pub fn is_narrow(graph: &Graph, scope: Reg) -> bool {
    !matches!(graph.constant(scope), Some(scope::DEVICE | scope::ALL_DEVICES))
}

/// Also drops the fences if there is no atomic and no write to an image, since they then order nothing.
pub fn examine(graph: &mut Graph) -> Ordering {
    let has_atomics = graph.nodes().any(|node| matches!(node.action, Action::Atomic { .. }));
    if !has_atomics && !graph.nodes().any(|node| matches!(node.action, Action::WriteImage(_))) {
        graph.blocks.iter_mut().for_each(|block| block.nodes.retain(|node| !matches!(node.action, Action::Fence)));
    }
    let orders = |node: &Node| match node.action {
        Action::Atomic { .. } => !matches!(graph.constant(node.inputs[2]), Some(order::RELAXED | order::LEGACY)),
        Action::Fence => has_atomics,
        Action::Barrier(Group::SubGroup) => true,
        Action::Barrier(_) => has_atomics && graph.constant(node.inputs[1]) != Some(scope::WORK_GROUP),
        _ => false,
    };
    let has_narrow_scope = |node: &Node| match node.action {
        Action::Atomic { .. } => is_narrow(graph, node.inputs[3]),
        Action::Fence => has_atomics && is_narrow(graph, node.inputs[2]),
        _ => false,
    };
    Ordering {
        has_atomics,
        atomics_commute: !has_atomics || atomics_commute(graph),
        has_orders: graph.nodes().any(orders),
        has_narrow_scopes: graph.nodes().any(has_narrow_scope),
        swap_reads: swap_reads(graph),
    }
}

/// Whether they all combine integers in one way, and nothing reads what they return.
fn atomics_commute(graph: &Graph) -> bool {
    let mut is_read = SecondaryMap::<Reg, bool>::new();
    let selectors = graph.blocks.iter().filter_map(|block| block.selector);
    let inputs = graph.nodes().flat_map(|node| node.inputs.iter().copied());
    inputs.chain(selectors).chain(graph.passings().map(|(_, from)| from)).for_each(|value| is_read[value] = true);
    let mut common = None;
    graph.nodes().all(|node| match node.action {
        Action::Atomic { atomic: Atomic::Combine(how), scalar } if !scalar.is_float() => {
            let how = if how == Combine::Sub { Combine::Add } else { how };
            *common.get_or_insert(how) == how && node.outputs.iter().all(|&output| !is_read[output])
        }
        Action::Atomic { .. } => false,
        _ => true,
    })
}

/// The loads whose value reaches a compare-and-swap unchanged, as the one that it expects.
fn swap_reads(graph: &Graph) -> Vec<Site> {
    let swaps =
        graph.nodes().filter(|node| matches!(node.action, Action::Atomic { atomic: Atomic::CompareExchange, .. }));
    let mut open: Vec<_> = swaps.map(|swap| swap.inputs[5]).collect();
    if open.is_empty() {
        return Vec::new();
    }
    let mut sources = SecondaryMap::<Reg, Vec<Reg>>::new();
    graph.passings().for_each(|(to, from)| sources[to].push(from));
    graph
        .nodes()
        .filter(|node| matches!(node.action, Action::Read { .. }))
        .for_each(|read| sources[read.outputs[0]].push(read.inputs[0]));
    let mut is_expected = SecondaryMap::<Reg, bool>::new();
    while let Some(value) = open.pop() {
        if !std::mem::replace(&mut is_expected[value], true) {
            open.extend(&sources[value]);
        }
    }
    let loads = graph.nodes().filter(|node| matches!(node.action, Action::Load(_)) && is_expected[node.outputs[0]]);
    let mut sites: Vec<_> = loads.map(|load| load.site).collect();
    sites.sort_unstable();
    sites
}
