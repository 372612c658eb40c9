//! Makes a function fit for a debugger: it marks where lines start, and keeps every variable readable in memory.

use super::promote::Candidates;
use super::simplify::drop_unreachable;
use crate::{Block, BlockData, Cfg, Edge, FileId, Function, Line, Op, Position, Slot, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;

/// For a function that has not been prepared. A kernel's outermost variables outlive its end.
pub fn mark_for_debugging(function: &mut Function, is_kernel: bool) {
    let cfg = drop_unreachable(function);
    keep_variables(function, &cfg, is_kernel);
    mark_lines(function, &cfg);
}

/// A variable that can live in registers still does, so that checks and speed stay the same. Its stores are
/// repeated in a mirror that nothing reads.
fn keep_variables(function: &mut Function, cfg: &Cfg, is_kernel: bool) {
    let candidates = Candidates::find(function, cfg);
    let mut mirrors = SecondaryMap::<Slot, Option<(Slot, Value)>>::new();
    for &block in &cfg.order {
        let is_last = is_kernel && matches!(function.blocks[block].terminator, Terminator::Return(_));
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let inst = function.insts[value].clone();
            if is_last && matches!(inst.op, Op::End(_)) && !matches!(inst.op, Op::End(slot) if mirrors[slot].is_some())
            {
                continue;
            }
            insts.push(value);
            let mut push = |function: &mut Function, op, args: &[Value], ty| {
                insts.push(function.make(op, args, ty, inst.position));
                insts[insts.len() - 1]
            };
            match inst.op {
                Op::Begin(slot) if !function.slots[slot].variable.name.is_empty() => {
                    let mut kept = value;
                    if candidates.slots[slot].is_promotable() {
                        let data = function.slots[slot].clone();
                        let mirror = function.slots.push(data);
                        kept = push(function, Op::Begin(mirror), &[], Type::PTR);
                        mirrors[slot] = Some((mirror, kept));
                    }
                    push(function, Op::Keep, &[kept], Type::VOID);
                }
                Op::End(slot) if let Some((mirror, _)) = mirrors[slot].filter(|_| !is_last) => {
                    push(function, Op::End(mirror), &[], Type::VOID);
                }
                Op::Store(access)
                    if let Some(address) = candidates.promoted(inst.args[0])
                        && let Some((_, start)) = mirrors[address.slot] =>
                {
                    let offset = push(function, Op::Const(address.offset as u64), &[], Type::I64);
                    let target = push(function, Op::Offset { scale: 1 }, &[start, offset], Type::PTR);
                    push(function, Op::Store(access), &[target, inst.args[1]], Type::VOID);
                }
                _ => {}
            }
        }
        function.blocks[block].insts = insts;
    }
}

/// Where control has last been.
#[derive(Clone, Copy, Default, PartialEq)]
enum Last {
    #[default]
    Unknown,
    Caller,
    At(FileId, u32),
}

impl Last {
    fn at(position: Position) -> Self {
        Self::At(position.file, position.line)
    }

    /// The mark for coming from here to another line.
    fn mark(self) -> Op {
        Op::Line(if self == Self::Caller { Line::First } else { Line::Later })
    }
}

/// The instructions of a block that do something, by index; the terminator follows the last.
fn statements(function: &Function, block: Block, has_columns: bool) -> Vec<(usize, Position)> {
    let data = &function.blocks[block];
    let insts = data.insts.iter().map(|&value| &function.insts[value]).enumerate();
    let doing = insts.filter(|(_, inst)| !matches!(inst.op, Op::Begin(_) | Op::End(_) | Op::Keep | Op::Const(_)));
    let last = (!matches!(data.terminator, Terminator::Return(None))).then_some((data.insts.len(), data.position));
    // Among positions with columns, one without is that of the code which stores the arguments.
    let is_written = |(_, position): &(usize, Position)| position.is_known() && (position.column > 0 || !has_columns);
    doing.map(|(index, inst)| (index, inst.position)).chain(last).filter(is_written).collect()
}

/// A mark is passed exactly when control comes to a line from another line.
fn mark_lines(function: &mut Function, cfg: &Cfg) {
    let has_columns = function.blocks.values().any(|data| data.position.column > 0);
    let mut ends = SecondaryMap::<Block, Last>::new();
    let before = |ends: &SecondaryMap<Block, Last>, block: Block| {
        let lasts = cfg.predecessors[block].iter().map(|&from| ends[from]);
        lasts.reduce(|all, last| if all == last { all } else { Last::Unknown }).unwrap_or(Last::Caller)
    };
    for &block in &cfg.order {
        ends[block] =
            statements(function, block, has_columns).last().map_or(before(&ends, block), |&(_, last)| Last::at(last));
    }
    for &block in &cfg.order {
        let statements = statements(function, block, has_columns);
        let Some(&(_, first)) = statements.first() else { continue };
        let (mut last, predecessors) = (before(&ends, block), &cfg.predecessors[block]);
        if predecessors.iter().any(|&from| ends[from] == Last::at(first)) {
            last = Last::at(first);
            for &from in predecessors.iter().filter(|&&from| ends[from] != last) {
                mark_edges(function, from, block, ends[from].mark(), first);
            }
        }
        let old = std::mem::take(&mut function.blocks[block].insts);
        let (mut insts, mut copied) = (Vec::new(), 0);
        for (index, position) in statements {
            insts.extend(&old[std::mem::replace(&mut copied, index)..index]);
            if last != Last::at(position) {
                insts.push(function.make(last.mark(), &[], Type::VOID, position));
            }
            last = Last::at(position);
            if let Some(&call) = old.get(index).filter(|&&value| matches!(function.insts[value].op, Op::Call(_))) {
                insts.extend([call, function.make(Op::Line(Line::Resumed), &[], Type::VOID, position)]);
                copied += 1;
            }
        }
        insts.extend(&old[copied..]);
        function.blocks[block].insts = insts;
    }
}

fn mark_edges(function: &mut Function, from: Block, to: Block, mark: Op, position: Position) {
    let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
    for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == to) {
        let insts = vec![function.make(mark.clone(), &[], Type::VOID, position)];
        let between = BlockData { params: Vec::new(), insts, terminator: Terminator::Jump(edge.clone()), position };
        *edge = Edge::to(function.blocks.push(between));
    }
    function.blocks[from].terminator = terminator;
}
