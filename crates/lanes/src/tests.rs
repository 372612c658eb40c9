//! A lane must get the same result in a vector as alone, since a value is computed either way.

use crate::*;
use cranelift_entity::EntityRef;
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
    let geometry = Geometry::new([LANES as i32, 1, 1]);
    for round in 0..400 {
        let values = inputs.map(|width| [(); LANES].map(|()| awkward(&mut random, width, is_float)));
        let uniform = [(); 3].map(|()| random.u8(..4) == 0);
        let (mut registers, all) = (
            Registers::new(&[inputs[0], inputs[1], inputs[2], output], LANES),
            Active::new(Mask::span(LANES, 0..LANES), &geometry),
        );
        let [a, b, c, out] = [0, 1, 2, 3].map(Reg::new);
        for (operand, register) in [a, b, c].into_iter().enumerate() {
            match uniform[operand] {
                true => registers.set(register, Shape::uniform(values[operand][0])),
                false => registers.fill(register, &all, |_, lane| values[operand][lane]),
            }
        }
        // With few lanes active, operations that give up on awkward ones still get tested.
        let active = all.mask.filter(|lane| round % 2 == 0 || lane == round % LANES || random.u8(..32) == 0);
        if !registers.compute_expanded(&primitive, &[a, b, c], out, &Active::new(active.clone(), &geometry), &geometry)
        {
            continue;
        }
        for lane in active.iter() {
            let [a, b, c] = std::array::from_fn(|i| values[i][if uniform[i] { 0 } else { lane }]);
            let (wanted, fault) = (primitive.scalar)(a, b, c);
            let got = registers.value(out, lane, &geometry);
            let both_nan = [got, wanted].iter().all(|&bits| match output {
                Width::Narrow => f32::from_bits(bits as u32).is_nan(),
                Width::Wide => f64::from_bits(bits).is_nan(),
            });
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

#[test]
fn a_set_of_lanes_lies_in_its_runs_and_in_its_box() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let geometry = Geometry::new([[2, 5, 8, 16, 64, 128][random.usize(..6)], random.i32(1..5), random.i32(1..3)]);
        let (first, density, columns) =
            (random.usize(..geometry.lanes), random.u8(..), random.i32(0..4)..random.i32(0..200));
        let mask = Mask::span(geometry.lanes, first..geometry.lanes)
            .filter(|lane| lane == first || (random.u8(..) <= density && columns.contains(&geometry.points[lane][0])));
        assert!(mask.runs().flatten().eq(mask.iter()));
        let active = Active::new(mask, &geometry);
        for point in active.mask.iter().map(|lane| geometry.points[lane]) {
            assert!((0..3).all(|axis| (0..=active.span[axis]).contains(&(point[axis] - active.corner[axis]))));
        }
        assert!((0..3).all(|axis| active.corner[axis] + active.span[axis] < geometry.extents[axis]));
    }
}

/// Every other float is one of these times a power of four.
#[test]
fn the_quick_reciprocal_root_is_that_of_doubles() {
    let ends = [0.0, -0.0, -1.0, f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, 1e-45];
    for value in (1f32.to_bits()..4f32.to_bits()).map(f32::from_bits).chain(ends) {
        let (got, wanted) = (elementary::rsqrt(value), (1.0 / f64::from(value).sqrt()) as f32);
        assert!(got.to_bits() == wanted.to_bits() || (got.is_nan() && wanted.is_nan()), "{value:e}");
    }
}

#[test]
fn masked_work_touches_exactly_the_lanes_of_its_mask() {
    use Width::{Narrow, Wide};
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let (lanes, density) = (random.usize(1..700), random.u8(..));
        let mask = Mask::span(lanes, 0..lanes).filter(|lane| lane == lanes / 2 || random.u8(..) < density);
        let mut values = |width: Width| {
            let mut blocks = vec![Block::ZERO; width.blocks(lanes)];
            lanes_of_mut(&mut blocks).fill_with(|| [0, 7, random.u32(..)][random.usize(..3)]);
            blocks
        };
        let (narrow, wide) = (values(Narrow), values(Wide));
        let (mut sevens, mut others) = (mask.clone(), mask.clone());
        equal_to(&narrow, 7, &mut sevens);
        nonzero(&narrow, &mut others);
        assert_eq!(sevens, mask.filter(|lane| lanes_of::<u32>(&narrow)[lane] == 7));
        assert_eq!(others, mask.filter(|lane| lanes_of::<u32>(&narrow)[lane] != 0));

        let present = || mask.iter().map(|lane| lanes_of::<u64>(&wide)[lane]);
        let union = present().fold(0, |all, value| all | value);
        assert_eq!(extremes(&wide, &mask), (present().min().unwrap(), present().max().unwrap(), union));

        for (width, old) in [(Narrow, narrow.clone()), (Wide, wide.clone())] {
            let at = |blocks: &[Block], lane: usize| match width {
                Narrow => lanes_of::<u32>(blocks)[lane].into(),
                Wide => lanes_of::<u64>(blocks)[lane],
            };
            let (new, mut by_lanes, mut by_one) = (values(width), old.clone(), old.clone());
            blend(&mut by_lanes, Input::Lanes(&new), &mask, width);
            blend(&mut by_one, Input::Same(9), &mask, width);
            for lane in 0..lanes {
                let wanted = if mask.contains(lane) { [at(&new, lane), 9] } else { [at(&old, lane); 2] };
                assert_eq!([at(&by_lanes, lane), at(&by_one, lane)], wanted);
            }
        }
    }
}

#[test]
fn wide_division_in_lanes_is_exact_beside_each_multiple() {
    use Width::Wide;
    let (mut random, geometry) = (fastrand::Rng::with_seed(6), Geometry::new([64, 1, 1]));
    let (active, mut registers) = (Active::new(Mask::span(64, 0..64), &geometry), Registers::new(&[Wide; 3], 64));
    let ([a, b, out], divide) = ([0, 1, 2].map(Reg::new), Operation::Int(IntOp::UnsignedDiv, Wide).primitive());
    for _ in 0..2000 {
        let divisor = u64::from((random.u32(..) >> random.u32(..32)).max(1));
        registers.set(b, Shape::uniform(divisor));
        registers.fill(a, &active, |_, _| {
            let near = [u64::MAX, random.u64(..), random.u64(..) >> random.u32(..64), divisor << 32][random.usize(..4)];
            (near / divisor * divisor).wrapping_add_signed(random.i64(-1..=1))
        });
        assert!(registers.compute_expanded(&divide, &[a, b, b], out, &active, &geometry));
        for lane in 0..64 {
            assert_eq!(registers.value(out, lane, &geometry), registers.value(a, lane, &geometry) / divisor);
        }
    }
}

#[test]
fn an_operation_reaches_each_of_a_few_scattered_lanes() {
    let mut random = fastrand::Rng::with_seed(7);
    let ([a, out], add) = ([0, 1].map(Reg::new), Operation::Int(IntOp::Add, Width::Narrow).primitive());
    for _ in 0..500 {
        let lanes = random.usize(2..1100);
        let (geometry, mut mask) = (Geometry::new([lanes as i32, 1, 1]), Mask::none(lanes));
        (0..random.usize(1..80)).for_each(|_| mask.set(random.usize(..lanes), true));
        let (active, mut registers) = (Active::new(mask, &geometry), Registers::new(&[Width::Narrow; 2], lanes));
        registers.fill(a, &active, |_, lane| lane as u64 + 1);
        assert!(registers.compute_expanded(&add, &[a; 3], out, &active, &geometry));
        assert!(active.mask.iter().all(|lane| registers.value(out, lane, &geometry) == 2 * lane as u64 + 2));
    }
}
