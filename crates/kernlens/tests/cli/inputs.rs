//! SPIR-V from compilers, LLVM bitcode and precompiled programs.

use crate::harness::{Folder, Run};
use crate::kernels::{cases, directive};
use crate::producers::Producer::{self, *};
use kernlens_front::{BuildOptions, Compiler, LLVM_VARIABLE, Source, precompiled};
use kernlens_ir::Module;

/// Runs the correct side of files in `tests/kernels` from a binary.
fn check_files(producer: Producer, options: &str, names: &str) {
    let (folder, mut faults) = (Folder::new(), Vec::new());
    for name in names.split_whitespace() {
        let source =
            std::fs::read_to_string(format!("{}/tests/kernels/{name}.cl", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let setting = |name| source.lines().find_map(|line| directive(line, name)).unwrap_or("");
        producer.compile(folder.write("k.cl", &source), &format!("{options} -DBUG=0 {}", setting("options")));
        for case in cases(&source) {
            folder.write("k.sim", format!("k.bin\n{}\n{}\n", case.kernel, case.launch));
            let run = folder.sim(&["k.sim"].into_iter().chain(setting("flags").split_whitespace()).collect::<Vec<_>>());
            if run.status != 0 || run.values() != case.output.join(" ") {
                faults.push(format!("`{}` of {name}.cl gives: {}\n{}", case.kernel, run.values(), run.stderr));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn spirv_from_the_translator_gives_what_its_source_does() {
    let names = "aliases async_copies bounds builtins collectives control_flow data enqueue generic_memory halves idioms packing
        pipes uninitialized";
    check_files(Translator, "-O0 -g", names);
    check_files(Translator, "-O2", "barriers enqueue images");
}

#[test]
fn spirv_from_the_back_end_gives_what_its_source_does() {
    check_files(BackEnd, "-O0", "barriers generic_memory idioms");
}

#[test]
fn optimised_and_older_bitcode_gives_what_its_source_does() {
    check_files(Bitcode, "-O2 -g", "halves images");
    check_files(OldBitcode, "-O0 -g", "aliases enqueue");
    check_files(OldBitcode, "-O2 -g", "async_copies builtins");
}

#[test]
fn sums_that_the_optimiser_closes_with_wide_integers_are_exact() {
    let folder = Folder::new();
    let source = "kernel void k(global ulong *out, ulong n) {
      ulong sum = 0, squares = 0;
      for (ulong i = 0; i < n; i++) sum += i, squares += i * i;
      out[0] = sum, out[1] = squares;
    }";
    let n = 6_000_000_000_u128;
    folder.write("k.sim", format!("k.bin\nk\n1 1 1\n1 1 1\n<size=16 ulong fill=0 dump>\n<size=8 ulong> {n}\n"));
    for producer in [Bitcode, OldBitcode] {
        producer.compile(folder.write("k.cl", source), "-O2");
        let sums = [n * (n - 1) / 2, (n - 1) * n * (2 * n - 1) / 6].map(|sum| (sum as u64).to_string());
        folder.sim(&["k.sim", "--timeout", "20"]).expect_values(&sums.join(" "));
    }
}

const ROWS: &str = "int pick(int column) {
  int rows[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
  return rows[0][column];
}
kernel void k(global int *out, int column) { *out = pick(column); }
";

fn run_rows(folder: &Folder, column: u32) -> Run {
    folder.write("k.sim", format!("k.bin\nk\n1 1 1\n1 1 1\n<size=4 int fill=0 dump>\n<size=4 int> {column}\n"));
    folder.sim(&["k.sim"])
}

#[test]
fn findings_in_binaries_have_lines_callers_and_names() {
    let folder = Folder::new();
    for producer in [Translator, Bitcode, OldBitcode] {
        producer.compile(folder.write("k.cl", ROWS), "-O0 -g");
        run_rows(&folder, 3).expect_values("4");
        let run = run_rows(&folder, 4);
        run.expect(1, "`rows").expect(1, "return rows[0][column];");
        assert_eq!(run.places(), [("out-of-bounds".to_owned(), vec![3, 5])], "{producer:?}");
    }
    BackEnd.compile(&folder, "-O0");
    run_rows(&folder, 4).expect(1, "`rows");
}

#[test]
fn atomics_between_groups_raise_no_alarm_however_they_are_spelled() {
    let legacy = "kernel void k(global int *n) { atomic_add(n, 2); atomic_cmpxchg(n, -1, 0); atomic_inc(n); }";
    let modern = "kernel void k(global atomic_int *n) {
      atomic_fetch_add(n, 3);
      if (atomic_load_explicit(n, memory_order_acquire, memory_scope_device) < 0) atomic_exchange(n, 0);
    }";
    let folder = Folder::new();
    folder.write("k.sim", "k.bin\nk\n8 1 1\n2 1 1\n<size=4 int fill=0 dump>\n");
    for producer in [BackEnd, Translator] {
        for (source, version) in [(legacy, "CL1.2"), (legacy, "CL2.0"), (modern, "CL2.0")] {
            producer.compile(folder.write("k.cl", source), &format!("-O0 -cl-std={version}"));
            folder.sim(&["k.sim"]).expect_values("24");
        }
    }
    let narrow = "kernel void k(global atomic_int *n) {
      atomic_fetch_add_explicit(n, 3, memory_order_relaxed, memory_scope_work_group);
    }";
    Translator.compile(folder.write("k.cl", narrow), "-O0 -cl-std=CL2.0");
    folder.sim(&["k.sim"]).expect(1, "scope is too narrow");
}

#[test]
fn damaged_bitcode_and_other_targets_are_refused() {
    let folder = Folder::new();
    let bitcode = Bitcode.compile(folder.write("k.cl", ROWS), "-O2");
    for length in [4, 40, bitcode.len() / 2] {
        run_rows(folder.write("k.bin", &bitcode[..length]), 0).expect(2, "the LLVM bitcode is invalid");
    }
    let mut damaged = bitcode.clone();
    damaged[40..bitcode.len() / 2].fill(0xa5);
    run_rows(folder.write("k.bin", damaged), 0).expect(2, "the LLVM bitcode is invalid");
    for target in ["spir", "x86_64-linux-gnu"] {
        Bitcode.compile(&folder, &format!("--target={target}"));
        run_rows(&folder, 0).expect(2, "compile it with `-target spir64`");
    }
}

#[test]
fn a_damaged_binary_is_known_by_its_extension() {
    let folder = Folder::new();
    for (name, message) in [("k.SPV", "magic number"), ("k.bc", "bitcode is invalid"), ("k.klp", "does not start as")] {
        folder.write(name, "not what it is called").write("k.sim", format!("{name}\nk\n1 1 1\n1 1 1\n"));
        folder.sim(&["k.sim"]).expect(2, message);
    }
}

fn build(bytes: impl Into<Vec<u8>>) -> Module {
    let compiler = Compiler { worker: crate::harness::KERNLENS.into(), cache: None };
    compiler.build(&Source::from_text("gone.cl", bytes.into()), &BuildOptions::default()).unwrap().module
}

#[test]
fn each_kind_of_input_links_with_the_others() {
    let shared = "static int own(void) { return OWN; } inline int twice(int x) { return 2 * x; }";
    let library =
        format!("#define OWN 1\n{shared} constant int base = 30; int pick(int x) {{ return twice(x) + own(); }}");
    let user = "static int own(void) { return 100; } extern constant int base; int pick(int);
        kernel void k(global int *out, int x) { *out = base + pick(x) + own(); }";
    let folder = Folder::new();
    for producer in [BackEnd, Translator, Bitcode] {
        let user = build(producer.compile(folder.write("k.cl", user), "-O0"));
        let linked = kernlens_ir::link([&user, &build(library.clone())]).unwrap();
        run_rows(folder.write("k.bin", precompiled::write(&linked)), 3).expect_values("137");
        assert!(kernlens_ir::link([&user, &user]).unwrap_err().to_string().contains("more than once"));
    }
    let inlining = build(format!("#define OWN 1\n{shared}"));
    kernlens_ir::link([&inlining, &build(library)]).unwrap();
}

fn without_llvm(folder: &Folder) -> Run {
    folder.finish(folder.sim_command(&["k.sim"]).env(LLVM_VARIABLE, folder.path("nowhere")).output())
}

#[test]
fn precompiled_programs_and_spirv_need_no_llvm() {
    let folder = Folder::new();
    folder.write("k.bin", precompiled::write(&build(ROWS)));
    run_rows(&folder, 4);
    without_llvm(&folder).expect(1, "return rows[0][column];");
    run_rows(&folder, 2);
    without_llvm(&folder).expect_values("3");
    Translator.compile(folder.write("k.cl", ROWS), "-O2");
    without_llvm(&folder).expect_values("3");
    Bitcode.compile(&folder, "-O2");
    assert!(without_llvm(&folder).stderr.contains("clang 22 was not found"));
}

#[test]
fn damaged_and_newer_precompiled_programs_are_refused() {
    let (folder, mut bytes) = (Folder::new(), precompiled::write(&build(ROWS)));
    run_rows(folder.write("k.bin", &bytes[..bytes.len() - 1]), 0).expect(2, "is truncated");
    bytes[100] ^= 1;
    run_rows(folder.write("k.bin", &bytes), 0).expect(2, "is damaged");
    bytes[8] = 200;
    run_rows(folder.write("k.bin", &bytes), 0).expect(2, "needs a newer kernlens");
}

/// The file was written by the first release, and must never be replaced. It holds its own source.
#[test]
fn a_precompiled_program_of_version_1_still_runs_and_reports() {
    let folder = Folder::new();
    let run = |index: u32| {
        let handles = "<image=1x1 format=RG:UNSIGNED_INT8> 10 20\n<sampler=clamp>\n<pipe=2>";
        folder.write("k.sim", format!("k.klp\nk\n2 1 1\n2 1 1\n<size=16 fill=0 dump>\n<size=4> {index}\n{handles}\n"));
        without_llvm(folder.write("k.klp", include_bytes!("../fixtures/version-1.klp")))
    };
    run(1).expect_values("1 5 24 34 22");
    run(2).expect(1, "out-of-bounds").expect(1, "return record.item[index];");
}
