//! The resource report, and baselines.

use super::{SAXPY, fixture};
use crate::harness::{Folder, KERNLENS};
use serde_json::Value;

/// Keeps N values alive at once.
const HUNGRY: &str = "kernel void k(global float *a, int n) {
  local float tile[1024];
  float kept[N];
  for (int i = 0; i < N; i++) kept[i] = a[i * n + get_global_id(0)];
  tile[get_local_id(0)] = kept[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < N; i++) a[i * n + get_global_id(0)] = kept[N - 1 - i] * tile[n];
}";

fn has_ptxas() -> bool {
    let toolchain = kernlens_front::Toolchain::find().unwrap();
    let is_found = kernlens_compile::tools::PTXAS.find(&toolchain).is_some();
    if !is_found {
        eprintln!("skipped: ptxas is not installed");
    }
    is_found
}

#[test]
fn each_kernel_and_target_has_its_figures() {
    let folder = Folder::with_source(HUNGRY);
    let run = folder.compile("k.cl -DN=4 -ta=radeon:gfx90a,spirv -tp haswell --report report.json");
    assert!(run.expect(0, "never been run").stdout.starts_with("kernel  target   registers"));
    let [amd, spirv, x86] = [0, 1, 2].map(|index| &run.report["kernels"][index]);
    assert!([amd, spirv, x86].iter().all(|it| it["local_bytes"] == 4096 && it["mix"]["float"].as_u64() > Some(0)));
    assert_eq!((&amd["spill_bytes"], &amd["occupancy"]["percent"]), (&0.into(), &100.into()));
    assert!(amd["registers"].as_u64() > Some(4) && amd["mix"]["barrier"].as_u64() > Some(0));
    assert!(spirv["registers"].is_null() && x86["loops"][0]["cycles"].as_f64() > Some(0.0));
}

#[test]
fn a_baseline_catches_a_new_spill() {
    if !has_ptxas() {
        return;
    }
    let folder = Folder::with_source(HUNGRY);
    let printed = folder.compile("k.cl -DN=64 -ta=tesla:cc90 --format json").stdout;
    let old: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(old["kernels"][0]["occupancy"]["limit"], "registers");
    folder.write("old.json", printed);
    folder.compile("k.cl -DN=64 -ta=tesla:cc90 --baseline old.json").expect(0, "nothing has changed");
    folder
        .compile("k.cl -DN=64 -ta=cc90,maxregcount:32 --baseline old.json --tolerance 500")
        .expect(1, "spill bytes 0 ->");

    let mut command = folder.command(KERNLENS);
    command.args("compile k.cl -DN=64 -ta=cc90 --baseline old.json".split(' ')).env("KERNLENS_PTXAS", "absent");
    folder.finish(command.output()).expect(2, "cannot be measured without ptxas");
}

#[test]
fn the_tolerance_is_a_share_of_the_old_figure() {
    let folder = Folder::with_source(HUNGRY);
    folder.compile("k.cl -DN=8 -ta=radeon --report old.json").expect(0, "");
    folder.compile("k.cl -DN=9 -ta=radeon --baseline old.json").expect(1, "error: k on gfx1100: instructions");
    folder.compile("k.cl -DN=9 -ta=radeon --baseline old.json --tolerance 50%").expect(0, "instructions");
    folder.compile("k.cl -DN=7 -ta=spirv --baseline old.json").expect(2, "none of these kernels");
    folder.compile("k.cl -DN=7 -ta=radeon --baseline k.cl").expect(2, "not a report");
}

#[test]
fn a_report_of_the_first_release_is_still_a_baseline() {
    let folder = Folder::with_source(SAXPY);
    folder.write("old.json", std::fs::read(fixture("report-1.json")).unwrap());
    folder.compile("k.cl -O0 -ta=radeon -tp haswell --baseline old.json").expect(1, "k on haswell: instructions");
}

#[test]
fn amd_s_occupancy_follows_the_group_size() {
    // Four such groups fit in the 64 KiB that four SIMD units of eight waves share.
    let folder = Folder::with_source("kernel void k(global int *a) { local int l[4096]; l[*a] = 1; *a = l[a[1]]; }");
    for (size, percent) in [(64, 12), (256, 50)] {
        let run = folder.compile(&format!("k.cl -ta=radeon:gfx90a --group-size {size} --report report.json"));
        let occupancy = &run.expect(0, "").report["kernels"][0]["occupancy"];
        assert!(occupancy["percent"] == percent && occupancy["limit"] == "local memory", "{occupancy}");
    }
}
