//! The functions of floats, against MPFR. The bounds and the edge cases are those of the OpenCL C specification's
//! "Relative Error as ULPs" and "Edge Case Behavior", for the full profile.

use super::mpfr::{AMPLE, EXACT, PRECISION, Real, Rounding};
use super::scalars::{INT, Scalar, cases};
use super::{Formula, Operands, check, exactly, samples};

/// The name is MPFR's too. The bounds are for `half`, and for both `float` and `double`.
#[rustfmt::skip]
const OF_ONE: [(&str, f64, f64); 30] = [
    ("acos", 2., 4.), ("acosh", 2., 4.), ("acospi", 2., 5.), ("asin", 2., 4.), ("asinh", 2., 4.), ("asinpi", 2., 5.),
    ("atan", 2., 5.), ("atanh", 2., 5.), ("atanpi", 2., 5.), ("cbrt", 2., 2.), ("cos", 2., 4.), ("cosh", 2., 4.),
    ("cospi", 2., 4.), ("erf", 4., 16.), ("erfc", 4., 16.), ("exp", 2., 3.), ("exp2", 2., 3.), ("exp10", 2., 3.),
    ("expm1", 2., 3.), ("log", 2., 3.), ("log2", 2., 3.), ("log10", 2., 3.), ("log1p", 2., 2.), ("sin", 2., 4.),
    ("sinh", 2., 4.), ("sinpi", 2., 4.), ("tan", 2.5, 5.), ("tanh", 2., 5.), ("tanpi", 2., 6.),
    ("sqrt", ROUNDED, ROUNDED),
];
#[rustfmt::skip]
const OF_TWO: [(&str, f64, f64); 6] = [
    ("atan2", 2., 6.), ("atan2pi", 2., 6.), ("hypot", 2., 4.), ("pow", 4., 16.),
    ("fmod", ROUNDED, ROUNDED), ("remainder", ROUNDED, ROUNDED),
];
/// The bound of a function that must be exact, or correctly rounded.
const ROUNDED: f64 = 0.0;

type Function = fn(f64) -> f64;
type Relation = fn(f64, f64) -> bool;

pub fn same(got: f64, wanted: f64) -> Result<(), String> {
    let is_same = got.to_bits() == wanted.to_bits() || (got.is_nan() && wanted.is_nan());
    if is_same { Ok(()) } else { Err(format!("should be {wanted:e}")) }
}

/// An infinity counts as the power of two after the greatest float.
fn distance(ty: Scalar, got: f64, exact: &Real) -> Real {
    let limit = Real::new(1.0).with("mul_2si", ty.format().1.into());
    let confine = |value: &Real| value.of2("min", &limit).of2("max", &limit.of("neg"));
    confine(&Real::new(got)).of2("sub", &confine(exact)).of("abs")
}

fn within(ty: Scalar, bound: f64, operands: &[f64], got: f64, exact: &Real) -> Result<(), String> {
    let nearest = exact.rounded(ty, Rounding::Nearest);
    // What the specification prescribes for a special operand or result must come out exactly.
    let is_special = operands.iter().any(|x| *x == 0.0 || !x.is_finite());
    let is_prescribed = exact.exponent().is_none() || (is_special && (4.0 * nearest).abs() <= 4.0 && is_quarter(exact));
    if bound == ROUNDED || is_prescribed || got.is_nan() {
        return same(got, nearest);
    }
    let error = distance(ty, got, exact).with("mul_2si", -exact.last_place(ty)).double();
    if error <= bound { Ok(()) } else { Err(format!("{nearest:e} is {error:.2} ulp away, over {bound}")) }
}

fn is_quarter(value: &Real) -> bool {
    value.with("mul_2si", 2).of("frac").exponent().is_none()
}

/// MPFR 4.2.0 gives 1 for `powr(1, NaN)`.
fn powr(x: &Real, y: &Real, _: &Real) -> Real {
    if y.double().is_nan() { y.of("abs") } else { x.of2("powr", y) }
}

struct Formulas {
    ty: Scalar,
    all: Vec<Formula>,
}

impl Formulas {
    fn push(&mut self, text: &str, second: Scalar, judge: impl Fn([f64; 3], f64) -> Result<(), String> + 'static) {
        let (ty, operands) = (self.ty, [self.ty, second, self.ty]);
        let mut cases = cases(operands, samples(600));
        if !text.contains('y') {
            cases.dedup_by_key(|case| case[0]);
        }
        let value = move |bits| if second == INT { INT.integer(bits) as f64 } else { ty.float(bits) };
        let judge =
            Box::new(move |[x, y, z]: Operands, got| judge([ty.float(x), value(y), ty.float(z)], ty.float(got)));
        self.all.push(Formula { text: text.into(), operands, result: ty, cases, judge });
    }

    fn bound(&self, (half, other): (f64, f64)) -> f64 {
        if self.ty.bits() == 16 { half } else { other }
    }

    fn real(&mut self, text: &str, bounds: (f64, f64), exact: impl Fn(&Real, &Real, &Real) -> Real + 'static) {
        let (ty, bound) = (self.ty, self.bound(bounds));
        let used = 1 + usize::from(text.contains('y')) + usize::from(text.contains(", z"));
        self.push(text, ty, move |operands, got| {
            PRECISION.set(if bound == ROUNDED { EXACT } else { AMPLE });
            let [x, y, z] = operands.map(Real::new);
            within(ty, bound, &operands[..used], got, &exact(&x, &y, &z))
        });
    }

    fn with_int(&mut self, text: &str, bounds: (f64, f64), name: &'static str) {
        let (ty, bound) = (self.ty, self.bound(bounds));
        self.push(text, INT, move |[x, n, _], got| {
            PRECISION.set(AMPLE);
            // MPFR's own exponents are limited too, though far beyond any double's.
            let n = if name == "mul_2si" { n.clamp(-1e4, 1e4) } else { n };
            within(ty, bound, &[x, n], got, &Real::new(x).with(name, n as _))
        });
    }

    /// For what is exact in doubles.
    fn plain(&mut self, text: &str, wanted: impl Fn(f64, f64, f64) -> f64 + 'static) {
        self.push(text, self.ty, move |[x, y, z], got| same(got, wanted(x, y, z)));
    }

    /// Either zero may be picked when both are there.
    fn picks(&mut self, text: &str, wanted: impl Fn(f64, f64, f64) -> f64 + 'static) {
        self.push(text, self.ty, move |[x, y, z], got| same(got + 0.0, wanted(x, y, z) + 0.0));
    }

    fn integer(&mut self, text: &str, wanted: impl Fn(f64, f64) -> i64 + 'static) {
        let (ty, operands) = (self.ty, [self.ty; 3]);
        let judge = exactly(INT, move |[x, y, _]| wanted(ty.float(x), ty.float(y)).into());
        self.all.push(Formula {
            text: text.into(),
            operands,
            result: INT,
            cases: cases(operands, samples(600)),
            judge,
        });
    }

    /// An absolute error of `epsilons` times the square of the largest operand, where that is an ordinary number.
    fn absolute(&mut self, text: &str, epsilons: f64, exact: impl Fn(&Real, &Real, &Real) -> Real + 'static) {
        let (ty, (precision, limit)) = (self.ty, self.ty.format());
        self.push(text, ty, move |operands, got| {
            let largest = operands.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap();
            if !(2f64.powi(3 - limit / 2)..2f64.powi(limit / 2 - 2)).contains(&largest) {
                return Ok(());
            }
            let [x, y, z] = operands.map(Real::new);
            let (exact, tolerance) = (exact(&x, &y, &z), largest * largest * epsilons * 2f64.powi(1 - precision));
            let is_close = !got.is_nan() && distance(ty, got, &exact).double() <= tolerance;
            if is_close { Ok(()) } else { same(got, exact.double()) }
        });
    }

    fn transcendental(&mut self) {
        for (name, half, other) in OF_ONE {
            self.real(&format!("{name}(x)"), (half, other), move |x, _, _| x.of(name));
        }
        for (name, half, other) in OF_TWO {
            self.real(&format!("{name}(x, y)"), (half, other), move |x, y, _| x.of2(name, y));
        }
        self.real("powr(x, y)", (4., 16.), powr);
        self.real("tgamma(x)", (4., 16.), |x, _, _| x.of("gamma"));
        self.real("rsqrt(x)", (1., 2.), |x, _, _| Real::new(1.0).of2("div", &x.of("sqrt")));
        self.real("sincos(x, &t)", (2., 4.), |x, _, _| x.of("sin"));
        self.real("(sincos(x, &t), t)", (2., 4.), |x, _, _| x.of("cos"));
        self.real("degrees(x)", (2., 2.), |x, _, _| x.with("mul_si", 180).of2("div", &Real::pi()));
        self.real("radians(x)", (2., 2.), |x, _, _| x.with("div_si", 180).of2("mul", &Real::pi()));
        self.with_int("pown(x, y)", (4., 16.), "pow_si");
        self.with_int("rootn(x, y)", (4., 16.), "rootn_si");
        // No bound is given. Near its zeros, it is held to an absolute error.
        for text in ["lgamma(x)", "lgamma_r(x, &k)"] {
            let ty = self.ty;
            self.push(text, ty, move |[x, ..], got| {
                let exact = Real::new(x).lgamma().0;
                let is_close = (got - exact.double()).abs() < 2f64.powi(1 - ty.format().0).max(1e-13);
                if is_close { Ok(()) } else { within(ty, 16.0, &[x], got, &exact) }
            });
        }
        self.integer("(lgamma_r(select(x, fabs(x), isnan(x) | isinf(x)), &k), k)", |x, _| match x {
            _ if !x.is_finite() => 1,
            _ if x <= 0.0 && x.fract() == 0.0 => 0,
            _ => Real::new(x).lgamma().1.into(),
        });
    }

    /// The `half_` forms may be 8192 ulp away, and the `native_` forms any distance. kernlens promises the full ones.
    fn relaxed(&mut self, prefix: &str) {
        for name in ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "sqrt", "tan"] {
            self.real(&format!("{prefix}{name}(x)"), (3., 3.), move |x, _, _| x.of(name));
        }
        self.real(&format!("{prefix}divide(x, y)"), (3., 3.), |x, y, _| x.of2("div", y));
        self.real(&format!("{prefix}powr(x, y)"), (16., 16.), powr);
        self.real(&format!("{prefix}recip(x)"), (3., 3.), |x, _, _| Real::new(1.0).of2("div", x));
        self.real(&format!("{prefix}rsqrt(x)"), (2., 2.), |x, _, _| Real::new(1.0).of2("div", &x.of("sqrt")));
    }

    fn correctly_rounded(&mut self) {
        let (ty, rounded) = (self.ty, (ROUNDED, ROUNDED));
        for (text, name) in [("x + y", "add"), ("x - y", "sub"), ("x * y", "mul"), ("x / y", "div")] {
            self.real(text, rounded, move |x, y, _| x.of2(name, y));
        }
        self.real("fdim(x, y)", rounded, |x, y, _| x.of2("dim", y));
        self.real("remquo(x, y, &k)", rounded, |x, y, _| x.of2("remainder", y));
        for text in ["fma(x, y, z)", "mad(x, y, z)"] {
            self.real(text, rounded, |x, y, z| x.of2("mul", y).of2("add", z));
        }
        // What is left when the product cancels is what a second rounding would lose.
        self.real("fma(x, y, -(x * y))", rounded, move |x, y, _| {
            let product = x.of2("mul", y);
            product.of2("sub", &Real::new(product.rounded(ty, Rounding::Nearest)))
        });
        self.with_int("ldexp(x, y)", rounded, "mul_2si");
        self.plain("fract(x, &t)", move |x, _, _| match x {
            _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
            _ if x.is_nan() => x,
            _ => Real::new(x - x.floor()).rounded(ty, Rounding::Nearest).min(ty.float(ty.near(1.0) - 1)),
        });
    }

    fn exact(&mut self) {
        let ty = self.ty;
        let exponent = |x: f64| Real::new(x).exponent();
        let of_one: [(&str, Function); 10] = [
            ("ceil(x)", f64::ceil),
            ("floor(x)", f64::floor),
            ("(fract(x, &t), t)", f64::floor),
            ("trunc(x)", f64::trunc),
            ("(modf(x, &t), t)", f64::trunc),
            ("rint(x)", f64::round_ties_even),
            ("round(x)", f64::round),
            ("fabs(x)", f64::abs),
            ("modf(x, &t)", |x| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)),
            ("sign(x)", |x| if x.is_nan() { 0.0 } else { Some(x).filter(|&x| x != 0.0).map_or(x, f64::signum) }),
        ];
        of_one.into_iter().for_each(|(text, wanted)| self.plain(text, move |x, _, _| wanted(x)));
        self.plain("copysign(x, y)", |x, y, _| x.copysign(y));
        self.plain("step(x, y)", |edge, x, _| if x < edge { 0.0 } else { 1.0 });
        self.plain("frexp(x, &k)", move |x, _, _| Real::new(x).with("mul_2si", -exponent(x).unwrap_or(0)).double());
        self.integer("(frexp(x, &k), k)", move |x, _| exponent(x).unwrap_or(0));
        self.plain("logb(x)", move |x, _, _| exponent(x).map_or(x.abs().ln(), |exponent| (exponent - 1) as f64));
        self.integer("ilogb(x)", move |x, _| {
            exponent(x).map_or(if x == 0.0 { i32::MIN } else { i32::MAX }.into(), |exponent| exponent - 1)
        });
        self.integer("(remquo(x, y, &k), k % 128)", |x, y| match x % y {
            remainder if remainder.is_nan() => 0,
            _ => Real::new(x).quotient(&Real::new(y)) % 128,
        });
        self.plain("nextafter(x, y)", move |x, y, _| match x {
            _ if x.is_nan() || y.is_nan() => f64::NAN,
            _ if x == y => y,
            0.0 => ty.float(1).copysign(y),
            _ => ty.float(ty.near(x).wrapping_add_signed(if (x < y) == (x > 0.0) { 1 } else { -1 })),
        });
        self.picks("fmax(x, y)", |x, y, _| x.max(y));
        self.picks("fmin(x, y)", |x, y, _| x.min(y));
        self.picks("clamp(x, fmin(y, z), fmax(y, z))", |x, y, z| x.max(y.min(z)).min(y.max(z)));
        let by_size = |x: f64, y: f64| [(x, y), (y, x)].into_iter().find(|(small, large)| small.abs() < large.abs());
        self.picks("maxmag(x, y)", move |x, y, _| by_size(x, y).map_or(x.max(y), |(_, large)| large));
        self.picks("minmag(x, y)", move |x, y, _| by_size(x, y).map_or(x.min(y), |(small, _)| small));
        self.plain(&format!("nan(as_{}#(x))", Scalar::Unsigned(ty.bits())), |_, _, _| f64::NAN);
    }

    fn relations(&mut self) {
        let least_normal = self.ty.float(1 << (self.ty.format().0 - 1));
        let relations: [(&str, Relation); 13] = [
            ("isequal(x, y)", |x, y| x == y),
            ("isnotequal(x, y)", |x, y| x != y),
            ("isless(x, y)", |x, y| x < y),
            ("islessequal(x, y)", |x, y| x <= y),
            ("isgreater(x, y)", |x, y| x > y),
            ("isgreaterequal(x, y)", |x, y| x >= y),
            ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
            ("isordered(x, y)", |x, y| x.partial_cmp(&y).is_some()),
            ("isunordered(x, y)", |x, y| x.partial_cmp(&y).is_none()),
            ("isfinite(x)", |x, _| x.is_finite()),
            ("isinf(x)", |x, _| x.is_infinite()),
            ("isnan(x)", |x, _| x.is_nan()),
            ("signbit(x)", |x, _| x.is_sign_negative()),
        ];
        // True is 1 in a scalar and -1 in a vector.
        let truth = |text| format!("convert_int#({text}) * (vec_step(x) > 1 ? -1 : 1)");
        relations.into_iter().for_each(|(text, holds)| self.integer(&truth(text), move |x, y| holds(x, y).into()));
        self.integer(&truth("isnormal(x)"), move |x, _| (x.is_finite() && x.abs() >= least_normal).into());
    }

    fn geometric(&mut self) {
        let root =
            |parts: &[&Real]| parts.iter().fold(Real::new(0.0), |sum, part| sum.of2("add", &part.of("sqr"))).of("sqrt");
        for fast in ["", "fast_"].into_iter().take(if self.ty.bits() == 32 { 2 } else { 1 }) {
            self.real(&format!("{fast}length((T3)(x, y, z))"), (1.75, 4.25), move |x, y, z| root(&[x, y, z]));
            self.real(&format!("{fast}distance((T2)(x, y), (T2)(y, z))"), (4., 6.5), move |x, y, z| {
                root(&[&x.of2("sub", y), &y.of2("sub", z)])
            });
            self.real(&format!("{fast}normalize((T4)(x, y, z, 0)).x"), (5., 6.), move |x, y, z| {
                let parts = [x, y, z].map(Real::double);
                let unit = |part: f64| if part.is_infinite() { part.signum() } else { 0.0 * part };
                let [x, y, z] = if parts.iter().any(|part| part.is_infinite()) { parts.map(unit) } else { parts };
                let [x, y, z] = [x, y, z].map(Real::new);
                if parts == [0.0; 3] { x } else { x.of2("div", &root(&[&x, &y, &z])) }
            });
        }
        self.absolute("dot((T2)(x, y), (T2)(z, x))", 3.0, |x, y, z| x.of2("mul", &y.of2("add", z)));
        self.absolute("cross((T3)(x, y, z), (T3)(y, z, x)).y", 3.0, |x, y, z| z.of2("mul", y).of2("sub", &x.of("sqr")));
    }

    /// Only `float` has bounds for these: 1e-3 and 1e-5. All are held to a few last places of 1.
    fn blends(&mut self) {
        let tolerance = 2f64.powi(4 - self.ty.format().0);
        let mut close = |text, wanted: fn(f64, f64, f64) -> f64| {
            self.push(text, self.ty, move |[x, y, z], got| {
                let is_close = !x.is_finite() || (got - wanted(x, y, z)).abs() <= tolerance;
                if is_close || !(y + z).is_finite() { Ok(()) } else { same(got, wanted(x, y, z)) }
            });
        };
        close("mix(sin(x), sin(y), fabs(sin(z)))", |x, y, z| x.sin() + (y.sin() - x.sin()) * z.sin().abs());
        close("smoothstep(sin(x) - 2, sin(y) + 2, 4 * sin(z))", |x, y, z| {
            let t = ((4.0 * z.sin() - (x.sin() - 2.0)) / (y.sin() - x.sin() + 4.0)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        });
    }
}

fn check_type(ty: Scalar) {
    let mut formulas = Formulas { ty, all: Vec::new() };
    formulas.transcendental();
    formulas.correctly_rounded();
    formulas.exact();
    formulas.relations();
    formulas.geometric();
    formulas.blends();
    if ty.bits() == 32 {
        ["half_", "native_"].into_iter().for_each(|prefix| formulas.relaxed(prefix));
    }
    check(formulas.all);
}

#[test]
fn of_halves() {
    check_type(Scalar::Float(16));
}

#[test]
fn of_floats() {
    check_type(Scalar::Float(32));
}

#[test]
fn of_doubles() {
    check_type(Scalar::Float(64));
}
