//! Textures, storage images and input attachments.

use crate::spirv::binary::Instruction;
use crate::spirv::error::{Result, invalid};
use crate::spirv::lower::function::Lowering;
use kernlens_ir::shader::{Lookup, Role, ShaderOp};
use kernlens_ir::{self as ir, Binary, Space, Type, Value};
use spirv::{Dim, ImageOperands, Op};

impl Lowering<'_, '_> {
    pub(super) fn texture_operation(&mut self, inst: Instruction) -> Result<Option<Value>> {
        // How many operands come between the image and the optional ones, and whether the last coordinate divides.
        let (fixed, projects) = match inst.op {
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod | Op::ImageFetch | Op::ImageRead => (1, false),
            Op::ImageQueryLod => (1, false),
            Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod => (2, false),
            Op::ImageGather | Op::ImageDrefGather => (2, false),
            Op::ImageSampleProjImplicitLod | Op::ImageSampleProjExplicitLod => (1, true),
            Op::ImageSampleProjDrefImplicitLod | Op::ImageSampleProjDrefExplicitLod => (2, true),
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => {
                let (args, ty) = (self.all(inst.rest(2))?, self.result_type(inst)?);
                return Ok(Some(self.b.push(ir::Op::Shader(ShaderOp::ImageQuery), &args, ty)));
            }
            // The driver knows a buffer's length as it knows an image's size.
            Op::ArrayLength => {
                let (buffer, ty) = (self.operands::<1>(inst)?, self.result_type(inst)?);
                return Ok(Some(self.b.push(ir::Op::Shader(ShaderOp::ImageQuery), &buffer, ty)));
            }
            Op::ImageTexelPointer => {
                let [variable, coordinates] = self.operands(inst)?;
                let (image, indices) =
                    (self.b.load(variable, Type::PTR, Space::Constant, 8), self.b.components(coordinates));
                return Ok(Some(indices.into_iter().fold(image, |pointer, index| self.b.offset(pointer, index, 4))));
            }
            _ => return Ok(None),
        };
        let (ty, image) = (self.result_type(inst)?, inst.word(2)?);
        let mut image_type = self.types.get(self.type_of(image)?)?.inst;
        if image_type.op == Op::TypeSampledImage {
            image_type = self.types.get(image_type.word(1)?)?.inst;
        }
        let dimension = image_type.choice(2, Dim::from_u32)?;
        if dimension == Dim::DimSubpassData {
            return Ok(Some(self.read_port("subpassInput", Role::ColorBuffer, ty)));
        }
        let handle = self.parts(image)?.first().copied().ok_or_else(|| invalid("an operand is no image"))?;
        let mut args = vec![handle, self.value(inst.word(3)?)?];
        if projects {
            let mut coordinates = self.b.components(args[1]);
            let divisor = coordinates[coordinates.len() - 1];
            coordinates.truncate(if dimension == Dim::Dim3D { 3 } else { 2 });
            coordinates.iter_mut().for_each(|part| *part = self.b.binary(Binary::FloatDiv, *part, divisor));
            args[1] = self.b.build(&coordinates);
        }
        let mask =
            inst.operands.get(3 + fixed).map_or(ImageOperands::NONE, |&bits| ImageOperands::from_bits_retain(bits));
        for &operand in inst.rest(4).iter().take(fixed - 1).chain(inst.rest(4 + fixed)) {
            args.extend(self.parts(operand)?);
        }
        let lookup = Lookup {
            is_volume: dimension == Dim::Dim3D && inst.op != Op::ImageFetch,
            is_cube: dimension == Dim::DimCube,
            has_gradients: mask.contains(ImageOperands::GRAD),
        };
        let op = if inst.op == Op::ImageRead { ShaderOp::ImageLoad } else { ShaderOp::Texture(lookup) };
        Ok(Some(self.b.push(ir::Op::Shader(op), &args, ty)))
    }
}
