//! malioc's `performance` and `error` documents. What is ours alone stands under each shader's `kernlens` key.

use super::pipelines::{self, Pipeline};
use super::{HONESTY, VERSION, classic, notes, properties};
use crate::{Error, Report, Subject, advice, device};
use kernlens_mali_model::{Core, Cycles, Family, Place, Rounds, Variant};
use serde_json::{Value, json};

pub(super) fn document(name: &str, version: u32, mut contents: Value) -> String {
    let numbers: Vec<u32> = VERSION.split('.').filter_map(|number| number.parse().ok()).collect();
    contents["schema"] = json!({"name": name, "version": version});
    contents["producer"] = json!({"name": "kernlens", "version": numbers, "build": VERSION, "documentation": HONESTY});
    format!("{contents:#}\n")
}

pub(super) fn hardware(core: &Core) -> Value {
    json!({"architecture": core.family.to_string(), "core": core.name, "revision": core.revision})
}

fn subject(subject: &Subject) -> Value {
    json!({
        "filename": subject.filename,
        "hardware": hardware(subject.core),
        "driver": device::driver(subject.core),
        "shader": {"api": subject.api.to_string(), "type": subject.kind.title()},
        "warnings": [],
    })
}

pub fn errors(failures: &[(Subject, Error)]) -> String {
    let entry = |(failed, error): &(Subject, Error)| {
        let mut entry = subject(failed);
        entry["errors"] = error.to_string().lines().collect();
        entry
    };
    document("error", 0, json!({"shaders": failures.iter().map(entry).collect::<Value>()}))
}

pub fn performance(reports: &[Report]) -> String {
    document("performance", 2, json!({"shaders": shaders(reports)}))
}

/// Adds the reports to the JSON of `kernlens compile`.
pub fn embed(document: &str, reports: &[Report]) -> String {
    let mut document: Value = document.parse().expect("kernlens has just written it");
    document[crate::baseline::COMPILE_KEY] = shaders(reports);
    format!("{document:#}\n")
}

fn shaders(reports: &[Report]) -> Value {
    reports.iter().map(shader).collect()
}

fn property(name: &str, display_name: &str, description: &str, value: impl Into<Value>) -> Value {
    json!({"name": name, "display_name": display_name, "description": description, "value": value.into()})
}

pub(crate) fn shader(report: &Report) -> Value {
    let table = Table { shown: pipelines::of(&report.subject, true), family: report.subject.core.family };
    let describe = |pipeline: &Pipeline| {
        let (name, display_name) = (pipeline.key(table.family), pipeline.display_name());
        json!({"name": name, "display_name": display_name, "description": pipeline.description()})
    };
    let mut entry = subject(&report.subject);
    entry["hardware"]["pipelines"] = table.shown.iter().map(describe).collect();
    entry["warnings"] = report.warnings.lines().collect();
    entry["notes"] = [HONESTY.to_owned()].into_iter().chain(notes(report)).collect();
    entry["properties"] =
        properties(report).iter().map(|it| property(it.name, it.label, it.description, it.value)).collect();
    entry["variants"] = report.estimate.variants.iter().map(|variant| table.variant(report, variant)).collect();
    if let Some(streams) = &report.estimate.streams {
        let [position, others] = streams.each_ref().map(|ports| {
            let entry = |port| json!({"symbol": classic::symbol(port, report.subject.api), "location": port.location});
            ports.iter().map(entry).collect::<Value>()
        });
        entry["attribute_streams"] = json!({"position": position, "nonposition": others});
    }
    entry["kernlens"] = json!({
        "name": report.name,
        "cycle_scale": report.scale.to_string(),
        "variants": report.estimate.variants.iter().map(|variant| table.details(report, variant)).collect::<Value>(),
    });
    entry
}

struct Table {
    shown: Vec<Pipeline>,
    family: Family,
}

fn place(place: Option<&Place>) -> Value {
    place.map(|place| json!({"file": place.file, "line": place.line})).into()
}

impl Table {
    fn keys(&self, pipelines: &[Pipeline]) -> Value {
        pipelines.iter().map(|pipeline| pipeline.key(self.family)).collect()
    }

    fn row(&self, cycles: Option<&Cycles>) -> Value {
        let count = |pipeline: &Pipeline| cycles.map(|cycles| (pipeline.cycles(cycles) as f32).min(f32::MAX));
        let bound = cycles.map_or(json!([null]), |cycles| self.keys(&pipelines::bound(&self.shown, cycles)));
        json!({"cycle_count": self.shown.iter().map(count).collect::<Value>(), "bound_pipelines": bound})
    }

    fn variant(&self, report: &Report, variant: &Variant) -> Value {
        let Variant { work_registers, uniform_registers, occupancy, spill_bytes, array_bytes, .. } = *variant;
        let mut properties = vec![
            property("work_registers_used", "Work registers", "Registers of each thread.", work_registers),
            property("uniform_registers_used", "Uniform registers", "Registers that threads share.", uniform_registers),
            property(
                "thread_occupancy",
                "Thread occupancy",
                "The percentage of the core's threads that fit.",
                occupancy,
            ),
            property("has_stack_spilling", "Stack spilling", "Some values found no register.", spill_bytes > 0),
            property("stack_spill_bytes", "Spill region", "Bytes of the values that found no register.", spill_bytes),
            property("stack_alloca_bytes", "Alloca region", "Bytes of variables that stay in memory.", array_bytes),
            property("stack_size", "Stack use", "Bytes of each thread's stack.", variant.stack_bytes()),
        ];
        if self.family != Family::Midgard {
            let description = "The percentage of arithmetic on 16 bits or fewer.";
            properties.push(property("fp16_arithmetic", "16-bit arithmetic", description, variant.half_share));
        }
        if report.subject.has_work_groups() {
            let description = "Bytes that a work-group shares, without those passed as arguments.";
            properties.push(property("shared_storage_used", "Shared storage size", description, variant.shared_bytes));
        }
        json!({
            "name": variant.part.to_string(),
            "properties": properties,
            "performance": {
                "pipelines": self.keys(&self.shown),
                "total_cycles": self.row(Some(&variant.total)),
                "shortest_path_cycles": self.row(Some(&variant.shortest)),
                "longest_path_cycles": self.row(variant.longest.as_ref()),
            },
        })
    }

    fn details(&self, report: &Report, variant: &Variant) -> Value {
        let loops = variant.loops.iter().map(|found| {
            let source = match found.rounds {
                Rounds::Constant(_) => "constant",
                Rounds::AtMost(_) => "at-most",
                Rounds::Given(_) => "given",
                Rounds::Unknown => "unknown",
            };
            json!({
                "place": place(found.place.as_ref()),
                "depth": found.depth,
                "rounds": found.rounds.count(),
                "rounds_source": source,
                "round_cycles": self.row(Some(&found.round)),
                "omits_inner_rounds": found.is_open,
            })
        });
        let lines = variant.lines.iter().map(|line| {
            json!({"place": place(Some(&line.place)), "cycles": self.row(Some(&line.cycles)), "live_registers": line.registers})
        });
        json!({
            "name": variant.part.to_string(),
            "register_peak": place(variant.peak.as_ref()),
            "loops": loops.collect::<Value>(),
            "lines": lines.collect::<Value>(),
            "operations": variant.listing,
            "advice": advice::advise(report, variant),
        })
    }
}
