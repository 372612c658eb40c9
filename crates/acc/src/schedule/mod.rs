//! Decides which loops of a kernel are spread over gangs, and which over the lanes of a gang.
//!
//! A gang is a work-group. `worker` and `vector` both mean its work-items, so of two such loops the outer one runs in
//! series. Independent loops that are tightly nested are spread together, whatever their clauses say.

mod copies;
mod planner;

use crate::analysis::{Counted, Effects, Trips, is_live_after};
use crate::directive::Kind;
use crate::tree::{Loop, Program, Stmt, VarId};
use crate::{Diagnostic, Result, Variant, malformed};
pub use copies::{Private, Reduction, Shape};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Plan<'e> {
    /// The outermost first. Empty for a loop that runs in series.
    pub nest: Vec<(&'e Loop<'e>, Counted<'e>)>,
    pub on_gangs: bool,
    pub on_lanes: bool,
    pub privates: Vec<Private>,
    /// Private scalars that start with the outer value, and those whose last value is kept.
    pub first_values: Vec<VarId>,
    pub last_values: Vec<VarId>,
    pub reductions: Vec<Reduction<'e>>,
}

#[derive(Default)]
pub struct Schedule<'e> {
    /// By the offset of the loop.
    pub plans: BTreeMap<usize, Plan<'e>>,
    /// Scalars that the lanes of a gang write together.
    pub shared: BTreeSet<VarId>,
    /// For `-Minfo`, by the offset of the loop.
    pub verdicts: Vec<(usize, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl Schedule<'_> {
    pub fn has_lanes(&self) -> bool {
        self.plans.values().any(|plan| plan.on_lanes)
    }
}

/// What surrounds a kernel or a routine.
pub struct Setting<'e> {
    pub program: &'e Program<'e>,
    pub kind: Kind,
    pub variant: Variant,
    pub function: &'e Stmt<'e>,
    pub region: &'e Stmt<'e>,
    /// Scalars that the program itself puts in device memory.
    pub in_memory: BTreeSet<VarId>,
    /// Named in the construct's `private` and `firstprivate`.
    pub gang_private: BTreeSet<VarId>,
    pub reductions: Vec<Reduction<'e>>,
}

#[derive(Clone, Copy)]
pub struct Levels {
    pub gangs: bool,
    pub lanes: bool,
}

impl<'e> Setting<'e> {
    pub fn is_outer(&self, variable: VarId) -> bool {
        !self.region.span.contains(&self.program.variables[variable].declared)
    }

    pub fn is_live_after(&self, statement: &Stmt, variable: VarId) -> bool {
        let about = &self.program.variables[variable];
        let (whole, at_end) = match self.kind {
            Kind::Kernels => (self.function, about.is_address_taken),
            Kind::Routine => (self.region, about.is_global),
            _ => (self.region, false),
        };
        let is_index = statement.loops().any(|it| Counted::of(it).is_some_and(|counted| counted.index == variable));
        let at_end = at_end || (self.kind == Kind::Kernels && about.is_global && !is_index);
        self.in_memory.contains(&variable) || is_live_after(self.program, whole, &statement.span, variable, at_end)
    }

    /// Whether code other than the statement itself, run again, may read what it leaves in a variable.
    fn is_handed_on(&self, statement: &Stmt, variable: VarId) -> bool {
        let whole = if self.kind == Kind::Kernels { self.function } else { self.region };
        let mut accesses = Effects::of(self.program, whole).accesses.into_iter();
        let is_read = accesses.any(|it| it.root == Some(variable) && it.reads && !statement.span.contains(&it.at));
        let is_seen = is_read || self.in_memory.contains(&variable) || self.program.variables[variable].is_global;
        is_seen && self.is_live_after(statement, variable)
    }

    /// Whether the program says that the trips are independent.
    pub fn is_declared(&self, it: &Loop) -> bool {
        it.has("independent") || (it.marked.is_some() && self.kind != Kind::Kernels && !it.has("auto"))
    }

    /// Why a loop runs in series, or an empty text if that needs no words.
    pub fn obstacle(&self, statement: &'e Stmt<'e>, trips: &Trips<'e>, is_root: bool) -> Result<Option<String>> {
        let (Some(it), options) = (statement.as_loop(), self.program.options) else { return Ok(None) };
        let is_analysed =
            it.marked.is_some() || self.kind == Kind::Kernels || (options.autopar && self.kind == Kind::Parallel);
        if it.has("seq") || self.kind == Kind::Serial || !is_analysed {
            return Ok(Some(String::new()));
        } else if self.is_declared(it) && trips.leaves_early() {
            return malformed(
                it.body.exits()[0].span.start,
                "a jump cannot leave a parallel loop; add `seq` to the loop",
            );
        } else if self.is_declared(it) && trips.counted.is_none() {
            return malformed(
                it.at,
                "a parallel loop must have the form `for (i = first; i < bound; i += step)`, with an integer index that its body leaves alone",
            );
        } else if self.is_declared(it) {
            return Ok(None);
        }
        let keeps_last = options.has_safe_last_values && is_root && self.kind == Kind::Kernels;
        let index = trips.counted.map(|counted| counted.index).filter(|_| it.marked.is_none());
        let mut scalars = trips.temporaries.iter().copied().filter(|_| !keeps_last).chain(index);
        Ok(trips.obstacle(false).or_else(|| {
            let live = scalars.find(|&variable| self.is_live_after(statement, variable))?;
            Some(format!("Scalar last value needed after loop for {}", self.program.variables[live].name))
        }))
    }
}
