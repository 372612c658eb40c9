//! The kernels of a module and their parameters.

use super::api;
use super::{Unit, types};
use crate::builtins::BODY_PREFIX;
use kernlens_ir::{
    Function, FunctionId, ImageShape, Kernel, Module, Number, Parameter, ParameterKind, Scalar, SourceType, TypeId,
    Variable,
};
use rustc_hash::FxHashMap;

const SPIR_KERNEL: u32 = 76;

pub fn find(unit: &mut Unit, module: &Module) -> Vec<Kernel> {
    let by_symbol: FxHashMap<_, _> =
        module.functions.iter().map(|(id, function)| (function.symbol.as_str(), id)).collect();
    // A constructor is launched like a kernel, though clang makes only some of them one.
    let is_constructor = |function: &api::Value| module.constructors.contains(&unit.functions[function]);
    let is_kernel = |function: &api::Value| function.calling_convention() == SPIR_KERNEL || is_constructor(function);
    let sources = unit.source.functions().filter(|function| is_kernel(function) && !function.is_declaration().is_set());
    let sources: Vec<_> = sources.collect();
    let mut kernels = Vec::new();
    for source in sources {
        let name = source.name();
        let function = by_symbol.get(&*format!("{BODY_PREFIX}{name}")).copied().unwrap_or(unit.functions[&source]);
        let body = &module.functions[function];
        let sizes = attached(unit, source, "reqd_work_group_size");
        let is_block = name.contains("_block_invoke") && name.ends_with("_kernel");
        let mut parameters: Vec<_> =
            (0..body.params().len()).map(|index| parameter(unit, source, body, index)).collect();
        if let Some(captures) = parameters.first_mut().filter(|_| is_block) {
            *captures = Parameter::new(Variable::temporary(None), ParameterKind::Block);
        }
        kernels.push(Kernel {
            function,
            parameters,
            required_sub_group: attached(unit, source, "intel_reqd_sub_group_size")
                .first()
                .and_then(|size| size.as_integer())
                .map(|size| size as u32),
            attributes: attributes(unit, source),
            is_internal: is_block || name.starts_with("_GLOBAL__") || module.constructors.contains(&function),
            required_group: sizes.iter().filter_map(|size| size.as_integer()).collect::<Vec<_>>().try_into().ok(),
            uniform_groups: source.function_attribute("uniform-work-group-size").is_some_and(|value| value != "false"),
            shader: None,
            name,
        });
    }
    kernels
}

pub fn constructors(unit: &Unit) -> Vec<FunctionId> {
    let list =
        unit.source.globals().find(|global| global.name() == "llvm.global_ctors").and_then(api::Value::initializer);
    let entries = list.into_iter().flat_map(|list| (0..).map_while(move |index| list.element(index)));
    entries.filter_map(|entry| unit.functions.get(&entry.element(1)?).copied()).collect()
}

fn attached(unit: &Unit, kernel: api::Value, kind: &str) -> Vec<api::Value> {
    let node = unit.source.attached(kernel, kind);
    node.map(|node| unit.source.node_operands(node)).into_iter().flatten().flatten().collect()
}

fn attributes(unit: &Unit, kernel: api::Value) -> String {
    let sized = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"].map(|name| {
        let sizes = attached(unit, kernel, name).into_iter().filter_map(|size| Some(size.as_integer()?.to_string()));
        (name, sizes.collect::<Vec<_>>().join(","))
    });
    let hint = match attached(unit, kernel, "vec_type_hint")[..] {
        [value, is_signed] => type_name(unit, value.ty(), is_signed.as_integer() == Some(1)),
        _ => String::new(),
    };
    let given = sized.into_iter().chain([("vec_type_hint", hint)]).filter(|(_, inside)| !inside.is_empty());
    given.map(|(name, inside)| format!("{name}({inside})")).collect::<Vec<_>>().join(" ")
}

fn type_name(unit: &Unit, ty: api::Type, is_signed: bool) -> String {
    if ty.kind() == api::TypeKind::LLVMVectorTypeKind {
        return format!("{}{}", type_name(unit, ty.element(), is_signed), ty.vector_length());
    }
    let rank = (unit.layout.size_of(ty).max(1).ilog2() as usize).min(3);
    match ty.kind() {
        api::TypeKind::LLVMIntegerTypeKind => {
            format!("{}{}", if is_signed { "" } else { "u" }, ["char", "short", "int", "long"][rank])
        }
        _ => ["", "half", "float", "double"][rank].into(),
    }
}

fn parameter(unit: &mut Unit, kernel: api::Value, body: &Function, index: usize) -> Parameter {
    let text = |kind| attached(unit, kernel, kind).get(index).map(|text| text.metadata_text()).unwrap_or_default();
    let qualifiers = format!("{} {}", text("kernel_arg_access_qual").replace("none", ""), text("kernel_arg_type_qual"));
    let (name, type_name, base_type) = (text("kernel_arg_name"), text("kernel_arg_type"), text("kernel_arg_base_type"));
    let source = kernel.param(index as u32);
    let ty = body.type_of(body.params()[index]);
    let kind = match kernel.param_attribute(index as u32, "byval") {
        Some(attribute) => ParameterKind::Record(unit.layout.size_of(attribute.ty())),
        None if text("kernel_arg_type_qual").contains("pipe") => ParameterKind::Pipe,
        None if base_type == "sampler_t" => ParameterKind::Sampler,
        None if base_type == "queue_t" => ParameterKind::Queue,
        None if let Some(shape) = ImageShape::named(&base_type).filter(|_| !base_type.ends_with('*')) => {
            ParameterKind::Image(shape)
        }
        None if ty.scalar == Scalar::Ptr => ParameterKind::Pointer(types::space(source)),
        None => ParameterKind::Value(ty.stride().into()),
    };
    let declared = body.slots.values().find(|slot| !name.is_empty() && *slot.variable.name == name);
    let variable = declared.map(|slot| slot.variable.clone()).unwrap_or_else(|| {
        let name = [name, source.name(), format!("argument{index}")].into_iter().find(|name| !name.is_empty());
        Variable { name: name.unwrap_or_default().into(), ..Variable::temporary(named_type(unit, &base_type)) }
    });
    Parameter { variable, kind, type_name, qualifiers: qualifiers.trim().into() }
}

/// Stands in for debug information: the type that a name such as `uint*` starts with.
fn named_type(unit: &mut Unit, name: &str) -> Option<TypeId> {
    let (number, size) = Number::named(name.split(|c: char| !c.is_ascii_alphabetic() && c != '_').next()?)?;
    let mut ty = unit.debug.types.push(SourceType::Number { number, size });
    // A vector is spelled `float2`, or `float __attribute__((ext_vector_type(2)))`.
    let width = name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok());
    if let Some(count @ 2..=16) = width {
        ty = unit.debug.types.push(SourceType::Vector { element: ty, count });
    }
    Some(if name.ends_with('*') { unit.debug.types.push(SourceType::Pointer { pointee: Some(ty) }) } else { ty })
}
