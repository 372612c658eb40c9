//! Follows where in the source each instruction stands, and gives variables their names.

use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::debug_info::{DebugOp, MAX_DEPTH, Node};
use kernlens_ir::{Frame, FrameData, Position, Variable};
use rustc_hash::FxHashMap;
use spirv::Op;

/// By `DebugInlinedAt`.
pub type Frames = FxHashMap<Id, Frame>;

impl Lowering<'_, '_> {
    /// Returns whether the instruction is only for debuggers. One without a line keeps the line before it.
    pub fn note_position(&mut self, inst: Instruction) -> bool {
        match (inst.op, self.tables.set_of(inst)) {
            (Op::Line, _) => _ = self.unit.debug.line(inst).map(|position| self.move_to(position)),
            (Op::NoLine, _) => {}
            (_, Some(set)) if set.starts_with("NonSemantic.") || set.contains("DebugInfo") || set == "SPIRV.debug" => {
                self.unit.debug.node(inst.operands[1]).and_then(|node| self.apply(node));
            }
            _ => return false,
        }
        true
    }

    fn move_to(&mut self, position: Position) {
        self.b.position = Position { frame: self.b.position.frame, ..position };
    }

    fn apply(&mut self, node: Node) -> Option<()> {
        let debug = &mut self.unit.debug;
        match node.op {
            DebugOp::DebugLine => {
                let position = debug.position(node.id(0)?, debug.number(node, 1)?, debug.number(node, 3)?)?;
                self.move_to(position);
            }
            DebugOp::DebugScope => self.b.position.frame = self.frame(node.id(0)?, node.id(1), 0).unwrap_or(Frame::OWN),
            DebugOp::DebugDeclare => {
                let (&(slot, _), described) = (self.slots.get(&node.id(1)?)?, debug.variable(node.id(0)?)?);
                let data = &mut self.b.function.slots[slot];
                data.variable = Variable { ty: described.ty.or(data.variable.ty), ..described };
                // Without markers, nothing says where the promise of an inner block ends.
                data.is_restrict |= self.lifetime_starts.contains_key(&node.id(1)?) && debug.is_restrict(node.id(0)?);
            }
            _ => {}
        }
        Some(())
    }

    /// Of a scope that was inlined at `call`.
    fn frame(&mut self, scope: Id, call: Option<Id>, depth: usize) -> Option<Frame> {
        let call = call.filter(|_| depth < MAX_DEPTH)?;
        if !self.frames.contains_key(&call) {
            let node = self.unit.debug.node(call)?;
            let frame = self.frame(node.id(1)?, node.id(2), depth + 1).unwrap_or(Frame::OWN);
            let position = Position { frame, ..self.unit.debug.call_position(node)? };
            let data = FrameData { function: self.unit.debug.function_name(scope)?.into(), call: Some(position) };
            self.frames.insert(call, self.b.function.frames.push(data));
        }
        Some(self.frames[&call])
    }
}
