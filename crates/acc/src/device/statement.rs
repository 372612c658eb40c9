//! Statements that one lane runs by itself, and the control flow that whole gangs share with them.

use super::storage::Owner;
use super::{Writer, mark};
use crate::directive::Kind;
use crate::schedule::{Private, Shape};
use crate::tree::{Expr, Form, Stmt, VarId};
use crate::{Result, malformed, unsupported};

impl<'e> Writer<'_, 'e> {
    pub fn plain(&mut self, statement: &'e Stmt<'e>) -> Result<String> {
        self.control(statement, Owner::Lane)
    }

    pub fn statement(&mut self, statement: &'e Stmt<'e>, owner: Owner) -> Result<String> {
        self.sequence(&[statement], owner)
    }

    pub fn sequence(&mut self, statements: &[&'e Stmt<'e>], owner: Owner) -> Result<String> {
        fn flatten<'e>(statement: &'e Stmt<'e>) -> Vec<&'e Stmt<'e>> {
            if let Form::Group(all) = &statement.form {
                all.iter().flat_map(flatten).collect()
            } else {
                vec![statement]
            }
        }
        let (statements, mut text) = (Vec::from_iter(statements.iter().copied().flat_map(flatten)), String::new());
        for (index, statement) in statements.iter().enumerate() {
            text += &mark(statement.span.start);
            text += &match (&statement.form, owner) {
                (Form::Declare(variable, value), _) => {
                    self.declaration(*variable, value.as_ref(), &statements[index..], owner)?
                }
                (_, Owner::Lane) => self.plain(statement)?,
                (_, Owner::Gang) => self.single(statement)?,
            };
        }
        Ok(text)
    }

    fn declaration(
        &mut self,
        variable: VarId,
        value: Option<&'e Expr>,
        scope: &[&'e Stmt<'e>],
        owner: Owner,
    ) -> Result<String> {
        let (ty, at) = (&self.program.variables[variable].ty, scope[0].span.start);
        // One that several kernels use is bound already.
        let is_hoisted = self.hoisted.contains(&variable);
        let target = self.infer_target(variable, scope);
        let copy = Private { variable, shape: Shape::Fixed(ty.clone()) };
        let declaration = if is_hoisted { String::new() } else { self.declare(&copy, owner, target, at)? };
        let Some(value) = value else { return Ok(declaration + ";\n") };
        let initialiser = self.initialiser(value, self.bindings[&variable].target)?;
        if owner == Owner::Lane && !is_hoisted {
            return Ok(format!("{declaration} = {initialiser};\n"));
        }
        let row = self.row(&copy, at)?;
        let assignment = match &row.count {
            None if ty.is_scalar() => format!("{} = {initialiser};\n", row.current()),
            _ => {
                let (temporary, element) =
                    (self.spell(ty, target, "__kl_value", at)?, self.spell(&row.element, target, "*", at)?);
                let copying = row.each(&format!("{} = (({element})&__kl_value)[__kl_element];\n", row.current()));
                format!("{{\n{temporary} = {initialiser};\n{copying}}}\n")
            }
        };
        let assignment = if owner == Owner::Gang {
            self.once(&assignment, self.effects_of(value), Some(variable), at)?
        } else {
            assignment
        };
        Ok(format!("{declaration};\n{assignment}"))
    }

    fn braced(&mut self, statement: &'e Stmt<'e>, owner: Owner) -> Result<String> {
        // It may be reached from elsewhere, and be left for elsewhere.
        self.needs_barrier = true;
        let text = self.statement(statement, owner)?;
        self.needs_barrier = true;
        Ok(format!("{{\n{text}}}\n"))
    }

    fn test(&mut self, expr: Option<&'e Expr>, owner: Owner) -> Result<String> {
        expr.map_or(Ok(String::new()), |expr| if owner == Owner::Gang { self.uniform(expr) } else { self.expr(expr) })
    }

    pub fn control(&mut self, statement: &'e Stmt<'e>, owner: Owner) -> Result<String> {
        let at = statement.span.start;
        Ok(match &statement.form {
            Form::Block(all) => format!("{{\n{}}}\n", self.sequence(&Vec::from_iter(all), owner)?),
            Form::Group(_) | Form::Declare(..) => self.statement(statement, owner)?,
            Form::Expr(expr) => format!("{};\n", self.test(Some(expr), owner)?),
            Form::If(condition, arms) => {
                let condition = self.test(Some(condition), owner)?;
                let arms = arms.iter().map(|arm| self.braced(arm, owner)).collect::<Result<Vec<_>>>()?;
                format!("if ({condition}) {}", arms.join("else "))
            }
            Form::For(it) => {
                let (outer, plan) = (self.bindings.clone(), self.schedule.plans.get(&it.at));
                let text = match plan.filter(|plan| !plan.nest.is_empty()) {
                    Some(plan) => self.spread(statement, plan, owner)?,
                    None => {
                        let privates = self.declare_all(plan.map_or(&[], |plan| &plan.privates), owner, statement)?;
                        let init = it.init.as_ref().map_or(Ok(String::new()), |init| self.statement(init, owner))?;
                        let [condition, step] = [&it.condition, &it.step].map(|part| self.test(part.as_ref(), owner));
                        format!("{privates}{init}for (; {}; {}) {}", condition?, step?, self.braced(&it.body, owner)?)
                    }
                };
                self.bindings = outer;
                format!("{{\n{text}}}\n")
            }
            Form::While { condition, body, tests_first: true } => {
                format!("while ({}) {}", self.test(Some(condition), owner)?, self.braced(body, owner)?)
            }
            Form::While { condition, body, .. } => {
                format!("do {} while ({});\n", self.braced(body, owner)?, self.test(Some(condition), owner)?)
            }
            Form::Switch(value, body) => {
                format!("switch ({}) {}", self.test(Some(value), owner)?, self.braced(body, owner)?)
            }
            Form::Case(Some(value), body) => format!("case {}: {}", self.expr(value)?, self.braced(body, owner)?),
            Form::Case(None, body) => format!("default: {}", self.braced(body, owner)?),
            Form::Label(label, body) => format!("__kl_label{label}: {}", self.braced(body, owner)?),
            Form::Goto(label) => format!("goto __kl_label{label};\n"),
            Form::Break => "break;\n".into(),
            Form::Continue => "continue;\n".into(),
            Form::Return(value) => {
                format!(
                    "return {};\n",
                    value.as_ref().map_or(Ok(String::new()), |value| self.stored(value, self.result_target))?
                )
            }
            Form::Construct(marked, body) => match (marked.directive.kind, body) {
                (Kind::Atomic, Some(body)) => self.atomic(marked.directive, body)?,
                // Devices have caches of their own.
                (Kind::Cache, _) => ";\n".into(),
                _ => {
                    return malformed(
                        at,
                        format!("`{}` cannot stand in code that runs on the device", marked.directive.title),
                    );
                }
            },
            Form::Other(what, _) => return unsupported(at, what),
        })
    }
}
