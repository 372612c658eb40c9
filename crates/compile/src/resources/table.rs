//! The report for people.

use super::{Report, Resources};
use std::fmt;

const HEADINGS: [&str; 9] =
    ["kernel", "target", "registers", "spills", "private", "local", "occupancy", "limited by", "instructions"];

fn cells(kernel: &Resources) -> [String; 9] {
    let known = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    let bytes = |count: Option<u64>| known(count.map(|count| format!("{count} B")));
    let scalar = kernel.scalar_registers.map(|count| format!(" + {count} scalar")).unwrap_or_default();
    [
        kernel.kernel.clone(),
        kernel.target.clone(),
        known(kernel.registers.map(|count| format!("{count}{scalar}"))),
        bytes(kernel.spill_bytes),
        bytes(kernel.private_bytes),
        bytes(Some(kernel.local_bytes)),
        known(kernel.occupancy.as_ref().map(|occupancy| format!("{}%", occupancy.percent))),
        known(kernel.occupancy.as_ref().map(|occupancy| occupancy.limit.clone())),
        kernel.instructions.to_string(),
    ]
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.kernels.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = [HEADINGS.map(str::to_owned)].into_iter().chain(self.kernels.iter().map(cells)).collect();
        let widths: [_; 9] =
            std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
        for row in &rows {
            let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            writeln!(out, "{}", line.trim_end())?;
        }
        for kernel in &self.kernels {
            let mut mix: Vec<_> = kernel.mix.iter().collect();
            mix.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let mix: Vec<_> = mix.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
            write!(out, "\n{} on {}: {}", kernel.kernel, kernel.target, mix.join(", "))?;
            for cost in &kernel.loops {
                let cycles =
                    cost.cycles.map(|cycles| format!(", an estimated {cycles} cycles a trip")).unwrap_or_default();
                write!(out, "\n  loop at {}:{}: {} instructions{cycles}", cost.file, cost.line, cost.instructions)?;
            }
        }
        writeln!(out)
    }
}
