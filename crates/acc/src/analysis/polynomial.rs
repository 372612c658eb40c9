//! Integer expressions as polynomials, so that subscripts can be compared and bounded.
//!
//! A symbol that multiplies an index is taken to be positive, as the extent of an array is.

use super::{Counted, Effects};
use crate::tree::{Expr, Loop, Op, Program, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// Deeper definitions are not followed, and larger products are not expanded.
const DEEPEST: u32 = 16;
const MOST_TERMS: usize = 64;

/// A variable, or an expression that is no polynomial.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    text: String,
    variables: BTreeSet<VarId>,
    is_variable: bool,
    /// Whether it reads an array, which the host may not have.
    reads_memory: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Vec<Symbol>, i128>);

impl Polynomial {
    pub fn constant(value: i128) -> Self {
        Self::default().with(Vec::new(), value)
    }

    fn with(mut self, symbols: Vec<Symbol>, factor: i128) -> Self {
        let sum = self.0.remove(&symbols).unwrap_or(0).saturating_add(factor);
        self.0.extend((sum != 0).then_some((symbols, sum)));
        self
    }

    pub fn plus(&self, other: &Self) -> Self {
        other.0.iter().fold(self.clone(), |sum, (symbols, &factor)| sum.with(symbols.clone(), factor))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::constant(-1)))
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |sum, ((a, &x), (b, &y))| {
            let mut symbols = [&a[..], b].concat();
            symbols.sort();
            sum.with(symbols, x.saturating_mul(y))
        })
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.0.keys().flatten().flat_map(|symbol| symbol.variables.iter().copied())
    }

    /// As a coefficient of the variable and a rest, if it is linear in it.
    pub fn split(&self, variable: VarId) -> Option<(Self, Self)> {
        let (mut coefficient, mut rest) = (Self::default(), Self::default());
        for (symbols, &factor) in &self.0 {
            let (own, others): (Vec<_>, Vec<_>) =
                symbols.iter().cloned().partition(|it| it.variables.contains(&variable));
            match &own[..] {
                [] => rest = rest.with(others, factor),
                [only] if only.is_variable => coefficient = coefficient.with(others, factor),
                _ => return None,
            }
        }
        Some((coefficient, rest))
    }

    /// Of a coefficient: whether it is positive, or `None` if that is not known. Zero counts as positive.
    pub fn is_positive(&self) -> Option<bool> {
        let terms = || self.0.iter().filter(|(symbols, _)| !symbols.is_empty() || self.0.len() == 1).map(|(_, &it)| it);
        [true, false].into_iter().find(|&is_positive| terms().all(|factor| (factor > 0) == is_positive))
    }

    pub fn magnitude(&self) -> Option<Self> {
        Some(if self.is_positive()? { self.clone() } else { Self::default().minus(self) })
    }

    /// Whether it is at least 1, given that the symbols of `stride` are.
    pub fn is_at_least_one(&self, stride: &Self) -> bool {
        let is_known = |symbol: &Symbol| stride.0.keys().flatten().any(|known| known == symbol);
        let grows = |(symbols, &factor): (&Vec<Symbol>, &i128)| {
            symbols.is_empty() || (factor > 0 && symbols.iter().all(is_known))
        };
        self.0.iter().all(grows) && self.0.values().sum::<i128>() >= 1
    }

    /// `cast` stands before each symbol.
    pub fn text(&self, cast: &str) -> String {
        let mut text = String::new();
        for (symbols, &factor) in self.0.iter().rev() {
            let mut parts: Vec<_> = symbols.iter().map(|symbol| format!("{cast}{}", symbol.text)).collect();
            parts.extend((factor.abs() != 1 || parts.is_empty()).then(|| factor.abs().to_string()));
            text += if factor < 0 {
                "-"
            } else if text.is_empty() {
                ""
            } else {
                "+"
            };
            text += &parts.join("*");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// Whether the host can work it out, from variables that `is_known` accepts.
    pub fn is_on_host(&self, is_known: &dyn Fn(VarId) -> bool) -> bool {
        self.variables().all(is_known) && !self.0.keys().flatten().any(|symbol| symbol.reads_memory)
    }
}

/// Reads expressions within some code, in which it follows the scalars that are assigned once.
pub struct Algebra<'e> {
    program: &'e Program<'e>,
    definitions: BTreeMap<VarId, &'e Expr>,
    /// The other scalars that the code changes.
    pub changing: BTreeSet<VarId>,
}

impl<'e> Algebra<'e> {
    /// `is_exposed` says whether the code may read the value that a variable had before it.
    pub fn new(program: &'e Program<'e>, effects: &Effects<'e>, is_exposed: impl Fn(VarId) -> bool) -> Self {
        let mut algebra = Self { program, definitions: BTreeMap::new(), changing: BTreeSet::new() };
        for access in effects.accesses.iter().filter(|access| access.writes && access.is_direct()) {
            let Some(variable) = access.root else { continue };
            let is_first = algebra.definitions.remove(&variable).is_none() && !algebra.changing.contains(&variable);
            match access.value.filter(|_| is_first && (access.is_inner || !is_exposed(variable))) {
                Some(value) if program.variables[variable].ty.is_integer() => {
                    algebra.definitions.insert(variable, value);
                }
                _ => drop(algebra.changing.insert(variable)),
            }
        }
        algebra
    }

    pub fn read(&self, expr: &Expr) -> Option<Polynomial> {
        self.read_at(expr, 0)
    }

    pub fn sum(&self, terms: &[&Expr]) -> Option<Polynomial> {
        terms.iter().try_fold(Polynomial::default(), |sum, term| Some(sum.plus(&self.read(term)?)))
    }

    fn read_at(&self, expr: &Expr, depth: u32) -> Option<Polynomial> {
        let part = |index: usize| self.read_at(&expr.parts[index], depth);
        if let Some(value) = expr.constant() {
            return Some(Polynomial::constant(value));
        }
        let is_wide = self.program.layout(&expr.ty).is_some_and(|(bytes, _)| bytes >= 4);
        match expr.op {
            _ if !expr.ty.is_integer() || depth > DEEPEST => None,
            Op::Var(variable) if self.definitions.contains_key(&variable) => {
                self.read_at(self.definitions[&variable], depth + 1)
            }
            Op::Cast if expr.parts[0].ty.is_integer() && is_wide => part(0),
            Op::Unary("+") => part(0),
            Op::Unary("-") => Some(Polynomial::default().minus(&part(0)?)),
            Op::Binary("+") => Some(part(0)?.plus(&part(1)?)),
            Op::Binary("-") => Some(part(0)?.minus(&part(1)?)),
            Op::Binary("*") => Some(part(0)?.times(&part(1)?)).filter(|product| product.0.len() <= MOST_TERMS),
            _ => self.symbol(expr),
        }
    }

    fn symbol(&self, expr: &Expr) -> Option<Polynomial> {
        let all = expr.all();
        let variables: BTreeSet<_> = all.iter().filter_map(|it| it.variable()).collect();
        let acts =
            all.iter().any(|it| matches!(it.op, Op::Assign(_) | Op::Step { .. } | Op::Call { .. } | Op::Other(_)));
        let count = |is: fn(&Expr) -> bool| all.iter().filter(|it| is(it)).count();
        let arrows = count(|it| matches!(it.op, Op::Member(_)) && it.parts[0].op == Op::Deref);
        let (text, is_variable) = match expr.op {
            Op::Var(variable) => (self.program.variables[variable].host.clone(), true),
            _ => (format!("({})", self.program.probe.source(expr.span.clone())), false),
        };
        let reads_memory = count(|it| matches!(it.op, Op::Index | Op::Deref)) > arrows;
        let is_sound = !acts && !variables.iter().any(|variable| self.definitions.contains_key(variable));
        is_sound.then(|| Polynomial::default().with(vec![Symbol { text, variables, is_variable, reads_memory }], 1))
    }

    /// The least and the greatest value of a loop's index. With a step, the last may not be reached.
    pub fn range(&self, counted: &Counted) -> Option<[Polynomial; 2]> {
        let spare = Polynomial::constant((!counted.is_inclusive).into());
        let (first, bound) = (self.read(counted.first)?, self.read(counted.bound)?);
        Some(if counted.rises { [first, bound.minus(&spare)] } else { [bound.plus(&spare), first] })
    }

    /// The same, but both are reached.
    pub fn exact_range(&self, counted: &Counted) -> Option<[Polynomial; 2]> {
        let [least, greatest] = self.range(counted)?;
        if counted.constant_step().is_some_and(|step| step.abs() == 1) {
            return Some([least, greatest]);
        }
        let (distance, step) = (greatest.minus(&least), self.read(counted.step?)?.magnitude()?);
        let (mut symbol, [span, stride]) = (Vec::new(), [&distance, &step].map(|it| it.text("(long)")));
        symbol.push(Symbol {
            text: format!("(({span}) < 0 || ({stride}) < 1 ? -1 : ({span}) / ({stride}) * ({stride}))"),
            variables: distance.variables().chain(step.variables()).collect(),
            is_variable: false,
            reads_memory: [&distance, &step].iter().any(|it| !it.is_on_host(&|_| true)),
        });
        let covered = Polynomial::default().with(symbol, 1);
        Some(if counted.rises { [least.clone(), least.plus(&covered)] } else { [greatest.minus(&covered), greatest] })
    }

    /// The least or the greatest value over the trips of some nested loops.
    pub fn extreme(
        &self,
        value: &Polynomial,
        loops: &[&Loop],
        is_greatest: bool,
        is_exact: bool,
    ) -> Option<Polynomial> {
        loops.iter().rev().filter_map(|it| Counted::of(it)).try_fold(value.clone(), |value, counted| {
            let (coefficient, rest) = value.split(counted.index)?;
            if coefficient.0.is_empty() {
                return Some(value);
            }
            let range = if is_exact { self.exact_range(&counted)? } else { self.range(&counted)? };
            Some(rest.plus(&coefficient.times(&range[usize::from(coefficient.is_positive()? == is_greatest)])))
        })
    }

    pub fn is_invariant(&self, value: &Polynomial) -> bool {
        !value.variables().any(|variable| self.changing.contains(&variable))
    }
}
