//! Identities of truth values and selects.

use super::Rewriter;
use kernlens_ir::{Binary, Op, Predicate, Scalar, Type, Value};

impl Rewriter<'_> {
    /// The value that `truth` is the opposite of.
    pub(super) fn negated(&self, truth: Value) -> Option<Value> {
        let [opposite, one] = self.operands(truth, &Op::Binary(Binary::Xor))?;
        (self.function.constant(one) == Some(1)).then_some(opposite)
    }

    fn not(&mut self, truth: Value) -> Value {
        self.binary_by(Binary::Xor, truth, 1)
    }

    pub(super) fn simplify_logic(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (Op::Select, &[condition, a, b]) => self.simplify_select(condition, a, b, ty),
            (&Op::Binary(op @ (Binary::And | Binary::Or)), &[a, b]) if ty == Type::BOOL => {
                let are_opposite = self.negated(a) == Some(b) || self.negated(b) == Some(a);
                are_opposite.then(|| self.constant(ty, (op == Binary::Or).into()))
            }
            (&Op::Compare(predicate), &[a, b]) if !predicate.is_float() => {
                if a == b {
                    let holds = matches!(
                        predicate,
                        Predicate::Equal | Predicate::SignedLessOrEqual | Predicate::UnsignedLessOrEqual
                    );
                    return Some(self.constant(ty, holds.into()));
                }
                // C turns truths into integers, and back.
                let (truth, signed) = self.extended(a).filter(|&(source, _)| self.type_of(source) == Type::BOOL)?;
                match (predicate, self.function.constant(b)?) {
                    (Predicate::NotEqual, 0) => Some(truth),
                    (Predicate::SignedLess, 0) if signed => Some(truth),
                    (Predicate::Equal, 0) => Some(self.not(truth)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        let is_unset = |value: Value| self.function.insts[value].op == Op::Unset;
        if let Some(bits) = self.function.constant(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b || is_unset(b) {
            return Some(a);
        }
        if is_unset(a) {
            return Some(b);
        }
        if let Some(opposite) = self.negated(condition) {
            return Some(self.select(opposite, b, a));
        }
        let nested = |value: Value| self.operands::<3>(value, &Op::Select).filter(|inner| inner[0] == condition);
        if let Some([_, inner, _]) = nested(a) {
            return Some(self.select(condition, inner, b));
        }
        if let Some([_, _, inner]) = nested(b) {
            return Some(self.select(condition, a, inner));
        }
        if ty != Type::BOOL {
            // Variables hold truths as integers.
            let is_truth = |value: Value| match self.extended(value) {
                Some((source, signed)) => !signed && self.type_of(source) == Type::BOOL,
                None => ty.scalar.is_integer() && self.function.constant(value).is_some_and(|bits| bits <= 1),
            };
            return (is_truth(a) && is_truth(b)).then(|| {
                let (a, b) = (self.cast(a, Scalar::Bool, false), self.cast(b, Scalar::Bool, false));
                let truth = self.select(condition, a, b);
                self.cast(truth, ty.scalar, false)
            });
        }
        let known = |value: Value, when: u64| self.function.constant(value).or((value == condition).then_some(when));
        Some(match (known(a, 1), known(b, 0)) {
            (Some(1), _) => self.binary(Binary::Or, condition, b),
            (_, Some(0)) => self.binary(Binary::And, condition, a),
            (Some(_), _) => {
                let opposite = self.not(condition);
                self.binary(Binary::And, opposite, b)
            }
            (_, Some(_)) => {
                let opposite = self.not(condition);
                self.binary(Binary::Or, opposite, a)
            }
            (None, None) => return None,
        })
    }
}
