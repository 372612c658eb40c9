//! The name `oclgrind-kernel`: its layout and exit status, and the effect of each option and variable.

use crate::harness::{Folder, KERNLENS, Run};
use expect_test::expect;

pub const OVERRUN: &str = "kernel void k(global int *a) {\n  a[get_global_id(0)] = 7;\n}";
pub const RACE: &str = "kernel void k(global int *a) {\n  a[0] = get_global_id(0);\n}";

impl Folder {
    pub fn classic(&self, arguments: &[&str]) -> Run {
        self.finish(self.link("oclgrind-kernel").args(arguments).arg("k.sim").output())
    }

    /// Runs with an option, and then with its variable, which must come to the same.
    #[track_caller]
    fn with_option(&self, option: &str, value: Option<&str>) -> Run {
        let by_variable =
            self.link("oclgrind-kernel").env(variable_of(option), value.unwrap_or("1")).arg("k.sim").output();
        let (by_variable, run) = (self.finish(by_variable), self.classic(&[&[option], value.as_slice()].concat()));
        assert_eq!(
            (run.status, &run.stdout, &run.stderr),
            (by_variable.status, &by_variable.stdout, &by_variable.stderr)
        );
        run
    }
}

pub fn variable_of(option: &str) -> String {
    format!("OCLGRIND_{}", option.trim_start_matches('-').replace('-', "_").to_uppercase())
}

pub fn headlines(log: &str) -> Vec<&str> {
    log.lines().filter(|line| !line.is_empty() && !line.starts_with('\t')).collect()
}

#[test]
fn each_occurrence_is_shown_in_the_classic_layout_and_the_status_stays_zero() {
    let run = Folder::with_kernel(OVERRUN, "4 1 1 2 1 1\n<size=8 fill=0 dump>").classic(&[]);
    assert_eq!((run.status, &*run.stdout), (0, "\nArgument 'a': 8 bytes\n  a[0] = 7\n  a[1] = 7\n\n"));
    expect![[r#"

        Invalid write of size 4 at global memory address 0x1000000000008
        →Kernel: k
        →Entity: Global(2,0,0) Local(0,0,0) Group(1,0,0)
        →  work-item (2,0,0) writes `a[2]`, but `a` has 2 elements
        →At line 2 (column 23) of input.cl:
        →  a[get_global_id(0)] = 7;
        →

        Invalid write of size 4 at global memory address 0x100000000000c
        →Kernel: k
        →Entity: Global(3,0,0) Local(1,0,0) Group(1,0,0)
        →  work-item (3,0,0) writes `a[3]`, but `a` has 2 elements
        →At line 2 (column 23) of input.cl:
        →  a[get_global_id(0)] = 7;
        →
    "#]]
    .assert_eq(&run.stderr.replace('\t', "→"));
}

#[test]
fn faults_have_oclgrinds_headlines_in_its_order() {
    let source = "kernel void k(global int *a, global const int *in, local int *l) {
        local int t[2]; int p[2], i = get_local_id(0) + 2;
        t[i] = l[i];
        atomic_inc((global int *)((global char *)a + 1));
        ((global int *)in)[0] = *(global int *)((global char *)a + 2);
        event_t e = async_work_group_copy(l, a, 1, 0);
        wait_group_events(1, &e);
        wait_group_events(1, &e);
        if (p[0]) a[0] = 1;
        a[p[1]] = 2;
        vstore2(vload2(0, p), 0, a);
        async_work_group_copy(l, a, 1, 0);
    }";
    let run = Folder::with_kernel(source, "1 1 1 1 1 1\n<size=8 fill=0>\n<size=4 ro fill=0>\n<size=8>")
        .classic(&["--uninitialized"]);
    expect![[r#"
        Invalid read of size 4 at local memory address 0x1000000000008
        Invalid write of size 4 at local memory address 0x2000000000008
        Index (2) exceeds static array size (2)
        Unaligned address on atomic_inc
        Invalid memory load - source pointer is not aligned to the pointed type
        Invalid write to read-only buffer
        Invalid wait event
        Controlflow depends on uninitialized value
        Uninitialized address used to write to global memory address 0x1000000000000
        Uninitialized value written to global memory address 0x1000000000000
        Work-item finished without waiting for events"#]]
    .assert_eq(&headlines(&run.stderr).join("\n"));
}

#[test]
fn divergence_and_races_have_their_own_layouts() {
    let source = "kernel void k(global int *a) {\n  int l = get_local_id(0);\n  a[0] = l;\n  barrier(l + 1);\n  if (l) barrier(1);\n}";
    let run = Folder::with_kernel(source, "2 1 1 2 1 1\n<size=4 fill=0>").classic(&["--data-races"]);
    expect![[r#"

        Work-group divergence detected (barrier)
        →Kernel:     k
        →Work-group: (0,0,0)
        →
        →Work-item:  Global(1,0,0) Local(1,0,0) Group(0,0,0)
        →  work-items (0,0,0) and (1,0,0) pass different arguments to this barrier
        →At line 4 (column 3) of input.cl:
        →  barrier(l + 1);
        →fence=0x2, num_events=0
        →
        →Previous work-items executed:
        →  work-items (0,0,0) and (1,0,0) pass different arguments to this barrier
        →At line 4 (column 3) of input.cl:
        →  barrier(l + 1);
        →fence=0x1, num_events=0
        →

        Write-write data race at global memory address 0x1000000000000
        →Kernel: k
        →
        →First entity:  Global(1,0,0) Local(1,0,0) Group(0,0,0)
        →  work-item (1,0,0) writes `a[0]` while work-item (0,0,0) writes it
        →At line 3 (column 8) of input.cl:
        →  a[0] = l;
        →
        →Second entity: Global(0,0,0) Local(0,0,0) Group(0,0,0)
        →  work-item (1,0,0) writes `a[0]` while work-item (0,0,0) writes it
        →At line 3 (column 8) of input.cl:
        →  a[0] = l;
        →

        Work-group divergence detected (barrier)
        →Kernel:     k
        →Work-group: (0,0,0)
        →Only 1 out of 2 work-items executed barrier
        →  only 1 of the 2 work-items of work-group (0,0,0) reach this barrier
        →At line 5 (column 10) of input.cl:
        →  if (l) barrier(1);
        →
    "#]]
    .assert_eq(&run.stderr.replace('\t', "→"));
}

#[test]
fn work_items_at_different_barriers_are_each_reported_and_go_on_together() {
    let source = "kernel void k(global int *a) {
        local int t[4]; int l = get_local_id(0);
        t[l] = l + 1;
        if (l < 2) barrier(1);
        else barrier(3);
        a[l] = t[3 - l];
    }";
    let folder = Folder::with_kernel(source, "4 1 1 4 1 1\n<size=16 fill=0 dump>");
    let run = folder.classic(&["--data-races"]);
    assert_eq!(headlines(&run.stderr), ["Work-group divergence detected (barrier)"; 2]);
    run.expect(
        0,
        "(column 14) of input.cl:\n\t  else barrier(3);\n\tfence=0x3, num_events=0\n\t\n\tPrevious work-items",
    );
    run.expect(0, "\tWork-item:  Global(3,0,0) ").expect(0, "barrier(1);\n\tfence=0x1").expect_values("4 3 2 1");

    let source =
        "kernel void k(global int *a) { for (int i = 0; i < 2; i++) if (i == get_local_id(0) % 2) barrier(1); }";
    folder.write("k.cl", source).classic(&[]).expect(0, "Only 2 out of 4 work-items executed barrier");
}

#[test]
fn each_work_item_runs_alone_up_to_its_barrier_where_that_shows() {
    let source = "kernel void k(global int *next, global int *a) {
        int i = get_global_id(0) % 16384 + 1;
        if (i > 4) return;
        for (int round = 0; round < 2; round++) { int at = atomic_inc(next); if (at < 8) a[at] = i; }
    }";
    let (folder, turns) = (Folder::new(), "1 1 2 2 3 3 4 4");
    for (size, threads) in [(4, "4"), (32768, "1")] {
        folder
            .write("k.cl", source)
            .write("k.sim", format!("k.cl k {size} 1 1 4 1 1\n<size=4 fill=0>\n<size=32 fill=0 dump>"));
        folder.classic(&["--num-threads", threads]).expect_values(turns);
    }
    let racy =
        "kernel void k(global int *a) { int i = get_global_id(0); a[i + 1] = a[i] + 1; barrier(2); a[i + 1] += a[i]; }";
    Folder::with_kernel(racy, "3 1 1 3 1 1\n<size=16 fill=0 dump>").classic(&[]).expect_values("0 1 3 6");
}

#[test]
fn a_dot_product_is_rounded_once() {
    let source = "kernel void k(global float *a) { *a = dot((float3)(*a, 1, -*a), (float3)(1)); }";
    Folder::with_kernel(source, "1 1 1 1 1 1\n<size=4 fill=1e9 dump>").classic(&[]).expect_values("1");
}

#[test]
fn races_and_unset_values_are_looked_for_only_on_request() {
    let folder = Folder::with_kernel(RACE, "4 1 1 4 1 1\n<size=4 fill=0>");
    assert_eq!(folder.classic(&["--uniform-writes"]).stderr, "");
    let race = "Write-write data race at global memory address 0x1000000000000";
    assert_eq!(headlines(&folder.with_option("--data-races", None).stderr), [race; 3]);
    folder.write("k.cl", "kernel void k(global int *a) { for (int j = 0; j < 5; j++) *a = get_global_id(0) * 5 + j; }");
    assert_eq!(headlines(&folder.classic(&["--data-races"]).stderr), [race; 3]);
    let unset = folder.link("oclgrind-kernel").env("OCLGRIND_DATA_RACES", "yes").arg("k.sim").output();
    assert_eq!(folder.finish(unset).stderr, "");

    folder.write("k.cl", "kernel void k(global int *a) { int x; a[0] = x; }");
    assert_eq!(folder.classic(&["--data-races"]).stderr, "");
    assert_eq!(headlines(&folder.classic(&["--data-races", "--uniform-writes"]).stderr), [race; 3]);
    let both = [("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNIFORM_WRITES", "1")];
    folder.finish(folder.link("oclgrind-kernel").envs(both).arg("k.sim").output()).expect(0, race);
    assert_eq!(headlines(&folder.with_option("--uninitialized", None).stderr).len(), 4);
}

#[test]
fn kinds_that_oclgrind_lacks_must_be_asked_for() {
    let folder =
        Folder::with_kernel("kernel void k(global int *a) { a[0] = 1 / a[0]; }", "1 1 1 1 1 1\n<size=4 fill=0>");
    assert_eq!(folder.classic(&[]).stderr, "");
    folder.classic(&["--checks", "+division-by-zero"]).expect(0, "\nError (division-by-zero): ");
    let by_variable = folder.link("oclgrind-kernel").env("KERNLENS_CHECKS", "all").arg("k.sim").output();
    folder.finish(by_variable).expect(0, "division-by-zero");
}

#[test]
fn max_errors_keeps_the_first_at_any_number_of_threads() {
    let folder = Folder::with_kernel(OVERRUN, "1048576 1 1 64 1 1\n<size=4000000 fill=0>");
    let first = ["0x10000003d0900", "0x10000003d0904"]
        .map(|at| format!("Invalid write of size 4 at global memory address {at}"));
    let limit = |count| format!("Oclgrind: {count} errors generated - suppressing further errors");
    assert_eq!(headlines(&folder.with_option("--max-errors", Some("2")).stderr), [&first[..], &[limit(2)]].concat());
    assert_eq!(headlines(&folder.classic(&["--max-errors", "0"]).stderr), [limit(0)]);
    let alone = folder.with_option("--num-threads", Some("1")).stderr;
    assert_eq!((headlines(&alone).len(), &alone), (1001, &folder.classic(&["--num-threads", "4"]).stderr));
}

#[test]
fn the_log_is_emptied_and_then_holds_only_findings() {
    let folder = Folder::with_kernel(OVERRUN, "2 1 1 1 1 1\n<size=4 fill=0>");
    assert_eq!(folder.with_option("--log", Some("my log")).stderr, "");
    assert_eq!(headlines(&folder.read("my log")).len(), 1);
    folder.classic(&["--log", "no/such"]).expect(0, "Oclgrind: Unable to open log file 'no/such'\n\nInvalid write");
    assert_eq!(folder.sim(&["--log", "my log", "k.sim"]).stderr, "kernlens: 1 finding in 1 launch\n");
    assert!(folder.read("my log").starts_with("error[out-of-bounds]"));

    folder.write("k.cl", RACE);
    assert_eq!((folder.classic(&["--log", "my log"]).stderr, folder.read("my log")), Default::default());
}

#[test]
fn quick_runs_the_first_and_last_group() {
    let source = "kernel void k(global int *a) { a[get_global_id(1) * 3 + get_global_id(0)] = 1; }";
    let folder = Folder::with_kernel(source, "3 4 1 1 2 1\n<size=48 fill=0 dump>");
    folder.with_option("--quick", None).expect_values("1 0 0 1 0 0 0 0 1 0 0 1");
    folder.sim(&["-q", "k.sim"]).expect_values("1 0 0 1 0 0 0 0 1 0 0 1");
}

#[test]
fn a_repeated_option_replaces_the_earlier_one_and_the_variable() {
    let source = "#ifndef B\n#define B 0\n#endif\nkernel void k(global int *a) { *a = A + B; }";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1\n<size=4 fill=0 dump>");
    folder.with_option("--build-options", Some("-DA=1 -DB=2")).expect_values("3");
    let mut command = folder.link("oclgrind-kernel");
    command.env("OCLGRIND_BUILD_OPTIONS", "-DB=9").args([
        "--build-options",
        "-DB=2",
        "k.sim",
        "--build-options",
        "-DA=5",
    ]);
    folder.finish(command.output()).expect_values("5");
    folder.classic(&[]).expect(1, "Build failure:\ninput.cl:4:");
}

#[test]
fn the_limits_of_the_device_are_enforced() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *g, constant int *c, local int *l) {}",
        "8 1 1 8 1 1\n<size=64 fill=0>\n<size=32 fill=0>\n<size=16>",
    );
    for (option, enough) in
        [("--max-wgsize", 8), ("--global-mem-size", 96), ("--constant-mem-size", 32), ("--local-mem-size", 16)]
    {
        folder.with_option(option, Some(&enough.to_string())).expect(0, "");
        folder.with_option(option, Some(&(enough - 1).to_string())).expect(1, &format!(" {}", enough - 1));
        folder.sim(&[option, &enough.to_string(), "k.sim"]).expect(0, "");
        folder.sim(&[option, &(enough - 1).to_string(), "k.sim"]).expect(2, &format!(" {}", enough - 1));
    }
    folder.with_option("--global-mem-size", Some("8589934592")).expect(0, "");
}

#[test]
fn stdout_has_text_counts_dumps_and_memory_in_that_order() {
    let source = "constant int T[2] = {1, 2};
        kernel void k(global float *a, constant char *c) { int i = get_global_id(0); if (i) printf(\"hi\\n\"); a[i] += T[i]; }";
    let folder = Folder::with_kernel(source, "2 1 1 1 1 1\n<size=8 fill=0 dump>\n<size=5 fill=-1>");
    assert!(folder.with_option("--inst-counts", None).stdout.contains("\n               2 - fadd\n"));
    let run = folder.classic(&["--inst-counts", "-g"]);
    expect![[r#"
        hi
        Instructions executed for kernel 'k':
                       6 - getelementptr
                       4 - sext
                       3 - br
                       2 - call get_global_id()
                       2 - fadd
                       2 - icmp
                       2 - load constant (8 bytes)
                       2 - load global (8 bytes)
                       2 - ret
                       2 - sitofp
                       2 - store global (8 bytes)
                       2 - trunc
                       1 - call printf()


        Argument 'a': 8 bytes
          a[0] = 1
          a[1] = 2


        Global Memory:

           1000000000000: 01 00 00 00
           1000000000004: 02 00 00 00
           2000000000000: 68 69 0A 00
           3000000000000: 00 00 80 3F
           3000000000004: 00 00 00 40
           4000000000000: FF FF FF FF
           4000000000004: FF
    "#]]
    .assert_eq(&run.stdout);
    assert_eq!(folder.sim(&["--inst-counts", "--global-mem", "k.sim"]).stdout, run.stdout);
}

#[test]
fn dump_spir_writes_source_text_and_bitcode_that_runs() {
    let folder = Folder::with_kernel(OVERRUN, "1 1 1 1 1 1\n<size=4 fill=0 dump>");
    folder.write("tmp/.keep", "");
    let mut command = folder.link("oclgrind-kernel");
    folder.finish(command.env("TMPDIR", folder.path("tmp")).args(["--dump-spir", "k.sim"]).output()).expect_values("7");
    let mut names =
        std::fs::read_dir(folder.path("tmp")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let stem = names
        .find_map(|name| Some(format!("tmp/oclgrind_{}", name.strip_prefix("oclgrind_")?.strip_suffix(".cl")?)))
        .unwrap();
    assert_eq!(folder.read(&format!("{stem}.cl")), OVERRUN);
    assert!(folder.read(&format!("{stem}.ll")).contains("spir_kernel void @k("));
    folder.write("k.sim", format!("{stem}.bc\nk\n1 1 1 1 1 1\n<size=4 fill=0 dump>")).classic(&[]).expect_values("7");
}

#[test]
fn options_for_precompiled_headers_change_nothing() {
    let folder = Folder::with_kernel(OVERRUN, "1 1 1 1 1 1\n<size=4 fill=0 dump>");
    folder.with_option("--disable-pch", None).expect_values("7");
    folder.with_option("--pch-dir", Some("missing")).expect_values("7");
    folder.sim(&["--disable-pch", "--pch-dir", "missing", "k.sim"]).expect_values("7");
}

#[test]
fn a_deadlock_is_a_fatal_error_that_still_dumps() {
    let source = "kernel void k(volatile global int *a) { while (!*a); }";
    let run = Folder::with_kernel(source, "1 1 1 1 1 1\n<size=4 fill=0 dump>").classic(&[]);
    assert_eq!(run.expect(0, "\nOCLGRIND FATAL ERROR (kernlens:0)\nkernel `k` cannot go on").values(), "0");
}

#[test]
fn usage_errors_name_the_option_or_variable() {
    let folder = Folder::with_kernel(OVERRUN, "1 1 1 1 1 1\n<size=4 fill=0>");
    let run = |arguments: &[&str]| folder.finish(folder.link("oclgrind-kernel").args(arguments).output());
    run(&["--bogus", "k.sim"]).expect(1, "Unrecognised option '--bogus'");
    run(&["k.sim", "--log"]).expect(1, "Missing argument to --log");
    run(&["k.sim", "more"]).expect(1, "Unexpected positional argument 'more'");
    run(&[]).expect(1, "Usage: oclgrind-kernel [OPTIONS] simfile");
    assert!(run(&["none.sim"]).expect(1, "").stderr.starts_with("Unable to open simulator file."));
    for (name, value) in [
        ("max-errors", "x"),
        ("max-wgsize", "-1"),
        ("num-threads", "0"),
        ("local-mem-size", "64K"),
        ("compute-units", ""),
    ] {
        run(&[&format!("--{name}"), value, "k.sim"]).expect(1, &format!("--{name}"));
        let variable = variable_of(name);
        let output = folder.link("oclgrind-kernel").env(&variable, value).arg("k.sim").output();
        folder.finish(output).expect(1, &format!("Oclgrind: Invalid value for {variable}"));
    }
    assert!(run(&["-h"]).expect(0, "").stdout.contains("--data-races"));
    let version = run(&["-v"]).stdout;
    assert!(
        version.starts_with("\nOclgrind ") && version.contains("kernlens") && version == run(&["--version"]).stdout
    );
}

#[test]
fn links_never_replace_the_real_tool() {
    let folder = Folder::new();
    folder.write("bin/oclgrind-kernel", "real");
    folder.finish(folder.command(KERNLENS).args(["links", "bin"]).output()).expect(2, "oclgrind-kernel");
    assert_eq!(folder.read("bin/oclgrind-kernel"), "real");
}
