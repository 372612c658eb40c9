//! Finds the values that are the same for a whole launch or draw, which a driver can work out before it starts.

use crate::effects::is_pure;
use kernlens_ir::builtin::{Builtin, Query};
use kernlens_ir::shader::ShaderOp;
use kernlens_ir::{Cfg, Function, Op, SecondaryMap, Value};

/// A block's parameter never counts, since its value depends on the path.
pub fn uniform_values(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut is_uniform = SecondaryMap::new();
    function.params().iter().for_each(|&param| is_uniform[param] = true);
    for &value in cfg.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        let inst = &function.insts[value];
        let varies = match inst.op {
            Op::Builtin(Builtin::Query(query)) => matches!(
                query,
                Query::GlobalId
                    | Query::LocalId
                    | Query::GroupId
                    | Query::GlobalLinearId
                    | Query::LocalLinearId
                    | Query::SubGroupId
                    | Query::SubGroupLocalId
            ),
            Op::Shader(ShaderOp::Input(_)) => true,
            _ => !is_pure(inst),
        };
        is_uniform[value] = !varies && inst.args.iter().all(|&arg| is_uniform[arg]);
    }
    is_uniform
}
