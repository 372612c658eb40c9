//! The memory that machine code may reach.

use crate::memory::{Buffer, Private};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicU64;

/// The bits of [`Window::kind`].
pub(super) mod kind {
    pub const GLOBAL: u8 = 1;
    pub const LOCAL: u8 = 2;
    pub const PRIVATE: u8 = 4;
    /// The first two move left by this if some bytes are unset.
    pub const PARTLY_SET: u8 = 3;
}

/// An object whose accesses need no check but for bounds, alignment and unset bytes. The sizes never pass its end.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only machine code reads it"))]
pub struct Window<'a> {
    /// As the kernel sees it.
    pub(super) address: u64,
    pub(super) readable: u64,
    pub(super) writable: u64,
    /// Of its bytes, or of the cells of a private variable.
    pub(super) start: *mut u8,
    /// Null if all bytes are set. Otherwise a bit for each, and the count of those that are not.
    pub(super) defined: *mut u8,
    pub(super) unset_bytes: *const AtomicU64,
    /// Of a private variable, in its present lifetime.
    pub(super) tag: u32,
    pub(super) kind: u8,
    memory: PhantomData<&'a ()>,
}

impl<'a> Window<'a> {
    const SHUT: Self = Self {
        address: 0,
        readable: 0,
        writable: 0,
        start: null_mut(),
        defined: null_mut(),
        unset_bytes: null(),
        tag: 0,
        kind: 0,
        memory: PhantomData,
    };

    /// For reading. `None` if the bits of its bytes do not start a byte of their own.
    pub fn flat(buffer: &'a Buffer, bytes: Range<u64>, address: u64, is_local: bool) -> Option<Self> {
        let readable = bytes.end - bytes.start;
        let (defined, unset_bytes) = match buffer.partly_set() {
            Some(_) if !bytes.start.is_multiple_of(8) => return None,
            Some(defined) => defined.for_machine_code(bytes.clone()),
            None => (null_mut(), null()),
        };
        let (start, kind) =
            (buffer.region.start_of(bytes.start, readable), if is_local { kind::LOCAL } else { kind::GLOBAL });
        let kind = if defined.is_null() { kind } else { kind << kind::PARTLY_SET };
        Some(Self { address, readable, start, defined, unset_bytes, kind, ..Self::SHUT })
    }

    /// For reading. `None` unless it is alive in just one lane.
    pub fn private(variable: &'a Private, address: u64, tag: u32) -> Option<Self> {
        let (start, readable) = variable.for_machine_code()?;
        Some(Self { address, readable, start, tag, kind: kind::PRIVATE, ..Self::SHUT })
    }

    pub fn writable_if(self, is_writable: bool) -> Self {
        Self { writable: if is_writable { self.readable } else { 0 }, ..self }
    }
}

/// One for each object. Code sees open only those whose memory is borrowed while it runs.
#[derive(Default)]
pub struct Windows {
    all: Vec<Window<'static>>,
    open: Vec<usize>,
}

impl Windows {
    #[inline]
    pub fn with_open<'a, R>(
        &mut self,
        windows: impl IntoIterator<Item = (usize, Window<'a>)>,
        work: impl FnOnce(&[Window<'a>]) -> R,
    ) -> R {
        self.open.drain(..).for_each(|object| self.all[object].kind = 0);
        for (object, Window { address, readable, writable, start, defined, unset_bytes, tag, kind, .. }) in windows {
            self.all.resize(self.all.len().max(object + 1), Window::SHUT);
            self.all[object] =
                Window { address, readable, writable, start, defined, unset_bytes, tag, kind, memory: PhantomData };
            self.open.push(object);
        }
        work(&self.all)
    }
}
