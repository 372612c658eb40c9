//! Keeps a sub-group function that the source has inside a loop within its round.
//!
//! In `for (;;) { if (mine) { vote(); break; } }` no path leads from the vote back to the loop's start, so work-items
//! that leave in different rounds would meet before it and vote together. An edge that is never taken prevents that.

use super::api;
use kernlens_ir::{Block, Builder, Cfg, Collective, Edge, Inst, Op, Position, Predicate, Terminator};

/// A loop as the source has it.
pub struct WrittenLoop {
    /// A block that jumps back to its start.
    pub latch: Block,
    pub start: Position,
    pub end: Position,
}

/// Whether the module has a function whose result depends on which work-items call it together.
pub fn matter_in(module: api::Module) -> bool {
    let words = ["non_uniform", "ballot", "elect", "broadcast_first", "clustered_reduce"];
    let mut names = module.functions().map(api::Value::name);
    names.any(|name| name.contains("sub_group_") && words.iter().any(|word| name.contains(word)))
}

impl WrittenLoop {
    fn must_hold(&self, inst: &Inst) -> bool {
        let counts_members = match inst.op {
            Op::Collective { collective, by_all, .. } => !by_all && collective != Collective::Shuffle,
            Op::Call(_) => true,
            _ => false,
        };
        let [start, at, end] = [self.start, inst.position, self.end].map(|at| (at.line, at.column));
        counts_members && inst.position.file == self.start.file && start < at && at < end
    }
}

pub fn keep_apart(b: &mut Builder, loops: &[WrittenLoop]) {
    let cfg = Cfg::new(&b.function);
    let mut ties = Vec::new();
    for written in loops {
        let mut edges = b.function.blocks[written.latch].terminator.edges().iter();
        let Some(back) = edges.find(|edge| edge.args.is_empty() && cfg.dominates(edge.target, written.latch)) else {
            continue;
        };
        let is_held = |&&block: &&Block| {
            cfg.dominates(back.target, block)
                && b.function.blocks[block].insts.iter().any(|&inst| written.must_hold(&b.function.insts[inst]))
        };
        ties.extend(cfg.order.iter().filter(is_held).map(|&block| (block, back.target)));
    }
    ties.sort_unstable();
    ties.dedup();
    for (block, header) in ties {
        let rest = b.new_block();
        let data = &mut b.function.blocks[block];
        let terminator = std::mem::replace(&mut data.terminator, Terminator::Unreachable);
        (b.block, b.position) = (rest, data.position);
        b.terminate(terminator);
        b.block = block;
        // The passes fold no comparison, so they leave the edge alone.
        let zero = b.int(0);
        let always = b.compare(Predicate::Equal, zero, zero);
        b.terminate(Terminator::Branch(always, [Edge::to(rest), Edge::to(header)]));
    }
}
