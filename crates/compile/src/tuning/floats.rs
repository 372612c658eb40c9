//! Subnormal numbers, and cheaper arithmetic in the user's own code. The built-in library keeps its accuracy.

use crate::flags::Flags;
use crate::llvm_text::{Module, instruction};
use crate::target::Target;
use instruction::{add_flags, opcode, operands, value_of};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
enum Accuracy {
    Refined,
    Estimate,
}

fn accuracy(flags: &Flags, operation: &str) -> Option<Accuracy> {
    let choices = [("-Mfpapprox", Accuracy::Estimate), ("-Mfprelaxed", Accuracy::Refined)];
    choices.into_iter().find(|(flag, _)| flags.is_on(&format!("{flag}={operation}"))).map(|(_, accuracy)| accuracy)
}

pub fn apply(module: &mut Module, flags: &Flags, target: &Target) {
    if matches!(target, Target::Spirv { .. }) {
        return;
    }
    let [divide, root, inverse_root] = ["div", "sqrt", "rsqrt"].map(|operation| accuracy(flags, operation));
    let (results, operands_too) = (flags.is_on("-Mflushz"), flags.is_on("-Mdaz"));
    let mode = |flushes| if flushes { "preserve-sign" } else { "ieee" };
    let modes = match target {
        Target::Nvidia(_) => format!("{0},{0}", mode(true)),
        _ => format!("{},{}", mode(results), mode(operands_too)),
    };
    // How many steps refine each of x86's estimates.
    let steps = |name, accuracy: Option<_>| {
        format!("{name}:{0},vec-{name}:{0}", u8::from(accuracy != Some(Accuracy::Estimate)))
    };
    let estimates = format!("{},{}", steps("divf", divide), steps("sqrtf", root.or(inverse_root)));
    for function in module.functions.iter_mut().filter(|function| function.is_defined()) {
        if results || operands_too {
            function.set(if target.is_cpu() { "denormal-fp-math" } else { "denormal-fp-math-f32" }, &modes);
        }
        if target.is_cpu() && divide.or(root).or(inverse_root).is_some() {
            function.set("reciprocal-estimates", &estimates);
        }
    }

    let mut declarations = BTreeSet::new();
    for function in module.written().0 {
        let definitions = function.definitions();
        let divisor = |line: &str| (opcode(line) == "fdiv").then(|| value_of(operands(line)[1]).to_owned());
        let is_root = |value: &String| definitions.get(value).and_then(|made| root_type(made)).is_some();
        let inverted: BTreeSet<_> = function.lines().filter_map(|line| divisor(line)).filter(is_root).collect();
        for line in function.lines_mut() {
            let is_inverted =
                |value: Option<&str>| inverse_root.filter(|_| value.is_some_and(|it| inverted.contains(it)));
            if let Some((ty, suffix)) = root_type(line)
                && is_inverted(instruction::result(line)).or(root).is_some()
                && let Some(call) = instruction::call(line)
            {
                declarations.insert(format!("declare {ty} @llvm.sqrt.{suffix}({ty})\n"));
                *line =
                    format!("{}@llvm.sqrt.{suffix}({}){}", call.before, call.arguments, instruction::same_place(line));
                add_flags(line, "afn ninf contract");
            } else if is_inverted(divisor(line).as_deref()).is_some() {
                add_flags(line, "arcp afn ninf contract");
            } else if let (Some(accuracy), "fdiv") = (divide, opcode(line)) {
                relax_division(line, accuracy, target, &mut declarations);
            }
            let is_fused = instruction::callee(line).is_some_and(|callee| callee.starts_with("llvm.fmuladd"));
            if flags.is_on("-Mfprelaxed=order") && (is_fused || matches!(opcode(line), "fadd" | "fsub" | "fmul")) {
                add_flags(line, "reassoc nsz");
            }
        }
    }
    module.append(&declarations.into_iter().collect::<String>());
}

fn relax_division(line: &mut String, accuracy: Accuracy, target: &Target, declarations: &mut BTreeSet<String>) {
    let parts = operands(line);
    let is_scalar = parts[0].split(' ').any(|word| word == "float") && !parts[0].contains('<');
    match (target, instruction::result(line)) {
        // By a constant, a product with its reciprocal is cheaper still.
        (Target::Nvidia(_), Some(result))
            if accuracy == Accuracy::Refined && is_scalar && parts[1].starts_with('%') =>
        {
            declarations.insert("declare float @llvm.nvvm.div.full(float, float)\n".to_owned());
            let (dividend, place) = (value_of(parts[0]), instruction::same_place(line));
            *line = format!("{result} = call float @llvm.nvvm.div.full(float {dividend}, float {}){place}", parts[1]);
        }
        _ if accuracy == Accuracy::Refined => add_flags(line, "arcp ninf"),
        _ => add_flags(line, "arcp afn ninf"),
    }
}

/// For a call of `sqrt` on `float`, its type and how an intrinsic's name spells that.
fn root_type(line: &str) -> Option<(String, String)> {
    match instruction::callee(line)?.strip_prefix("_Z4sqrt")? {
        "f" => Some(("float".into(), "f32".into())),
        vector => {
            let count = vector.strip_prefix("Dv")?.strip_suffix("_f")?;
            Some((format!("<{count} x float>"), format!("v{count}f32")))
        }
    }
}
