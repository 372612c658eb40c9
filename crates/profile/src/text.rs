//! The profile for a terminal.

use crate::counts::share;
use crate::data::{KernelProfile, Step};
use crate::{Device, Profile, advice};
use kernlens_report::plural;
use std::fmt::Write;

const MOST_LINES: usize = 5;
const MOST_SOURCE: usize = 70;

pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share))
}

pub fn heading(kernel: &KernelProfile) -> String {
    let ending = if kernel.work_items == 1 { "" } else { "s" };
    format!("{}, {} work-item{ending}", plural(kernel.launches, "launch"), grouped(kernel.work_items))
}

/// A label and a sentence for each thing that the kernel does.
pub fn facts(device: Device, kernel: &KernelProfile) -> Vec<(&'static str, String)> {
    let (it, n) = (&kernel.totals, grouped);
    let (lanes, coalesced) = (percent(it.active_lanes(device.warp())), percent(it.coalescing()));
    let ran = kernel.lines.iter().filter(|line| line.executions > 0).count();
    let traffic = |bytes, requests| format!("{} bytes in {} requests", n(bytes), n(requests));
    let facts = [
        (
            "operations",
            it.operations,
            format!("{} ({} floating-point); {lanes} of lanes active", n(it.operations), n(it.float_operations)),
        ),
        (
            "global",
            it.global_requests,
            format!(
                "{}; {} sectors, {coalesced} coalesced",
                traffic(it.global_bytes, it.global_requests),
                n(it.global_sectors)
            ),
        ),
        (
            "local",
            it.local_requests,
            format!("{}; {} bank conflicts", traffic(it.local_bytes, it.local_requests), n(it.bank_conflicts)),
        ),
        ("images", it.image_accesses, format!("{} reads and writes", n(it.image_accesses))),
        ("branches", it.branches, format!("{}, of which {} diverge", n(it.branches), n(it.divergent_branches))),
        (
            "atomics",
            it.atomics,
            format!("{}, of which {} collide within a warp", n(it.atomics), n(it.atomic_collisions)),
        ),
        ("barriers", it.barriers, format!("{} arrivals of a warp", n(it.barriers))),
        ("coverage", kernel.lines.len() as u64, format!("{ran} of {} lines ran", kernel.lines.len())),
    ];
    facts.into_iter().filter(|fact| fact.1 > 0).map(|(label, _, text)| (label, text)).collect()
}

pub fn rules(device: Device) -> String {
    format!("counted for {device}: warps of {}, sectors of {} bytes", device.warp(), device.sector_bytes())
}

pub fn summary(profile: &Profile) -> String {
    let mut text = String::new();
    for kernel in &profile.kernels {
        let _ = writeln!(text, "kernel `{}`: {}", kernel.name, heading(kernel));
        facts(profile.device, kernel).iter().for_each(|(label, fact)| _ = writeln!(text, "  {label:<11} {fact}"));
        let mut lines: Vec<_> = kernel.lines.iter().filter(|line| line.counts.turns() > 0).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.counts.turns()));
        text.push('\n');
        for line in lines.iter().take(MOST_LINES) {
            let source = profile.source(&line.file, line.line).trim().chars().take(MOST_SOURCE);
            let source: String = source.map(|c| if c.is_control() { ' ' } else { c }).collect();
            let part = percent(share(line.counts.turns(), kernel.totals.turns()));
            let _ = writeln!(text, "  {part:>4}  {}:{:<4} {source}", line.file, line.line);
        }
        for it in advice::advise(profile, kernel).iter().take(MOST_LINES) {
            let _ = write!(text, "\n  {}:{}: {}\n", it.file, it.line, it.text());
        }
        text.push('\n');
    }
    let moved = |step: &Step| if let Step::Transfer { bytes, .. } = step { Some(*bytes) } else { None };
    let transfers: Vec<_> = profile.timeline.iter().filter_map(moved).collect();
    if !transfers.is_empty() {
        let _ = writeln!(
            text,
            "{} of {} bytes in all",
            plural(transfers.len() as u64, "transfer"),
            grouped(transfers.iter().sum())
        );
    }
    if profile.kernels.is_empty() { text } else { text + &rules(profile.device) + "\n" }
}
