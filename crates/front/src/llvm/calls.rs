//! Lowers calls: to the module's functions, to OpenCL's built-ins and to LLVM's intrinsics.

use super::addresses::Purpose;
use super::api::{self, ValueKind};
use super::function::{Lowering, signature};
use super::{Lack, Lowered, Origin, types};
use crate::builtins::{self, Call, Mangled};
use kernlens_ir::builtin::{Builtin, Integer, Math};
use kernlens_ir::{Binary, Builder, Conversion, FunctionId, Op, Predicate, Scalar, Terminator, Type, Value};

const IGNORED_INTRINSICS: [&str; 9] =
    ["dbg", "assume", "experimental", "invariant", "donothing", "prefetch", "sideeffect", "var", "fake"];

impl Lowering<'_> {
    pub fn call(&mut self, source: api::Value) -> Lowered<Vec<Value>> {
        let mut callee = source.callee();
        if callee.kind() == ValueKind::LLVMGlobalAliasValueKind {
            callee = callee.aliasee();
        }
        // `asm volatile("")` only holds back an optimiser.
        if callee.kind() == ValueKind::LLVMInlineAsmValueKind && callee.describe().contains(r#" "", ""#) {
            let is_tied = source.argument_count() == 1 && source.operand(0).ty() == source.ty();
            if is_tied || source.ty().kind() == api::TypeKind::LLVMVoidTypeKind {
                return if is_tied { self.parts(source.operand(0)) } else { Ok(Vec::new()) };
            }
        }
        let Some(&id) = self.unit.functions.get(&callee) else {
            return Err(Lack("inline assembly or calls through function pointers".into()));
        };
        let symbol = callee.name();
        if let Some(name) = symbol.strip_prefix("llvm.") {
            return self.intrinsic(source, name);
        }
        let ty = types::lower(source.ty())?;
        let mangled = Mangled::parse(&symbol).unwrap_or(Mangled { name: &symbol, params: Vec::new() });
        let is_declared = callee.is_declaration().is_set();
        let args = self.arguments(source, is_declared && mangled.name.starts_with("atom"))?;
        let kernel = self.kernel_among(source);
        if is_declared
            && let Some(result) = builtins::lower(&mut self.b, &Call { mangled: &mangled, args: &args, ty, kernel })
        {
            return Ok(result.map(|value| self.b.coerce(value, ty)).into_iter().collect());
        }
        if is_declared && builtins::is_reserved(mangled.name) {
            return Err(Lack(format!("the built-in function `{}`", mangled.name)));
        }
        let (params, result) = signature(callee)?;
        if result != ty || !params.into_iter().eq(args.iter().map(|&arg| self.b.type_of(arg))) {
            return Err(Lack(format!("a call that does not match the parameters of `{}`", mangled.name)));
        }
        Ok(vec![self.b.push(Op::Call(id), &args, ty)])
    }

    /// The kernel that a call passes, as `enqueue_kernel` does.
    fn kernel_among(&self, call: api::Value) -> Option<FunctionId> {
        let uncast = |value: api::Value| {
            if value.operation() == Some(api::Opcode::LLVMAddrSpaceCast) { value.operand(0) } else { value }
        };
        (0..call.argument_count()).find_map(|index| self.unit.functions.get(&uncast(call.operand(index))).copied())
    }

    fn arguments(&mut self, call: api::Value, accesses_first: bool) -> Lowered<Vec<Value>> {
        let argument = |index| match index {
            0 if accesses_first => self.address(call.operand(0), Purpose::Write),
            _ => self.value(call.operand(index)),
        };
        (0..call.argument_count()).map(argument).collect()
    }

    fn intrinsic(&mut self, source: api::Value, name: &str) -> Lowered<Vec<Value>> {
        let words: Vec<_> = name.split('.').collect();
        let align = |argument| source.argument_attribute(argument, "align").map_or(1, |align| align.number() as u32);
        match words[..] {
            [first, ..] if IGNORED_INTRINSICS.contains(&first) => {
                return Ok(types::lower(source.ty())
                    .ok()
                    .filter(|&ty| ty != Type::VOID)
                    .map(|ty| self.b.constant(ty, 0))
                    .into_iter()
                    .collect());
            }
            ["lifetime", marker, ..] => self.lifetime(source, marker == "start"),
            ["trap" | "debugtrap" | "ubsantrap"] => {
                self.b.terminate(Terminator::Unreachable);
                self.b.block = self.b.new_block();
            }
            [kind @ ("memcpy" | "memmove" | "memset"), ..] => {
                let target = self.address(source.operand(0), Purpose::Write)?;
                let from = self.address(source.operand(1), Purpose::Read)?;
                let size = self.value(source.operand(2)).map(|size| self.b.cast(size, Scalar::I64, false))?;
                let op = match kind {
                    "memset" => Op::Fill { align: align(0) },
                    _ => Op::Copy { target_align: align(0), source_align: align(1) },
                };
                self.b.push(op, &[target, from, size], Type::VOID);
            }
            // clang uses these for `__builtin_add_overflow` and its kin on operands of mixed signs.
            [operation @ ("sadd" | "ssub" | "smul"), "with", "overflow", "i33"] => {
                let (x, y) = (self.signed_value(source.operand(0))?, self.signed_value(source.operand(1))?);
                let wide = self.with_overflow(&operation[1..], true, &[x, y], Type::I64);
                let raised = self.b.binary_by(Binary::Add, wide[0], 1 << 32);
                let fits = self.b.compare_with(Predicate::UnsignedLess, raised, 1 << 33);
                let (kept, is_cut) = (self.b.binary_by(Binary::And, wide[0], (1 << 33) - 1), self.b.not(fits));
                return Ok(vec![kept, self.b.binary(Binary::Or, wide[1], is_cut)]);
            }
            _ => {
                let is_plain =
                    (0..source.argument_count()).all(|index| types::odd_width(source.operand(index).ty()).is_none());
                let args = self.arguments(source, false)?;
                let ty = types::leaves(self.unit.layout, source.ty())?.first().map_or(Type::VOID, |&(_, ty)| ty);
                let result = is_plain.then(|| self.computing_intrinsic(&words, &args, ty)).flatten();
                return result.ok_or_else(|| Lack(format!("the intrinsic `llvm.{name}`")));
            }
        }
        Ok(Vec::new())
    }

    fn computing_intrinsic(&mut self, words: &[&str], args: &[Value], ty: Type) -> Option<Vec<Value>> {
        let b = &mut self.b;
        let signed = words[0].starts_with('s') || matches!(words[0], "abs" | "fptosi");
        let mut integer =
            |function: Integer| b.builtin(Builtin::Integer { function, signed }, &args[..function.arity()], ty);
        Some(vec![match *words {
            ["expect" | "canonicalize", ..] => args[0],
            [name @ ("lround" | "llround" | "lrint" | "llrint"), ..] => {
                let function = if name.ends_with("round") { Math::Round } else { Math::Rint };
                let whole = b.builtin(Builtin::Math(function), args, b.type_of(args[0]));
                b.cast(whole, ty.scalar, true)
            }
            [name @ ("minimum" | "maximum"), ..] => {
                let function = if name == "minimum" { Math::Fmin } else { Math::Fmax };
                let [x, y] = [0, 1].map(|operand| b.compare(Predicate::FloatUnordered, args[operand], args[operand]));
                let chosen = b.builtin(Builtin::Math(function), args, ty);
                let chosen = b.select(y, args[1], chosen);
                b.select(x, args[0], chosen)
            }
            // clang is asked for these in place of plain casts.
            ["fptosi" | "fptoui", "sat", ..] => b.push(
                Op::Convert(Conversion { saturate: self.origin == Origin::Foreign, ..Conversion::cast(signed) }),
                args,
                ty,
            ),
            ["is", "fpclass", ..] => is_in_classes(b, args[0], b.function.constant(args[1])?, ty),
            ["scmp" | "ucmp", ..] => {
                let less = if signed { Predicate::SignedLess } else { Predicate::UnsignedLess };
                let [above, below] = [(1, 0), (0, 1)].map(|(x, y)| b.compare(less, args[x], args[y]));
                let [above, below] = [above, below].map(|truth| b.cast(truth, ty.scalar, false));
                b.binary(Binary::Sub, above, below)
            }
            ["is", "constant", ..] => b.constant(ty, 0),
            ["smax" | "umax", ..] => integer(Integer::Max),
            ["smin" | "umin", ..] => integer(Integer::Min),
            ["abs", ..] => integer(Integer::Abs),
            ["ctpop", ..] => integer(Integer::Popcount),
            ["ctlz", ..] => integer(Integer::Clz),
            ["cttz", ..] => integer(Integer::Ctz),
            ["bitreverse", ..] => integer(Integer::BitReverse),
            ["sadd" | "uadd", "sat", ..] => integer(Integer::AddSat),
            ["ssub" | "usub", "sat", ..] => integer(Integer::SubSat),
            [operation, "with", "overflow", ..] => return Some(self.with_overflow(&operation[1..], signed, args, ty)),
            [direction @ ("fshl" | "fshr"), ..] => self.funnel_shift(direction == "fshl", args, ty),
            ["bswap", ..] => {
                let bytes = Type::vector(Scalar::I8, ty.scalar.bytes() as u8);
                let components = b.components(args[0]);
                let swap = |value| {
                    let value = b.bitcast(value, bytes);
                    let reversed: Vec<_> = b.components(value).into_iter().rev().collect();
                    let reversed = b.build(&reversed);
                    b.bitcast(reversed, ty.element())
                };
                let swapped: Vec<_> = components.into_iter().map(swap).collect();
                self.b.build(&swapped)
            }
            ["vector", "reduce", operation, ..] => {
                let parts: Vec<_> = args.iter().flat_map(|&arg| b.components(arg)).collect();
                let op = match operation {
                    "add" => Some(Binary::Add),
                    "mul" => Some(Binary::Mul),
                    "and" => Some(Binary::And),
                    "or" => Some(Binary::Or),
                    "xor" => Some(Binary::Xor),
                    "fadd" => Some(Binary::FloatAdd),
                    "fmul" => Some(Binary::FloatMul),
                    _ => None,
                };
                parts[1..].iter().try_fold(parts[0], |total, &part| match op {
                    Some(op) => Some(self.b.binary(op, total, part)),
                    None => Some(self.computing_intrinsic(&[operation], &[total, part], ty)?[0]),
                })?
            }
            [name @ ("frexp" | "modf" | "sincos"), ..] => {
                let functions = match name {
                    "frexp" => [Math::Frexp, Math::FrexpExponent],
                    "modf" => [Math::Modf, Math::Trunc],
                    _ => [Math::Sin, Math::Cos],
                };
                let type_of = |function: Math| if function.gives_integer() { ty.with_scalar(Scalar::I32) } else { ty };
                return Some(
                    functions.map(|function| b.builtin(Builtin::Math(function), args, type_of(function))).into(),
                );
            }
            [name, ..] if ty.scalar.is_float() => {
                let name = match name {
                    "fmuladd" => "fma",
                    "minnum" | "minimumnum" => "fmin",
                    "maxnum" | "maximumnum" => "fmax",
                    "nearbyint" | "roundeven" => "rint",
                    "powi" => "pown",
                    other => other,
                };
                builtins::lower(b, &Call { mangled: &Mangled { name, params: Vec::new() }, args, ty, kernel: None })??
            }
            _ => return None,
        }])
    }

    fn with_overflow(&mut self, operation: &str, signed: bool, args: &[Value], ty: Type) -> Vec<Value> {
        let (op, function) = match operation {
            "add" => (Binary::Add, Integer::AddSat),
            "sub" => (Binary::Sub, Integer::SubSat),
            _ => (Binary::Mul, Integer::MulHi),
        };
        let wrapped = self.b.binary(op, args[0], args[1]);
        let witness = self.b.builtin(Builtin::Integer { function, signed }, args, ty);
        let expected = match (op, signed) {
            (Binary::Mul, true) => {
                let top = self.b.constant(ty, (ty.scalar.bits() - 1).into());
                self.b.binary(Binary::SignedShiftRight, wrapped, top)
            }
            (Binary::Mul, false) => self.b.constant(ty, 0),
            _ => wrapped,
        };
        vec![wrapped, self.b.compare(Predicate::NotEqual, witness, expected)]
    }

    fn funnel_shift(&mut self, left: bool, args: &[Value], ty: Type) -> Value {
        let b = &mut self.b;
        let (near, far, toward, away) = match left {
            true => (args[0], args[1], Binary::ShiftLeft, Binary::UnsignedShiftRight),
            false => (args[1], args[0], Binary::UnsignedShiftRight, Binary::ShiftLeft),
        };
        // Two steps, since a single shift by the whole width would wrap to none.
        let (one, rest) = (b.constant(ty, 1), b.not(args[2]));
        let stepped = b.binary(away, far, one);
        let (kept, brought) = (b.binary(toward, near, args[2]), b.binary(away, stepped, rest));
        b.binary(Binary::Or, kept, brought)
    }
}

/// The bits of `classes` are: two kinds of NaN, then from negative infinity through both zeros to positive infinity.
fn is_in_classes(b: &mut Builder, value: Value, classes: u64, ty: Type) -> Value {
    let float = b.type_of(value);
    let bits = b.bitcast(value, float.with_scalar(float.scalar.as_integer()));
    let sign = 1u64 << (float.scalar.bits() - 1);
    let normal = 1u64
        << match float.scalar {
            Scalar::F16 => 10,
            Scalar::F32 => 23,
            _ => 52,
        };
    let (infinity, quiet) = (sign - normal, sign - normal / 2);
    let positive = [0..1, 1..normal, normal..infinity, infinity..infinity + 1].into_iter().zip(6..).zip((2..6).rev());
    let nans = [((infinity + 1..quiet, 0), 0), ((quiet..sign, 1), 1)];
    let mut result = b.constant(ty, 0);
    for ((range, if_positive), if_negative) in positive.chain(nans) {
        for (_, sign) in
            [(if_positive, 0), (if_negative, sign)].into_iter().filter(|(class, _)| classes >> class & 1 != 0)
        {
            let within = b.binary_by(Binary::Sub, bits, range.start | sign);
            let is_within = b.compare_with(Predicate::UnsignedLess, within, range.end - range.start);
            result = b.binary(Binary::Or, result, is_within);
        }
    }
    result
}
