//! `kernlens cc`. The programs are in `tests/openacc`.

mod bad_input;
mod driver;
mod host;
mod programs;

use crate::harness::{Folder, KERNLENS, Run};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/openacc");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/openacc");

const SAXPY: &str = "#include <stdio.h>
int main(void) {
  float x[100], sum = 0;
#pragma acc parallel loop reduction(+:sum)
  for (int i = 0; i < 100; i++) sum += x[i] = i;
  printf(\"%g\\n\", sum);
}
";

impl Folder {
    /// `flags` are split at spaces, and `paths` are not.
    fn cc(&self, flags: &str, paths: &[&str]) -> Run {
        self.finish(self.command(KERNLENS).arg("cc").args(flags.split_whitespace()).args(paths).output())
    }

    /// Runs `a.out`, with settings such as `NCPUS=2`.
    fn start(&self, settings: &str) -> Run {
        let settings = settings.split_whitespace().filter_map(|setting| setting.split_once('='));
        self.finish(self.command(self.path("a.out")).envs(settings).output())
    }

    fn check(&self, command: &[&str]) -> Run {
        self.finish(self.command(KERNLENS).args(["run", "--report", "report.json", "--"]).args(command).output())
    }
}

fn has_nvidia_gpu() -> bool {
    let has_one = std::path::Path::new("/dev/nvidiactl").exists();
    if !has_one {
        eprintln!("skipped: this needs an NVIDIA GPU");
    }
    has_one
}
