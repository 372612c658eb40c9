//! SPIR-V, which is always validated.

pub mod lines;
mod repair;
mod stand_ins;

use crate::llvm_text::Module;
use crate::tools::{self, Tools};
use kernlens_front::BuildError;

/// A module only declares those that it uses.
const EXTENSIONS: &str = "-spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
    +SPV_EXT_shader_atomic_float16_add,+SPV_KHR_subgroup_rotate,+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,\
    +SPV_EXT_relaxed_printf_string_address_space";

pub fn generate(tools: &Tools, mut module: Module) -> Result<Vec<u8>, BuildError> {
    repair::apply(&mut module);
    // Drivers optimise again, and the back end's own passes make types that SPIR-V lacks.
    let binary = tools.run(tools::LLC, ["-O0", "-filetype=obj", EXTENSIONS], module.to_string())?.output;
    let binary = repair::spell_out_zeros(&binary);
    match tools.attempt(tools::SPIRV_VAL, ["-"], &binary)? {
        Ok(_) => Ok(binary),
        Err(log) => Err(BuildError::Internal(format!("LLVM made SPIR-V that is not valid\n{log}"))),
    }
}

pub fn disassemble(tools: &Tools, binary: &[u8]) -> Result<String, BuildError> {
    Ok(tools.run(tools::SPIRV_DIS, ["--no-color", "-"], binary)?.text())
}

/// The opcodes of a kernel and of the functions that it calls, without declarations.
pub fn opcodes<'a>(text: &'a str, kernel: &str) -> Vec<&'a str> {
    let words = |line: &'a str| line.split_whitespace().collect::<Vec<_>>();
    let entry = text.lines().map(words).find_map(|line| match line[..] {
        ["OpEntryPoint", _, id, name, ..] if name.trim_matches('"') == kernel => Some(id),
        _ => None,
    });
    let (mut functions, mut found) = (Vec::from_iter(entry), Vec::new());
    let mut done = 0;
    while let Some(&id) = functions.get(done) {
        done += 1;
        let body = text.lines().map(words).skip_while(|line| !line.starts_with(&[id, "=", "OpFunction"])).skip(1);
        for line in body.take_while(|line| line[..] != ["OpFunctionEnd"]) {
            match line[..] {
                [_, "=", "OpLabel" | "OpFunctionParameter" | "OpVariable", ..] => continue,
                [_, "=", "OpFunctionCall", _, callee, ..] if !functions.contains(&callee) => functions.push(callee),
                _ => {}
            }
            found.extend(line.into_iter().find(|word| word.starts_with("Op")));
        }
    }
    found
}
