"""Runs other people's OpenCL test suites under kernlens, Oclgrind and PoCL, and prints the table.

Each test has its own process, a limit on processor time and a cap on memory, and counts by its own verdict. Results are
kept in a folder, so a run that was stopped goes on where it was. The peers are slow: they run a sample, and each test
that kernlens skips or gets wrong.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

import suites
from suites import Test

MEMORY_CAP = 12 << 30
# A test that waits uses no processor time, so the clock limits it too.
CLOCK_FACTOR = 10
PEERS = {"oclgrind": ["oclgrind"], "pocl": ["env", "OCL_ICD_VENDORS=pocl.icd", "POCL_MEMORY_LIMIT=1"]}
# The conformance tests size their data by the device's memory, so kernlens's is brought near the peers'.
SMALL_MEMORY = ["--global-mem-size", str(1 << 30), "--local-mem-size", str(32 << 10)]
RESULTS = ["pass", "fail", "skip", "out of time"]


def stem(folder: Path, implementation: str, test: Test) -> str:
    return str(folder / implementation / re.sub(r"\W+", "-", f"{test.suite} {test.name}"))


def recorded(stem: str) -> Counter[str] | None:
    path = Path(f"{stem}.result")
    return Counter(json.loads(path.read_text())) if path.exists() else None


def run(test: Test, launcher: list[str], stem: str, seconds: int) -> Counter[str]:
    log = Path(f"{stem}.log")
    log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("r") as verdict, log.open("wb") as output:
        limits = ["prlimit", f"--cpu={seconds}", f"--as={MEMORY_CAP}", "--core=0"]
        command = limits + launcher + [word.replace(suites.VERDICT, verdict.name) for word in test.command]
        process = subprocess.Popen(
            command, cwd=test.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds * CLOCK_FACTOR)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        counts = test.judge(log.read_text(errors="replace"), verdict.read())
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        counts.update(["fail", "out of time"])
    elif not counts or status < 0:
        counts.update(["fail", "no verdict"])
    Path(f"{stem}.result").write_text(json.dumps(counts))
    return counts


def is_lacking(counts: Counter[str] | None) -> bool:
    return counts is not None and "out of time" not in counts and set(counts) != {"pass"}


def cell(results: list[Counter[str] | None]) -> str:
    total = sum(filter(None, results), Counter[str]())
    missing = f" ({results.count(None)} not run)" if None in results else ""
    total["fail"] -= total["out of time"]
    return " / ".join(str(total[result]) for result in RESULTS) + missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=lambda path: Path(path).resolve())
    parser.add_argument("--pyopencl", type=Path, metavar="CHECKOUT", help="inducer/pyopencl at v2022.3.1")
    parser.add_argument("--conformance", type=Path, metavar="BUILD", help="the build folder of OpenCL-CTS")
    parser.add_argument("--results", type=lambda path: Path(path).resolve(), default="target/clients")
    parser.add_argument("--match", type=re.compile, default="", metavar="REGEX", help="on suite and test name")
    parser.add_argument("--every", type=int, default=8, metavar="N", help="the peers' sample is every Nth test")
    parser.add_argument("--seconds", type=int, default=60, help="of processor time for one test")
    parser.add_argument("--only", nargs="*", choices=["kernlens", *PEERS], default=["kernlens", *PEERS])
    args = parser.parse_args()

    args.results.mkdir(parents=True, exist_ok=True)
    tests = [*suites.piglit(args.results), *suites.clblast()]
    tests += suites.pyopencl(args.pyopencl.resolve()) if args.pyopencl else []
    tests += suites.conformance(args.conformance.resolve()) if args.conformance else []
    print("| Suite | kernlens, all | kernlens, compared | Oclgrind | PoCL |\n|---|---|---|---|---|")
    for suite, members in groupby(tests, lambda test: test.suite):

        def result(implementation: str, test: Test) -> Counter[str] | None:
            path = stem(args.results, implementation, test)
            options = ["--report", f"{path}.json", *(SMALL_MEMORY if test.suite.startswith("Khronos") else [])]
            launcher = PEERS.get(implementation, [str(args.kernlens), "run", *options, "--"])
            known = recorded(path)
            return run(test, launcher, path, args.seconds) if not known and implementation in args.only else known

        chosen = [(index, test) for index, test in enumerate(members) if args.match.search(f"{suite} {test.name}")]
        ours = [(index, test, result("kernlens", test)) for index, test in chosen]
        compared = [(test, own) for index, test, own in ours if index % args.every == 0 or is_lacking(own)]
        columns = [[own for _, _, own in ours], [own for _, own in compared]]
        columns += [[result(peer, test) for test, _ in compared] for peer in PEERS]
        if chosen:
            print(f"| {suite} | {' | '.join(map(cell, columns))} |", flush=True)


if __name__ == "__main__":
    main()
