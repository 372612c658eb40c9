//! The types of a module, laid out as OpenCL C does unless decorations say otherwise.

use super::annotations::Annotations;
use super::binary::{Id, Instruction};
use super::error::{Result, invalid, lack, require};
use kernlens_ir::{Scalar, Space, Type};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

/// SPIR-V's own limit for structs. Types are walked by recursion.
const MAX_DEPTH: u32 = 255;
const MAX_SIZE: u64 = 1 << 48;
/// The most parts, at all depths, of a composite that is held in registers.
pub const MAX_WEIGHT: u64 = 4096;

#[derive(Clone, Debug)]
pub enum Kind {
    /// Void, a number, or a handle such as an image or an event.
    Scalar(Scalar),
    Vector {
        element: Id,
        ty: Type,
    },
    /// The pointee may be declared later.
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    /// Also a matrix, as its columns. An array of run-time length has a count of zero.
    Array {
        element: Id,
        count: u64,
        stride: u64,
    },
    /// Members with their offsets. Also a sampled image, as the image and the sampler.
    Struct(Vec<(u64, Id)>),
    /// One that no value may have here.
    Other,
}

#[derive(Clone, Debug)]
pub struct TypeData<'a> {
    pub inst: Instruction<'a>,
    pub kind: Kind,
    pub size: u64,
    pub align: u64,
    /// How many parts it has at all depths, itself included.
    pub weight: u64,
    /// How many scalars and vectors hold a value of it.
    pub leaf_count: u64,
    depth: u32,
}

#[derive(Default)]
pub struct Types<'a>(FxHashMap<Id, TypeData<'a>>);

/// Stands for the sampler in a sampled image, whose type the module need not declare. No id is zero.
const SAMPLER: Id = 0;

pub fn space(class: StorageClass) -> Space {
    match class {
        StorageClass::Function | StorageClass::Private | StorageClass::Input => Space::Private,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        _ => Space::Global,
    }
}

impl<'a> Types<'a> {
    /// `length` gives the value of the constant that says how long an array is.
    pub fn declare(
        &mut self,
        inst: Instruction<'a>,
        annotations: &Annotations,
        length: impl Fn(Id) -> Result<u64>,
    ) -> Result<()> {
        let id = inst.word(0)?;
        let plain = |kind, size: u32| {
            let size = u64::from(size);
            TypeData { inst, kind, size, align: size.max(1), weight: 1, leaf_count: 1, depth: 0 }
        };
        let scalar = |scalar: Option<Scalar>| match scalar {
            Some(scalar) => plain(Kind::Scalar(scalar), scalar.bytes()),
            None => plain(Kind::Other, 0),
        };
        let data = match inst.op {
            Op::TypeVoid => scalar(Some(Scalar::Void)),
            Op::TypeBool => scalar(Some(Scalar::Bool)),
            Op::TypeInt => scalar(Scalar::integer(inst.word(1)?).filter(|&scalar| scalar != Scalar::Bool)),
            Op::TypeFloat => scalar(
                [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().find(|scalar| inst.rest(1) == [scalar.bits()]),
            ),
            Op::TypeImage | Op::TypePipe => scalar(Some(Scalar::Ptr)),
            Op::TypeSampler | Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => {
                scalar(Some(Scalar::I64))
            }
            Op::TypeVector => match (inst.words()?, &self.get(inst.word(1)?)?.kind) {
                ([_, element, count @ 2..=16], &Kind::Scalar(scalar)) if scalar.is_float() || scalar.is_integer() => {
                    let ty = Type::vector(scalar, count as u8);
                    plain(Kind::Vector { element, ty }, ty.stride())
                }
                _ => scalar(None),
            },
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => {
                let pointee = if inst.op == Op::TypePointer { inst.word(2)? } else { Id::MAX };
                plain(Kind::Pointer { class: inst.choice(1, StorageClass::from_u32)?, pointee }, 8)
            }
            Op::TypeArray => self.array(inst, length(inst.word(2)?)?, annotations)?,
            Op::TypeMatrix => self.array(inst, inst.word(2)?.into(), annotations)?,
            Op::TypeRuntimeArray => self.array(inst, 0, annotations)?,
            Op::TypeStruct => self.record(inst, inst.rest(1), annotations)?,
            Op::TypeSampledImage => {
                self.0.insert(SAMPLER, scalar(Some(Scalar::I64)));
                self.record(inst, &[inst.word(1)?, SAMPLER], annotations)?
            }
            _ => scalar(None),
        };
        if data.depth > MAX_DEPTH {
            return Err(invalid(format!("types are nested deeper than the limit of {MAX_DEPTH}")));
        }
        require(data.size <= MAX_SIZE, "the type is larger than the limit of 256 TiB")?;
        let earlier = self.0.insert(id, data);
        let completes = |earlier: TypeData| earlier.inst.op == Op::TypeForwardPointer && inst.op == Op::TypePointer;
        require(id != SAMPLER && earlier.is_none_or(completes), "the id of the result is not free")
    }

    fn array(&self, inst: Instruction<'a>, count: u64, annotations: &Annotations) -> Result<TypeData<'a>> {
        let [id, element] = inst.words()?;
        let data = self.get(element)?;
        let stride = annotations.number(id, Decoration::ArrayStride).map_or(data.size, u64::from).max(data.size);
        Ok(TypeData {
            inst,
            kind: Kind::Array { element, count, stride },
            size: stride.saturating_mul(count),
            align: data.align,
            weight: data.weight.saturating_mul(count).saturating_add(1),
            leaf_count: data.leaf_count.saturating_mul(count),
            depth: data.depth + 1,
        })
    }

    fn record(&self, inst: Instruction<'a>, members: &[Id], annotations: &Annotations) -> Result<TypeData<'a>> {
        let id = inst.word(0)?;
        let mut record = TypeData { inst, kind: Kind::Other, size: 0, align: 1, weight: 1, leaf_count: 0, depth: 0 };
        let mut placed = Vec::new();
        for (&member, index) in members.iter().zip(0..) {
            let data = self.get(member)?;
            let align = if annotations.has(id, Decoration::CPacked) { 1 } else { data.align };
            let stated = annotations.member_number(id, index, Decoration::Offset);
            let offset = stated.map_or(record.size.next_multiple_of(align), u64::from);
            placed.push((offset, member));
            record.size = record.size.max(offset + data.size).min(MAX_SIZE + 1);
            record.align = record.align.max(align);
            record.weight = record.weight.saturating_add(data.weight);
            record.leaf_count = record.leaf_count.saturating_add(data.leaf_count);
            record.depth = record.depth.max(data.depth + 1);
        }
        Ok(TypeData { kind: Kind::Struct(placed), size: record.size.next_multiple_of(record.align), ..record })
    }

    pub fn get(&self, id: Id) -> Result<&TypeData<'a>> {
        self.0.get(&id).ok_or_else(|| invalid(format!("%{id} is no type")))
    }

    pub fn size(&self, id: Id) -> Result<u64> {
        Ok(self.get(id)?.size)
    }

    pub fn is_aggregate(&self, id: Id) -> bool {
        self.0.get(&id).is_some_and(|data| matches!(data.kind, Kind::Array { .. } | Kind::Struct(_)))
    }

    /// Of anything but an aggregate.
    pub fn lower(&self, id: Id) -> Result<Type> {
        let data = self.get(id)?;
        match data.kind {
            Kind::Scalar(scalar) => Ok(Type::of(scalar)),
            Kind::Vector { ty, .. } => Ok(ty),
            Kind::Pointer { .. } => Ok(Type::PTR),
            Kind::Other if !matches!(data.inst.op, Op::TypeFunction | Op::TypeOpaque) => {
                Err(lack(format!("values of the type Op{:?} {:?}", data.inst.op, data.inst.rest(1))))
            }
            _ => Err(invalid(format!("a value of the type %{id} cannot be used here"))),
        }
    }

    pub fn pointer(&self, id: Id) -> Result<(StorageClass, Id)> {
        match self.get(id)?.kind {
            Kind::Pointer { class, pointee } => Ok((class, pointee)),
            _ => Err(invalid(format!("%{id} is no pointer type"))),
        }
    }

    /// The number of members, elements or components.
    pub fn part_count(&self, id: Id) -> Result<u64> {
        Ok(match &self.get(id)?.kind {
            Kind::Vector { ty, .. } => ty.components.into(),
            Kind::Array { count, .. } => *count,
            Kind::Struct(members) => members.len() as u64,
            _ => 0,
        })
    }

    /// The offset and type of a part. Only a struct's index must be in range.
    pub fn part(&self, id: Id, index: u64) -> Result<(u64, Id)> {
        match self.get(id)?.kind {
            Kind::Vector { element, ty } => Some((index.wrapping_mul(ty.scalar.bytes().into()), element)),
            Kind::Array { element, stride, .. } => Some((index.wrapping_mul(stride), element)),
            Kind::Struct(ref members) => members.get(index as usize).copied(),
            _ => None,
        }
        .ok_or_else(|| invalid(format!("the type %{id} has no part {index}")))
    }

    /// The scalars and vectors that a value is held in, with their offsets.
    pub fn leaves(&self, id: Id) -> Result<Vec<(u64, Type)>> {
        if !self.is_aggregate(id) {
            let ty = self.lower(id)?;
            return require(ty != Type::VOID, "a value has the type void").map(|()| vec![(0, ty)]);
        }
        if self.get(id)?.weight > MAX_WEIGHT {
            return Err(lack(format!("a composite value of more than {MAX_WEIGHT} parts")));
        }
        let mut found = Vec::new();
        for index in 0..self.part_count(id)? {
            let (start, part) = self.part(id, index)?;
            found.extend(self.leaves(part)?.into_iter().map(|(offset, leaf)| (start + offset, leaf)));
        }
        Ok(found)
    }
}
