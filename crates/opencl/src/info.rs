//! The answers of the `clGet*Info` calls, and the one rule for their sizes.

use crate::handles::{self, Object};
use crate::pointers::Ptr;
use bytemuck::Pod;
use kernlens_device::{Error, Result, refusal, require};
use opencl_sys::CL_NAME_VERSION_MAX_NAME_SIZE;
use std::sync::Arc;

pub struct Info(Vec<u8>);

pub const fn version(major: u32, minor: u32) -> u32 {
    major << 22 | minor << 12
}

impl Info {
    pub fn of(value: impl Pod) -> Self {
        Self::list(&[value])
    }

    /// A `cl_uint`, or an enumeration.
    pub fn word(value: u32) -> Self {
        Self::of(value)
    }

    /// A `size_t`, a `cl_ulong` or a bit field.
    pub fn wide(value: u64) -> Self {
        Self::of(value)
    }

    pub fn flag(value: bool) -> Self {
        Self::word(value.into())
    }

    pub fn list(values: &[impl Pod]) -> Self {
        Self(bytemuck::cast_slice(values).to_vec())
    }

    pub fn empty() -> Self {
        Self(Vec::new())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), b"\0"].concat())
    }

    pub fn handle<'a, T: Object>(object: impl Into<Option<&'a Arc<T>>>) -> Self {
        Self::of(object.into().map_or(0, handles::lend))
    }

    pub fn references<T: Object>(object: &Arc<T>) -> Self {
        Self::word(handles::references(object))
    }

    /// An array of `cl_name_version`.
    pub fn versions(names: impl IntoIterator<Item = (impl AsRef<str>, u32)>) -> Self {
        let mut bytes = Vec::new();
        for (name, version) in names {
            bytes.extend(version.to_ne_bytes());
            bytes.extend(name.as_ref().bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        }
        Self(bytes)
    }

    pub fn give(self, room: u64, value: Ptr, size: Ptr<u64>) -> Result {
        let needed = self.0.len() as u64;
        let fits = value.is_null() || room >= needed;
        require!(fits, InvalidValue, "`param_value_size` is {room}, but the answer has {needed} bytes");
        value.write_all(&self.0);
        size.write(needed);
        Ok(())
    }
}

/// Programs ask for what other vendors and later versions have, and go on without it.
pub fn unknown(name: u32) -> Error {
    refusal!(InvalidValue, "`param_name` {name:#x} is no query that this device answers").probe()
}
