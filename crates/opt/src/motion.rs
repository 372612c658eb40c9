//! Code motion: work leaves the loops that do not change it, and sinks into the branches that need it.

use crate::effects::{is_pure, is_speculatable, is_work};
use crate::loops::Loops;
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Block, Function, Op, SecondaryMap, Value};

pub fn place(function: &mut Function) {
    let loops = Loops::new(function);
    hoist(function, &loops);
    sink(function, &loops);
    loops.layout.blocks.iter().for_each(|&block| shorten_lives(function, block));
}

fn hoist(function: &mut Function, loops: &Loops) {
    let mut home = SecondaryMap::with_default(Block::ENTRY);
    for &block in &loops.layout.blocks {
        function.blocks[block].params.iter().for_each(|&param| home[param] = block);
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let (inst, mut target) = (&function.insts[value], block);
            while let Some(number) = loops.innermost(target)
                && is_speculatable(function, inst)
                && inst.args.iter().all(|&arg| !loops.contains(number, home[arg]))
            {
                target = loops.cfg.dominator(loops.blocks(number)[0]);
            }
            home[value] = target;
            function.blocks[target].insts.push(value);
        }
    }
}

fn sink(function: &mut Function, loops: &Loops) {
    let mut needed_in = SecondaryMap::<Value, Option<Block>>::new();
    let need = |needed_in: &mut SecondaryMap<Value, Option<Block>>, value: Value, block: Block| {
        needed_in[value] = Some(needed_in[value].map_or(block, |other| loops.cfg.common_dominator(other, block)));
    };
    // Each block's instructions, last first.
    let mut placed = SecondaryMap::<Block, Vec<Value>>::new();
    for &block in loops.layout.blocks.iter().rev() {
        function.blocks[block].terminator.values().for_each(|value| need(&mut needed_in, value, block));
        for &value in function.blocks[block].insts.iter().rev() {
            let inst = &function.insts[value];
            let mut target = needed_in[value].filter(|_| is_pure(inst)).unwrap_or(block);
            while target != block && loops.innermost(target).is_some_and(|number| !loops.contains(number, block)) {
                target = loops.cfg.dominator(target);
            }
            inst.args.iter().for_each(|&arg| need(&mut needed_in, arg, target));
            placed[target].push(value);
        }
    }
    for &block in &loops.layout.blocks {
        function.blocks[block].insts = placed[block].drain(..).rev().collect();
    }
}

/// Reads each input just before its first use, and writes each output as soon as it is known.
fn shorten_lives(function: &mut Function, block: Block) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    // Instructions are sorted by the place of the one that they follow or precede, and then by their own.
    let mut anchors: rustc_hash::FxHashMap<Value, usize> = insts.iter().copied().zip(0..).collect();
    let follows_operands =
        |value: Value| matches!(function.insts[value].op, Op::Build | Op::Shader(ShaderOp::Output(_)));
    let is_lazy = |value: Value| !is_work(&function.insts[value]) && !follows_operands(value);
    for &value in insts.iter().filter(|&&value| follows_operands(value)) {
        let last = function.insts[value].args.iter().filter_map(|arg| anchors.get(arg)).max();
        anchors.insert(value, last.copied().unwrap_or(anchors[&value]));
    }
    let mut first_use = rustc_hash::FxHashMap::<Value, usize>::default();
    for &value in insts.iter().rev() {
        if is_lazy(value) {
            anchors.insert(value, first_use.get(&value).copied().unwrap_or(insts.len()));
        }
        for &arg in &function.insts[value].args {
            first_use.entry(arg).and_modify(|at| *at = anchors[&value].min(*at)).or_insert(anchors[&value]);
        }
    }
    let mut sorted = insts;
    sorted.sort_by_key(|value| anchors[value]);
    function.blocks[block].insts = sorted;
}
