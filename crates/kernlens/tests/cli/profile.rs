//! `kernlens profile`, with counts that can be worked out by hand.

use crate::harness::{Folder, KERNLENS, Run};
use serde_json::Value;

const TRANSPOSE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/transpose/transpose.sim");

fn profile(folder: &Folder, arguments: &[&str]) -> Run {
    folder.finish(folder.command(KERNLENS).args(["profile", "--report", "report.json"]).args(arguments).output())
}

/// Of two groups of 64 work-items, or of what `sizes` says.
fn totals(body: &str, sizes: &str, device: &str) -> Value {
    let source = format!(
        "kernel void k(global int *a, global int *b) {{ int i = get_global_id(0), l = get_local_id(0); {body} }}"
    );
    let folder = Folder::with_kernel(&source, &format!("{sizes} <size=65536 range=0:1:16383> <size=65536 fill=0>"));
    let run = profile(&folder, &["k.sim", "--device", device, "--build-options", "-cl-std=CL2.0"]);
    run.expect(0, "no findings").report["profile"]["kernels"][0]["totals"].clone()
}

#[test]
fn each_counter_has_the_value_that_the_rules_give() {
    const TILE: &str = "local int t[4096];";
    let copy = "event_t e = async_work_group_copy(t, a, 64, 0); wait_group_events(1, &e); b[i] = t[l];";
    for (body, device, expected) in [
        ("b[i] = a[i];", "nvidia", "global_requests=8 global_sectors=32 wasted_sectors=0 global_bytes=1024"),
        ("b[i] = a[i];", "amd", "global_requests=4 global_sectors=16"),
        ("b[i] = a[i];", "mali", "global_requests=16 global_sectors=16"),
        ("b[i] = a[i + 1];", "nvidia", "global_sectors=36 wasted_sectors=4"),
        ("b[i] = a[a[i] * 8];", "nvidia", "global_requests=12 global_sectors=160"),
        ("b[i] = a[i] + a[i] + 0 * a[i + 1];", "nvidia", "global_requests=8"),
        ("((global int4 *)b)[i] = vload4(i, a);", "nvidia", "global_requests=20 global_sectors=320"),
        ("t[2 * l] = i;", "nvidia", "local_requests=4 bank_conflicts=4"),
        ("t[32 * l] = i;", "mali", "bank_conflicts=0"),
        ("t[l] = i; barrier(CLK_LOCAL_MEM_FENCE); b[i] = t[l / 2];", "nvidia", "bank_conflicts=0 barriers=4"),
        ("if (l < 32) b[i] = 1;", "nvidia", "branches=4 divergent_branches=0"),
        ("if (l < 40) b[i] = 1;", "nvidia", "branches=4 divergent_branches=2 global_sectors=10"),
        ("atomic_inc(b + l % 4);", "nvidia", "atomics=128 atomic_collisions=112"),
        ("int *p = l & 1 ? (int *)t + l : (int *)b + i; *p = 1;", "nvidia", "global_bytes=256 local_bytes=256"),
        (copy, "nvidia", "global_bytes=1024 global_requests=8 local_requests=8"),
    ] {
        let totals = totals(&format!("{TILE} {body}"), "128 1 1 64 1 1", device);
        for (counter, count) in expected.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            assert_eq!(totals[counter].to_string(), count, "{counter} of `{body}` on {device}: {totals}");
        }
    }
}

#[test]
fn a_lane_on_its_own_is_counted_each_time() {
    let body = "local int4 t[8]; if (l < 2) for (int k = 0; k < a[3000 * l]; k++) { t[k % 8] = k; b[i + k % 7 * 200] += a[k]; }";
    let totals = totals(body, "128 1 1 64 1 1", "nvidia");
    // In each group, one lane makes 3000 rounds. Its last test of the condition, and the first of two lanes, add two.
    let counts = ["local_requests", "local_bytes", "global_requests", "global_sectors", "divergent_branches"];
    assert_eq!(counts.map(|it| totals[it].as_u64().unwrap()), [6000, 96000, 24002, 24004, 4], "{totals}");
}

#[test]
fn the_costed_run_leaves_buffers_alone_even_if_they_are_passed_as_const() {
    let source = "kernel void k(global const int *a, global const int *b, global int *c) {
      ((global int *)a)[0] += 1;
      if (a[0] == 2 && b[0] == 2) atomic_inc(c); else c[1] = 0;
    }";
    // The run that came second would take the other path, which the one reports and the other counts.
    for second in ["<size=4 fill=2>", "<same=a>"] {
        let folder = Folder::with_kernel(source, &format!("1 1 1 1 1 1 <size=4 fill=1> {second} <size=4 fill=0>"));
        assert_eq!(profile(&folder, &["k.sim"]).expect(0, "").report["profile"]["kernels"][0]["totals"]["atomics"], 1);
    }
}

#[test]
fn advice_is_given_once_for_a_line_and_knows_idle_lanes_from_strides() {
    let source = "kernel void k(global int *a) {\n if (get_global_id(0) & 1) a[get_global_id(0)] *= 3; }";
    let run = profile(&Folder::with_kernel(source, "64 1 1 64 1 1 <size=256 fill=1>"), &["k.sim"]);
    let advice =
        "read of `a[get_global_id(0)]`, write of `a[get_global_id(0)]`: 4.0 sectors a request, 50% coalesced; idle";
    assert!(run.expect(0, "").stdout.contains(advice), "{}", run.stdout);
}

#[test]
fn a_warp_never_spans_two_groups() {
    assert_eq!(totals("b[i] = 1;", "100 1 1 40 1 1", "nvidia")["global_requests"], 5);
    assert_eq!(totals("b[i] = 1;", "64 1 1 8 1 1", "nvidia")["global_requests"], 8);
}

#[test]
fn the_advice_cures_the_conflict_and_ci_can_hold_it() {
    let folder = Folder::new();
    let before = profile(&folder, &[TRANSPOSE, "--report", "before.json", "--budget", "transpose:bank_conflicts=0"]);
    before.expect(1, "bank_conflicts is 63,488, over the budget of 0");
    assert!(before.stdout.contains("`tile[x][y]`: 32-way bank conflict; pad the row to 33"), "{}", before.stdout);
    assert_eq!(profile(&folder, &[TRANSPOSE, "--num-threads", "1"]).report["profile"], before.report["profile"]);

    let cured =
        ["--build-options=-DROW=33", "--budget=bank_conflicts=0", "--report=after.json", "--baseline=before.json"];
    let after = profile(&folder, &[&[TRANSPOSE], &cured[..]].concat());
    assert!(after.expect(0, "").stdout.contains("-100.0%") && !after.stdout.contains("pad"), "{}", after.stdout);
    let compare = |words: &[&str]| folder.finish(folder.command(KERNLENS).arg("profile").args(words).output());
    compare(&["after.json", "before.json", "--max-growth", "5"]).expect(1, "bank_conflicts grew from 0 to 63,488");
    assert_eq!(
        compare(&["after.json", "after.json", "--max-growth=0"]).expect(0, "").stdout,
        "kernel `transpose`: no change\n"
    );
    let stored = compare(&["before.json", "--budget", "bank_conflicts=0"]);
    assert_eq!(stored.expect(1, "over the budget").stdout, before.stdout);
    compare(&["after.json"; 3]).expect(2, "give one .json report or two");
    compare(&["after.json", "--device=amd"]).expect(2, "after.json was counted for nvidia, not for amd");
    compare(&["k.cl"]).expect(2, "`kernlens check --emit-sim k.cl` writes a .sim file");
    profile(&folder, &[TRANSPOSE, "--device=amd", "--baseline=after.json"]).expect(2, "counted for nvidia");
    profile(&folder, &[TRANSPOSE, "--budget=other:atomics=0"]).expect(2, "no kernel `other`");
    profile(&folder, &[TRANSPOSE, "--budget=speed=1"]).expect(2, "`speed` is no counter");
    folder.sim(&[TRANSPOSE, "--report", "page.html"]).expect(2, "needs `kernlens profile`");
}

#[test]
fn a_profile_of_the_first_version_is_still_read() {
    let stored = r#"{"profile": {"version": 1, "device": "nvidia", "timeline": [], "sources": {}, "kernels": [{"name": "transpose",
        "file": "t.cl", "launches": 1, "work_items": 1, "totals": {"bank_conflicts": 31744}, "lines": [], "accesses": []}]}}"#;
    let folder = Folder::new();
    let run = profile(folder.write("old.json", stored), &[TRANSPOSE, "--baseline=old.json"]);
    assert!(run.expect(0, "").stdout.contains("+100.0%"), "{}", run.stdout);
    profile(folder.write("new.json", stored.replace("n\": 1", "n\": 2")), &[TRANSPOSE, "--baseline=new.json"])
        .expect(2, "version 2");
}

const MARKED_UP: &str = "int twice(int x) { return 2 * x; }
kernel void k(global float *a) {
  int i = get_global_id(0); // </td></table><script>document.title = 'run'</script><img src=x>
  if (i < 3)
    a[twice(i)] = a[64] * 3;
  if (i > 99)
    a[0] = 1;
}";

#[test]
fn coverage_counts_the_source_as_written() {
    let folder = Folder::with_kernel(&MARKED_UP.replace('\n', "\r\n"), "32 1 1 32 1 1 <size=512 fill=0>");
    profile(&folder, &["k.sim", "--report", "k.info"]).expect(0, "");
    let lcov = std::fs::read_to_string(folder.path("k.info")).unwrap();
    assert!(
        lcov.contains("SF:k.cl\nDA:1,3\n") && lcov.contains("DA:3,32\nDA:4,32\nDA:5,3\nDA:6,32\nDA:7,0\n"),
        "{lcov}"
    );
}

#[test]
fn in_a_browser_the_page_has_its_parts_and_source_stays_text() {
    let folder = Folder::with_kernel(MARKED_UP, "32 1 1 32 1 1 <size=256 fill=0>");
    profile(&folder, &["k.sim", "--report", "page.html"]).expect(1, "out-of-bounds");
    let mut browser = folder.command("chromium");
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=browser",
    ]);
    let page = folder.finish(browser.arg("--dump-dom").arg(folder.path("page.html")).output()).stdout;
    for part in [
        "<title>kernlens profile</title>",
        "&lt;/table&gt;&lt;script&gt;",
        "<tr class=\"unreached\"",
        "<p class=\"error\"><b>error[out-of-bounds]</b>",
        "<svg class=\"roofline\"",
        "<title>lane 2: byte 16</title>",
    ] {
        assert!(page.contains(part), "{part}:\n{page}");
    }
    assert!(["<script", "<img", "href=", "url(", "@import"].iter().all(|loader| !page.contains(loader)));
}

#[test]
fn a_whole_program_is_profiled_in_order_and_keeps_its_results() {
    let folder = crate::hosts::built("counted");
    let words = ["run", "--profile", "--report", "report.json", "--report", "page.html", "./app"];
    let run = folder.finish(folder.command(KERNLENS).args(words).output());
    assert_eq!(run.expect(0, "kernel `k`: 2 launches, 64 work-items").stdout, "3\n");
    let profile = &run.report["profile"];
    let steps = profile["timeline"].as_array().unwrap().iter().map(|step| step.get("kind").unwrap_or(&step["step"]));
    assert_eq!(steps.collect::<Vec<_>>(), ["write", "launch", "launch", "read"]);
    // The second launch loops twice, if its twin sees what the first left in the program's variable.
    assert_eq!(profile["kernels"][0]["totals"]["atomics"], 3 * 32);
    assert!(std::fs::read_to_string(folder.path("page.html")).unwrap().contains("Launches and transfers"));
}

#[test]
fn the_counts_are_those_that_the_docs_hold_against_hardware() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (folder, docs) =
        (Folder::new(), std::fs::read_to_string(root.join("docs/profile.md")).unwrap().replace(',', ""));
    folder.write("k.cl", std::fs::read(root.join("bench/counters/patterns.cl")).unwrap());
    let rows =
        docs.lines().skip_while(|line| !line.starts_with("| Kernel")).skip(2).take_while(|line| !line.is_empty());
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('|').map(str::trim).collect()).collect();
    assert!(rows.len() >= 10);
    for row in rows {
        folder.write("k.sim", format!("k.cl {} 256 256 1 32 8 1 <size=4194304 fill=0> <size=4194304 fill=0>", row[1]));
        let totals = &profile(&folder, &["k.sim"]).report["profile"]["kernels"][0]["totals"];
        let counts = ["global_requests", "global_sectors", "bank_conflicts"].map(|counter| totals[counter].to_string());
        assert_eq!(counts, [row[2], row[4], row[6]], "{}", row[1]);
    }
}
