//! Splits a `kernels` region: each parallel nest is a kernel, and the host runs the control flow around them.

use super::Region;
use crate::Result;
use crate::analysis::{Algebra, Counted, Effects, Trips};
use crate::tree::{Expr, Form, Loop, Stmt};

/// A statement that is made for a kernel lives as long as the tree that it is cut from, which is to the end.
fn keep<'e>(statement: Stmt<'e>) -> &'e Stmt<'e> {
    Box::leak(Box::new(statement))
}

impl<'e> Region<'_, 'e> {
    fn is_parallel(&self, statement: &'e Stmt<'e>) -> bool {
        let trips = statement.as_loop().map(|it| Trips::of(self.setting.program, it));
        trips.is_some_and(|trips| matches!(self.setting.obstacle(statement, &trips, true), Ok(None)))
    }

    /// Whether the host should run a statement's control flow, for the sake of the parallel loops within.
    fn is_split(&self, statement: &'e Stmt<'e>) -> bool {
        let has_privates = statement.as_loop().is_some_and(|it| it.has("private"));
        let is_structured = matches!(statement.form, Form::Block(_) | Form::If(..) | Form::For(_) | Form::While { .. });
        let jumps = statement.all().iter().any(|it| matches!(it.form, Form::Goto(_)))
            || statement.children().iter().any(|child| !child.exits().is_empty());
        is_structured
            && !has_privates
            && !jumps
            && !self.is_parallel(statement)
            && statement.all().iter().any(|it| self.is_parallel(it))
    }

    /// Each run of statements between the nests is a kernel too.
    pub(super) fn steps(&mut self, statement: &'e Stmt<'e>) -> Result<String> {
        if !self.is_split(statement) {
            return self.launch(statement, None, false);
        }
        Ok(match &statement.form {
            Form::If(condition, arms) => {
                let test = self.test(condition)?;
                let arms =
                    arms.iter().map(|arm| Ok(format!("{{ {} }}", self.steps(arm)?))).collect::<Result<Vec<_>>>()?;
                format!("{test} if (__kl_flag) {}", arms.join(" else "))
            }
            Form::While { condition, body, tests_first } => {
                let (test, body) = (self.test(condition)? + " if (!__kl_flag) break;", self.steps(body)?);
                if *tests_first {
                    format!("for (;;) {{ {test} {body} }}")
                } else {
                    format!("for (;;) {{ {body} {test} }}")
                }
            }
            Form::For(it) => self.host_loop(statement, it)?,
            _ => {
                let (children, mut text) = (statement.children(), String::new());
                let stands_alone = |it: &'e Stmt<'e>| self.is_parallel(it) || self.is_split(it);
                let runs: Vec<_> = children.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b)).collect();
                for run in runs {
                    self.hoist(run, statement);
                    let span = run[0].span.start..run[run.len() - 1].span.end;
                    let joined = || keep(Stmt { form: Form::Group(run.iter().copied().cloned().collect()), span });
                    text += &self.steps(if let [only] = run { only } else { joined() })?;
                }
                text
            }
        })
    }

    /// Puts the variables that these statements declare in device memory, if later kernels need them.
    fn hoist(&mut self, run: &[&'e Stmt<'e>], scope: &'e Stmt<'e>) {
        let declarations =
            run.iter().flat_map(|it| if matches!(it.form, Form::Group(_)) { it.children() } else { vec![*it] });
        for declaration in declarations {
            if let Form::Declare(variable, _) = declaration.form
                && scope
                    .all_expressions()
                    .any(|it| it.variable() == Some(variable) && it.span.start >= run[run.len() - 1].span.end)
            {
                self.launches.hoisted.push(variable);
            }
        }
    }

    fn expression(&mut self, expr: &'e Expr, is_test: bool) -> Result<String> {
        let statement = keep(Stmt { form: Form::Expr(expr.clone()), span: expr.span.clone() });
        self.launch(statement, is_test.then_some(expr), true)
    }

    fn test(&mut self, condition: &'e Expr) -> Result<String> {
        self.launches.has_tests = true;
        Ok(self.expression(condition, true)? + "__kl_flag = __kl_test(&__kl_compute, &__kl_flag);")
    }

    fn host_loop(&mut self, statement: &'e Stmt<'e>, it: &'e Loop<'e>) -> Result<String> {
        let program = self.setting.program;
        let verdict = self.setting.obstacle(statement, &Trips::of(program, it), true)?.filter(|text| !text.is_empty());
        self.launches.remarks.extend(verdict.map(|text| (it.at, None, text)));
        let algebra = Algebra::new(program, &Effects::default(), |_| true);
        let is_known = |variable| self.is_known(variable) && !self.setting.in_memory.contains(&variable);
        let counted = Counted::of(it).filter(|counted| {
            !self.setting.is_live_after(statement, counted.index)
                && counted.limits().all(|limit| algebra.read(limit).is_some_and(|value| value.is_on_host(&is_known)))
        });
        if let Some(counted) = counted {
            self.host_indices.push(counted.index);
            let body = self.steps(&it.body)?;
            self.host_indices.pop();
            return Ok(format!("{} {{ {body} }}", program.probe.source(it.at..it.body.span.start)));
        }
        it.init.iter().for_each(|init| self.hoist(&[init], statement));
        let init = it.init.as_ref().map_or(Ok(String::new()), |init| self.launch(init, None, true))?;
        let test = it.condition.as_ref().map_or(Ok("__kl_flag = 1;".into()), |condition| self.test(condition))?;
        let body = self.steps(&it.body)?;
        let step = it.step.as_ref().map_or(Ok(String::new()), |step| self.expression(step, false))?;
        Ok(format!("{init} for (;;) {{ {test} if (!__kl_flag) break; {body} {step} }}"))
    }
}
