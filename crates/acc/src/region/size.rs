//! The size of a launch, and how `-Minfo` shows its schedule.

use super::Region;
use crate::analysis::{Algebra, Counted, Effects, is_exposed};
use crate::directive::Kind;
use crate::schedule::{Plan, Schedule};
use crate::tree::{Expr, Loop, Stmt};
use std::collections::BTreeMap;

pub struct Size {
    pub rank: usize,
    /// Those of `struct __kl_launch`.
    pub fields: String,
    gangs: Option<String>,
    lanes: Option<String>,
}

impl Region<'_, '_> {
    /// As host C, if the host can work it out.
    fn host_text(&self, expr: &Expr) -> Option<String> {
        let program = self.setting.program;
        let effects = Effects::of(program, self.setting.region);
        let algebra = Algebra::new(program, &effects, |variable| is_exposed(program, self.setting.region, variable));
        let value = algebra.read(expr).filter(|value| value.is_on_host(&|variable| self.is_known(variable)))?;
        Some(format!("({})", value.text("(long)")))
    }

    fn trips(&self, nest: &[(&Loop, Counted)]) -> String {
        let trips = nest.iter().map(|(_, counted)| {
            let step = counted.step.map_or(Some("1".into()), |step| self.host_text(step))?;
            Some(counted.trips(&self.host_text(counted.first)?, &self.host_text(counted.bound)?, &step))
        });
        trips.collect::<Option<Vec<_>>>().map_or("-1".into(), |trips| trips.join(" * "))
    }

    pub(super) fn size(&self, code: &Stmt, schedule: &Schedule, has_gang_routine: bool) -> Size {
        let of_loops = |clause, is_used: fn(&Plan) -> bool| {
            let loops = schedule
                .plans
                .values()
                .filter(|plan| is_used(plan))
                .filter_map(|plan| if let [(it, _)] = plan.nest[..] { it.marked.as_ref() } else { None });
            loops.filter_map(|marked| self.host_text(marked.expr(marked.directive.value(clause)?))).next()
        };
        let of_construct = |clause| self.marked.directive.value(clause).map(|value| format!("({})", value.text));
        let has_gangs = has_gang_routine || schedule.plans.values().any(|plan| plan.on_gangs);
        let gangs = of_construct("num_gangs").filter(|_| has_gangs || self.setting.kind == Kind::Parallel);
        let gangs = gangs.or_else(|| of_loops("gang", |plan| plan.on_gangs));
        let lanes = of_loops("vector", |plan| plan.on_lanes).or(of_construct("vector_length"));
        let lanes = if schedule.has_lanes() { lanes } else { Some("1".into()) };
        let root = schedule.plans.get(&code.unwrapped().as_loop().map_or(usize::MAX, |it| it.at));
        let nest =
            root.filter(|plan| plan.on_gangs && plan.on_lanes && gangs.is_none()).map_or(&[][..], |plan| &plan.nest);
        let rank = nest.len().clamp(1, 3);
        // An unknown count is -1, and must win.
        let most = |on_lanes: bool| {
            let plans = schedule.plans.values().filter(|plan| plan.on_gangs && plan.on_lanes == on_lanes);
            let counts: Vec<_> = plans.map(|plan| self.trips(&plan.nest)).collect();
            let is_unknown = counts.iter().any(|count| count == "-1") || (has_gang_routine && !on_lanes);
            if is_unknown {
                "-1".into()
            } else {
                counts.into_iter().reduce(|a, b| format!("__kl_max({a}, {b})")).unwrap_or("0".into())
            }
        };
        let (joined, single) = nest.split_at(nest.len().saturating_sub(rank - 1));
        let trips: Vec<_> = match rank {
            1 => vec![most(true)],
            _ => single.chunks(1).rev().chain([joined]).map(|loops| self.trips(loops)).collect(),
        };
        let [gang_count, lane_count] = [&gangs, &lanes].map(|count| count.as_deref().unwrap_or("0"));
        let fields =
            format!("{rank}, {{{}}}, {}, (long){gang_count}, (long){lane_count}", trips.join(", "), most(false));
        Size { rank, fields, gangs, lanes }
    }

    pub(super) fn describe(&mut self, code: &Stmt, schedule: &Schedule, size: &Size) {
        let (program, remarks) = (self.setting.program, &mut self.launches.remarks);
        let at = code.loops().next().map_or(code.span.start, |it| it.at);
        remarks.extend(schedule.verdicts.iter().map(|(at, text)| (*at, None, text.clone())));
        let at = if self.setting.kind == Kind::Kernels { at } else { self.marked.directive.span.start };
        if schedule.plans.values().all(|plan| plan.nest.is_empty()) {
            remarks.push((at, None, "Accelerator serial kernel generated".into()));
        }
        remarks.extend(program.options.headlines.iter().map(|name| (at, None, format!("Generating {name} code"))));
        let mut schedules = BTreeMap::new();
        for (&start, plan) in &schedule.plans {
            schedules.insert(start, vec!["#pragma acc loop seq".to_owned()]);
            for (depth, (it, _)) in plan.nest.iter().rev().enumerate() {
                let axis = if code.unwrapped().as_loop().is_some_and(|root| root.at == start) {
                    depth.min(size.rank - 1)
                } else {
                    0
                };
                let usual = ["128", "32", "8"][usize::from(size.rank > 1) + axis.min(1)];
                let gang = format!("gang{}", size.gangs.as_deref().unwrap_or_default());
                let vector = size
                    .lanes
                    .as_ref()
                    .filter(|_| size.rank == 1)
                    .map_or(format!("vector({usual})"), |it| format!("vector{it}"));
                let levels = [(plan.on_gangs, gang, "blockIdx"), (plan.on_lanes && axis < 2, vector, "threadIdx")];
                let (words, axes): (Vec<_>, Vec<_>) = levels
                    .into_iter()
                    .filter(|it| it.0)
                    .map(|(_, word, index)| (word, format!("{index}.{}", ['x', 'y', 'z'][axis])))
                    .unzip();
                schedules
                    .insert(it.at, vec![format!("#pragma acc loop {} /* {} */", words.join(", "), axes.join(" "))]);
            }
            let named = plan.reductions.iter().filter(|_| plan.nest.first().is_some_and(|(it, _)| it.has("reduction")));
            let named = named.map(|it| {
                format!("Generating reduction({}:{})", it.operator, program.variables[it.copy.variable].name)
            });
            schedules.entry(start).or_default().extend(named);
        }
        remarks.extend(
            schedules.into_iter().flat_map(|(line, texts)| texts.into_iter().map(move |text| (at, Some(line), text))),
        );
    }
}
