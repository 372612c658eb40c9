//! 32-bit x86. The program is read for 32-bit NVIDIA, and libclc is only built for 64 bits.

use crate::llvm_text::{Module, instruction};
use instruction::{split_outside, type_of};
use kernlens_front::{BuildError, Mangled};

/// Turns calls of `vload` and `vstore`, whose offset is a `size_t`, into calls of the 64-bit functions.
pub fn widen_offsets(module: &mut Module) {
    let mut forwarders = String::new();
    for function in module.functions.iter().filter(|function| !function.is_defined()) {
        let moves = Mangled::parse(&function.name)
            .is_some_and(|it| ["vload", "vstore"].iter().any(|start| it.name.starts_with(start)));
        // The offset comes right before the pointer.
        let Some((start, end)) = function.name.split_once("jP").filter(|_| moves) else { continue };
        let (wide, offset) = (format!("{start}mP{end}"), function.params.len() - 2);
        let list = |offset_as: &str| {
            let each = function.params.iter().enumerate();
            let each =
                each.map(|(at, it)| if at == offset { offset_as.into() } else { format!("{} %a{at}", type_of(it)) });
            each.collect::<Vec<_>>().join(", ")
        };
        let result = instruction::value_of(&function.lead);
        let (keep, kept) = if result == "void" { ("", "") } else { ("%result = ", "%result") };
        let (name, passed) = (&function.name, list("i64 %wide"));
        forwarders += &format!(
            "declare {result} @{wide}({passed})
            define internal {result} @{name}({}) alwaysinline {{
                %wide = zext i32 %offset to i64
                {keep}call {result} @{wide}({passed})
                ret {result} {kept}
            }}\n",
            list("i32 %offset")
        );
    }
    module.append(&forwarders);
}

/// LLVM aligns 8-byte scalars to 4 bytes here and OpenCL to 8, so a struct that needs padding for one would shrink.
pub fn check_layouts(module: &Module) -> Result<(), BuildError> {
    for (name, body) in module.lines.iter().filter_map(|line| line.split_once(" = type { ")) {
        let (mut end, mut most) = (0u64, 1);
        let is_padded = |end: u64, alignment| alignment == 8 && end.next_multiple_of(4) != end.next_multiple_of(8);
        let mut differs = false;
        for field in split_outside(body.trim_end_matches('}'), ',') {
            let (size, alignment) = module.layout(field);
            differs |= is_padded(end, alignment) && !field.starts_with('<');
            (end, most) = (end.next_multiple_of(alignment) + size, most.max(alignment));
        }
        if differs || is_padded(end, most) {
            return Err(BuildError::Unsupported(format!(
                "`{}` on 32-bit x86, since it has padding for an 8-byte member; add that padding as a member",
                name.trim_matches(['%', '"']).replacen('.', " ", 1)
            )));
        }
    }
    Ok(())
}
