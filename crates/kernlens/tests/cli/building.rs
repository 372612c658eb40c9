//! Build options, the compile cache and the toolchain.

use crate::harness::{Folder, KERNLENS};

const ONE_INT: &str = "1 1 1 1 1 1 <size=4 fill=0 dump>";

#[test]
fn options_come_from_the_file_and_then_the_command_line() {
    let folder = Folder::new();
    folder.write("k.cl", "#include <c.h>\nkernel void k(global int *out) { *out = A + B + C + __OPENCL_C_VERSION__; }");
    folder
        .write("my headers/c.h", "#define C 3000")
        .write("k.sim", format!("# options: -DA=1 -I \"my headers\" -cl-std=CL1.1\nk.cl k {ONE_INT}"));
    folder.sim(&["k.sim", "--build-options", "-D B=2 -cl-std=CL2.0"]).expect_values("3203");
}

#[test]
fn floating_point_options_are_honoured() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *out) { *out = sizeof(1.0) + 10 * __FAST_RELAXED_MATH__; }",
        ONE_INT,
    );
    folder
        .sim(&["k.sim", "--build-options", "-cl-single-precision-constant -cl-fast-relaxed-math"])
        .expect_values("14");
}

#[test]
fn errors_and_findings_name_the_real_file() {
    let folder =
        Folder::with_kernel("#include \"lib/get.h\"\nkernel void k(global int *out) {\n  *out = get(out);\n}", ONE_INT);
    folder
        .write("lib/get.h", "int get(global int *p) {\n  return missing;\n}")
        .sim(&["k.sim"])
        .expect(2, "lib/get.h:2:10: error");
    let run = folder.write("lib/get.h", "int get(global int *p) {\n  return p[1];\n}").sim(&["k.sim"]);
    run.expect(1, "lib/get.h:2:10").expect(1, "return p[1];").expect(1, "`get` is called here");
}

#[test]
fn the_cache_follows_headers_and_those_that_come_to_shadow_them() {
    let folder = Folder::with_kernel("#include <value.h>\nkernel void k(global int *out) { *out = VALUE; }", ONE_INT);
    let run = || folder.sim(&["k.sim", "--build-options", "-Inear -Ifar"]);
    for (header, value) in [("far/value.h", "1"), ("far/value.h", "2"), ("near/value.h", "3")] {
        folder.write(header, format!("#define VALUE {value}"));
        run().expect_values(value);
    }
}

#[test]
fn a_cached_program_needs_no_llvm_and_a_damaged_entry_is_rebuilt() {
    let folder = Folder::with_kernel("kernel void k(global int *out) { *out = 6; }", ONE_INT);
    let without_llvm = || folder.finish(folder.sim_command(&["k.sim"]).env("KERNLENS_LLVM", "nowhere").output());
    without_llvm().expect(2, "clang 22 was not found").expect(2, "apt-get install clang-22");
    folder.sim(&["k.sim"]).expect_values("6");
    without_llvm().expect_values("6");

    let children = |path| std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let entry = children(folder.path("cache/programs")).flat_map(children).next().unwrap();
    let mut bytes = std::fs::read(&entry).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(&entry, bytes).unwrap();
    without_llvm().expect(2, "clang 22 was not found");
    folder.sim(&["k.sim"]).expect_values("6");
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let folder = Folder::with_kernel("kernel void k(global int *out) { *out = 6; }", ONE_INT);
    folder.write("cache", "a file, not a folder").sim(&["k.sim"]).expect_values("6");
}

#[test]
fn the_doctor_says_what_is_there_and_what_is_missing() {
    let folder = Folder::new();
    let healthy = folder.finish(folder.command(KERNLENS).arg("doctor").output());
    assert!(healthy.expect(0, "").stdout.contains("test build    ok"));
    assert!(healthy.stdout.contains("\nflang  ") && healthy.stdout.contains("/libomp.so"));
    let ill = folder.finish(folder.command(KERNLENS).arg("doctor").env("KERNLENS_LLVM", "nowhere").output());
    assert!(ill.expect(2, "").stdout.contains("micromamba create"));
}
