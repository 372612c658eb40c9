//! The loops of a prepared function, as the source has them.

use kernlens_ir::{Block, Cfg, EntityRef, Function, Layout, Position};

pub struct Loop {
    /// The first is the header, and the last jumps back to it.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
    /// The earliest position in it: its `for` or `while`, or the first statement of a `do`.
    pub start: Position,
    pub last_line: u32,
}

/// Identifies a function while its launch lasts.
pub fn key(function: &Function) -> usize {
    std::ptr::from_ref(function).addr()
}

/// Those without positions are left out.
pub fn of(function: &Function) -> Vec<Loop> {
    let layout = Layout::new(&Cfg::new(function));
    let describe = |(index, found): (usize, &kernlens_ir::Loop)| {
        let blocks = layout.blocks[found.first..=found.last].to_vec();
        let positions = || {
            let all = blocks.iter().map(|&block| &function.blocks[block]);
            all.flat_map(|data| data.insts.iter().map(|&it| function.insts[it].position).chain([data.position]))
                .filter(|position| position.is_known())
        };
        // The frames of inlined calls come after their caller's.
        let start = positions().min_by_key(|position| (position.frame.index(), position.line, position.column))?;
        let own = positions().filter(|position| (position.frame, position.file) == (start.frame, start.file));
        let last_line = own.map(|position| position.line).max()?;
        let is_innermost = layout.loops.iter().all(|other| other.parent != Some(index));
        Some(Loop { blocks, is_innermost, start, last_line })
    };
    layout.loops.iter().enumerate().filter_map(describe).collect()
}
