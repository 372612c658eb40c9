//! The flow graph of a function, and its loops.

use super::{Function, instruction};
use std::collections::{BTreeMap, BTreeSet};

pub struct Loop {
    pub blocks: BTreeSet<usize>,
    /// Its `llvm.loop` node.
    pub node: u32,
    pub is_innermost: bool,
}

impl Function {
    pub fn successors(&self) -> Vec<Vec<usize>> {
        let indices: BTreeMap<_, _> = self.blocks.iter().map(|block| block.label.as_str()).zip(0..).collect();
        let of =
            |last: &String| instruction::successors(last).filter_map(|label| indices.get(label).copied()).collect();
        self.blocks.iter().map(|block| block.lines.last().map(of).unwrap_or_default()).collect()
    }

    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut found = vec![Vec::new(); self.blocks.len()];
        for (from, targets) in self.successors().into_iter().enumerate() {
            targets.into_iter().for_each(|to| found[to].push(from));
        }
        found
    }

    /// The loops that come from a loop statement, and so have a node. One that a `goto` enters is left out.
    pub fn loops(&self) -> Vec<Loop> {
        let (successors, predecessors) = (self.successors(), self.predecessors());
        let mut loops = BTreeMap::<usize, Loop>::new();
        for (latch, header) in back_edges(&successors) {
            let Some(node) = self.blocks[latch].lines.last().and_then(|it| instruction::attachment(it, "llvm.loop"))
            else {
                continue;
            };
            let found = loops.entry(header).or_insert(Loop { blocks: [header].into(), node, is_innermost: true });
            let mut waiting = vec![latch];
            while let Some(block) = waiting.pop() {
                if found.blocks.insert(block) {
                    waiting.extend(&predecessors[block]);
                }
            }
        }
        loops.retain(|_, found| !found.blocks.contains(&0));
        let headers: BTreeSet<_> = loops.keys().copied().collect();
        let settle = |found: Loop| Loop { is_innermost: found.blocks.intersection(&headers).count() == 1, ..found };
        loops.into_values().map(settle).collect()
    }

    pub fn lines_in<'a>(&'a self, found: &'a Loop) -> impl Iterator<Item = &'a String> {
        found.blocks.iter().flat_map(|&block| &self.blocks[block].lines)
    }

    pub fn edit_lines_in(&mut self, found: &Loop, mut edit: impl FnMut(&mut String)) {
        found.blocks.iter().for_each(|&block| self.blocks[block].lines.iter_mut().for_each(&mut edit));
    }
}

fn back_edges(successors: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let (mut is_seen, mut is_open) = (vec![false; successors.len()], vec![false; successors.len()]);
    let (mut path, mut edges) = (Vec::from_iter(successors.first().map(|first| (0, first.iter()))), Vec::new());
    while let Some((block, rest)) = path.last_mut() {
        (is_seen[*block], is_open[*block]) = (true, true);
        match rest.next() {
            Some(&next) if is_open[next] => edges.push((*block, next)),
            Some(&next) if !is_seen[next] => path.push((next, successors[next].iter())),
            Some(_) => {}
            None => {
                is_open[*block] = false;
                path.pop();
            }
        }
    }
    edges
}
