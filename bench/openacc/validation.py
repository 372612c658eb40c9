"""Runs the C tests of the OpenACC Validation and Verification suite, and lists the failures by cause.

Programs that are already in the folder of `--keep` are not built again, so they can be run on another machine.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The target of each device, and its name for ACC_DEVICE_TYPE.
DEVICES = {
    "checker": ("multicore", "opencl"),
    "pocl": ("multicore", "multicore"),
    "nvidia": ("tesla", "nvidia"),
    "host": ("host", "host"),
    "gcc": ("", "host"),
}


def first_error(log: str) -> str:
    found = re.search(r"error.*?: (.*)", log)
    return re.sub(r"\d+", "N", found[1])[:140] if found else "no message"


def build(test: Path, program: Path, options: argparse.Namespace) -> str:
    """The reason that it does not build, or nothing."""
    refusal = program.with_suffix(".log")
    if not program.exists() and not refusal.exists():
        compiler = [options.kernlens, "cc", "-O0", "-acc", f"-ta={DEVICES[options.device][0]}"]
        if options.device == "gcc":
            compiler = ["gcc-12", "-fopenacc", "-foffload=disable"]
        command = [*compiler, "-w", "-DSEED=1", str(test), "-o", str(program), "-lm"]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            refusal.write_text(built.stderr)
    return "" if program.exists() else f"does not build: {first_error(refusal.read_text())}"


def run(program: Path, options: argparse.Namespace) -> str:
    """The reason that it fails, or nothing."""
    command = [str(program)]
    if options.device == "checker":
        # The suite's own status decides. Some of its tests do have races, or read what was never written.
        command = [options.kernlens, "run", "--", "sh", "-c", '"$0" || exit 100', *command]
    environment = {**os.environ, "ACC_DEVICE_TYPE": DEVICES[options.device][1]}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        return "does not end"
    if done.returncode == 0 or (options.device == "checker" and done.returncode == 1 and not options.findings):
        return ""
    return f"stops: {first_error(done.stderr)}" if "error" in done.stderr else "fails its own check"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens")
    parser.add_argument("suite", type=Path, help="a checkout of OpenACCUserGroup/OpenACCV-V")
    parser.add_argument("--device", choices=DEVICES, default="pocl")
    parser.add_argument("--match", default="", help="only the tests whose names match this pattern")
    parser.add_argument("--findings", action="store_true", help="on the checker, count a finding as a failure")
    parser.add_argument("--keep", type=Path, help="the folder for the programs")
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    tests = [test for test in sorted(options.suite.glob("Tests/*.c")) if re.search(options.match, test.stem)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)

        def attempt(test: Path) -> str:
            program = folder / test.stem
            return build(test, program, options) or ("" if options.build_only else run(program, options))

        causes = defaultdict(list)
        for test, cause in zip(tests, pool.map(attempt, tests), strict=True):
            causes[cause].append(test.stem)
    passed = len(causes.pop("", []))
    for cause, names in sorted(causes.items()):
        print(f"{cause} ({len(names)})\n    {' '.join(names)}")
    print(f"{passed} of {len(tests)} {'build' if options.build_only else f'pass on {options.device}'}")


if __name__ == "__main__":
    main()
