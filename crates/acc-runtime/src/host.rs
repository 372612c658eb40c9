//! The program's own memory, at addresses that its directives and calls gave.
#![allow(unsafe_code)]

unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> i32;
}

pub fn bytes<'a>(address: u64, size: u64) -> &'a [u8] {
    // SAFETY: the program has named this memory as its data.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, size as usize) } }
}

pub fn bytes_mut<'a>(address: u64, size: u64) -> &'a mut [u8] {
    // SAFETY: the program has asked for this memory to be written.
    if size == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size as usize) } }
}

pub fn word(address: u64) -> u64 {
    u64::from_ne_bytes(bytes(address, 8).try_into().expect("eight bytes"))
}

pub fn at_exit(function: extern "C" fn()) {
    atexit(function);
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A closed stderr is no reason to stop.
pub fn say(text: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}
