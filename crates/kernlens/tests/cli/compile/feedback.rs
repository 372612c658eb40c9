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
