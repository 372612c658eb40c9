//! What a module says before its types: entry points, names, strings and decorations.

use super::binary::{Id, Instruction};
use super::error::{Result, invalid};
use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, LinkageType, Op};

/// No valid module comes near it, and it keeps look-ups and decoration groups linear.
const MAX_DECORATIONS: usize = 256;

pub struct EntryPoint<'a> {
    pub inst: Instruction<'a>,
    pub model: ExecutionModel,
    pub function: Id,
    pub name: String,
}

/// What is decorated: an id, or one member of it.
type Target = (Id, Option<u32>);

#[derive(Default)]
pub struct Annotations<'a> {
    pub memory_model: Option<Instruction<'a>>,
    pub entry_points: Vec<EntryPoint<'a>>,
    /// The language and version of `OpSource`.
    pub source: Option<(u32, u32)>,
    /// By the string that names a file, the text that the module holds for it.
    pub source_texts: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The names of the extended instruction sets.
    pub sets: FxHashMap<Id, String>,
    modes: FxHashMap<(Id, u32), &'a [u32]>,
    names: FxHashMap<Target, String>,
    /// Each instruction is cut down to the decoration and its operands.
    decorations: FxHashMap<Target, Vec<Instruction<'a>>>,
    last_source: Option<Id>,
}

impl<'a> Annotations<'a> {
    /// Returns whether the instruction is one of these.
    pub fn take(&mut self, inst: Instruction<'a>) -> Result<bool> {
        let text = |start| inst.string(start).map(|(text, _)| text);
        let from = |start| inst.word(start).map(|_| Instruction { operands: inst.rest(start), ..inst });
        match inst.op {
            Op::MemoryModel => self.memory_model = Some(inst),
            Op::EntryPoint => {
                let model = inst.choice(0, ExecutionModel::from_u32)?;
                self.names.insert((inst.word(1)?, None), text(2)?);
                self.entry_points.push(EntryPoint { inst, model, function: inst.word(1)?, name: text(2)? });
            }
            Op::ExecutionMode | Op::ExecutionModeId => _ = self.modes.insert(inst.words::<2>()?.into(), inst.rest(2)),
            Op::Source => {
                self.source = Some(inst.words::<2>()?.into());
                if let &[_, _, file, _, ..] = inst.operands {
                    self.source_texts.insert(file, text(3)?);
                    self.last_source = Some(file);
                }
            }
            Op::SourceContinued => {
                if let Some(start) = self.last_source.and_then(|file| self.source_texts.get_mut(&file)) {
                    start.push_str(&text(0)?);
                }
            }
            Op::String => _ = self.strings.insert(inst.word(0)?, text(1)?),
            Op::ExtInstImport => _ = self.sets.insert(inst.word(0)?, text(1)?),
            Op::Name => _ = self.names.insert((inst.word(0)?, None), text(1)?),
            Op::MemberName => _ = self.names.insert((inst.word(0)?, Some(inst.word(1)?)), text(2)?),
            Op::Decorate | Op::DecorateId => self.decorate((inst.word(0)?, None), &[from(1)?])?,
            Op::MemberDecorate => self.decorate((inst.word(0)?, Some(inst.word(1)?)), &[from(2)?])?,
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = self.decorations.get(&(inst.word(0)?, None)).cloned().unwrap_or_default();
                for target in inst.rest(1).chunks_exact(if inst.op == Op::GroupDecorate { 1 } else { 2 }) {
                    self.decorate((target[0], target.get(1).copied()), &group)?;
                }
            }
            Op::Nop | Op::Capability | Op::Extension | Op::SourceExtension | Op::ModuleProcessed => {}
            Op::DecorationGroup | Op::DecorateString | Op::MemberDecorateString => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, target: Target, decorations: &[Instruction<'a>]) -> Result<()> {
        let known = self.decorations.entry(target).or_default();
        known.extend(decorations);
        if known.len() > MAX_DECORATIONS {
            return Err(invalid(format!("%{} has more than the limit of {MAX_DECORATIONS} decorations", target.0)));
        }
        Ok(())
    }

    fn all(&self, target: Target, decoration: Decoration) -> impl Iterator<Item = Instruction<'a>> {
        let all = self.decorations.get(&target).into_iter().flatten();
        all.filter(move |inst| inst.operands[0] == decoration as u32)
            .map(|&inst| Instruction { operands: inst.rest(1), ..inst })
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all((id, None), decoration).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn number(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.all((id, None), decoration).next()?.word(0).ok()
    }

    pub fn member_has(&self, id: Id, member: u32, decoration: Decoration) -> bool {
        self.all((id, Some(member)), decoration).next().is_some()
    }

    pub fn member_number(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.all((id, Some(member)), decoration).next()?.word(0).ok()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all((parameter, None), Decoration::FuncParamAttr).any(|inst| inst.operands == [attribute as u32])
    }

    /// The name that the linker knows, and how it is linked.
    pub fn linkage(&self, id: Id) -> Option<(String, LinkageType)> {
        let inst = self.all((id, None), Decoration::LinkageAttributes).next()?;
        let (name, end) = inst.string(0).ok()?;
        Some((name, LinkageType::from_u32(inst.word(end).ok()?)?))
    }

    /// Empty if there is none.
    pub fn name(&self, id: Id) -> &str {
        self.names.get(&(id, None)).map_or("", String::as_str)
    }

    pub fn member_name(&self, id: Id, member: u32) -> &str {
        self.names.get(&(id, Some(member))).map_or("", String::as_str)
    }

    /// The operands of an entry point's execution mode.
    pub fn mode(&self, function: Id, mode: ExecutionMode) -> Option<&'a [u32]> {
        self.modes.get(&(function, mode as u32)).copied()
    }
}
