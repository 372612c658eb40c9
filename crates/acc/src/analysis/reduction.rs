//! Recognises the statements that only accumulate into a scalar.

use crate::tree::{Expr, Form, Op, Stmt, VarId};

/// The operator, if every mention of the variable in the code is such a statement with that one.
pub fn operator(code: &Stmt, variable: VarId) -> Option<&'static str> {
    let mut found = Vec::new();
    collect(code, variable, &mut found)?;
    found.first().copied().filter(|first| found.iter().all(|other| other == first))
}

fn collect(statement: &Stmt, variable: VarId, found: &mut Vec<&'static str>) -> Option<()> {
    match &statement.form {
        _ if !statement.expressions().iter().any(|expr| expr.mentions(variable)) => {
            return statement.children().into_iter().try_for_each(|child| collect(child, variable, found));
        }
        Form::Expr(expr) => found.push(of_update(expr, variable)?),
        Form::If(test, arms) => match (&arms[..], &arms[0].unwrapped().form) {
            ([_], Form::Expr(Expr { op: Op::Assign(""), parts, .. })) if parts[0].variable() == Some(variable) => {
                found.push(of_choice(test, &parts[1], &parts[0], variable)?);
            }
            _ => return None,
        },
        _ => return None,
    }
    Some(())
}

fn of_update(expr: &Expr, variable: VarId) -> Option<&'static str> {
    let target = expr.parts.first().filter(|target| target.op == Op::Var(variable))?;
    // Rounding to an integer at each step cannot be regrouped.
    let value = expr.parts.get(1).filter(|value| !target.ty.is_integer() || value.uncast().ty.is_integer());
    match expr.op {
        Op::Step { .. } => Some("+"),
        Op::Assign("") => of_value(value?.uncast(), variable),
        Op::Assign("-") if !value?.mentions(variable) => Some("+"),
        Op::Assign(operator @ ("+" | "*" | "&" | "|" | "^")) if !value?.mentions(variable) => Some(operator),
        _ => None,
    }
}

fn of_value(value: &Expr, variable: VarId) -> Option<&'static str> {
    let operator = match (&value.op, &value.parts[..]) {
        (Op::Choose, [test, chosen, otherwise]) => return of_choice(test, chosen, otherwise, variable),
        (Op::Binary("-"), [_, subtracted]) if !subtracted.mentions(variable) => "+",
        (Op::Binary(operator @ ("+" | "*" | "&" | "|" | "^" | "&&" | "||")), _) => operator,
        (Op::Call { name, symbol }, [_, _]) if symbol.is_empty() => {
            match name.trim_start_matches("__builtin_").trim_matches('f') {
                "max" => "max",
                "min" => "min",
                _ => return None,
            }
        }
        _ => return None,
    };
    let mut own = value.parts.iter().filter(|part| part.mentions(variable));
    let (Some(own), None) = (own.next(), own.next()) else { return None };
    (own.variable().is_some() || of_value(own.uncast(), variable) == Some(operator)).then_some(operator)
}

/// For `test ? chosen : otherwise`.
fn of_choice(test: &Expr, chosen: &Expr, otherwise: &Expr, variable: VarId) -> Option<&'static str> {
    let (Op::Binary(comparison @ ("<" | "<=" | ">" | ">=")), [left, right]) =
        (&test.uncast().op, &test.uncast().parts[..])
    else {
        return None;
    };
    let is_own_and_other = |own: &Expr, other: &Expr| own.variable() == Some(variable) && !other.mentions(variable);
    let takes_left = left.is_same(chosen) && right.is_same(otherwise);
    let takes_right = right.is_same(chosen) && left.is_same(otherwise);
    ((is_own_and_other(left, right) || is_own_and_other(right, left)) && (takes_left || takes_right))
        .then_some(if takes_left == comparison.starts_with('>') { "max" } else { "min" })
}
