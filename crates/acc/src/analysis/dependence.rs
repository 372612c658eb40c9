//! What ties the trips of a loop together.
//!
//! Blind spots, all towards calling a loop dependent: subscripts that are no polynomials, and arrays that each trip
//! could have a copy of. It assumes that subscripts stay within their dimensions, and that strides are positive.

use super::effects::{Access, Effects, Step};
use super::subscripts::{Subscript, Test};
use super::{Algebra, Counted, is_exposed, reduction};
use crate::tree::{Form, Loop, Program, Type, VarId};

/// A scalar whose value passes from trip to trip.
pub struct Carried {
    pub variable: VarId,
    /// If the trips only accumulate into it.
    pub operator: Option<&'static str>,
    pub at: usize,
}

pub struct Trips<'e> {
    program: &'e Program<'e>,
    it: &'e Loop<'e>,
    pub counted: Option<Counted<'e>>,
    pub effects: Effects<'e>,
    /// Named in the loop's `private` and `reduction` clauses.
    named: Vec<VarId>,
    /// The other scalars that trips write: those that a trip sets before it reads them, and the rest.
    pub temporaries: Vec<VarId>,
    pub carried: Vec<Carried>,
}

impl<'e> Trips<'e> {
    pub fn of(program: &'e Program<'e>, it: &'e Loop<'e>) -> Self {
        let (effects, counted) = (Effects::of(program, &it.body), Counted::of(it));
        let named = it.marked.iter().flat_map(|marked| marked.variables(&["private", "reduction"]));
        let named: Vec<_> = named.map(|(variable, ..)| variable).collect();
        let (mut temporaries, mut carried) = (Vec::new(), Vec::new());
        for variable in
            effects.written().into_iter().filter(|it| program.variables[*it].ty.is_scalar() && !named.contains(it))
        {
            let mut writes = effects.accesses.iter().filter(|it| it.is_to(variable) && it.writes && it.is_direct());
            match writes.find(|access| !access.is_atomic) {
                Some(write) if is_exposed(program, &it.body, variable) => {
                    let is_hidden =
                        effects.accesses.iter().any(|access| access.is_to(variable) && access.expr.is_none());
                    let operator = reduction::operator(&it.body, variable).filter(|_| !is_hidden);
                    let operator = operator.filter(|_| program.variables[variable].ty.is_number());
                    carried.push(Carried { variable, operator, at: write.at });
                }
                Some(_) => temporaries.push(variable),
                None => {}
            }
        }
        Self { program, it, counted, effects, named, temporaries, carried }
    }

    pub fn leaves_early(&self) -> bool {
        self.it.body.exits().iter().any(|jump| !matches!(jump.form, Form::Continue))
    }

    fn uses(&self, variable: VarId) -> impl Iterator<Item = &Access<'e>> {
        self.effects.accesses.iter().filter(move |access| access.is_to(variable) && access.is_direct())
    }

    /// Whether a plain assignment comes before all other uses of a scalar, though a trip may skip it.
    pub fn starts_by_setting(&self, variable: VarId) -> bool {
        self.uses(variable).next().is_some_and(|access| !access.reads)
    }

    /// Whether a test that differs from trip to trip decides if a scalar is set.
    pub fn sets_unevenly(&self, variable: VarId) -> bool {
        let written = self.effects.accesses.iter().filter(|access| access.writes).filter_map(|access| access.root);
        let changing: Vec<_> = written.chain(self.counted.map(|counted| counted.index)).collect();
        let mut tests = self.uses(variable).filter(|access| access.writes).flat_map(|access| &access.conditions);
        tests.any(|test| changing.iter().any(|&it| test.mentions(it)))
    }

    /// Whether every trip sets a scalar for its own use, so that sharing it is sure to be a race.
    pub fn always_works_in(&self, variable: VarId) -> bool {
        self.uses(variable).any(|it| it.writes && it.conditions.is_empty()) && self.uses(variable).any(|it| it.reads)
    }

    /// Why the trips cannot run together, in PGI's words. What becomes of the temporaries is the caller's business.
    pub fn obstacle(&self, trusts_calls: bool) -> Option<String> {
        let (name, written) = (|variable: VarId| &self.program.variables[variable].name, self.effects.written());
        let is_steady = |counted: &Counted<'e>| {
            counted
                .limits()
                .map(|limit| Effects::of_expr(self.program, limit))
                .all(|it| it.is_pure() && it.free().is_disjoint(&written))
        };
        let Some(counted) = self.counted.filter(is_steady).filter(|_| !self.leaves_early()) else {
            return Some("Loop not vectorized/parallelized: not countable".into());
        };
        if self.effects.opaque.is_some() && !trusts_calls || self.effects.spreads_over_gangs {
            return Some("Loop not vectorized/parallelized: contains call".into());
        }
        if let Some(carried) = self.carried.iter().find(|carried| carried.operator.is_none()) {
            let line = self.program.probe.place(carried.at).line;
            return Some(format!("Loop carried scalar dependence for {} at line {line}", name(carried.variable)));
        }
        if self.program.options.trusts_loops { None } else { self.through_memory(counted) }
    }

    fn through_memory(&self, counted: Counted<'e>) -> Option<String> {
        let algebra = Algebra::new(self.program, &self.effects, |it| is_exposed(self.program, &self.it.body, it));
        let test = Test { algebra: &algebra, tested: self.it, counted };
        let limits: Vec<_> =
            counted.limits().flat_map(|limit| Effects::of_expr(self.program, limit).accesses).collect();
        let is_shared = |access: &&Access| {
            let is_named = access.root.is_some_and(|root| self.named.contains(&root));
            let is_scalar =
                access.path.is_empty() && access.root.is_some_and(|it| self.program.variables[it].ty.is_scalar());
            !(is_named || (access.is_inner && access.is_direct()) || (is_scalar && !access.is_atomic))
        };
        let shared: Vec<_> = self.effects.accesses.iter().chain(&limits).filter(is_shared).collect();
        for write in shared.iter().filter(|access| access.writes) {
            for other in shared.iter().filter(|other| !(write.is_atomic && other.is_atomic)) {
                let is_one_object = write.root.is_some() && write.root == other.root && self.is_steady(write, &algebra);
                let adjective = match is_one_object.then(|| self.compare(write, other, &test)).flatten() {
                    Some(true) => continue,
                    Some(false) => "Loop",
                    None if self.may_alias(write, other) => "Complex loop",
                    None => continue,
                };
                let mut names = vec![self.describe(other), self.describe(write)];
                names.dedup();
                return Some(format!("{adjective} carried dependence of {} prevents parallelization", names.join(",")));
            }
        }
        None
    }

    /// Whether its root names the same memory in every trip.
    fn is_steady(&self, access: &Access, algebra: &Algebra) -> bool {
        access.is_direct() || (!access.is_inner && access.root.is_some_and(|root| !algebra.changing.contains(&root)))
    }

    fn describe(&self, access: &Access) -> String {
        let mut text = access.root.map_or("*".into(), |root| self.program.variables[root].name.clone());
        for step in &access.path {
            match step {
                Step::Load if !text.ends_with("->") => text += "->",
                Step::Member(name) => text += &format!("{}{name}", if text.ends_with("->") { "" } else { "." }),
                _ => {}
            }
        }
        text
    }

    /// For two accesses from one root: whether they are apart, or `None` if that hangs on pointers that differ.
    fn compare(&self, a: &Access, b: &Access, test: &Test) -> Option<bool> {
        let loads = |access: &Access| access.path.iter().filter(|step| matches!(step, Step::Load)).count();
        let is_union =
            |expr: &crate::tree::Expr| matches!(expr.ty, Type::Record(it) if self.program.records[it].is_union);
        let has_union = [a, b].iter().flat_map(|access| access.expr).any(|expr| expr.all().into_iter().any(is_union));
        let (mut is_apart, mut has_diverged) = (false, false);
        if loads(a) != loads(b) {
            return None;
        }
        for pair in a.path.iter().zip(&b.path) {
            match pair {
                // Two pointers that were read from different places may still be equal.
                (Step::Load, Step::Load) if has_diverged && !self.is_restrict(a) => return None,
                (Step::Load, Step::Load) => {}
                (Step::Member(first), Step::Member(second)) if first == second => {}
                (Step::Member(_), Step::Member(_)) if !has_union => (is_apart, has_diverged) = (true, true),
                (Step::Index(first), Step::Index(second)) => {
                    let values = test.algebra.sum(first).zip(test.algebra.sum(second));
                    let is_fixed = |value: &super::polynomial::Polynomial| value.as_constant().is_some();
                    has_diverged |= !values.as_ref().is_some_and(|(first, second)| first == second && is_fixed(first));
                    is_apart |= values.is_some_and(|(first, second)| {
                        test.are_apart(
                            &Subscript { value: first, loops: &a.loops },
                            &Subscript { value: second, loops: &b.loops },
                        )
                    });
                }
                _ => break,
            }
        }
        Some(is_apart)
    }

    fn is_restrict(&self, access: &Access) -> bool {
        self.program.options.has_safe_pointers
            || access.root.is_some_and(|root| self.program.variables[root].is_restrict)
    }

    fn may_alias(&self, a: &Access, b: &Access) -> bool {
        let accessed = |access: &Access| {
            access.expr.filter(|_| !matches!(access.path.last(), Some(Step::Anywhere))).map(|it| it.ty.clone())
        };
        // C lets only characters stand for other types.
        let class = |ty: Type| match ty {
            Type::Int { bytes: 2.., .. } | Type::Float { .. } => Some((ty.is_integer(), self.program.layout(&ty))),
            Type::Pointer(_) => Some((true, None)),
            _ => None,
        };
        if accessed(a).and_then(class).zip(accessed(b).and_then(class)).is_some_and(|(a, b)| a != b) {
            return false;
        }
        let (Some(first), Some(second)) = (a.root, b.root) else { return true };
        let loads = |access: &Access| access.path.iter().filter(|step| matches!(step, Step::Load)).count();
        let is_own_object = |access: &Access, root: VarId| {
            let about = &self.program.variables[root];
            access.is_direct() || (about.ty.is_pointer() && loads(access) == 1 && !about.may_alias && !access.is_inner)
        };
        // A local pointer may have been made from one that is `restrict`.
        let is_independent = |access: &Access, root: VarId| {
            let about = &self.program.variables[root];
            about.is_parameter || about.is_global || self.is_restrict(access) || is_own_object(access, root)
        };
        let is_promised =
            (self.is_restrict(a) && is_independent(b, second)) || (self.is_restrict(b) && is_independent(a, first));
        let are_outer =
            !a.is_inner && !b.is_inner && !self.temporaries.contains(&first) && !self.temporaries.contains(&second);
        !(are_outer && (is_promised || (first != second && is_own_object(a, first) && is_own_object(b, second))))
    }
}
