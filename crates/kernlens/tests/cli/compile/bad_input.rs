use super::SAXPY;
use crate::harness::{Folder, KERNLENS};
use std::os::unix::fs::PermissionsExt;

#[test]
fn mistakes_suggest_the_nearest_name() {
    let folder = Folder::with_source(SAXPY);
    for (words, advice) in [
        ("-Munrol", "`-Munroll`"),
        ("-Mvect=asoc", "`assoc`"),
        ("-ta=telsa", "`tesla`"),
        ("-ta=tesla:cc91", "`cc90`"),
        ("-ta=radeon:tahitti", "`tahiti`"),
        ("-tp haswel", "`haswell`"),
        ("-cl-std=CL2.5", "CL2.0"),
        ("-cl-std CL2.0", "`-cl-std=CL2.0`"),
        ("-cl-fast-relaxed-mth", "-cl-fast-relaxed-math"),
        ("--build-options=-Minlin", "`-Minline`"),
        ("--baselin x", "--baseline"),
    ] {
        folder.compile(&format!("k.cl {words}")).expect(2, advice);
    }
    folder.write("k.sim", "").sim(&["-Mflush", "k.sim"]).expect(2, "`-Mflushz`");
}

#[test]
fn flags_without_a_meaning_get_a_note_and_change_nothing() {
    let folder = Folder::with_source(SAXPY);
    let idle = ["-Mdalign", "-Msmartalloc=huge", "-lacml", "-Mprefetch", "-Mpfi", "--no_rtti"];
    let run = folder.compile(&format!("k.cl -ta=tesla -S {}", idle.join(" ")));
    for flag in idle {
        run.expect(0, &format!("`{}` has no effect", flag.trim_end_matches("=huge")));
    }
    assert_eq!(run.stdout, folder.compile("k.cl -ta=tesla -S").stdout);
}

#[test]
fn a_back_end_that_crashes_is_our_fault() {
    let folder = Folder::with_source(SAXPY);
    folder.write("llc", "#!/bin/sh\nulimit -c 0\nkill -SEGV $$\n");
    std::fs::set_permissions(folder.path("llc"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = folder.command(KERNLENS);
    command.args(["compile", "k.cl", "-o", "k.ptx"]).env("KERNLENS_LLC", "llc");
    folder.finish(command.output()).expect(3, "`llc` crashed");
    assert!(!folder.path("k.ptx").exists());
}

#[test]
fn what_a_target_lacks_is_named_at_its_line_and_no_output_is_left() {
    let folder = Folder::with_source(
        "kernel void k(read_only image2d_t image, global float4 *out) {\n  *out = read_imagef(image, (int2)0);\n}",
    );
    folder.write("out.spirv.spv", "old");
    folder.compile("k.cl -ta=spirv,tesla -o out").expect(3, "k.cl:2:10: `read_imagef` is not available");
    assert_eq!(folder.read("out.spirv.spv"), "old");
    folder.write("k.cl", "kernel void k() {\n  enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{});\n}");
    for target in ["radeon", "spirv"] {
        folder
            .compile(&format!("k.cl -cl-std=CL2.0 -ta={target}"))
            .expect(3, "k.cl:2:3: `enqueue_kernel` is not available");
    }
}

#[test]
fn wrong_programs_are_refused_with_their_place() {
    for (source, message) in [
        ("kernel void k() {\n  oops;\n}", "k.cl:2:3: error"),
        ("int f(int);\nkernel void k(global int *a) { *a = f(1); }", "k.cl:2:37: `f` is declared, but none"),
        ("int f(int x) { return f(x); }\nkernel void k(global int *a) { *a = f(1); }", "k.cl:1: `f` calls itself"),
    ] {
        let folder = Folder::with_source(source);
        folder.compile("k.cl -o k.ptx").expect(2, message);
        assert!(!folder.path("k.ptx").exists());
    }
    Folder::with_source(SAXPY).compile("k.cl -ta=tesla -o k.cl").expect(2, "it is an input");
}

#[test]
fn files_that_do_not_fit_together_are_refused_for_every_target() {
    let folder = Folder::with_source("int f(int);\nkernel void k(global int *a) { *a = f(1); }");
    folder.write("result.cl", "float f(int x) { return x; }").write("count.cl", "int f(int x, int y) { return y; }");
    folder.write("variable.cl", "extern constant int lost;\nint f(int x) { return lost; }");
    for target in ["tesla", "radeon", "host", "spirv"] {
        for (file, message) in [
            ("result.cl", "k.cl:2:37: `f` is declared with other types"),
            ("count.cl", "k.cl:2:37: `f` is declared with other types"),
            ("variable.cl", "variable.cl:2:23: `lost` is declared, but none"),
        ] {
            folder.compile(&format!("k.cl {file} -ta={target}")).expect(2, message);
        }
    }
    folder.compile("k.cl -o k.klp").expect(2, "`f` is used but never defined");
    folder.compile("k.cl variable.cl -o k.klp").expect(2, "`lost` is used but never defined");
}

#[test]
fn outputs_do_not_share_a_place() {
    let folder = Folder::with_source(SAXPY);
    folder.compile("k.cl -o k.spv --report k.spv").expect(2, "two outputs");
    assert!(!folder.path("k.spv").exists());
    assert!(folder.compile("k.cl -ta=spirv --report -").stdout.ends_with("}\n"));
}

#[test]
fn too_much_local_memory_does_not_pass_for_want_of_a_report() {
    let folder = Folder::with_source("kernel void k(global int *a) { local int l[20000]; l[*a] = 1; *a = l[a[1]]; }");
    let [with, without] = ["table", "none"].map(|format| folder.compile(&format!("k.cl -o k.ptx --format {format}")));
    assert!(with.stderr.contains("ptxas") && without.stderr.contains("ptxas"));
    assert_eq!(with.status, without.status);
}
