//! The geometric built-ins.

use super::Parts;
use super::arithmetic::round_float;
use super::maths::{classify, copy_sign, magnitude};
use crate::plan::emitter::Emitter;
use crate::plan::graph::Reg;
use kernlens_ir::Scalar;
use kernlens_ir::builtin::{Class, Geometric, Math};
use kernlens_lanes::{FloatOp, IntOp, Width};
use smallvec::smallvec;

pub fn expand(e: &mut Emitter, function: Geometric, scalar: Scalar, vectors: &[Parts], rounds_once: bool) -> Parts {
    // Lengths must not overflow on the way, so they are computed in `double`.
    let computed_as = if matches!(function, Geometric::Dot | Geometric::Cross) && scalar != Scalar::F64 && !rounds_once
    {
        Scalar::F32
    } else {
        Scalar::F64
    };
    let mut widen = |&x: &Reg| {
        let x = e.unpack_half(x, scalar);
        round_float(e, x, computed_as, None)
    };
    let vectors: Vec<Parts> = vectors.iter().map(|vector| vector.iter().map(&mut widen).collect()).collect();
    let (a, b) = (&vectors[0], &vectors[vectors.len() - 1]);
    let result: Parts = match function {
        Geometric::Dot => smallvec![dot(e, a, b)],
        Geometric::Cross => (0..a.len()).map(|axis| cross(e, a, b, axis)).collect(),
        Geometric::Length => smallvec![length(e, scalar, a)],
        Geometric::Distance => {
            let difference: Parts = a.iter().zip(b).map(|(&x, &y)| e.float(FloatOp::Sub, x, y)).collect();
            smallvec![length(e, scalar, &difference)]
        }
        Geometric::Normalize => normalize(e, scalar, a),
    };
    result.into_iter().map(|x| round_float(e, x, scalar, None)).collect()
}

fn dot(e: &mut Emitter, a: &[Reg], b: &[Reg]) -> Reg {
    let first = e.float(FloatOp::Mul, a[0], b[0]);
    a.iter().zip(b).skip(1).fold(first, |sum, (&x, &y)| e.math(Math::Fma, &[x, y, sum]))
}

fn cross(e: &mut Emitter, a: &[Reg], b: &[Reg], axis: usize) -> Reg {
    if axis == 3 {
        return e.constant(0, e.width(a[0]));
    }
    let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
    let (plus, minus) = (e.float(FloatOp::Mul, a[next], b[last]), e.float(FloatOp::Mul, a[last], b[next]));
    e.float(FloatOp::Sub, plus, minus)
}

/// Doubles divided by a scale that keeps their squares in range, and that scale. Narrower types need none.
fn scaled(e: &mut Emitter, scalar: Scalar, vector: &[Reg]) -> (Parts, Option<Reg>) {
    if scalar != Scalar::F64 {
        return (vector.into(), None);
    }
    let magnitudes: Parts = vector.iter().map(|&x| magnitude(e, scalar, x)).collect();
    let largest = magnitudes[1..].iter().fold(magnitudes[0], |largest, &x| e.math(Math::Fmax, &[largest, x]));
    // Only its exponent is kept, so that dividing by it is exact.
    let power = e.int_by(IntOp::And, largest, f64::INFINITY.to_bits());
    let power = e.int_by(IntOp::UnsignedMax, power, f64::MIN_POSITIVE.to_bits());
    let scale = e.int_by(IntOp::UnsignedMin, power, 2f64.powi(1023).to_bits());
    (vector.iter().map(|&x| e.float(FloatOp::Div, x, scale)).collect(), Some(scale))
}

fn length(e: &mut Emitter, scalar: Scalar, vector: &[Reg]) -> Reg {
    let (vector, scale) = scaled(e, scalar, vector);
    let square = dot(e, &vector, &vector);
    let root = e.math(Math::Sqrt, &[square]);
    scale.map_or(root, |scale| e.float(FloatOp::Mul, root, scale))
}

fn normalize(e: &mut Emitter, scalar: Scalar, vector: &[Reg]) -> Parts {
    let (vector, _) = scaled(e, scalar, vector);
    let (zero, one) = (e.number(0.0, Width::Wide), e.number(1.0, Width::Wide));
    let square = dot(e, &vector, &vector);
    // With an infinite component, only the infinite ones count.
    let is_infinite = classify(e, Class::Isinf, Scalar::F64, square);
    let tame = |&x: &Reg| {
        let counts = classify(e, Class::Isinf, Scalar::F64, x);
        let unit = e.select(counts, one, zero);
        let unit = copy_sign(e, Scalar::F64, unit, x);
        e.select(is_infinite, unit, x)
    };
    let vector: Parts = vector.iter().map(tame).collect();
    let square = dot(e, &vector, &vector);
    let (is_zero, inverse) = (e.float(FloatOp::Equal, square, zero), e.math(Math::Rsqrt, &[square]));
    let factor = e.select(is_zero, one, inverse);
    vector.iter().map(|&x| e.float(FloatOp::Mul, x, factor)).collect()
}
