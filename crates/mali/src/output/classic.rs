//! malioc's text report.

use super::{Extras, banner, details, notes, pipelines, properties};
use crate::{Api, Kind, Report, Scale, device};
use kernlens_ir::shader::Port;
use kernlens_mali_model::{Family, Part, Variant};

/// Paragraphs, each of which is followed by a blank line.
#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    pub fn paragraph(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        lines.into_iter().for_each(|line| self.0.extend([line.as_ref(), "\n"]));
        self.0.push('\n');
    }

    pub fn heading(&mut self, title: &str, rule: &str) {
        self.paragraph([title, &rule.repeat(title.len())]);
    }
}

pub fn text(reports: &[Report], extras: Extras) -> String {
    let mut text = Text(banner() + "\n");
    reports.iter().for_each(|report| write_report(&mut text, report, extras));
    text.0
}

fn write_report(text: &mut Text, report: &Report, extras: Extras) {
    let (subject, core) = (&report.subject, report.subject.core);
    text.heading("Configuration", "=");
    let mut lines = vec![
        format!("Hardware: {} {}", core.name, core.revision),
        format!("Architecture: {}", core.family),
        format!("Driver: {}", device::driver(core)),
        format!("Shader type: {} {}", subject.api, subject.kind.title()),
    ];
    lines.extend((subject.kind == Kind::Kernel).then(|| format!("Kernel: {}", report.name)));
    lines.extend(
        (subject.kind != Kind::Kernel && report.name != "main").then(|| format!("Entry point: {}", report.name)),
    );
    text.paragraph(lines);

    let mut messages: Vec<_> = notes(report).into_iter().map(|note| format!("INFO: {note}")).collect();
    messages.extend(report.warnings.lines().map(str::to_owned));
    if !messages.is_empty() {
        text.heading("Compiler messages", "=");
        text.paragraph(messages);
    }

    text.heading("Main shader", "=");
    let shown = pipelines::of(subject, extras.units);
    for variant in &report.estimate.variants {
        if variant.part != Part::Main {
            text.heading(&format!("{} variant", variant.part), "-");
        }
        text.paragraph(resources(report, variant));
        let rows = [
            ("", pipelines::heading(&shown)),
            ("Total instruction cycles:", pipelines::row(&shown, Some(&variant.total))),
            ("Shortest path cycles:", pipelines::row(&shown, Some(&variant.shortest))),
            ("Longest path cycles:", pipelines::row(&shown, variant.longest.as_ref())),
        ];
        text.paragraph(rows.map(|(label, row)| format!("{label:<25}{row}")));
        text.paragraph([pipelines::legend(&shown)]);
    }

    if core.name != "Mali-T720" {
        text.heading("Shader properties", "=");
        text.paragraph(properties(report).iter().map(|property| format!("{}: {}", property.label, property.value)));
        if subject.is_fragment() {
            text.paragraph([
                "Note: These follow from the shader alone.",
                "The state that is set through the API can change them.",
            ]);
        }
    }
    if let Some([position, others]) = &report.estimate.streams {
        text.heading("Recommended attribute streams", "=");
        for (title, ports) in [("Position attributes", position), ("Non-position attributes", others)] {
            let lines = ports
                .iter()
                .map(|port| attribute(port, subject.api))
                .chain(ports.is_empty().then(|| "  - None".into()));
            text.paragraph([title.to_owned()].into_iter().chain(lines));
        }
    }
    for variant in &report.estimate.variants {
        for (title, lines) in details::parts(report, variant, extras) {
            let part =
                if variant.part == Part::Main { String::new() } else { format!(" ({})", variant.part).to_lowercase() };
            text.heading(&format!("{title}{part}"), "=");
            text.paragraph(lines);
        }
    }
}

pub(super) fn symbol(port: &Port, api: Api) -> String {
    if api == Api::Vulkan { format!("OpVariable %{} '{}'", port.id, port.name) } else { port.name.clone() }
}

fn attribute(port: &Port, api: Api) -> String {
    format!("  - {} (location={})", symbol(port, api), port.location.map_or("dynamic".into(), |at| at.to_string()))
}

fn resources(report: &Report, variant: &Variant) -> Vec<String> {
    let Variant { work_registers, uniform_registers, occupancy, .. } = *variant;
    let is_midgard = report.subject.core.family == Family::Midgard;
    let uniform_limit = match report.scale {
        _ if is_midgard => 16,
        Scale::Halved => 64,
        Scale::Hardware => 128,
    };
    let share = 100 * work_registers / variant.register_tier;
    let mut lines = vec![
        format!("Work registers: {work_registers} ({share}% used at {occupancy}% occupancy)"),
        format!("Uniform registers: {uniform_registers} ({}% used)", 100 * uniform_registers / uniform_limit),
    ];
    lines.extend(
        report.subject.has_work_groups().then(|| format!("Shared storage size: {} bytes", variant.shared_bytes)),
    );
    lines.push(format!("Stack spilling: {}", variant.spill_bytes > 0));
    if variant.stack_bytes() > 0 {
        lines.push(format!("Stack use: {} bytes", variant.stack_bytes()));
        let regions = [("Alloca", variant.array_bytes), ("Spill", variant.spill_bytes.into())];
        lines.extend(
            regions.iter().filter(|it| it.1 > 0).map(|(name, bytes)| format!(" - {name} region: {bytes} bytes")),
        );
    }
    let share = variant.half_share.map_or("N/A".into(), |share| format!("{share}%"));
    lines.extend((!is_midgard).then(|| format!("16-bit arithmetic: {share}")));
    lines
}
