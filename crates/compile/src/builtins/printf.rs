//! OpenCL's `printf` in terms of C's, which knows no vectors: the C library's on x86, and `vprintf` on NVIDIA.

use crate::llvm_text::{Module, instruction, unescape};
use crate::target::Target;
use crate::tools::{self, Tools};
use instruction::{split_outside, type_of, value_of};
use kernlens_front::BuildError;
use regex_lite::Regex;

const CONVERSION: &str = r"%%|%([-+ #0]*\d*(?:\.\d*)?)(?:v(\d+))?(hh|hl|h|l)?([diouxXfFeEgGaAcsp])";

pub fn prepare(tools: &Tools, module: &mut Module, target: &Target) -> Result<(), BuildError> {
    if module.function("printf").is_none_or(|function| function.is_defined()) {
        return Ok(());
    }
    if let Target::Amd(_) = target {
        // LLVM has a lowering, which calls a function of our library.
        let lowered = tools.run(tools::OPT, ["-S", "-passes=amdgpu-printf-runtime-binding"], module.to_string())?;
        *module = Module::parse(&lowered.text());
        return Ok(());
    }
    let pattern = Regex::new(CONVERSION).expect("the pattern is valid");
    let mut formats = Vec::new();
    for function in &mut module.functions {
        let mut slots = Vec::new();
        for block in &mut function.blocks {
            for line in std::mem::take(&mut block.lines) {
                let Some(call) = instruction::call(&line).filter(|call| call.callee == "printf") else {
                    block.lines.push(line);
                    continue;
                };
                let mut arguments = split_outside(call.arguments, ',');
                let format =
                    arguments.next().and_then(|format| literal(&module.lines, value_of(format))).ok_or_else(|| {
                        let place = module.metadata.place_of(&line).unwrap_or_default();
                        BuildError::Invalid(format!("{place}: the format of `printf` must be a string literal"))
                    })?;
                let mut out =
                    Lowering { name: format!("printf.{}", formats.len()), lines: Vec::new(), values: Vec::new() };
                let format =
                    pattern.replace_all(&format, |found: &regex_lite::Captures| out.convert(found, &mut arguments));
                let bytes: String = format.chars().map(|byte| format!("\\{:02X}", byte as u32)).collect();
                formats.push(format!(
                    "@{} = private addrspace(1) constant [{} x i8] c\"{bytes}\"",
                    out.name,
                    bytes.len() / 3
                ));
                out.call(target, instruction::result(&line).unwrap_or_default());
                for new in out.lines {
                    let list = if instruction::opcode(&new) == "alloca" { &mut slots } else { &mut block.lines };
                    list.push(new + instruction::same_place(&line).as_str());
                }
            }
        }
        if let Some(entry) = function.blocks.first_mut() {
            entry.lines.splice(..0, slots);
        }
    }
    module.lines.extend(formats);
    module.functions.retain(|function| function.name != "printf");
    module.append(if target.is_cpu() { "declare i32 @printf(ptr, ...)" } else { "declare i32 @vprintf(ptr, ptr)" });
    Ok(())
}

/// A string with its final zero, each byte as one character.
fn literal(lines: &[String], name: &str) -> Option<String> {
    let definition = lines.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "))?;
    let text = definition.split_once(" c\"").and_then(|(_, rest)| rest.split('"').next()).unwrap_or("\\00");
    Some(unescape(text).into_iter().map(char::from).collect())
}

struct Lowering {
    name: String,
    lines: Vec<String>,
    /// The type and value of each argument for C.
    values: Vec<(String, String)>,
}

impl Lowering {
    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%{}.{}", self.name, self.lines.len());
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    /// Adds the arguments of one conversion, and returns C's text for it.
    fn convert<'a>(&mut self, found: &regex_lite::Captures, arguments: &mut impl Iterator<Item = &'a str>) -> String {
        let Some(argument) = found.get(4).and_then(|_| arguments.next()) else { return "%%".into() };
        let (ty, value, letter) = (type_of(argument), value_of(argument), &found[4]);
        let vector = ty.strip_prefix('<').and_then(|inner| inner.trim_end_matches('>').split_once(" x "));
        let (count, element) =
            vector.map_or((1, ty.as_str()), |(count, element)| (count.parse().unwrap_or(1), element));
        for index in 0..count {
            let value = vector.map_or(value.into(), |_| self.emit(format!("extractelement {ty} {value}, i32 {index}")));
            let (cast, to) = match element {
                "half" | "float" => ("fpext", "double"),
                "i8" | "i16" => (if "di".contains(letter) { "sext" } else { "zext" }, "i32"),
                _ if element.starts_with("ptr ") => ("addrspacecast", "ptr"),
                _ => ("bitcast", element),
            };
            let promoted = self.emit(format!("{cast} {element} {value} to {to}"));
            self.values.push((to.to_owned(), promoted));
        }
        let length = match found.get(3).map(|length| length.as_str()) {
            _ if element == "i64" => "ll",
            Some(short @ ("h" | "hh")) if element == "i32" => short,
            _ => "",
        };
        vec![format!("%{}{length}{letter}", &found[1]); count].join(",")
    }

    fn call(&mut self, target: &Target, result: &str) {
        let (values, name) = (std::mem::take(&mut self.values), self.name.clone());
        let format = self.emit(format!("addrspacecast ptr addrspace(1) @{name} to ptr"));
        let count = if target.is_cpu() {
            let list: String = values.iter().map(|(ty, value)| format!(", {ty} {value}")).collect();
            self.emit(format!("call i32 (ptr, ...) @printf(ptr {format}{list}) nobuiltin"))
        } else {
            let record = format!("{{ {} }}", values.iter().map(|(ty, _)| ty.as_str()).collect::<Vec<_>>().join(", "));
            let packed = self.emit(format!("alloca {record}, align 8"));
            for (index, (ty, value)) in values.iter().enumerate() {
                let field = self.emit(format!("getelementptr {record}, ptr {packed}, i32 0, i32 {index}"));
                self.lines.push(format!("store {ty} {value}, ptr {field}"));
            }
            self.emit(format!("call i32 @vprintf(ptr {format}, ptr {packed})"))
        };
        // OpenCL's result is 0, or -1 for a failure.
        self.lines.push(format!("{result} = ashr i32 {count}, 31"));
    }
}
