//! PGI's flags and variables, on host code.

use crate::harness::Folder;

const LOOPS: &str = "#include <omp.h>
#include <stdio.h>
static int twice(int x) { return 2 * x; }
int a[100000], b[100000];
int main(int argc, char **argv) {
  long sum = 0;
  for (int i = 0; i < 100000; i++) a[i] = twice(i * argc);
  for (int i = 0; i < 100000; i++) sum += a[i];
  for (int i = 1; i < 100000; i++) b[i] = b[i - 1] ^ a[i];
#pragma omp parallel
#pragma omp master
  printf(\"%ld %d %d\\n\", sum, omp_get_num_threads(), omp_get_num_places());
}
";

#[test]
fn independent_loops_are_spread_over_the_cores_that_are_asked_for() {
    let folder = Folder::new();
    let run = folder.write("a.c", LOOPS).cc("-fast -Mconcur -Minfo=par,mp -Mneginfo=par -c a.c", &[]);
    run.expect(0, "main:\n      7, Parallel code generated with block distribution")
        .expect(0, "      8, Parallel code generated")
        .expect(0, "      9, Loop carried dependence of b prevents parallelization")
        .expect(0, "     10, Parallel region activated");
    folder.cc("a.o", &[]).expect(0, "");
    folder.start("NCPUS=3 MP_BIND=yes MP_BLIST=0").expect_values("9999900000 3 1");
    folder.start("MP_BIND=y MP_BLIST=x").expect(1, "MP_BLIST is `x`");
}

#[test]
fn the_optimiser_says_what_it_did() {
    let run = Folder::new().write("a.c", LOOPS).cc("-fast -tp=haswell -mp -Minfo -c a.c", &[]);
    run.expect(0, "twice inlined, size=").expect(0, "Generated vector simd code for the loop containing reductions");
}

#[test]
fn traps_and_flushing_come_from_the_file_with_main() {
    let folder = Folder::new();
    folder.write(
        "a.c",
        "volatile float tiny = 1e-30f, zero;\nint main(void) { return tiny * 1e-10f == 0 ? 1 / zero > 0 : 7; }\n",
    );
    for (flags, status) in [("-O2", 7), ("-fast", 1), ("-fast -Ktrap=fp", -1)] {
        folder.cc(flags, &["-c", "a.c"]).expect(0, "");
        folder.cc("a.o", &[]).expect(0, "");
        folder.start("").expect(status, "");
    }
}

#[test]
fn a_program_is_optimised_whole_and_with_its_profile() {
    let folder = Folder::new();
    folder
        .write("a.c", "int far(int);\nint main(int argc, char **argv) { return far(argc); }\n")
        .write("b.c", "int far(int x) { return x + 2; }\n");
    folder.cc("-Mpfo a.c b.c", &[]).expect(2, "build with `-Mpfi`");
    folder.cc("-Mpfi -Msmartalloc=huge a.c b.c", &[]).expect(0, "");
    folder.start("PGI_HUGE_PAGES=4").expect(3, "");
    assert_eq!(folder.cc("-Mpfo -Mipa=fast -c a.c b.c", &[]).expect(0, "").stderr, "");
    folder.cc("a.o b.o", &[]).expect(0, "");
    folder.start("").expect(3, "");
    assert!(!folder.finish(folder.command("nm").arg("a.out").output()).expect(0, "").stdout.contains(" far\n"));
}

#[test]
fn an_object_with_the_first_version_of_the_note_still_links() {
    let note = r#"kernlens-needs-1:{"offload":{"targets":["host"],"kernel_flags":"-O3","is_managed":false,"pins":false,
        "has_fast_maths":false},"openmp":false,"whole_program":false,"profiles":false,"start":{"traps":[],
        "flushes_results":false,"flushes_operands":false,"binds":false,"huge_pages":null,"keeps_memory":false}}"#;
    let source = format!(
        "char note[] = {note:?};\nint acc_get_device_type(void);\nint main(void) {{ return acc_get_device_type(); }}\n"
    );
    let folder = Folder::new();
    folder.finish(folder.write("a.c", source).command("cc").args(["-c", "a.c"]).output()).expect(0, "");
    folder.cc("a.o", &[]).expect(0, "");
    folder.start("").expect(2, "");
}
