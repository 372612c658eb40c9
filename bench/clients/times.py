"""Times CLBlast's and PyOpenCL's tests under `kernlens run` and on PoCL, with warm caches, and prints the table.

Each test runs once to fill the caches, and again to be timed. The times are processor time, with the host program's
own. They are kept in a folder, so a run that was stopped goes on where it was.
"""

import argparse
import re
import resource
from itertools import groupby
from pathlib import Path

import suites
from results import PEERS, run, stem
from suites import Test


def used_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def warm_seconds(test: Test, launcher: list[str], path: str, limit: int) -> float:
    """Infinite for a test that passes the limit, and not a number for one that fails."""
    kept = Path(f"{path}.seconds")
    if not kept.exists():
        counts, seconds = run(test, launcher, path, limit), 0.0
        if "out of time" not in counts:
            start = used_by_children()
            counts, seconds = run(test, launcher, path, limit), used_by_children() - start
        kept.write_text("inf" if "out of time" in counts else "nan" if "fail" in counts else str(seconds))
    return float(kept.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=lambda path: Path(path).resolve())
    parser.add_argument("--pyopencl", type=Path, metavar="CHECKOUT", help="inducer/pyopencl at v2022.3.1")
    parser.add_argument("--results", type=lambda path: Path(path).resolve(), default="target/client-times")
    parser.add_argument("--match", type=re.compile, default="", metavar="REGEX", help="on suite and test name")
    parser.add_argument("--seconds", type=int, default=1200, help="of processor time for one run of a test")
    parser.add_argument("--only", choices=["kernlens", "pocl"], help="just take these times")
    args = parser.parse_args()

    launchers = {"kernlens": [str(args.kernlens), "run", "--"], "pocl": PEERS["pocl"]}
    tests = [*suites.clblast(), *(suites.pyopencl(args.pyopencl.resolve()) if args.pyopencl else [])]
    tests = [test for test in tests if args.match.search(f"{test.suite} {test.name}")]
    print("\n| Suite | Tests | kernlens (s) | PoCL (s) | Ratio | Highest ratio |\n|---|--:|--:|--:|--:|---|")
    for suite, members in groupby(tests, lambda test: test.suite):
        times = {
            test.name: [
                warm_seconds(test, launcher, stem(args.results, name, test), args.seconds)
                for name, launcher in launchers.items()
                if args.only in (None, name)
            ]
            for test in members
        }
        passed = {name: pair for name, pair in times.items() if sum(pair) < float("inf")}
        if passed and not args.only:
            ours, theirs = (sum(column) for column in zip(*passed.values(), strict=True))
            ratio, worst = max((own / peer, name) for name, (own, peer) in passed.items())
            cells = f"{len(passed)} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.1f} | {ratio:.1f}, `{worst}`"
            print(f"| {suite} | {cells} |", flush=True)
        for name in times.keys() - passed.keys():
            print(f"{suite} {name} is left out, since it failed or ran out of time: {times[name]}")


if __name__ == "__main__":
    main()
