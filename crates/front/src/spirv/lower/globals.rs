//! Variables outside private memory, and the bytes that they start with.

use super::Unit;
use crate::spirv::binary::{Id, Instruction};
use crate::spirv::constants::Constant;
use crate::spirv::error::{Result, invalid, require};
use crate::spirv::types;
use kernlens_ir::{Global, GlobalId, Position, Relocation, Space, Variable};
use spirv::{Decoration, LinkageType};

/// For all variables together, not counting zeros at the end of each. Nested constants can stand for far more.
pub const MAX_INITIAL_BYTES: u64 = 1 << 26;

impl Unit<'_> {
    pub fn declare_global(&mut self, line: Option<Instruction>, inst: Instruction) -> Result<()> {
        let (tables, [pointer_type, id]) = (self.tables, inst.words()?);
        let (class, ty) = tables.types.pointer(pointer_type)?;
        let symbol = tables.symbol(id);
        if tables.annotations.has(id, Decoration::BuiltIn) && self.interface.is_none() {
            return Ok(());
        }
        let linkage = tables.annotations.linkage(id);
        let mut global = self.constant_global(ty, inst.operands.get(3).copied())?;
        // clang calls a kernel's variable `kernel.name`, and its own constants `.str` or `__const.kernel.name`.
        let is_own = linkage.is_none() && (symbol.starts_with('.') || symbol.starts_with("__"));
        global.variable.name = if is_own { "" } else { symbol.rsplit('.').next().unwrap_or_default() }.into();
        global.variable.position = line.and_then(|line| self.debug.line(line)).unwrap_or(Position::UNKNOWN);
        if let Some(described) = self.debug.description(id).and_then(|node| self.debug.variable(node)) {
            global.variable = Variable { ty: described.ty.or(global.variable.ty), ..described };
        }
        global.space = match types::space(class) {
            Space::Private | Space::Generic => Space::Global,
            space => space,
        };
        global.read_only = global.space == Space::Constant || tables.annotations.has(id, Decoration::Constant);
        // C++ names it when it registers a destructor, which is never run.
        global.is_defined = linkage.is_none_or(|(_, kind)| kind != LinkageType::Import) || symbol == "__dso_handle";
        self.place_shader_variable(&mut global, id, class, ty);
        self.globals.insert(id, self.module.globals.push(global));
        Ok(())
    }

    /// A variable that holds a constant, for one that is too large for registers.
    pub fn holder(&mut self, ty: Id, constant: Id) -> Result<GlobalId> {
        if !self.globals.contains_key(&constant) {
            let global = self.constant_global(ty, Some(constant))?;
            self.globals.insert(constant, self.module.globals.push(global));
        }
        Ok(self.globals[&constant])
    }

    pub fn global(&self, variable: Id) -> Result<GlobalId> {
        self.globals.get(&variable).copied().ok_or_else(|| invalid(format!("%{variable} has no constant address")))
    }

    fn constant_global(&mut self, ty: Id, initialiser: Option<Id>) -> Result<Global> {
        let mut global = Global {
            variable: Variable::temporary(self.debug.layout_type(ty)),
            space: Space::Constant,
            size: self.tables.types.size(ty)?,
            read_only: true,
            is_defined: true,
            initial: Vec::new(),
            relocations: Vec::new(),
        };
        if let Some(initialiser) = initialiser {
            let (given, constant) = self.tables.constants.get(initialiser)?;
            require(self.tables.types.size(given)? == global.size, "the initialiser has the wrong type")?;
            self.write(&mut global, 0, given, constant)?;
        }
        Ok(global)
    }

    fn write(&mut self, global: &mut Global, offset: u64, ty: Id, constant: &Constant) -> Result<()> {
        let types = &self.tables.types;
        let bits = match *constant {
            Constant::Undefined | Constant::Zero => return Ok(()),
            Constant::Composite(ref parts) => {
                self.spend(parts.len() as u64 / 2 + 1)?;
                return parts.iter().zip(0..types.part_count(ty)?).try_for_each(|(constant, index)| {
                    let (start, part) = types.part(ty, index)?;
                    self.write(global, offset + start, part, constant)
                });
            }
            Constant::Bits(bits) => bits,
            Constant::Address(variable, bits) => {
                require(types.size(ty)? == 8, "an address is stored in too few bytes")?;
                global.relocations.push(Relocation { offset, target: self.global(variable)? });
                bits
            }
        };
        let (start, size) = (offset as usize, types.lower(ty)?.scalar.bytes() as usize);
        self.spend((start + size).saturating_sub(global.initial.len()) as u64)?;
        global.initial.resize(global.initial.len().max(start + size), 0);
        global.initial[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }

    fn spend(&mut self, amount: u64) -> Result<()> {
        let limit = || invalid(format!("initialisers hold more than the limit of {} MiB", MAX_INITIAL_BYTES >> 20));
        self.initialiser_budget = self.initialiser_budget.checked_sub(amount).ok_or_else(limit)?;
        Ok(())
    }
}
