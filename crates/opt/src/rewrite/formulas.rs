//! Writes out the built-ins that are a formula of simpler ones.

use super::Rewriter;
use kernlens_ir::builtin::{Builtin, Geometric, Integer, Math};
use kernlens_ir::{Binary, Op, Predicate, Type, Value};

impl Rewriter<'_> {
    fn dot(&mut self, a: Value, b: Value) -> Value {
        let products = self.binary(Binary::FloatMul, a, b);
        let products = self.components(products);
        products[1..].iter().fold(products[0], |sum, &product| self.add_product(sum, product))
    }

    /// Within a built-in a product may always join a sum. With relaxed maths, selection finds the best pairs itself.
    fn add_product(&mut self, sum: Value, product: Value) -> Value {
        match self.operands(product, &Op::Binary(Binary::FloatMul)).filter(|_| !self.relaxed_maths) {
            Some([a, b]) => self.maths(Math::Fma, &[a, b, sum]),
            None => self.binary(Binary::FloatAdd, sum, product),
        }
    }

    pub(super) fn geometric(&mut self, function: Geometric, args: &[Value], ty: Type) -> Value {
        let x = args[0];
        match function {
            Geometric::Dot => self.dot(x, args[1]),
            Geometric::Length if !self.type_of(x).is_vector() => self.maths(Math::Fabs, &[x]),
            Geometric::Length => {
                let square = self.dot(x, x);
                self.maths(Math::Sqrt, &[square])
            }
            Geometric::Distance => {
                let difference = self.binary(Binary::FloatSub, x, args[1]);
                self.geometric(Geometric::Length, &[difference], ty)
            }
            Geometric::Normalize => {
                let square = self.dot(x, x);
                let scale = self.maths(Math::Rsqrt, &[square]);
                self.binary(Binary::FloatMul, x, scale)
            }
            Geometric::Cross => {
                let (a, b) = (self.components(x), self.components(args[1]));
                self.each(ty, |this, component| {
                    if component == 3 {
                        return this.float(ty.element(), 0.0);
                    }
                    let (next, last) = (usize::from(component + 1) % 3, usize::from(component + 2) % 3);
                    let left = this.binary(Binary::FloatMul, a[next], b[last]);
                    let right = this.binary(Binary::FloatMul, a[last], b[next]);
                    this.binary(Binary::FloatSub, left, right)
                })
            }
        }
    }

    fn scaled(&mut self, x: Value, factor: f64) -> Value {
        let factor = self.float(self.type_of(x), factor);
        self.binary(Binary::FloatMul, x, factor)
    }

    pub(super) fn formula(&mut self, function: Math, args: &[Value], ty: Type) -> Option<Value> {
        use Binary::{FloatAdd, FloatDiv, FloatMul, FloatSub};
        use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, PI};
        let is_rough = self.is_rough();
        Some(match (function, args) {
            (Math::Degrees, &[x]) => self.scaled(x, 180.0 / PI),
            (Math::Radians, &[x]) => self.scaled(x, PI / 180.0),
            (Math::Fract, &[x]) => {
                let floor = self.maths(Math::Floor, &[x]);
                self.binary(FloatSub, x, floor)
            }
            (Math::Mix, &[x, y, share]) => {
                let span = self.binary(FloatSub, y, x);
                let part = self.binary(FloatMul, span, share);
                self.add_product(x, part)
            }
            (Math::Step, &[edge, x]) => {
                let is_past = self.compare(Predicate::FloatLessOrEqual, edge, x);
                self.cast(is_past, ty.scalar, false)
            }
            (Math::Smoothstep, &[low, high, x]) => {
                let (part, span) = (self.binary(FloatSub, x, low), self.binary(FloatSub, high, low));
                let [zero, one, three] = [0.0, 1.0, 3.0].map(|value| self.float(ty, value));
                let t = self.binary(FloatDiv, part, span);
                let t = self.maths(Math::Clamp, &[t, zero, one]);
                let (square, fall) = (self.binary(FloatMul, t, t), self.scaled(t, -2.0));
                let rest = self.binary(FloatAdd, fall, three);
                self.binary(FloatMul, square, rest)
            }
            (Math::Pown, &[x, y]) if let Some(power @ 1..=8) = self.function.constant(y) => {
                (0..power.ilog2()).rev().fold(x, |so_far, bit| {
                    let square = self.binary(FloatMul, so_far, so_far);
                    if power >> bit & 1 == 1 { self.binary(FloatMul, square, x) } else { square }
                })
            }
            (Math::Pow | Math::Powr, &[x, y]) if self.float_constant(y) == Some(2.0) => self.binary(FloatMul, x, x),
            (Math::Pow | Math::Powr, &[x, y]) if self.float_constant(y) == Some(1.0) => x,
            (Math::Pow | Math::Powr, &[x, y]) if is_rough && self.float_constant(y) == Some(0.5) => {
                self.maths(Math::Sqrt, &[x])
            }
            // A whole power of a negative number has no logarithm.
            (Math::Pow | Math::Powr, &[x, y])
                if is_rough && self.float_constant(y).is_some_and(|power| [3.0, 4.0, 5.0].contains(&power)) =>
            {
                let (square, lower) = (self.binary(FloatMul, x, x), self.float_constant(y)? - 2.0);
                let lower = self.float(ty, lower);
                let rest = self.maths(function, &[x, lower]);
                self.binary(FloatMul, square, rest)
            }
            (Math::Powr, &[x, y]) if is_rough => {
                let logarithm = self.maths(Math::Log2, &[x]);
                let exponent = self.binary(FloatMul, logarithm, y);
                self.maths(Math::Exp2, &[exponent])
            }
            (Math::Exp | Math::Exp10, &[x]) if is_rough => {
                let exponent = self.scaled(x, if function == Math::Exp { LOG2_E } else { LOG2_10 });
                self.maths(Math::Exp2, &[exponent])
            }
            (Math::Log | Math::Log10, &[x]) if is_rough => {
                let logarithm = self.maths(Math::Log2, &[x]);
                self.scaled(logarithm, if function == Math::Log { LN_2 } else { LOG10_2 })
            }
            (Math::Tan, &[x]) if is_rough => {
                let (sine, cosine) = (self.maths(Math::Sin, &[x]), self.maths(Math::Cos, &[x]));
                self.binary(FloatDiv, sine, cosine)
            }
            _ => return None,
        })
    }

    pub(super) fn integer_formula(
        &mut self,
        function: Integer,
        signed: bool,
        args: &[Value],
        ty: Type,
    ) -> Option<Value> {
        let builtin = |function| Op::Builtin(Builtin::Integer { function, signed });
        Some(match (function, args) {
            (Integer::Mul24, &[a, b]) => self.binary(Binary::Mul, a, b),
            (Integer::Mad24, &[a, b, c]) => {
                let product = self.binary(Binary::Mul, a, b);
                self.binary(if signed { Binary::SignedAdd } else { Binary::Add }, product, c)
            }
            (Integer::MadHi, &[a, b, c]) => {
                let high = self.emit(builtin(Integer::MulHi), &[a, b], ty);
                self.binary(Binary::Add, high, c)
            }
            (Integer::Clamp, &[x, low, high]) => {
                let raised = self.emit(builtin(Integer::Max), &[x, low], ty);
                self.emit(builtin(Integer::Min), &[raised, high], ty)
            }
            _ => return None,
        })
    }
}
