//! The passes must not change what a function computes, whatever its control flow.

use super::prepare;
use crate::{
    Binary, Block, Builder, Cfg, Edge, Function, Layout, Module, Op, Predicate, SlotData, Space, Terminator, Type,
    Variable, verify,
};
use cranelift_entity::{EntityRef, SecondaryMap};

/// A function that scrambles a few variables while it jumps between random blocks, until a counter runs out.
fn random_function(random: &mut fastrand::Rng) -> Function {
    let mut b = Builder::new(Function::declare("f", "f", Type::I32), &[Type::I32]);
    let variables: Vec<_> = (0..4)
        .map(|_| {
            let slot = b.function.slots.push(SlotData::new(4, Variable::temporary(None)));
            let pointer = b.push(Op::Begin(slot), &[], Type::PTR);
            b.store(pointer, b.function.params()[0], Space::Private, 4);
            pointer
        })
        .collect();
    let blocks: Vec<_> = (0..random.usize(1..9)).map(|_| b.new_block()).collect();
    let exit = b.new_block();
    b.terminate(Terminator::Jump(Edge::to(blocks[0])));
    for &block in &blocks {
        b.block = block;
        let [target, source] = [(); 2].map(|()| variables[random.usize(1..4)]);
        let (old, step, one) = (b.load(source, Type::I32, Space::Private, 4), b.int(random.u64(..)), b.int(1));
        let new = b.binary(Binary::Add, old, step);
        b.store(target, new, Space::Private, 4);
        let counter = b.load(variables[0], Type::I32, Space::Private, 4);
        let left = b.binary(Binary::Sub, counter, one);
        b.store(variables[0], left, Space::Private, 4);
        let (done, onward) = (b.compare(Predicate::UnsignedLess, left, one), b.new_block());
        b.terminate(Terminator::Branch(done, [Edge::to(exit), Edge::to(onward)]));
        b.block = onward;
        let turn = b.compare(Predicate::UnsignedLess, new, step);
        b.terminate(Terminator::Branch(turn, [(); 2].map(|()| Edge::to(blocks[random.usize(..blocks.len())]))));
    }
    b.block = exit;
    let result = b.load(variables[1], Type::I32, Space::Private, 4);
    b.terminate(Terminator::Return(Some(result)));
    b.function
}

fn evaluate(function: &Function, argument: u32) -> u32 {
    let (mut values, mut memory) = (SecondaryMap::new(), [0; 4]);
    let (mut block, mut args) = (Block::ENTRY, vec![argument]);
    loop {
        let data = &function.blocks[block];
        data.params.iter().zip(args).for_each(|(&param, arg)| values[param] = arg);
        for &value in &data.insts {
            let inst = &function.insts[value];
            let arg = |index: usize| values[inst.args[index]];
            values[value] = match inst.op {
                Op::Const(bits) => bits as u32,
                Op::Unset => 0,
                Op::Read { .. } => arg(0),
                Op::Begin(slot) => slot.index() as u32,
                Op::Load(_) => memory[arg(0) as usize],
                Op::Store(_) => std::mem::replace(&mut memory[arg(0) as usize], arg(1)),
                Op::Binary(Binary::Add) => arg(0).wrapping_add(arg(1)),
                Op::Binary(Binary::Sub) => arg(0).wrapping_sub(arg(1)),
                Op::Compare(_) => u32::from(arg(0) < arg(1)),
                ref other => panic!("unexpected {other:?}"),
            };
        }
        let edge = match &data.terminator {
            Terminator::Return(result) => return values[result.unwrap()],
            Terminator::Jump(edge) => edge,
            other => other.edge_for(values[other.operand().unwrap()].into()).unwrap(),
        };
        (block, args) = (edge.target, edge.args.iter().map(|&arg| values[arg]).collect());
    }
}

#[test]
fn random_jumps_compute_the_same_and_lay_out_as_nested_loops() {
    for seed in 0..500 {
        let mut module = Module::default();
        let id = module.functions.push(random_function(&mut fastrand::Rng::with_seed(seed)));
        verify(&module).unwrap();
        let prepared = prepare(&module, id).unwrap().remove(0).1;
        let original = std::mem::replace(&mut module.functions[id], prepared.clone());
        verify(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(!prepared.placed().any(|inst| matches!(inst.op, Op::Load(_))), "seed {seed}");
        for argument in [1, 7, 40] {
            assert_eq!(evaluate(&prepared, argument), evaluate(&original, argument), "seed {seed}");
        }

        let layout = Layout::new(&Cfg::new(&prepared));
        for (from, &block) in layout.blocks.iter().enumerate() {
            for edge in prepared.blocks[block].terminator.edges() {
                let to = layout.blocks.iter().position(|&block| block == edge.target).unwrap();
                let closes_loop = layout.loops.iter().any(|found| (found.first, found.last) == (to, from));
                let enters_midway = layout.loops.iter().any(|l| l.contains(to) && !l.contains(from) && to != l.first);
                assert!((to > from || closes_loop) && !enters_midway, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_variable_whose_size_passes_the_signed_range_stays_in_memory() {
    let mut b = Builder::new(Function::declare("f", "f", Type::I32), &[]);
    let slot = b.function.slots.push(SlotData::new(1 << 63, Variable::temporary(None)));
    let pointer = b.push(Op::Begin(slot), &[], Type::PTR);
    let value = b.load(pointer, Type::I32, Space::Private, 4);
    b.terminate(Terminator::Return(Some(value)));
    let mut module = Module::default();
    let id = module.functions.push(b.function);
    let (_, prepared) = prepare(&module, id).unwrap().pop().unwrap();
    assert!(prepared.placed().any(|inst| matches!(inst.op, Op::Load(_))));
}
