//! Inputs, and what each target makes of them.

use super::{SAXPY, fixture};
use crate::harness::{Folder, KERNLENS};

fn supplied() -> Folder {
    let folder = Folder::new();
    for name in ["supplied.cl", "supplied.c", "supplied.sim"] {
        folder.write(name, std::fs::read(fixture(name)).unwrap());
    }
    folder
}

/// Links `k.o` with a C program, and returns what that prints.
#[cfg(target_arch = "x86_64")]
fn run_object(folder: &Folder, words: &str) -> String {
    folder.finish(folder.command("cc").args(["k.o", "-o", "program"]).args(words.split(' ')).output()).expect(0, "");
    folder.finish(folder.command(folder.path("program")).output()).expect(0, "").stdout.clone()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_objects_run_the_supplied_built_ins_at_each_level() {
    let folder = supplied();
    for level in ["-O0", "-O2", "-fast"] {
        folder.compile(&format!("supplied.cl -cl-std=CL2.0 -tp host {level} --format none -o k.o")).expect(0, "");
        assert_eq!(run_object(&folder, "supplied.c"), "0 420", "{level}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_objects_take_offsets_partial_groups_and_vectors_in_printf() {
    let folder = Folder::with_source(
        r#"kernel void k(int2 v) {
          int total = work_group_reduce_add((int)get_global_id(0));
          if (get_local_id(0) == 0) printf("%v2hld %d;", v, total);
        }"#,
    );
    folder.write(
        "main.c",
        "void k_launch(void **, long *);
        int main(void) { k_launch((void *[]){(int[]){7, -8}}, (long[]){1, 5, 1, 1, 3, 1, 1, 10, 0, 0}); }",
    );
    folder.compile("k.cl -cl-std=CL2.0 -o k.o").expect(0, "");
    assert_eq!(run_object(&folder, "main.c"), "7,-8 33;7,-8 27;");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_objects_run_with_32_bit_pointers() {
    let folder = supplied();
    folder.compile("supplied.cl -cl-std=CL2.0 -tp p7-32 -O1 --format none -o k.o").expect(0, "");
    assert_eq!(run_object(&folder, "supplied.c -m32 -lm"), "0 420");
    folder.write("k.cl", "struct pair { int a; long b; };\nkernel void k(global struct pair *p) { p->b = 1; }");
    folder.compile("k.cl -m32").expect(3, "`struct pair` on 32-bit x86");
    folder.compile("k.cl -m32 -ta=tesla").expect(0, "`-m32` has no effect on sm_80");
    folder.compile("k.cl -tp pentium4").expect(2, "too old");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_object_for_several_processors_picks_the_best_that_runs_here() {
    // Only a version with FMA keeps the low bit of the product. No processor that runs tests has FMA4 and XOP.
    let folder = Folder::with_source(r#"kernel void k(float x) { printf("%d", x * x - (1 + 0x1p-11f) != 0); }"#);
    folder.write(
        "main.c",
        "void k_launch(void **, long *);
        int main(void) { k_launch((void *[]){&(float){1 + 0x1p-12f}}, (long[]){1, 1, 1, 1, 1, 1, 1, 0, 0, 0}); }",
    );
    let has_fma = u8::from(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).to_string();
    for (processors, output) in [("k8,haswell", has_fma.as_str()), ("bulldozer,px", "0")] {
        folder.compile(&format!("k.cl -tp {processors} -o k.o")).expect(0, "");
        assert_eq!(run_object(&folder, "main.c"), output, "{processors}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_objects_trap_only_what_the_source_does() {
    let folder = Folder::with_source(
        "kernel void k(global float *a, float zero) { float x = a[get_global_id(0)]; a[get_global_id(0)] = x != zero ? 1 / x : 0; }",
    );
    folder.write(
        "main.c",
        r#"#include <signal.h>
        #include <unistd.h>
        void k_launch(void **, long *);
        static void trapped(int number) { _exit(write(1, " trapped", 8) != 8); }
        int main(void) {
          static float all[64], *a = all;
          signal(SIGFPE, trapped);
          for (float zero = 0; zero < 2; zero++) {
            k_launch((void *[]){&a, &zero}, (long[]){1, 64, 1, 1, 64, 1, 1, 0, 0, 0});
            if (write(1, "ran", 3) != 3) return 1;
          }
        }"#,
    );
    folder.compile("k.cl -Ktrap=fp -o k.o").expect(0, "");
    assert_eq!(run_object(&folder, "main.c"), "ran trapped");
}

#[test]
fn the_supplied_built_ins_leave_no_symbol_open_on_any_gpu() {
    let folder = supplied();
    folder.compile("supplied.cl -cl-std=CL2.0 -ta=tesla:cc90,radeon:gfx1100,gfx90a,spirv -o out").expect(0, "");
    assert!(!folder.read("out.sm_90.ptx").contains(".extern"));
    // The linker refuses open symbols.
    assert!(["out.gfx1100.hsaco", "out.gfx90a.hsaco"].iter().all(|name| folder.bytes(name).starts_with(b"\x7fELF")));
}

#[test]
fn portable_outputs_run_in_the_simulator() {
    let folder = Folder::with_source(
        "kernel void k(global int *a) {
          struct { int id, total; } own = {get_global_id(0)};
          a[own.id] = own.total + work_group_reduce_add(a[own.id]);
        }",
    );
    for (name, level) in [("k.spv", "-O0"), ("k.spv", "-O2"), ("k.klp", "")] {
        folder.compile(&format!("k.cl -cl-std=CL2.0 {level} -o {name}")).expect(0, "");
        folder.write("k.sim", format!("{name}\nk\n4 1 1\n2 1 1\n<size=16 int range=1:1:4 dump>"));
        folder.sim(&["k.sim"]).expect_values("3 3 7 7");
    }
}

#[test]
fn spirv_converts_integers_as_the_source_does() {
    let types = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
    let pairs = types.iter().flat_map(|from| types.map(|to| (from, to)));
    let calls = pairs.map(|(from, to)| format!("h = h * 31 + convert_{to}_sat(({from})x) + convert_{to}2_rte(({from}2)x).y + convert_{to}3_sat(({from}3)x).z;"));
    let source = format!(
        "kernel void k(global long *a) {{
          long x = a[get_global_id(0)];
          ulong h = convert_float((float)(char)x) + ldexp((float2)100, 3).y;
          {}
          a[get_global_id(0)] = h;
        }}",
        calls.collect::<String>()
    );
    let launch = "6 1 1\n1 1 1\n<size=48 dump> -1 200 -40000 3000000000 -9223372036854775807 9223372036854775807";
    let folder = Folder::with_kernel(&source, launch);
    folder.compile("k.cl -o k.spv").expect(0, "");
    folder.write("spirv.sim", format!("k.spv\nk\n{}", launch.replace("dump", "long dump")));
    folder.sim(&["spirv.sim"]).expect_values(&folder.sim(&["k.sim"]).values());
}

#[test]
fn files_as_people_save_them_compile_for_every_target() {
    let folder = Folder::new();
    let source =
        "\u{feff}constant int maß[2] = {1, 2};\r\n\r\nkernel void größe(global int *a) {\r\n  *a = maß[*a];\r\n}";
    let mut command = folder.write("my fïle.CL", source).command(KERNLENS);
    command.args(["compile", "my fïle.CL", "-ta=tesla,radeon,host,spirv", "-S"]);
    let run = folder.finish(command.output());
    run.expect(0, "on GPUs, the kernel `größe` is called `gr_C3_B6_C3_9Fe`");
    assert!(
        ["//", ";", "#"].iter().all(|start| run.stdout.contains(&format!("{start} my fïle.CL:4: *a = maß[*a];\n")))
    );
}

#[test]
fn build_options_are_taken_directly_and_in_one_string() {
    let folder = Folder::with_source(
        "#include <size.h>
        #if __OPENCL_C_VERSION__ != 200 || !defined(__FAST_RELAXED_MATH__)
        #error the options are lost
        #endif
        kernel void k(global int *a) { *a = SIZE * FACTOR; }",
    );
    folder.write("my headers/size.h", "#define SIZE 1001");
    let standard = "-cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -Werror -w \
        -cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt -cl-kernel-arg-info \
        -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-strict-aliasing -cl-fast-relaxed-math -D FACTOR=7";
    let direct: Vec<_> = standard.split(' ').chain(["-I", "my headers", "-cl-std=cl2"]).collect();
    let joined = format!("{standard} -I 'my headers' -cl-std=CL2.0");
    for words in [&direct[..], &["--build-options", &joined]] {
        let run =
            folder.finish(folder.command(KERNLENS).args(["compile", "k.cl", "-ta=tesla", "-S"]).args(words).output());
        assert!(run.expect(0, "").stdout.contains("7007"));
    }
}

#[test]
fn several_files_and_cpp_are_linked_for_every_target() {
    let folder = Folder::with_source("int twice(int);\nkernel void k(global int *a) { *a = twice(*a); }");
    folder.write(
        "twice.clcpp",
        "template <class T> T sum(T a) { return a + a; }\nextern \"C\" int twice(int x) { return sum(x); }",
    );
    let run = folder.compile("k.cl twice.clcpp -ta=tesla,radeon,host,spirv,klp -o out --report report.json");
    assert_eq!(run.expect(0, "").report["kernels"].as_array().unwrap().len(), 4);
    folder.write("k.sim", "out.klp.klp\nk\n1 1 1\n1 1 1\n<size=4 fill=21 dump>").sim(&["k.sim"]).expect_values("42");
    folder.compile("k.cl k.cl twice.clcpp -ta=tesla").expect(2, "more than one file");
}

#[test]
fn assembly_has_the_source_lines() {
    let folder = Folder::with_source(SAXPY);
    for target in ["-ta=tesla", "-ta=radeon", "-ta=spirv", "-tp=zen4"] {
        assert!(folder.compile(&format!("k.cl -S {target}")).stdout.contains("k.cl:3: y[i] += a * x[i];"), "{target}");
    }
}

#[test]
fn an_old_toolkit_gets_a_gpu_that_it_knows() {
    let folder = Folder::with_source(SAXPY);
    for (toolkit, gpu) in [("5.5", "sm_30"), ("7.0", "sm_50"), ("12.0", "sm_80")] {
        let run = folder.compile(&format!("k.cl -S -ta=nvidia,cuda{toolkit}"));
        assert!(run.expect(0, "").stdout.contains(&format!(".target {gpu}")), "{toolkit}");
    }
}

#[test]
fn masks_have_the_bits_of_a_full_sub_group_whatever_the_group_s_size() {
    let folder = Folder::with_source(
        "kernel void k(global int *a) { *a = 1001 * sub_group_ballot_bit_count((uint4)UINT_MAX); }",
    );
    assert!(folder.compile("k.cl -cl-std=CL2.0 -ta=tesla -S").expect(0, "").stdout.contains("32032"));
}

#[test]
fn line_numbers_are_kept_beside_a_large_stack_frame() {
    let folder = Folder::with_source("kernel void k(global int *a) { local int l[9000]; l[*a] = 1; *a = l[a[1]]; }");
    folder.compile("k.cl -g -tp haswell -o k.o").expect(0, "");
    let object = String::from_utf8_lossy(&folder.bytes("k.o")).into_owned();
    assert!(object.contains(".debug_line") && object.contains(".debug_info"));
}

#[test]
fn a_gpu_without_generic_pointers_says_so() {
    let folder = Folder::with_source("void set(int *p) { *p = 1; }\nkernel void k(global int *a) { set(a); }");
    folder.compile("k.cl -cl-std=CL2.0 -O0 -ta=radeon:tahiti").expect(3, "generic pointers on tahiti");
}

#[test]
fn ptx_for_cuda_reads_none_of_the_registers_that_only_opencl_fills() {
    let ids = "get_group_id(0) + get_global_offset(1) + get_num_groups(2) + get_work_dim()";
    let folder = Folder::with_source(&format!("kernel void k(global long *a) {{ a[get_global_id(0)] = {ids}; }}"));
    for level in ["-O0", "-fast"] {
        let ptx =
            |option| folder.compile(&format!("k.cl -S {level} -ta=tesla:cc90{option}")).expect(0, "").stdout.clone();
        assert!(ptx("").contains("%envreg"));
        assert!(!ptx(",cudadriver").contains("%envreg") && ptx(",cudadriver").contains("%nctaid.z"));
    }
}
