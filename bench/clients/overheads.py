"""Times small launches and repeated builds under kernlens, PoCL and Oclgrind, and prints the table."""

import subprocess
import sys
import tempfile
from pathlib import Path

from results import PEERS


def times(command: list[str]) -> dict[str, str]:
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return dict(line.split("\t") for line in output.splitlines())


def main() -> None:
    launchers = [[sys.argv[1], "run"], PEERS["pocl"], [*PEERS["oclgrind"], "--data-races", "--uninitialized"]]
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/overheads"
        subprocess.run(["cc", "-O2", Path(__file__).with_suffix(".c"), "-lOpenCL", "-o", program], check=True)
        columns = [times([*launcher, program]) for launcher in launchers]
    print("| Median (µs) | kernlens | PoCL | Oclgrind |\n|---|--:|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
