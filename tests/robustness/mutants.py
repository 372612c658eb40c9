#!/usr/bin/env python3
"""Runs wrong kernels, made from valid ones. None may crash or hang kernlens. docs/robustness.md has the method."""

import argparse
import itertools
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import launches
from launches import ROOT, Launch
from mutations import mutate

# Mutants of one kernel share a program, since clang's start costs more than a launch does.
BROOD = 24
# A mutant that does not end is stopped by `--timeout`. If kernlens then goes on, it hangs.
TIMEOUT, CPU_SECONDS, WALL_SECONDS = 0.2, 20, 900
MOST_KIBIBYTES = 2 << 20
MEMCHECK = ["valgrind", "-q", "--error-exitcode=99", "--undef-value-errors=no", "--redzone-size=1024"]
WRONG = ["finding", "stopped"]


@dataclass
class Mutant:
    launch: Launch
    kinds: list[str]


class Brood:
    """The mutants that one seed makes of a kernel."""

    def __init__(self, kernlens: Path, original: Launch, seed: int) -> None:
        self.kernlens, self.original, self.seed = kernlens, original, seed
        self.folder, self.counts = Path(tempfile.mkdtemp(prefix=f"mutants-{seed}-")), Counter[str]()
        self.before, kernel, self.after = original.around_kernel()
        random = Random(seed)
        texts = dict(mutate(kernel, random) for _ in range(BROOD))
        self.mutants = []
        for number, (text, kinds) in enumerate(it for it in texts.items() if it[1]):
            source = re.sub(rf"\b{original.kernel}\b", f"mutant{number}", text, count=1)
            self.mutants.append(Mutant(replace(original, kernel=f"mutant{number}", source=source), kinds))

    def save(self) -> None:
        """Errors name the mutant as their file."""
        kernels = "".join(f'\n#line 1 "{it.launch.kernel}"\n{it.launch.source}' for it in self.mutants)
        (self.folder / "k.cl").write_text(f'{self.before}{kernels}\n#line 1 "rest"\n{self.after}')
        for mutant in self.mutants:
            (self.folder / f"{mutant.launch.kernel}.sim").write_text(mutant.launch.sim("k.cl"))

    def run(self, mutants: list[Mutant], turn: int, is_watched: bool = False) -> tuple[str, str]:
        """The outcome and stderr. Threads and instruction sets take turns."""
        flags = [
            *self.original.flags,
            f"--timeout={TIMEOUT * (10 if is_watched else 1)}",
            f"--num-threads={1 + turn % 2}",
        ]
        command = [str(self.kernlens), "sim", *flags, *(f"{it.launch.kernel}.sim" for it in mutants)]
        caps = ["timeout", "--signal=KILL", str(WALL_SECONDS), "prlimit", f"--cpu={CPU_SECONDS * len(mutants)}"]
        variables = {"KERNLENS_CACHE_DIR": "cache", "KERNLENS_SIMD": ["best", "avx2", "portable"][turn % 3]}
        with (self.folder / "stderr").open("w") as log:
            process = subprocess.Popen(
                [*caps, *(MEMCHECK if is_watched else []), *command],
                cwd=self.folder,
                env={**os.environ, **variables},
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        stderr = (self.folder / "stderr").read_text(errors="replace")
        outcome = "fault" if usage.ru_maxrss > MOST_KIBIBYTES else judge(process.returncode, stderr)
        if outcome == "fault":
            print(f"seed {self.seed}, from {self.original.name}: status {process.returncode}, {usage.ru_maxrss} KiB")
            print(f"  in {self.folder}, with {variables}: {' '.join(command)}\n{stderr[-600:]}", flush=True)
        return outcome, stderr

    def build(self) -> None:
        """Drops the mutants that clang refuses."""
        while self.mutants:
            self.save()
            built = self.run([Mutant(replace(self.original, kernel="absent"), [])], 0)[1]
            if "Build failure" not in built:
                return
            blamed = re.findall(r"^(mutant\d+):\d+:\d+: error", built, re.MULTILINE)
            valid = [it for it in self.mutants if blamed and it.launch.kernel not in blamed]
            self.counts["invalid"] += len(self.mutants) - len(valid)
            self.mutants = valid

    def attempt(self, is_watched: bool) -> Counter[str]:
        # Asking for a kernel that is not there builds the program and launches nothing.
        (self.folder / "absent.sim").write_text(replace(self.original, kernel="absent").sim("k.cl"))
        self.build()
        wrong = []
        for turn, mutant in enumerate(self.mutants, self.seed):
            outcome, _ = self.run([mutant], turn)
            self.counts[outcome] += 1
            if outcome in WRONG:
                wrong.append(mutant)
                self.counts.update(f"edit of {kind}" for kind in set(mutant.kinds))
        if is_watched and wrong:
            outcome, _ = self.run(wrong, self.seed, is_watched)
            self.counts.update({"under valgrind": len(wrong), "fault": outcome == "fault"})
        if not self.counts["fault"]:
            shutil.rmtree(self.folder)
        return self.counts


def judge(status: int, stderr: str) -> str:
    if "panicked" in stderr or "internal error" in stderr or status not in range(4):
        return "fault"
    if "passed the timeout" in stderr:
        return "stopped"
    return ["harmless", "finding", "refused", "refused"][status]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("folders", type=Path, nargs="*", help="more .sim files; those named *.bug.sim are left out")
    parser.add_argument("--count", type=int, default=5000, help="of mutants that have a finding or do not end")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--valgrind", type=int, default=0, metavar="N", help="run one brood in N under valgrind too")
    args = parser.parse_intermixed_args()
    originals = [*launches.of_tests(), *launches.at_random(40)]
    for folder in [ROOT / "examples", *args.folders]:
        originals += (launch for launch in launches.of_folder(folder) if not launch.name.endswith(".bug"))
    Random(0).shuffle(originals)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    counts = Counter[str]()
    for done, seed in enumerate(itertools.count(args.first), 1):
        brood = Brood(args.kernlens.resolve(), originals[seed % len(originals)], seed)
        counts += brood.attempt(is_watched=args.valgrind > 0 and seed % args.valgrind == 0)
        wrong = sum(counts[outcome] for outcome in WRONG)
        if wrong >= args.count:
            break
        if done > 20 + wrong:
            sys.exit(f"too few mutants have findings: {dict(counts)}")
    print(f"{wrong:,} wrong mutants of {min(done, len(originals))} kernels, and {counts['fault']} faults of kernlens")
    print(", ".join(f"{word} {count:,}" for word, count in sorted(counts.items())))
    sys.exit(counts["fault"] > 0)


if __name__ == "__main__":
    main()
