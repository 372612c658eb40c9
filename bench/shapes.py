"""Times the kernels that a batched simulator finds hard beside Oclgrind, and wrong kernels beside their twins."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from timing import SYSTEM_PYTHON, heading, row, simulate, timed

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "shapes.cl"
OCLGRIND = ["--num-threads", "1", "--data-races"]
UNROLLED_LINES = 20_000


def counting(count: int) -> str:
    return f"<size={count * 4} range=1:1:{count}>"


def filled(size: int, value: str = "1") -> str:
    return f"<size={size} fill={value}>"


# The kernel, the global and the local size, and the arguments after the sample.
SHAPES = {
    "groups of 1": ("small_groups", 1 << 16, 1, counting(1 << 16)),
    "groups of 8": ("small_groups", 1 << 16, 8, counting(1 << 16)),
    "groups of 1, with a barrier": ("small_groups_that_meet", 1 << 17, 1, counting(1 << 17)),
    "groups of 8, with a barrier": ("small_groups_that_meet", 1 << 16, 8, counting(1 << 16)),
    "heavy divergence": ("divergence", 1 << 15, 64, ""),
    "char and short": (
        "chars_and_shorts",
        1 << 17,
        64,
        filled(4 + (1 << 17), "201") + filled(1 << 18) + filled(1 << 17),
    ),
    "double and long": ("wide_numbers", 1 << 16, 64, filled(1 << 19)),
    "float4": ("vectors_of_4", 1 << 16, 64, filled(64 + (1 << 20), "3") + filled(1 << 20)),
    "float16": ("vectors_of_16", 1 << 15, 64, filled(256 + (1 << 21), "3") + filled(1 << 21)),
    "private arrays": ("private_arrays", 1 << 13, 64, ""),
    "structs": ("structs", 1 << 15, 64, f"<size={1 << 20} uint fill=0>"),
    "deep calls": ("deep_calls", 1 << 14, 64, ""),
    "scattered writes": ("scattered_writes", 1 << 18, 64, filled(1 << 20)),
    "contended atomics": ("contended_atomics", 1 << 17, 64, ""),
    "lock-protected data": ("locked_data", 1 << 15, 128, ""),
    "one work-item with private and local arrays": ("lone_tables", 1, 1, filled(1 << 19)),
    "four work-items with long loops": ("few_long_loops", 4, 4, filled(1 << 21)),
}
FAULTS = ["overruns", "global_races", "local_races", "unset_values"]


def write_sim(folder: Path, kernel: str, items: int, group: int, arguments: str, source: str = "shapes.cl") -> Path:
    sim = folder / f"{kernel}-{group}.sim"
    sim.write_text(f"{source} {kernel} {items} 1 1 {group} 1 1\n{arguments}\n".replace("><", ">\n<"))
    return sim


def compare_shapes(kernlens: Path, folder: Path, wanted: re.Pattern[str]) -> None:
    heading("Shape", "Oclgrind (s)", "kernlens (ms)", "Times faster")
    for name, (kernel, items, group, arguments) in SHAPES.items():
        if wanted.search(name):
            sample = f"<size={4 * max(16, items // 1021 + 1)} fill=0 dump>"
            sim = write_sim(folder, kernel, items, group, sample + arguments)
            ours = simulate(kernlens, sim)
            theirs = timed(["oclgrind-kernel", *OCLGRIND, "--uninitialized", sim.name], folder, None)
            if "FATAL ERROR" in theirs.stderr or not theirs.stdout:  # 21.10 gives up or crashes on some.
                theirs = timed(["oclgrind-kernel", *OCLGRIND, sim.name], folder)
            if ours.stdout != theirs.stdout:
                raise SystemExit(f"{name}: the outputs differ")
            row(name, f"{theirs.seconds:.2f}", f"{ours.process * 1e3:.1f}", f"{theirs.seconds / ours.process:.0f}")
    if wanted.search(name := "image filtering (the launch alone)"):
        launchers = [[str(kernlens), "run", "--num-threads", "1"], ["oclgrind", *OCLGRIND, "--uninitialized"]]
        runs = [timed([*launcher, SYSTEM_PYTHON, str(HERE / "filter_image.py")], folder) for launcher in launchers]
        (our_sum, own), (their_sum, peer) = (map(float, run.stdout.split()) for run in runs)
        if our_sum != their_sum:
            raise SystemExit(f"{name}: the outputs differ")
        row(name, f"{peer:.2f}", f"{own * 1e3:.1f}", f"{peer / own:.0f}")


def compare_twins(kernlens: Path, folder: Path, wanted: re.Pattern[str]) -> None:
    heading("A million faults", "Corrected (ms)", "Wrong (ms)", "Times slower")
    for kernel in filter(wanted.search, FAULTS):
        times = []
        for is_wrong in (0, 1):
            sim = write_sim(folder, kernel, 1 << 21, 256, f"{counting(1 << 21)} <size=4> {is_wrong}")
            times.append(simulate(kernlens, sim, status=is_wrong).process * 1e3)
        row(kernel.replace("_", " "), f"{times[0]:.1f}", f"{times[1]:.1f}", f"{times[1] / times[0]:.1f}")


def compare_with_clang(kernlens: Path, folder: Path) -> None:
    """A run with an empty cache is clang and all of kernlens's own work, so the difference bounds that work."""
    lines = [
        f"v{n % 8} = v{(n + 3) % 8} * {2 * n + 1} + (v{(n + 5) % 8} >> 3) + in[i + {n % 64}];"
        for n in range(UNROLLED_LINES)
    ]
    start = f"uint i = get_global_id(0), {', '.join(f'v{n} = {n}' for n in range(8))};"
    body = "\n".join([start, *lines, "out[i] = v0 ^ v7;"])
    (folder / "unrolled.cl").write_text(
        f"kernel void unrolled(global const uint *in, global uint *out) {{\n{body}\n}}\n"
    )
    sim = write_sim(folder, "unrolled", 64, 64, counting(128) + filled(256), "unrolled.cl")
    clang = ["clang-22", "-target", "spir64", "-O0", "-g", "-emit-llvm", "-c", "unrolled.cl"]
    cold = [["env", f"KERNLENS_CACHE_DIR=cache{n}", str(kernlens), "sim", sim.name] for n in range(3)]
    alone, whole = (min(timed(command, folder).seconds for command in runs) for runs in ([clang] * 3, cold))
    heading(f"{UNROLLED_LINES:,} unrolled lines", "Seconds")
    row("clang -O0 -g", f"{alone:.2f}")
    row("kernlens's own work, with an empty cache", f"{whole - alone:.2f}")
    row("kernlens, with a warm cache", f"{simulate(kernlens, sim).process:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=lambda path: Path(path).resolve())
    parser.add_argument("--match", type=re.compile, default="", metavar="REGEX", help="on the names of the rows")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(SOURCE, folder)
        compare_shapes(args.kernlens, folder, args.match)
        compare_twins(args.kernlens, folder, args.match)
        if args.match.search("unrolled"):
            compare_with_clang(args.kernlens, folder)


if __name__ == "__main__":
    main()
