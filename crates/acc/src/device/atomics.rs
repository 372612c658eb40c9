//! `atomic` constructs.

use super::types::number_name;
use super::{Space, Writer, mark};
use crate::directive::Directive;
use crate::tree::{Expr, Form, Op, Stmt, Type};
use crate::{Result, malformed, unsupported};

/// What the statement does to its target.
struct Atomic<'e> {
    target: &'e Expr,
    change: Option<&'e Expr>,
    /// Where a value is stored, and whether that is the new one.
    capture: Option<(&'e Expr, bool)>,
}

fn is_change(expr: &Expr) -> bool {
    matches!(expr.op, Op::Assign(_) | Op::Step { .. })
}

fn is_update(expr: &Expr) -> bool {
    is_change(expr) && (expr.op != Op::Assign("") || expr.parts[1].all().iter().any(|it| it.is_same(&expr.parts[0])))
}

fn is_lvalue(expr: &Expr) -> bool {
    matches!(expr.op, Op::Var(_) | Op::Index | Op::Member(_) | Op::Deref)
}

fn recognise<'e>(directive: &Directive, body: &'e Stmt) -> Option<Atomic<'e>> {
    let expression = |it: &'e Stmt| if let Form::Expr(expr) = &it.unwrapped().form { Some(expr) } else { None };
    let copy = |expr: &'e Expr| (expr.op == Op::Assign("")).then(|| (&expr.parts[0], expr.parts[1].uncast()));
    let changing =
        |change: &'e Expr, capture| Some(Atomic { target: change.parts.first()?, change: Some(change), capture });
    match (expression(body), &body.unwrapped().children()[..]) {
        (Some(expr), _) if directive.has("read") => copy(expr)
            .filter(|(_, from)| is_lvalue(from))
            .map(|(to, target)| Atomic { target, change: None, capture: Some((to, false)) }),
        (Some(expr), _) if directive.has("write") => copy(expr).and(changing(expr, None)),
        (Some(expr), _) if directive.has("capture") => {
            let (to, change) = copy(expr).filter(|(_, change)| is_update(change))?;
            changing(change, Some((to, !matches!(change.op, Op::Step { is_postfix: true, .. }))))
        }
        (Some(expr), _) => changing(expr, None).filter(|_| is_update(expr)),
        (None, &[first, second]) if directive.has("capture") => {
            let (first, second) = (expression(first)?, expression(second)?);
            [(first, second, false), (second, first, true)].into_iter().find_map(|(read, change, is_new)| {
                let (to, _) = copy(read).filter(|(_, from)| is_change(change) && from.is_same(&change.parts[0]))?;
                changing(change, Some((to, is_new)))
            })
        }
        _ => None,
    }
}

/// The operator and the other operand, if the change is `x op= e` or the like. "" stands for `x = e`.
fn simple_form(change: &Expr) -> Option<(&'static str, Option<&Expr>)> {
    let is_target = |expr: &Expr| expr.is_same(&change.parts[0]);
    let form = match (&change.op, change.parts.get(1).map(Expr::uncast)) {
        (Op::Step { sign, .. }, _) => (*sign, None),
        (Op::Assign(""), Some(Expr { op: Op::Binary(operator), parts, .. })) if is_target(&parts[0]) => {
            (*operator, parts.get(1))
        }
        (Op::Assign(""), Some(Expr { op: Op::Binary(operator @ ("+" | "*" | "&" | "|" | "^")), parts, .. }))
            if is_target(&parts[1]) =>
        {
            (*operator, parts.first())
        }
        (Op::Assign(operator), _) => (*operator, change.parts.get(1)),
        _ => return None,
    };
    Some(form).filter(|(_, operand)| !operand.is_some_and(|operand| operand.all().into_iter().any(is_target)))
}

impl<'e> Writer<'_, 'e> {
    pub fn atomic(&mut self, directive: &Directive, body: &'e Stmt<'e>) -> Result<String> {
        let at = body.span.start;
        let Some(Atomic { target, change, capture }) = recognise(directive, body) else {
            return malformed(at, "this statement has none of the forms that its `atomic` directive allows");
        };
        let (space, address) = (self.space_of(target), self.expr(target)?);
        let (Some(ty), Some((bytes, _))) = (number_name(&target.ty), self.program.layout(&target.ty)) else {
            return unsupported(at, "an atomic operation on what is not a number");
        };
        if space == Space::Private {
            return self.plain(body);
        }
        let mut text = format!("{{\n{space} {ty} *__kl_target = &{address};\n{}{ty} __kl_old, __kl_new;\n", mark(at));
        let form = change.and_then(simple_form);
        let compute = match (form, change) {
            (Some((operator, operand)), _) => {
                let operand_type = operand.and_then(|it| number_name(&it.ty)).unwrap_or("int".into());
                text += &format!(
                    "{operand_type} __kl_operand = {};\n",
                    operand.map_or(Ok("1".into()), |it| self.expr(it))?
                );
                format!("__kl_new = __kl_old; __kl_new {operator}= __kl_operand;")
            }
            (None, Some(change)) => {
                self.replaced = Some((target, "__kl_new".into()));
                let again = self.expr(change);
                self.replaced = None;
                format!("__kl_new = __kl_old; {};", again?)
            }
            (None, None) => String::new(),
        };
        let (prefix, word) = if bytes == 8 { ("atom", "ulong") } else { ("atomic", "uint") };
        let (pointer, own) =
            (format!("(volatile {space} {word} *)"), ty.replace("unsigned ", "u").replace("signed ", ""));
        let (place, unpack, pack) = match bytes {
            4.. => (format!("{pointer}__kl_target"), format!("as_{own}(__kl_seen)"), format!("as_{word}(__kl_new)")),
            _ => {
                text += "uint __kl_shift = 8 * ((size_t)__kl_target & 3);\n";
                let mask = (1u32 << (8 * bytes)) - 1;
                (
                    format!("{pointer}(({space} char *)__kl_target - __kl_shift / 8)"),
                    format!("({ty})(__kl_seen >> __kl_shift & {mask}u)"),
                    format!("(__kl_seen & ~({mask}u << __kl_shift)) | ((uint)__kl_new & {mask}u) << __kl_shift"),
                )
            }
        };
        let peek = format!("{word} __kl_seen = __kl_peek({prefix}_cmpxchg, {place})");
        let retry = format!(
            "{{ {peek}, __kl_expected; do {{ __kl_expected = __kl_seen; __kl_old = {unpack}; {compute} \
             __kl_seen = {prefix}_cmpxchg({place}, __kl_expected, {pack}); }} while (__kl_seen != __kl_expected); }}"
        );
        let is_whole =
            form.is_some_and(|(_, operand)| operand.is_none_or(|it| it.ty.is_integer())) && target.ty.is_integer();
        let native = [("+", "add"), ("-", "sub"), ("&", "and"), ("|", "or"), ("^", "xor"), ("", "xchg")];
        let native =
            native.into_iter().find(|(operator, _)| form.is_some_and(|(own, _)| own == *operator) && bytes >= 4);
        let after = if matches!(capture, Some((_, true))) { compute.as_str() } else { "" };
        text += &mark(at);
        text += &match native {
            None if change.is_none() => format!("{{ {peek}; __kl_old = {unpack}; }}"),
            Some((operator, name)) if is_whole || operator.is_empty() => {
                format!("__kl_old = as_{own}({prefix}_{name}({place}, as_{word}(({ty})__kl_operand))); {after}")
            }
            Some((sign @ ("+" | "-"), _)) if matches!(target.ty, Type::Float { .. }) => {
                format!(
                    "if (__kl_is_nvidia) {{ __kl_old = __kl_add_float(__kl_target, {sign}({ty})__kl_operand); {after} }} else {retry}"
                )
            }
            _ => retry,
        };
        if let Some((to, is_new)) = capture {
            text += &format!("\n{} = {};", self.expr(to)?, if is_new { "__kl_new" } else { "__kl_old" });
        }
        Ok(text + "\n}\n")
    }
}
