//! Lays blocks out so that work-items that always run the earliest waiting block meet again as soon as they can.

use crate::{Block, Cfg};
use cranelift_entity::SecondaryMap;

/// A loop, as a range of [`Layout::blocks`]. The first block is its header.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub first: usize,
    pub last: usize,
    /// An index into [`Layout::loops`].
    pub parent: Option<usize>,
}

impl Loop {
    pub fn contains(&self, index: usize) -> bool {
        (self.first..=self.last).contains(&index)
    }
}

/// An order in which every edge runs forwards, except to the header of a loop, and each loop is contiguous.
pub struct Layout {
    pub blocks: Vec<Block>,
    /// Outer loops come before the loops in them.
    pub loops: Vec<Loop>,
    /// For each of `blocks`, the innermost loop around it.
    pub innermost: Vec<Option<usize>>,
}

impl Layout {
    /// The control flow must be reducible.
    pub fn new(cfg: &Cfg) -> Self {
        let enclosing = enclosing_headers(cfg);
        let mut members = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in &cfg.order[1..] {
            members[enclosing[block].unwrap_or(Block::ENTRY)].push(block);
        }
        let mut layout = Self { blocks: vec![Block::ENTRY], loops: Vec::new(), innermost: vec![None] };
        let mut open = vec![(None, members[Block::ENTRY].iter())];
        while let Some((current, rest)) = open.last_mut() {
            let mut current = *current;
            let Some(&block) = rest.next() else {
                if let Some(index) = current {
                    let finished: &mut Loop = &mut layout.loops[index];
                    finished.last = layout.blocks.len() - 1;
                }
                open.pop();
                continue;
            };
            if cfg.is_loop_header(block) {
                let first = layout.blocks.len();
                layout.loops.push(Loop { first, last: first, parent: current });
                current = Some(layout.loops.len() - 1);
                open.push((current, members[block].iter()));
            }
            layout.blocks.push(block);
            layout.innermost.push(current);
        }
        layout
    }
}

/// For each block, the header of the innermost loop around it, not counting a loop that it heads itself.
fn enclosing_headers(cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    let mut enclosing = SecondaryMap::<Block, Option<Block>>::new();
    for &header in cfg.order.iter().rev() {
        let mut open: Vec<_> =
            cfg.predecessors[header].iter().copied().filter(|&from| cfg.retreats(from, header)).collect();
        while let Some(mut block) = open.pop() {
            while let Some(outer) = enclosing[block] {
                block = outer;
            }
            if block != header {
                enclosing[block] = Some(header);
                open.extend(&cfg.predecessors[block]);
            }
        }
    }
    enclosing
}
