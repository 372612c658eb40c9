#!/usr/bin/env python3
"""Runs cases from the SPIR-V and bitcode of each producer, and compares the results with those of their source.

A case is NAME.ok.sim, which must print NAME.ok.out with no finding, or NAME.bug.sim, which has a planted bug.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Producer:
    clang: str
    is_translated: bool = False

    @property
    def suffix(self) -> str:
        return ".spv" if self.is_translated or "spirv64" in self.clang else ".bc"


PRODUCERS = {
    "clang 22 SPIR-V -O0": Producer("clang-22 --target=spirv64 -O0"),
    "clang 22 SPIR-V -O2": Producer("clang-22 --target=spirv64 -O2"),
    "translator 15 -O0": Producer("clang-15 --target=spir64 -emit-llvm -O0", is_translated=True),
    "translator 15 -O0 -g": Producer("clang-15 --target=spir64 -emit-llvm -O0 -g", is_translated=True),
    "translator 15 -O2": Producer("clang-15 --target=spir64 -emit-llvm -O2", is_translated=True),
    "clang 22 bitcode -O2": Producer("clang-22 --target=spir64 -emit-llvm -O2"),
    "clang 15 bitcode -O0 -g": Producer("clang-15 --target=spir64 -emit-llvm -O0 -g"),
    "clang 15 bitcode -O2": Producer("clang-15 --target=spir64 -emit-llvm -O2"),
}
COLUMNS = ["Correct cases", "Compile", "Valid", "Valid and same", "Invalid but same", "Bugs that compile", "Found"]


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def produce(producer: Producer, source: Path, options: list[str], binary: Path) -> bool:
    made = binary.with_suffix(".bc") if producer.is_translated else binary
    clang = [*producer.clang.split(), "-cl-std=CL1.2", "-fgnu89-inline", "-fno-crash-diagnostics", *options]
    if not succeeds(*clang, "-fno-discard-value-names", "-cl-kernel-arg-info", "-c", source, "-o", made):
        return False
    return not producer.is_translated or succeeds("llvm-spirv-15", made, "-o", binary)


def is_valid(binary: Path) -> bool:
    return binary.suffix == ".bc" or succeeds("spirv-val", binary)


def prepare(producer: Producer, sim: Path, folder: Path) -> Path | None:
    """Writes the binary, and a copy of the .sim file that names it."""
    text, source = sim.read_text(), sim.with_suffix(".cl")
    binary = folder / sim.with_suffix(producer.suffix).name
    options = " ".join(re.findall(r"# options: (.*)", text)).split()
    if not binary.exists() and not produce(producer, source, options, binary):
        binary.unlink(missing_ok=True)
        return None
    (folder / sim.name).write_text(text.replace(source.name, binary.name))
    return binary


def measure(kernlens: Path, name: str, sims: list[Path], folder: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for sim in sims:
        is_correct = sim.name.endswith(".ok.sim")
        counts["Correct cases"] += is_correct
        binary = prepare(PRODUCERS[name], sim.resolve(), folder)
        if binary is None:
            continue
        command: list[str | Path] = [kernlens, "sim", "--timeout", "60", folder / sim.name]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if not is_correct:
            counts.update({"Bugs that compile": 1, "Found": run.returncode == 1})
            continue
        valid = is_valid(binary)
        same = run.returncode == 0 and run.stdout.split() == sim.with_suffix(".out").read_text().split()
        counts.update({"Compile": 1, "Valid": valid, "Valid and same" if valid else "Invalid but same": same})
        if not same:
            reason = "other output" if run.returncode == 0 else run.stderr.partition("\n")[0]
            print(f"{name}: {sim.name}{'' if valid else ' (invalid)'}: {reason}", file=sys.stderr)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("cases", type=Path, help="the folder that holds the cases")
    parser.add_argument("--producer", action="append", choices=PRODUCERS, help="by default, all")
    parser.add_argument("--keep", type=Path, help="a folder to keep the binaries in, and take them from next time")
    arguments = parser.parse_args()
    sims = sorted(arguments.cases.glob("*.ok.sim")) + sorted(arguments.cases.glob("*.bug.sim"))
    print("| Producer |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    differences = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.producer or PRODUCERS:
            folder = (arguments.keep or Path(scratch)) / name.replace(" ", "_")
            folder.mkdir(parents=True, exist_ok=True)
            counts = measure(arguments.kernlens.resolve(), name, sims, folder)
            print(f"| {name} |", " | ".join(str(counts[column]) for column in COLUMNS), "|", flush=True)
            differences += counts["Valid"] - counts["Valid and same"]
    return 1 if differences or not sims else 0


if __name__ == "__main__":
    sys.exit(main())
