//! The registers. Each knows the shape of its value, so that most address and loop arithmetic costs one step for the
//! whole batch, and only values that really differ from lane to lane are held in lanes.

use crate::bulk::expand_affine;
use crate::{Active, Block, Geometry, Input, Mask, Primitive, Width, blend, lanes_of, lanes_of_mut};
use cranelift_entity::{EntityRef, entity_impl};

/// A value, and after allocation a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "r");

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
}

impl Shape {
    #[inline(always)]
    pub fn uniform(base: u64) -> Self {
        Self { base, strides: [0; 3], form: Form::Uniform }
    }

    #[inline(always)]
    pub fn affine(base: u64, strides: [i32; 3]) -> Self {
        let is_uniform = strides[0] | strides[1] | strides[2] == 0;
        Self { base, strides, form: if is_uniform { Form::Uniform } else { Form::Affine } }
    }

    /// `self * factor + other`, for ids, whose strides are small.
    #[inline]
    pub fn scaled_plus(self, factor: u64, other: Self) -> Self {
        let stride = |axis: usize| self.strides[axis] * factor as i32 + other.strides[axis];
        Self::affine(self.base * factor + other.base, [stride(0), stride(1), stride(2)])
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
    ReadAddress,
    WrittenAddress,
}

const SPARES: usize = 6;

/// One cache line. A uniform value is written with two stores, so `strides` counts only for an affine one.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Register {
    pub base: u64,
    pub form: Form,
    /// Whether `lanes` holds the value.
    is_expanded: bool,
    width: Width,
    strides: [i32; 3],
    /// Empty until first needed.
    pub lanes: Box<[Block]>,
}

impl Register {
    #[inline(always)]
    pub fn set_uniform(&mut self, value: u64) {
        (self.base, self.form, self.is_expanded) = (value, Form::Uniform, false);
    }

    /// Gives back the lanes that were taken out of it.
    #[inline(always)]
    pub fn put(&mut self, lanes: Box<[Block]>) {
        // Taking them left nothing there to free.
        std::mem::forget(std::mem::replace(&mut self.lanes, lanes));
        (self.form, self.is_expanded) = (Form::Lanes, true);
    }
}

pub struct Registers {
    all: Vec<Register>,
    most_lanes: usize,
}

impl Registers {
    pub fn new(widths: &[Width], most_lanes: usize) -> Self {
        let widths = widths.iter().copied().chain([Width::Narrow, Width::Wide].repeat(SPARES));
        let zero = |width| Register {
            base: 0,
            form: Form::Uniform,
            is_expanded: false,
            width,
            strides: [0; 3],
            lanes: Box::default(),
        };
        Self { all: widths.map(zero).collect(), most_lanes }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn spare(&self, spare: Spare, width: Width) -> Reg {
        Reg::new(self.count() - 2 * SPARES + 2 * spare as usize + width as usize)
    }

    #[inline(always)]
    fn at(&self, register: Reg) -> &Register {
        &self.all[register.index()]
    }

    #[inline(always)]
    pub fn form(&self, register: Reg) -> Form {
        self.at(register).form
    }

    /// The value of a uniform register.
    #[inline(always)]
    pub fn base(&self, register: Reg) -> u64 {
        self.at(register).base
    }

    #[inline(always)]
    pub fn shape(&self, register: Reg) -> Shape {
        let &Register { base, form, strides: [x, y, z], .. } = self.at(register);
        Shape { base, form, strides: if form == Form::Affine { [x, y, z] } else { [0; 3] } }
    }

    #[inline(always)]
    pub fn width(&self, register: Reg) -> Width {
        self.at(register).width
    }

    #[inline(always)]
    pub fn set(&mut self, register: Reg, shape: Shape) {
        let register = &mut self.all[register.index()];
        (register.base, register.form, register.is_expanded) = (shape.base, shape.form, false);
        if shape.form == Form::Affine {
            (0..3).for_each(|axis| register.strides[axis] = shape.strides[axis]);
        }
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
        self.all.iter_mut().for_each(|register| register.is_expanded = register.form == Form::Lanes);
    }

    #[inline(always)]
    pub fn value(&self, register: Reg, lane: usize, geometry: &Geometry) -> u64 {
        let Register { base, form, width, strides, ref lanes, .. } = *self.at(register);
        match (form, width) {
            (Form::Uniform, _) => base,
            (Form::Affine, _) => base.wrapping_add_signed(geometry.displacement(strides, lane)) & width.ones(),
            (Form::Lanes, Width::Narrow) => lanes_of::<u32>(lanes)[lane].into(),
            (Form::Lanes, Width::Wide) => lanes_of(lanes)[lane],
        }
    }

    /// The register must have been expanded.
    #[inline(always)]
    pub fn lanes(&self, register: Reg) -> &[Block] {
        &self.at(register).lanes
    }

    /// An affine register must have been expanded.
    #[inline(always)]
    pub fn input(&self, register: Reg) -> Input<'_> {
        let register = self.at(register);
        if register.form == Form::Uniform { Input::Same(register.base) } else { Input::Lanes(&register.lanes) }
    }

    /// Makes the register fit for [`Self::input`].
    #[inline(always)]
    pub fn prepare(&mut self, register: Reg, geometry: &Geometry) {
        if self.form(register) == Form::Affine {
            self.expand(register, geometry);
        }
    }

    /// Makes the register's lanes hold its value.
    #[inline(always)]
    pub fn expand(&mut self, register: Reg, geometry: &Geometry) {
        if !self.at(register).is_expanded {
            self.expand_now(register, geometry);
        }
    }

    #[inline(never)]
    fn expand_now(&mut self, register: Reg, geometry: &Geometry) {
        let (Shape { base, strides, .. }, mut lanes) = (self.shape(register), self.take(register));
        let register = &mut self.all[register.index()];
        expand_affine(&mut lanes, base, strides, &geometry.coordinates, geometry.is_linear(strides), register.width);
        (register.lanes, register.is_expanded) = (lanes, true);
    }

    /// Takes out the register's lanes, to be written while others are read and then given to [`Self::put`].
    #[inline(always)]
    pub fn take(&mut self, register: Reg) -> Box<[Block]> {
        let lanes = std::mem::take(&mut self.all[register.index()].lanes);
        if lanes.is_empty() { self.allocate(register) } else { lanes }
    }

    #[cold]
    fn allocate(&self, register: Reg) -> Box<[Block]> {
        self.blank(self.width(register))
    }

    /// Lanes that any register of this width can be given.
    pub fn blank(&self, width: Width) -> Box<[Block]> {
        vec![Block::ZERO; width.blocks(self.most_lanes)].into()
    }

    #[inline(always)]
    pub fn put(&mut self, register: Reg, lanes: Box<[Block]>) {
        self.all[register.index()].put(lanes);
    }

    /// Runs an operation whose inputs are uniform or in lanes. Returns false if that takes more, or a lane faults.
    #[inline(always)]
    pub fn compute(&mut self, primitive: &Primitive, inputs: &[Reg; 3], output: Reg, active: &Active) -> bool {
        (primitive.run)(&mut self.all, inputs, output, active, false)
    }

    /// For inputs that are uniform or affine. Returns false unless the result has a shape, and no lane faults.
    #[inline(always)]
    pub fn compute_affine(&mut self, primitive: &Primitive, inputs: &[Reg; 3], output: Reg, active: &Active) -> bool {
        primitive.affine.is_some_and(|rule| rule(self, inputs, output, active))
    }

    /// Returns false if the lanes must be taken one by one, as when one faults.
    #[inline]
    pub fn compute_expanded(
        &mut self,
        primitive: &Primitive,
        inputs: &[Reg; 3],
        output: Reg,
        active: &Active,
        geometry: &Geometry,
    ) -> bool {
        inputs.iter().for_each(|&input| self.prepare(input, geometry));
        if self.at(output).lanes.is_empty() {
            self.all[output.index()].lanes = self.allocate(output);
        }
        (primitive.run)(&mut self.all, inputs, output, active, true)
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

    /// Sets the first lanes to these values, cut to the width.
    pub fn fill_with(&mut self, register: Reg, values: &[u64]) {
        let mut lanes = self.take(register);
        match self.width(register) {
            Width::Narrow => lanes_of_mut(&mut lanes).iter_mut().zip(values).for_each(|(lane, &it)| *lane = it as u32),
            Width::Wide => lanes_of_mut(&mut lanes)[..values.len()].copy_from_slice(values),
        }
        self.put(register, lanes);
    }

    /// Writes the value of each of these lanes to its place in `out`.
    #[inline]
    pub fn copy_out(&self, register: Reg, lanes: &[usize], geometry: &Geometry, out: &mut [u64]) {
        match (self.form(register), self.width(register)) {
            (Form::Lanes, Width::Narrow) => {
                let values = lanes_of::<u32>(self.lanes(register));
                lanes.iter().for_each(|&lane| out[lane] = values[lane].into());
            }
            (Form::Lanes, Width::Wide) => {
                let values = lanes_of::<u64>(self.lanes(register));
                lanes.iter().for_each(|&lane| out[lane] = values[lane]);
            }
            _ => lanes.iter().for_each(|&lane| out[lane] = self.value(register, lane, geometry)),
        }
    }

    /// With `takes`, the source is left with garbage.
    #[inline(always)]
    pub fn copy(&mut self, to: Reg, from: Reg, takes: bool) {
        match self.form(from) {
            Form::Uniform => self.set(to, Shape::uniform(self.base(from))),
            _ => self.copy_varying(to, from, takes),
        }
    }

    #[inline(never)]
    fn copy_varying(&mut self, to: Reg, from: Reg, takes: bool) {
        if self.form(from) == Form::Affine {
            return self.set(to, self.shape(from));
        }
        let mut lanes = self.take(to);
        let source = &mut self.all[from.index()].lanes;
        if takes {
            std::mem::swap(&mut lanes, source)
        } else {
            lanes.copy_from_slice(source)
        }
        self.put(to, lanes);
    }

    /// Copies the lanes in `mask` and keeps the others.
    pub fn merge(&mut self, to: Reg, from: Reg, mask: &Mask, geometry: &Geometry) {
        if !self.shape(to).is_same_as(self.shape(from)) {
            self.prepare(from, geometry);
            self.expand(to, geometry);
            let mut lanes = self.take(to);
            blend(&mut lanes, self.input(from), mask, self.width(to));
            self.put(to, lanes);
        }
    }
}
