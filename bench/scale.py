"""Times the shared workloads at larger sizes beside PoCL, and on several threads beside one."""

import argparse
import math
import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

import shapes
from growth import GROWING, grow
from timing import SYSTEM_PYTHON, Simulated, heading, row, simulate, timed

# With room above the one second from which a launch must scale.
LONG_LAUNCH = 1.2
FAULTY_ITEMS = 1 << 27
HUGE_ITEMS = 5 << 30


class Bench:
    def __init__(self, kernlens: Path, shared: Path, folder: Path, precompiled: Path | None) -> None:
        self.kernlens, self.shared, self.folder, self.precompiled = kernlens, shared, folder, precompiled
        self.sim = folder / "grown.sim"

    def program(self, source: Path) -> Path:
        return self.precompiled / f"{source.stem}.klp" if self.precompiled else source

    def grow(self, name: str, factor: int) -> int:
        original = self.shared / "kernels" / f"{name}.sim"
        return grow(original, factor, self.program(original.with_suffix(".cl")), self.sim)

    def compare_sizes(self) -> None:
        heading("Time for each work-item", "kernlens, 10×", "PoCL, 10×", "kernlens, 100×", "PoCL, 100×")
        native = ["env", "POCL_MAX_PTHREAD_COUNT=1", SYSTEM_PYTHON, str(self.shared / "native.py"), self.sim.name]
        for name in GROWING:
            times = []
            for factor in (1, 10, 100):
                work = self.grow(name, factor)
                ours = simulate(self.kernlens, self.sim, repeats=3).launch
                theirs = float(timed(native, self.folder).stderr.splitlines()[-1].split()[1])
                times.append((ours / work, theirs / work))
            row(name, *(f"{pair[side] / times[0][side]:.2f}" for pair in times[1:] for side in (0, 1)))

    def speed_ups(self, name: str, sim: Path, counts: list[int], status: int = 0) -> list[float]:
        def result(run: Simulated) -> object:
            return run.stdout, run.findings

        alone, *others = (simulate(self.kernlens, sim, threads, status, repeats=2) for threads in [1, *counts])
        if any(result(other) != result(alone) for other in others):
            raise SystemExit(f"{name}: the results depend on the number of threads")
        ratios = [alone.launch / other.launch for other in others]
        row(name, f"{alone.launch:.2f}", *(f"{ratio:.2f}" for ratio in ratios))
        return ratios

    def compare_threads(self, counts: list[int]) -> None:
        heading("Launch", "One thread (s)", *(f"Times faster on {count}" for count in counts))
        ratios = []
        for name in (name for name, (dimensions, _) in GROWING.items() if dimensions):
            work = self.grow(name, 30)
            self.grow(name, math.ceil(LONG_LAUNCH * work / simulate(self.kernlens, self.sim, repeats=2).launch))
            ratios.append(self.speed_ups(name, self.sim, counts))
        row("Geometric mean", "", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)))
        program = str(self.program(shapes.SOURCE))
        for kernel in ("overruns", "global_races"):
            arguments = f"{shapes.counting(FAULTY_ITEMS)} <size=4> 1"
            sim = shapes.write_sim(self.folder, kernel, FAULTY_ITEMS, 256, arguments, program)
            self.speed_ups(f"With {kernel.replace('_', ' ')}", sim, counts, status=1)

    def launch_huge(self) -> None:
        marks = "<size=40 fill=0 dump>"
        sim = shapes.write_sim(self.folder, "far_ids", HUGE_ITEMS, 256, marks, str(self.program(shapes.SOURCE)))
        run = simulate(self.kernlens, sim, os.cpu_count() or 1, repeats=1)
        if run.stdout.split()[6::3] != [str((n << 30) - 1) for n in range(1, 6)]:
            raise SystemExit(f"wrong ids:\n{run.stdout}")
        print(f"\nA launch of {HUGE_ITEMS:,} work-items gave the right ids in {run.launch:.1f} s.")


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=absolute)
    parser.add_argument("shared", type=absolute, help="the folder with kernels/ and native.py")
    parser.add_argument("--only", choices=["sizes", "threads", "huge"])
    parser.add_argument(
        "--precompiled", type=absolute, metavar="FOLDER", help="of .klp files, for a machine with no LLVM"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.kernlens, args.shared, Path(scratch), args.precompiled)
        if args.only in (None, "sizes"):
            bench.compare_sizes()
        if args.only in (None, "threads"):
            bench.compare_threads([count for count in (2, 16) if count <= len(os.sched_getaffinity(0))])
        if args.only in (None, "huge"):
            bench.launch_huge()


if __name__ == "__main__":
    main()
