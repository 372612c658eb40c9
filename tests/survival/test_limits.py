"""Input just past each row of docs/limits.md, under a cap on memory and processor time."""

import os
import re
import struct
from dataclasses import dataclass, field

import pytest
from harness import CHECKOUT, Folder

CAP = "ulimit -v $((4 << 20)) -t 30"
SIM = "kernlens sim k.sim"
MALI = "kernlens compile --core Mali-G76"


@dataclass
class Case:
    line: str
    words: str
    # A number is the size of a file of zeros.
    files: dict[str, str | bytes | int] = field(default_factory=dict)
    status: int = 2


def launch(
    source: str, words: str, rest: str = "1 1 1 1 1 1 <size=4 fill=1>", line: str = SIM, status: int = 2
) -> Case:
    return Case(line, words, {"k.cl": source, "k.sim": f"k.cl k {rest}"}, status)


def kernel(body: str, before: str = "", parameters: str = "global int *a") -> str:
    return f"{before}\nkernel void k({parameters}) {{ {body} }}\n"


def shader(body: str, words: str, before: str = "", line: str = f"{MALI} k.frag") -> Case:
    text = f"#version 310 es\n{before}\nin highp float x; out highp float o;\nvoid main() {{ {body} }}\n"
    return Case(line, words, {"k.frag": text})


def region(body: str, words: str) -> Case:
    text = f"void f(int *a, int x) {{\n#pragma acc parallel loop copy(a[0:9])\nfor (int i = 0; i < 9; i++) {body}\n}}"
    return Case("kernlens cc -acc -c k.c", words, {"k.c": text})


def spirv(words: str, types: str, decorations: str = "", body: str = "", status: int = 2) -> Case:
    text = f"""OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k"
        {decorations} %void = OpTypeVoid %t0 = OpTypeInt 32 0 %v0 = OpConstant %t0 2 {types}
        %f = OpTypeFunction %void %k = OpFunction %void None %f %start = OpLabel {body} OpReturn OpFunctionEnd"""
    files: dict[str, str | bytes | int] = {"k.spvasm": text, "k.sim": "k.spv k 1 1 1 1 1 1"}
    return Case(f"spirv-as k.spvasm -o k.spv && {SIM}", words, files, status)


def doubled_arrays(depth: int) -> str:
    level = " %t{1} = OpTypeArray %t{0} %v0 %v{1} = OpConstantComposite %t{1} %v{0} %v{0}"
    return "".join(level.format(n, n + 1) for n in range(depth))


def doubled_macros(first: str) -> str:
    return f"#define M0 {first}\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))


def doubled_calls(first: str, depth: int) -> str:
    level = "void f{1}(global int *a) {{ f{0}(a); f{0}(a + 1); }}\n"
    return f"void f0(global int *a) {{ {first} }}\n" + "".join(level.format(n, n + 1) for n in range(depth))


def oversized(limit_mib: int, *lines: str) -> list[Case]:
    """Each line reads `big`, as a plain file and, for the first, also as an endless one."""
    files: dict[str, str | bytes | int] = {
        "big": (limit_mib << 20) + 1,
        "k.cl": kernel(""),
        "k.sim": "k.cl k 1 1 1 1 1 1 <null>",
    }
    lines = (*lines, lines[0].replace("big", "/dev/zero"))
    return [Case(line, f"limit of {limit_mib} MiB", files) for line in lines]


def debugged(command: str, words: str) -> Case:
    source = kernel("a[0] = t[0];", "global int t[262145];")
    return launch(source, words, line=f"printf '{command}\\ncontinue' | {CL2} -i 1>&2", status=0)


EMPTY = kernel("")
CL2 = f"{SIM} --build-options -cl-std=CL2.0"
HURRIED = "KERNLENS_COMPILE_SECONDS=1"
NPY = (
    b"\x93NUMPY\x01\x00"
    + struct.pack("<H", 4150)
    + b"{'descr': '<i4', 'fortran_order': False, 'shape': (1,)}".ljust(4149)
    + b"\n1234"
)
ENQUEUE = """int failure = 0;
    for (int i = 0; i <= 1 << 20 && !failure; i++) failure = enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{});
    printf("%s", failure == CLK_ENQUEUE_FAILURE ? "refused" : "taken");"""

CASES = {
    "Work-items in a group": [
        launch(EMPTY, "limit of 1024", "1025 1 1 1025 1 1 <null>"),
        launch(EMPTY, "limit of 1024", line="kernlens check k.cl --local 1025"),
        launch(EMPTY, "8192", line=f"{SIM} --max-wgsize 8193"),
    ],
    "Work-items in a launch": [
        launch(EMPTY, "limit of 2^36", f"{2**36 + 1} 1 1 1 1 1 <null>"),
        launch(EMPTY, "limit of 2^36", line=f"kernlens check k.cl --global {2**37}"),
    ],
    "Global memory of a launch": [
        launch(EMPTY, "over the limit", f"1 1 1 1 1 1 <size={2**34 + 4} fill=1>"),
        launch(EMPTY, "over the limit", line=f"kernlens check k.cl --arg 'a[{2**33}]'"),
        launch(kernel("a[0] = t[a[0]];", "constant int t[1L << 33] = {1};"), "global memory"),
    ],
    "Local memory of a group": [launch(kernel("local int t[65537]; t[a[0]] = 1;"), "local memory")],
    "Private memory": [
        launch(kernel("int t[(1 << 24) + 1]; t[a[0]] = 1;"), "private memory"),
        launch(kernel("int t[1 << 20]; t[a[0]] = 1;"), "private memory", "512 1 1 512 1 1 <size=4 fill=1>"),
    ],
    "An image": [
        launch(kernel("", "", "image2d_t a"), "limit of 65536", "1 1 1 1 1 1 <image=65537x1 format=R:FLOAT fill=0>")
    ],
    "A pipe": [launch(kernel("", "", "pipe int a"), "packets", f"1 1 1 1 1 1 <pipe={2**30 + 1}>", CL2)],
    "Kernels, markers and events that a launch and its descendants enqueue": [
        launch(kernel(ENQUEUE), "refused", line=f"{CL2} 1>&2", status=0)
    ],
    "Work-items that wait for groups that have not started": [
        launch(
            kernel("if (get_global_id(0) == get_global_size(0) - 1) atomic_inc(a); while (!atomic_or(a, 0)) {}"),
            "error[deadlock]",
            f"{2**21} 1 1 1024 1 1 <size=4 fill=0>",
            status=1,
        )
    ],
    "`printf` text of a launch": [
        launch(
            kernel('for (int i = 0; i < 99999; i++) printf("%16000d", i);'),
            "limit of 256 MiB",
            line=f"{SIM} >/dev/null",
        )
    ],
    "Width or precision in `printf`": [
        launch(kernel('printf("gave %d", printf("%16385d", 1));'), "gave -1", line=f"{SIM} 1>&2", status=0)
    ],
    "Steps of a launch that `check` makes up": [
        launch(kernel("for (uint i = 0; i != 1; i += 2) *a = i;"), "10000000 steps", line="kernlens check k.cl")
    ],
    "Threads": [launch(EMPTY, "1024", line=f"{SIM} --num-threads 1025")],
    "A source, header, shader or binary": [
        *oversized(
            64, "kernlens check big", "kernlens compile big", "malioc --fragment big", "malioc --fragment - <big"
        ),
        launch(kernel("", '#include "/dev/zero"'), "limit of 64 MiB"),
    ],
    "A `.sim` file": oversized(512, "kernlens sim big", "kernlens profile big"),
    "The header of a `.npy` file": [
        Case(SIM, "limit of 4 KiB", {"k.cl": EMPTY, "k.sim": "k.cl k 1 1 1 1 1 1 <file=a.npy>", "a.npy": NPY})
    ],
    "Suppressions, or a response file of `cc`": oversized(64, f"{SIM} --suppressions big", "kernlens cc @big"),
    "A report, baseline or `-Mpfi` profile that is read": oversized(
        1024,
        "kernlens merge big",
        "kernlens profile k.sim --baseline big",
        "kernlens compile k.cl --baseline big",
        "malioc k.cl --baseline big",
        f"{SIM} -Mpfi=file:big",
    ),
    "Time that clang or glslang takes to read a kernel or shader": [
        launch(kernel("M60", doubled_macros("")), "limit of 1 s", line=f"{HURRIED} {SIM}"),
        shader("M60", "limit of 1 s", doubled_macros(""), f"{HURRIED} {MALI} k.frag"),
    ],
    "Memory that they take for it": [
        launch(kernel("a[0] = t[a[0]];", "constant int t[] = {1, [2000000000] = 2};"), "its limit is 8192 MiB"),
        launch(kernel("M60", doubled_macros("a[0]++;")), "its limit is 99 MiB", line=f"KERNLENS_COMPILE_MIB=99 {SIM}"),
    ],
    "Nested brackets in a kernel": [
        launch(kernel(f"a[0] = {'(' * 1025}1{')' * 1025};"), "maximum of 1024"),
        launch(kernel("{" * 1025 + "}" * 1025), "maximum of 1024", line="kernlens compile k.cl"),
    ],
    "Chains of operators or of `else if` in a kernel": [
        launch(kernel(f"a[0] = {'1 + a[0] + ' * 100_000}1;"), "limit on nesting"),
        launch(kernel(f"a[0] = {'~' * 100_000}1;"), "limit on nesting", line="kernlens check k.cl"),
    ],
    "Nested `#include`": [
        launch('#include "k.cl"', "nested too deeply"),
        shader("", "more than 32 deep", '#include "loop.h"', f"echo '#include \"loop.h\"' >loop.h; {MALI} k.frag"),
    ],
    "An expression in a shader": [
        shader(f"o = {'x + ' * 10_000}x;", "k.frag:4: error: this expression passes the limit")
    ],
    "Nested brackets in a shader": [shader("{" * 20_000 + "}" * 20_000, "limit on nesting")],
    "Nested parts of a statement, in a file that `cc` translates": [
        region(f"a[i] = {'x + ' * 4096}x;", "limit of 4096"),
        region(f"a[i] = {'~' * 100_000}x;", "limit on nesting"),
    ],
    "Nested response files": [Case("kernlens cc @loop", "limit of 8", {"loop": "@loop"})],
    "Variables of a kernel that stay in memory": [
        spirv(
            "524287",
            "%p = OpTypePointer Function %t0",
            body="".join(f" %x{n} = OpVariable %p Function" for n in range(1 << 19))
            + "".join(f" %a{n} = OpConvertPtrToU %t0 %x{n}" for n in range(1 << 19)),
        )
    ],
    "A kernel or shader for a Mali estimate, with its calls inlined": [
        launch(kernel("f40(a);", doubled_calls("*a += 1;", 40)), "limit of 1000000", line=f"{MALI} k.cl")
    ],
    "Nested types in SPIR-V": [spirv("limit of 255", "".join(f" %t{n + 1} = OpTypeStruct %t{n}" for n in range(256)))],
    "A type in SPIR-V": [spirv("limit of 256 TiB", doubled_arrays(47))],
    "Decorations of one id": [spirv("limit of 256", "", "OpDecorate %v0 Constant " * 257)],
    "Initialisers of all variables, without the zeros at their ends": [
        spirv(
            "limit of 64 MiB",
            doubled_arrays(25) + " %p = OpTypePointer CrossWorkgroup %t25 %g = OpVariable %p CrossWorkgroup %v25",
        )
    ],
    "Parts of a composite that is one value": [
        spirv("more than 4096 parts", doubled_arrays(13), body="%x = OpCopyObject %t13 %v13", status=3)
    ],
    "An expression in the debugger": [debugged("print " + "1 + " * 100 + "1", "limit of 200 tokens")],
    "A watched object": [debugged("watch t", "limit of 1 MiB")],
    "A message to `kernlens dap`": [
        Case("kernlens dap <message 1>&2", "up to 67108864", {"message": "Content-Length: 99999999999\r\n\r\n{}"}, 0)
    ],
}
SLOW_ROWS = ("Variables of a kernel", "Kernels, markers")


def test_every_row_has_a_case() -> None:
    rows = [
        line.split(" | ")[0][2:]
        for line in (CHECKOUT / "docs/limits.md").read_text().splitlines()
        if re.match(r"\| [^*]", line)
    ]
    assert sorted(rows[1:]) == sorted(CASES)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=f"{row} {n}", marks=[pytest.mark.slow] * row.startswith(SLOW_ROWS))
        for row, cases in CASES.items()
        for n, case in enumerate(cases, 1)
    ],
)
def test_input_past_a_limit_is_refused(folder: Folder, case: Case) -> None:
    for name, contents in case.files.items():
        folder.write(name, "" if isinstance(contents, int) else contents)
        if isinstance(contents, int):
            os.truncate(folder.path / name, contents)
    assert "internal error" not in folder.run(f"{CAP}; {case.line}").expect(case.status, case.words).stderr


@pytest.mark.parametrize(
    "body",
    [
        f"a[0] = {'(' * 1000}a[0]{')' * 1000} + 10000;",
        f"int x = a[0]; a[0] = {'x + ' * 10_000}x;",
        "".join(f"if (a[0] == {-n}) a[0] = 0; else " for n in range(2000)) + "a[0] = 10001;",
    ],
    ids=["brackets", "operators", "else if"],
)
def test_nesting_within_the_limits_runs(folder: Folder, body: str) -> None:
    folder.write("k.cl", kernel(body))
    folder.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=1 dump>")
    assert "a[0] = 10001" in folder.run(f"{CAP}; {SIM}").expect(0).stdout


def test_nesting_within_the_limits_of_a_shader_compiles(folder: Folder) -> None:
    case = shader(f"o = {'(' * 1000}{'x + ' * 8990}x{')' * 1000};", "")
    folder.write("k.frag", str(case.files["k.frag"]))
    folder.run(f"{CAP}; {case.line}").expect(0)


def test_a_machine_with_too_little_memory_is_no_crash(folder: Folder) -> None:
    folder.write("k.cl", kernel("a[0] = 1;"))
    folder.write("k.sim", f"k.cl k 1 1 1 1 1 1 <size={2**33} fill=1>")
    folder.run(f"{CAP}; {SIM}").expect(2, "memory")
