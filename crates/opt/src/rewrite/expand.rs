//! Splits operations on vectors into scalars, and writes out the built-ins that are a formula of simpler ones.

use super::{Args, Rewriter};
use kernlens_ir::builtin::{Builtin, Geometric, Integer, Math, Query, Selection};
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Binary, Op, Predicate, Scalar, Type, Value};

impl Rewriter<'_> {
    pub(super) fn expand(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let by_component = matches!(
            op,
            Op::Const(_) | Op::Unset | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Select | Op::Builtin(_)
        ) || matches!(op, Op::Shader(ShaderOp::Derivative) | Op::Collective { .. });
        Some(match *op {
            Op::Read { .. } | Op::Promised(_) | Op::Narrow { .. } | Op::Widen { .. } => args[0],
            Op::Build => self.build(args),
            Op::Extract(component) => self.extract(args[0], component),
            Op::ExtractAt => {
                let parts = self.components(args[0]);
                self.pick(&parts, args[1])
            }
            Op::InsertAt => self.each(ty, |this, component| {
                let (is_target, old) = (this.is_index(args[2], component.into()), this.extract(args[0], component));
                this.select(is_target, args[1], old)
            }),
            Op::Bitcast if self.type_of(args[0]).components != ty.components => self.regroup(args[0], ty),
            Op::Builtin(Builtin::Geometric(function)) => self.geometric(function, args, ty),
            Op::Builtin(Builtin::Selection(function)) => self.selection(function, args, ty),
            _ if ty.is_vector() && (by_component || *op == Op::Bitcast) => self.each(ty, |this, component| {
                let args: Args = args.iter().map(|&arg| this.extract(arg, component)).collect();
                this.emit(op.clone(), &args, ty.element())
            }),
            Op::Builtin(Builtin::Query(Query::LocalSize | Query::EnqueuedLocalSize))
                if let Some(sizes) = self.group_size
                    && let Some(dimension) = self.function.constant(args[0]) =>
            {
                self.constant(ty, sizes.get(dimension as usize).copied().unwrap_or(1))
            }
            // Waiting is a barrier, which leaves the events no reason to be in memory.
            Op::WaitEvents => {
                let events = self.constant(Type::PTR, 0);
                self.intern(Op::WaitEvents, &[args[0], events], ty)
            }
            // No GPU launches 2^32 work-items along one dimension.
            Op::Builtin(Builtin::Query(query)) if ty == Type::I64 && query != Query::GlobalOffset => {
                let word = self.emit(op.clone(), args, Type::I32);
                self.cast(word, Scalar::I64, false)
            }
            Op::Builtin(Builtin::Math(function)) => self.formula(function, args, ty)?,
            Op::Builtin(Builtin::Integer { function, signed }) => self.integer_formula(function, signed, args, ty)?,
            _ => return None,
        })
    }

    pub(super) fn build(&mut self, parts: &[Value]) -> Value {
        let ty = Type::vector(self.type_of(parts[0]).scalar, parts.len() as u8);
        if ty.is_vector() { self.intern(Op::Build, parts, ty) } else { parts[0] }
    }

    fn extract(&mut self, vector: Value, component: u8) -> Value {
        let inst = &self.function.insts[vector];
        match inst.op {
            _ if !inst.ty.is_vector() => vector,
            Op::Build => inst.args[usize::from(component)],
            _ => {
                let rough = std::mem::replace(&mut self.is_approximate, inst.is_approximate);
                let part = self.intern(Op::Extract(component), &[vector], inst.ty.element());
                self.is_approximate = rough;
                part
            }
        }
    }

    pub(super) fn components(&mut self, vector: Value) -> Args {
        (0..self.type_of(vector).components).map(|component| self.extract(vector, component)).collect()
    }

    pub(super) fn each(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u8) -> Value) -> Value {
        let parts: Args = (0..ty.components).map(|component| make(self, component)).collect();
        self.build(&parts)
    }

    fn is_index(&mut self, index: Value, wanted: u64) -> Value {
        let wanted = self.constant(self.type_of(index), wanted);
        self.compare(Predicate::Equal, index, wanted)
    }

    fn pick(&mut self, parts: &[Value], index: Value) -> Value {
        parts.iter().zip(0..).skip(1).fold(parts[0], |other, (&part, number)| {
            let is_picked = self.is_index(index, number);
            self.select(is_picked, part, other)
        })
    }

    /// A bitcast that changes the number of components, as shifts.
    fn regroup(&mut self, value: Value, ty: Type) -> Value {
        let (from, to) = (self.type_of(value).scalar.as_integer(), ty.scalar.as_integer());
        let parts = self.components(value);
        let parts: Args = parts.iter().map(|&part| self.emit(Op::Bitcast, &[part], Type::of(from))).collect();
        self.each(ty, |this, component| {
            let start = u32::from(component) * to.bits();
            let first = (start / from.bits()) as usize;
            let mut bits = this.binary_by(Binary::UnsignedShiftRight, parts[first], (start % from.bits()).into());
            bits = this.cast(bits, to, false);
            for later in 1..to.bits() / from.bits() {
                let part = this.cast(parts[first + later as usize], to, false);
                let part = this.binary_by(Binary::ShiftLeft, part, (later * from.bits()).into());
                bits = this.binary(Binary::Or, bits, part);
            }
            this.emit(Op::Bitcast, &[bits], ty.element())
        })
    }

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

    fn geometric(&mut self, function: Geometric, args: &[Value], ty: Type) -> Value {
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

    fn is_negative(&mut self, value: Value) -> Value {
        let zero = self.constant(self.type_of(value), 0);
        self.compare(Predicate::SignedLess, value, zero)
    }

    fn selection(&mut self, function: Selection, args: &[Value], ty: Type) -> Value {
        match function {
            Selection::All | Selection::Any => {
                let signs: Args = self.components(args[0]).iter().map(|&part| self.is_negative(part)).collect();
                let op = if function == Selection::All { Binary::And } else { Binary::Or };
                let truth = signs[1..].iter().fold(signs[0], |truth, &sign| self.binary(op, truth, sign));
                self.cast(truth, ty.scalar, false)
            }
            Selection::Select if ty.is_vector() => self.each(ty, |this, component| {
                let [a, b, mask] = [0, 1, 2].map(|index| this.extract(args[index], component));
                let takes_second = this.is_negative(mask);
                this.select(takes_second, b, a)
            }),
            Selection::Select => {
                let takes_first = self.is_index(args[2], 0);
                self.select(takes_first, args[0], args[1])
            }
            Selection::Bitselect => self.each(ty, |this, component| {
                let parts: Args = args.iter().map(|&arg| this.extract(arg, component)).collect();
                this.intern(Op::Builtin(Builtin::Selection(function)), &parts, ty.element())
            }),
            Selection::Shuffle | Selection::Shuffle2 => {
                let (mask, sources) = (args[args.len() - 1], &args[..args.len() - 1]);
                let parts: Args = sources.iter().flat_map(|&source| self.components(source)).collect();
                self.each(ty, |this, component| {
                    let index = this.extract(mask, component);
                    let index = this.binary_by(Binary::And, index, parts.len().next_power_of_two() as u64 - 1);
                    this.pick(&parts, index)
                })
            }
        }
    }

    fn scaled(&mut self, x: Value, factor: f64) -> Value {
        let factor = self.float(self.type_of(x), factor);
        self.binary(Binary::FloatMul, x, factor)
    }

    fn formula(&mut self, function: Math, args: &[Value], ty: Type) -> Option<Value> {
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

    fn integer_formula(&mut self, function: Integer, signed: bool, args: &[Value], ty: Type) -> Option<Value> {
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
