//! The program's pointers. Only [`Parameter::receive`] makes them, so each carries the program's promise that it is
//! null or good for what its call does. The callers here must only keep to the lengths that the call gives.
#![allow(unsafe_code)]

use crate::call::Parameter;
use bytemuck::Pod;
use kernlens_device::{Result, refusal};
use kernlens_engine::HostMemory;
use std::ffi::CStr;
use std::num::NonZeroUsize;

/// No user address lies above this, so no object is larger.
const ADDRESS_LIMIT: u64 = 1 << 56;
/// A list of properties that is longer has lost its closing zero.
const MOST_PROPERTIES: usize = 64;

/// Read, written or both, as its call says.
#[derive(Clone, Copy)]
pub struct Ptr<T = u8> {
    address: usize,
    pub name: &'static str,
    element: std::marker::PhantomData<T>,
}

impl<T> Parameter for Ptr<T> {
    type Raw = *mut T;

    unsafe fn receive(raw: *mut T, name: &'static str) -> Result<Self> {
        Ok(Self { address: raw.expose_provenance(), name, element: std::marker::PhantomData })
    }
}

impl<T: Pod> Ptr<T> {
    pub const NULL: Self = Self { address: 0, name: "", element: std::marker::PhantomData };

    pub fn is_null(self) -> bool {
        self.address == 0
    }

    pub fn address(self) -> u64 {
        self.address as u64
    }

    pub fn cast<U>(self) -> Ptr<U> {
        Ptr { address: self.address, name: self.name, element: std::marker::PhantomData }
    }

    fn first_of(self, count: u64) -> Result<*mut T> {
        let name = self.name;
        let end = count.saturating_mul(size_of::<T>() as u64).saturating_add(self.address());
        match self.address {
            0 => Err(refusal!(InvalidValue, "`{name}` is null")),
            _ if end > ADDRESS_LIMIT => {
                Err(refusal!(InvalidValue, "the size given for `{name}` is larger than memory"))
            }
            address => Ok(std::ptr::with_exposed_provenance_mut(address)),
        }
    }

    pub fn read(self) -> Result<T> {
        // SAFETY: the program's promise.
        Ok(unsafe { self.first_of(1)?.read_unaligned() })
    }

    pub fn read_all(self, count: impl Into<u64>) -> Result<Vec<T>> {
        let (count, mut values) = (count.into(), Vec::new());
        let first = self.first_of(count)?;
        let too_many = |_| refusal!(InvalidValue, "the size given for `{}` is larger than memory", self.name);
        values.try_reserve_exact(count as usize).map_err(too_many)?;
        // SAFETY: the program's promise.
        values.extend((0..count as usize).map(|index| unsafe { first.add(index).read_unaligned() }));
        Ok(values)
    }

    /// A null pointer means that the program does not want the values.
    pub fn write_all(self, values: &[T]) {
        if let Ok(first) = self.first_of(values.len() as u64) {
            // SAFETY: the program's promise.
            unsafe { first.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }

    pub fn write(self, value: T) {
        self.write_all(&[value]);
    }
}

impl Ptr {
    pub fn c_string(self) -> Result<Vec<u8>> {
        // SAFETY: the program's promise.
        Ok(unsafe { CStr::from_ptr(self.first_of(1)?.cast()) }.to_bytes().to_vec())
    }

    /// Empty for a null pointer.
    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.c_string().unwrap_or_default()).into_owned()
    }

    /// For as long as the command or the memory object that it is given to.
    pub fn lend(self, size: u64) -> Result<HostMemory> {
        let address = NonZeroUsize::new(self.first_of(size)?.addr()).expect("it is not null");
        // SAFETY: `receive` exposed the provenance, and OpenCL makes the program keep the bytes for that long.
        Ok(unsafe { HostMemory::new(address, size) })
    }
}

impl Ptr<u64> {
    /// Pairs of a name and a value, with the closing zero; empty for a null pointer.
    pub fn properties(self) -> Result<Vec<u64>> {
        let mut words = Vec::new();
        while !self.is_null() && (words.len() % 2 == 0 || words.last() != Some(&0)) {
            if words.len() > 2 * MOST_PROPERTIES {
                return Err(refusal!(InvalidProperty, "`{}` does not end with a zero", self.name));
            }
            words.push(Self { address: self.address + 8 * words.len(), ..self }.read()?);
        }
        Ok(words)
    }

    pub fn triple(self) -> Result<[u64; 3]> {
        self.cast().read()
    }
}

impl Ptr<usize> {
    /// For an array of pointers.
    pub fn pointers(self, count: u32) -> Result<Vec<Ptr>> {
        Ok(self.read_all(count)?.into_iter().map(|address| Ptr { address, ..self.cast() }).collect())
    }
}
