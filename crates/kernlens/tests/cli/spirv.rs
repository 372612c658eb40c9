//! The SPIR-V reader, on what compilers do not write and on damaged modules.

use crate::harness::{Folder, Run};
use crate::producers::{Producer, assemble};
use kernlens_engine::Program;
use kernlens_front::{BuildError, precompiled, spirv};

/// The kernel `k`, with one parameter `%out` that points at `int`s. `put A B...` stores values there in turn.
fn module(decorations: &str, declarations: &str, body: &str) -> String {
    let numbers: String = (-9..=64)
        .map(|n: i32| format!("%c{} = OpConstant %int {}\n", n.to_string().replace('-', "m"), n as u32))
        .collect();
    let mut next = 0..;
    let mut put = |value: &str| {
        let n = next.next().unwrap();
        format!("%at{n} = OpPtrAccessChain %ints %out %c{n}\nOpStore %at{n} %{value}\n")
    };
    let body: String = body
        .lines()
        .map(|line| match line.trim().strip_prefix("put ") {
            Some(values) => values.split(' ').map(&mut put).collect(),
            None => format!("{line}\n"),
        })
        .collect();
    format!(
        "OpCapability Kernel
        %std = OpExtInstImport \"OpenCL.std\"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\"
        {decorations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %char = OpTypeInt 8 0
        %int = OpTypeInt 32 0
        %long = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %int2 = OpTypeVector %int 2
        %pair = OpTypeStruct %int %int
        %ints = OpTypePointer CrossWorkgroup %int
        %kernel = OpTypeFunction %void %ints
        {numbers}
        {declarations}
        %k = OpFunction %void None %kernel
        %out = OpFunctionParameter %ints
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"
    )
}

fn run_binary(binary: &[u8], count: usize) -> Run {
    let launch = format!("k.bin\nk\n1 1 1\n1 1 1\n<size={} int fill=0 dump>\n", 4 * count);
    Folder::new().write("k.bin", binary).write("k.sim", launch).sim(&["k.sim"])
}

#[track_caller]
fn expect(text: &str, values: &str) {
    run_binary(&assemble(&Folder::new(), text), values.split(' ').count()).expect_values(values);
}

fn arithmetic() -> String {
    module(
        "OpDecorate %up FPRoundingMode RTP
        OpDecorate %group SaturatedConversion
        %group = OpDecorationGroup
        OpGroupDecorate %group %clamped",
        "%f1 = OpConstant %float -7.25
        %f2 = OpConstant %float 3
        %big = OpConstant %float 1000",
        "%mod = OpSMod %int %cm7 %c3
        %rem = OpSRem %int %cm7 %c3
        %fmod = OpFMod %float %f1 %f2
        %up = OpConvertFToS %int %fmod
        %clamped = OpConvertFToS %char %big
        %wide = OpUConvert %int %clamped
        %unsigned = OpSatConvertSToU %int %cm3
        %sum = OpIAddCarry %pair %cm1 %c3
        %low = OpCompositeExtract %int %sum 0
        %carry = OpCompositeExtract %int %sum 1
        %difference = OpISubBorrow %pair %c1 %c3
        %borrow = OpCompositeExtract %int %difference 1
        %product = OpSMulExtended %pair %cm2 %c3
        %high = OpCompositeExtract %int %product 1
        %field = OpBitFieldSExtract %int %c12 %c2 %c2
        %dot = OpSDot %int %cm1 %c3 PackedVectorFormat4x8Bit
        %least = OpExtInst %int %std u_min %cm1 %c5
        put mod rem up wide unsigned low carry borrow high field dot least",
    )
}

#[test]
fn arithmetic_that_opencl_c_has_no_operator_for() {
    expect(&arithmetic(), "2 -1 2 127 0 2 1 1 -1 -1 -3 5");
}

fn composites() -> String {
    module(
        "OpDecorate %packed CPacked",
        "%nested = OpTypeStruct %pair %int2
        %packed = OpTypeStruct %char %int
        %packeds = OpTypePointer CrossWorkgroup %packed
        %c100 = OpConstant %int 100
        %long_array = OpTypeArray %int %c100
        %long_arrays = OpTypePointer Function %long_array
        %private = OpTypePointer Function %int
        %zeros = OpConstantNull %long_array
        %none = OpConstantNull %nested
        %huge = OpConstant %long 4294967297
        %swapper = OpTypeFunction %pair %pair
        %swap = OpFunction %pair None %swapper
        %given = OpFunctionParameter %pair
        %only = OpLabel
        %first = OpCompositeExtract %int %given 0
        %second = OpCompositeExtract %int %given 1
        %made = OpCompositeConstruct %pair %second %first
        OpReturnValue %made
        OpFunctionEnd",
        "%table = OpVariable %long_arrays Function %zeros
        %one = OpCompositeInsert %nested %c7 %none 0 1
        %two = OpCompositeInsert %nested %c9 %one 1 1
        OpSwitch %huge %join 1 %join 4294967297 %chosen
        %chosen = OpLabel
        OpBranch %join
        %join = OpLabel
        %whole = OpPhi %nested %none %start %two %chosen
        %inner = OpCompositeExtract %pair %whole 0
        %swapped = OpFunctionCall %pair %swap %inner
        %a = OpCompositeExtract %int %swapped 0
        %b = OpCompositeExtract %int %whole 1 1
        %cell = OpAccessChain %private %table %c64
        %zero = OpLoad %int %cell
        put a b zero
        %records = OpBitcast %packeds %out
        %member = OpPtrAccessChain %ints %records %c3 %c1
        OpStore %member %c5
        %second_record = OpPtrAccessChain %ints %records %c4 %c1
        OpStore %second_record %c1",
    )
}

#[test]
fn composites_pass_through_phis_calls_and_packed_memory() {
    expect(&composites(), "7 9 0 0 5 256 0");
}

fn specialisable() -> String {
    module(
        "OpDecorate %length SpecId 7
        OpDecorate %negates SpecId 9",
        "%length = OpSpecConstant %int 2
        %negates = OpSpecConstantFalse %bool
        %doubled = OpSpecConstantOp %int IMul %length %c2
        %negated = OpSpecConstantOp %int SNegate %doubled
        %picked = OpSpecConstantOp %int Select %negates %negated %doubled
        %row = OpTypeArray %int %doubled
        %rows = OpTypePointer CrossWorkgroup %row
        %pairs = OpTypePointer CrossWorkgroup %pair
        %initial = OpSpecConstantComposite %pair %c1 %picked
        %variable = OpVariable %pairs CrossWorkgroup %initial
        %member = OpSpecConstantOp %ints InBoundsAccessChain %variable %c1",
        "%held = OpLoad %int %member
        %as_rows = OpBitcast %rows %out
        %next = OpPtrAccessChain %ints %as_rows %c1 %c0
        %distance = OpPtrDiff %int %next %out
        put held distance",
    )
}

#[test]
fn specialisation_reaches_initialisers_and_the_lengths_of_arrays() {
    let binary = assemble(&Folder::new(), &specialisable());
    assert_eq!(Vec::from_iter(spirv::spec_constants(&binary).unwrap()), [(7, 4), (9, 1)]);
    run_binary(&binary, 2).expect_values("4 4");
    let specialised = spirv::read(&binary, &[(7, 5), (9, 1)].into()).unwrap();
    run_binary(&precompiled::write(&specialised), 2).expect_values("-10 10");
}

#[test]
fn both_byte_orders_and_all_versions_are_read() {
    let mut binary = assemble(&Folder::new(), &module("", "", "put c42"));
    for minor in 0..=6 {
        binary[5] = minor;
        run_binary(&binary, 1).expect_values("42");
    }
    run_binary(&binary.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<_>>(), 1)
        .expect_values("42");
    binary[5] = 7;
    run_binary(&binary, 1).expect(2, "at word 1: its version is 1.7");
}

#[test]
fn linkage_names_and_execution_modes_are_kept() {
    let text = module(
        "OpExecutionMode %k LocalSize 4 2 1
        OpDecorate %elsewhere LinkageAttributes \"elsewhere\" Import
        OpDecorate %counter LinkageAttributes \"counter\" Export",
        "%counter = OpVariable %ints CrossWorkgroup %c3
        %elsewhere = OpFunction %void None %kernel
        %unused = OpFunctionParameter %ints
        OpFunctionEnd",
        "%nothing = OpFunctionCall %void %elsewhere %counter",
    );
    let binary = assemble(&Folder::new(), &text);
    let module = spirv::read(&binary, &Default::default()).unwrap();
    assert_eq!(module.kernel("k").unwrap().required_group, Some([4, 2, 1]));
    assert!(module.globals.values().any(|global| &*global.variable.name == "counter" && global.is_defined));
    run_binary(&binary, 1).expect(2, "`elsewhere` is called but never defined");
}

#[test]
fn an_overflow_that_a_decoration_rules_out_is_found_at_its_line() {
    let text = module(
        "%file = OpString \"gone.cl\"
        OpSource OpenCL_C 102000 %file \"// first\n  most + 1\n\"
        OpDecorate %sum NoSignedWrap",
        "%most = OpConstant %int 2147483647",
        "OpLine %file 2 8
        %sum = OpIAdd %int %most %c1
        put sum",
    );
    let run = run_binary(&assemble(&Folder::new(), &text), 1);
    assert_eq!(run.expect(1, "most + 1").places(), [("signed-overflow".to_owned(), vec![2])]);
}

#[test]
fn non_semantic_debug_information_gives_names_lines_and_inlined_calls() {
    let text = module(
        "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
        %file = OpString \"gone.cl\"
        %k_name = OpString \"k\"
        %helper_name = OpString \"helper\"
        %cells_name = OpString \"cells\"",
        "%row = OpTypeArray %int %c2
        %rows = OpTypePointer Function %row
        %private = OpTypePointer Function %int
        %none = OpExtInst %void %debug DebugInfoNone
        %source = OpExtInst %void %debug DebugSource %file
        %number = OpExtInst %void %debug DebugTypeBasic %k_name %c32 %c4 %c0
        %array = OpExtInst %void %debug DebugTypeArray %number %c2
        %outer = OpExtInst %void %debug DebugFunction %k_name %none %source %c10 %c1 %none %k_name %c0 %c10
        %inner = OpExtInst %void %debug DebugFunction %helper_name %none %source %c1 %c1 %none %k_name %c0 %c1
        %cells = OpExtInst %void %debug DebugLocalVariable %cells_name %array %source %c11 %c1 %outer %c0
        %call = OpExtInst %void %debug DebugInlinedAt %c12 %outer",
        "%table = OpVariable %rows Function
        %d1 = OpExtInst %void %debug DebugFunctionDefinition %outer %k
        %d2 = OpExtInst %void %debug DebugDeclare %cells %table %none
        %d3 = OpExtInst %void %debug DebugScope %inner %call
        %d4 = OpExtInst %void %debug DebugLine %source %c3 %c3 %c5 %c9
        %cell = OpAccessChain %private %table %c2
        OpStore %cell %c1",
    );
    let run = run_binary(&assemble(&Folder::new(), &text), 1);
    assert_eq!(run.expect(1, "`cells[2]`").places(), [("out-of-bounds".to_owned(), vec![3, 12])]);
}

#[test]
fn a_scope_and_an_order_that_are_computed_count_as_much_as_constant_ones() {
    let run = |scope: &str| {
        let body = format!(
            "%scope = OpIAdd %int %{scope} %c0
            %order = OpIAdd %int %c8 %c8
            %old = OpAtomicIAdd %int %out %scope %order %c3"
        );
        let folder = Folder::new();
        assemble(&folder, &module("", "", &body));
        folder.write("k.sim", "k.bin\nk\n2 1 1\n1 1 1\n<size=4 int fill=0 dump>\n").sim(&["k.sim"])
    };
    run("c1").expect_values("6");
    run("c2").expect(1, "scope is too narrow");
}

#[test]
fn wrong_modules_are_told_from_those_we_cannot_run() {
    let refusal = |text: &str| run_binary(&assemble(&Folder::new(), text), 1);
    let right = module("", "", "put c1");
    refusal(&module("", "", "%x = OpFAdd %int %c1 %c2")).expect(2, "(OpFAdd): its operands and result");
    refusal(&module("", "", "put later\n%later = OpIAdd %int %c1 %c1")).expect(2, "(OpStore): %");
    refusal(&module("", "", "OpBranch %c1\n%next = OpLabel")).expect(2, "is no block");
    refusal(&module("", "", "%x = OpFunctionCall %void %k %out")).expect(2, "recursion");
    refusal(&right.replace("Physical64", "Physical32")).expect(2, "compile it for `spirv64`");
    refusal(&right.replace("EntryPoint Kernel", "EntryPoint Fragment")).expect(2, "not an OpenCL kernel");
    refusal(&module("", "", "%x = OpReadClockKHR %long %c1")).expect(3, "OpReadClockKHR");
}

#[test]
fn deep_nesting_and_huge_constants_are_refused() {
    let doubling = |depth: usize| -> String {
        let level =
            |n| format!("%t{n} = OpTypeArray %t{0} %c2\n%v{n} = OpConstantComposite %t{n} %v{0} %v{0}\n", n - 1);
        format!(
            "%t0 = OpTypeStruct %long\n%l = OpConstant %long 1\n%v0 = OpConstantComposite %t0 %l\n{}",
            (1..=depth).map(level).collect::<String>()
        )
    };
    let variable = "%p = OpTypePointer CrossWorkgroup %t40\n%g = OpVariable %p CrossWorkgroup %v40";
    let huge = module("", &(doubling(40) + variable), "");
    run_binary(&assemble(&Folder::new(), &huge), 1).expect(2, "limit of");
    let nested: String = (1..300).map(|n| format!("%t{n} = OpTypeStruct %t{}\n", n - 1)).collect();
    run_binary(&assemble(&Folder::new(), &module("", &(doubling(0) + &nested), "")), 1).expect(2, "limit of 255");
}

const VARIED_KERNEL: &str = "
typedef struct { int item[3]; float3 at; } Record;
constant int table[3] = {1, 2, 3};
Record changed(Record record) { record.item[1] = 2; return record; }
kernel void k(global int *out, Record record, read_only image2d_t image, global half *halves, write_only pipe int queue) {
  local int tile[4][4];
  int i = get_global_id(0);
  tile[i][1] = table[i] + work_group_reduce_max(i);
  barrier(CLK_LOCAL_MEM_FENCE);
  switch (i) { case 1: atomic_cmpxchg(out, 1, changed(record).item[i]); case 2: write_pipe(queue, &i); }
  vstore_half_rtz(read_imagei(image, (int2)(i, 0)).y + sin(record.at.z), 0, halves);
  event_t event = async_work_group_copy(&tile[0][0], out, 4, 0);
  wait_group_events(1, &event);
  enqueue_kernel(get_default_queue(), 0, ndrange_1D(i), ^{ printf(\"%d\", i); });
}";

/// Changes a few words, to values that are likely to get past the first checks.
fn mutate(binary: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut words: Vec<_> = binary.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    for _ in 0..random.usize(1..3) {
        let (place, other) = (random.usize(5..words.len()), words[random.usize(5..words.len())]);
        match random.u8(..8) {
            0 => words[place] ^= 1 << random.u8(..32),
            1 => words[place] = [0, 1, u32::MAX, 1 << 31][random.usize(..4)],
            2 => words[place] = words[place] & !0xffff | random.u32(..404),
            3 => words.copy_within(place.., place - 1),
            4 => words[place] = words[place].wrapping_add_signed(random.i32(-4..5)),
            _ => words[place] = words[place] & !0xffff | other & 0xffff,
        }
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn damaged_modules_are_read_or_refused_with_a_place() {
    let samples = std::env::var("KERNLENS_SAMPLES").map_or(300, |samples| samples.parse().unwrap());
    let folder = Folder::new();
    folder.write("k.cl", VARIED_KERNEL);
    let compiled =
        ["-O0 -g", "-O2"].map(|options| Producer::Translator.compile(&folder, &format!("-cl-std=CL2.0 {options}")));
    let assembled = [arithmetic(), composites(), specialisable()].map(|text| assemble(&folder, &text));
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for binary in compiled.iter().chain(&assembled) {
        spirv::read(binary, &Default::default()).unwrap();
        for _ in 0..samples / 10 {
            let error = spirv::read(&binary[..random.usize(..binary.len())], &Default::default()).unwrap_err();
            assert!(error.to_string().contains("truncated"), "{error}");
        }
        for _ in 0..samples {
            match spirv::read(&mutate(binary, &mut random), &Default::default()) {
                Ok(module) => {
                    let program = Program::new(module);
                    accepted += program.module.kernels.iter().filter(|kernel| program.prepare(kernel).is_ok()).count();
                }
                Err(error @ (BuildError::Invalid(_) | BuildError::Unsupported(_))) => {
                    assert!(["at word", "recursion"].iter().any(|part| error.to_string().contains(part)), "{error}");
                }
                Err(error) => panic!("{error}"),
            }
        }
    }
    assert!(accepted > samples / 10, "the changes do not reach the lowering");
}
