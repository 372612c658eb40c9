//! Dot products of small integers: `cl_khr_integer_dot_product` and Arm's forerunners of it.

use super::Call;
use kernlens_ir::builtin::{Builtin, Integer};
use kernlens_ir::{Binary, Builder, Scalar, Type, Value};

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let (name, packed_signs) = match call.name().split_once("_4x8packed_") {
        Some((name, signs)) => (name, Some([signs.starts_with('s'), signs.get(1..)?.starts_with('s')])),
        None => (call.name(), None),
    };
    let saturates = match name.trim_start_matches("arm_") {
        "dot" | "dot_acc" => false,
        "dot_acc_sat" => true,
        _ => return None,
    };
    let (&[x, y], accumulator) = call.args.split_first_chunk().filter(|_| call.ty.scalar.is_integer())?;
    let signs = packed_signs.unwrap_or([call.param(0).signed, call.param(1).signed]);
    let [x, y] = [(x, signs[0]), (y, signs[1])].map(|(operand, signed)| {
        let operand = if packed_signs.is_some() { b.bitcast(operand, Type::vector(Scalar::I8, 4)) } else { operand };
        b.cast(operand, call.ty.scalar, signed)
    });
    let products = b.binary(Binary::Mul, x, y);
    let sum = b.components(products).into_iter().reduce(|sum, product| b.binary(Binary::Add, sum, product))?;
    Some(match *accumulator {
        [total] if saturates => b.builtin(
            Builtin::Integer { function: Integer::AddSat, signed: signs[0] || signs[1] },
            &[sum, total],
            call.ty,
        ),
        [total] => b.binary(Binary::Add, sum, total),
        _ => sum,
    })
}
