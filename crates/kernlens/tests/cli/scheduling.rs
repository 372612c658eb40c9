//! Threads, and stopping a launch.

use crate::harness::Folder;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

#[test]
fn findings_and_output_do_not_depend_on_the_number_of_threads() {
    let source = "
        kernel void k(global uint *cells, global uint *fresh, global uchar *bytes) {
          local uint tile[32];
          uint i = get_global_id(0), l = get_local_id(0), n = get_global_size(0);
          tile[l] = i;
          if (get_group_id(0) % 700 != 699) barrier(CLK_LOCAL_MEM_FENCE);
          uint next = cells[(i * 2654435761u + tile[l ^ 1]) % n];
          cells[next % (n + 3)] = next + i;
          bytes[i / 2 + (i > 100000)] = i / 2;
          if (fresh[i] == 5 && i % 50000 == 7) cells[0] = 100 / (next % 2);
          if (i % 30000 == 0) printf(\"%u %u\\n\", i, next);
        }";
    let folder = Folder::with_kernel(
        source,
        "131072 1 1 32 1 1 <size=524288 range=0:3:393213> <size=524288 noinit> <size=65536 fill=0 dump>",
    );
    let run = |threads| folder.sim(&["k.sim", "--num-threads", threads]);
    let alone = run("1");
    assert!(alone.findings().len() >= 5, "{}", alone.stderr);
    for threads in ["2", "2", "5"] {
        let shared = run(threads);
        assert_eq!((shared.findings(), &shared.stdout), (alone.findings(), &alone.stdout));
    }
}

#[test]
fn faults_without_races_are_counted_exactly_by_many_threads() {
    let source = "kernel void k(global int *a, global int *sum) {
        int i = get_global_id(0); atomic_add(sum, a[i] + 7 / (i % 1000)); }";
    let folder = Folder::with_kernel(source, "1000000 1 1 100 1 1 <size=3000000 fill=1> <size=4 fill=0 dump>");
    let run = folder.sim(&["k.sim", "--num-threads", "4"]);
    let facts: Vec<_> =
        run.findings().iter().map(|finding| (finding["count"].as_u64(), finding["work_item"][0].as_u64())).collect();
    assert_eq!((facts, run.values()), (vec![(Some(1000), Some(0)), (Some(250_000), Some(750_000))], "766000".into()));
}

const ENDLESS: &str = "\
kernel void k(global uint *a) {
  a[0] = get_global_id(0);
  a[BAD] = 0;
  uint x = 1;
  while (x != 0)
    x = x + 2;
}";

#[test]
fn atomics_that_threads_gather_apart_give_what_one_thread_would() {
    let source = "kernel void k(global int *bins) {
        uint h = get_global_id(0) * 2654435761u; global int *bin = bins + (h >> 8) % 5; int v = (int)h >> 4; ATOMICS; }";
    let folder = Folder::with_kernel(source, "2000000 1 1 64 1 1 <size=24 range=-2:1:3 dump>");
    for atomics in [
        "atomic_add(bin,v),atomic_dec(bins+1)",
        "atomic_min(bin,v|1<<30)",
        "atomic_max(bin,v)",
        "atomic_min((global uint *)bin,h|64)",
        "atomic_and(bin,v|0xff0)",
        "atomic_xor(bin,v)",
    ] {
        folder.write("k.cl", source.replace("ATOMICS", atomics));
        let [alone, shared] = ["1", "4"].map(|threads| folder.sim(&["k.sim", "--num-threads", threads]));
        shared.expect_values(&alone.expect(0, "").values());
    }
}

#[test]
fn a_timeout_says_where_the_items_were_and_keeps_the_findings() {
    let folder = Folder::with_kernel(ENDLESS, "8 1 1 4 1 1 <size=8 fill=0 dump>");
    let run = folder.sim(&["k.sim", "--timeout", "0.2", "--build-options", "-DBAD=2"]);
    run.expect(1, "passed the timeout").expect(1, "8 work-items are here");
    let kinds: Vec<_> = run.places().into_iter().map(|(kind, _)| kind).collect();
    assert!(kinds.contains(&"out-of-bounds".into()) && kinds.contains(&"data-race".into()) && run.stdout.is_empty());

    folder.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=8 fill=0>");
    let clean = folder.sim(&["k.sim", "--timeout", "0.2", "--build-options", "-DBAD=1"]);
    assert_eq!(clean.expect(2, "1 did not finish").report["launches"][0]["finished"], false);
}

#[test]
fn an_interrupt_keeps_the_findings() {
    let folder = Folder::with_kernel(ENDLESS, "1 1 1 1 1 1 <size=8 fill=0> 0");
    let mut child =
        folder.sim_command(&["k.sim", "--build-options", "-DBAD=2"]).stderr(Stdio::piped()).spawn().unwrap();
    // The warning about the surplus value comes just before the launch.
    let (mut stderr, mut text) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut text).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    stderr.read_to_string(&mut text).unwrap();
    let run = folder.finish(child.wait_with_output());
    assert!(text.contains("was interrupted") && text.contains("work-item (0,0,0) is here"), "{text}");
    assert_eq!((run.status, run.findings().len()), (130, 1));
}

#[test]
fn a_long_launch_shows_a_progress_bar_only_on_a_terminal() {
    let folder = Folder::with_kernel(ENDLESS, "1 1 1 1 1 1 <size=8 fill=0>");
    let line = format!("stty cols 80; '{}' sim k.sim --timeout 2 --build-options -DBAD=1", crate::harness::KERNLENS);
    let terminal = folder.finish(
        folder.command("script").args(["-qec", &line, "/dev/null"]).env("TERM", "xterm").stdin(Stdio::null()).output(),
    );
    assert!(terminal.stdout.contains("0/1 work-groups"), "{}", terminal.stdout);
    assert!(!folder.sim(&["k.sim", "--timeout", "1.3", "--build-options", "-DBAD=1"]).stderr.contains("0/1"));
}
