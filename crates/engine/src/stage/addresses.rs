//! The addresses that kernels see.
//!
//! Local and private objects have the same address in every group and work-item, as on a GPU. The address holds the
//! object's id, and for a private one the number of its lifetime, so most stored pointers need no shadow.

use super::{Home, Object, Stage};
use crate::plan::{ObjectId, Provider, tag};
use kernlens_ir::Space;

const LOCAL_BASE: u64 = 0x4000 << 48;
const LOCAL_SHIFT: u32 = 32;
const PRIVATE_BASE: u64 = 0x6000 << 48;
const PRIVATE_SHIFT: u32 = 40;
const GENERATION_SHIFT: u32 = 28;
/// An address below this that belongs to no object is taken for an offset from null.
const NULL_PAGE: u64 = 1 << 16;

pub fn local_address(id: usize) -> u64 {
    LOCAL_BASE | (id as u64) << LOCAL_SHIFT
}

pub fn private_address(id: usize) -> u64 {
    PRIVATE_BASE | (id as u64) << PRIVATE_SHIFT
}

/// The address space of a local or private address.
pub fn own_space(address: u64) -> Space {
    if address >= PRIVATE_BASE { Space::Private } else { Space::Local }
}

impl Object {
    /// The address of its first byte, for a pointer with this tag.
    #[inline(always)]
    pub fn base(&self, tag: u32) -> u64 {
        self.address + (u64::from(tag >> tag::OBJECT_BITS) << GENERATION_SHIFT)
    }
}

impl Stage<'_> {
    /// Where Oclgrind has an object. It numbers those of each address space from 1: arguments, and then variables.
    pub fn classic_base(&self, id: ObjectId) -> u64 {
        let rank = |id: usize| match self.plan.objects[id].provider {
            Provider::Global(global) => (Some(global), id),
            _ => (None, id),
        };
        match self.objects[id as usize].home {
            Home::Local(_) => {
                let locals = (0..self.objects.len()).filter(|&id| matches!(self.objects[id].home, Home::Local(_)));
                (locals.filter(|&other| rank(other) <= rank(id as usize)).count() as u64) << 48
            }
            Home::Private(_) => (self.plan.objects[id as usize].number as u64) << 32,
            Home::Shared(_) | Home::Nowhere => self.objects[id as usize].address,
        }
    }

    pub fn classic_address(&self, address: u64) -> u64 {
        let tag = self.tag_at(address);
        let offset = address.wrapping_sub(self.objects[tag::object(tag) as usize].base(tag));
        self.classic_base(tag::object(tag)).wrapping_add(offset)
    }

    /// The tag of the object that an address lies in or just past.
    pub fn tag_at(&self, address: u64) -> u32 {
        let tag = match address {
            PRIVATE_BASE.. => {
                let generation = (address >> GENERATION_SHIFT) as u32;
                tag::object(((address - PRIVATE_BASE) >> PRIVATE_SHIFT) as u32) | generation << tag::OBJECT_BITS
            }
            LOCAL_BASE.. => tag::object(((address - LOCAL_BASE) >> LOCAL_SHIFT) as u32),
            _ => {
                let below = self.by_address.partition_point(|&id| self.objects[id as usize].address <= address);
                // A sub-buffer may lie between the address and the start of its buffer.
                let objects = self.by_address[..below].iter().rev().map(|&id| (id, &self.objects[id as usize]));
                let home = objects.clone().next().map(|(_, nearest)| nearest.home);
                let mut views = objects.take_while(|(_, view)| Some(view.home) == home);
                views.find(|(_, view)| address - view.address <= view.size).map_or(tag::NONE, |(id, _)| id)
            }
        };
        let object = self.objects.get(tag::object(tag) as usize).filter(|object| object.home != Home::Nowhere);
        match object.is_some_and(|object| address.wrapping_sub(object.base(tag)) <= object.size) {
            true => tag,
            false if address < NULL_PAGE => tag::NONE,
            false => tag::UNKNOWN,
        }
    }
}
