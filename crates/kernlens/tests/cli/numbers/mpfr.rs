//! Real numbers of high precision, from MPFR 4.2 or later. It shares no code with kernlens.
#![allow(unsafe_code)]

use super::scalars::Scalar;
use libloading::Library;
use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::sync::LazyLock;

/// In the order of `mpfr_rnd_t`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

/// Far more than any error that is measured needs.
pub const AMPLE: c_long = 128;
/// Enough to hold any `fma` of doubles.
pub const EXACT: c_long = 3300;

thread_local! {
    /// The bits of each new number.
    pub static PRECISION: Cell<c_long> = const { Cell::new(AMPLE) };
}

static MPFR: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: MPFR does nothing as it loads.
    unsafe { Library::new("libmpfr.so.6") }.expect("these tests need MPFR 4.2: install libmpfr6")
});

/// Calls `mpfr_NAME`.
macro_rules! call {
    ($name:expr, $($argument:expr => $ty:ty),* => $result:ty) => {{
        let name = format!("mpfr_{}\0", $name);
        // SAFETY: each use gives the signature that `mpfr.h` has for its names, and every `Real` is initialised.
        unsafe { MPFR.get::<unsafe extern "C" fn($($ty),*) -> $result>(name.as_bytes()).unwrap()($($argument),*) }
    }};
}

/// An `mpfr_t`.
#[repr(C)]
pub struct Real {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut u64,
}

impl Drop for Real {
    fn drop(&mut self) {
        call!("clear", self => &mut Real => ());
    }
}

impl Real {
    fn made_by(set: impl FnOnce(&mut Self) -> c_int) -> Self {
        let mut real = Self { precision: 0, sign: 0, exponent: 0, limbs: std::ptr::null_mut() };
        call!("init2", &mut real => &mut Real, PRECISION.get() => c_long => ());
        set(&mut real);
        real
    }

    pub fn new(value: f64) -> Self {
        Self::made_by(|out| call!("set_d", out => &mut Real, value => f64, 0 => c_int => c_int))
    }

    pub fn integer(value: i128) -> Self {
        Self::new((value >> 32) as f64).with("mul_2si", 32).of2("add", &Self::new(f64::from(value as u32)))
    }

    pub fn pi() -> Self {
        Self::made_by(|out| call!("const_pi", out => &mut Real, 0 => c_int => c_int))
    }

    /// A function of one number.
    pub fn of(&self, name: &str) -> Self {
        Self::made_by(|out| call!(name, out => &mut Real, self => &Real, 0 => c_int => c_int))
    }

    /// A function of two numbers.
    pub fn of2(&self, name: &str, other: &Self) -> Self {
        Self::made_by(|out| call!(name, out => &mut Real, self => &Real, other => &Real, 0 => c_int => c_int))
    }

    /// A function of a number and a `long`.
    pub fn with(&self, name: &str, n: c_long) -> Self {
        Self::made_by(|out| call!(name, out => &mut Real, self => &Real, n => c_long, 0 => c_int => c_int))
    }

    pub fn lgamma(&self) -> (Self, c_int) {
        let mut sign = 0;
        let value = Self::made_by(
            |out| call!("lgamma", out => &mut Real, &mut sign => &mut c_int, self => &Real, 0 => c_int => c_int),
        );
        (value, sign)
    }

    /// The low bits of the quotient that goes with `remainder`, with its sign.
    pub fn quotient(&self, divisor: &Self) -> c_long {
        let (mut low, x, y) = (0, self, divisor);
        Self::made_by(
            |r| call!("remquo", r => &mut Real, &mut low => &mut c_long, x => &Real, y => &Real, 0 => c_int => c_int),
        );
        low
    }

    pub fn double(&self) -> f64 {
        call!("get_d", self => &Real, 0 => c_int => f64)
    }

    /// The least `n` for which the magnitude is below `2^n`. Zeros, infinities and NaNs have none.
    pub fn exponent(&self) -> Option<c_long> {
        (call!("regular_p", self => &Real => c_int) != 0).then_some(self.exponent)
    }

    /// The exponent of the last place of the floats around this number.
    pub fn last_place(&self, ty: Scalar) -> c_long {
        let (precision, limit) = ty.format();
        self.exponent().unwrap_or(c_long::MIN).clamp((3 - limit).into(), limit.into()) - c_long::from(precision)
    }

    pub fn rounded(&self, ty: Scalar, rounding: Rounding) -> f64 {
        let (place, limit) = (self.last_place(ty), ty.format().1);
        let units = self.with("mul_2si", -place);
        let whole =
            Self::made_by(|out| call!("rint", out => &mut Real, &units => &Real, rounding => Rounding => c_int));
        let value = whole.with("mul_2si", place);
        if value.exponent().is_none_or(|exponent| exponent <= limit.into()) {
            return value.double();
        }
        let inward = if self.sign > 0 { Rounding::Down } else { Rounding::Up };
        let stays_finite = rounding == inward || rounding == Rounding::TowardZero;
        ty.float(ty.near(f64::INFINITY) - u64::from(stays_finite)) * f64::from(self.sign)
    }
}
