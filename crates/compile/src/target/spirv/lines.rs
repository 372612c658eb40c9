//! Source lines in SPIR-V assembly. LLVM writes none, so each is carried through its back end as a call.

use crate::listing;
use crate::llvm_text::{Module, instruction};
use kernlens_front::Source;

const MARK: &str = "kernlens_line_";

/// Returns each mark's file and line.
pub fn mark(module: &mut Module) -> Vec<(String, u32)> {
    let mut places = Vec::new();
    let (functions, metadata) = module.written();
    for function in functions {
        let mut shown = None;
        for line in function.lines_mut().filter(|line| !matches!(instruction::opcode(line), "phi" | "alloca")) {
            let place = metadata.place_of(line).map(|place| (place.file, place.line)).filter(|(_, line)| *line > 0);
            if place.is_some() && place != shown {
                line.insert_str(0, &format!("call spir_func void @{MARK}{}()\n", places.len()));
                places.extend(place.clone());
                shown = place;
            }
        }
    }
    let declarations: String = (0..places.len()).map(|at| format!("declare spir_func void @{MARK}{at}()\n")).collect();
    // Reading it again gives each call a line of its own.
    *module = Module::parse(&format!("{declarations}{module}"));
    places
}

/// Turns the calls into comments, and drops whatever else mentions the marks.
pub fn show(assembly: &str, places: &[(String, u32)], sources: &[&Source]) -> String {
    let (texts, mut out, mut lines) = (listing::SourceLines::of(sources), String::new(), assembly.lines());
    while let Some(line) = lines.next() {
        match line.rsplit_once(&format!("%{MARK}")) {
            None => out.extend([line, "\n"]),
            Some((before, index)) if before.contains("OpFunctionCall") => {
                let place = index.parse().ok().and_then(|index: usize| places.get(index));
                out.extend(place.and_then(|(file, line)| texts.comment(";", file, *line)));
            }
            Some((_, after)) if after.contains("OpFunction") => _ = lines.next(),
            Some(_) => {}
        }
    }
    out
}
