//! Lowers the instructions that compute one scalar or vector from others.

use super::function::Lowering;
use crate::spirv::binary::Instruction;
use crate::spirv::error::{Result, invalid};
use kernlens_ir::builtin::{Builtin, Class, Geometric, Integer, Math};
use kernlens_ir::{self as ir, Binary, Conversion, Predicate, Rounding, Scalar, Type, Value};
use spirv::{Decoration, FPRoundingMode, Op};

/// Also gives the suffix that OpenCL C has for it.
pub fn rounding(mode: u32) -> Result<(Rounding, &'static str)> {
    Ok(match FPRoundingMode::from_u32(mode).ok_or_else(|| invalid(format!("{mode} is no rounding mode")))? {
        FPRoundingMode::RTE => (Rounding::NearestEven, "_rte"),
        FPRoundingMode::RTZ => (Rounding::TowardZero, "_rtz"),
        FPRoundingMode::RTP => (Rounding::Up, "_rtp"),
        FPRoundingMode::RTN => (Rounding::Down, "_rtn"),
    })
}

fn binary(op: Op, is_checked: bool) -> Option<Binary> {
    Some(match op {
        Op::IAdd if is_checked => Binary::SignedAdd,
        Op::ISub | Op::SNegate if is_checked => Binary::SignedSub,
        Op::IMul if is_checked => Binary::SignedMul,
        Op::IAdd => Binary::Add,
        Op::ISub | Op::SNegate => Binary::Sub,
        Op::IMul => Binary::Mul,
        Op::SDiv => Binary::SignedDiv,
        Op::SRem => Binary::SignedRem,
        Op::UDiv => Binary::UnsignedDiv,
        Op::UMod => Binary::UnsignedRem,
        Op::BitwiseAnd | Op::LogicalAnd => Binary::And,
        Op::BitwiseOr | Op::LogicalOr => Binary::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Binary::Xor,
        Op::ShiftLeftLogical => Binary::ShiftLeft,
        Op::ShiftRightLogical => Binary::UnsignedShiftRight,
        Op::ShiftRightArithmetic => Binary::SignedShiftRight,
        Op::FAdd => Binary::FloatAdd,
        Op::FSub => Binary::FloatSub,
        Op::FMul | Op::VectorTimesScalar => Binary::FloatMul,
        Op::FDiv => Binary::FloatDiv,
        _ => return None,
    })
}

/// The predicate, whether the operands are swapped, and whether the result is negated.
fn comparison(op: Op) -> Option<(Predicate, bool, bool)> {
    use Predicate::*;
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => (Equal, false, false),
        Op::INotEqual | Op::PtrNotEqual => (NotEqual, false, false),
        Op::ULessThan | Op::UGreaterThan => (UnsignedLess, op == Op::UGreaterThan, false),
        Op::ULessThanEqual | Op::UGreaterThanEqual => (UnsignedLessOrEqual, op == Op::UGreaterThanEqual, false),
        Op::SLessThan | Op::SGreaterThan => (SignedLess, op == Op::SGreaterThan, false),
        Op::SLessThanEqual | Op::SGreaterThanEqual => (SignedLessOrEqual, op == Op::SGreaterThanEqual, false),
        Op::FOrdEqual => (FloatEqual, false, false),
        Op::FUnordNotEqual => (FloatNotEqual, false, false),
        Op::FOrdLessThan | Op::FOrdGreaterThan => (FloatLess, op == Op::FOrdGreaterThan, false),
        Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual => (FloatLessOrEqual, op == Op::FOrdGreaterThanEqual, false),
        Op::FUnordGreaterThanEqual | Op::FUnordLessThanEqual => (FloatLess, op == Op::FUnordLessThanEqual, true),
        Op::FUnordGreaterThan | Op::FUnordLessThan => (FloatLessOrEqual, op == Op::FUnordLessThan, true),
        Op::FOrdNotEqual | Op::LessOrGreater | Op::FUnordEqual => (FloatLessOrGreater, false, op == Op::FUnordEqual),
        Op::Unordered | Op::Ordered => (FloatUnordered, false, op == Op::Ordered),
        _ => return None,
    })
}

/// Whether the operand is signed, and whether the result is.
fn signs(op: Op) -> Option<(bool, bool)> {
    Some(match op {
        Op::ConvertFToS | Op::ConvertSToF | Op::SConvert | Op::FConvert => (true, true),
        Op::ConvertFToU | Op::ConvertUToF | Op::UConvert => (false, false),
        Op::SatConvertSToU => (true, false),
        Op::SatConvertUToS => (false, true),
        _ => return None,
    })
}

fn builtin(op: Op) -> Option<Builtin> {
    let integer = |function| Builtin::Integer { function, signed: false };
    Some(match op {
        Op::FNegate => Builtin::Math(Math::Negate),
        Op::FRem => Builtin::Math(Math::Fmod),
        Op::FmaKHR => Builtin::Math(Math::Fma),
        Op::Dot => Builtin::Geometric(Geometric::Dot),
        Op::IsNan => Builtin::Class(Class::Isnan),
        Op::IsInf => Builtin::Class(Class::Isinf),
        Op::IsFinite => Builtin::Class(Class::Isfinite),
        Op::IsNormal => Builtin::Class(Class::Isnormal),
        Op::SignBitSet => Builtin::Class(Class::Signbit),
        Op::BitReverse => integer(Integer::BitReverse),
        Op::BitFieldInsert => integer(Integer::BitfieldInsert),
        Op::BitFieldSExtract => integer(Integer::BitfieldExtractSigned),
        Op::BitFieldUExtract => integer(Integer::BitfieldExtractUnsigned),
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    pub fn arithmetic(&mut self, inst: Instruction<'a>) -> Result<Option<Value>> {
        let (op, annotations) = (inst.op, &self.tables.annotations);
        let has = |decoration| inst.word(1).is_ok_and(|id| annotations.has(id, decoration));
        if let Some(binary) = binary(op, self.checks_overflow && has(Decoration::NoSignedWrap)) {
            let (ty, [a]) = (self.result_type(inst)?, self.operands(inst)?);
            let [a, b] = if op == Op::SNegate { [self.b.constant(ty, 0), a] } else { self.operands(inst)? };
            let b = match binary {
                Binary::ShiftLeft | Binary::UnsignedShiftRight | Binary::SignedShiftRight => {
                    self.b.cast(b, ty.scalar, false)
                }
                _ if op == Op::VectorTimesScalar => self.b.splat(b, ty.components),
                _ => b,
            };
            return Ok(Some(self.b.binary(binary, a, b)));
        }
        if let Some((predicate, swapped, negated)) = comparison(op) {
            let [a, b] = self.operands(inst)?;
            let result = if swapped { self.b.compare(predicate, b, a) } else { self.b.compare(predicate, a, b) };
            return Ok(Some(if negated { self.b.not(result) } else { result }));
        }
        if let Some((from_signed, to_signed)) = signs(op) {
            let ([value], ty) = (self.operands(inst)?, self.result_type(inst)?);
            let mode = annotations.number(inst.word(1)?, Decoration::FPRoundingMode).map(rounding).transpose()?;
            let saturate = from_signed != to_signed || has(Decoration::SaturatedConversion);
            let conversion = Conversion { from_signed, to_signed, saturate, rounding: mode.map(|(mode, _)| mode) };
            return Ok(Some(self.b.push(ir::Op::Convert(conversion), &[value], ty)));
        }
        if let Some(builtin) = builtin(op) {
            let (ty, args) = (self.result_type(inst)?, self.all(inst.rest(2))?);
            let args: Vec<_> = args.into_iter().map(|arg| self.b.splat(arg, ty.components)).collect();
            return Ok(Some(self.b.builtin(builtin, &args, ty)));
        }
        Ok(Some(match op {
            Op::Not | Op::LogicalNot => self.operands(inst).map(|[value]| self.b.not(value))?,
            Op::Any | Op::All => {
                let ([vector], join) = (self.operands(inst)?, if op == Op::Any { Binary::Or } else { Binary::And });
                // clang 22 passes on the integers of `any` and `all`, of which OpenCL C tests the top bit.
                let is_boolean = self.b.type_of(vector).scalar == Scalar::Bool;
                let vector = if is_boolean { vector } else { self.b.compare_with(Predicate::SignedLess, vector, 0) };
                self.b.components(vector).into_iter().reduce(|a, b| self.b.binary(join, a, b)).unwrap_or(vector)
            }
            Op::BitCount => {
                let ([value], count) =
                    (self.operands(inst)?, Builtin::Integer { function: Integer::Popcount, signed: false });
                let count = self.b.builtin(count, &[value], self.b.type_of(value));
                self.b.cast(count, self.result_type(inst)?.scalar, false)
            }
            Op::SMod | Op::FMod => self.operands(inst).map(|[a, b]| self.modulo(a, b))?,
            Op::ConvertPtrToU | Op::ConvertUToPtr => {
                let [value] = self.operands(inst)?;
                self.b.coerce(value, self.result_type(inst)?)
            }
            Op::Bitcast => self.bitcast(inst)?,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.dot_product(inst)?
            }
            _ => return Ok(None),
        }))
    }

    /// The remainder with the sign of the divisor.
    fn modulo(&mut self, dividend: Value, divisor: Value) -> Value {
        let (ty, b) = (self.b.type_of(dividend), &mut self.b);
        let (rest, unequal, less, add) = match ty.scalar.is_float() {
            true => {
                let rest = b.builtin(Builtin::Math(Math::Fmod), &[dividend, divisor], ty);
                (rest, Predicate::FloatLessOrGreater, Predicate::FloatLess, Binary::FloatAdd)
            }
            false => (
                b.binary(Binary::SignedRem, dividend, divisor),
                Predicate::NotEqual,
                Predicate::SignedLess,
                Binary::Add,
            ),
        };
        let [rest_below, divisor_below] = [rest, divisor].map(|value| b.compare_with(less, value, 0));
        let (differs, is_left) = (b.binary(Binary::Xor, rest_below, divisor_below), b.compare_with(unequal, rest, 0));
        let (needs_step, stepped) = (b.binary(Binary::And, differs, is_left), b.binary(add, rest, divisor));
        let result = b.select(needs_step, stepped, rest);
        if ty.scalar.is_float() { b.builtin(Builtin::Math(Math::Copysign), &[result, divisor], ty) } else { result }
    }

    fn bitcast(&mut self, inst: Instruction) -> Result<Value> {
        let ([value], ty) = (self.operands(inst)?, self.result_type(inst)?);
        Ok(match (self.b.type_of(value).scalar, ty.scalar) {
            (Scalar::Ptr, Scalar::Ptr) => value,
            (Scalar::Ptr, _) => {
                let bits = self.b.coerce(value, Type::I64);
                self.b.bitcast(bits, ty)
            }
            (_, Scalar::Ptr) => {
                let bits = self.b.bitcast(value, Type::I64);
                self.b.coerce(bits, ty)
            }
            _ => self.b.bitcast(value, ty),
        })
    }

    fn dot_product(&mut self, inst: Instruction) -> Result<Value> {
        let signs = match inst.op {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::UDot | Op::UDotAccSat => [false, false],
            _ => [true, false],
        };
        let bytes = Type::vector(Scalar::I8, 4);
        let mut args: Vec<_> = self.operands::<2>(inst)?.into();
        for arg in &mut args {
            *arg = if self.b.type_of(*arg).is_vector() { *arg } else { self.b.bitcast(*arg, bytes) };
        }
        let accumulates = !matches!(inst.op, Op::SDot | Op::UDot | Op::SUDot);
        if accumulates {
            args.push(self.value(inst.word(4)?)?);
        }
        let params = signs.map(|signed| crate::builtins::Param { signed, ..crate::builtins::Param::UNKNOWN });
        self.builtin(if accumulates { "dot_acc_sat" } else { "dot" }, &params, &args, self.result_type(inst)?)
    }
}
