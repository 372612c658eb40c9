//! Estimates for Mali, under malioc's name and in `kernlens compile`.

mod bad_input;
mod documents;
mod extras;
mod figures;
mod kernels;
mod shaders;

use crate::harness::{Folder, KERNLENS, Run};
use serde_json::Value;

const ES_300: &str = "#version 300 es\nprecision mediump float;\n";
const TINT: &str = "\
precision highp float;
uniform sampler2D image;
uniform vec4 tint;
varying vec2 at;
void main() {
  gl_FragColor = texture2D(image, at) * tint;
}
";
const TRANSFORM: &str = "\
uniform mat4 matrix;
attribute vec4 corner;
attribute vec2 texel;
varying vec2 at;
void main() {
  gl_Position = matrix * corner;
  at = texel;
}
";
/// Its loop is at line 3.
const SUM: &str = "\
kernel void k(global float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * a[i + n];
  a[get_global_id(0)] = sum;
}
";

fn folder_with(name: &str, text: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write(name, text);
    folder
}

impl Folder {
    /// The words are split as in a shell.
    fn malioc(&self, words: &str) -> Run {
        self.finish(self.link("malioc").args(shlex::split(words).unwrap()).output())
    }

    fn compile_for_mali(&self, words: &str) -> Run {
        self.finish(self.command(KERNLENS).arg("compile").args(words.split_whitespace()).output())
    }

    /// The entries of a `performance` document.
    #[track_caller]
    fn estimates(&self, words: &str) -> Vec<Value> {
        let run = self.malioc(&format!("--format json {words}"));
        assert_eq!((run.status, &*run.stderr), (0, ""), "{}", run.stdout);
        run.document()["shaders"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn estimate(&self, words: &str) -> Value {
        let [only] = self.estimates(words).try_into().unwrap();
        only
    }

    /// Compiles Vulkan's GLSL to SPIR-V.
    fn glslang(&self, words: &str) {
        let output = self.command("glslangValidator").arg("-V").args(words.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}

impl Run {
    fn document(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "wanted `{text}` in:\n{}{}", self.stdout, self.stderr);
        self
    }
}

/// For Mali-G78.
#[track_caller]
fn estimate(name: &str, text: &str) -> Value {
    folder_with(name, text).estimate(&format!("-c Mali-G78 {name}"))
}

/// Of the entry itself, or else of its first variant.
#[track_caller]
fn property<'a>(entry: &'a Value, name: &str) -> &'a Value {
    let lists = [&entry["properties"], &entry["variants"][0]["properties"]].map(|list| list.as_array().unwrap());
    &lists.into_iter().flatten().find(|property| property["name"] == name).unwrap()["value"]
}

/// `None` is for a path of unknown length.
#[track_caller]
fn cycles_of(variant: &Value, row: &str, pipeline: &str) -> Option<f64> {
    let performance = &variant["performance"];
    let column = performance["pipelines"].as_array().unwrap().iter().position(|name| name == pipeline).unwrap();
    performance[format!("{row}_cycles")]["cycle_count"][column].as_f64()
}

#[track_caller]
fn total(entry: &Value, pipeline: &str) -> f64 {
    cycles_of(&entry["variants"][0], "total", pipeline).unwrap()
}

#[track_caller]
fn longest(entry: &Value, pipeline: &str) -> Option<f64> {
    cycles_of(&entry["variants"][0], "longest_path", pipeline)
}

/// Of the first variant, a list that only kernlens has.
fn own<'a>(entry: &'a Value, key: &str) -> &'a [Value] {
    entry["kernlens"]["variants"][0][key].as_array().unwrap()
}

fn advice(entry: &Value) -> String {
    own(entry, "advice").iter().map(|line| format!("{}\n", line.as_str().unwrap())).collect()
}
