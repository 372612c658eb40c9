//! `.sim` files as Oclgrind takes them, and as people save them.

use crate::harness::{Folder, simulate};

const SCALE: &str = "kernel void k(global const float *x, global float *y, float s, local float *t) {
  y[get_global_id(0)] = s * x[get_global_id(0)];
}
";
const SCALE_SIM: &str =
    "k.cl  # program\nk\n4 1 1\n2 1 1\n<size=16 ro range=1:0.5:2.5>\n<size=16 fill=0 dump>\n<size=4> 3\n<size=8>\n";
const SCALE_DUMP: &str = "\nArgument 'y': 16 bytes\n  y[0] = 3\n  y[1] = 4.5\n  y[2] = 6\n  y[3] = 7.5\n\n";

#[test]
fn every_way_of_saving_a_file_gives_the_same_dump() {
    let folder = Folder::new();
    folder.write("k.cl", SCALE).write("my kernels/k 2.cl", format!("\u{feff}{}", SCALE.replace('\n', "\r\n")));
    let variants = [
        SCALE_SIM.to_owned(),
        SCALE_SIM.replace('\n', "\r\n"),
        SCALE_SIM.replace('\n', "\r"),
        SCALE_SIM.replace('\n', "\n\n\t"),
        SCALE_SIM.trim_end().to_owned(),
        SCALE_SIM.replace("# program", "").replace('\n', " "),
        SCALE_SIM.replace("size=", "SIZE = ").replace("dump", "Dump"),
        SCALE_SIM.replace("k.cl", "my kernels/k 2.cl"),
        SCALE_SIM.replace("k.cl  # program\n", "\"my kernels/k 2.cl\" "),
        SCALE_SIM.replace("range=1:0.5:2.5>", ">1 1.5 # halfway\n 2 +2.5"),
        format!("\u{feff}{SCALE_SIM}# the end"),
    ];
    for variant in variants {
        assert_eq!(folder.write("k.sim", &variant).sim(&["k.sim"]).expect(0, "").stdout, SCALE_DUMP, "{variant:?}");
    }
    let latin1 = [SCALE_SIM.as_bytes(), b"# caf\xe9\n"].concat();
    assert_eq!(folder.write("k.sim", latin1).sim(&["k.sim"]).stdout, SCALE_DUMP);
}

#[test]
fn the_program_is_looked_for_beside_the_file_too() {
    let folder = Folder::new();
    folder.write("deep/k.cl", SCALE).write("deep/k.sim", SCALE_SIM);
    assert_eq!(folder.sim(&["deep/k.sim"]).stdout, SCALE_DUMP);
}

#[test]
fn values_are_read_and_dumped_in_their_type() {
    let dump = |parameter: &str, header: &str| {
        simulate(
            &format!("typedef float interval; kernel void k(global {parameter} *a) {{}}"),
            &format!("0 1 1 1 1 1 {header}"),
        )
        .expect(0, "")
        .values()
    };
    assert_eq!(dump("uint", "<size=16 dump> 010 +7 -1 0x10"), "10 7 4294967295 16");
    assert_eq!(dump("char", "<size=2 dump hex> -1 7f"), "0xff 0x7f");
    assert_eq!(dump("float", "<size=4 dump hex> 1.5"), "0x3fc00000");
    assert_eq!(dump("float4", "<size=16 dump> 1e6 -0 1e-40 0.00001"), "1e+06 -0 9.99995e-41 1e-05");
    assert_eq!(dump("interval", "<size=4 dump> 1.5"), "1.5");
    assert_eq!(dump("void", "<size=2 dump fill=255>"), "255 255");
    assert_eq!(dump("int", "<dump range=2:-1:0 ushort size=6>"), "2 1 0");
    assert_eq!(dump("int", "<size=8 noinit dump>"), "0 0");
    assert_eq!(dump("int", "<size=0 dump>"), "");
}

#[test]
fn what_oclgrind_drops_silently_is_a_warning() {
    let source = "kernel void k(global int *out, int value) { *out = value; }";
    simulate(source, "1 1 1 1 1 1\n<size=4 dump> 0\n<size=4> 5 6 7")
        .expect(0, "Line 5: surplus values are ignored: 2")
        .expect_values("5");
    simulate(source, "1 1 1 1 1 1\n<size=4 dump> 0\n<size=8> 5 6")
        .expect(0, "size is 8, but `int` has 4 bytes")
        .expect_values("5");
}

#[test]
fn several_files_are_all_run_and_the_worst_status_counts() {
    let folder = Folder::with_kernel("kernel void k(global int *a) { a[1] = 1; }", "1 1 1 1 1 1 <size=8 fill=0 dump>");
    folder.write("short.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0>");
    let run = folder.sim(&["short.sim", "k.sim", "short.sim"]);
    assert_eq!(
        (run.expect(1, "1 finding in 3 launches").values().as_str(), &run.findings()[0]["count"]),
        ("0 1", &2.into())
    );
    assert_eq!(folder.sim(&["missing.sim", "short.sim"]).expect(2, "missing.sim").findings().len(), 1);
}
