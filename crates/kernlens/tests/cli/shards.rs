//! `--shard` and `kernlens merge`.

use crate::harness::{Folder, KERNLENS, Run};
use serde_json::Value;

const SOURCE: &str = "\
kernel void over(global int *x) { x[get_global_id(0) + 1] = 1; }
kernel void divide(global int *x) { x[0] = 1 / x[1]; }
kernel void right(global int *x) { x[get_global_id(0)] = 1; }
";
/// Not in the order of their names. The last does not exist.
const INPUTS: [&str; 7] = ["f.sim", "a b.sim", "d.sim", "b.sim", "e.sim", "c.sim", "absent.sim"];

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.write("k.cl", SOURCE).write("rules", "kernel=divide\nkernel=never\n");
    let launches = [("over", 8), ("right", 4), ("divide", 1), ("over", 4), ("over", 6), ("right", 1)];
    for (name, (kernel, items)) in INPUTS.into_iter().zip(launches) {
        folder.write(name, format!("k.cl {kernel} {items} 1 1 1 1 1 <size=16 fill=0>"));
    }
    folder
}

fn merge(folder: &Folder, reports: &[&str]) -> Run {
    folder.finish(folder.command(KERNLENS).args(["merge", "--report", "report.json"]).args(reports).output())
}

fn without_times(mut report: Value) -> Value {
    report["launches"].as_array_mut().unwrap().iter_mut().for_each(|launch| launch["seconds"] = 0.into());
    report
}

#[test]
fn shards_run_by_parallel_merge_into_the_report_of_one_run() {
    let folder = inputs();
    let whole = folder.sim(&[&["--suppressions", "rules"], &INPUTS[..]].concat());
    whole.expect(2, "1 finding in 6 launches; 1 suppressed");
    let mut parallel = folder.command("parallel");
    parallel.env("PARALLEL_HOME", folder.path("")).args(["-q", KERNLENS, "sim", "--suppressions", "rules"]);
    parallel.args(["--shard", "{}/3", "--report", "{}.json"]).args(INPUTS).args([":::", "1", "2", "3"]);
    assert!(!folder.finish(parallel.output()).stderr.contains("unused suppression"));

    let merged = merge(&folder, &["3.json", "1.json", "2.json"]);
    merged.expect(2, "1 finding in 6 launches; 1 suppressed").expect(2, "unused suppression at rules:2");
    assert_eq!(without_times(merged.report), without_times(whole.report));

    merge(&folder, &["1.json", "3.json"]).expect(2, "missing shards: 2/3");
    merge(&folder, &["1.json", "1.json"]).expect(2, "are both shard 1/3");
    folder.sim(&["--shard", "2/3", "--report", "2.json", "b.sim"]).expect(0, "");
    merge(&folder, &["1.json", "2.json", "3.json"]).expect(2, "shards of different runs");
}

#[test]
fn whole_reports_merge_by_place() {
    let folder = inputs();
    folder.sim(&["--report", "1.json", "b.sim"]).expect(1, "");
    folder.sim(&["--report", "2.json", "e.sim", "c.sim"]).expect(1, "");
    assert_eq!(merge(&folder, &["1.json", "2.json"]).expect(1, "1 finding in 3 launches").findings()[0]["count"], 4);
}

#[test]
fn bad_shards_and_reports_are_refused() {
    let folder = inputs();
    for shard in ["0/2", "3/2", "2", "1/0"] {
        folder.sim(&["--shard", shard, "b.sim"]).expect(2, "give K/N");
    }
    merge(&folder, &["k.cl"]).expect(2, "`k.cl` is not a JSON report of kernlens");
    merge(folder.write("new.json", r#"{"schema": 2}"#), &["new.json"]).expect(2, "needs a newer kernlens");
}
