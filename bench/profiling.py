"""Times `kernlens profile` beside `kernlens sim` on a folder of .sim files, and fails if it takes over 5 times as long.

The two take turns, and the best time of each counts. Times are of whole processes, with the compile cache warm.
"""

import argparse
import sys
from pathlib import Path

from timing import heading, row, timed

MOST_RATIO = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2, help="for the checked run; a profile always takes two")
    parser.add_argument("--repeats", type=int, default=7)
    given = parser.parse_args()
    heading("Workload", "`sim`, ms", "`profile`, ms", "Ratio")
    ratios = []
    for sim in sorted(given.folder.glob("*.sim")):
        words = ["--num-threads", str(given.threads), sim.name]
        commands = [[str(given.kernlens.resolve()), name, *words] for name in ("sim", "profile")]
        rounds = [[timed(command, sim.parent).seconds for command in commands] for _ in range(given.repeats)]
        checked, profiled = map(min, zip(*rounds, strict=True))
        ratios.append(profiled / checked)
        row(sim.stem, f"{1000 * checked:.1f}", f"{1000 * profiled:.1f}", f"{ratios[-1]:.1f}")
    if not ratios:
        sys.exit(f"{given.folder} has no .sim file")
    print(f"\nat most {max(ratios):.1f} times as long")
    sys.exit(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    main()
