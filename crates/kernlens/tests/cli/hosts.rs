//! `kernlens run` on the C programs of `tests/hosts`.

use crate::harness::{Folder, KERNLENS, Run};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

fn file(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/hosts").join(name)
}

/// A folder that holds the program as `app`.
pub fn built(name: &str) -> Folder {
    let folder = Folder::new();
    let mut compiler = folder.command("cc");
    compiler.args(["-g", "-pthread", "-o", "app"]).arg(file(&format!("{name}.c"))).arg("-lOpenCL");
    folder.finish(compiler.output()).expect(0, "");
    folder
}

fn run(folder: &Folder, arguments: &[&str]) -> Run {
    folder.finish(folder.command(KERNLENS).args(["run", "--report", "report.json"]).args(arguments).output())
}

fn kinds(run: &Run) -> Vec<String> {
    run.places().into_iter().map(|(kind, _)| kind).collect()
}

/// The right program is clean, and each mistake that its comments mark is found.
fn check_mistakes(name: &str) {
    let (folder, source) = (built(name), std::fs::read_to_string(file(&format!("{name}.c"))).unwrap());
    let right = run(&folder, &["./app"]);
    assert_eq!(right.expect(0, "no findings").stdout, "");
    let marks: Vec<_> =
        (1..).zip(source.lines()).filter_map(|(at, text)| Some((at, text.split_once("; // ")?.1))).collect();
    assert!(!marks.is_empty());
    for (line, mark) in marks {
        let (mistake, (kind, words)) = mark.split_once(": ").map(|(a, b)| (a, b.split_once(' ').unwrap())).unwrap();
        let wrong = run(&folder, &["./app", mistake]);
        let (first, lines) = &wrong.expect(i32::from(kind != "leak"), words).places()[0];
        assert_eq!(first, kind, "{}", wrong.stderr);
        // What a kernel does wrong is shown in the kernel.
        assert!(lines.contains(&line) || wrong.stderr.contains("--> source-"), "{mistake}:\n{}", wrong.stderr);
    }
}

#[test]
fn misused_handles_are_found() {
    check_mistakes("handles");
}

#[test]
fn use_of_a_mapped_buffer_is_found() {
    check_mistakes("mapped");
}

#[test]
fn overruns_are_found_and_do_no_harm() {
    check_mistakes("overruns");
}

#[test]
fn unset_memory_is_followed_across_launches_copies_and_maps() {
    check_mistakes("unset");
}

#[test]
fn unordered_commands_are_found() {
    check_mistakes("queues");
}

#[test]
fn callbacks_may_lock_and_chain_and_an_endless_wait_is_found() {
    check_mistakes("callbacks");
}

#[test]
fn misused_shared_memory_is_found() {
    check_mistakes("shared");
}

#[test]
fn bad_calls_get_the_specified_codes() {
    let refused = run(&built("refusals"), &["./app"]);
    assert_eq!(refused.expect(1, "no kernel was launched").stdout, "");
    refused.expect(1, "`kernel_name` is `cuont`, but the program's kernels are: `count`, `twice`");
    assert_eq!(kinds(&refused), ["api-error"; 22]);
}

#[test]
fn probes_are_warnings_but_a_launch_that_never_fits_is_an_error() {
    let folder = built("probes");
    let roomy = run(&folder, &["./app"]);
    assert_eq!(roomy.expect(0, "warning[api-error]: clBuildProgram").stdout, "1024\n");
    assert_eq!(run(&folder, &["--device", "mali", "./app"]).expect(0, "").stdout, "512\n");
    run(&folder, &["--device", "AMD", "./app"]).expect(1, "the device allows 256 work-items");
}

#[test]
fn threads_and_forked_workers_give_one_merged_result() {
    let folder = built("parallel");
    run(&folder, &["./app"]).expect(0, "no findings in 480 launches");
    assert_eq!(run(&folder, &["./app", "overrun"]).expect(1, "1 finding in").findings()[0]["count"], 480);
}

#[test]
fn findings_survive_any_ending_and_the_status_is_passed_on() {
    let folder = built("endings");
    for (ending, status) in [("return", 1), ("_exit", 1), ("status", 7), ("crash", 128 + libc::SIGABRT)] {
        assert_eq!(kinds(run(&folder, &["./app", ending]).expect(status, "")), ["out-of-bounds", "uninitialized"]);
    }
    run(&folder, &["./absent"]).expect(2, "cannot run `./absent`");
}

#[test]
fn kernels_and_checks_that_are_left_out_still_run() {
    let folder = built("endings");
    for focus in [["--kernel", "tw*"], ["--checks", "uninitialized"]] {
        let focused = run(&folder, &[focus[0], focus[1], "./app"]);
        assert_eq!((kinds(&focused), &*focused.stdout), (vec!["uninitialized".into()], "63\n"));
    }
    run(&folder, &["--kernel", "other", "./app"]).expect(0, "no kernel that was launched matches");
}

#[test]
fn a_captured_launch_gives_the_same_finding() {
    let folder = built("endings");
    for finding in run(&folder, &["--capture", "kept launches", "./app"]).expect(1, "").findings() {
        let notes = finding["notes"].as_array().unwrap();
        let sim = notes.iter().find_map(|note| note.as_str()?.strip_prefix("captured in ")).unwrap();
        assert_eq!(folder.sim(&[sim]).findings()[0]["message"], finding["message"]);
    }
}

#[test]
fn libraries_link_whether_made_now_or_stored_in_the_first_format() {
    let folder = built("programs");
    assert_eq!(run(&folder, &["./app", "save"]).expect(1, "--> mine.cl:40").stdout, "15\n");
    folder.write("library.bin", std::fs::read(file("library-1.bin")).unwrap());
    assert_eq!(run(&folder, &["./app"]).expect(1, "--> mine.cl:40").stdout, "15\n");
}

#[test]
fn a_lone_executable_brings_a_driver_that_needs_no_launcher() {
    let folder = built("endings");
    // Not `fs::copy`: a process that another test forks meanwhile would hold the file open for writing.
    folder.finish(folder.command("cp").args([KERNLENS, "lone"]).output()).expect(0, "");
    folder
        .finish(folder.command(folder.path("lone")).args(["driver", "vendors"]).output())
        .expect(0, "OCL_ICD_VENDORS");
    let mut app = folder.command(folder.path("app"));
    app.env("OCL_ICD_VENDORS", folder.path("vendors")).env("KERNLENS_OPTIONS", "--kernel count --report report.json");
    assert_eq!(kinds(folder.finish(app.output()).expect(0, "1 finding in 2 launches")), ["out-of-bounds"]);

    let listed =
        folder.finish(folder.command("nm").args(["-Dj", "--defined-only", "vendors/libkernlens_opencl.so"]).output());
    assert!(listed.stdout.contains("clIcdGetPlatformIDsKHR"), "{}", listed.stderr);
    assert!(listed.stdout.lines().all(|symbol| symbol.starts_with("cl")), "{}", listed.stdout);
}

#[test]
fn stdin_and_signals_reach_the_command() {
    let script = "trap 'exit 42' TERM; read line; echo $line; while :; do sleep 0.05; done";
    let mut launcher = Command::new(KERNLENS);
    launcher.args(["run", "sh", "-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut launcher, mut line) = (launcher.spawn().unwrap(), String::new());
    launcher.stdin.take().unwrap().write_all(b"hello\n").unwrap();
    BufReader::new(launcher.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "hello\n");
    Command::new("sh").args(["-c", &format!("kill {}", launcher.id())]).status().unwrap();
    assert_eq!(launcher.wait().unwrap().code(), Some(42));
}
