//! Loops that are spread. Each gang or lane strides over the trips, so any launch size gives the right result.

use super::storage::Owner;
use super::{Writer, mark, types::number_name};
use crate::Result;
use crate::analysis::{Counted, Effects};
use crate::schedule::{Plan, Private};
use crate::tree::{Stmt, Type};

/// One loop of a nest, by the names of its values.
struct Axis {
    index: String,
    ty: String,
    first: String,
    step: String,
    trips: String,
    is_narrow: bool,
}

impl<'e> Writer<'_, 'e> {
    /// Declares the limits, which are evaluated once.
    fn measure(&mut self, counted: &Counted<'e>, owner: Owner, text: &mut String) -> Result<Axis> {
        let mut limit = |expr| if owner == Owner::Gang { self.uniform(expr) } else { self.expr(expr) };
        let (start, mut end, change) =
            (limit(counted.first)?, limit(counted.bound)?, counted.step.map_or(Ok("1".into()), limit)?);
        if !counted.bound.ty.is_integer() {
            end = format!("{}({end})", if counted.rises == counted.is_inclusive { "floor" } else { "ceil" });
        }
        let [first, bound, step, trips] = ["first", "bound", "step", "trips"].map(|name| self.fresh(name));
        *text += &format!("const long {first} = {start}, {bound} = {end}, {step} = {change};\n");
        *text += &format!("const ulong {trips} = {};\n", counted.trips(&first, &bound, &step));
        let ty = &self.program.variables[counted.index].ty;
        let is_narrow = matches!(ty, Type::Int { bytes: ..4, .. } | Type::Int { bytes: 4, is_signed: true });
        Ok(Axis {
            index: String::new(),
            ty: number_name(ty).unwrap_or_default(),
            step: format!("{}{step}", if counted.subtracts { "-" } else { "" }),
            is_narrow: is_narrow && !self.program.options.has_large_arrays,
            first,
            trips,
        })
    }

    pub fn spread(&mut self, statement: &'e Stmt<'e>, plan: &Plan<'e>, owner: Owner) -> Result<String> {
        let (at, mut text, needs_barrier) = (statement.span.start, String::new(), self.needs_barrier);
        let mut axes =
            plan.nest.iter().map(|(_, counted)| self.measure(counted, owner, &mut text)).collect::<Result<Vec<_>>>()?;
        let is_whole_kernel = self.root == Some(at);
        let effects = Effects::of(self.program, statement);
        let stores = effects.accesses.iter().any(|access| access.writes && !(access.is_direct() && access.is_inner));
        if is_whole_kernel {
            self.needs_barrier = needs_barrier;
        }
        if plan.on_lanes && stores {
            text += self.barrier();
        }

        let (outer, inner_owner) = (self.bindings.clone(), if plan.on_lanes { Owner::Lane } else { owner });
        let mut reductions = Vec::new();
        for reduction in plan.reductions.iter().filter(|it| plan.on_lanes && outer.contains_key(&it.copy.variable)) {
            let gangs = self.row(&reduction.copy, at)?;
            let (start, own) = self.start_reduction(reduction, Owner::Lane, at)?;
            text += &start;
            reductions.push((reduction.operator, own, gangs));
        }
        let is_inside = |variable: usize| statement.span.contains(&self.program.variables[variable].declared);
        let indices = plan.nest.iter().map(|(_, counted)| counted.index).filter(|&index| is_inside(index));
        let privates: Vec<_> =
            indices.map(|index| Private::whole(self.program, index)).chain(plan.privates.clone()).collect();
        text += &self.declare_all(&privates, inner_owner, statement)?;
        for variable in plan.first_values.iter().filter(|variable| outer.contains_key(variable)) {
            text += &format!("{} = {};\n", self.bindings[variable].text, outer[variable].text);
        }
        for (axis, (_, counted)) in axes.iter_mut().zip(&plan.nest) {
            axis.index = self.bindings[&counted.index].text.clone();
        }

        // The innermost loops get an axis of the launch each, and the others share the last one.
        let rank = if is_whole_kernel { self.rank } else { 1 };
        let (joined, single) = axes.split_at(axes.len() - (rank - 1));
        for (group, axis) in [joined].into_iter().chain(single.chunks(1)).zip((0..rank).rev()) {
            let last_values = plan
                .last_values
                .iter()
                .filter_map(|it| Some(format!("{} = {}", outer.get(it)?.text, self.bindings[it].text)));
            let last_values = last_values.collect::<Vec<_>>().join(", ");
            text += &mark(at);
            text += &self.header(group, axis, plan, &last_values);
        }
        self.needs_barrier = true;
        text += &self.statement(&plan.nest[plan.nest.len() - 1].0.body, inner_owner)?;
        text += &"}\n".repeat(rank);
        text += &mark(at);
        for (operator, own, gangs) in reductions {
            text += &self.finish_reduction(operator, &own, &gangs);
        }
        self.needs_barrier = true;
        if plan.on_lanes && stores && !is_whole_kernel {
            text += self.barrier();
        }
        Ok(text)
    }

    fn header(&mut self, group: &[Axis], axis: usize, plan: &Plan, last_values: &str) -> String {
        let (ty, trip) =
            (if matches!(group, [Axis { is_narrow: true, .. }]) { "uint" } else { "ulong" }, self.fresh("trip"));
        let (start, stride) = match (plan.on_gangs, plan.on_lanes) {
            (true, true) => (
                format!("({ty})__kl_gang_at({axis}) * __kl_lanes_at({axis}) + __kl_lane_at({axis})"),
                format!("({ty})__kl_gangs_at({axis}) * __kl_lanes_at({axis})"),
            ),
            (true, false) => ("__kl_gang_at(0)".into(), "__kl_gangs_at(0)".into()),
            _ => ("__kl_lane_at(0)".into(), "__kl_lanes_at(0)".into()),
        };
        let total = format!("({ty})({})", group.iter().map(|it| it.trips.as_str()).collect::<Vec<_>>().join(" * "));
        let keep = if last_values.is_empty() {
            String::new()
        } else {
            format!("{trip} + 1 == {total} ? (void)({last_values}) : (void)0, ")
        };
        let mut text =
            format!("__kl_strided for ({ty} {trip} = {start}; {trip} < {total}; {keep}{trip} += {stride}) {{\n");
        let mut rest = trip;
        for (place, Axis { index, ty: own, first, step, trips, .. }) in group.iter().enumerate().rev() {
            let count = if place == 0 { rest.clone() } else { format!("({rest} % {trips})") };
            text += &format!("{index} = ({own})(({ty}){first} + {count} * ({ty}){step});\n");
            rest = format!("({rest} / {trips})");
        }
        text
    }
}
