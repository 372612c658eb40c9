//! Optimising must not change what a function computes, and must remove what a driver would.

use crate::constant::evaluate;
use crate::{Loops, Settings, Trips, optimise};
use kernlens_ir::{
    Binary, Block, Builder, Edge, EntityRef, Function, Module, Op, Predicate, Scalar, SecondaryMap, SlotData, Space,
    Terminator, Type, Value, Variable, verify,
};
use rustc_hash::FxHashMap;

const VARIABLES: u64 = 4;

/// Writes random statements on a private array of words.
struct Writer {
    b: Builder,
    random: fastrand::Rng,
    array: Value,
}

impl Writer {
    fn element(&mut self, counter: Option<Value>) -> Value {
        let index = counter.filter(|_| self.random.bool()).unwrap_or_else(|| self.b.int(self.random.u64(..VARIABLES)));
        let index = self.b.binary_by(Binary::UnsignedRem, index, VARIABLES);
        self.b.offset(self.array, index, 4)
    }

    fn expression(&mut self, depth: u32, counter: Option<Value>) -> Value {
        use Binary::*;
        match self.random.u32(..if depth == 0 { 2 } else { 7 }) {
            0 => self.b.int(self.random.choice([0, 1, 2, 8, 31, 77, u64::MAX]).unwrap()),
            1 => {
                let pointer = self.element(counter);
                self.b.load(pointer, Type::I32, Space::Private, 4)
            }
            2 => {
                let truth = self.condition(depth - 1, counter);
                self.b.cast(truth, Scalar::I32, self.random.bool())
            }
            kind => {
                let scalar = if kind == 3 { Scalar::I64 } else { Scalar::I32 };
                let [x, y] = [(); 2].map(|()| self.expression(depth - 1, counter));
                let [x, y] = [x, y].map(|value| self.b.cast(value, scalar, self.random.bool()));
                let op = self.random.choice([Add, Sub, Mul, And, Or, Xor, ShiftLeft, SignedShiftRight]).unwrap();
                let result = self.b.binary(op, x, y);
                self.b.cast(result, Scalar::I32, false)
            }
        }
    }

    fn condition(&mut self, depth: u32, counter: Option<Value>) -> Value {
        use Predicate::*;
        let scalar = self.random.choice([Scalar::I32, Scalar::I64]).unwrap();
        let [x, y] = [(); 2].map(|()| self.expression(depth, counter));
        let [x, y] = [x, y].map(|value| self.b.cast(value, scalar, self.random.bool()));
        self.b.compare(self.random.choice([Equal, NotEqual, SignedLess, UnsignedLessOrEqual]).unwrap(), x, y)
    }

    fn statements(&mut self, depth: u32, around: Option<(Value, Block)>) {
        let counter = around.map(|(counter, _)| counter);
        for _ in 0..self.random.u32(1..4) {
            let after = self.b.new_block();
            match self.random.u32(..if depth == 0 { 1 } else { 5 }) {
                0 | 1 => {
                    let (pointer, value) = (self.element(counter), self.expression(2, counter));
                    self.b.store(pointer, value, Space::Private, 4);
                }
                2 => {
                    let (header, body) = (self.b.new_block(), self.b.new_block());
                    let (count, zero) = (self.b.function.add_param(header, Type::I32), self.b.int(0));
                    self.b.terminate(Terminator::Jump(Edge { target: header, args: vec![zero] }));
                    self.b.block = header;
                    let goes_on = self.b.compare_with(Predicate::SignedLess, count, self.random.u64(..5));
                    self.b.terminate(Terminator::Branch(goes_on, [Edge::to(body), Edge::to(after)]));
                    self.b.block = body;
                    self.statements(depth - 1, Some((count, after)));
                    let next = self.b.binary_by(Binary::Add, count, 1);
                    self.b.terminate(Terminator::Jump(Edge { target: header, args: vec![next] }));
                    self.b.block = after;
                    continue;
                }
                _ => {
                    let other = around.filter(|_| self.random.bool()).map_or(after, |(_, exit)| exit);
                    for _ in 0..self.random.u32(1..3) {
                        let (condition, then) = (self.condition(1, counter), self.b.new_block());
                        let mut edges = [Edge::to(then), Edge::to(other)];
                        self.random.shuffle(&mut edges);
                        self.b.terminate(Terminator::Branch(condition, edges));
                        self.b.block = then;
                    }
                    self.statements(depth - 1, around);
                }
            }
            self.b.terminate(Terminator::Jump(Edge::to(after)));
            self.b.block = after;
        }
    }
}

fn random_function(seed: u64) -> Function {
    let mut b = Builder::new(Function::declare("f", "f", Type::I32), &[Type::I32]);
    let slot = b.function.slots.push(SlotData::new(4 * VARIABLES, Variable::temporary(None)));
    let array = b.push(Op::Begin(slot), &[], Type::PTR);
    let elements: Vec<_> = (0..VARIABLES).map(|index| b.offset_by(array, 4 * index)).collect();
    for (&pointer, index) in elements.iter().zip(0..) {
        let value = b.binary_by(Binary::Xor, b.function.params()[0], index);
        b.store(pointer, value, Space::Private, 4);
    }
    let mut writer = Writer { b, random: fastrand::Rng::with_seed(seed), array };
    writer.statements(3, None);
    let mut b = writer.b;
    let result = elements.into_iter().fold(b.int(0), |hash, pointer| {
        let (hash, value) = (b.binary_by(Binary::Mul, hash, 31), b.load(pointer, Type::I32, Space::Private, 4));
        b.binary(Binary::Add, hash, value)
    });
    b.terminate(Terminator::Return(Some(result)));
    b.function
}

fn run(function: &Function, argument: u64) -> u64 {
    let (mut values, mut memory) = (SecondaryMap::<Value, u64>::new(), FxHashMap::default());
    let (mut block, mut passed) = (Block::ENTRY, vec![argument]);
    loop {
        let data = &function.blocks[block];
        data.params.iter().zip(passed).for_each(|(&param, arg)| values[param] = arg);
        for &value in &data.insts {
            let inst = &function.insts[value];
            let args: Vec<_> = inst.args.iter().map(|&arg| values[arg]).collect();
            values[value] = match inst.op {
                Op::Const(bits) => bits,
                Op::Unset => 0,
                Op::Begin(slot) => (slot.index() as u64) << 32,
                Op::Offset { scale } => args[0] + args[1] * scale,
                Op::Load(_) => memory[&args[0]],
                Op::Store(_) => memory.insert(args[0], args[1]).unwrap_or(0),
                _ => evaluate(&inst.op, inst.ty.scalar, function.type_of(inst.args[0]).scalar, &args).unwrap(),
            };
        }
        let edge = match &data.terminator {
            Terminator::Return(result) => return values[result.unwrap()],
            Terminator::Jump(edge) => edge,
            other => other.edge_for(values[other.operand().unwrap()]).unwrap(),
        };
        (block, passed) = (edge.target, edge.args.iter().map(|&arg| values[arg]).collect());
    }
}

fn optimised(function: Function, settings: &Settings) -> Function {
    let mut module = Module::default();
    let id = module.functions.push(function);
    module.functions[id] = optimise(&module, id, settings).unwrap();
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    module.functions[id].clone()
}

#[test]
fn random_programs_compute_the_same() {
    for seed in 0..100 {
        let original = random_function(seed);
        let unroll_budget = [0, 40, 300][seed as usize % 3];
        let result = optimised(original.clone(), &Settings { unroll_budget, ..Settings::default() });
        for argument in [0, 1, 77, 0x8000_0002, 0xffff_ffff] {
            assert_eq!(run(&result, argument), run(&original, argument), "seed {seed}\n{original}\n{result}");
        }
    }
}

/// `do sum += x * x + i; while ((i += step) < end)`
fn summing_loop(step: u64, end: u64) -> Function {
    let mut b = Builder::new(Function::declare("f", "f", Type::I32), &[Type::I32]);
    let (x, zero) = (b.function.params()[0], b.int(0));
    let [_, sum] = b.repeat([zero, zero], |b, [count, sum]| {
        let square = b.binary(Binary::Mul, x, x);
        let (term, next) = (b.binary(Binary::Add, square, count), b.binary_by(Binary::Add, count, step));
        (b.compare_with(Predicate::SignedLess, next, end), [next, b.binary(Binary::Add, sum, term)])
    });
    b.terminate(Terminator::Return(Some(sum)));
    b.function
}

#[test]
fn a_short_loop_is_unrolled_and_its_common_product_is_made_once() {
    let function = optimised(summing_loop(1, 4), &Settings::default());
    assert!(Loops::new(&function).layout.loops.is_empty());
    assert_eq!(function.placed().filter(|inst| inst.op == Op::Binary(Binary::Mul)).count(), 1);
    assert_eq!(run(&function, 3), 4 * 9 + 6);
}

#[test]
fn a_long_loop_keeps_its_count_and_loses_its_invariant() {
    for (step, end, repeats) in [(1, 500, 499), (3, 1_000_000, 333_333)] {
        let function = optimised(summing_loop(step, end), &Settings::default());
        let loops = Loops::new(&function);
        assert_eq!(loops.trips(&function, 0), Some(Trips { repeats, is_exact: true }));
        let mut inside = loops.blocks(0).iter().flat_map(|&block| &function.blocks[block].insts);
        assert!(inside.all(|&value| function.insts[value].op != Op::Binary(Binary::Mul)));
    }
}

#[test]
fn a_float_times_zero_is_folded_only_with_relaxed_maths() {
    for relaxed_maths in [false, true] {
        let mut b = Builder::new(Function::declare("f", "f", Type::F32), &[Type::F32]);
        let product = b.binary_by(Binary::FloatMul, b.function.params()[0], 0);
        b.terminate(Terminator::Return(Some(product)));
        let function = optimised(b.function, &Settings { relaxed_maths, ..Settings::default() });
        assert_eq!(function.placed().any(|inst| inst.op == Op::Binary(Binary::FloatMul)), !relaxed_maths);
    }
}
