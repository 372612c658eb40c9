//! `kernlens compile`, and PGI's flags in simulated runs.

mod bad_input;
mod effects;
mod feedback;
mod resources;
mod simulated;
mod targets;

use crate::harness::{Folder, KERNLENS, Run};
use std::path::{Path, PathBuf};

const SAXPY: &str = "kernel void k(global float *y, global const float *x, float a) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
}";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compiled").join(name)
}

impl Folder {
    fn with_source(source: &str) -> Self {
        let folder = Self::new();
        folder.write("k.cl", source);
        folder
    }

    fn compile(&self, words: &str) -> Run {
        self.finish(self.command(KERNLENS).arg("compile").args(words.split_whitespace()).output())
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }
}
