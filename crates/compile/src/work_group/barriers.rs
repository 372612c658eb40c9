//! Turns a kernel with barriers into a step that returns at each one, and can be called to go on from there.

use super::BARRIER;
use crate::llvm_text::{Block, Function, Module, instruction};
use instruction::{address, opcode, operands, value_of};
use std::collections::{BTreeMap, BTreeSet};

const SUSPEND: &str = "__kernlens_suspend";

/// What a step returns when its work-item has ended. It is the greatest state.
pub const FINISHED: &str = "-1";

/// What each work-item keeps between steps.
pub struct Frame {
    /// A step takes one array for each, after the kernel's own parameters, the item's index and its state.
    pub slots: Vec<Slot>,
    /// A state is 0 for the start, or the number of a barrier.
    pub barriers: usize,
}

pub struct Slot {
    ty: String,
    pub alignment: u64,
}

impl Slot {
    /// Instructions that leave the distance between two work-items' copies in `name`.
    pub fn stride(&self, name: &str) -> Vec<String> {
        vec![
            format!("{name}.end = getelementptr {}, ptr null, i64 1", self.ty),
            format!("{name}.size = ptrtoint ptr {name}.end to i64"),
            format!("{name}.over = add i64 {name}.size, {}", self.alignment - 1),
            format!("{name} = and i64 {name}.over, -{}", self.alignment),
        ]
    }
}

/// Arranges that inlining brings every barrier into its kernel, at the end of a block.
pub fn expose(module: &mut Module, waiting: &BTreeSet<String>, kernels: &[String]) {
    module.append(&format!(
        "declare i1 @{SUSPEND}()
        define internal void @{BARRIER}() {{
            %resumed = call i1 @{SUSPEND}()
            br i1 %resumed, label %after, label %never
        after:
            ret void
        never:
            unreachable
        }}"
    ));
    for function in module.functions.iter_mut().filter(|function| waiting.contains(&function.name)) {
        if !kernels.contains(&function.name) {
            function.set_inlined(true);
            function.set_linkage("internal");
        }
        function.lines_mut().for_each(|line| *line = line.replace(") noinline", ")"));
    }
}

/// Every value that crosses a block must already be in a variable, and have a name.
pub fn cut(step: &mut Function) -> Frame {
    for block in &mut step.blocks {
        block.lines.retain(|line| !instruction::callee(line).is_some_and(|it| it.starts_with("llvm.lifetime")));
    }
    let variables: BTreeMap<_, _> = step.definitions().into_iter().filter(|(_, it)| opcode(it) == "alloca").collect();
    let is_stop = |block: &Block| block.lines.iter().any(|line| instruction::callee(line) == Some(SUSPEND));
    let stops: Vec<_> = (0..step.blocks.len()).filter(|&block| is_stop(&step.blocks[block])).collect();
    let live = liveness(step, &variables);
    let successors = step.successors();

    let mut start = Block { label: "step.start".into(), lines: Vec::new() };
    let mut frame = Frame { slots: Vec::new(), barriers: stops.len() };
    let mut homes = BTreeMap::new();
    step.params.extend(["i64 %step.index", "i32 %step.state"].map(str::to_owned));
    for (name, made) in &variables {
        let parts = operands(made);
        let alignment = parts.iter().find_map(|part| part.strip_prefix("align ")?.parse().ok()).unwrap_or(8);
        let slot = Slot { ty: parts[0].to_owned(), alignment };
        // A variable whose address is taken lives in the frame. Any other is copied there while it is needed.
        let blocks = live.get(name.as_str());
        start.lines.extend(blocks.map(|_| made.clone()));
        if blocks.is_some_and(|blocks| !stops.iter().any(|&stop| blocks.contains(&successors[stop][0]))) {
            continue;
        }
        let array = format!("%step.array{}", frame.slots.len());
        let home = if blocks.is_some() { format!("{array}.home") } else { name.clone() };
        start.lines.extend(slot.stride(&format!("{array}.stride")));
        start.lines.push(format!("{array}.offset = mul nuw nsw i64 {array}.stride, %step.index"));
        start.lines.push(format!("{home} = getelementptr inbounds i8, ptr {array}, i64 {array}.offset"));
        step.params.push(format!("ptr {array}"));
        homes.extend(blocks.map(|blocks| (name, (home, slot.ty.clone(), blocks))));
        frame.slots.push(slot);
    }

    for block in &mut step.blocks {
        block.lines.retain(|line| opcode(line) != "alloca");
        for line in block.lines.iter_mut().filter(|line| opcode(line) == "ret") {
            *line = line.replacen("void", &format!("i32 {FINISHED}"), 1);
        }
    }
    let mut cases = String::new();
    for (state, &stop) in (1..).zip(&stops) {
        let after = successors[stop][0];
        let mut resume = Block { label: format!("step.resume{state}"), lines: Vec::new() };
        let lines = &mut step.blocks[stop].lines;
        lines.truncate(lines.len() - 2);
        for (name, (home, ty, _)) in homes.iter().filter(|(_, (.., blocks))| blocks.contains(&after)) {
            let copy = |way, from, to| {
                [
                    format!("{home}.{way}{state} = load {ty}, ptr {from}"),
                    format!("store {ty} {home}.{way}{state}, ptr {to}"),
                ]
            };
            lines.extend(copy("saved", *name, home));
            resume.lines.extend(copy("restored", home, *name));
        }
        lines.push(format!("ret i32 {state}"));
        resume.lines.push(format!("br label %{}", step.blocks[after].label));
        cases += &format!(" i32 {state}, label %{}", resume.label);
        step.blocks.push(resume);
    }
    start.lines.push(format!("switch i32 %step.state, label %{} [{cases} ]", step.blocks[0].label));
    step.blocks.insert(0, start);
    step.lead = step.lead.replace("void", "i32");
    frame
}

/// For each variable that is only loaded and stored whole, the blocks at whose start its value is still needed.
fn liveness<'a>(step: &Function, variables: &'a BTreeMap<String, String>) -> BTreeMap<&'a str, BTreeSet<usize>> {
    // By block, whether the first access reads.
    let mut first: BTreeMap<_, _> = variables.keys().map(|name| (name.as_str(), BTreeMap::new())).collect();
    for (block, line) in step.blocks.iter().enumerate().flat_map(|(at, it)| it.lines.iter().map(move |line| (at, line)))
    {
        let (operation, pointer) = (opcode(line), address(line).map(value_of));
        for name in instruction::names(line, '%').filter(|name| operation != "alloca" && variables.contains_key(*name))
        {
            let (accessed, ty) = (operands(line)[0], operands(&variables[name])[0]);
            let is_whole = match operation {
                "load" => accessed == ty,
                "store" => instruction::type_of(accessed) == ty && value_of(accessed) != name,
                _ => false,
            };
            match first.get_mut(name) {
                Some(blocks) if is_whole && pointer == Some(name) => {
                    _ = blocks.entry(block).or_insert(operation == "load")
                }
                _ => _ = first.remove(name),
            }
        }
    }
    let predecessors = step.predecessors();
    let spread = |accesses: BTreeMap<usize, bool>| {
        let mut waiting: Vec<_> = accesses.iter().filter(|(_, reads)| **reads).map(|(&block, _)| block).collect();
        let mut live = BTreeSet::new();
        while let Some(block) = waiting.pop() {
            if live.insert(block) {
                waiting.extend(predecessors[block].iter().filter(|before| !accesses.contains_key(before)));
            }
        }
        live
    };
    first.into_iter().map(|(name, accesses)| (name, spread(accesses))).collect()
}
