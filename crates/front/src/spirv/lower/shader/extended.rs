//! The instructions of `GLSL.std.450`.

use crate::spirv::binary::Instruction;
use crate::spirv::error::{Result, invalid};
use crate::spirv::lower::function::Lowering;
use kernlens_ir::builtin::{Builtin, Integer, Math};
use kernlens_ir::{self as ir, Binary, Conversion, Predicate, Rounding, Scalar, Space, Type, Value};
use spirv::GlslStd450Op as Glsl;

/// The OpenCL C function that means the same, where its name is not just this one's in lower case.
fn namesake(op: Glsl) -> Option<&'static str> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => "rint",
        Glsl::SAbs => "abs",
        Glsl::FSign => "sign",
        Glsl::Pow => "powr",
        Glsl::InverseSqrt => "rsqrt",
        Glsl::FMin | Glsl::UMin | Glsl::SMin | Glsl::NMin => "min",
        Glsl::FMax | Glsl::UMax | Glsl::SMax | Glsl::NMax => "max",
        Glsl::FClamp | Glsl::UClamp | Glsl::SClamp | Glsl::NClamp => "clamp",
        Glsl::FMix => "mix",
        Glsl::FindILsb => "ctz",
        _ => return None,
    })
}

/// For packed fractions: the integer that holds each, and the number that stands for one.
fn fraction(op: Glsl) -> Option<(Scalar, bool, f32)> {
    Some(match op {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (Scalar::I8, true, 127.0),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (Scalar::I8, false, 255.0),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (Scalar::I16, true, 32767.0),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (Scalar::I16, false, 65535.0),
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub(super) fn extended(&mut self, inst: Instruction) -> Result<Vec<Value>> {
        let op = inst.choice(3, Glsl::from_u32)?;
        match op {
            Glsl::Determinant => return Ok(vec![self.determinant(inst.word(4)?)?]),
            Glsl::MatrixInverse => return self.inverse(inst.word(4)?),
            Glsl::ModfStruct => {
                let x = self.value(inst.word(4)?)?;
                return Ok(vec![self.maths(Math::Modf, &[x]), self.maths(Math::Trunc, &[x])]);
            }
            Glsl::FrexpStruct => {
                let x = self.value(inst.word(4)?)?;
                let ty = self.b.type_of(x).with_scalar(Scalar::I32);
                let exponent = self.b.builtin(Builtin::Math(Math::FrexpExponent), &[x], ty);
                return Ok(vec![self.maths(Math::Frexp, &[x]), exponent]);
            }
            _ => {}
        }
        let (ty, args) = (self.result_type(inst)?, self.all(inst.rest(4))?);
        let wrong = || invalid(format!("its operands do not suit {op:?}"));
        if let Some((holder, signed, one)) = fraction(op) {
            return Ok(vec![self.packed_fractions(*args.first().ok_or_else(wrong)?, ty, holder, signed, one)]);
        }
        Ok(vec![match (op, &args[..]) {
            (Glsl::Fract, &[x]) => self.maths(Math::Fract, &[x]),
            (Glsl::SSign, &[x]) => {
                let (low, high) = (self.b.constant(ty, u64::MAX), self.b.constant(ty, 1));
                self.b.builtin(Builtin::Integer { function: Integer::Clamp, signed: true }, &[x, low, high], ty)
            }
            (Glsl::FindSMsb | Glsl::FindUMsb, &[x]) => {
                let zeros = self.b.builtin(Builtin::Integer { function: Integer::Clz, signed: false }, &[x], ty);
                let top = self.b.constant(ty, 31);
                self.b.binary(Binary::Sub, top, zeros)
            }
            (Glsl::PackHalf2x16, &[pair]) => {
                let halves = self.b.cast(pair, Scalar::F16, true);
                self.b.bitcast(halves, ty)
            }
            (Glsl::UnpackHalf2x16, &[word]) => {
                let halves = self.b.bitcast(word, ty.with_scalar(Scalar::F16));
                self.b.cast(halves, ty.scalar, true)
            }
            (Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32, &[bits]) => self.b.bitcast(bits, ty),
            (Glsl::FaceForward, &[normal, incident, reference]) => {
                let facing = self.dot(reference, incident);
                let (faces, opposite) =
                    (self.b.compare_with(Predicate::FloatLess, facing, 0), self.maths(Math::Negate, &[normal]));
                self.b.select(faces, normal, opposite)
            }
            (Glsl::Reflect, &[incident, normal]) => {
                let along = self.dot(normal, incident);
                let twice = self.b.binary(Binary::FloatAdd, along, along);
                let back = self.scale(normal, twice);
                self.b.binary(Binary::FloatSub, incident, back)
            }
            (Glsl::Refract, &[incident, normal, ratio]) => self.refract(incident, normal, ratio),
            // Interpolating elsewhere costs what the plain input does.
            (Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset, &[input, ..]) => {
                self.b.load(input, ty, Space::Private, 1)
            }
            _ => {
                let name = namesake(op).map_or_else(|| format!("{op:?}").to_lowercase(), str::to_owned);
                let signed = matches!(op, Glsl::SAbs | Glsl::SMin | Glsl::SMax | Glsl::SClamp);
                self.builtin_of(&name, inst.rest(4), signed, ty)?
            }
        }])
    }

    fn packed_fractions(&mut self, value: Value, ty: Type, holder: Scalar, signed: bool, one: f32) -> Value {
        if ty.is_vector() {
            let parts = self.b.bitcast(value, ty.with_scalar(holder));
            let (numbers, unit) = (self.b.cast(parts, ty.scalar, signed), self.float(ty, one.recip()));
            return self.b.binary(Binary::FloatMul, numbers, unit);
        }
        let floats = self.b.type_of(value);
        let [low, high, one] = [if signed { -1.0 } else { 0.0 }, 1.0, one].map(|bound| self.float(floats, bound));
        let clamped = self.maths(Math::Clamp, &[value, low, high]);
        let scaled = self.b.binary(Binary::FloatMul, clamped, one);
        let rounding = Conversion { rounding: Some(Rounding::NearestEven), ..Conversion::cast(signed) };
        let parts = self.b.push(ir::Op::Convert(rounding), &[scaled], floats.with_scalar(holder));
        self.b.bitcast(parts, ty)
    }

    fn refract(&mut self, incident: Value, normal: Value, ratio: Value) -> Value {
        use Binary::{FloatAdd, FloatMul, FloatSub};
        let ty = self.b.type_of(incident);
        let (ratio, cosine, one) =
            (self.b.cast(ratio, ty.scalar, true), self.dot(normal, incident), self.float(ty.element(), 1.0));
        let [cosine_squared, ratio_squared] = [cosine, ratio].map(|x| self.b.binary(FloatMul, x, x));
        let sine_squared = self.b.binary(FloatSub, one, cosine_squared);
        let bent = self.b.binary(FloatMul, ratio_squared, sine_squared);
        let rest = self.b.binary(FloatSub, one, bent);
        let (root, along) = (self.maths(Math::Sqrt, &[rest]), self.b.binary(FloatMul, ratio, cosine));
        let depth = self.b.binary(FloatAdd, along, root);
        let (onward, inward) = (self.scale(incident, ratio), self.scale(normal, depth));
        let (refracted, zero) = (self.b.binary(FloatSub, onward, inward), self.b.constant(ty, 0));
        let is_reflected = self.b.compare_with(Predicate::FloatLess, rest, 0);
        self.b.select(is_reflected, zero, refracted)
    }
}
