//! What cannot be compiled or run is refused, at its line.

use super::{SAXPY, has_nvidia_gpu};
use crate::harness::Folder;

const LOOP: &str = "for (int i = 0; i < n; i++) a[i] = 0;";

/// The directive is on line 3, and the code on line 4.
fn program(directive: &str, code: &str) -> String {
    format!("int elsewhere(int);\nvoid f(int n, int *a, long double *wide) {{\n#pragma acc {directive}\n{code}\n}}\n")
}

#[test]
fn a_bad_directive_is_an_error_at_its_line() {
    let folder = Folder::new();
    for (directive, code, status, message) in [
        ("paralel loop", LOOP, 2, "3: error: `#pragma acc paralel` is no OpenACC directive; did you mean `parallel`?"),
        ("parallel loop copyni(a[0:n])", LOOP, 2, "3: error: `copyni` is no clause of `parallel loop`"),
        ("parallel loop copy(a[0:n]", LOOP, 2, "3: error: the brackets of `copy` do not match"),
        ("parallel loop copy(b[0:n])", LOOP, 2, "3: error: use of undeclared identifier 'b'"),
        ("parallel loop copy(a[:])", LOOP, 2, "3: error: `a[:]` needs a length"),
        ("parallel loop seq gang", LOOP, 2, "3: error: `seq` and `gang` cannot stand together"),
        ("parallel loop", "a[0] = 1;", 2, "3: error: `parallel loop` must be followed by a `for` loop"),
        ("parallel loop collapse(2)", LOOP, 2, "4: error: `collapse` and `tile` need 2 tightly nested loops"),
        ("parallel loop default(none) copy(a[0:9])", LOOP, 2, "4: error: `n` is in no data clause"),
        ("loop", LOOP, 2, "3: error: `loop` stands outside"),
        (
            "parallel loop",
            "for (int i = 1; i < n; i *= 2) a[i] = 0;",
            2,
            "4: error: a parallel loop must have the form",
        ),
        ("parallel loop", "for (int i = 0; i < n; i++) if (a[i]) break;", 2, "4: error: a jump cannot leave"),
        ("data copy(n)", "return;", 2, "4: error: a jump cannot leave a `data` construct"),
        ("serial", "a[0] = elsewhere(n);", 2, "4: error: `elsewhere` is called on the device"),
        ("serial", "_Pragma(\"acc atomic\") a[0] = n;", 2, "4: error: this statement has none of the forms"),
        ("serial", "a[0] = *wide;", 3, "4: error: kernlens cannot offload the type `long double`"),
        ("parallel loop gang(dim:2)", LOOP, 3, "3: error: kernlens cannot offload `dim:`"),
        ("serial", "a[0] = ;", 2, "4:8: error: expected expression"),
    ] {
        folder
            .write("a.c", program(directive, code))
            .cc("-c -acc -ta=multicore a.c", &[])
            .expect(status, &format!("a.c:{message}"));
        assert!(!folder.path("a.o").exists());
    }
}

#[test]
fn a_pointer_without_a_range_gets_a_warning() {
    let folder = Folder::new();
    folder.write("a.c", program("data copy(a)", LOOP));
    folder.cc("-c -acc=multicore a.c", &[]).expect(0, "a.c:3: warning: `a` names only the pointer");
}

#[test]
fn a_region_runs_on_the_host_only_on_request_and_then_sees_the_devices_data() {
    let folder = Folder::new();
    let source = "int main(void) { int a[1] = {1};\n#pragma acc data copy(a)\n{\n#pragma acc serial\na[0] += 2;\n\
                  #pragma acc serial\na[0] *= 3.0L;\n#pragma acc serial\na[0] += 4;\n}\nreturn a[0]; }\n";
    folder.write("a.c", source).cc("-acc -ta=multicore a.c", &[]).expect(3, "with `-acc=hostfallback`");
    folder.cc("-acc=hostfallback -ta=multicore -Minfo=accel a.c", &[]).expect(0, "the region runs on the host");
    folder.check(&["./a.out"]).expect(13, "no findings in 2 launches");
    folder.write("a.f90", "program p\n  !$ACC parallel loop\nend\n").cc("-acc a.f90", &[]).expect(3, "a.f90:2: error");
}

#[test]
fn bad_command_lines_are_refused() {
    let folder = Folder::new();
    folder.write("a.c", SAXPY);
    for (flags, message) in [
        ("-acc", "no input files"),
        ("-Munrol a.c", "did you mean `-Munroll`?"),
        ("-ta=tesla:cc91 a.c", "`cc91` is no compute capability"),
        ("b.c", "cannot open `b.c`"),
        ("-c a.c a.c -o x.o", "several sources"),
        ("a.c -o", "`-o` needs a value"),
    ] {
        folder.cc(flags, &[]).expect(2, message);
    }
}

#[test]
fn a_program_says_what_it_lacks() {
    let folder = Folder::new();
    folder.write("a.c", SAXPY.replace("loop", "loop present(x)")).cc("-ta=tesla a.c", &[]).expect(0, "");
    folder.start("ACC_DEVICE_TYPE=multicore").expect(1, "in `main` at a.c:4: `x` is not present on the device");
    folder.start("ACC_DEVICE_TYPE=opencl ACC_DEVICE_NUM=99").expect(1, "there is no device 99");
    folder.start("ACC_DEVICE_TYPE=fpga").expect(1, "ACC_DEVICE_TYPE is `fpga`");
    if !has_nvidia_gpu() {
        folder.start("").expect(1, "no accelerator was found");
    }
}
