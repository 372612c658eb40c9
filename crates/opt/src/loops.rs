//! A function's loops, and how often those with constant bounds run.

use crate::constant::evaluate;
use kernlens_ir::{Binary, Block, Cfg, Edge, Function, Layout, Op, Predicate, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashMap;

/// Up to this many rounds are counted by running the loop's test. Longer loops must count in even steps.
const SIMULATED_ROUNDS: u64 = 1024;
/// How deep an expression that decides a loop may be.
const TEST_DEPTH: u32 = 12;

/// Each loop must have one edge back to its header.
pub struct Loops {
    pub cfg: Cfg,
    pub layout: Layout,
    /// Where each block stands in the layout.
    pub index: SecondaryMap<Block, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trips {
    /// The most times that the loop goes back to its header.
    pub repeats: u64,
    /// Whether nothing can end it earlier.
    pub is_exact: bool,
}

type State = FxHashMap<Value, Option<u64>>;

impl Loops {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let layout = Layout::new(&cfg);
        let mut index = SecondaryMap::with_default(usize::MAX);
        layout.blocks.iter().enumerate().for_each(|(at, &block)| index[block] = at);
        Self { cfg, layout, index }
    }

    pub fn blocks(&self, number: usize) -> &[Block] {
        &self.layout.blocks[self.layout.loops[number].first..=self.layout.loops[number].last]
    }

    pub fn contains(&self, number: usize, block: Block) -> bool {
        self.layout.loops[number].contains(self.index[block])
    }

    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.layout.innermost[self.index[block]]
    }

    /// The block that jumps back to the header.
    pub fn latch(&self, number: usize) -> Block {
        *self.cfg.predecessors[self.blocks(number)[0]].last().expect("a header has an edge back to it")
    }

    /// The blocks from which an edge leaves the loop.
    pub fn exits<'a>(&'a self, function: &'a Function, number: usize) -> impl Iterator<Item = Block> + 'a {
        let leaves = move |edge: &Edge| !self.contains(number, edge.target);
        self.blocks(number)
            .iter()
            .copied()
            .filter(move |&block| function.blocks[block].terminator.edges().iter().any(leaves))
    }

    pub fn trips(&self, function: &Function, number: usize) -> Option<Trips> {
        let (header, latch) = (self.blocks(number)[0], self.latch(number));
        let into_header = |from: Block| function.blocks[from].terminator.edges().iter().filter(|e| e.target == header);
        let entries = self.cfg.predecessors[header].iter().filter(|&&from| from != latch);
        let entries: Vec<_> = entries.flat_map(|&from| into_header(from)).collect();
        let back = into_header(latch).next()?;
        // A latch that was put on a branch's edge only hands values on.
        let handed = |value: Value| match self.cfg.predecessors[latch][..] {
            [from] => {
                let at = function.blocks[latch].params.iter().position(|&param| param == value)?;
                Some(function.blocks[from].terminator.edges().iter().find(|edge| edge.target == latch)?.args[at])
            }
            _ => None,
        };
        let counters = function.blocks[header].params.iter().enumerate().filter_map(|(at, &param)| {
            let first = entries.first()?.args[at];
            let start = function.constant(first).filter(|_| entries.iter().all(|edge| edge.args[at] == first))?;
            Some(Counter { param, start, next: handed(back.args[at]).unwrap_or(back.args[at]) })
        });
        let counters: Vec<_> = counters.collect();
        let bounds = self.exits(function, number).filter(|&exit| self.cfg.dominates(exit, latch)).filter_map(|exit| {
            let Terminator::Branch(condition, edges) = &function.blocks[exit].terminator else { return None };
            let test = Test { function, condition: *condition, stays_if: self.contains(number, edges[0].target) };
            test.simulate(&counters).or_else(|| test.solve(&counters))
        });
        Some(Trips { repeats: bounds.min()?, is_exact: self.exits(function, number).count() == 1 })
    }
}

/// A parameter of a header that starts as a constant.
struct Counter {
    param: Value,
    start: u64,
    next: Value,
}

struct Test<'a> {
    function: &'a Function,
    condition: Value,
    stays_if: bool,
}

impl Test<'_> {
    fn value(&self, value: Value, state: &mut State, depth: u32) -> Option<u64> {
        if let Some(known) = self.function.constant(value).map(Some).or(state.get(&value).copied()) {
            return known;
        }
        let inst = &self.function.insts[value];
        let operand = self.function.type_of(*inst.args.first().filter(|_| depth > 0)?);
        let args: Option<Vec<_>> = inst.args.iter().map(|&arg| self.value(arg, state, depth - 1)).collect();
        let result = args.and_then(|args| evaluate(&inst.op, inst.ty.scalar, operand.scalar, &args));
        state.insert(value, result);
        result
    }

    fn stays(&self, state: &mut State) -> Option<bool> {
        Some((self.value(self.condition, state, TEST_DEPTH)? != 0) == self.stays_if)
    }

    fn simulate(&self, counters: &[Counter]) -> Option<u64> {
        let mut state: State = counters.iter().map(|counter| (counter.param, Some(counter.start))).collect();
        for round in 0..=SIMULATED_ROUNDS {
            if !self.stays(&mut state)? {
                return Some(round);
            }
            let step = |counter: &Counter| (counter.param, self.value(counter.next, &mut state, TEST_DEPTH));
            state = counters.iter().map(step).collect();
        }
        None
    }

    /// Bisects for the end of a loop that compares an evenly stepped counter with a constant.
    fn solve(&self, counters: &[Counter]) -> Option<u64> {
        let test = &self.function.insts[self.condition];
        let Op::Compare(predicate) = test.op else { return None };
        if predicate.is_float() || matches!(predicate, Predicate::Equal | Predicate::NotEqual) {
            return None;
        }
        let is_tested = |counter: &&Counter| test.args.iter().any(|&arg| arg == counter.param || arg == counter.next);
        let counter = counters.iter().find(is_tested)?;
        let next = &self.function.insts[counter.next];
        if !matches!(next.op, Op::Binary(Binary::Add | Binary::SignedAdd)) || next.args[0] != counter.param {
            return None;
        }
        let (scalar, step) = (next.ty.scalar, self.function.constant(next.args[1])?);
        let stays = |round: u64| {
            let bits = counter.start.wrapping_add(round.wrapping_mul(step)) & scalar.ones();
            self.stays(&mut State::from_iter([(counter.param, Some(bits))]))
        };
        let most = (scalar.ones() >> 2).checked_div(scalar.signed(step).unsigned_abs())?;
        let mut high = SIMULATED_ROUNDS;
        while stays(high)? {
            high = Some(high * 2).filter(|&high| high <= most)?;
        }
        let mut low = high / 2;
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if stays(middle)? { &mut low } else { &mut high }) = middle;
        }
        Some(high)
    }
}
