//! The helpers that clang calls for a product or quotient of `_Complex` numbers.

use super::Call;
use kernlens_ir::{Binary, Builder, Scalar, Space, Value};

/// The plain formulas, in `double`. Unlike C's annex G they do not recover an infinity from a NaN.
pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let divides = match call.name() {
        "__mulsc3" | "__muldc3" => false,
        "__divsc3" | "__divdc3" => true,
        _ => return None,
    };
    let &[result, a, ai, c, ci] = call.args else { return None };
    let ty = Some(b.type_of(a)).filter(|ty| ty.scalar.is_float())?;
    let [a, ai, c, ci] = [a, ai, c, ci].map(|part| b.cast(part, Scalar::F64, true));
    let mut of_products = |op, factors: [(Value, Value); 2]| {
        let [left, right] = factors.map(|(x, y)| b.binary(Binary::FloatMul, x, y));
        b.binary(op, left, right)
    };
    let (for_real, for_imaginary) =
        if divides { (Binary::FloatAdd, Binary::FloatSub) } else { (Binary::FloatSub, Binary::FloatAdd) };
    let parts = [of_products(for_real, [(a, c), (ai, ci)]), of_products(for_imaginary, [(ai, c), (a, ci)])];
    let divisor = divides.then(|| of_products(Binary::FloatAdd, [(c, c), (ci, ci)]));
    for (part, offset) in parts.into_iter().zip([0, ty.stride()]) {
        let part = divisor.map_or(part, |divisor| b.binary(Binary::FloatDiv, part, divisor));
        let (part, address) = (b.cast(part, ty.scalar, true), b.offset_by(result, offset.into()));
        b.store(address, part, Space::Generic, ty.stride());
    }
    Some(result)
}
