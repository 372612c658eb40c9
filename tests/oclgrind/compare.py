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

OPTIONS = ["--build-options", "-cl-opt-disable", "--data-races", "--uninitialized", "--num-threads", "1"]
SECONDS = 600
# A kernel that deadlocks never ends under Oclgrind.
SECONDS_IF_DEADLOCKED = 5


@dataclass
class Run:
    status: int
    stdout: bytes
    headlines: Counter[str]

    def sorts(self) -> set[str]:
        """The headlines without their addresses."""
        return {re.sub(r" address 0x\w+", "", headline) for headline in self.headlines}


def run(program: Path, sim: Path, options: list[str], seconds: int) -> Run | None:
    with tempfile.NamedTemporaryFile("r") as log:
        command = [str(program), *options, "--log", log.name, sim.name]
        try:
            done = subprocess.run(command, cwd=sim.parent, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return None
        entries = ("\n" + log.read()).split("\n\n")
        return Run(done.returncode, done.stdout, Counter(entry.split("\n")[0] for entry in entries if entry.strip()))


def explain(sort: str, is_ours: bool, theirs: Run, ours: Run) -> str | None:
    """The listed behaviour for which only one side has this sort of headline."""
    if not is_ours and re.match("Uninitialized value written to (local|private)", sort):
        return "copying an unset value is no fault"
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
    if not ours.headlines and ours.stdout != theirs.stdout:
        return "stdout differs", False
    if ours.headlines == theirs.headlines:
        return "identical", True
    reasons = set()
    for sort in sorted(ours.sorts() ^ theirs.sorts()):
        reason = explain(sort, sort in ours.sorts(), theirs, ours)
        if reason is None:
            return f"only {'kernlens' if sort in ours.sorts() else 'Oclgrind'} has `{sort}`", False
        reasons.add(reason)
    return f"listed: {', '.join(sorted(reasons))}" if reasons else "same headlines, other counts or addresses", True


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
