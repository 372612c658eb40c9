//! Compute constructs: their data, their launches, and the statement itself for when the host runs it.

use super::Host;
use super::data::{NO_QUEUE, condition, enqueue, waits};
use super::items::{self, HostItem};
use crate::region::{Launches, Region};
use crate::tree::{Expr, Function, Marked, Stmt};
use crate::{Diagnostic, Result, Severity, Topic, Variant, unsupported};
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
}
