"""Makes the shared workloads larger."""

import math
import re
from pathlib import Path

# The dimensions of the range that grow, and the arguments that grow with it.
GROWING = {
    "blackscholes": ([0], [2, 3, 4, 5, 6, 7]),
    "histogram": ([0], [0, 1]),
    "mandelbrot": ([0, 1], [3, 4]),
    "nbody": ([0], [3, 4, 5, 7]),
    "reduce": ([0], [0, 1, 3]),
    "saxpy": ([0], [0, 2, 3, 4]),
    "scan": ([0], [0, 1, 3]),
    "serial": ([], [0]),
    "sgemm": ([1], [3, 5, 6]),
    "sha256": ([0], [1, 2]),
    "spmv": ([0], [0, 1, 2, 3, 4, 5, 6]),
    "stencil": ([1], [1, 4, 5, 6, 7]),
}
# Arguments that shrink with each side, so that the picture stays the same.
SHRINKING = {"mandelbrot": [1]}


def grow_argument(header: str, body: str, factor: int) -> str:
    if body.strip():
        return f"<{header}> {int(body) * factor}"
    size = int(re.findall(r"size=(\d+)", header)[0]) * factor
    header = re.sub(r"size=\d+", f"size={size}", header)
    if found := re.search(r"range=(\S+):(\S+):\S+", header):
        start, step = found.groups()
        # A longer range of floats would not be exact.
        longer = f"fill={start}" if "." in step else f"range={start}:{step}:{int(start) + int(step) * (size // 4 - 1)}"
        header = header.replace(found[0], longer)
    return f"<{header}>"


def grow(sim: Path, factor: int, program: Path, grown: Path) -> int:
    """Writes a launch with about `factor` times the work, and returns the exact number."""
    dimensions, arguments = GROWING[sim.stem]
    side = round(math.sqrt(factor)) if len(dimensions) == 2 else factor
    factor = side * side if len(dimensions) == 2 else factor
    text = re.sub(r"#.*", "", sim.read_text())
    _, kernel, *sizes = text.partition("<")[0].split()
    lines = [str(program), kernel, *(str(int(n) * (side if at in dimensions else 1)) for at, n in enumerate(sizes))]
    for index, (header, body) in enumerate(re.findall(r"<([^>]*)>([^<]*)", text)):
        if index in SHRINKING.get(sim.stem, []):
            body = f" {float(body) / side}"
        lines.append(grow_argument(header, body, factor) if index in arguments else f"<{header}>{body}")
    grown.write_text("\n".join(lines) + "\n")
    return factor
