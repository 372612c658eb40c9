"""The examples of docs/ci.md pass, and fail once their kernel has lost its barrier."""

import shlex
import sys
from pathlib import Path

import pytest
import yaml
from harness import Folder


@pytest.fixture
def project(folder: Folder) -> Path:
    folder.copy_examples()
    return folder.path / "ci"


def remove_barrier(project: Path) -> None:
    kernel = project / "kernels/sum.cl"
    kernel.write_text(kernel.read_text().replace("barrier(CLK_LOCAL_MEM_FENCE);", ""))


def test_ctest(folder: Folder, project: Path) -> None:
    first_line = (project / "CMakeLists.txt").read_text().splitlines()[0]
    line = f"cd ci && {first_line.removeprefix('# ')}"
    assert "0 tests failed out of 3" in folder.run(line).expect(0).stdout
    remove_barrier(project)
    said = folder.run(line).expect(8).stdout
    assert "3 tests failed out of 3" in said and "error[data-race]" in said


def test_pytest(folder: Folder, project: Path) -> None:
    line = f"cd ci && {shlex.quote(sys.executable)} -m pytest -q"
    assert "3 passed" in folder.run(line).expect(0).stdout
    remove_barrier(project)
    said = folder.run(line).expect(1).stdout
    assert "3 failed" in said and "error[data-race]" in said


def test_the_workflows_check(folder: Folder, project: Path) -> None:
    steps = yaml.safe_load((project / "github-actions.yml").read_text())["jobs"]["check"]["steps"]
    [script] = [step["run"] for step in steps if step.get("name") == "Check the kernels"]
    line = "set -e; cd ci\n" + script.replace("/opt/kernlens/bin/", "")
    folder.run(line).expect(0)
    remove_barrier(project)
    folder.run(line).expect(1)
    assert {result["ruleId"] for result in folder.json("ci/kernlens.sarif")["runs"][0]["results"]} == {"data-race"}
