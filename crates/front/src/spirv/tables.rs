//! One pass over a module that fills the tables and finds its variables and functions. It suits any execution model.

use super::Specialisation;
use super::annotations::Annotations;
use super::binary::{Binary, Id, Instruction};
use super::constants::Constants;
use super::error::{Result, invalid, lack, require};
use super::types::Types;
use rustc_hash::FxHashMap;
use spirv::Op;

#[derive(Default)]
pub struct Tables<'a> {
    /// The tool that wrote it, and its version.
    pub generator: (u32, u32),
    pub annotations: Annotations<'a>,
    pub types: Types<'a>,
    pub constants: Constants,
    /// Each `OpVariable` outside a function, after the `OpLine` that applies to it.
    pub variables: Vec<(Option<Instruction<'a>>, Instruction<'a>)>,
    pub functions: Vec<FunctionText<'a>>,
    /// The place of each in `functions`.
    pub function_indices: FxHashMap<Id, usize>,
    /// The instructions of the sets that hold debug information, wherever they stand.
    pub debug: Vec<Instruction<'a>>,
}

pub struct FunctionText<'a> {
    pub id: Id,
    pub inst: Instruction<'a>,
    pub result: Id,
    /// The type and id of each.
    pub params: Vec<[Id; 2]>,
    /// Each starts with its `OpLabel`. A function that is only declared has none.
    pub blocks: Vec<Vec<Instruction<'a>>>,
}

impl<'a> FunctionText<'a> {
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.blocks.iter().flatten().copied()
    }
}

#[derive(Default)]
struct Progress<'a> {
    open: Option<FunctionText<'a>>,
    line: Option<Instruction<'a>>,
}

impl<'a> Tables<'a> {
    pub fn read(binary: &'a Binary, specialisation: &Specialisation) -> Result<Self> {
        let (mut tables, mut progress) =
            (Self { generator: binary.generator(), ..Self::default() }, Progress::default());
        for inst in binary.instructions()? {
            tables.take(inst, &mut progress, specialisation).map_err(|error| error.at(inst))?;
        }
        let is_defined = |id| tables.function(id).is_ok_and(|function| !function.blocks.is_empty());
        let missing = tables.annotations.entry_points.iter().find(|entry| !is_defined(entry.function));
        let reason = match (progress.open, missing, tables.annotations.memory_model) {
            (Some(_), ..) => "it is truncated within a function".into(),
            (_, Some(entry), _) => format!("it ends without the code of `{}`, so it may be truncated", entry.name),
            (.., None) => "it has no OpMemoryModel, so it may be truncated".into(),
            _ => return Ok(tables),
        };
        Err(invalid(reason).at_word(binary.word_count()))
    }

    fn take(
        &mut self,
        inst: Instruction<'a>,
        progress: &mut Progress<'a>,
        specialisation: &Specialisation,
    ) -> Result<()> {
        if self.set_of(inst).is_some_and(|set| set.contains("DebugInfo") || set == "SPIRV.debug") {
            inst.word(3)?;
            self.debug.push(inst);
        }
        if let Some(function) = &mut progress.open {
            match (inst.op, function.blocks.last_mut()) {
                (Op::FunctionEnd, _) => self.functions.extend(progress.open.take()),
                (Op::Label, _) => function.blocks.push(vec![inst]),
                (Op::Function, _) => return Err(invalid("a function starts within another")),
                (_, Some(block)) => block.push(inst),
                (Op::FunctionParameter, None) => function.params.push(inst.words()?),
                (Op::Line | Op::NoLine | Op::ExtInst, None) => {}
                _ => return Err(invalid("the instruction stands in no block")),
            }
            return Ok(());
        }
        match inst.op {
            _ if self.annotations.take(inst)? => {}
            Op::Line | Op::NoLine => progress.line = Some(inst).filter(|_| inst.op == Op::Line),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
            Op::Function => {
                let [result, id, _, _] = inst.words()?;
                let earlier = self.function_indices.insert(id, self.functions.len());
                require(earlier.is_none(), "the id of the result is not free")?;
                progress.open = Some(FunctionText { id, inst, result, params: Vec::new(), blocks: Vec::new() });
            }
            op if op.is_type() || op == Op::TypeForwardPointer => {
                self.types.declare(inst, &self.annotations, |length| self.constants.integer(length))?;
            }
            op if op.is_constant() || matches!(op, Op::Undef | Op::Variable) => {
                self.constants.declare(inst, &self.types, &self.annotations, specialisation)?;
                self.variables.extend((op == Op::Variable).then_some((progress.line, inst)));
            }
            op if op as u32 > Op::PtrDiff as u32 => return Err(lack(format!("the instruction Op{op:?}"))),
            _ => return Err(invalid("the instruction stands in no function")),
        }
        Ok(())
    }

    /// The name of the set that an extended instruction is from.
    pub fn set_of(&self, inst: Instruction) -> Option<&str> {
        let is_extended = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        self.annotations.sets.get(inst.operands.get(2).filter(|_| is_extended)?).map(String::as_str)
    }

    pub fn function(&self, id: Id) -> Result<&FunctionText<'a>> {
        let found = self.function_indices.get(&id).and_then(|&index| self.functions.get(index));
        found.ok_or_else(|| invalid(format!("%{id} is no function")))
    }

    /// The name that the linker knows, or else the one for debuggers. Empty if there is neither.
    pub fn symbol(&self, id: Id) -> String {
        self.annotations.linkage(id).map_or_else(|| self.annotations.name(id).to_owned(), |(name, _)| name)
    }
}
