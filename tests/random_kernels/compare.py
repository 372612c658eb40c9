#!/usr/bin/env python3
"""Runs seeded random kernels on kernlens and on PoCL. They must give the same output, and kernlens no finding."""

import argparse
import functools
import math
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from kernels import COUNTERS, OUTPUT_WORDS, PRELUDE, generate
from values import INPUT_WORDS

os.environ.update(OCL_ICD_VENDORS="pocl.icd", POCL_WORK_GROUP_METHOD="loops", PYOPENCL_NO_CACHE="1")

import pyopencl as cl  # noqa: E402  (it reads the environment as it loads)

# Kernels of one batch share a program and a launch, since starting a compiler costs more than one kernel does.
BATCH = 10
GROUP_SIZES = [(1, 1, 1), (7, 1, 1), (16, 1, 1), (33, 1, 1), (64, 1, 1), (5, 3, 1), (8, 8, 1), (4, 3, 2)]
GROUP_COUNTS = [(1, 1, 1), (3, 1, 1), (8, 1, 1), (2, 2, 1), (2, 1, 3)]


@dataclass
class Launch:
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    input: bytes
    seed: int

    @staticmethod
    def of_batch(number: int) -> "Launch":
        random = Random(number)
        local, groups = random.choice(GROUP_SIZES), random.choice(GROUP_COUNTS)
        sizes = tuple(size * count for size, count in zip(local, groups, strict=True))
        return Launch(sizes, local, random.randbytes(4 * INPUT_WORDS), random.getrandbits(32))

    @property
    def output_sizes(self) -> tuple[int, int]:
        return 4 * OUTPUT_WORDS * math.prod(self.global_size), 4 * len(COUNTERS)

    @property
    def tile_size(self) -> int:
        return 8 * math.prod(self.local_size)


@functools.cache
def pocl_queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))


def on_pocl(source: str, seeds: range, launch: Launch) -> list[bytes]:
    queue = pocl_queue()
    program = cl.Program(queue.context, source).build("-w -cl-opt-disable")
    results = []
    for seed in seeds:
        contents = [bytearray(launch.input), *map(bytearray, launch.output_sizes)]
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in contents]
        scalar, tile = launch.seed.to_bytes(4, "little"), cl.LocalMemory(launch.tile_size)
        kernel = cl.Kernel(program, f"k{seed}")
        for index, argument in enumerate([*buffers, tile, scalar]):
            kernel.set_arg(index, argument)
        cl.enqueue_nd_range_kernel(queue, kernel, launch.global_size, launch.local_size)
        for data, buffer in zip(contents, buffers, strict=True):
            cl.enqueue_copy(queue, data, buffer)
        results.append(b"".join(contents[1:]))
    return results


def on_kernlens(kernlens: Path, folder: Path, source: str, seeds: range, launch: Launch) -> list[bytes] | str:
    """The outputs, or what kernlens said if it did not pass them all."""
    (folder / "k.cl").write_text(source)
    (folder / "in.bin").write_bytes(launch.input)
    sizes, (out, counters) = " ".join(map(str, launch.global_size + launch.local_size)), launch.output_sizes
    for seed in seeds:
        (folder / f"{seed}.sim").write_text(
            f"# options: -w\nk.cl k{seed} {sizes}\n<file=in.bin>\n<size={out} fill=0 out={seed}.out>\n"
            f"<size={counters} fill=0 out={seed}.counters>\n<size={launch.tile_size}>\n<size=4> {launch.seed}\n"
        )
    command = [str(kernlens), "sim", "--uniform-writes", "--timeout", "60", *(f"{seed}.sim" for seed in seeds)]
    environment = {**os.environ, "KERNLENS_CACHE_DIR": str(folder / "cache")}
    run = subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True)
    if run.returncode != 0:
        return run.stderr
    return [(folder / f"{seed}.out").read_bytes() + (folder / f"{seed}.counters").read_bytes() for seed in seeds]


class Comparison:
    def __init__(self, kernlens: Path) -> None:
        self.kernlens = kernlens.resolve()
        # PoCL has a process of its own, since its compiler crashes on some valid kernels.
        self.pocl = ProcessPoolExecutor(1)

    def faults(self, folder: Path, seeds: range) -> tuple[list[int], str]:
        """The seeds that failed, and why."""
        source, launch = PRELUDE + "".join(map(generate, seeds)), Launch.of_batch(seeds[0] // BATCH)
        ours = on_kernlens(self.kernlens, folder, source, seeds, launch)
        if isinstance(ours, str):
            return list(seeds), ours
        try:
            theirs = self.pocl.submit(on_pocl, source, seeds, launch).result()
        except BrokenProcessPool:
            self.pocl = ProcessPoolExecutor(1)
            return list(seeds), "PoCL crashed"
        return [seed for seed, one, other in zip(seeds, ours, theirs, strict=True) if one != other], "outputs differ"

    def count_failures(self, seeds: range) -> int:
        folder = Path(tempfile.mkdtemp(prefix="random-kernels-"))
        failed, cause = self.faults(folder, seeds)
        if failed:
            print(f"seeds {failed}, kept in {folder}: {cause}", flush=True)
        else:
            shutil.rmtree(folder)
        return len(failed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first kernel")
    args = parser.parse_args()
    end = args.first + args.count
    starts = range(args.first - args.first % BATCH, end, BATCH)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache
        comparison = Comparison(args.kernlens)
        batches = (range(max(start, args.first), min(start + BATCH, end)) for start in starts)
        failed = sum(map(comparison.count_failures, batches))
    print(f"{args.count - failed} of {args.count} random kernels agree with PoCL")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
