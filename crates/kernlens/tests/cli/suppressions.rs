//! Rules that set findings aside, and the reports for CI.

use crate::harness::{Folder, simulate};
use crate::oclgrind::headlines;
use crate::oclgrind_programs::with_host;
use expect_test::expect;
use serde_json::{Value, json};

const SOURCE: &str = "kernel void k(global int *a) {\n  a[9] = 1;\n  a[0] = get_global_id(0);\n}";
const LAUNCH: &str = "2 1 1 2 1 1\n<size=4 fill=0>";

fn kinds(findings: &Value) -> String {
    findings.as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_rule_matches_if_all_that_it_names_does() {
    let folder = Folder::new();
    folder.write("my src/k.cl", SOURCE).write("k.sim", format!("my src/k.cl\nk\n{LAUNCH}"));
    for (rule, left) in [
        ("kind=data-race", "out-of-bounds"),
        ("\u{feff}# why\r\n\r\nKIND=Data-Race,out-of-bounds # both\r\n", ""),
        ("kernel=k*", ""),
        ("# why\rkernel=k\r", ""),
        ("file=k.cl line=2", "data-race"),
        ("file='my src/*.cl' line=3-9", "out-of-bounds"),
        ("kernel=other\nfile=src/k.cl\nkind=data-race line=2", "out-of-bounds data-race"),
    ] {
        let run = folder.write("rules", rule).sim(&["--suppressions", "rules", "k.sim"]);
        assert_eq!((kinds(&run.report["findings"]), run.status), (left.into(), (!left.is_empty()).into()), "{rule}");
    }
}

#[test]
fn suppressed_findings_are_counted_and_unused_rules_named() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    let run = folder.write("rules", "kernel=k\nkind=deadlock").sim(&["--suppressions", "rules", "k.sim"]);
    assert_eq!(run.stderr, "warning: unused suppression at rules:2\nkernlens: no findings in 1 launch; 2 suppressed\n");
    assert_eq!(kinds(&run.report["suppressed"]), "out-of-bounds data-race");
    assert_eq!(run.report["unused_suppressions"], json!(["rules:2"]));
}

#[test]
fn a_comment_covers_its_own_line_or_the_next() {
    let source = "kernel void k(global int *a) {\r
        a[7] = 1; // kernlens: ignore out-of-bounds, misaligned: the buffer is padded\r
        /* kernlens: ignore */\r
        a[8] = 1;\r
        a[9] = 1; // kernlens: ignore out-of-bonds\r
    }";
    let folder = Folder::with_kernel(source, LAUNCH);
    let run = folder.sim(&["k.sim"]);
    assert_eq!(run.expect(1, "unused suppression at k.cl:5").places()[0].1[0], 5);
    assert_eq!((run.findings().len(), headlines(&folder.classic(&[]).stderr).len()), (1, 2));
}

#[test]
fn only_comments_suppress_and_they_cover_the_nearest_code() {
    let source = r#"kernel void k(global int *a) {
        /* kernlens: ignore */ a[2] = 1;
        a[3] = 1;
        // KERNLENS:IGNORE Out-Of-Bounds

        // because it is padded
        a[7] = 1;
        /*
         * kernlens: ignore out-of-bounds
         */
        a[11] = 1;
        a[12] = sizeof("\" // kernlens: ignore: ");
        a[13] = '"'; // kernlens: ignore: "why"
    }"#;
    let run = simulate(source, "1 1 1 1 1 1\n<size=4 fill=0>");
    assert_eq!(run.places().iter().map(|(_, lines)| lines[0]).collect::<Vec<_>>(), [3, 12]);
    assert_eq!(run.report["unused_suppressions"], json!([]));
}

#[test]
fn rewriting_a_file_keeps_what_is_needed_and_all_of_it_after_a_failure() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    let both = ["--suppressions", "rules", "--write-suppressions", "rules"];
    let rules = || folder.read("rules").lines().skip(2).collect::<Vec<_>>().join("|");
    folder.write("rules", "kernel=gone\nkernel=k* # ours").sim(&[&both[..], &["none.sim"]].concat()).expect(2, "");
    assert_eq!(rules(), "kernel=gone|kernel=k* # ours");
    for (program, status, error) in [("false", 1, "`false` ended with status 1"), ("./none", 2, "cannot run")] {
        let line = format!("{} --report report.json {program}", both.join(" "));
        let run = folder.finish(folder.own_run(&line).output());
        assert!(run.expect(status, "").report["errors"][0].as_str().unwrap().starts_with(error));
        assert_eq!(rules(), "kernel=gone|kernel=k* # ours");
    }
    folder.sim(&[&both[..], &["k.sim"]].concat()).expect(0, "2 suppressed");
    assert_eq!(rules(), "kernel=k* # ours");
}

#[test]
fn written_rules_hold_in_another_checkout() {
    let [first, second] = [(); 2].map(|()| Folder::with_kernel(SOURCE, LAUNCH));
    let by_absolute_path = |folder: &Folder, option| {
        folder.write("far.sim", format!("{}\nk\n{LAUNCH}", folder.path("k.cl").canonicalize().unwrap().display()));
        folder.sim(&[option, first.path("rules").to_str().unwrap(), "far.sim"])
    };
    by_absolute_path(&first, "--write-suppressions").expect(1, "2 findings");
    by_absolute_path(&second, "--suppressions").expect(0, "2 suppressed");
}

#[test]
fn a_written_rule_for_a_host_does_not_hide_its_whole_kind() {
    let folder = with_host("kernel void k(global int *a) { a[0] += 1; }");
    let run = |option: &str| folder.finish(folder.own_run(&format!("--checks api-error {option}")).output());
    run("--write-suppressions rules ./host 3/2").expect(1, "CL_INVALID_WORK_GROUP_SIZE");
    assert!(folder.read("rules").ends_with("kind=api-error rule=CL_INVALID_WORK_GROUP_SIZE\n"));
    run("--suppressions rules ./host 3/2").expect(0, "1 suppressed");
    folder.write("rules", "kind=api-error rule=CL_INVALID_VALUE");
    run("--suppressions rules ./host 3/2").expect(1, "unused suppression");
}

#[test]
fn a_written_file_makes_the_run_green_until_something_new_is_found() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    folder.sim(&["--write-suppressions", "old", "k.sim"]).expect(1, "2 findings");
    let fixture = include_str!("fixtures/suppressions-1.txt");
    assert_eq!(folder.read("old"), fixture);
    folder.sim(&["--suppressions", "old", "--write-suppressions", "old", "k.sim"]).expect(0, "2 suppressed");
    assert_eq!(folder.read("old"), fixture);

    folder.write("k.cl", SOURCE.replace("\n}", "\n  a[-1] = 0;\n}"));
    folder
        .finish(folder.sim_command(&["k.sim"]).env("KERNLENS_SUPPRESSIONS", "old").output())
        .expect(1, "1 finding in");
    // Suppressed occurrences do not use up the limit.
    let mut classic = folder.link("oclgrind-kernel");
    classic.env("KERNLENS_SUPPRESSIONS", "old").args(["--data-races", "--max-errors", "2", "k.sim"]);
    let new = "Invalid write of size 4 at global memory address 0xfffffffffffc";
    assert_eq!(headlines(&folder.finish(classic.output()).stderr), [new; 2]);
}

#[test]
fn a_bad_rule_is_refused_with_its_line() {
    let folder = Folder::with_kernel(SOURCE, LAUNCH);
    for (rule, cause) in [
        ("kind=race", "`race` is no kind"),
        ("kind=leak, deadlock", "kinds are parted by commas"),
        ("line=9-2", "`9-2` is neither"),
        ("data-race", "`data-race` is none of"),
        ("file='a", "a quote is not closed"),
        ("kernel=a kernel=b", "`kernel=` is given twice"),
        ("kernel=", "`kernel=` needs a value"),
        ("version=2", "this kernlens reads version 1"),
    ] {
        let run = folder.write("rules", format!("\n{rule}")).sim(&["--suppressions", "rules", "k.sim"]);
        run.expect(2, &format!("rules:2: {cause}"));
    }
    folder.write("rules", b"\xff\xfe#\0").sim(&["--suppressions", "rules", "k.sim"]).expect(2, "save it as UTF-8");
    folder.write("rules", b"kernel=k # caf\xe9").sim(&["--suppressions", "rules", "k.sim"]).expect(0, "2 suppressed");
    folder.sim(&["--suppressions", "missing", "k.sim"]).expect(2, "`missing`");
}

/// A finding, a suppressed one, a clean kernel and an input that cannot be run, with markup in a path and a line.
fn write_report(name: &str) -> String {
    let folder = Folder::with_kernel("kernel void k() {}", "1 1 1 1 1 1");
    let source =
        "kernel void b(global int *a) {\n  a[9] = 1 < 2 & 3; // \"]]>\u{1}\n  a[8] = 0; // kernlens: ignore\n}";
    folder.write("<a & 'b'>.cl", source).write("b.sim", "<a & 'b'>.cl\nb\n1 1 1 1 1 1\n<size=4 fill=0>");
    folder.sim(&["--report", name, "k.sim", "b.sim", "\"none\".sim"]).expect(2, "1 suppressed");
    folder.read(name)
}

#[test]
fn junit_has_a_case_for_each_outcome_and_keeps_markup_as_text() {
    let report = write_report("out.XML");
    let timeless =
        report.split(" time=\"").map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.'));
    expect![[r#"
        <?xml version="1.0" encoding="UTF-8"?>
        <testsuites name="kernlens" tests="4" failures="1" errors="1" time="">
          <testsuite name="kernlens" tests="4" failures="1" errors="1" time="" skipped="1">
            <testcase classname="kernlens.b" name="out-of-bounds at &lt;a &amp; &apos;b&apos;&gt;.cl:2:3" time=""><failure type="out-of-bounds" message="work-item (0,0,0) writes `a[9]`, but `a` has 1 element">error[out-of-bounds]: work-item (0,0,0) writes `a[9]`, but `a` has 1 element
         --&gt; &lt;a &amp; &apos;b&apos;&gt;.cl:2:3
          |
        2 |   a[9] = 1 &lt; 2 &amp; 3; // &quot;]]&gt;␁
          |   ^^^^ written here
          |
          = once in kernel `b`, in work-group (0,0,0)</failure></testcase>
            <testcase classname="kernlens.b" name="out-of-bounds at &lt;a &amp; &apos;b&apos;&gt;.cl:3:3" time=""><skipped message="work-item (0,0,0) writes `a[8]`, but `a` has 1 element">error[out-of-bounds]: work-item (0,0,0) writes `a[8]`, but `a` has 1 element
         --&gt; &lt;a &amp; &apos;b&apos;&gt;.cl:3:3
          |
        3 |   a[8] = 0; // kernlens: ignore
          |   ^^^^ written here
          |
          = once in kernel `b`, in work-group (0,0,0)</skipped></testcase>
            <testcase classname="kernlens.k" name="k" time=""></testcase>
            <testcase classname="kernlens" name="&quot;none&quot;.sim: Unable to open simulator file. No such file or directory (os error 2)" time=""><error message="&quot;none&quot;.sim: Unable to open simulator file. No such file or directory (os error 2)">&quot;none&quot;.sim: Unable to open simulator file. No such file or directory (os error 2)</error></testcase>
          </testsuite>
        </testsuites>
    "#]].assert_eq(&timeless.collect::<Vec<_>>().join(" time=\""));
}

/// `tests/protocols` checks it against the schema.
#[test]
fn sarif_has_results_with_encoded_paths_and_says_what_went_unchecked() {
    let report: Value = serde_json::from_str(&write_report("out.sarif")).unwrap();
    let (run, place) = (&report["runs"][0], &report["runs"][0]["results"][0]["locations"][0]["physicalLocation"]);
    assert_eq!((&run["results"][0]["ruleId"], &run["results"][1]), (&json!("out-of-bounds"), &Value::Null));
    assert_eq!(place["artifactLocation"]["uri"], "%3Ca%20%26%20%27b%27%3E.cl");
    assert_eq!(place["region"], json!({"startLine": 2, "startColumn": 3, "endColumn": 7}));
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run["properties"]["suppressedFindings"], 1);
}
