//! Counts the bytes of global memory that each source line loads and stores.
//!
//!     rustc --edition 2024 --crate-type cdylib -O examples/plugins/traffic.rs -o traffic.so
//!     kernlens sim --plugins traffic.so examples/blur/blur.sim

#[allow(dead_code)]
#[path = "../../crates/plugin/src/abi.rs"]
mod abi;

use abi::kind;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};

/// By file and line: the bytes loaded, and those stored.
type Traffic = BTreeMap<(String, u32), [u64; 2]>;

unsafe extern "C" fn on_event(state: *mut c_void, event: *const abi::Event) {
    // SAFETY: the state is the one made below, calls never overlap, and the event lasts for the call.
    let (traffic, event, file) = unsafe { (&mut *state.cast::<Traffic>(), &*event, CStr::from_ptr((*event).file)) };
    if event.kind == kind::KERNEL_END {
        for ((file, line), [loaded, stored]) in std::mem::take(traffic) {
            eprintln!("{file}:{line}: {loaded} bytes loaded, {stored} stored");
        }
    } else if event.space == abi::space::GLOBAL {
        let bytes = traffic.entry((file.to_string_lossy().into_owned(), event.line)).or_default();
        bytes[usize::from(event.kind == kind::STORE)] += event.size;
    }
}

#[unsafe(no_mangle)]
extern "C" fn kernlens_plugin_init(_version: u32) -> *const abi::Plugin {
    Box::into_raw(Box::new(abi::Plugin {
        version: abi::VERSION,
        events: kind::LOAD | kind::STORE | kind::KERNEL_END,
        state: Box::into_raw(Box::new(Traffic::new())).cast(),
        on_event: Some(on_event),
        release: None,
    }))
}
