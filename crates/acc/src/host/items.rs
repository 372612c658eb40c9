//! The items of data clauses, as `struct __kl_item`.

use crate::directive::{Clause, Item};
use crate::tree::{Expr, Length, Marked, Op, Program, Type, VarId};
use crate::{Result, malformed, quote};

pub struct HostItem {
    /// Names of `calls.h`, without their prefix.
    pub actions: Vec<&'static str>,
    pub name: String,
    /// The variable, if it is the variable itself or a section of it.
    pub variable: Option<VarId>,
    /// A struct comes before what its pointers lead to.
    pub depth: usize,
    pub base: String,
    pub holder: String,
    /// The fields of each `struct __kl_dimension`.
    pub dimensions: Vec<String>,
    /// Whether it says which elements a pointer leads to.
    pub has_range: bool,
}

fn actions(clause: &Clause) -> Vec<&'static str> {
    let mut actions = match clause.name {
        "copy" => vec!["in", "out"],
        "copyin" | "device" => vec!["in"],
        "copyout" | "host" => vec!["out"],
        "present" => vec!["present"],
        "no_create" => vec!["optional"],
        "attach" | "detach" => vec!["attach"],
        _ => Vec::new(),
    };
    actions.extend((clause.word == "zero").then_some("zero"));
    actions
}

impl HostItem {
    /// All of an object.
    pub fn whole(name: &str, host: &str, actions: Vec<&'static str>) -> Self {
        let (name, base, dimensions) =
            (name.to_owned(), format!("&({host})"), vec![format!("0, 1, (long)sizeof({host}), 0")]);
        Self { actions, name, variable: None, depth: 0, base, holder: "0".into(), dimensions, has_range: false }
    }

    pub fn range(name: &str, host: &str, lower: &str, length: &str, actions: Vec<&'static str>) -> Self {
        let dimensions = vec![format!("(long)({lower}), (long)({length}), (long)sizeof(({host})[0]), 0")];
        Self { base: format!("({host})"), dimensions, has_range: true, ..Self::whole(name, host, actions) }
    }

    /// The pointer at `host` is to lead to the device's copy of its target.
    pub fn attachment(host: &str, actions: Vec<&'static str>) -> Self {
        Self { depth: usize::MAX, base: "0".into(), holder: format!("&({host})"), ..Self::whole(host, host, actions) }
    }

    pub fn of(program: &Program, marked: &Marked, clause: &Clause, item: &Item) -> Result<Self> {
        let (at, expr, host) = (marked.directive.span.start, marked.expr(&item.base), item.base.text.as_str());
        let about = expr.variable().map(|variable| &program.variables[variable]);
        let is_lvalue = matches!(expr.op, Op::Var(_) | Op::Member(_) | Op::Index | Op::Deref)
            && about.is_none_or(|it| it.has_address);
        let actions = actions(clause);
        let mut made = match about.and_then(|about| about.extent.as_ref()) {
            _ if actions == ["attach"] && expr.ty.is_pointer() && is_lvalue => {
                return Ok(Self::attachment(host, actions));
            }
            _ if actions == ["attach"] => {
                return malformed(at, format!("`{}` needs a pointer, unlike `{}`", clause.name, item.text));
            }
            _ if !item.sections.is_empty() => {
                Self::sections(item, expr, about.and_then(|it| it.extent.as_deref()), actions, at)?
            }
            // It only asks for what the pointer leads to.
            _ if expr.ty.is_pointer() && ["present", "no_create"].contains(&clause.name) && host != "this" => {
                Self { has_range: false, ..Self::range(host, host, "0", "0", actions) }
            }
            Some(extent) => Self::range(host, host, "0", extent, actions),
            None if host == "this" => Self::range(host, host, "0", "1", actions),
            // The kernel gets its value.
            None if expr.ty.is_number() && expr.all().iter().all(|it| it.variable().is_none()) => {
                return Ok(Self { base: "0".into(), ..Self::whole(host, host, Vec::new()) });
            }
            None if !is_lvalue && !matches!(expr.ty, Type::Other(_)) => {
                return malformed(at, format!("`{host}` is no variable"));
            }
            None => Self::whole(host, host, actions),
        };
        if made.has_range && expr.ty.is_pointer() && is_lvalue && about.is_none_or(|about| about.is_global) {
            made.holder = format!("&({host})");
        }
        let is_member = about.is_some_and(|about| about.host.starts_with("this->"));
        made.depth = 2 * (expr.all().len() - 1 + usize::from(is_member)) + usize::from(made.holder != "0");
        Ok(Self { variable: expr.variable(), ..made })
    }

    fn sections(item: &Item, expr: &Expr, extent: Option<&str>, actions: Vec<&'static str>, at: usize) -> Result<Self> {
        let (mut ty, mut level, mut dimensions) = (&expr.ty, format!("({})", item.base.text), Vec::new());
        for section in &item.sections {
            let lower = &section.lower.text;
            let length = match (&section.length, ty, extent.filter(|_| dimensions.is_empty())) {
                (_, Type::Record(_) | Type::Int { .. } | Type::Float { .. } | Type::Bool, _) => {
                    return malformed(at, format!("`{}` has a range where there is no array or pointer", item.text));
                }
                (Some(length), ..) => length.text.clone(),
                (None, _, Some(extent)) => format!("({extent}) - ({lower})"),
                (None, Type::Array(_, length), _) if *length != Length::Variable("".into()) => {
                    format!("sizeof({level}) / sizeof({level}[0]) - ({lower})")
                }
                _ => {
                    return malformed(
                        at,
                        format!("`{}` needs a length, since the size of the array is not known", item.text),
                    );
                }
            };
            level += "[0]";
            dimensions.push(format!(
                "(long)({lower}), (long)({length}), (long)sizeof({level}), {}",
                u8::from(ty.is_pointer())
            ));
            ty = ty.element().unwrap_or(ty);
        }
        Ok(Self {
            dimensions,
            base: format!("&({})[0]", item.base.text),
            ..Self::range(&item.text, &item.base.text, "", "", actions)
        })
    }
}

/// Gives a region its items, in the order in which they are entered.
pub fn assign(region: &str, items: &mut [HostItem]) -> String {
    items.sort_by_key(|item| (item.depth, item.actions.contains(&"implicit") && item.variable.is_some()));
    let (mut text, mut list) = (String::new(), String::new());
    for (index, item) in items.iter().enumerate() {
        // Of two clauses for the same data, the first must copy it in for both.
        let twins = items.iter().filter(|other| other.name == item.name && other.actions.contains(&"in"));
        let actions =
            item.actions.iter().copied().chain(twins.take(1).filter(|_| item.depth < usize::MAX).map(|_| "in"));
        let actions: String = actions.map(|action| format!("__kl_{action} | ")).collect();
        text +=
            &format!("const struct __kl_dimension __kl_range{index}[] = {{{{{}}}}}; ", item.dimensions.join("}, {"));
        list += &format!(
            "{{{actions}0, {}, {}, {}, {}, __kl_range{index}}}, ",
            quote(&item.name),
            item.base,
            item.holder,
            item.dimensions.len()
        );
    }
    format!(
        "{text}const struct __kl_item __kl_items[] = {{{list}{{0}}}}; {region}.items = __kl_items; {region}.count = {}; ",
        items.len()
    )
}
