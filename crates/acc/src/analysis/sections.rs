//! Works out which elements a region reaches through a pointer that no clause describes.

use super::effects::{Access, Effects, Step};
use super::polynomial::Polynomial;
use super::{Algebra, Counted};
use crate::tree::{Expr, Op, VarId};

/// As host C, and as a message shows it.
pub struct Inferred {
    pub lower: String,
    pub length: String,
    pub shown: String,
    pub is_read: bool,
    pub is_written: bool,
}

/// Whether a test depends on an index other than through an array, and so may narrow its range.
fn narrows(test: &Expr, algebra: &Algebra) -> bool {
    match test.op {
        Op::Var(_) => test.ty.is_integer() && algebra.read(test).is_none_or(|value| !algebra.is_invariant(&value)),
        Op::Index | Op::Deref => false,
        _ => test.parts.iter().any(|part| narrows(part, algebra)),
    }
}

/// Adds a bound, unless it can be compared with one that is there.
fn widen(bounds: &mut Vec<Polynomial>, new: Polynomial, sign: i128) {
    match bounds.iter_mut().find_map(|known| Some((new.minus(known).as_constant()?, known))) {
        Some((distance, known)) if distance * sign > 0 => *known = new,
        Some(_) => {}
        None => bounds.push(new),
    }
}

fn subscript(access: &Access, algebra: &Algebra) -> Option<Polynomial> {
    let [Step::Load, Step::Index(terms), rest @ ..] = &access.path[..] else { return None };
    let is_plain = !rest.iter().any(|step| matches!(step, Step::Load)) || terms.is_empty();
    let subscript = algebra.sum(terms).filter(|_| is_plain)?;
    // Only a test within a loop that moves the subscript can keep it from part of its range.
    let (mut moving, mut start) = (Vec::from_iter(subscript.variables()), usize::MAX);
    for (it, counted) in access.loops.iter().rev().filter_map(|it| Some((it, Counted::of(it)?))) {
        if moving.contains(&counted.index) {
            let limits = counted.limits().filter_map(|limit| algebra.read(limit));
            limits.for_each(|limit| moving.extend(limit.variables()));
            start = it.at;
        }
    }
    (!access.conditions.iter().any(|test| test.span.start > start && narrows(test, algebra))).then_some(subscript)
}

/// Whether each element of its range is written, whatever happens.
fn fills(access: &Access, subscript: &Polynomial) -> bool {
    let ([it], [_, _]) = (&access.loops[..], &access.path[..]) else { return false };
    let is_unit = |value: Option<i128>| value.is_some_and(|value| value.abs() == 1);
    access.conditions.is_empty()
        && Counted::of(it).is_some_and(|counted| {
            is_unit(counted.constant_step())
                && is_unit(subscript.split(counted.index).and_then(|(it, _)| it.as_constant()))
        })
}

pub fn infer(
    pointer: VarId,
    effects: &Effects,
    algebra: &Algebra,
    is_known: &dyn Fn(VarId) -> bool,
) -> Option<Inferred> {
    let accesses: Vec<_> =
        effects.accesses.iter().filter(|access| access.is_to(pointer) && !access.is_direct()).collect();
    let (mut lows, mut highs, mut is_read) = (Vec::new(), Vec::new(), accesses.len() > 1);
    for access in &accesses {
        let subscript = subscript(access, algebra)?;
        for (bounds, sign) in [(&mut lows, -1), (&mut highs, 1)] {
            let bound = algebra.extreme(&subscript, &access.loops, sign > 0, true)?;
            widen(bounds, Some(bound).filter(|it| it.is_on_host(is_known))?, sign);
        }
        is_read |= access.reads || !fills(access, &subscript);
    }
    let join = |bounds: &[Polynomial], function: &str, cast: &str| {
        bounds.iter().map(|it| it.text(cast)).reduce(|a, b| format!("{function}({a},{b})"))
    };
    let section = |prefix: &str, cast: &str| {
        let (lower, upper) =
            (join(&lows, &format!("{prefix}min"), cast)?, join(&highs, &format!("{prefix}max"), cast)?);
        let length = match (&lows[..], &highs[..]) {
            ([low], [high]) => high.minus(low).plus(&Polynomial::constant(1)).text(cast),
            _ => format!("{upper}-({lower})+1"),
        };
        Some((lower, length))
    };
    let ((lower, length), (first, count)) = (section("__kl_", "(long)")?, section("", "")?);
    let shown = format!("[{}:{count}]", if first == "0" { "" } else { &first });
    let is_written =
        accesses.iter().any(|it| it.writes && it.path.iter().filter(|it| matches!(it, Step::Load)).count() == 1);
    Some(Inferred { lower, length, shown, is_read: is_read || !is_written, is_written })
}
