#!/usr/bin/env python3
"""Peak memory of kernlens with every check on, per byte of buffer, beside Oclgrind's on a launch of a few megabytes."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import heading, row

KERNELS = """
kernel void update_bytes(global char *text) { text[get_global_id(0)] += 1; }
kernel void saxpy(global const float *x, global float *y) { y[get_global_id(0)] += 2 * x[get_global_id(0)]; }
kernel void fill_fresh(global uchar *out) { out[get_global_id(0)] = get_global_id(0); }
kernel void scatter(global uint *cells) { cells[get_global_id(0) * 2654435761u % get_global_size(0)] += 1; }
kernel void few_groups(global char *text, ulong n) {
  for (ulong i = get_global_id(0); i < n; i += get_global_size(0)) text[i] += 1;
}
"""
OCLGRIND_SIZE = 4 << 20


def launches(size: int) -> dict[str, str]:
    """The part of each .sim file after the kernel's name, for buffers of `size` bytes in all."""
    return {
        "update_bytes": f"{size} 1 1 256 1 1\n<size={size} fill=1>",
        "saxpy": f"{size // 8} 1 1 256 1 1\n<size={size // 2} fill=1>\n<size={size // 2} fill=2>",
        "fill_fresh": f"{size} 1 1 256 1 1\n<size={size} noinit>",
        "scatter": f"{size // 4} 1 1 256 1 1\n<size={size} fill=1>",
        "few_groups": f"512 1 1 256 1 1\n<size={size} fill=1>\n<size=8> {size}",
    }


def peak_bytes(command: list[str], folder: Path, kernel: str, size: int) -> int:
    (folder / "k.sim").write_text(f"k.cl {kernel} {launches(size)[kernel]}\n")
    child = subprocess.Popen([*command, "k.sim"], cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed on {kernel}")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("--gib", type=int, default=4, help="the size of the buffers; a power of two")
    args = parser.parse_args()
    size, small = args.gib << 30, OCLGRIND_SIZE
    oclgrind = ["oclgrind-kernel", "--data-races", "--uninitialized"]
    heading("Launch", "Peak (MB)", "For each byte", "Oclgrind")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "k.cl").write_text(KERNELS)
        for kernel in launches(size):
            ours = peak_bytes([str(args.kernlens.resolve()), "sim"], folder, kernel, size)
            theirs = "-"
            if shutil.which(oclgrind[0]):
                # The difference between two sizes leaves out what its compiler takes.
                half, whole = (peak_bytes(oclgrind, folder, kernel, part) for part in (small // 2, small))
                theirs = f"{(whole - half) / (small // 2):.1f}"
            row(kernel, f"{ours / 1e6:.0f}", f"{ours / size:.2f}", theirs)


if __name__ == "__main__":
    main()
