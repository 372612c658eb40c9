//! Our own layout: a table for each kernel, with a row for each core.

use super::pipelines::{self, Pipeline};
use super::{Extras, HONESTY, details, notes};
use crate::Report;
use kernlens_mali_model::{Family, Part, Variant};

pub fn text(reports: &[Report], extras: Extras) -> String {
    let (mut lines, mut all_notes) = (Vec::new(), vec![HONESTY.to_owned()]);
    for same in reports.chunk_by(|a, b| (&a.name, a.subject.kind) == (&b.name, b.subject.kind)) {
        let variants = || same.iter().flat_map(|report| report.estimate.variants.iter().map(move |it| (report, it)));
        let newest = same.iter().max_by_key(|report| report.subject.core.family).unwrap_or(&same[0]);
        let shown = pipelines::of(&newest.subject, extras.units);
        let width = variants().map(|(report, variant)| label(report, variant).len()).max().unwrap_or(0);
        let kind = newest.subject.kind.title().to_lowercase();
        lines.push(format!("{kind} `{}`: cycles for one thread", newest.name));
        let heading = pipelines::heading(&shown);
        lines.push(format!("  {:<width$}  registers  occupancy  stack  shared  16-bit  path    {heading}", "core"));
        variants().for_each(|(report, variant)| lines.extend(rows(report, variant, &shown, width)));
        lines.extend(shared_parts(variants(), extras));
        lines.push(String::new());
        for note in same.iter().flat_map(notes) {
            all_notes.extend((!all_notes.contains(&note)).then_some(note));
        }
    }
    lines.into_iter().chain(all_notes).map(|line| line + "\n").collect()
}

/// Cores that agree in a part, as they mostly do in advice, share it.
fn shared_parts<'a>(variants: impl Iterator<Item = (&'a Report, &'a Variant)>, extras: Extras) -> Vec<String> {
    let mut parts = Vec::<((&str, Vec<String>), Vec<String>)>::new();
    for (report, variant) in variants {
        for part in details::parts(report, variant, extras) {
            match parts.iter_mut().find(|(other, _)| *other == part) {
                Some((_, labels)) => labels.push(label(report, variant)),
                None => parts.push((part, vec![label(report, variant)])),
            }
        }
    }
    parts.sort_by_key(|((title, _), _)| details::TITLES.iter().position(|other| other == title));
    let mut lines = Vec::new();
    for ((title, body), labels) in parts {
        lines.extend([String::new(), format!("  {title}, on {}", labels.join(", "))]);
        lines.extend(body.into_iter().map(|line| format!("    {line}")));
    }
    lines
}

fn label(report: &Report, variant: &Variant) -> String {
    let part = if variant.part == Part::Main { String::new() } else { format!(" {}", variant.part).to_lowercase() };
    format!("{}{part}", report.subject.core.name)
}

fn rows(report: &Report, variant: &Variant, shown: &[Pipeline], width: usize) -> Vec<String> {
    let half_share = variant.half_share.filter(|_| report.subject.core.family != Family::Midgard);
    let resources = format!(
        "  {:<width$}  {:>9}  {:>8}%  {:>5}  {:>6}  {:>6}",
        label(report, variant),
        variant.work_registers,
        variant.occupancy,
        variant.stack_bytes(),
        variant.shared_bytes,
        half_share.map_or("-".into(), |share| format!("{share}%")),
    );
    let paths = match variant.longest {
        Some(only) if only == variant.shortest => vec![("only", Some(only))],
        longest => vec![("shortest", Some(variant.shortest)), ("longest", longest)],
    };
    let starts = [resources.clone(), " ".repeat(resources.len())];
    let row = |(start, (path, cycles)): (_, (_, Option<_>))| {
        format!("{start}  {path:<8}{}", pipelines::row(shown, cycles.as_ref()))
    };
    starts.into_iter().zip(paths).map(row).collect()
}
