//! Identities of floats. Those that only hold for real numbers need relaxed maths.

use super::Rewriter;
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Binary, Op, Scalar, Type, Value};

const NEGATE: Op = Op::Builtin(Builtin::Math(Math::Negate));
const FABS: Op = Op::Builtin(Builtin::Math(Math::Fabs));
const SQRT: Op = Op::Builtin(Builtin::Math(Math::Sqrt));

impl Rewriter<'_> {
    pub(super) fn is_rough(&self) -> bool {
        self.relaxed_maths || self.is_approximate
    }

    pub(super) fn simplify_float(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        if !ty.scalar.is_float() {
            return None;
        }
        let constant = args.get(1).and_then(|&second| self.float_constant(second));
        Some(match (op, args) {
            (Op::Binary(Binary::FloatSub), &[a, b]) => {
                let negative = self.maths(Math::Negate, &[b]);
                self.binary(Binary::FloatAdd, a, negative)
            }
            (Op::Binary(Binary::FloatAdd), &[a, _])
                if constant.is_some_and(|zero| zero == 0.0 && (self.relaxed_maths || zero.is_sign_negative())) =>
            {
                a
            }
            (Op::Binary(Binary::FloatMul), &[a, _]) if constant == Some(1.0) => a,
            (Op::Binary(Binary::FloatMul), &[a, _]) if constant == Some(-1.0) => self.maths(Math::Negate, &[a]),
            (Op::Binary(Binary::FloatMul), &[_, zero]) if constant == Some(0.0) && self.relaxed_maths => zero,
            (&Op::Binary(binary @ (Binary::FloatAdd | Binary::FloatMul)), &[a, outer])
                if constant.is_some() && self.relaxed_maths =>
            {
                let [x, inner] = self.operands(a, op).filter(|&[_, inner]| self.float_constant(inner).is_some())?;
                let both = self.binary(binary, inner, outer);
                self.binary(binary, x, both)
            }
            (Op::Binary(Binary::FloatDiv), &[a, b]) => self.divide(a, b, ty)?,
            (Op::Builtin(Builtin::Math(Math::Fma)), &[a, b, c])
                if self.relaxed_maths || constant.is_some_and(|factor| factor.abs() == 1.0) =>
            {
                let product = self.binary(Binary::FloatMul, a, b);
                self.binary(Binary::FloatAdd, product, c)
            }
            (&NEGATE, &[x]) => self.operands::<1>(x, op)?[0],
            (&FABS, &[x]) => {
                let inner = self.operands::<1>(x, &NEGATE).or(self.operands(x, &FABS))?;
                self.maths(Math::Fabs, &inner)
            }
            (Op::Convert(_), &[x]) if self.type_of(x) == ty => x,
            (Op::Convert(_), &[x]) if self.function.insts[x].op == Op::Unset => self.intern(Op::Unset, &[], ty),
            // Widening is exact, so it can be undone.
            (Op::Convert(_), &[x]) if self.type_of(x).scalar.is_float() => {
                let inner = &self.function.insts[x];
                let is_widened = matches!(inner.op, Op::Convert(_)) && inner.ty.scalar.bits() > ty.scalar.bits();
                inner.args.first().copied().filter(|&source| is_widened && self.type_of(source) == ty)?
            }
            _ => return None,
        })
    }

    fn divide(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        let is_power_of_two = self.float_constant(b).is_some_and(|divisor| {
            let (low, high) = if ty.scalar == Scalar::F16 { (1e-4, 1e4) } else { (1e-30, 1e30) };
            divisor.to_bits() << 12 == 0 && (low..high).contains(&divisor.abs())
        });
        if !self.is_rough() && !is_power_of_two {
            return None;
        }
        if self.float_constant(a) == Some(1.0) {
            let root = self.operands::<1>(b, &SQRT)?;
            return Some(self.maths(Math::Rsqrt, &root));
        }
        let one = self.float(ty, 1.0);
        let reciprocal = self.binary(Binary::FloatDiv, one, b);
        Some(self.binary(Binary::FloatMul, a, reciprocal))
    }
}
