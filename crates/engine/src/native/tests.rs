//! Machine code must give what the machine would, or stop.

use super::*;
use crate::memory::Region;
use crate::plan::{Compute, Motion, Request};
use cranelift_entity::EntityRef;
use kernlens_evidence::Access;
use kernlens_ir::builtin::Math;
use kernlens_lanes::{Cast, FloatOp, IntOp, Operation, Width};
use strum::IntoEnumIterator;

/// A loop of one step. `None` where no code is made.
fn alone(step: Step) -> Option<Loop> {
    let back = Edge { target: 0, moves: Box::default(), merges_with: 0..=0 };
    Loop::new(&[step, Step::Repeat(back, 0, Box::default())], 0..=1)
}

/// The value of register 3 after one round, unless the code stops before its step.
fn one_round(code: &Loop, inputs: [u64; 4], windows: &[Window]) -> Option<u64> {
    let mut values: Vec<_> = code.registers.iter().map(|register| inputs[register.index()]).collect();
    let stop = code.run(0, &mut values, windows, &mut 1);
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
            let got = one_round(&code, [a, b, c, 0], &[]).map(plain);
            assert_eq!(got, (!faults).then_some(plain(wanted)), "{operation:?}({a:#x}, {b:#x}, {c:#x})");
        }
    }
}

#[test]
fn an_access_happens_only_within_its_window() {
    const ADDRESS: u64 = 1 << 48;
    let (region, mut random) = (Region::new(64).unwrap(), fastrand::Rng::with_seed(4));
    for _ in 0..2000 {
        let (size, writes, skip, is_writable) =
            (1 << random.u32(..4), random.bool(), random.u64(..2) * 8, random.bool());
        let access = Access { writes, ..Access::read(size.into()) };
        let request = Request { skip, ..Request::new(0, &[0, 1].map(Reg::new), access, size) };
        let motion = Box::new(Motion { request, size, parts: [(0, Reg::new(3))].into(), runs: Default::default() });
        let Some(code) = alone(if writes { Step::Store(motion) } else { Step::Load(motion) }) else { return };
        let mut wanted: [u8; 64] = std::array::from_fn(|_| random.u8(..));
        region.write_bytes(0, &wanted);
        let (length, tag, value) = (random.u64(..32), random.u64(..3), random.u64(..) & crate::memory::ones(size));
        let offset = [random.i64(-20..40), i64::MAX, i64::MIN][random.usize(..9).saturating_sub(6)];
        let windows = [Window::SHUT, Window::new(&region, 16..16 + length, ADDRESS, is_writable)];
        let got = one_round(&code, [tag, ADDRESS.wrapping_add_signed(offset), 0, value], &windows);

        let start = offset.wrapping_add(skip as i64);
        let is_allowed = tag == 1
            && (is_writable || !writes)
            && offset % i64::from(size) == 0
            && (0..=length as i64 - i64::from(size)).contains(&start);
        assert_eq!(got, is_allowed.then(|| region.read(16 + start as u64, size)));
        if is_allowed && writes {
            wanted[16 + start as usize..][..size as usize].copy_from_slice(&value.to_le_bytes()[..size as usize]);
        }
        assert!((0..64).all(|byte| region.read(byte, 1) == wanted[byte as usize].into()));
    }
}
