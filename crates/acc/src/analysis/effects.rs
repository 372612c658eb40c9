//! Every access that a piece of code makes, in the order that it makes them.

use super::Counted;
use crate::device::maths;
use crate::directive::Kind;
use crate::tree::{Expr, Form, Loop, Op, Program, Stmt, Type, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone)]
pub enum Step<'e> {
    /// From a pointer to the array that it points into.
    Load,
    /// The subscript is the sum of these.
    Index(Vec<&'e Expr>),
    Member(&'e str),
    Anywhere,
}

#[derive(Clone)]
pub struct Access<'e> {
    pub root: Option<VarId>,
    pub path: Vec<Step<'e>>,
    pub reads: bool,
    pub writes: bool,
    pub is_atomic: bool,
    /// Whether the root is declared or made private within the code.
    pub is_inner: bool,
    /// What a plain assignment stores.
    pub value: Option<&'e Expr>,
    /// `None` if a callee makes it.
    pub expr: Option<&'e Expr>,
    pub at: usize,
    /// The loops around it, and the tests that decide whether it happens.
    pub loops: Vec<&'e Loop<'e>>,
    pub conditions: Vec<&'e Expr>,
}

impl Access<'_> {
    /// Whether it is to the variable's own memory.
    pub fn is_direct(&self) -> bool {
        self.root.is_some() && !self.path.iter().any(|step| matches!(step, Step::Load))
    }

    pub fn is_to(&self, variable: VarId) -> bool {
        self.root == Some(variable) && !self.is_inner
    }
}

/// What a call does besides working out its result.
#[derive(Default)]
pub struct Summary {
    pub writes_arguments: bool,
    /// Whether it prints, or is not known.
    pub is_opaque: bool,
    pub spreads_over_gangs: bool,
    /// Each with whether it is written, and whether what it points to is.
    pub globals: BTreeMap<VarId, (bool, bool)>,
}

#[derive(Default)]
pub struct Effects<'e> {
    pub accesses: Vec<Access<'e>>,
    /// The first call or other thing whose effects are not known.
    pub opaque: Option<&'e str>,
    pub spreads_over_gangs: bool,
}

#[derive(Clone, Default)]
struct Place<'e> {
    root: Option<VarId>,
    path: Vec<Step<'e>>,
}

struct Walk<'e> {
    program: &'e Program<'e>,
    effects: Effects<'e>,
    inner: Vec<VarId>,
    /// Pointers to private sections, whose accesses concern nobody else.
    sections: Vec<VarId>,
    /// Pointers that are declared in the code and never change.
    aliases: BTreeMap<VarId, Place<'e>>,
    loops: Vec<&'e Loop<'e>>,
    conditions: Vec<&'e Expr>,
    /// Tests that have let a jump skip what follows.
    skips: Vec<&'e Expr>,
    is_atomic: bool,
}

impl<'e> Effects<'e> {
    fn collect(program: &'e Program<'e>, visit: impl FnOnce(&mut Walk<'e>)) -> Self {
        let (effects, inner, sections, aliases, loops, conditions, skips) = Default::default();
        let mut walk = Walk { program, effects, inner, sections, aliases, loops, conditions, skips, is_atomic: false };
        visit(&mut walk);
        walk.effects
    }

    pub fn of(program: &'e Program<'e>, statement: &'e Stmt<'e>) -> Self {
        Self::collect(program, |walk| walk.statement(statement))
    }

    pub fn of_expr(program: &'e Program<'e>, expr: &'e Expr) -> Self {
        Self::collect(program, |walk| walk.value(expr))
    }

    /// The variables from outside the code.
    pub fn free(&self) -> BTreeSet<VarId> {
        self.accesses.iter().filter(|access| !access.is_inner).filter_map(|access| access.root).collect()
    }

    /// Those whose own memory is written.
    pub fn written(&self) -> BTreeSet<VarId> {
        let writes = self.accesses.iter().filter(|access| access.writes && !access.is_inner && access.is_direct());
        writes.filter_map(|access| access.root).collect()
    }

    /// Whether it or what it points to is written.
    pub fn writes_through(&self, variable: VarId) -> bool {
        self.accesses.iter().any(|access| access.writes && access.is_to(variable))
    }

    pub fn is_pure(&self) -> bool {
        self.opaque.is_none() && !self.accesses.iter().any(|access| access.writes)
    }
}

impl<'e> Program<'e> {
    pub fn summary(&'e self, name: &str, symbol: &str) -> Rc<Summary> {
        let key = format!("{name} {symbol}");
        if let Some(known) = self.summaries.borrow().get(&key) {
            return known.clone();
        }
        let is_gang = self.routines.get(name).is_some_and(|routine| routine.has("gang"));
        let unknown =
            Summary { writes_arguments: true, is_opaque: true, spreads_over_gangs: is_gang, ..Summary::default() };
        let Some(function) = self.callee(name, symbol) else {
            return Rc::new(match maths::find(name) {
                Some(known) => Summary { writes_arguments: known.writes(), ..Summary::default() },
                // Only a routine that uses no variables from outside can be linked to device code.
                None => Summary { is_opaque: !self.routines.contains_key(name), ..unknown },
            });
        };
        // For a call of itself.
        self.summaries.borrow_mut().insert(key.clone(), unknown.into());
        let effects = Effects::of(self, &function.body);
        let mut summary =
            Summary { is_opaque: effects.opaque.is_some(), spreads_over_gangs: is_gang, ..Summary::default() };
        for access in &effects.accesses {
            match access.root.filter(|root| !access.is_inner && !function.parameters.contains(root)) {
                Some(global) => {
                    let (own, target) = summary.globals.entry(global).or_default();
                    *(if access.is_direct() { own } else { target }) |= access.writes;
                }
                None => summary.writes_arguments |= access.writes && !access.is_direct(),
            }
        }
        let summary = Rc::new(summary);
        self.summaries.borrow_mut().insert(key, summary.clone());
        summary
    }
}

impl<'e> Place<'e> {
    fn then(mut self, step: Step<'e>) -> Self {
        self.path.push(step);
        self
    }

    /// For the place that a pointer points to.
    fn moved(mut self, by: Option<&'e Expr>) -> Self {
        match (self.path.last_mut(), by) {
            (Some(Step::Index(terms)), Some(term)) => terms.push(term),
            (Some(last @ Step::Index(_)), None) => *last = Step::Anywhere,
            (Some(Step::Anywhere), _) => {}
            _ => self.path.push(Step::Anywhere),
        }
        self
    }
}

impl<'e> Walk<'e> {
    fn record(&mut self, place: Place<'e>, reads: bool, writes: bool, expr: &'e Expr) -> Option<&mut Access<'e>> {
        if place.root.is_some_and(|root| self.sections.contains(&root)) {
            return None;
        }
        self.effects.accesses.push(Access {
            is_inner: place.root.is_some_and(|root| self.inner.contains(&root)),
            root: place.root,
            path: place.path,
            reads,
            writes,
            is_atomic: self.is_atomic,
            value: None,
            expr: Some(expr),
            at: expr.span.start,
            loops: self.loops.clone(),
            conditions: [&self.conditions[..], &self.skips].concat(),
        });
        self.effects.accesses.last_mut()
    }

    fn guarded(&mut self, condition: Option<&'e Expr>, visit: impl FnOnce(&mut Self)) {
        let count = self.conditions.len();
        self.conditions.extend(condition);
        visit(self);
        self.conditions.truncate(count);
    }

    fn statement(&mut self, statement: &'e Stmt<'e>) {
        match &statement.form {
            Form::Declare(variable, value) => {
                let about = &self.program.variables[*variable];
                match value {
                    Some(value) if about.ty.is_pointer() && !about.is_reassigned => {
                        let target = self.target(value);
                        self.aliases.insert(*variable, target);
                    }
                    _ => value.iter().for_each(|value| self.value(value)),
                }
                self.inner.push(*variable);
                let place = Place { root: Some(*variable), path: Vec::new() };
                if let Some(access) = value.as_ref().and_then(|value| self.record(place, false, true, value)) {
                    (access.value, access.expr) = (value.as_ref(), None);
                }
            }
            Form::For(it) => {
                let counts = (self.inner.len(), self.sections.len(), self.skips.len());
                if let Some(marked) = &it.marked {
                    self.inner.extend(Counted::of(it).map(|counted| counted.index));
                    for (variable, _, item) in marked.variables(&["private"]) {
                        if item.sections.is_empty() { &mut self.inner } else { &mut self.sections }.push(variable);
                    }
                }
                it.init.iter().for_each(|init| self.statement(init));
                it.condition.iter().for_each(|condition| self.value(condition));
                self.loops.push(it);
                // A `break` may also end the loop before its index has had every value.
                let leaves = it.body.exits().iter().any(|jump| !matches!(jump.form, Form::Continue));
                self.guarded(it.condition.as_ref().filter(|_| leaves), |walk| walk.statement(&it.body));
                it.step.iter().for_each(|step| self.value(step));
                self.loops.pop();
                self.inner.truncate(counts.0);
                self.sections.truncate(counts.1);
                self.skips.truncate(counts.2);
            }
            Form::Construct(marked, Some(body)) if marked.directive.kind == Kind::Atomic => {
                self.is_atomic = true;
                self.statement(body);
                self.is_atomic = false;
            }
            form => {
                let own = statement.expressions().first().copied();
                own.iter().for_each(|expr| self.value(expr));
                self.guarded(own, |walk| statement.children().into_iter().for_each(|child| walk.statement(child)));
                match form {
                    Form::If(condition, _) if !statement.exits().is_empty() => self.skips.push(condition),
                    Form::Other(what, _) => self.effects.opaque = self.effects.opaque.or(Some(what)),
                    _ => {}
                }
            }
        }
    }

    /// Of an lvalue. What is read on the way is recorded.
    fn place(&mut self, expr: &'e Expr) -> Place<'e> {
        match &expr.op {
            Op::Var(variable) => Place { root: Some(*variable), path: Vec::new() },
            Op::Member(name) => self.place(&expr.parts[0]).then(Step::Member(name)),
            Op::Deref => self.target(&expr.parts[0]),
            Op::Index => {
                self.value(&expr.parts[1]);
                self.target(&expr.parts[0]).moved(Some(&expr.parts[1]))
            }
            _ => {
                self.value(expr);
                Place::default().then(Step::Anywhere)
            }
        }
    }

    /// The place that a pointer, or an array as a pointer, points to.
    fn target(&mut self, expr: &'e Expr) -> Place<'e> {
        let leads = |part: &&Expr| part.ty.element().is_some();
        match (&expr.op, expr.parts.iter().find(leads)) {
            (Op::Var(_) | Op::Member(_) | Op::Index | Op::Deref, _) => {
                let place = self.place(expr);
                if expr.ty.is_array() {
                    return place.then(Step::Index(Vec::new()));
                }
                self.record(place.clone(), true, false, expr);
                let alias = expr.variable().and_then(|variable| self.aliases.get(&variable)).cloned();
                alias.unwrap_or_else(|| place.then(Step::Load).then(Step::Index(Vec::new())))
            }
            (Op::Address, _) => self.place(&expr.parts[0]),
            (Op::Binary(sign @ ("+" | "-")), Some(pointer)) => {
                let offset = expr.parts.iter().find(|part| !leads(part));
                offset.iter().for_each(|offset| self.value(offset));
                self.target(pointer).moved(offset.filter(|_| *sign == "+"))
            }
            (Op::Cast, Some(pointer)) => self.target(pointer).moved(None),
            _ => {
                self.evaluate(expr);
                Place::default().then(Step::Anywhere)
            }
        }
    }

    /// A pointer that goes where it cannot be followed may be used for anything.
    fn escape(&mut self, pointer: &'e Expr, writes: bool) {
        let target = self.target(pointer);
        if target.root.is_some() {
            let is_whole_object = pointer.op == Op::Address && pointer.parts[0].op != Op::Index;
            self.record(if is_whole_object { target } else { target.moved(None) }, true, writes, pointer);
        }
    }

    fn value(&mut self, expr: &'e Expr) {
        if expr.ty.element().is_some() { self.escape(expr, true) } else { self.evaluate(expr) }
    }

    fn evaluate(&mut self, expr: &'e Expr) {
        match (&expr.op, &expr.parts[..]) {
            (Op::Var(_) | Op::Member(_) | Op::Index | Op::Deref, _) => {
                let place = self.place(expr);
                self.record(place, true, false, expr);
            }
            (Op::Assign(_) | Op::Step { .. }, [target, value @ ..]) => {
                value.iter().for_each(|value| self.value(value));
                let (place, is_plain) = (self.place(target), expr.op == Op::Assign(""));
                if let Some(access) = self.record(place, !is_plain, true, target) {
                    access.value = value.first().filter(|_| is_plain);
                }
            }
            (Op::Choose | Op::Binary("&&" | "||"), [condition, rest @ ..]) => {
                self.value(condition);
                self.guarded(Some(condition), |walk| rest.iter().for_each(|part| walk.value(part)));
            }
            (Op::Call { name, symbol }, arguments) => self.call(name, symbol, arguments, expr),
            (Op::Binary(_) | Op::Unary(_) | Op::Cast, parts)
                if expr.ty.is_number() && (expr.op != Op::Cast || expr.ty == Type::Bool) =>
            {
                // Comparing pointers touches nothing that they point to.
                parts.iter().for_each(|part| {
                    if part.ty.element().is_some() { drop(self.target(part)) } else { self.evaluate(part) }
                });
            }
            (op, parts) => {
                parts.iter().for_each(|part| self.value(part));
                if let Op::Other(what) = op {
                    self.effects.opaque = self.effects.opaque.or(Some(what));
                }
            }
        }
    }

    fn call(&mut self, name: &'e str, symbol: &str, arguments: &'e [Expr], expr: &'e Expr) {
        let summary = self.program.summary(name, symbol);
        for argument in arguments {
            match argument.ty.element() {
                Some(_) => self.escape(argument, summary.writes_arguments),
                None => self.evaluate(argument),
            }
        }
        let holds_pointers = arguments.iter().any(|argument| matches!(argument.ty, Type::Record(_)));
        let mut touched =
            Vec::from_iter(holds_pointers.then(|| (Place::default().then(Step::Anywhere), summary.writes_arguments)));
        for (&global, &(is_written, is_target_written)) in &summary.globals {
            let (place, ty) = (Place { root: Some(global), path: Vec::new() }, &self.program.variables[global].ty);
            touched.push((if ty.is_scalar() { place.clone() } else { place.clone().moved(None) }, is_written));
            touched.extend(
                (ty.is_pointer() || is_target_written).then(|| (place.then(Step::Load).moved(None), is_target_written)),
            );
        }
        for (place, writes) in touched {
            self.record(place, true, writes, expr).into_iter().for_each(|access| access.expr = None);
        }
        self.effects.spreads_over_gangs |= summary.spreads_over_gangs;
        self.effects.opaque = self.effects.opaque.or(summary.is_opaque.then_some(name));
    }
}
