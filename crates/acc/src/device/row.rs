//! A private copy as a row of elements, and the loops over it that fill, copy and combine it.

use super::{Space, Writer};
use crate::Result;
use crate::schedule::{Private, Shape};
use crate::tree::Type;

pub struct Row {
    pub element: Type,
    pub space: Space,
    start: String,
    /// `None` for a single object.
    pub count: Option<String>,
}

impl Row {
    /// Within [`Self::each`].
    pub fn current(&self) -> String {
        if self.count.is_some() { format!("{}[__kl_element]", self.start) } else { self.start.clone() }
    }

    pub fn each(&self, code: &str) -> String {
        self.each_from("0", "1", code)
    }

    pub fn each_from(&self, first: &str, step: &str, code: &str) -> String {
        match &self.count {
            Some(count) => format!(
                "for (long __kl_element = {first}; __kl_element < {count}; __kl_element += {step}) {{\n{code}}}\n"
            ),
            None => format!("{{\nconst long __kl_element = 0;\n{code}}}\n"),
        }
    }

    /// The lanes of a gang share the work if they share the row.
    pub fn each_once(&self, code: &str) -> String {
        match (self.space, &self.count) {
            (Space::Private, _) => self.each(code),
            (_, Some(_)) => self.each_from("__kl_lane", "__kl_lanes", code),
            (_, None) => format!("if (__kl_lane == 0) {}", self.each(code)),
        }
    }
}

impl Writer<'_, '_> {
    /// A copy as one row of its innermost elements.
    pub fn row(&mut self, copy: &Private, at: usize) -> Result<Row> {
        let (about, binding) = (&self.program.variables[copy.variable], self.bindings[&copy.variable].clone());
        let (element, first, count) = match &copy.shape {
            Shape::Fixed(ty) if !ty.is_array() => {
                return Ok(Row { element: ty.clone(), space: binding.space, start: binding.text, count: None });
            }
            Shape::Fixed(ty) => {
                let size = |ty| self.program.layout(ty).map_or(1, |(size, _)| size);
                (ty.innermost(), "0".into(), (size(ty) / size(ty.innermost())).to_string())
            }
            Shape::Dynamic { offset, size, .. } => {
                let element = about.ty.element().unwrap_or(&about.ty).innermost();
                let unit = self.program.layout(element).map_or(1, |(size, _)| size);
                (
                    element,
                    self.host_value(&format!("({offset}) / {unit}"), at)?,
                    self.host_value(&format!("({size}) / {unit}"), at)?,
                )
            }
        };
        let space = if about.ty.is_pointer() { binding.target } else { binding.space };
        let start = format!("(({}){} + {first})", self.pointer_to(element, space, "", at)?, binding.text);
        Ok(Row { element: element.clone(), space, start, count: Some(count) })
    }
}
