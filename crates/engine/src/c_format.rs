//! Formats one number exactly as C does, by asking the C library.
#![allow(unsafe_code)]

use std::ffi::CString;

#[derive(Clone, Copy)]
pub enum CNumber {
    Integer(u64),
    Float(f64),
}

/// `layout` is the flags, width and precision of a specifier. `None` if the conversion is not one for the number.
pub fn c_format(layout: &str, conversion: u8, number: CNumber) -> Option<Vec<u8>> {
    let (length, conversions) = match number {
        CNumber::Integer(_) => ("ll", &b"diouxX"[..]),
        CNumber::Float(_) => ("", &b"aAeEfFgG"[..]),
    };
    let is_plain = layout.bytes().all(|byte| byte.is_ascii_digit() || b"-+ #.".contains(&byte));
    let format = (is_plain && conversions.contains(&conversion))
        .then(|| format!("%{layout}{length}{}", char::from(conversion)))?;
    let (format, mut text) = (CString::new(format).ok()?, vec![0u8; 64]);
    loop {
        // SAFETY: the format takes one argument, of the type that is passed, and the size is the buffer's.
        let needed = unsafe {
            match number {
                CNumber::Integer(value) => libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), value),
                CNumber::Float(value) => libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), value),
            }
        };
        let (needed, room) = (usize::try_from(needed).ok()?, text.len());
        text.resize(needed + usize::from(needed >= room), 0);
        if needed < room {
            return Some(text);
        }
    }
}
