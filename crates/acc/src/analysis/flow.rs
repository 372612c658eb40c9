//! Whether the value that a scalar has at some point may be read.

use super::{Counted, Effects};
use crate::tree::{Expr, Form, Loop, Program, Stmt, VarId};
use std::ops::Range;

/// What code does first to the variable.
#[derive(Clone, Copy, PartialEq)]
enum First {
    MayRead,
    Overwrites,
    Neither,
}

impl First {
    fn then(self, next: impl FnOnce() -> Self) -> Self {
        if self == Self::Neither { next() } else { self }
    }

    /// For code that may not run.
    fn maybe(self) -> Self {
        if self == Self::Overwrites { Self::Neither } else { self }
    }
}

#[derive(Clone, Copy)]
struct Flow<'e> {
    program: &'e Program<'e>,
    variable: VarId,
}

/// Whether the statement may read the value that the variable has before it.
pub fn is_exposed(program: &Program, statement: &Stmt, variable: VarId) -> bool {
    Flow { program, variable }.statement(statement) == First::MayRead
}

/// Whether the value may be read after the statement at `span`, which lies in `whole`. `at_end` is the answer if the
/// end of `whole` may be reached.
pub fn is_live_after(program: &Program, whole: &Stmt, span: &Range<usize>, variable: VarId, at_end: bool) -> bool {
    match (Flow { program, variable }).after(whole, span) {
        First::Neither => at_end,
        first => first == First::MayRead,
    }
}

impl<'e> Flow<'e> {
    fn expression(self, expr: Option<&'e Expr>) -> First {
        let effects = expr.map(|expr| Effects::of_expr(self.program, expr)).unwrap_or_default();
        let own = effects.accesses.iter().filter(|access| access.is_to(self.variable) && access.is_direct());
        let mut decisive =
            own.filter(|access| access.reads || (access.conditions.is_empty() && access.path.is_empty()));
        decisive.next().map_or(First::Neither, |access| if access.reads { First::MayRead } else { First::Overwrites })
    }

    fn sequence(self, statements: &[&'e Stmt<'e>], mut may_skip: bool) -> First {
        for statement in statements {
            match self.statement(statement) {
                First::Neither => may_skip |= !statement.exits().is_empty(),
                first => return if may_skip { first.maybe() } else { first },
            }
        }
        First::Neither
    }

    fn is_private(self, it: &Loop) -> bool {
        it.marked.as_ref().is_some_and(|marked| {
            Counted::of(it).is_some_and(|counted| counted.index == self.variable)
                || marked.variables(&["private"]).iter().any(|&(variable, ..)| variable == self.variable)
        })
    }

    fn trips(self, it: &'e Loop<'e>) -> First {
        let trip = || self.statement(&it.body).then(|| self.expression(it.step.as_ref())).maybe();
        self.expression(it.condition.as_ref()).then(trip)
    }

    fn statement(self, statement: &'e Stmt<'e>) -> First {
        let (own, children) = (|| self.expression(statement.expressions().first().copied()), statement.children());
        let any_read =
            || children.iter().fold(First::Neither, |first, child| first.then(|| self.statement(child).maybe()));
        match &statement.form {
            Form::Declare(variable, _) if *variable == self.variable => First::Overwrites,
            Form::For(it) if self.is_private(it) => First::Neither,
            Form::For(it) => {
                it.init.as_ref().map_or(First::Neither, |init| self.statement(init)).then(|| self.trips(it))
            }
            Form::While { tests_first: false, .. } => any_read().then(|| own().maybe()),
            Form::If(_, arms) if arms.len() == 2 && arms.iter().all(|arm| self.statement(arm) == First::Overwrites) => {
                own().then(|| First::Overwrites)
            }
            Form::Block(all) if all.iter().any(|it| matches!(it.form, Form::Case(..) | Form::Label(..))) => {
                let runs = children.chunk_by(|_, next| !matches!(next.form, Form::Case(..) | Form::Label(..)));
                runs.fold(First::Neither, |first, run| first.then(|| self.sequence(run, true)))
            }
            Form::Block(_) | Form::Group(_) | Form::Case(..) | Form::Label(..) => self.sequence(&children, false),
            Form::Goto(label) if *label < statement.span.start => First::MayRead,
            _ => own().then(any_read),
        }
    }

    fn after(self, whole: &'e Stmt<'e>, span: &Range<usize>) -> First {
        let children = whole.children();
        let Some(place) = children.iter().position(|it| it.span.start <= span.start && span.end <= it.span.end) else {
            return First::Neither;
        };
        self.after(children[place], span).then(|| match &whole.form {
            Form::For(it) if self.is_private(it) => First::Overwrites,
            Form::For(it) => self.expression(it.step.as_ref()).maybe().then(|| self.trips(it).maybe()),
            Form::While { condition, body, .. } => {
                self.expression(Some(condition)).then(|| self.statement(body)).maybe()
            }
            Form::Block(_) | Form::Group(_) => {
                self.sequence(&children[place + 1..], !children[place].exits().is_empty())
            }
            _ => First::Neither,
        })
    }
}
