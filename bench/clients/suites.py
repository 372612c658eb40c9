"""The outside test suites: how to list their tests, run one, and read its own verdict."""

import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
CLBLAST_ROUTINES = ["xaxpy", "xdot", "xnrm2", "xgemv", "xgemm", "xtrsm"]
# Each folder, and the words that put it in its reduced mode.
CONFORMANCE_FOLDERS = {
    **dict.fromkeys(["basic", "api", "atomics", "buffers", "events", "compiler", "commonfns", "geometrics"], ""),
    **dict.fromkeys(["relationals", "vectors", "printf", "workgroups", "subgroups", "generic_address_space"], ""),
    **dict.fromkeys(["SVM", "pipes", "device_execution", "non_uniform_work_group", "spirv_new"], ""),
    "c11_atomics": "-internalIterations 64",
    "images": "small_images",
    "half": "-w",
    "math_brute_force": "-w -[1024] -1",
    "conversions": "-w -[1024]",
}
# The file in which a test leaves its verdict; the runner puts a real path in its place.
VERDICT = "{verdict}"

# From a test's output and its verdict file, how many of its cases have each result.
Judge = Callable[[str, str], Counter[str]]


@dataclass
class Test:
    suite: str
    name: str
    command: list[str]
    judge: Judge
    folder: Path | None = None


def judge_piglit(output: str, _verdict: str) -> Counter[str]:
    results = re.findall(r'PIGLIT: \{"result": "(\w+)"', output)[-1:]
    return Counter(result if result in ("pass", "skip") else "fail" for result in results)


def piglit(scratch: Path) -> Iterator[Test]:
    # One test includes this header from the current folder, and Debian leaves it out.
    (scratch / "include_test.h").write_text("#define BUILD_OPT 1\n")
    tester = PIGLIT / "bin/cl-program-tester"
    for program in sorted(set(PIGLIT.glob("bin/cl-*")) - {tester, *PIGLIT.glob("bin/cl-interop-*")}):
        yield Test("piglit", program.name, [str(program)], judge_piglit, scratch)
    for file in sorted([*PIGLIT.glob("tests/cl/program/**/*"), *PIGLIT.glob("generated_tests/cl/**/*")]):
        if file.suffix in (".cl", ".program_test"):
            yield Test("piglit", str(file.relative_to(PIGLIT)), [str(tester), str(file)], judge_piglit, scratch)


def judge_pytest(_output: str, verdict: str) -> Counter[str]:
    def result(case: ElementTree.Element) -> str:
        tags = {child.tag for child in case}
        return "fail" if tags & {"failure", "error"} else "skip" if "skipped" in tags else "pass"

    return Counter(map(result, ElementTree.fromstring(verdict).iter("testcase"))) if verdict else Counter()


def pyopencl(checkout: Path) -> Iterator[Test]:
    """One process for each test function, with all its parameters."""
    for file in sorted((checkout / "test").glob("test_*.py")):
        for function in dict.fromkeys(re.findall(r"^def (test_\w+)", file.read_text(), re.MULTILINE)):
            name = f"{file.name}::{function}"
            # Isolated, so that the installed module is imported and not the checkout's.
            pytest = [sys.executable, "-IB", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--junitxml", VERDICT]
            yield Test("PyOpenCL", name, [*pytest, name], judge_pytest, file.parent)


def judge_clblast(output: str, _verdict: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for count, word in re.findall(r"(\d+) test\(s\) (pass|skip|fail)", re.sub(r"\x1b\[\d+m", "", output)):
        counts[word] += int(count)
    return +counts


def clblast() -> Iterator[Test]:
    for routine in CLBLAST_ROUTINES:
        yield Test("CLBlast", routine, [f"clblast_test_{routine}"], judge_clblast)


def judge_conformance(_output: str, verdict: str) -> Counter[str]:
    """A program that skips itself lists all its tests, though it was asked for one."""
    results = json.loads(verdict)["results"].values() if verdict else []
    return Counter([result for result in ("fail", "pass", "skip") if result in results][:1])


def conversions() -> Iterator[str]:
    """Every 23rd of the conversions, which the suite lists as one test."""
    floats = ["half", "float", "double"]
    types = [sign + name for name in ["char", "short", "int", "long"] for sign in ["", "u"]] + floats
    variants = product(types, ["", "_sat"], ["", "_rte", "_rtp", "_rtn", "_rtz"], types)
    names = [f"{to}{sat}{rounding}_{source}" for to, sat, rounding, source in variants if not (sat and to in floats)]
    return iter(names[::23])


def conformance(build: Path) -> Iterator[Test]:
    for folder, words in CONFORMANCE_FOLDERS.items():
        programs = (build / "test_conformance" / folder).rglob("test_*")
        for program in sorted(path for path in programs if path.is_file() and not path.suffix):
            listing = subprocess.run([program, "--list"], capture_output=True, text=True, cwd=program.parent).stdout
            prefix = f"{program.parent.name}/" if program.parent.name != folder else ""
            for name in conversions() if folder == "conversions" else re.findall(r"^\t(\w+)$", listing, re.MULTILINE):
                command = ["env", f"CL_CONFORMANCE_RESULTS_FILENAME={VERDICT}", str(program), name, *words.split()]
                yield Test(f"Khronos {folder}", prefix + name, command, judge_conformance, program.parent)
