//! Places and elements as the source names them.

use super::Stage;
use crate::findings::Spot;
use crate::plan::{ObjectId, Site};
use kernlens_evidence::{Element, Location, Place};
use kernlens_ir::{Position, SourceType, TypeId};
use rustc_hash::FxHashMap;

/// Chains of calls that were not inlined, numbered from 1 as they are met.
#[derive(Default)]
pub struct Contexts {
    numbers: FxHashMap<Vec<Site>, u32>,
    chains: Vec<Vec<Site>>,
}

impl Stage<'_> {
    pub fn context(&self, calls: Vec<Site>) -> u32 {
        let Contexts { numbers, chains } = &mut *self.contexts.lock().expect("no thread panicked");
        *numbers.entry(calls).or_insert_with_key(|calls| {
            chains.push(calls.clone());
            chains.len() as u32
        })
    }

    pub fn place(&self, site: Site, context: u32) -> Place {
        self.frames((site, context)).filter_map(|(function, position)| self.locate(function, position)).collect()
    }

    /// The known positions of a spot and of the calls that led there, each with the function that it lies in.
    pub fn frames(&self, (site, context): Spot) -> impl Iterator<Item = (u32, Position)> {
        let calls = context
            .checked_sub(1)
            .map(|index| self.contexts.lock().expect("no thread panicked").chains[index as usize].clone());
        let sites =
            [site].into_iter().chain(calls.into_iter().flatten().rev()).map(|site| self.plan.sites[site as usize]);
        sites.flat_map(|point| self.inlined_frames(point.function, point.position))
    }

    fn inlined_frames(&self, function: u32, position: Position) -> impl Iterator<Item = (u32, Position)> {
        let frames = &self.plan.frames[function as usize];
        let chain = std::iter::successors(Some(position), |position| frames[position.frame].call);
        chain.filter(|position| position.is_known()).map(move |position| (function, position))
    }

    fn locate(&self, function: u32, position: Position) -> Option<Location> {
        self.program.locate(position, &self.plan.frames[function as usize][position.frame].function)
    }

    /// The type of an object, or of its elements if it is a buffer of any number of them.
    fn source_type(&self, object: ObjectId) -> Option<(TypeId, bool)> {
        let &super::Description { variable, is_buffer, .. } = &self.descriptions[object as usize];
        let ty = variable.ty?;
        Some((if is_buffer { self.program.module.types.pointee(ty)? } else { ty }, is_buffer))
    }

    pub fn path(&self, object: ObjectId, offset: i64, size: u64) -> String {
        if let Some(image) = self.descriptions[object as usize].image {
            return image.path(offset as u64);
        }
        let types = &self.program.module.types;
        match self.source_type(object) {
            Some((element, true)) => types.buffer_path(element, offset, size),
            Some((ty, false)) if matches!(types[ty], SourceType::Array { .. }) || (offset as u64) < types.size(ty) => {
                types.path(ty, offset, size)
            }
            _ => String::new(),
        }
    }

    /// How many elements an array or buffer has.
    pub fn element_count(&self, object: ObjectId) -> Option<u64> {
        let types = &self.program.module.types;
        match self.source_type(object)? {
            (element, true) => self.objects[object as usize].size.checked_div(types.size(element)),
            (ty, false) => {
                if let SourceType::Array { count, .. } = types[ty] {
                    Some(count)
                } else {
                    None
                }
            }
        }
    }

    pub fn element(&self, id: ObjectId, offset: i64, size: u64) -> Element {
        let (object, planned) = (&self.objects[id as usize], &self.descriptions[id as usize]);
        let declared = match planned.function {
            Some(function) => {
                let declaration = self.inlined_frames(function, planned.variable.position).next();
                declaration.and_then(|(function, position)| self.locate(function, position))
            }
            None => self.program.locate(planned.variable.position, ""),
        };
        Element {
            object: planned.variable.name.to_string(),
            path: self.path(id, offset, size),
            space: object.space,
            is_buffer: planned.is_buffer,
            offset,
            address: self.classic_base(id).wrapping_add_signed(offset),
            declared: declared.into_iter().collect(),
        }
    }

    /// True only if none of its bytes is padding.
    pub fn is_dense(&self, object: ObjectId) -> bool {
        self.source_type(object).is_none_or(|(ty, _)| match self.program.module.types[ty] {
            SourceType::Number { .. } => true,
            SourceType::Vector { count, .. } => count != 3,
            _ => false,
        })
    }

    /// The offset of the first byte that has some of `bits`, in a value at `offset`, and is not padding.
    pub fn first_data_byte(&self, object: ObjectId, offset: u64, bits: u64, is_copy: bool) -> Option<u64> {
        let (types, ty) = (&self.program.module.types, self.source_type(object));
        let bytes = (offset..).zip(bits.to_le_bytes()).filter(|&(_, bits)| bits != 0);
        bytes
            .map(|(byte, _)| byte)
            .find(|byte| !ty.is_some_and(|(ty, _)| types.is_padding(ty, byte % types.size(ty).max(1), is_copy)))
    }
}
