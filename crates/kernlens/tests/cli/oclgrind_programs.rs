//! Whole programs under the name `oclgrind`, and the same options for `kernlens run`.

use crate::harness::{Folder, KERNLENS, Run};
use crate::oclgrind::{OVERRUN, RACE, headlines, variable_of};
use expect_test::expect;
use std::process::Command;

const WRITE: &str = "Invalid write of size 4 at global memory address";

/// With `./host`, which runs this source.
pub fn with_host(source: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.cl", source).write("host.c", include_str!("fixtures/scripted_host.c"));
    folder.finish(folder.command("cc").args(["host.c", "-o", "host", "-lOpenCL"]).output()).expect(0, "");
    folder
}

impl Folder {
    fn grind(&self, line: &str) -> Run {
        self.finish(self.link("oclgrind").args(line.split(' ')).output())
    }

    pub fn own_run(&self, line: &str) -> Command {
        let mut command = self.command(KERNLENS);
        command.arg("run").args(line.split(' '));
        command
    }

    /// Runs the host under `oclgrind` with an option, and then with its variable, which must come to the same.
    /// The second result is that of `kernlens run`.
    #[track_caller]
    fn each_way(&self, option: &str, script: &str) -> [Run; 2] {
        let (name, value) = option.split_once(' ').unwrap_or((option, "1"));
        let by_variable =
            self.link("oclgrind").env(variable_of(name), value).arg("./host").args(script.split(' ')).output();
        let (by_variable, line) = (self.finish(by_variable), format!("{option} ./host {script}"));
        let run = self.grind(&line);
        assert_eq!(
            (run.status, &run.stdout, &run.stderr),
            (by_variable.status, &by_variable.stdout, &by_variable.stderr)
        );
        [run, self.finish(self.own_run(&line).output())]
    }
}

#[test]
fn the_device_has_oclgrinds_names_and_limits() {
    let run = with_host(OVERRUN).grind("./host names limits large-buffer");
    expect![[r#"
        Oclgrind
        Oclgrind Simulator
        Oclgrind
        OpenCL 3.0 (Oclgrind 26.03.1)
        OpenCL C 1.2 (Oclgrind 26.03.1)
        Oclgrind 26.03.1
        --compute-units=1
        --constant-mem-size=65536
        --global-mem-size=134217728
        --local-mem-size=32768
        --max-wgsize=1024
        granted
    "#]]
    .assert_eq(&(run.stdout + &run.stderr));
}

#[test]
fn each_limit_is_reported_and_enforced() {
    let folder = with_host("kernel void k(global int *a, constant int *c) { local int t[4]; t[0] = 1; }");
    for (option, refusal) in [
        ("--compute-units 3", None),
        ("--global-mem-size 8589934592", None),
        ("--constant-mem-size 16", None),
        ("--constant-mem-size 15", Some("error -5")),
        ("--local-mem-size 16", None),
        ("--local-mem-size 15", Some("error -5")),
        ("--max-wgsize 2", None),
        ("--max-wgsize 1", Some("error -54")),
    ] {
        for run in folder.each_way(option, "limits 2/2") {
            assert!(run.stdout.contains(&format!("{}\n", option.replace(' ', "="))), "{option}: {}", run.stdout);
            assert_eq!(run.stdout.lines().nth(5), refusal, "{option}");
        }
    }
}

#[test]
fn findings_have_the_classic_layout_and_the_status_is_the_commands() {
    let folder = with_host(OVERRUN);
    let run = folder.grind("./host 5/1 read");
    assert_eq!((run.status, &*run.stdout), (0, "7 7 7 7\n"));
    expect![[r#"

        Invalid write of size 4 at global memory address 0x1000000000010
        →Kernel: k
        →Entity: Global(4,0,0) Local(0,0,0) Group(4,0,0)
        →  work-item (4,0,0) writes `a[4]`, but `a` has 4 elements
        →At line 2 (column 23) of input.cl:
        →  a[get_global_id(0)] = 7;
        →
    "#]]
    .assert_eq(&run.stderr.replace('\t', "→"));
    assert_eq!(folder.grind("./host 5/1 fail --max-errors").status, 42);
    folder.grind("./missing").expect(1, "[Oclgrind] Failed to launch target application");
    folder.grind("--bogus ./host").expect(1, "Unrecognised option '--bogus'");
    folder.grind("--data-races").expect(1, "Usage: oclgrind [OPTIONS] COMMAND");
    assert!(folder.grind("-v").stdout.starts_with("\nOclgrind ") && folder.grind("-h").stdout.contains("--check-api"));
}

#[test]
fn a_buffer_keeps_its_address_which_is_used_again_once_it_is_released() {
    let run = with_host(OVERRUN).grind("./host buffer 5/1 5/1 release buffer 5/1 buffer 5/1");
    assert_eq!(headlines(&run.stderr), [2, 2, 2, 3].map(|number| format!("{WRITE} 0x{number}000000000010")));
    let folder = with_host("kernel void k(global int *a, global int *b) { *a = a == b; }");
    assert_eq!(folder.finish(folder.own_run("./host 1/1 read").output()).expect(0, "").stdout, "1 0 0 0\n");
}

#[test]
fn the_switches_turn_checks_on() {
    let folder = with_host(RACE);
    assert_eq!(folder.grind("./host 2/2 bad-argument buffer").stderr, "");
    let [classic, own] = folder.each_way("--data-races", "2/2");
    classic.expect(0, "\nWrite-write data race at global memory address 0x1000000000000\n");
    own.expect(1, "error[data-race]");
    let [classic, own] = folder.each_way("--check-api", "bad-argument");
    let entry =
        "\nOclgrind - OpenCL runtime error detected\n\tFunction: clSetKernelArg\n\tError:    CL_INVALID_ARG_SIZE\n\t";
    assert_eq!(classic.expect(0, entry).stdout, own.expect(1, "CL_INVALID_ARG_SIZE").stdout);
    folder.grind("--checks +leak ./host buffer").expect(0, "\nWarning (leak): ");

    folder.write("k.cl", "kernel void k(global int *a) { int x; *a = x; }");
    let [classic, own] = folder.each_way("--uninitialized", "1/1");
    classic.expect(0, "\nUninitialized value written to global memory address");
    own.expect(1, "error[uninitialized]");
    assert_eq!(folder.grind("--data-races ./host 2/2").stderr, "");
    let [classic, own] = folder.each_way("--uniform-writes", "2/2 OCLGRIND_DATA_RACES=1");
    classic.expect(0, "Write-write data race");
    own.expect(1, "error[data-race]");
}

#[test]
fn only_the_mapped_range_is_off_limits() {
    let folder = with_host(OVERRUN);
    assert_eq!(folder.grind("./host map 2/1 unmap 4/1").stderr, "");
    assert_eq!(headlines(&folder.grind("./host map 3/1 unmap").stderr), ["Invalid write to mapped buffer"]);
    folder.write("k.cl", "kernel void k(global int *a) { a[0] = a[2]; }");
    assert_eq!(
        headlines(&folder.grind("./host map 1/1 unmap").stderr),
        ["Invalid read from buffer mapped for writing"]
    );
}

#[test]
fn the_other_options_reach_the_driver() {
    let folder = with_host("kernel void k(global int *a) { a[get_global_id(0)] = A; }");
    for (option, stdout) in [
        ("--build-options -DA=2", "2 2 2 2\n"),
        ("--quick", "1 0 0 1\n"),
        ("--num-threads 3", "1 1 1 1\n"),
        ("--disable-pch", "1 1 1 1\n"),
        ("--pch-dir missing", "1 1 1 1\n"),
        ("--inst-counts", "               4 - store global (16 bytes)\n"),
    ] {
        for run in folder.each_way(option, "4/1 read") {
            assert!(run.expect(0, "").stdout.contains(stdout), "{option}: {}", run.stdout);
        }
    }
    folder.write("tmp/.keep", "");
    let mut commands = [folder.link("oclgrind"), folder.link("oclgrind"), folder.own_run("--dump-spir")];
    commands[0].arg("--dump-spir");
    commands[1].env("OCLGRIND_DUMP_SPIR", "1");
    for (mut command, runs) in commands.into_iter().zip(1..) {
        folder.finish(command.env("TMPDIR", folder.path("tmp")).arg("./host").output()).expect(0, "");
        assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 1 + runs * ["cl", "ll", "bc"].len());
    }
}

#[test]
fn the_log_is_emptied_once_and_holds_what_every_process_finds() {
    let folder = with_host(OVERRUN);
    let [classic, _] = folder.each_way("--max-errors 1", "5/1 5/1 5/1");
    let limit = "Oclgrind: 1 errors generated - suppressing further errors";
    assert_eq!(headlines(&classic.stderr), [&format!("{WRITE} 0x1000000000010"), limit]);
    folder.write("both", "./host 5/1; ./host bad-argument").write("log", "old");
    assert_eq!(folder.grind("--check-api --log log sh both").stderr, "");
    assert_eq!(headlines(&folder.read("log"))[1..], ["Oclgrind - OpenCL runtime error detected"]);
    assert_eq!((folder.grind("--log log true").stderr, folder.read("log")), Default::default());
    let [classic, _] = folder.each_way("--log no/such", "5/1");
    assert_eq!(headlines(&classic.stderr)[..1], ["Oclgrind: Unable to open log file 'no/such'"]);
    assert_eq!(headlines(&classic.stderr).len(), 2);
}

#[test]
fn the_driver_works_with_no_launcher() {
    let folder = with_host(RACE);
    folder.finish(folder.command(KERNLENS).args(["driver", "--oclgrind", "icd"]).output()).expect(0, "");
    let run = |variable: &str| {
        let mut host = folder.command(folder.path("host"));
        folder.finish(host.env("OCL_ICD_VENDORS", folder.path("icd")).args([variable, "names", "2/2"]).output())
    };
    let found = run("OCLGRIND_DATA_RACES=1");
    assert_eq!((found.stdout.lines().next(), headlines(&found.stderr).len()), (Some("Oclgrind"), 1));
    run("OCLGRIND_MAX_ERRORS=x").expect(91, "Oclgrind: Invalid value for OCLGRIND_MAX_ERRORS");
    folder.grind("./host OCLGRIND_MAX_ERRORS=x").expect(91, "Invalid value for OCLGRIND_MAX_ERRORS");
}

#[test]
fn written_suppressions_outlast_an_edit_to_the_source() {
    let folder = with_host(OVERRUN);
    folder.grind("--write-suppressions old ./host 5/1").expect(0, WRITE);
    folder.write("k.cl", OVERRUN.replace("\n}", "\n  a[-1] = 0;\n}"));
    let run =
        folder.finish(folder.link("oclgrind").env("KERNLENS_SUPPRESSIONS", "old").args(["./host", "5/1"]).output());
    assert_eq!(headlines(&run.stderr), [0; 5].map(|_| format!("{WRITE} 0xfffffffffffc")));
}

#[test]
fn the_debugger_stops_at_each_launch_and_keeps_its_breakpoints() {
    let folder = with_host("kernel void k(global int *a) {\n  int i = get_global_id(0);\n  a[i] += i;\n}");
    let (line, commands) = ("-i ./host read 4/2 read 5/1 4/1 read", "b 3 wi 3; c; p a[i]; c; c; p a[i]; c; p i; q");
    let run = folder.pipe(folder.link("oclgrind").args(line.split(' ')), commands);
    expect![[r#"
        0 0 0 0
        2	  int i = get_global_id(0);
        Breakpoint 1 hit at line 3 by work-item (3,0,0)
        3	  a[i] += i;
        a[i] = 0
        0 1 2 3
        2	  int i = get_global_id(0);
        Breakpoint 1 hit at line 3 by work-item (3,0,0)
        3	  a[i] += i;
        a[i] = 3
        3	  a[i] += i;
        i = 4
        0 3 6 9
    "#]]
    .assert_eq(&run.stdout);
    assert_eq!(headlines(&run.stderr).len(), 2);
    let own = folder.pipe(&mut folder.own_run(line), commands);
    assert!(own.expect(1, "").stdout.contains("a[i] = 3\nerror[out-of-bounds]: work-item (4,0,0)"), "{}", own.stdout);
}

#[test]
fn a_plugin_hears_what_the_host_does() {
    let folder = with_host(OVERRUN);
    folder.build_tracer();
    const STORES_AND_HOST: u32 = 1 << 9 | 0x3f << 12;
    let events = format!("TRACE_EVENTS={STORES_AND_HOST}");
    let [classic, own] = folder.each_way("--plugins trace.so", &format!("{events} fill 1/1 map unmap read"));
    expect![[r#"
        allocated global 0x1000000000000+16 flags=33
        host-store global 0x1000000000000+16 = 00000000000000000000000000000000
        host-store global 0x1000000000008+4 = 09000000
        store k(0) source-f0c9a0.cl:2:23 global 0x1000000000000+4 = 07000000
        map global 0x1000000000008+4 flags=2
        unmap global 0x1000000000008+0
        host-load global 0x1000000000000+16
        deallocated global 0x1000000000000+0
        released
    "#]]
    .assert_eq(&classic.stderr);
    own.expect(0, "unmap global").expect(0, "released");
}
