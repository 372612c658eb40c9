//! The copies that `private`, `firstprivate` and `reduction` ask for.

use crate::directive::Item;
use crate::tree::{Length, Marked, Program, Type, VarId};
use crate::{Result, malformed, unsupported};

/// A larger private array is kept in device memory.
const LARGEST_PRIVATE: u64 = 4096;

/// How large a private copy is.
#[derive(Clone)]
pub enum Shape {
    Fixed(Type),
    /// In bytes, as host C that uses these variables.
    Dynamic {
        offset: String,
        size: String,
        variables: Vec<VarId>,
    },
}

#[derive(Clone)]
pub struct Private {
    pub variable: VarId,
    pub shape: Shape,
}

#[derive(Clone)]
pub struct Reduction<'e> {
    pub copy: Private,
    pub operator: &'e str,
}

impl Private {
    pub fn whole(program: &Program, variable: VarId) -> Self {
        let about = &program.variables[variable];
        let is_small =
            !about.ty.is_array() || program.layout(&about.ty).is_some_and(|(size, _)| size <= LARGEST_PRIVATE);
        let dynamic = || Shape::Dynamic {
            offset: "0".into(),
            size: format!("sizeof({})", about.host),
            variables: vec![variable],
        };
        Self { variable, shape: if is_small { Shape::Fixed(about.ty.clone()) } else { dynamic() } }
    }

    pub fn of(program: &Program, marked: &Marked, item: &Item) -> Result<Self> {
        let (at, base) = (marked.directive.span.start, marked.expr(&item.base));
        let Some(variable) = base.variable() else {
            return unsupported(at, format!("a private copy of `{}`, which is only part of a variable", item.text));
        };
        let Some((section, length)) = item.sections.first().and_then(|it| Some((it, it.length.as_ref()?))) else {
            return Ok(Self::whole(program, variable));
        };
        let element = match base.ty.element() {
            Some(element) if item.sections.len() == 1 || element.is_array() => element,
            _ => return unsupported(at, format!("a private copy of `{}`", item.text)),
        };
        let (first, count) = (marked.expr(&section.lower), marked.expr(length));
        let fixed = count
            .constant()
            .filter(|&count| count > 0 && count <= LARGEST_PRIVATE.into() && first.constant() == Some(0));
        let fixed = fixed.map(|count| Type::Array(element.clone().into(), Length::Fixed(count as u64)));
        let bytes = |text: &str| format!("(long)({text}) * (long)sizeof(({})[0])", item.base.text);
        let shape = match fixed.filter(|ty| program.layout(ty).is_some_and(|(size, _)| size <= LARGEST_PRIVATE)) {
            Some(ty) => Shape::Fixed(ty),
            None => {
                let variables =
                    [base, first, count].iter().flat_map(|it| it.all()).filter_map(|it| it.variable()).collect();
                Shape::Dynamic { offset: bytes(&section.lower.text), size: bytes(&length.text), variables }
            }
        };
        Ok(Self { variable, shape })
    }
}

impl<'e> Reduction<'e> {
    pub fn all_of(program: &Program, marked: &Marked<'e>) -> Result<Vec<Self>> {
        let (at, mut all) = (marked.directive.span.start, Vec::new());
        for (clause, item) in marked.directive.items(&["reduction"]) {
            let (ty, operator) = (&marked.expr(&item.base).ty, clause.word.as_str());
            match if item.sections.is_empty() { ty } else { ty.element().unwrap_or(ty) }.innermost() {
                Type::Float { .. } if ["&", "|", "^"].contains(&operator) => {
                    return malformed(at, format!("the reduction `{operator}` needs integers, unlike `{}`", item.text));
                }
                Type::Pointer(_) => return malformed(at, format!("`{}` is a pointer, so it needs a range", item.text)),
                Type::Other(name) => return unsupported(at, format!("the type `{name}`")),
                Type::Record(_) => return unsupported(at, format!("a reduction of the struct `{}`", item.text)),
                _ => all.push(Self { copy: Private::of(program, marked, item)?, operator }),
            }
        }
        Ok(all)
    }
}
