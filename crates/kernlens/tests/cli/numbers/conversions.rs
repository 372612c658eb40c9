//! Every conversion, with each rounding mode and with saturation, against exact arithmetic.

use super::maths::same;
use super::mpfr::{Real, Rounding};
use super::scalars::{FLOATS, INTEGERS, Scalar};
use super::{Formula, Judge, check, exactly, samples};

const MODES: [(&str, Option<Rounding>); 5] = [
    ("", None),
    ("_rte", Some(Rounding::Nearest)),
    ("_rtz", Some(Rounding::TowardZero)),
    ("_rtp", Some(Rounding::Up)),
    ("_rtn", Some(Rounding::Down)),
];

fn values(from: Scalar, to: Scalar) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(5);
    let mut values = from.edges();
    values.extend((0..samples(150)).map(|_| from.random(&mut random)));
    if from.is_float() {
        // Around the target's own values, and halfway between them.
        for bits in to.edges().into_iter().chain((0..samples(150) / 5).map(|_| to.random(&mut random))) {
            let value = |bits| if to.is_float() { to.float(bits) } else { to.integer(bits) as f64 };
            let (own, next) = (value(bits), value(to.wrap(i128::from(bits) + 1)));
            let gap = if to.is_float() && next.is_finite() { next - own } else { own - value(bits.saturating_sub(1)) };
            let around = [own, own + gap / 2.0].map(|value| i128::from(from.near(value)));
            values.extend(around.into_iter().flat_map(|bits| [-1, 0, 1].map(|step| from.wrap(bits + step))));
        }
    }
    values
}

fn to_float(from: Scalar, to: Scalar, mode: Option<Rounding>) -> Judge {
    Box::new(move |[x, ..], got| {
        let exact = if from.is_float() { Real::new(from.float(x)) } else { Real::integer(from.integer(x)) };
        same(to.float(got), exact.rounded(to, mode.unwrap_or(Rounding::Nearest)))
    })
}

/// A NaN gives zero, and what is too large for 128 bits their limit.
fn whole(from: Scalar, bits: u64, mode: Option<Rounding>) -> i128 {
    let round = match mode {
        _ if !from.is_float() => return from.integer(bits),
        Some(Rounding::Nearest) => f64::round_ties_even,
        Some(Rounding::Up) => f64::ceil,
        Some(Rounding::Down) => f64::floor,
        Some(Rounding::TowardZero) | None => f64::trunc,
    };
    round(from.float(bits)) as i128
}

fn formulas(from: Scalar, to: Scalar) -> Vec<Formula> {
    let (values, mut all) = (values(from, to), Vec::new());
    let mut add = |text: String, judge: Judge, is_defined: &dyn Fn(u64) -> bool| {
        let cases = values.iter().filter(|&&x| is_defined(x)).map(|&x| [x; 3]).collect();
        all.push(Formula { text, operands: [from; 3], result: to, cases, judge });
    };
    for (suffix, mode) in MODES {
        let casts = mode.is_none().then(|| format!("({to})(T)x"));
        for text in [format!("convert_{to}#{suffix}(x)")].into_iter().chain(casts) {
            if to.is_float() {
                add(text, to_float(from, to, mode), &|_| true);
            } else {
                // A float out of range gives what the implementation likes.
                let fits = |x| !from.float(x).is_nan() && to.saturate(whole(from, x, mode)) == whole(from, x, mode);
                add(text, exactly(to, move |[x, ..]| whole(from, x, mode)), &|x| !from.is_float() || fits(x));
            }
        }
        if !to.is_float() {
            let judge = exactly(to, move |[x, ..]| to.saturate(whole(from, x, mode)));
            add(format!("convert_{to}#_sat{suffix}(x)"), judge, &|_| true);
        }
        if to == FLOATS[0] && FLOATS[1..].contains(&from) {
            let store = format!("vstore_half#{suffix}(x, 0, (half *)&t)");
            add(format!("({store}, *(half# *)&t)"), to_float(from, to, mode), &|_| true);
        }
    }
    if (from, to) == (FLOATS[0], FLOATS[1]) {
        add("vload_half#(0, (half *)&x)".into(), to_float(from, to, None), &|_| true);
    }
    all
}

fn check_from(sources: &[Scalar]) {
    for &from in sources {
        check(INTEGERS.into_iter().chain(FLOATS).flat_map(|to| formulas(from, to)).collect());
    }
}

#[test]
fn from_integers() {
    check_from(&INTEGERS);
}

#[test]
fn from_floats() {
    check_from(&FLOATS);
}
