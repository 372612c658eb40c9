//! The text form, for people and snapshot tests.

use crate::{Edge, Function, Module, Op, Scalar, Terminator, Type, Value};
use std::fmt::{Display, Formatter, Result};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if self.is_vector() { write!(f, "{}x{}", self.scalar, self.components) } else { self.scalar.fmt(f) }
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}({})", self.target, list(&self.args))
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Jump(edge) => write!(f, "jump {edge}"),
            Self::Branch(condition, edges) => write!(f, "branch {condition}, {}", list(edges)),
            Self::Switch(value, cases, edges) => write!(f, "switch {value} [{}], {}", list(cases), list(edges)),
            Self::Return(value) => write!(f, "return {}", list(value)),
            Self::Unreachable => write!(f, "unreachable"),
        }
    }
}

impl Function {
    /// One instruction as a line of text, without its position.
    pub fn show(&self, value: Value) -> String {
        let inst = &self.insts[value];
        let op = match &inst.op {
            Op::Binary(op) => format!("{op:?}"),
            Op::Builtin(builtin) => format!("{builtin:?}"),
            Op::Load(access) => format!("Load {} align {}", access.space, access.align),
            Op::Store(access) => format!("Store {} align {}", access.space, access.align),
            op => format!("{op:?}"),
        };
        let result = if inst.ty.scalar == Scalar::Void { String::new() } else { format!("{value}: {} = ", inst.ty) };
        format!("{result}{op} {}", list(&inst.args)).trim_end().to_owned()
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(f, "{} -> {} {{", self.symbol, self.result)?;
        for (slot, data) in &self.slots {
            writeln!(f, "  {slot}: {} bytes {:?}", data.size, data.variable.name)?;
        }
        let order = if self.is_defined() { crate::Cfg::new(self).order } else { Vec::new() };
        for block in order {
            let data = &self.blocks[block];
            writeln!(f, "{block}({}):", list(data.params.iter().map(|&p| format!("{p}: {}", self.type_of(p)))))?;
            for &value in &data.insts {
                let position = self.insts[value].position;
                write!(f, "  {}", self.show(value))?;
                if position.is_known() {
                    write!(f, "  ; {}:{}", position.line, position.column)?;
                }
                writeln!(f)?;
            }
            writeln!(f, "  {}", data.terminator)?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for (id, global) in &self.globals {
            writeln!(f, "{id}: {} {} bytes {:?}", global.space, global.size, global.variable.name)?;
        }
        self.functions.iter().try_for_each(|(id, function)| write!(f, "\n{id}: {function}"))
    }
}
