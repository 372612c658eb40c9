//! Finds the memory that an access reaches, and reports the lanes for which it is not allowed.

use super::registers::{Form, Registers};
use super::{Machine, affine};
use crate::batch::{Active, Offsets, dot};
use crate::plan::{ObjectId, Reg, Site, tag};
use crate::stage::{Home, Object};
use kernlens_evidence::{Access, Bound, Fault, Kind, Usage};
use kernlens_ir::Space;
use kernlens_lanes::{Mask, extremes};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Request {
    pub site: Site,
    pub tag: Reg,
    pub address: Reg,
    /// From the address to the first byte that is accessed.
    pub skip: u64,
    pub align: u32,
    pub space: Space,
    pub access: Access,
    /// An atomic may both write and read.
    pub reads: bool,
}

impl Request {
    #[inline(always)]
    pub fn new(site: Site, pointer: &[Reg], access: Access, align: u32) -> Self {
        Self {
            site,
            tag: pointer[0],
            address: pointer[1],
            skip: 0,
            align,
            space: Space::Generic,
            access,
            reads: !access.writes,
        }
    }
}

/// Bytes of one object that the active lanes may access. Offsets count from the start of its buffer.
#[derive(Clone)]
pub struct Target<'a> {
    pub id: ObjectId,
    pub object: &'a Object,
    pub site: Site,
    pub access: Access,
    pub address: Reg,
    /// A lane's offset is its address less this.
    pub bias: u64,
    /// Without it, the address register has been expanded.
    pub affine: Option<(i64, [i32; 3])>,
    /// The least and the greatest offset.
    pub low: u64,
    pub high: u64,
    pub is_aligned: bool,
}

impl Target<'_> {
    /// The offset, if all lanes have the same.
    #[inline(always)]
    pub fn single(&self) -> Option<u64> {
        (self.low == self.high).then_some(self.low)
    }

    /// The offsets of the bytes that lie `shift` further on.
    #[inline(always)]
    pub fn offsets<'r>(&self, registers: &'r Registers, shift: u64) -> Offsets<'r> {
        match self.affine {
            Some((base, strides)) => Offsets::Affine { base: base + shift as i64, strides },
            None => Offsets::listed(registers.lanes(self.address), self.bias.wrapping_sub(shift)),
        }
    }

    #[inline(always)]
    pub fn bounds(&self, part: Range<u64>) -> Range<u64> {
        self.low + part.start..self.high + part.end
    }
}

#[inline(always)]
fn spaces_agree(pointer: Space, object: Space) -> bool {
    pointer == object
        || pointer == Space::Generic
        || matches!((pointer, object), (Space::Global, Space::Constant) | (Space::Constant, Space::Global))
}

#[inline(always)]
fn permits(object: &Object, request: &Request) -> bool {
    (object.writable || !request.access.writes) && (object.readable || !request.reads)
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn offset(&self, target: &Target, lane: usize) -> u64 {
        target.offsets(&self.registers, 0).at(lane, &self.geometry)
    }

    /// The usual case: every active lane may access the same object.
    #[inline(always)]
    pub(super) fn locate(&mut self, request: &Request) -> Option<Target<'a>> {
        let tag = self.uniform(request.tag)? as u32;
        let object = &self.stage.objects[tag::object(tag) as usize];
        let is_there = match object.home {
            Home::Shared(_) | Home::Local(_) => true,
            Home::Private(index) => self.privates[index].are_alive(&self.active.mask, tag >> tag::OBJECT_BITS),
            Home::Nowhere => false,
        };
        let is_allowed = is_there && permits(object, request) && spaces_agree(request.space, object.space);
        if !is_allowed || self.taints.lanes(request.address).is_some_and(|lanes| lanes.meets(&self.active.mask)) {
            return None;
        }
        self.aim(request, tag).filter(|target| target.is_aligned)
    }

    /// `None` if some lane is out of bounds.
    #[inline(always)]
    fn aim(&mut self, request: &Request, tag: u32) -> Option<Target<'a>> {
        let (id, object) = (tag::object(tag), &self.stage.objects[tag::object(tag) as usize]);
        let first_byte = object.base(tag).wrapping_sub(request.skip);
        let room = object.size.checked_sub(request.access.size)?;
        let fits = |(low, high, _): &(u64, u64, u64)| {
            low.wrapping_sub(first_byte) <= room && high.wrapping_sub(first_byte) <= room
        };
        let bias = first_byte.wrapping_sub(object.start);
        let (affine, (low, high, bits)) = match self.uniform(request.address) {
            Some(address) => {
                (Some((address.wrapping_sub(bias) as i64, [0; 3])), Some((address, address, address)).filter(fits)?)
            }
            None => {
                let shape = *self.registers.shape(request.address);
                let affine =
                    (shape.form == Form::Affine).then_some((shape.base.wrapping_sub(bias) as i64, shape.strides));
                (affine, self.address_range(request, fits)?)
            }
        };
        let Request { site, access, address, .. } = *request;
        let is_aligned = bits & u64::from(request.align - 1) == 0;
        Some(Target {
            id,
            object,
            site,
            access,
            address,
            bias,
            affine,
            low: low.wrapping_sub(bias),
            high: high.wrapping_sub(bias),
            is_aligned,
        })
    }

    /// The least and greatest address and all their low bits, if they fit.
    #[inline]
    fn address_range(&mut self, request: &Request, fits: impl Fn(&(u64, u64, u64)) -> bool) -> Option<(u64, u64, u64)> {
        let shape = self.registers.shape(request.address);
        if shape.form == Form::Affine
            && let Some(range) = affine::exact(shape, kernlens_lanes::Width::Wide, false, &self.active)
        {
            let corner = shape.base.wrapping_add_signed(dot(shape.strides, self.active.corner));
            let bits = (0..3)
                .filter(|&axis| self.active.span[axis] > 0)
                .fold(corner, |bits, axis| bits | shape.strides[axis] as u64);
            let found = (range.low as u64, range.high as u64, bits);
            // The box may hold lanes that are not active, so a failure here proves nothing.
            if fits(&found) && bits & u64::from(request.align - 1) == 0 {
                return Some(found);
            }
        }
        self.registers.expand(request.address, &self.geometry);
        Some(extremes(self.registers.lanes(request.address), &self.active.mask)).filter(fits)
    }

    /// Reports each lane that may not access, and visits the others object by object, as the active lanes.
    #[inline(always)]
    pub(super) fn for_each_target(&mut self, request: &Request, mut visit: impl FnMut(&mut Self, &Target<'a>)) {
        match self.locate(request) {
            Some(target) => visit(self, &target),
            None => self.sort_out(request, &mut visit),
        }
    }

    #[inline(never)]
    pub(super) fn sort_out(&mut self, request: &Request, visit: &mut dyn FnMut(&mut Self, &Target<'a>)) {
        self.report_unset(request.address, request.site, |_, _| Usage::Address);
        let mut lanes = self.active.mask.clone();
        self.taints.remove_tainted(request.address, &mut lanes);
        self.for_each_value(request.tag, lanes, &mut |machine, tag| {
            let allowed = machine.screen(request, tag as u32);
            machine.with_lanes(allowed, |machine| {
                let target =
                    machine.aim(request, tag as u32).expect("the lanes that are out of bounds were screened out");
                visit(machine, &target);
            });
        });
    }

    /// Does nothing if there are no lanes.
    pub(super) fn with_lanes(&mut self, lanes: Mask, work: impl FnOnce(&mut Self)) {
        if !lanes.is_empty() {
            let all = std::mem::replace(&mut self.active, Active::new(lanes, &self.geometry));
            work(self);
            self.active = all;
        }
    }

    /// Visits each value that a register has among some lanes, with the lanes that have it as the active ones.
    pub(super) fn for_each_value(&mut self, register: Reg, mut lanes: Mask, visit: &mut dyn FnMut(&mut Self, u64)) {
        while let Some(first) = lanes.first() {
            let value = self.value(register, first);
            let alike = if self.uniform(register).is_some() {
                lanes.clone()
            } else {
                lanes.filter(|lane| self.value(register, lane) == value)
            };
            lanes.remove(&alike);
            self.with_lanes(alike, |machine| visit(machine, value));
        }
    }

    /// Reports the active lanes that fault, which all have this tag. Returns those whose access takes place.
    fn screen(&mut self, request: &Request, tag: u32) -> Mask {
        let Request { site, access, align, .. } = *request;
        let (id, object) = (tag::object(tag), &self.stage.objects[tag::object(tag) as usize]);
        let offset = |machine: &Self, lane| {
            machine.value(request.address, lane).wrapping_add(request.skip).wrapping_sub(object.base(tag))
        };
        let element = |machine: &Self, lane| machine.stage.element(id, offset(machine, lane) as i64, access.size);
        let mut lanes = self.active.mask.clone();
        if object.home == Home::Nowhere {
            self.report_no_object(request, id);
            return Mask::none(self.geometry.lanes);
        }
        if let Home::Private(index) = object.home {
            let dead = lanes.filter(|lane| !self.privates[index].is_alive(lane, tag >> tag::OBJECT_BITS));
            self.report(Kind::DanglingPointer, site, &dead, |machine, lane| Fault::Dangling {
                access,
                element: element(machine, lane),
            });
            lanes.remove(&dead);
        }
        let room = object.size.checked_sub(access.size);
        let outside = lanes.filter(|lane| room.is_none_or(|room| offset(self, lane) > room));
        self.report(Kind::OutOfBounds, site, &outside, |machine, lane| Fault::OutOfBounds {
            access,
            element: element(machine, lane),
            bound: Bound::Object { size: object.size, elements: machine.stage.element_count(id) },
        });
        lanes.remove(&outside);

        let misaligned = lanes.filter(|lane| self.value(request.address, lane) & u64::from(align - 1) != 0);
        self.report(Kind::Misaligned, site, &misaligned, |machine, lane| Fault::Misaligned {
            access,
            element: element(machine, lane),
            align,
        });
        if !spaces_agree(request.space, object.space) {
            let pointer = request.space;
            self.report(Kind::AccessViolation, site, &lanes, |machine, lane| Fault::WrongSpace {
                access,
                element: element(machine, lane),
                pointer,
            });
        } else if !permits(object, request) {
            let access = Access { writes: access.writes && !object.writable, ..access };
            self.report(Kind::AccessViolation, site, &lanes, |machine, lane| Fault::Forbidden {
                access,
                element: element(machine, lane),
            });
        }
        lanes
    }

    fn report_no_object(&mut self, request: &Request, id: ObjectId) {
        let (Request { site, access, .. }, lanes) = (*request, self.active.mask.clone());
        let address = |machine: &Self, lane| machine.value(request.address, lane).wrapping_add(request.skip);
        match id {
            tag::REPORTED => {}
            tag::FOREIGN => self.report(Kind::DanglingPointer, site, &lanes, |_, _| Fault::ForeignPrivate { access }),
            tag::UNKNOWN => self.report(Kind::OutOfBounds, site, &lanes, |machine, lane| Fault::WildPointer {
                access,
                address: address(machine, lane),
            }),
            _ => self.report(Kind::NullPointer, site, &lanes, |machine, lane| Fault::NullPointer {
                access,
                address: address(machine, lane),
                argument: (id != tag::NONE).then(|| machine.stage.plan.objects[id as usize].variable.name.to_string()),
            }),
        }
    }
}
