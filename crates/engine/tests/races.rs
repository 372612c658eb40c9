//! Holds the race detector against a plain check of all pairs of accesses, on random kernels.

use kernlens_engine::{Argument, Buffer, BufferView, Contents, Control, Launch, Limits, NdRange, Program, Settings};
use kernlens_evidence::{Checks, Fault, Kind};
use kernlens_ir::builtin::{Builtin, Query};
use kernlens_ir::*;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Read,
    Write,
    Atomic,
}

/// `(((global * id + local * local_id + round * loop_counter + constant) * scramble) % modulus`
#[derive(Clone, Copy, Debug)]
struct Formula {
    global: u64,
    local: u64,
    round: u64,
    constant: u64,
    scramble: u64,
    modulus: u64,
}

#[derive(Debug)]
enum Statement {
    Barrier {
        flags: u64,
    },
    /// Made where `guard` is zero, at element `index`.
    Access {
        verb: Verb,
        space: Space,
        scalar: Scalar,
        guard: Formula,
        index: Formula,
        value: Formula,
    },
}

#[derive(Debug)]
struct Sample {
    groups: u64,
    group_size: u64,
    rounds: u64,
    statements: Vec<Statement>,
}

const BYTES: u64 = 1 << 13;

impl Formula {
    fn at(&self, global: u64, local: u64, round: u64) -> u64 {
        (self.global * global + self.local * local + self.round * round + self.constant) * self.scramble % self.modulus
    }

    fn build(&self, b: &mut Builder, variables: [Value; 3]) -> Value {
        let mut sum = b.long(self.constant);
        for (variable, factor) in variables.into_iter().zip([self.global, self.local, self.round]) {
            let factor = b.long(factor);
            let term = b.binary(Binary::Mul, variable, factor);
            sum = b.binary(Binary::Add, sum, term);
        }
        let (scramble, modulus) = (b.long(self.scramble), b.long(self.modulus));
        let scrambled = b.binary(Binary::Mul, sum, scramble);
        b.binary(Binary::UnsignedRem, scrambled, modulus)
    }
}

/// Most samples are close to correct, with a few accesses that stray, since that is where a filter could go wrong.
fn sample(random: &mut fastrand::Rng) -> Sample {
    let (stride, stray) = (random.u64(1..5), random.u8(2..12));
    let statement = |_| {
        if random.u8(..4) == 0 {
            return Statement::Barrier { flags: random.u64(..4) };
        }
        let verb = [Verb::Read, Verb::Write, Verb::Write, Verb::Atomic][random.usize(..4)];
        let space = if random.bool() { Space::Local } else { Space::Global };
        let mut pick = |usual: u64, others: &[u64]| {
            if random.u8(..stray) == 0 { others[random.usize(..others.len())] } else { usual }
        };
        let bits = if verb == Verb::Atomic { 32 } else { pick(32, &[8, 16, 64]) };
        let none = Formula { global: 0, local: 0, round: 0, constant: 0, scramble: 1, modulus: 1 };
        let index = Formula {
            global: pick(stride * 32 / bits.min(32), &[0, 1, 2]),
            local: pick(0, &[1, 3]),
            round: pick(0, &[1, 2, 256]),
            constant: pick(0, &[1, 2, 3, 9, 64]),
            scramble: pick(1, &[5, 1021]),
            modulus: pick(BYTES * 8 / bits, &[1, 3, 16, 61]),
        };
        let guard = Formula {
            global: 1,
            round: pick(0, &[1]),
            constant: pick(0, &[1, 2]),
            modulus: pick(1, &[2, 3, 7, 1000]),
            ..none
        };
        let value = Formula {
            global: pick(1, &[0]),
            round: pick(0, &[1]),
            constant: pick(7, &[0x107]),
            modulus: pick(1 << 16, &[1, 2]),
            ..none
        };
        Statement::Access { verb, space, scalar: Scalar::integer(bits as u32).unwrap(), guard, index, value }
    };
    let statements = (0..6).map(statement).collect();
    Sample {
        groups: random.u64(1..6),
        group_size: [1, 2, 5, 16, 24][random.usize(..5)],
        rounds: random.u64(1..4),
        statements,
    }
}

/// Each statement stands on the line of its number.
fn module(sample: &Sample) -> Module {
    let mut spaces: Vec<_> = sample
        .statements
        .iter()
        .filter_map(|statement| if let Statement::Access { space, .. } = statement { Some(*space) } else { None })
        .collect();
    spaces.retain(|&space| space == Space::Local);
    let spaces = [Space::Global].into_iter().chain(spaces.first().copied()).collect::<Vec<_>>();
    let mut b = Builder::new(Function::declare("k", "k", Type::VOID), &vec![Type::PTR; spaces.len()]);
    let (zero, first) = (b.int(0), b.long(0));
    let [global, local] =
        [Query::GlobalId, Query::LocalId].map(|query| b.builtin(Builtin::Query(query), &[zero], Type::I64));
    let (header, exit) = (b.new_block(), b.new_block());
    let round = b.function.add_param(header, Type::I64);
    b.terminate(Terminator::Jump(Edge { target: header, args: vec![first] }));
    b.block = header;
    for (statement, line) in sample.statements.iter().zip(1..) {
        b.position = Position { line, ..Position::UNKNOWN };
        let &Statement::Access { verb, space, scalar, guard, index, value } = statement else {
            let Statement::Barrier { flags } = *statement else { unreachable!() };
            let args = [b.int(flags), b.int(scope::WORK_GROUP)];
            b.push(Op::Barrier(Group::WorkGroup), &args, Type::VOID);
            continue;
        };
        let [guard, index, value] = [guard, index, value].map(|formula| formula.build(&mut b, [global, local, round]));
        let is_made = b.compare(Predicate::Equal, guard, first);
        b.when(is_made, |b| {
            let pointer =
                b.offset(b.function.params()[usize::from(space == Space::Local)], index, scalar.bytes().into());
            let (value, device) = (b.cast(value, scalar, false), b.int(scope::DEVICE));
            match verb {
                Verb::Read => _ = b.load(pointer, Type::of(scalar), space, scalar.bytes()),
                Verb::Write => b.store(pointer, value, space, scalar.bytes()),
                Verb::Atomic => {
                    b.push(Op::Atomic(Atomic::Combine(Combine::Add)), &[pointer, zero, device, value], Type::I32);
                }
            }
        });
    }
    let (one, rounds) = (b.long(1), b.long(sample.rounds));
    let next = b.binary(Binary::Add, round, one);
    let goes_on = b.compare(Predicate::UnsignedLess, next, rounds);
    b.terminate(Terminator::Branch(goes_on, [Edge { target: header, args: vec![next] }, Edge::to(exit)]));
    b.block = exit;
    b.terminate(Terminator::Return(None));

    let mut module = Module::default();
    module.files.push(SourceFile { path: "k.cl".into(), text: Vec::new() });
    let parameters =
        spaces.iter().map(|&space| Parameter::new(Variable::temporary(None), ParameterKind::Pointer(space))).collect();
    let function = module.functions.push(b.function);
    module.kernels.push(Kernel::new("k", function, parameters));
    verify(&module).unwrap();
    module
}

fn detected(sample: &Sample, checks: Checks) -> BTreeSet<[u32; 2]> {
    let program = Program::new(module(sample));
    let buffer = Arc::new(Buffer::new(BYTES, Contents::Zero).unwrap());
    let range = NdRange {
        dimensions: 1,
        global: [sample.groups * sample.group_size, 1, 1],
        local: [sample.group_size, 1, 1],
        offset: [0; 3],
    };
    let launch = Launch {
        kernel: &program.module.kernels[0],
        range,
        reachable: &[],
        arguments: &[Argument::Buffer(BufferView::whole(buffer)), Argument::Local(BYTES)],
    };
    let outcome = program.run(&launch, &Settings::new(checks, Limits::default(), 1), &Control::default()).unwrap();
    let lines = |evidence: &kernlens_evidence::Evidence| {
        let Fault::Race(race) = &evidence.fault else { panic!("{evidence:?}") };
        let (a, b) = (evidence.place[0].line, race.other_place[0].line);
        [a.min(b), a.max(b)]
    };
    outcome.evidence.iter().map(lines).collect()
}

#[derive(Clone, Copy)]
struct Touch {
    line: u32,
    verb: Verb,
    item: u64,
    interval: u32,
    byte: u8,
}

fn all_pairs(sample: &Sample, checks: Checks) -> BTreeSet<[u32; 2]> {
    let mut touches = std::collections::BTreeMap::<_, Vec<Touch>>::new();
    for item in 0..sample.groups * sample.group_size {
        let (group, local, mut intervals) = (item / sample.group_size, item % sample.group_size, [0; 2]);
        for (round, (statement, line)) in
            (0..sample.rounds).flat_map(|round| sample.statements.iter().zip(1..).map(move |step| (round, step)))
        {
            match *statement {
                Statement::Barrier { flags } => {
                    intervals = [intervals[0] + (flags as u32 & 1), intervals[1] + (flags as u32 >> 1)]
                }
                Statement::Access { verb, space, scalar, guard, index, value } if guard.at(item, local, round) == 0 => {
                    let (start, interval) = (
                        index.at(item, local, round) * u64::from(scalar.bytes()),
                        intervals[usize::from(space == Space::Global)],
                    );
                    for (offset, &byte) in
                        (start..).zip(&value.at(item, local, round).to_le_bytes()[..scalar.bytes() as usize])
                    {
                        touches.entry(((space == Space::Local).then_some(group), offset)).or_default().push(Touch {
                            line,
                            verb,
                            item,
                            interval,
                            byte,
                        });
                    }
                }
                Statement::Access { .. } => {}
            }
        }
    }
    let race = |(a, b): &(&Touch, &Touch)| {
        let is_ordered =
            a.item == b.item || (a.item / sample.group_size == b.item / sample.group_size && a.interval != b.interval);
        let commute = a.verb == b.verb && (a.verb != Verb::Write || (a.byte == b.byte && !checks.uniform_writes));
        !is_ordered && !commute
    };
    let pairs = touches.values().flat_map(|same| same.iter().flat_map(move |a| same.iter().map(move |b| (a, b))));
    pairs.filter(race).map(|(a, b)| [a.line.min(b.line), a.line.max(b.line)]).collect()
}

#[test]
fn exactly_the_pairs_of_lines_that_race_are_reported() {
    let samples = std::env::var("KERNLENS_SAMPLES").map_or(3000, |count| count.parse().unwrap());
    let mut racy = 0;
    for seed in 0..samples {
        let sample = sample(&mut fastrand::Rng::with_seed(seed));
        let mut checks = Checks::NONE.with(Kind::DataRace, true);
        checks.uniform_writes = seed % 5 == 0;
        let wanted = all_pairs(&sample, checks);
        assert_eq!(detected(&sample, checks), wanted, "seed {seed}: {sample:#?}");
        racy += u64::from(!wanted.is_empty());
    }
    assert!((samples / 5..samples * 4 / 5).contains(&racy), "{racy} of {samples} samples race");
}
