//! `include/kernlens_plugin.h` in Rust. A plugin written in Rust can take this file as it is.

use std::ffi::{c_char, c_void};

pub const VERSION: u32 = 1;

/// Each is one bit, so that a plugin can subscribe to several.
pub mod kind {
    pub const KERNEL_BEGIN: u32 = 1 << 0;
    pub const KERNEL_END: u32 = 1 << 1;
    pub const GROUP_BEGIN: u32 = 1 << 2;
    pub const GROUP_END: u32 = 1 << 3;
    pub const BARRIER: u32 = 1 << 4;
    pub const ITEM_BEGIN: u32 = 1 << 5;
    pub const ITEM_END: u32 = 1 << 6;
    pub const INSTRUCTION: u32 = 1 << 7;
    pub const LOAD: u32 = 1 << 8;
    pub const STORE: u32 = 1 << 9;
    pub const ATOMIC_LOAD: u32 = 1 << 10;
    pub const ATOMIC_STORE: u32 = 1 << 11;
    pub const HOST_LOAD: u32 = 1 << 12;
    pub const HOST_STORE: u32 = 1 << 13;
    pub const ALLOCATED: u32 = 1 << 14;
    pub const DEALLOCATED: u32 = 1 << 15;
    pub const MAP: u32 = 1 << 16;
    pub const UNMAP: u32 = 1 << 17;
    pub const LOG: u32 = 1 << 18;
}

pub mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
}

/// The flag of a load or store that an asynchronous copy makes.
pub const BY_GROUP: u64 = 1;
pub const LOG_WARNING: u64 = 2;
pub const LOG_ERROR: u64 = 3;

#[repr(C)]
pub struct Launch {
    pub kernel: *const c_char,
    pub dimensions: u32,
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub global_offset: [u64; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: u32,
    pub space: u32,
    pub launch: *const Launch,
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
    pub group_id: [u64; 3],
    pub file: *const c_char,
    pub function: *const c_char,
    pub line: u32,
    pub column: u32,
    pub address: u64,
    pub size: u64,
    pub flags: u64,
    pub data: *const c_void,
    pub text: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plugin {
    pub version: u32,
    pub events: u32,
    pub state: *mut c_void,
    pub on_event: Option<unsafe extern "C" fn(state: *mut c_void, event: *const Event)>,
    pub release: Option<unsafe extern "C" fn(state: *mut c_void)>,
}
