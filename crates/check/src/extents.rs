//! Says how many elements each buffer must hold, by the simplest formula that agrees with the launches.

use crate::bench::{Bench, Run};
use crate::flow::bit;
use crate::trial::Purpose;
use kernlens_engine::NdRange;

/// Fewer launches would agree with too many formulas.
const LEAST_SAMPLES: usize = 3;
const MOST_SCALARS: usize = 8;

type Sizes = fn(&NdRange) -> [u64; 3];

/// An expression, and its value in each launch.
#[derive(Clone)]
struct Term {
    text: String,
    values: Vec<i64>,
}

impl Term {
    fn join(&self, other: &Self, sign: &str, combine: fn(i64, i64) -> i64) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| combine(a, b)).collect();
        Self { text: format!("{}{sign}{}", self.text, other.text), values }
    }

    /// The end of a range, if `ends` are a multiple of this plus a constant.
    fn scaled_to(&self, ends: &[i64]) -> Option<String> {
        let (x, y) = (self.values[0], ends[0]);
        let other = self.values.iter().position(|&value| value != x)?;
        let factor = (ends[other] - y).checked_div(self.values[other].checked_sub(x)?).filter(|&it| it > 0)?;
        let rest = y.checked_sub(factor.checked_mul(x)?)?;
        let fits = self.values.iter().zip(ends).all(|(&x, &y)| x.saturating_mul(factor).saturating_add(rest) == y);
        let product = match factor {
            1 => self.text.clone(),
            _ if self.text.contains('+') => format!("{factor}*({})", self.text),
            _ => format!("{factor}*{}", self.text),
        };
        fits.then(|| match rest {
            0 => format!("{product})"),
            1 => format!("{product}]"),
            _ => format!("{product}{rest:+})"),
        })
    }
}

/// Such as `n)` or `width*height]`.
fn formula(names: &[Term], ends: &[i64]) -> Option<String> {
    let exact = |term: &Term| (term.values == ends).then(|| format!("{})", term.text));
    let constant = || ends.iter().all(|&end| end == ends[0]).then(|| format!("{})", ends[0]));
    let pairs = || names.iter().enumerate().flat_map(|(at, a)| names[at..].iter().map(move |b| (a, b)));
    let products = || pairs().map(|(a, b)| a.join(b, "*", i64::saturating_mul));
    let sums = || pairs().map(|(a, b)| a.join(b, "+", i64::saturating_add));
    let volumes = || products().flat_map(|area| names.iter().map(move |c| area.join(c, "*", i64::saturating_mul)));
    // Rows with a pitch: all but the last are whole.
    let pitched = || {
        let less = |a: &Term| Term {
            text: format!("({}-1)", a.text),
            values: a.values.iter().map(|x| x.saturating_sub(1)).collect(),
        };
        let rows = names.iter().map(less).flat_map(|a| names.iter().map(move |b| a.join(b, "*", i64::saturating_mul)));
        rows.flat_map(|rows| names.iter().map(move |c| rows.join(c, "+", i64::saturating_add)))
    };
    let mut compound = names.iter().cloned().chain(products()).chain(sums()).chain(pitched()).chain(volumes());
    let is_pinned =
        |term: &&Term| term.values.iter().all(|&value| value == term.values[0]) && !term.text.contains("_size");
    let named = names.iter().filter(is_pinned).filter(|_| ends[0] > 1).find_map(exact);
    named.or_else(constant).or_else(|| compound.find_map(|term| term.scaled_to(ends)))
}

fn names(bench: &Bench, buffer: usize, runs: &[&Run]) -> Vec<Term> {
    let (subject, used) = (&bench.subject, &bench.subject.usage.parameters[buffer]);
    let term =
        |text: String, value: &dyn Fn(&Run) -> i64| Term { text, values: runs.iter().map(|it| value(it)).collect() };
    let matters =
        |&index: &usize| subject.is_integer(index) && (used.addresses | used.control).scalars & bit(index) != 0;
    let scalars = subject.parameters().filter(matters).flat_map(|index| subject.components(index)).take(MOST_SCALARS);
    let mut names: Vec<_> =
        scalars.map(|it| term(subject.component_name(it), &|run| subject.value(&run.trial, it))).collect();
    names.retain(|term| term.values.iter().any(|&value| value > 1));
    let dimensions = runs[0].trial.shape.range.dimensions as usize;
    let sizes: [(&str, Sizes); 2] = [("global_size", |it| it.global), ("num_groups", NdRange::groups)];
    for (name, sizes) in sizes {
        for axis in 0..dimensions {
            let text = if dimensions == 1 { name.into() } else { format!("{name}({axis})") };
            let term = term(text, &|run| sizes(&run.trial.shape.range)[axis] as i64);
            names.extend(Some(term).filter(|term| term.values.iter().any(|&value| value != term.values[0])));
        }
    }
    names
}

fn describe(bench: &Bench, base: usize, buffer: usize, way: usize) -> Option<String> {
    let (name, size) = (bench.subject.name(buffer), bench.subject.element_size(buffer));
    let touches = |run: &&Run| run.has_ended && run.touched[buffer][way].is_some();
    // Where a count equals the global size, as in `base`, that size hides an access past the count.
    let mut runs: Vec<_> = bench.runs.iter().filter(|run| run.purpose == Purpose::Survey).filter(touches).collect();
    if runs.len() < LEAST_SAMPLES {
        runs.splice(..0, Some(&bench.runs[base]).filter(touches));
    }
    if runs.is_empty() {
        runs.push(bench.runs.iter().find(touches)?);
    }
    if bench.subject.usage.parameters[buffer].addresses.data {
        return Some(format!("`{name}` where the data leads"));
    }
    if bench.is_cut_short(base, buffer) {
        return Some(format!("`{name}` further than a made-up buffer grows"));
    }
    let spans: Vec<_> = runs.iter().flat_map(|run| run.touched[buffer][way].clone()).collect();
    let start = spans[0].start / size;
    let start = if spans.iter().all(|span| span.start / size == start) { start } else { 0 };
    let ends: Vec<_> = spans.iter().map(|span| span.end.div_ceil(size) as i64).collect();
    let first = bench.runs[base].touched[buffer][way].as_ref().unwrap_or(&spans[0]);
    let end = (runs.len() >= LEAST_SAMPLES).then(|| formula(&names(bench, buffer, &runs), &ends)).flatten();
    Some(end.map_or_else(
        || format!("`{name}[{}..{})` at these sizes", first.start / size, first.end.div_ceil(size)),
        |end| format!("`{name}[{start}..{end}`"),
    ))
}

pub fn needs(bench: &Bench, base: usize) -> Vec<String> {
    let list = |(way, verb): (usize, &str)| {
        let buffers: Vec<_> = bench.subject.parameters().filter_map(|it| describe(bench, base, it, way)).collect();
        (!buffers.is_empty()).then(|| format!("{verb} {}", buffers.join(", ")))
    };
    ["reads", "writes"].into_iter().enumerate().filter_map(list).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formula_that_made_the_lengths_is_found() {
        let term = |text: &str, values: [i64; 4]| Term { text: text.into(), values: values.into() };
        let names = [term("w", [16, 13, 29, 21]), term("h", [16, 27, 22, 11]), term("pitch", [16, 36, 33, 37])];
        let of = |length: fn(i64, i64, i64) -> i64| {
            let ends = [0, 1, 2, 3].map(|at| length(names[0].values[at], names[1].values[at], names[2].values[at]));
            formula(&names, &ends)
        };
        assert_eq!(of(|_, _, _| 9).unwrap(), "9)");
        assert_eq!(of(|w, _, _| w + 1).unwrap(), "w]");
        assert_eq!(of(|_, h, _| 4 * h - 3).unwrap(), "4*h-3)");
        assert_eq!(of(|w, h, _| 3 * w * h).unwrap(), "3*w*h)");
        assert_eq!(of(|w, h, pitch| (h - 1) * pitch + w).unwrap(), "(h-1)*pitch+w)");
        assert_eq!(of(|w, h, _| w ^ h ^ 64), None);
    }
}
