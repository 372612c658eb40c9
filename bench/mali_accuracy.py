#!/usr/bin/env python3
"""How far the Mali estimates are from malioc 7.7's reports in a checkout of chinmaygarde/malioc_impeller_reports.

A third of the shaders, those whose names have the lowest SHA-256, were set aside before the model was tuned.
"""

import argparse
import hashlib
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROWS = ("Total instruction", "Shortest path", "Longest path")
NO_COST = 0.005


@dataclass
class Variant:
    registers: int
    # By row and column. A row that is N/A is missing.
    cycles: dict[str, dict[str, float]]
    bounds: dict[str, set[str]]


@dataclass
class Report:
    family: str
    variants: list[Variant]
    properties: dict[str, str]


def field(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    if not found:
        raise SystemExit(f"a report lacks {pattern!r}:\n{text}")
    return found[1]


def parse_variant(text: str) -> Variant:
    columns = field(r"^ +(A .*?) +Bound", text).split()
    variant = Variant(int(field(r"^(\d+)", text)), {}, {})
    for row in ROWS:
        words = field(rf"^{row} cycles:(.*)", text).replace(",", " ").split()
        if words[0] != "N/A":
            variant.cycles[row] = {column: float(word) for column, word in zip(columns, words, strict=False)}
            variant.bounds[row] = set(words[len(columns) :])
    return variant


def parse(text: str) -> Report:
    """Reads both programs' text, so that both are rounded alike."""
    variants = [parse_variant(part) for part in text.split("Work registers: ")[1:]]
    properties = dict(re.findall(r"^((?:Has|Modifies|Uses|Reads) .*): (true|false)$", text, re.MULTILINE))
    return Report(field(r"^Architecture: (.*)", text), variants, properties)


def estimate(malioc: Path, shader: Path, cores: list[str]) -> dict[str, Report]:
    command = [str(malioc), "--cycle-scale", "7.7", "--core", ",".join(cores), str(shader)]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {part.split()[0]: parse(part) for part in text.split("Hardware: ")[1:]}


def seconds(malioc: Path, shader: Path, cores: str) -> float:
    start = time.perf_counter()
    subprocess.run([malioc, "--core", cores, shader], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def ranks(values: list[float]) -> list[float]:
    places = defaultdict(list)
    for place, value in enumerate(sorted(values)):
        places[value].append(place)
    return [statistics.mean(places[value]) for value in values]


def error(reference: float, ours: float) -> float:
    """A cost where malioc has none, or none where it has one, is wholly wrong."""
    return abs(ours - reference) / reference if reference > NO_COST else 1.0


def percent(agreements: list[bool]) -> str:
    return f"{100 * statistics.mean(agreements):.1f}%"


def score(by_core: dict[str, list[tuple[Report, Report]]]) -> dict[str, str]:
    errors, correlations, registers = [], [], []
    exact, bounds, properties, shapes = [], [], [], []
    for pairs in by_core.values():
        arithmetic = []
        for reference, ours in pairs:
            properties += [ours.properties.get(name) == value for name, value in reference.properties.items()]
            shapes.append(len(reference.variants) == len(ours.variants))
            for theirs, own in zip(reference.variants, ours.variants, strict=False):
                registers.append(abs(theirs.registers - own.registers))
                shapes.append(theirs.cycles.keys() == own.cycles.keys())
                for row in theirs.cycles.keys() & own.cycles.keys():
                    arithmetic.append((theirs.cycles[row]["A"], own.cycles[row]["A"]))
                    exact.append(all(own.cycles[row][it] == n for it, n in theirs.cycles[row].items() if it != "A"))
                    bounds.append(theirs.bounds[row] == own.bounds[row])
        errors += [error(*pair) for pair in arithmetic if max(pair) > NO_COST]
        correlations.append(statistics.correlation(*(ranks(list(side)) for side in zip(*arithmetic, strict=True))))
    return {
        "Rows compared": str(len(exact)),
        "Arithmetic, median error": f"{100 * statistics.median(errors):.1f}%",
        "Arithmetic, 90th percentile": f"{100 * statistics.quantiles(errors, n=10)[-1]:.1f}%",
        "Arithmetic, rank correlation on the worst core": f"{min(correlations):.3f}",
        "Rows with LS, V and T all exact": percent(exact),
        "Rows with the same bound pipelines": percent(bounds),
        "Work registers, median miss": f"{statistics.median(registers):g}",
        "Properties that agree": percent(properties),
        "Variants and N/A rows that agree": percent(shapes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernlens", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score the two thirds that the model was tuned on")
    arguments = parser.parse_args()
    shaders = sorted(arguments.checkout.glob("shaders/*"), key=lambda it: hashlib.sha256(it.name.encode()).digest())
    if not shaders:
        parser.error(f"{arguments.checkout} has no folder `shaders`")
    third = len(shaders) // 3
    shaders = shaders[third:] if arguments.tuning else shaders[:third]
    cores = sorted(folder.name for folder in (arguments.checkout / "reports").iterdir())

    families: dict[str, dict[str, list[tuple[Report, Report]]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        malioc = Path(folder, "malioc")
        malioc.symlink_to(arguments.kernlens.resolve())
        for shader in shaders:
            for core, ours in estimate(malioc, shader, cores).items():
                path = arguments.checkout / "reports" / core / shader.suffix[1:] / f"{shader.name}.txt"
                families[ours.family][core].append((parse(path.read_text()), ours))
        times = {cores: [seconds(malioc, shader, cores) for shader in shaders] for cores in ("Mali-G78", "all")}

    scores = {family: score(families[family]) for family in ("Midgard", "Bifrost", "Valhall")}
    print(f"| {len(shaders)} shaders, {len(cores)} cores | {' | '.join(scores)} |\n|---|---|---|---|")
    for name in scores["Valhall"]:
        print(f"| {name} | {' | '.join(figures[name] for figures in scores.values())} |")
    print()
    for name, taken in times.items():
        print(
            f"--core {name}: a shader takes {statistics.median(taken):.2f} s (median), and {max(taken):.2f} s at most"
        )


if __name__ == "__main__":
    main()
