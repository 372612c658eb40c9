//! The structures of `calls.h`. Generated code fills them, and keeps all that they point to alive during a call.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};

/// Of the structures, which object files hold.
pub const VERSION: i64 = 1;

/// A string literal, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(self) -> Option<&'static CStr> {
        // SAFETY: it is a literal.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn text(self) -> &'static str {
        self.get().and_then(|text| text.to_str().ok()).unwrap_or("?")
    }
}

fn list<'a, T>(first: *const T, count: i64) -> &'a [T] {
    // SAFETY: generated code gives each array with its length.
    if count > 0 { unsafe { std::slice::from_raw_parts(first, count as usize) } } else { &[] }
}

/// The device code of one source file.
#[repr(C)]
pub struct Unit {
    pub version: i64,
    pub opencl: Text,
    /// For the checking device.
    pub checked: Text,
    pub options: Text,
    ptx: *const Text,
}

impl Unit {
    pub fn ptx(&self) -> impl Iterator<Item = &'static CStr> {
        // SAFETY: the list ends with a null.
        (0..).map_while(|index| unsafe { *self.ptx.add(index) }.get())
    }

    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

#[repr(C)]
struct RawSite {
    file: Text,
    function: Text,
    line: i64,
}

/// Where a directive stands. A call of the API has only its name, as `function`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub file: &'static str,
    pub function: &'static str,
    pub line: i64,
}

/// The bits of an item's action.
pub mod action {
    pub const IN: i64 = 1;
    pub const OUT: i64 = 2;
    pub const ZERO: i64 = 4;
    pub const PRESENT: i64 = 8;
    /// `no_create` and `if_present`.
    pub const OPTIONAL: i64 = 16;
    /// The compiler chose it, so it gives way to whatever is present.
    pub const IMPLICIT: i64 = 32;
    pub const ATTACH: i64 = 64;
    pub const FINALIZE: i64 = 128;
    /// A pointer without a range, in `exit data`.
    pub const BARE: i64 = 256;
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Dimension {
    pub lower: i64,
    pub length: i64,
    /// In bytes.
    pub stride: i64,
    /// Whether the elements of the dimension before it are pointers to it.
    pub follows_pointer: i64,
}

#[repr(C)]
pub struct Item {
    pub action: i64,
    pub name: Text,
    /// Where element 0 is.
    pub base: u64,
    /// Where the pointer `base` is kept, or 0.
    pub holder: u64,
    rank: i64,
    dimensions: *const Dimension,
}

impl Item {
    pub fn dimensions(&self) -> &[Dimension] {
        list(self.dimensions, self.rank)
    }
}

#[repr(C)]
pub struct Region {
    site: RawSite,
    pub queue: i64,
    count: i64,
    items: *const Item,
    held: *mut c_void,
}

impl Region {
    pub fn site(&self) -> Site {
        Site { file: self.site.file.text(), function: self.site.function.text(), line: self.site.line }
    }

    pub fn items(&self) -> &[Item] {
        list(self.items, self.count)
    }

    /// Keeps something from the start of the construct for its end.
    pub fn hold(&mut self, held: Held) {
        self.held = Box::into_raw(Box::new(held)).cast();
    }

    pub fn take(&mut self) -> Option<Held> {
        let held = std::mem::take(&mut self.held);
        // SAFETY: it starts as null, and only `hold` sets it.
        (!held.is_null()).then(|| *unsafe { Box::from_raw(held.cast()) })
    }
}

pub enum Held {
    Pieces(&'static crate::selection::Slot, Vec<crate::piece::Piece>),
    /// Host memory by address.
    Bytes(Vec<(u64, Vec<u8>)>),
}

#[derive(Clone, Copy, PartialEq)]
#[repr(i64)]
#[allow(dead_code, reason = "C makes them")]
pub enum Passing {
    Value,
    /// The device's value if the variable is present, and otherwise the host's.
    Current,
    /// A host address, to be translated. `offset` bytes further is data that the kernel uses.
    Data,
    Device,
    /// A copy for this launch alone of the `size` bytes at `offset`.
    Copy,
    PerGang,
    PerLane,
}

#[repr(C)]
pub struct Argument {
    pub passing: Passing,
    pub name: Text,
    pub pointer: u64,
    pub offset: i64,
    pub size: i64,
}

#[repr(C)]
pub struct Launch {
    pub unit: &'static Unit,
    pub name: Text,
    /// The kernel that combines the gangs' reductions.
    pub finisher: Text,
    pub line: i64,
    pub shape: crate::geometry::Shape,
    pub finishing_gangs: i64,
    /// Whether the kernel loads pointers from memory.
    pub follows_pointers: i64,
    count: i64,
    arguments: *const Argument,
}

impl Launch {
    pub fn arguments(&self) -> &[Argument] {
        list(self.arguments, self.count)
    }
}
