//! Lowers the image instructions, as the OpenCL C functions that they stand for.

use super::function::Lowering;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, invalid, lack};
use kernlens_ir::{Binary, Edge, ImageShape, Predicate, Terminator, Type, Value};
use spirv::{Dim, ImageOperands, Op};

/// OpenCL numbers channel orders and types from these, and SPIR-V from zero.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;
/// `CL_UNSIGNED_INT8`, and then those of 16 and 32 bits.
const FIRST_UNSIGNED_TYPE: u64 = 0x10da;

/// Of an `OpTypeImage`.
pub fn shape(ty: Instruction) -> Result<ImageShape> {
    let [_, _, _, _, arrayed, multisampled] = ty.words()?;
    Ok(match (ty.choice(2, Dim::from_u32)?, arrayed != 0) {
        _ if multisampled != 0 => return Err(lack("multisampled images")),
        (Dim::Dim1D, false) => ImageShape::Line,
        (Dim::Dim1D, true) => ImageShape::LineArray,
        (Dim::Dim2D, false) => ImageShape::Plane,
        (Dim::Dim2D, true) => ImageShape::PlaneArray,
        (Dim::Dim3D, false) => ImageShape::Volume,
        (Dim::DimBuffer, false) => ImageShape::Buffer,
        _ => return Err(invalid("OpenCL has no image of this shape").at(ty)),
    })
}

impl<'a> Lowering<'a, '_> {
    pub fn image(&mut self, inst: Instruction<'a>) -> Result<Option<Value>> {
        let (name, first) = match inst.op {
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let [_, _, image, at] = inst.words()?;
                let (mut args, ty) = (self.parts(image)?, self.result_type(inst)?);
                args.push(self.value(at)?);
                return self.access_texel("read_image", &args, ty, ty, inst.rest(4)).map(Some);
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => return self.image_size(inst).map(Some),
            Op::ImageQueryOrder => ("get_image_channel_order", FIRST_ORDER),
            Op::ImageQueryFormat => ("get_image_channel_data_type", FIRST_TYPE),
            _ => return Ok(None),
        };
        let answer = self.builtin_of(name, &[inst.word(2)?], false, self.result_type(inst)?)?;
        // It expects OpenCL's own numbers.
        Ok(Some(if self.is_from_clang_22() { answer } else { self.b.binary_by(Binary::Sub, answer, first) }))
    }

    pub fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let args = self.all(&inst.words::<3>()?)?;
        self.access_texel("write_image", &args, self.b.type_of(args[2]), Type::VOID, inst.rest(3)).map(drop)
    }

    fn access_texel(&mut self, stem: &str, args: &[Value], texel: Type, ty: Type, options: &[u32]) -> Result<Value> {
        let mask = ImageOperands::from_bits_retain(options.first().copied().unwrap_or(0));
        let has_level = mask.contains(ImageOperands::LOD) && !options.get(1).is_some_and(|&id| self.is_zero(id));
        if has_level || mask.intersects(ImageOperands::GRAD | ImageOperands::SAMPLE) {
            return Err(lack("mipmapped and multisampled images"));
        }
        let call = |this: &mut Self, suffix: &str| this.builtin(&format!("{stem}{suffix}"), &[], args, ty);
        if texel.scalar.is_float() {
            return call(self, "f");
        }
        if mask.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) {
            return call(self, if mask.contains(ImageOperands::SIGN_EXTEND) { "i" } else { "ui" });
        }
        // Integers have no sign here, so the image's format decides.
        let format = self.builtin("get_image_channel_data_type", &[], &args[..1], Type::I32)?;
        let above = self.b.binary_by(Binary::Sub, format, FIRST_UNSIGNED_TYPE);
        let is_unsigned = self.b.compare_with(Predicate::UnsignedLess, above, 3);
        let (unsigned, signed, after) = (self.b.new_block(), self.b.new_block(), self.b.new_block());
        self.b.terminate(Terminator::Branch(is_unsigned, [unsigned, signed].map(Edge::to)));
        for (block, suffix) in [(unsigned, "ui"), (signed, "i")] {
            self.b.block = block;
            let args = vec![call(self, suffix)?];
            self.b.terminate(Terminator::Jump(Edge { target: after, args }));
        }
        self.b.block = after;
        Ok(self.b.function.add_param(after, if ty == Type::VOID { Type::I32 } else { ty }))
    }

    fn is_zero(&self, id: Id) -> bool {
        self.tables.constants.bits(id) == Some(0)
    }

    fn image_size(&mut self, inst: Instruction) -> Result<Value> {
        let (image, ty) = (inst.word(2)?, self.result_type(inst)?);
        let shape = shape(self.types.get(self.type_of(image)?)?.inst)?;
        let sides = &["get_image_width", "get_image_height", "get_image_depth"][..shape.dimensions()];
        let names = sides.iter().copied().chain(shape.is_array().then_some("get_image_array_size"));
        let mut sizes =
            names.map(|name| self.builtin_of(name, &[image], false, ty.element())).collect::<Result<Vec<_>>>()?;
        sizes.resize(ty.components.into(), self.b.constant(ty.element(), 0));
        Ok(self.b.build(&sizes))
    }
}
