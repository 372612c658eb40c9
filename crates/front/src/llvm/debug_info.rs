//! Reads files, variables and source types from debug metadata.
//!
//! The C API has no getters for several fields, so they are read by their place among a node's operands in LLVM 22.

use super::api::{self, Metadata, MetadataKind::*, TypeKind, ValueKind};
use super::types;
use kernlens_ir::{
    FileId, Frame, Member, Number, Position, PrimaryMap, SourceFile, SourceType, SourceTypes, TypeId, Variable,
};
use rustc_hash::FxHashMap;

const VARIABLE_NAME: usize = 1;
const VARIABLE_TYPE: usize = 3;
const SCOPE_PARENT: usize = 1;
const SUBPROGRAM_NAME: usize = 2;
const SUBPROGRAM_UNIT: usize = 5;
const UNIT_CAST_TYPES: usize = 5;
const BASE_TYPE: usize = 5;
const ELEMENTS: usize = 6;

const TAG_ARRAY: u16 = 0x01;
const TAG_ENUMERATION: u16 = 0x04;
const TAG_MEMBER: u16 = 0x0d;
const TAG_POINTER: u16 = 0x0f;
const TAG_REFERENCE: u16 = 0x10;
const TAG_UNION: u16 = 0x17;
const TAG_INHERITANCE: u16 = 0x1c;
const TAG_RESTRICT: u16 = 0x37;
const TAG_RVALUE_REFERENCE: u16 = 0x42;
const FLAG_DECLARATION: u32 = 1 << 2;
const FLAG_VECTOR: u32 = 1 << 11;
const FLAG_STATIC_MEMBER: u32 = 1 << 12;

/// What the source casts pointers to, where that may lower the alignment that an access needs.
#[derive(Clone, Copy, Default)]
pub struct Casts {
    pub to_record: bool,
    /// A typedef with an `aligned` attribute.
    pub to_realigned: bool,
}

pub struct DebugInfo {
    pub files: PrimaryMap<FileId, SourceFile>,
    pub types: SourceTypes,
    module: api::Module,
    file_ids: FxHashMap<Metadata, FileId>,
    type_ids: FxHashMap<Metadata, Option<TypeId>>,
    layout_ids: FxHashMap<api::Type, TypeId>,
    /// Pointers wait for their pointees, which may contain them.
    unfinished: Vec<(TypeId, Metadata)>,
}

impl DebugInfo {
    pub fn new(module: api::Module) -> Self {
        Self {
            files: PrimaryMap::new(),
            types: SourceTypes::default(),
            module,
            file_ids: FxHashMap::default(),
            type_ids: FxHashMap::default(),
            layout_ids: FxHashMap::default(),
            unfinished: Vec::new(),
        }
    }

    fn operand(&self, node: Metadata, index: usize) -> Option<api::Value> {
        self.module.node_operands(node).get(index).copied().flatten()
    }

    fn child(&self, node: Metadata, index: usize) -> Option<Metadata> {
        self.operand(node, index).map(api::Value::as_metadata)
    }

    fn text(&self, node: Metadata, index: usize) -> String {
        self.operand(node, index).map(api::Value::metadata_text).unwrap_or_default()
    }

    pub fn position(&mut self, file: Option<Metadata>, line: u32, column: u32) -> Position {
        let Some(node) = file else { return Position::UNKNOWN };
        let file = *self.file_ids.entry(node).or_insert_with(|| {
            let path = node.file_name();
            let known = self.files.iter().find(|(_, file)| file.path == path).map(|(id, _)| id);
            known.unwrap_or_else(|| self.files.push(SourceFile { path, text: Vec::new() }))
        });
        Position { file, line, column, frame: Frame::OWN }
    }

    /// The source name of the function that holds a scope.
    pub fn function_name(&self, mut scope: Metadata) -> String {
        while !scope.is(LLVMDISubprogramMetadataKind) {
            let Some(parent) = self.child(scope, SCOPE_PARENT) else { return String::new() };
            scope = parent;
        }
        self.text(scope, SUBPROGRAM_NAME)
    }

    pub fn variable(&mut self, node: Metadata) -> Variable {
        let ty = self.child(node, VARIABLE_TYPE).and_then(|ty| self.source_type(ty));
        while let Some((pointer, target)) = self.unfinished.pop() {
            self.types[pointer] = SourceType::Pointer { pointee: self.source_type(target) };
        }
        let position = self.position(node.variable_file(), node.variable_line(), 0);
        Variable { name: self.text(node, VARIABLE_NAME).into(), ty, position }
    }

    pub fn casts(&self) -> Casts {
        let unit = self.module.functions().find_map(|function| self.child(function.subprogram()?, SUBPROGRAM_UNIT));
        let list = unit.and_then(|unit| self.child(unit, UNIT_CAST_TYPES)).map(|list| self.module.node_operands(list));
        let is_derived = |node: &Metadata| node.is(LLVMDIDerivedTypeMetadataKind);
        let pointers = list.into_iter().flatten().flatten().map(api::Value::as_metadata).filter(is_derived);
        let base = |node: &Metadata| is_derived(node).then(|| self.child(*node, BASE_TYPE)).flatten();
        let reached: Vec<_> =
            pointers.flat_map(|pointer| std::iter::successors(Some(pointer), base).take(16)).collect();
        Casts {
            to_record: reached.iter().any(|node| node.is(LLVMDICompositeTypeMetadataKind) && node.tag() != TAG_ARRAY),
            to_realigned: reached.iter().any(|node| is_derived(node) && node.align_in_bits() != 0),
        }
    }

    pub fn is_restrict(&self, variable: Metadata) -> bool {
        let is_alias = |node: &Metadata| node.is(LLVMDIDerivedTypeMetadataKind) && node.tag() != TAG_POINTER;
        let base = |node: &Metadata| self.child(*node, BASE_TYPE).filter(is_alias);
        std::iter::successors(self.child(variable, VARIABLE_TYPE).filter(is_alias), base)
            .take(16)
            .any(|node| node.tag() == TAG_RESTRICT)
    }

    fn source_type(&mut self, node: Metadata) -> Option<TypeId> {
        if let Some(&known) = self.type_ids.get(&node) {
            return known;
        }
        // Ends a cycle in damaged metadata.
        self.type_ids.insert(node, None);
        let id = self.read_type(node);
        self.type_ids.insert(node, id);
        id
    }

    fn read_type(&mut self, node: Metadata) -> Option<TypeId> {
        if node.is(LLVMDIBasicTypeMetadataKind) {
            let number = match node.type_name().as_str() {
                "half" | "float" | "double" | "_Float16" | "__fp16" => Number::Float,
                name if name.contains("unsigned") || name.ends_with("ool") => Number::Unsigned,
                _ => Number::Signed,
            };
            return Some(self.types.push(SourceType::Number { number, size: node.size_in_bits() / 8 }));
        }
        if !node.is(LLVMDIDerivedTypeMetadataKind) && !node.is(LLVMDICompositeTypeMetadataKind) {
            return None;
        }
        let (base, size) = (self.child(node, BASE_TYPE), node.size_in_bits() / 8);
        let ty = match node.tag() {
            TAG_POINTER | TAG_REFERENCE | TAG_RVALUE_REFERENCE => {
                let pointer = self.types.push(SourceType::Pointer { pointee: None });
                self.unfinished.extend(base.map(|base| (pointer, base)));
                return Some(pointer);
            }
            TAG_ARRAY => return self.read_array(node, base?),
            TAG_ENUMERATION if base.is_none() => SourceType::Number { number: Number::Signed, size },
            tag if tag == TAG_ENUMERATION || node.is(LLVMDIDerivedTypeMetadataKind) => return self.source_type(base?),
            _ if node.flags() & FLAG_DECLARATION != 0 => return None,
            tag => {
                let members = self.elements(node).into_iter().filter_map(|member| self.read_member(member)).collect();
                SourceType::Record { size, is_union: tag == TAG_UNION, members }
            }
        };
        Some(self.types.push(ty))
    }

    fn elements(&self, node: Metadata) -> Vec<Metadata> {
        let list = self.child(node, ELEMENTS).map(|list| self.module.node_operands(list)).unwrap_or_default();
        list.into_iter().flatten().map(api::Value::as_metadata).collect()
    }

    fn read_array(&mut self, node: Metadata, base: Metadata) -> Option<TypeId> {
        let mut element = self.source_type(base)?;
        for range in self.elements(node).into_iter().rev() {
            let count = self.operand(range, 0).filter(|count| count.kind() == ValueKind::LLVMConstantIntValueKind);
            let count = count.map_or(0, |count| count.signed_integer().max(0) as u64);
            let size = self.types.size(element).saturating_mul(count);
            element = self.types.push(match node.flags() & FLAG_VECTOR {
                0 => SourceType::Array { element, count, size },
                _ => SourceType::Vector { element, count },
            });
        }
        Some(element)
    }

    fn read_member(&mut self, node: Metadata) -> Option<Member> {
        let is_data = node.is(LLVMDIDerivedTypeMetadataKind) && matches!(node.tag(), TAG_MEMBER | TAG_INHERITANCE);
        if !is_data || node.flags() & FLAG_STATIC_MEMBER != 0 {
            return None;
        }
        let ty = self.source_type(self.child(node, BASE_TYPE)?)?;
        Some(Member { name: node.type_name(), offset: node.offset_in_bits() / 8, ty })
    }

    /// A type for a variable without debug information, which at least tells its padding.
    pub fn layout_type(&mut self, ty: api::Type) -> TypeId {
        if let Some(&known) = self.layout_ids.get(&ty) {
            return known;
        }
        let layout = self.module.layout();
        let (size, count) = (layout.size_of(ty), types::part_count(ty));
        let lowered = match ty.kind() {
            TypeKind::LLVMArrayTypeKind => SourceType::Array { element: self.layout_type(ty.element()), count, size },
            TypeKind::LLVMVectorTypeKind if types::lower(ty).is_ok() => {
                SourceType::Vector { element: self.layout_type(ty.element()), count }
            }
            // LLVM keeps only one member of a union, so any byte may be one that the member in use leaves unset.
            TypeKind::LLVMStructTypeKind if ty.struct_name().starts_with("union.") => {
                SourceType::Record { size, is_union: true, members: Vec::new() }
            }
            TypeKind::LLVMStructTypeKind => {
                let parts = (0..count as u32).map(|index| types::part(layout, ty, index));
                let member = |(offset, part)| Member { name: String::new(), offset, ty: self.layout_type(part) };
                SourceType::Record { size, is_union: false, members: parts.map(member).collect() }
            }
            _ => match types::lower(ty).map(|ty| ty.scalar) {
                Ok(scalar) if scalar.is_float() => SourceType::Number { number: Number::Float, size },
                Ok(scalar) if scalar.is_integer() => SourceType::Number { number: Number::Signed, size },
                _ => SourceType::Opaque { size },
            },
        };
        let id = self.types.push(lowered);
        self.layout_ids.insert(ty, id);
        id
    }
}
