"""Checks and times kernlens's PTX beside the same source built by NVIDIA's OpenCL driver.

`build` needs kernlens and no GPU. `run` needs the GPU and no kernlens, so the folder of PTX can be carried over.
"""

import argparse
import copy
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import workloads
from workloads import Workload

LEVELS = ["-O0", "-O2", "-fast"]
REPEATS = 15

# To fill the GPU: the factors of the global size, of every buffer, and of named arguments.
# `serial` is one work-item by nature, and is timed as it is.
GROWTH: dict[str, tuple[tuple[int, int], int, dict[str, float]]] = {
    "blackscholes": ((128, 1), 128, {}),
    "histogram": ((16, 1), 128, {"n": 128}),
    "mandelbrot": ((32, 32), 1024, {"step": 1 / 32}),
    "nbody": ((128, 1), 128, {"n": 128}),
    "reduce": ((16, 1), 256, {"n": 256}),
    "saxpy": ((128, 1), 128, {"n": 128}),
    "scan": ((512, 1), 512, {}),
    "serial": ((1, 1), 1, {}),
    "sgemm": ((32, 32), 1024, {"n": 32}),
    "sha256": ((2048, 1), 2048, {}),
    "spmv": ((64, 1), 64, {"rows": 64}),
    "stencil": ((16, 16), 256, {"width": 16, "height": 16}),
}


def grown(small: Workload) -> Workload:
    """Ranges of integers go on, since some are indices. Other data is repeated."""
    large = copy.deepcopy(small)
    (across, down), factor, named = GROWTH[small.sim.stem]
    large.global_size = [small.global_size[0] * across, small.global_size[1] * down, 1]
    for argument in large.arguments:
        data = argument.data
        if argument.space == "value":
            argument.data = (data * named.get(argument.name, 1)).astype(data.dtype)
        elif argument.space == "global" and data.dtype.kind != "f" and "range" in argument.header:
            argument.data = np.arange(data.size * factor, dtype=data.dtype) * (data[1] - data[0]) + data[0]
        elif argument.space == "global":
            argument.data = np.tile(data, factor)
    return large


def ptx_path(folder: Path, workload: Workload, level: str) -> Path:
    return folder / f"{workload.sim.stem}{level}.ptx"


def build(kernlens: str, target: str, folder: Path, chosen: list[Workload]) -> None:
    folder.mkdir(exist_ok=True)
    for workload in chosen:
        for level in LEVELS:
            output = ["--format=none", "-o", str(ptx_path(folder, workload, level))]
            subprocess.run(
                [kernlens, "compile", workload.source, *workload.options, target, level, *output], check=True
            )


def run(folder: Path, chosen: list[Workload]) -> bool:
    from opencl import Device, Launch

    device, ratios, all_right = Device(), [], True
    print(f"{device.name}\n\n| Workload | Output | Work-items | NVIDIA, ms | `-fast`, ms | Ratio |")
    print("|---|---|--:|--:|--:|--:|")
    for small in chosen:
        ours = {level: device.program(ptx_path(folder, small, level).read_bytes(), True) for level in LEVELS}
        wrong = []
        for level, program in ours.items():
            launch = Launch(device, small)
            launch.seconds(program)
            wrong += [] if small.gives_expected(launch.results()) else [level]
            launch.release()
        all_right &= not wrong
        figures = "| | |"
        if small.sim.stem in GROWTH:
            launch, rivals = (
                Launch(device, grown(small)),
                [device.program(small.source.read_bytes(), False), ours["-fast"]],
            )
            turns = [[launch.seconds(program) for program in rivals] for _ in range(REPEATS)]
            theirs, fast = (median(times) * 1e3 for times in zip(*turns, strict=True))
            launch.release()
            ratios.append(fast / theirs)
            figures = f"{np.prod(launch.workload.global_size):,} | {theirs:.3f} | {fast:.3f} | {ratios[-1]:.2f}"
        print(f"| {small.sim.stem} | {'WRONG at ' + ' '.join(wrong) if wrong else 'right'} | {figures} |", flush=True)
    if ratios:
        print(f"| Geometric mean | | | | | {geometric_mean(ratios):.2f} |")
    return all_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("ptx", type=Path, help="the folder of PTX")
    parser.add_argument("folders", type=Path, nargs="+", help="each with NAME.sim and NAME.out files")
    parser.add_argument("--kernlens", default="target/release/kernlens")
    parser.add_argument("--target", default="-ta=tesla:cc90")
    given = parser.parse_args()
    chosen = workloads.read_all(given.folders)
    if given.step == "build":
        build(given.kernlens, given.target, given.ptx, chosen)
    else:
        sys.exit(not run(given.ptx, chosen))


if __name__ == "__main__":
    main()
