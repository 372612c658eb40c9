#!/usr/bin/env python3
"""Runs .sim files through Oclgrind and through kernlens under its name, and compares headlines and stdout.

A difference fails the run unless it is one that docs/oclgrind.md lists.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

OPTIONS = ["--build-options", "-cl-opt-disable", "--data-races", "--uninitialized"]
SECONDS = 600
# A kernel that deadlocks never ends under Oclgrind.
SECONDS_IF_DEADLOCKED = 5


@dataclass
class Run:
    status: int
    stdout: bytes
    headlines: Counter[str]


def run(program: Path, sim: Path, options: list[str], seconds: int) -> Run | None:
    with tempfile.NamedTemporaryFile("r") as log:
        command = [str(program), *options, "--log", log.name, sim.name]
        try:
            done = subprocess.run(command, cwd=sim.parent, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return None
        entries = ("\n" + log.read()).split("\n\n")
        return Run(done.returncode, done.stdout, Counter(entry.split("\n")[0] for entry in entries if entry.strip()))


def explain(headline: str, is_ours: bool, theirs: Run, ours: Run, is_correct: bool) -> str | None:
    """The listed behaviour for which one side has this headline more often than the other."""
    both = theirs.headlines.keys() & ours.headlines.keys()
    is_unset = headline.startswith("Uninitialized value written")
    has_copy = any(re.match("Uninitialized value written to (local|private)", known) for known in theirs.headlines)
    reaches_global = any(known.startswith("Uninitialized value written to global") for known in ours.headlines)
    if is_unset and has_copy and (reaches_global or "global" not in headline):
        return "an unset value is reported where it is used or reaches global memory"
    if is_unset and not is_ours and is_correct:
        return "bits that are masked off are not used"
    if is_unset and is_ours and "Work-group divergence detected (async copy)" in both:
        return "what a divergent copy leaves out stays unset"
    if "data race" in headline and headline in both:
        return "a race is counted for each pair of work-items and places"
    return None


def compare(sim: Path, oclgrind: Path, stand_in: Path, options: list[str]) -> tuple[str, bool]:
    """The verdict, and whether it is acceptable."""
    ours = run(stand_in, sim, options, SECONDS)
    if ours is None or ours.status != 0:
        return "kernlens fails", False
    is_stopped = any("FATAL" in headline for headline in ours.headlines)
    theirs = run(oclgrind, sim, options, SECONDS_IF_DEADLOCKED if is_stopped else SECONDS)
    if theirs is None:
        return "listed: a deadlock ends the launch", is_stopped
    if theirs.status != 0 or any("FATAL" in headline for headline in theirs.headlines):
        return "listed: valid code that Oclgrind cannot run", not ours.headlines
    is_correct, reasons = not ours.headlines, set()
    if is_correct and ours.stdout != theirs.stdout:
        expected = sim.with_suffix(".out")
        if not expected.exists() or expected.read_bytes() != ours.stdout:
            return "stdout differs", False
        reasons.add("Oclgrind's result is not the expected one")
    for headline in sorted((ours.headlines - theirs.headlines) + (theirs.headlines - ours.headlines)):
        counts = ours.headlines[headline], theirs.headlines[headline]
        reason = explain(headline, counts[0] > counts[1], theirs, ours, is_correct and ".bug." not in sim.name)
        if reason is None:
            return f"`{headline}`: {counts[0]} from kernlens, {counts[1]} from Oclgrind", False
        reasons.add(reason)
    return f"listed: {'; '.join(sorted(reasons))}" if reasons else "identical", True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="their .sim files for OpenCL C 1.2 are run")
    parser.add_argument("--oclgrind", type=Path, default=Path("/usr/bin/oclgrind-kernel"))
    parser.add_argument("-q", "--quick", action="store_true", help="pass -q to both")
    arguments = parser.parse_args()
    options = OPTIONS + ["-q"] * arguments.quick
    sims = [sim for folder in arguments.folders for sim in sorted(folder.glob("*.sim"))]
    verdicts: Counter[tuple[str, bool]] = Counter()
    with tempfile.TemporaryDirectory() as links:
        subprocess.run([arguments.kernlens, "links", links], stdout=subprocess.DEVNULL, check=True)
        for sim in (sim for sim in sims if b"-cl-std=" not in sim.read_bytes()):
            verdict = compare(sim, arguments.oclgrind, Path(links, "oclgrind-kernel"), options)
            verdicts[verdict] += 1
            if verdict[0] != "identical":
                print(f"{'    ' if verdict[1] else 'FAIL'} {sim.name}: {verdict[0]}", flush=True)
    for (text, _), count in verdicts.most_common():
        print(f"{count:4} {text}")
    return int(not verdicts or not all(is_acceptable for _, is_acceptable in verdicts))


if __name__ == "__main__":
    sys.exit(main())
