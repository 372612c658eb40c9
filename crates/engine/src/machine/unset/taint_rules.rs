//! Which bits of a result depend on unset bits of the operands. A bit that is the same whatever they hold is set.

use kernlens_lanes::{Cast, IntOp, Operation};

/// Whether padding that goes through the operation is still only being copied.
pub fn only_moves_bits(operation: Operation) -> bool {
    use IntOp::*;
    matches!(
        operation,
        Operation::Int(And | Or | ShiftLeft | UnsignedShiftRight | ExtendSign | Select, _)
            | Operation::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
    )
}

/// Whether an operand that is wholly unset decides the result's unset bits, whatever the values are.
pub fn ignores_values(operation: Operation) -> bool {
    use IntOp::*;
    matches!(operation, Operation::Int(Add | SignedAdd | Sub | SignedSub | Xor, _))
        || !matches!(operation, Operation::Int(..))
}

/// Also gives the operand that they come from, where that is not simply the first that has any.
pub fn unset_bits(operation: Operation, [a, b, c]: [u64; 3], [ua, ub, uc]: [u64; 3]) -> (u64, Option<usize>) {
    use IntOp::*;
    let all = operation.output().ones();
    let on_unset = |b| (operation.primitive().scalar)(ua, b, 0).0;
    // A carry can reach every higher bit.
    let upwards = |bits: u64| bits | bits.wrapping_neg();
    let (op, width) = match operation {
        Operation::Int(op, width) => (op, width),
        Operation::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend) => return (on_unset(0), None),
        Operation::Cast(Cast::SingleToHalf | Cast::RoundDoubleToHalf) => return (0xffff, None),
        Operation::Float(op, _) if op.is_comparison() => return (1, None),
        _ => return (all, None),
    };
    // With the sign bit flipped, signed values are ordered as unsigned ones.
    let flip =
        if matches!(op, SignedLess | SignedLessOrEqual | SignedMin | SignedMax) { 1 << (width.bits() - 1) } else { 0 };
    let [(least_a, greatest_a), (least_b, greatest_b)] =
        [(a, ua), (b, ub)].map(|(value, unset)| ((value ^ flip) & !unset, (value ^ flip) | unset));
    let bits = match op {
        Select if ua == 0 => return if a != 0 { (ub, Some(1)) } else { (uc, Some(2)) },
        Select => (b ^ c) | ub | uc,
        And => (ua | ub) & (a | ua) & (b | ub),
        Or => (ua | ub) & (!a | ua) & (!b | ub),
        Xor => ua | ub,
        Add | SignedAdd => (least_a.wrapping_add(least_b) ^ greatest_a.wrapping_add(greatest_b)) | ua | ub,
        Sub | SignedSub => (least_a.wrapping_sub(greatest_b) ^ greatest_a.wrapping_sub(least_b)) | ua | ub,
        Mul | SignedMul => {
            let part = |unset: u64, other: u64| match other.is_power_of_two() && (ua == 0 || ub == 0) {
                true => unset << other.trailing_zeros(),
                false => upwards(unset).unbounded_shl(other.trailing_zeros()),
            };
            part(ua, b | ub) | part(ub, a | ua)
        }
        SignedIndex | UnsignedIndex => upwards(ua | ub),
        ShiftLeft | UnsignedShiftRight | SignedShiftRight | RotateLeft | ExtendSign | ReverseBits if ub == 0 => {
            on_unset(b)
        }
        Equal | NotEqual => u64::from((a ^ b) & !(ua | ub) == 0),
        SignedLess | UnsignedLess => u64::from((greatest_a < least_b) != (least_a < greatest_b)),
        SignedLessOrEqual | UnsignedLessOrEqual => u64::from((greatest_a <= least_b) != (least_a <= greatest_b)),
        SignedMin | UnsignedMin | SignedMax | UnsignedMax if greatest_a <= least_b || greatest_b <= least_a => {
            let takes_a = (greatest_a <= least_b) == matches!(op, SignedMin | UnsignedMin);
            return if takes_a { (ua, Some(0)) } else { (ub, Some(1)) };
        }
        SignedMin | UnsignedMin | SignedMax | UnsignedMax => (a ^ b) | ua | ub,
        // An unset divisor has just been reported.
        _ if op.is_division() && ua == 0 => 0,
        _ => all,
    };
    (bits & all, None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use kernlens_lanes::Width;
    use strum::IntoEnumIterator;

    #[test]
    fn a_bit_that_counts_as_set_never_depends_on_an_unset_one() {
        let mut random = fastrand::Rng::with_seed(3);
        for op in
            IntOp::iter().filter(|op| !op.is_division() && !matches!(op, IntOp::SignedIndex | IntOp::UnsignedIndex))
        {
            let operation = Operation::Int(op, Width::Narrow);
            for _ in 0..3000 {
                let mut sparse = || u64::from(random.u32(..) & random.u32(..) & random.u32(..) >> random.u32(..32));
                let values = [sparse(), sparse(), sparse()]
                    .map(|value| if value % 5 == 0 { !value & 0xffff_ffff } else { value });
                let unset = [sparse(), sparse(), sparse()].map(|bits| if bits % 3 == 0 { 0 } else { bits });
                let [a, b, c] = [0, 1, 2].map(|operand| values[operand] ^ (random.u64(..) & unset[operand]));
                let scalar = operation.primitive().scalar;
                let changed = scalar(values[0], values[1], values[2]).0 ^ scalar(a, b, c).0;
                assert_eq!(
                    changed & !unset_bits(operation, values, unset).0,
                    0,
                    "{op:?} of {values:x?} with {unset:x?} unset"
                );
            }
        }
    }

    #[test]
    fn masking_sets_the_masked_bits() {
        let bits = |op, b| unset_bits(Operation::Int(op, Width::Narrow), [0, b, 0], [0xff, 0, 0]).0;
        assert_eq!(
            [bits(IntOp::And, 0xf0), bits(IntOp::Or, 0x0f), bits(IntOp::Mul, 0), bits(IntOp::UnsignedLess, 256)],
            [0xf0, 0xf0, 0, 0]
        );
    }
}
