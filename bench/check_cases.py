"""Scores `kernlens check` on planted bugs and their correct twins, given only the .cl files and their build options.

NAME.bug.cl must get a finding of the kind, and on a line, that it marks with `// expect: KIND`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

LEAST_FOUND = 0.5
MOST_WARNED = 0.15


def findings(kernlens: str, source: Path) -> Any:
    options = re.match(r"#\s*options:(.+)", source.with_suffix(".sim").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [kernlens, "check", str(source), "--report", str(report)]
        run = subprocess.run([*command, "--build-options", options[1] if options else ""], capture_output=True)
        if run.returncode > 1:
            sys.exit(f"{source.name}: {run.stderr.decode()}")
        return json.loads(report.read_text())["findings"]


def severities_on_marks(source: Path, found: Any) -> set[str]:
    lines = enumerate(source.read_text().splitlines(), 1)
    marks = {(mark[1], number) for number, line in lines if (mark := re.search(r"// expect: ([a-z-]+)", line))}
    return {it["severity"] for it in found for place in it["locations"] if (it["kind"], place["line"]) in marks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens")
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    wrong, right = (sorted(given.folder.glob(f"*.{kind}.cl")) for kind in ("bug", "ok"))
    bugs = {it.name: severities_on_marks(it, findings(given.kernlens, it)) for it in wrong}
    alarms = {it.name: {finding["severity"] for finding in findings(given.kernlens, it)} for it in right}
    print("missed:", *(name for name, severities in bugs.items() if not severities))
    print("alarms:", *(f"{name} ({min(severities)})" for name, severities in alarms.items() if severities))
    named, warned = (sum(map(bool, results.values())) for results in (bugs, alarms))
    sure, false_errors = (sum("error" in it for it in results.values()) for results in (bugs, alarms))
    print(f"bugs: {named} of {len(bugs)} named, {sure} as errors")
    print(f"correct kernels: {false_errors} of {len(alarms)} with errors, {warned - false_errors} with warnings")
    sys.exit(named < LEAST_FOUND * len(bugs) or false_errors > 0 or warned > MOST_WARNED * len(alarms))


if __name__ == "__main__":
    main()
