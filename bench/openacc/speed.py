"""Times the OpenACC examples on an NVIDIA GPU, beside plain CUDA and gcc.

`build` needs kernlens, and `run` needs nvcc and the GPU, so they may be on different machines.
"""

import argparse
import math
import os
import statistics
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples" / "openacc"
# The size and the rounds of each.
PROGRAMS = {
    "jacobi": (4096, 500),
    "matmul": (2048, 30),
    "spmv": (4_000_000, 300),
    "nbody": (65536, 20),
    "stencil": (384, 200),
    "histogram": (32_000_000, 100),
}
REPEATS = 3
GCC = ["gcc-12", "-O3", "-fopenacc", "-foffload=nvptx-none", "-foffload-options=-lm", "-fno-math-errno"]


def build(kernlens: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in PROGRAMS:
        source = EXAMPLES / f"{name}.c"
        subprocess.run([kernlens, "cc", "-fast", "-acc", "-ta=tesla", source, "-o", folder / name], check=True)
        subprocess.run([*GCC, source, "-o", folder / f"{name}-gcc", "-lm"], check=False)


def measure(command: list[str | Path], size: int, rounds: int, repeats: int) -> tuple[float, float]:
    """The result, and the median of the milliseconds that a round takes."""
    environment = {**os.environ, "ACC_DEVICE_TYPE": "nvidia"}
    arguments = [*command, str(size), str(rounds)]
    runs = [subprocess.check_output(arguments, env=environment, timeout=8).split() for _ in range(repeats)]
    return float(runs[0][1]), statistics.median(float(words[3]) for words in runs) * 1000 / rounds


def gcc_time(folder: Path, name: str) -> str:
    """With fewer rounds, since some take it very long."""
    size, _ = PROGRAMS[name]
    try:
        result, time = measure([folder / f"{name}-gcc"], size, 2, 1)
    except subprocess.TimeoutExpired:
        return "timed out"
    except (OSError, subprocess.CalledProcessError):
        return "failed"
    return f"{time:.3f}" if math.isclose(result, measure([folder / name], size, 2, 1)[0], rel_tol=1e-4) else "wrong"


def run(folder: Path) -> int:
    plain = folder / "plain"
    subprocess.run(["nvcc", "-O3", "-arch=native", f"-I{EXAMPLES}", HERE / "plain.cu", "-o", plain], check=True)
    print("| Program | kernlens, ms | CUDA, ms | Ratio | Same result |\n|---|---|---|---|---|")
    ratios, wrong = [], 0
    for name, (size, rounds) in PROGRAMS.items():
        result, ours = measure([folder / name], size, rounds, REPEATS)
        expected, theirs = measure([plain, name], size, rounds, REPEATS)
        agrees = math.isclose(result, expected, rel_tol=1e-5)
        ratios.append(ours / theirs)
        wrong += not agrees
        print(f"| {name} | {ours:.3f} | {theirs:.3f} | {ratios[-1]:.2f} | {agrees} |", flush=True)
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}")
    # Last, since a kernel that is cut off may keep the GPU busy.
    for name in reversed(PROGRAMS):
        print(f"gcc, ms: {name} {gcc_time(folder, name)}", flush=True)
    return min(wrong, 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path, help="where the programs go")
    parser.add_argument("--kernlens", default="kernlens")
    options = parser.parse_args()
    if options.step == "run":
        return run(options.folder.resolve())
    build(options.kernlens, options.folder)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
