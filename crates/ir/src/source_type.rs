//! Types as the source declares them, for naming elements and telling padding from data.

use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};
use std::fmt::Write;
use std::ops::{Deref, DerefMut};

id!(TypeId, "type");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
}

impl Number {
    /// The kind and size of the OpenCL C scalar type with this name.
    pub fn named(name: &str) -> Option<(Self, u64)> {
        let size_among = |names: [&str; 4]| Some(1 << names.iter().position(|&known| known == name)?);
        let signed = size_among(["char", "short", "int", "long"]).map(|size| (Self::Signed, size));
        let unsigned = size_among(["uchar", "ushort", "uint", "ulong"]).map(|size| (Self::Unsigned, size));
        let float =
            size_among(["", "half", "float", "double"]).filter(|&size| size > 1).map(|size| (Self::Float, size));
        signed.or(unsigned).or(float)
    }
}

/// Typedefs and qualifiers are resolved. Except through a pointer, a type refers only to earlier types.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SourceType {
    Number { number: Number, size: u64 },
    Pointer { pointee: Option<TypeId> },
    Vector { element: TypeId, count: u64 },
    Array { element: TypeId, count: u64, size: u64 },
    Record { size: u64, is_union: bool, members: Vec<Member> },
    Opaque { size: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// Empty for an anonymous member or a base class.
    pub name: String,
    pub offset: u64,
    pub ty: TypeId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceTypes(PrimaryMap<TypeId, SourceType>);

impl Deref for SourceTypes {
    type Target = PrimaryMap<TypeId, SourceType>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for SourceTypes {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl SourceTypes {
    pub fn size(&self, ty: TypeId) -> u64 {
        match self[ty] {
            SourceType::Pointer { .. } => 8,
            SourceType::Vector { element, count } => self.size(element).saturating_mul(count.next_power_of_two()),
            SourceType::Number { size, .. }
            | SourceType::Array { size, .. }
            | SourceType::Record { size, .. }
            | SourceType::Opaque { size } => size,
        }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            SourceType::Pointer { pointee } => pointee,
            _ => None,
        }
    }

    /// The kind and size of a scalar, or of a vector's components.
    pub fn number(&self, ty: TypeId) -> Option<(Number, u64)> {
        match self[ty] {
            SourceType::Number { number, size } => Some((number, size)),
            SourceType::Vector { element, .. } | SourceType::Array { element, .. } => self.number(element),
            _ => None,
        }
    }

    /// The size of its numbers, if it holds nothing else and they all have one size.
    pub fn sole_number_size(&self, ty: TypeId) -> Option<u64> {
        let (mut open, mut seen, mut found) = (vec![ty], rustc_hash::FxHashSet::default(), None);
        while let Some(ty) = open.pop() {
            match &self[ty] {
                _ if !seen.insert(ty) => {}
                &SourceType::Number { size, .. } if *found.get_or_insert(size) == size => {}
                &SourceType::Vector { element, .. } | &SourceType::Array { element, .. } => open.push(element),
                SourceType::Record { members, .. } => open.extend(members.iter().map(|member| member.ty)),
                _ => return None,
            }
        }
        found
    }

    /// The subscripts and members that lead to `size` bytes at `offset`, such as `[2].item[4]`.
    /// Only the outermost subscript can be out of range.
    pub fn path(&self, mut ty: TypeId, mut offset: i64, size: u64) -> String {
        let mut path = String::new();
        loop {
            if offset == 0 && size >= self.size(ty) {
                return path;
            }
            match &self[ty] {
                &SourceType::Array { element, .. } => {
                    offset = self.subscript(&mut path, element, offset);
                    ty = element;
                }
                &SourceType::Vector { element, count } => {
                    let step = self.size(element).max(1);
                    let component = offset as u64 / step;
                    if size <= step && component < count {
                        let _ = match count {
                            ..=4 => write!(path, ".{}", ["x", "y", "z", "w"][component as usize]),
                            _ => write!(path, ".s{component:x}"),
                        };
                    }
                    return path;
                }
                SourceType::Record { members, .. } => {
                    let holds = |member: &&Member| self.holds(member, offset as u64, size);
                    let Some(member) = members.iter().find(holds) else { return path };
                    if !member.name.is_empty() {
                        let _ = write!(path, ".{}", member.name);
                    }
                    (ty, offset) = (member.ty, offset - member.offset as i64);
                }
                _ => return path,
            }
        }
    }

    /// Like [`Self::path`], for a buffer of any number of `element`s.
    pub fn buffer_path(&self, element: TypeId, offset: i64, size: u64) -> String {
        let mut path = String::new();
        let within = self.subscript(&mut path, element, offset);
        path + &self.path(element, within, size)
    }

    /// Whether a correct program may leave the byte at `offset` unset: padding, the spare component of a
    /// 3-vector, or in a copy of a whole object a byte that some member of a union does not cover.
    pub fn is_padding(&self, ty: TypeId, offset: u64, is_copy: bool) -> bool {
        let mut open = vec![(ty, offset)];
        while let Some((ty, offset)) = open.pop() {
            match &self[ty] {
                &SourceType::Array { element, .. } => open.push((element, offset % self.size(element).max(1))),
                &SourceType::Vector { element, count } if offset >= self.size(element).saturating_mul(count) => {
                    return true;
                }
                SourceType::Record { is_union, members, .. } => {
                    let before = open.len();
                    let covering = members.iter().filter(|member| self.holds(member, offset, 1));
                    open.extend(covering.map(|member| (member.ty, offset - member.offset)));
                    let covered = open.len() - before;
                    if covered == 0 || (*is_union && is_copy && covered < members.len()) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }

    fn holds(&self, member: &Member, offset: u64, size: u64) -> bool {
        offset.checked_sub(member.offset).is_some_and(|within| within.saturating_add(size) <= self.size(member.ty))
    }

    /// Appends the subscript of the element at `offset`, and returns the offset within it.
    fn subscript(&self, path: &mut String, element: TypeId, offset: i64) -> i64 {
        let step = self.size(element).clamp(1, i64::MAX as u64) as i64;
        let _ = write!(path, "[{}]", offset.div_euclid(step));
        offset.rem_euclid(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `struct { char tag; int item[2]; float3 at; }`
    fn record() -> (SourceTypes, TypeId) {
        let mut types = SourceTypes::default();
        let char = types.push(SourceType::Number { number: Number::Signed, size: 1 });
        let int = types.push(SourceType::Number { number: Number::Signed, size: 4 });
        let items = types.push(SourceType::Array { element: int, count: 2, size: 8 });
        let vector = types.push(SourceType::Vector { element: int, count: 3 });
        let members = [("tag", 0, char), ("item", 4, items), ("at", 16, vector)]
            .map(|(name, offset, ty)| Member { name: name.into(), offset, ty })
            .to_vec();
        let record = types.push(SourceType::Record { size: 32, is_union: false, members });
        (types, record)
    }

    #[test]
    fn paths_name_the_innermost_part_that_holds_the_access() {
        let (types, record) = record();
        assert_eq!(types.buffer_path(record, 72, 4), "[2].item[1]");
        assert_eq!(types.buffer_path(record, 20, 4), "[0].at.y");
        assert_eq!(types.buffer_path(record, 16, 12), "[0].at");
        assert_eq!(types.buffer_path(record, -32, 32), "[-1]");
    }

    #[test]
    fn gaps_and_the_spare_component_are_padding() {
        let (types, record) = record();
        let padding: Vec<_> = (0..32).filter(|&offset| types.is_padding(record, offset, true)).collect();
        assert_eq!(padding, [1, 2, 3, 12, 13, 14, 15, 28, 29, 30, 31]);
    }
}
