//! What changed since an earlier report.

use super::{Report, Resources};

pub struct Change {
    pub text: String,
    /// Worse by more than the tolerance.
    pub is_regression: bool,
}

const OCCUPANCY: &str = "occupancy";

fn measures(kernel: &Resources) -> [(&'static str, Option<f64>); 8] {
    let count = |value: Option<u64>| value.map(|value| value as f64);
    let cycles: Option<f64> = kernel.loops.iter().map(|cost| cost.cycles).sum();
    [
        ("registers", count(kernel.registers)),
        ("scalar registers", count(kernel.scalar_registers)),
        ("spill bytes", count(kernel.spill_bytes)),
        ("private bytes", count(kernel.private_bytes)),
        ("local bytes", count(Some(kernel.local_bytes))),
        (OCCUPANCY, count(kernel.occupancy.as_ref().map(|occupancy| occupancy.percent))),
        ("instructions", count(Some(kernel.instructions))),
        ("loop cycles", cycles.filter(|_| !kernel.loops.is_empty()).map(|cycles| (cycles * 10.0).round() / 10.0)),
    ]
}

impl Report {
    fn twin(&self, of: &Resources) -> Option<&Resources> {
        self.kernels.iter().find(|kernel| (&kernel.kernel, &kernel.target) == (&of.kernel, &of.target))
    }

    /// `tolerance` is in percent of the old value, so anything that grows from zero is past it. An error means that
    /// the comparison would let a regression through.
    pub fn changes_since(&self, old: &Self, tolerance: f64) -> Result<Vec<Change>, String> {
        if self.kernels.iter().all(|kernel| old.twin(kernel).is_none()) {
            return Err("it has none of these kernels for these targets".into());
        }
        let mut changes = Vec::new();
        let mut add = |kernel: &Resources, what: String, is_regression| {
            changes.push(Change { text: format!("{} on {}: {what}", kernel.kernel, kernel.target), is_regression });
        };
        for kernel in &self.kernels {
            let Some(twin) = old.twin(kernel) else {
                add(kernel, "new".into(), false);
                continue;
            };
            if twin.registers.is_some() && kernel.registers.is_none() {
                return Err(format!(
                    "it has the registers on {}, which cannot be measured without ptxas",
                    kernel.target
                ));
            }
            for ((name, before), (_, after)) in measures(twin).into_iter().zip(measures(kernel)) {
                let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) else {
                    continue;
                };
                let percent = 100.0 * (after - before) / before;
                let share = if percent.is_finite() { format!(" ({percent:+.1}%)") } else { String::new() };
                let worsening = if name == OCCUPANCY { -percent } else { percent };
                add(kernel, format!("{name} {before} -> {after}{share}"), worsening > tolerance);
            }
        }
        old.kernels.iter().filter(|kernel| self.twin(kernel).is_none()).for_each(|it| add(it, "gone".into(), false));
        Ok(changes)
    }
}
