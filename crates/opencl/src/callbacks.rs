//! The program's callbacks. Each parameter's type here is the signature that OpenCL gives it.
#![allow(unsafe_code)]

use crate::call::Parameter;
use crate::handles::Handle;
use kernlens_device::{Printer, Result, refusal, require};
use std::ffi::{CString, c_char};

/// The program's own, and only handed back.
pub type UserData = usize;

pub type OnObject = extern "C" fn(Handle, UserData);
pub type OnEvent = extern "C" fn(Handle, i32, UserData);
pub type OnError = extern "C" fn(*const c_char, *const u8, usize, UserData);
pub type OnSvmFree = extern "C" fn(Handle, u32, *mut u64, UserData);
type OnPrintf = extern "C" fn(*const u8, usize, usize, UserData);

pub struct Callback<F> {
    pub function: Option<F>,
    name: &'static str,
}

impl<F> Parameter for Callback<F> {
    type Raw = Option<F>;

    unsafe fn receive(function: Option<F>, name: &'static str) -> Result<Self> {
        Ok(Self { function, name })
    }
}

impl<F> Callback<F> {
    pub fn required(self) -> Result<F> {
        self.function.ok_or_else(|| refusal!(InvalidValue, "`{}` is null", self.name))
    }

    pub fn optional(self, user_data: UserData) -> Result<Option<F>> {
        let name = self.name;
        require!(self.function.is_some() || user_data == 0, InvalidValue, "`{name}` is null, but `user_data` is not");
        Ok(self.function)
    }
}

pub fn error_printer(function: OnError, user_data: UserData) -> Printer {
    Box::new(move |text| function(CString::new(text).unwrap_or_default().as_ptr(), std::ptr::null(), 0, user_data))
}

/// From the value of `CL_PRINTF_CALLBACK_ARM`.
pub fn printf_printer(address: u64, user_data: UserData) -> Option<Printer> {
    // SAFETY: the extension says that the value is null or such a function.
    let function = unsafe { std::mem::transmute::<usize, Option<OnPrintf>>(address as usize) }?;
    Some(Box::new(move |text| function([text, b"\0"].concat().as_ptr(), text.len(), 1, user_data)))
}
