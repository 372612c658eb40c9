use crate::harness::Folder;
use expect_test::expect;

const PROGRAM: &str = "\
float scaled(float x) { return 3 * x; }
kernel void k(global float *restrict a, global float *restrict b, int n) {
  for (int i = 0; i < n; i++)
    a[i] += scaled(b[i]);
  for (int i = 1; i < n; i++)
    b[i] = b[i - 1] / b[i + 1] + b[i / 2];
  for (int i = 0; i < 3; i++)
    a[i] = a[i] * a[i + 8] + 1;
}";

#[test]
fn feedback_has_pgi_s_layout_and_only_the_topics_that_were_asked_for() {
    let folder = Folder::with_source(PROGRAM);
    let said = |flags| folder.compile(&format!("k.cl -tp haswell {flags}")).stderr;
    expect![[r#"
        k:
              3, Generated vector simd code for the loop
              4, scaled inlined, size=1 (inline) file k.cl (1)
              5, Loop unrolled 4 times
              7, Loop unrolled 3 times (completely unrolled)
              8, FMA (fused multiply-add) instruction(s) generated
    "#]]
    .assert_eq(&said("-Minfo=inline,loop,opt"));
    expect![[r#"
        k:
              5, Loop not vectorized: data dependency
    "#]]
    .assert_eq(&said("-Mneginfo=vect"));
    assert_eq!(said("-O0 -Minfo=inline,loop"), "");
    assert_eq!(said("-Mipa=cg"), "scaled calls nothing\nk calls scaled\n");
}

#[test]
fn messages_about_an_inlined_body_stand_under_its_call() {
    let folder = Folder::with_source(
        "void scale(global float *a, int n) {
          for (int i = 0; i < n; i++) a[i] *= 3;
        }
        kernel void k(global float *a, int n) {
          scale(a, n);
        }",
    );
    expect![[r#"
        k:
              5, scale inlined, size=5 (inline) file k.cl (1)
                  2, Generated vector simd code for the loop
    "#]]
    .assert_eq(&folder.compile("k.cl -tp haswell -Minfo=inline,vect").stderr);
}

#[test]
fn help_explains_one_flag_in_any_of_its_forms() {
    let help = |flag| Folder::new().compile(&format!("-help {flag}")).stdout;
    assert!(help("-fast").contains("-O2 -Munroll=c:1 -Mnoframe"));
    assert!(help("-Mnounroll").contains("=c:N") && help("-Mnounroll") == help("Munroll=c:3"));
    assert!(help("").contains("-Mprefetch".replace("-M", "-M[no]").as_str()));
}

#[test]
fn short_loops_are_unrolled_completely_and_others_by_the_count() {
    let folder = Folder::with_source(
        "kernel void k(global int *a, int n) {
          for (int i = 0; i < 8; i++) a[a[i]] = i;
          for (int i = 0; i < 10; i++) a[a[i]] = i;
          for (int i = 0; i < n; i++) a[a[i]] = i;
        }",
    );
    for target in ["-tp=haswell", "-ta=tesla"] {
        expect![[r#"
            k:
                  2, Loop unrolled 8 times (completely unrolled)
                  3, Loop unrolled 2 times
                  4, Loop unrolled 2 times
        "#]]
        .assert_eq(&folder.compile(&format!("k.cl {target} -S -Munroll=c:8,n:2 -Minfo=loop")).stderr);
    }
}

#[test]
fn a_header_s_inline_function_is_inlined_in_every_file() {
    let folder = Folder::with_source("#include \"h.h\"\nkernel void k(global float *a) { *a = step3(*a); }");
    folder.write("h.h", "inline float step3(float x) { return 3 * x + 1; }");
    folder.write("other.cl", "#include \"h.h\"\nkernel void other(global float *a) { *a = step3(*a); }");
    let said = folder.compile("k.cl other.cl -tp haswell -Minfo=inline -Mneginfo=inline").stderr;
    assert!(said.matches("step3 inlined").count() == 2 && !said.contains("not inlined"), "{said}");
}

#[test]
fn messages_find_their_function_around_a_lambda() {
    let folder = Folder::new();
    folder.write(
        "k.clcpp",
        "kernel void k(global float *a, int n) {
          auto next = [](float x) { return 3 * x + 1; };
          *a = next(*a);
        }",
    );
    expect![[r#"
        k:
              3, operator() inlined, size=1 (inline) file k.clcpp (2)
                  2, FMA (fused multiply-add) instruction(s) generated
    "#]]
    .assert_eq(&folder.compile("k.clcpp -tp haswell -Minfo=inline,opt").stderr);
}

#[test]
fn a_loop_that_stays_scalar_has_one_reason_in_the_user_s_terms() {
    let folder = Folder::with_source("kernel void k(global int *a) { int i = 0; while (a[i]) i++; *a = i; }");
    let said = |level| folder.compile(&format!("k.cl -tp haswell {level} -Mneginfo=vect")).stderr;
    assert_eq!(said("-O2"), "k:\n      1, Loop not vectorized/parallelized: not countable\n");
    assert!(said("-O1").contains("below -O2"));
}

#[test]
fn a_branch_is_taken_when_its_condition_holds_as_written() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *a) {
          int i = get_global_id(0);
          if (i < 1) a[i] = 1;
          if (!(i < 1)) a[i] = 2;
        }",
        "4 1 1\n1 1 1\n<size=16 fill=0>",
    );
    folder.sim(&["-Mpfi", "k.sim"]).expect(0, "");
    let run = folder.compile("k.cl -tp haswell -Mpfo -Minfo=opt");
    run.expect(0, "3, Profile: branch taken 25.0%").expect(0, "4, Profile: branch taken 75.0%");
}
