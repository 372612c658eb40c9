//! Compute constructs: their data, their launches, and the statement itself for when the host runs it.

use super::Host;
use super::data::{NO_QUEUE, condition, enqueue, waits};
use super::items::{self, HostItem};
use crate::analysis::{Algebra, Counted, Effects, Inferred, infer, is_exposed};
use crate::directive::{DATA_CLAUSES, Kind};
use crate::region::{Launches, Region};
use crate::tree::{Expr, Form, Function, Marked, Op, Stmt, VarId};
use crate::{Diagnostic, Result, Severity, Topic, Variant, malformed, unsupported};
use std::collections::BTreeSet;

const REGION: &str = "__kl_compute";

impl<'e> Host<'e> {
    pub fn compute(&mut self, function: &'e Function<'e>, marked: &'e Marked<'e>, body: &'e Stmt<'e>) -> Result {
        let (program, directive, at) = (self.program, marked.directive, marked.directive.span.start);
        let mut items = self.items(Some(function), marked)?;
        self.check_default(marked, body)?;
        let kept = self.out.device.clone();
        let mut variant = |variant| match function.obstacle {
            Some(obstacle) => unsupported(at, format!("a region in {obstacle}")),
            None => Region::launches(program, function, (marked, body), &self.visible, &mut self.out.device, variant),
        };
        let both = variant(Variant::Fast).and_then(|fast| Ok([fast, variant(Variant::Checked)?]));
        let on_device = format!(
            "{} && !{}",
            condition(directive),
            directive.clause("self").map_or("0".into(), |clause| {
                clause.values.first().map_or("1".into(), |value| format!("({})", value.text))
            })
        );
        let start =
            format!("if ({on_device} && (__kl_mode_ = __kl_mode(&{REGION}))) {{ {}", enqueue(REGION, directive));
        let (twins, offloaded) = match both {
            Ok(both) => {
                let (twins, launches) = self.offload(function, marked, body, items, both)?;
                (twins, format!("{start}{launches}}} else {{ {}", waits(directive, NO_QUEUE)))
            }
            Err(Diagnostic { at: place, severity: Severity::Unsupported, message }) if program.options.falls_back => {
                self.out.device = kept;
                self.remark(
                    Topic::Accelerator,
                    function,
                    place,
                    None,
                    format!("Accelerator restriction: {message}; the region runs on the host"),
                );
                let lent = self.region("__kl_lent", &function.name, marked, Some("__kl_give_back"));
                let begin = format!("{}__kl_begin(&{REGION}); ", items::assign(REGION, &mut items));
                (String::new(), format!("{start}{begin}}} {{ {lent}if (__kl_mode_) __kl_borrow(&__kl_lent); "))
            }
            Err(problem) => return Err(problem),
        };
        let region = self.region(REGION, &function.name, marked, Some("__kl_end"));
        let privates = self.host_privates(function, marked, body)?;
        self.open(marked, &format!("{{ {twins}{region}long __kl_mode_ = 0; {offloaded}{privates}"));
        self.close(body, "}}}");
        self.out.regions.push(at..body.span.end);
        Ok(())
    }

    fn check_default(&self, marked: &Marked, body: &Stmt) -> Result {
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

    /// Returns the declarations that must outlast the region's data, and the code that enters it and launches.
    fn offload(
        &mut self,
        function: &Function,
        marked: &'e Marked<'e>,
        body: &'e Stmt<'e>,
        mut items: Vec<HostItem>,
        [fast, checked]: [Launches; 2],
    ) -> Result<(String, String)> {
        let (program, at) = (self.program, marked.directive.span.start);
        let data: BTreeSet<_> = fast.data.union(&checked.data).copied().collect();
        let mut twins = String::new();
        if fast.has_tests {
            twins += "int __kl_flag = 0; ";
            items.push(HostItem::whole("a condition", "__kl_flag", Vec::new()));
        }
        // They only give the device's variables an address in the present table.
        for &variable in fast.hoisted.iter().filter(|variable| data.contains(variable)) {
            let (about, twin) = (&program.variables[variable], format!("__kl_twin{variable}"));
            let Some((size, _)) = program.layout(&about.ty) else {
                return unsupported(about.declared, format!("`{}`, whose size is not a constant", about.name));
            };
            twins += &format!("char {twin}[{size}]; ");
            items.push(HostItem { variable: Some(variable), ..HostItem::whole(&about.name, &twin, Vec::new()) });
        }
        // A reduction implies `copy`, and only its clause has the range.
        for marked in body.loops().flat_map(|it| &it.marked).chain([marked]) {
            for (variable, clause, item) in marked.variables(&["reduction"]) {
                let is_outer = |expr: &Expr| {
                    expr.all()
                        .iter()
                        .filter_map(|it| it.variable())
                        .all(|it| !body.span.contains(&program.variables[it].declared))
                };
                let is_new = data.contains(&variable) && items.iter().all(|known| known.variable != Some(variable));
                if is_new && !item.sections.is_empty() && item.limits().all(|limit| is_outer(marked.expr(limit))) {
                    items.push(HostItem {
                        actions: vec!["in", "out", "implicit"],
                        ..HostItem::of(program, marked, clause, item)?
                    });
                }
            }
        }
        for (item, text) in self.implicit_items(body, &data, &items) {
            items.push(item);
            text.into_iter().for_each(|text| self.remark(Topic::Accelerator, function, at, None, text));
        }
        let mut text = items::assign(REGION, &mut items);
        for variable in data {
            let is_pointer = program.variables[variable].ty.is_pointer() && !fast.hoisted.contains(&variable);
            let own = items.iter().position(|item| item.variable == Some(variable) && (item.has_range || !is_pointer));
            let is_optional =
                self.visible.iter().any(|it| it.variables(&["no_create"]).iter().any(|it| it.0 == variable));
            let (offset, size) = match own.map(|index| format!("__kl_range{index}[0]")) {
                _ if is_optional => ("0".into(), "0".into()),
                Some(range) => {
                    (format!("{range}.lower * {range}.stride"), format!("__kl_max({range}.length, 0) * {range}.stride"))
                }
                None => ("0".into(), "-1".to_owned()),
            };
            text += &format!("const long __kl_offset{variable} = {offset}, __kl_size{variable} = {size}; ");
        }
        text += &format!("__kl_begin(&{REGION}); ");
        text += &match fast.text == checked.text {
            true => fast.text,
            false => format!("if (__kl_mode_ == 1) {{ {} }} else {{ {} }}", fast.text, checked.text),
        };
        fast.remarks
            .into_iter()
            .for_each(|(at, nested, text)| self.remark(Topic::Accelerator, function, at, nested, text));
        self.out.diagnostics.extend(fast.warnings);
        Ok((twins, text))
    }

    /// For the data that the construct's own clauses leave out, each with its message.
    fn implicit_items(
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

    /// On the host too, what is private must keep its value outside the region. Opens one brace.
    fn host_privates(&self, function: &Function, marked: &'e Marked<'e>, body: &'e Stmt<'e>) -> Result<String> {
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
