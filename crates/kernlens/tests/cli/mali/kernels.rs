//! OpenCL: build options, and each core's versions and extensions.

use super::*;
use crate::producers::Producer;

const REDUCTION: &str = "\
#if __OPENCL_C_VERSION__ != 200
#error another version
#endif
kernel void other(global int *a) { a[0] = 1; }
kernel void TestKernel(global const float *in, global float *out) {
  out[get_group_id(0)] = work_group_reduce_add(in[get_global_id(0)]);
}
";

#[test]
fn the_language_version_can_be_given_in_each_way() {
    let folder = folder_with("kernels.cl", REDUCTION);
    let with = |option: &str| folder.malioc(&format!("--name TestKernel --core Mali-G76 kernels.cl {option}"));
    let bare = with("-cl-std=CL2.0");
    bare.expect(0, "").prints("Shader type: OpenCL Kernel\nKernel: TestKernel\n").prints("there are none for OpenCL");
    for option in ["--build-options -cl-std=CL2.0", "--build-options='-w -cl-std=CL2.0'", "--opencl 2.0"] {
        assert_eq!(with(option).expect(0, "").stdout, bare.stdout, "{option}");
    }
    with("").expect(1, "kernels.cl:2:2: error: another version");
    folder.compile_for_mali("--core Mali-G76 -cl-std=CL2.0 kernels.cl").expect(0, "").prints("kernel `TestKernel`");
}

#[test]
fn each_core_has_its_own_macros() {
    let checks = "\
#if defined(cl_khr_fp64) != OLD || defined(cl_khr_il_program) == OLD || __OPENCL_VERSION__ != (OLD ? 120 : 300)
#error family
#endif
#if defined(cl_arm_integer_dot_product_int8) != DOT || !defined(cl_arm_core_id) || defined(cl_ext_float_atomics)
#error extensions
#endif
#pragma OPENCL EXTENSION cl_arm_core_id : enable
__attribute__((arm_thread_limit_hint(64))) kernel void k(global uint *a) { a[0] = arm_get_core_id(); }";
    let folder = folder_with("k.cl", checks);
    for words in ["-c T880 -DOLD -DDOT=0", "-c G72 -D OLD=0 -DDOT=0", "-c G76,G1 --define OLD=0 -DDOT"] {
        folder.estimates(&format!("-Werror k.cl {words}"));
    }
}

#[test]
fn a_dot_product_of_bytes_is_one_instruction() {
    let source =
        "kernel void k(global char4 *a, global int *b) { int i = get_global_id(0); b[i] = arm_dot(a[i], a[i + 9]); }";
    assert_eq!(total(&estimate("k.cl", source), "arith_fma"), 1.0 / 32.0);
    folder_with("k.cl", source).malioc("-c Mali-G72 k.cl").expect(1, "k.cl:1:");
}

#[test]
fn relaxed_maths_is_cheaper_and_the_advice_says_so() {
    let source = "kernel void k(global float *a) {\n  int i = get_global_id(0);\n  a[i] = sin(a[i]);\n}";
    let folder = folder_with("k.cl", source);
    let [exact, relaxed] =
        ["", "-cl-fast-relaxed-math"].map(|option| folder.estimate(&format!("-c G76 k.cl {option}")));
    assert!(total(&relaxed, "arithmetic") < 0.6 * total(&exact, "arithmetic"));
    assert!(advice(&exact).contains("sin at line 3") && !advice(&relaxed).contains("sin at"));
}

#[test]
fn files_are_joined_and_errors_name_the_real_file() {
    let folder = folder_with("my headers/scale.h", "#define SCALE 3\n");
    folder.write("a.cl", "\u{feff}#include <scale.h>\r\nint scaled(int x) { return SCALE * x; }");
    folder.write("b.cl", "\nkernel void k(global int *a) { a[0] = scaled(a[VALUE]); }");
    assert_eq!(folder.estimate("-I 'my headers' -DVALUE a.cl b.cl")["kernlens"]["name"], "k");
    folder.malioc("-I 'my headers' a.cl b.cl").expect(1, "b.cl:2:48: error: use of undeclared identifier 'VALUE'");
}

#[test]
fn spirv_kernels_cost_what_their_source_does() {
    let folder = folder_with("k.cl", SUM);
    folder.write("k.spv", Producer::Translator.compile(&folder, "-O0"));
    let [text, module] = ["k.cl", "k.spv"].map(|file| folder.estimate(&format!("-c G78 --trip-count 10 {file}")));
    assert_eq!(module["shader"], text["shader"]);
    assert_eq!(longest(&module, "load_store"), longest(&text, "load_store"));
    folder.malioc("-c T880 k.spv").expect(1, "SPIR-V kernels need OpenCL 3.0");
}

#[test]
fn every_kernel_gets_a_report_on_every_core() {
    let folder = folder_with("k.cl", format!("{SUM}kernel void second(local int *a) {{ a[0] = 1; }}"));
    let cores = folder.malioc("--list --format json").document()["cores"].as_array().unwrap().clone();
    let wanted = ["k", "second"].iter().flat_map(|name| cores.iter().map(move |core| (name, &core["core"])));
    let entries = folder.estimates("-c all k.cl");
    assert_eq!(entries.len(), 62);
    for (entry, (name, core)) in entries.iter().zip(wanted) {
        assert!(entry["kernlens"]["name"] == *name && entry["hardware"]["core"] == *core);
        let is_unvalidated = entry["notes"].to_string().contains("unvalidated");
        assert_eq!(is_unvalidated, entry["hardware"]["architecture"] == "Arm 5th Generation");
        assert!(total(entry, "load_store") >= 1.0);
    }
}

#[test]
fn options_of_arms_driver_raise_no_warning() {
    let options = "-Werror -cl-denorms-are-zero -fno-kernel-vectorizer -fkernel-unroller=x2";
    assert_eq!(folder_with("k.cl", SUM).estimate(&format!("k.cl {options}"))["warnings"], serde_json::json!([]));
}
