//! The order, predecessors and dominators of a function's reachable blocks.

use crate::{Block, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// Reverse postorder, with a block's first successor as early as it can be.
    pub order: Vec<Block>,
    /// One entry for each edge, in the order of `order`.
    pub predecessors: SecondaryMap<Block, SmallVec<[Block; 4]>>,
    /// The dominator tree in preorder.
    pub dominance_order: Vec<Block>,
    rank: SecondaryMap<Block, u32>,
    dominator: SecondaryMap<Block, Block>,
    /// Where each block's subtree starts in `dominance_order`, and its length.
    subtree: SecondaryMap<Block, (u32, u32)>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function);
        let mut rank = for_each_block(function, UNREACHED);
        let mut predecessors = for_each_block(function, SmallVec::new());
        for (index, &block) in order.iter().enumerate() {
            rank[block] = index as u32;
            for edge in function.blocks[block].terminator.edges() {
                predecessors[edge.target].push(block);
            }
        }
        let mut cfg = Self {
            dominance_order: order.clone(),
            order,
            predecessors,
            rank,
            dominator: for_each_block(function, Block::ENTRY),
            subtree: for_each_block(function, (UNREACHED, 1)),
        };
        cfg.find_dominators();
        cfg.number_subtrees(function);
        cfg
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }

    /// Whether an edge closes a cycle.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.rank[to] <= self.rank[from]
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors[block].last().is_some_and(|&from| self.retreats(from, block))
    }

    /// The immediate dominator; the entry block is its own.
    pub fn dominator(&self, block: Block) -> Block {
        self.dominator[block]
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, length) = self.subtree[above];
        start != UNREACHED && self.subtree[below].0.wrapping_sub(start) < length
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.rank[a] > self.rank[b] {
                a = self.dominator[a];
            } else {
                b = self.dominator[b];
            }
        }
        a
    }

    /// The iterative algorithm of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        for round in 0.. {
            let mut changed = false;
            for index in 1..self.order.len() {
                let block = self.order[index];
                // Taking the latest predecessor first keeps a block with thousands of them linear.
                let known =
                    self.predecessors[block].iter().rev().filter(|&&from| round > 0 || !self.retreats(from, block));
                let dominator = known.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
                changed |= std::mem::replace(&mut self.dominator[block], dominator) != dominator;
            }
            if !changed && round > 0 {
                return;
            }
        }
    }

    fn number_subtrees(&mut self, function: &Function) {
        for &block in self.order[1..].iter().rev() {
            self.subtree[self.dominator[block]].1 += self.subtree[block].1;
        }
        let mut next_child = for_each_block(function, 0);
        for &block in &self.order {
            let start = next_child[self.dominator[block]];
            next_child[self.dominator[block]] += self.subtree[block].1;
            next_child[block] = start + 1;
            self.subtree[block].0 = start;
            self.dominance_order[start as usize] = block;
        }
    }
}

/// The passes make a graph many times over, and maps that grow block by block would be much of its cost.
fn for_each_block<T: Clone>(function: &Function, default: T) -> SecondaryMap<Block, T> {
    let mut map = SecondaryMap::with_default(default);
    map.resize(function.blocks.len());
    map
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let successors = |block: Block| function.blocks[block].terminator.edges().iter().rev();
    let mut seen = for_each_block(function, false);
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut path = vec![(Block::ENTRY, successors(Block::ENTRY))];
    seen[Block::ENTRY] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next() {
            Some(edge) if !std::mem::replace(&mut seen[edge.target], true) => {
                path.push((edge.target, successors(edge.target)));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
