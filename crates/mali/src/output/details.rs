//! The parts of a text that malioc has no counterpart of: loops, lines, advice and the listing.

use super::Extras;
use super::pipelines::{self, Pipeline};
use crate::{Report, advice};
use kernlens_mali_model::{LoopCost, Rounds, Variant};

pub const TITLES: [&str; 4] = ["Cycles for one round of each loop", "Cycles by line", "Operations", "Advice"];

/// Each part's title and lines. Those with nothing to say are left out.
pub fn parts(report: &Report, variant: &Variant, extras: Extras) -> Vec<(&'static str, Vec<String>)> {
    let shown = pipelines::of(&report.subject, extras.units);
    let loops = variant.loops.iter().map(|found| {
        let place = found.place.as_ref().map_or("(no line)".into(), ToString::to_string);
        (format!("{}{place}", "  ".repeat(found.depth)), pipelines::row(&shown, Some(&found.round)), rounds(found))
    });
    let lines = variant.lines.iter().filter(|line| extras.lines && line.cycles.bound() > 0.0);
    let lines = lines
        .map(|line| (line.place.to_string(), pipelines::row(&shown, Some(&line.cycles)), line.registers.to_string()));
    let bodies = [
        table(&shown, "Rounds", loops.collect()),
        table(&shown, "Live registers", lines.collect()),
        variant.listing.clone(),
        advice::advise(report, variant).into_iter().map(|advice| format!("- {advice}")).collect(),
    ];
    TITLES.into_iter().zip(bodies).filter(|(_, lines)| !lines.is_empty()).collect()
}

fn rounds(found: &LoopCost) -> String {
    let count = |count: f64| (count * 100.0).round() / 100.0;
    let rounds = match found.rounds {
        Rounds::Constant(rounds) => rounds.to_string(),
        Rounds::AtMost(rounds) => format!("at most {rounds}"),
        Rounds::Given(rounds) => format!("{} (given)", count(rounds)),
        Rounds::Unknown => "unknown".into(),
    };
    if found.is_open { format!("{rounds}; without the rounds of inner loops") } else { rounds }
}

/// Rows have a label, cycles, and one more column.
fn table(shown: &[Pipeline], last: &str, rows: Vec<(String, String, String)>) -> Vec<String> {
    let Some(width) = rows.iter().map(|row| row.0.chars().count().max(25)).max() else { return Vec::new() };
    let all = [(String::new(), pipelines::heading(shown), last.to_owned())].into_iter().chain(rows);
    all.map(|(label, cycles, last)| format!("{label:<width$}{cycles}  {last}")).collect()
}
