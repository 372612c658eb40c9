//! PGI's flags in simulated runs, and the profile that those record.

use super::fixture;
use crate::harness::Folder;
use crate::oclgrind_programs::with_host;
use kernlens_pgo::Profile;

fn profiled() -> Folder {
    Folder::with_kernel(
        &std::fs::read_to_string(fixture("profiled.cl")).unwrap(),
        "100 1 1\n10 1 1\n<size=4096 fill=1>\n<size=4 fill=2>",
    )
}

#[test]
fn a_profile_has_each_branch_and_loop_and_grows_with_each_run() {
    let folder = profiled();
    for runs in 1..=2 {
        folder.sim(&["-Mpfi", "k.sim"]).expect(0, "no findings");
        let profile = Profile::read(&folder.path("pgfi.out")).unwrap();
        let counts = profile.of(&folder.bytes("k.cl")).unwrap();
        let loops: Vec<_> = counts.loops.iter().map(|it| (it.line, it.entries / runs, it.trips / runs)).collect();
        assert_eq!(loops, [(6, 100, 200), (8, 100, 450), (11, 100, 300), (13, 100, 400)]);
        let taken = |line| &counts.branches.iter().find(|branch| branch.line == line).unwrap().taken;
        assert_eq!((taken(5), taken(14)), (&vec![runs, 99 * runs], &vec![25 * runs, 25 * runs, 50 * runs]));
    }
}

#[test]
fn a_profile_guides_the_code() {
    let folder = profiled();
    folder.sim(&["-Mpfi=file:my counts", "k.sim"]).expect(0, "");
    std::fs::rename(folder.path("my counts"), folder.path("counts")).unwrap();
    for target in ["-ta=tesla", "-tp=haswell"] {
        let build = |flags| folder.compile(&format!("k.cl -S -Minfo {target} {flags}"));
        let (plain, guided) = (build(""), build("-Mpfo=file:counts"));
        guided.expect(0, "5, Profile: branch taken 1.0% of 100 times").expect(0, "Profile: 4.5 trips on average");
        // The rare arm moves behind the rest, and the short loop is peeled instead of being unrolled.
        let comes_late = |code: &str| code.rfind("777777") > code.rfind("888888");
        assert!(comes_late(&guided.stdout) && !comes_late(&plain.stdout), "{target}");
        assert!(guided.stderr.contains("Loop peeled") && !plain.stderr.contains("Loop peeled"), "{}", guided.stderr);
        assert_eq!(build("-Mpfo=file:counts -Mipa=nopfo").stdout, build("-Mipa").stdout);
    }
}

#[test]
fn a_stale_profile_is_named_and_ignored() {
    let folder = profiled();
    folder.compile("k.cl -ta=tesla -Mpfo").expect(0, "cannot read the profile `pgfi.out`");
    folder.write("pgfi.out", std::fs::read(fixture("profile-1.json")).unwrap());
    let source = folder.read("k.cl");
    folder.write("k.cl", source.replace('\n', "\r\n"));
    folder.compile("k.cl -ta=tesla -Mpfo -Minfo").expect(0, "Profile: 2.0 trips");

    folder.write("k.cl", format!("\n{source}"));
    let stale = folder.compile("k.cl -ta=tesla -S -Mpfo");
    assert_eq!(stale.expect(0, "`pgfi.out` is stale for `k.cl`").stdout, folder.compile("k.cl -ta=tesla -S").stdout);
    folder.sim(&["-Mpfi=file:k.sim", "k.sim"]).expect(2, "cannot add to the profile");
    assert!(folder.read("k.sim").starts_with("k.cl"));
}

#[test]
fn subnormal_results_and_operands_are_flushed_apart() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *out, float least, float tiny) {
          out[0] = as_int(-least / 2) != INT_MIN;
          out[1] = as_int(tiny * 0x1p30f) != 0;
          out[2] = tiny > 0;
          out[3] = as_int(fabs(tiny)) != 0;
        }",
        "1 1 1\n1 1 1\n<size=16 fill=0 dump>\n<size=4> 1.17549435e-38\n<size=4> 1e-40",
    );
    folder.sim(&["k.sim"]).expect_values("1 1 1 1");
    folder.sim(&["-Mflushz", "k.sim"]).expect_values("0 1 1 1");
    folder.sim(&["-Mdaz", "k.sim"]).expect_values("1 0 0 1");
    folder.sim(&["-Mdaz", "-Mflushz", "-Mnodaz", "k.sim"]).expect_values("0 1 1 1");
    folder.sim(&["-Munroll", "k.sim"]).expect(0, "`-Munroll` has no effect on a simulated run");
}

#[test]
fn traps_are_findings() {
    let folder =
        Folder::with_kernel("kernel void k(global float *a) {\n  *a = 1 / *a;\n}", "1 1 1\n1 1 1\n<size=4 fill=0>");
    assert_eq!(folder.sim(&["-Ktrap=fp", "k.sim"]).expect(1, "").places(), [("fp-exception".into(), vec![2])]);
    for flag in ["-Ktrap=inv,ovf", "-Ktrap=divz,none"] {
        folder.sim(&[flag, "k.sim"]).expect(0, "no findings");
    }
}

#[test]
fn safe_pointers_are_a_promise() {
    let source = "void add(global int *to, global int *from) { *to += *from; }
        kernel void k(global int *a, global int *b) { a[0] = b[FROM]; add(a + 2, a + PART); }";
    let folder = Folder::with_kernel(source, "1 1 1\n1 1 1\n<size=16 fill=1>\n<same=a>");
    let run = |flag, options| folder.sim(&[flag, "--build-options", options, "k.sim"]);
    run("-Msafeptr", "-DFROM=1 -DPART=3").expect(0, "no findings");
    run("-Mnosafeptr", "-DFROM=0 -DPART=2").expect(0, "no findings");
    run("-Msafeptr", "-DFROM=0 -DPART=3").expect(1, "error[restrict-alias]").expect(1, "`-Msafeptr` makes");
    run("-Msafeptr=arg", "-DFROM=1 -DPART=2").expect(1, "`restrict` pointer `");
}

#[test]
fn independent_trips_are_a_promise() {
    let source = "kernel void k(global char *all, int step) {
          global char *a = all + 32 * get_global_id(0);
          local int shared[2];
          int sums[2] = {0, 0};
          for (int round = 0; round < 3; round++)
            for (int i = 0; i < 8; i++) {
              sums[i % 2] += a[31];
              a[i + step] = a[i] + 1;
            }
          for (int i = 0; i < 2; i++) { shared[get_local_id(0)] = sums[i]; barrier(CLK_LOCAL_MEM_FENCE); }
        }";
    let run = |flag, step| {
        Folder::with_kernel(source, &format!("4 1 1\n2 1 1\n<size=128 fill=1>\n<size=4 fill={step}>"))
            .sim(&[flag, "k.sim"])
    };
    run("-Mnodepchk", 0).expect(0, "no findings");
    run("-Mnodepchk", 8).expect(0, "no findings");
    run("-Mdepchk", 7).expect(0, "no findings");
    let broken = run("-Mnodepchk", 7);
    broken.expect(1, "work-item (0,0,0) reads `all[7]`, which an earlier trip of the loop has written");
    assert_eq!(
        (broken.places(), &broken.findings()[0]["count"]),
        (vec![("loop-dependence".into(), vec![8, 8])], &12.into())
    );
}

#[test]
fn the_flags_act_on_whole_programs_too() {
    let folder = with_host(
        "kernel void k(global int *a, global int *b) {
          float zero = b[0];
          for (int i = 0; i < 2; i++) a[i + 1] = a[i];
          a[0] = as_int((FLT_MIN + zero) / 2) != 0;
          a[1] = as_float(1 + a[2]) > zero;
          a[3] = isinf(1 / zero);
        }",
    );
    let run = |flag: &str| folder.finish(folder.own_run(&format!("{flag} ./host 1/1 read")).output());
    for (flag, values) in [("-Mpfi", "1 1 0 1\n"), ("-Mflushz", "0 1 0 1\n"), ("-Mdaz", "1 0 0 1\n")] {
        assert_eq!(run(flag).expect(0, "no findings").stdout, values, "{flag}");
    }
    for (flag, kind) in
        [("-Ktrap=divz", "fp-exception"), ("-Msafeptr", "restrict-alias"), ("-Mnodepchk", "loop-dependence")]
    {
        run(flag).expect(1, &format!("error[{kind}]"));
    }
    // The host gave the source as a string, and left the folder.
    folder.compile("k.cl -ta=tesla -Mpfo -Minfo=opt").expect(0, "3, Profile: 2.0 trips on average");
}
