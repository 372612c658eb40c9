//! Programs give the right results on each device, and their mistakes are found.

use super::{EXAMPLES, PROGRAMS, SAXPY, has_nvidia_gpu};
use crate::harness::{Folder, KERNLENS};

/// What follows `// ` on each line that has code before it.
fn comments(name: &str) -> Vec<(u64, String)> {
    let text = std::fs::read_to_string(format!("{PROGRAMS}/{name}")).unwrap();
    text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once(" // ")?.1.to_owned()))).collect()
}

fn runs_everywhere(name: &str, printed: &str) {
    let folder = Folder::new();
    folder.cc("-acc -ta=tesla,host -Wall -Werror -Wno-unknown-pragmas", &[&format!("{PROGRAMS}/{name}")]).expect(0, "");
    for device in ["host", "multicore"].into_iter().chain(has_nvidia_gpu().then_some("nvidia")) {
        folder.start(&format!("ACC_DEVICE_TYPE={device}")).expect_values(printed);
    }
    folder.check(&["./a.out"]).expect(0, "no findings").expect_values(printed);
}

#[test]
fn loops_reductions_and_atomics() {
    runs_everywhere("loops.c", "done 1099511627776 2.0");
}

#[test]
fn sections_structs_and_routines() {
    runs_everywhere("data.c", "done");
}

#[test]
fn classes_and_containers() {
    runs_everywhere("classes.cpp", "done");
}

#[test]
fn scalars_from_outside_a_loop_are_private_unless_trips_need_each_others() {
    runs_everywhere("scalars.c", "done");
    let folder = Folder::new();
    folder.cc("-acc=multicore -DWRONG", &[&format!("{PROGRAMS}/scalars.c")]).expect(0, "38: warning: a trip may read");
    folder.start("").expect_values("done");
    let places = folder.check(&["./a.out"]).places();
    let found: std::collections::BTreeSet<_> = places.iter().map(|(kind, lines)| (&**kind, lines[0])).collect();
    assert_eq!(found, [("uninitialized", 39), ("data-race", 42)].into());
}

#[test]
fn a_managed_heap_needs_no_clauses() {
    let folder = Folder::new();
    folder.cc("-acc=gpu -gpu=managed", &[&format!("{PROGRAMS}/managed.c")]).expect(0, "");
    for device in ["host", "multicore"].into_iter().chain(has_nvidia_gpu().then_some("nvidia")) {
        folder.start(&format!("ACC_DEVICE_TYPE={device}")).expect_values("done");
    }
}

#[test]
fn cublas_takes_device_pointers() {
    if has_nvidia_gpu() {
        let folder = Folder::new();
        folder.cc("-acc=gpu -cudalib=cublas", &[&format!("{PROGRAMS}/cublas.c")]).expect(0, "");
        folder.start("").expect_values("done");
    }
}

#[test]
fn the_examples_build_through_make_and_agree_with_plain_c() {
    let folder = Folder::new();
    folder.finish(folder.command(KERNLENS).args(["links", "bin"]).output()).expect(0, "");
    for entry in std::fs::read_dir(EXAMPLES).unwrap().map(Result::unwrap) {
        folder.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    let make = || {
        folder.finish(
            folder.command("make").args(["CC=bin/pgcc", "CFLAGS=-fast -acc -ta=multicore -Minfo=accel"]).output(),
        )
    };
    make().expect(0, "Generating implicit reduction(max:change)");
    assert!(make().expect(0, "").stdout.contains("Nothing to be done"));
    for name in ["jacobi", "matmul", "spmv", "nbody", "stencil", "histogram"] {
        folder.cc("-w", &[&format!("{name}.c")]).expect(0, "");
        let runs = [folder.start(""), folder.finish(folder.command(folder.path(name)).output())];
        let [plain, offloaded] =
            runs.map(|run| run.expect(0, "").stdout.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap());
        assert!((offloaded / plain - 1.0).abs() < 1e-5, "{name}: {offloaded} and {plain}");
    }
}

#[test]
fn each_mistake_is_found_at_its_line_and_no_twin_is_blamed() {
    let (folder, path) = (Folder::new(), format!("{PROGRAMS}/mistakes.c"));
    folder.cc("-acc -ta=multicore", &[&path]).expect(0, "mistakes.c:22: warning: the loop needs `reduction(+:sum)`");
    let (run, planted) = (folder.check(&["./a.out"]), comments("mistakes.c"));
    let place = |finding: &serde_json::Value| finding["locations"][0]["line"].as_u64().unwrap();
    for (line, comment) in &planted {
        let (kind, words) = comment.split_once(' ').unwrap();
        let fits = |it: &serde_json::Value| {
            place(it) == *line && it["kind"] == kind && it["message"].as_str().unwrap().contains(words)
        };
        assert!(run.expect(1, "").findings().iter().any(fits), "line {line}:\n{}", run.stderr);
    }
    assert!(planted.len() >= 10 && run.findings().iter().all(|it| planted.iter().any(|(line, _)| *line == place(it))));
    assert_eq!(folder.cc("-acc -ta=multicore -DFIXED", &[&path]).expect(0, "").stderr, "");
    folder.check(&["./a.out"]).expect(0, "no findings");
}

#[test]
fn each_loop_gets_its_verdict() {
    let run = Folder::new().cc("-c -acc -ta=multicore -Minfo=accel", &[&format!("{PROGRAMS}/verdicts.c")]);
    for (line, verdict) in comments("verdicts.c") {
        let start = format!("{line:7}, ");
        let mut said = run.expect(0, "").stderr.lines().skip_while(|it| !it.starts_with(&start));
        assert!(said.by_ref().take(2).any(|it| it[9..].starts_with(&verdict)), "line {line}:\n{}", run.stderr);
    }
}

#[test]
fn the_ranks_of_a_run_give_one_report() {
    let folder = Folder::new();
    folder.write("a.c", SAXPY.replace(" reduction(+:sum)", "")).cc("-w -acc -ta=multicore a.c", &[]).expect(0, "");
    let run = folder.check(&["sh", "-c", "./a.out & ./a.out; wait"]);
    assert_eq!(run.expect(1, "in 2 launches").places(), [("data-race".to_owned(), vec![5, 5])]);
}

#[test]
fn a_device_without_shared_virtual_memory_gets_buffers() {
    let folder = Folder::new();
    folder.write("a.c", SAXPY).cc("-acc=multicore a.c", &[]).expect(0, "");
    let run = folder.finish(folder.command(KERNLENS).args(["run", "--device", "minimal", "./a.out"]).output());
    run.expect(0, "no findings").expect_values("4950");
}

#[test]
fn time_and_transfers_are_printed_on_request() {
    let folder = Folder::new();
    folder.write("a.c", SAXPY).cc("-acc=multicore a.c", &[]).expect(0, "");
    let run = folder.start("PGI_ACC_TIME=1 PGI_ACC_NOTIFY=3");
    run.expect(0, "upload data  file=a.c function=main line=4 device=0 variable=x bytes=400")
        .expect(0, "launch kernel  file=a.c function=main line=5")
        .expect(0, "    4: compute region reached 1 time\n        4: data copyin transfers: 2 (404 bytes)")
        .expect(0, "5: reduction kernel launched 1 time")
        .expect_values("4950");
}
