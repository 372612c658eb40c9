"""Compiles workloads for every target, runs their x86 objects, and times the compiler. Needs numpy and cc."""

import argparse
import ctypes
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import workloads
from workloads import Workload

TARGETS = {
    "ptx": "-ta=tesla:cc90",
    "hsaco": "-ta=radeon:gfx1100",
    "o": "-tp=host",
    "spv": "-ta=spirv",
    "klp": "-ta=klp",
}
LEVELS = ["-O0", "-O2", "-fast"]


def cpu_seconds() -> float:
    """The back ends run one after another, so this is what a build takes on an idle machine."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(kernlens: Path, workload: Workload, output: Path, level: str) -> float:
    command = [kernlens, "compile", workload.source, *workload.options, TARGETS[output.suffix[1:]], level, "-o", output]
    start = cpu_seconds()
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(f"{workload.sim.name} {level} {output.suffix}: {run.stderr}")
    return cpu_seconds() - start


def run_object(workload: Workload, path: Path) -> list[Any]:
    library = path.with_suffix(".so")
    subprocess.run(["cc", "-shared", "-nostdlib", "-Wl,--no-undefined", path, "-o", library], check=True)
    buffers = [argument.data.copy() for argument in workload.arguments]
    words = (ctypes.c_uint64 * len(buffers))()
    pointers = (ctypes.c_void_p * len(buffers))()
    for index, (argument, buffer) in enumerate(zip(workload.arguments, buffers, strict=True)):
        words[index] = buffer.nbytes if argument.space == "local" else buffer.ctypes.data
        pointers[index] = words[index] if argument.space == "value" else ctypes.addressof(words) + 8 * index
    extent = (ctypes.c_uint64 * 10)(3, *workload.global_size, *workload.local_size)
    ctypes.CDLL(str(library))[f"{workload.kernel}_launch"](pointers, extent)
    return buffers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="each with NAME.sim and NAME.out files")
    given = parser.parse_args()
    seconds: dict[str, list[float]] = {extension: [] for extension in TARGETS}
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads.read_all(given.folders):
            for extension, times in seconds.items():
                times.append(build(given.kernlens, workload, Path(scratch, f"built.{extension}"), "-O2"))
            verdicts = []
            for level in LEVELS:
                path = Path(scratch, f"{workload.sim.stem}{level}.o")
                build(given.kernlens, workload, path, level)
                is_right = workload.gives_expected(run_object(workload, path))
                verdicts.append(f"{level} {'right' if is_right else 'WRONG'}")
                wrong += not is_right
            print(f"{workload.sim.stem:14}{', '.join(verdicts)}", flush=True)
    for extension, times in seconds.items():
        print(f"{TARGETS[extension]:20}least {min(times):.2f} s, median {median(times):.2f} s, most {max(times):.2f} s")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
