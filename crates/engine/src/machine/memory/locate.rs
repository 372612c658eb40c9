//! Finds the memory that an access reaches, and reports the lanes for which it is not allowed.

use crate::Touch;
use crate::batch::Offsets;
use crate::machine::Machine;
use crate::plan::{ObjectId, Reg, Request, Site, tag};
use crate::stage::{Home, Object, own_space};
use kernlens_evidence::{Access, Bound, Fault, Kind, Usage};
use kernlens_ir::Space;
use kernlens_lanes::{Active, Form, Mask, Registers, Shape, affine, extremes};
use std::ops::Range;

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
    /// Whether `base` and `strides` give the offsets. If not, the address register is in lanes.
    pub is_affine: bool,
    pub base: i64,
    pub strides: [i32; 3],
    /// The least and the greatest offset.
    pub low: u64,
    pub high: u64,
    /// Has each low bit that any address has.
    pub bits: u64,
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
        match self.is_affine {
            true => Offsets::Affine { base: self.base + shift as i64, strides: self.strides },
            false => Offsets::listed(registers.lanes(self.address), self.bias.wrapping_sub(shift)),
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
    pub(in crate::machine) fn offset(&self, target: &Target, lane: usize) -> u64 {
        target.offsets(&self.registers, 0).at(lane, &self.geometry)
    }

    /// Visits the target and returns true in the usual case, where every active lane may access the same object.
    #[inline(always)]
    pub(in crate::machine) fn locate(&mut self, request: &Request, visit: impl FnOnce(&mut Self, &Target<'a>)) -> bool {
        let Some(tag) = self.uniform(request.tag).map(|tag| tag as u32) else { return false };
        let object = &self.stage.objects[tag::object(tag) as usize];
        let is_there = match object.home {
            Home::Shared(_) | Home::Local(_) => true,
            Home::Private(index) => self.privates[index].are_alive(&self.active.mask, tag >> tag::OBJECT_BITS),
            Home::Nowhere => false,
        };
        is_there
            && permits(object, request)
            && spaces_agree(request.space, object.space)
            && !self.taints.lanes(request.address).is_some_and(|lanes| lanes.meets(&self.active.mask))
            && self.aim(request, tag, object, false, visit)
    }

    /// Visits the target and returns true, unless some lane is out of bounds, or misaligned when it may not be.
    #[inline(always)]
    fn aim(
        &mut self,
        request: &Request,
        tag: u32,
        object: &'a Object,
        may_be_misaligned: bool,
        visit: impl FnOnce(&mut Self, &Target<'a>),
    ) -> bool {
        let first_byte = object.base(tag).wrapping_sub(request.skip);
        let Some(room) = object.size.checked_sub(request.access.size) else { return false };
        let fits = |low: u64, high: u64| low.wrapping_sub(first_byte) <= room && high.wrapping_sub(first_byte) <= room;
        let bias = first_byte.wrapping_sub(object.start);
        let mut shape = self.registers.shape(request.address);
        let (low, high, bits) = match self.uniform(request.address) {
            Some(address) => {
                shape = Shape::uniform(address);
                (address, address, address)
            }
            None => self.address_range(request, fits),
        };
        let is_aligned = bits & u64::from(request.align - 1) == 0;
        if !fits(low, high) || !(is_aligned || may_be_misaligned) {
            return false;
        }
        let mut target = Target {
            id: tag::object(tag),
            object,
            site: request.site,
            access: request.access,
            address: request.address,
            bias,
            is_affine: shape.form != Form::Lanes,
            base: shape.base.wrapping_sub(bias) as i64,
            strides: shape.strides,
            low: low.wrapping_sub(bias),
            high: high.wrapping_sub(bias),
            bits,
            is_aligned,
        };
        if let (Some(axis), Home::Local(_)) = (self.group_axis, object.home) {
            self.move_to_own_copies(&mut target, axis);
        }
        if object.is_traced {
            self.trace(&target, 0);
        }
        visit(self, &target);
        true
    }

    #[cold]
    #[inline(never)]
    pub(in crate::machine) fn trace(&self, target: &Target, shift: u64) {
        let Home::Shared(index) = target.object.home else { return };
        let touch = match target.access {
            Access { writes: false, .. } => Touch::Read,
            Access { atomic: true, .. } => Touch::Atomic,
            _ => Touch::Write,
        };
        if let Some(trace) = &self.stage.shared[index].trace {
            let offsets = target.offsets(&self.registers, shift);
            offsets.for_each_run(target.access.size, &self.active, &self.geometry, |run| trace.add(touch, run));
        }
    }

    /// The least and greatest address, and all their low bits.
    #[inline(always)]
    fn address_range(&mut self, request: &Request, fits: impl Fn(u64, u64) -> bool) -> (u64, u64, u64) {
        let shape = self.registers.shape(request.address);
        if shape.form == Form::Affine
            && let Some(range) = affine::exact(&shape, kernlens_lanes::Width::Wide, false, &self.active)
        {
            let moving = |axis: usize| if self.active.span[axis] > 0 { shape.strides[axis] as u64 } else { 0 };
            let (low, high) = (range.low as u64, range.high as u64);
            let bits = low | moving(0) | moving(1) | moving(2);
            // The box may hold lanes that are not active, so a failure here proves nothing.
            if fits(low, high) && bits & u64::from(request.align - 1) == 0 {
                return (low, high, bits);
            }
        }
        self.registers.expand(request.address, &self.geometry);
        extremes(self.registers.lanes(request.address), &self.active.mask)
    }

    /// Reports each lane that may not access, and visits the others object by object, as the active lanes.
    #[inline(always)]
    pub(in crate::machine) fn for_each_target(
        &mut self,
        request: &Request,
        mut visit: impl FnMut(&mut Self, &Target<'a>),
    ) {
        if !self.locate(request, &mut visit) {
            self.sort_out(request, &mut visit);
        }
    }

    #[inline(never)]
    pub(in crate::machine) fn sort_out(&mut self, request: &Request, visit: &mut dyn FnMut(&mut Self, &Target<'a>)) {
        self.report_unset(request.address, request.site, |machine, lane| {
            let id = tag::object(machine.value(request.tag, lane) as u32);
            let address = machine.stage.classic_address(machine.value(request.address, lane));
            Usage::Pointer { writes: request.access.writes, space: machine.stage.objects[id as usize].space, address }
        });
        let mut lanes = self.active.mask.clone();
        self.taints.remove_tainted(request.address, &mut lanes);
        self.for_each_value(request.tag, lanes, &mut |machine, tag| {
            let allowed = machine.screen(request, tag as u32);
            machine.with_lanes(allowed, |machine| {
                let object = &machine.stage.objects[tag::object(tag as u32) as usize];
                assert!(
                    machine.aim(request, tag as u32, object, true, &mut *visit),
                    "the lanes that are out of bounds were screened out"
                );
            });
        });
    }

    /// Does nothing if there are no lanes.
    pub(in crate::machine) fn with_lanes(&mut self, lanes: Mask, work: impl FnOnce(&mut Self)) {
        if !lanes.is_empty() {
            let all = std::mem::replace(&mut self.active, Active::new(lanes, &self.geometry));
            work(self);
            self.active = all;
        }
    }

    /// Visits each value that a register has among some lanes, with the lanes that have it as the active ones.
    pub(in crate::machine) fn for_each_value(
        &mut self,
        register: Reg,
        mut lanes: Mask,
        visit: &mut dyn FnMut(&mut Self, u64),
    ) {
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
        // What the host lends for reading may be constant, and lie in pages that cannot be written.
        let is_lent = matches!(object.home, Home::Shared(index) if self.stage.shared[index].buffer.is_lent);
        if is_lent && access.writes && !object.writable { Mask::none(self.geometry.lanes) } else { lanes }
    }

    fn report_no_object(&mut self, request: &Request, id: ObjectId) {
        let (Request { site, access, .. }, lanes) = (*request, self.active.mask.clone());
        let address = |machine: &Self, lane| machine.value(request.address, lane).wrapping_add(request.skip);
        match id {
            tag::REPORTED => {}
            tag::FOREIGN if self.stage.heritage.has_foreign_pointers() => {
                self.report(Kind::DanglingPointer, site, &lanes, |machine, lane| Fault::ParentMemory {
                    access,
                    space: own_space(address(machine, lane)),
                })
            }
            tag::FOREIGN => self.report(Kind::DanglingPointer, site, &lanes, |_, _| Fault::ForeignPrivate { access }),
            tag::UNKNOWN => self.report(Kind::OutOfBounds, site, &lanes, |machine, lane| Fault::WildPointer {
                access,
                address: address(machine, lane),
            }),
            _ => self.report(Kind::NullPointer, site, &lanes, |machine, lane| Fault::NullPointer {
                access,
                address: address(machine, lane),
                argument: (id != tag::NONE).then(|| machine.stage.descriptions[id as usize].variable.name.to_string()),
            }),
        }
    }
}
