//! The calls that only kernlens's own OpenCL device has, by which its findings speak of the program's arrays.
#![allow(unsafe_code)]

use crate::abi::Site;
use crate::piece::Piece;
use std::ffi::{CStr, CString, c_char};

type Text = *const c_char;
type Describe = unsafe extern "C" fn(u64, u64, Text, i64, Text, u32) -> i32;
type MarkStale = unsafe extern "C" fn(u64, u64, u64) -> i32;
type Report = unsafe extern "C" fn(u64, Text, Text, u32, Text) -> i32;

#[derive(Clone, Copy)]
pub struct Checker {
    context: u64,
    describe: Describe,
    mark_stale: MarkStale,
    report: Report,
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

impl Checker {
    /// `find` gives the address of an extension's function, or 0.
    pub fn adopt(context: u64, find: impl Fn(&CStr) -> usize) -> Option<Self> {
        // SAFETY: these are the signatures that the device gives these names, and a null address is `None`.
        unsafe {
            use std::mem::transmute;
            let adopt = transmute::<usize, Option<unsafe extern "C" fn(u64) -> i32>>(find(c"clUseForOpenAccKERNLENS"))?;
            adopt(context);
            Some(Self {
                context,
                describe: transmute::<usize, Option<Describe>>(find(c"clDescribeSectionKERNLENS"))?,
                mark_stale: transmute::<usize, Option<MarkStale>>(find(c"clMarkStaleKERNLENS"))?,
                report: transmute::<usize, Option<Report>>(find(c"clReportDirectiveKERNLENS"))?,
            })
        }
    }

    pub fn describe(self, address: u64, piece: &Piece, site: Site) {
        let (name, file) = (text(piece.name), text(site.file));
        // SAFETY: the strings outlive the call.
        unsafe { (self.describe)(self.context, address, name.as_ptr(), piece.first, file.as_ptr(), site.line as u32) };
    }

    pub fn mark_stale(self, address: u64, size: u64) {
        // SAFETY: the device checks the address.
        unsafe { (self.mark_stale)(self.context, address, size) };
    }

    pub fn report(self, site: Site, message: &str) {
        let [message, file, function] = [message, site.file, site.function].map(text);
        // SAFETY: the strings outlive the call.
        unsafe { (self.report)(self.context, message.as_ptr(), file.as_ptr(), site.line as u32, function.as_ptr()) };
    }
}
