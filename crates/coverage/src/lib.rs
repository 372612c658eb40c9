//! How often each line of a kernel's source has run, counted in work-items on the code as written.

use kernlens_engine::{Event, Interests, Launch, Observer, Program, Scene};
use kernlens_ir::{Block, FileId, Frame, Function, Kernel, Module, Op, Position, passes};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

pub type Line = (FileId, u32);

/// A file's lines, as the compiler numbers them from 1.
pub fn split_lines(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    text.split_terminator(['\n', '\r']).map(str::to_owned).collect()
}

fn positions(function: &Function, block: Block) -> impl Iterator<Item = Position> {
    let data = &function.blocks[block];
    let insts = data.insts.iter().map(|&value| &function.insts[value]);
    let working = insts.filter(|inst| !matches!(inst.op, Op::Const(_) | Op::Unset | Op::End(_) | Op::PromiseEnd(_)));
    working.map(|inst| inst.position).chain([data.position]).filter(|position| position.is_known())
}

/// The positions of a block, and those of the inlined calls that `entered` does not have yet.
fn with_calls(function: &Function, block: Block, entered: &mut FxHashSet<Frame>) -> Vec<(Line, Frame)> {
    let mut found = Vec::new();
    for position in positions(function, block) {
        let call = |inner: &Position| function.frames[inner.frame].call.filter(|_| entered.insert(inner.frame));
        found.extend(std::iter::successors(Some(position), call).map(|at| ((at.file, at.line), at.frame)));
    }
    found.sort();
    found.dedup();
    found
}

/// The lines that hold code of a kernel or of what it calls. A lone brace is no code.
pub fn lines_of(module: &Module, kernel: &Kernel) -> BTreeSet<Line> {
    let mut lines = BTreeSet::new();
    for (_, function) in passes::prepare(module, kernel.function).unwrap_or_default() {
        let mut entered = FxHashSet::default();
        let placed = function.blocks.keys().flat_map(|block| with_calls(&function, block, &mut entered));
        lines.extend(placed.map(|(line, _)| line).filter(|&(_, number)| number != 0));
    }
    let mut texts = FxHashMap::default();
    lines.retain(|&(file, number)| {
        let text: &Vec<String> = texts.entry(file).or_insert_with(|| split_lines(&module.files[file].text));
        let code = text.get(number as usize - 1).and_then(|line| line.split("//").next());
        code.is_none_or(|code| !matches!(code.trim_matches([' ', '\t', '{', '}', ';']), "" | "else"))
    });
    lines
}

struct Visited {
    runs: u64,
    /// By their function's address as well, since frames are numbered within a function.
    function: usize,
    lines: Vec<(Line, Frame)>,
}

#[derive(Default)]
pub struct Coverage {
    /// By the address of the block.
    blocks: FxHashMap<usize, Visited>,
    entered: FxHashMap<usize, FxHashSet<Frame>>,
    /// Of the launches that have ended.
    pub executions: BTreeMap<Line, u64>,
}

impl Observer for Coverage {
    fn interests(&self) -> Interests {
        Interests { sums: true, ..Interests::default() }
    }

    fn begin(&mut self, _: &Program, _: &Launch) {}

    fn notice(&mut self, event: Event, _: &Scene) {
        let Event::Sum { function, block, sum } = event else { return };
        let visit = || {
            let address = std::ptr::from_ref(function).addr();
            let lines = with_calls(function, block, self.entered.entry(address).or_default());
            Visited { runs: 0, function: address, lines }
        };
        let address = std::ptr::from_ref(&function.blocks[block]).addr();
        self.blocks.entry(address).or_insert_with(visit).runs += sum.lanes;
    }

    /// A line has run as often as its busiest block, in each inlined copy.
    fn end(&mut self, _: &Program, _: &Launch) {
        let mut copies = FxHashMap::<_, u64>::default();
        for (_, visited) in self.blocks.drain() {
            for (line, frame) in visited.lines {
                let most = copies.entry((line, visited.function, frame)).or_default();
                *most = visited.runs.max(*most);
            }
        }
        self.entered.clear();
        copies.into_iter().for_each(|((line, ..), runs)| *self.executions.entry(line).or_default() += runs);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_line_ending_ends_one_line() {
        assert_eq!(super::split_lines("\u{feff}a\r\nb\rc\n\nd".as_bytes()), ["a", "b", "c", "", "d"]);
    }
}
