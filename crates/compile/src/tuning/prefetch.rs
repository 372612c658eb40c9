//! Software prefetch. It is added to the optimised program, since it would keep loops from using SIMD.

use crate::flags::Flags;
use crate::llvm_text::{Module, instruction};
use instruction::{address, base, opcode, value_of};
use std::collections::BTreeSet;

const DEFAULT_LINES: u32 = 8;
const DEFAULT_COUNT: u32 = 8;

pub fn apply(module: &mut Module, flags: &Flags) {
    if !flags.is_on("-Mprefetch") || flags.level() == 0 {
        return;
    }
    let lines = flags.last(&["-Mprefetch=distance", "-Mprefetch=d"]).and_then(|it| it.value.as_ref()?.parse().ok());
    let bytes = 64 * u64::from(lines.unwrap_or(DEFAULT_LINES));
    let most = flags.number("-Mprefetch=n").unwrap_or(DEFAULT_COUNT) as usize;
    let kind = flags.last(&["-Mprefetch=nta", "-Mprefetch=t0", "-Mprefetch=plain", "-Mprefetch=w"]);
    let (writes, locality) = match kind.map(|setting| setting.key.as_str()) {
        Some("-Mprefetch=nta") => (0, 0),
        Some("-Mprefetch=w") => (1, 3),
        _ => (0, 3),
    };
    for function in module.written().0 {
        let (definitions, mut count) = (function.definitions(), 0);
        for found in function.loops().iter().filter(|found| found.is_innermost) {
            let varying: BTreeSet<_> =
                function.lines_in(found).filter_map(|it| instruction::result(it)).map(str::to_owned).collect();
            let mut streams = BTreeSet::new();
            function.edit_lines_in(found, |line| {
                let is_access = opcode(line) == "load" || writes == 1 && opcode(line) == "store";
                let Some(pointer) = address(line).filter(|it| is_access && it.starts_with("ptr addrspace(1) ")) else { return };
                let value = value_of(pointer);
                if varying.contains(value) && streams.len() < most && streams.insert(base(value, &definitions).to_owned()) {
                    count += 1;
                    let (ahead, place) = (format!("%prefetch.{count}"), instruction::same_place(line));
                    *line += &format!(
                        "\n{ahead} = getelementptr i8, {pointer}, i64 {bytes}
                        call void @llvm.prefetch.p1(ptr addrspace(1) {ahead}, i32 {writes}, i32 {locality}, i32 1){place}"
                    );
                }
            });
        }
    }
    module.append("declare void @llvm.prefetch.p1(ptr addrspace(1), i32, i32, i32)");
}
