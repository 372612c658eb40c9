//! The types that name a variable's parts and tell its padding: from debug information, or else from its layout.

use super::binary::Id;
use super::debug_info::{DebugInfo, DebugOp, Dialect, MAX_DEPTH, Node};
use super::types::Kind;
use kernlens_ir::{Member, Number, Scalar, SourceType, TypeId};
use spirv::Op;

const UNION_TAG: u64 = 2;
const RESTRICT_QUALIFIER: u64 = 2;

impl DebugInfo<'_> {
    pub fn declared_type(&mut self, id: Id) -> Option<TypeId> {
        let ty = self.nested_type(id, 0);
        while let Some((pointer, target)) = self.unfinished.pop() {
            self.types[pointer] = SourceType::Pointer { pointee: self.nested_type(target, 0) };
        }
        ty
    }

    pub fn is_restrict(&self, variable: Id) -> bool {
        let base = |node: &Node| match node.op {
            DebugOp::DebugLocalVariable | DebugOp::DebugTypedef => self.node(node.id(1)?),
            DebugOp::DebugTypeQualifier => self.node(node.id(0)?),
            _ => None,
        };
        std::iter::successors(self.node(variable), base)
            .take(MAX_DEPTH)
            .any(|node| node.op == DebugOp::DebugTypeQualifier && self.number(node, 1) == Some(RESTRICT_QUALIFIER))
    }

    fn nested_type(&mut self, id: Id, depth: usize) -> Option<TypeId> {
        let node = self.node(id).filter(|_| depth < MAX_DEPTH)?;
        if let Some(&known) = self.type_ids.get(&id) {
            return known;
        }
        // Ends a cycle in damaged information.
        self.type_ids.insert(id, None);
        let ty = self.read_type(node, depth + 1);
        self.type_ids.insert(id, ty);
        ty
    }

    fn bytes(&self, node: Node, index: usize) -> Option<u64> {
        Some(self.tables.constants.bits(node.id(index)?)? / 8)
    }

    fn read_type(&mut self, node: Node, depth: usize) -> Option<TypeId> {
        let ty = match node.op {
            DebugOp::DebugTypeBasic => {
                let number = match self.number(node, 2)? {
                    3 => Number::Float,
                    4 | 5 => Number::Signed,
                    _ => Number::Unsigned,
                };
                SourceType::Number { number, size: self.bytes(node, 1)? }
            }
            DebugOp::DebugTypePointer => {
                let pointer = self.types.push(SourceType::Pointer { pointee: None });
                self.unfinished.push((pointer, node.id(0)?));
                return Some(pointer);
            }
            DebugOp::DebugTypeQualifier => return self.nested_type(node.id(0)?, depth),
            DebugOp::DebugTypedef => return self.nested_type(node.id(1)?, depth),
            DebugOp::DebugTypeEnum => match self.nested_type(node.id(1)?, depth) {
                None => SourceType::Number { number: Number::Signed, size: self.bytes(node, 6)? },
                underlying => return underlying,
            },
            DebugOp::DebugTypeVector => {
                let element = self.nested_type(node.id(0)?, depth)?;
                let count = self.number(node, 1).filter(|&count| count <= 16)?;
                matches!(self.types[element], SourceType::Number { .. })
                    .then_some(SourceType::Vector { element, count })?
            }
            DebugOp::DebugTypeArray => {
                let mut element = self.nested_type(node.id(0)?, depth)?;
                // The Khronos translator adds lower bounds, which are absent or zero, after the counts.
                let counts = node.operands[1..].iter().take(MAX_DEPTH).filter_map(|&id| self.tables.constants.bits(id));
                for count in counts.filter(|&count| count != 0).collect::<Vec<_>>().into_iter().rev() {
                    let size = self.types.size(element).saturating_mul(count);
                    element = self.types.push(SourceType::Array { element, count, size });
                }
                return Some(element).filter(|&array| matches!(self.types[array], SourceType::Array { .. }));
            }
            DebugOp::DebugTypeComposite => {
                let size_index = if node.dialect == Dialect::Original { 6 } else { 7 };
                let size = self.bytes(node, size_index).filter(|&size| size != 0)?;
                let listed = node.operands.iter().skip(size_index + 2);
                let members = listed.filter_map(|&member| self.read_member(self.node(member)?, depth)).collect();
                SourceType::Record { size, is_union: self.number(node, 1) == Some(UNION_TAG), members }
            }
            _ => return None,
        };
        Some(self.types.push(ty))
    }

    fn read_member(&mut self, node: Node, depth: usize) -> Option<Member> {
        // The newest set leaves out the operand that names the struct.
        let shift = usize::from(node.dialect != Dialect::NonSemantic);
        let (name, ty, offset) = match node.op {
            DebugOp::DebugTypeMember => (self.text(node, 0).unwrap_or_default(), 1, 5 + shift),
            DebugOp::DebugTypeInheritance => ("", shift, 1 + shift),
            _ => return None,
        };
        Some(Member {
            name: name.into(),
            offset: self.bytes(node, offset)?,
            ty: self.nested_type(node.id(ty)?, depth)?,
        })
    }

    /// For one of the module's own types.
    pub fn layout_type(&mut self, id: Id) -> Option<TypeId> {
        let (tables, data) = (self.tables, self.tables.types.get(id).ok()?);
        if let Some(&known) = self.type_ids.get(&id) {
            return known;
        }
        let size = data.size;
        let ty = match &data.kind {
            Kind::Scalar(scalar) if scalar.is_float() => SourceType::Number { number: Number::Float, size },
            // The integers of kernels have no sign.
            Kind::Scalar(_) if matches!(data.inst.op, Op::TypeInt | Op::TypeBool) => {
                SourceType::Number { number: Number::Signed, size }
            }
            &Kind::Vector { element, ty } => {
                let element =
                    self.layout_type(element).filter(|&ty| matches!(self.types[ty], SourceType::Number { .. }));
                SourceType::Vector { element: element?, count: ty.components.into() }
            }
            &Kind::Array { element, count, .. } => {
                SourceType::Array { element: self.layout_type(element)?, count, size }
            }
            // clang keeps only one member of a union, so any byte may be one that the member in use leaves unset.
            Kind::Struct(_) if tables.annotations.name(id).starts_with("union.") => {
                SourceType::Record { size, is_union: true, members: Vec::new() }
            }
            Kind::Struct(parts) => {
                let mut members = Vec::new();
                for (&(offset, part), index) in parts.iter().zip(0..) {
                    let name = tables.annotations.member_name(id, index).to_owned();
                    if !name.is_empty() || !self.is_filler(offset, part) {
                        members.push(Member { name, offset, ty: self.layout_type(part)? });
                    }
                }
                SourceType::Record { size, is_union: false, members }
            }
            _ => SourceType::Opaque { size },
        };
        let ty = Some(self.types.push(ty));
        self.type_ids.insert(id, ty);
        ty
    }

    /// clang spells some padding out, as an array of bytes that reaches the next aligned offset.
    fn is_filler(&self, offset: u64, member: Id) -> bool {
        let types = &self.tables.types;
        let Ok(&Kind::Array { element, count, .. }) = types.get(member).map(|data| &data.kind) else { return false };
        let is_bytes = types.lower(element).is_ok_and(|ty| ty.scalar == Scalar::I8 && !ty.is_vector());
        is_bytes && offset != 0 && offset.next_multiple_of((count + 1).next_power_of_two()) == offset + count
    }
}
