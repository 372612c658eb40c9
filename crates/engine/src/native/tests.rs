//! Machine code must give what the machine would, or stop.

use super::*;
use crate::memory::{Private, Unset, ones};
use crate::plan::{Compute, Edge, Motion, Preset, Reg, Request, Step};
use crate::{Buffer, Contents};
use cranelift_entity::EntityRef;
use kernlens_evidence::Access;
use kernlens_ir::Space;
use kernlens_ir::builtin::Math;
use kernlens_lanes::{Active, Cast, FloatOp, Geometry, IntOp, Isa, Mask, Operation, Registers, Shape, Width};
use strum::IntoEnumIterator;

/// A loop of one step. `None` where no code is made.
fn alone(step: Step) -> Option<Loop> {
    let back = Edge { target: 0, moves: Box::default(), merges_with: 0..=0 };
    Loop::new(&[step, Step::Repeat(back, 0, Box::default())], 0..=1)
}

/// The value of register 3 after one round, unless the code stops before its step.
fn one_round(code: &Loop, inputs: [u64; 4], window: Option<Window>) -> Option<u64> {
    let mut values: Vec<_> = code.registers.iter().map(|register| inputs[register.index()]).collect();
    let open = window.map(|window| (1, window));
    let stop = Windows::default().with_open(open, |windows| code.run(0, &mut values, windows, &mut 1));
    (stop == 1).then(|| values[code.registers.iter().position(|register| register.index() == 3).unwrap()])
}

fn awkward(random: &mut fastrand::Rng, width: Width) -> u64 {
    let bits = match random.u8(..4) {
        0 => random.u64(..),
        1 => (1u64 << random.u32(..width.bits())).wrapping_add_signed(random.i64(-1..2)),
        2 if width == Width::Wide => f64::from(random.i8(..)).to_bits(),
        2 => f32::from(random.i8(..)).to_bits().into(),
        _ => random.i64(-3..70) as u64,
    };
    bits & width.ones()
}

#[test]
fn each_operation_agrees_with_its_primitive() {
    use Width::{Narrow, Wide};
    let mut operations = vec![
        (Operation::Cast(Cast::Truncate), [Wide; 3]),
        (Operation::Cast(Cast::SignExtend), [Narrow; 3]),
        (Operation::Cast(Cast::ZeroExtend), [Narrow; 3]),
        (Operation::Cast(Cast::SingleToDouble), [Narrow; 3]),
    ];
    for width in [Narrow, Wide] {
        operations.extend(IntOp::iter().map(|op| match op {
            IntOp::Select => (Operation::Int(op, width), [Narrow, width, width]),
            IntOp::SignedIndex | IntOp::UnsignedIndex => (Operation::Int(op, width), [Wide, width, Wide]),
            _ => (Operation::Int(op, width), [width; 3]),
        }));
        operations.extend(FloatOp::iter().map(|op| (Operation::Float(op, width), [width; 3])));
        operations.extend([Math::Fma, Math::Pow].map(|function| (Operation::Math(function, width), [width; 3])));
    }
    let mut random = fastrand::Rng::with_seed(3);
    for (operation, widths) in operations {
        let Some(code) = alone(Step::Compute(Compute::new(operation, Reg::new(3), [0, 1, 2].map(Reg::new), 0))) else {
            return eprintln!("skipped: no machine code is made here");
        };
        // Which NaN comes of two is left open.
        let plain = |bits: u64| match (operation, operation.output()) {
            (Operation::Int(..), _) => bits,
            (_, Narrow) if f32::from_bits(bits as u32).is_nan() => bits >> 32,
            (_, Wide) if f64::from_bits(bits).is_nan() => 1,
            _ => bits,
        };
        for _ in 0..2000 {
            let [a, b, c] = widths.map(|width| awkward(&mut random, width));
            let (wanted, faults) = (operation.primitive().scalar)(a, b, c);
            let got = one_round(&code, [a, b, c, 0], None).map(plain);
            assert_eq!(got, (!faults).then_some(plain(wanted)), "{operation:?}({a:#x}, {b:#x}, {c:#x})");
        }
    }
}

const ADDRESS: u64 = 1 << 48;

/// One load or store through a window of object 1, which is often wrong.
struct Attempt {
    code: Loop,
    size: u32,
    writes: bool,
    is_writable: bool,
    inputs: [u64; 4],
    /// If its object, alignment, bounds and space are right.
    offset: Option<u64>,
}

fn attempt(random: &mut fastrand::Rng, length: u64, tag: u64, own: Space) -> Option<Attempt> {
    let (size, writes, skip, is_writable) = (1 << random.u32(..4), random.bool(), random.u64(..2) * 8, random.bool());
    let space = [own, Space::Generic, Space::Global, Space::Local, Space::Private][random.usize(..5)];
    let access = Access { writes, ..Access::read(size.into()) };
    let request = Request { skip, space, ..Request::new(0, &[0, 1].map(Reg::new), access, size) };
    let motion = Box::new(Motion { request, size, parts: [(0, Reg::new(3))].into(), runs: Default::default() });
    let code = alone(if writes { Step::Store(motion) } else { Step::Load(motion) })?;
    let given =
        [tag, 0, 2, tag ^ if own == Space::Private { 1 << 20 } else { 2 }][random.usize(..12).saturating_sub(8)];
    let offset = [random.i64(-20..40), i64::MAX, i64::MIN][random.usize(..9).saturating_sub(6)];
    let start = offset.wrapping_add(skip as i64);
    let is_right = given == tag
        && (space == own || space == Space::Generic)
        && (is_writable || !writes)
        && offset % i64::from(size) == 0
        && (0..=length as i64 - i64::from(size)).contains(&start);
    let inputs = [given, ADDRESS.wrapping_add_signed(offset), 0, random.u64(..) & ones(size)];
    Some(Attempt { code, size, writes, is_writable, inputs, offset: is_right.then_some(start as u64) })
}

#[test]
fn an_access_happens_only_within_its_window_and_reads_only_what_is_set() {
    let (mut random, mut made) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..6000 {
        let (buffer, length) = (Buffer::new(64, Contents::Unset).unwrap(), random.u64(..32));
        let (mut bytes, holes): ([u8; 64], _) = (std::array::from_fn(|_| random.u8(..)), random.u8(..3) * 20);
        let mut set: [bool; 64] = std::array::from_fn(|_| random.u8(..) >= holes);
        let defined = buffer.defined.as_ref().unwrap();
        buffer.region.write_bytes(0, &bytes);
        (0..64)
            .filter(|&byte| set[byte as usize])
            .for_each(|byte| defined.count_as_set(defined.set(byte..byte + 1, false)));
        let own = if random.bool() { Space::Local } else { Space::Global };
        let Some(one) = attempt(&mut random, length, 1, own) else { return };
        let window = Window::flat(&buffer, 16..16 + length, ADDRESS, own == Space::Local).unwrap();
        let got = one_round(&one.code, one.inputs, Some(window.writable_if(one.is_writable)));

        let place = one.offset.map(|offset| 16 + offset as usize..16 + offset as usize + one.size as usize);
        let place = place.filter(|place| one.writes || !set[place.clone()].contains(&false));
        assert_eq!(got, place.clone().map(|place| buffer.region.read(place.start as u64, one.size)));
        if let Some(place) = place.filter(|_| one.writes) {
            bytes[place.clone()].copy_from_slice(&one.inputs[3].to_le_bytes()[..place.len()]);
            set[place].fill(true);
        }
        let state = |byte: u64| (buffer.region.read(byte, 1) as u8, defined.is_set(byte..byte + 1));
        assert!((0..64).map(state).eq(bytes.into_iter().zip(set)));
        (0..64).for_each(|byte| defined.count_as_set(defined.set(byte..byte + 1, false)));
        assert!(defined.is_complete());
        made += u32::from(got.is_some());
    }
    assert!(made > 100, "only {made} accesses were made");
}

#[test]
fn an_access_to_a_private_variable_does_what_the_machine_would() {
    let (mut random, mut made, lane) = (fastrand::Rng::with_seed(5), 0, 2);
    for _ in 0..6000 {
        let (length, seed) = (random.u64(1..32), random.u64(..));
        let [variable, mut wanted] = [(); 2].map(|()| {
            let (mut variable, mut random) = (Private::new(length, 4), fastrand::Rng::with_seed(seed));
            variable.restart(4);
            variable.begin(&Mask::span(4, lane..lane + 1), lane);
            for byte in 0..length {
                let unset = Some(Unset::fresh(1 << random.u32(..8))).filter(|_| random.u8(..12) == 0);
                variable.poke(byte, 1, lane, random.u64(..256), unset.as_ref());
            }
            variable
        });
        let tag = 1 | 1 << 20;
        let Some(one) = attempt(&mut random, length, tag, Space::Private) else { return };
        let window = Window::private(&variable, ADDRESS, tag as u32).unwrap();
        let got = one_round(&one.code, one.inputs, Some(window.writable_if(one.is_writable)));

        one.offset
            .into_iter()
            .filter(|_| one.writes)
            .for_each(|at| wanted.poke(at, one.size, lane, one.inputs[3], None));
        let found = one.offset.map(|offset| wanted.peek(offset, one.size, lane));
        assert_eq!(got, found.filter(|&(_, unset)| unset == 0).map(|(value, _)| value));
        assert!((0..length).all(|byte| variable.peek(byte, 1, lane) == wanted.peek(byte, 1, lane)));
        made += u32::from(got.is_some());
    }
    assert!(made > 100, "only {made} accesses were made");
}

#[test]
fn a_fused_run_gives_what_its_steps_would_or_changes_nothing() {
    use Width::Narrow;
    const INPUTS: usize = 6;
    let integers = IntOp::iter().filter(|op| !matches!(op, IntOp::SignedIndex | IntOp::UnsignedIndex));
    let maths = [Math::Fma, Math::Sqrt, Math::Fmin, Math::Fmax].map(|function| Operation::Math(function, Narrow));
    let floats = FloatOp::iter().map(|op| Operation::Float(op, Narrow)).chain(maths);
    let families: [Vec<_>; 2] = [integers.map(|op| Operation::Int(op, Narrow)).collect(), floats.collect()];
    let (mut random, mut applied, mut seen) = (fastrand::Rng::with_seed(6), 0, std::collections::HashSet::new());
    for sample in 0..6000 {
        // Which NaN comes of two is left open, so integers never see the bits of a float.
        let (family, is_float) = (&families[sample % 2], sample % 2 == 1);
        let (length, lanes) = (random.usize(3..24), [2, 9, 70, 512][random.usize(..16).saturating_sub(12)]);
        let geometry = Geometry::new([lanes as i32, 1, 1]);
        let mask = Mask::span(lanes, 0..lanes).filter(|lane| lane + 1 == lanes || lane == 0 || random.u8(..20) == 0);
        let (all, active) = (Active::new(Mask::span(lanes, 0..lanes), &geometry), Active::new(mask, &geometry));
        let mut registers = Registers::new(&vec![Narrow; INPUTS + length], lanes);
        let presets = [awkward(&mut random, Narrow), random.u64(..34)].map(Preset::Constant);
        for (index, register) in (0..INPUTS).map(|index| (index, Reg::new(index))) {
            match presets.get(index) {
                Some(&Preset::Constant(bits)) => registers.set(register, Shape::uniform(bits)),
                _ if index == 2 => registers.set(register, Shape::affine(random.u64(..99), [random.i32(..2), 0, 0])),
                _ => registers.fill(register, &all, |_, _| awkward(&mut random, Narrow)),
            }
        }
        let mut last_uses: Vec<_> = (0..length).map(|index| if random.u8(..3) == 0 { length } else { index }).collect();
        let mut step = |index: usize| {
            let inputs = [(); 3].map(|()| random.usize(..INPUTS + index));
            let results = inputs.iter().filter_map(|input| input.checked_sub(INPUTS));
            results.for_each(|result| last_uses[result] = last_uses[result].max(index));
            Compute::new(family[random.usize(..family.len())], Reg::new(INPUTS + index), inputs.map(Reg::new), 0)
        };
        let mut steps: Vec<_> = (0..length).map(|index| Step::Compute(step(index))).collect();
        let Some(run) = Fusions::new(&mut steps, last_uses.clone()).make(&steps, &presets, 0, &registers) else {
            continue;
        };

        let computes =
            || steps[..run.length].iter().filter_map(|step| if let Step::Compute(it) = step { Some(it) } else { None });
        let values = |registers: &Registers, lane| -> Vec<_> {
            (0..INPUTS + run.length).map(|index| registers.value(Reg::new(index), lane, &geometry)).collect()
        };
        let before: Vec<_> = active.mask.iter().map(|lane| values(&registers, lane)).collect();
        let (mut after, mut faults) = (before.clone(), false);
        for values in &mut after {
            for step in computes() {
                let [a, b, c] = step.inputs.map(|input| values[input.index()]);
                let (value, fault) = (step.primitive.scalar)(a, b, c);
                (values[step.output.index()], faults) = (value, faults || fault);
            }
        }
        assert_eq!(run.apply(&mut registers, &active, &geometry, &mut Scratch::default()), !faults, "sample {sample}");
        let plain = |bits: u64| if is_float && f32::from_bits(bits as u32).is_nan() { u64::MAX } else { bits };
        for (lane, wanted) in active.mask.iter().zip(if faults { before } else { after }) {
            let is_needed = |&index: &usize| index < INPUTS || last_uses[index - INPUTS] >= run.length;
            for (index, got) in values(&registers, lane).into_iter().enumerate().filter(|(index, _)| is_needed(index)) {
                assert_eq!(plain(got), plain(wanted[index]), "sample {sample}, lane {lane}, register {index}");
            }
        }
        applied += u32::from(!faults);
        seen.extend(computes().map(|step| step.operation));
    }
    let is_made = cfg!(target_arch = "x86_64") && Isa::current() != Isa::Portable;
    assert!(!is_made || (applied > 1000 && seen.len() >= 38), "{applied} runs of {} operations", seen.len());
}
