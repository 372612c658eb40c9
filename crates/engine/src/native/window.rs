//! The memory that machine code may reach.

use crate::memory::Region;
use std::marker::PhantomData;
use std::ops::Range;

/// An object whose accesses need no check but for bounds and alignment. The sizes never pass the end of its region.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only machine code reads it"))]
pub struct Window<'a> {
    /// As the kernel sees it.
    pub(super) address: u64,
    pub(super) readable: u64,
    pub(super) writable: u64,
    pub(super) start: *mut u8,
    region: PhantomData<&'a Region>,
}

impl<'a> Window<'a> {
    pub const SHUT: Self =
        Self { address: 0, readable: 0, writable: 0, start: std::ptr::null_mut(), region: PhantomData };

    pub fn new(region: &'a Region, bytes: Range<u64>, address: u64, is_writable: bool) -> Self {
        let size = bytes.end - bytes.start;
        let (start, writable) = (region.start_of(bytes.start, size), if is_writable { size } else { 0 });
        Self { address, readable: size, writable, start, region: PhantomData }
    }
}
