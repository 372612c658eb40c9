"""A test for each kernel file and each launch. One that fails shows kernlens's findings."""

import subprocess
from pathlib import Path

import pytest

KERNELS = Path(__file__).parent / "kernels"


def kernlens(*words: str | Path) -> str:
    run = subprocess.run(["kernlens", *words], capture_output=True, text=True)
    if run.returncode != 0:
        pytest.fail(run.stderr, pytrace=False)
    return run.stdout


@pytest.mark.parametrize("source", sorted(KERNELS.glob("*.cl")), ids=lambda path: path.name)
def test_source(source: Path) -> None:
    kernlens("check", source)


@pytest.mark.parametrize("launch", sorted(KERNELS.glob("*.sim")), ids=lambda path: path.name)
def test_launch(launch: Path) -> None:
    kernlens("sim", "--timeout", "60", launch)


def test_sums_are_right() -> None:
    assert "sums[1] = 6176" in kernlens("sim", KERNELS / "sum.sim")
