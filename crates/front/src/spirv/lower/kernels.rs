//! The kernels of a module and their parameters.

use super::function::parameter_type;
use super::spills::Spills;
use super::{LLVM_BACK_END, Unit};
use crate::builtins::BODY_PREFIX;
use crate::spirv::annotations::EntryPoint;
use crate::spirv::binary::Id;
use crate::spirv::error::{Result, invalid, require};
use crate::spirv::tables::FunctionText;
use crate::spirv::types::{self, Kind};
use kernlens_ir::{ImageShape, Kernel, Number, Parameter, ParameterKind, SourceType, Space, TypeId, Variable};
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, FunctionParameterAttribute, Op};

/// The Khronos translator can list a kernel's types as written, in a string that starts with this and its name.
const TYPE_LIST_PREFIX: &str = "kernel_arg_type.";

impl<'a> Unit<'a> {
    pub fn find_kernels(&mut self) -> Result<()> {
        let annotations = &self.tables.annotations;
        let lists =
            annotations.strings.values().filter_map(|text| text.strip_prefix(TYPE_LIST_PREFIX)?.split_once('.'));
        let type_lists: FxHashMap<_, _> = lists.collect();
        for entry in annotations.entry_points.iter() {
            let written = type_lists.get(&*entry.name).copied().unwrap_or_default();
            let kernel = self.kernel(entry, written).map_err(|error| error.at(entry.inst))?;
            self.module.kernels.push(kernel);
        }
        for id in std::mem::take(&mut self.blocks) {
            let (text, function) = (self.tables.function(id)?, self.function_id(id)?);
            let mut parameters = self.parameters(text, "").map_err(|error| error.at(text.inst))?;
            if let Some(captures) = parameters.first_mut() {
                *captures = Parameter::new(Variable::temporary(None), ParameterKind::Block);
            }
            let name = &self.module.functions[function].symbol;
            self.module.kernels.push(Kernel { is_internal: true, ..Kernel::new(name, function, parameters) });
        }
        Ok(())
    }

    fn kernel(&mut self, entry: &EntryPoint, written_types: &str) -> Result<Kernel> {
        let (tables, body) = (self.tables, self.body(entry)?);
        let mode = |mode| tables.annotations.mode(entry.function, mode);
        let sizes: Vec<u64> = match mode(ExecutionMode::LocalSizeId) {
            Some(ids) => ids.iter().map(|&id| tables.constants.integer(id)).collect::<Result<_>>()?,
            None => mode(ExecutionMode::LocalSize).unwrap_or_default().iter().map(|&size| size.into()).collect(),
        };
        let function = self.function_id(body.id)?;
        let constructs = mode(ExecutionMode::Initializer).is_some() || entry.name.starts_with("_GLOBAL__");
        require(!constructs || body.params.is_empty(), "an initialiser has parameters")?;
        self.module.constructors.extend(constructs.then_some(function));
        let is_block = entry.name.contains("_block_invoke") && entry.name.ends_with("_kernel");
        let mut parameters = self.parameters(body, written_types)?;
        if let Some(captures) = parameters.first_mut().filter(|_| is_block || self.blocks.contains(&body.id)) {
            *captures = Parameter::new(Variable::temporary(None), ParameterKind::Block);
        }
        Ok(Kernel {
            required_group: sizes.try_into().ok(),
            required_sub_group: mode(ExecutionMode::SubgroupSize).and_then(|size| size.first().copied()),
            is_internal: constructs || is_block || mode(ExecutionMode::Finalizer).is_some(),
            ..Kernel::new(&entry.name, function, parameters)
        })
    }

    /// Sees through the wrappers that clang and the Khronos translator make, which would double each frame.
    fn body(&self, entry: &EntryPoint) -> Result<&'a FunctionText<'a>> {
        let mut text = self.tables.function(entry.function)?;
        for name in [entry.name.clone(), format!("{BODY_PREFIX}{}", entry.name)] {
            let calls = text.instructions().filter(|inst| inst.op == Op::FunctionCall);
            let mut callees = calls.filter_map(|call| self.tables.function(call.word(2).ok()?).ok());
            let is_wrapped = |callee: &&FunctionText| {
                self.tables.symbol(callee.id) == name && callee.params.len() == text.params.len()
            };
            text = callees.next().filter(is_wrapped).filter(|callee| !callee.blocks.is_empty()).unwrap_or(text);
        }
        require(self.tables.types.get(text.result)?.inst.op == Op::TypeVoid, "a kernel returns a value")?;
        Ok(text)
    }

    fn parameters(&mut self, text: &FunctionText, written_types: &str) -> Result<Vec<Parameter>> {
        let (tables, spills) = (self.tables, Spills::find(self.tables, text));
        let mut written_types = written_types.split(',');
        let mut parameters = Vec::new();
        for (index, &[ty, id]) in text.params.iter().enumerate() {
            let kind = self.kind(ty, id)?;
            let spill = spills.of(id);
            // LLVM's back end guesses what a pointer points at, and guesses best for the variable that holds it.
            let ty = spill.map_or(ty, |(_, held)| held);
            let written = written_types.next().filter(|written| !written.is_empty());
            let type_name = written.map_or_else(|| self.type_name(ty, kind), str::to_owned);
            let mut variable = self.debug.parameter(text.id, index).unwrap_or_else(|| {
                let names = [Some(id), spill.map(|(variable, _)| variable)].into_iter().flatten();
                let name = names.map(|id| tables.annotations.name(id)).find(|name| !name.is_empty());
                let name =
                    name.map_or_else(|| format!("argument{index}"), |name| name.trim_end_matches(".addr").into());
                Variable { name: name.into(), ..Variable::temporary(None) }
            });
            variable.ty = variable.ty.or_else(|| self.variable_type(ty, kind, written));
            parameters.push(Parameter {
                type_name,
                qualifiers: self.qualifiers(ty, id)?,
                ..Parameter::new(variable, kind)
            });
        }
        Ok(parameters)
    }

    fn kind(&self, ty: Id, id: Id) -> Result<ParameterKind> {
        let (types, annotations) = (&self.tables.types, &self.tables.annotations);
        let data = types.get(ty)?;
        Ok(match (data.inst.op, &data.kind) {
            (Op::TypeImage, _) => ParameterKind::Image(super::images::shape(data.inst)?),
            (Op::TypePipe, _) => ParameterKind::Pipe,
            (Op::TypeSampler, _) => ParameterKind::Sampler,
            (Op::TypeQueue, _) => ParameterKind::Queue,
            (_, &Kind::Pointer { class, pointee }) => match types::space(class) {
                Space::Private if annotations.has_attribute(id, FunctionParameterAttribute::ByVal) => {
                    ParameterKind::Record(types.size(pointee)?)
                }
                space => ParameterKind::Pointer(space),
            },
            (_, Kind::Array { .. } | Kind::Struct(_)) => ParameterKind::Record(data.size),
            _ => match parameter_type(types, ty) {
                Ok(_) => ParameterKind::Value(data.size),
                Err(error) if error.is_lack => return Err(error),
                Err(_) => return Err(invalid(format!("a kernel cannot take a parameter of the type %{ty}"))),
            },
        })
    }

    fn qualifiers(&self, ty: Id, id: Id) -> Result<String> {
        let (declared, annotations) = (self.tables.types.get(ty)?.inst, &self.tables.annotations);
        let access =
            |index| ["read_only", "write_only", "read_write"].get(*declared.operands.get(index)? as usize).copied();
        let has = |attribute, word| annotations.has_attribute(id, attribute).then_some(word);
        let words = match declared.op {
            Op::TypeImage => [access(8), None],
            Op::TypePipe => [access(1), Some("pipe")],
            _ => [
                has(FunctionParameterAttribute::NoWrite, "const"),
                has(FunctionParameterAttribute::NoAlias, "restrict"),
            ],
        };
        Ok(words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// What a pointer or a struct that is passed as one points at, or else the type itself.
    fn subject(&self, ty: Id) -> Id {
        self.tables.types.pointer(ty).map_or(ty, |(_, pointee)| pointee)
    }

    /// Stands in for debug information.
    fn variable_type(&mut self, ty: Id, kind: ParameterKind, written: Option<&str>) -> Option<TypeId> {
        let subject = self.subject(ty);
        let is_pointer = matches!(kind, ParameterKind::Pointer(_));
        // Bytes are also what LLVM's back end says when it has no guess.
        let is_unknown =
            is_pointer && self.tables.generator.0 == LLVM_BACK_END && self.tables.types.size(subject).ok()? == 1;
        let named = written.and_then(|name| Number::named(name.trim_end_matches('*')));
        let subject = match (named, kind) {
            (Some((number, size)), _) => self.debug.types.push(SourceType::Number { number, size }),
            (_, ParameterKind::Pipe) => return None,
            _ => self.debug.layout_type(subject).filter(|_| !is_unknown)?,
        };
        Some(if is_pointer { self.debug.types.push(SourceType::Pointer { pointee: Some(subject) }) } else { subject })
    }

    /// As near to OpenCL C as the module says. Its integers have no sign.
    fn type_name(&self, ty: Id, kind: ParameterKind) -> String {
        let (types, subject) = (&self.tables.types, self.subject(ty));
        let Ok(data) = types.get(subject) else { return "void*".into() };
        let name = match (data.inst.op, kind, types.lower(subject)) {
            (_, ParameterKind::Image(shape), _) => {
                let array = if shape.is_array() { "_array" } else { "" };
                let buffer = if shape == ImageShape::Buffer { "_buffer" } else { "" };
                let depth = if data.inst.word(3).ok() == Some(1) { "_depth" } else { "" };
                format!("image{}d{buffer}{array}{depth}_t", shape.dimensions())
            }
            (Op::TypeSampler, ..) => "sampler_t".into(),
            (Op::TypeQueue, ..) => "queue_t".into(),
            (Op::TypePipe, ..) => "pipe".into(),
            (Op::TypeInt | Op::TypeFloat | Op::TypeVector, _, Ok(ty)) => {
                let names = if ty.scalar.is_float() {
                    ["", "half", "float", "double"]
                } else {
                    ["char", "short", "int", "long"]
                };
                let count = if ty.is_vector() { ty.components.to_string() } else { String::new() };
                format!("{}{count}", names[ty.scalar.bytes().ilog2() as usize])
            }
            (Op::TypeStruct | Op::TypeOpaque, ..) => match self.tables.annotations.name(subject) {
                "" => "struct".into(),
                name => name.replacen('.', " ", 1),
            },
            _ => "void".into(),
        };
        if matches!(kind, ParameterKind::Pointer(_)) { name + "*" } else { name }
    }
}
