//! Files, functions and variables, from `OpLine` and the sets `DebugInfo`, `OpenCL.DebugInfo.100` and
//! `NonSemantic.Shader.DebugInfo`. Producers bend these formats, so what cannot be understood is left out, not refused.

use super::binary::{Id, Instruction};
use super::tables::Tables;
use kernlens_ir::{FileId, Frame, Position, PrimaryMap, SourceFile, SourceTypes, TypeId, Variable};
use rustc_hash::FxHashMap;
pub use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

/// The most scopes, inlined calls or types that are followed in a row.
pub const MAX_DEPTH: usize = 128;

/// The sets number their instructions alike, and differ in a few operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Original,
    OpenCl,
    /// Numbers are given as the ids of constants.
    NonSemantic,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub op: DebugOp,
    pub dialect: Dialect,
    pub operands: &'a [u32],
}

pub struct DebugInfo<'a> {
    pub files: PrimaryMap<FileId, SourceFile>,
    pub types: SourceTypes,
    pub(super) tables: &'a Tables<'a>,
    pub(super) type_ids: FxHashMap<Id, Option<TypeId>>,
    /// Pointers wait for their pointees, which may contain them.
    pub(super) unfinished: Vec<(TypeId, Id)>,
    nodes: FxHashMap<Id, Node<'a>>,
    file_ids: FxHashMap<&'a str, FileId>,
    /// The node that describes a function or a module's variable.
    descriptions: FxHashMap<Id, Id>,
    /// By the node of a function and a number from 1, the node of its parameter.
    parameters: FxHashMap<(Id, u64), Id>,
}

impl Node<'_> {
    pub fn id(self, index: usize) -> Option<Id> {
        self.operands.get(index).copied()
    }
}

impl<'a> DebugInfo<'a> {
    pub fn new(tables: &'a Tables<'a>) -> Self {
        let mut info = Self {
            files: PrimaryMap::new(),
            types: SourceTypes::default(),
            tables,
            type_ids: FxHashMap::default(),
            unfinished: Vec::new(),
            nodes: FxHashMap::default(),
            file_ids: FxHashMap::default(),
            descriptions: FxHashMap::default(),
            parameters: FxHashMap::default(),
        };
        tables.debug.iter().for_each(|&inst| _ = info.note(inst));
        info
    }

    fn note(&mut self, inst: Instruction<'a>) -> Option<()> {
        let dialect = match self.tables.set_of(inst)? {
            "DebugInfo" => Dialect::Original,
            set if set.starts_with("NonSemantic.") => Dialect::NonSemantic,
            _ => Dialect::OpenCl,
        };
        let id = inst.operands[1];
        let node = Node { op: DebugOp::from_u32(inst.operands[3])?, dialect, operands: inst.rest(4) };
        self.nodes.insert(id, node);
        match node.op {
            DebugOp::DebugFunction if dialect != Dialect::NonSemantic => self.descriptions.insert(node.id(9)?, id),
            DebugOp::DebugFunctionDefinition => self.descriptions.insert(node.id(1)?, node.id(0)?),
            DebugOp::DebugGlobalVariable => self.descriptions.insert(node.id(7)?, id),
            DebugOp::DebugLocalVariable => {
                let number = self.number(node, if dialect == Dialect::Original { 6 } else { 7 })?;
                self.parameters.insert((node.id(5)?, number), id)
            }
            _ => None,
        };
        Some(())
    }

    pub fn node(&self, id: Id) -> Option<Node<'a>> {
        self.nodes.get(&id).copied()
    }

    pub fn number(&self, node: Node, index: usize) -> Option<u64> {
        let word = node.id(index)?;
        if node.dialect == Dialect::NonSemantic { self.tables.constants.bits(word) } else { Some(word.into()) }
    }

    pub fn text(&self, node: Node, index: usize) -> Option<&'a str> {
        self.tables.annotations.strings.get(&node.id(index)?).map(String::as_str)
    }

    /// `file` is a string or a `DebugSource`.
    pub fn position(&mut self, file: Id, line: u64, column: u64) -> Option<Position> {
        let (annotations, source) = (&self.tables.annotations, self.node(file));
        let name = source.and_then(|source| source.id(0)).unwrap_or(file);
        let path = annotations.strings.get(&name).filter(|_| line != 0)?;
        // The Khronos translator keeps a checksum in place of the text.
        let text = source.and_then(|source| self.text(source, 1)).filter(|text| !text.starts_with("//__CSK_"));
        let text = annotations.source_texts.get(&name).map(String::as_str).or(text).unwrap_or_default();
        let new = || self.files.push(SourceFile { path: path.clone(), text: text.into() });
        let file = *self.file_ids.entry(path).or_insert_with(new);
        Some(Position { file, line: line as u32, column: column as u32, frame: Frame::OWN })
    }

    /// Of an `OpLine`.
    pub fn line(&mut self, inst: Instruction) -> Option<Position> {
        let [file, line, column] = inst.words().ok()?;
        self.position(file, line.into(), column.into())
    }

    /// Of a function's or a variable's node.
    fn declared_at(&mut self, node: Node) -> Option<Position> {
        self.position(node.id(2)?, self.number(node, 3)?, self.number(node, 4)?)
    }

    /// The node of the function that holds a scope.
    fn function_of(&self, scope: Id) -> Option<Node<'a>> {
        let parent = |node: &Node| match node.op {
            DebugOp::DebugLexicalBlock => self.node(node.id(3)?),
            DebugOp::DebugLexicalBlockDiscriminator => self.node(node.id(2)?),
            _ => None,
        };
        std::iter::successors(self.node(scope), parent).take(MAX_DEPTH).find(|node| node.op == DebugOp::DebugFunction)
    }

    pub fn function_name(&self, scope: Id) -> Option<&'a str> {
        self.text(self.function_of(scope)?, 0)
    }

    /// Of a `DebugInlinedAt`, without its frame.
    pub fn call_position(&mut self, call: Node) -> Option<Position> {
        self.position(self.function_of(call.id(1)?)?.id(2)?, self.number(call, 0)?, 0)
    }

    /// The node that describes a function or a module's variable.
    pub fn description(&self, id: Id) -> Option<Id> {
        self.descriptions.get(&id).copied()
    }

    pub fn function_position(&mut self, function: Id) -> Option<Position> {
        self.declared_at(self.node(self.description(function)?)?)
    }

    pub fn parameter(&mut self, function: Id, index: usize) -> Option<Variable> {
        self.variable(*self.parameters.get(&(self.description(function)?, index as u64 + 1))?)
    }

    /// From a `DebugLocalVariable` or a `DebugGlobalVariable`.
    pub fn variable(&mut self, id: Id) -> Option<Variable> {
        let node = self.node(id)?;
        let (name, position) = (self.text(node, 0)?.into(), self.declared_at(node).unwrap_or(Position::UNKNOWN));
        Some(Variable { name, ty: self.declared_type(node.id(1)?), position })
    }
}
