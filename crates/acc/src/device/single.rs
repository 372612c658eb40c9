//! Code that a gang runs once, around the loops that its lanes share.
//!
//! All lanes run it, and so hold the same values in their scalars and take the same branches. What has any other effect
//! is left to lane 0, between barriers, which then hands on the scalars that it changed.

use super::storage::Owner;
use super::{Space, Writer};
use crate::Result;
use crate::analysis::Effects;
use crate::tree::{Expr, Form, Stmt, Type, VarId};

/// Whether a `case` in it belongs to a `switch` outside it.
fn has_open_case(statement: &Stmt) -> bool {
    match statement.form {
        Form::Case(..) => true,
        Form::Switch(..) => false,
        _ => statement.children().into_iter().any(has_open_case),
    }
}

impl<'e> Writer<'_, 'e> {
    pub fn effects_of(&self, expr: &'e Expr) -> Effects<'e> {
        Effects::of_expr(self.program, expr)
    }

    pub fn barrier(&mut self) -> &'static str {
        if std::mem::take(&mut self.needs_barrier) { "__kl_barrier();\n" } else { "" }
    }

    pub fn single(&mut self, statement: &'e Stmt<'e>) -> Result<String> {
        let is_spread =
            |it: &crate::tree::Loop| self.schedule.plans.get(&it.at).is_some_and(|plan| !plan.nest.is_empty());
        let has_label = statement.all().iter().any(|it| matches!(it.form, Form::Label(..)));
        if statement.loops().any(is_spread) || !statement.exits().is_empty() || has_label || has_open_case(statement) {
            return self.control(statement, Owner::Gang);
        }
        let needs_barrier = self.needs_barrier;
        let text = self.plain(statement)?;
        self.needs_barrier = needs_barrier;
        self.once(&text, Effects::of(self.program, statement), None, statement.span.start)
    }

    fn is_register(&self, variable: VarId) -> bool {
        self.bindings.get(&variable).is_some_and(|binding| binding.space == Space::Private)
    }

    fn acts(&self, effects: &Effects) -> bool {
        let is_own = |access: &crate::analysis::Access| {
            access.is_direct() && (access.is_inner || access.root.is_some_and(|it| self.is_register(it)))
        };
        effects.opaque.is_some()
            || effects.accesses.iter().any(|access| (access.writes || access.is_atomic) && !is_own(access))
    }

    /// Runs plain code for the gang. It also writes `declared`.
    pub fn once(&mut self, text: &str, effects: Effects, declared: Option<VarId>, at: usize) -> Result<String> {
        if !self.acts(&effects) && declared.is_none_or(|variable| self.is_register(variable)) {
            self.needs_barrier |=
                effects.accesses.iter().any(|it| !it.is_direct() || !it.root.is_some_and(|it| self.is_register(it)));
            return Ok(text.to_owned());
        }
        let (mut save, mut load) = (String::new(), String::new());
        let changed: Vec<_> =
            effects.written().into_iter().chain(declared).filter(|&it| self.is_register(it)).collect();
        for variable in changed {
            let (about, binding) = (&self.program.variables[variable], self.bindings[&variable].clone());
            let slot = self.slot(&about.name, &about.ty, binding.target, at)?;
            save += &format!("{slot} = {};\n", binding.text);
            load += &format!("{} = {slot};\n", binding.text);
        }
        let before = self.barrier();
        self.needs_barrier = !load.is_empty();
        Ok(format!("{before}if (__kl_lane == 0) {{\n{text}{save}}}\n__kl_barrier();\n{load}"))
    }

    fn slot(&mut self, name: &str, ty: &Type, target: Space, at: usize) -> Result<String> {
        let slot = self.fresh(name);
        let declaration = self.spell_in(ty, target, "__kl_l", &slot, at, false)?;
        self.preamble += &format!("{declaration};\n");
        Ok(slot)
    }

    /// An expression that decides the gang's control flow.
    pub fn uniform(&mut self, expr: &'e Expr) -> Result<String> {
        let (text, effects, at) = (self.expr(expr)?, self.effects_of(expr), expr.span.start);
        self.needs_barrier = true;
        if !self.acts(&effects) {
            return Ok(text);
        }
        let target = self.target_of(expr).unwrap_or(Space::Global);
        let slot = expr.ty.is_scalar().then(|| self.slot("result", &expr.ty, target, at)).transpose()?;
        let store = slot.as_ref().map(|slot| format!("{slot} = ")).unwrap_or_default();
        let guarded = self.once(&format!("{store}{text};\n"), effects, None, at)?;
        self.needs_barrier = true;
        Ok(format!("({{ {guarded}{}; }})", slot.unwrap_or_default()))
    }
}
