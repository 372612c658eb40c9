//! Floating-point exceptions, told from an operation's operands and result. A NaN or infinity that is only passed on
//! raises none, so the finding names the line that made it.

use super::Machine;
use super::combine::combined;
use crate::findings::Key;
use crate::plan::{FloatCheck, FloatSource, Node, Site};
use kernlens_evidence::{Exception, Fault, Kind};
use kernlens_ir::builtin::Math;
use kernlens_ir::{Binary, Combine, Scalar};
use kernlens_lanes::{IntOp, Operation, Spare, Width, float_bits, float_value};

impl Machine<'_> {
    pub(super) fn check_float(&mut self, node: &Node, check: FloatCheck) {
        let (checks, result) = (self.stage.checks, node.inputs[0]);
        let mut lanes = self.active.mask.clone();
        if check.result.is_float() && !checks.traps_finite() {
            let magnitude = self.registers.spare(Spare::Loaded, self.registers.width(result));
            self.apply_by(IntOp::And, magnitude, result, check.result.ones() >> 1);
            let not_finite = self.lanes_reaching(magnitude, float_bits(check.result, f64::INFINITY));
            self.taints.clear(magnitude);
            let Some(not_finite) = not_finite else { return };
            lanes = not_finite;
        }
        self.taints.remove_tainted(result, &mut lanes);
        for lane in lanes.iter() {
            let bits: Vec<_> = node.inputs.iter().map(|&input| self.value(input, lane)).collect();
            self.report_raised(node.site, lane, check, &bits);
        }
    }

    /// For one step of a reduction, or an atomic.
    pub(super) fn check_combined(
        &mut self,
        site: Site,
        lane: usize,
        combine: Combine,
        scalar: Scalar,
        [a, b]: [u64; 2],
    ) {
        let op = match combine {
            Combine::Add => Binary::FloatAdd,
            Combine::Sub => Binary::FloatSub,
            Combine::Mul => Binary::FloatMul,
            _ => return,
        };
        let check = FloatCheck { source: FloatSource::Binary(op), operand: scalar, result: scalar };
        self.report_raised(site, lane, check, &[combined(combine, scalar, a, b), a, b]);
    }

    /// `bits` are those of the result and then of the operands.
    fn report_raised(&mut self, site: Site, lane: usize, check: FloatCheck, bits: &[u64]) {
        let (checks, (result, operands)) = (self.stage.checks, values(check, bits));
        for exception in
            raised(check, bits, result, &operands).into_iter().flatten().filter(|&exception| checks.traps(exception))
        {
            let key = Key { rule: exception as u8, ..Key::at(Kind::FpException, (site, self.context())) };
            self.record(key, lane, 1, |_| Fault::FloatException {
                exception,
                operation: name(check.source),
                operands: operands.clone(),
                result,
            });
        }
    }
}

fn name(source: FloatSource) -> &'static str {
    match source {
        FloatSource::Binary(Binary::FloatAdd) => "+",
        FloatSource::Binary(Binary::FloatSub) => "-",
        FloatSource::Binary(Binary::FloatMul) => "*",
        FloatSource::Binary(_) => "/",
        FloatSource::Math(Math::Fma) => "fma",
        FloatSource::Math(function) => function.into(),
        FloatSource::Geometric(function) => function.into(),
        FloatSource::Convert(_) => "convert",
    }
}

fn integer(scalar: Scalar, signed: bool, bits: u64) -> i128 {
    if signed { scalar.signed(bits).into() } else { bits.into() }
}

/// The result and the operands.
fn values(check: FloatCheck, bits: &[u64]) -> (f64, Vec<f64>) {
    let read = |scalar: Scalar, signed: bool, bits: u64| {
        if scalar.is_float() { float_value(scalar, bits) } else { integer(scalar, signed, bits) as f64 }
    };
    let (from_signed, to_signed) =
        if let FloatSource::Convert(how) = check.source { (how.from_signed, how.to_signed) } else { (true, true) };
    let is_int =
        |index: usize| index == 1 && matches!(check.source, FloatSource::Math(function) if function.takes_integer());
    let operands = bits[1..]
        .iter()
        .enumerate()
        .map(|(index, &bits)| read(if is_int(index) { Scalar::I32 } else { check.operand }, from_signed, bits));
    (read(check.result, to_signed, bits[0]), operands.collect())
}

fn raised(check: FloatCheck, bits: &[u64], result: f64, operands: &[f64]) -> [Option<Exception>; 3] {
    let only = |exception| [Some(exception), None, None];
    if let (FloatSource::Convert(how), false) = (check.source, check.result.is_float()) {
        let greatest = (check.result.ones() >> u32::from(how.to_signed)) as f64;
        let is_in_range =
            operands[0] < greatest + 1.0 && operands[0].trunc() >= if how.to_signed { -greatest - 1.0 } else { 0.0 };
        return if is_in_range || how.saturate {
            [(result != operands[0]).then_some(Exception::Inexact), None, None]
        } else {
            only(Exception::Invalid)
        };
    }
    if operands.iter().any(|operand| operand.is_nan()) {
        return [None; 3];
    }
    if result.is_nan() {
        return only(Exception::Invalid);
    }
    if operands.iter().any(|operand| operand.is_infinite()) {
        return [None; 3];
    }
    if result.is_infinite() {
        let is_pole = match check.source {
            FloatSource::Math(Math::Atanh | Math::Log1p | Math::Tanpi) => true,
            FloatSource::Math(Math::Lgamma) => operands[0] <= 0.0,
            FloatSource::Math(_) => operands[0] == 0.0,
            FloatSource::Binary(Binary::FloatDiv) => operands[1] == 0.0,
            _ => false,
        };
        let overflow = [Some(Exception::Overflow), Some(Exception::Inexact), None];
        return if is_pole { only(Exception::DivideByZero) } else { overflow };
    }
    // The exponent of a zero or a denormal has no bit set.
    let is_tiny = bits[0] & float_bits(check.result, f64::INFINITY) == 0;
    let is_inexact = !is_exact(check, bits, result, operands);
    [
        (is_tiny && is_inexact).then_some(Exception::Underflow),
        is_inexact.then_some(Exception::Inexact),
        (is_tiny && result != 0.0).then_some(Exception::Denormal),
    ]
}

/// Zero, or an odd number and the power of two that it is multiplied by. The sign is dropped.
fn factored(value: f64) -> Option<(u128, i32)> {
    let (exponent, fraction) = ((value.abs().to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let whole = fraction | u64::from(exponent != 0) << 52;
    (whole != 0)
        .then(|| (u128::from(whole >> whole.trailing_zeros()), exponent.max(1) + whole.trailing_zeros() as i32 - 1075))
}

fn is_product(a: f64, b: f64, product: f64) -> bool {
    factored(a).zip(factored(b)).map(|(a, b)| (a.0 * b.0, a.1 + b.1)) == factored(product)
}

fn is_sum(a: f64, b: f64, sum: f64) -> bool {
    sum - a == b && sum - b == a
}

/// For a function without a test of its own, the result is exact if working in `double` gives the same.
fn is_exact(check: FloatCheck, bits: &[u64], result: f64, operands: &[f64]) -> bool {
    use Math::*;
    match (check.source, operands) {
        (FloatSource::Binary(Binary::FloatAdd), &[a, b]) => is_sum(a, b, result),
        (FloatSource::Binary(Binary::FloatSub), &[a, b]) => is_sum(a, -b, result),
        (FloatSource::Binary(Binary::FloatMul), &[a, b]) => is_product(a, b, result),
        (FloatSource::Binary(_), &[a, b]) => is_product(result, b, a),
        (FloatSource::Math(Sqrt), &[a]) => is_product(result, result, a),
        (FloatSource::Math(Fma), &[a, b, c]) => is_sum(result, -c, result - c) && is_product(a, b, result - c),
        (FloatSource::Math(Ldexp), &[a, _]) => factored(a).map(|a| a.0) == factored(result).map(|result| result.0),
        (
            FloatSource::Math(Floor | Ceil | Trunc | Rint | Round | Fmod | Remainder | Logb | Frexp | Modf | Fract),
            _,
        ) => true,
        (FloatSource::Convert(how), _) if !check.operand.is_float() => {
            integer(check.operand, how.from_signed, bits[1]) == result as i128
        }
        (FloatSource::Convert(_), &[a]) => a == result,
        (FloatSource::Math(function), &[a, ..]) if Operation::has_math(function) => {
            let second = if function.takes_integer() { bits[2] } else { operands.get(1).map_or(0, |b| b.to_bits()) };
            let wide =
                f64::from_bits((Operation::Math(function, Width::Wide).primitive().scalar)(a.to_bits(), second, 0).0);
            let vanished =
                result == 0.0 && a != 0.0 && matches!(function, Exp | Exp2 | Exp10 | Pow | Powr | Pown | Erfc | Tgamma);
            // A `double` that uses nearly all its bits has been rounded.
            wide == result && !vanished && factored(wide).is_none_or(|(odd, _)| odd < 1 << 40)
        }
        _ => factored(result).is_none_or(|(odd, _)| odd < 1 << (check.result.bits() / 2)),
    }
}
