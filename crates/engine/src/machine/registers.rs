//! The registers. Each knows the shape of its value, so that most address and loop arithmetic costs one step for the
//! whole batch, and only values that really differ from lane to lane are held in lanes.

use crate::batch::{Active, Geometry};
use crate::plan::Reg;
use cranelift_entity::EntityRef;
use kernlens_lanes::{Block, Input, Mask, Width, blend, expand_affine, lanes_of, lanes_of_mut};

/// The values let the forms of several operands be tested at once.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    /// `base` in every lane.
    Uniform = 0,
    /// `base` plus the lane's coordinates times `strides`, modulo the width.
    Affine = 1,
    Lanes = 2,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub base: u64,
    pub strides: [i32; 3],
    pub form: Form,
    /// Whether the register's lanes hold the value too.
    is_expanded: bool,
}

impl Shape {
    const LANES: Self = Self { base: 0, strides: [0; 3], form: Form::Lanes, is_expanded: true };

    #[inline(always)]
    pub fn uniform(base: u64) -> Self {
        Self { base, strides: [0; 3], form: Form::Uniform, is_expanded: false }
    }

    #[inline(always)]
    pub fn affine(base: u64, strides: [i32; 3]) -> Self {
        Self { base, strides, form: if strides == [0; 3] { Form::Uniform } else { Form::Affine }, is_expanded: false }
    }

    /// `self * factor + other`, for ids, whose strides are small.
    #[inline]
    pub fn scaled_plus(self, factor: u64, other: Self) -> Self {
        Self::affine(
            self.base * factor + other.base,
            [0, 1, 2].map(|axis| self.strides[axis] * factor as i32 + other.strides[axis]),
        )
    }

    #[inline(always)]
    fn is_same_as(self, other: Self) -> bool {
        (self.base, self.strides, self.form) == (other.base, other.strides, other.form) && self.form != Form::Lanes
    }
}

/// Registers past those of the plan, for a step's own use.
#[derive(Clone, Copy)]
pub enum Spare {
    Loaded,
    Copied,
    Tested,
    Limit,
}

const SPARES: usize = 4;

pub struct Registers {
    shapes: Vec<Shape>,
    widths: Vec<Width>,
    /// Empty until first needed.
    lanes: Vec<Box<[Block]>>,
    most_lanes: usize,
}

impl Registers {
    pub fn new(widths: &[Width], most_lanes: usize) -> Self {
        let widths = [widths, &[Width::Narrow, Width::Wide].repeat(SPARES)].concat();
        Self {
            shapes: vec![Shape::uniform(0); widths.len()],
            lanes: vec![Box::default(); widths.len()],
            widths,
            most_lanes,
        }
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    pub fn spare(&self, spare: Spare, width: Width) -> Reg {
        Reg::new(self.len() - 2 * SPARES + 2 * spare as usize + width as usize)
    }

    #[inline(always)]
    pub fn shape(&self, register: Reg) -> &Shape {
        &self.shapes[register.index()]
    }

    #[inline(always)]
    pub fn width(&self, register: Reg) -> Width {
        self.widths[register.index()]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Reg, shape: Shape) {
        self.shapes[register.index()] = shape;
    }

    /// Keeps an expansion that is still right.
    #[inline]
    pub fn set_if_new(&mut self, register: Reg, shape: Shape) {
        if !self.shape(register).is_same_as(shape) {
            self.set(register, shape);
        }
    }

    /// For when the geometry changes.
    pub fn forget_expansions(&mut self) {
        self.shapes.iter_mut().filter(|shape| shape.form != Form::Lanes).for_each(|shape| shape.is_expanded = false);
    }

    #[inline(always)]
    pub fn value(&self, register: Reg, lane: usize, geometry: &Geometry) -> u64 {
        let shape = self.shape(register);
        match (shape.form, self.width(register)) {
            (Form::Uniform, _) => shape.base,
            (Form::Affine, width) => {
                shape.base.wrapping_add_signed(geometry.displacement(shape.strides, lane)) & width.ones()
            }
            (Form::Lanes, Width::Narrow) => lanes_of::<u32>(self.lanes(register))[lane].into(),
            (Form::Lanes, Width::Wide) => lanes_of(self.lanes(register))[lane],
        }
    }

    /// The register must have been expanded.
    #[inline(always)]
    pub fn lanes(&self, register: Reg) -> &[Block] {
        &self.lanes[register.index()]
    }

    /// An affine register must have been expanded.
    #[inline(always)]
    pub fn input(&self, register: Reg) -> Input<'_> {
        match self.shape(register) {
            &Shape { form: Form::Uniform, base, .. } => Input::Same(base),
            _ => Input::Lanes(self.lanes(register)),
        }
    }

    /// Makes the register fit for [`Self::input`].
    #[inline(always)]
    pub fn prepare(&mut self, register: Reg, geometry: &Geometry) {
        if self.shape(register).form == Form::Affine {
            self.expand(register, geometry);
        }
    }

    /// Makes the register's lanes hold its value.
    #[inline(always)]
    pub fn expand(&mut self, register: Reg, geometry: &Geometry) {
        let shape = *self.shape(register);
        if !shape.is_expanded {
            let mut lanes = self.take(register);
            match (shape.form, self.width(register)) {
                (Form::Uniform, Width::Narrow) => lanes_of_mut(&mut lanes).fill(shape.base as u32),
                (_, width) => expand_affine(&mut lanes, shape.base, shape.strides, &geometry.coordinates, width),
            }
            self.lanes[register.index()] = lanes;
            self.shapes[register.index()].is_expanded = true;
        }
    }

    /// Takes out the register's lanes, to be written while others are read and then given to [`Self::put`].
    #[inline(always)]
    pub fn take(&mut self, register: Reg) -> Box<[Block]> {
        let lanes = std::mem::take(&mut self.lanes[register.index()]);
        if lanes.is_empty() { self.allocate(register) } else { lanes }
    }

    #[cold]
    fn allocate(&self, register: Reg) -> Box<[Block]> {
        vec![Block::ZERO; self.width(register).blocks(self.most_lanes)].into()
    }

    #[inline(always)]
    pub fn put(&mut self, register: Reg, lanes: Box<[Block]>) {
        // `take` left nothing there to free.
        std::mem::forget(std::mem::replace(&mut self.lanes[register.index()], lanes));
        self.set(register, Shape::LANES);
    }

    /// Sets the active lanes to what `value` gives for each, and leaves garbage in the others.
    #[inline(always)]
    pub fn fill(&mut self, register: Reg, active: &Active, mut value: impl FnMut(&Self, usize) -> u64) {
        if active.count == 1 {
            return self.set(register, Shape::uniform(value(self, active.first)));
        }
        let mut lanes = self.take(register);
        match self.width(register) {
            Width::Narrow => {
                active.mask.iter().for_each(|lane| lanes_of_mut(&mut lanes)[lane] = value(self, lane) as u32)
            }
            Width::Wide => active.mask.iter().for_each(|lane| lanes_of_mut(&mut lanes)[lane] = value(self, lane)),
        }
        self.put(register, lanes);
    }

    /// Like [`Self::fill`] with a value for each active lane in turn, but notices if they are all the same.
    pub fn fill_from(&mut self, register: Reg, active: &Active, values: impl Iterator<Item = u64> + Clone) {
        let (mut rest, mut all) = (values.clone(), values);
        match rest.next().filter(|&first| rest.all(|other| other == first)) {
            Some(same) => self.set(register, Shape::uniform(same)),
            None => self.fill(register, active, |_, _| all.next().unwrap_or(0)),
        }
    }

    /// With `takes`, the source is left with garbage.
    #[inline(always)]
    pub fn copy(&mut self, to: Reg, from: Reg, takes: bool) {
        let shape = *self.shape(from);
        if shape.form != Form::Lanes {
            self.set(to, Shape { is_expanded: false, ..shape });
        } else if takes {
            self.lanes.swap(to.index(), from.index());
            self.shapes.swap(to.index(), from.index());
        } else {
            let mut lanes = self.take(to);
            lanes.copy_from_slice(self.lanes(from));
            self.put(to, lanes);
        }
    }

    /// Copies the lanes in `mask` and keeps the others.
    pub fn merge(&mut self, to: Reg, from: Reg, mask: &Mask, geometry: &Geometry) {
        if !self.shape(to).is_same_as(*self.shape(from)) {
            self.prepare(from, geometry);
            self.expand(to, geometry);
            let mut lanes = self.take(to);
            blend(&mut lanes, self.input(from), mask, self.width(to));
            self.put(to, lanes);
        }
    }
}
