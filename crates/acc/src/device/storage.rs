//! Where variables live: in a lane, in memory that a gang shares, or in what the host passes.

use super::kernel::Argument;
use super::types::{fixed_part, number_name};
use super::{Binding, Space, Writer};
use crate::schedule::{Private, Shape};
use crate::tree::{LONG, Op, Stmt, Type, VarId};
use crate::{Result, unsupported};

/// What every device has, less the room for reductions.
const LOCAL_BYTES: u64 = 24 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Lane,
    /// Its lanes all run the code, so a scalar may simply have the same value in each.
    Gang,
}

/// What a pointer parameter leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Array,
    Restrict,
    /// Its name is marked, so that findings can leave out the subscript.
    Single,
}

impl<'e> Writer<'_, 'e> {
    /// Whether host code at the region can name it.
    pub fn is_from_host(&self, variable: VarId) -> bool {
        self.bindings.contains_key(&variable) && (self.is_on_host)(variable)
    }

    fn pass(&mut self, argument: Argument, at: usize) -> Result {
        let Some(arguments) = &mut self.arguments else {
            return unsupported(at, "an array whose size a routine cannot work out");
        };
        arguments.push(argument);
        Ok(())
    }

    /// Takes a number by value, and returns its name.
    pub fn number_parameter(
        &mut self,
        kind: &'static str,
        name: &str,
        ty: &Type,
        host: &str,
        at: usize,
    ) -> Result<String> {
        let (parameter, ty) =
            (self.fresh(name), if *ty == Type::Bool { &Type::Int { bytes: 1, is_signed: false } } else { ty });
        let declaration = self.spell(ty, Space::Global, &parameter, at)?;
        self.parameters.push(declaration);
        let value = Some(number_name(ty).unwrap_or_default()).filter(|_| kind == "value");
        let pointer = if value.is_some() { host.to_owned() } else { format!("&{host}") };
        self.pass(
            Argument {
                kind,
                name: name.into(),
                value,
                pointer,
                offset: "0".into(),
                size: format!("{}", self.program.layout(ty).map_or(0, |it| it.0)),
            },
            at,
        )?;
        Ok(parameter)
    }

    /// A `long` that the host works out when it launches the kernel.
    pub fn host_value(&mut self, host: &str, at: usize) -> Result<String> {
        self.number_parameter("value", "size", &LONG, host, at)
    }

    /// Takes a pointer to elements of a type, and returns its name. Findings call the memory by that name.
    pub fn memory_parameter(&mut self, argument: Argument, element: &Type, role: Role, at: usize) -> Result<String> {
        let name = self.fresh(&argument.name) + if role == Role::Single { "s" } else { "" };
        let distance = self.fresh("distance");
        self.pass(argument, at)?;
        let (pointer, cast) = (Type::Pointer(element.clone().into()), self.pointer_to(element, Space::Global, "", at)?);
        let moved = format!("({cast})((__kl_g char *){name} + {distance})");
        // A kernel cannot take a pointer to pointers.
        if fixed_part(element).innermost().is_pointer() {
            let typed = self.fresh(name.rsplit_once("__").map_or("", |(name, _)| name));
            let declaration = self.spell(&pointer, Space::Global, &typed, at)?;
            self.parameters.push(format!("__kl_g ulong *{name}, long {distance}"));
            self.preamble += &format!("{declaration} = {moved};\n");
            return Ok(typed);
        }
        let declaration = self.spell_in(
            &pointer,
            Space::Global,
            if role == Role::Restrict { "restrict" } else { "" },
            &name,
            at,
            false,
        )?;
        self.parameters.push(format!("{declaration}, long {distance}"));
        self.preamble += &format!("{name} = {moved};\n");
        Ok(name)
    }

    /// Binds a variable to memory that `pointer` leads to: its own, or for a pointer its target.
    pub fn bind_through(&mut self, variable: VarId, pointer: String, space: Space, is_target: bool) {
        let binding = match &self.program.variables[variable].ty {
            Type::Pointer(_) if is_target => Binding { text: pointer, space: Space::Private, target: space },
            Type::Array(..) => Binding { text: pointer, space, target: Space::Global },
            _ => Binding { text: format!("(*{pointer})"), space, target: Space::Global },
        };
        self.bindings.insert(variable, binding);
    }

    /// Memory for each lane or gang that the run-time library provides, moved back by `offset` bytes.
    pub fn scratch(
        &mut self,
        name: &str,
        element: &Type,
        owner: Owner,
        [offset, size]: [&str; 2],
        at: usize,
    ) -> Result<String> {
        let (kind, slot) = if owner == Owner::Lane {
            ("per_lane", "(__kl_gang * __kl_lanes + __kl_lane)")
        } else {
            ("per_gang", "__kl_gang")
        };
        let argument = Argument {
            kind,
            name: name.into(),
            value: None,
            pointer: "0".into(),
            offset: offset.into(),
            size: size.into(),
        };
        let (pointer, size) = (self.memory_parameter(argument, element, Role::Array, at)?, self.host_value(size, at)?);
        let cast = self.pointer_to(element, Space::Global, "", at)?;
        self.preamble += &format!("{pointer} = ({cast})((__kl_g char *){pointer} + {slot} * {size});\n");
        Ok(pointer)
    }

    /// Where a pointer variable points, from what is assigned to it within its scope.
    pub fn infer_target(&self, variable: VarId, scope: &[&Stmt]) -> Space {
        let declared = scope.iter().flat_map(|it| it.all()).filter_map(|it| match &it.form {
            crate::tree::Form::Declare(declared, value) if *declared == variable => value.as_ref(),
            _ => None,
        });
        let assignments = scope
            .iter()
            .flat_map(|it| it.all_expressions())
            .filter(|it| it.op == Op::Assign("") && it.parts[0].root() == Some(variable));
        let values = declared
            .chain(assignments.map(|it| &it.parts[1]))
            .flat_map(|it| if matches!(it.op, Op::List(_)) { it.parts.iter().collect() } else { vec![it] });
        let mut values = values.filter(|value| value.ty.element().is_some() && !value.mentions(variable));
        // A variable that is not declared yet is a private one.
        let target = |value| {
            self.target_of(value)
                .or(Some(Space::Private)
                    .filter(|_| value.all().iter().any(|it| it.ty.is_array() || it.op == Op::Address)))
        };
        match self.program.variables[variable].ty {
            Type::Pointer(_) => values.find_map(target).unwrap_or(Space::Global),
            _ => Space::Global,
        }
    }

    /// Makes a new copy of a variable, and returns its declaration if that stands in place.
    pub fn declare(&mut self, copy: &Private, owner: Owner, target: Space, at: usize) -> Result<String> {
        let (variable, about) = (copy.variable, &self.program.variables[copy.variable]);
        let ty = match &copy.shape {
            Shape::Fixed(ty) => ty,
            Shape::Dynamic { offset, size, variables } => {
                if !variables.iter().all(|&variable| (self.is_on_host)(variable)) {
                    return unsupported(
                        at,
                        format!("a private copy of `{}` whose size the host cannot work out", about.name),
                    );
                }
                let pointer =
                    self.scratch(&about.name, about.ty.element().unwrap_or(&about.ty), owner, [offset, size], at)?;
                self.bind_through(variable, pointer, Space::Global, true);
                return Ok(String::new());
            }
        };
        let is_shared = owner == Owner::Gang
            && (!ty.is_scalar() || about.is_address_taken || self.schedule.shared.contains(&variable));
        let (name, size) = (self.fresh(&about.name), self.program.layout(ty).map_or(0, |(size, _)| size));
        let is_section = about.ty.is_pointer() && ty.is_array();
        let space = if is_shared { Space::Local } else { Space::Private };
        if is_shared && self.local_bytes + size > LOCAL_BYTES {
            let element = if ty.is_array() { ty.element().unwrap_or(ty) } else { ty };
            let pointer = self.scratch(&about.name, element, owner, ["0", &size.to_string()], at)?;
            self.bind_through(variable, pointer, Space::Global, is_section);
            return Ok(String::new());
        }
        let declaration = self.spell_in(ty, target, if is_shared { "__kl_l" } else { "" }, &name, at, false)?;
        let binding = if is_section {
            Binding { text: name, space: Space::Private, target: space }
        } else {
            Binding { text: name, space, target }
        };
        self.bindings.insert(variable, binding);
        if is_shared {
            self.local_bytes += size;
            self.preamble += &format!("{declaration};\n");
            return Ok(String::new());
        }
        Ok(declaration)
    }

    /// The same, as a statement.
    pub fn declare_all(&mut self, copies: &[Private], owner: Owner, scope: &Stmt) -> Result<String> {
        let declare = |copy: &Private| {
            let target = self.infer_target(copy.variable, &[scope]);
            Ok(self.declare(copy, owner, target, scope.span.start)? + ";\n")
        };
        copies.iter().map(declare).collect()
    }
}
