//! The image functions.

use super::Call;
use kernlens_ir::{Builder, ImageOp, Op, Scalar, Texel, Type, Value};

fn texel(suffix: &str) -> Option<(Texel, Scalar)> {
    match suffix {
        "f" | "h" => Some((Texel::Float, Scalar::F32)),
        "i" => Some((Texel::Signed, Scalar::I32)),
        "ui" => Some((Texel::Unsigned, Scalar::I32)),
        _ => None,
    }
}

pub fn lower(b: &mut Builder, call: &Call) -> Option<Value> {
    let (&image, rest) = call.args.split_first()?;
    if call.name() == "__translate_sampler_initializer" {
        return Some(b.cast(image, Scalar::I64, false));
    }
    if call.param(0).type_name.contains("msaa") {
        return None;
    }
    if let Some(suffix) = call.name().strip_prefix("read_image") {
        let (texel, scalar) = texel(suffix)?;
        let args = match *rest {
            [at] => vec![image, at],
            [sampler, at] => vec![image, at, b.coerce(sampler, Type::I64)],
            _ => return None,
        };
        let read = b.push(Op::Image(ImageOp::Read(texel)), &args, Type::vector(scalar, 4));
        // A depth image gives one component.
        let read = if call.ty.is_vector() { read } else { b.extract(read, 0) };
        return Some(b.cast(read, call.ty.scalar, true));
    }
    if let (Some(suffix), &[at, value]) = (call.name().strip_prefix("write_image"), rest) {
        let (texel, scalar) = texel(suffix)?;
        let value = b.cast(value, scalar, true);
        let value = b.splat(value, 4);
        return Some(b.push(Op::Image(ImageOp::Write(texel)), &[image, at, value], Type::VOID));
    }
    let size = |dimension| ImageOp::Size { dimension };
    let queries = match call.name().strip_prefix("get_image_")? {
        "width" => vec![size(0)],
        "height" => vec![size(1)],
        "depth" => vec![size(2)],
        "dim" => (0..call.ty.components.min(3)).map(size).collect(),
        "array_size" => vec![ImageOp::Layers],
        "channel_order" => vec![ImageOp::ChannelOrder],
        "channel_data_type" => vec![ImageOp::ChannelType],
        _ => return None,
    };
    let mut answers: Vec<_> = queries.into_iter().map(|query| b.push(Op::Image(query), &[image], Type::I32)).collect();
    answers.resize(call.ty.components.into(), b.int(0));
    let answers = b.build(&answers);
    Some(b.cast(answers, call.ty.scalar, false))
}
