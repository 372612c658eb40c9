//! Lowers calls: of the module's functions, of imported built-ins and of `OpenCL.std`.

use super::addresses::Purpose;
use super::arithmetic::rounding;
use super::function::{Lowering, signature};
use crate::builtins::{self, Call, Mangled, Param};
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, invalid, lack, require};
use kernlens_ir::{self as ir, FunctionId, Space, Type, Value};
use spirv::{Op, OpenclStd100Op as Std};

impl<'a> Lowering<'a, '_> {
    pub fn call(&mut self, inst: Instruction<'a>) -> Result<Option<Vec<Value>>> {
        Ok(Some(match (inst.op, self.tables.set_of(inst)) {
            (Op::FunctionCall, _) => self.call_function(inst)?,
            (Op::ExtInst, Some("OpenCL.std")) => vec![self.standard(inst)?],
            (Op::ExtInst, Some(set)) => return Err(lack(format!("the extended instruction set `{set}`"))),
            (Op::ExtInst, None) => return Err(invalid(format!("%{} is no extended instruction set", inst.word(2)?))),
            _ => return Ok(None),
        }))
    }

    /// Lowers one of OpenCL C's functions. One with no result gives any value.
    pub fn builtin(&mut self, name: &str, params: &[Param], args: &[Value], ty: Type) -> Result<Value> {
        let found = self.try_builtin(&Mangled { name, params: params.to_vec() }, args, ty, None);
        found.ok_or_else(|| invalid(format!("its operands do not suit `{name}`")))
    }

    pub fn try_builtin(
        &mut self,
        mangled: &Mangled,
        args: &[Value],
        ty: Type,
        kernel: Option<FunctionId>,
    ) -> Option<Value> {
        let result = builtins::lower(&mut self.b, &Call { mangled, args, ty, kernel })?;
        Some(match result {
            Some(value) => self.b.coerce(value, ty),
            None => self.b.int(0),
        })
    }

    /// Like [`Self::builtin`], with what a mangled name would say taken from the operands.
    pub fn builtin_of(&mut self, name: &str, ids: &[Id], signed: bool, ty: Type) -> Result<Value> {
        let params = ids.iter().map(|&id| self.param(id, signed)).collect::<Result<Vec<_>>>()?;
        let args = self.all(ids)?;
        self.builtin(name, &params, &args, ty)
    }

    pub fn param(&self, id: Id, signed: bool) -> Result<Param<'static>> {
        let ty = self.types.lower(self.pointee(id).or_else(|_| self.type_of(id))?).unwrap_or(Type::VOID);
        Ok(Param { ty, signed, space: self.space(id).unwrap_or(Space::Private), ..Param::UNKNOWN })
    }

    fn call_function(&mut self, inst: Instruction) -> Result<Vec<Value>> {
        let [result, _, id] = inst.words()?;
        let (callee, symbol) = (self.tables.function(id)?, self.tables.symbol(id));
        let mangled = Mangled::parse(&symbol).unwrap_or(Mangled { name: &symbol, params: Vec::new() });
        let is_imported = callee.blocks.is_empty();
        let mut args = Vec::new();
        for &arg in inst.rest(3) {
            args.push(if self.types.is_aggregate(self.type_of(arg)?) {
                self.spill(arg)?
            } else if is_imported && args.is_empty() && mangled.name.starts_with("atom") {
                self.address(arg, Purpose::Write)?
            } else {
                self.value(arg)?
            });
        }
        let returned =
            self.types.is_aggregate(result).then(|| self.types.size(result).map(|size| self.temporary(size)));
        let (returned, (params, ty)) = (returned.transpose()?, signature(self.types, callee)?);
        args.extend(returned);
        if is_imported && let Some(value) = self.try_builtin(&mangled, &args, ty, None) {
            return Ok(vec![value]);
        }
        if is_imported && builtins::is_reserved(mangled.name) {
            return Err(lack(format!("the built-in function `{}`", mangled.name)));
        }
        let agrees = params.into_iter().eq(args.iter().map(|&arg| self.b.type_of(arg)));
        require(agrees, "the arguments do not match the parameters of the function")?;
        let value = self.b.push(ir::Op::Call(self.unit.function_id(id)?), &args, ty);
        returned.map_or(Ok(vec![value]), |address| self.load_parts(address, result, Space::Private, 1, false))
    }

    /// The instructions have the names of OpenCL C's functions, but for signs, widths and rounding modes.
    fn standard(&mut self, inst: Instruction) -> Result<Value> {
        let (op, ty, operands) = (inst.choice(3, Std::from_u32)?, self.result_type(inst)?, inst.rest(4));
        let listed = format!("{op:?}");
        let plain = listed.strip_prefix("s_").or(listed.strip_prefix("u_")).unwrap_or(&listed);
        let (name, ids) = match (op, operands) {
            (Std::fclamp, _) => ("clamp".into(), operands),
            (Std::fmax_common | Std::fmin_common, _) => (plain.replace("_common", ""), operands),
            (Std::vloadn | Std::vload_halfn | Std::vloada_halfn, [_, _, _]) => {
                (format!("{}{}", plain.trim_end_matches('n'), ty.components), &operands[..2])
            }
            (Std::vstoren, &[value, ..]) => {
                (format!("vstore{}", self.types.lower(self.type_of(value)?)?.components), operands)
            }
            (Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r, &[_, _, _, mode]) => {
                (plain.replace("_r", rounding(mode)?.1), &operands[..3])
            }
            _ => (plain.into(), operands),
        };
        self.builtin_of(&name, ids, listed.starts_with("s_"), ty)
    }
}
