//! The data that a compute construct uses, but that none of its clauses names.

use super::Host;
use super::items::HostItem;
use crate::analysis::{Algebra, Counted, Effects, Inferred, infer, is_exposed};
use crate::directive::DATA_CLAUSES;
use crate::tree::{Expr, Marked, Op, Stmt, VarId};
use crate::{Result, malformed};
use std::collections::BTreeSet;

impl<'e> Host<'e> {
    pub fn check_default(&self, marked: &Marked, body: &Stmt) -> Result {
        let innermost = self.visible.iter().rev().find_map(|it| it.directive.clause("default"));
        if innermost.is_none_or(|clause| clause.word != "none") {
            return Ok(());
        }
        let mut named: Vec<_> = self
            .visible
            .iter()
            .flat_map(|it| it.directive.items(&DATA_CLAUSES).into_iter().map(|(_, item)| it.expr(&item.base).root()))
            .collect();
        let loops = body.loops().flat_map(|it| &it.marked);
        named.extend(
            loops
                .chain([marked])
                .flat_map(|it| it.variables(&["private", "firstprivate", "reduction"]))
                .map(|it| Some(it.0)),
        );
        named.extend(body.loops().filter_map(Counted::of).map(|counted| Some(counted.index)));
        match Effects::of(self.program, body)
            .accesses
            .iter()
            .find(|it| !it.is_inner && it.expr.is_some() && it.root.is_some() && !named.contains(&it.root))
        {
            Some(access) => {
                let name = access.root.map_or("", |root| &self.program.variables[root].name);
                malformed(access.at, format!("`{name}` is in no data clause, which `default(none)` requires"))
            }
            None => Ok(()),
        }
    }

    /// For the data that the construct's own clauses leave out, each with its message.
    pub fn implicit_items(
        &self,
        body: &'e Stmt<'e>,
        data: &BTreeSet<VarId>,
        own: &[HostItem],
    ) -> Vec<(HostItem, Option<String>)> {
        let (program, effects, mut made) = (self.program, Effects::of(self.program, body), Vec::new());
        let (algebra, written) =
            (Algebra::new(program, &effects, |it| is_exposed(program, body, it)), effects.written());
        let named =
            |clauses| self.visible.iter().flat_map(move |it| it.variables(clauses)).map(|it| it.0).collect::<Vec<_>>();
        let (visible, optional, on_device) = (named(&DATA_CLAUSES), named(&["no_create"]), named(&["deviceptr"]));
        let is_known = |it: VarId| {
            !body.span.contains(&program.variables[it].declared) && !written.contains(&it) && !on_device.contains(&it)
        };
        let must_be_present = self
            .visible
            .iter()
            .rev()
            .find_map(|it| it.directive.clause("default"))
            .is_some_and(|it| it.word == "present");
        for &variable in data.iter().filter(|variable| !optional.contains(variable)) {
            let (about, clauses) =
                (&program.variables[variable], own.iter().filter(|item| item.variable == Some(variable)));
            let says_present =
                self.visible.iter().any(|it| it.variables(&["present"]).iter().any(|it| it.0 == variable));
            if clauses.clone().any(|item| item.has_range || !about.ty.is_pointer()) || says_present {
                continue;
            }
            let (item, shown) = match about.ty.is_pointer().then(|| infer(variable, &effects, &algebra, &is_known)) {
                _ if must_be_present && !about.ty.is_number() => continue,
                Some(Some(Inferred { lower, length, shown, is_read, is_written })) if !written.contains(&variable) => {
                    let actions =
                        [is_read.then_some("in"), is_written.then_some("out")].into_iter().flatten().collect();
                    (HostItem::range(&format!("{}{shown}", about.name), &about.host, &lower, &length, actions), shown)
                }
                Some(_) => continue,
                None => {
                    let actions =
                        if written.contains(&variable) && !about.is_const { vec!["in", "out"] } else { vec!["in"] };
                    (
                        HostItem::whole(&about.name, &about.host, actions),
                        if about.ty.is_array() { "[:]" } else { "" }.into(),
                    )
                }
            };
            let clause = if let [only] = item.actions[..] { only } else { "" };
            let text = format!("Generating implicit copy{clause}({}{shown}) [if not already present]", about.name);
            let actions = [&item.actions[..], &["implicit"]].concat();
            made.push((
                HostItem { actions, variable: Some(variable), ..item },
                (!visible.contains(&variable)).then_some(text),
            ));
        }
        let is_member = |expr: &&Expr| {
            let is_plain = |it: &&Expr| {
                matches!(it.op, Op::Member(_) | Op::Var(_)) || (it.op == Op::Deref && it.parts[0].variable().is_some())
            };
            expr.ty.is_pointer() && matches!(expr.op, Op::Member(_)) && expr.all().iter().all(is_plain)
        };
        let is_mapped = |root: VarId| {
            let about = &program.variables[root];
            data.contains(&root) && !body.span.contains(&about.declared) && (is_known(root) || !about.ty.is_pointer())
        };
        let members = body.all_expressions().filter(is_member).filter(|it| it.root().is_some_and(is_mapped));
        let members: BTreeSet<_> = members.map(|expr| program.probe.source(expr.span.clone())).collect();
        made.extend(members.iter().map(|host| (HostItem::attachment(host, vec!["attach", "implicit"]), None)));
        made
    }
}
