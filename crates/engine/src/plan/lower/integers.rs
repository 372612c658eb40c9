//! The integer built-ins, for one component.

use super::arithmetic::saturate;
use crate::plan::emitter::{Emitter, width_of};
use crate::plan::graph::Reg;
use kernlens_ir::Scalar;
use kernlens_ir::builtin::Integer;
use kernlens_lanes::IntOp::*;
use kernlens_lanes::Width;

pub fn expand(e: &mut Emitter, function: Integer, scalar: Scalar, signed: bool, args: &[Reg]) -> Reg {
    let (width, bits) = (width_of(scalar), u64::from(scalar.bits()));
    let spare = u64::from(width.bits()) - bits;
    let (min, max, shift_right) =
        if signed { (SignedMin, SignedMax, SignedShiftRight) } else { (UnsignedMin, UnsignedMax, UnsignedShiftRight) };
    let [a, b, c] = [0, 1, 2].map(|index| e.extend(args[index.min(args.len() - 1)], scalar, signed));
    let result = match function {
        Integer::Abs if !signed => a,
        Integer::Abs => {
            let negated = e.int_by(Mul, a, u64::MAX);
            e.int(max, a, negated)
        }
        Integer::AbsDiff => {
            let (greater, lesser) = (e.int(max, a, b), e.int(min, a, b));
            e.int(Sub, greater, lesser)
        }
        Integer::AddSat | Integer::SubSat => saturating_sum(e, function == Integer::AddSat, scalar, signed, a, b),
        Integer::Hadd | Integer::Rhadd => {
            let (common, join) = if function == Integer::Hadd { (And, Add) } else { (Or, Sub) };
            let (common, different) = (e.int(common, a, b), e.int(Xor, a, b));
            let half = e.int_by(shift_right, different, 1);
            e.int(join, common, half)
        }
        Integer::Clamp => {
            let raised = e.int(max, a, b);
            e.int(min, raised, c)
        }
        Integer::Max => e.int(max, a, b),
        Integer::Min => e.int(min, a, b),
        Integer::Clz => {
            let zeros = e.unary(LeadingZeros, args[0]);
            e.int_by(Sub, zeros, spare)
        }
        Integer::Ctz => {
            let stopped = e.int_by(Or, args[0], !scalar.ones());
            e.unary(TrailingZeros, stopped)
        }
        Integer::Popcount => e.unary(CountOnes, args[0]),
        Integer::BitReverse => {
            let reversed = e.unary(ReverseBits, args[0]);
            e.int_by(UnsignedShiftRight, reversed, spare)
        }
        Integer::MulHi | Integer::MadHi => {
            let high = if spare == 0 {
                e.int(if signed { SignedMulHigh } else { UnsignedMulHigh }, a, b)
            } else {
                let product = e.int(Mul, a, b);
                e.int_by(shift_right, product, bits)
            };
            if function == Integer::MadHi { e.int(Add, high, c) } else { high }
        }
        Integer::MadSat => saturating_product(e, scalar, signed, [a, b, c]),
        // What they do with operands of more than 24 bits is for the implementation to define.
        Integer::Mul24 => e.int(Mul, a, b),
        Integer::Mad24 => {
            let product = e.int(Mul, a, b);
            e.int(Add, product, c)
        }
        Integer::Rotate => {
            // Repeated through the lane, a narrow value rotates as the lane does.
            let repeated = if spare == 0 { a } else { e.int_by(Mul, args[0], width.ones() / scalar.ones()) };
            e.int(RotateLeft, repeated, args[1])
        }
        Integer::Upsample => {
            let [high, low] = [args[0], args[1]].map(|half| e.resize(half, Width::for_bits(2 * scalar.bits()), false));
            let high = e.int_by(ShiftLeft, high, bits);
            return e.int(Or, high, low);
        }
        Integer::BitfieldInsert => {
            let (offset, field) = bit_field(e, width, args[2], args[3]);
            let (mask, inserted) = (e.int(ShiftLeft, field, offset), e.int(ShiftLeft, args[1], offset));
            super::selection::bitselect(e, args[0], inserted, mask)
        }
        Integer::BitfieldExtractSigned | Integer::BitfieldExtractUnsigned => {
            let (offset, field) = bit_field(e, width, args[1], args[2]);
            let lowered = e.int(UnsignedShiftRight, args[0], offset);
            let extracted = e.int(And, lowered, field);
            if function == Integer::BitfieldExtractUnsigned {
                extracted
            } else {
                let below_top = e.int_by(UnsignedShiftRight, field, 1);
                let top = e.int(Xor, field, below_top);
                let flipped = e.int(Xor, extracted, top);
                e.int(Sub, flipped, top)
            }
        }
    };
    e.wrap(result, scalar)
}

/// The offset at the given width, and a mask of `count` low bits.
fn bit_field(e: &mut Emitter, width: Width, offset: Reg, count: Reg) -> (Reg, Reg) {
    let (offset, count) = (e.resize(offset, width, false), e.resize(count, width, false));
    let (ones, is_partial) = (e.constant(u64::MAX, width), e.int_by(UnsignedLess, count, width.bits().into()));
    let above = e.int(ShiftLeft, ones, count);
    let below = e.int(Xor, above, ones);
    (offset, e.select(is_partial, below, ones))
}

/// The extreme value that has the sign of `like`.
fn extreme(e: &mut Emitter, like: Reg) -> Reg {
    let width = e.width(like);
    let sign = e.int_by(SignedShiftRight, like, (width.bits() - 1).into());
    e.int_by(Xor, sign, width.ones() >> 1)
}

fn saturating_sum(e: &mut Emitter, adds: bool, scalar: Scalar, signed: bool, a: Reg, b: Reg) -> Reg {
    let wrapped = e.int(if adds { Add } else { Sub }, a, b);
    if scalar.bits() < 32 {
        return saturate(e, wrapped, true, scalar, signed);
    }
    let (overflows, limit) = if signed {
        let (changed, other) = (e.int(Xor, a, wrapped), e.int(Xor, b, if adds { wrapped } else { a }));
        let both = e.int(And, changed, other);
        (e.int_by(SignedLess, both, 0), extreme(e, a))
    } else if adds {
        (e.int(UnsignedLess, wrapped, a), e.constant(u64::MAX, e.width(a)))
    } else {
        (e.int(UnsignedLess, a, b), e.constant(0, e.width(a)))
    };
    e.select(overflows, limit, wrapped)
}

fn saturating_product(e: &mut Emitter, scalar: Scalar, signed: bool, args: [Reg; 3]) -> Reg {
    let [a, b, c] = args.map(|arg| e.resize(arg, Width::for_bits(2 * scalar.bits()), signed));
    let product = e.int(Mul, a, b);
    let low = e.int(Add, product, c);
    if scalar.bits() < 64 {
        let clamped = saturate(e, low, signed, scalar, signed);
        return e.resize(clamped, width_of(scalar), false);
    }
    let sign_of = |e: &mut Emitter, value| if signed { e.int_by(SignedShiftRight, value, 63) } else { e.wide(0) };
    let carry = e.int(UnsignedLess, low, product);
    let terms = [e.resize(carry, Width::Wide, false), sign_of(e, c)];
    let product_high = e.int(if signed { SignedMulHigh } else { UnsignedMulHigh }, a, b);
    let high = terms.into_iter().fold(product_high, |sum, term| e.int(Add, sum, term));
    let (fitting_high, limit) = (sign_of(e, low), if signed { extreme(e, high) } else { e.wide(u64::MAX) });
    let fits = e.int(Equal, high, fitting_high);
    e.select(fits, low, limit)
}
