//! Assigns registers and lays the graph out as steps.
//!
//! A step overwrites its whole output register, inactive lanes included. That is safe because the earliest waiting
//! lanes always run first, so waiting lanes need only two kinds of value that could be overwritten: parameters of the
//! block that they wait at, and values of a loop that they have left. Both get registers of their own, written only by
//! the moves of an [`Edge`], which merge lane by lane when some are waiting.

use super::graph::{Action, Graph, Node, Preset, Reg, Value};
use super::step::{Compute, Edge, Motion, Move, Step};
use cranelift_entity::{EntityRef, SecondaryMap};
use kernlens_lanes::Width;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

pub struct Code {
    pub steps: Vec<Step>,
    pub entry: usize,
    pub widths: Vec<Width>,
    pub presets: Vec<Preset>,
    /// For each step, the last one that needs its first output.
    pub last_uses: Vec<usize>,
    pub lives: Vec<(RangeInclusive<u32>, Reg)>,
}

struct Allocator<'a> {
    graph: &'a mut Graph,
    /// The first step of each block, and at the end the number of steps.
    starts: Vec<usize>,
    /// For each block and each of its jumps, the pairs of a target and a source.
    moves: Vec<Vec<Vec<(Reg, Reg)>>>,
    /// For each loop, the jumps that leave it.
    exits: Vec<Vec<(usize, usize)>>,
    /// The block that defines each value.
    homes: SecondaryMap<Reg, usize>,
    /// The copy of a value that lanes take with them when they leave a loop.
    carried: FxHashMap<(Reg, usize), Reg>,
    /// The first and last step at which each value needs its register.
    lives: SecondaryMap<Reg, Option<(usize, usize)>>,
    registers: SecondaryMap<Reg, Reg>,
    widths: Vec<Width>,
}

pub fn allocate(graph: &mut Graph) -> Code {
    let mut starts = vec![0];
    let mut exits = vec![Vec::new(); graph.loops.len()];
    let mut homes = SecondaryMap::new();
    let mut moves = Vec::new();
    for (index, block) in graph.blocks.iter().enumerate() {
        starts.push(starts[index] + block.nodes.len() + 1);
        block
            .params
            .iter()
            .chain(block.nodes.iter().flat_map(|node| &node.outputs))
            .for_each(|&value| homes[value] = index);
        for (number, jump) in block.jumps.iter().enumerate() {
            let left = graph.loops_around(index).take_while(|&found| !graph.loops[found].contains(jump.target));
            left.for_each(|found| exits[found].push((index, number)));
        }
        let pairs = |jump: &super::graph::Jump| {
            graph.blocks[jump.target].params.iter().copied().zip(jump.args.iter().copied()).collect()
        };
        moves.push(block.jumps.iter().map(pairs).collect());
    }
    let mut allocator = Allocator {
        graph,
        starts,
        moves,
        exits,
        homes,
        carried: FxHashMap::default(),
        lives: SecondaryMap::new(),
        registers: SecondaryMap::with_default(Reg::new(0)),
        widths: Vec::new(),
    };
    allocator.carry_out_of_loops();
    allocator.find_lives();
    let presets = allocator.assign();
    let last_uses = allocator.last_uses();
    let steps = allocator.emit();
    let kernel = allocator.graph.functions.last().expect("the kernel is a function");
    let written = allocator.graph.values.iter().filter(|(_, value)| value.preset.is_none());
    let life =
        |value| allocator.lives[value].map(|(first, last)| (first as u32..=last as u32, allocator.registers[value]));
    let lives = written.filter_map(|(value, _)| life(value)).collect();
    Code { steps, entry: allocator.starts[kernel.start], widths: allocator.widths, presets, last_uses, lives }
}

impl Allocator<'_> {
    fn carry_out_of_loops(&mut self) {
        for block in 0..self.graph.blocks.len() {
            let mut nodes = std::mem::take(&mut self.graph.blocks[block].nodes);
            for input in nodes.iter_mut().flat_map(|node| &mut node.inputs[..]) {
                *input = self.as_seen_from(*input, block);
            }
            self.graph.blocks[block].nodes = nodes;
            self.graph.blocks[block].selector =
                self.graph.blocks[block].selector.map(|value| self.as_seen_from(value, block));
            for jump in 0..self.moves[block].len() {
                for index in 0..self.graph.blocks[block].jumps[jump].args.len() {
                    self.moves[block][jump][index].1 = self.as_seen_from(self.moves[block][jump][index].1, block);
                }
            }
        }
    }

    fn as_seen_from(&mut self, value: Reg, block: usize) -> Reg {
        let (graph, home) = (&*self.graph, self.homes[value]);
        let left = graph.loops_around(home).take_while(|&found| !graph.loops[found].contains(block)).last();
        let Some(left) = left.filter(|_| graph.values[value].preset.is_none()) else { return value };
        if let Some(&copy) = self.carried.get(&(value, left)) {
            return copy;
        }
        let copy = self.graph.values.push(Value { width: graph.values[value].width, preset: None });
        self.carried.insert((value, left), copy);
        self.homes[copy] = self.graph.loops[left].last;
        for (from, jump) in self.exits[left].clone().into_iter().filter(|&(from, _)| from >= home) {
            let source = self.as_seen_from(value, from);
            self.moves[from][jump].push((copy, source));
        }
        copy
    }

    fn cover(&mut self, value: Reg, step: usize) {
        let (first, last) = self.lives[value].unwrap_or((step, step));
        self.lives[value] = Some((first.min(step), last.max(step)));
    }

    /// A value from before a loop is needed until the loop is over.
    fn note_use(&mut self, value: Reg, block: usize, step: usize) {
        let (graph, home) = (&*self.graph, self.homes[value]);
        let entered =
            graph.loops_around(block).map(|found| graph.loops[found]).take_while(|found| home < found.first).last();
        self.cover(value, entered.map_or(step, |found| self.starts[found.last + 1]));
    }

    fn find_lives(&mut self) {
        for block in 0..self.graph.blocks.len() {
            let nodes = std::mem::take(&mut self.graph.blocks[block].nodes);
            for (node, step) in nodes.iter().zip(self.starts[block]..) {
                node.inputs.iter().for_each(|&input| self.note_use(input, block, step));
                node.outputs.iter().for_each(|&output| self.cover(output, step));
            }
            self.graph.blocks[block].nodes = nodes;
            let end = self.starts[block + 1] - 1;
            self.graph.blocks[block].params.clone().into_iter().for_each(|param| self.cover(param, self.starts[block]));
            self.graph.blocks[block].selector.into_iter().for_each(|selector| self.note_use(selector, block, end));
            for jump in 0..self.moves[block].len() {
                let outermost = self.loops_left(block, jump).last();
                let reserved_from = outermost.map_or(end, |found| self.starts[self.graph.loops[found].first]);
                for (to, from) in self.moves[block][jump].clone() {
                    self.note_use(from, block, end);
                    self.cover(to, reserved_from);
                    self.cover(to, end);
                }
            }
        }
    }

    fn loops_left(&self, block: usize, jump: usize) -> impl Iterator<Item = usize> {
        let target = self.graph.blocks[block].jumps[jump].target;
        self.graph.loops_around(block).take_while(move |&found| !self.graph.loops[found].contains(target))
    }

    fn new_register(&mut self, width: Width) -> Reg {
        self.widths.push(width);
        Reg::new(self.widths.len() - 1)
    }

    /// A linear scan. Functions share no registers, so a call has none to save.
    fn assign(&mut self) -> Vec<Preset> {
        let mut presets = Vec::new();
        let mut lives = Vec::new();
        for value in self.graph.values.keys() {
            match (self.lives[value], self.graph.values[value].preset) {
                (Some(_), Some(preset)) => {
                    self.registers[value] = self.new_register(self.graph.values[value].width);
                    presets.push(preset);
                }
                (Some(life), None) => lives.push((life, value)),
                (None, _) => {}
            }
        }
        lives.sort_unstable();
        let mut function_ends = self
            .graph
            .functions
            .iter()
            .map(|blocks| self.starts[blocks.end])
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        let mut busy = BinaryHeap::<Reverse<(usize, Reg)>>::new();
        let mut free = [Vec::new(), Vec::new()];
        for ((first, last), value) in lives {
            while function_ends.next_if(|&end| end <= first).is_some() {
                (busy, free) = Default::default();
            }
            while let Some(&Reverse((until, register))) = busy.peek()
                && until < first
            {
                busy.pop();
                free[self.widths[register.index()] as usize].push(register);
            }
            let width = self.graph.values[value].width;
            self.registers[value] = free[width as usize].pop().unwrap_or_else(|| self.new_register(width));
            busy.push(Reverse((last, self.registers[value])));
        }
        presets
    }

    fn last_uses(&self) -> Vec<usize> {
        let last_use =
            |node: &Node| node.outputs.first().and_then(|&output| self.lives[output]).map_or(0, |life| life.1);
        self.graph.blocks.iter().flat_map(|block| block.nodes.iter().map(last_use).chain([0])).collect()
    }

    fn emit(&mut self) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut exit_targets = Vec::new();
        for exits in &self.exits {
            let targets = exits.iter().map(|&(block, jump)| self.starts[self.graph.blocks[block].jumps[jump].target]);
            exit_targets.push(targets.fold((usize::MAX, 0), |(low, high), target| (low.min(target), high.max(target))));
        }
        for index in 0..self.graph.blocks.len() {
            for node in std::mem::take(&mut self.graph.blocks[index].nodes) {
                steps.push(self.step(node));
            }
            let mut edges: Vec<_> =
                (0..self.moves[index].len()).map(|jump| self.edge(index, jump, &exit_targets)).collect();
            let block = &self.graph.blocks[index];
            let site = block.site;
            steps.push(match (block.selector.map(|selector| self.registers[selector]), &block.cases) {
                (Some(selector), Some(cases)) => {
                    let mut cases: Box<[_]> = cases.iter().copied().zip(0..).collect();
                    cases.sort_unstable();
                    Step::Switch { selector, cases, edges: edges.into(), site }
                }
                (Some(condition), None) => {
                    Step::Branch { condition, edges: Box::new([edges.remove(0), edges.remove(0)]), site }
                }
                (None, _) => match edges.pop() {
                    Some(edge) if edge.target <= steps.len() => Step::Repeat(edge, site, Box::default()),
                    Some(edge) => Step::Jump(edge),
                    None => Step::Return,
                },
            });
        }
        steps
    }

    fn step(&self, mut node: Node) -> Step {
        node.inputs.iter_mut().chain(&mut node.outputs).for_each(|value| *value = self.registers[*value]);
        let site = node.site;
        match node.action {
            Action::Compute(operation) => {
                Step::Compute(Compute::new(operation, node.outputs[0], [0, 1, 2].map(|index| node.inputs[index]), site))
            }
            Action::Load(transfer) => Step::Load(Motion::new(&node, transfer, false)),
            Action::Store(transfer) => Step::Store(Motion::new(&node, transfer, true)),
            Action::Call(callee) => {
                let blocks = &self.graph.functions[callee];
                let params = |block: usize| self.graph.blocks[block].params.iter().map(|&param| self.registers[param]);
                let arguments = params(blocks.start).zip(node.inputs).map(|(to, from)| Move { to, from, takes: false });
                let results = params(blocks.end - 1).zip(node.outputs).map(|(from, to)| Move { to, from, takes: true });
                Step::Call {
                    entry: self.starts[blocks.start],
                    arguments: arguments.collect(),
                    results: results.collect(),
                    site,
                }
            }
            _ if node.action.may_pause() => Step::Together(node.into()),
            _ => Step::Act(node.into()),
        }
    }

    fn edge(&mut self, block: usize, jump: usize, exit_targets: &[(usize, usize)]) -> Edge {
        let target = self.starts[self.graph.blocks[block].jumps[jump].target];
        let ranges = self.loops_left(block, jump).map(|found| exit_targets[found]);
        let (low, high) = ranges.fold((target, target), |all, range| (all.0.min(range.0), all.1.max(range.1)));
        let (end, is_only_jump) = (self.starts[block + 1] - 1, self.moves[block].len() == 1);
        let dies = |value: Reg| {
            is_only_jump
                && self.graph.values[value].preset.is_none()
                && self.lives[value].is_some_and(|(_, last)| last == end)
        };
        let moves = self.moves[block][jump].iter().map(|&(to, from)| Move {
            to: self.registers[to],
            from: self.registers[from],
            takes: dies(from),
        });
        Edge { target, moves: self.order_moves(moves.collect()), merges_with: low..=high }
    }

    /// Orders moves that are meant to happen at once, so that none overwrites the source of a later one.
    fn order_moves(&mut self, moves: Vec<Move>) -> Box<[Move]> {
        let mut readers = FxHashMap::<Reg, usize>::default();
        // A move to itself is dropped, but its register keeps a reader so that nothing takes its storage.
        moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);
        let mut pending: FxHashMap<_, _> =
            moves.iter().filter(|step| step.to != step.from).map(|step| (step.to, *step)).collect();
        let mut saved = FxHashMap::default();
        let mut ordered = Vec::new();
        for breaks_cycles in [false, true] {
            for step in &moves {
                let mut next = step.to;
                if breaks_cycles && pending.contains_key(&next) {
                    let spare = self.new_register(self.widths[next.index()]);
                    ordered.push(Move { to: spare, from: next, takes: true });
                    saved.insert(next, spare);
                }
                while (saved.contains_key(&next) || readers.get(&next).is_none_or(|&count| count == 0))
                    && let Some(step) = pending.remove(&next)
                {
                    let left = readers.entry(step.from).and_modify(|count| *count -= 1).or_default();
                    let from = saved.get(&step.from).copied().unwrap_or(step.from);
                    ordered.push(Move { to: step.to, from, takes: step.takes && *left == 0 });
                    next = step.from;
                }
            }
        }
        ordered.into()
    }
}
