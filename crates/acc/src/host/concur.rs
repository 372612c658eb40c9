//! `-Mconcur`: independent host loops become OpenMP loops.

use super::Host;
use crate::analysis::{Trips, is_live_after};
use crate::tree::{Form, Function, Stmt, VarId};
use crate::{Concur, Topic};

/// Below these trips, starting threads costs more than it gains: for a single loop, and for a nest.
const LEAST_TRIPS: [u32; 2] = [10_000, 16];

impl<'e> Host<'e> {
    /// Returns whether the loop is spread.
    pub fn spread_on_host(&mut self, function: &'e Function<'e>, statement: &'e Stmt<'e>) -> bool {
        let Some(concur) = &self.program.options.concur else { return false };
        let is_directed = |it: &&Stmt| match &it.form {
            Form::Other(what, _) => what.contains("OMP"),
            form => matches!(form, Form::Construct(..)),
        };
        let all = function.body.all();
        let around = all.iter().filter(|it| it.span.start < statement.span.start && statement.span.end <= it.span.end);
        let depth = around.clone().filter(|it| it.as_loop().is_some()).count() as u32;
        let is_taken = around.filter(|it| matches!(it.form, Form::Other(..))).chain(&statement.all()).any(is_directed);
        let is_innermost = depth > 0 && statement.loops().count() == 1;
        if is_taken
            || depth >= concur.levels
            || function.obstacle.is_some()
            || self.program.routines.contains_key(&function.name)
        {
            return false;
        }
        let at = statement.span.start;
        let verdict = match is_innermost && !concur.innermost {
            true => Err("Loop not parallelized: innermost".into()),
            false => self.openmp_clauses(function, statement, concur),
        };
        match verdict {
            Ok((clauses, text)) => {
                self.edits
                    .push((at..at, self.program.probe.generated(at, &format!("#pragma omp parallel for {clauses}"))));
                self.remark(Topic::Spread, function, at, None, text);
                true
            }
            Err(text) => {
                self.remark(Topic::NotSpread, function, at, None, text);
                false
            }
        }
    }

    /// With the message, or else the reason.
    fn openmp_clauses(
        &self,
        function: &'e Function<'e>,
        statement: &'e Stmt<'e>,
        concur: &Concur,
    ) -> Result<(String, String), String> {
        let (program, it) = (self.program, statement.as_loop().ok_or("")?);
        let trips = Trips::of(program, it);
        trips.obstacle(concur.trusts_calls).map_or(Ok(()), Err)?;
        let counted = trips
            .counted
            .filter(|counted| counted.bound.ty.is_integer())
            .ok_or("Loop not vectorized/parallelized: not countable")?;
        let name = |variable: VarId| &program.variables[variable].name;
        // Copies for threads would not be seen through pointers, by callees or in an object.
        let is_seen = |it: &VarId| {
            let about = &program.variables[*it];
            about.is_address_taken
                || about.name != about.host
                || (about.is_global
                    && trips.effects.accesses.iter().any(|access| access.is_to(*it) && access.expr.is_none()))
        };
        let is_live =
            |it: VarId| is_live_after(program, &function.body, &statement.span, it, program.variables[it].is_global);
        let scalars =
            trips.temporaries.iter().chain(trips.carried.iter().map(|it| &it.variable)).chain([&counted.index]);
        let needed = trips.temporaries.iter().filter(|_| !program.options.has_safe_last_values).chain([&counted.index]);
        if let Some(&variable) = scalars.filter(|it| is_seen(it)).chain(needed.filter(|it| is_live(**it))).next() {
            return Err(format!("Scalar last value needed after loop for {}", name(variable)));
        }
        let mut clauses = format!("schedule(static{})", if concur.is_cyclic { ", 1" } else { "" });
        for &variable in &trips.temporaries {
            clauses += &format!(" {}private({})", if is_live(variable) { "last" } else { "" }, name(variable));
        }
        for carried in &trips.carried {
            let operator =
                carried.operator.filter(|_| concur.reductions).ok_or("Loop not parallelized: contains reductions")?;
            clauses += &format!(" reduction({operator}:{})", name(carried.variable));
        }
        let mut text =
            format!("Parallel code generated with {} distribution", if concur.is_cyclic { "cyclic" } else { "block" });
        let least = concur.least_trips.unwrap_or(LEAST_TRIPS[usize::from(statement.loops().count() > 1)]);
        if least > 0 {
            let limit = |expr: &crate::tree::Expr| format!("(long)({})", program.probe.source(expr.span.clone()));
            let count =
                counted.trips(&limit(counted.first), &limit(counted.bound), &counted.step.map_or("1".into(), limit));
            clauses += &format!(" if({count} >= {least})");
            text += &format!(" if trip count is greater than or equal to {least}");
        }
        Ok((clauses, text))
    }
}
