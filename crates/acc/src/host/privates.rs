//! Private variables of a compute construct that runs on the host.

use super::Host;
use super::items::{self, HostItem};
use crate::analysis::{Counted, Effects};
use crate::directive::{DATA_CLAUSES, Kind};
use crate::tree::{Form, Function, Marked, Stmt, VarId};
use crate::{Result, malformed};
use std::collections::BTreeSet;

impl<'e> Host<'e> {
    /// On the host too, what is private must keep its value outside the region. Opens one brace.
    pub fn host_privates(&self, function: &Function, marked: &'e Marked<'e>, body: &'e Stmt<'e>) -> Result<String> {
        let (program, effects) = (self.program, Effects::of(self.program, body));
        let is_outer = |variable: VarId| !body.span.contains(&program.variables[variable].declared);
        let directives: Vec<_> = body.loops().flat_map(|it| &it.marked).chain([marked]).collect();
        let mut scalars: BTreeSet<_> =
            body.loops().filter(|it| it.marked.is_some()).filter_map(Counted::of).map(|it| it.index).collect();
        if marked.directive.kind != Kind::Kernels {
            let named = self.visible.iter().flat_map(|it| it.variables(&DATA_CLAUSES)).map(|it| it.0);
            let results: Vec<_> = named.chain(crate::region::results(program, marked, body)).collect();
            scalars.extend(
                effects
                    .written()
                    .into_iter()
                    .filter(|it| program.variables[*it].ty.is_scalar() && !results.contains(it)),
            );
        }
        let mut saved = Vec::new();
        for marked in directives {
            for (variable, clause, item) in
                marked.variables(&["private", "firstprivate"]).into_iter().filter(|it| is_outer(it.0))
            {
                if item.sections.is_empty() && program.variables[variable].ty.is_scalar() {
                    scalars.insert(variable);
                } else if item
                    .limits()
                    .flat_map(|it| marked.expr(it).all())
                    .filter_map(|it| it.variable())
                    .all(is_outer)
                {
                    saved.push(HostItem::of(program, marked, clause, item)?);
                }
            }
        }
        let (mut copies, mut hiding) = (String::new(), String::new());
        if !saved.is_empty() {
            copies += &self.region("__kl_saved", &function.name, marked, Some("__kl_restore"));
            copies += &format!("{}__kl_save(&__kl_saved); ", items::assign("__kl_saved", &mut saved));
        }
        for about in scalars
            .into_iter()
            .filter(|&it| is_outer(it))
            .map(|it| &program.variables[it])
            .filter(|it| it.name == it.host)
        {
            copies += &format!("__typeof__({0}) __kl_was_{0} = {0}; ", about.name);
            hiding += &format!("__typeof__({0}) {0} = __kl_was_{0}; ", about.name);
        }
        match body.all().iter().find(|it| matches!(&it.form, Form::Construct(inner, _) if !matches!(inner.directive.kind, Kind::Atomic | Kind::Cache))) {
            Some(inner) => malformed(inner.span.start, "only `loop`, `atomic` and `cache` can stand in a compute construct"),
            None => Ok(format!("{copies}{{ {hiding}")),
        }
    }
}
