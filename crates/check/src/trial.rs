//! One made-up launch, and how it becomes arguments.

use crate::contents::{Data, Filler, encode, repeating};
use crate::pins::{Pinned, Pins};
use crate::shapes::{Shape, axes};
use crate::usage::{Role, Usage};
use kernlens_engine::image::{Addressing, ChannelOrder, ChannelType, Format, Image, Sampler};
use kernlens_engine::{Argument, Buffer, BufferView, Contents, Error, Limits, Pipe};
use kernlens_ir::{ImageShape, Kernel, Module, Number, ParameterKind, SourceType, Space, Texel, TypeId};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;

const PIPE_PACKETS: u64 = 1024;

/// One period of each parameter's contents.
type Patterns = FxHashMap<(usize, Data), Arc<[u8]>>;

/// How far a launch is believed.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The best guess at the sizes and scalars.
    Likely,
    /// A scalar is changed, and may no longer agree with the others.
    Probe,
    /// It is only run for the bytes that it touches.
    Survey,
    /// It can only show that a fault does not always happen.
    Alibi,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// What its role asks for in the launch's shape, times the first number and plus the second.
    Fitting(i64, i64),
    Fixed(i64),
}

impl Choice {
    pub const FITTING: Self = Self::Fitting(1, 0);
}

#[derive(Clone, PartialEq)]
pub struct Trial {
    pub shape: Shape,
    /// By parameter.
    pub choices: Vec<Choice>,
    pub data: Data,
    /// Buffers that do not grow, and the factors of their number of elements.
    pub counted: Vec<usize>,
    pub count: Vec<Component>,
}

/// A parameter, and one of its components. A scalar has one.
pub type Component = (usize, u8);

/// The kernel, with all that is known of it.
pub struct Subject<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub usage: &'a Usage,
    pub pins: &'a Pins,
    pub limits: Limits,
    pub pinned: Vec<Option<Pinned>>,
    pub patterns: RefCell<Patterns>,
}

impl Subject<'_> {
    pub fn parameters(&self) -> std::ops::Range<usize> {
        0..self.kernel.parameters.len()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.kernel.parameters[index].variable.name
    }

    /// The kind and size of the components of a parameter that is passed by value.
    pub fn number(&self, index: usize) -> Option<(Number, u64)> {
        let parameter = &self.kernel.parameters[index];
        let ParameterKind::Value(size) = parameter.kind else { return None };
        Some(parameter.variable.ty.and_then(|ty| self.module.types.number(ty)).unwrap_or((Number::Signed, size.min(8))))
    }

    pub fn is_made_up_number(&self, index: usize) -> bool {
        self.number(index).is_some() && self.pinned[index].is_none()
    }

    pub fn is_integer(&self, index: usize) -> bool {
        self.number(index).is_some_and(|(number, _)| number != Number::Float)
    }

    pub fn pinned_number(&self, (index, component): Component) -> Option<i64> {
        let Some(Pinned::Value { numbers, .. }) = &self.pinned[index] else { return None };
        numbers.get(usize::from(component)).copied()
    }

    /// Of a number, without the padding of a vector of three.
    pub fn components(&self, index: usize) -> impl Iterator<Item = Component> + Clone + use<> {
        let count = match self.element(index).map(|ty| &self.module.types[ty]) {
            Some(&SourceType::Vector { count, .. }) => count as u8,
            _ => 1,
        };
        (0..count).map(move |component| (index, component))
    }

    /// Such as `n` or `size.y`.
    pub fn component_name(&self, (index, component): Component) -> String {
        match (self.components(index).count(), self.name(index)) {
            (1, name) => name.into(),
            (..=4, name) => format!("{name}.{}", ['x', 'y', 'z', 'w'][usize::from(component)]),
            (_, name) => format!("{name}.s{component:x}"),
        }
    }

    fn element(&self, index: usize) -> Option<TypeId> {
        let (parameter, types) = (&self.kernel.parameters[index], &self.module.types);
        match parameter.kind {
            ParameterKind::Pointer(_) => types.pointee(parameter.variable.ty?),
            _ => parameter.variable.ty,
        }
    }

    pub fn element_size(&self, index: usize) -> u64 {
        self.element(index).map_or(1, |ty| self.module.types.size(ty).max(1))
    }

    pub fn value(&self, trial: &Trial, (index, component): Component) -> i64 {
        let (used, global) = (&self.usage.parameters[index], trial.shape.range.global);
        let widest = global.into_iter().fold(1, u64::max);
        let volume = |mask: u8| axes(mask).map(|axis| global[axis]).fold(1, u64::saturating_mul);
        let bounded = used.bounded_axes.iter().filter(|it| it.0 == component).map(|it| volume(it.1));
        let fitting = match used.role {
            _ if !self.is_integer(index) => 1,
            Role::Plain => 1,
            Role::Offset => 0,
            Role::Count => 4,
            Role::Pitch => widest,
            Role::SlicePitch => widest.saturating_mul(widest),
            Role::Bound => bounded.min().unwrap_or(widest),
        };
        let value = match trial.choices[index] {
            Choice::Fitting(factor, more) => (fitting as i64).saturating_mul(factor).saturating_add(more).max(0),
            Choice::Fixed(value) => value,
        };
        let most = match self.number(index) {
            Some((number @ (Number::Signed | Number::Unsigned), size @ 1..=4)) => {
                (1 << (8 * size - u64::from(number == Number::Signed))) - 1
            }
            _ => i64::MAX,
        };
        self.pinned_number((index, component)).unwrap_or(value.min(most))
    }

    pub fn product(&self, trial: &Trial, factors: &[Component]) -> u64 {
        factors.iter().map(|&factor| self.value(trial, factor) as u64).fold(1, u64::saturating_mul)
    }

    /// The bytes of a buffer that may not grow.
    pub fn fixed_size(&self, trial: &Trial, index: usize) -> Option<u64> {
        let counted = trial.counted.contains(&index).then(|| self.product(trial, &trial.count));
        let elements = if let Some(Pinned::Elements(count)) = self.pinned[index] { Some(count) } else { counted };
        elements.map(|count| count.saturating_mul(self.element_size(index)))
    }

    fn pattern(&self, index: usize, data: Data, make: impl FnOnce(Filler) -> Vec<u8>) -> Arc<[u8]> {
        let data = if self.usage.parameters[index].is_atomic { Data::Zeros } else { data };
        self.patterns.borrow_mut().entry((index, data)).or_insert_with(|| make(Filler::new(data, index)).into()).clone()
    }

    fn typed_pattern(&self, index: usize, data: Data) -> Arc<[u8]> {
        self.pattern(index, data, |filler| match self.element(index) {
            Some(ty) => filler.objects(&self.module.types, ty),
            None => filler.words(Number::Signed),
        })
    }

    fn buffer(&self, index: usize, size: u64, contents: impl FnOnce() -> Contents) -> Result<BufferView, Error> {
        let (name, limit) = (self.name(index), self.limits.global_memory);
        if size.max(self.element_size(index)) > limit {
            return Err(Error::Invalid(format!("`{name}` needs {size} bytes, over the limit of {limit}")));
        }
        Ok(BufferView::whole(Arc::new(Buffer::new(size, contents())?)))
    }

    /// `size` is the least number of texels on a side.
    fn image(&self, trial: &Trial, index: usize, shape: ImageShape, size: u64) -> Result<Image, Error> {
        let (ty, number) = match self.usage.parameters[index].texel.unwrap_or(Texel::Float) {
            Texel::Float => (ChannelType::Float, Number::Float),
            Texel::Signed => (ChannelType::SignedInt32, Number::Signed),
            Texel::Unsigned => (ChannelType::UnsignedInt32, Number::Unsigned),
        };
        let is_depth = self.kernel.parameters[index].type_name.contains("depth");
        let format = Format { order: if is_depth { ChannelOrder::Depth } else { ChannelOrder::Rgba }, ty };
        let coordinates = shape.dimensions() + usize::from(shape.is_array());
        let side = |axis: usize| if axis < coordinates { trial.shape.range.global[axis].max(size) } else { 1 };
        let extents = [0, 1, 2].map(|axis| side(axis).min(Image::MAX_EXTENT));
        let (pitches, bytes) = Image::packed_layout(format, extents);
        let view = self.buffer(index, bytes, || repeating(self.pattern(index, trial.data, |it| it.words(number))))?;
        Ok(Image { view, shape, format, extents, pitches })
    }

    /// `size` is that of a buffer or an image that may grow.
    pub fn argument(&self, trial: &Trial, index: usize, size: u64) -> Result<Argument, Error> {
        let bytes = self.fixed_size(trial, index).unwrap_or(size.max(1).next_multiple_of(self.element_size(index)));
        let handle = |bits: u64| Argument::Value(bits.to_le_bytes().into());
        Ok(match (self.kernel.parameters[index].kind, &self.pinned[index]) {
            (_, Some(Pinned::Null)) | (ParameterKind::Block, _) => Argument::Null,
            (_, Some(Pinned::Value { bytes, .. })) => Argument::Value(bytes.clone()),
            (ParameterKind::Pointer(Space::Local), _) => Argument::Local(bytes),
            (ParameterKind::Pointer(_), _) => {
                let view = self.buffer(index, bytes, || repeating(self.typed_pattern(index, trial.data)))?;
                Argument::Buffer(BufferView { is_traced: true, ..view })
            }
            (ParameterKind::Value(total), _) => {
                let (number, size) = self.number(index).expect("it is a value");
                let values = self.components(index).map(|component| self.value(trial, component));
                let bytes = values.flat_map(|value| encode(number, size, value, value as f64));
                Argument::Value(bytes.chain(std::iter::repeat(0)).take(total as usize).collect())
            }
            (ParameterKind::Record(total), _) => Argument::Value(
                self.typed_pattern(index, trial.data).iter().copied().cycle().take(total as usize).collect(),
            ),
            (ParameterKind::Image(shape), _) => Argument::Image(self.image(trial, index, shape, size)?),
            (ParameterKind::Pipe, _) => {
                let (packet, pattern) = (self.element_size(index), self.typed_pattern(index, trial.data));
                let first: Vec<_> =
                    pattern.iter().copied().cycle().take((PIPE_PACKETS / 2 * packet) as usize).collect();
                Argument::Pipe(Pipe::new(PIPE_PACKETS, packet, &first)?)
            }
            (ParameterKind::Sampler, _) => {
                handle(Sampler { addressing: Addressing::ClampToEdge, ..Sampler::default() }.bits())
            }
            (ParameterKind::Queue, _) => handle(kernlens_ir::DEFAULT_QUEUE),
        })
    }

    /// What a launch assumes, leaving out the values that cannot change its course.
    pub fn describe(&self, trial: &Trial) -> String {
        let range = trial.shape.range;
        let show = |sizes: [u64; 3]| sizes.map(|size| size.to_string())[..range.dimensions as usize].join("x");
        let mut parts =
            vec![format!("global size {}", show(range.global)), format!("group size {}", show(range.local))];
        let steers = |&index: &usize| self.usage.steering.scalars & crate::flow::bit(index) != 0;
        let numbers = self.parameters().filter(|&index| self.is_made_up_number(index)).filter(steers);
        for index in numbers {
            let values: Vec<_> = self.components(index).map(|it| self.value(trial, it).to_string()).collect();
            parts.push(format!("{} = {}", self.name(index), values.join(",")));
        }
        let count = trial.count.iter().map(|&factor| self.component_name(factor)).collect::<Vec<_>>().join("*");
        parts.extend(trial.counted.iter().map(|&it| format!("`{}` has {count} elements", self.name(it))));
        parts.extend(self.usage.steering.data.then(|| format!("buffers hold {}", trial.data.describe())));
        parts.join(", ")
    }
}
