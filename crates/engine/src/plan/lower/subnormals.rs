//! Arithmetic in which subnormal `float`s and `double`s are zero, as x86's control register can ask.

use super::{Lowering, Parts, maths};
use crate::Error;
use kernlens_ir::builtin::{Builtin, Math};
use kernlens_ir::{Inst, Op, Scalar};

impl Lowering<'_> {
    pub(super) fn inst_with_flushing(&mut self, inst: &Inst) -> Result<Parts, Error> {
        let assumptions = self.variant.assumptions;
        let (reads, rounds) = match inst.op {
            _ if !assumptions.flushes_operands && !assumptions.flushes_results => (false, false),
            Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Builtin(Builtin::Geometric(_)) => (true, true),
            // These only move bits.
            Op::Builtin(Builtin::Math(Math::Negate | Math::Fabs | Math::Copysign | Math::Nextafter)) => (false, false),
            Op::Builtin(Builtin::Math(function)) => (true, maths::can_raise(function)),
            _ => (false, false),
        };
        let mut originals = Vec::new();
        for &arg in inst.args.iter().filter(|_| reads && assumptions.flushes_operands) {
            let flushed = self.flush(self.parts[arg].clone(), self.function.type_of(arg).scalar);
            originals.push((arg, std::mem::replace(&mut self.parts[arg], flushed)));
        }
        let mut parts = self.inst(inst)?;
        if rounds && assumptions.flushes_results {
            parts = self.flush(parts, inst.ty.scalar);
        }
        if self.variant.checks_floats {
            self.check_floats(inst, &parts);
        }
        originals.into_iter().rev().for_each(|(arg, original)| self.parts[arg] = original);
        Ok(parts)
    }

    fn flush(&mut self, parts: Parts, scalar: Scalar) -> Parts {
        match scalar {
            Scalar::F32 | Scalar::F64 => parts.into_iter().map(|x| maths::flush(&mut self.e, scalar, x)).collect(),
            _ => parts,
        }
    }
}
