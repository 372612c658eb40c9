//! Branches, the moves on their edges, and loops.

use super::Selector;
use crate::Family;
use crate::machine::{self, Opcode, Operand};
use kernlens_ir::{Block, BlockData, Edge, Function, Op, SecondaryMap, Terminator, Value};
use kernlens_opt::Loops;

/// Gives a block of its own to each edge of a branch that passes several uniforms, so that other paths skip the moves.
/// Constants are simply set before the branch.
pub fn split_edges(function: &mut Function, is_uniform: &SecondaryMap<Value, bool>) {
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let branches = terminator.edges().len() > 1;
        for edge in terminator.edges_mut() {
            let is_loaded =
                |&&arg: &&Value| is_uniform[arg] && !matches!(function.insts[arg].op, Op::Const(_) | Op::Unset);
            if branches && edge.args.iter().filter(is_loaded).count() > 1 {
                let (terminator, position) = (Terminator::Jump(edge.clone()), function.blocks[block].position);
                *edge = Edge::to(function.blocks.push(BlockData { terminator, position, ..BlockData::default() }));
            }
        }
        function.blocks[block].terminator = terminator;
    }
}

impl Selector<'_> {
    pub(super) fn terminator(&mut self, loops: &Loops, block: Block) -> Vec<machine::Edge> {
        let terminator = &self.function.blocks[block].terminator;
        let edges: Vec<_> = terminator.edges().iter().map(|edge| self.edge(loops, edge)).collect();
        let here = loops.index[block];
        match *terminator {
            Terminator::Branch(condition, _) => self.branch(condition),
            Terminator::Switch(value, ref cases, _) => {
                let value = self.operand(value);
                for &case in cases {
                    let truth = self.temporary(Opcode::Compare, 32, &[value, Operand::Constant(case)]);
                    self.push(Opcode::Branch, 32, &[], &[truth]);
                }
            }
            // Otherwise the last instruction carries a flag for it.
            Terminator::Return(_)
                if self.function.blocks[block].insts.is_empty() && self.target.family >= Family::Valhall =>
            {
                self.push(Opcode::End, 0, &[], &[]);
            }
            _ => {}
        }
        // A compiler moves a loop's test to its end, where it doubles as the jump back.
        let falls_through = |edge: &machine::Edge| edge.target <= here + 1;
        if !edges.is_empty() && !edges.iter().any(falls_through) {
            self.push(Opcode::Branch, 32, &[], &[]);
        }
        edges
    }

    fn branch(&mut self, condition: Value) {
        let inst = self.inst(condition);
        // Bifrost compares as it branches; the others only test for zero.
        let operands = match inst.op {
            Op::Compare(_) if self.target.family == Family::Bifrost && self.is_narrow_comparison(condition) => {
                self.float_operands(&inst.args)
            }
            // That test is of a work register.
            _ if self.target.family >= Family::Valhall => {
                let truth = self.operand(condition);
                self.stage(vec![truth], 32)
            }
            _ => vec![self.operand(condition)],
        };
        self.push(Opcode::Branch, 32, &[], &operands);
    }

    fn edge(&mut self, loops: &Loops, edge: &Edge) -> machine::Edge {
        let pass = |&arg: &Value| match self.operand(arg) {
            Operand::Register(register) => register,
            source => {
                let register = self.program.new_register(self.bits(arg));
                let opcode = if self.inst(arg).op == Op::Unset { Opcode::Preload } else { Opcode::Move };
                self.push(opcode, self.bits(arg), &[register], &[source]);
                register
            }
        };
        machine::Edge { target: loops.index[edge.target], args: edge.args.iter().map(pass).collect() }
    }

    pub(super) fn find_loops(&mut self, loops: &Loops) {
        for (number, found) in loops.layout.loops.iter().enumerate() {
            let exits: Vec<_> = loops.exits(self.function, number).collect();
            let last_test = exits.last().map_or(found.last, |&exit| loops.index[exit]);
            let after_test = &loops.layout.blocks[last_test + 1..=found.last];
            let tests_first = after_test.iter().any(|&block| !self.function.blocks[block].insts.is_empty());
            // A `for` or `while` has the line of its keyword on the jump back.
            let places =
                [loops.latch(number)].into_iter().chain(exits).map(|block| self.function.blocks[block].position);
            let position = places.filter(|at| at.is_known()).min_by_key(|at| (at.frame, at.line));
            self.program.loops.push(machine::Loop {
                first: found.first,
                last: found.last,
                position: position.unwrap_or(kernlens_ir::Position::UNKNOWN),
                tests_first,
                trips: loops.trips(self.function, number),
            });
        }
    }
}
