//! Compares reports with those of an earlier run.

use crate::Report;
use crate::output::json;
use serde_json::Value;

/// The key under which `kernlens compile` keeps what malioc's document has under `shaders`.
pub const COMPILE_KEY: &str = "mali";

pub struct Change {
    pub text: String,
    pub is_regression: bool,
}

pub struct Baseline(Vec<Value>);

/// One number of a variant, and how it counts.
struct Figure {
    name: String,
    value: f64,
    /// 1 if more is worse, -1 if less is, and 0 if it does not decide by itself.
    worsens_by: f64,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn figures(variant: &Value) -> Vec<Figure> {
    let mut figures = Vec::new();
    let mut add = |name: String, value: &Value, worsens_by| {
        figures.extend(value.as_f64().map(|value| Figure { name, value, worsens_by }));
    };
    for property in list(&variant["properties"]) {
        let worsens_by = match property["name"].as_str() {
            Some("thread_occupancy") => -1.0,
            Some("stack_spill_bytes" | "stack_alloca_bytes") => 1.0,
            Some("work_registers_used") => 0.0,
            _ => continue,
        };
        add(property["name"].as_str().unwrap_or_default().replace('_', " "), &property["value"], worsens_by);
    }
    let performance = &variant["performance"];
    let is_open = performance["longest_path_cycles"]["cycle_count"][0].is_null();
    add("unknown longest paths".into(), &u8::from(is_open).into(), 1.0);
    for row in ["total", "shortest_path", "longest_path"] {
        let counts = list(&performance[format!("{row}_cycles")]["cycle_count"]);
        for (pipeline, count) in list(&performance["pipelines"]).iter().filter_map(Value::as_str).zip(counts) {
            if !["arith_fma", "arith_cvt", "arith_sfu"].contains(&pipeline) {
                let pipeline = pipeline.replace("arith_total", "arithmetic").replace('_', "/");
                add(format!("{} {pipeline} cycles", row.replace('_', " ")), count, 1.0);
            }
        }
    }
    figures
}

impl Baseline {
    /// From a `performance` document, or a report of `kernlens compile`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let document: Value = serde_json::from_str(text).map_err(|it| it.to_string())?;
        let shaders = document.get(COMPILE_KEY).or(document.get("shaders")).map(list).unwrap_or_default();
        match shaders.iter().any(|shader| shader.get("variants").is_some()) {
            true => Ok(Self(shaders.to_vec())),
            false => Err("it holds no estimates for Mali; make it with --format json".into()),
        }
    }

    /// `tolerance` is the percentage by which a figure may get worse.
    pub fn changes(&self, reports: &[Report], tolerance: f64) -> Result<Vec<Change>, String> {
        let (mut changes, mut compared) = (Vec::new(), false);
        for report in reports {
            let (new, label) = (json::shader(report), format!("`{}` on {}", report.name, report.subject.core.name));
            let is_same = |old: &&Value| {
                old["hardware"]["core"] == new["hardware"]["core"]
                    && old["shader"] == new["shader"]
                    && old.get("kernlens").is_none_or(|own| own["name"] == new["kernlens"]["name"])
            };
            let Some(old) = self.0.iter().find(is_same) else {
                changes.push(Change { text: format!("{label} is not in the baseline"), is_regression: false });
                continue;
            };
            if let Some(scale) = old["kernlens"]["cycle_scale"].as_str().filter(|&it| it != report.scale.to_string()) {
                return Err(format!("it has another scale of cycles; add --cycle-scale {scale}"));
            }
            compared = true;
            for variant in list(&new["variants"]) {
                let part = variant["name"].as_str().unwrap_or_default().to_lowercase();
                let label = if part == "main" { label.clone() } else { format!("{label}, {part} variant") };
                match list(&old["variants"]).iter().find(|other| other["name"] == variant["name"]) {
                    Some(earlier) => changes.extend(compare(&label, &figures(earlier), figures(variant), tolerance)),
                    None => changes.push(Change { text: format!("{label} is new"), is_regression: false }),
                }
            }
        }
        if compared { Ok(changes) } else { Err("it has none of these kernels for these cores".into()) }
    }
}

fn compare(label: &str, old: &[Figure], new: Vec<Figure>, tolerance: f64) -> Vec<Change> {
    let change = |figure: Figure| {
        let before = old.iter().find(|other| other.name == figure.name)?.value;
        // Documents hold 32-bit floats, which other programs may print with other digits.
        (before as f32 != figure.value as f32).then(|| Change {
            text: format!("{label}: {} went from {} to {}", figure.name, before as f32, figure.value as f32),
            is_regression: (figure.value - before) * figure.worsens_by > before * tolerance / 100.0,
        })
    };
    new.into_iter().filter_map(change).collect()
}
