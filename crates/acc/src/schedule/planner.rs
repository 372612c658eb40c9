//! Walks the loops of a kernel from the outside in, and hands out its gangs and lanes.

use super::{Levels, Plan, Private, Reduction, Schedule, Setting};
use crate::analysis::{Counted, Effects, Trips};
use crate::directive::Kind;
use crate::tree::{Loop, Op, Stmt, VarId};
use crate::{Diagnostic, Result, Severity, Variant, malformed};
use std::collections::BTreeSet;

/// A loop with fewer trips would leave most lanes idle.
const FEW_TRIPS: i128 = 32;

impl<'e> Setting<'e> {
    pub fn schedule(&self, code: &'e Stmt<'e>, levels: Levels) -> Result<Schedule<'e>> {
        let mut planner = Planner { setting: self, root: code.unwrapped(), schedule: Schedule::default() };
        planner.visit(code, levels, &self.reductions).map(|()| planner.schedule)
    }
}

struct Planner<'s, 'e> {
    setting: &'s Setting<'e>,
    root: &'e Stmt<'e>,
    schedule: Schedule<'e>,
}

/// How many loops `collapse` or `tile` joins.
fn joined(it: &Loop) -> Result<usize> {
    let Some(marked) = &it.marked else { return Ok(1) };
    match marked.directive.value("collapse").map(|value| marked.expr(value).constant()) {
        Some(Some(count @ 1..=64)) => Ok(count as usize),
        Some(_) => malformed(marked.directive.span.start, "`collapse` needs a positive constant"),
        None => Ok(marked.directive.clause("tile").map_or(1, |tile| tile.values.len())),
    }
}

impl<'e> Planner<'_, 'e> {
    fn visit(&mut self, statement: &'e Stmt<'e>, levels: Levels, reducing: &[Reduction<'e>]) -> Result {
        let Some(it) = statement.as_loop() else {
            return statement.children().into_iter().try_for_each(|child| self.visit(child, levels, reducing));
        };
        let (setting, is_root) = (self.setting, std::ptr::eq(statement, self.root));
        let trips = Trips::of(setting.program, it);
        let obstacle = setting.obstacle(statement, &trips, is_root)?;
        self.give_verdict(it, obstacle.as_deref());
        let has_gangs_inside = trips.effects.spreads_over_gangs || it.body.loops().any(|inner| inner.has("gang"));
        let on_gangs = levels.gangs
            && match setting.kind {
                Kind::Kernels => is_root,
                _ if it.has("gang") => true,
                _ => it.marked.is_some() && !has_gangs_inside && (is_root || !(it.has("worker") || it.has("vector"))),
            };
        let may_take_lanes = levels.lanes && !(has_gangs_inside && levels.gangs && setting.kind != Kind::Kernels);
        let mut plan = Plan { on_gangs, ..Plan::default() };
        self.add_privates(it, &mut plan)?;
        if obstacle.is_none() && (on_gangs || (may_take_lanes && self.wants_lanes(statement, true)?)) {
            self.spread(statement, &trips, levels.lanes, reducing, &mut plan)?;
        }
        if !(plan.on_lanes || plan.on_gangs && !plan.nest.is_empty()) {
            plan = Plan::default();
            self.add_privates(it, &mut plan)?;
            plan.reductions =
                it.marked.as_ref().map_or(Ok(Vec::new()), |marked| Reduction::all_of(setting.program, marked))?;
        }
        let levels =
            Levels { gangs: levels.gangs && !plan.on_gangs && !plan.on_lanes, lanes: levels.lanes && !plan.on_lanes };
        let is_hidden = |reduction: &&Reduction| plan.privates.iter().any(|it| it.variable == reduction.copy.variable);
        let reducing: Vec<_> = reducing.iter().filter(|it| !is_hidden(it)).chain(&plan.reductions).cloned().collect();
        let body = &plan.nest.last().map_or(it, |(innermost, _)| innermost).body;
        plan.nest.iter().skip(1).for_each(|(inner, _)| self.give_verdict(inner, None));
        self.schedule.plans.insert(it.at, plan);
        self.visit(body, levels, &reducing)
    }

    fn give_verdict(&mut self, it: &Loop, obstacle: Option<&str>) {
        let text = obstacle.unwrap_or("Loop is parallelizable");
        self.schedule.verdicts.extend((!text.is_empty()).then(|| (it.at, text.to_owned())));
    }

    fn add_privates(&self, it: &'e Loop<'e>, plan: &mut Plan<'e>) -> Result {
        let (Some(marked), program) = (&it.marked, self.setting.program) else { return Ok(()) };
        let index = Counted::of(it).map(|counted| Private::whole(program, counted.index));
        plan.privates.extend(index.filter(|index| program.variables[index.variable].declared < it.at));
        for (_, item) in marked.directive.items(&["private"]) {
            plan.privates.push(Private::of(program, marked, item)?);
        }
        Ok(())
    }

    /// An inner loop without a level stays with its outer trip if it only reduces, unless the outer loop is `eager`.
    fn wants_lanes(&self, statement: &'e Stmt<'e>, is_eager: bool) -> Result<bool> {
        let (Some(it), setting) = (statement.as_loop(), self.setting) else { return Ok(false) };
        let trips = Trips::of(setting.program, it);
        let Some(counted) = trips.counted.filter(|_| matches!(setting.obstacle(statement, &trips, false), Ok(None)))
        else {
            return Ok(false);
        };
        let is_short =
            counted.first.constant().zip(counted.bound.constant()).is_some_and(|(a, b)| (a - b).abs() < FEW_TRIPS);
        let reduces = it.has("reduction") || !trips.carried.is_empty();
        let stores = trips.effects.accesses.iter().any(|access| {
            let is_data = |root| setting.is_outer(root) && !setting.gang_private.contains(&root);
            access.writes && !access.path.is_empty() && (!access.is_direct() || access.root.is_some_and(is_data))
        });
        let is_checked = setting.variant == Variant::Checked && setting.is_declared(it);
        let is_asked = (is_eager && it.marked.is_some()) || std::ptr::eq(statement, self.root);
        Ok(it.has("vector") || it.has("worker") || is_checked || (!is_short && (is_asked || (stores && !reduces))))
    }

    fn spread(
        &mut self,
        statement: &'e Stmt<'e>,
        trips: &Trips<'e>,
        has_lanes: bool,
        reducing: &[Reduction<'e>],
        plan: &mut Plan<'e>,
    ) -> Result {
        let (Some(it), Some(counted), setting) = (statement.as_loop(), trips.counted, self.setting) else {
            return Ok(());
        };
        plan.nest.push((it, counted));
        let shared = self.sort_scalars(statement, trips, reducing, plan)?;
        // What a gang has for itself must not be shared by lanes that the program did not ask for.
        let is_gangs_own = |variable: VarId| {
            let is_named =
                plan.privates.iter().chain(plan.reductions.iter().map(|it| &it.copy)).any(|it| it.variable == variable);
            let ty = &setting.program.variables[variable].ty;
            let is_private =
                setting.gang_private.contains(&variable) || (!setting.is_outer(variable) && !ty.is_pointer());
            is_private && !is_named && setting.kind != Kind::Kernels && (!ty.is_number() || it.has("gang"))
        };
        let keeps_state = plan.on_gangs
            && trips.effects.free().into_iter().any(|it| trips.effects.writes_through(it) && is_gangs_own(it));
        self.extend(plan, has_lanes && !keeps_state && plan.last_values.is_empty())?;

        let has = |clause| plan.nest.iter().any(|(it, _)| it.has(clause));
        let is_eager = has("gang") && !has("worker");
        let mut leaves_lanes = false;
        for inner in plan.nest[plan.nest.len() - 1].0.body.all() {
            let may_ask = inner.as_loop().is_some_and(|inner| inner.has("vector") || !has("worker"));
            leaves_lanes = leaves_lanes || (may_ask && self.wants_lanes(inner, is_eager)?);
        }
        let is_free = !leaves_lanes && (has("worker") || !keeps_state);
        plan.on_lanes = has_lanes && (has("vector") || is_free || !plan.last_values.is_empty());
        for (inner, counted) in &plan.nest {
            let is_declared_outside = setting.program.variables[counted.index].declared < inner.at;
            plan.privates.extend(is_declared_outside.then(|| Private::whole(setting.program, counted.index)));
        }
        let mut seen = BTreeSet::new();
        plan.privates.retain(|private| seen.insert(private.variable));
        self.schedule.shared.extend(shared.into_iter().filter(|it| plan.on_lanes && !seen.contains(it)));
        Ok(())
    }

    /// Makes each scalar that the trips write private or a reduction. Returns those that can be neither.
    fn sort_scalars(
        &mut self,
        statement: &Stmt,
        trips: &Trips<'e>,
        reducing: &[Reduction<'e>],
        plan: &mut Plan<'e>,
    ) -> Result<Vec<VarId>> {
        let (setting, it) = (self.setting, plan.nest[0].0);
        let (program, is_declared) = (setting.program, setting.is_declared(it));
        plan.reductions = it.marked.as_ref().map_or(Ok(Vec::new()), |marked| Reduction::all_of(program, marked))?;
        for outer in reducing.iter().rev().filter(|outer| trips.effects.writes_through(outer.copy.variable)) {
            if !plan
                .privates
                .iter()
                .chain(plan.reductions.iter().map(|it| &it.copy))
                .any(|it| it.variable == outer.copy.variable)
            {
                plan.reductions.push(outer.clone());
            }
        }
        let reduced: Vec<_> = plan.reductions.iter().map(|reduction| reduction.copy.variable).collect();
        let atomics = trips
            .effects
            .accesses
            .iter()
            .filter(|access| access.is_atomic && !access.is_inner && access.path.is_empty());
        let mut shared: Vec<_> = atomics.filter(|access| access.writes).filter_map(|access| access.root).collect();
        for &variable in trips.temporaries.iter().filter(|variable| !reduced.contains(variable)) {
            let can_mend = setting.variant == Variant::Fast
                && std::ptr::eq(statement, self.root)
                && trips.always_works_in(variable);
            match setting.is_live_after(statement, variable) {
                true if is_declared && !can_mend => shared.push(variable),
                is_live => {
                    plan.privates.push(Private::whole(program, variable));
                    plan.last_values.extend(is_live.then_some(variable));
                }
            }
        }
        for carried in trips.carried.iter().filter(|carried| !reduced.contains(&carried.variable)) {
            let (variable, name) = (carried.variable, &program.variables[carried.variable].name);
            let is_lent =
                it.body.all_expressions().any(|expr| expr.op == Op::Address && expr.parts[0].op == Op::Var(variable));
            let is_gangs_own = (setting.gang_private.contains(&variable) || !setting.is_outer(variable))
                && it.has("gang")
                && !it.has("vector");
            let is_mistake = is_declared && setting.kind != Kind::Kernels;
            let message = match carried.operator {
                _ if is_gangs_own && setting.kind != Kind::Kernels => continue,
                None if is_lent && !setting.in_memory.contains(&variable) => {
                    plan.privates.push(Private::whole(program, variable));
                    plan.first_values.push(variable);
                    continue;
                }
                None if trips.starts_by_setting(variable) && !setting.is_handed_on(statement, variable) => {
                    // The checking device leaves the copy unset, and so finds a trip that does need an earlier one.
                    let is_uneven = trips.sets_unevenly(variable);
                    plan.privates.push(Private::whole(program, variable));
                    plan.first_values.extend((!is_uneven || setting.variant == Variant::Fast).then_some(variable));
                    is_uneven.then(|| {
                        format!("a trip may read `{name}` without setting it; kernlens adds `private({name})`, but other compilers may not")
                    })
                }
                Some(operator) => {
                    // Devices get what the program meant. The checking device gets what it says.
                    if is_mistake && setting.variant == Variant::Checked {
                        shared.push(variable);
                    } else {
                        plan.reductions.push(Reduction { copy: Private::whole(program, variable), operator });
                        self.schedule
                            .verdicts
                            .push((it.at, format!("Generating implicit reduction({operator}:{name})")));
                    }
                    is_mistake.then(|| format!("the loop needs `reduction({operator}:{name})`; kernlens adds it, but other compilers may not"))
                }
                None => {
                    shared.push(variable);
                    Some(format!("`{name}` passes from one trip to the next, but the trips are declared independent"))
                }
            };
            self.schedule.warnings.extend(message.map(|message| Diagnostic {
                at: carried.at,
                severity: Severity::Warning,
                message,
            }));
        }
        Ok(shared)
    }

    /// Adds the loops that a clause joins, and then those that may be joined too.
    fn extend(&self, plan: &mut Plan<'e>, is_open: bool) -> Result {
        let (program, mut needed) = (self.setting.program, joined(plan.nest[0].0)?);
        let is_promised = self.setting.is_declared(plan.nest[0].0);
        loop {
            let (outer, is_needed) = (plan.nest[plan.nest.len() - 1].0, plan.nest.len() < needed);
            let statement = outer.body.unwrapped();
            let is_fixed = |counted: &Counted<'e>| {
                let is_own = |it: &VarId| {
                    plan.nest.iter().any(|(_, outer)| outer.index == *it)
                        || plan.privates.iter().any(|private| private.variable == *it)
                };
                counted
                    .limits()
                    .map(|limit| Effects::of_expr(program, limit))
                    .all(|it| it.is_pure() && !it.free().iter().any(is_own))
            };
            let Some((inner, counted)) =
                statement.as_loop().and_then(|it| Some((it, Counted::of(it).filter(is_fixed)?)))
            else {
                let message = format!(
                    "`collapse` and `tile` need {needed} tightly nested loops whose bounds do not depend on each other"
                );
                return if is_needed { malformed(outer.at, message) } else { Ok(()) };
            };
            let trips = Trips::of(program, inner);
            let own =
                inner.marked.iter().flat_map(|marked| marked.variables(&["reduction"])).map(|(variable, ..)| variable);
            let mut passed_on = own.chain(trips.carried.iter().map(|carried| carried.variable));
            let fits = passed_on.all(|variable| plan.reductions.iter().any(|it| it.copy.variable == variable));
            let is_independent = || matches!(self.setting.obstacle(statement, &trips, false), Ok(None));
            if is_needed && is_promised && trips.leaves_early() {
                return malformed(inner.at, "a jump cannot leave a parallel loop");
            } else if !((is_needed && is_promised) || ((is_needed || is_open) && fits && is_independent())) {
                return Ok(());
            }
            needed = needed.max(plan.nest.len() + joined(inner)?);
            self.add_privates(inner, plan)?;
            plan.nest.push((inner, counted));
        }
    }
}
