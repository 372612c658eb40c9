//! What happens around every entry point: arguments are converted, refusals reported and panics stopped.
#![allow(unsafe_code)]

use crate::handles::{self, Handle, Object};
use kernlens_device::{Caller, Code, Device, Error, Record, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// A type that an entry point takes.
pub trait Parameter: Sized {
    type Raw;

    /// # Safety
    /// A pointer must be good for what its OpenCL call does with it.
    unsafe fn receive(raw: Self::Raw, name: &'static str) -> Result<Self>;
}

macro_rules! plain_parameters {
    ($($ty:ty: $raw:ty),*) => {$(
        impl Parameter for $ty {
            type Raw = $raw;

            unsafe fn receive(raw: $raw, _name: &'static str) -> Result<Self> {
                Ok(raw as $ty)
            }
        }
    )*};
}

// Only 64-bit hosts are supported, so `u64` also stands for `size_t`.
plain_parameters!(u32: u32, i32: i32, u64: u64, usize: usize);
const _: () = assert!(size_of::<usize>() == size_of::<u64>());

impl Parameter for bool {
    type Raw = u32;

    unsafe fn receive(raw: u32, _name: &'static str) -> Result<Self> {
        Ok(raw != 0)
    }
}

impl<T: Object> Parameter for Arc<T> {
    type Raw = Handle;

    unsafe fn receive(raw: Handle, name: &'static str) -> Result<Self> {
        handles::find(raw, name)
    }
}

/// What an entry point gives when it succeeds.
pub trait Outcome {
    type Raw;

    fn into_raw(self) -> (Self::Raw, Option<Error>);
    fn failed(code: i32) -> Self::Raw;
}

impl Outcome for () {
    type Raw = i32;

    fn into_raw(self) -> (i32, Option<Error>) {
        (0, None)
    }

    fn failed(code: i32) -> i32 {
        code
    }
}

/// A handle or an address, which a few calls give although they fail.
pub struct Pointer(pub usize, pub Option<Error>);

impl Pointer {
    pub fn new<T: Object>(object: impl Into<Arc<T>>) -> Self {
        Self(handles::give(object.into()), None)
    }

    pub fn to(address: u64) -> Self {
        Self(address as usize, None)
    }
}

impl Outcome for Pointer {
    type Raw = usize;

    fn into_raw(self) -> (usize, Option<Error>) {
        (self.0, self.1)
    }

    fn failed(_code: i32) -> usize {
        0
    }
}

/// The result type of an entry point.
pub trait Answer {
    type Raw;
    type Outcome: Outcome<Raw = Self::Raw>;
}

impl<T: Outcome> Answer for Result<T> {
    type Raw = T::Raw;
    type Outcome = T;
}

/// # Safety
/// `errcode_ret` must be null, or good for a write.
#[inline(always)]
pub unsafe fn enter<A: Answer>(
    name: &'static str,
    errcode_ret: Option<*mut i32>,
    body: impl FnOnce() -> Result<A::Outcome>,
) -> A::Raw {
    let attempt = || {
        let (raw, error) =
            body().map_or_else(|error| (A::Outcome::failed(error.code as i32), Some(error)), Outcome::into_raw);
        (raw, error.map_or(0, |error| refuse(&error)))
    };
    handles::forget_subject();
    let (raw, code) = Caller::within(name, || catch_unwind(AssertUnwindSafe(attempt))).unwrap_or_else(|_| {
        let code = report_panic(name);
        (A::Outcome::failed(code), code)
    });
    if let Some(place) = errcode_ret.filter(|place| !place.is_null()) {
        // SAFETY: the caller's promise.
        unsafe { place.write_unaligned(code) };
    }
    raw
}

#[cold]
fn refuse(error: &Error) -> i32 {
    Device::if_found().inspect(|device| device.report_refusal(error));
    if let Some(context) = handles::subject_context() {
        context.on_error.iter().for_each(|notify| notify(error.reason.as_bytes()));
    }
    error.code as i32
}

#[cold]
fn report_panic(name: &str) -> i32 {
    let message = format!("internal error in {name}. This is a bug in kernlens, not in your program.");
    Device::if_found().inspect(|device| device.record(Record::Failure { message, is_ours: true }));
    Code::OutOfResources as i32
}
