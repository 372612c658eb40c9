//! Expressions, and the address spaces of their pointers. Each text can stand as an operand.

use super::{Space, Writer, mark, types::number_name};
use crate::tree::{Expr, Op, Type};
use crate::{Result, unsupported};

fn is_null(expr: &Expr) -> bool {
    expr.uncast().op == Op::Int(0)
}

fn is_sum(expr: &Expr) -> bool {
    matches!(expr.op, Op::Binary("+" | "-"))
}

impl<'e> Writer<'_, 'e> {
    /// Where an lvalue is.
    pub fn space_of(&self, expr: &Expr) -> Space {
        match expr.op {
            Op::Var(variable) => self.bindings.get(&variable).map_or(Space::Global, |binding| binding.space),
            Op::Member(_) => self.space_of(&expr.parts[0]),
            Op::Index | Op::Deref => self.target_of(&expr.parts[0]).unwrap_or(Space::Global),
            _ => Space::Private,
        }
    }

    /// Where a pointer points. `None` if it is null, or a variable that is not declared yet.
    pub fn target_of(&self, expr: &Expr) -> Option<Space> {
        let mut leading = expr
            .parts
            .iter()
            .skip(usize::from(expr.op == Op::Choose))
            .filter(|it| it.ty.element().is_some())
            .peekable();
        match expr.op {
            _ if is_null(expr) => None,
            Op::Var(variable) if !self.bindings.contains_key(&variable) => None,
            _ if expr.ty.is_array() && expr.op != Op::Cast => Some(self.space_of(expr)),
            Op::Var(variable) => Some(self.bindings[&variable].target),
            Op::Address => Some(self.space_of(&expr.parts[0])),
            Op::Member(_) | Op::Index | Op::Deref => Some(Space::Global),
            Op::Binary(",") => self.target_of(&expr.parts[1]),
            // A routine's result points where its first pointer does.
            _ if leading.peek().is_some() => leading.find_map(|part| self.target_of(part)),
            _ => Some(Space::Global),
        }
    }

    /// For storing a value where pointers lead into `target`.
    pub fn stored(&mut self, value: &'e Expr, target: Space) -> Result<String> {
        let is_parameter = |space| matches!(space, Space::Parameter(_));
        match self
            .target_of(value)
            .filter(|_| value.ty.element().is_some() && !matches!(value.op, Op::List(_) | Op::Text(_)))
        {
            Some(own) if own != target && !is_parameter(own) && !is_parameter(target) => {
                unsupported(value.span.start, "a pointer that may lead both to private variables and to other data")
            }
            _ => self.expr(value),
        }
    }

    pub fn initialiser(&mut self, value: &'e Expr, target: Space) -> Result<String> {
        let Op::List(member) = &value.op else { return self.stored(value, target) };
        let parts = value.parts.iter().map(|part| self.initialiser(part, target)).collect::<Result<Vec<_>>>()?;
        let designator =
            member.as_ref().filter(|_| !parts.is_empty()).map(|name| format!(".{name}__0 = ")).unwrap_or_default();
        Ok(format!("{{{designator}{}}}", if parts.is_empty() { "0".into() } else { parts.join(", ") }))
    }

    pub fn expr(&mut self, expr: &'e Expr) -> Result<String> {
        let at = expr.span.start;
        if let Some((_, text)) =
            self.replaced.as_ref().filter(|(target, _)| expr.op != Op::Cast && target.is_same(expr))
        {
            return Ok(text.clone());
        } else if let Op::Other(what) = &expr.op {
            return unsupported(at, what);
        } else if matches!(expr.ty.innermost(), Type::Record(_) | Type::Other(_)) && !is_null(expr) {
            self.spell(expr.ty.innermost(), Space::Global, "", at)?;
        }
        if let Some(element @ Type::Record(_)) = expr.ty.element().filter(|it| self.program.layout(it).is_some()) {
            self.spell(element, Space::Global, "", at)?;
        }
        let is_load = matches!(expr.op, Op::Member(_) | Op::Index | Op::Deref)
            || (expr.op == Op::Cast && expr.parts[0].ty.is_integer());
        self.follows_pointers |= expr.ty.is_pointer() && is_load && !is_null(expr);
        let moves = matches!(expr.op, Op::Binary("+" | "-") | Op::Assign("+" | "-") | Op::Step { .. });
        if moves && expr.parts.iter().any(|part| part.ty.element().is_some_and(Type::varies)) {
            return unsupported(at, "arithmetic on a pointer to an array of variable length; use a subscript");
        }
        Ok(match (&expr.op, &expr.parts[..]) {
            (Op::Int(_) | Op::Cast, _) if is_null(expr) && !expr.ty.is_number() && expr.ty != Type::Void => "0".into(),
            (Op::Int(value), _) if expr.ty == crate::tree::INT && i32::try_from(value.abs()).is_ok() => {
                format!("({value})")
            }
            (Op::Int(value), _) => format!("(({}){}UL)", number_name(&expr.ty).unwrap_or("int".into()), *value as u64),
            (Op::Float(value), _) if value.is_infinite() => "INFINITY".into(),
            (Op::Float(value), _) => {
                format!("{value:e}{}", if expr.ty == (Type::Float { bytes: 4 }) { "f" } else { "" })
            }
            (Op::Text(literal), _) => literal.replace('@', "\\100"),
            (Op::Var(variable), _) => match self.bindings.get(variable) {
                Some(binding) => format!("{}{}", mark(at), binding.text),
                None => return unsupported(at, format!("this use of `{}`", self.program.variables[*variable].name)),
            },
            (Op::Unary(sign), [operand]) => format!("({sign}{})", self.expr(operand)?),
            (Op::Step { sign, is_postfix: true }, [target]) => format!("({}{sign}{sign})", self.expr(target)?),
            (Op::Step { sign, .. }, [target]) => format!("({sign}{sign}{})", self.expr(target)?),
            (Op::Binary(operator), [left, right]) => {
                let first = self.expr(left)?;
                // A long sum would otherwise pass clang's limit on brackets.
                let first = if is_sum(expr) && is_sum(left) && self.replaced.is_none() {
                    &first[1..first.len() - 1]
                } else {
                    &first
                };
                format!("({first} {operator} {})", self.expr(right)?)
            }
            (Op::Assign(operator), [target, value]) => {
                let space = self.target_of(target).unwrap_or(Space::Global);
                format!("({} {operator}= {})", self.expr(target)?, self.stored(value, space)?)
            }
            (Op::Choose, [test, chosen, other]) => {
                let space = self.target_of(expr).unwrap_or(Space::Global);
                format!(
                    "({} != 0 ? {} : {})",
                    self.expr(test)?,
                    self.stored(chosen, space)?,
                    self.stored(other, space)?
                )
            }
            (Op::Cast, [operand]) if matches!(operand.uncast().op, Op::Text(_)) => self.expr(operand)?,
            (Op::Cast, [operand]) => {
                let space = self.target_of(expr).unwrap_or(Space::Global);
                format!("(({}){})", self.spell(&expr.ty, space, "", at)?, self.expr(operand)?)
            }
            (Op::Index, [array, index]) if expr.ty.varies() => {
                format!("({} + (long){} * {})", self.expr(array)?, self.expr(index)?, self.element_count(expr)?)
            }
            (Op::Index, [array, index]) => format!("{}[{}]", self.expr(array)?, self.expr(index)?),
            (Op::Member(name), [record]) => format!("{}.{name}__0", self.expr(record)?),
            (Op::Deref, [pointer]) if expr.ty.varies() => self.expr(pointer)?,
            (Op::Deref, [pointer]) => format!("(*{})", self.expr(pointer)?),
            (Op::Address, [array]) if array.ty.is_array() => {
                format!("(({}){})", self.spell(&expr.ty, self.space_of(array), "", at)?, self.expr(array)?)
            }
            (Op::Address, [target]) => format!("(&{})", self.expr(target)?),
            (Op::Call { name, symbol }, _) => format!("{}{}", mark(at), self.call(name, symbol, expr)?),
            (Op::List(_), _) => format!(
                "(({}){})",
                self.spell(&expr.ty, Space::Global, "", at)?,
                self.initialiser(expr, Space::Global)?
            ),
            (Op::SizeOf(ty), _) => match self.program.layout(ty) {
                Some((size, _)) => format!("{size}UL"),
                None => self.host_value(&self.program.probe.source(expr.span.clone()), at)?,
            },
            _ => return unsupported(at, "this sort of expression"),
        })
    }
}
