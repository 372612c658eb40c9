//! A lane must get the same result in a vector as alone, since a value is computed either way.

use crate::*;
use kernlens_ir::builtin::Math;
use strum::IntoEnumIterator;

const LANES: usize = 64;

/// Mostly the values at which operations change their behaviour.
fn awkward(random: &mut fastrand::Rng, width: Width, is_float: bool) -> u64 {
    let small = f64::from(random.i32(-4000..4000)) / 64.0;
    let bits = match (random.u8(..4), is_float, width) {
        (0, ..) => random.u64(..),
        (1, ..) => (1u64 << random.u32(..width.bits())).wrapping_add_signed(random.i64(-1..2)),
        (_, true, Width::Narrow) => (small as f32).to_bits().into(),
        (_, true, Width::Wide) => small.to_bits(),
        _ => small as i64 as u64,
    };
    bits & width.ones()
}

fn check(operation: Operation, inputs: [Width; 3], output: Width, is_float: bool) {
    let (primitive, mut random) = (operation.primitive(), fastrand::Rng::with_seed(1));
    for round in 0..400 {
        let values = inputs.map(|width| [(); LANES].map(|()| awkward(&mut random, width, is_float)));
        let uniform = [(); 3].map(|()| random.u8(..4) == 0);
        let blocks: [Vec<Block>; 3] = std::array::from_fn(|operand| {
            let mut blocks = vec![Block::ZERO; inputs[operand].blocks(LANES)];
            for (lane, &value) in values[operand].iter().enumerate() {
                blend(&mut blocks, Input::Same(value), &Mask::span(LANES, lane..lane + 1), inputs[operand]);
            }
            blocks
        });
        // With few lanes active, operations that give up on awkward ones still get tested.
        let active = Mask::span(LANES, 0..LANES).filter(|_| round % 2 == 0 || random.u8(..32) == 0);
        let mut out = vec![Block::ZERO; output.blocks(LANES)];
        let inputs =
            std::array::from_fn(|i| if uniform[i] { Input::Same(values[i][0]) } else { Input::Lanes(&blocks[i]) });
        if (primitive.vector)(&mut Job { out: &mut out, inputs, chunks: 0..LANES / CHUNK, active: active.chunks() }) {
            continue;
        }
        for lane in active.iter() {
            let [a, b, c] = std::array::from_fn(|i| values[i][if uniform[i] { 0 } else { lane }]);
            let (wanted, fault) = (primitive.scalar)(a, b, c);
            let (got, both_nan) = match output {
                Width::Narrow => (
                    lanes_of::<u32>(&out)[lane].into(),
                    lanes_of::<f32>(&out)[lane].is_nan() && f32::from_bits(wanted as u32).is_nan(),
                ),
                Width::Wide => (
                    lanes_of::<u64>(&out)[lane],
                    lanes_of::<f64>(&out)[lane].is_nan() && f64::from_bits(wanted).is_nan(),
                ),
            };
            assert!(
                !fault && (got == wanted || is_float && both_nan),
                "{operation:?}({a:#x}, {b:#x}, {c:#x}): {got:#x}, not {wanted:#x}"
            );
        }
    }
}

#[test]
fn vectors_agree_with_single_lanes() {
    use Width::{Narrow, Wide};
    for width in [Narrow, Wide] {
        for op in IntOp::iter() {
            let (inputs, output) = match op {
                IntOp::Select => ([Narrow, width, width], width),
                IntOp::SignedIndex | IntOp::UnsignedIndex => ([Wide, width, Wide], Wide),
                _ => ([width; 3], if op.is_comparison() { Narrow } else { width }),
            };
            check(Operation::Int(op, width), inputs, output, false);
        }
        for op in FloatOp::iter() {
            check(Operation::Float(op, width), [width; 3], if op.is_comparison() { Narrow } else { width }, true);
        }
        for function in Math::iter().filter(|&function| Operation::has_math(function)) {
            check(Operation::Math(function, width), [width; 3], width, true);
        }
        for signed in [false, true] {
            check(Operation::Cast(Cast::FloatToInt { from: width, signed, to: Narrow }), [width; 3], Narrow, true);
        }
    }
}

#[test]
fn halves_convert_as_the_half_crate_does() {
    let [widen, narrow] = [Cast::HalfToSingle, Cast::SingleToHalf].map(|cast| Operation::Cast(cast).primitive().scalar);
    for bits in (0..=u16::MAX).filter(|&bits| !half::f16::from_bits(bits).is_nan()) {
        let single = half::f16::from_bits(bits).to_f32().to_bits();
        assert_eq!(widen(bits.into(), 0, 0).0, u64::from(single));
        for near in [0, 0xfff, 0x1000, 0x1001, 0x10_0000]
            .map(|step| f32::from_bits(single + step))
            .into_iter()
            .filter(|x| !x.is_nan())
        {
            assert_eq!(
                narrow(near.to_bits().into(), 0, 0).0,
                u64::from(half::f16::from_f32(near).to_bits()),
                "{near:e}"
            );
        }
    }
}

#[test]
fn masks_hold_the_lanes_of_their_span() {
    let mask = Mask::span(600, 63..530);
    assert_eq!((mask.first(), mask.last(), mask.count()), (Some(63), Some(529), 467));
    assert!(mask.iter().eq(63..530));
}
