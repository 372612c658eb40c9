//! Each mistake gets its cause and its place.

use crate::harness::{Folder, simulate};

#[test]
fn a_malformed_argument_gets_its_line_and_cause() {
    let folder = Folder::new();
    folder.write("k.cl", "typedef struct { int a; } S; kernel void k(global int *a, float b, global S *c) {}");
    let mistakes = [
        ("5", "Line 4: Expected argument header <...>, but found '5' (argument 0: a)"),
        ("<size=4", "Line 4: Missing '>' at end of argument header (argument 0: a)"),
        ("<dump>", "size required"),
        ("<size=4k>", "Invalid value for 'size'"),
        ("<size=4 dumpster>", "Unknown word 'dumpster'"),
        ("<size=4 int float>", "Argument type defined multiple times"),
        ("<size=6>", "Initialiser type must exactly divide argument size"),
        ("<size=4 fill=0 noinit>", "Multiple initializers present"),
        ("<size=4 fill=x>", "Invalid fill value"),
        ("<size=8 range=0:1>", "Invalid range format"),
        ("<size=8 range=0:1:5>", "Range doesn't produce correct buffer size"),
        ("<size=4 fill=0 ro wo>", "'ro' and 'wo' are mutually exclusive"),
        ("<null dump>", "'null' not valid with other argument descriptors"),
        ("<size=8> 1\n1.5", "Line 5: Failed to parse argument 0: a: '1.5' is not a valid int"),
        ("<size=4> 2147483648", "'2147483648' is not a valid int"),
        ("<size=8> 1\n<size=4> 1", "it needs 2 values, but has 1"),
        ("<null>", "Unexpected EOF when parsing argument 1: b"),
        ("<null> <size=4> 0x1p3", "'0x1p3' is not a valid float"),
        ("<null> <size=4> 1e99", "'1e99' is not a valid float"),
        ("<null> <size=4 dump> 1", "'dump' only valid for memory objects"),
        ("<null> <size=2 short> 1", "size is 2, but `float` has 4 bytes"),
        ("<null> <size=4> 1 <size=4> 1", "Invalid default kernel argument type"),
        ("<null> <size=4> 1 <null>\n3", "Line 5: Unexpected token '3' (expected EOF)"),
        ("<size=99999999999996 fill=1>", "over the limit"),
    ];
    for (arguments, message) in mistakes {
        folder.write("k.sim", format!("k.cl k\n1 1 1\n1 1 1\n{arguments}\n")).sim(&["k.sim"]).expect(2, message);
    }
}

#[test]
fn a_launch_that_cannot_be_made_is_refused() {
    let folder = Folder::new();
    folder.write(
        "k.cl",
        "kernel void k(local int *t) {}\n__attribute__((reqd_work_group_size(4, 1, 1))) kernel void fixed(void) {}",
    );
    let mistakes = [
        ("", "the file must start with the program's path"),
        ("gone.cl k 1 1 1 1 1 1", "Unable to open gone.cl"),
        ("k.cl\nother 1 1 1 1 1 1", "Line 2: Failed to create kernel other: `k.cl` has `k`, `fixed`"),
        ("k.cl k\n4 1\n4 1 1\n<size=4>", "Line 4: Failed to parse work-group size"),
        ("k.cl k 4 1 1 0 1 1 <size=4>", "has a zero"),
        ("k.cl k 5 1 1 2 1 1 <size=4>", "Work group size must divide NDRange exactly."),
        ("k.cl k 2048 1 1 2048 1 1 <size=4>", "over the limit of 1024 work-items"),
        ("k.cl k 4294967296 4294967296 1 1 1 1 <size=4>", "over the limit of 2^36"),
        ("k.cl k 1 1 1 1 1 1 <size=1000000000>", "bytes of local memory"),
        ("k.cl fixed 2 1 1 2 1 1", "reqd_work_group_size 4x1x1"),
        ("k\0.\0c\0l\0", "UTF-16"),
    ];
    for (sim, message) in mistakes {
        folder.write("k.sim", sim).sim(&["k.sim"]).expect(2, message);
    }
    folder
        .write("k.sim", "k.cl k 2048 1 1 2048 1 1 <size=4>")
        .sim(&["k.sim", "--max-wgsize", "2048"])
        .expect(0, "no findings");
}

#[test]
fn a_program_that_cannot_run_is_refused() {
    let refusal = |source: &str| simulate(source, "1 1 1 1 1 1");
    refusal("int b(int); int a(int x) { return b(x); } int b(int x) { return a(x); } kernel void k() { a(1); }")
        .expect(2, "`a` calls `b` (at k.cl:1) calls `a`");
    refusal("void gone(void); kernel void k() { gone(); }").expect(2, "`gone` is called but never defined");
    refusal("kernel void k() { int huge[1000000000]; huge[get_global_id(0)] = 1; }").expect(2, "private memory");
}

#[test]
fn a_feature_that_we_lack_is_named_and_spares_other_kernels() {
    let source = "kernel void fine() {}\nkernel void k() {\n  __asm__ volatile(\"nop\");\n}";
    let folder = Folder::with_kernel(source, "1 1 1 1 1 1");
    assert!(
        folder.sim(&["k.sim"]).expect(3, "does not support inline assembly").expect(3, "k.cl:3").findings().is_empty()
    );
    folder.write("k.sim", "k.cl fine 1 1 1 1 1 1").sim(&["k.sim"]).expect(0, "no findings");
}

#[test]
fn bad_options_are_usage_errors() {
    let folder = Folder::with_kernel("kernel void k() {}", "1 1 1 1 1 1");
    for [option, value] in [
        ["--num-threads", "0"],
        ["--checks", "races"],
        ["--timeout", "soon"],
        ["--report", "out.txt"],
        ["--report", "gone/out.json"],
    ] {
        folder.sim(&["k.sim", option, value]).expect(2, option);
    }
    folder.sim(&["k.sim", "--build-options", "-o stolen"]).expect(2, "`-o` is not an OpenCL build option");
}
