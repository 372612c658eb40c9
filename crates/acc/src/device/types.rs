//! Types and declarations. An array whose size varies is reached through a pointer to its elements of fixed size.

use super::{Fragment, Space, Writer};
use crate::tree::{Expr, Length, Op, Type};
use crate::{Result, digest, unsupported};

pub fn number_name(ty: &Type) -> Option<String> {
    Some(match *ty {
        Type::Void => "void".into(),
        Type::Bool => "bool".into(),
        Type::Float { bytes } => if bytes == 4 { "float" } else { "double" }.into(),
        Type::Int { bytes, is_signed } => {
            let name = ["char", "short", "int", "long"][bytes.ilog2() as usize];
            format!("{} {name}", if is_signed { "signed" } else { "unsigned" })
        }
        _ => return None,
    })
}

pub fn fixed_part(mut ty: &Type) -> &Type {
    while let (true, Some(element)) = (ty.varies(), ty.element()) {
        ty = element;
    }
    ty
}

impl Writer<'_, '_> {
    /// `target` is the space that it points into, if it is a pointer. `name` may be empty.
    pub fn spell(&mut self, ty: &Type, target: Space, name: &str, at: usize) -> Result<String> {
        self.spell_in(ty, target, "", name, at, false)
    }

    pub fn pointer_to(&mut self, ty: &Type, space: Space, name: &str, at: usize) -> Result<String> {
        self.spell(&Type::Pointer(ty.clone().into()), space, name, at)
    }

    /// With `is_lazy`, a struct behind a pointer is only named, so that structs can point to each other.
    pub fn spell_in(
        &mut self,
        ty: &Type,
        target: Space,
        own: &str,
        name: &str,
        at: usize,
        is_lazy: bool,
    ) -> Result<String> {
        match ty {
            Type::Pointer(to) => {
                let (to, name) = (fixed_part(to), format!("*{own} {name}"));
                match to {
                    _ if self.program.layout(to).is_none() => Ok(format!("{target} void {name}")),
                    Type::Record(record) if is_lazy => Ok(format!("{target} {} {name}", self.record_name(*record))),
                    Type::Array(..) => {
                        self.spell_in(to, Space::Global, &target.to_string(), &format!("({name})"), at, is_lazy)
                    }
                    _ => self.spell_in(to, Space::Global, &target.to_string(), &name, at, is_lazy),
                }
            }
            Type::Array(element, Length::Fixed(count)) => {
                self.spell_in(element, target, own, &format!("{name}[{count}]"), at, is_lazy)
            }
            Type::Array(..) => unsupported(at, "an array of variable length that is declared in device code"),
            Type::Record(record) => Ok(format!("{own} {} {name}", self.record(*record, at)?)),
            Type::Other(spelling) => unsupported(at, format!("the type `{spelling}`")),
            _ => Ok(format!("{own} {} {name}", number_name(ty).unwrap_or_default())),
        }
    }

    /// The same in every file that has the struct.
    fn record_name(&self, index: usize) -> String {
        let record = &self.program.records[index];
        let members: Vec<_> =
            record.fields.iter().map(|(name, ty)| (name, number_name(ty), self.program.layout(ty))).collect();
        format!("{} {}__{}", if record.is_union { "union" } else { "struct" }, record.name, digest(members) as u32)
    }

    fn record(&mut self, index: usize, at: usize) -> Result<String> {
        let (record, name) = (&self.program.records[index], self.record_name(index));
        if let Some(obstacle) = record.obstacle {
            return unsupported(at, format!("the type `{}`, which has {obstacle}", record.name));
        }
        if !self.code.fragments.contains_key(&name) {
            let outer = std::mem::take(&mut self.needs);
            let member = |(name, ty): &(String, Type)| {
                Ok(self.spell_in(ty, Space::Global, "", &format!("{name}__0"), at, true)? + ";")
            };
            let members: Result<String> = record.fields.iter().map(member).collect();
            let needs = std::mem::replace(&mut self.needs, outer);
            self.code.fragments.insert(name.clone(), Fragment { text: format!("{name} {{ {} }};\n", members?), needs });
        }
        self.need(&name, String::new());
        Ok(name)
    }

    /// How many elements of fixed size there are in an array whose size varies.
    pub fn element_count(&mut self, array: &Expr) -> Result<String> {
        let (mut root, mut path, at) = (array, String::new(), array.span.start);
        while matches!(root.op, Op::Index | Op::Deref) {
            (root, path) = (&root.parts[0], path + "[0]");
        }
        let (mut ty, mut factors, mut below) = (&array.ty, Vec::new(), String::new());
        while let (true, Type::Array(element, length)) = (ty.varies(), ty) {
            factors.push(length);
            (ty, below) = (element, below + "[0]");
        }
        if let Some(variable) = root.variable().filter(|&variable| self.is_from_host(variable)) {
            let name = &self.program.variables[variable].host;
            return self.host_value(&format!("sizeof(({name}){path}) / sizeof(({name}){path}{below})"), at);
        }
        let factors = factors.into_iter().map(|length| match length {
            Length::Fixed(count) => Ok(count.to_string()),
            Length::Variable(text) => self.length(text, at),
        });
        Ok(format!("({})", factors.collect::<Result<Vec<_>>>()?.join(" * ")))
    }

    /// clang gives a length only as text, so its variables are found by name.
    fn length(&mut self, text: &str, at: usize) -> Result<String> {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let letters: Vec<_> = text.chars().collect();
        let token = |token: &[char]| {
            let token = String::from_iter(token);
            let named = self.bindings.iter().filter(|(variable, _)| self.program.variables[**variable].name == token);
            let innermost = named.max_by_key(|(variable, _)| self.program.variables[**variable].declared);
            innermost
                .map(|(_, binding)| binding.text.clone())
                .or(Some(token).filter(|it| !it.starts_with(|it: char| is_word(it) && !it.is_numeric())))
        };
        match letters.chunk_by(|&a, &b| is_word(a) == is_word(b)).map(token).collect::<Option<String>>() {
            Some(text) if !text.is_empty() => Ok(format!("(long)({text})")),
            _ => self.host_value(text, at),
        }
    }
}
