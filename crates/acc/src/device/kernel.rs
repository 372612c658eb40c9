//! A kernel's parameters, its start and its end, and the second kernel that combines its gangs' reductions.

use super::reductions::{combine, identity};
use super::row::Row;
use super::storage::{Owner, Role};
use super::{Binding, DeviceCode, Space, Variant, Writer, mark};
use crate::Result;
use crate::schedule::{Private, Reduction, Schedule, Shape};
use crate::tree::{Expr, INT, Program, Stmt, Type, VarId};

/// A `struct __kl_argument`, as host C.
pub struct Argument {
    pub kind: &'static str,
    pub name: String,
    /// With this type, `pointer` is a value that needs a variable.
    pub value: Option<String>,
    pub pointer: String,
    pub offset: String,
    pub size: String,
}

/// How a kernel gets a variable from outside it.
#[derive(Clone)]
pub enum Sharing {
    Private(Private),
    /// With whether it is written.
    FirstPrivate(Private, bool),
    Value,
    /// By value, but from the device if it is present.
    Current,
    Pointer,
    DevicePointer,
    /// In device memory.
    Memory,
}

pub struct Kernel<'k, 'e> {
    pub name: String,
    pub body: &'e Stmt<'e>,
    /// Whether the body is an expression whose truth goes to the host's `__kl_flag`.
    pub test: Option<&'e Expr>,
    pub schedule: &'k Schedule<'e>,
    pub variables: Vec<(VarId, Sharing)>,
    /// Over all gangs. Their variables are in memory.
    pub reductions: Vec<Reduction<'e>>,
    /// Declared in the region, and used by several kernels.
    pub hoisted: &'k [VarId],
    /// How many axes of the launch its outermost loops get.
    pub rank: usize,
    pub is_on_host: &'k dyn Fn(VarId) -> bool,
}

pub struct Written {
    pub arguments: Vec<Argument>,
    pub follows_pointers: bool,
}

impl<'e> Kernel<'_, 'e> {
    pub fn write(&self, program: &'e Program<'e>, code: &mut DeviceCode, variant: Variant) -> Result<Written> {
        let (at, owner) = (self.body.span.start, if self.schedule.has_lanes() { Owner::Gang } else { Owner::Lane });
        let mut writer = Writer::new(program, code, self.schedule);
        (writer.arguments, writer.is_on_host, writer.hoisted) = (Some(Vec::new()), self.is_on_host, self.hoisted);
        (writer.root, writer.rank) = (Some(self.body.unwrapped().span.start), self.rank);
        let mut start = String::new();
        for (variable, sharing) in &self.variables {
            start += &writer.bind(*variable, sharing, owner, self)?;
        }
        let (mut end, mut finish) = (String::new(), String::new());
        for reduction in &self.reductions {
            let result = writer.row(&reduction.copy, at)?;
            let (fill, own) = writer.start_reduction(reduction, owner, at)?;
            let (store, fetch) = writer.across_gangs(reduction, &own, &result, at)?;
            (start, end, finish) = (start + &fill, end + &store, finish + &fetch);
        }
        start += writer.barrier();
        let body = match self.test {
            Some(test) => {
                let flag = Argument {
                    kind: "data",
                    name: "flag".into(),
                    value: None,
                    pointer: "&__kl_flag".into(),
                    offset: "0".into(),
                    size: "-1".into(),
                };
                format!("*{} = {} != 0;\n", writer.memory_parameter(flag, &INT, Role::Single, at)?, writer.expr(test)?)
            }
            None => writer.statement(self.body, owner)?,
        };
        if !end.is_empty() && owner == Owner::Gang {
            end.insert_str(0, "__kl_barrier();\n");
        }
        writer.parameters.push("ulong __kl_gangs".into());
        let (name, place, parameters, preamble) =
            (&self.name, mark(at), writer.parameters.join(", "), &writer.preamble);
        let mut text = format!("{place}__kernel void {name}({parameters}) {{\n{preamble}{start}{body}{place}{end}}}\n");
        if !finish.is_empty() {
            text += &format!("{place}__kernel void {name}_red({parameters}) {{\n{preamble}{finish}}}\n");
        }
        let key = format!("{name} {variant:?}");
        writer.finish(key.clone(), &text);
        writer.code.kernels[variant as usize].push(key);
        Ok(Written { arguments: writer.arguments.unwrap_or_default(), follows_pointers: writer.follows_pointers })
    }
}

impl<'e> Writer<'_, 'e> {
    /// Returns the code that starts the variable off.
    fn bind(&mut self, variable: VarId, sharing: &Sharing, owner: Owner, kernel: &Kernel) -> Result<String> {
        let (about, at) = (&self.program.variables[variable], kernel.body.span.start);
        let (ty, name, element) = (&about.ty, &about.name, about.ty.element().unwrap_or(&about.ty));
        let is_hoisted = self.hoisted.contains(&variable);
        let host = if is_hoisted { format!("__kl_twin{variable}") } else { about.host.clone() };
        let argument = |kind, pointer: String, offset: String, size: String| Argument {
            kind,
            name: name.clone(),
            value: None,
            pointer,
            offset,
            size,
        };
        let data =
            |pointer| argument("data", pointer, format!("__kl_offset{variable}"), format!("__kl_size{variable}"));
        let mut copy = Private::whole(self.program, variable);
        match sharing {
            Sharing::Private(copy) => return self.declare_all(std::slice::from_ref(copy), owner, kernel.body),
            Sharing::Value | Sharing::Current => {
                let kind = if matches!(sharing, Sharing::Value) { "value" } else { "current" };
                let text = self.number_parameter(kind, name, ty, &host, at)?;
                self.bindings.insert(variable, Binding { text, space: Space::Private, target: Space::Global });
                let is_shared = about.is_address_taken || self.schedule.shared.contains(&variable);
                if !(is_shared && owner == Owner::Gang) && *ty != Type::Bool {
                    return Ok(String::new());
                }
            }
            Sharing::Pointer | Sharing::DevicePointer => {
                let device = || argument("device", host.clone(), "0".into(), "0".into());
                let passed = if matches!(sharing, Sharing::Pointer) { data(host.clone()) } else { device() };
                let pointer = self.memory_parameter(
                    passed,
                    element,
                    if about.is_restrict { Role::Restrict } else { Role::Array },
                    at,
                )?;
                self.bind_through(variable, pointer, Space::Global, true);
                return Ok(String::new());
            }
            Sharing::Memory => {
                self.follows_pointers |= ty.is_pointer();
                let (element, role) = if ty.is_array() { (element, Role::Array) } else { (ty, Role::Single) };
                let pointer = self.memory_parameter(data(format!("&{host}")), element, role, at)?;
                self.bind_through(variable, pointer, Space::Global, false);
                return Ok(String::new());
            }
            Sharing::FirstPrivate(own, is_written) => {
                let (offset, size) = self.extent(&own.shape);
                let passed = argument("copy", if ty.is_pointer() { host } else { format!("&{host}") }, offset, size);
                let pointer = self.memory_parameter(passed, element, Role::Array, at)?;
                self.bind_through(variable, pointer, Space::Global, true);
                if !is_written {
                    return Ok(String::new());
                }
                copy = own.clone();
            }
        }
        let source = self.row(&copy, at)?;
        let (declaration, own) = (self.declare(&copy, owner, Space::Global, at)?, self.row(&copy, at)?);
        let assignment = format!("{} = {};\n", own.current(), source.current());
        self.needs_barrier |= owner == Owner::Gang;
        Ok(format!("{declaration};\n{}", own.each_once(&assignment)))
    }

    /// The offset and the size in bytes, as host C.
    fn extent(&self, shape: &Shape) -> (String, String) {
        match shape {
            Shape::Fixed(ty) => ("0".into(), self.program.layout(ty).map_or(0, |(size, _)| size).to_string()),
            Shape::Dynamic { offset, size, .. } => (offset.clone(), size.clone()),
        }
    }

    /// The code that stores a gang's result, and the code that combines all of them into the variable.
    fn across_gangs(&mut self, reduction: &Reduction, own: &Row, result: &Row, at: usize) -> Result<(String, String)> {
        let (name, operator) = (self.program.variables[reduction.copy.variable].name.clone(), reduction.operator);
        let size = self.extent(&reduction.copy.shape).1;
        let argument = Argument { kind: "per_gang", name, value: None, pointer: "0".into(), offset: "0".into(), size };
        let results = self.memory_parameter(argument, &own.element, Role::Array, at)?;
        let result_of =
            |gang: &str| format!("{results}[{gang} * {} + __kl_element]", own.count.as_deref().unwrap_or("1"));
        let store = format!("{} = {};\n", result_of("__kl_gang"), own.current());
        let store = if own.space == Space::Private {
            format!("if (__kl_lane == 0) {}", own.each(&store))
        } else {
            own.each_once(&store)
        };
        let (part, start) =
            (self.spell(&own.element, Space::Global, "__kl_part", at)?, identity(operator, &own.element));
        let gather = |first: &str, step: &str| {
            let add = combine(operator, "__kl_part", &result_of("gang"));
            format!("{part} = {start};\nfor (ulong gang = {first}; gang < __kl_gangs; gang += {step}) {add}")
        };
        // Each element of an array gets a lane, and a scalar gets all those of a gang.
        let fetch = if result.count.is_some() {
            let code = gather("0", "1") + &combine(operator, &result.current(), "__kl_part");
            result.each_from("__kl_gang * __kl_lanes + __kl_lane", "__kl_gangs_at(0) * __kl_lanes", &code)
        } else {
            let (parts, total) =
                (gather("__kl_lane", "__kl_lanes"), self.across_lanes(operator, &own.element, "__kl_part"));
            let merge = combine(operator, &result.current(), "__kl_total");
            result.each(&format!("{parts}{total}if (__kl_gang == 0 && __kl_lane == 0) {merge}"))
        };
        Ok((store, fetch))
    }
}
