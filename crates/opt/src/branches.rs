//! If-conversion: runs short arms of a branch on every path, and chooses between their results with selects.

use crate::effects::{count_uses, is_speculatable, is_work};
use crate::uniform::uniform_values;
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Binary, Block, Cfg, Edge, Function, Inst, Op, SecondaryMap, Terminator, Type, Value};

/// No warp runs both arms of a uniform branch, so flattening one has less to gain.
const UNIFORM_BUDGET: usize = 4;

struct Flattener<'a> {
    function: &'a mut Function,
    /// How many edges lead to each block.
    entries: SecondaryMap<Block, usize>,
    is_uniform: SecondaryMap<Value, bool>,
    uses: SecondaryMap<Value, u32>,
    budget: usize,
}

/// Returns whether anything changed.
pub fn flatten(function: &mut Function, budget: usize) -> bool {
    let cfg = Cfg::new(function);
    let mut entries = SecondaryMap::new();
    cfg.order.iter().for_each(|&block| entries[block] = cfg.predecessors[block].len());
    let (is_uniform, uses) = (uniform_values(function, &cfg), count_uses(function));
    let mut flattener = Flattener { is_uniform, uses, function, entries, budget };
    let mut changed = false;
    // Inner branches come later in this order, and must go first.
    for &block in cfg.order.iter().rev() {
        while flattener.join_arms(block).or_else(|| flattener.join_conditions(block)).is_some() {
            changed = true;
        }
    }
    changed
}

impl Flattener<'_> {
    /// The work in the block that an edge leads to, if that block could be merged into the edge's source.
    fn cost_of_arm(&self, edge: &Edge) -> Option<usize> {
        let block = &self.function.blocks[edge.target];
        if self.entries[edge.target] != 1 || !block.params.is_empty() {
            return None;
        }
        let mut cost = 0;
        for &value in &block.insts {
            let inst = &self.function.insts[value];
            is_speculatable(self.function, inst).then_some(())?;
            cost += usize::from(is_work(inst) && !self.is_uniform[value]);
        }
        Some(cost)
    }

    /// If `a` is `x op k` and `b` is `y op k`, gives `[x, y, k]`. One operation on a select of `x` and `y` will do.
    fn common_step(&self, a: Value, b: Value) -> Option<[Value; 3]> {
        let (first, second) = (&self.function.insts[a], &self.function.insts[b]);
        let commutes = matches!(first.op, Op::Binary(Binary::FloatMul | Binary::FloatAdd | Binary::Add | Binary::Mul));
        let is_alike = first.op == second.op && first.is_approximate == second.is_approximate;
        let is_private = |value: Value| self.uses[value] == 1 && !self.is_uniform[value];
        let mut pairs = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        (commutes && is_alike && is_private(a) && is_private(b)).then_some(())?;
        let (i, j) = pairs.find(|&(i, j)| first.args[i] == second.args[j])?;
        Some([first.args[1 - i], second.args[1 - j], first.args[i]])
    }

    /// Moves the instructions of `arm` to the end of `block`.
    fn absorb(&mut self, block: Block, arm: Block) {
        let insts = std::mem::take(&mut self.function.blocks[arm]).insts;
        self.function.blocks[block].insts.extend(insts);
    }

    fn push(&mut self, block: Block, op: Op, args: &[Value], ty: Type) -> Value {
        let value = self.function.make(op, args, ty, self.function.blocks[block].position);
        self.function.blocks[block].insts.push(value);
        self.is_uniform[value] = args.iter().all(|&arg| self.is_uniform[arg]);
        value
    }

    fn not(&mut self, block: Block, truth: Value) -> Value {
        let one = self.push(block, Op::Const(1), &[], Type::BOOL);
        self.push(block, Op::Binary(Binary::Xor), &[truth, one], Type::BOOL)
    }

    /// One edge that passes what `taken` does where the condition holds, and what `other` does elsewhere.
    fn merge_edges(&mut self, block: Block, condition: Value, taken: &Edge, other: &Edge) -> Edge {
        self.entries[taken.target] -= 1;
        let select = |(&a, &b): (&Value, &Value)| {
            let ty = self.function.type_of(a);
            match self.common_step(a, b) {
                _ if a == b => a,
                Some([x, y, shared]) => {
                    let chosen = self.push(block, Op::Select, &[condition, x, y], ty);
                    let step = self.push(block, Op::Unset, &[chosen, shared], ty);
                    self.function.insts[step] =
                        Inst { args: [chosen, shared][..].into(), ..self.function.insts[a].clone() };
                    step
                }
                None => self.push(block, Op::Select, &[condition, a, b], ty),
            }
        };
        Edge { target: taken.target, args: taken.args.iter().zip(&other.args).map(select).collect() }
    }

    /// `if (c) a; else b;` and `if (c) a;`
    fn join_arms(&mut self, block: Block) -> Option<()> {
        let Terminator::Branch(condition, edges) = self.function.blocks[block].terminator.clone() else { return None };
        if let Some(side) = edges.iter().position(|edge| self.only_discards(edge)) {
            let condition = if side == 0 { condition } else { self.not(block, condition) };
            self.push(block, Op::Shader(ShaderOp::Discard), &[condition], Type::VOID);
            self.entries[edges[side].target] -= 1;
            self.function.blocks[block].terminator = Terminator::Jump(edges[1 - side].clone());
            return Some(());
        }
        let through = |edge: &Edge| match &self.function.blocks[edge.target].terminator {
            Terminator::Jump(onward) => Some((onward.clone(), Some(edge.target), self.cost_of_arm(edge)?)),
            _ => None,
        };
        let ways = edges.each_ref().map(|edge| [Some((edge.clone(), None, 0)), through(edge)]);
        let pairs =
            ways[0].iter().flatten().flat_map(|first| ways[1].iter().flatten().map(move |other| (first, other)));
        let budget = if self.is_uniform[condition] { self.budget.min(UNIFORM_BUDGET) } else { self.budget };
        let (taken, other) = pairs.into_iter().find(|(a, b)| {
            let shared = a.0.args.iter().zip(&b.0.args).filter(|&(&a, &b)| self.common_step(a, b).is_some());
            a.0.target == b.0.target && a.2 + b.2 <= budget + 2 * shared.count()
        })?;
        [taken.1, other.1].into_iter().flatten().for_each(|arm| self.absorb(block, arm));
        self.function.blocks[block].terminator =
            Terminator::Jump(self.merge_edges(block, condition, &taken.0, &other.0));
        Some(())
    }

    fn only_discards(&self, edge: &Edge) -> bool {
        let block = &self.function.blocks[edge.target];
        let discards = |&only: &Value| {
            let inst = &self.function.insts[only];
            inst.op == Op::Shader(ShaderOp::Discard) && self.function.constant(inst.args[0]) == Some(1)
        };
        matches!((&block.terminator, &block.insts[..]), (Terminator::Unreachable, [only]) if discards(only))
    }

    /// `if (a && b)` and `if (a || b)`: two branches in a row that share a target.
    fn join_conditions(&mut self, block: Block) -> Option<()> {
        let Terminator::Branch(first, outer) = self.function.blocks[block].terminator.clone() else { return None };
        let (side, second, inner, shared) = (0..2).find_map(|side| {
            let Terminator::Branch(second, inner) = &self.function.blocks[outer[side].target].terminator else {
                return None;
            };
            let shared = inner.iter().position(|edge| edge.target == outer[1 - side].target)?;
            self.cost_of_arm(&outer[side])
                .filter(|&cost| cost <= self.budget)
                .map(|_| (side, *second, inner.clone(), shared))
        })?;
        self.absorb(block, outer[side].target);
        let goes_in = if side == 0 { first } else { self.not(block, first) };
        let goes_on = if shared == 1 { second } else { self.not(block, second) };
        let both = self.push(block, Op::Binary(Binary::And), &[goes_in, goes_on], Type::BOOL);
        let out = self.merge_edges(block, goes_in, &inner[shared], &outer[1 - side]);
        self.function.blocks[block].terminator = Terminator::Branch(both, [inner[1 - shared].clone(), out]);
        Some(())
    }
}
