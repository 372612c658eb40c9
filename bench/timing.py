"""Times commands for the benchmarks."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"  # The one that sees Debian's pyopencl.


@dataclass
class Timed:
    seconds: float
    stdout: str
    stderr: str


def timed(command: list[str], folder: Path, status: int | None = 0) -> Timed:
    """Exits unless the command has this status, if one is given."""
    start = time.perf_counter()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if status not in (None, run.returncode):
        raise SystemExit(f"{run.stderr[-2000:]}\n{' '.join(command)} exited with {run.returncode}")
    return Timed(seconds, run.stdout, run.stderr)


@dataclass
class Simulated:
    """The best times of a few runs."""

    process: float
    launch: float
    stdout: str
    findings: object


def simulate(kernlens: Path, sim: Path, threads: int = 1, status: int = 0, repeats: int = 5) -> Simulated:
    report, processes, launches = sim.with_suffix(".json"), [], []
    for _ in range(repeats):
        command = [str(kernlens), "sim", "--num-threads", str(threads), "--report", report.name, sim.name]
        run = timed(command, sim.parent, status)
        content = json.loads(report.read_text())
        processes.append(run.seconds)
        launches.append(content["launches"][0]["seconds"])
    return Simulated(min(processes), min(launches), run.stdout, content["findings"])


def heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|---{'|--:' * (len(names) - 1)}|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
