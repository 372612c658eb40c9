//! Each version of the language, and the options that shape the simulated device.

use crate::harness::{Folder, simulate};
use kernlens_front::extensions;

#[test]
fn every_version_runs_and_says_which_it_is() {
    let source = "
        int twice(int x) { return 2 * x; }
        kernel void k(global int *out) {
        #ifdef __OPENCL_CPP_VERSION__
          out[0] = -__OPENCL_CPP_VERSION__;
        #else
          out[0] = __OPENCL_C_VERSION__;
        #endif
          out[1] = twice(get_global_size(0));
        }";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1 <size=8 fill=0 dump>");
    let versions = [("1.0", 100), ("1.1", 110), ("1.2", 120), ("2.0", 200), ("3.0", 300)];
    for (name, number) in versions.into_iter().chain([("C++", -100), ("C++1.0", -100), ("C++2021", -202100)]) {
        folder.sim(&["k.sim", "--build-options", &format!("-cl-std=CL{name}")]).expect_values(&format!("{number} 2"));
    }
    folder.sim(&["k.sim"]).expect_values("120 2");
    folder.write("k.clcpp", source).write("k.sim", "k.clcpp k 1 1 1 1 1 1 <size=8 fill=0 dump>");
    folder.sim(&["k.sim"]).expect_values("-202100 2");
}

#[test]
fn a_kernel_sees_each_extension_and_feature_that_is_reported() {
    let names = extensions::EXTENSIONS.map(str::to_owned).into_iter().chain(extensions::features());
    let tests: String = names.map(|name| format!("#ifndef {name}\n#error {name}\n#endif\n")).collect();
    let folder = Folder::with_kernel(&format!("{tests}kernel void k() {{}}"), "1 1 1 1 1 1");
    folder.sim(&["k.sim", "--build-options", "-cl-std=CL3.0"]).expect(0, "no findings");
    let without = "-cl-std=CL3.0 -cl-ext=-cl_khr_fp64,-__opencl_c_fp64";
    folder.sim(&["k.sim", "--build-options", without]).expect(2, "#error cl_khr_fp64");
}

#[test]
fn groups_may_be_uneven_unless_the_build_says_otherwise() {
    let source = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    let folder = Folder::with_kernel(source, "3 1 1 2 1 1 <size=12 fill=0 dump>");
    folder.sim(&["k.sim", "--build-options", "-cl-std=CL3.0"]).expect_values("2 2 1");
    folder.sim(&["k.sim", "--build-options", "-cl-std=CL3.0 -cl-uniform-work-group-size"]).expect(2, "must divide");
}

#[test]
fn code_that_assumes_a_warp_of_32_fails_at_other_sizes() {
    let source = "kernel void k(global int *out) {
        int sum = 1;
        for (int step = 16; step > 0; step /= 2) sum += sub_group_shuffle_xor(sum, step);
        if (get_local_id(0) == 0) *out = sum;
    }";
    let folder = Folder::with_kernel(source, "64 1 1 64 1 1 <size=4 fill=0 dump> # options: -cl-std=CL3.0");
    let at_size = |size| folder.sim(&["k.sim", "--build-options", "-cl-std=CL3.0", "--sub-group-size", size]);
    at_size("32").expect_values("32");
    at_size("16").expect(1, "sub-group sizes differ between devices");
    for size in ["2", "24", "128", "warp"] {
        at_size(size).expect(2, "choose 4, 8, 16, 32 or 64");
    }
}

#[test]
fn each_floating_point_exception_is_reported_only_on_request() {
    let source = "kernel void k(global float *x, global float *out) {
        out[0] = x[0] / x[0];
        out[1] = x[1] / x[0];
        out[2] = x[2] * x[2];
        out[3] = x[3] * x[3];
        out[4] = x[1] / 3;
        out[5] = ldexp(x[1], -140);
        out[6] = x[1] / 4 + sqrt(x[1]) * 3;
    }";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1 <size=16> 0 1 1e30 1e-30 <size=28 fill=0>");
    let lines = |arguments: &[&str]| -> Vec<u64> {
        folder.sim(&[&["k.sim"], arguments].concat()).places().into_iter().flat_map(|(_, lines)| lines).collect()
    };
    assert_eq!(lines(&[]), [0; 0]);
    assert_eq!(lines(&["--checks", "+fp-exception"]), [2, 3, 4]);
    for (exception, wanted) in [
        ("invalid", &[2][..]),
        ("divide-by-zero", &[3]),
        ("overflow", &[4]),
        ("underflow", &[5]),
        ("inexact", &[4, 5, 6]),
        ("denormal", &[7]),
    ] {
        assert_eq!(lines(&["--fp-exceptions", exception]), wanted, "{exception}");
    }
    folder.sim(&["k.sim", "--fp-exceptions", "invalid"]).expect(1, "0.0 / 0.0").expect(1, "the first NaN is made here");
    folder.sim(&["k.sim", "--fp-exceptions", "nan"]).expect(2, "`nan` is no exception");
}

#[test]
fn an_unset_value_is_traced_to_its_element_however_it_is_stored() {
    let cases = [
        ("short4 v; v.xyw = 1; *out = v.z;", "`v.z`"),
        ("struct { char a; long2 b; } s; s.a = s.b.x = 1; long2 c = s.b; *out = c.x + c.y;", "`s.b.y`"),
        ("int a[3]; a[0] = a[2] = 1; *out = a[0] + a[1];", "`a[1]`"),
        ("int a, b; if (*out) a = 1; b = a; if (*out) b = 2; *out = b;", "`a`"),
        ("for (int i = 0; i < 2; i++) { int a; if (i == 0) a = 1; *out = a; }", "`a`"),
        ("if (!*out) goto past; int a = 1; past: *out = a;", "`a`"),
    ];
    for (body, name) in cases {
        simulate(&format!("kernel void k(global int *out) {{ {body} }}"), "1 1 1 1 1 1 <size=4 fill=0>")
            .expect(1, &format!("stores an uninitialised value from {name}"));
    }
    // clang keeps no name for a variable that a `switch` jumps over.
    let source = "kernel void k(global int *out) { switch (*out) { int a; case 1: a = 1; default: *out = a; } }";
    simulate(source, "1 1 1 1 1 1 <size=4 fill=0>").expect(1, "stores an uninitialised value in `out[0]`");
}

#[test]
fn a_fault_in_many_enqueued_kernels_is_one_finding_with_the_whole_count() {
    let source = "kernel void k(global int *out) {
      enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4), ^{ out[1] = 0; });
    }";
    let folder = Folder::with_kernel(source, "8 1 1 8 1 1 <size=4 fill=0>");
    folder.sim(&["k.sim", "--build-options", "-cl-std=CL2.0"]).expect(1, "32 times").expect(1, "1 finding");
}
