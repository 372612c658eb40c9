"""Compares the counts of `kernlens profile` with Nsight Compute's, on the kernels of patterns.cl.

`count` needs kernlens and no GPU. `measure` needs the GPU and ncu, so the folder can be carried over.
"""

import argparse
import csv
import ctypes
import json
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("patterns.cl")
KERNELS = re.findall(r"kernel void (\w+)", SOURCE.read_text())
GROUPS, GROUP, BYTES = (8, 32, 1), (32, 8, 1), 8 << 20

# Each counter's metric, which has one part for loads and one for stores, and how far the two may differ.
METRICS = {
    "global_requests": ("l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum", 0.02),
    "global_sectors": ("l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum", 0.02),
    "bank_conflicts": ("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum", 0.10),
}


def count(kernlens: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    sizes = " ".join(map(str, [*(groups * side for groups, side in zip(GROUPS, GROUP, strict=True)), *GROUP]))
    sims = [folder / f"{kernel}.sim" for kernel in KERNELS]
    for sim in sims:
        sim.write_text(f'"{SOURCE.resolve()}"\n{sim.stem}\n{sizes}\n' + f"<size={BYTES} fill=0>\n" * 2)
    subprocess.run([kernlens, "profile", *sims, "--report", folder / "counts.json"], check=True, capture_output=True)
    flags = ["-ta=tesla:cc90,cudadriver", "-fast", "--format=none"]
    subprocess.run([kernlens, "compile", SOURCE, *flags, "-o", folder / "patterns.ptx"], check=True)


def launch(folder: Path) -> None:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if code := getattr(driver, name)(*arguments):
            sys.exit(f"{name} failed with {code}")

    context, module, function, source, target = (ctypes.c_void_p() for _ in range(5))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), (folder / "patterns.ptx").read_bytes())
    for buffer in (source, target):
        call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(BYTES))
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(source), ctypes.addressof(target))
    for kernel in KERNELS:
        call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        call("cuLaunchKernel", function, *GROUPS, *GROUP, 0, None, arguments, None)
    call("cuCtxSynchronize")


def measure(folder: Path) -> bool:
    names = ",".join(metric.format(way) for metric, _ in METRICS.values() for way in ("ld", "st"))
    ncu = ["ncu", "--csv", "--print-units", "base", "--clock-control", "none", "--metrics", names]
    run = subprocess.run([*ncu, sys.executable, __file__, "launch", str(folder)], text=True, stdout=subprocess.PIPE)
    if run.returncode:
        sys.exit(run.stdout)
    rows = csv.DictReader(line for line in run.stdout.splitlines() if line.startswith('"'))
    measured = {(row["Kernel Name"], row["Metric Name"]): int(row["Metric Value"].replace(",", "")) for row in rows}
    print("| Kernel | Requests | ncu | Sectors | ncu | Bank conflicts | ncu |\n|---|--:|--:|--:|--:|--:|--:|")
    all_close = True
    for kernel in json.loads((folder / "counts.json").read_text())["profile"]["kernels"]:
        cells = [kernel["name"]]
        for counter, (metric, tolerance) in METRICS.items():
            ours = kernel["totals"][counter]
            theirs = sum(measured[kernel["name"], metric.format(way)] for way in ("ld", "st"))
            is_close = abs(ours - theirs) <= tolerance * theirs
            cells += [f"{ours:,}", f"{theirs:,}" + ("" if is_close else " (differs)")]
            all_close &= is_close
        print("|", " | ".join(cells), "|")
    return all_close


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["count", "measure", "launch"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kernlens", default="target/release/kernlens")
    given = parser.parse_args()
    if given.step == "count":
        count(given.kernlens, given.folder)
    elif given.step == "launch":
        launch(given.folder)
    else:
        sys.exit(not measure(given.folder))


if __name__ == "__main__":
    main()
