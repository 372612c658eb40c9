//! Splits operations on vectors into scalars.

use super::{Args, Rewriter};
use kernlens_ir::builtin::{Builtin, Query, Selection};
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
}
