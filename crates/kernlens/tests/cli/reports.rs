//! How findings read.

use crate::harness::{Folder, simulate};
use expect_test::expect;

const RACY: &str = "\
kernel void k(global const float *src, global float *out) {
  local float tile[257];
  int l = get_local_id(0), g = get_global_id(0);
  tile[l] = src[g];
  // No barrier.
  if (l < 255) out[g] = tile[l + 1];
}
";
const RACY_LAUNCH: &str = "256 1 1 256 1 1 <size=1024 fill=1> <size=1024 fill=0>";

#[test]
fn a_race_shows_both_sides() {
    expect![[r#"
        error[data-race]: work-item (0,0,0) reads `tile[1]` while work-item (1,0,0) writes it
         --> k.cl:6:25
          |
        4 |   tile[l] = src[g];
          |   ------- written here
        5 |   // No barrier.
        6 |   if (l < 255) out[g] = tile[l + 1];
          |                         ^^^^^^^^^^^ read here, with no barrier between
          |
          = 255 times in kernel `k`; first in work-group (0,0,0)
          = help: add `barrier(CLK_LOCAL_MEM_FENCE)` after the write

        kernlens: 1 finding in 1 launch
    "#]]
    .assert_eq(&simulate(RACY, RACY_LAUNCH).expect(1, "").stderr);
}

#[test]
fn the_json_report_has_the_same_facts() {
    let mut report = simulate(RACY, RACY_LAUNCH).report;
    assert!(report["launches"][0]["seconds"].take().as_f64().unwrap() > 0.0);
    expect![[r#"
        {
          "errors": [],
          "findings": [
            {
              "count": 255,
              "count_is_lower_bound": false,
              "help": "add `barrier(CLK_LOCAL_MEM_FENCE)` after the write",
              "is_of_host": false,
              "kernel": "k",
              "kind": "data-race",
              "locations": [
                {
                  "column": 25,
                  "end_column": 36,
                  "file": "k.cl",
                  "function": "k",
                  "label": "read here, with no barrier between",
                  "line": 6,
                  "next_source": "}",
                  "source": "  if (l < 255) out[g] = tile[l + 1];"
                },
                {
                  "column": 3,
                  "end_column": 10,
                  "file": "k.cl",
                  "function": "k",
                  "label": "written here",
                  "line": 4,
                  "next_source": "  // No barrier.",
                  "source": "  tile[l] = src[g];"
                }
              ],
              "message": "work-item (0,0,0) reads `tile[1]` while work-item (1,0,0) writes it",
              "notes": [],
              "rule": null,
              "severity": "error",
              "work_group": [
                0,
                0,
                0
              ],
              "work_item": [
                0,
                0,
                0
              ]
            }
          ],
          "launches": [
            {
              "finished": true,
              "global_size": [
                256,
                1,
                1
              ],
              "kernel": "k",
              "local_size": [
                256,
                1,
                1
              ],
              "seconds": null
            }
          ],
          "schema": 1,
          "suppressed": [],
          "unused_suppressions": []
        }"#]]
    .assert_eq(&serde_json::to_string_pretty(&report).unwrap());
}

#[test]
fn messages_name_variables_and_elements() {
    let source = "\
typedef struct { int count; int item[2]; int spare; } Bucket;
kernel void k(global Bucket *buckets, global int *none, int two) {
\tint tile[2][2] = {{0}}, unset[2];
  buckets[1].item[two] = 1;
  buckets[two].count = tile[0][two];
  global int *item = buckets->item;
  /* né */ item[two] = none[1];
  buckets[-1].spare = vload2(0, &buckets[1].spare).x;
  buckets->count = unset[two - 1];
  buckets->count = INT_MAX + two + two / (two - 2);
}
";
    let run = simulate(source, "1 1 1 1 1 1 <size=32 int fill=0> <null> <size=4> 2");
    let headline = |finding: &serde_json::Value| {
        format!(
            "{}:{} {}\n",
            finding["locations"][0]["line"],
            finding["locations"][0]["column"],
            finding["message"].as_str().unwrap()
        )
    };
    expect![[r#"
        4:3 work-item (0,0,0) writes `buckets[1].item[2]`, but `buckets[1].item` has 2 elements
        5:24 work-item (0,0,0) reads `tile[0][2]`, but `tile[0]` has 2 elements
        5:3 work-item (0,0,0) writes `buckets[2].count`, but `buckets` has 2 elements
        7:24 work-item (0,0,0) reads through `none`, which is null
        7:12 work-item (0,0,0) writes `buckets[0].spare`, outside `buckets[0].item`
        8:23 work-item (0,0,0) reads 8 bytes at `buckets[1]`, 4 bytes past the end of `buckets`, which has 2 elements
        8:3 work-item (0,0,0) writes `buckets[-1].spare`, before the start of `buckets`
        9:3 work-item (0,0,0) stores an uninitialised value from `unset[1]` in `buckets[0].count`
        10:28 work-item (0,0,0) computes 2147483647 + 2, which overflows `int`
        10:40 work-item (0,0,0) divides by zero
    "#]]
    .assert_eq(&run.findings().iter().map(headline).collect::<String>());
}

#[test]
fn each_check_can_be_switched_off() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *a) { a[0] = get_global_id(0); a[1] = 0; }",
        "2 1 1 2 1 1 <size=4 fill=0>",
    );
    let kinds = |checks| {
        folder
            .sim(&["k.sim", "--checks", checks])
            .places()
            .into_iter()
            .map(|(kind, _)| kind)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!([kinds("-data-race"), kinds("data-race"), kinds("none")], ["out-of-bounds", "data-race", ""]);
    assert_eq!(
        folder.sim(&["k.sim", "--max-errors", "1"]).expect(1, "2 findings in 1 launch; 1 not shown").findings().len(),
        2
    );
}

#[test]
fn equal_writes_race_only_on_request() {
    let folder = Folder::with_kernel("kernel void k(global int *a) { *a = 1; }", "8 1 1 4 1 1 <size=4 fill=0>");
    folder.sim(&["k.sim"]).expect(0, "no findings");
    folder.sim(&["k.sim", "--uniform-writes"]).expect(1, "7 times");
}
