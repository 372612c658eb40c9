//! The driver, as build systems use it.

use super::{EXAMPLES, SAXPY};
use crate::harness::{Folder, KERNLENS};

#[test]
fn cmake_takes_it_as_its_compiler() {
    let folder = Folder::new();
    folder.finish(folder.command(KERNLENS).args(["links", "bin"]).output()).expect(0, "");
    let compiler = format!("-DCMAKE_C_COMPILER={}", folder.path("bin/nvc").display());
    let cmake = |words: &[&str]| folder.finish(folder.command("cmake").args(words).output());
    cmake(&["-S", EXAMPLES, "-B", "build", &compiler, "-DCMAKE_C_FLAGS=-fast -acc=gpu -gpu=cc90"]).expect(0, "");
    cmake(&["--build", "build", "--target", "matmul"]).expect(0, "");
    folder.check(&["build/matmul", "8"]).expect(0, "no findings in 2 launches");
}

#[test]
fn routines_link_across_files_archives_and_shared_libraries() {
    let folder = Folder::new();
    folder.write("add.h", "typedef struct { int by; } Step;\n#pragma acc routine seq\nvoid add(int *to, const Step *step);\nint get(int *a);\n");
    folder.write("add.c", "#include \"add.h\"\nvoid add(int *to, const Step *step) { *to += step->by; }\n");
    folder.write("get.c", "int get(int *a) {\n#pragma acc update self(a[5:1])\nreturn a[5]; }\n");
    let main = "#include \"add.h\"\nint main(void) { int a[9] = {0};\n#pragma acc enter data copyin(a)\n\
                #pragma acc parallel loop\nfor (int i = 0; i < 9; i++) { Step step = {i}; add(&a[i], &step); }\nreturn get(a); }\n";
    folder.write("main.c", main).cc("-ta=tesla -c add.c main.c", &[]).expect(0, "");
    folder.cc("-ta=tesla -fPIC -shared get.c -o libget.so", &[]).expect(0, "");
    folder.finish(folder.command("ar").args(["rc", "libadd.a", "add.o"]).output()).expect(0, "");
    folder.cc("main.o -L. -lget", &[]).expect(2, "device code calls `add`, but no file defines it");
    folder.cc("main.o -L. -ladd -lget -Wl,-rpath,$ORIGIN", &[]).expect(0, "");
    folder.check(&["./a.out"]).expect(5, "no findings in 1 launch");
}

#[test]
fn each_stage_writes_its_file() {
    let (folder, name) = (Folder::new(), "a b.c");
    folder.write(
        name,
        format!("\u{feff}{}", SAXPY.replace('\n', "\r\n").replace("loop red", "loop \\\r\n red").trim_end()),
    );
    assert!(folder.cc("-acc -E", &[name]).expect(0, "").stdout.contains("#pragma acc parallel loop"));
    folder.cc("-acc -ta=tesla:cc35,cuda5.5,keep -g -S -MD", &[name]).expect(0, "it is made for cc50");
    let read = |name| std::fs::read_to_string(folder.path(name)).unwrap();
    assert!(read("a b.s").contains("__kl_run") && read("a b.acc.ptx").contains(".target sm_50"));
    assert!(read("a b.d").starts_with("a\\ b.s: a\\ b.c"));
    folder.write("flags", "-ta=tesla,host\r\n'a b.c'").cc("@flags", &[]).expect(0, "");
    folder.start("").expect_values("4950");
    assert!(folder.cc("--version", &[]).expect(0, "").stdout.starts_with("kernlens "));
}
