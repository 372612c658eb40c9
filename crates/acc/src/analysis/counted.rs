//! Loops whose trips can be counted before they start.

use crate::tree::{Expr, Form, Loop, Op, Type, VarId};

#[derive(Clone, Copy)]
pub struct Counted<'e> {
    pub index: VarId,
    pub first: &'e Expr,
    pub bound: &'e Expr,
    pub rises: bool,
    /// Whether the index may equal the bound.
    pub is_inclusive: bool,
    /// `None` is 1.
    pub step: Option<&'e Expr>,
    /// Whether the step is subtracted.
    pub subtracts: bool,
}

impl<'e> Counted<'e> {
    pub fn of(it: &'e Loop) -> Option<Self> {
        let init = it.init.as_ref()?;
        let init = if let [only] = init.children()[..] { only } else { init };
        let (index, first) = match &init.form {
            Form::Declare(index, first) => (*index, first.as_ref()?),
            Form::Expr(Expr { op: Op::Assign(""), parts, .. }) => (parts[0].variable()?, &parts[1]),
            _ => return None,
        };
        let is_index = |expr: &Expr| expr.variable() == Some(index);
        let change = it.step.as_ref()?;
        let (sign, step) = match (&change.op, &change.parts[..]) {
            (Op::Step { sign, .. }, [target]) if is_index(target) => (*sign, None),
            (Op::Assign(sign @ ("+" | "-")), [target, step]) if is_index(target) => (*sign, Some(step)),
            (Op::Assign(""), [target, sum]) if is_index(target) => match (&sum.uncast().op, &sum.uncast().parts[..]) {
                (Op::Binary(sign @ ("+" | "-")), [own, step]) if is_index(own) => (*sign, Some(step)),
                (Op::Binary("+"), [step, own]) if is_index(own) => ("+", Some(step)),
                _ => return None,
            },
            _ => return None,
        };
        let test = it.condition.as_ref()?.uncast();
        let (Op::Binary(comparison), [left, right]) = (&test.op, &test.parts[..]) else { return None };
        let (bound, is_flipped) =
            if is_index(left) { (right, false) } else { (is_index(right).then_some(left)?, true) };
        let rises = match *comparison {
            "<" | "<=" => !is_flipped,
            ">" | ">=" => is_flipped,
            "!=" => (step.map_or(Some(1), Expr::constant)? > 0) == (sign == "+"),
            _ => return None,
        };
        let is_assigned = |expr: &Expr| matches!(expr.op, Op::Assign(_) | Op::Step { .. }) && is_index(&expr.parts[0]);
        let is_sound = matches!(change.parts[0].ty, Type::Int { .. })
            && step.is_none_or(|step| step.ty.is_integer() && !step.mentions(index))
            && !bound.mentions(index)
            && !it.body.all_expressions().any(is_assigned);
        let is_inclusive = ["<=", ">="].contains(comparison);
        let counted = Self { index, first, bound, rises, is_inclusive, step, subtracts: sign == "-" };
        // An unsigned index may move away from its bound, and end the loop by wrapping round.
        (is_sound && counted.constant_step().is_none_or(|step| (step > 0) == rises)).then_some(counted)
    }

    /// What is added to the index, if that is a constant.
    pub fn constant_step(&self) -> Option<i128> {
        self.step.map_or(Some(1), Expr::constant).map(|step| if self.subtracts { -step } else { step })
    }

    pub fn limits(&self) -> impl Iterator<Item = &'e Expr> + use<'e> {
        [self.first, self.bound].into_iter().chain(self.step)
    }

    /// C for the number of trips, from C for the three limits as `long`.
    pub fn trips(&self, first: &str, bound: &str, step: &str) -> String {
        let (low, high) = if self.rises { (first, bound) } else { (bound, first) };
        let stride = if self.rises == self.subtracts { format!("-({step})") } else { format!("({step})") };
        let distance = format!("({high} - {low}{})", if self.is_inclusive { " + 1" } else { "" });
        match self.constant_step() == Some(if self.rises { 1 } else { -1 }) {
            true => format!("({distance} > 0 ? {distance} : 0)"),
            false => format!("({distance} > 0 && {stride} > 0 ? ({distance} - 1) / {stride} + 1 : 0)"),
        }
    }
}
