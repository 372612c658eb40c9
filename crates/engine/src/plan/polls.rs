//! Marks the loops that may be waiting for another work-item.
//!
//! A loop is steered by the values that its branches depend on. If a round changes none of them and none of the
//! memory that they read, the loop cannot end by itself. A loop with a counter among them never comes to that, so
//! it is marked only if it also reads an atomic or a volatile, as a wait with a time limit does.

use super::graph::{Action, Graph, Node, Preset, Reg};
use super::reach::{self, Reach, Targets, Usage};
use cranelift_entity::SecondaryMap;
use kernlens_ir::Loop;
use kernlens_ir::builtin::Query;
use kernlens_lanes::{Cast, IntOp, Operation};
use rustc_hash::FxHashSet;

#[derive(Default)]
struct Steering {
    values: FxHashSet<Reg>,
    memory: Targets,
    is_atomic: bool,
}

struct Finder<'a> {
    graph: &'a Graph,
    reach: &'a Reach,
    /// The block and the node of each value that a node gives.
    definitions: SecondaryMap<Reg, Option<(usize, &'a Node)>>,
    /// For each parameter of a block: the block, and what is passed to it.
    incoming: SecondaryMap<Reg, (usize, Vec<Reg>)>,
    /// For each function: whether it, or one that it calls, reads an atomic or a volatile.
    polls_inside: Vec<bool>,
}

fn reads_atomically(node: &Node) -> bool {
    matches!(node.action, Action::Atomic { .. }) || matches!(node.action, Action::Load(transfer) if transfer.volatile)
}

/// Returns the number of marked loops.
pub fn insert(graph: &mut Graph, reach: &Reach) -> usize {
    let finder = Finder::new(graph, reach);
    let mut polls = Vec::new();
    for found in &graph.loops {
        let steering = finder.steering(found);
        let rounds = graph.blocks[found.first].params.iter().zip(&graph.blocks[found.last].jumps[0].args);
        let rounds: Vec<_> =
            rounds.filter(|(param, _)| steering.values.contains(param)).map(|(&old, &new)| [old, new]).collect();
        if steering.is_atomic || !rounds.iter().any(|&[old, new]| finder.counts(old, new)) {
            let action = Action::Poll { index: polls.len(), is_atomic: steering.is_atomic };
            // The test that keeps the loop going says best where it waits.
            let test = graph.blocks[found.first..=found.last]
                .iter()
                .find(|block| block.jumps.iter().any(|jump| !found.contains(jump.target)));
            let site = test.unwrap_or(&graph.blocks[found.last]).site;
            polls.push((
                found.last,
                Node { action, inputs: rounds.concat().into(), outputs: Default::default(), site },
                steering.memory,
            ));
        }
    }
    reach::note(graph, polls.iter().map(|(.., memory)| (memory, Usage { polled: true, ..Usage::default() })));
    let count = polls.len();
    polls.into_iter().for_each(|(latch, poll, _)| graph.blocks[latch].nodes.push(poll));
    count
}

impl<'a> Finder<'a> {
    fn new(graph: &'a Graph, reach: &'a Reach) -> Self {
        let mut finder = Self {
            graph,
            reach,
            definitions: SecondaryMap::new(),
            incoming: SecondaryMap::new(),
            polls_inside: Vec::new(),
        };
        if graph.loops.is_empty() {
            return finder;
        }
        for (index, block) in graph.blocks.iter().enumerate() {
            for node in &block.nodes {
                node.outputs.iter().for_each(|&output| finder.definitions[output] = Some((index, node)));
            }
            for jump in &block.jumps {
                for (&param, &arg) in graph.blocks[jump.target].params.iter().zip(&jump.args) {
                    finder.incoming[param].0 = jump.target;
                    finder.incoming[param].1.push(arg);
                }
            }
        }
        for blocks in &graph.functions {
            let mut nodes = graph.blocks[blocks.clone()].iter().flat_map(|block| &block.nodes);
            let polls = nodes.any(|node| {
                reads_atomically(node) || matches!(node.action, Action::Call(callee) if finder.polls_inside[callee])
            });
            finder.polls_inside.push(polls);
        }
        finder
    }

    /// Whether `new` is `old` plus or minus a constant other than zero, or one of the launch's sizes.
    fn counts(&self, old: Reg, new: Reg) -> bool {
        use IntOp::{Add, SignedAdd, SignedSub, Sub};
        self.definitions[new].is_some_and(|(_, node)| {
            matches!(node.action, Action::Compute(Operation::Int(Add | Sub | SignedAdd | SignedSub, _)))
                && node.inputs[0] == old
                && self.is_step(node.inputs[1])
        })
    }

    fn is_step(&self, value: Reg) -> bool {
        match (self.graph.values[value].preset, self.definitions[value]) {
            (Some(Preset::Constant(step)), _) => step != 0,
            (Some(Preset::Query(query, _)), _) => {
                matches!(query, Query::GlobalSize | Query::LocalSize | Query::NumGroups)
            }
            (_, Some((_, node))) if matches!(node.action, Action::Compute(Operation::Cast(Cast::Truncate))) => {
                self.is_step(node.inputs[0])
            }
            _ => false,
        }
    }

    fn steering(&self, found: &Loop) -> Steering {
        let blocks = &self.graph.blocks[found.first..=found.last];
        let mut steering = Steering::default();
        let mut open: Vec<_> = blocks.iter().filter_map(|block| block.selector).collect();
        let is_call = |node: &Node| matches!(node.action, Action::Call(_));
        let writes = |node: &Node, memory: &Targets| {
            let mut written = reach::accesses(self.graph, node).into_iter().filter(|(_, usage)| usage.is_written());
            written.any(|(tag, _)| self.reach.of(tag).meets(memory)) || (is_call(node) && *memory != Targets::default())
        };
        let mut others: Vec<_> =
            blocks.iter().flat_map(|block| &block.nodes).filter(|node| !node.action.is_pure()).collect();
        let follow = |node: &Node, steering: &mut Steering, open: &mut Vec<Reg>| {
            open.extend(&node.inputs);
            steering.is_atomic |=
                reads_atomically(node) || matches!(node.action, Action::Call(callee) if self.polls_inside[callee]);
            steering.memory.any |= is_call(node);
            for (tag, _) in reach::accesses(self.graph, node) {
                steering.memory.absorb(self.reach.of(tag));
            }
        };
        while !open.is_empty() {
            while let Some(value) = open.pop() {
                match self.definitions[value] {
                    _ if !steering.values.insert(value) => {}
                    Some((block, node)) if found.contains(block) => follow(node, &mut steering, &mut open),
                    None if found.contains(self.incoming[value].0) => open.extend(&self.incoming[value].1),
                    _ => {}
                }
            }
            // What the loop writes to the memory that steers it, steers it too.
            let memory = steering.memory.clone();
            others.extract_if(.., |node| writes(node, &memory)).for_each(|node| follow(node, &mut steering, &mut open));
        }
        steering
    }
}
