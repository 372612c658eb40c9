//! Copies the bodies of called functions into their caller, remembering the calls as frames.

use crate::{
    Block, BlockData, Cfg, Edge, Frame, FrameData, Function, FunctionId, Op, Position, Scalar, Slot, Terminator, Value,
};
use cranelift_entity::{EntityRef, SecondaryMap};

/// Inlines each call for which `body_of` gives a function.
pub fn inline_calls<'a>(function: &mut Function, mut body_of: impl FnMut(FunctionId) -> Option<&'a Function>) {
    for mut block in function.blocks.keys() {
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let callee = match function.insts[value].op {
                Op::Call(callee) => body_of(callee),
                _ => None,
            };
            match callee {
                Some(callee) => block = splice(function, block, value, callee),
                None => function.blocks[block].insts.push(value),
            }
        }
    }
}

/// Ends `block` with the body of `callee`, and returns the block that goes on after it.
fn splice(function: &mut Function, block: Block, call: Value, callee: &Function) -> Block {
    let call_position = function.insts[call].position;
    let args = std::mem::take(&mut function.insts[call].args).to_vec();
    function.insts[call].op = Op::Param;
    let after = BlockData {
        params: if callee.result.scalar == Scalar::Void { Vec::new() } else { vec![call] },
        insts: Vec::new(),
        terminator: std::mem::take(&mut function.blocks[block].terminator),
        position: function.blocks[block].position,
    };
    let after = function.blocks.push(after);

    let (first_frame, first_slot) = (function.frames.len(), function.slots.len());
    let moved = |position: Position| Position { frame: Frame::new(first_frame + position.frame.index()), ..position };
    for frame in callee.frames.values() {
        let call = Some(frame.call.map_or(call_position, moved));
        function.frames.push(FrameData { function: frame.function.clone(), call });
    }
    for slot in callee.slots.values() {
        let copy = function.slots.push(slot.clone());
        function.slots[copy].variable.position = moved(slot.variable.position);
    }

    let order = Cfg::new(callee).order;
    let mut blocks = SecondaryMap::with_default(Block::ENTRY);
    for &source in &order {
        blocks[source] = function.blocks.push(BlockData::default());
    }
    // In this order, a value is copied before its uses.
    let mut values = SecondaryMap::with_default(call);
    for &source in &order {
        let data = &callee.blocks[source];
        let mut copy = |&value: &Value| {
            let mut inst = callee.insts[value].clone();
            inst.position = moved(inst.position);
            inst.args.iter_mut().for_each(|arg| *arg = values[*arg]);
            if let Some(slot) = inst.op.slot_mut() {
                *slot = Slot::new(first_slot + slot.index());
            }
            values[value] = function.insts.push(inst);
            values[value]
        };
        let params = data.params.iter().map(&mut copy).collect();
        let insts = data.insts.iter().map(&mut copy).collect();
        let mut terminator = data.terminator.clone();
        terminator.map_values(|value| values[value]);
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target = blocks[edge.target]);
        if let Terminator::Return(result) = terminator {
            terminator = Terminator::Jump(Edge { target: after, args: result.into_iter().collect() });
        }
        function.blocks[blocks[source]] = BlockData { params, insts, terminator, position: moved(data.position) };
    }
    function.blocks[block].terminator = Terminator::Jump(Edge { target: blocks[Block::ENTRY], args });
    after
}
